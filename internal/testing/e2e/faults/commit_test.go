package faults_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

var replaceTable = newTable(chsink.Replace{})

// stageReplace returns a proxied Env whose run has staged the row 2|2 to replace the row 1|1.
func stageReplace(direct *Env, opts ...chsink.Option) (*Env, *faultproxy.Proxy) {
	direct.Load(replaceTable, formatRow(1, 1))
	e, proxy := direct.OpenProxiedSink(opts...)
	e.Load(replaceTable, formatRow(1, 1)) // runs the sink's one-time EXCHANGE probe
	proxy.ClearSteps()
	e.Declare(replaceTable, formatRow(2, 2))
	require.NoError(e, e.Sink.Flush(e.Context()))
	return e, proxy
}

func TestCommitReconcilesExchangeBeforeRetry(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := stageReplace(direct)
		proxy.FailOnce(exchangeSQL, faultproxy.LoseReply)
		e.Commit()
		require.Len(e, proxy.FindSteps(exchangeSQL), 1)
		e.ExpectRows(selectAllQuery, "2|2")

		e, proxy = stageReplace(direct)
		proxy.FailOnce(exchangeSQL, faultproxy.Hold)
		proxy.RunBefore("DROP TABLE", func() { proxy.DeliverHeld() }) // the old table still exists, and could be swapped back
		e.Commit()
		e.ExpectRows(selectAllQuery, "2|2")
		e.ExpectTables("t")
	})
}

func TestCommitReconcilesAfterConcurrentReplace(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := stageReplace(direct)
		proxy.FailOnce(exchangeSQL, faultproxy.LoseReply)
		proxy.RunBefore("RENAME TABLE", func() { e.Exec("CREATE OR REPLACE TABLE t ORDER BY id AS SELECT 3 AS id, 3 AS v") })
		require.True(e, e.Commit().Tables[0].Published)
		e.ExpectRows(selectAllQuery, "3|3")
	})
}

func TestCommitOutcomeUnknownIfTablesAreDropped(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := stageReplace(direct)
		proxy.FailOnce(exchangeSQL, faultproxy.LoseReply)
		proxy.RunBefore("RENAME TABLE", func() {
			e.Exec("DROP TABLE "+strings.Join(listTempTables(e, "stage"), ", "), "CREATE OR REPLACE TABLE t ORDER BY id AS SELECT 3 AS id, 3 AS v")
		})
		for range 2 {
			require.ErrorIs(e, requireCommitError(e), chsink.ErrOutcomeUnknown)
		}
		require.Len(e, proxy.FindSteps(exchangeSQL), 1)
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectRows(selectAllQuery, "3|3")
		e.ExpectTables("t")
	})
}

func TestCommitOutcomeStaysUnknownWithCanceledContext(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := stageReplace(direct, noRetry)
		proxy.FailOnce(exchangeSQL, faultproxy.LoseReply)
		proxy.FailOnce("RENAME TABLE", faultproxy.Drop)
		require.ErrorIs(e, requireCommitError(e), chsink.ErrOutcomeUnknown)
		ended, cancel := context.WithCancel(e.Context())
		cancel()
		_, err := e.Sink.Commit(ended)
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		e.Commit()
		e.ExpectRows(selectAllQuery, "2|2")
	})
}

func TestCommitRetryPublishesRemainingTables(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		other := replaceTable
		other.Name = "u"
		direct.Load(other, formatRow(1, 1))
		e, proxy := stageReplace(direct)
		e.Declare(other, formatRow(2, 2))
		proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
			if strings.HasPrefix(s.SQL, exchangeSQL) && strings.HasSuffix(s.SQL, "`u`") {
				return faultproxy.ReplyWithCode(497)
			}
			return faultproxy.None
		})
		result, err := e.Sink.Commit(e.Context())
		requireCode(e, err, 497)
		require.Equal(e, []bool{true, false}, []bool{result.Tables[0].Published, result.Tables[1].Published})
		const both = "SELECT t.v, u.v FROM t, u"
		e.ExpectRows(both, "2|1")
		proxy.ClearRules()
		require.True(e, e.Commit().Tables[1].Published)
		e.ExpectRows(both, "2|2")
		e.ExpectTables("t", "u")
	})
}

func TestCommitFailsOnStageRowCountMismatch(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		for _, corruption := range []string{"TRUNCATE TABLE %s", "INSERT INTO %s (id, v) VALUES (9, 9)"} {
			e, _ := stageReplace(direct)
			e.Exec(fmt.Sprintf(corruption, listTempTables(e, "stage")[0]))
			require.ErrorContains(e, requireCommitError(e), "1 were acknowledged")
			require.NoError(e, e.Sink.Abort(e.Context()))
			e.ExpectRows(selectAllQuery, "1|1")
		}
		collapsing, expiring := newTable(chsink.Upsert{}), replaceTable
		collapsing.FullRefresh, expiring.Layout.TTL = true, "toDate(v) + INTERVAL 1 DAY"
		commitAfterOptimize := func(table chsink.Table, batches ...string) {
			direct.Declare(table, batches...)
			require.NoError(direct, direct.Sink.Flush(direct.Context()))
			direct.Exec("OPTIMIZE TABLE " + listTempTables(direct, "stage")[0] + " FINAL")
			direct.Commit()
		}
		commitAfterOptimize(collapsing, formatRow(1, 1), formatRow(1, 2))
		direct.ExpectRows(selectAllQuery, "1|2")
		commitAfterOptimize(expiring, formatRow(1, 1))
		direct.ExpectRows(selectAllQuery)
	})
}

