//go:build replicas

package replicated_test

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func TestMergeSyncsRowsFromOtherReplica(t *testing.T) {
	runOnSetups(t, everySetup, func(e env) {
		e.addLag()
		e.onReplica(1).Load(newTable(nil), formatRows(1, 0, 1))
		e.onReplica(0).Load(newTable(chsink.Merge{}), formatRows(1, 1))
		e.onReplica(1).Load(newTable(nil), formatRows(1, 2))
		e.onReplica(0).Load(newTable(chsink.Merge{}), formatRows(2, 0, 1))
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|2", "2|1")
		e.expectOnAllReplicas(tempTablesQuery)
	})
}

func TestCursorSyncsRowsAndDDL(t *testing.T) {
	runOnSetups(t, everySetup, func(e env) {
		e.addLag()
		for id, mode := range []chsink.Mode{nil, nil, chsink.Replace{}} {
			e.onReplica(0).Load(newTable(mode), formatRows(1, id))
			cursor, _, err := chsink.Cursor[int64](e.Context(), e.onReplica(1).Sink, "t", "id")
			require.NoError(e, err)
			require.EqualValues(e, id, cursor)
		}
	})
}

func TestReplaceKeepsColumnsAddedOnOtherReplica(t *testing.T) {
	runOnSetups(t, oneShardSetups, func(e env) {
		wider := newTable(nil)
		wider.Schema = NewSchema(append(itemSchema.Fields(), NullableField("note", String))...)
		e.onReplica(0).Load(newTable(nil), formatRows(1, 0))
		e.Sync()
		e.onReplica(1).Load(wider, `[{"id":1,"v":1,"note":"x"}]`)
		e.stopQueueBriefly(0, "t")
		e.Nodes[1].Run("ALTER TABLE " + e.localTableName("t") + " ADD COLUMN late Int8 DEFAULT 3")
		e.onReplica(0).Load(newTable(chsink.Replace{KeepLayout: true}), formatRows(2, 5))
		e.expectOnAllReplicas("SELECT * FROM "+e.localTableName("t"), "5|2|\\N|3")
	})
}

func TestEnsureSchemaDoesNotNarrowColumnOnLaggingReplica(t *testing.T) {
	runOnSetups(t, oneShardSetups, func(e env) {
		e.addLag()
		newTypedTable := func(v arrow.DataType) chsink.Table {
			t := newTable(nil)
			t.Schema, t.OnSchemaChange = NewSchema(RequiredField("id", Int64), RequiredField("v", v)), chsink.SyncColumns
			return t
		}
		e.onReplica(0).Load(newTypedTable(arrow.PrimitiveTypes.Int8), formatRows(1, 0))
		e.Sync()
		e.stopQueueBriefly(0, "t")
		e.Nodes[1].Run("ALTER TABLE " + e.localTableName("t") + " MODIFY COLUMN v Int64")
		e.Nodes[1].Run("INSERT INTO " + e.localTableName("t") + " VALUES (1, 5000000000)")
		e.onReplica(0).Load(newTypedTable(Int32), formatRows(1, 2))
		e.expectOnAllReplicas(rowsQuery, "0|1", "1|5000000000", "2|1")
	})
}

func TestMaterializeCloneAndHistorySyncSourceTables(t *testing.T) {
	history := chsink.WithHistory("", "runs")
	runOnSetups(t, ddlReplicatingSetups, func(e env) {
		e.addLag()
		first, second := e.onReplica(0, history), e.onReplica(1, history)
		first.Load(newTable(nil), formatRows(1, 0))
		require.NoError(e, first.Sink.CreateView(e.Context(), "doubled", "SELECT id, toNullable(v * 2) AS v FROM t"))
		for id, mode := range []chsink.Mode{chsink.Replace{}, chsink.Merge{}} {
			first.Load(newTable(nil), formatRows(1, id+1))
			_, err := second.Sink.Materialize(e.Context(), chsink.Table{Name: "model", PrimaryKey: []string{"id"}, Mode: mode}, "SELECT id, v FROM doubled")
			require.NoError(e, err)
			require.Equal(e, strconv.Itoa(2*(id+2)), e.Nodes[1].Run("SELECT sum(v) FROM model"))
		}
		first.Load(newTable(nil), formatRows(1, 3))
		require.NoError(e, second.Sink.Clone(e.Context(), "t", "copy"))
		require.Equal(e, "4", e.Nodes[0].Run("SELECT count() FROM copy"), "a replica has the name before the parts")
		first.Load(newTable(nil), formatRows(1, 4))
		records, err := second.Sink.History(e.Context(), "t", 10)
		require.NoError(e, err)
		require.Len(e, records, 5)
		e.expectOnAllReplicas("SELECT (SELECT count() FROM runs FINAL WHERE table = 't'), count() FROM model", "5|3")
	})
}

