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

func TestUpsertRoutesKeyToSameShard(t *testing.T) {
	runOnBothProtocols(t, func(e env) {
		e.Load(newTable(chsink.Upsert{}), formatRows(100, 1))
		e.Load(newTable(chsink.Upsert{}), formatRows(50, 2))
		e.expectTables("t", "t_local")
		e.expectShardingKey("t", "cityHash64(id)")
		for _, shard := range []int{1, 2} {
			e.onShard(shard).ExpectRows("SELECT count(), sum(n) FROM t FINAL", "100|150")
			e.onShard(shard).ExpectRows("SELECT groupUniqArray(cityHash64(id) % 2) FROM t_local", fmt.Sprintf("[%d]", shard-1))
		}
		from, err := e.Sink.From(e.Context(), "t")
		require.NoError(e, err)
		e.ExpectRows("SELECT count() FROM "+from, "100")
		highest, _, err := chsink.Cursor[int64](e.Context(), e.Sink, "t", "id")
		require.NoError(e, err)
		require.EqualValues(e, 99, highest)
	})
}

func TestMergeWithCompositeKeyAndSpecialNames(t *testing.T) {
	e := newNativeEnv(t)
	special := chsink.Table{Name: "we'ird `t`", PrimaryKey: []string{"a b", "d", "at", "day"}, Mode: chsink.Merge{}, Schema: NewSchema(
		NullableField("a b", String), RequiredField("d", &arrow.Decimal128Type{Precision: 30, Scale: 2}), RequiredField("at", TimestampMillis), RequiredField("day", Date),
		NullableField("list", arrow.ListOf(Int32)),
	)}
	e.Load(special, `[{"a b": "x", "d": "1.5", "at": 5, "day": 3, "list": [1]}, {"a b": "y", "d": "1.5", "at": 5, "day": 3, "list": [2]}]`)
	e.Load(special, `[{"a b": "x", "d": "1.5", "at": 5, "day": 3, "list": [3, null]}]`)
	e.ExpectRows("SELECT `a b`, list FROM \"we'ird `t`\" ORDER BY 1", "x|[3,NULL]", "y|[2]")
}

func TestAppendWithoutKeyBalancesAndDeduplicates(t *testing.T) {
	runOnBothProtocols(t, func(e env) {
		keyless := chsink.Table{Name: "t", Schema: itemSchema}
		for range 2 {
			e.Declare(keyless)
			require.NoError(e, e.Write(keyless, formatRows(1000, 1), chsink.WithToken("file 1")))
			e.Commit()
		}
		e.onShard(1).ExpectRows("SELECT count() FROM t_local", "500")
		e.onShard(2).ExpectRows("SELECT count() FROM t_local", "500")
		e.RequireDeclareError(newTable(chsink.Merge{}), chsink.ErrSchemaMismatch, "rowNumberInBlock()", "FullRefresh")

		rebuilt := newTable(chsink.Merge{})
		rebuilt.FullRefresh = true
		e.Load(rebuilt, formatRows(10, 1))
		e.Load(newTable(chsink.Merge{}), formatRows(10, 2))
		e.expectShardingKey("t", "cityHash64(id)")
		e.ExpectRows("SELECT count(), sum(n) FROM t", "10|20")
	})
}

