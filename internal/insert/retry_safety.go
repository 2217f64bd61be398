package insert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/dedup"
	"github.com/chsink/chsink/internal/poll"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// ExplainUnsupportedToken returns why a caller's deduplication token would have no effect, or "".
func (t *Target) ExplainUnsupportedToken() string {
	if t.Staged {
		return "a staged mode starts from an empty stage in every run, so a token would deduplicate nothing"
	}
	reasons := make([]string, len(t.Destinations))
	for i, d := range t.Destinations {
		reasons[i] = d.describeMissingWindow()
	}
	return t.selectFirstReason(reasons)
}

func (t *Target) selectFirstReason(reasonsByNode []string) string {
	for i, reason := range reasonsByNode {
		reasonsByNode[i] = t.Topology.Nodes[i].FormatWithName("on %s, %s", reason)
	}
	return cmp.Or(t.RetryUnsafeReason, cmp.Or(reasonsByNode...))
}

func (d Destination) describeMissingWindow() string {
	for _, table := range d.listTables() {
		if !table.Deduplicates() {
			return table.Name.SQL() + " has no deduplication window; " + schema.FormatDeduplicationHint(table)
		}
	}
	return ""
}

// checkRetrySafe returns an unsafeRetryError if a destination, in its current state, could store a second copy of the block.
func (s *blockSender) checkRetrySafe(ctx context.Context) error {
	if s.RetryUnsafeReason != "" {
		return unsafeRetryError(s.RetryUnsafeReason)
	}
	overlapping := s.queue.countOverlappingBlocks(s.block)
	reasons, err := topology.MapNodes(s.Topology, func(n topology.Node) (string, error) {
		if s.Staged { // no other client changes a stage
			return s.readEvictionReason(ctx, n, s.Destinations[n.Index].Table, overlapping)
		}
		return s.readLiveUnsafeReason(ctx, n, s.Destinations[n.Index], overlapping)
	})
	if reason := s.selectFirstReason(reasons); reason != "" {
		return unsafeRetryError(reason)
	}
	return err
}

// readLiveUnsafeReason rereads the live table declared and its view targets on n, and returns why a retry is unsafe there, or "".
func (s *blockSender) readLiveUnsafeReason(ctx context.Context, n topology.Node, declared Destination, overlapping blockCounts) (reason string, err error) {
	if reason := declared.describeMissingWindow(); reason != "" && !declared.replacesOnResend() {
		return reason, nil
	}
	var current Destination
	n, current.Table, err = s.Topology.RereadTable(ctx, n, declared.Table)
	if err == nil && current.UUID != declared.UUID && declared.KeeperPath != "" { // in an Atomic database, each replica may have its own UUID
		current.KeeperPath, err = catalog.ReadKeeperPath(ctx, n.Session, declared.Name)
	}
	if err != nil {
		return "", err
	}
	if current.UUID != declared.UUID && (current.KeeperPath == "" || current.KeeperPath != declared.KeeperPath) {
		return dedup.Insert{Table: declared.Table, TableReplaced: true}.ExplainEviction(), nil
	}
	current.ViewTargets, err = catalog.ReadViewTargets(ctx, n.Session, current.Table)
	if err != nil || current.replacesOnResend() && (s.Versioned || !current.Deduplicates()) {
		return "", err
	}
	reason = current.describeMissingWindow()
	for _, table := range current.listTables() {
		if reason == "" && err == nil {
			reason, err = s.readEvictionReason(ctx, n, table, overlapping)
		}
	}
	return reason, err
}

// readEvictionReason returns why table may have evicted the block's token, or "".
func (s *blockSender) readEvictionReason(ctx context.Context, n topology.Node, table ddl.Table, overlapping blockCounts) (string, error) {
	partitionCount, err := countPartitions(ctx, n.Session, table)
	insert := dedup.Insert{Table: table, Age: time.Since(s.sentAt), BlockCount: overlapping.blockCount, RowCount: overlapping.rowCount, PartitionCount: partitionCount}
	if err == nil && !s.Staged && table.Storage.IsReplicatedOrShared() && insert.ExplainEviction() == "" {
		insert.PartitionReplaced, err = n.WasReplacedWithin(ctx, table.Name, insert.Age)
	}
	return insert.ExplainEviction(), err
}

