package shards_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// formatNumberedRows returns a JSON array of count copies of object, with # replaced by the index.
func formatNumberedRows(count int, object string) string {
	objects := make([]string, count)
	for i := range objects {
		objects[i] = strings.ReplaceAll(object, "#", fmt.Sprint(i))
	}
	return "[" + strings.Join(objects, ",") + "]"
}

func TestShardByDefaultColocatesEqualSortingKeys(t *testing.T) {
	e := newNativeEnv(t)
	newReplacingTable := func(name string, key []string, orderBy ...string) chsink.Table {
		return chsink.Table{Name: name, Schema: itemSchema, PrimaryKey: key, Layout: chsink.Layout{Engine: "ReplacingMergeTree", OrderBy: orderBy}}
	}
	e.Load(newReplacingTable("tens", nil, "intDiv(id,10)"), formatRows(100, 1))
	e.ExpectRows("SELECT count() FROM tens FINAL", "10")
	e.Load(newReplacingTable("part", []string{"id", "n"}, "n"), formatRows(100, 1))
	e.ExpectRows("SELECT count() FROM part FINAL", "1")
	e.RequireDeclareError(newReplacingTable("apart", []string{"id"}, "n"), chsink.ErrInvalidTable, "no sharding key suits both")

	nullable := newReplacingTable("nullable", nil, "id")
	nullable.Schema, nullable.Layout.Settings = NewSchema(NullableField("id", Int64), RequiredField("n", Int32)), map[string]any{"allow_nullable_key": 1}
	for range 2 {
		e.Load(nullable, formatRows(10, 1), `[{"n": 1}]`)
	}
	e.ExpectRows("SELECT count() FROM nullable FINAL", "11")

	floats := chsink.Table{Name: "floats", Mode: chsink.Upsert{}, PrimaryKey: []string{"x", "n"}, Schema: NewSchema(RequiredField("x", arrow.PrimitiveTypes.Float64), RequiredField("n", Int32))}
	e.Load(floats, formatNumberedRows(20, `{"x": 0.0, "n": #}`), formatNumberedRows(20, `{"x": -0.0, "n": #}`))
	e.ExpectRows("SELECT count() FROM floats FINAL", "20")
}

func TestWithTokenFailsOnRandomShardingKey(t *testing.T) {
	e := newNativeEnv(t)
	e.execOnAllShards("CREATE TABLE t_local (id Int64, n Int32, r Int64 DEFAULT rand(), m Int64 MATERIALIZED r + id) ENGINE = MergeTree ORDER BY id "+
		"SETTINGS non_replicated_deduplication_window = 100", "CREATE TABLE t AS t_local ENGINE = Distributed(chtest, currentDatabase(), t_local, m)")
	declared := newTable(nil)
	declared.Schema = NewSchema(RequiredField("id", Int64), RequiredField("n", Int32), RequiredField("r", Int64))
	e.Declare(declared)
	require.NoError(e, e.Write(declared, `[{"id": 1, "n": 1, "r": 1}]`, chsink.WithToken("a")))
	e.Declare(newTable(nil))
	require.ErrorContains(e, e.Write(newTable(nil), formatRows(1, 1), chsink.WithToken("b")), "depends on rand()")
	require.Contains(e, JoinMessages(e.Commit().Tables[0].Warnings, chsink.WarnNoDeduplication), "rand()")
}

func TestOpenFailsOnInsertShardID(t *testing.T) {
	e := newNativeEnv(t)
	_, err := chsink.Open(e.Context(), WithParams(e.DSN, "insert_shard_id=1"), chsink.WithCluster("chtest"))
	require.ErrorContains(e, err, "insert_shard_id=1 is refused")
}

func TestEnsureSchemaConflictAfterShardingKeyChange(t *testing.T) {
	e := newNativeEnv(t)
	e.Declare(newTable(chsink.Upsert{}))
	rebuilt := newTable(chsink.Upsert{})
	rebuilt.FullRefresh, rebuilt.Layout.ShardBy = true, "id"
	e.WithSink(e.Sink.Fork()).Load(rebuilt)
	e.RequireDeclareError(newTable(chsink.Upsert{}), chsink.ErrConflict, "from [cityHash64(`id`)] to [id]")
	e.expectShardingKey("t", "id")
}

func TestCommitConflictAfterShardingKeyWidened(t *testing.T) {
	e := newNativeEnv(t)
	narrow, negative := newTable(chsink.Merge{}), formatNumberedRows(20, `{"id": -1#, "n": 1}`)
	narrow.Schema = NewSchema(RequiredField("id", Int32), RequiredField("n", Int32))
	e.Declare(narrow, negative)
	e.WithSink(e.Sink.Fork()).Load(newTable(chsink.Replace{}), negative)
	_, err := e.Sink.Commit(e.Context())
	require.ErrorIs(e, err, chsink.ErrConflict)
	e.ExpectRows("SELECT count() FROM t", "20")
}
