package rewrite_test

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var (
	noXCheck    = chsink.Check{Name: "no x", Query: "SELECT id, v FROM candidate WHERE v = 'x' ORDER BY id; -- a comment"}
	uniqueCheck = chsink.Check{Name: "unique", Query: "SELECT id FROM candidate GROUP BY id HAVING count() > 1"}
	// allowedCheck fails until the table named allowed has a row.
	allowedCheck = chsink.Check{Name: "allowed", Query: "SELECT 1 WHERE (SELECT count() FROM allowed) = 0"}
)

func newCheckedTable(mode chsink.Mode, checks ...chsink.Check) chsink.Table {
	t := newTable(mode)
	t.Checks = checks
	return t
}

// extractCandidateName returns the FROM clause for the candidate from the message of a failed check.
func extractCandidateName(e *Env, err error) string {
	e.Helper()
	require.ErrorIs(e, err, chsink.ErrCheckFailed)
	from := regexp.MustCompile("read the candidate FROM ([^;]+)").FindStringSubmatch(err.Error())
	require.NotNil(e, from, err)
	return from[1]
}

func TestChecksCandidateEqualsPublishedTable(t *testing.T) {
	SkipUnlessLong(t)
	type run struct {
		mode          chsink.Mode
		storage, rows string
		stream, view  bool
		truncate      bool
	}
	const replacing = "ReplacingMergeTree ORDER BY id"
	runCases(t, map[string]run{
		"one partition":    {mode: chsink.Merge{}, storage: partitionedStorage, rows: `[{"id":2,"p":1}]`},
		"new column":       {mode: chsink.Merge{}, storage: partitionedStorage, rows: samePartitionRow},
		"two partitions":   {mode: chsink.Merge{}, storage: partitionedStorage, rows: movedRow},
		"new key":          {mode: chsink.DeleteInsert{}, storage: partitionedStorage, rows: `[{"id":9,"p":1}]`},
		"no change":        {mode: chsink.Merge{}, storage: partitionedStorage, rows: `[]`},
		"emptied":          {mode: chsink.Window{Column: "p", Start: 2, End: 3}, storage: partitionedStorage, rows: `[]`},
		"new table":        {mode: chsink.Merge{}, rows: samePartitionRow},
		"snapshot":         {mode: chsink.Snapshot{}, storage: partitionedStorage, rows: samePartitionRow},
		"replace":          {mode: chsink.Replace{}, storage: partitionedStorage, rows: samePartitionRow},
		"append":           {mode: chsink.Append{Atomic: true}, storage: partitionedStorage, rows: samePartitionRow},
		"streamed upsert":  {mode: chsink.Upsert{}, storage: replacing, rows: samePartitionRow, stream: true},
		"upsert with view": {mode: chsink.Upsert{}, storage: replacing, rows: samePartitionRow, stream: true, view: true},
		"truncated":        {mode: chsink.Append{}, storage: partitionedStorage, rows: samePartitionRow, stream: true, truncate: true},
		"truncated, view":  {mode: chsink.Append{}, storage: partitionedStorage, rows: samePartitionRow, stream: true, truncate: true, view: true},
	}, func(e *Env, r run) {
		e.Exec("CREATE TABLE allowed (n UInt8) ENGINE = Memory")
		before := ""
		if r.storage != "" {
			createTable(e, r.mode, ", twice Int64 MATERIALIZED id * 2", r.storage+" SETTINGS non_replicated_deduplication_window = 100")
			before = e.Exec(insertInitialRows, rowsQuery)
		}
		if r.view {
			e.Exec("CREATE TABLE seen (id Int64) ENGINE = Null", "CREATE MATERIALIZED VIEW feeds TO seen AS SELECT id FROM t")
		}
		t := newCheckedTable(r.mode, allowedCheck)
		t.Schema = NewSchema(append(itemSchema.Fields(), NullableField("added", String))...)
		if r.storage == replacing {
			t.Layout = chsink.Layout{}
		}
		if r.rows != samePartitionRow { // a new column makes any rewrite an exchange
			t.Schema = itemSchema
		}
		commit := e.Sink.Commit
		if r.stream {
			t.BypassViews = r.truncate
			stream, err := e.Sink.Stream(e.Context(), "s", t)
			require.NoError(e, err)
			if r.truncate {
				require.NoError(e, stream.Truncate(e.Context(), "t"))
			}
			require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(t.Schema, r.rows)))
			commit = func(ctx context.Context) (chsink.Result, error) { return stream.Commit(ctx, "1") }
		} else {
			e.Declare(t, r.rows)
		}

		result, err := commit(e.Context())
		candidate := e.Exec("SELECT * FROM " + extractCandidateName(e, err) + " ORDER BY ALL")
		require.False(e, result.Tables[0].Published)
		if r.storage != "" {
			require.Equal(e, before, e.Exec(rowsQuery))
		}
		position, err := e.Sink.StreamPosition(e.Context(), "s")
		require.NoError(e, err)
		require.Empty(e, position)

		e.Exec("INSERT INTO allowed VALUES (1)")
		_, err = commit(e.Context())
		require.NoError(e, err)
		from, err := e.Sink.From(e.Context(), "t")
		require.NoError(e, err)
		require.Equal(e, e.Exec("SELECT * FROM "+from+" ORDER BY ALL"), candidate)
	})
}

