package defaults_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

const fullDefinition = `(id Int64 COMMENT 'the key' CODEC(Delta, ZSTD), v String DEFAULT 'none' TTL at + INTERVAL 50 YEAR, at DateTime DEFAULT now(),
	twice Int64 MATERIALIZED id * 2, next Int64 ALIAS twice + 1, INDEX v v TYPE tokenbf_v1(256, 2, 0), CONSTRAINT positive CHECK id > 0,
	PROJECTION counts (SELECT v, count() GROUP BY v))
	ENGINE = MergeTree PARTITION BY id % 2 PRIMARY KEY (id, intHash32(id)) ORDER BY (id, intHash32(id), at) SAMPLE BY intHash32(id)
	TTL at + INTERVAL 60 YEAR SETTINGS index_granularity = 64, merge_with_ttl_timeout = 77, non_replicated_deduplication_window = 50000 COMMENT 'mine'`

func createFullTable(e *Env) {
	e.Exec("CREATE OR REPLACE TABLE t " + fullDefinition)
}

func TestRebuildInheritsUndeclaredDefinition(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, table := range []chsink.Table{{Mode: chsink.Replace{}}, {FullRefresh: true}} {
			createFullTable(e)
			expected := readDefinition(e)
			table.Name, table.Schema = "t", newTable(nil).Schema
			require.Empty(e, e.Load(table, `[{"id":1,"v":"a"}]`).Warnings)
			require.Equal(e, expected, readDefinition(e))
			e.ExpectRows("SELECT id, v, twice, next FROM t", "1|a|2|3")

			table.Schema = nil
			_, err := e.Sink.Materialize(e.Context(), table, "SELECT toInt64(2) AS id, 'b' AS v")
			require.NoError(e, err)
			require.Equal(e, expected, readDefinition(e))
		}
	})
}

func TestRebuildPrefersDeclaredDefinition(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createFullTable(e)
		table := newTable(chsink.Replace{}) // PrimaryKey determines the sorting key
		table.Layout = chsink.Layout{PartitionBy: "id % 3", Settings: map[string]any{"index_granularity": 128}}
		table.Columns = map[string]chsink.Column{"id": {Codec: "LZ4"}}
		require.Contains(e, JoinMessages(e.Load(table).Warnings, chsink.WarnDefinitionLost), "SAMPLE BY")
		definition := readDefinition(e)
		for _, phrase := range []string{"COMMENT 'the key' CODEC(LZ4)", "PARTITION BY id % 3 ORDER BY id TTL", "index_granularity = 128", "merge_with_ttl_timeout = 77", "PROJECTION"} {
			require.Contains(e, definition, phrase)
		}
	})
}

func TestRebuildWithDropUndeclared(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createFullTable(e)
		table := newTable(chsink.Replace{})
		table.Layout.DropUndeclared = true
		lost := JoinMessages(e.Load(table).Warnings, chsink.WarnDefinitionLost)
		for _, phrase := range []string{"CODEC", "comment on `id`", "one's comment;", "column `at`", "INDEX v", "PROJECTION counts", "CONSTRAINT", "PARTITION BY", "TTL", "index_granularity"} {
			require.Contains(e, lost, phrase)
		}
		require.Equal(e, "(`id` Int64, `v` Nullable(String)) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 50000, index_granularity = 8192", readDefinition(e))
	})
}

func TestRebuildDropsDependentsOfDroppedColumn(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec(`CREATE TABLE t (id Int64, v Nullable(String), old Int64, a Int64 MATERIALIZED old + 1, b Int64 ALIAS a + 1, pair Tuple(old Int8) DEFAULT tuple(1),
			INDEX by_b a TYPE minmax, INDEX by_member pair.old TYPE minmax, CONSTRAINT c CHECK old > 0, PROJECTION p (SELECT old, count() GROUP BY old))
			ENGINE = MergeTree PARTITION BY old ORDER BY (id, old)`)
		table := newTable(chsink.Replace{})
		table.PrimaryKey = nil
		lost := JoinMessages(e.Load(table, `[{"id":1}]`).Warnings, chsink.WarnDefinitionLost)
		for _, phrase := range []string{"column `old`", "column `a`", "column `b`", "INDEX by_b", "CONSTRAINT c", "PROJECTION p", "PARTITION BY old", "ORDER BY (id, old)"} {
			require.Contains(e, lost, phrase)
		}
		require.Contains(e, readDefinition(e), "INDEX by_member")
		e.ExpectColumns("t", "id|Int64", "v|Nullable(String)", "pair|Tuple(old Int8)")
	})
}

