package topology

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/transport"
)

// Dialer connects to servers that a DSN does not name.
type Dialer interface {
	Connect(ctx context.Context, addr, queryID string) (transport.Conn, error)
	// PortName is the server's name for the kind of port that Connect dials, such as tcp_port.
	PortName() string
	// Addrs returns the addresses in the DSN.
	Addrs() []string
}

// Open detects the replication mode. With a cluster, it reads the members from the session's server, and connects to each member.
func Open(ctx context.Context, dialer Dialer, session *transport.Session, database, cluster string) (_ *Topology, err error) {
	t := &Topology{Database: database, Cluster: cluster, Replication: detectReplicationMode(session.Conn.Server(), database), dialer: dialer, shardCount: 1}
	t.Entry = Node{Session: session}.withReplication(t.Replication)
	t.Nodes = []Node{t.Entry}
	if cluster == "" {
		return t, nil
	}
	t.members, err = readMembers(ctx, session, cluster)
	if err != nil {
		return nil, err
	}
	var weights []string
	for _, m := range t.members {
		if m.Shard > len(weights) {
			weights = append(weights, m.Weight)
		}
	}
	t.ShardWeights, t.shardCount = strings.Join(weights, " "), len(weights)
	entryShard := t.members[max(slices.IndexFunc(t.members, isLocal), 0)].Shard
	if t.Replication.ReplicatesDDL() {
		t.Entry.shardNumber = entryShard
		t.Entry = t.Entry.withClusterFlags(t)
		t.Nodes[0] = t.Entry
		return t, nil
	}
	if len(t.members) > t.shardCount {
		t.Replication = ReplicatedTables
	}
	t.replicas, err = t.connectShards(ctx, session)
	if err != nil {
		return nil, err
	}
	t.Nodes = nil
	for _, replicas := range t.replicas {
		t.Nodes = append(t.Nodes, replicas[max(0, slices.IndexFunc(replicas, func(n Node) bool { return n.ReplicaID != "" }))])
	}
	t.Entry = t.Nodes[entryShard-1]
	return t, nil
}

func isLocal(m catalog.ClusterMember) bool { return m.LocalID != "" }

// CheckCluster returns an error if cluster is not a valid cluster of the session's server.
func CheckCluster(ctx context.Context, session *transport.Session, cluster string) error {
	_, err := readMembers(ctx, session, cluster)
	return err
}

func readMembers(ctx context.Context, session *transport.Session, cluster string) (members []catalog.ClusterMember, err error) {
	all, err := catalog.ListClusterMembers(ctx, session)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range all {
		if names = append(names, m.Cluster); m.Cluster != cluster {
			continue
		}
		if slices.ContainsFunc(members, func(other catalog.ClusterMember) bool {
			return other.Host == m.Host && other.Port == m.Port || isLocal(other) && isLocal(m)
		}) {
			return nil, fmt.Errorf("%w: cluster %q lists %s:%s twice, and a server can hold only one shard of a table",
				transport.ErrUnsupportedServer, cluster, m.Host, m.Port)
		}
		members = append(members, m)
	}
	if members == nil {
		return nil, fmt.Errorf("%s has no cluster %q; WithCluster takes one of system.clusters, which has %q", session.Conn.Addr(), cluster, slices.Compact(names))
	}
	return members, nil
}

