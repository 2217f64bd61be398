package run

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/commit"
	"github.com/chsink/chsink/internal/journal"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
)

// A stream is a series of runs, one for each commit, that share a journal.
//
// Invariants:
//   - The journal's holder is the open run. The statement that ends a commit makes the next run the holder.
//   - A run declares a table when the table is first written, so a commit costs only what it changes.
//   - A run whose commit may be recorded drops nothing and keeps its lock, even when it is aborted.

const maxStreamNameBytes = 1024

var errStreamClosed = fmt.Errorf("%w, or its stream is; open the stream again", ErrClosed)

// Stream is an open stream.
type Stream struct {
	name            string
	callLock        rwLock      // shared by declarations and writes, exclusive for a commit
	mayMove         atomic.Bool // the open run has had no call yet, and any replica can serve the stream
	failedHolderIDs []string    // the runs with which the stream failed to move; used under the exclusive callLock
	pendingCleanup  *Run        // a committed run that could not drop its tables; used under the exclusive callLock

	mu              sync.Mutex
	run, nextRun    *Run
	position        string
	pendingPosition string // the position of a commit that is in progress or has failed
	endCause        error
	tableNames      []string                         // sorted by first declaration
	declarations    map[string][]*schema.Declaration // keyed by table name; each list is oldest first
}

func wrapStreamError(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("stream %q: %w", name, err)
}

// connectForStream checks a stream's name, and connects to the servers.
func (e *Engine) connectForStream(ctx context.Context, name string) (migrate.Inspector, error) {
	if name == "" || len(name) > maxStreamNameBytes {
		return migrate.Inspector{}, fmt.Errorf("a stream's name has from 1 to %d bytes, and this name has %d", maxStreamNameBytes, len(name))
	}
	return e.connectWithoutRun(ctx)
}

// readStreamHead returns the head of the journal of the stream name.
func readStreamHead(ctx context.Context, servers *topology.Topology, name string) (journal.Head, error) {
	head, err := journal.ReadHead(ctx, servers.Nodes[0], servers.Table(journal.FormatTableName(name)))
	if err == nil && head.Exists && head.Cluster != servers.Cluster {
		err = fmt.Errorf("%w: it was made with the cluster %q, and the sink has %q; open the sink as before, or choose another name",
			report.ErrSchemaMismatch, head.Cluster, servers.Cluster)
	}
	return head, err
}

// ReadStreamPosition returns the position that opening the stream would return.
func (e *Engine) ReadStreamPosition(ctx context.Context, name string) (_ string, err error) {
	defer func() { err = wrapStreamError(name, err) }()
	in, err := e.connectForStream(ctx, name)
	if err != nil {
		return "", err
	}
	servers, err := in.SyncDDL(ctx, in.Table(journal.FormatTableName(name)))
	if err != nil {
		return "", err
	}
	head, err := readStreamHead(ctx, servers, name)
	if err != nil {
		return "", err
	}
	entry, err := journal.ReadLatestEntry(ctx, servers.Nodes[0], head.Name)
	return entry.Position, err
}

// OpenStream fences the stream's last holder, finishes its commit, and declares tables.
func (e *Engine) OpenStream(ctx context.Context, name string, tables []*schema.Declaration) (*Stream, error) {
	acquired, err := e.acquireStream(ctx, name, nil)
	if err != nil {
		return nil, wrapStreamError(name, err)
	}
	r := acquired.holder
	s := &Stream{name: name, callLock: newRWLock(), run: r, position: acquired.position, declarations: map[string][]*schema.Declaration{}}
	steps := []func() error{func() error { _, _ = r.sweepDeadRuns(ctx); return nil }} // a table's declaration sweeps again, and warns
	for _, d := range tables {
		s.addDeclaration(d)
		steps = append(steps, func() error { return r.Declare(ctx, d) })
	}
	if err := r.session.RunParallelLimit(commit.MaxParallelSteps, steps...); err != nil {
		return nil, errors.Join(wrapStreamError(name, s.explainError(ctx, r, err)), s.Close())
	}
	r.inheritWarnings(acquired)
	s.mayMove.Store(r.inspector.Replication.ReplicatesDDL())
	return s, nil
}

