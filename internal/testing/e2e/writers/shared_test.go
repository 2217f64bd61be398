package writers_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/e2e/model"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

var (
	sharedCommitCount = flag.Int("commits", 6, "commits for each protocol in the randomized test with another client")
	sharedSeed        = flag.Uint64("shared-seed", 1, "random seed for that test")
)

func TestCommitsBesideOtherClientEqualSerialOrder(t *testing.T) {
	SkipUnlessLong(t)
	RunOnBothProtocols(t, func(e *Env) {
		run := func(sql string) error { _, err := e.DB.Query(e.Context(), sql); return err }
		table := model.SharedTable{Env: e, LocalName: "t", Insert: run, RunOnShards: run, ExpireRuns: func() { expireRuns(e) }, Sync: func() {}}
		e.Logf("%+v", table.Verify(*sharedSeed*100+uint64(len(e.Protocol)), *sharedCommitCount))
	})
}

// requireRetainedTable checks the error of a commit in conflict, and returns the table that it names.
func requireRetainedTable(e *Env, err error, phrase string) string {
	e.Helper()
	require.ErrorIs(e, err, chsink.ErrPublishedWithConflict)
	require.NotErrorIs(e, err, chsink.ErrConflict)
	require.False(e, chsink.SafeToRetry(err))
	require.ErrorContains(e, err, phrase)
	_, sweepErr := e.Sink.Sweep(e.Context())
	require.NoError(e, sweepErr)
	retained := listTempTables(e, "retained")
	require.Len(e, retained, 1)
	require.ErrorContains(e, err, retained[0])
	e.ExpectTables(retained[0], "t")
	return retained[0]
}

func TestCommitRetainsTableAfterOverriddenStatement(t *testing.T) {
	SkipUnlessLong(t)
	const insert = "INSERT INTO t VALUES (2, 9, 0)"
	type conflictCase struct {
		beforeExchange, afterExchange []string
		phrase, retainedRows, rows    string
	}
	cases := []conflictCase{
		{beforeExchange: []string{"DELETE FROM t WHERE id = 2"}, phrase: "WHERE id = 2", retainedRows: "1|1|0"},
		{beforeExchange: []string{"ALTER TABLE t UPDATE v = 7 WHERE id = 2 SETTINGS mutations_sync = 1"}, phrase: "UPDATE v = 7", retainedRows: "1|1|0 2|2|7"},
		{beforeExchange: []string{"SYSTEM STOP MERGES t", "ALTER TABLE t DELETE WHERE id = 2 SETTINGS mutations_sync = 0"}, phrase: "DELETE WHERE id = 2", retainedRows: "1|1|0 2|2|0"},
		{beforeExchange: []string{"ALTER TABLE t DROP PARTITION 2", insert}, phrase: "partition with the id 2", retainedRows: "1|1|0 2|9|0"},
		{beforeExchange: []string{"TRUNCATE TABLE t"}, phrase: "TRUNCATE"},
		{beforeExchange: []string{"ALTER TABLE t ADD COLUMN extra UInt8"}, phrase: "ALTER TABLE", retainedRows: "1|1|0 2|2|0"},
		{beforeExchange: []string{insert}, afterExchange: []string{"DELETE FROM t WHERE id = 9"}, phrase: "later mutation", retainedRows: "2|9|0"},
		{beforeExchange: []string{insert}, afterExchange: []string{"ALTER TABLE t DROP PARTITION 2"}, phrase: "dropped since", retainedRows: "2|9|0", rows: "1|1|1"},
	}
	RunOnBothProtocols(t, func(direct *Env) {
		for _, c := range splitByProtocol(direct, cases) {
			direct.Log(c.beforeExchange, c.afterExchange)
			resetTable(direct)
			e, proxy := direct.OpenProxiedSink()
			execBeforeExchange(e, proxy, c.beforeExchange...)
			proxy.RunBefore(scanSQL, func() { e.Exec(c.afterExchange...) })
			e.Declare(mergeTable, formatRows(item{1, 1, 1}))
			_, err := e.Sink.Commit(e.Context())
			retained := requireRetainedTable(e, err, c.phrase)
			e.ExpectRows(rowsQuery, strings.Fields(cmp.Or(c.rows, "1|1|1 2|2|0"))...)
			e.ExpectRows("SELECT p, id, v FROM "+retained+" ORDER BY ALL", strings.Fields(c.retainedRows)...)

			_, err = e.Sink.Delete(e.Context(), "t", "id = 2")
			require.ErrorIs(e, err, chsink.ErrConflict)
			require.ErrorContains(e, err, retained)
			e.Exec("DROP TABLE " + retained)
			e.Load(mergeTable, formatRows(item{1, 1, 2})) // the earlier run has ended
		}
	})
}

