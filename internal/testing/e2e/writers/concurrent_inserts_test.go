package writers_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/transport"
)

var mergeRounds = flag.Int("merge-rounds", 2, "number of merges that run concurrently with appends")

// Substrings of the statements that follow a publish.
const (
	scanSQL         = "SELECT 'part', "
	blockInsertsSQL = "min_free_disk_ratio_to_perform_insert"
	moveSQL         = "MOVE PARTITION"
)

// twoPartitionRows has rows in two partitions, so a Merge publishes them by EXCHANGE.
var twoPartitionRows = formatRows(item{1, 1, 1}, item{2, 2, 1})

// execBeforeExchange runs statements just before the EXCHANGE that publishes t.
func execBeforeExchange(e *Env, proxy *faultproxy.Proxy, statements ...string) {
	proxy.RunBefore(formatExchangeSQL(e), func() { e.Exec(statements...) })
}

// sumWarningCounts returns the total counts of WarnLateRowsLost and of WarnLateInsert.
func sumWarningCounts(result chsink.TableResult) (lost, uncertain int64) {
	for _, w := range result.Warnings {
		switch w.Code {
		case chsink.WarnLateRowsLost:
			lost += w.Count
		case chsink.WarnLateInsert:
			uncertain += w.Count
		}
	}
	return lost, uncertain
}

func expectWarningCounts(e *Env, result chsink.TableResult, lost, uncertain int64) {
	e.Helper()
	actualLost, actualUncertain := sumWarningCounts(result)
	require.Equal(e, [2]int64{lost, uncertain}, [2]int64{actualLost, actualUncertain}, result.Warnings)
}

func TestMergeRecoversConcurrentInsertsAfterExchange(t *testing.T) {
	const optimize = "OPTIMIZE TABLE t FINAL"
	const columns = "(p Int64, id Int64, v Int64) "
	cases := []struct {
		name, table            string
		before, beforeExchange []string
		after                  string // runs just after the exchange
		expected               string // the expected rows in addition to 1|1|1 and 2|2|1
	}{
		{name: "none, parts merged", before: []string{"INSERT INTO t VALUES (9, 8, 0)"}, beforeExchange: []string{optimize}, expected: "9|8|0 9|9|0"},
		{name: "none, partition dropped", before: []string{"ALTER TABLE t DROP PARTITION 9"}},
		{name: "unmerged parts", beforeExchange: []string{"INSERT INTO t SETTINGS insert_deduplication_token = 'duplicate' VALUES (9, 9, 0), (8, 8, 0), (2, 2, 5)"},
			expected: "2|2|5 8|8|0 9|9|0 9|9|0"},
		{name: "merged", beforeExchange: []string{"INSERT INTO t VALUES (9, 9, 0), (9, 9, 0), (9, 7, 0), (2, 3, 0)", optimize, "INSERT INTO t VALUES (9, 7, 0)"},
			after: "INSERT INTO t VALUES (9, 6, 0)", expected: "2|3|0 9|6|0 9|7|0 9|7|0 9|9|0 9|9|0 9|9|0"},
		{name: "merged with masked rows", before: []string{"INSERT INTO t VALUES (9, 5, 0), (9, 6, 0)", "DELETE FROM t WHERE id IN (5, 6)"},
			beforeExchange: []string{"INSERT INTO t VALUES (9, 7, 0)", optimize}, expected: "9|7|0 9|9|0"},
		{name: "merged with deleted rows", beforeExchange: []string{"INSERT INTO t VALUES (2, 2, 5), (2, 3, 0)", optimize}, expected: "2|2|5 2|3|0 9|9|0"},
		{name: "no sorting key", table: "(p Int64, id Int64, v Int64, j JSON DEFAULT '{\"a\":1}', m Float64 MATERIALIZED rand(), a ALIAS id) PARTITION BY p ORDER BY tuple()",
			beforeExchange: []string{"INSERT INTO t (p, id, v) VALUES (9, 7, 0)", optimize}, expected: "9|7|0 9|9|0"},
		{name: "replacing", table: columns + "ENGINE = ReplacingMergeTree PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1",
			beforeExchange: []string{"INSERT INTO t VALUES (9, 9, 2)", "INSERT INTO t VALUES (9, 9, 1)"}, expected: "9|9|1"},
		{name: "replacing, merged", table: columns + "ENGINE = ReplacingMergeTree PARTITION BY p ORDER BY id",
			beforeExchange: []string{"INSERT INTO t VALUES (9, 7, 0)", optimize}, after: "INSERT INTO t VALUES (9, 9, 4)", expected: "9|7|0 9|9|4"},
		{name: "replacing, written again", table: columns + "ENGINE = ReplacingMergeTree PARTITION BY p ORDER BY id",
			beforeExchange: []string{"INSERT INTO t VALUES (9, 9, 3), (9, 7, 0)"}, after: "INSERT INTO t VALUES (9, 9, 4)", expected: "9|7|0 9|9|4"},
		{name: "mutation without effect", beforeExchange: []string{"INSERT INTO t VALUES (9, 7, 0), (9, 6, 0)", "DELETE FROM t WHERE id = 6"}, expected: "9|7|0 9|9|0"},
		{name: "versioned, merged", table: columns + "ENGINE = ReplacingMergeTree(v) PARTITION BY p ORDER BY id",
			beforeExchange: []string{"INSERT INTO t VALUES (9, 9, 2)", optimize}, expected: "9|9|2"},
	}
	RunOnBothProtocols(t, func(direct *Env) {
		for _, c := range splitByProtocol(direct, cases) {
			direct.Log(c.name)
			final := ""
			if resetTable(direct); c.table != "" {
				direct.Exec("CREATE OR REPLACE TABLE t "+c.table, "INSERT INTO t (p, id, v) VALUES (1, 1, 0), (2, 2, 0)")
			}
			if strings.Contains(c.table, "Replacing") {
				final = " FINAL"
			}
			direct.Exec(append([]string{"INSERT INTO t (p, id, v) VALUES (9, 9, 0)"}, c.before...)...)
			e, proxy := direct.OpenProxiedSink()
			if execBeforeExchange(e, proxy, c.beforeExchange...); c.after != "" {
				proxy.RunBefore(scanSQL, func() { e.Exec(c.after, optimize) })
			}
			expectWarningCounts(e, e.Load(mergeTable, twoPartitionRows), 0, 0)
			e.ExpectRows("SELECT p, id, v FROM t"+final+" ORDER BY ALL", strings.Fields("1|1|1 2|2|1 "+c.expected)...)
			e.ExpectTables("t")
			require.NotContains(e, e.Exec("SHOW CREATE t"), blockInsertsSQL)
			if strings.HasPrefix(c.name, "none") {
				require.Len(e, proxy.FindSteps(scanSQL), 1)
				require.Empty(e, proxy.FindSteps(blockInsertsSQL))
			}
		}
	})
}

