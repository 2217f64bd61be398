package topology

// A staged run is pinned to one replica of each shard.
//
// Invariants:
//   - All statements of a staged run go to that replica, so the run's temporary tables are complete there without a sync.
//   - If the database replicates DDL, any replica can be pinned: the DDL log orders the locks of all replicas.
//   - Otherwise a lock is a table on one host, so every writer pins the shard's first replica.

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/transport"
)

// requestOptionsConn adds statement flags and a replica id to each request.
type requestOptionsConn struct {
	transport.Conn
	replicaID                                     string
	flags, scanFlags, userQueryFlags, insertFlags transport.StatementFlags
}

func (c requestOptionsConn) Do(ctx context.Context, r transport.Request) (transport.Rows, error) {
	if r.Flags&transport.TableScan == transport.TableScan {
		r.Flags |= c.scanFlags
	}
	if r.Flags&transport.UserQuery == transport.UserQuery {
		r.Flags |= c.userQueryFlags
	}
	if r.Flags&transport.Insert != 0 {
		r.Flags |= c.insertFlags
	}
	r.Flags |= c.flags
	if c.replicaID != "" {
		r.ReplicaID = c.replicaID
	}
	return c.Conn.Do(ctx, r)
}

// withClusterFlags returns n with the flags that a caller's query needs if t has several shards.
func (n Node) withClusterFlags(t *Topology) Node {
	if t.IsSharded() {
		n.Session = n.WithConn(requestOptionsConn{Conn: n.Conn, userQueryFlags: transport.AcrossShards})
	}
	return n
}

// withReplication returns n with mode, and with the flags that mode needs.
func (n Node) withReplication(mode ReplicationMode) Node {
	n.Replication = mode
	switch mode {
	case Cloud:
		n.Session = n.WithConn(requestOptionsConn{Conn: n.Conn, flags: transport.ReplicatedDDL, scanFlags: transport.SequentialConsistency})
	case ReplicatedDatabase:
		n.Session = n.WithConn(requestOptionsConn{Conn: n.Conn, flags: transport.ReplicatedDDL})
	case Unreplicated, ReplicatedTables:
	}
	return n
}

// withStickyReplica returns n bound to a replica that currently responds, and is not one of avoidedIDs.
func (n Node) withStickyReplica(ctx context.Context, avoidedIDs ...string) (_ Node, err error) {
	if n.Replication.IsReplicated() && n.ReplicaID == "" {
		n.ReplicaID, err = catalog.ReadReplicaID(ctx, n.Session, avoidedIDs...)
		n.Session = n.WithConn(requestOptionsConn{Conn: n.Conn, replicaID: n.ReplicaID})
	}
	return n, err
}

// WithStickyReplica returns t with each node bound to one replica. In a cluster that is the shard's first reachable replica.
func (t *Topology) WithStickyReplica(ctx context.Context) (*Topology, error) {
	if !t.Replication.IsReplicated() {
		return t, nil
	}
	return t.replaceNodes(func(n Node) (Node, error) {
		if t.Replication == ReplicatedTables {
			return t.getReplica(n, 0), nil
		}
		return n.withStickyReplica(ctx)
	})
}

// replaceNodes returns a copy of t in which each node is the result of transform.
func (t *Topology) replaceNodes(transform func(Node) (Node, error)) (*Topology, error) {
	nodes, err := MapNodes(t, transform)
	other := *t
	other.Nodes, other.Entry = nodes, nodes[t.Entry.Index]
	return &other, err
}

// Pin is WithStickyReplica for a staged run. It returns an error if a staged run is unsafe on these servers.
func (t *Topology) Pin(ctx context.Context) (*Topology, error) {
	pinned, err := t.WithStickyReplica(ctx)
	if err != nil || !t.Replication.IsReplicated() {
		return pinned, err
	}
	var userQueryFlags transport.StatementFlags
	if t.Cluster != "" { // a Distributed table could choose another replica
		userQueryFlags = transport.LocalReplica
	}
	return pinned.replaceNodes(func(n Node) (_ Node, err error) {
		n.Session = n.WithConn(requestOptionsConn{Conn: n.Conn, flags: transport.SyncedReplica, userQueryFlags: userQueryFlags})
		if t.Replication.ReplicatesDDL() {
			n.peers, err = t.checkPeers(ctx, n)
		} else {
			err = t.checkFirstReplica(n)
		}
		return n, cmp.Or(n.Conn.Server().CheckReplicatedStaging(), explainAccessDenied(err))
	})
}

func (t *Topology) checkFirstReplica(n Node) error {
	if n.replicaIndex > 0 {
		return fmt.Errorf("a staged mode takes its lock on the shard's first replica, and cannot fail over; restart that replica, or list another replica first for all writers: %w", n.unreachableErr)
	}
	if t.shardCount > 1 && slices.ContainsFunc(t.members, func(m catalog.ClusterMember) bool { return !m.InternalReplication }) {
		return fmt.Errorf("%w: cluster %q sends an insert to every replica, but a stage exists on only one replica; set the cluster's internal_replication to true, or %s",
			transport.ErrUnsupportedServer, t.Cluster, directModeHint)
	}
	return nil
}
