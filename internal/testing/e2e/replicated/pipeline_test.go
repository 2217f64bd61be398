//go:build replicas

package replicated_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

// insertWithLag inserts values so that, on each shard, the replica with the index laggingIndex lacks them.
func (e env) insertWithLag(laggingIndex int, values ...string) {
	e.addLag()
	for shard := range e.countShards() {
		e.Nodes[2*shard+1-laggingIndex].Run(fmt.Sprintf("INSERT INTO %s SELECT * FROM values('id Int64, v Int64', %s) WHERE id %% %d = %d",
			e.localTableName("t"), strings.Join(values, ", "), e.countShards(), shard))
	}
}

func TestMaterializeSyncsAllReplicasInAtomicDatabase(t *testing.T) {
	runOnSetups(t, atomicDatabaseSetups, func(e env) {
		e.Load(newTable(nil))
		model := newTable(chsink.Replace{})
		model.Name = "model"
		e.insertWithLag(0, "(0, 1)", "(1, 1)")
		_, err := e.Sink.Materialize(e.Context(), model, "SELECT id, v * 10 AS v FROM t")
		require.NoError(e, err)
		e.expectOnAllReplicas("SELECT * FROM model ORDER BY id", "0|10", "1|10")

		e.insertWithLag(1, "(2, 2)", "(3, 2)")
		model.Mode = chsink.Merge{}
		result, err := e.onReplica(0).Sink.Materialize(e.Context(), model, "SELECT id, toUInt64(v) AS v FROM t WHERE id > 0")
		require.NoError(e, err)
		require.EqualValues(e, 3, result.Tables[0].Rows)
		if e.countShards() > 1 {
			require.Equal(e, "2", e.Nodes[3].Run("SELECT count() FROM t_local"), "the query could have read this replica")
		}
		e.expectOnAllReplicas("SELECT * FROM model ORDER BY id", "0|10", "1|1", "2|2", "3|2")

		_, err = e.Sink.Materialize(e.Context(), newPartitionedTable(chsink.Replace{}), "SELECT id, v + throwIf(id >= 0) AS v FROM t")
		require.ErrorIs(e, err, chsink.ErrUnsupportedServer)
		require.ErrorContains(e, err, "move the table to a database with the engine Replicated")
		e.expectOnAllReplicas(tempTablesQuery)
	})
}

func TestCloneSyncsAllReplicasInAtomicDatabase(t *testing.T) {
	runOnSetups(t, atomicDatabaseSetups, func(e env) {
		e.Load(newPartitionedTable(nil))
		e.insertWithLag(0, "(0, 1)", "(1, 1)", "(10, 1)", "(11, 1)")
		require.NoError(e, e.Sink.Clone(e.Context(), "t", "copy"))
		for _, r := range e.Nodes {
			require.Equal(e, "4", r.Run("SELECT count() FROM copy"))
		}
		e.ReleaseFetches()
		clone := newPartitionedTable(nil)
		clone.Name = "copy"
		e.Load(clone, formatRows(2, 2, 3))
		e.expectOnAllReplicas("SELECT count(), (SELECT count() FROM t) FROM copy", "6|4")

		e.Nodes[1].Run("CREATE TABLE taken (x Int8) ENGINE = Memory")
		require.ErrorIs(e, e.Sink.Clone(e.Context(), "t", "taken"), chsink.ErrConflict)
		for _, r := range e.Nodes {
			r.Run("CREATE TABLE " + e.localTableName("own") + " (id Int64, v Int64) ENGINE = ReplicatedMergeTree('/" + e.Database + "/{shard}', '{replica}') ORDER BY id")
		}
		clone = newTable(nil)
		clone.Name = "own"
		e.Load(clone)
		require.ErrorContains(e, e.Sink.Clone(e.Context(), "own", "other"), "which a copy would share")
		e.expectOnAllReplicas(tempTablesQuery + " OR database = currentDatabase() AND name IN ('taken_local', 'other', 'other_local')")
	})
}

func TestCloneVerifiesRowCount(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ReplicatedDatabase, replicaset.ReplicatedTables}, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0))
		cloner, proxy := e.onProxiedReplica(0)
		proxy.RunBefore("ATTACH PARTITION", func() {
			e.Nodes[0].Run("ALTER TABLE " + e.localTableName("t") + " DROP PARTITION ID 'all'")
		})
		require.ErrorContains(e, cloner.Sink.Clone(e.Context(), "t", "copy"), "the copy got 0 of 1 rows")
		e.expectOnAllReplicas(tempTablesQuery + " OR database = currentDatabase() AND startsWith(name, 'copy')")
	})
}