func TestMergeRecoversConcurrentInsertsWithNewColumns(t *testing.T) {
	wider := mergeTable
	wider.Schema = NewSchema(RequiredField("p", Int64), RequiredField("id", Int64), NullableField("v", Int64), NullableField("extra", Int64))
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink()
		execBeforeExchange(e, proxy, "INSERT INTO t VALUES (2, 3, 4)", "OPTIMIZE TABLE t FINAL", "INSERT INTO t VALUES (9, 9, 5)")
		expectWarningCounts(e, e.Load(wider, `[{"p":1,"id":1,"extra":7}]`), 0, 0)
		e.ExpectRows("SELECT * FROM t ORDER BY id", `1|1|\N|7`, `2|2|0|\N`, `2|3|4|\N`, `9|9|5|\N`)
	})
}

func TestMergeCountsConcurrentInsertsInReplacedPartition(t *testing.T) {
	SkipWithout(t, ReplacePartition)
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink()
		proxy.RunBefore(replaceSQL, func() {
			e.Exec("INSERT INTO t VALUES (1, 3, 0), (1, 4, 0), (2, 4, 0)", "OPTIMIZE TABLE t FINAL", "INSERT INTO t VALUES (1, 5, 0)")
		})
		proxy.RunBefore(scanSQL, func() { e.Exec("INSERT INTO t VALUES (1, 6, 0)", "OPTIMIZE TABLE t FINAL") })
		expectWarningCounts(e, e.Load(singleWriterTable, formatRows(item{1, 1, 1})), 3, 0)
		e.ExpectRows(rowsQuery, "1|1|1", "1|6|0", "2|2|0", "2|4|0")
		require.Len(e, proxy.FindSteps(scanSQL), 1)

		// system.parts still lists the replaced parts, and also the part that is dropped here.
		e.Exec("INSERT INTO t VALUES (1, 7, 0)")
		e.Exec("ALTER TABLE t DROP PART '" + e.Exec("SELECT _part FROM t WHERE id = 7") + "'")
		expectWarningCounts(e, e.Load(singleWriterTable, formatRows(item{1, 1, 2})), 0, 0)
	})
}