func TestShardBy(t *testing.T) {
	e := newNativeEnv(t)
	newShardedTable := func(name, key string, mode chsink.Mode) chsink.Table {
		return chsink.Table{Name: name, PrimaryKey: []string{"id"}, Mode: mode, Layout: chsink.Layout{ShardBy: key},
			Schema: NewSchema(RequiredField("id", Int64), RequiredField("n", Int32), NullableField("tenant", String))}
	}
	for _, key := range []string{"n", "id + n", "rand()", "id + rand64()", "rowNumberInBlock()"} {
		e.RequireDeclareError(newShardedTable("t", key, chsink.Upsert{}), chsink.ErrInvalidTable, "PrimaryKey (id) alone")
	}
	e.RequireDeclareError(newShardedTable("t", "nope", nil), chsink.ErrInvalidTable, `"nope"`)
	e.RequireDeclareError(newShardedTable("t", "nope(id)", nil), chsink.ErrInvalidTable, "ShardBy")
	e.RequireDeclareError(newShardedTable("t", "toString(id)", nil), chsink.ErrInvalidTable, "must be an integer")
	e.ExpectTables()

	e.Load(newShardedTable("t", "intDiv(id,10)", chsink.Merge{}), formatRows(15, 1))
	e.onShard(2).ExpectRows("SELECT min(id), max(id) FROM t_local", "10|14")
	require.Empty(e, e.Load(newShardedTable("t", "intDiv(id,10)", chsink.Merge{}), formatRows(15, 1)).Warnings)
	result := e.Load(newShardedTable("t", "id", chsink.Merge{}), formatRows(15, 2))
	require.Contains(e, JoinMessages(result.Warnings, chsink.WarnLayoutDiffers), "keeps its sharding key [intDiv(id, 10)]")
	e.ExpectRows("SELECT count(), sum(n) FROM t", "15|30")

	e.Load(newShardedTable("u", "tenant", nil), `[{"id": 1, "n": 1, "tenant": "a"}]`)
	e.expectShardingKey("u", "cityHash64(tenant)")
	later := newShardedTable("u", "", nil)
	e.Declare(later)
	require.ErrorContains(e, RequireValueErrors(e, e.Write(later, `[{"id": 1, "n": 1}]`))[0], "key column cannot be made Nullable")
	e.Commit()
	later.Schema, later.OnSchemaChange = itemSchema, chsink.SyncColumns
	e.RequireDeclareError(later, chsink.ErrSchemaMismatch, `"tenant"`, "cannot drop a key column")
}

func TestEnsureSchemaAltersAllShards(t *testing.T) {
	for _, mode := range []chsink.Mode{chsink.Append{}, chsink.Merge{}} {
		t.Run(fmt.Sprintf("%T", mode), func(t *testing.T) {
			runOnOneProtocol(t, func(e env) {
				e.Load(newTable(mode), formatRows(4, 1))
				wider := newTable(mode)
				e.Declare(wider, `[{"id": 10, "n": 1}]`)
				wider.Schema = NewSchema(RequiredField("id", Int64), NullableField("n", Int32), NullableField("note", String))
				e.Declare(wider, `[{"id": 11, "note": "a"}, {"id": 12, "note": "b"}, {"id": 13, "note": "c"}]`)
				if mode != (chsink.Append{}) {
					e.expectColumns("id|Int64", "n|Int32")
				}
				e.Commit()
				e.expectColumns("id|Int64", "n|Nullable(Int32)", "note|Nullable(String)")
				e.ExpectRows("SELECT count(), count(n), count(note) FROM t", "8|5|3")
				e.expectTables("t", "t_local")
			})
		})
	}
}

func TestEnsureSchemaCompletesPartialAlter(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		e.Load(newTable(nil))
		e.onShard(2).Exec("ALTER TABLE t_local ADD COLUMN note Nullable(String), MODIFY COLUMN n Nullable(Int64)", "DROP TABLE t")
		strict := newTable(nil)
		strict.OnSchemaChange = chsink.IgnoreChanges
		e.RequireDeclareError(strict, chsink.ErrSchemaMismatch, e.formatShard(1), `lacks column "note"`)
		e.Load(newTable(nil))
		e.expectColumns("id|Int64", "n|Nullable(Int64)", "note|Nullable(String)")

		e.onShard(1).Exec("DROP TABLE t_local")
		e.Load(newTable(chsink.Merge{}), formatRows(10, 1))
		e.expectColumns("id|Int64", "n|Nullable(Int64)", "note|Nullable(String)")
		e.ExpectRows("SELECT count() FROM t", "10")
	})
}

