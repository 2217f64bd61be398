// Package topology describes the servers of a run, and routes statements to them. A single server is a one-node cluster.
//
// Invariants:
//   - Each node has a local table with its share of the rows, for which the single-server guarantees hold. On one server
//     or one replicated shard that is the table itself. Otherwise it is <name>_local, and <name> is a Distributed table over those.
//   - Rows reach the shards of a cluster only through a Distributed table. Its sharding key sends a resent block to the same
//     shards, and in a keyed mode sends a key to the shard of its older rows. So no node needs another node's rows.
//   - A node represents its shard. With replicas, a node is synced before a read that decides something (sync.go),
//     and a staged run is pinned to one replica (pin.go).
//   - Local tables are altered before their Distributed tables. The next declaration repairs differences left by a failure.
package topology

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// Topology holds the servers and the database of one run.
type Topology struct {
	Database     string
	Cluster      string // empty for one server
	Replication  ReplicationMode
	Nodes        []Node // one per shard, in order; a single node if the database replicates DDL
	Entry        Node   // receives the inserts, and the queries that read all shards
	ShardWeights string // of a cluster's shards, in order

	omitsDistributed bool // set by ForTable
	dialer           Dialer
	shardCount       int
	members          []catalog.ClusterMember // of the cluster
	replicas         [][]Node                // with ReplicatedTables: the reachable replicas, by shard
}

type Node struct {
	*transport.Session
	Index       int // in Nodes
	Replication ReplicationMode
	ReplicaID   string // the replica that the node is bound to, if any

	shardNumber    int     // from 1; 0 outside a cluster
	replicaIndex   int     // among its shard's replicas, from 0
	unreachableErr error   // set if a replica of the shard is unreachable
	peers          peerSet // set by Pin if the database replicates DDL
}

func (t *Topology) WithoutCluster() *Topology {
	node := Node{Session: t.Entry.Session, ReplicaID: t.Entry.ReplicaID}
	if t.Replication.ReplicatesDDL() {
		node.Replication = t.Replication
	}
	return &Topology{Database: t.Database, Replication: node.Replication, Nodes: []Node{node}, Entry: node, dialer: t.dialer, shardCount: 1}
}

func (t *Topology) WithSession(session *transport.Session) *Topology {
	other := *t
	other.Nodes = slices.Clone(t.Nodes)
	for i, n := range t.Nodes {
		other.Nodes[i].Session = session.WithConn(n.Conn)
	}
	other.Entry = other.Nodes[t.Entry.Index]
	return &other
}

func (n Node) String() string { return fmt.Sprintf("shard %d (%s)", n.shardNumber, n.Conn.Addr()) }

// FormatWithName formats n and text, in that order. It returns text unchanged outside a cluster, or if text is empty.
func (n Node) FormatWithName(format, text string) string {
	if n.shardNumber == 0 || text == "" {
		return text
	}
	return fmt.Sprintf(format, n, text)
}

// WrapError prefixes err with the shard and address of n, in a cluster.
func (n Node) WrapError(err error) error {
	if n.shardNumber == 0 || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", n, err)
}

// Table returns the qualified name that readers of table name query.
func (t *Topology) Table(name string) sqltext.TableName {
	return sqltext.TableName{Database: t.Database, Name: name}
}

// LocalTable returns the qualified name of the table that stores each node's rows.
func (t *Topology) LocalTable(name string) sqltext.TableName {
	if t.HasDistributed() {
		name += localSuffix
	}
	return t.Table(name)
}

func (t *Topology) IsSharded() bool { return t.shardCount > 1 }

// ForEachNode calls do for every node concurrently, and joins the errors.
func (t *Topology) ForEachNode(do func(Node) error) error {
	if len(t.Nodes) == 1 {
		return t.Nodes[0].WrapError(do(t.Nodes[0]))
	}
	errs := make([]error, len(t.Nodes))
	var wg sync.WaitGroup
	for i, n := range t.Nodes {
		wg.Go(func() { errs[i] = n.WrapError(do(n)) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

func MapNodes[T any](t *Topology, do func(Node) (T, error)) ([]T, error) {
	results := make([]T, len(t.Nodes))
	return results, t.ForEachNode(func(n Node) (err error) {
		results[n.Index], err = do(n)
		return err
	})
}

func (t *Topology) Supports(f transport.Feature) bool {
	return !slices.ContainsFunc(t.Nodes, func(n Node) bool { return !n.Conn.Server().Supports(f) })
}

// RewriteForEntry rewrites a user's query so that the entry node returns the same result as a single server.
func (t *Topology) RewriteForEntry(query string) string {
	if !t.IsSharded() {
		return query
	}
	return sqltext.RewriteDistributedJoins(query)
}