func TestChecksFailurePublishesNoTable(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		createTable(e, nil, ", twice Int64 ALIAS id * 2", partitionedStorage)
		e.Exec("INSERT INTO t SELECT number, number % 3, 'x' FROM numbers(8)")
		first := newTable(chsink.Replace{})
		first.Name = "first"
		e.Declare(first, samePartitionRow)
		computed := chsink.Check{Name: "small", Query: "WITH large AS (SELECT twice FROM candidate WHERE id IN (SELECT max(id) FROM candidate)) SELECT * FROM large"}
		e.Declare(newCheckedTable(chsink.Merge{}, uniqueCheck, noXCheck, computed), `[{"id":1,"p":1,"v":"y"}]`)

		_, err := e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrCheckFailed)
		require.ErrorContains(e, err, `table "t": check failed:
- "no x" returned 7 rows: {"id":0,"v":"x"}, {"id":2,"v":"x"}, {"id":3,"v":"x"}, {"id":4,"v":"x"}, {"id":5,"v":"x"}, …
- "small" returned 1 row: {"twice":14}; the table is not published`)
		require.True(e, chsink.SafeToRetry(err))
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectTables("t")
		e.ExpectRows("SELECT count() FROM t WHERE v = 'x'", "8")
	})
}

func TestChecksRunAgainAfterConcurrentInsert(t *testing.T) {
	runCases(t, map[string]chsink.Mode{"merge": chsink.Merge{}, "append": chsink.Append{Atomic: true}}, func(e *Env, mode chsink.Mode) {
		createTable(e, mode, "", partitionedStorage)
		e.Exec(insertInitialRows)
		var once sync.Once
		e = e.WithSink(e.OpenSink(e.DSN, chsink.WithHooks(chsink.Hooks{DDL: func(event chsink.DDLEvent) {
			if strings.Contains(event.SQL, "__chsink_lock") { // the checks have passed by now
				once.Do(func() { e.Exec("INSERT INTO t VALUES (4, 3, 'duplicate')") })
			}
		}})))
		first := newTable(chsink.Replace{})
		first.Name = "first"
		e.Declare(first, samePartitionRow)
		e.Declare(newCheckedTable(mode, uniqueCheck), `[{"id":9,"p":1}]`)
		_, err := e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrCheckFailed)
		require.ErrorContains(e, err, `"unique" returned 1 row: {"id":4}`)
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectTables("t")
		e.ExpectRows("SELECT count() FROM t WHERE id = 9", "0")
	})
}

func TestChecksNotStarvedByContinuousInserts(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, "", partitionedStorage)
		e.Exec(insertInitialRows)
		previews := 0
		e = e.WithSink(e.OpenSink(e.DSN, chsink.WithHooks(chsink.Hooks{DDL: func(event chsink.DDLEvent) {
			if strings.Contains(event.SQL, "max_bytes_to_merge") {
				previews++
				e.Exec("INSERT INTO t VALUES (100, 3, 'other')")
			}
		}})))
		require.True(e, e.Load(newCheckedTable(chsink.Append{Atomic: true}, noXCheck), movedRow).Published)
		require.Equal(e, 4, previews)
		e.ExpectRows("SELECT countIf(v = 'y'), countIf(v = 'other') FROM t", "1|4")
	})
}

func TestChecksWithMaterialize(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		model := chsink.Table{Name: "t", PrimaryKey: []string{"id"}, Mode: chsink.Upsert{}, Checks: []chsink.Check{noXCheck, uniqueCheck}}
		for range 2 { // FINAL hides the first rows from the second run's check
			_, err := e.Sink.Materialize(e.Context(), model, "SELECT number AS id, 'a' AS v FROM numbers(2)")
			require.NoError(e, err)
		}
		_, err := e.Sink.Materialize(e.Context(), model, "SELECT toUInt64(1) AS id, 'x' AS v")
		require.ErrorIs(e, err, chsink.ErrCheckFailed)
		require.NotContains(e, err.Error(), "__chsink_", "the run is aborted, so the error must name no temporary table")
		e.ExpectRows("SELECT id, v FROM t FINAL ORDER BY id", "0|a", "1|a")
		e.ExpectTables("t")
	})
}

func TestChecksCandidateWithGlobalWithDisabled(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE candidate (id UInt64, v String) ENGINE = Memory")
		sink := e.OpenSink(WithParams(e.DSN, "enable_global_with_statement=0"))
		_, err := sink.Materialize(e.Context(), chsink.Table{Name: "t", Mode: chsink.Replace{}, Checks: []chsink.Check{noXCheck}}, "SELECT 1 AS id, 'x' AS v")
		require.ErrorIs(e, err, chsink.ErrCheckFailed)
	})
}

func TestChecksInvalidDeclarations(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.RequireDeclareError(newCheckedTable(chsink.Append{}, noXCheck), chsink.ErrInvalidTable, "Append{Atomic: true}")
		e.RequireDeclareError(newCheckedTable(chsink.Upsert{}, noXCheck), chsink.ErrInvalidTable, "use Merge")
		e.RequireDeclareError(newCheckedTable(chsink.Merge{}, noXCheck, noXCheck, chsink.Check{}), chsink.ErrInvalidTable, `two Checks are named "no x"`, "Checks[2] has no Name", "has no Query")
		e.RequireDeclareError(newCheckedTable(chsink.Merge{}, chsink.Check{Name: "bad", Query: "DROP TABLE t"}), chsink.ErrInvalidTable, `check "bad" must be one SELECT`)

		e.Declare(newCheckedTable(chsink.Merge{}, chsink.Check{Name: "typo", Query: "SELECT nope FROM candidate"}), samePartitionRow)
		_, err := e.Sink.Commit(e.Context())
		require.ErrorContains(e, err, `check "typo" could not run`)
		require.NotErrorIs(e, err, chsink.ErrCheckFailed)
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectTables()
	})
}
