package writers_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// The writers queue in order, and all rewrite one partition. They must publish in that order, with at most two builds each.
func TestCommitLockIsFIFO(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		holder, holderProxy := direct.OpenProxiedSink()
		reached, resume := pauseAt(holder, holderProxy, formatExchangeSQL(holder))
		holder.Declare(mergeTable, formatRows(item{1, 1, 1}))
		done := []<-chan error{startCommit(holder)}
		receiveWithTimeout(holder, reached)
		const waiters = 3
		publishOrder := make(chan int, waiters)
		var proxies []*faultproxy.Proxy
		for n := range waiters {
			e, proxy := direct.OpenProxiedSink()
			proxy.RunBefore(formatExchangeSQL(e), func() { publishOrder <- n })
			e.Declare(mergeTable, formatRows(item{1, 1, 1}, item{1, 10 + n, 1}))
			done, proxies = append(done, startCommit(e)), append(proxies, proxy)
			waitForLockPolls(e, proxy)
		}
		resume()
		for _, result := range done {
			require.NoError(direct, receiveWithTimeout(direct, result))
		}
		for n, proxy := range proxies {
			require.Equal(direct, n, <-publishOrder)
			require.Len(direct, proxy.FindSteps(buildSQL), 2)
		}
		direct.ExpectRows("SELECT count(), sum(v) FROM t", "5|4")
	})
}

func TestCommitPublishIsFencedAfterSweep(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		for _, c := range []struct {
			table      chsink.Table
			rows, text string
		}{
			{newTable(chsink.Window{Column: "p", Start: 1, End: 2}), "[]", formatExchangeSQL(direct)}, // empties the partition
			{newTable(chsink.Window{Column: "p", Start: 1, End: 3}), "[]", exchangeSQL},
			{atomicAppendTable, formatRows(item{1, 3, 1}), attachSQL},
		} {
			resetTable(direct)
			e, proxy := direct.OpenProxiedSink()
			e.Declare(c.table, c.rows)
			reached, resume := pauseAt(e, proxy, c.text)
			done := startCommit(e)
			receiveWithTimeout(e, reached)
			e.Exec("ALTER TABLE " + listTempTables(e, "owner")[0] + " RENAME COLUMN alive TO swept") // simulates an expired lease
			direct.Load(mergeTable, formatRows(item{1, 1, 1}))
			resume()
			err := receiveWithTimeout(e, done)
			require.ErrorIs(e, err, chsink.ErrConflict)
			require.ErrorContains(e, err, "WithLease")
			require.NoError(e, e.Sink.Abort(e.Context()))
			e.ExpectRows(rowsQuery, "1|1|1", "2|2|0")
			e.ExpectTables("t")
		}
	})
}

// The tables of another run, 0123456789abcdef.
const (
	foreignMarker = "__chsink_owner_0123456789abcdef0000009bc1e709"
	foreignLock   = "__chsink_lock_0123456789abcdef0000028a104943"
	foreignQuery  = "chsink-0123456789abcdef-publish"

	createMarker = "CREATE TABLE " + foreignMarker + ` (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":600}'`
	createLock   = "CREATE TABLE " + foreignLock + ` (turn_7 UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["s","t"]}'`
	markSwept    = "ALTER TABLE " + foreignMarker + " RENAME COLUMN alive TO swept"
)

func TestCommitWaitsForLockOfUnknownFormat(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		direct.Exec(createMarker, "CREATE TABLE "+foreignLock+` (other UInt8) ENGINE = Memory COMMENT '{"format":2}'`)
		e, proxy := direct.OpenProxiedSink()
		e.Declare(atomicAppendTable, formatRows(item{1, 3, 1}))
		ctx, cancel := context.WithCancel(e.Context())
		done := make(chan error, 1)
		go func() { _, err := e.Sink.Commit(ctx); done <- err }()
		waitForLockPolls(e, proxy)
		cancel()
		require.ErrorIs(e, receiveWithTimeout(e, done), context.Canceled)
		require.Equal(e, []string{foreignLock}, listTempTables(e, "lock"), "the cancelled run must drop its lock table")
		e.Exec("DROP TABLE " + foreignLock)
		e.Commit()
		e.ExpectRows(rowsQuery, "1|1|0", "1|3|1", "2|2|0")
	})
}

