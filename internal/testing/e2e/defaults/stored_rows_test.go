package defaults_test

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/records"
)

func TestCommitKeepsRowsOfLazilyLoadedTable(t *testing.T) {
	t.Parallel()
	server := startServer(t, chtest.Config{})
	require.NoError(t, server.Database("default").Exec(t.Context(), `CREATE DATABASE lazy ENGINE = Atomic SETTINGS lazy_load_tables = 1;
		CREATE TABLE lazy.t (id Int64, v Nullable(String)) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id;
		INSERT INTO lazy.t VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')`))
	const rows = `[{"id":1,"v":"x"},{"id":2,"v":"y"}]`
	var e *Env
	for _, protocol := range Protocols {
		require.NoError(t, server.Restart(t.Context()))
		e = NewEnv(t, server.Database("lazy"), protocol)
		for _, mode := range []chsink.Mode{chsink.Merge{}, chsink.DeleteInsert{}, chsink.Window{Column: "id", Start: 1, End: 3}, chsink.Append{Atomic: true}} {
			requireError(t, tryLoad(e, newTable(mode), rows), chsink.ErrUnsupportedServer, "lazy_load_tables", "DETACH TABLE `lazy`.`t`")
		}
		_, err := e.Sink.Delete(t.Context(), "t", "id = 1")
		require.ErrorIs(t, err, chsink.ErrUnsupportedServer)
		e.ExpectRows("SELECT v FROM t ORDER BY id", "a", "b", "c", "d")
	}
	e.Exec("DETACH TABLE t", "ATTACH TABLE t")
	e.Load(newTable(chsink.Merge{}), rows)
	e.ExpectRows("SELECT v FROM t ORDER BY id", "x", "y", "c", "d")
}

func TestInsertSelectIsSynchronous(t *testing.T) {
	SkipWithout(t, QueryLog)
	RunOnOneProtocol(t, func(e *Env) {
		e = e.WithSink(e.OpenSink(e.DSN, chsink.WithHistory("", "history")))
		e.Load(newTable(chsink.Merge{}), `[{"id":1},{"id":2}]`)
		e.Load(newTable(chsink.Merge{}), `[{"id":1}]`)
		_, err := e.Sink.Materialize(e.Context(), chsink.Table{Name: "copy"}, "SELECT id FROM t")
		require.NoError(e, err)
		stream, err := e.Sink.Stream(e.Context(), "s")
		require.NoError(e, err)
		_, err = stream.Commit(e.Context(), "1")
		require.NoError(e, err)
		e.Exec("SYSTEM FLUSH LOGS query_log")
		e.ExpectRows(`SELECT count() >= 6, countIf(Settings['async_insert'] != '0') FROM system.query_log
			WHERE type = 'QueryFinish' AND query_kind = 'Insert' AND query LIKE '%SELECT%' AND has(databases, currentDatabase())`, "1|0")
	})
}

func TestNullableColumnKeepsValuesOfOlderRows(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for name, table := range map[string]chsink.Table{
			"append": {Mode: chsink.Append{}},
			"atomic": {Mode: chsink.Append{Atomic: true}},
			"merge":  {Mode: chsink.Merge{}},
		} {
			e.Exec("CREATE OR REPLACE TABLE t (id Int64) ENGINE = MergeTree ORDER BY id", "INSERT INTO t VALUES (1)",
				"ALTER TABLE t ADD COLUMN n Int64, ADD COLUMN s LowCardinality(String), ADD COLUMN d Int64 DEFAULT id + 1")
			table.Name, table.PrimaryKey = "t", []string{"id"}
			table.Schema = NewSchema(RequiredField("id", Int64), NullableField("n", Int64), NullableField("s", String), NullableField("d", Int64))
			require.NoError(e, tryLoad(e, table, `[{"id":2}]`), name)
			e.ExpectRows("SELECT toString(tuple(*)) FROM t ORDER BY id", "(1,0,'',2)", "(2,NULL,NULL,NULL)")
		}
	})
}

