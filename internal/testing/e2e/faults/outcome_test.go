package faults_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func TestCommitConcurrentWithAbortReportsOutcome(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		direct.Load(newTable(nil))
		for i := range selectBySoak(24, 400) {
			e := direct.WithSink(direct.Sink.Fork())
			e.Declare(newTable([]chsink.Mode{chsink.Append{}, chsink.Append{Atomic: true}}[i%2]), formatRow(i, 0))
			var wg sync.WaitGroup
			wg.Go(func() {
				time.Sleep(time.Duration(i/4) * 5 * time.Millisecond)
				if i/2%2 == 0 {
					_ = e.Sink.Abort(e.Context())
				} else {
					_ = e.Sink.Close()
				}
			})
			if i < 4 {
				wg.Wait() // Abort or Close finishes before Commit starts
			}
			_, err := e.Sink.Commit(e.Context())
			wg.Wait()
			if stored := e.Exec(fmt.Sprint("SELECT count() FROM t WHERE id = ", i)) == "1"; stored {
				require.False(e, chsink.SafeToRetry(err), err)
			} else {
				require.Error(e, err)
			}
		}
	})
}

func TestClosedSinkReturnsErrClosed(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Declare(newTable(nil), formatRow(1, 1))
		require.NoError(e, e.Sink.Flush(e.Context()))
		fork, ctx := e.Sink.Fork(), e.Context()
		require.NoError(e, e.Sink.Close())
		for _, s := range []*chsink.Sink{e.Sink, fork} {
			_, _, cursor := chsink.Cursor[int64](ctx, s, "t", "id")
			for i, err := range []error{
				s.EnsureSchema(ctx, replaceTable), e.WithSink(s).Write(replaceTable, formatRow(1, 1)), s.Flush(ctx), discardResult(s.Commit(ctx)), discardResult(s.Plan(ctx, replaceTable)),
				discardResult(s.Load(ctx, replaceTable, newReader(e, formatRow(1, 1)))), discardResult(s.Materialize(ctx, replaceTable, "SELECT 1")), s.Clone(ctx, "t", "u"),
				discardResult(s.Sweep(ctx)), discardResult(s.From(ctx, "t")), s.CreateView(ctx, "v", "SELECT 1"), discardResult(s.History(ctx, "", 1)), cursor,
			} {
				require.ErrorIs(e, err, chsink.ErrClosed, i)
			}
			require.NoError(e, errors.Join(s.Abort(ctx), s.Close()))
		}
		require.False(e, chsink.SafeToRetry(e.Sink.Flush(ctx)), "its run has stored a row")
	})
}

func discardResult[T any](_ T, err error) error { return err }

func newReader(e *Env, rows string) array.RecordReader {
	r, err := array.NewRecordReader(itemSchema, []arrow.RecordBatch{e.NewBatch(itemSchema, rows)})
	require.NoError(e, err)
	e.Cleanup(r.Release)
	return r
}

func TestSafeToRetryTracksStoredRows(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		require.False(e, chsink.SafeToRetry(errors.New("not the sink's")))
		require.True(e, chsink.SafeToRetry(discardResult(chsink.Open(e.Context(), "nonsense"))))
		collectErrors := func() []error {
			return []error{
				e.Sink.Write(e.Context(), "t", e.NewBatch(NewSchema(NullableField("id", Int64), NullableField("v", Int64)), `[{"v":1}]`)),
				e.Sink.EnsureSchema(e.Context(), chsink.Table{}), e.Sink.Write(e.Context(), "t", nil), e.Write(chsink.Table{Name: "u", Schema: itemSchema}, "[]"),
				e.Write(newTable(nil), formatRow(1, 1), chsink.WithToken("")),
			}
		}
		for _, c := range []struct {
			mode chsink.Mode
			view bool
			safe bool
		}{{mode: chsink.Append{}}, {mode: chsink.Upsert{}, safe: true}, {mode: chsink.Upsert{}, view: true}, {mode: chsink.Merge{}, safe: true}} {
			e.Exec("DROP TABLE IF EXISTS t, seen")
			if e.Load(newTable(c.mode)); c.view {
				e.Exec("CREATE MATERIALIZED VIEW seen ENGINE = MergeTree ORDER BY id AS SELECT id FROM t")
			}
			e.Declare(newTable(c.mode))
			early := collectErrors()
			for _, err := range early {
				require.True(e, chsink.SafeToRetry(err), err)
			}
			require.NoError(e, writeAndFlush(e.Context(), e.Sink, 1, 1, 1))
			for _, err := range append(collectErrors(), early...) {
				require.Equal(e, c.safe, chsink.SafeToRetry(fmt.Errorf("wrapped: %w", errors.Join(err, context.Canceled))), err)
			}
			require.NoError(e, e.Sink.Abort(e.Context()))
		}
	})
}

