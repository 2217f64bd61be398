package topology

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/transport"
)

const directModeHint = "use Append or Upsert, without Atomic or FullRefresh"

// NewExchangeUnsupportedError returns the error for an operation that must swap replicated tables in an Atomic database.
func NewExchangeUnsupportedError(operation, hint string) error {
	return fmt.Errorf("%w: %s, which needs a swap of the whole table; in an Atomic database each host swaps separately, which can leave the replicas permanently inconsistent; %s",
		transport.ErrUnsupportedServer, operation, report.JoinHints(hint, "move the table to a database with the engine Replicated"))
}

// PerPartitionHint is the hint for a commit to several partitions of a table that cannot be exchanged.
const PerPartitionHint = "set Table.AllowPerPartitionCommit, which publishes partition by partition"

func (m ReplicationMode) NewPartitionCountError(count int) error {
	return fmt.Errorf("%w: the rows are in %d partitions, and a replicated table attaches one partition at a time, so the append would not be atomic; "+
		"nothing was published; %s", transport.ErrUnsupportedServer, count,
		report.JoinHints(report.HintIf(!m.SupportsExchange(), PerPartitionHint), "commit one partition in each run", "use Append without Atomic, or a stream"))
}

// CheckLiveTable returns an error if a write to live would change only one of its replicas.
func (t *Topology) CheckLiveTable(n Node, live ddl.Table, staged bool) error {
	replicated, path := live.Storage.IsReplicatedOrShared(), strings.Join(live.Storage.KeeperArgs(), "")
	switch inferred := inferReplicationMode(live); {
	case inferred > t.Replication:
		n.Conn.Server().ProbeCache.Store(replicationModeKey{t.Database}, inferred)
		return fmt.Errorf("%w: database %q has replicas, which were not visible when the sink connected; abort and run it again", report.ErrConflict, t.Database)
	case staged && replicated && t.Replication == Unreplicated:
		return fmt.Errorf("%w: the engine is %s in an Atomic database, where only one replica would swap; "+
			"give WithCluster a cluster that lists its replicas, or %s", report.ErrSchemaMismatch, live.Storage.Engine, directModeHint)
	case staged && t.Replication.ReplicatesDDL() && path != "" && !strings.Contains(path, "{uuid}"):
		return fmt.Errorf("%w: the table has a Keeper path of its own, %s, which a swap would change; "+
			"create it with a path that contains {uuid}, which the server's default_replica_path must too, or %s",
			transport.ErrUnsupportedServer, live.Storage.Args[0], directModeHint)
	case live.Exists && !replicated && t.Replication == ReplicatedDatabase:
		return fmt.Errorf("%w: database %q is Replicated, where the rows of a %s stay on one replica; "+
			"create the table with a Replicated engine, or drop it, which discards its rows", transport.ErrUnsupportedServer, t.Database, live.Storage.Engine)
	case live.Exists && !replicated && t.Replication == ReplicatedTables:
		return fmt.Errorf("%w: cluster %q has several replicas of a shard, so %s must exist with a Replicated engine, and it is %s; "+
			"convert it on every node, or drop it, which discards its rows", report.ErrSchemaMismatch, t.Cluster, live.Name.SQL(), live.Storage.Engine)
	case !live.Exists && n.unreachableErr != nil:
		return fmt.Errorf("%s is missing, and is not created while a replica that may have it does not answer: %w", live.Name.SQL(), n.unreachableErr)
	}
	return nil
}

// CheckClonable returns an error if a copy of origin's definition would create another replica of origin.
func (m ReplicationMode) CheckClonable(origin ddl.Table) error {
	if path := strings.Join(origin.Storage.KeeperArgs(), ""); m.IsReplicated() && path != "" && !strings.Contains(path, "{uuid}") {
		return fmt.Errorf("%w: %s has a Keeper path of its own, %s, which a copy would share; create the copy with a separate path, and attach the partitions to the copy",
			transport.ErrUnsupportedServer, origin.Name.SQL(), origin.Storage.Args[0])
	}
	return nil
}

// explainAccessDenied wraps ACCESS_DENIED in ErrUnsupportedServer.
func explainAccessDenied(err error) error {
	if transport.GetErrorCode(err) != transport.CodeAccessDenied {
		return err
	}
	return fmt.Errorf("%w: without the grant that the following error names, the sink could read a lagging replica: %w", transport.ErrUnsupportedServer, err)
}

// ignoreAccessDenied is for checks that are optional in a direct mode.
func ignoreAccessDenied(err error) error {
	if transport.GetErrorCode(err) == transport.CodeAccessDenied {
		return nil
	}
	return err
}

// replicatedClusterKey holds, in Server.ProbeCache, a cluster in which the server is one of several replicas, or "".
type replicatedClusterKey struct{}

// ListNewTableWarnings returns a warning if a new table would be unreplicated on a server that has replicas.
// It returns none if the user may not read system.clusters.
func (t *Topology) ListNewTableWarnings(ctx context.Context) []report.Warning {
	n := t.Entry
	if t.Replication.IsReplicated() || t.Cluster != "" {
		return nil
	}
	cache := &n.Conn.Server().ProbeCache
	cluster, known := cache.Load(replicatedClusterKey{})
	if !known {
		members, err := catalog.ListClusterMembers(ctx, n.Session)
		if cluster = findReplicatedCluster(members); ignoreAccessDenied(err) == nil {
			cache.Store(replicatedClusterKey{}, cluster)
		}
	}
	if cluster == "" {
		return nil
	}
	return []report.Warning{report.Warnf(report.WarnNotReplicated, "", "the new table exists only on %s, which is one of several replicas in cluster %q; "+
		"to replicate it, drop it, and open the sink with WithCluster", n.Conn.Addr(), cluster)}
}

func findReplicatedCluster(members []catalog.ClusterMember) string {
	for _, local := range members {
		if isLocal(local) && slices.ContainsFunc(members, func(m catalog.ClusterMember) bool {
			return m.Cluster == local.Cluster && m.Shard == local.Shard && !isLocal(m)
		}) {
			return local.Cluster
		}
	}
	return ""
}
