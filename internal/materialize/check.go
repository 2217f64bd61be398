package materialize

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqlcast"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// maxReportedRows limits the invalid rows that are listed for each column and cause.
const maxReportedRows = 10

var errNull = fmt.Errorf("%w in this column; set a value, or exclude the row from the query", convert.ErrNull)

// valueCheck has a predicate that is true for the invalid values of a column.
type valueCheck struct {
	target    convert.Target
	predicate string
	cause     error
	// If cause is nil, newError makes the error from the value of detailExpression.
	detailExpression string
	newError         func(text string) error
}

// FindInvalidValues returns the first values of each column that the stage cannot store exactly, ordered by row. It scans r once, or twice with bounds.
func (r *Result) FindInvalidValues(ctx context.Context, s Stage) ([]convert.InvalidValue, error) {
	var valueChecks, boundsChecks []valueCheck
	for _, target := range s.Encoding.Targets {
		value, from, to := sqltext.QuoteIdent(target.Name), r.columns[target.Name].Type, target.Type
		valueChecks = append(valueChecks, buildNullChecks(s.Encoding, target, from)...)
		if from.IsNullable() {
			to = chtype.Of(chtype.Nullable, to.Base())
		}
		lossless, err := sqlcast.BuildLosslessPredicate(value, from, to)
		if err != nil {
			return nil, fmt.Errorf("%w: the query's column %q changed to type %s during execution; run the query again", report.ErrConflict, target.Name, from)
		}
		if lossless != "" {
			valueChecks = append(valueChecks, r.buildCastCheck(target, "NOT "+lossless))
		}
		boundsChecks = append(boundsChecks, buildBoundsChecks(s.Bounds, target, from)...)
	}
	invalid, err := r.runChecks(ctx, slices.Concat(buildUnchangedListChecks(s.Encoding), excludeUnchangedFields(s.Encoding.Unchanged, valueChecks), buildDeleteChecks(s.Encoding)))
	if len(invalid) == 0 && err == nil { // the bounds predicates cast, which can throw on an invalid value
		invalid, err = r.runChecks(ctx, boundsChecks)
	}
	if err != nil {
		return nil, fmt.Errorf("check the query's values against their columns: %w", err)
	}
	slices.SortStableFunc(invalid, func(a, b convert.InvalidValue) int { return cmp.Compare(a.Row, b.Row) })
	return invalid, nil
}

func buildNullChecks(encoding convert.Spec, target convert.Target, from chtype.Type) []valueCheck {
	if !from.IsNullable() || !target.NotNull && target.Type.IsNullable() {
		return nil
	}
	predicate := sqltext.QuoteIdent(target.Name) + " IS NULL"
	if encoding.DeleteField != "" && !target.IsIdentity {
		predicate += " AND NOT ifNull(" + sqltext.QuoteIdent(encoding.DeleteField) + ", 0)"
	}
	return []valueCheck{{target: target, predicate: predicate, cause: errNull}}
}

func buildBoundsChecks(bounds schema.Bounds, target convert.Target, from chtype.Type) []valueCheck {
	if target.Bounds == nil {
		return nil
	}
	return []valueCheck{{target: target, predicate: "NOT " + bounds.Predicate(sqlcast.FormatCast(sqltext.QuoteIdent(target.Name), from, target.Type)), cause: target.Bounds.Err}}
}

// buildDeleteChecks finds delete rows that have none of a set of required columns.
func buildDeleteChecks(encoding convert.Spec) (checks []valueCheck) {
	for _, required := range encoding.RequiredOnDelete {
		var predicate strings.Builder
		predicate.WriteString("ifNull(" + sqltext.QuoteIdent(encoding.DeleteField) + ", 0)")
		for _, name := range required.Columns {
			predicate.WriteString(" AND " + sqltext.QuoteIdent(name) + " IS NULL")
		}
		checks = append(checks, valueCheck{target: convert.Target{Name: required.Columns[0]}, predicate: predicate.String(), cause: required.Err})
	}
	return checks
}

