package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// Where a database replicates DDL, a node queries the system tables of its peers: all replicas of that database.
//
// Invariant: a result includes as many replicas as have a Keeper session. The server skips an unreachable replica without an
// error, and such a replica still applies an exchange and accepts inserts.

// peerSet describes the replicas of a database.
type peerSet struct {
	cluster    string // the database's cluster
	shardCount int
	routes     []string // the clusters through which the peers may be reachable, and dialRoute
	dialer     Dialer
}

// dialRoute means that the sink connects to each peer with the DSN's login. A database's cluster logs in as default, without a password.
const dialRoute = ""

// peerRouteKey holds, in Server.ProbeCache, the route that last reached all peers.
type peerRouteKey struct{ cluster string }

func (t *Topology) findPeers(ctx context.Context, n Node) (peerSet, error) {
	members, err := catalog.ListClusterMembers(ctx, n.Session)
	p := peerSet{cluster: t.Database, dialer: t.dialer}
	if t.Replication == Cloud {
		p.cluster = "default"
	}
	if all := "all_groups." + p.cluster; slices.ContainsFunc(members, func(m catalog.ClusterMember) bool { return m.Cluster == all }) {
		p.cluster = all
	}
	for _, m := range members {
		if m.Cluster == p.cluster {
			p.shardCount = max(p.shardCount, m.Shard)
		}
	}
	p.routes = []string{p.cluster}
	if t.Replication != Cloud {
		p.routes = slices.Compact(append(p.routes, t.Cluster, dialRoute))
	}
	return p, err
}

// checkPeers returns the database's replicas, after checking that their system tables can be read.
func (t *Topology) checkPeers(ctx context.Context, n Node) (_ peerSet, err error) {
	n.peers, err = t.findPeers(ctx, n)
	if err != nil {
		return n.peers, err
	}
	if shardCount := max(n.peers.shardCount, t.shardCount); shardCount > 1 {
		return n.peers, fmt.Errorf("%w: database %q shares DDL among %d shards, so one shard cannot be swapped or fenced by itself; %s",
			transport.ErrUnsupportedServer, t.Database, shardCount, directModeHint)
	}
	return n.peers, catalog.CheckReplicasReadable(ctx, n.queryPeers)
}

// queryPeers is a catalog.ReplicaQuerier. It waits until each peer has either responded or lost its Keeper session.
func (n Node) queryPeers(ctx context.Context, query string) (results catalog.ReplicaRows, err error) {
	err = waitForReplicas(ctx, n.getReplicaWaitTimeout(), func() (lagging string, err error) {
		err = n.Retry(ctx, func(ctx context.Context) (err error) {
			results, lagging, err = n.queryPeersOnce(ctx, query)
			return err
		})
		return lagging, err
	})
	return results, err
}

// queryPeersOnce tries the routes until one reaches all active peers. If none does, lagging describes those peers.
func (n Node) queryPeersOnce(ctx context.Context, query string) (results catalog.ReplicaRows, lagging string, _ error) {
	active, err := catalog.ListActiveReplicas(ctx, n.Session, n.peers.cluster)
	if err != nil {
		return nil, "", err
	}
	if len(active) == 0 && n.Replication != Cloud { // Cloud's cluster lists no activity
		return nil, "", transport.NewNoKeeperError(n.Conn.Addr())
	}
	cache, routes := &n.Conn.Server().ProbeCache, n.peers.routes
	if last, known := cache.Load(peerRouteKey{n.peers.cluster}); known {
		first := max(0, slices.Index(routes, last.(string)))
		routes = slices.Concat(routes[first:], routes[:first])
	}
	var routeErrs []error
	for _, route := range routes {
		rows, err := n.queryRoute(ctx, route, active, query)
		if _, hasOwn := rows[n.ReplicaID]; err == nil && hasOwn && len(n.omitDisconnected(rows)) >= len(active) {
			cache.Store(peerRouteKey{n.peers.cluster}, route)
			return rows, "", nil
		}
		switch {
		case isLoginFailure(err), errors.Is(err, transport.ErrUnsupportedServer), transport.GetErrorCode(err) == codeUnknownCluster:
			routeErrs = append(routeErrs, err)
		case err != nil && !transport.IsClusterUnreachable(err):
			return nil, "", err
		case len(rows) > len(results):
			results = rows
		}
	}
	if len(routeErrs) == len(routes) {
		return nil, "", fmt.Errorf("%w: the replicas of cluster %q cannot be queried for their replication state; give WithCluster a cluster of them that has credentials, or %s: %w",
			transport.ErrUnsupportedServer, n.peers.cluster, directModeHint, errors.Join(routeErrs...))
	}
	return results, fmt.Sprintf("the active replicas %s of cluster %q, of which only %d responded",
		sqltext.JoinFunc(active, catalog.ClusterMember.Addr), n.peers.cluster, len(results)), nil
}

