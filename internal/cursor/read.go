package cursor

import (
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

// IsBehind reports whether table has a higher value than position.
func IsBehind(ctx context.Context, servers *topology.Topology, table string, position Position) (bool, error) {
	highest, err := ReadMaxValue(ctx, servers, table, position.Column)
	if err != nil || highest == nil {
		return false, err
	}
	bounded, err := ReadMaxValue(ctx, servers, table, position.Column, string(position.Value))
	return err == nil && bounded != nil && bounded.FormatPortable() != highest.FormatPortable(), err
}

// ReadMaxValue returns the highest value of column that exceeds none of upperBounds, or nil if no row has such a value. It ignores the records.
func ReadMaxValue(ctx context.Context, servers *topology.Topology, table, column string, upperBounds ...string) (*catalog.Value, error) {
	session, live, err := servers.ReadSyncedTable(ctx, table)
	if err != nil || !live.Exists {
		return nil, err
	}
	return catalog.ReadMaxValue(ctx, session, live, column, upperBounds...)
}

// ReadResumeValue returns the value from which a job can resume, or nil if the job must start from the beginning. It also returns the names of
// the records that a commit from that value makes obsolete. It ignores the record of the run ownRunID.
func ReadResumeValue(ctx context.Context, servers *topology.Topology, table, column, ownRunID string) (*catalog.Value, []sqltext.TableName, error) {
	session, live, err := servers.ReadSyncedTable(ctx, table)
	var highest *catalog.Value
	if err == nil && live.Exists {
		highest, err = catalog.ReadMaxValue(ctx, session, live, column)
	}
	if err != nil {
		return nil, nil, err
	}
	records, err := listRecords(ctx, servers, session, table)
	if err != nil {
		return nil, nil, err
	}
	var obsolete []sqltext.TableName
	var upperBounds []string
	for _, record := range slices.DeleteFunc(records, func(r Record) bool { return r.RunID == ownRunID }) {
		obsolete = append(obsolete, record.Name)
		position, recorded := record.FindPosition(column)
		switch {
		case !live.Exists:
		case !recorded || !record.Idempotent:
			return nil, nil, newInterruptedError(record, live)
		case !position.Found:
			highest = nil
		default:
			upperBounds = append(upperBounds, string(position.Value))
		}
	}
	if highest != nil && len(upperBounds) > 0 {
		highest, err = catalog.ReadMaxValue(ctx, session, live, column, upperBounds...)
	}
	return highest, obsolete, err
}

// newInterruptedError returns the error, with a recovery hint, for a run whose record has no value to resume from.
func newInterruptedError(record Record, live ddl.Table) error {
	position, condition := record.Positions[0], "true"
	if position.Found {
		condition = sqltext.QuoteIdent(position.Column) + " > " + catalog.FormatValueExpression(string(position.Value), live.Columns.IndexByName()[position.Column].Type)
	}
	removalHint := "remove its rows with Sink.Delete and the condition [" + condition + "], which also matches such rows of other writers"
	if len(live.Views) > 0 {
		removalHint = "remove its rows with Sink.DeleteRows, Table.BypassViews and the condition [" + condition + "], and also from the targets of the table's views"
	} else if family := live.Storage.EngineFamily(); family != ddl.MergeTree && family != ddl.ReplacingMergeTree && family != ddl.Distributed {
		removalHint = "remove its rows, which match the condition [" + condition + "], by a method that is valid for the engine " + live.Storage.Engine
	}
	hint := removalHint + " (skip that if the table was reloaded since), and then clear its record: DROP TABLE " + record.Name.SQL()
	if record.Idempotent {
		hint = fmt.Sprintf("complete it with a run from the cursor of column %q, or clear its record: DROP TABLE %s", position.Column, record.Name.SQL())
	}
	return fmt.Errorf("%w: run %s has not committed, and may have stored only some of its rows, so the highest value can be above missing rows; "+
		"unless that run is still active, %s", report.ErrOutcomeUnknown, record.RunID, hint)
}