func (r *Result) buildCastCheck(target convert.Target, predicate string) valueCheck {
	return valueCheck{target: target, predicate: predicate, detailExpression: sqltext.QuoteIdent(target.Name), newError: func(text string) error {
		return fmt.Errorf("%q is changed by the cast from %s to %s; %s", text, r.columns[target.Name].Type, target.Type, formatCastHint(target))
	}}
}

func formatCastHint(target convert.Target) string {
	switch {
	case target.Type.Contains(chtype.JSON):
		return "correct the value in the query, or cast it there to accept the server's conversion"
	case target.IsKey || target.IsIdentity:
		return "cast or round it in the query"
	}
	return "cast or round it in the query, or widen the column"
}

func (r *Result) runChecks(ctx context.Context, checks []valueCheck) (invalid []convert.InvalidValue, err error) {
	if len(checks) == 0 {
		return nil, nil
	}
	firstRows, err := transport.QueryOne(ctx, r.session, r.newSelect(sqltext.JoinFunc(checks, func(check valueCheck) string {
		return fmt.Sprintf("arrayStringConcat(groupArraySortedIf(%d)(%s, %s), ',')", maxReportedRows, ddl.SequenceColumn, check.predicate)
	}), ""), func(row *transport.Row) (rowNumbers []string) {
		for range checks {
			rowNumbers = append(rowNumbers, row.Text())
		}
		return rowNumbers
	})
	for i, rowNumbers := range firstRows {
		if rowNumbers != "" && err == nil {
			var described []convert.InvalidValue
			described, err = r.describeInvalidValues(ctx, checks[i], rowNumbers)
			invalid = append(invalid, described...)
		}
	}
	return invalid, err
}

// describeInvalidValues returns the error of check for each of the comma-separated rowNumbers.
func (r *Result) describeInvalidValues(ctx context.Context, check valueCheck, rowNumbers string) (invalid []convert.InvalidValue, err error) {
	name := check.target.Name
	if check.cause == nil {
		return transport.QueryAll(ctx, r.session, r.newSelect(fmt.Sprintf("toString(%s), CAST(ifNull(left(toString(%s), 100), ''), 'String')", ddl.SequenceColumn, check.detailExpression),
			fmt.Sprintf(" WHERE %[1]s IN (%[2]s) ORDER BY %[1]s", ddl.SequenceColumn, rowNumbers)), func(row *transport.Row) convert.InvalidValue {
			return convert.InvalidValue{Column: name, Row: int(row.Int()), Err: check.newError(row.Text())}
		})
	}
	for number := range strings.SplitSeq(rowNumbers, ",") {
		row, _ := strconv.Atoi(number)
		invalid = append(invalid, convert.InvalidValue{Column: name, Row: row, Err: check.cause})
	}
	return invalid, nil
}

func (r *Result) newSelect(values, clauses string) transport.Request {
	return transport.NewQuery(transport.CastQuery|r.readFlags, "SELECT "+values+" FROM "+r.table.SQL()+clauses)
}

func isDate32(t convert.Target) bool { return t.Type.Base().Kind == chtype.Date32 }

// CountDistantDates counts each Date32 column's dates outside 1900 to 2299, which the server stores but clamps when it parses text.
func (r *Result) CountDistantDates(ctx context.Context, encoding convert.Spec) (counts []convert.ChangeCount, err error) {
	dates := slices.DeleteFunc(slices.Clone(encoding.Targets), func(t convert.Target) bool { return !isDate32(t) })
	if len(dates) == 0 || !r.session.Conn.Server().Supports(transport.WideDates) {
		return nil, nil
	}
	err = transport.QueryEach(ctx, r.session, r.newSelect(sqltext.JoinFunc(dates, func(t convert.Target) string {
		return "toString(countIf(toYear(" + r.formatValue(t, encoding.Unchanged) + ") NOT BETWEEN 1900 AND 2299))"
	}), ""), func(row *transport.Row) {
		for _, t := range dates {
			if n := row.Int(); n > 0 {
				counts = append(counts, convert.ChangeCount{Column: t.Name, Change: convert.UnparsableDate, ValueCount: int(n)})
			}
		}
	})
	return counts, err
}
