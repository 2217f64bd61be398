package writers_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// setUpTornPublish creates t with the rows 1|1|0 and 1|2|0, and simulates a server crash in the first statement that contains publishSQL:
// the old parts stay, and only the first new part is added. It then runs laterStatements.
func setUpTornPublish(direct *Env, publishSQL string, laterStatements ...string) (*Env, *faultproxy.Proxy) {
	direct.Exec("CREATE OR REPLACE TABLE t (p Int64, id Int64, v Int64) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0",
		"INSERT INTO t VALUES (1, 1, 0), (1, 2, 0)")
	e, proxy := direct.OpenProxiedSink()
	var matched atomic.Bool
	proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
		if !strings.Contains(s.SQL, publishSQL) || matched.Swap(true) {
			return faultproxy.None
		}
		_, source, _ := strings.Cut(s.SQL, " FROM ")
		e.Exec("CREATE TABLE half CLONE AS " + source)
		e.Exec("ALTER TABLE half DROP PART '"+e.Exec("SELECT max(_part) FROM half")+"'", "ALTER TABLE t ATTACH PARTITION ALL FROM half", "DROP TABLE half")
		e.Exec(laterStatements...)
		return faultproxy.Drop
	})
	return e, proxy
}

func TestCommitDetectsTornReplacePartition(t *testing.T) {
	SkipWithout(t, ReplacePartition)
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := setUpTornPublish(direct, replaceSQL)
		proxy.FailOnce(replaceSQL, faultproxy.Drop) // the first repair fails too
		e.Declare(singleWriterTable, formatRows(item{1, 1, 1}))
		e.Commit()
		require.Len(e, proxy.FindSteps(replaceSQL), 3)
		e.ExpectRows(rowsQuery, "1|1|1", "1|2|0")
		require.Len(e, proxy.FindSteps(buildSQL), 1)
		e.ExpectTables("t")

		e, _ = setUpTornPublish(direct, replaceSQL, "INSERT INTO t VALUES (1, 3, 0)")
		e.Declare(singleWriterTable, formatRows(item{1, 1, 1}))
		err := receiveWithTimeout(e, startCommit(e))
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		require.ErrorContains(e, err, "doubled rows")
		e.ExpectRows("SELECT count() FROM t WHERE id = 3", "1")
	})
}

func TestCommitOutcomeUnknownAfterTornAttach(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, _ := setUpTornPublish(direct, attachSQL)
		e.Declare(atomicAppendTable, formatRows(item{1, 3, 1}))
		require.NoError(e, e.Sink.Flush(e.Context()))
		require.NoError(e, e.Write(atomicAppendTable, formatRows(item{1, 4, 1})))
		for range 2 {
			require.ErrorIs(e, receiveWithTimeout(e, startCommit(e)), chsink.ErrOutcomeUnknown)
		}
		e.ExpectRows(rowsQuery, "1|1|0", "1|2|0", "1|3|1")
	})
}

func TestCommitReconciliationIgnoresPartOfEarlierRun(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		direct.Exec("CREATE TABLE t (p Int64, id Int64, v Int64) PARTITION BY p ORDER BY id SETTINGS merge_tree_clear_old_parts_interval_seconds = 1000")
		direct.Load(mergeTable, formatRows(item{1, 1, 1}))
		direct.Load(newTable(chsink.Window{Column: "p", Start: 1, End: 2}))
		e, proxy := direct.OpenProxiedSink()
		proxy.FailOnce(attachSQL, faultproxy.Drop)
		e.Load(mergeTable, formatRows(item{1, 1, 1}))
		e.ExpectRows(rowsQuery, "1|1|1")
	})
}
