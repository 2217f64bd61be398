package pipeline_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestCloneIsCompleteAndIndependent(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v String CODEC(ZSTD(2)), r UInt32 MATERIALIZED rand(), INDEX i v TYPE set(9)) "+
			"ENGINE = ReplacingMergeTree PARTITION BY id % 2 ORDER BY id SETTINGS index_granularity = 64", "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
		require.NoError(e, e.Sink.Clone(e.Context(), "t", "t`2"))
		e.ExpectRows("SELECT count(), uniqExact(substring(create_table_query, position(create_table_query, ' ('))) FROM system.tables WHERE database = currentDatabase()", "2|1")
		e.ExpectRows("SELECT count(), uniqExact(hash_of_all_files) FROM system.parts WHERE database = currentDatabase() AND active AND NOT startsWith(table, '__')", "4|2")
		rows := e.Exec("SELECT *, r FROM t ORDER BY id")

		require.ErrorIs(e, e.Sink.Clone(e.Context(), "t", "t`2"), chsink.ErrConflict)
		require.ErrorIs(e, e.Sink.Clone(e.Context(), "t", "t"), chsink.ErrConflict)
		require.ErrorIs(e, e.Sink.Clone(e.Context(), "t", ""), chsink.ErrInvalidTable)
		e.Exec("DROP TABLE t SYNC")
		require.Equal(e, rows, e.Exec("SELECT *, r FROM "+getFromClause(e, "t`2")+" ORDER BY id"))
		require.ErrorIs(e, e.Sink.Clone(e.Context(), "t", "u"), chsink.ErrUnknownTable)
		e.Exec("CREATE TABLE t (id Int8) ENGINE = Memory")
		require.ErrorIs(e, e.Sink.Clone(e.Context(), "t", "u"), chsink.ErrSchemaMismatch)
		e.ExpectTables("t", "t`2")
	})
}

func TestCreateViewReplacesOnlyViews(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Load(itemTable, `[{"id":1}]`)
		require.NoError(e, e.Sink.CreateView(e.Context(), "v", "SELECT id FROM t"))
		require.NoError(e, e.Sink.CreateView(e.Context(), "v", "SELECT id + 1 AS next FROM t;"))
		require.ErrorIs(e, e.Sink.CreateView(e.Context(), "t", "SELECT 1"), chsink.ErrSchemaMismatch)
		e.ExpectRows("SELECT id, next FROM "+getFromClause(e, "t")+", "+getFromClause(e, "v"), "1|2")
		_, err := e.Sink.From(e.Context(), "missing")
		require.ErrorIs(e, err, chsink.ErrUnknownTable)
	})
}

func TestFromResolvesMaterializedViewTarget(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int8) ENGINE = Null", "CREATE TABLE plain (id Int8) ENGINE = MergeTree ORDER BY id",
			"CREATE MATERIALIZED VIEW every TO plain AS SELECT id FROM t",
			"CREATE MATERIALIZED VIEW newest ENGINE = ReplacingMergeTree ORDER BY id AS SELECT id FROM t",
			"INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (1), (2)")
		e.ExpectRows("SELECT count() FROM "+getFromClause(e, "every"), "3")
		e.ExpectRows("SELECT count() FROM "+getFromClause(e, "newest"), "2")
	})
}

func TestCreateFunctionPrefixesDatabaseName(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for body, expected := range map[string]string{"`a b` + c": "5", "`a b` * c -- the area": "6"} {
			name, err := e.Sink.CreateFunction(e.Context(), "f", []string{"a b", "c"}, body)
			require.NoError(e, err)
			require.Equal(e, e.DB.Name+"__f", name)
			e.ExpectRows("SELECT "+name+"(2, 3)", expected)
		}
		name, err := e.Sink.CreateFunction(e.Context(), "f", nil, "42")
		require.NoError(e, err)
		_, err = e.Sink.CreateFunction(e.Context(), "f", nil, " ")
		require.ErrorContains(e, err, "empty")
		e.ExpectRows("SELECT "+name+"()", "42")
		e.Exec("DROP FUNCTION " + name)
	})
}

func TestPingAndCheckDSNCreateNothing(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		require.NoError(e, chsink.CheckDSN("clickhouse://u:secret@127.0.0.1:0/d"))
		for _, dsn := range []string{"postgres://u:secret@h/d", "http://u:secret@h/d?async_insert=1", "clickhouse://u:secret@h?compress=gzip"} {
			err := chsink.CheckDSN(dsn)
			require.Error(e, err)
			require.NotContains(e, err.Error(), "secret")
		}
		absent := strings.Replace(e.DSN, e.DB.Name, e.DB.Name+"_new", 1)
		require.NoError(e, chsink.Ping(e.Context(), absent))
		require.ErrorContains(e, chsink.Ping(e.Context(), WithParams(absent, "max_thredas=1")), "max_thredas")
		e.ExpectRows("EXISTS DATABASE "+e.DB.Name+"_new", "0")

		e.Cleanup(func() { e.Exec("DROP DATABASE " + e.DB.Name + "_new") })
		requireMaterialize(e.WithSink(e.OpenSink(absent)), newQueryTable(nil), "SELECT 1 AS id")
		e.ExpectRows("SELECT id FROM "+e.DB.Name+"_new.t", "1")
	})
}