func TestLoadReconcilesInDoubtPublish(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		for _, c := range []struct {
			mode     chsink.Mode
			swap     string
			fault    faultproxy.Fault
			cancels  bool // if false, one more request fails instead
			expected []string
		}{
			{chsink.Replace{}, "AND `" + direct.DB.Name + "`.`t`", faultproxy.LoseReply, true, []string{"2|2"}},
			{chsink.Append{Atomic: true}, "`t` ATTACH", faultproxy.LoseReply, false, []string{"1|1", "2|2"}},
			{chsink.Append{Atomic: true}, "`t` ATTACH", faultproxy.Drop, true, []string{"1|1"}},
		} {
			direct.Load(replaceTable, formatRow(1, 1))
			e, proxy := direct.OpenProxiedSink(noRetry)
			ctx, cancel := context.WithCancel(e.Context())
			proxy.FailOnce(c.swap, c.fault)
			if c.cancels {
				proxy.RunBefore("RENAME TABLE", cancel)
			} else {
				proxy.FailOnce("RENAME TABLE", faultproxy.Drop)
			}
			result, err := e.Sink.Load(ctx, newTable(c.mode), newReader(e, formatRow(2, 2)))
			cancel()
			require.Equal(e, c.fault == faultproxy.LoseReply, result.Tables[0].Published, err)
			require.Equal(e, c.fault == faultproxy.Drop, chsink.SafeToRetry(err), err)
			e.ExpectRows(selectAllQuery, c.expected...)
			e.ExpectTables("t")
		}
	})
}

// The test server never fails a statement after applying it, so the test runs the statement directly and the proxy returns the error.
func TestCommitReconcilesErrorAfterAppliedPublish(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		for _, c := range []struct {
			mode     chsink.Mode
			swap     string
			code     int
			expected []string
		}{
			{chsink.Replace{}, exchangeSQL, 341, []string{"2|2"}},
			{chsink.Merge{}, "`t` REPLACE", 1001, []string{"1|1", "2|2"}},
			{chsink.Append{Atomic: true}, "`t` ATTACH", 252, []string{"1|1", "2|2"}},
		} {
			direct.Load(replaceTable, formatRow(1, 1))
			e, proxy := direct.OpenProxiedSink()
			table := newTable(c.mode)
			table.SingleWriter = true
			e.Declare(table, formatRow(2, 2))
			proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
				if !strings.Contains(s.SQL, c.swap) {
					return faultproxy.None
				}
				e.Exec(s.SQL)
				return faultproxy.ReplyWithCode(c.code)
			})
			e.Commit()
			e.ExpectRows(selectAllQuery, c.expected...)
		}
	})
}

// The CHECK makes the rebuild slow.
func TestCommitRebuildStopsOnCancelOrKill(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v Int64) ORDER BY id SETTINGS index_granularity = 1", "INSERT INTO t SELECT number, 0 FROM numbers(2000)",
			"ALTER TABLE t ADD CONSTRAINT slow CHECK sleepEachRow(0.1) = id - id")
		e = e.WithSink(e.OpenSink(WithParams(e.DSN, "max_block_size=1&min_insert_block_size_rows=1&min_insert_block_size_bytes=1")))
		e.Declare(newTable(chsink.DeleteInsert{}), formatRow(1, 1))
		const rebuild = " WHERE startsWith(query, 'INSERT') AND position(query, currentDatabase()) AND read_rows > 3"
		for _, killed := range []bool{false, true} {
			ctx, cancel := context.WithCancel(e.Context())
			ended := make(chan error, 1)
			go func() { ended <- discardResult(e.Sink.Commit(ctx)) }()
			e.WaitUntil("the rebuild", func() bool { return e.Exec("SELECT count() FROM system.processes"+rebuild) == "1" })
			if killed {
				e.Exec("KILL QUERY" + strings.Replace(rebuild, "currentDatabase()", "'"+e.DB.Name+"'", 1) + " SYNC")
				requireCode(e, <-ended, 394)
			} else {
				cancel()
				require.ErrorIs(e, <-ended, context.Canceled)
			}
			cancel()
			e.WaitUntil("the rebuild to end", func() bool { return e.Exec("SELECT count() FROM system.processes"+rebuild) == "0" })
		}
		e.ExpectRows("SELECT count(), sum(v) FROM t", "2000|0")
	})
}
