package topology

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// failoverConn sends requests to one of several hosts with the same rows and tokens, and switches to the next host after a failure.
type failoverConn struct {
	mu        sync.Mutex
	conn      transport.Conn
	hostIndex int
	hostCount int
	connect   func(ctx context.Context, host int) transport.Conn // returns nil for an unusable host
}

func (c *failoverConn) getCurrentHost() (transport.Conn, int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conn, c.hostIndex
}

func (c *failoverConn) Server() *transport.Server {
	conn, _ := c.getCurrentHost()
	return conn.Server()
}
func (c *failoverConn) Addr() string { conn, _ := c.getCurrentHost(); return conn.Addr() }

func (c *failoverConn) Do(ctx context.Context, request transport.Request) (transport.Rows, error) {
	conn, hostIndex := c.getCurrentHost()
	rows, err := conn.Do(ctx, request)
	if transport.ShouldFailOver(err) && ctx.Err() == nil {
		c.failOver(ctx, hostIndex)
	}
	return rows, err
}

func (c *failoverConn) failOver(ctx context.Context, failedIndex int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for step := 1; step < c.hostCount && c.hostIndex == failedIndex; step++ {
		next := (failedIndex + step) % c.hostCount
		if conn := c.connect(ctx, next); conn != nil {
			c.conn, c.hostIndex = conn, next
		}
	}
}

// WithFailover returns the topology for direct inserts into the replicated table live. A node fails over to the shard's other
// replicas in a cluster, and otherwise to the DSN's hosts on which live has keeperPath.
func (t *Topology) WithFailover(live sqltext.TableName, keeperPath string) (*Topology, error) {
	return t.replaceNodes(func(n Node) (Node, error) {
		c := &failoverConn{conn: n.Conn}
		if t.Replication == ReplicatedTables {
			hosts := append([]Node{n}, t.listStandbys(n)...)
			c.hostCount, c.connect = len(hosts), func(_ context.Context, i int) transport.Conn { return hosts[i].Conn }
		} else if addrs := t.dialer.Addrs(); len(t.Nodes) == 1 && keeperPath != "" {
			if n.ReplicaID != "" { // the same address may lead to another replica
				addrs = append(slices.Clip(addrs), n.Conn.Addr())
			}
			c.hostCount, c.hostIndex = len(addrs), max(0, slices.Index(addrs, n.Conn.Addr()))
			c.connect = func(ctx context.Context, i int) transport.Conn {
				return t.connectReplica(ctx, n, addrs[i], live, keeperPath)
			}
		}
		if c.hostCount > 1 {
			n.Session, n.ReplicaID = n.WithConn(c), ""
		}
		if n.Limits.Timeout > 0 { // a single address may be a load balancer
			n.Session = n.WithConn(requestOptionsConn{Conn: n.Conn, insertFlags: transport.FailsOver})
		}
		return n, nil
	})
}

func (t *Topology) connectReplica(ctx context.Context, n Node, addr string, live sqltext.TableName, keeperPath string) transport.Conn {
	conn, err := t.dialer.Connect(ctx, addr, n.NewQueryID())
	if err != nil {
		return nil
	}
	other := Node{Session: n.WithConn(conn).WithoutRetries()}.withReplication(t.Replication)
	if found, _ := catalog.ReadKeeperPath(ctx, other.Session, live); found != keeperPath {
		return nil
	}
	return other.Conn
}

// RetryWithFailover retries attempt, which must leave nothing that binds the run to a replica. If the replica is the cause
// of a failure, the next attempt gets another. No attempt gets one of the replicas failedIDs while another responds.
func (t *Topology) RetryWithFailover(ctx context.Context, attempt func(context.Context, *Topology) error, failedIDs ...string) error {
	if !t.Replication.IsReplicated() {
		return attempt(ctx, t)
	}
	current, mustMove := t, len(failedIDs) > 0
	return t.Entry.Retry(ctx, func(ctx context.Context) error {
		if mustMove {
			current, failedIDs = current.moveToOtherReplica(ctx, failedIDs)
		}
		err := attempt(ctx, current)
		mustMove = transport.ShouldFailOver(err)
		return err
	})
}

// moveToOtherReplica returns t on other replicas, or t if none responds. failedIDs, to which it adds t's replica, is emptied then.
func (t *Topology) moveToOtherReplica(ctx context.Context, failedIDs []string) (*Topology, []string) {
	if t.Replication == ReplicatedTables {
		moved, _ := t.replaceNodes(func(n Node) (Node, error) {
			replicas := t.replicas[n.Index]
			current := slices.IndexFunc(replicas, func(other Node) bool { return other.replicaIndex == n.replicaIndex })
			return t.getReplica(n, (current+1)%len(replicas)), nil
		})
		return moved, nil
	}
	if t.Entry.ReplicaID != "" {
		failedIDs = append(failedIDs, t.Entry.ReplicaID)
	}
	addrs := t.dialer.Addrs()
	next := slices.Index(addrs, t.Entry.Conn.Addr()) + 1
	for _, addr := range slices.Concat(addrs[next:], addrs[:next]) {
		moved, err := t.replaceNodes(func(n Node) (Node, error) {
			conn, err := t.dialer.Connect(ctx, addr, n.NewQueryID())
			if err != nil {
				return n, err
			}
			n.Session, n.ReplicaID = n.WithConn(conn), ""
			return n.withReplication(t.Replication).withClusterFlags(t).withStickyReplica(ctx, failedIDs...)
		})
		if err == nil {
			return moved, failedIDs
		}
	}
	return t, nil
}

// healthCheckTimeout is how long a replica may take to respond before it counts as frozen.
const healthCheckTimeout = 5 * time.Second

// IsHealthy reports whether n responds, and its replica of table has Keeper.
func (n Node) IsHealthy(ctx context.Context, table sqltext.TableName) bool {
	ctx, cancel := context.WithTimeout(ctx, healthCheckTimeout)
	defer cancel()
	isReadOnly, err := catalog.IsReplicaReadOnly(ctx, n.WithoutRetries(), table)
	return !isReadOnly && ctx.Err() == nil && !transport.ShouldFailOver(err)
}
