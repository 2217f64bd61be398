package materialize

import (
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqlcast"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// Result is a temporary table with a query's rows. If StoreResult created the table, it has the query's types and ddl.SequenceColumn.
type Result struct {
	RowCount  int64
	session   *transport.Session
	table     sqltext.TableName
	columns   map[string]ddl.Column
	readFlags transport.StatementFlags // added to every query of table
}

// StoreResult runs the query, and stores the columns in names in a temporary table on the disks of destination.
func (q Query) StoreResult(ctx context.Context, l *lease.Lease, names []string, destination ddl.Storage) (*Result, error) {
	sequenced := fmt.Sprintf("SELECT %s, rowNumberInAllBlocks() AS %s FROM %s", sqltext.QuoteIdents(names), ddl.SequenceColumn, q.formatSubquery())
	table, err := l.FillTable(ctx, func(ctx context.Context, t sqltext.TableName) error {
		return l.CreateFromQuery(ctx, t, ddl.UnsortedStorage.WithDisksOf(destination), q.newRequest(sequenced, 0))
	})
	if err != nil {
		return nil, fmt.Errorf("the query: %w", err)
	}
	stored, err := catalog.ReadTable(ctx, q.Session, table)
	if err != nil {
		return nil, err
	}
	return &Result{RowCount: stored.RowCount, session: q.Session, table: table, columns: stored.Columns.IndexByName()}, nil
}

// CheckTypes returns an error for each selected column that has no checked cast to the type of its target.
func CheckTypes(selected ddl.Columns, targets []convert.Target) error {
	var problems report.Problems
	byName := selected.IndexByName()
	for _, target := range targets {
		from := byName[target.Name].Type
		if _, err := sqlcast.BuildLosslessPredicate("", from.WithoutNullable(), target.Type); err != nil {
			problems.Addf("the query's column %q is %s, and the table's is %s; cast it in the query", target.Name, from, target.Type)
		}
	}
	return problems.Err(report.ErrSchemaMismatch)
}

// InsertInto copies the rows, which must have passed FindInvalidValues, into the empty table.
func (r *Result) InsertInto(ctx context.Context, table sqltext.TableName, s Stage) error {
	var columns []string
	values := sqltext.JoinFunc(s.Encoding.Targets, func(target convert.Target) string {
		columns = append(columns, target.Name)
		return r.formatValue(target, s.Encoding.Unchanged)
	})
	if list := s.Encoding.Unchanged; list != nil {
		columns, values = append(columns, list.Column), values+", "+sqltext.QuoteIdent(list.Field)
	}
	if s.Sequenced {
		columns, values = append(columns, ddl.SequenceColumn), fmt.Sprintf("%s, %s * %d", values, ddl.SequenceColumn, ddl.MaxDeclarations)
	}
	query := "SELECT " + values + " FROM " + r.table.SQL()
	if s.Ordered {
		query += " ORDER BY " + ddl.SequenceColumn
	}
	request := transport.NewStatement(ddl.InsertSelect(table, columns, query))
	request.Flags |= transport.CastQuery | s.getStatementFlags()
	_, err := r.session.Do(ctx, request)
	return err
}