func TestMergeRecoversConcurrentInsertsOnceAfterFault(t *testing.T) {
	faults := []faultproxy.Fault{faultproxy.LoseReply, faultproxy.Hold, faultproxy.Abandon, faultproxy.Drop}
	RunOnBothProtocols(t, func(direct *Env) {
		for _, c := range splitByProtocol(direct, []struct {
			text   string
			faults []faultproxy.Fault
		}{{moveSQL, faults}, {"QUALIFY", faults[:1]}, {formatExchangeSQL(direct), faults[:1]}, {scanSQL, faults[:1]}, {blockInsertsSQL, faults[1:2]}, {" WHERE _part IN", faults[2:3]}}) {
			for _, fault := range c.faults {
				resetTable(direct)
				e, proxy := direct.OpenProxiedSink()
				execBeforeExchange(e, proxy, "INSERT INTO t VALUES (2, 3, 0)", "OPTIMIZE TABLE t FINAL", "INSERT INTO t VALUES (9, 9, 0)")
				proxy.FailOnce(c.text, fault)
				expectWarningCounts(e, e.Load(mergeTable, twoPartitionRows), 0, 0)
				proxy.DeliverHeld()
				e.ExpectRows(rowsQuery, "1|1|1", "2|2|1", "2|3|0", "9|9|0")
			}
		}
	})
}

func TestMergeRecoversConcurrentInsertsAfterCancel(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink()
		ctx, cancel := context.WithCancel(e.Context())
		execBeforeExchange(e, proxy, "INSERT INTO t VALUES (9, 9, 0)")
		proxy.RunBefore(scanSQL, cancel)
		e.Declare(mergeTable, twoPartitionRows)
		_, err := e.Sink.Commit(ctx)
		require.NoError(e, err)
		e.ExpectRows(rowsQuery, "1|1|1", "2|2|1", "9|9|0")
	})
}

// insertDuringExchange starts insert just before the exchange, and delays the exchange until the server is running the insert.
func insertDuringExchange(e *Env, proxy *faultproxy.Proxy, insert func() error) <-chan error {
	done := make(chan error, 1)
	proxy.RunBefore(formatExchangeSQL(e), func() {
		go func() { done <- insert() }()
		e.WaitUntil("the insert to run", func() bool {
			return len(done) > 0 || e.Exec("SELECT count() FROM system.processes WHERE query_kind = 'Insert' AND elapsed > 0.1 AND "+
				"(current_database = currentDatabase() OR position(query, currentDatabase()))") != "0"
		})
	})
	return done
}

func TestMergeKeepsOrFailsRunningInsert(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		insert string
		kept   bool
	}{
		"short":          {insert: "INSERT INTO t SELECT 9, 9, sleep(1)", kept: true},
		"long":           {insert: "INSERT INTO t SELECT 9, 9, sum(sleep(1)) FROM numbers(6) SETTINGS max_block_size = 1, max_threads = 1"},
		"through a view": {insert: "INSERT INTO source SELECT 9, 9, sleep(2)", kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			SkipWithout(t, RunningQueries)
			RunOnOneProtocol(t, func(direct *Env) {
				resetTable(direct)
				direct.Exec("CREATE TABLE source AS t ENGINE = Null", "CREATE MATERIALIZED VIEW feed TO t AS SELECT * FROM source")
				e, proxy := direct.OpenProxiedSink()
				done := insertDuringExchange(e, proxy, func() error { _, err := e.DB.Query(e.Context(), c.insert); return err })
				expectWarningCounts(e, e.Load(mergeTable, twoPartitionRows), 0, 0)
				if err := receiveWithTimeout(e, done); c.kept {
					require.NoError(e, err)
					e.ExpectRows(rowsQuery, "1|1|1", "2|2|1", "9|9|0")
				} else {
					require.ErrorContains(e, err, "Code: 243")
					e.ExpectRows(rowsQuery, "1|1|1", "2|2|1")
				}
			})
		})
	}
}

