package shards_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// shardLocalParams are settings that would make each shard evaluate a query alone, or make an insert return early.
const shardLocalParams = "distributed_product_mode=local&distributed_group_by_no_merge=1&optimize_skip_unused_shards=1&force_optimize_skip_unused_shards=1&" +
	"parallel_distributed_insert_select=2&prefer_localhost_replica=0&max_insert_threads=4"

func (e env) materializeQuery(table chsink.Table, query string) chsink.TableResult {
	e.Helper()
	result, err := e.Sink.Materialize(e.Context(), table, query)
	require.NoError(e, err, query)
	return result.Tables[0]
}

func (e env) withParams(params string) env {
	return env{e.WithSink(e.OpenSink(WithParams(e.DSN, params), chsink.WithCluster("chtest"))), e.cluster}
}

// onSingleServer returns an env without a cluster, in a new database.
func (e env) onSingleServer() env {
	name := e.DB.Name + "_alone"
	e.Exec("CREATE DATABASE " + name)
	return env{Env: NewEnv(e.T, e.cluster.Shards[0].Database(name), e.Protocol)}
}

// createJoinTables creates two tables whose matching rows are on different shards.
func (e env) createJoinTables() {
	key := []string{"id"}
	e.materializeQuery(chsink.Table{Name: "a", PrimaryKey: key, Mode: chsink.Upsert{}}, "SELECT toInt64(number) AS id, toInt64(number % 7 + 1) AS k FROM numbers(20)")
	e.materializeQuery(chsink.Table{Name: "b", PrimaryKey: key}, "SELECT toInt64(number + 3) AS id, toInt64(number) AS k FROM numbers(10)")
}

// crossShardQuery is a union of queries whose results are wrong if a shard reads only its own rows.
var crossShardQuery = func() string {
	queries := []string{
		"a.id AS x, b.id AS y FROM a JOIN b ON a.k = b.id",
		"a.id AS x, b.id AS y FROM a LEFT JOIN b ON a.k = b.id",
		"l.id AS x, b.id AS y FROM a AS l FINAL RIGHT JOIN b ON l.k = b.id",
		"a.id AS x, c.id AS y FROM a JOIN b ON a.k = b.id FULL JOIN a AS c ON c.id = b.k + 9",
		"s.id AS x, c.id AS y FROM (SELECT * FROM a) AS s JOIN b ON s.k = b.id FULL JOIN a AS c ON c.id = b.k + 9",
		"a.k AS x, b.id AS y FROM a ANY JOIN b ON a.k = b.id",
		"id AS x, k AS y FROM a WHERE k IN (SELECT id FROM b)",
		"id AS x, k AS y FROM a WHERE k NOT IN (SELECT id FROM b)",
		"id AS x, k AS y FROM (SELECT * FROM a) WHERE id + 1 NOT IN (SELECT id FROM (SELECT * FROM a))",
		"k AS x, toInt64(count()) AS y FROM a GROUP BY k",
		"id AS x, k AS y FROM a ORDER BY id LIMIT 3 OFFSET 2",
	}
	for i, query := range queries {
		queries[i] = fmt.Sprintf("(SELECT %d AS query, %s)", i, query)
	}
	return strings.Join(queries, " UNION ALL ")
}()

func TestMaterializeAndCreateViewMatchSingleServer(t *testing.T) {
	SkipUnlessLong(t)
	runOnBothProtocols(t, func(e env) {
		single := e.onSingleServer()
		single.createJoinTables()
		rows := single.materializeQuery(chsink.Table{Name: "t"}, crossShardQuery).Rows
		expected := single.Exec("SELECT * FROM t ORDER BY ALL")

		e.createJoinTables()
		for _, target := range []env{e, e.withParams(shardLocalParams)} {
			require.Equal(e, rows, target.materializeQuery(chsink.Table{Name: "t", Mode: chsink.Replace{}}, crossShardQuery).Rows)
			require.Equal(e, expected, e.Exec("SELECT * FROM t ORDER BY ALL"))
		}
		require.NoError(e, e.Sink.CreateView(e.Context(), "v", crossShardQuery))
		for _, shard := range []int{1, 2} {
			require.Equal(e, expected, e.onShard(shard).Exec("SELECT * FROM v ORDER BY ALL SETTINGS "+strings.ReplaceAll(strings.Replace(shardLocalParams, "=local", "='local'", 1), "&", ", ")))
			e.onShard(shard).ExpectRows("SELECT count() > 0 FROM t_local", "1")
		}
		e.expectTables("a", "a_local", "b", "b_local", "t", "t_local", "v")
	})
}

