package defaults_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func readCursor(e *Env) (int64, error) {
	value, _, err := chsink.Cursor[int64](e.Context(), e.Sink, "t", "id")
	return value, err
}

func requireCursor(e *Env, expected int64) {
	e.Helper()
	value, err := readCursor(e)
	require.NoError(e, err)
	require.Equal(e, expected, value)
}

// interruptJob reads the cursor, stores rows, and then drops all requests, which simulates a killed process.
func interruptJob(e *Env, table chsink.Table, column, rows string) {
	e.Helper()
	job, proxy := e.OpenProxiedSink(chsink.WithRetry(0, 0))
	_, _, err := chsink.Cursor[string](e.Context(), job.Sink, table.Name, column)
	require.NoError(e, err)
	job.Declare(table, rows)
	require.NoError(e, job.Sink.Flush(e.Context()))
	proxy.FailAlways("", faultproxy.Drop)
}

func TestCursorAfterInterruptedUpsert(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		table := newTable(chsink.Upsert{})
		interruptJob(e, table, "id", `[{"id":2}]`)
		_, found, err := chsink.Cursor[int64](e.Context(), e.Sink, "t", "id")
		require.NoError(e, err)
		require.False(e, found)
		e.Load(table, `[{"id":1},{"id":2}]`)
		e.ExpectTables("t")

		interruptJob(e, table, "id", `[{"id":4}]`)
		interruptJob(e, table, "id", `[{"id":5}]`)
		_, err = e.Sink.Sweep(e.Context())
		require.NoError(e, err)
		requireCursor(e, 2)
		e.Load(table)
		requireCursor(e, 2)
		e.Load(newTable(chsink.Merge{}), `[{"id":3},{"id":4},{"id":5}]`)
		requireCursor(e, 5)
		e.ExpectTables("t")
	})
}

func TestCursorAfterInterruptedAppend(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("at", &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "Europe/Berlin"}))}
		const second = 1792891800123 // the second 02:30 on the day when daylight saving time ends in that zone
		e.Load(table, fmt.Sprintf(`[{"at":%d}]`, second))
		interruptJob(e, table, "at", fmt.Sprintf(`[{"at":%d}]`, second+2))
		_, _, err := chsink.Cursor[time.Time](e.Context(), e.Sink, "t", "at")
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)

		hint := regexp.MustCompile(`condition \[(.*)\],.*(DROP TABLE .*)`).FindStringSubmatch(err.Error())
		require.NotNil(e, hint, err)
		_, err = e.Sink.Delete(e.Context(), "t", hint[1])
		require.NoError(e, err)
		e.Exec(hint[2])
		value, _, err := chsink.Cursor[time.Time](e.Context(), e.Sink, "t", "at")
		require.NoError(e, err)
		require.EqualValues(e, second, value.UnixMilli())
	})
}

func TestCursorRecordOfLaterRunHasCurrentValue(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table, job := newTable(chsink.Upsert{}), e.WithSink(e.OpenSink(e.DSN))
		requireCursor(job, 0)
		job.Load(table, `[{"id":1}]`)
		job.Declare(table, `[{"id":3}]`)
		require.NoError(e, job.Sink.Flush(e.Context()))
		requireCursor(job, 3) // the cursor includes the rows of the sink's own open run
		require.NoError(e, job.Sink.Abort(e.Context()))
		requireCursor(e, 1)

		job.Load(table, `[{"id":2},{"id":3}]`) // a repeated run need not read the cursor again
		e.ExpectTables("t")
	})
}

func TestCursorReadAfterEnsureSchemaIsRecorded(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table, job := newTable(nil), e.WithSink(e.OpenSink(e.DSN))
		job.Declare(table)
		requireCursor(job, 0)
		require.NoError(e, job.Write(table, `[{"id":2}]`))
		require.NoError(e, job.Sink.Flush(e.Context()))
		e.ExpectRows("SELECT id FROM t", "2")
		_, err := readCursor(e)
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		job.Commit()
		requireCursor(e, 2)
	})
}

func TestCursorRecordIsRemovedIfRunStoredNothing(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		requireCursor(e, 0)
		e.Declare(newTable(nil), `[{"id":1}]`)
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectTables("t")
	})
}