func TestAppendRetriesInsertBlockedByMerge(t *testing.T) {
	SkipUnlessLong(t)
	SkipWithout(t, RunningQueries)
	RunOnBothProtocols(t, func(direct *Env) {
		for _, multiPartition := range splitByProtocol(direct, []bool{false, true}) {
			resetTable(direct)
			// The insert outlasts the commit's wait for running inserts.
			direct.Exec("ALTER TABLE t ADD CONSTRAINT slow CHECK sleepEachRow(0.0014) = id - id, ADD CONSTRAINT slower CHECK sleepEachRow(0.0015) = id - id")
			var items []item
			for id := range 1500 {
				items = append(items, item{9, 10 + id, 0})
			}
			if multiPartition {
				items[0].p = 8
			}
			e, proxy := direct.OpenProxiedSink()
			var attempts, unstarted atomic.Int64 // an unstarted attempt found the query id of the previous attempt still in use
			appender, appends := direct.OpenProxiedSink(chsink.WithHooks(chsink.Hooks{Retry: func(r chsink.RetryEvent) {
				if transport.GetErrorCode(r.Err) == transport.CodeQueryRunning {
					unstarted.Add(1)
				}
			}}))
			runBeforeEach(appends, "FORMAT Native", func() { attempts.Add(1) })
			done := insertDuringExchange(e, proxy, func() error { return loadItems(e.Context(), appender.Sink, newTable(nil), items...) })
			expectWarningCounts(e, e.Load(mergeTable, twoPartitionRows), 0, 0)
			if err := receiveWithTimeout(e, done); multiPartition {
				require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
				e.ExpectRows("SELECT count() FROM t", "2")
			} else {
				require.NoError(e, err)
				e.ExpectRows("SELECT count(), uniqExact(id) FROM t", "1502|1502")
			}
			require.EqualValues(e, 2, attempts.Load()-unstarted.Load())
		}
	})
}

// The server replies to an insert before it releases the query id, so the second attempt can fail with code 216.
func TestAppendBlockedInsertWithSecondFault(t *testing.T) {
	const insertSQL = "FORMAT Native"
	onePartition, multiPartition := []item{{9, 8, 0}, {9, 9, 0}}, []item{{8, 8, 0}, {9, 9, 0}}
	RunOnBothProtocols(t, func(direct *Env) {
		for _, c := range []struct {
			secondFault     faultproxy.Fault
			items           []item
			expectedMessage string // part of the ErrOutcomeUnknown message; empty if the load succeeds
			stored          string
		}{
			{faultproxy.ReplyWithCode(216), onePartition, "", "2"},
			{faultproxy.ReplyWithCode(202), onePartition, "", "2"},
			{faultproxy.ReplyWithCode(216), multiPartition, "a rewrite swapped the table", "0"},
			{faultproxy.ReplyWithCode(497), onePartition, "code: 497", "0"},
			{faultproxy.LoseReply, onePartition, "sending them again failed", "2"},
		} {
			resetTable(direct)
			e, proxy := direct.OpenProxiedSink()
			proxy.FailOnce(insertSQL, faultproxy.ReplyWithCode(243))
			proxy.FailOnce(insertSQL, c.secondFault)
			if err := loadItems(e.Context(), e.Sink, newTable(nil), c.items...); c.expectedMessage == "" {
				require.NoError(e, err, c.secondFault)
			} else {
				require.ErrorIs(e, err, chsink.ErrOutcomeUnknown, c.secondFault)
				require.ErrorContains(e, err, c.expectedMessage)
				require.NotContains(e, err.Error(), "max_partitions_per_insert_block")
			}
			e.ExpectRows("SELECT count() FROM t WHERE id > 2", c.stored)
		}
	})
}

// Another client inserts before every statement, so no read of the partition matches the linked parts.
func TestMergeKeepsInsertBeforeEveryStep(t *testing.T) {
	wider := mergeTable
	wider.Schema = NewSchema(append(itemSchema.Fields(), NullableField("extra", Int64))...)
	RunOnBothProtocols(t, func(direct *Env) {
		for _, c := range splitByProtocol(direct, []struct {
			declared chsink.Table
			alter    string
		}{{mergeTable, "MODIFY COMMENT ''"}, {mergeTable, "MODIFY TTL toDate('2100-01-01') + v"}, {wider, "MODIFY COMMENT ''"}}) {
			resetTable(direct)
			direct.Exec("ALTER TABLE t " + c.alter)
			e, proxy := direct.OpenProxiedSink()
			e.Declare(c.declared, twoPartitionRows)
			var inserted atomic.Int64
			runBeforeEach(proxy, "", func() { e.Exec(fmt.Sprintf("INSERT INTO t (p, id) VALUES (9, %d)", 10+inserted.Add(1))) })
			expectWarningCounts(e, e.Commit().Tables[0], 0, 0)
			e.ExpectRows("SELECT count(), uniqExact(id) FROM t WHERE p = 9", fmt.Sprintf("%d|%[1]d", inserted.Load()))
		}
	})
}

