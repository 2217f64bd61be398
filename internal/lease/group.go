package lease

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

// Group is a run's leases, one for each node.
type Group struct {
	topology *topology.Topology
	leases   []*Lease
}

// NewGroup returns leases that are not started.
func NewGroup(servers *topology.Topology, duration time.Duration, stream StreamRef) *Group {
	g, nameSerial := &Group{topology: servers}, new(atomic.Int64)
	for _, node := range servers.Nodes {
		g.leases = append(g.leases, &Lease{Node: node, database: servers.Database, duration: duration, stream: stream, nameSerial: nameSerial, markerMutex: make(chan struct{}, 1)})
	}
	return g
}

// GetLease returns the lease on node.
func (g *Group) GetLease(node topology.Node) *Lease { return g.leases[node.Index] }

func (g *Group) forEachLease(step func(*Lease) error) error {
	return g.topology.ForEachNode(func(node topology.Node) error { return step(g.GetLease(node)) })
}

// CreateMarkers starts the lease on every node, without a sweep.
func (g *Group) CreateMarkers(ctx context.Context) error {
	return g.forEachLease(func(l *Lease) error { return l.ensureMarker(ctx) })
}

// MoveTo pins leases that have not started to the replicas of servers.
func (g *Group) MoveTo(servers *topology.Topology) {
	g.topology = servers
	for i, l := range g.leases {
		l.Node = servers.Nodes[i]
	}
}

// Renew renews the lease on every node.
func (g *Group) Renew(ctx context.Context) error {
	return g.forEachLease(func(l *Lease) error { return l.Renew(ctx) })
}

// NewTable reserves one table name on every node.
func (g *Group) NewTable() sqltext.TableName {
	table := g.leases[0].NewTable()
	for _, l := range g.leases {
		l.registerTable(table)
	}
	return table
}

// Drop drops tables on every node.
func (g *Group) Drop(ctx context.Context, tables ...sqltext.TableName) error {
	return g.forEachLease(func(l *Lease) error { return l.Drop(ctx, tables...) })
}

// Lock waits until no other run commits to any of the local tables localNames. If dead runs that need a recovery are ahead, it returns those as
// blockers instead, and keeps its ticket: the caller recovers them, and calls Lock again.
//
// It locks the nodes in shard order, and a commit holds all locks before it publishes on the first shard.
// So commits cannot deadlock, and every shard sees them in the same order.
func (g *Group) Lock(ctx context.Context, localNames []string) (blockers []DeadRun, err error) {
	for _, l := range g.leases {
		if blockers, err := l.acquireLock(ctx, localNames); err != nil || len(blockers) > 0 {
			return blockers, l.WrapError(err)
		}
	}
	return nil, nil
}

// Unlock releases the lock, or leaves its queue. A node with a pending record keeps the lock.
func (g *Group) Unlock(ctx context.Context) error {
	return g.forEachLease(func(l *Lease) error {
		if l.needsRecovery() {
			return nil
		}
		return l.releaseLock(ctx)
	})
}

// Sweep drops the tables of dead runs, and returns their names. It leaves some runs for TakeRunsToRecover.
func (g *Group) Sweep(ctx context.Context) ([]string, error) {
	if g.topology.Replication.ReplicatesDDL() { // this DDL makes the replica apply all earlier DDL
		if err := g.CreateMarkers(ctx); err != nil {
			return nil, err
		}
	}
	dropped, err := topology.MapNodes(g.topology, func(node topology.Node) ([]string, error) { return g.GetLease(node).sweepDatabase(ctx) })
	return slices.Concat(dropped...), err
}

// ExplainError is Lease.ExplainError for a statement that may have reached any node.
func (g *Group) ExplainError(ctx context.Context, err error) error {
	for _, l := range g.leases {
		err = l.ExplainError(ctx, err)
	}
	return err
}

// Close drops the run's temporary tables, and gives each statement up to timeout even if ctx has ended.
// inDoubt says that a publishing statement may still arrive.
func (g *Group) Close(ctx context.Context, timeout time.Duration, inDoubt bool) error {
	return g.forEachLease(func(l *Lease) error { return l.close(ctx, timeout, inDoubt) })
}
