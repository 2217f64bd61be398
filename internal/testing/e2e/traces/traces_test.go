// Package traces_test compares the statements of each mode with those in testdata/traces. -update rewrites the files.
package traces_test

import (
	"flag"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var update = flag.Bool("update", false, "rewrite the traces in testdata")

var tablesByMode = map[string]chsink.Table{
	"append":              {Mode: chsink.Append{}},
	"append_atomic":       {Mode: chsink.Append{Atomic: true}},
	"upsert":              {Mode: chsink.Upsert{Version: "version", Deleted: "gone"}},
	"upsert_full_refresh": {Mode: chsink.Upsert{Version: "version"}, FullRefresh: true},
	"replace":             {Mode: chsink.Replace{}},
	"replace_keep_layout": {Mode: chsink.Replace{KeepLayout: true}},
	"merge":               {Mode: chsink.Merge{Version: "version", Deleted: "gone", Keep: []string{"v"}}},
	"delete_insert":       {Mode: chsink.DeleteInsert{}},
	"window":              {Mode: chsink.Window{Column: "p", Start: 1, End: 3}},
	"snapshot":            {Mode: chsink.Snapshot{Check: []string{"v"}, CloseMissing: true}},
}

var (
	itemSchema  = NewSchema(RequiredField("p", Int64), RequiredField("id", Int64), RequiredField("version", Int64), RequiredField("gone", Bool), NullableField("v", String))
	widerSchema = NewSchema(append(itemSchema.Fields(), NullableField("extra", Int64))...)
)

// formatRows returns JSON with two keys in each of partitions. On the cluster, the two keys are on different shards.
func formatRows(v string, partitions ...string) string {
	var objects []string
	for _, p := range partitions {
		for _, id := range []string{"0", "1"} {
			objects = append(objects, `{"p":`+p+`,"id":`+p+id+`,"version":1,"gone":false,"v":"`+v+`"}`)
		}
	}
	return "[" + strings.Join(objects, ",") + "]"
}

// tracer runs each scenario with a new sink, and adds the sink's statements to the script.
type tracer struct {
	*Env
	script
	hosts   []string
	options []chsink.Option
	log     *requestLog // of the current scenario
}

func (t *tracer) traceScenario(title string, scenario func(e *Env)) {
	requests := t.recordRequests(scenario)
	t.addTrace(title, requests, t.DB.Name, t.hosts)
}

// recordRequests runs scenario with a new sink, and returns the sink's requests. With one connection, the sink sends concurrent steps
// sequentially.
func (t *tracer) recordRequests(scenario func(e *Env)) []request {
	options, err := clickhouse.ParseDSN(WithParams(t.DSN, "max_open_conns=1"))
	require.NoError(t, err)
	log := new(requestLog)
	t.log = log
	options.TransportFunc = func(pool *http.Transport) (http.RoundTripper, error) { return recorder{pool, log}, nil }
	sink, err := chsink.OpenOptions(t.Context(), options, append(t.options, chsink.WithLease(time.Hour))...) // no heartbeat is sent during the test
	require.NoError(t, err)
	scenario(t.WithSink(sink))
	require.NoError(t, sink.Close())
	return log.takeAll()
}

// useNewDatabase creates database on the first shardCount shards, and points the tracer at it.
func (t *tracer) useNewDatabase(test *testing.T, cluster *chtest.Cluster, shardCount int, database string) {
	t.hosts, t.options = nil, nil
	for _, server := range cluster.Shards[:shardCount] {
		_, err := server.Database("default").Query(test.Context(), "CREATE DATABASE "+database)
		require.NoError(test, err)
		address, err := url.Parse(server.Database(database).HTTPDSN)
		require.NoError(test, err)
		t.hosts = append(t.hosts, address.Host)
	}
	t.Env = NewEnv(test, cluster.Shards[0].Database(database), "http")
	if shardCount > 1 {
		t.options = []chsink.Option{chsink.WithCluster(cluster.Name)}
	}
}

func (t *tracer) compareWithGolden(name string) {
	path := filepath.Join("..", "..", "..", "..", "testdata", "traces", name+".sql")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(t.String()), 0o644))
	}
	expected, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(expected), t.String(), "if the change is intended, run this test with -update")
}

func TestTraces(t *testing.T) {
	cluster, err := chtest.NewCluster(t.Context(), 2, chtest.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })
	for name, table := range tablesByMode {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			table.Name, table.Schema, table.PrimaryKey = "t", itemSchema, []string{"id"}
			table.Layout = chsink.Layout{PartitionBy: "p", Settings: map[string]any{"max_bytes_to_merge_at_max_space_in_pool": 1}} // no merge renames a part
			changed := table
			changed.Schema = widerSchema

			var tr tracer
			tr.useNewDatabase(t, cluster, 1, "one_"+name)
			tr.traceScenario("a new table", func(e *Env) { e.Load(table, formatRows("a", "1")) })
			tr.traceScenario("an existing table, one partition", func(e *Env) { e.Load(table, formatRows("b", "1")) })
			tr.traceScenario("an existing table, two partitions", func(e *Env) { e.Load(table, formatRows("c", "1", "2")) })
			tr.traceScenario("a new column", func(e *Env) { e.Load(changed, formatRows("d", "1")) })
			tr.traceScenario("an abort", func(e *Env) {
				e.Declare(changed, formatRows("e", "1"))
				require.NoError(e, e.Sink.Flush(e.Context()))
				require.NoError(e, e.Sink.Abort(e.Context()))
			})
			tr.useNewDatabase(t, cluster, 2, "two_"+name)
			table.Layout.ShardBy, changed.Layout.ShardBy = "id", "id"
			tr.traceScenario("two shards, a new table", func(e *Env) { e.Load(table, formatRows("a", "1")) })
			tr.traceScenario("two shards, a new column", func(e *Env) { e.Load(changed, formatRows("b", "1")) })
			tr.compareWithGolden(name)
		})
	}
	t.Run("sql", func(t *testing.T) {
		t.Parallel()
		var tr tracer
		tr.useNewDatabase(t, cluster, 1, "one_sql")
		for _, title := range []string{"Materialize, a new table", "Materialize, an existing table"} {
			tr.traceScenario(title, func(e *Env) {
				_, err := e.Sink.Materialize(e.Context(), chsink.Table{Name: "t"}, "SELECT 1 AS id")
				require.NoError(e, err)
			})
		}
		tr.traceScenario("Clone", func(e *Env) { require.NoError(e, e.Sink.Clone(e.Context(), "t", "copy")) })
		tr.traceScenario("CreateView", func(e *Env) { require.NoError(e, e.Sink.CreateView(e.Context(), "v", "SELECT id FROM t")) })
		tr.traceScenario("Cursor", func(e *Env) {
			_, _, err := chsink.Cursor[int64](e.Context(), e.Sink, "t", "id")
			require.NoError(e, err)
		})
		tr.traceScenario("Materialize with a check", func(e *Env) {
			checks := []chsink.Check{{Name: "positive", Query: "SELECT id FROM candidate WHERE id <= 0"}}
			_, err := e.Sink.Materialize(e.Context(), chsink.Table{Name: "checked", Checks: checks}, "SELECT 1 AS id")
			require.NoError(e, err)
		})
		tr.traceScenario("Delete", func(e *Env) {
			_, err := e.Sink.Delete(e.Context(), "checked", "id = ?", 1)
			require.NoError(e, err)
		})
		tr.compareWithGolden("sql")
	})
}
