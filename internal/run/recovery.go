package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/commit"
	"github.com/chsink/chsink/internal/journal"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// A stream's journal is acquired by any process that opens the stream, sweeps its dead run, or waits for that run's lock.

// lockTables takes the commit lock of the local tables names, and finishes the commits of dead streams that hold it.
func (r *Run) lockTables(ctx context.Context, names []string) error {
	for {
		blockers, err := r.leases.Lock(ctx, names)
		if len(blockers) == 0 {
			return err
		}
		for _, blocker := range blockers {
			if _, err := r.recoverDeadRun(ctx, blocker, true); err != nil && transport.GetErrorCode(err) != transport.CodeQueryRunning {
				return blocker.Sweeper.WrapError(fmt.Errorf("take over the lock: %w", err))
			}
		}
	}
}

// recoverSweptRuns recovers and drops the dead runs that the run's sweeps have left, unless a stream's recorded commit needs their tables.
func (r *Run) recoverSweptRuns(ctx context.Context) (dropped []string, err error) {
	for _, dead := range r.leases.TakeRunsToRecover() {
		names, dropErr := r.recoverDeadRun(ctx, dead, false)
		dropped, err = append(dropped, names...), errors.Join(err, dead.Sweeper.WrapError(dropErr))
	}
	return dropped, err
}

// sweepDeadRuns drops the tables of all dead runs, and of earlier epochs of the run's stream.
func (r *Run) sweepDeadRuns(ctx context.Context) ([]string, error) {
	dropped, err := r.leases.Sweep(ctx)
	streamTables, streamErr := r.recoverSweptRuns(ctx)
	return append(dropped, streamTables...), errors.Join(err, streamErr)
}

// recoverDeadRun fences a dead run, and drops its tables unless its stream's recorded commit needs them. With finishesCommit it first
// finishes that commit, unless a live run is doing so.
func (r *Run) recoverDeadRun(ctx context.Context, dead lease.DeadRun, finishesCommit bool) (dropped []string, _ error) {
	e := r.engine
	if dead.Stream == (lease.StreamRef{}) {
		return r.finishAndDrop(ctx, dead)
	}
	servers, err := e.openPinned(ctx, dead.Sweeper.Session, dead.Stream.Cluster)
	if err != nil {
		return nil, err
	}
	head, err := fenceDeadRun(ctx, servers, dead)
	isPending := head.Pending && head.ID == dead.Stream.ID
	switch {
	case err != nil:
		return nil, err
	case !isPending:
		return r.finishAndDrop(ctx, dead)
	case !finishesCommit:
		return nil, r.finishRecords(ctx, dead)
	}
	if head.Holder != dead.RunID {
		if isAlive, err := lease.IsRunAlive(ctx, servers.Nodes[0].Session, e.config.Database, head.Holder); isAlive || err != nil {
			return nil, err
		}
	}
	var acquired acquiredJournal
	holder, err := e.beginHolder(ctx, servers, head)
	if err == nil {
		acquired, err = holder.acquireJournal(ctx, head, true)
	}
	switch {
	case err == nil:
	case errors.Is(err, journal.ErrEpochEnded), transport.GetErrorCode(err) == transport.CodeQueryRunning: // another run is finishing the commit
		return nil, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	default: // not wrapped: the outcome of this run is not in doubt
		return nil, fmt.Errorf("%w: the stream %q holds it with a commit that this run could not finish: %s", report.ErrConflict, head.StreamName, err.Error())
	}
	r.inheritWarnings(acquired)
	if err := acquired.holder.Abort(ctx, ErrAborted); err != nil {
		return nil, err
	}
	return r.finishAndDrop(ctx, dead)
}

func (e *Engine) openPinned(ctx context.Context, session *transport.Session, cluster string) (*topology.Topology, error) {
	servers, err := topology.Open(ctx, e.client, session, e.config.Database, cluster)
	if err != nil {
		return nil, err
	}
	return servers.Pin(ctx)
}

// finishRecords does the work that the marker of dead records.
func (r *Run) finishRecords(ctx context.Context, dead lease.DeadRun) error {
	conflict, err := commit.FinishRecords(ctx, dead, func(cluster string) (*topology.Topology, error) {
		return r.engine.openPinned(ctx, dead.Sweeper.Session, cluster)
	})
	if dead.RunID == r.id {
		r.addConflict(&r.ownConflicts, conflict)
	} else {
		r.addConflict(&r.earlierConflicts, conflict)
	}
	if err != nil {
		return fmt.Errorf("finish the commit of dead run %s: %w", dead.RunID, err)
	}
	return nil
}

// finishAndDrop finishes the records that the lock of dead protects, and drops the tables of dead.
func (r *Run) finishAndDrop(ctx context.Context, dead lease.DeadRun) (dropped []string, _ error) {
	later, err := dead.ListLaterRunsWithRecords(ctx)
	for _, other := range append(later, dead) {
		if err == nil {
			err = r.finishRecords(ctx, other)
		}
	}
	if err != nil {
		return nil, err
	}
	dead.IsRecovered = true
	return dead.Drop(ctx)
}

// addConflict adds conflict, which may be nil, to one of r's fields.
func (r *Run) addConflict(conflicts *error, conflict error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*conflicts = errors.Join(*conflicts, conflict)
}

// recoverOwnRecords follows the close of r's leases, which leave the tables of a pending record. It continues even if ctx has ended.
func (r *Run) recoverOwnRecords(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if _, err := r.recoverSweptRuns(ctx); err != nil {
		return fmt.Errorf("finish the work after its publish (the next staged run or Sweep does that): %w", err)
	}
	return nil
}