func commitToStream(e *Env, stream *chsink.Stream, position string, row item) error {
	require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(itemSchema, formatRows(row))))
	_, err := stream.Commit(e.Context(), position)
	return err
}

func TestStreamContinuesAfterPublishedConflict(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink()
		stream, err := e.Sink.Stream(e.Context(), "s", mergeTable)
		require.NoError(e, err)
		execBeforeExchange(e, proxy, "DELETE FROM t WHERE id = 2")
		require.ErrorIs(e, commitToStream(e, stream, "1", item{1, 1, 1}), chsink.ErrPublishedWithConflict)
		require.Equal(e, "1", stream.Position())
		require.NoError(e, commitToStream(e, stream, "2", item{1, 1, 2}))
		require.NoError(e, stream.Close())
		e.ExpectRows(rowsQuery, "1|1|2", "2|2|0")
	})
}

// dieAt injects fault into the first step from the exchange on that contains text, and drops all later steps.
func dieAt(e *Env, proxy *faultproxy.Proxy, text string, fault faultproxy.Fault) {
	var isExchanging, isDead atomic.Bool
	proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
		isExchanging.CompareAndSwap(false, strings.Contains(step.SQL, formatExchangeSQL(e)))
		switch {
		case isDead.Load():
			return faultproxy.Drop
		case isExchanging.Load() && strings.Contains(step.SQL, text):
			isDead.Store(true)
			return fault
		}
		return faultproxy.None
	})
}

func TestRecoveryKeepsInsertAfterLoaderDied(t *testing.T) {
	SkipUnlessLong(t)
	recoveries := []func(*Env){
		func(e *Env) { _, err := e.Sink.Sweep(e.Context()); require.NoError(e, err) },
		func(e *Env) { require.Empty(e, e.Load(atomicAppendTable).Warnings) },
	}
	RunOnBothProtocols(t, func(direct *Env) {
		for i, text := range splitByProtocol(direct, []string{exchangeSQL, scanSQL, blockInsertsSQL, "QUALIFY", "RENAME TABLE", moveSQL}) {
			for _, isStream := range []bool{false, true} {
				direct.Log(text, isStream)
				resetTable(direct)
				e, proxy := direct.OpenProxiedSink(chsink.WithRetry(0, 0))
				execBeforeExchange(e, proxy, "INSERT INTO t VALUES (1, 3, 0)", "OPTIMIZE TABLE t FINAL", "INSERT INTO t VALUES (9, 9, 0)")
				dieAt(e, proxy, text, faultproxy.LoseReply)
				if isStream {
					stream, err := e.Sink.Stream(e.Context(), text, mergeTable)
					require.NoError(e, err)
					require.Error(e, commitToStream(e, stream, "1", item{1, 1, 1}))
				} else {
					_ = loadItems(e.Context(), e.Sink, mergeTable, item{1, 1, 1}) // it fails only if the exchange's reply is lost
				}
				_ = e.Sink.Close()
				expireRuns(direct)
				direct.Exec("INSERT INTO t VALUES (9, 9, 0)") // a later duplicate must not hide the earlier row
				if isStream {
					_, err := direct.Sink.Sweep(e.Context())
					require.NoError(e, err)
					e.ExpectRows("SELECT count() FROM t", "5")
					stream, err := direct.Sink.Stream(e.Context(), text, mergeTable)
					require.NoError(e, err)
					require.NoError(e, stream.Close())
				} else {
					recoveries[i%len(recoveries)](direct)
				}
				e.ExpectRows(rowsQuery, "1|1|1", "1|3|0", "2|2|0", "9|9|0", "9|9|0")
				require.Empty(e, slices.Concat(listTempTables(e, "owner"), listTempTables(e, "stage"), listTempTables(e, "lock"), listTempTables(e, "retained")))
			}
		}
	})
}

