package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/journal"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

var (
	// errCommitted is the error of a call that lost a race with a successful Commit.
	errCommitted = errors.New("the run has ended")
	// ErrAborted is the error of a call that lost a race with Abort.
	ErrAborted    = report.NewSentinel("the run was aborted")
	errCommitting = errors.New("the run is partly committed; call Commit again, or Abort, which discards the tables not yet published")
)

// Run is one run over any number of tables.
type Run struct {
	engine    *Engine
	id        string
	startedAt time.Time
	inserts   *insert.Group
	lifetime  context.Context // ends when Abort is called
	cancel    context.CancelCauseFunc

	callLock     rwLock // shared by declarations and writes, exclusive for the run's end
	rejectLock   rwLock // shared by the writes that call OnReject; a commit takes it before callLock
	isCommitting bool
	commitFailed atomic.Bool // the latest Commit returned an error
	inDoubt      atomic.Bool // the latest Commit left a statement unresolved, or a stream's commit recorded
	endCause     error       // nil while the run is open

	// Set by the first call that needs a server.
	connectLock     rwLock
	session         *transport.Session
	inspector       migrate.Inspector
	movedServers    atomic.Pointer[topology.Topology] // see getServers
	pinnedInspector migrate.Inspector                 // set with leases, by the first call that needs a stage
	leases          *lease.Group
	journal         *journal.Journal // nil unless the run belongs to a stream

	mu               sync.Mutex
	declaredTables   []*table // sorted by first successful declaration
	tablesByName     map[string]*table
	failure          error // the error that the history records
	earlierConflicts error // of the commits that the run has finished for other runs
	ownConflicts     error // found by the recovery of the run's own records
}

// Begin starts a run without contacting a server.
func (e *Engine) Begin() (*Run, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.openRuns == nil {
		return nil, ErrClosed
	}
	r := &Run{
		engine: e, id: newRunID(), startedAt: time.Now(), tablesByName: map[string]*table{}, callLock: newRWLock(), rejectLock: newRWLock(), connectLock: newRWLock(),
		inserts: insert.NewGroup(e.budget, insert.Config{Concurrency: e.config.Concurrency, MaxBlockAge: e.config.FlushInterval, AtLeastOnce: e.config.AtLeastOnce}),
	}
	r.lifetime, r.cancel = context.WithCancelCause(context.Background())
	e.openRuns[r] = struct{}{}
	return r, nil
}

// ID returns the id that is in the query id of each of the run's statements.
func (r *Run) ID() string { return r.id }

// cancelOnAbort returns a context that Abort also cancels.
func (r *Run) cancelOnAbort(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(r.lifetime, func() { cancel(context.Cause(r.lifetime)) })
	return ctx, func() { stop(); cancel(nil) }
}

// withSharedAccess runs call, which Abort interrupts, unless the run has ended, failed or started its commit.
func (r *Run) withSharedAccess(ctx context.Context, call func(context.Context) error) error {
	ctx, release := r.cancelOnAbort(ctx)
	defer release()
	return r.callLock.withLock(ctx, shared, func() error {
		if r.endCause == nil && r.isCommitting {
			return errCommitting
		}
		return r.callIfOpen(ctx, call)
	})
}

// withCommitAccess runs commit, which Abort interrupts, while no other call is in progress. It records whether commit failed.
func (r *Run) withCommitAccess(ctx context.Context, commit func(context.Context) error) (err error) {
	ctx, release := r.cancelOnAbort(ctx)
	defer release()
	defer func() { r.commitFailed.Store(err != nil) }()
	if ctx.Value(rejectingRunKey{r}) != nil {
		return errCommitInReject
	}
	return r.rejectLock.withLock(ctx, exclusive, func() error {
		return r.callLock.withLock(ctx, exclusive, func() error { return r.callIfOpen(ctx, commit) })
	})
}

func (r *Run) callIfOpen(ctx context.Context, call func(context.Context) error) error {
	if r.endCause != nil {
		return r.endCause
	}
	if err := r.inserts.Err(); err != nil {
		return err
	}
	return call(ctx)
}

// ensureConnected chooses the run's servers, once.
func (r *Run) ensureConnected(ctx context.Context) error {
	return r.connectLock.withLock(ctx, exclusive, func() (err error) {
		if r.session == nil {
			r.session, err = r.engine.openSession(ctx, r.id)
		}
		if r.inspector.Topology == nil && err == nil {
			r.inspector, err = r.engine.openInspector(ctx, r.session)
		}
		return err
	})
}

// ensurePinned chooses the replicas for all of the run's stages, once.
func (r *Run) ensurePinned(ctx context.Context) error {
	if err := r.ensureConnected(ctx); err != nil {
		return err
	}
	return r.connectLock.withLock(ctx, exclusive, func() error {
		if r.pinnedInspector.Topology != nil {
			return nil
		}
		if r.inspector.Replication.ReplicatesDDL() {
			return r.pinHealthyReplica(ctx)
		}
		servers, err := r.inspector.Pin(ctx)
		if err == nil {
			r.setPinnedServers(servers, lease.StreamRef{})
		}
		return err
	})
}

func (r *Run) setPinnedServers(servers *topology.Topology, stream lease.StreamRef) {
	r.pinnedInspector, r.leases = r.engine.newInspector(servers), lease.NewGroup(servers, r.engine.config.Lease, stream)
}

func (r *Run) getOrAddTable(name string, mode schema.Mode) *table {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tablesByName[name] == nil {
		r.tablesByName[name] = &table{run: r, name: name, modeName: mode.Name(), columnLock: newRWLock()}
	}
	return r.tablesByName[name]
}

func (r *Run) listDeclaredTables() []*table {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.declaredTables)
}

// listAllTables includes the tables whose declaration has failed.
func (r *Run) listAllTables() []*table {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.tablesByName))
}

// NewUnknownTableError returns the error for a write to a table that the open run has not declared.
func NewUnknownTableError(name string) error {
	return report.WrapTableError(name, fmt.Errorf("%w: call EnsureSchema first; every run declares its tables again", report.ErrUnknownTable))
}

// Flush waits until every row accepted so far is stored.
func (r *Run) Flush(ctx context.Context) error {
	var queues []*insert.Queue
	for _, t := range r.listDeclaredTables() {
		queues = append(queues, t.queue)
	}
	if err := r.inserts.Flush(ctx, queues...); !errors.Is(err, errCommitted) {
		return err
	}
	return nil
}