// openFunctionCountingSink returns a sink on the first replica, and a counter of its successful CREATE FUNCTION statements.
func (e env) openFunctionCountingSink(opts ...chsink.Option) (_ *chsink.Sink, createdCount *int) {
	createdCount = new(int)
	e.Cleanup(func() {
		for _, r := range e.Nodes {
			r.Run("DROP FUNCTION IF EXISTS " + e.Database + "__f")
		}
	})
	return e.onReplica(0, append(opts, chsink.WithHooks(chsink.Hooks{DDL: func(d chsink.DDLEvent) {
		if strings.HasPrefix(d.SQL, "CREATE OR REPLACE FUNCTION") && d.Err == nil {
			*createdCount++
		}
	}}))...).Sink, createdCount
}

func TestCreateViewAndFunctionRequireAllReplicas(t *testing.T) {
	runOnPrivateServers(t, atomicDatabaseSetups, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		sink, createdCount := e.openFunctionCountingSink()
		createObjects := func() (errs [3]error) {
			_, errs[0] = sink.CreateFunction(e.Context(), "f", []string{"x"}, "x + 1")
			errs[1] = sink.CreateView(e.Context(), "v", "SELECT sum(v) AS total FROM t")
			errs[2] = sink.Clone(e.Context(), "t", "copy")
			return errs
		}
		e.stopReplica(1)
		for _, err := range createObjects() {
			require.ErrorContains(e, err, "every replica must answer")
			require.ErrorContains(e, err, "shard 1 (127.0.0.1:")
		}
		e.Nodes[1].Restart()
		require.Zero(e, *createdCount)
		e.expectOnAllReplicas("SELECT name FROM system.tables WHERE database = currentDatabase() ORDER BY name", slices.Compact([]string{"t", e.localTableName("t")})...)

		require.Zero(e, createObjects())
		require.Len(e, e.Nodes, *createdCount)
		e.expectOnAllReplicas("SELECT total FROM v", "2")
	})
}

func TestCreateViewSyncsDDLBeforeReplacing(t *testing.T) {
	runOnPrivateServers(t, ddlReplicatingSetups, func(e env) {
		second := e.onReplica(1)
		e.runWithLaggingDDL("CREATE TABLE t (id Int64, v Int64) ENGINE = ReplicatedMergeTree ORDER BY id")
		require.ErrorContains(e, second.Sink.CreateView(e.Context(), "t", "SELECT 1 AS x"), "a view would destroy")
		e.Exec("INSERT INTO t VALUES (0, 1)")
		e.expectOnAllReplicas(rowsQuery, "0|1")
	})
}

func TestMaterializeAndCloneInReplicatedDatabaseWithCluster(t *testing.T) {
	for name, setup := range map[string]replicaset.Setup{"one shard": replicaset.ReplicatedDatabase, "two shards": replicaset.ShardedDatabase} {
		t.Run(name, func(t *testing.T) {
			runOnSetups(t, []replicaset.Setup{setup}, func(e env) {
				cluster, shards := chsink.WithCluster(e.Database), e.countShards()
				e.onReplica(1, cluster).Load(newTable(nil), formatRows(1, 0, 1))
				sink, createdCount := e.openFunctionCountingSink(cluster)
				_, err := sink.CreateFunction(e.Context(), "f", []string{"x"}, "x + 1")
				require.NoError(e, err)
				require.Len(e, e.Nodes, *createdCount)
				require.NoError(e, sink.CreateView(e.Context(), "v", "SELECT id, v * 2 AS v FROM t"))
				model := newTable(chsink.Merge{})
				model.Name = "model"
				_, err = sink.Materialize(e.Context(), model, "SELECT * FROM v")
				for _, err := range []error{err, sink.Clone(e.Context(), "model", "copy")} {
					if shards == 1 {
						require.NoError(e, err)
						continue
					}
					require.ErrorIs(e, err, chsink.ErrUnsupportedServer)
					require.ErrorContains(e, err, "send an INSERT SELECT or a DELETE yourself")
				}
				e.expectOnAllReplicas("SELECT * FROM "+map[int]string{1: "copy", 2: "v"}[shards]+" ORDER BY id", "0|2", "1|2")
				e.expectOnAllReplicas(tempTablesQuery)
			})
		})
	}
}