func TestConcurrentSweepsMoveInsertOnce(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink(chsink.WithRetry(0, 0))
		execBeforeExchange(e, proxy, "INSERT INTO t VALUES (1, 3, 0), (9, 9, 0)")
		dieAt(e, proxy, scanSQL, faultproxy.Drop)
		require.NoError(e, loadItems(e.Context(), e.Sink, mergeTable, item{1, 1, 1}))
		// Earlier releases know the formats 1 to 3, and sweep no other run.
		e.ExpectRows("SELECT JSONExtractInt(comment, 'format') FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_owner')", "4")
		expireRuns(direct)
		var sweepers sync.WaitGroup
		for range 4 {
			sweepers.Go(func() { _, _ = direct.Sink.Sweep(e.Context()) }) // one may meet the statement of another
		}
		sweepers.Wait()
		_, err := direct.Sink.Sweep(e.Context())
		require.NoError(e, err)
		e.ExpectRows(rowsQuery, "1|1|1", "1|3|0", "2|2|0", "9|9|0")
		e.ExpectTables("t")
	})
}

func TestAbortKeepsInsertAfterUnknownOutcome(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink(chsink.WithRetry(0, 0))
		execBeforeExchange(e, proxy, "INSERT INTO t VALUES (1, 3, 0)")
		dieAt(e, proxy, exchangeSQL, faultproxy.LoseReply)
		e.Declare(mergeTable, formatRows(item{1, 1, 1}))
		require.ErrorIs(e, receiveWithTimeout(e, startCommit(e)), chsink.ErrOutcomeUnknown)
		proxy.ClearRules()
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectRows(rowsQuery, "1|1|1", "1|3|0", "2|2|0")
		e.ExpectTables("t")
	})
}

// Another client inserts into the rewritten partition before every statement, and the server merges those rows with older rows.
func TestRewriteIsNotStarvedByInsertsIntoItsPartition(t *testing.T) {
	SkipUnlessLong(t)
	RunOnBothProtocols(t, func(direct *Env) {
		resetTable(direct)
		e, proxy := direct.OpenProxiedSink()
		var insertCount atomic.Int64
		runBeforeEach(proxy, "", func() {
			count := insertCount.Add(1)
			e.Exec(fmt.Sprintf("INSERT INTO t VALUES (1, %d, 0)", 10+count))
			if count%7 == 0 {
				e.Exec("OPTIMIZE TABLE t PARTITION 1")
			}
		})
		require.Empty(e, e.Load(mergeTable, formatRows(item{1, 1, 1})).Warnings)
		e.ExpectRows("SELECT v FROM t WHERE id = 1", "1")
		require.Len(e, proxy.FindSteps(buildSQL), 2)
		_, err := e.Sink.Delete(e.Context(), "t", "id = 1")
		require.NoError(e, err)
		e.ExpectRows("SELECT count(), uniqExact(id) FROM t WHERE p = 1", fmt.Sprintf("%d|%[1]d", insertCount.Load()))
	})
}

