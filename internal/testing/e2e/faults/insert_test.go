package faults_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func TestLoadRetriesTransientErrorsWithSameBytes(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := direct.OpenProxiedSink(chsink.WithRetry(time.Minute, 1))
		faults := []faultproxy.Fault{faultproxy.SendHalf, faultproxy.LoseReply, faultproxy.Drop, 159, 202, 241, 252, faultproxy.LoseReply}
		for _, fault := range faults {
			proxy.FailOnce(insertSQL, fault)
		}
		e.Load(newTable(nil), formatRow(1, 1))
		attempts := proxy.FindSteps(insertSQL)
		require.Greater(e, len(attempts), len(faults))
		require.NotEmpty(e, attempts[0].Token)
		for _, attempt := range attempts {
			require.Equal(e, attempts[0].Token, attempt.Token)
			require.Contains(e, []uint32{0, attempts[0].Checksum}, attempt.Checksum)
		}
		require.Equal(e, attempts[0].Checksum, attempts[len(attempts)-1].Checksum)
		e.ExpectRows(selectAllQuery, "1|1")
	})
}

func TestCommitDoesNotRetryPermanentErrors(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		direct.Exec("CREATE TABLE t (id Int64, v Int64, CONSTRAINT small CHECK v < 10) PARTITION BY id ORDER BY id")
		for code, rows := range map[int]string{469: formatRow(1, 10), 252: `[{"id":1,"v":1},{"id":2,"v":1}]`} {
			proxy := faultproxy.New(direct, direct.DSN)
			e := direct.WithSink(direct.OpenSink(WithParams(proxy.DSN, "max_partitions_per_insert_block=1"), chsink.WithRetry(3*time.Second, 1)))
			e.Declare(newTable(nil), rows)
			err := requireCommitError(e)
			requireCode(e, err, code)
			require.NotErrorIs(e, err, chsink.ErrOutcomeUnknown)
			require.Len(e, proxy.FindSteps(insertSQL), 1, code)
			requireCode(e, e.Write(newTable(nil), formatRow(1, 1)), code)
			require.NoError(e, e.Sink.Abort(e.Context()))
			e.ExpectRows(selectAllQuery)
		}
	})
}

func TestWithRetryStopsAtTimeout(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := direct.OpenProxiedSink(chsink.WithRetry(1, 1))
		proxy.FailAlways(insertSQL, faultproxy.ReplyWithCode(202))
		e.Declare(newTable(nil), formatRow(1, 1))
		err := requireCommitError(e)
		requireCode(e, err, 202)
		require.True(e, chsink.SafeToRetry(err))
		require.NoError(e, e.Sink.Abort(e.Context()))

		proxy.ClearRules()
		proxy.FailAlways(insertSQL, faultproxy.LoseReply)
		e.Declare(newTable(nil), formatRow(1, 1))
		err = requireCommitError(e)
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		require.False(e, chsink.SafeToRetry(err))
		e.ExpectRows(selectAllQuery, "1|1")
	})
}

// Without a deduplication window, a retry is safe only after an error that guarantees that nothing was stored.
func TestLoadRetriesTooManyParts(t *testing.T) {
	for name, setup := range map[string][]string{
		"table": {"CREATE TABLE t (id Int64, v Int64) ORDER BY id SETTINGS parts_to_throw_insert = 1", "INSERT INTO t VALUES (0, 0)"},
		"view": {
			"CREATE TABLE t (id Int64, v Int64) ORDER BY id", "CREATE TABLE u AS t SETTINGS parts_to_throw_insert = 1",
			"CREATE MATERIALIZED VIEW mv TO u AS SELECT * FROM t", "INSERT INTO t VALUES (0, 0)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			RunOnBothProtocols(t, func(direct *Env) {
				direct.Exec(setup...)
				full := map[string]string{"table": "t", "view": "u"}[name]
				e, proxy := direct.OpenProxiedSink()
				var attempts atomic.Int32
				proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
					if s.IsInsert() && attempts.Add(1) == 3 {
						e.Exec("ALTER TABLE " + full + " RESET SETTING parts_to_throw_insert")
					}
					return faultproxy.None
				})
				e.Load(newTable(nil), formatRow(1, 1))
				require.EqualValues(e, 3, attempts.Load())
				e.ExpectRows(selectAllQuery, "0|0", "1|1")
				e.ExpectRows("SELECT count() FROM "+full, "2")
			})
		})
	}
}

func TestWriteKeepsEqualBatches(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for range 2 {
			e.Declare(newTable(nil))
			require.NoError(e, errors.Join(writeAndFlush(e.Context(), e.Sink, 1, 1, 1), writeAndFlush(e.Context(), e.Sink, 1, 1, 1)))
			e.Commit()
		}
		e.ExpectRows("SELECT count() FROM t", "4")
	})
}

func TestDeduplicationWindowAppliesToOtherClients(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for expected, declared := range map[string]chsink.Table{"1": newTable(nil), "2": withoutWindow(newTable(nil))} {
			e.Load(declared)
			e.Exec("INSERT INTO t VALUES (1, 1)", "INSERT INTO t VALUES (1, 1)")
			e.ExpectRows("SELECT count() FROM t", expected)
			e.Exec("DROP TABLE t")
		}
	})
}

