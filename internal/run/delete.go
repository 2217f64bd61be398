package run

import (
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/condition"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// Delete declares a table from which the commit removes the rows that match where. It is the run's only call before its end.
func (r *Run) Delete(ctx context.Context, declared schema.Table, where *condition.Condition) error {
	name := declared.Name
	if err := schema.CheckName(name).Err(report.ErrInvalidTable); err != nil {
		return report.WrapTableError(name, err)
	}
	return report.WrapTableError(name, r.withSharedAccess(ctx, func(ctx context.Context) error {
		t := r.getOrAddTable(name, mode.Delete{})
		if err := r.syncForQuery(ctx, where.Text); err != nil {
			return err
		}
		in := r.pinnedInspector
		if err := in.Entry.Conn.Server().CheckProfile(transport.UserQuery); err != nil {
			return err
		}
		live, err := catalog.ReadExistingTable(ctx, in.Entry.Session, in.Table(name))
		if err != nil {
			return err
		}
		bound, err := r.bindCondition(ctx, where, live)
		if err != nil {
			return fmt.Errorf("the condition of Delete: %w", err)
		}
		return t.declare(ctx, schema.DeclareExisting(declared, mode.Delete{Table: name, Where: in.RewriteForEntry(bound)}), false)
	}))
}

// bindCondition converts the arguments of where to the types of their operands in live.
func (r *Run) bindCondition(ctx context.Context, where *condition.Condition, live ddl.Table) (string, error) {
	in, columnTypes := r.pinnedInspector, map[string]chtype.Type{}
	for _, column := range live.Columns {
		columnTypes[column.Name] = column.Type
	}
	return where.Bind(condition.Table{ColumnTypes: columnTypes, Policy: in.Policy, DescribeExpression: func(expression string) (string, error) {
		request := transport.NewQuery(transport.ModeQuery|transport.UserQuery,
			fmt.Sprintf("DESCRIBE TABLE (SELECT (%s) AS __chsink_operand FROM %s AS %s)", in.RewriteForEntry(expression), live.Name.SQL(), sqltext.QuoteIdent(live.Name.Name)))
		request.Database = in.Database
		return transport.QueryOne(ctx, in.Entry.Session, request, func(row *transport.Row) string {
			row.Text() // skip the column name
			return row.Text()
		})
	}})
}
