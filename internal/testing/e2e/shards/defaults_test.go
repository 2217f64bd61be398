package shards_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func newKeyedTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), RequiredField("v", String)), PrimaryKey: []string{"id"}, Mode: mode, Layout: chsink.Layout{ShardBy: "id"}}
}

func TestReplaceInheritsShardingKey(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		table := newKeyedTable(chsink.Replace{})
		e.Load(table)
		table.Layout.ShardBy = ""
		e.Load(table, `[{"id":1,"v":"a"}]`)
		e.expectShardingKey("t", "id")
		table.Layout.DropUndeclared = true
		e.Load(table, `[{"id":1,"v":"a"}]`)
		e.expectShardingKey("t", "cityHash64(id)")
	})
}

func TestStagedChangeRequiresBypassViewsOnDistributedTable(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		e.Load(newKeyedTable(chsink.Merge{}))
		e.onShard(2).Exec("CREATE MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY id AS SELECT id FROM t")
		e.RequireDeclareError(newKeyedTable(chsink.Merge{}), chsink.ErrSchemaMismatch, "BypassViews")
	})
}

func TestUpsertWithoutWindowRetriesLostReplyOnShards(t *testing.T) {
	runOnBothProtocols(t, func(e env) {
		proxy := faultproxy.New(e, e.DSN)
		proxied := e.WithSink(e.OpenSink(proxy.DSN, chsink.WithCluster(e.cluster.Name)))
		proxy.FailOnce("INSERT", faultproxy.LoseReply)
		proxied.Load(newKeyedTable(chsink.Upsert{}), `[{"id":1,"v":"a"},{"id":2,"v":"b"}]`)
		e.ExpectRows("SELECT v FROM t FINAL ORDER BY id", "a", "b")
	})
}

func TestCursorAfterPartialCommit(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		table := newKeyedTable(chsink.Merge{})
		e.Load(table, `[{"id":1,"v":"a"},{"id":2,"v":"a"}]`)
		job := e.WithSink(e.OpenSink(e.DSN, chsink.WithCluster(e.cluster.Name), chsink.WithHooks(chsink.Hooks{DDL: func(event chsink.DDLEvent) {
			if strings.HasSuffix(event.QueryID, "-publish") { // the first shard is published
				_, _ = e.onShard(2).DB.Query(e.Context(), "RENAME TABLE t_local TO moved")
			}
		}})))
		_, _, err := chsink.Cursor[int64](e.Context(), job.Sink, "t", "id")
		require.NoError(e, err)
		job.Declare(table, `[{"id":3,"v":"b"},{"id":4,"v":"b"}]`)
		_, err = job.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		require.NoError(e, job.Sink.Abort(e.Context()))
		e.onShard(2).Exec("RENAME TABLE moved TO t_local")

		e.ExpectRows("SELECT id FROM t ORDER BY id", "1", "2", "4")
		cursor, _, err := chsink.Cursor[int64](e.Context(), e.Sink, "t", "id")
		require.NoError(e, err)
		require.EqualValues(e, 2, cursor)
	})
}