// A stage has a deduplication window even if the table declares none. The window is removed before the swap.
func TestCommitFencesStageAgainstDelayedInsert(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		direct.Load(withoutWindow(replaceTable))
		e, proxy := direct.OpenProxiedSink()
		e.Declare(withoutWindow(replaceTable))
		proxy.FailOnce(insertSQL, faultproxy.Hold)
		proxy.RunBefore(exchangeSQL, func() { proxy.DeliverHeld() })
		e.Load(withoutWindow(replaceTable), formatRow(1, 1))
		e.ExpectRows(selectAllQuery, "1|1")
	})
}

func TestLoadConcurrentTableCreation(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		for text, c := range map[string]struct {
			table    chsink.Table
			expected []string
		}{"CREATE TABLE": {newTable(nil), []string{"1|1", "2|2"}}, "_lock_": {replaceTable, []string{"2|2"}}} {
			e, proxy := direct.OpenProxiedSink()
			proxy.RunBefore(text, func() { direct.Load(c.table, formatRow(1, 1)) })
			e.Load(c.table, formatRow(2, 2))
			e.ExpectRows(selectAllQuery, c.expected...)
			e.ExpectTables("t")
			e.Exec("DROP TABLE t")
		}
	})
}

func TestCommitExchangeUnsupported(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		for _, code := range []int{1, 48} {
			e, proxy := stageReplace(direct)
			proxy.FailAlways(exchangeSQL, faultproxy.ReplyWithCode(code))
			err := requireCommitError(e)
			requireCode(e, err, code)
			require.ErrorContains(e, err, "NFS")
			require.True(e, chsink.SafeToRetry(err))
			require.Len(e, proxy.FindSteps(exchangeSQL), 1)
			require.NoError(e, e.Sink.Abort(e.Context()))
			e.ExpectRows(selectAllQuery, "1|1")
			e.ExpectTables("t")

			e = e.WithSink(e.OpenSink(proxy.DSN))
			e.RequireDeclareError(replaceTable, chsink.ErrUnsupportedServer, "NFS")
			require.NoError(e, e.Sink.Abort(e.Context()))
			e.Load(newTable(chsink.Append{Atomic: true}), formatRow(2, 2))
			e.ExpectRows(selectAllQuery, "1|1", "2|2")
			e.ExpectTables("t")
		}
	})
}

func TestCommitWarnsIfOldTableDropFails(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		e, _ := stageReplace(direct)
		old := listTempTables(e, "stage")[0]
		e.Exec("CREATE DICTIONARY d (id Int64, v Int64) PRIMARY KEY id SOURCE(CLICKHOUSE(DB '" + e.DB.Name + "' TABLE '" + old + "')) LAYOUT(HASHED()) LIFETIME(0)")
		result := e.Commit().Tables[0]
		require.True(e, result.Published)
		require.Contains(e, JoinMessages(result.Warnings, chsink.WarnCleanupFailed), old)
		e.ExpectRows(selectAllQuery, "2|2")
		e.Exec("DROP DICTIONARY d")
		swept, err := e.Sink.Sweep(e.Context())
		require.NoError(e, err)
		require.Equal(e, []string{old}, swept)
		e.ExpectRows(selectAllQuery, "2|2")
	})
}

// The replaces alternate between the protocols.
func TestReplaceIsAtomicForReaders(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	e := NewEnv(t, chtest.Start(t), "native")
	sinks, replaces := []*chsink.Sink{e.Sink, e.OpenSink(e.DB.HTTPDSN)}, selectBySoak(50, 1000)
	require.NoError(e, replaceRows(e.Context(), e.Sink, 0))
	loading, finish := context.WithCancel(e.Context())
	var group errgroup.Group
	group.Go(func() (err error) {
		defer finish()
		for version := 1; version <= replaces && err == nil; version++ {
			err = replaceRows(loading, sinks[version%2], int64(version))
		}
		return err
	})
	defer func() { finish(); _ = group.Wait() }()
	reads, latest := 0, 0
	for ; loading.Err() == nil; reads++ {
		var count, oldest, newest int
		_, err := fmt.Sscan(e.Exec("SELECT count(), min(v), max(v) FROM t"), &count, &oldest, &newest)
		require.NoError(e, err)
		require.Equal(e, []int{20, newest}, []int{count, oldest})
		require.GreaterOrEqual(e, newest, latest)
		latest = newest
		time.Sleep(selectBySoak(15*time.Millisecond, 0))
	}
	require.NoError(e, group.Wait())
	e.ExpectRows("SELECT DISTINCT v FROM t", fmt.Sprint(replaces))
	e.ExpectTables("t")
	e.Logf("%d reads through %d replaces", reads, replaces)
}
