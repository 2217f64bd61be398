package modes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var eventSchema = NewSchema(NullableField("id", Int64), NullableField("the day", Date), NullableField("at", TimestampMillis), NullableField("v", String))

const engineFullQuery = "SELECT engine_full FROM system.tables WHERE database = currentDatabase() AND name = 't'"

func newTableWithLayout() chsink.Table {
	return chsink.Table{
		Name: "t", Schema: eventSchema, PrimaryKey: []string{"id"},
		Layout: chsink.Layout{
			OrderBy: []string{"the day", "intHash32(id)"}, PrimaryKey: []string{"the day"}, PartitionBy: "toYYYYMM( at )",
			TTL: "at + interval 100 year delete", Settings: map[string]any{"index_granularity": 1024, "ttl_only_drop_parts": true, "storage_policy": "default"},
		},
		Columns: map[string]chsink.Column{"v": {Codec: "ZSTD(3)", Default: "'none'", Comment: "it's", NotNull: true}},
	}
}

func TestLayoutCreatedAndMatched(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Load(newTableWithLayout())
		require.Empty(e, e.Load(newTableWithLayout(), `[{"id":1,"the day":"2026-01-02","at":"2026-01-02T00:00:00Z","v":"x"}]`).Warnings)
		e.ExpectRows(engineFullQuery, "MergeTree PARTITION BY toYYYYMM(at) PRIMARY KEY `the day` ORDER BY (`the day`, intHash32(id)) TTL at + toIntervalYear(100) "+
			"SETTINGS index_granularity = 1024, non_replicated_deduplication_window = 10000, storage_policy = 'default', ttl_only_drop_parts = 1")
		e.ExpectRows("SELECT type, default_expression, compression_codec, comment FROM system.columns WHERE database = currentDatabase() AND name = 'v'",
			"String|'none'|CODEC(ZSTD(3))|it's")
	})
}

func TestLayoutUnchangedUntilFullRefresh(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		const row = `[{"id":1,"the day":"2026-01-02","at":"2026-01-02T00:00:00Z","v":"x"}]`
		e.Load(chsink.Table{Name: "t", Schema: eventSchema, PrimaryKey: []string{"id"}}, row)
		declared := newTableWithLayout()
		differences := JoinMessages(e.Load(declared, row).Warnings, chsink.WarnLayoutDiffers)
		for _, phrase := range []string{"ORDER BY", "PARTITION BY", "PRIMARY KEY", "TTL", "index_granularity", "FullRefresh"} {
			require.Contains(e, differences, phrase)
		}
		e.ExpectRows(engineAndKeyQuery, "MergeTree|id")

		declared.FullRefresh = true
		e.Declare(declared, row)
		e.ExpectRows("SELECT count() FROM t", "2")
		e.Commit()
		e.ExpectRows("SELECT count() FROM t", "1")
		e.ExpectRows(engineAndKeyQuery, "MergeTree|`the day`, intHash32(id)")

		upsert := newTable(chsink.Upsert{})
		upsert.FullRefresh, upsert.Layout.DropUndeclared = true, true
		e.Load(upsert, `[{"id":1,"v":"a"}]`, `[{"id":1,"v":"b"}]`)
		e.ExpectRows(engineAndKeyQuery, "ReplacingMergeTree|id")
		e.ExpectRows("SELECT * FROM t FINAL", "1|b")
	})
}

func TestLayoutValidatedBeforeDDL(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		name := e.DB.Name + "_never"
		e.Sink = e.OpenSink(WithParams(e.DSN, "database="+name))
		for phrase, layout := range map[string]chsink.Layout{
			"one replica":       {Engine: "ReplicatedMergeTree('/a', 'b')"},
			"is not one of":     {Engine: "Memory"},
			"nothing else":      {Engine: "SummingMergeTree(id) ORDER BY id"},
			"collapse":          {Engine: "ReplacingMergeTree"},
			"not a field":       {OrderBy: []string{"nope"}},
			"not a prefix":      {OrderBy: []string{"id", "v"}, PrimaryKey: []string{"v"}},
			"semicolon":         {PartitionBy: "id; DROP TABLE x"},
			"did not open":      {OrderBy: []string{"id) SETTINGS (x"}},
			"clause SETTINGS":   {TTL: "at SETTINGS a = 1"},
			"plain name":        {Settings: map[string]any{"a = 1, b": 1}},
			"number or bool":    {Settings: map[string]any{"a": []int{1}}},
			"cannot parse":      {PartitionBy: "id +"},
			"bracket is not cl": {PartitionBy: "toYYYYMM(at"},
		} {
			e.RequireDeclareError(chsink.Table{Name: "t", Schema: eventSchema, Layout: layout}, chsink.ErrInvalidTable, phrase)
		}
		for phrase, column := range map[string]chsink.Column{
			".Type": {Type: "Int8) ENGINE = Log --"}, ".Codec": {Codec: "ZSTD), x Int8 CODEC(LZ4"}, ".Default": {Default: "1, x Int8"},
			".Encoding": {Encoding: "rot13"}, "Array": {Type: "Array(Int8)"},
		} {
			e.RequireDeclareError(chsink.Table{Name: "t", Schema: eventSchema, Columns: map[string]chsink.Column{"id": column}}, chsink.ErrInvalidTable, phrase)
		}
		upsert := newTable(chsink.Upsert{})
		upsert.Layout.OrderBy = []string{"id", "v"}
		e.RequireDeclareError(upsert, chsink.ErrInvalidTable, "sorting key")
		e.RequireDeclareError(chsink.Table{Name: strings.Repeat("é", 40), Schema: eventSchema}, chsink.ErrInvalidTable, "shorten")
		e.ExpectRows("EXISTS DATABASE "+name, "0")
	})
}