// replacesOnResend reports whether a second copy of a block only replaces the first, and reaches no view target twice.
func (d Destination) replacesOnResend() bool {
	return d.Storage.EngineFamily() == ddl.ReplacingMergeTree && !slices.ContainsFunc(d.ViewTargets, func(view ddl.Table) bool { return !view.Deduplicates() })
}

func countPartitions(ctx context.Context, s *transport.Session, t ddl.Table) (int64, error) {
	if !t.Storage.IsPartitioned() {
		return 1, nil
	}
	return catalog.CountRows(ctx, s, transport.TableScan, "(SELECT _partition_id FROM "+t.Name.SQL()+" GROUP BY _partition_id)")
}

// mayEvictUserToken counts the block, which has a caller's token, and reports whether the run's parts can have evicted its first such token.
func (s *blockSender) mayEvictUserToken() bool {
	blockCount, rowCount := s.queue.userTokenBlockCount.Add(1), s.queue.userTokenRowCount.Add(int64(s.block.Rows()))
	for i, d := range s.Destinations {
		for _, table := range d.listTables() {
			if window := int64(table.GetDeduplicationWindow()); rowCount > window && table.Storage.IsMergeTree() { // a part has at least one row
				if partitionCount, err := countPartitions(s.runCtx, s.Topology.Nodes[i].Session, table); err != nil || blockCount*partitionCount > window {
					return true
				}
			}
		}
	}
	return false
}

// delayedAttemptOverwrites reports whether a delayed attempt could overwrite later rows of its keys, even at an equal version: a
// ReplacingMergeTree has no token to stop it. No later block then starts until every earlier attempt has ended or is revoked.
func (t *Target) delayedAttemptOverwrites() bool {
	return !t.Staged && t.Ordered && slices.ContainsFunc(t.Destinations, func(d Destination) bool {
		return d.Storage.EngineFamily() == ddl.ReplacingMergeTree && (!d.Deduplicates() || t.RetryUnsafeReason != "")
	})
}

// lastArrivalWins reports whether the rows have no client-side version, so that a delayed attempt would overwrite every later row of its keys.
func (t *Target) lastArrivalWins() bool {
	return t.delayedAttemptOverwrites() && (!t.Versioned || t.ServerVersioned)
}

// endEarlierAttempts revokes the unanswered attempts. Once the block is acknowledged, it also waits for the inserts that a
// Distributed table forwarded for them. It returns an unsafeRetryError if an attempt may still run.
func (s *blockSender) endEarlierAttempts(ctx context.Context) error {
	const prefix = "an earlier attempt could still arrive and overwrite later rows of its keys, because "
	windowHint := cmp.Or(s.RetryUnsafeReason, schema.FormatDeduplicationHint(s.Destinations[0].Table))
	for _, attemptErr := range s.state.unansweredErrs {
		if revoked, err := transport.Revoke(ctx, attemptErr); err != nil {
			return err
		} else if !revoked {
			return unsafeRetryError(prefix + "a proxy does not keep HTTP sessions; use the native protocol, or " + windowHint)
		}
	}
	if !s.Distributed || !s.state.acknowledged {
		return nil
	}
	poller := poll.Poller{Interval: 20 * time.Millisecond, Deadline: time.Now().Add(s.Topology.Entry.Limits.Timeout)}
	for {
		running, err := topology.MapNodes(s.Topology, func(n topology.Node) (bool, error) {
			return catalog.IsForwardedQueryRunning(ctx, n.Session, s.request.ID)
		})
		switch {
		case transport.GetErrorCode(err) == transport.CodeAccessDenied:
			return unsafeRetryError(prefix + "this user cannot check whether a shard still runs the attempt; grant SELECT ON system.processes, or " + windowHint)
		case err != nil || !slices.Contains(running, true):
			return err
		case poller.Wait(ctx) != nil:
			return unsafeRetryError(prefix + "a shard still runs the attempt; " + windowHint)
		}
	}
}
