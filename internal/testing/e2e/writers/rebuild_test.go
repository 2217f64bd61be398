package writers_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func TestMergeBuildsDifferentPartitionsConcurrently(t *testing.T) {
	SkipWithout(t, ReplacePartition)
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		holder, holderProxy := direct.OpenProxiedSink()
		reached, resume := pauseAt(holder, holderProxy, replaceSQL)
		holder.Declare(singleWriterTable, formatRows(item{1, 1, 1}))
		held := startCommit(holder)
		receiveWithTimeout(holder, reached)

		e, proxy := direct.OpenProxiedSink()
		e.Declare(singleWriterTable, formatRows(item{2, 2, 1}))
		done := startCommit(e)
		waitForLockPolls(e, proxy)
		require.Len(e, proxy.FindSteps(buildSQL), 1, "the run must build while the other run holds the lock")
		resume()
		require.NoError(e, receiveWithTimeout(e, held))
		require.NoError(e, receiveWithTimeout(e, done))
		require.Len(e, proxy.FindSteps(buildSQL), 1)
		require.Len(e, holderProxy.FindSteps(buildSQL), 1)
		e.ExpectRows(rowsQuery, "1|1|1", "2|2|1")
	})
}

// Another client changes the table after a Merge of 1|1|1 has built its candidate.
func TestMergeRebuildsAfterConcurrentChange(t *testing.T) {
	newExecFunc := func(statements ...string) func(*Env) { return func(e *Env) { e.Exec(statements...) } }
	cases := []struct {
		name       string
		change     func(*Env)
		buildCount int
		expected   []string
	}{
		{"merged parts", newExecFunc("OPTIMIZE TABLE t FINAL"), 1, []string{"1|1|1", "2|2|0"}},
		{"row in other partition", newExecFunc("INSERT INTO t VALUES (2, 3, 0)"), 1, []string{"1|1|1", "2|2|0", "2|3|0"}},
		{"row in same partition", newExecFunc("INSERT INTO t VALUES (1, 3, 0)"), 2, []string{"1|1|1", "1|3|0", "2|2|0"}},
		{"same key in other partition", newExecFunc("INSERT INTO t VALUES (3, 1, 0)"), 2, []string{"1|1|1", "2|2|0"}},
		{"direct mode", func(e *Env) { e.Load(newTable(nil), formatRows(item{1, 3, 0})) }, 2, []string{"1|1|1", "1|3|0", "2|2|0"}},
		{"mutation", newExecFunc("ALTER TABLE t UPDATE v = 7 WHERE 1 SETTINGS mutations_sync = 1"), 2, []string{"1|1|1", "2|2|7"}},
		{"column", newExecFunc("ALTER TABLE t ADD COLUMN extra Int64 DEFAULT 7"), 2, []string{"1|1|1|7", "2|2|0|7"}},
		{"index", newExecFunc("ALTER TABLE t ADD INDEX i v TYPE minmax"), 2, []string{"1|1|1", "2|2|0"}},
		// The parts of u have the same names and sizes, so only the table's UUID differs.
		{"UUID", newExecFunc("CREATE TABLE u AS t", "INSERT INTO u VALUES (1, 3, 0), (2, 2, 0)", "EXCHANGE TABLES t AND u", "DROP TABLE u"),
			2, []string{"1|1|1", "1|3|0", "2|2|0"}},
	}
	RunOnBothProtocols(t, func(direct *Env) {
		for _, c := range splitByProtocol(direct, cases) {
			direct.Log(c.name)
			resetTable(direct)
			e, proxy := direct.OpenProxiedSink()
			proxy.RunBefore(lockSQL, func() { c.change(direct) })
			e.Load(mergeTable, formatRows(item{1, 1, 1}))
			e.ExpectRows("SELECT * FROM t ORDER BY ALL", c.expected...)
			require.Len(e, proxy.FindSteps(buildSQL), c.buildCount)
			e.ExpectTables("t")
		}
	})
}

func TestCommitDoesNotRecreateDroppedTable(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		for _, declared := range []chsink.Table{mergeTable, atomicAppendTable, newTable(chsink.Replace{KeepLayout: true})} {
			for _, text := range splitByProtocol(direct, []string{"SELECT toString(count())", lockSQL}) {
				resetTable(direct)
				e, proxy := direct.OpenProxiedSink()
				e.Declare(declared, formatRows(item{1, 1, 1}))
				proxy.RunBefore(text, func() { e.Exec("DROP TABLE t") })
				require.ErrorIs(e, receiveWithTimeout(e, startCommit(e)), chsink.ErrConflict)
				require.NoError(e, e.Sink.Abort(e.Context()))
				e.ExpectTables()
			}
		}
	})
}