// Every statement of the merge takes longer than the pause between two inserts.
func TestMergeNotStarvedByInsertsInOtherPartition(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink()
		e.Declare(mergeTable, twoPartitionRows)
		runBeforeEach(proxy, "", func() { time.Sleep(110 * time.Millisecond) })
		ctx, stop := context.WithCancel(e.Context())
		var inserter sync.WaitGroup
		defer inserter.Wait()
		defer stop()
		var expected []item
		inserter.Go(func() {
			for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
				next := item{9, 10 + len(expected), 0}
				if _, err := e.DB.Query(e.Context(), fmt.Sprintf("INSERT INTO t SELECT 9, %d, 0", next.id)); err == nil {
					expected = append(expected, next)
				} else if !strings.Contains(err.Error(), "Code: 243") { // inserts into the old table are blocked
					e.Error(err)
				}
			}
		})
		result := e.Commit().Tables[0]
		stop()
		inserter.Wait()
		expectWarningCounts(e, result, 0, 0)
		require.Len(e, proxy.FindSteps(buildSQL), 1)
		require.NotEmpty(e, proxy.FindSteps(moveSQL))
		e.ExpectRows(rowsQuery, formatSortedRows(append(expected, item{1, 1, 1}, item{2, 2, 1}))...)
	})
}

// Before every statement, another client rewrites a key and the server merges, so the partition's row count keeps decreasing.
func TestMergeNotRebuiltAfterPartMergesInOtherPartition(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		direct.Exec("CREATE TABLE t (p Int64, id Int64, v Int64) ENGINE = ReplacingMergeTree(v) PARTITION BY p ORDER BY id",
			"INSERT INTO t VALUES (1, 1, 0), (2, 2, 0), (9, 9, 0)")
		e, proxy := direct.OpenProxiedSink()
		e.Declare(mergeTable, twoPartitionRows)
		version, copies := 0, 50
		write := func() {
			version, copies = version+1, copies-1
			e.Exec("OPTIMIZE TABLE t PARTITION 9 FINAL",
				fmt.Sprintf("INSERT INTO t SELECT 9, 9, %d FROM numbers(%d) SETTINGS optimize_on_insert = 0", version, copies))
		}
		runBeforeEach(proxy, "minIf(min_block_number", write)
		execBeforeExchange(e, proxy, "INSERT INTO t VALUES (9, 8, 0)")
		expectWarningCounts(e, e.Commit().Tables[0], 0, 0)
		require.Len(e, proxy.FindSteps(buildSQL), 1)
		e.ExpectRows("SELECT p, id, v FROM t FINAL ORDER BY ALL", "1|1|1", "2|2|1", "9|8|0", fmt.Sprintf("9|9|%d", version))
	})
}

func TestMergeKeepsConcurrentAppendsOnce(t *testing.T) {
	SkipWithout(t, RunningQueries)
	RunOnBothProtocols(t, func(e *Env) {
		resetTable(e)
		ctx, stop := context.WithCancel(e.Context())
		var appended atomic.Int64
		var appenders sync.WaitGroup
		for range 2 {
			appenders.Go(func() {
				for ctx.Err() == nil {
					if err := loadItems(e.Context(), e.Sink.Fork(), newTable(nil), item{9, 10 + int(appended.Add(1)), 0}); err != nil {
						e.Error(err)
					}
				}
			})
		}
		defer appenders.Wait()
		defer stop()
		for round := range *mergeRounds {
			expectWarningCounts(e, e.Load(mergeTable, formatRows(item{1, 1, round}, item{2, 2, round})), 0, 0)
		}
		stop()
		appenders.Wait()
		e.ExpectRows("SELECT count(), uniqExact(id) FROM t WHERE p = 9", fmt.Sprintf("%d|%[1]d", appended.Load()))
		e.Logf("%d appends", appended.Load())
	})
}
