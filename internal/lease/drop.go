package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

const (
	// syncDropTimeout bounds the wait for a dropped table's files to be removed. They remain while a query reads the table.
	syncDropTimeout = time.Second
	// maxParallelDrops lets a run of one table end in one round trip.
	maxParallelDrops = 16
)

// Drop drops tables of the run, and frees their disk space.
func (l *Lease) Drop(ctx context.Context, tables ...sqltext.TableName) error {
	var steps []func() error
	for _, table := range tables {
		steps = append(steps, func() error { return l.dropSync(ctx, table) })
	}
	return l.RunParallelLimit(maxParallelDrops, steps...)
}

// dropSync drops table so that its files are removed now or, if it is being read, when its last reader ends.
// Without AllowsSyncDrop, the server removes them after its delay.
func (l *Lease) dropSync(ctx context.Context, table sqltext.TableName) error {
	syncCtx, cancel := context.WithTimeout(ctx, syncDropTimeout)
	defer cancel()
	if !l.Replication.AllowsSyncDrop() || l.Exec(syncCtx, ddl.DropSync(table)) != nil {
		// A timeout does not prove that the table is gone. A plain drop does, and waits for no reader.
		if err := l.dropTables(ctx, table); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tables = slices.DeleteFunc(l.tables, func(owned sqltext.TableName) bool { return owned == table })
	return nil
}

// dropTables drops tables in order, whatever their size.
func (l *Lease) dropTables(ctx context.Context, tables ...sqltext.TableName) error {
	err := l.Exec(ctx, ddl.DropTables(tables...))
	if transport.GetErrorCode(err) != transport.CodeTooLargeToDrop {
		return err
	}
	// The profile locks max_table_size_to_drop. Partitions have a separate limit, so empty the table first.
	for _, table := range tables {
		if err = l.Exec(ctx, ddl.DropTables(table)); transport.GetErrorCode(err) == transport.CodeTooLargeToDrop {
			err = l.Exec(ctx, ddl.DropAllPartitions(table), ddl.DropTables(table))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// close stops the heartbeat and drops all tables of the run. A sweep removes what it fails to drop.
// With a pending record it drops nothing, and lists the run for TakeRunsToRecover. No other call may be in progress.
func (l *Lease) close(ctx context.Context, timeout time.Duration, inDoubt bool) (err error) {
	if l.stopHeartbeat != nil {
		l.stopHeartbeat()
	}
	if !l.markerMayExist || l.isAbandoned {
		return nil
	}
	if l.needsRecovery() {
		l.runsToRecover = append(l.runsToRecover, DeadRun{RunID: l.RunID, Stream: l.stream, Sweeper: l})
		return l.abandon(ctx, timeout)
	}
	var stageDrops []cleanupStep
	for _, table := range l.tables {
		stageDrops = append(stageDrops, func(ctx context.Context) error { return l.dropSync(ctx, table) })
	}
	if inDoubt || l.IsPublishing.Load() {
		// Until its candidate is dropped, a delayed statement could still publish. So the lock is dropped last.
		waitForPublish := func(ctx context.Context) error {
			return WaitForStatement(ctx, l.Node, NewStatementRef(l.database, FormatPublishQueryID(l.RunID), l.ReplicaID), l.qualifyNames(l.lock.lockedTables)...)
		}
		if l.IsPublishing.Load() && l.Replication.IsReplicated() {
			err = l.runCleanup(ctx, timeout, waitForPublish)
		}
		if err == nil {
			err = l.runCleanup(ctx, timeout, append(stageDrops, l.newDropSteps(l.probeTables...)...)...)
		}
		if err == nil && l.IsPublishing.Load() {
			err = l.runCleanup(ctx, timeout, waitForPublish)
		}
		if err != nil {
			return fmt.Errorf("wait for the publishing statement whose reply was lost (the table's lock is released when the lease ends): %w", err)
		}
		stageDrops, l.probeTables = nil, nil
	}
	if err := l.runCleanup(ctx, timeout, l.DropFences); err != nil {
		return fmt.Errorf("drop the run's insert fence, which expires by itself: %w", err)
	}
	steps := slices.Concat(l.newDropSteps(slices.Concat(l.lockTables, l.probeTables)...), stageDrops, l.newDropSteps(l.getMarkerName()))
	if err := l.runCleanup(ctx, timeout, steps...); err != nil {
		return fmt.Errorf("drop the run's staging tables (a later run or Sweep removes them): %w", err)
	}
	return nil
}

type cleanupStep func(context.Context) error

// newDropSteps returns the steps that drop tables which have no files.
func (l *Lease) newDropSteps(tables ...sqltext.TableName) (steps []cleanupStep) {
	for batch := range slices.Chunk(tables, 16) {
		steps = append(steps, func(ctx context.Context) error { return l.dropTables(ctx, batch...) })
	}
	return steps
}

// runCleanup runs steps in parallel, each for up to timeout even if ctx has ended. A step that gets no reply stops the
// remaining steps; a server error does not.
func (l *Lease) runCleanup(ctx context.Context, timeout time.Duration, steps ...cleanupStep) error {
	serverErrs, timedSteps := make([]error, len(steps)), make([]func() error, len(steps))
	for i, step := range steps {
		timedSteps[i] = func() error {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
			defer cancel()
			err := step(ctx)
			if transport.GetErrorCode(err) != 0 {
				serverErrs[i], err = err, nil
			}
			return err
		}
	}
	connectionErr := l.RunParallelLimit(maxParallelDrops, timedSteps...)
	return errors.Join(append(serverErrs, connectionErr)...)
}