func TestRebuildKeepsTTL(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, definition := range []string{
			"(id Int64, v String, at DateTime) ENGINE = MergeTree ORDER BY id TTL at + INTERVAL 1 DAY",
			"(id Int64, v String TTL at + INTERVAL 1 DAY, at DateTime) ENGINE = MergeTree ORDER BY id",
			"(id Int64, v String, at DateTime, day Date MATERIALIZED at) ENGINE = MergeTree ORDER BY id TTL day + 1",
		} {
			e.Exec("CREATE OR REPLACE TABLE t " + definition)
			table := newTable(chsink.Replace{})
			e.RequireDeclareError(table, chsink.ErrSchemaMismatch, "TTL", "DropUndeclared")
			table.Layout.DropUndeclared = true
			e.Load(table)
			require.NotContains(e, readDefinition(e), "TTL")
		}
	})
}

func TestRebuildFollowsRenamedColumn(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, mail String CODEC(ZSTD(3)), INDEX mail mail TYPE bloom_filter) ENGINE = MergeTree PARTITION BY length(mail) ORDER BY id")
		table := newTable(chsink.Replace{})
		table.Columns = map[string]chsink.Column{"v": {RenamedFrom: "mail"}}
		require.Empty(e, e.Load(table, `[{"id":1,"v":"a"}]`).Warnings)
		require.Contains(e, readDefinition(e), "`v` String CODEC(ZSTD(3)), INDEX mail v TYPE bloom_filter GRANULARITY 1) ENGINE = MergeTree PARTITION BY length(v)")
		require.Len(e, chsink.ValueErrors(tryLoad(e, table, `[{"id":1}]`)), 1)
	})
}

func TestRebuildInheritsEngineOnlyWithItsSortingKey(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v String, version DateTime DEFAULT now()) ENGINE = ReplacingMergeTree(version) ORDER BY id")
		table := newTable(chsink.Replace{})
		require.Empty(e, e.Load(table, `[{"id":1,"v":"a"}]`).Warnings)
		require.Contains(e, readDefinition(e), "ENGINE = ReplacingMergeTree(version) ORDER BY id")

		table.Layout.OrderBy = []string{"v"}
		require.Contains(e, JoinMessages(e.Load(table, `[{"id":1,"v":"a"},{"id":2,"v":"a"}]`).Warnings, chsink.WarnDefinitionLost), "engine ReplacingMergeTree")
		e.ExpectRows("SELECT count() FROM t", "2")
	})
}

func TestFullRefreshChecksInheritedKeys(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v String) ENGINE = MergeTree PARTITION BY v ORDER BY id")
		table := newTable(chsink.Upsert{})
		table.FullRefresh = true
		e.RequireDeclareError(table, chsink.ErrSchemaMismatch, "PARTITION BY v", "DropUndeclared")
		table.Layout.PartitionBy = "tuple()"
		e.Load(table, `[{"id":1,"v":"a"},{"id":1,"v":"b"}]`)
		e.ExpectRows("SELECT v FROM t FINAL", "b")
	})
}

func TestRebuildKeepsDefinitionAddedDuringRun(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := newTable(chsink.Replace{})
		e.Load(table, `[{"id":1}]`)
		e.Declare(table, `[{"id":2}]`)
		e.Exec("ALTER TABLE t ADD INDEX by_v v TYPE bloom_filter")
		_, err := e.Sink.Commit(e.Context())
		requireError(e, err, chsink.ErrConflict, "INDEX by_v")
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.Load(table, `[{"id":2}]`)
		require.Contains(e, readDefinition(e), "INDEX by_v")
	})
}

