package writers_test

import (
	"testing"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMergeRecoversConcurrentInsertsWithRenamedColumn(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		resetTable(direct)
		direct.Exec("INSERT INTO t VALUES (9, 9, 3)", "ALTER TABLE t RENAME COLUMN v TO old")
		e, proxy := direct.OpenProxiedSink()
		execBeforeExchange(e, proxy, "INSERT INTO t VALUES (9, 7, 4)", "OPTIMIZE TABLE t PARTITION 9 FINAL", "INSERT INTO t VALUES (8, 8, 5)")
		renaming := mergeTable
		renaming.Columns = map[string]chsink.Column{"v": {RenamedFrom: "old"}}
		expectWarningCounts(e, e.Load(renaming, twoPartitionRows), 0, 0)
		e.ExpectRows("SELECT p, id, v FROM t ORDER BY ALL", "1|1|1", "2|2|1", "8|8|5", "9|7|4", "9|9|3")
	})
}
