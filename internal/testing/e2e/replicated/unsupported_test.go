//go:build replicas

package replicated_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func (e env) requireCommitUnsupported(table chsink.Table, rows, phrase string) {
	e.Helper()
	e.Declare(table, rows)
	_, err := e.Sink.Commit(e.Context())
	require.ErrorIs(e, err, chsink.ErrUnsupportedServer)
	require.ErrorContains(e, err, phrase)
	require.True(e, chsink.SafeToRetry(err))
	require.NoError(e, e.Sink.Abort(e.Context()))
}

func TestAtomicAppendIntoSeveralPartitionsFails(t *testing.T) {
	runOnSetups(t, oneShardSetups, func(e env) {
		e.Load(newPartitionedTable(nil))
		e.requireCommitUnsupported(newPartitionedTable(chsink.Append{Atomic: true}), formatRows(1, 0, 10), "use Append without Atomic")
		e.expectOnAllReplicas(rowsQuery)
	})
}

func TestCommitExchangeUnsupportedInAtomicDatabase(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ReplicatedTables}, func(e env) {
		const hint = "a database with the engine Replicated"
		e.RequireDeclareError(newPartitionedTable(chsink.Replace{}), chsink.ErrUnsupportedServer, "a table with partitions", hint)
		e.expectOnAllReplicas("SELECT name FROM system.tables WHERE database = currentDatabase()")
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.Load(newPartitionedTable(chsink.Merge{}), formatRows(1, 0))
		e.Load(newPartitionedTable(chsink.Merge{}), formatRows(1, 10))
		e.requireCommitUnsupported(newPartitionedTable(chsink.Merge{}), formatRows(2, 0, 10), "set Table.AllowPerPartitionCommit")
		_, err := e.Sink.Stream(e.Context(), "s", newTable(nil))
		require.ErrorContains(e, err, hint)

		whole := newTable(chsink.Replace{})
		whole.Name = "whole"
		e.Load(whole, formatRows(1, 0))
		e.Load(whole)
		whole.Schema = NewSchema(append(itemSchema.Fields(), NullableField("note", String))...)
		e.RequireDeclareError(whole, chsink.ErrUnsupportedServer, "another definition", "KeepLayout")
		e.expectOnAllReplicas("SELECT sum(v), (SELECT count() FROM whole), (SELECT count() FROM system.columns WHERE database = currentDatabase() AND name = 'note') FROM t", "2|0|0")

		e.WithSink(e.OpenSink(e.DSN)).RequireDeclareError(newTable(chsink.Merge{}), chsink.ErrSchemaMismatch, "give WithCluster a cluster that lists its replicas")
	})
}

func TestEnsureSchemaUnsupportedTablesInReplicatedDatabase(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ReplicatedDatabase}, func(e env) {
		e.Exec("CREATE TABLE t (id Int64, v Int64) ENGINE = MergeTree ORDER BY id")
		e.Sync()
		e.RequireDeclareError(newTable(nil), chsink.ErrUnsupportedServer, "stay on one replica")
		require.ErrorIs(e, e.Sink.Clone(e.Context(), "t", "copy"), chsink.ErrUnsupportedServer)
		e.Exec("DROP TABLE t", "CREATE TABLE t (id Int64, v Int64) ENGINE = ReplicatedMergeTree('/"+e.Database+"/{shard}', '{replica}') ORDER BY id "+
			"SETTINGS database_replicated_allow_replicated_engine_arguments = 1")
		e.Sync()
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.RequireDeclareError(newTable(chsink.Replace{}), chsink.ErrUnsupportedServer, "a Keeper path of its own", "use Append or Upsert")
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.Load(newTable(nil), formatRows(1, 0))
		e.expectOnAllReplicas(rowsQuery, "0|1")
	})
}

func TestEnsureSchemaStagedModeFailsInShardedReplicatedDatabase(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ShardedDatabase}, func(e env) {
		e.WithSink(e.OpenSink(e.DSN)).RequireDeclareError(newTable(chsink.Merge{}), chsink.ErrUnsupportedServer, "among 2 shards")
		e.Load(newTable(nil), formatRows(1, 0, 1, 2, 3))
		highest, _, err := chsink.Cursor[int64](e.Context(), e.Sink, "t", "id")
		require.NoError(e, err)
		require.EqualValues(e, 3, highest)
		e.expectOnAllReplicas("SELECT count(), (SELECT count() FROM t_local) FROM t", "4|2")
	})
}

func TestAppendAndCursorThroughBalancerThatSpreadsRequests(t *testing.T) {
	runOnSetups(t, oneShardSetups, func(e env) {
		e = e.withDSN(e.NewBalancer(replicaset.SpreadRequests).HTTPDSN, chsink.WithHistory("", "runs"))
		for id := range 2 {
			require.Empty(e, e.Load(newTable(nil), formatRows(1, id)).Warnings)
			highest, _, err := chsink.Cursor[int64](e.Context(), e.Sink, "t", "id")
			require.NoError(e, err)
			require.EqualValues(e, id, highest)
		}
	})
}

func TestEnsureSchemaReportsMissingGrant(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ReplicatedDatabase}, func(e env) {
		for _, statement := range []string{"SYSTEM SYNC REPLICA", "clusterAllReplicas", "system.clusters"} {
			proxied, proxy := e.onProxiedReplica(0)
			proxy.FailAlways(statement, faultproxy.ReplyWithCode(497))
			proxied.Load(newTable(nil), formatRows(1, 0))
			proxied.RequireDeclareError(newTable(chsink.Merge{}), chsink.ErrUnsupportedServer, "grant")
		}
		proxied, proxy := e.onProxiedReplica(1)
		proxy.FailAlways("SYSTEM SYNC DATABASE", faultproxy.ReplyWithCode(497))
		_, err := proxied.Sink.StreamPosition(e.Context(), "s")
		require.ErrorIs(e, err, chsink.ErrUnsupportedServer)
		_, _, err = chsink.Cursor[int64](e.Context(), proxied.Sink, "t", "id")
		require.ErrorIs(e, err, chsink.ErrUnsupportedServer)
	})
}

func TestSweepSucceedsWhereStagedModesAreUnsupported(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ShardedDatabase, replicaset.ReplicatedDatabase, replicaset.Cloud}, func(e env) {
		proxied, proxy := e.onProxiedReplica(0)
		if e.countShards() == 1 {
			proxy.FailAlways("clusterAllReplicas", faultproxy.ReplyWithCode(497))
		}
		_, err := proxied.Sink.Sweep(e.Context())
		require.NoError(e, err)
	})
}