func TestEnsureSchemaValidatesAllShardsFirst(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		e.execOnAllShards()
		e.onShard(2).Exec("CREATE TABLE t_local (id Int64, n Int32) ENGINE = MergeTree ORDER BY id")
		e.RequireDeclareError(newTable(chsink.Upsert{}), chsink.ErrSchemaMismatch, e.formatShard(2), "ReplacingMergeTree")
		e.onShard(2).Exec("RENAME TABLE t_local TO t")
		e.RequireDeclareError(newTable(chsink.Replace{}), chsink.ErrSchemaMismatch, e.formatShard(2), "needs a Distributed table")
		e.ExpectTables()
	})
}

func TestEnsureSchemaKeepsExternalDistributedTable(t *testing.T) {
	e := newNativeEnv(t)
	e.execOnAllShards("CREATE TABLE t_local (id Int64, n Int32, twice Int64 MATERIALIZED 2 * n, seven Int8 DEFAULT 7) ENGINE = MergeTree ORDER BY id "+
		"SETTINGS non_replicated_deduplication_window = 100", "CREATE TABLE t AS t_local ENGINE = Distributed('{ours}', currentDatabase(), t_local, rand())")
	plan, err := e.Sink.Plan(e.Context(), newTable(nil))
	require.NoError(e, err)
	require.Empty(e, plan.Statements)
	e.Declare(newTable(nil), formatRows(10, 1))
	require.ErrorContains(e, e.Write(newTable(nil), formatRows(1, 1), chsink.WithToken("a")), "rand()")
	require.Contains(e, JoinMessages(e.Commit().Tables[0].Warnings, chsink.WarnNoDeduplication), "rand()")
	e.Load(newTable(chsink.Append{Atomic: true}), formatRows(10, 1))
	e.RequireDeclareError(newTable(chsink.DeleteInsert{}), chsink.ErrSchemaMismatch, "rand()")

	unmanaged := newTable(nil)
	unmanaged.Unmanaged = true
	e.Load(unmanaged, formatRows(10, 1))
	e.ExpectRows("SELECT count(), sum(twice), sum(seven) FROM t", "30|60|210")
}

func TestMergeFailsOnChangedShardWeights(t *testing.T) {
	e := newNativeEnv(t)
	e.Load(newTable(nil), formatRows(10, 1))
	e.execOnAllShards("ALTER TABLE t MODIFY COMMENT 'chsink 1: shard weights 1'")
	e.Load(newTable(nil))
	e.RequireDeclareError(newTable(chsink.Merge{}), chsink.ErrSchemaMismatch, "weights [1]", "[1 1]")
	e.Load(newTable(chsink.Replace{KeepLayout: true}), formatRows(10, 1))
	e.Load(newTable(chsink.Merge{}), formatRows(10, 2))
	e.ExpectRows("SELECT sum(n) FROM t", "20")
}

func TestPlanListsEachShardAndCurrentTableNeedsNoDDL(t *testing.T) {
	var statements []string
	e := newNativeEnv(t)
	plan, err := e.Sink.Plan(e.Context(), newTable(nil))
	require.NoError(e, err)
	require.Len(e, plan.Statements, 5, "the second shard also lacks the database")
	require.Equal(e, 3, strings.Count(plan.String(), "/* "+e.formatShard(2)+" */ CREATE"))
	e.ExpectTables()

	e.Load(newTable(nil))
	watched := e.OpenSink(e.DSN, chsink.WithCluster("chtest"), chsink.WithHooks(chsink.Hooks{DDL: func(d chsink.DDLEvent) { statements = append(statements, d.SQL) }}))
	e.WithSink(watched).Load(newTable(nil), formatRows(2, 1))
	require.Empty(e, statements)
}

func TestOpenFailsOnUnknownCluster(t *testing.T) {
	e := newNativeEnv(t)
	_, err := chsink.Open(e.Context(), e.DSN, chsink.WithCluster("chtset"))
	require.ErrorContains(e, err, `no cluster "chtset"`)
	require.ErrorContains(e, err, `"chtest"`)
}
