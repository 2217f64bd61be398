package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/chsink/chsink/internal/journal"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// Where a database replicates DDL, any replica can serve a staged run.
//
// Invariants:
//   - A run's first DDL is its owner marker. Until that exists, the run may move to another replica. Afterwards it stays.
//   - A stream moves only between two commits, by starting a new epoch. It must still be the journal's holder then,
//     so a stream that was fenced cannot fence its successor.

// getServers returns the run's servers for statements that need no pinned replica.
func (r *Run) getServers() *topology.Topology {
	return cmp.Or(r.movedServers.Load(), r.inspector.Topology)
}

// retryWithFailover is Topology.RetryWithFailover. Later calls start on the replica of the successful attempt.
func (r *Run) retryWithFailover(ctx context.Context, attempt func(context.Context, *topology.Topology) error) error {
	return r.getServers().RetryWithFailover(ctx, func(ctx context.Context, servers *topology.Topology) error {
		err := attempt(ctx, servers)
		if err == nil {
			r.movedServers.Store(servers)
		}
		return err
	})
}

// pinHealthyReplica pins the run to a replica on which it can create its marker.
func (r *Run) pinHealthyReplica(ctx context.Context) error {
	return r.retryWithFailover(ctx, func(ctx context.Context, servers *topology.Topology) error {
		pinned, err := servers.Pin(ctx)
		if err != nil {
			return err
		}
		if r.leases == nil {
			r.leases = lease.NewGroup(pinned, r.engine.config.Lease, lease.StreamRef{})
		}
		r.leases.MoveTo(pinned)
		// If the database or a grant is missing, the declaration creates the database or reports the grant.
		if err := r.leases.CreateMarkers(ctx); err != nil && !transport.IsInvalidStatement(err) {
			return err
		}
		r.pinnedInspector = r.engine.newInspector(pinned)
		return nil
	})
}

// ensureHealthyReplica moves the stream to another replica if its own has failed since the last commit.
func (s *Stream) ensureHealthyReplica(ctx context.Context) error {
	if !s.mayMove.Load() {
		return nil
	}
	return s.callLock.withLock(ctx, exclusive, func() error {
		s.mu.Lock()
		r, isOpen := s.run, s.checkAcceptsCalls() == nil
		s.mu.Unlock()
		if !isOpen || !s.mayMove.Load() {
			return nil
		}
		ctx, release := r.cancelOnAbort(ctx)
		defer release()
		if !r.inspector.Nodes[0].IsHealthy(ctx, r.journal.AcquiredHead().Name) {
			if err := s.moveToOtherReplica(ctx, r); err != nil {
				if errors.Is(err, journal.ErrEpochEnded) {
					s.markEnded(err)
				}
				return err
			}
		}
		s.mayMove.Store(false)
		return nil
	})
}

// moveToOtherReplica replaces the open run r, which has no rows.
func (s *Stream) moveToOtherReplica(ctx context.Context, r *Run) error {
	own := r.journal.AcquiredHead()
	acquired, err := r.engine.acquireStream(ctx, s.name, func(head journal.Head) error {
		if head.ID != own.ID || head.Epoch != own.Epoch && !slices.Contains(s.failedHolderIDs, head.Holder) {
			return head.ExplainEpochEnd()
		}
		return nil
	}, r.inspector.Entry.ReplicaID)
	if err != nil {
		if acquired.holder != nil { // its statement may have been applied
			s.failedHolderIDs = append(s.failedHolderIDs, acquired.holder.id)
		}
		return err
	}
	s.failedHolderIDs, s.pendingCleanup = nil, nil
	s.mu.Lock()
	endCause := s.endCause
	if endCause == nil {
		s.run = acquired.holder
	}
	s.mu.Unlock()
	if endCause != nil {
		_ = acquired.holder.Abort(ctx, endCause)
		return endCause
	}
	_, _ = acquired.holder.sweepDeadRuns(ctx) // drops the tables of earlier epochs; a table's declaration sweeps again, and warns
	ended, cancel := context.WithCancel(ctx)
	cancel() // Abort then waits only briefly for the failed replica
	_ = r.Abort(ended, ErrAborted)
	return nil
}