// A database that replicates DDL rejects CREATE TABLE AS SELECT, which both calls use on a single server.
func TestMaterializeAndMergeAvoidCreateAsSelect(t *testing.T) {
	runOnSetups(t, ddlReplicatingSetups, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0))
		_, err := e.Sink.Materialize(e.Context(), chsink.Table{Name: "t", Mode: chsink.Append{}}, "SELECT number + 1 AS id, toUInt64(2) AS v FROM numbers(2)")
		require.NoError(e, err)
		e.expectOnAllReplicas(rowsQuery, "0|1", "1|2", "2|2")
		e.Load(newTable(chsink.Merge{}), formatRows(3, 0))
		e.expectOnAllReplicas(rowsQuery, "0|3", "1|2", "2|2")
	})
}

// Another client inserts on the other replica while the commit acquires the lock.
func TestCommitDetectsConcurrentInsertOnOtherReplica(t *testing.T) {
	for name, stored := range map[string][]int{"higher block number": {0, 1}, "block number 0": nil} {
		t.Run(name, func(t *testing.T) {
			runOnSetups(t, oneShardSetups, func(e env) {
				e.onReplica(0).Load(newTable(chsink.Upsert{}))
				for _, id := range stored {
					e.onReplica(0).Load(newTable(chsink.Upsert{}), formatRows(1, id))
				}
				e.Sync()
				e.addLag()
				e.requireWindowKeepsInsert(func() { e.Nodes[1].Run(concurrentInsert) })
			})
		})
	}
}

// The insert takes its block number before a stored part does, and commits after that part.
func TestCommitDetectsConcurrentInsertWithLowerBlockNumber(t *testing.T) {
	runOnPrivateServers(t, []replicaset.Setup{replicaset.ReplicatedTables}, func(e env) {
		e.onReplica(0).Load(newTable(chsink.Upsert{}), formatRows(1, 0))
		e.Sync()
		reached := make(chan struct{})
		paused, resume := context.WithCancel(e.Context())
		defer resume()
		e.Nodes[1].InterceptZooKeeperRequest(insertEntry, func() replicaset.RequestFault {
			close(reached)
			<-paused.Done()
			return replicaset.ForwardRequest
		})
		var inserting sync.WaitGroup
		inserting.Go(func() { e.Nodes[1].Run(concurrentInsert) })
		<-reached
		e.Nodes[0].Run("INSERT INTO t VALUES (1, 1)")
		e.ExpectRows("SELECT splitByChar('_', _part)[2] FROM t WHERE id = 1", "2")
		e.requireWindowKeepsInsert(func() { resume(); inserting.Wait() })
	})
}

const concurrentInsert = "INSERT INTO t VALUES (2, 1), (3, 5)"

// requireWindowKeepsInsert commits a Window on the first replica, and calls finishInsert before the commit takes the lock.
func (e env) requireWindowKeepsInsert(finishInsert func()) {
	proxied, proxy := e.onProxiedReplica(0)
	proxy.RunBefore("`choosing` UInt8", finishInsert)
	require.Empty(e, proxied.Load(newTable(chsink.Window{Column: "v", Start: 1, End: 3}), formatRows(2, 7)).Warnings)
	e.expectOnAllReplicas(rowsQuery, "3|5", "7|2")
}

func TestEnsureSchemaWidensColumnOnAllReplicas(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ShardedTables}, func(e env) {
		narrow := newTable(nil)
		narrow.Schema = NewSchema(RequiredField("id", Int64), RequiredField("v", Int32))
		e.onReplica(0).Load(narrow, formatRows(1, 0, 1))
		e.Sync()
		e.stopQueueBriefly(1, "t_local")
		wide := newTable(nil)
		wide.OnSchemaChange = chsink.SyncColumns
		e.onReplica(0).Declare(wide)
		for i, r := range e.Nodes {
			require.Equal(e, "Int64", r.Run("SELECT type FROM system.columns WHERE database = currentDatabase() AND table = 't_local' AND name = 'v'"), "replica %d", i)
		}
	})
}
