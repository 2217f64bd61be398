package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
)

// Write checks, encodes and queues a batch. Invalid rows go to the table's OnReject or, without one, cause a *convert.InvalidValuesError.
func (r *Run) Write(ctx context.Context, name string, rows arrow.RecordBatch, token string) error {
	r.mu.Lock()
	t := r.tablesByName[name]
	r.mu.Unlock()
	if t == nil {
		return NewUnknownTableError(name)
	}
	invalid, err := t.writeOrCollectInvalid(ctx, rows, token)
	if invalid == nil {
		return err
	}
	if ctx.Value(rejectingRunKey{r}) != nil { // an outer Write holds rejectLock, and a Commit may be waiting for it
		return t.rejectAndWrite(ctx, rows, token, invalid)
	}
	ctx, release := r.cancelOnAbort(ctx)
	defer release()
	return r.rejectLock.withLock(ctx, shared, func() error { return t.rejectAndWrite(ctx, rows, token, invalid) })
}

// writeOrCollectInvalid queues all of rows, or queues none and returns either the rejection for OnReject or an error.
func (t *table) writeOrCollectInvalid(ctx context.Context, rows arrow.RecordBatch, token string) (invalid *rejection, err error) {
	err = t.run.withSharedAccess(ctx, func(ctx context.Context) error {
		d := t.latestDeclaration.Load()
		rejects := d != nil && d.OnReject != nil && ctx.Value(rejectingTableKey{t}) == nil // OnReject must not call itself
		err := t.writeBatch(ctx, rows, token, rejects)
		valuesErr, hasInvalid := errors.AsType[*convert.InvalidValuesError](err)
		if hasInvalid {
			t.hadInvalidRows.Store(true)
		}
		isMismatch := func(value convert.InvalidValue) bool { return errors.Is(value.Err, report.ErrSchemaMismatch) }
		if !hasInvalid || !rejects || t.run.inserts.Err() != nil || slices.ContainsFunc(valuesErr.Values, isMismatch) {
			return err
		}
		invalid = &rejection{InvalidValuesError: valuesErr, declaration: d}
		return nil
	})
	return invalid, err
}

// writeBatch queues all of rows or none, and makes columns Nullable if that is needed. rejects is true if the valid rows will be written separately.
func (t *table) writeBatch(ctx context.Context, rows arrow.RecordBatch, token string, rejects bool) error {
	if err := t.prepareWrite(ctx, token); err != nil {
		return report.WrapTableError(t.name, err)
	}
	needsNullable := false
	err := t.columnLock.withLock(ctx, shared, func() error {
		err := t.enqueueBatch(ctx, rows, token)
		if valuesErr, ok := errors.AsType[*convert.InvalidValuesError](err); ok {
			needsNullable = !t.encoders.planNullableChange(valuesErr).IsEmpty()
		}
		return err
	})
	if !needsNullable {
		return err
	}
	return t.columnLock.withLock(ctx, exclusive, func() error {
		if err := t.alterColumnsToNullable(ctx, rows, rejects); err != nil {
			return err
		}
		return t.enqueueBatch(ctx, rows, token)
	})
}

// prepareWrite records a cursor that was read since the last write to a live table, and adds the window that a token needs.
func (t *table) prepareWrite(ctx context.Context, token string) error {
	if (token == "" || t.isWindowChecked.Load()) && t.cursorReadCount.Load() == t.run.engine.cursors.readCount.Load() {
		return nil
	}
	return t.columnLock.withLock(ctx, exclusive, func() error {
		live, isDirect := t.destination.(*migrate.LiveTable)
		if !isDirect {
			t.cursorReadCount.Store(t.run.engine.cursors.readCount.Load())
			return nil
		}
		if err := t.recordCursor(ctx, live.EntryDifference()); err != nil || token == "" {
			return err
		}
		if live.LacksWindow() {
			if err := t.changeColumns(ctx, func() error { return live.AddWindow(ctx) }); err != nil {
				return fmt.Errorf("%w: WithToken is refused: %w", report.ErrInvalidTable, err)
			}
		}
		t.isWindowChecked.Store(true)
		return nil
	})
}

func (t *table) enqueueBatch(ctx context.Context, rows arrow.RecordBatch, token string) error {
	if t.encoders == nil {
		return NewUnknownTableError(t.name)
	}
	if token != "" {
		if reason := t.queue.Target().ExplainUnsupportedToken(); reason != "" {
			return report.WrapTableError(t.name, fmt.Errorf("%w: WithToken is refused: %s", report.ErrInvalidTable, reason))
		}
	}
	batch, err := t.encoders.newBatch(ctx, rows)
	if err != nil || rows.NumRows() == 0 {
		return report.WrapTableError(t.name, err)
	}
	batch.Token = token
	if err = t.queue.Write(ctx, batch); err != nil && t.run.inserts.Err() == nil {
		t.encoders.explainMissingFields(err, batch)
		return report.WrapTableError(t.name, err)
	}
	if err == nil {
		t.trackCursorProgress(batch.Record)
	}
	return err
}
