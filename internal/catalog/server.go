package catalog

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// newSystemQuery returns a query that reads the system tables, or no table.
func newSystemQuery(format string, args ...any) transport.Request {
	return transport.NewQuery(transport.SystemQuery, fmt.Sprintf(format, args...))
}

// ReadServerTime returns the server's time in Unix microseconds.
func ReadServerTime(ctx context.Context, s *transport.Session) (int64, error) {
	return transport.QueryOne(ctx, s, newSystemQuery("SELECT toString(toUnixTimestamp64Micro(now64(6)))"), (*transport.Row).Int)
}

func ReadUptime(ctx context.Context, s *transport.Session) (time.Duration, error) {
	seconds, err := transport.QueryOne(ctx, s, newSystemQuery("SELECT toString(uptime())"), (*transport.Row).Int)
	return time.Duration(seconds) * time.Second, err
}

// ReadStartTime returns the server's start time in Unix microseconds. The result can be up to a second late.
func ReadStartTime(ctx context.Context, s *transport.Session) (int64, error) {
	return transport.QueryOne(ctx, s, newSystemQuery("SELECT toString(toUnixTimestamp64Micro(now64(6)) - uptime() * 1000000)"), (*transport.Row).Int)
}

// IsForwardedQueryRunning reports whether the server runs a part of the query initialQueryID. It needs SELECT on system.processes.
func IsForwardedQueryRunning(ctx context.Context, s *transport.Session, initialQueryID string) (bool, error) {
	return queryExists(ctx, s, "system.processes WHERE initial_query_id = %s AND query_id != initial_query_id", sqltext.QuoteLiteral(initialQueryID))
}

func HasDatabase(ctx context.Context, s *transport.Session, name string) (bool, error) {
	_, found, err := transport.QueryFirst(ctx, s, newSystemQuery("SELECT name FROM system.databases WHERE name = %s", sqltext.QuoteLiteral(name)), (*transport.Row).Text)
	return found, err
}

func ExpandMacro(ctx context.Context, s *transport.Session, name string) (string, error) {
	return transport.QueryOne(ctx, s, newSystemQuery("SELECT getMacro(%s)", sqltext.QuoteLiteral(name)), (*transport.Row).Text)
}

type TableEntry struct {
	Name                sqltext.TableName
	UUID                string
	Comment             string
	AgeSeconds          int64  // since the definition last changed, by the server's clock
	FirstColumn         string // set only for a Memory table
	TimestampAgeSeconds int64  // since the Unix time in the comment of FirstColumn, if the comment is a number
}

func ListTables(ctx context.Context, s *transport.Session, database, prefix string) ([]TableEntry, error) {
	return transport.QueryAll(ctx, s, newSystemQuery("SELECT name, toString(uuid), comment, toString(dateDiff('second', metadata_modification_time, now())), "+
		"if(engine IN ('Memory', '"+unloadedEngine+"'), create_table_query, ''), toString(toUnixTimestamp(now())) FROM system.tables WHERE database = %s AND startsWith(name, %s)",
		sqltext.QuoteLiteral(database), sqltext.QuoteLiteral(prefix)), func(r *transport.Row) TableEntry {
		t := TableEntry{Name: sqltext.TableName{Database: database, Name: r.Text()}, UUID: r.Text(), Comment: r.Text(), AgeSeconds: r.Int()}
		create := r.Text()
		t.Comment = cmp.Or(t.Comment, parseComment(create))
		if tokens, _ := sqltext.Tokenize(trimCreatePrefix(create)); len(tokens) > 4 { // (name UInt8 COMMENT 'text'
			timestamp, _ := strconv.ParseInt(tokens[4].Text, 10, 64)
			t.FirstColumn, t.TimestampAgeSeconds = tokens[1].Text, r.Int()-timestamp
		}
		return t
	})
}

type ClusterMember struct {
	Cluster             string
	Shard               int
	Weight              string
	Host, Port          string
	InternalReplication bool   // an insert goes to one replica of its shard
	LocalID             string // the replica id, if the member is the queried server
}

// Addr returns the member's host and port.
func (m ClusterMember) Addr() string { return net.JoinHostPort(m.Host, m.Port) }

// ListActiveReplicas lists the replicas of a Replicated database's cluster that have a Keeper session. Only Host and Port are set.
func ListActiveReplicas(ctx context.Context, s *transport.Session, cluster string) ([]ClusterMember, error) {
	return transport.QueryAll(ctx, s, newSystemQuery("SELECT host_name, toString(port) FROM system.clusters WHERE cluster = %s AND is_active ORDER BY shard_num, replica_num",
		sqltext.QuoteLiteral(cluster)), func(r *transport.Row) ClusterMember { return ClusterMember{Host: r.Text(), Port: r.Text()} })
}

// ListClusterMembers lists the members of every cluster in order.
func ListClusterMembers(ctx context.Context, s *transport.Session) ([]ClusterMember, error) {
	members, err := transport.QueryAll(ctx, s, newSystemQuery("SELECT cluster, toString(shard_num), toString(shard_weight), host_name, toString(port), "+
		"toString(internal_replication), if(is_local, toString(serverUUID()), '') FROM system.clusters ORDER BY cluster, shard_num, replica_num"), func(r *transport.Row) ClusterMember {
		return ClusterMember{Cluster: r.Text(), Shard: int(r.Int()), Weight: r.Text(), Host: r.Text(), Port: r.Text(), InternalReplication: r.Bool(), LocalID: r.Text()}
	})
	if err != nil {
		return nil, fmt.Errorf("read system.clusters: %w", err)
	}
	return members, nil
}

func formatPortQuery(portName string) string {
	return "SELECT toString(getServerPort(" + sqltext.QuoteLiteral(portName) + ")) AS port"
}

// ReadPort returns the server's port of the kind portName, such as http_port.
func ReadPort(ctx context.Context, s *transport.Session, portName string) (string, error) {
	return transport.QueryOne(ctx, s, transport.NewQuery(transport.SystemQuery, formatPortQuery(portName)), (*transport.Row).Text)
}

// ReadClusterPorts is ReadPort for every member of cluster that responds. It returns the ports by the members' indexes in the cluster.
func ReadClusterPorts(ctx context.Context, s *transport.Session, cluster, portName string, flags transport.StatementFlags) (map[int]string, error) {
	ports := map[int]string{}
	query := fmt.Sprintf("SELECT toString(_shard_num), port FROM clusterAllReplicas(%s, view(%s))", sqltext.QuoteLiteral(cluster), formatPortQuery(portName))
	return ports, transport.QueryEach(ctx, s, transport.NewQuery(transport.TableScan|flags, query), func(r *transport.Row) {
		index := int(r.Int()) - 1 // clusterAllReplicas makes each member a shard
		ports[index] = r.Text()
	})
}