func TestMergeHintsAtSingleWriter(t *testing.T) {
	SkipWithout(t, ReplacePartition)
	RunOnOneProtocol(t, func(e *Env) {
		resetTable(e)
		e.Exec("INSERT INTO t SELECT number + 10, number + 10, 0 FROM numbers(60)")
		require.Contains(e, JoinMessages(e.Load(mergeTable, formatRows(item{1, 1, 1})).Warnings, chsink.WarnWholeRewrite), "SingleWriter")
		require.Empty(e, e.Load(singleWriterTable, formatRows(item{1, 1, 2})).Warnings)
	})
}

func TestDeleteDetectsUpdateOfRemovedKey(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		direct.Exec("CREATE TABLE t (p Int64, id Int64, v Int64) ENGINE = ReplacingMergeTree ORDER BY id", "INSERT INTO t VALUES (1, 1, 0), (1, 2, 0)")
		e, proxy := direct.OpenProxiedSink()
		execBeforeExchange(e, proxy, "ALTER TABLE t UPDATE v = 7 WHERE id = 2 SETTINGS mutations_sync = 1")
		_, err := e.Sink.Delete(e.Context(), "t", "id = 2")
		requireRetainedTable(e, err, "UPDATE v = 7")
		e.ExpectRows(rowsQuery, "1|1|0")
	})
}

// Object storage ignores the setting with which a commit makes a running insert fail.
func TestMergeKeepsInsertsOnObjectStorage(t *testing.T) {
	SkipWithout(t, PrivateServer)
	t.Parallel()
	server, err := chtest.NewServer(t.Context(), chtest.Config{XML: `<storage_configuration><disks><objects><type>object_storage</type>
		<object_storage_type>local</object_storage_type><metadata_type>local</metadata_type><path>` + t.TempDir() + `/</path></objects></disks></storage_configuration>`})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	e, proxy := NewEnv(t, server.Database("default"), SelectProtocols(t)[0]).OpenProxiedSink()
	e.Exec("CREATE TABLE t (p Int64, id Int64, v Int64) PARTITION BY p ORDER BY id SETTINGS disk = 'objects'", "INSERT INTO t VALUES (1, 1, 0), (2, 2, 0)")
	done := insertDuringExchange(e, proxy, func() error {
		_, err := e.DB.Query(e.Context(), "/* update job */ INSERT INTO t SELECT 9, 9, sum(sleep(1)) FROM numbers(4) SETTINGS max_block_size = 1, max_threads = 1")
		return err
	})
	require.Empty(t, e.Load(mergeTable, twoPartitionRows).Warnings)
	require.NoError(t, receiveWithTimeout(e, done))
	e.ExpectRows(rowsQuery, "1|1|1", "2|2|1", "9|9|0")
}

func TestMergeKeepsRowsOfBufferTable(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		direct.Exec("CREATE TABLE buffered AS t ENGINE = Buffer(currentDatabase(), t, 1, 0, 0, 0, 0, 0, 0)")
		e, proxy := direct.OpenProxiedSink()
		execBeforeExchange(e, proxy, "INSERT INTO buffered VALUES (9, 9, 0)")
		require.Empty(e, e.Load(mergeTable, twoPartitionRows).Warnings)
		require.NotEmpty(e, proxy.FindSteps(`"indirect":true`))
		e.ExpectRows(rowsQuery, "1|1|1", "2|2|1", "9|9|0")
	})
}

func TestMergeWarnsOfBrokenDetachedPart(t *testing.T) {
	SkipWithout(t, PrivateServer)
	RunOnOneProtocol(t, func(e *Env) {
		resetTable(e)
		e.Exec("ALTER TABLE t DETACH PARTITION 2")
		directory, name := filepath.Split(filepath.Clean(e.Exec("SELECT path FROM system.detached_parts WHERE database = currentDatabase()")))
		require.NoError(e, os.Rename(directory+name, directory+"broken_"+name))
		require.Contains(e, JoinMessages(e.Load(mergeTable, formatRows(item{1, 1, 1})).Warnings, chsink.WarnDefinitionLost), "broken_"+name)
	})
}