func TestFlushDoesNotResendInDoubtBlockWithoutToken(t *testing.T) {
	smallWindowTable := newTable(nil)
	smallWindowTable.Layout = chsink.Layout{PartitionBy: "id", Settings: map[string]any{windowSetting: 1}}
	for name, c := range map[string]struct {
		table         chsink.Table
		setup         []string
		concurrentSQL []string
		phrase        string
		warning       string
	}{
		"append":       {table: withoutWindow(newTable(nil)), phrase: "MODIFY SETTING " + windowSetting},
		"small window": {table: smallWindowTable, phrase: "raise " + windowSetting},
		"view": {table: newTable(nil), phrase: "`u` has no deduplication window", warning: "`u`", setup: []string{
			"CREATE TABLE u (id Int64, v Int64) ORDER BY id", "CREATE MATERIALIZED VIEW mv TO u AS SELECT * FROM t",
		}},
		"swapped":        {table: newTable(nil), phrase: "swapped", concurrentSQL: []string{"CREATE TABLE u CLONE AS t", "EXCHANGE TABLES t AND u"}},
		"window removed": {table: newTable(nil), phrase: windowSetting, concurrentSQL: []string{"ALTER TABLE t RESET SETTING " + windowSetting}},
	} {
		t.Run(name, func(t *testing.T) {
			RunOnBothProtocols(t, func(direct *Env) {
				direct.Load(c.table)
				direct.Exec(c.setup...)
				e, proxy := direct.OpenProxiedSink()
				e.Declare(c.table)
				require.Contains(e, JoinMessages(e.Sink.Progress().Tables[0].Warnings, chsink.WarnNoDeduplication), c.warning)
				proxy.FailOnce(insertSQL, faultproxy.LoseReply)
				if c.concurrentSQL != nil {
					proxy.RunBefore("system.tables", func() { e.Exec(c.concurrentSQL...) })
				}
				err := writeAndFlush(e.Context(), e.Sink, 1, 2, 1)
				require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
				require.ErrorContains(e, err, c.phrase)
				require.False(e, chsink.SafeToRetry(err))
				require.Len(e, proxy.FindSteps(insertSQL), 1)
				e.ExpectRows(selectAllQuery, "1|1", "2|1")
			})
		})
	}
}

func TestLoadRetryIsDeduplicatedInView(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		direct.Load(newTable(nil))
		direct.Exec("CREATE TABLE u AS t", "CREATE MATERIALIZED VIEW mv TO u AS SELECT * FROM t")
		e, proxy := direct.OpenProxiedSink()
		proxy.FailOnce(insertSQL, faultproxy.LoseReply)
		require.Empty(e, e.Load(newTable(nil), formatRow(1, 1)).Warnings)
		e.ExpectRows("SELECT * FROM t UNION ALL SELECT * FROM u", "1|1", "1|1")
	})
}

func TestUpsertDelayedAttemptOverwritesNothing(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		for _, declared := range []chsink.Table{newTable(chsink.Upsert{}), withoutWindow(newTable(chsink.Upsert{Version: "v"}))} {
			e, proxy := direct.OpenProxiedSink()
			proxy.FailOnce(insertSQL, faultproxy.Hold)
			e.Load(declared, formatRow(1, 1))
			e.Load(declared, formatRow(1, 2))
			require.Equal(e, 1, proxy.DeliverHeld())
			e.ExpectRows("SELECT * FROM t FINAL", "1|2")
			e.Exec("DROP TABLE t")
		}
	})
}

func TestWithTokenDeduplicatesReplay(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := direct.OpenProxiedSink(noRetry)
		writeTokenBatches := func(e *Env, batches int) {
			e.Declare(newTable(nil))
			for id, token := range []string{"a.parquet#0", "it's & \\ é\n#1", "a.parquet#2"}[:batches] {
				require.NoError(e, e.Write(newTable(nil), formatRow(id, 1), chsink.WithToken(token)))
			}
		}
		writeTokenBatches(e, 2)
		require.NoError(e, e.Sink.Flush(e.Context()))
		proxy.FailOnce(insertSQL, faultproxy.ReplyWithCode(202))
		require.NoError(e, e.Write(newTable(nil), formatRow(2, 1), chsink.WithToken("a.parquet#2")))
		require.True(e, chsink.SafeToRetry(requireCommitError(e)))

		writeTokenBatches(direct, 3)
		direct.Commit()
		e.ExpectRows(selectAllQuery, "0|1", "1|1", "2|1")

		direct.Declare(newTable(nil), formatRow(7, 1)) // the adjacent batches are not inserted under the token
		require.NoError(e, direct.Write(newTable(nil), formatRow(0, 1), chsink.WithToken("a.parquet#0")))
		require.NoError(e, direct.Write(newTable(nil), formatRow(8, 1)))
		direct.Commit()
		e.ExpectRows("SELECT id FROM t ORDER BY id", "0", "1", "2", "7", "8")
	})
}

func TestWithTokenFailsWithoutDeduplication(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for phrase, declared := range map[string]chsink.Table{"staged": newTable(chsink.Replace{}), windowSetting: withoutWindow(newTable(nil))} {
			e.Declare(declared)
			err := e.Write(declared, formatRow(1, 1), chsink.WithToken("x"))
			require.ErrorIs(e, err, chsink.ErrInvalidTable)
			require.ErrorContains(e, err, phrase)
			e.Commit()
			e.ExpectRows(selectAllQuery)
			e.Exec("DROP TABLE t")
		}
	})
}

func TestSafeToRetryFalseWithRowsInFlight(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := direct.OpenProxiedSink()
		ctx, cancel := context.WithCancel(e.Context())
		release := make(chan struct{})
		proxy.RunBefore(insertSQL, func() { cancel(); <-release })
		e.Declare(newTable(nil), formatRow(1, 1))
		err := e.Sink.Flush(ctx)
		close(release)
		require.ErrorIs(e, err, context.Canceled)
		require.NoError(e, e.Sink.Flush(e.Context()))
		e.ExpectRows(selectAllQuery, "1|1")
		require.False(e, chsink.SafeToRetry(err))
	})
}