func TestStagesUseStoragePolicyOfLiveTable(t *testing.T) {
	config := chtest.Config{XML: `<storage_configuration><disks><base><path>` + t.TempDir() + `/</path></base>
		<secure><type>encrypted</type><disk>base</disk><path>secure/</path><key>1234567812345678</key></secure></disks>
		<policies><secure><volumes><main><disk>secure</disk></main></volumes></secure></policies></storage_configuration>`}
	runOnPrivateServer(t, config, func(e *Env, _ *chtest.Server) {
		proxied, proxy := e.OpenProxiedSink()
		var stagesOnOtherDisks, stageCount atomic.Int64
		proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
			if strings.HasPrefix(step.SQL, "DROP") || strings.HasPrefix(step.SQL, "EXCHANGE") {
				counts, _ := e.DB.Rows(context.Background(), `SELECT count(), countIf(NOT endsWith(storage_policy, 'secure')) FROM system.tables
					WHERE database = currentDatabase() AND startsWith(name, '__chsink_stage') AND endsWith(engine, 'MergeTree')`)
				for _, row := range counts {
					stageCount.Add(int64(row[0].(int)))
					stagesOnOtherDisks.Add(int64(row[1].(int)))
				}
			}
			return faultproxy.None
		})
		setting := map[string]string{"native": "storage_policy", "http": "disk"}[e.Protocol]
		e.Exec("CREATE TABLE t (id Int64, v Nullable(String)) ENGINE = MergeTree ORDER BY id SETTINGS " + setting + " = 'secure'")
		dropping, refreshing := newTable(chsink.Replace{}), newTable(chsink.Snapshot{})
		dropping.Layout.DropUndeclared, refreshing.FullRefresh = true, true
		for _, table := range []chsink.Table{newTable(chsink.Replace{}), dropping, newTable(chsink.Merge{}), newTable(chsink.Append{Atomic: true}), refreshing, newTable(chsink.Snapshot{})} {
			proxied.Load(table, `[{"id":1,"v":"a"}]`)
			e.ExpectRows("SELECT DISTINCT disk_name FROM system.parts WHERE database = currentDatabase() AND table = 't' AND active", "secure")
		}
		_, err := proxied.Sink.Materialize(e.Context(), newTable(chsink.Replace{}), "SELECT '1' AS id, 'a' AS v")
		require.NoError(e, err)
		_, err = proxied.Sink.Delete(e.Context(), "t", "id = 1")
		require.NoError(e, err)
		require.Positive(e, stageCount.Load())
		require.Zero(e, stagesOnOtherDisks.Load())

		dropping.Layout.Settings = map[string]any{"storage_policy": "default"}
		e.Load(dropping)
		e.ExpectRows("SELECT storage_policy FROM system.tables WHERE database = currentDatabase() AND name = 't'", "default")
	})
}

func TestEnsureSchemaFailsOnMaskedSecret(t *testing.T) {
	t.Parallel()
	const expression = "hex(HMAC('sha256', v, 'topsecretkey'))"
	const rows = `[{"id":1,"v":"b"},{"id":4,"v":"b"}]`
	for _, c := range []struct {
		name, defaultKind string
		mode              chsink.Mode
		isStream          bool
	}{
		{"replace", "MATERIALIZED", chsink.Replace{}, false},
		{"merge", "DEFAULT", chsink.Merge{}, false},
		{"stream_append", "MATERIALIZED", chsink.Append{}, true},
		{"stream_merge", "MATERIALIZED", chsink.Merge{}, true},
	} {
		runCase(t, c.name, func(e *Env) {
			e.Exec("CREATE TABLE t (id Int64, v String, h String "+c.defaultKind+" "+expression+") ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id",
				"INSERT INTO t (id, v) VALUES (1, 'a'), (2, 'a')")
			table := newTable(c.mode)
			if c.isStream {
				_, err := e.Sink.Stream(e.Context(), "s", table)
				requireError(e, err, chsink.ErrSchemaMismatch, "HIDDEN")
			} else {
				requireError(e, tryLoad(e, table, rows), chsink.ErrSchemaMismatch, "HIDDEN")
			}
			e.Exec("INSERT INTO t (id, v) VALUES (7, 'c')")
			assert.Equal(e, "[]", e.Exec("SELECT arraySort(groupArray(id)) FROM t WHERE h != "+expression))
		})
	}
	runCase(t, "encrypt", func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v String, h String MATERIALIZED encrypt('aes-128-ecb', v, '1234567812345678')) ENGINE = MergeTree ORDER BY id")
		requireError(e, tryLoad(e, newTable(chsink.Replace{}), rows), chsink.ErrSchemaMismatch, "HIDDEN")
	})
}

func TestRebuildKeepsColumnDetails(t *testing.T) {
	t.Parallel()
	runCase(t, "column_order", func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, source String DEFAULT 'api', v String) ENGINE = MergeTree ORDER BY id")
		e.Load(newTable(chsink.Replace{}))
		e.Exec("INSERT INTO t VALUES (1, 'web', 'text')")
		e.ExpectRows("SELECT source, v FROM t", "web|text")
	})
	runCase(t, "time_zone", func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, at DateTime('Asia/Tokyo'), day Date MATERIALIZED toDate(at)) ENGINE = MergeTree ORDER BY id")
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), RequiredField("at", TimestampMillis)), Mode: chsink.Replace{}}
		e.Load(table, `[{"id":1,"at":"2026-01-01T20:00:00Z"}]`)
		e.ExpectRows("SELECT day FROM t", "2026-01-02")
	})
	runCase(t, "lambda_parameter", func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v String, x Int8, h Array(String) MATERIALIZED arrayMap(x -> upper(x), [v])) ENGINE = MergeTree ORDER BY id")
		e.Load(newTable(chsink.Replace{}))
		assert.Contains(e, readDefinition(e), "MATERIALIZED")
	})
}
