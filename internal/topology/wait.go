package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/poll"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// partFetchTimeout bounds the wait for a replica to fetch a table's parts. A part can have many gigabytes.
const partFetchTimeout = time.Hour

// waitForReplicas polls findLagging until it returns no replica. lagging names the replica, and what it lacks.
func waitForReplicas(ctx context.Context, timeout time.Duration, findLagging func() (lagging string, err error)) error {
	poller := poll.Poller{Interval: 5 * time.Millisecond, MaxInterval: time.Second, Deadline: time.Now().Add(timeout)}
	for previous := ""; ; {
		lagging, err := findLagging()
		if err == nil && lagging != "" {
			previous, err = lagging, poller.Wait(ctx)
		} else if ctx.Err() == nil || err == nil || previous == "" {
			return err
		}
		if errors.Is(err, poll.ErrTimeout) {
			return fmt.Errorf("%w: timed out after %v waiting for %s; repair the replica or remove it from the cluster, then retry", report.ErrConflict, timeout, previous)
		} else if err != nil {
			return fmt.Errorf("wait for %s: %w", previous, err)
		}
	}
}

// getReplicaWaitTimeout returns the timeout for short waits on another replica: the retry limit, and at least one second.
func (n Node) getReplicaWaitTimeout() time.Duration { return max(n.Limits.Timeout, time.Second) }

// waitForEqualStates waits until each peer that has Keeper has the same table as n, and describeLag returns nothing for it.
func (n Node) waitForEqualStates(ctx context.Context, table sqltext.TableName, timeout time.Duration, describeLag func(own, other []catalog.PartEntry) string) error {
	if !n.Replication.ReplicatesDDL() {
		return nil
	}
	return waitForReplicas(ctx, timeout, func() (string, error) {
		states, err := catalog.ReadReplicaStates(ctx, n.queryConnectedPeers, table)
		own := states[n.ReplicaID]
		for _, other := range states {
			lag := describeLag(own.Parts, other.Parts)
			if other.UUID != own.UUID || other.ColumnsHash != own.ColumnsHash {
				lag = "has a different definition of " + table.SQL()
			}
			if lag != "" && !other.ReadOnly {
				return "replica " + other.Name + ", which " + lag, nil
			}
		}
		return "", err
	})
}

// WaitForDefinition waits until the name table refers to the same table, or to no table, on all replicas.
func (n Node) WaitForDefinition(ctx context.Context, table sqltext.TableName) error {
	return n.waitForEqualStates(ctx, table, n.getReplicaWaitTimeout(), func(_, _ []catalog.PartEntry) string { return "" })
}

// WaitForParts waits until all replicas have the rows of table, which must not be written to. A swap moves only the name.
func (n Node) WaitForParts(ctx context.Context, table sqltext.TableName, mergesKeepRows bool) error {
	return n.waitForEqualStates(ctx, table, partFetchTimeout, func(own, other []catalog.PartEntry) string {
		return describeMissingPart(own, other, mergesKeepRows)
	})
}

// describeMissingPart returns "" if own and other hold the same rows. Otherwise it names a part that other lacks.
func describeMissingPart(own, other []catalog.PartEntry, mergesKeepRows bool) string {
	if slices.Equal(computeBlockRanges(own, other, mergesKeepRows), computeBlockRanges(other, own, mergesKeepRows)) {
		return ""
	}
	for _, part := range own {
		if part.Active && !slices.Contains(other, part) {
			return "lacks part " + part.Name + " of the new table"
		}
	}
	return "has parts that were removed from the new table"
}