func TestMaterializeMatchesSingleServerInAllModes(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	// Each key occurs in several blocks, if the mode allows duplicates. A UInt64 column triggers the value checks.
	const query = "SELECT toInt64(number %% 40 + %d) AS id, %s(number) AS n FROM numbers(%d) ORDER BY number DESC"
	for name, c := range map[string]struct {
		mode chsink.Mode
		rows int
	}{
		"Append": {chsink.Append{}, 120}, "Upsert": {chsink.Upsert{}, 120}, "Replace": {chsink.Replace{}, 120}, "Merge": {chsink.Merge{}, 120},
		"DeleteInsert": {chsink.DeleteInsert{}, 120}, "Window": {chsink.Window{Column: "id", Start: 0, End: 100}, 120}, "Snapshot": {chsink.Snapshot{}, 40},
	} {
		t.Run(name, func(t *testing.T) {
			runOnOneProtocol(t, func(e env) {
				var actual [2]string
				for i, target := range []env{e.onSingleServer(), e.withParams(shardLocalParams + "&max_block_size=7&min_insert_block_size_rows=1")} {
					for run, cast := range []string{"toInt32", "toUInt64"} {
						result := target.materializeQuery(newTable(c.mode), fmt.Sprintf(query, run*20, cast, c.rows))
						require.EqualValues(e, c.rows, result.Rows)
						require.Empty(e, result.Warnings)
					}
					from, err := target.Sink.From(e.Context(), "t")
					require.NoError(e, err)
					actual[i] = target.Exec("SELECT id, n FROM " + from + " ORDER BY ALL")
				}
				require.Equal(e, actual[0], actual[1])
				for shard := range 2 {
					e.onShard(shard+1).ExpectRows("SELECT DISTINCT cityHash64(id) % 2 FROM t_local", fmt.Sprint(shard))
				}
				e.expectTables("t", "t_local")
			})
		})
	}
}

func TestMaterializeChecksValuesOnShards(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		e = e.withParams(shardLocalParams)
		e.createJoinTables()
		e.Load(newTable(chsink.Replace{}), formatRows(4, 1))
		_, err := e.Sink.Materialize(e.Context(), newTable(chsink.Merge{}), "SELECT id, if(id IN (5, 6), 5000000000, k) AS n FROM a ORDER BY id DESC")
		valueErrors := chsink.ValueErrors(err)
		require.Len(e, valueErrors, 2, "%v", err)
		require.Equal(e, []int{13, 14}, []int{valueErrors[0].Row, valueErrors[1].Row})
		e.ExpectRows("SELECT count() FROM t", "4")

		e.materializeQuery(chsink.Table{Name: "t", PrimaryKey: []string{"id"}, Mode: chsink.Merge{}}, "SELECT id, toInt32(nullIf(k, 1)) AS n FROM a")
		e.expectColumns("id|Int64", "n|Nullable(Int32)")
		e.ExpectRows("SELECT count(), count(n) FROM t", "20|17")

		result := e.materializeQuery(chsink.Table{Name: "days"}, "SELECT toDate32('1900-01-01') - toIntervalDay(id) AS day FROM a")
		require.Len(e, result.Warnings, 1)
		require.Contains(e, result.Warnings[0].Message, "19")
		require.Zero(e, e.materializeQuery(chsink.Table{Name: "days", Mode: chsink.Replace{}}, "SELECT toDate32(id) AS day FROM a WHERE id < 0").Rows)
		e.ExpectRows("SELECT count() FROM days", "0")
	})
}

func TestMaterializeStoresRowsOnceAfterLostReply(t *testing.T) {
	runOnBothProtocols(t, func(e env) {
		e.execOnAllShards()
		writer, proxy := e.onProxiedShard(2)
		for i, c := range []struct {
			cast  string
			fault faultproxy.Fault
		}{{"toInt32", faultproxy.LoseReply}, {"toUInt64", faultproxy.LoseReply}, {"toInt32", faultproxy.Hold}} {
			proxy.FailOnce("INSERT INTO", c.fault)
			if c.fault == faultproxy.Hold { // the held insert is delivered after the second attempt
				proxy.RunBefore("toString(count())", func() { proxy.DeliverHeld() })
			}
			result := env{Env: writer}.materializeQuery(newTable(nil), "SELECT toInt64(number) AS id, "+c.cast+"(number) AS n FROM numbers(50)")
			require.EqualValues(e, 50, result.Rows)
			e.ExpectRows("SELECT count(), uniqExact(id) FROM t", fmt.Sprint(50*(i+1), "|50"))
		}
		e.expectTables("t", "t_local")
	})
}

// materializerXML defines a user with the grants that docs/grants.md lists for Materialize, Clone, CreateView and CreateFunction on shards.
var materializerXML = "<materializer><password>pw</password><profile>default</profile><grants><query>GRANT " + strings.Join([]string{
	"SELECT, INSERT, CREATE TABLE, ALTER TABLE, DROP TABLE, CREATE VIEW, DROP VIEW ON *.*", "TABLE ENGINE ON MergeTree", "TABLE ENGINE ON Memory",
	"TABLE ENGINE ON Distributed", "READ ON REMOTE", "CREATE FUNCTION, DROP FUNCTION ON *.*",
}, "</query><query>GRANT ") + "</query></grants></materializer>"

func TestMaterializeAndCloneWithDocumentedGrants(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		e.execOnAllShards()
		e.createJoinTables()
		dsn, err := url.Parse(e.DSN)
		require.NoError(e, err)
		dsn.User = url.UserPassword("materializer", "pw")
		e.Env = e.WithSink(e.OpenSink(dsn.String(), chsink.WithCluster("chtest")))
		twice, err := e.Sink.CreateFunction(e.Context(), "twice", []string{"x"}, "2 * x")
		require.NoError(e, err)
		require.NoError(e, e.Sink.CreateView(e.Context(), "v", "SELECT "+twice+"(b.id) AS id FROM a JOIN b ON a.id = b.id"))
		e.materializeQuery(chsink.Table{Name: "t"}, "SELECT * FROM v")
		require.NoError(e, e.Sink.Clone(e.Context(), "t", "u"))
		e.onShard(2).ExpectRows("SELECT sum(id), (SELECT sum(id) FROM v), "+twice+"(2) FROM u", "150|150|4")
	})
}
