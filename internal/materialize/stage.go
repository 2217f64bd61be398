package materialize

// If no cast can lose a value, the query inserts directly into the stage. Invariants:
//   - The statement throws on any row that FindInvalidValues would list, and on a changed column type, since INSERT SELECT would cast both silently.
//   - The error does not identify the row. The caller falls back to StoreResult and FindInvalidValues, which report the row.
//   - The statement has the query's settings, so only casts that no setting affects are allowed.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqlcast"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// ErrNeedsCheck means that the query's rows must be stored and checked before they are staged. Its text is part of the statement.
var ErrNeedsCheck = errors.New("a value of the query needs a closer look")

const codeThrowIf = 395

// Stage describes the table that receives a query's rows.
type Stage struct {
	Encoding     convert.Spec
	Bounds       schema.Bounds
	Columns      ddl.Columns
	Sequenced    bool // the table has ddl.SequenceColumn
	Ordered      bool // rows must be inserted in query order
	KeepsAllRows bool // the engine removes no rows
	Distributed  bool // rows are inserted through a Distributed table
}

func (s Stage) getStatementFlags() transport.StatementFlags {
	flags := transport.InsertSelect
	if s.Ordered {
		flags |= transport.PreservesOrder
	}
	if s.Distributed {
		flags |= transport.ViaDistributed
	}
	return flags
}

// AcceptsWithoutCheck reports whether the stage stores every non-NULL value of the selected types, so that Query.InsertInto can be used.
func (s Stage) AcceptsWithoutCheck(selected ddl.Columns) bool {
	if s.Distributed && !s.KeepsAllRows { // the row count would be unknown, because the server counts some written rows twice
		return false
	}
	from, columns := selected.IndexByName(), s.Columns.IndexByName()
	return len(s.Encoding.Targets) > 0 && s.Encoding.Unchanged == nil && !slices.ContainsFunc(s.Encoding.Targets, func(t convert.Target) bool {
		isUncountable := isDate32(t) && !columns[t.Name].IsStored() // CountDistantDates reads the stored dates
		return !chtype.IsLosslessCast(t.Type, from[t.Name].Type.WithoutNullable()) || isUncountable
	})
}

// InsertInto inserts the query's rows into the empty table. It requires s.AcceptsWithoutCheck, and can return ErrNeedsCheck.
func (q Query) InsertInto(ctx context.Context, table sqltext.TableName, selected ddl.Columns, s Stage) (*Result, error) {
	columns, values := s.buildGuardedValues(selected.IndexByName())
	if s.Sequenced {
		columns, values = append(columns, ddl.SequenceColumn), append(values, fmt.Sprint("rowNumberInAllBlocks() * ", ddl.MaxDeclarations))
	}
	var written int64
	request := q.newRequest(ddl.InsertSelect(table, columns, "SELECT "+strings.Join(values, ", ")+" FROM "+q.formatSubquery()+" WHERE NOT "+formatThrowIf(formatTypesChangedPredicate(selected))).SQL, s.getStatementFlags())
	request.NoRetry, request.WrittenRows = true, &written
	if _, err := q.Session.Do(ctx, request); transport.GetErrorCode(err) == codeThrowIf && strings.Contains(err.Error(), ErrNeedsCheck.Error()) {
		return nil, ErrNeedsCheck
	} else if err != nil {
		return nil, fmt.Errorf("the query: %w", err)
	}
	result := &Result{session: q.Session, table: table, columns: s.Columns.IndexByName()}
	if q.isSharded {
		result.readFlags = transport.AcrossShards
	}
	rows, err := catalog.CountRows(ctx, q.Session, transport.TableScan|result.readFlags, table.SQL())
	result.RowCount = rows
	if !s.KeepsAllRows {
		result.RowCount = max(rows, written)
	}
	return result, err
}

// buildGuardedValues puts the checks inside one value. The server could push a filter down below the query's joins and conditions.
func (s Stage) buildGuardedValues(selected map[string]ddl.Column) (columns, values []string) {
	checks := buildDeleteChecks(s.Encoding)
	for _, target := range s.Encoding.Targets {
		from := selected[target.Name].Type
		checks = slices.Concat(checks, buildNullChecks(s.Encoding, target, from), buildBoundsChecks(s.Bounds, target, from))
	}
	guardedColumn := s.findNarrowestTarget()
	for _, target := range s.Encoding.Targets {
		value := sqltext.QuoteIdent(target.Name)
		if target.Name == guardedColumn && len(checks) > 0 {
			conditions := sqltext.JoinFunc(checks, func(check valueCheck) string { return "ifNull(" + check.predicate + ", 0)" })
			value = fmt.Sprintf("if(%s, defaultValueOfArgumentType(%[2]s), %[2]s)", formatThrowIf("or(0, "+conditions+")"), value)
		}
		if from := selected[target.Name].Type; !from.Equal(target.Type) {
			value = sqlcast.FormatCast(value, from, target.Type)
		}
		columns, values = append(columns, target.Name), append(values, value)
	}
	return columns, values
}

// findNarrowestTarget returns the name of the target that is cheapest to copy.
func (s Stage) findNarrowestTarget() string {
	width := func(t convert.Target) int { return cmp.Or(t.Type.Base().Width(), math.MaxInt) }
	return slices.MinFunc(s.Encoding.Targets, func(a, b convert.Target) int { return cmp.Compare(width(a), width(b)) }).Name
}

func formatTypesChangedPredicate(selected ddl.Columns) string {
	return "[" + sqltext.JoinFunc(selected, func(c ddl.Column) string { return "toTypeName(" + sqltext.QuoteIdent(c.Name) + ")" }) + "] != [" +
		sqltext.JoinFunc(selected, func(c ddl.Column) string { return c.Type.FormatLiteral() }) + "]"
}

func formatThrowIf(condition string) string {
	return "throwIf(" + condition + ", " + sqltext.QuoteLiteral(ErrNeedsCheck.Error()) + ")"
}
