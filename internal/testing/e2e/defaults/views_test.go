package defaults_test

import (
	"context"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// createTableWithView creates t with one row, and the view mv, which copies id and v into target.
func createTableWithView(e *Env, engine string) {
	e.Exec("CREATE TABLE t (id Int64, v String, other Nullable(Int8)) ENGINE = "+engine+" ORDER BY id", "INSERT INTO t (id, v) VALUES (1, 'a')",
		"CREATE TABLE target (id Int64, v String) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100",
		"CREATE MATERIALIZED VIEW mv TO target AS SELECT id, v FROM t")
}

func TestStagedChangeRequiresBypassViews(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTableWithView(e, "MergeTree")
		refreshing := newTable(nil)
		refreshing.FullRefresh = true
		phrases := []string{"`mv`", "BypassViews", "Append and Upsert"}
		for _, table := range []chsink.Table{
			newTable(chsink.Merge{}), newTable(chsink.Append{Atomic: true}), newTable(chsink.DeleteInsert{}), newTable(chsink.Window{Column: "id", Start: 0, End: 9}),
			newTable(chsink.Replace{}), refreshing,
		} {
			e.RequireDeclareError(table, chsink.ErrSchemaMismatch, phrases...)
			require.NoError(e, e.Sink.Abort(e.Context()))
			table.BypassViews = true
			require.Contains(e, JoinMessages(e.Load(table, `[{"id":2,"v":"b"}]`).Warnings, chsink.WarnViewBypassed), "`mv`")
		}
		_, err := e.Sink.Materialize(e.Context(), newTable(nil), "SELECT 3 AS id, 'c' AS v")
		requireError(e, err, chsink.ErrSchemaMismatch, phrases...)
		_, err = e.Sink.Stream(e.Context(), "s", newTable(chsink.Merge{}))
		requireError(e, err, chsink.ErrSchemaMismatch, phrases...)
		_, err = e.Sink.Delete(e.Context(), "t", "id = ?", 2)
		requireError(e, err, chsink.ErrSchemaMismatch, append(phrases, "DeleteRows")...)
		e.ExpectRows("SELECT id FROM t", "2")

		result, err := e.Sink.DeleteRows(e.Context(), chsink.Table{Name: "t", BypassViews: true}, "id = ?", 2)
		require.NoError(e, err)
		require.EqualValues(e, 1, result.Tables[0].Deleted)
		e.ExpectRows("SELECT count() FROM target", "0")
	})
}

func TestCommitFindsViewCreatedDuringRun(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Load(newTable(nil), `[{"id":1}]`)
		for _, mode := range []chsink.Mode{chsink.Replace{}, chsink.Merge{}, chsink.Append{Atomic: true}} {
			e.Declare(newTable(mode), `[{"id":2}]`)
			e.Exec("CREATE MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY id AS SELECT id FROM t")
			_, err := e.Sink.Commit(e.Context())
			requireError(e, err, chsink.ErrSchemaMismatch, "BypassViews")
			require.NoError(e, e.Sink.Abort(e.Context()))
			e.Exec("DROP VIEW mv")
		}
		e.ExpectRows("SELECT id FROM t", "1")
	})
}

func TestRefreshableAndPlainViewsAllowStagedChange(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Load(newTable(chsink.Merge{}))
		e.Exec("CREATE MATERIALIZED VIEW refreshed REFRESH EVERY 1 YEAR ENGINE = MergeTree ORDER BY id EMPTY AS SELECT id FROM t", "CREATE VIEW plain AS SELECT id FROM t")
		require.Empty(e, e.Load(newTable(chsink.Merge{}), `[{"id":1}]`).Warnings)
		e.ExpectRows("SELECT id FROM plain", "1")
	})
}

func TestStreamTruncateRequiresBypassViews(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTableWithView(e, "ReplacingMergeTree")
		table := newTable(chsink.Upsert{})
		stream, err := e.Sink.Stream(e.Context(), "s", table)
		require.NoError(e, err)
		requireError(e, stream.Truncate(e.Context(), "t"), chsink.ErrSchemaMismatch, "BypassViews")
		require.NoError(e, stream.Close())

		table.BypassViews = true
		stream, err = e.Sink.Stream(e.Context(), "s", table)
		require.NoError(e, err)
		require.NoError(e, stream.Truncate(e.Context(), "t"))
		_, err = stream.Commit(e.Context(), "1")
		require.NoError(e, err)
		e.ExpectRows("SELECT count() FROM t", "0")
	})
}

func TestStreamFinishesRecordedCommitWithView(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := newTable(chsink.Merge{})
		e.Load(table, `[{"id":1,"v":"a"}]`)
		proxied, proxy := e.OpenProxiedSink(chsink.WithRetry(0, 0))
		stream, err := proxied.Sink.Stream(e.Context(), "s", table)
		require.NoError(e, err)
		require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(table.Schema, `[{"id":1,"v":"b"}]`)))
		proxy.FailAlways("REPLACE PARTITION", faultproxy.Drop)
		proxy.FailAlways("EXCHANGE", faultproxy.Drop)
		_, err = stream.Commit(e.Context(), "1")
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		require.NoError(e, stream.Close())

		e.Exec("CREATE MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY id AS SELECT id FROM t")
		_, err = e.Sink.Stream(e.Context(), "s", table)
		requireError(e, err, chsink.ErrSchemaMismatch, "BypassViews")
		e.ExpectRows("SELECT v FROM t", "b")
	})
}