// acquireStream makes a new run the holder of the stream's journal, unless checkHead, which may be nil, returns an error.
// The run avoids the replicas failedIDs.
func (e *Engine) acquireStream(ctx context.Context, name string, checkHead func(journal.Head) error, failedIDs ...string) (acquired acquiredJournal, err error) {
	for range topology.MaxDDLAttempts { // a sweeper, or another process, may acquire the journal in between
		in, err := e.connectForStream(ctx, name)
		if err != nil {
			return acquired, err
		}
		if !in.Replication.SupportsExchange() {
			return acquired, topology.NewExchangeUnsupportedError("a stream must be able to finish any commit on any replica", "use Append or Upsert with WithToken")
		}
		var holder *Run
		var head journal.Head
		if err := in.RetryWithFailover(ctx, func(ctx context.Context, servers *topology.Topology) (err error) {
			if servers, err = servers.Pin(ctx); err == nil {
				head, err = readStreamHead(ctx, servers, name)
			}
			if err == nil && checkHead != nil {
				err = checkHead(head)
			}
			if err == nil && !head.Exists {
				head, err = createJournal(ctx, e.newInspector(servers), head, name)
			}
			if err == nil {
				holder, err = e.beginHolder(ctx, servers, head)
			}
			return err
		}, failedIDs...); err != nil {
			return acquired, err
		}
		acquired, err = holder.acquireJournal(ctx, head, false)
		if !errors.Is(err, journal.ErrEpochEnded) || holder.journal != nil {
			return acquired, err
		}
	}
	return acquired, fmt.Errorf("%w: other processes keep opening it; run only one process", report.ErrConflict)
}

func createJournal(ctx context.Context, in migrate.Inspector, missing journal.Head, name string) (journal.Head, error) {
	first := in.Nodes[0]
	err := in.CheckExchangeable(first, missing.Table)
	if err == nil {
		err = in.ForEachNode(func(node topology.Node) error { return topology.EnsureDatabase(ctx, node.Session, in.Database) })
	}
	if err == nil {
		err = journal.CreateTable(ctx, first, missing.Name, name, in.Cluster)
	}
	if err != nil {
		return missing, err
	}
	return journal.ReadHead(ctx, first, missing.Name)
}

// Position returns the position of the last commit.
func (s *Stream) Position() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.position
}

// streamCallKey marks the context of a call on a stream, and so also the calls that OnReject makes.
type streamCallKey struct{ *Stream }

// withOpenRun passes the open run to call.
func (s *Stream) withOpenRun(ctx context.Context, call func(context.Context, *Run) error) error {
	callIfOpen := func() error {
		s.mu.Lock()
		r, err := s.run, s.checkAcceptsCalls()
		s.mu.Unlock()
		if err != nil {
			return err
		}
		return s.explainError(ctx, r, call(context.WithValue(ctx, streamCallKey{s}, true), r))
	}
	if ctx.Value(streamCallKey{s}) != nil { // the outer call holds callLock, and a Commit may be waiting for it
		return wrapStreamError(s.name, callIfOpen())
	}
	if err := s.ensureHealthyReplica(ctx); err != nil {
		return wrapStreamError(s.name, err)
	}
	return wrapStreamError(s.name, s.callLock.withLock(ctx, shared, func() error { s.mayMove.Store(false); return callIfOpen() }))
}

// checkAcceptsCalls returns an error if the stream has ended, or accepts only a repeat of its failed Commit. The caller holds s.mu.
func (s *Stream) checkAcceptsCalls() error {
	if s.endCause == nil && s.pendingPosition != "" {
		return fmt.Errorf("its last Commit failed; call Commit with the same position, %.40q, or close the stream, open it and resume", s.pendingPosition)
	}
	return s.endCause
}

// Write checks, encodes and queues a batch, as Run.Write does.
func (s *Stream) Write(ctx context.Context, name string, rows arrow.RecordBatch) error {
	return s.withOpenRun(ctx, func(ctx context.Context, r *Run) error {
		if _, err := s.ensureTable(ctx, r, name, rows.Schema()); err != nil {
			return err
		}
		return r.Write(ctx, name, rows, "")
	})
}

// Truncate makes the next commit discard the table's stored rows, and discards the rows that were written to it so far.
func (s *Stream) Truncate(ctx context.Context, name string) error {
	return s.withOpenRun(ctx, func(ctx context.Context, r *Run) error {
		t, err := s.ensureTable(ctx, r, name, nil)
		if err != nil {
			return err
		}
		return t.withExclusiveAccess(ctx, func(ctx context.Context) error {
			return t.changeColumns(ctx, func() error { return t.staged.Truncate(ctx, t.getStats().RowCount) })
		})
	})
}

func (s *Stream) markEnded(cause error) (r, next *Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.endCause == nil || errors.Is(cause, ErrClosed) {
		s.endCause = cause
	}
	return s.run, s.nextRun
}

// Close interrupts the calls in progress, and discards what is neither committed nor recorded.
func (s *Stream) Close() error {
	r, next := s.markEnded(errStreamClosed)
	err := r.Abort(context.Background(), errStreamClosed)
	if next != nil {
		err = errors.Join(err, next.Abort(context.Background(), errStreamClosed))
	}
	return wrapStreamError(s.name, err)
}