// connectShards returns the reachable replicas by shard. It fails if a shard has none.
func (t *Topology) connectShards(ctx context.Context, session *transport.Session) (replicas [][]Node, err error) {
	members := slices.Clone(t.members)
	if t.dialer.PortName() != transport.NativePort && slices.ContainsFunc(members, func(m catalog.ClusterMember) bool { return !isLocal(m) }) {
		if err := t.resolvePorts(ctx, session, members); err != nil {
			return nil, err
		}
	}
	replicas = make([][]Node, t.shardCount)
	for i := range replicas {
		shardMembers := slices.DeleteFunc(slices.Clone(members), func(m catalog.ClusterMember) bool { return m.Shard != i+1 })
		err := session.Retry(ctx, func(ctx context.Context) (err error) {
			replicas[i], err = t.connectShard(ctx, session, shardMembers)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return replicas, nil
}

func (t *Topology) connectShard(ctx context.Context, session *transport.Session, members []catalog.ClusterMember) (replicas []Node, unreachableErr error) {
	for replicaIndex, m := range members {
		n, addr := Node{Session: session, Index: m.Shard - 1, shardNumber: m.Shard, replicaIndex: replicaIndex}, m.Addr()
		if !isLocal(m) {
			conn, err := t.connectMember(ctx, session, addr, m.Port == "")
			if err != nil {
				if unreachableErr = fmt.Errorf("shard %d (%s): connect: %w", m.Shard, addr, err); !transport.IsTransient(err) && !errors.Is(err, errPortUnknown) {
					return nil, unreachableErr
				}
				continue
			}
			n.Session = session.WithConn(conn)
		} else if t.Replication.IsReplicated() { // the DSN may name a load balancer
			n.Session, n.ReplicaID = session.WithConn(requestOptionsConn{Conn: session.Conn, replicaID: m.LocalID}), m.LocalID
		}
		replicas = append(replicas, n.withReplication(t.Replication).withClusterFlags(t))
	}
	if replicas == nil {
		return nil, unreachableErr
	}
	for i := range replicas {
		replicas[i].unreachableErr = unreachableErr
	}
	return replicas, nil
}

var errPortUnknown = errors.New("the replica did not respond to the query for its ports")

// connectMember connects to addr. A replica is optional, so it is also queried to check that it is up.
func (t *Topology) connectMember(ctx context.Context, session *transport.Session, addr string, portUnknown bool) (transport.Conn, error) {
	if portUnknown {
		return nil, errPortUnknown
	}
	conn, err := t.dialer.Connect(ctx, addr, session.NewQueryID())
	if err == nil && t.Replication.IsReplicated() {
		_, err = catalog.ReadReplicaID(ctx, session.WithConn(conn))
	}
	return conn, err
}

// resolvePorts sets each member's Port to its port for the DSN's protocol, which system.clusters does not list.
// The Port of a replica that does not respond becomes empty.
func (t *Topology) resolvePorts(ctx context.Context, session *transport.Session, members []catalog.ClusterMember) error {
	var flags transport.StatementFlags
	if t.Replication.IsReplicated() {
		flags = transport.AllReplicas
	}
	ports, err := catalog.ReadClusterPorts(ctx, session, t.Cluster, t.dialer.PortName(), flags)
	if isLoginFailure(err) && !t.IsSharded() { // a cluster needs no credentials unless a Distributed table uses it
		err = assumeSamePort(ctx, session, t.dialer, members)
	} else {
		for i := range members {
			members[i].Port = ports[i]
		}
	}
	if err != nil {
		return fmt.Errorf("query every member of cluster %q for its %s: %w", t.Cluster, t.dialer.PortName(), err)
	}
	return nil
}

// isLoginFailure reports whether a member of a cluster has refused the login of the queried server.
func isLoginFailure(err error) bool {
	return slices.Contains([]int{192, 193, 194, 195, 516}, transport.GetErrorCode(err))
}

// assumeSamePort sets each member's Port to the port at which the server of session takes the DSN's protocol.
func assumeSamePort(ctx context.Context, session *transport.Session, dialer Dialer, members []catalog.ClusterMember) error {
	port, err := catalog.ReadPort(ctx, session, dialer.PortName())
	for i, m := range members {
		if slices.ContainsFunc(members[:i], func(other catalog.ClusterMember) bool { return other.Host == m.Host }) {
			return fmt.Errorf("%w: several replicas run on host %s, and their %s is unknown; give WithCluster a cluster that has credentials, or use the native protocol without TLS",
				transport.ErrUnsupportedServer, m.Host, dialer.PortName())
		}
		members[i].Port = port
	}
	return err
}