func TestWidenColumnsKeepsValuesOfOlderRows(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64) ENGINE = MergeTree ORDER BY id", "INSERT INTO t VALUES (1)",
			"ALTER TABLE t ADD COLUMN gone Int64, ADD COLUMN v String, ADD COLUMN pair Tuple(a Int64, b Int64)")
		table := newTable(nil)
		table.OnSchemaChange = chsink.WidenColumns
		table.Schema = NewSchema(RequiredField("id", Int64), RequiredField("v", String), RequiredField("pair", arrow.StructOf(RequiredField("a", Int64))))
		e.Load(table, `[{"id":2,"v":"x","pair":{"a":5}}]`)
		e.ExpectRows("SELECT toString(tuple(*)) FROM t ORDER BY id", "(1,0,'',(0,0))", "(2,NULL,'x',(5,NULL))")
	})
}

func TestNullableColumnDoesNotRecomputeMaterializedColumn(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64) ENGINE = MergeTree ORDER BY id", "INSERT INTO t VALUES (1)",
			"ALTER TABLE t ADD COLUMN v String, ADD COLUMN stamp Nullable(String) MATERIALIZED concat(v, toString(rand()))")
		require.Len(e, chsink.ValueErrors(tryLoad(e, newTable(nil), `[{"id":2}]`)), 1)
		e.ExpectRows("SELECT toTypeName(v) FROM t", "String")
	})
}

func TestNullableColumnWithoutGrantOnSystemTables(t *testing.T) {
	runOnPrivateServer(t, chtest.Config{Users: formatUser("loader", "SELECT, INSERT, ALTER TABLE ON native.*", "SELECT, INSERT, ALTER TABLE ON http.*")}, func(e *Env, _ *chtest.Server) {
		e.Exec("CREATE TABLE t (id Int64) ENGINE = MergeTree ORDER BY id", "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD COLUMN v String")
		connectAs(e, "loader").Load(newTable(nil), `[{"id":2}]`)
		e.ExpectRows("SELECT toString(tuple(*)) FROM t ORDER BY id", "(1,'')", "(2,NULL)")
	})
}

func TestCommitRemovesNothingIfEveryRowIsRejected(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Load(newTable(nil), `[{"id":1}]`)
		for _, table := range []chsink.Table{{Mode: chsink.Replace{}}, {Mode: chsink.Window{Column: "id", Start: 0, End: 9}}, {FullRefresh: true}} {
			table.Name, table.PrimaryKey, table.Schema = "t", []string{"id"}, NewSchema(NullableField("id", Int64), NullableField("v", String))
			table.OnReject = func(context.Context, arrow.RecordBatch, []*chsink.ValueError) error { return nil }
			require.ErrorContains(e, tryLoad(e, table, `[{"id":null},{"id":null}]`), "every row of the run was rejected")

			table.OnReject = nil
			e.Declare(table)
			require.Error(e, e.Write(table, `[{"id":null}]`))
			_, err := e.Sink.Commit(e.Context())
			require.ErrorContains(e, err, "every row of the run was rejected")
			e.ExpectRows("SELECT count() FROM t", "1")
			require.NoError(e, e.Write(table, `[{"id":2}]`))
			e.Commit()
			e.ExpectRows("SELECT id FROM t", "2")
		}
	})
}

func TestLoadRemovesNothingIfReaderSkipsEveryRow(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := newTable(chsink.Replace{})
		e.Load(table, `[{"id":1}]`)
		reader, err := records.JSON(strings.NewReader(`{"id":"x"}`), table.Schema, records.WithBadLines(func(*records.LineError) error { return nil }))
		require.NoError(e, err)
		defer reader.Release()
		_, err = e.Sink.Load(e.Context(), table, reader)
		require.ErrorContains(e, err, "every row of the run was rejected")
		e.ExpectRows("SELECT id FROM t", "1")
	})
}

