package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chsink/chsink/internal/commit"
	"github.com/chsink/chsink/internal/report"
)

// The timeouts at the end of a run, for the inserts in flight, for each statement that drops its tables, and for the history.
const (
	cleanupTimeout      = 5 * time.Second
	shortCleanupTimeout = 2 * time.Second // applies once the caller's context has ended
)

// Commit stores every row, prepares every table, and only then publishes the tables in order. After a failure it can be called again,
// and runs the remaining steps. isFinal is true if no such call will follow, so an unknown outcome gets more time to be reconciled.
func (r *Run) Commit(ctx context.Context, isFinal bool) error {
	var conflict error
	err := r.withCommitAccess(ctx, func(ctx context.Context) error {
		if err := r.Flush(ctx); err != nil {
			return err
		}
		tables := r.listDeclaredTables()
		for _, t := range tables {
			if err := t.checkAnyRowAccepted(); err != nil {
				return err
			}
		}
		r.isCommitting = true
		var pending []*table
		for _, t := range tables {
			if t.staged == nil {
				t.markPublished()
			} else if !t.isPublished.Load() {
				pending = append(pending, t)
			}
		}
		c := commit.Commit{Session: r.session}
		if isFinal {
			c.FinalContext = r.lifetime
		}
		if err := r.publishTables(ctx, c, pending); err != nil {
			return err
		}
		for _, t := range tables {
			if err := t.clearCursor(ctx); err != nil {
				return err
			}
		}
		r.endCommitted(ctx)
		conflict = r.joinConflicts()
		return nil
	})
	if errors.Is(err, errCommitted) {
		return nil
	}
	if err != nil && r.inDoubt.Load() && !errors.Is(err, report.ErrOutcomeUnknown) {
		return fmt.Errorf("%w: an earlier publishing statement is unresolved: %w", report.ErrOutcomeUnknown, err)
	}
	return cmp.Or(err, conflict)
}

// joinConflicts returns the conflicts of the tables that the run has published. The run has ended.
func (r *Run) joinConflicts() error {
	err := r.ownConflicts
	for _, t := range r.listDeclaredTables() {
		if t.staged != nil {
			err = errors.Join(err, t.staged.JoinConflicts())
		}
	}
	return err
}

// publishTables prepares, locks and publishes c, the staged tables of a run or a stream. After a failure it runs the remaining steps.
func (r *Run) publishTables(ctx context.Context, c commit.Commit, tables []*table) (err error) {
	if len(tables) == 0 {
		return nil
	}
	for _, t := range tables {
		c.Tables = append(c.Tables, t.staged)
	}
	isRecorded := r.journal != nil && r.inDoubt.Load()
	if !isRecorded {
		err = r.prepareAndLock(ctx, c, tables)
	}
	if err == nil {
		r.inDoubt.Store(isRecorded) // Publish first reconciles an earlier attempt, or returns ErrOutcomeUnknown again
		err = c.Publish(ctx)
	}
	for _, t := range tables {
		if t.staged.IsPublished() {
			t.markPublished()
		}
	}
	if r.journal != nil {
		r.inDoubt.Store(r.journal.IsPending())
	} else if errors.Is(err, report.ErrOutcomeUnknown) {
		r.inDoubt.Store(true)
	}
	if err != nil && !r.inDoubt.Load() { // a commit in doubt may still take effect, so it keeps the lock
		unlockCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shortCleanupTimeout)
		defer cancel()
		_ = r.leases.Unlock(unlockCtx) // the next Commit or the run's end tries again
	}
	return err
}

// prepareAndLock also validates c under the lock.
func (r *Run) prepareAndLock(ctx context.Context, c commit.Commit, tables []*table) error {
	names, localNames, parallelSteps := make([]string, len(tables)), make([]string, len(tables)), 1
	for i, t := range tables {
		names[i], localNames[i] = t.name, t.staged.Inspector.LocalTable(t.name).Name
	}
	if c.HasOnlyStreamAppends() { // this saves two round trips
		parallelSteps = 2
	}
	err := r.session.RunParallelLimit(parallelSteps, func() error {
		if err := r.Flush(ctx); err != nil {
			return err
		}
		for _, t := range tables {
			stats := t.getStats()
			t.staged.SetLoaded(stats.RowCount, t.encoders.declarations, stats.AnyInDoubt)
		}
		return c.Prepare(ctx)
	}, func() error { return report.WrapTableError(strings.Join(names, ", "), r.lockTables(ctx, localNames)) })
	if err == nil {
		err = c.Validate(ctx)
	}
	for _, t := range tables {
		if err == nil && r.journal == nil && r.pinnedInspector.IsSharded() && t.getStats().RowCount > 0 { // the shards are published one at a time
			err = report.WrapTableError(t.name, t.recordCursor(ctx, t.staged.Stages[0].Diff))
		}
	}
	return err
}

// endCommitted ends a published run, and reports whether it dropped all its temporary tables.
func (r *Run) endCommitted(ctx context.Context) bool {
	err := r.endRun(ctx, errCommitted)
	for _, t := range r.listDeclaredTables() {
		if t.staged != nil && err != nil {
			t.warnings.AddOnce(report.Warnf(report.WarnCleanupFailed, "", "the table is published, but the sink could not %v", err))
		}
	}
	return err == nil
}

// Abort interrupts the calls in progress, discards the unsent rows and drops the run's tables. Those calls, and later calls, return cause.
// Its error includes the conflicts of a failed commit that has published a table.
func (r *Run) Abort(ctx context.Context, cause error) error {
	r.cancel(cause)
	r.inserts.Fail(cause)
	return r.callLock.withLock(context.WithoutCancel(ctx), exclusive, func() error {
		if r.endCause != nil {
			return nil
		}
		err := r.endRun(ctx, cause)
		return errors.Join(err, r.joinConflicts())
	})
}

func (r *Run) endRun(ctx context.Context, cause error) error {
	getTimeout := func() time.Duration {
		if ctx.Err() != nil {
			return shortCleanupTimeout
		}
		return cleanupTimeout
	}
	r.endCause = cause
	r.inserts.Stop(cause, getTimeout())
	err := r.releaseCursorRecords(ctx, getTimeout())
	if r.journal != nil && r.inDoubt.Load() {
		err = errors.Join(err, r.leases.Abandon(ctx, getTimeout()))
	} else if r.leases != nil {
		err = errors.Join(err, r.leases.Close(ctx, getTimeout(), r.inDoubt.Load()), r.recoverOwnRecords(ctx, getTimeout()))
	}
	r.writeHistory(ctx, getTimeout())
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	delete(r.engine.openRuns, r)
	return err
}
