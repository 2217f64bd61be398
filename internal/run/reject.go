package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// A Write that finds invalid rows has queued nothing. It releases callLock and columnLock, so that OnReject may call the run,
// and holds rejectLock instead until the valid rows are queued. So a Commit includes all of that Write, or none of it.

// The context keys that mark a call from OnReject.
type (
	rejectingRunKey   struct{ *Run }
	rejectingTableKey struct{ *table }
)

var errCommitInReject = errors.New("OnReject cannot commit: a commit waits for the Write that called it; commit after that Write")

// rejection is a batch's invalid values, with the declaration whose OnReject receives their rows.
type rejection struct {
	*convert.InvalidValuesError
	declaration *schema.Declaration
}

// rejectAndWrite passes the invalid rows to OnReject, and then queues the other rows. That can reveal more invalid rows, such as
// the NULLs of a column that the server will not make Nullable.
func (t *table) rejectAndWrite(ctx context.Context, rows arrow.RecordBatch, token string, invalid *rejection) error {
	r := t.run
	// If a Commit came first, the writes of OnReject would start another run.
	if err := r.withSharedAccess(ctx, func(context.Context) error { return nil }); err != nil {
		return err
	}
	batchRowCount, d := rows.NumRows(), invalid.declaration
	var rejectedIndexes []int // indexes in the caller's batch
	for invalid != nil {
		validRows, invalidRows, err := invalid.SplitBatch(rows)
		if err != nil {
			return report.WrapTableError(t.name, err)
		}
		defer validRows.Release()
		defer invalidRows.Release()
		rejectedIndexes = restoreRowIndexes(invalid.Values, rejectedIndexes)
		rejectCtx := context.WithValue(context.WithValue(ctx, rejectingRunKey{r}, true), rejectingTableKey{t}, true)
		if err := invalid.declaration.OnReject(rejectCtx, invalidRows, invalid.Values); err != nil {
			err = fmt.Errorf("OnReject failed on %d bad rows, so none of the batch's %d is stored: %w", invalidRows.NumRows(), batchRowCount, err)
			return report.WrapTableError(t.name, report.Annotate(err, "OnReject failed on %d rows", invalidRows.NumRows()))
		}
		rows = validRows
		if invalid, err = t.writeOrCollectInvalid(ctx, rows, token); err != nil {
			if valuesErr, ok := errors.AsType[*convert.InvalidValuesError](err); ok && r.inserts.Err() == nil {
				restoreRowIndexes(valuesErr.Values, rejectedIndexes)
			}
			return err
		}
	}
	t.rejectedRowCount.Add(int64(len(rejectedIndexes)))
	r.session.Observer.OnReject(report.RejectEvent{RunID: r.id, Table: t.name, Rows: int64(len(rejectedIndexes)), Context: report.GetEventContext(ctx)})
	t.warnings.AddOrIncrement(d.ListRejectedRowWarnings(len(rejectedIndexes))...)
	return nil
}

// MarkInvalidRows records that the source of the declared table name has omitted invalid rows.
func (r *Run) MarkInvalidRows(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tablesByName[name].hadInvalidRows.Store(true)
}

// checkAnyRowAccepted returns an error if the commit would remove stored rows although every row of the run was invalid.
// Only a run that writes no rows at all is meant to do so.
func (t *table) checkAnyRowAccepted() error {
	if !t.hadInvalidRows.Load() || t.getStats().RowCount > 0 || t.isPublished.Load() || !t.encoders.getLatest().RemovesWithoutRows() {
		return nil
	}
	return report.WrapTableError(t.name, errors.New("every row of the run was rejected, so the commit would only remove stored rows; "+
		"nothing was published; correct the rows and write them, or Abort"))
}

// restoreRowIndexes converts each Row of values from an index in the batch without the rows removed to an index in the whole batch.
// It returns those indexes merged with removed.
func restoreRowIndexes(values []convert.InvalidValue, removed []int) []int {
	merged := make([]int, 0, len(values)+len(removed))
	precedingCount := 0
	for i := range values {
		for ; precedingCount < len(removed) && removed[precedingCount] <= values[i].Row+precedingCount; precedingCount++ {
			merged = append(merged, removed[precedingCount])
		}
		values[i].Row += precedingCount
		merged = append(merged, values[i].Row)
	}
	return append(merged, removed[precedingCount:]...)
}