func TestMergeKeepsInsertDuringBuild(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		// An EXCHANGE also depends on the partitions that the run does not change.
		for _, text := range splitByProtocol(direct, []string{"ATTACH PARTITION ID", buildSQL, "GROUP BY _part", "DROP PART ", "RESET SETTING", lockSQL}) {
			resetTable(direct)
			e, proxy := direct.OpenProxiedSink()
			proxy.RunBefore(text, func() { e.Exec("INSERT INTO t VALUES (3, 3, 0)") })
			e.Load(mergeTable, formatRows(item{1, 1, 1}, item{2, 2, 1}))
			e.ExpectRows(rowsQuery, "1|1|1", "2|2|1", "3|3|0")
			require.Len(e, proxy.FindSteps(buildSQL), 1)
		}
	})
}

func TestCommitConflictAfterMaxRebuilds(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink()
		var id atomic.Int64
		runBeforeEach(proxy, buildSQL, func() { e.Exec(fmt.Sprintf("INSERT INTO t VALUES (1, %d, 0)", 10+id.Add(1))) })
		e.Declare(singleWriterTable, formatRows(item{1, 1, 1}))
		err := receiveWithTimeout(e, startCommit(e))
		require.ErrorIs(e, err, chsink.ErrConflict)
		require.ErrorContains(e, err, "Append{Atomic: true}")
		require.True(e, chsink.SafeToRetry(err))
		require.Len(e, proxy.FindSteps(buildSQL), 8)
		require.Empty(e, listTempTables(e, "lock"))
		e.ExpectRows("SELECT count(), sum(v) FROM t", "10|0")

		proxy.ClearRules()
		e.Commit()
		e.ExpectRows("SELECT count(), sum(v) FROM t", "10|1")
		e.ExpectTables("t")
	})
}

// Another client inserts before every statement of the run, including the publishing statement.
func TestAtomicAppendKeepsConcurrentInserts(t *testing.T) {
	wider, narrower := atomicAppendTable, atomicAppendTable
	wider.Schema = NewSchema(append(itemSchema.Fields(), NullableField("extra", Int64))...)
	narrower.Schema, narrower.OnSchemaChange = NewSchema(itemSchema.Fields()[:2]...), chsink.SyncColumns
	RunOnBothProtocols(t, func(direct *Env) {
		for _, c := range []struct {
			table    chsink.Table
			rows     string
			expected []string
		}{
			{atomicAppendTable, formatRows(item{1, 3, 1}, item{2, 4, 1}), []string{"1|3|1", "2|4|1"}},
			{wider, `[{"p":1,"id":3,"v":1,"extra":7},{"p":2,"id":4,"v":1,"extra":8}]`, []string{"1|3|1|7", "2|4|1|8"}},
			{narrower, `[{"p":1,"id":3},{"p":2,"id":4}]`, []string{"1|3", "2|4"}},
		} {
			resetTable(direct)
			e, proxy := direct.OpenProxiedSink()
			var inserted atomic.Int64
			runBeforeEach(proxy, "", func() { e.Exec(fmt.Sprintf("INSERT INTO t (p, id) VALUES (1, %d)", 10+inserted.Add(1))) })
			e.Load(c.table, c.rows)
			e.ExpectRows("SELECT * FROM t WHERE id IN (3, 4) ORDER BY id", c.expected...)
			e.ExpectRows("SELECT count() FROM t", fmt.Sprint(4+inserted.Load()))
			require.Len(e, proxy.FindSteps(attachSQL), 1)
			e.ExpectTables("t")
		}

		for _, text := range []string{"`t` ADD COLUMN", attachSQL} {
			for _, fault := range splitByProtocol(direct, []faultproxy.Fault{faultproxy.Drop, faultproxy.LoseReply}) {
				resetTable(direct)
				e, proxy := direct.OpenProxiedSink()
				proxy.FailOnce(text, fault)
				e.Load(wider, `[{"p":1,"id":3,"v":1,"extra":7}]`)
				e.ExpectRows("SELECT id, extra FROM t ORDER BY id", `1|\N`, `2|\N`, "3|7")
			}
		}
	})
}

func TestCommitRebuildsAfterAlterBeforePublish(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		for _, c := range []struct {
			table      chsink.Table
			text, rows string
		}{{atomicAppendTable, attachSQL, formatRows(item{1, 3, 1})}, {mergeTable, attachSQL, formatRows(item{1, 3, 1})}, {singleWriterTable, replaceSQL, formatRows(item{1, 1, 0}, item{1, 3, 1})}} {
			if c.text == replaceSQL {
				SkipWithout(direct, ReplacePartition)
			}
			resetTable(direct)
			e, proxy := direct.OpenProxiedSink()
			proxy.RunBefore(c.text, func() { e.Exec("ALTER TABLE t ADD COLUMN extra Int64 DEFAULT 7") })
			e.Load(c.table, c.rows)
			e.ExpectRows("SELECT * FROM t ORDER BY ALL", "1|1|0|7", "1|3|1|7", "2|2|0|7")
		}
	})
}