func TestCursorRecordOfDroppedTable(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := newTable(chsink.Upsert{})
		e.Load(table, `[{"id":5}]`)
		interruptJob(e, table, "id", `[{"id":7}]`)
		e.Exec("TRUNCATE TABLE t", "INSERT INTO t (id) VALUES (1)")
		requireCursor(e, 1)
		e.Exec("DROP TABLE t")
		requireCursor(e, 0)
	})
}

func TestCursorRequiresGrantsOnlyForLaterRun(t *testing.T) {
	users := formatUser("writer", "SELECT, INSERT, CREATE TABLE ON native.*", "SELECT, INSERT ON http.*", "TABLE ENGINE ON Memory")
	runOnPrivateServer(t, chtest.Config{Users: users}, func(e *Env, _ *chtest.Server) {
		e.Load(newTable(nil))
		writer := connectAs(e, "writer")
		writer.Load(newTable(nil), `[{"id":1}]`)
		requireCursor(writer, 1)
		require.ErrorContains(e, writer.Sink.EnsureSchema(e.Context(), newTable(nil)), "grant CREATE TABLE, DROP TABLE")
		require.NoError(e, writer.Sink.Abort(e.Context()))
		e.ExpectTables("t")
	})
}

func TestCursorSkipsNoRow(t *testing.T) {
	t.Parallel()
	table := newTable(chsink.Upsert{})
	runCase(t, "shorter_next_commit", func(e *Env) {
		e.Load(table, `[{"id":1}]`)
		interruptJob(e, table, "id", `[{"id":9}]`) // rows 2 to 8 are not stored
		requireCursor(e, 1)
		e.Load(table, `[{"id":2},{"id":3}]`)
		requireCursor(e, 3)
	})
	runCase(t, "failed_run_before_abort", func(e *Env) {
		e.Load(table, `[{"id":1}]`)
		job, proxy := e.OpenProxiedSink(chsink.WithRetry(0, 0))
		requireCursor(job, 1)
		job.Declare(table, `[{"id":9}]`)
		require.NoError(e, job.Sink.Flush(e.Context()))
		proxy.FailOnce("INSERT", faultproxy.ReplyWithCode(241))
		require.NoError(e, job.Write(table, `[{"id":2}]`))
		_, err := job.Sink.Commit(e.Context())
		require.Error(e, err)
		requireCursor(job, 1)
	})
	runCase(t, "open_run_of_fork", func(e *Env) {
		e.Load(table, `[{"id":1}]`)
		first := e.WithSink(e.Sink.Fork())
		requireCursor(first, 1)
		first.Declare(table, `[{"id":9}]`)
		require.NoError(e, first.Sink.Flush(e.Context()))
		requireCursor(e.WithSink(e.Sink.Fork()), 1)
	})
}

func TestCursorAfterUnmanagedUpsertIntoMergeTree(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Load(newTable(nil), `[{"id":1}]`)
		table := newTable(chsink.Upsert{})
		table.Unmanaged = true
		interruptJob(e, table, "id", `[{"id":9}]`)
		_, err := readCursor(e)
		require.ErrorContains(e, err, "Sink.Delete", "a repeated row would be a duplicate")
	})
}

func TestCursorErrorHasApplicableHint(t *testing.T) {
	t.Parallel()
	runCase(t, "summing_engine", func(e *Env) {
		table := newTable(nil)
		table.Layout.Engine = "SummingMergeTree"
		interruptJob(e, table, "id", `[{"id":9}]`)
		_, cursorErr := readCursor(e)
		require.Error(e, cursorErr)
		_, err := e.Sink.Delete(e.Context(), "t", "true")
		require.Error(e, err)
		assert.NotContains(e, cursorErr.Error(), "Sink.Delete")
	})
	runCase(t, "materialized_view", func(e *Env) {
		createTableWithView(e, "MergeTree")
		interruptJob(e, newTable(nil), "id", `[{"id":9,"v":"a"}]`)
		_, err := readCursor(e)
		assert.ErrorContains(e, err, "DeleteRows")
	})
}