const codeUnknownCluster = 701

// omitDisconnected returns results without the peers that have lost Keeper. They apply no DDL, and accept no insert.
// If n reports no session either, the database may use an auxiliary Keeper, and no peer is omitted.
func (n Node) omitDisconnected(results catalog.ReplicaRows) catalog.ReplicaRows {
	connected := maps.Clone(results)
	maps.DeleteFunc(connected, func(_ string, r catalog.ReplicaResponse) bool { return !r.HasKeeper && results[n.ReplicaID].HasKeeper })
	return connected
}

// queryConnectedPeers is queryPeers with omitDisconnected.
func (n Node) queryConnectedPeers(ctx context.Context, query string) (catalog.ReplicaRows, error) {
	results, err := n.queryPeers(ctx, query)
	return n.omitDisconnected(results), err
}

func (n Node) queryRoute(ctx context.Context, route string, active []catalog.ClusterMember, query string) (catalog.ReplicaRows, error) {
	if route != dialRoute {
		return catalog.QueryCluster(ctx, n.Session, route, query)
	}
	sessions, err := n.dialPeers(ctx, active)
	results := catalog.ReplicaRows{}
	for _, s := range append(sessions, n.Session) {
		rows, queryErr := catalog.QueryCluster(ctx, s, "", query)
		if maps.Copy(results, rows); s == n.Session || !transport.IsTransient(queryErr) {
			err = cmp.Or(err, queryErr)
		}
	}
	return results, err
}

// dialPeers connects to members with the DSN's protocol and login. It omits the members that it cannot reach.
func (n Node) dialPeers(ctx context.Context, members []catalog.ClusterMember) (sessions []*transport.Session, _ error) {
	if members = slices.Clone(members); n.peers.dialer.PortName() != transport.NativePort {
		if err := assumeSamePort(ctx, n.Session, n.peers.dialer, members); err != nil {
			return nil, err
		}
	}
	for _, m := range members {
		conn, err := n.peers.dialer.Connect(ctx, m.Addr(), n.NewQueryID())
		if isLoginFailure(err) {
			return nil, err
		} else if err == nil {
			sessions = append(sessions, n.WithConn(conn).WithoutRetries())
		}
	}
	return sessions, nil
}

// DropBrokenTables drops the tables with prefix that a replica moved out of a Replicated database when it rebuilt that database.
// They had been dropped while it was away. A replica that the sink cannot reach, or may not query, keeps them.
func (t *Topology) DropBrokenTables(ctx context.Context, prefix string) (dropped []string) {
	if t.Replication != ReplicatedDatabase {
		return nil
	}
	n, err := t.Entry.withStickyReplica(ctx)
	if err == nil {
		n.Session = n.WithoutRetries()
		n.peers, err = t.findPeers(ctx, n)
	}
	if err != nil {
		return nil
	}
	tablesByReplica, _ := catalog.ListReplicaTables(ctx, func(ctx context.Context, query string) (catalog.ReplicaRows, error) {
		results, _, err := n.queryPeersOnce(ctx, query)
		return results, err
	}, []string{t.Database + "_broken_tables", t.Database + "_broken_replicated_tables"}, prefix)
	for replicaID, tables := range tablesByReplica {
		if len(tables) == 0 {
			continue
		}
		session := n.connectPeer(ctx, replicaID)
		for _, table := range tables {
			if session != nil && session.Exec(ctx, ddl.DropTables(table)) == nil {
				dropped = append(dropped, table.Name)
			}
		}
	}
	return dropped
}

// connectPeer returns a session on the replica replicaID, at its own address or at one of the DSN, or nil.
func (n Node) connectPeer(ctx context.Context, replicaID string) *transport.Session {
	active, _ := catalog.ListActiveReplicas(ctx, n.Session, n.peers.cluster)
	sessions, _ := n.dialPeers(ctx, active)
	for _, s := range sessions {
		if id, _ := catalog.ReadReplicaID(ctx, s); id == replicaID {
			return s
		}
	}
	for _, addr := range n.peers.dialer.Addrs() {
		if conn, err := n.peers.dialer.Connect(ctx, addr, n.NewQueryID()); err == nil {
			s := n.WithConn(requestOptionsConn{Conn: conn, replicaID: replicaID})
			if _, err := catalog.ReadReplicaID(ctx, s); err == nil {
				return s
			}
		}
	}
	return nil
}