// fenceDeadRun returns the head of the journal, once dead can record no commit there.
func fenceDeadRun(ctx context.Context, servers *topology.Topology, dead lease.DeadRun) (journal.Head, error) {
	node := servers.Nodes[0]
	head, err := journal.ReadHead(ctx, node, servers.Table(dead.Stream.Journal))
	if err != nil || head.Pending || head.Holder != dead.RunID {
		return head, err
	}
	if _, err := journal.AcquireEpoch(ctx, node, head, "", true); err != nil && !errors.Is(err, journal.ErrEpochEnded) {
		return head, err
	}
	return journal.ReadHead(ctx, node, head.Name)
}

// beginStreamRun starts a run of a stream's epoch on servers, which are pinned and have its journal and its stages. j may be nil.
func (e *Engine) beginStreamRun(servers *topology.Topology, head journal.Head, epoch int64, j *journal.Journal) (*Run, error) {
	r, err := e.Begin()
	if err != nil {
		return nil, err
	}
	return r, r.withSharedAccess(context.Background(), func(context.Context) error { // Close may abort the run at once
		r.session = transport.NewSession(r.id, e.config.Retry, e.config.Observer).WithConn(servers.Entry.Conn)
		r.setPinnedServers(servers.WithSession(r.session), lease.StreamRef{Journal: head.Name.Name, ID: head.ID, Cluster: servers.Cluster, Epoch: epoch})
		r.setJournal(j)
		return nil
	})
}

func (r *Run) setJournal(j *journal.Journal) {
	r.journal, r.pinnedInspector.Journal = j, j
	r.inspector = r.pinnedInspector
}

// beginSuccessor starts the next run of r's stream.
func (r *Run) beginSuccessor() (*Run, error) {
	head := r.journal.AcquiredHead()
	return r.engine.beginStreamRun(r.inspector.Topology, head, head.Epoch, r.journal)
}

// acquiredJournal is a journal without a pending commit.
type acquiredJournal struct {
	holder          *Run // an open run
	position        string
	recoveredTables []*commit.Table // the tables of the pending commit that was finished
}

// inheritWarnings adds the warnings of a recovered commit to r's table of the same name or, if r lacks it, to r's first table.
func (r *Run) inheritWarnings(acquired acquiredJournal) {
	tables, streamName := r.listDeclaredTables(), acquired.holder.journal.AcquiredHead().StreamName
	for _, recovered := range acquired.recoveredTables {
		r.addConflict(&r.earlierConflicts, recovered.JoinConflicts())
		name := recovered.Stages[0].Diff.Name
		index := max(0, slices.IndexFunc(tables, func(t *table) bool { return t.name == name }))
		for _, warning := range recovered.Warnings.List() {
			warning.Message = fmt.Sprintf("in an earlier commit of the stream %q to %q: %s", streamName, name, warning.Message)
			if len(tables) > 0 {
				tables[index].warnings.AddOrIncrement(warning)
			}
		}
	}
}

// beginHolder starts a run for the epoch that follows head, and creates its markers: a holder without a marker is presumed dead.
func (e *Engine) beginHolder(ctx context.Context, servers *topology.Topology, head journal.Head) (*Run, error) {
	r, err := e.beginStreamRun(servers, head, head.Epoch+1, nil)
	if err != nil {
		return nil, err
	}
	if err = r.withSharedAccess(ctx, r.leases.CreateMarkers); err != nil {
		_ = r.Abort(ctx, ErrAborted) // a later run or Sweep drops what remains
	}
	return r, err
}

// acquireJournal makes r, from beginHolder, fence the holder of head, and finish its commit if one is recorded.
// Unless isRecovery is set, the sink's AtLeastOnce applies, although the record may not allow that.
func (r *Run) acquireJournal(ctx context.Context, head journal.Head, isRecovery bool) (acquired acquiredJournal, err error) {
	acquired.holder = r
	err = r.withCommitAccess(ctx, func(ctx context.Context) error {
		j, err := journal.AcquireEpoch(ctx, r.inspector.Nodes[0], head, r.id, isRecovery)
		if err != nil {
			return err
		}
		r.setJournal(j)
		entry, err := j.ReadEntry(ctx)
		acquired.position = entry.Position
		if err != nil || !j.IsPending() {
			return err
		}
		if err := acquired.finishCommit(ctx, entry, isRecovery); err != nil {
			return fmt.Errorf("finish its recorded commit: %w", r.explainIfFenced(ctx, err))
		}
		return nil
	})
	if err != nil {
		_ = r.Abort(ctx, ErrAborted) // a later run or Sweep drops what remains
	}
	return acquired, err
}

// finishCommit publishes the recorded commit, ends the holder, and makes its successor the holder.
func (a *acquiredJournal) finishCommit(ctx context.Context, entry journal.Entry, isRecovery bool) (err error) {
	r := a.holder
	if err := r.leases.Renew(ctx); err != nil { // without its marker, the tables that it adopts would be swept
		return err
	}
	r.inDoubt.Store(true)
	in := r.inspector
	in.AtLeastOnce = r.engine.config.AtLeastOnce && !isRecovery
	a.recoveredTables, err = commit.Resume(ctx, in, r.leases, entry.Record, !isRecovery)
	if err != nil {
		return err
	}
	if err := (commit.Commit{Session: r.session, Tables: a.recoveredTables, Journal: r.journal, Position: entry.Position}).Publish(ctx); err != nil {
		return err
	}
	next, err := r.beginSuccessor()
	if err != nil {
		return err
	}
	if err := r.endStreamCommit(ctx, entry.Position, next); err != nil {
		_ = next.Abort(ctx, ErrAborted) // next has no table yet
		return err
	}
	r.endCommitted(ctx)
	a.holder = next
	return nil
}