// occupyQueryID simulates a slow publishing statement. It runs a query with the given id until end is called.
func occupyQueryID(e *Env, id string) (end func()) {
	options, err := clickhouse.ParseDSN(e.DB.NativeDSN)
	require.NoError(e, err)
	conn, err := clickhouse.Open(options)
	require.NoError(e, err)
	e.Cleanup(func() { _ = conn.Close() })
	done := make(chan error, 1)
	go func() {
		done <- conn.Exec(clickhouse.Context(e.Context(), clickhouse.WithQueryID(id)),
			"SELECT sum(sleep(0.05)) FROM numbers(10000) SETTINGS max_block_size = 1")
	}()
	running := "query_id = '" + id + "'"
	e.WaitUntil("the query", func() bool { return e.Exec("SELECT count() FROM system.processes WHERE "+running) == "1" })
	return func() { e.Exec("KILL QUERY WHERE " + running); require.Error(e, receiveWithTimeout(e, done)) }
}

// Another waiter has dropped the dead run's stages already.
func TestCommitWaitsForRunningStatementOfDeadRun(t *testing.T) {
	SkipWithout(t, ReplacePartition)
	// Not parallel, because query ids are global to the server.
	for _, protocol := range Protocols {
		direct := NewEnv(t, chtest.Start(t), protocol)
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink(chsink.WithRetry(0, 0))
		e.Declare(singleWriterTable, formatRows(item{1, 1, 1}))
		e.Exec(createMarker, createLock, markSwept)
		end := occupyQueryID(e, foreignQuery)
		done := startCommit(e)
		waitForLockPolls(e, proxy)
		require.Empty(e, proxy.FindSteps(replaceSQL))
		e.Exec("INSERT INTO t VALUES (1, 3, 0)") // the effect of the dead run's statement
		end()
		require.NoError(e, receiveWithTimeout(e, done))
		e.ExpectRows(rowsQuery, "1|1|1", "1|3|0", "2|2|0")
		e.ExpectTables("t")
	}
}

func TestAbortKeepsLockWhileStatementRuns(t *testing.T) {
	SkipWithout(t, ReplacePartition)
	RunOnBothProtocols(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink(chsink.WithRetry(0, 0))
		e.Declare(singleWriterTable, formatRows(item{1, 1, 1}))
		end := occupyQueryID(e, fmt.Sprintf("chsink-%.16s-publish", strings.TrimPrefix(listTempTables(e, "owner")[0], "__chsink_owner_")))
		defer end()
		proxy.FailOnce(replaceSQL, faultproxy.LoseReply)
		require.ErrorIs(e, receiveWithTimeout(e, startCommit(e)), chsink.ErrOutcomeUnknown)
		require.ErrorContains(e, e.Sink.Abort(e.Context()), "when the lease ends")
		require.Empty(e, listTempTables(e, "stage"))
		require.Len(e, listTempTables(e, "lock"), 1)
	})
}

func TestCommitDropsDelayedLockTable(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink(chsink.WithRetry(0, 0))
		proxy.FailOnce(lockSQL, faultproxy.Hold)
		e.Declare(atomicAppendTable, formatRows(item{1, 3, 1}))
		require.Error(e, receiveWithTimeout(e, startCommit(e)))
		require.Equal(e, 1, proxy.DeliverHeld())

		contender, contenderProxy := direct.OpenProxiedSink()
		contender.Declare(atomicAppendTable, formatRows(item{1, 4, 1}))
		waiting := startCommit(contender)
		waitForLockPolls(contender, contenderProxy)
		require.NoError(e, receiveWithTimeout(e, startCommit(e)))
		require.NoError(e, receiveWithTimeout(e, waiting))
		e.ExpectRows("SELECT count() FROM t", "4")
		e.ExpectTables("t")
	})
}