// computeBlockRanges reduces the parts in own to block-number ranges that do not depend on which parts either replica has merged.
func computeBlockRanges(own, other []catalog.PartEntry, countRows bool) (ranges []catalog.PartEntry) {
	all := slices.DeleteFunc(slices.Concat(own, other), func(p catalog.PartEntry) bool { return !p.Active })
	slices.SortFunc(all, func(a, b catalog.PartEntry) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.FirstBlock, b.FirstBlock))
	})
	isOwn := map[catalog.PartEntry]bool{}
	for _, p := range own {
		isOwn[p] = true
	}
	var overlap catalog.PartEntry // the union of the overlapping parts of both replicas
	for _, p := range all {
		if len(ranges) == 0 || p.Partition != overlap.Partition || p.FirstBlock > overlap.LastBlock {
			ranges, overlap = append(ranges, catalog.PartEntry{}), p
		}
		overlap.LastBlock = max(overlap.LastBlock, p.LastBlock)
		if !isOwn[p] {
			continue
		}
		delete(isOwn, p)
		last := &ranges[len(ranges)-1]
		last.LastBlock = p.LastBlock
		if !last.Active {
			last.FirstBlock, last.Active = p.FirstBlock, true
		}
		if countRows {
			last.RowCount += p.RowCount
		}
	}
	return ranges
}

// WaitForQuery waits until statement s has ended and cannot start, on s.Replica or else on n.
func (n Node) WaitForQuery(ctx context.Context, s catalog.StatementRef) error {
	if !n.Replication.ReplicatesDDL() || s.ReplicaID == n.ReplicaID { // the query fails while its id is in use
		_, err := n.Do(ctx, transport.Request{SQL: "SELECT ''", ID: s.QueryID})
		return err
	}
	return waitForReplicas(ctx, n.getReplicaWaitTimeout(), func() (string, error) {
		busy, err := catalog.ReadStatementActivity(ctx, n.queryPeers, s)
		if _, responded := busy[s.ReplicaID]; err == nil && !responded && s.ReplicaID != "" {
			return "", n.checkReplicaRemoved(ctx, s.ReplicaID, len(busy))
		}
		for id, isBusy := range busy {
			if isBusy && (s.ReplicaID == "" || s.ReplicaID == id) {
				return "replica " + id + ", which may run a statement of a dead run", nil
			}
		}
		return "", err
	})
}

// checkReplicaRemoved returns an error unless replica, which did not respond, was removed from the cluster.
func (n Node) checkReplicaRemoved(ctx context.Context, replica string, responseCount int) error {
	members, err := catalog.ListClusterMembers(ctx, n.Session)
	if members = slices.DeleteFunc(members, func(m catalog.ClusterMember) bool { return m.Cluster != n.peers.cluster }); err != nil || responseCount >= len(members) {
		return err
	}
	return fmt.Errorf("%w: a dead run was publishing on the replica %s, which does not respond, and may still have the run's parts; "+
		"bring it back, or remove it from cluster %q", report.ErrConflict, replica, n.peers.cluster)
}

// NewShardQuerier returns a querier for n and the other replicas of its shard. In an Atomic database it omits those that do not respond.
func (t *Topology) NewShardQuerier(n Node) catalog.ReplicaQuerier {
	if n.Replication.ReplicatesDDL() {
		return n.queryPeers
	}
	return func(ctx context.Context, query string) (catalog.ReplicaRows, error) {
		results, err := catalog.QueryCluster(ctx, n.Session, "", query)
		for _, other := range t.listStandbys(n) {
			rows, otherErr := catalog.QueryCluster(ctx, other.Session, "", query)
			if maps.Copy(results, rows); !transport.IsTransient(otherErr) {
				err = cmp.Or(err, otherErr)
			}
		}
		return results, err
	}
}

// WaitForFence waits until the standbys of n that have Keeper show the fence name on table.
func (t *Topology) WaitForFence(ctx context.Context, n Node, table sqltext.TableName, name string) error {
	return waitForReplicas(ctx, n.getReplicaWaitTimeout(), func() (string, error) {
		for _, other := range t.listStandbys(n) {
			if lacks, err := catalog.LacksConstraint(ctx, other.Session, table, name); lacks {
				return "replica " + other.Conn.Addr() + ", which has not applied the latest ALTER of " + table.SQL(), nil
			} else if err != nil && !transport.IsTransient(err) {
				return "", err
			}
		}
		return "", nil
	})
}
