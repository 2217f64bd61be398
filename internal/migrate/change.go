package migrate

import (
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqlcast"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// PrepareChange validates change against the rows of table and against views, and returns change with Backfill set.
// table is live or a copy of live, and columns are the columns of table before change.
func PrepareChange(ctx context.Context, s *transport.Session, table, live sqltext.TableName, columns ddl.Columns, views []sqltext.TableName, change ddl.ColumnChange) (_ ddl.ColumnChange, err error) {
	if err := CheckViewColumns(ctx, s, live, views, columns, change); err != nil {
		return change, err
	}
	if err := CheckLosslessCast(ctx, s, table, columns, change); err != nil {
		return change, err
	}
	change.Backfill, err = planBackfill(ctx, s, table, columns, change)
	return change, err
}

// CheckLosslessCast returns an error if change would alter a value in table, or overflow on a value: such a mutation never finishes.
// It scans only the columns whose cast can be lossy.
func CheckLosslessCast(ctx context.Context, s *transport.Session, table sqltext.TableName, columns ddl.Columns, change ddl.ColumnChange) error {
	byName := columns.IndexByName()
	for _, to := range change.Modify {
		from := byName[change.FindFormerName(to.Name)]
		name := sqltext.QuoteIdent(from.Name)
		predicate := sqlcast.BuildLossyPredicate(name, from.Type, to.Type)
		if predicate == "" || !from.IsStored() {
			continue
		}
		if value, found, err := findValue(ctx, s, table, name, predicate); found {
			return fmt.Errorf("%w: column %q holds %.200s, which %s cannot represent; choose AddColumns to keep the column's type", report.ErrSchemaMismatch, to.Name, value, to.Type)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// findValue returns expr as text for one row of table that matches predicate.
func findValue(ctx context.Context, s *transport.Session, table sqltext.TableName, expr, predicate string) (value string, found bool, _ error) {
	query := fmt.Sprintf("SELECT CAST(assumeNotNull(%s), 'String') FROM %s WHERE %s LIMIT 1", expr, table.SQL(), predicate)
	return transport.QueryFirst(ctx, s, transport.NewQuery(transport.TableScan, query), (*transport.Row).Text)
}
