package chsink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/run"
)

// Commit stores all rows, publishes the staged tables and ends the run. Without an open run it does nothing, except that it returns an
// error if Abort discarded rows of the latest run.
//
// Commit is atomic for each table, not across tables. It prepares every table before it publishes the first, and the Result lists the
// published tables even with an error. After any error but [ErrPublishedWithConflict], the run stays open: call Commit again to
// publish the rest, or Abort.
func (s *Sink) Commit(ctx context.Context) (Result, error) {
	r, err := s.getRunToFlush()
	if r == nil || err != nil {
		return Result{}, err
	}
	start := time.Now()
	err = r.Commit(ctx, s.isSingleCall)
	if err == nil || errors.Is(err, ErrPublishedWithConflict) {
		s.clearRun(r, nil)
	}
	result, err := newResult(r), recordRunError(r, s.withDiscardedCount(r, err))
	if err != nil || s.markCommitted(r) {
		s.observer.onCommit(CommitEvent{Result: result, Elapsed: time.Since(start), Err: err, Context: report.GetEventContext(ctx)}, r.ListReports())
	}
	return result, err
}

// markCommitted returns true only on the first call for r. Concurrent Commit calls all succeed, but hooks must count the rows once.
func (s *Sink) markCommitted(r *run.Run) bool { return s.committedRunID.Swap(r.ID()) != r.ID() }

// Abort ends the run. It discards unsent rows, waits at most a few seconds for inserts in flight, and drops the run's temporary tables,
// even if ctx is cancelled. Rows that a direct mode has stored remain. After a successful Commit, Abort does nothing, so it can be
// deferred.
func (s *Sink) Abort(ctx context.Context) error {
	return s.abortRun(ctx, s.getCurrentRun(), run.ErrAborted)
}

func (s *Sink) abortRun(ctx context.Context, r *run.Run, cause error) error {
	if r == nil {
		return nil
	}
	defer s.clearRun(r, r)
	err := r.Abort(ctx, cause)
	s.observer.logRunEnd(report.GetEventContext(ctx), "abort", r.ID(), r.ListReports(), err)
	return withRetrySafety(r, err)
}

func (s *Sink) clearRun(r, abortedRun *run.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.currentRun == r {
		s.currentRun, s.abortedRun = nil, abortedRun
	}
}

// Load writes all batches of r to table t in a separate run, and aborts that run on failure. Loads may run concurrently with each other and
// with the sink's open run. If t.Schema is nil, Load uses the schema of r. The caller must release r.
//
// The caller cannot repeat the Commit of that run. So if the reply to the publishing statement is lost, Load itself tries to determine
// whether the table was published, for up to 30 seconds and even after ctx is done.
func (s *Sink) Load(ctx context.Context, t Table, r array.RecordReader) (Result, error) {
	if r == nil {
		return Result{}, withRetrySafety(nil, report.WrapTableError(t.Name, errors.New("the reader is nil")))
	}
	if t.Schema == nil {
		t.Schema = r.Schema()
	}
	return s.runOnce(ctx, func(fork *Sink) error {
		if err := fork.EnsureSchema(ctx, t); err != nil {
			return err
		}
		for batchIndex, firstRow := 0, int64(0); r.Next(); batchIndex++ {
			if err := fork.Write(ctx, t.Name, r.RecordBatch()); err != nil {
				location := fmt.Sprintf("batch %d, which starts at row %d of the reader", batchIndex, firstRow)
				return report.Annotate(fmt.Errorf("%s: %w", location, err), "%s", location)
			}
			firstRow += r.RecordBatch().NumRows()
		}
		if skipCounter, ok := r.(interface{ SkippedRowCount() int64 }); ok && skipCounter.SkippedRowCount() > 0 {
			if current := fork.getCurrentRun(); current != nil {
				current.MarkInvalidRows(t.Name)
			}
		}
		if err := r.Err(); err != nil {
			return report.WrapTableError(t.Name, report.Annotate(fmt.Errorf("read a batch: %w", err), "the reader failed"))
		}
		return nil
	})
}

// runOnce calls writeRows with a fork of the sink and commits the fork's run. On any failure it aborts that run.
func (s *Sink) runOnce(ctx context.Context, writeRows func(fork *Sink) error) (Result, error) {
	fork := s.Fork()
	fork.isSingleCall = true
	defer func() { _ = fork.Abort(ctx) }() // ends the run if writeRows panics
	err := writeRows(fork)
	r := fork.getCurrentRun()
	if err == nil {
		_, err = fork.Commit(ctx)
	}
	if err == nil {
		return newResult(r), nil
	}
	if r != nil {
		r.RecordFailure(err)
	}
	abortErr := fork.Abort(ctx)
	err = r.WithDiscardedCount(err)
	if abortErr != nil {
		err = errors.Join(err, abortErr)
	}
	return newResult(r), recordRunError(r, err)
}

// runOperation is runOnce for an operation that the run performs by itself, without Write calls.
func (s *Sink) runOperation(ctx context.Context, operation func(*run.Run) error) (Result, error) {
	return s.runOnce(ctx, func(fork *Sink) error {
		r, err := fork.openRun(true)
		if err != nil {
			return err
		}
		return operation(r)
	})
}

// Sweep drops the temporary tables of every run in the database whose lease has expired, and returns their names. It never drops the tables
// of a live run, or a table that chsink did not create. Every staged run sweeps when it starts, so call Sweep only for a database in which
// no staged run will follow.
func (s *Sink) Sweep(ctx context.Context) ([]string, error) {
	return callEngine(s, func() ([]string, error) { return s.engine.Sweep(ctx) })
}