func TestUpsertPartitionedOutsideItsKey(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := chsink.Table{
			Name: "t", Schema: NewSchema(RequiredField("id", Int64), RequiredField("n", Int64)), PrimaryKey: []string{"id"},
			Mode: chsink.Upsert{}, Layout: chsink.Layout{PartitionBy: "n"},
		}
		e.RequireDeclareError(declared, chsink.ErrInvalidTable, "Version", "Merge")
		declared.Mode = chsink.Upsert{Version: "n"}
		require.Contains(e, JoinMessages(e.Load(declared).Warnings, chsink.WarnPartitionOutsideKey), "Merge")
	})
}

func TestReplaceDefinitionLostAndKeepLayout(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec(`CREATE TABLE t (id Int64 CODEC(Delta, ZSTD), v Nullable(String) COMMENT 'c', at DateTime DEFAULT now(), INDEX by_v v TYPE bloom_filter,
			PROJECTION counts (SELECT v, count() GROUP BY v)) PARTITION BY id % 2 ORDER BY id TTL at + INTERVAL 1 YEAR SETTINGS index_granularity = 64 COMMENT 'mine'`)
		before := e.Exec("SHOW CREATE TABLE t")
		require.Empty(e, e.Load(newTable(chsink.Replace{KeepLayout: true}), `[{"id":1,"v":"a"}]`).Warnings)
		require.Equal(e, before, e.Exec("SHOW CREATE TABLE t"))
		e.ExpectRows("SELECT id, v FROM t", "1|a")

		dropping := newTable(chsink.Replace{})
		dropping.Layout.DropUndeclared = true
		lost := JoinMessages(e.Load(dropping).Warnings, chsink.WarnDefinitionLost)
		for _, phrase := range []string{"CODEC", "comment on `v`", "one's comment;", "column `at`", "INDEX by_v", "PROJECTION counts", "PARTITION BY", "TTL", "index_granularity"} {
			require.Contains(e, lost, phrase)
		}
		e.ExpectColumns("t", "id|Int64", "v|Nullable(String)")
	})
}

func TestPrimaryKeyNullableListElements(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		keyed := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("path", arrow.ListOf(Int32))), PrimaryKey: []string{"path"}}
		e.RequireDeclareError(keyed, chsink.ErrInvalidTable, "Array(Nullable(Int32))", "without Nullable")
		keyed.Columns = map[string]chsink.Column{"path": {Type: "Array(Int32)"}}
		e.Load(keyed, `[{"path": [1, 2]}]`)
		e.ExpectRows("SELECT path FROM t", "[1,2]")
	})
}

func TestReplaceKeepsMaterializedView(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Load(newTable(nil))
		e.Exec("CREATE MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY id AS SELECT id FROM t")
		bypassing := newTable(chsink.Replace{})
		bypassing.BypassViews = true
		require.Contains(e, JoinMessages(e.Load(bypassing, `[{"id":1}]`).Warnings, chsink.WarnViewBypassed), "mv")
		require.Contains(e, JoinMessages(e.Load(newTable(nil), `[{"id":2}]`).Warnings, chsink.WarnNoDeduplication), ".inner_id.")
		e.ExpectRows("SELECT id FROM mv", "2")
		declared := newTable(chsink.Replace{})
		declared.Name = "mv"
		e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, "MaterializedView")
	})
}

func TestWriteHundredsOfPartitions(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newTable(nil)
		declared.Layout.PartitionBy = "id"
		var rows []string
		for id := range 300 {
			rows = append(rows, fmt.Sprintf(`{"id":%d}`, id))
		}
		e.Load(declared, "["+strings.Join(rows, ",")+"]")
		e.ExpectRows("SELECT count(), uniqExact(_partition_id) FROM t", "300|300")
	})
}

func TestPlanChangesNothing(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		formatPlan := func(declared chsink.Table) string {
			p, err := e.Sink.Plan(e.Context(), declared)
			require.NoError(e, err)
			return strings.ReplaceAll(p.String(), "`"+e.DB.Name+"`.", "")
		}
		require.Contains(e, formatPlan(newTable(chsink.Replace{})), "CREATE TABLE IF NOT EXISTS `__chsink_stage_<hex>` (`id` Int64")
		created, err := e.Sink.Plan(e.Context(), newTable(nil))
		require.NoError(e, err)
		e.ExpectTables()
		e.Exec(created.Statements...)
		require.Equal(e, "-- nothing to change\n", formatPlan(newTable(nil)))

		changed := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), RequiredField("n", Int32)), OnSchemaChange: chsink.SyncColumns}
		changed.Layout.PartitionBy = "id % 2"
		require.Equal(e, "-- warning layout_differs: the table keeps its PARTITION BY [] though the layout states [id % 2]; "+
			"state the table's own; or set FullRefresh for one run that starts with this schema, which rebuilds the table and discards all its stored rows\n"+
			"ALTER TABLE `t` ADD COLUMN IF NOT EXISTS `n` Nullable(Int32), DROP COLUMN IF EXISTS `v`;\n", formatPlan(changed))
		e.ExpectColumns("t", "id|Int64", "v|Nullable(String)")
	})
}