func TestSnapshotWithDistantEndTime(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v Nullable(String), valid_from DateTime64(6, 'UTC'), valid_to Nullable(DateTime64(6, 'UTC'))) ENGINE = MergeTree ORDER BY id",
			"INSERT INTO t VALUES (1, 'a', '2020-01-01', '2021-01-01'), (1, 'b', '2021-01-01', '2100-01-01')")
		for _, mode := range []chsink.Snapshot{{}, {CloseMissing: true}} {
			requireError(e, tryLoad(e, newTable(mode), `[{"id":1,"v":"c"}]`), chsink.ErrSchemaMismatch, "2100-01-01", `NULL in "valid_to"`)
		}
		e.Exec("ALTER TABLE t UPDATE valid_to = NULL WHERE valid_to = '2100-01-01' SETTINGS mutations_sync = 1")
		e.Load(newTable(chsink.Snapshot{}), `[{"id":1,"v":"c"}]`)
		e.ExpectRows("SELECT v, valid_from <= now64(6) FROM t WHERE valid_to IS NULL", "c|1")
	})
}

func TestExchangeKeepsDetachedParts(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v Nullable(String)) ENGINE = MergeTree PARTITION BY id ORDER BY id", "INSERT INTO t (id) VALUES (1), (2), (3)", "ALTER TABLE t DETACH PARTITION 3")
		for _, mode := range []chsink.Mode{chsink.Merge{}, chsink.Replace{}} {
			requireError(e, tryLoad(e, newTable(mode), `[{"id":1},{"id":2}]`), chsink.ErrConflict, "detached part 3_")
		}
		e.Exec("ALTER TABLE t ATTACH PARTITION 3")
		e.Load(newTable(chsink.Merge{}), `[{"id":1},{"id":2}]`)
		e.ExpectRows("SELECT id FROM t ORDER BY id", "1", "2", "3")
	})
}

func TestRunReadsDefinitionOfLazilyLoadedTable(t *testing.T) {
	t.Parallel()
	server := startServer(t, chtest.Config{})
	require.NoError(t, server.Database("default").Exec(t.Context(), `CREATE DATABASE lazy ENGINE = Atomic SETTINGS lazy_load_tables = 1;
		CREATE TABLE lazy.t (id Int64, v Nullable(String)) ENGINE = MergeTree ORDER BY id COMMENT 'mine';
		CREATE TABLE lazy.parts (id Int64) ENGINE = MergeTree PARTITION BY id ORDER BY id;
		INSERT INTO lazy.parts VALUES (1), (2); ALTER TABLE lazy.parts DETACH PARTITION 1`))
	upserted := newTable(chsink.Upsert{})
	upserted.Name = "upserted"
	interruptJob(NewEnv(t, server.Database("lazy"), "http"), upserted, "id", `[{"id":5}]`)
	require.NoError(t, server.Restart(t.Context()))
	e := NewEnv(t, server.Database("lazy"), "http")

	table := newTable(chsink.Replace{})
	require.NoError(t, tryLoad(e, table, `[{"id":1}]`))
	assert.Contains(t, readDefinition(e), "COMMENT 'mine'")
	table.Name = "parts"
	assert.ErrorContains(t, tryLoad(e, table, `[{"id":2}]`), "lazy_load_tables", "the commit would destroy the detached part")
	_, _, err := chsink.Cursor[int64](e.Context(), e.Sink, "upserted", "id")
	assert.NoError(t, err)
}

func TestSyncColumnsKeepsDefaultsOfOlderRows(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		column    string
		fieldType arrow.DataType
	}{
		"date":            {"Date", Date},
		"decimal_default": {"Decimal(9, 2) DEFAULT id / 3", &arrow.Decimal128Type{Precision: 20, Scale: 4}},
	} {
		runCase(t, name, func(e *Env) {
			e.Exec("CREATE TABLE t (id Int64) ENGINE = MergeTree ORDER BY id", "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD COLUMN c "+c.column)
			expected := e.Exec("SELECT c FROM t")
			e.Load(chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), RequiredField("c", c.fieldType)), OnSchemaChange: chsink.SyncColumns})
			e.ExpectRows("SELECT c FROM t", expected)
		})
	}
}