func TestColumnReadByViewStaysNonNullable(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTableWithView(e, "ReplacingMergeTree")
		requireBadRow := func(err error) {
			e.Helper()
			invalid := chsink.ValueErrors(err)
			require.Len(e, invalid, 1, err)
			require.Equal(e, "v", invalid[0].Column)
			require.ErrorContains(e, invalid[0], "`mv`")
			e.ExpectColumns("t", "id|Int64", "v|String", "other|Nullable(Int8)")
		}
		for _, mode := range []chsink.Mode{chsink.Upsert{}, chsink.Merge{}, chsink.Replace{}} {
			table := newTable(mode)
			table.BypassViews = true
			requireBadRow(tryLoad(e, table, `[{"id":2}]`))
			_, err := e.Sink.Materialize(e.Context(), table, "SELECT toInt64(2) AS id, CAST(NULL, 'Nullable(String)') AS v")
			requireBadRow(err)
		}
		table := newTable(chsink.Upsert{})
		table.OnReject = func(context.Context, arrow.RecordBatch, []*chsink.ValueError) error { return nil }
		stream, err := e.Sink.Stream(e.Context(), "s", table)
		require.NoError(e, err)
		require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(table.Schema, `[{"id":2},{"id":3,"v":"c"}]`)))
		result, err := stream.Commit(e.Context(), "1")
		require.NoError(e, err)
		require.EqualValues(e, 1, result.Tables[0].Rejected)
		e.ExpectRows("SELECT id, v FROM target", "3|c")
	})
}

func TestColumnReadByViewIsNotWidenedOrDropped(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, n Int32, unread Int32) ENGINE = MergeTree ORDER BY id",
			"CREATE MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY id AS SELECT id, n FROM t")
		table := chsink.Table{Name: "t", PrimaryKey: []string{"id"}, Mode: chsink.Merge{}, OnSchemaChange: chsink.SyncColumns, BypassViews: true}
		table.Schema = NewSchema(RequiredField("id", Int64), RequiredField("n", Int64))
		e.RequireDeclareError(table, chsink.ErrSchemaMismatch, `"n" would have to become Int64`, "`mv`")
		table.Schema = NewSchema(RequiredField("id", Int64))
		e.RequireDeclareError(table, chsink.ErrSchemaMismatch, `"n" would have to be dropped`)
		table.Schema = NewSchema(RequiredField("id", Int64), RequiredField("n", Int32), RequiredField("unread", Int64))
		e.Load(table)
		e.ExpectColumns("t", "id|Int64", "n|Int32", "unread|Int64")
	})
}

func TestRebuildKeepsColumnsReadByView(t *testing.T) {
	t.Parallel()
	for name, table := range map[string]chsink.Table{
		"drop":   {Schema: NewSchema(RequiredField("id", Int64))},
		"rename": {Schema: NewSchema(RequiredField("id", Int64), NullableField("w", String)), Columns: map[string]chsink.Column{"w": {RenamedFrom: "v"}}},
	} {
		runCase(t, name, func(e *Env) {
			createTableWithView(e, "MergeTree")
			table.Name, table.Mode, table.BypassViews = "t", chsink.Replace{}, true
			requireError(e, tryLoad(e, table, `[]`), chsink.ErrSchemaMismatch, "mv")
			_, err := e.DB.Query(e.Context(), "INSERT INTO t (id) VALUES (9)")
			assert.NoError(e, err)
		})
	}
	runCase(t, "nullable", func(e *Env) {
		createTableWithView(e, "MergeTree")
		table := newTable(chsink.Replace{})
		table.BypassViews, table.Layout.DropUndeclared = true, true
		e.Load(table)
		e.ExpectColumns("t", "id|Int64", "v|String")
	})
	runCase(t, "widen", func(e *Env) {
		e.Exec("CREATE TABLE t (id Int32) ENGINE = MergeTree ORDER BY id", "CREATE MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY id AS SELECT id FROM t")
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64)), Mode: chsink.Replace{}, BypassViews: true}
		requireError(e, tryLoad(e, table, `[{"id":1}]`), chsink.ErrSchemaMismatch, "mv")
		e.ExpectColumns("t", "id|Int32")
	})
}

func TestColumnReadByOtherViewKindsStaysNonNullable(t *testing.T) {
	t.Parallel()
	for name, view := range map[string]string{
		"asterisk_argument": "MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY id AS SELECT id, cityHash64(*) AS row_hash FROM t",
		"join":              "MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY id AS SELECT s.id AS id, t.v AS v FROM s JOIN t ON s.id = t.id",
		"plain_view":        "VIEW plain AS SELECT id, v FROM t",
	} {
		runCase(t, name, func(e *Env) {
			e.Exec("CREATE TABLE t (id Int64, v String) ENGINE = MergeTree ORDER BY id", "CREATE TABLE s (id Int64) ENGINE = MergeTree ORDER BY id", "CREATE "+view)
			require.NoError(e, tryLoad(e, newTable(nil), `[{"id":2,"v":"a"}]`))
			e.ExpectColumns("t", "id|Int64", "v|String")
		})
	}
}
