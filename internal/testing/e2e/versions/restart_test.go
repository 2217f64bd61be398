//go:build older

package versions_test

// Before 26.6, a reload restores the parts that REPLACE PARTITION removed, until the background cleanup deletes them.

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/older"
)

type rewriteCase struct {
	engine   string
	mode     chsink.Mode
	rows     string
	expected []string
}

var (
	firstTwoIDsWindow = chsink.Window{Column: "id", Start: 1, End: 3}
	rewriteCases      = map[string]rewriteCase{
		"merge in one partition":   {partitionedEngine, chsink.Merge{}, samePartitionRow, []string{"1|1|x", "2|1|b", "3|2|c", "4|3|d"}},
		"merge in several":         {partitionedEngine, chsink.Merge{}, otherPartitionRow, []string{"1|2|x", "2|1|b", "3|2|c", "4|3|d"}},
		"merge without partitions": {unpartitionedEngine, chsink.Merge{}, otherPartitionRow, []string{"1|2|x", "2|1|b", "3|2|c", "4|3|d"}},

		"window in one partition":         {partitionedEngine, firstTwoIDsWindow, samePartitionRow, []string{"1|1|x", "3|2|c", "4|3|d"}},
		"window in several":               {partitionedEngine, firstTwoIDsWindow, otherPartitionRow, []string{"1|2|x", "3|2|c", "4|3|d"}},
		"window without partitions":       {unpartitionedEngine, firstTwoIDsWindow, otherPartitionRow, []string{"1|2|x", "3|2|c", "4|3|d"}},
		"window that empties a partition": {partitionedEngine, firstTwoIDsWindow, `[]`, []string{"3|2|c", "4|3|d"}},
	}
)

func (r rewriteCase) requirePersistsAfterReload(e *Env, reload func()) {
	createTable(e, r.engine)
	e.Load(newTable(r.mode), r.rows)
	e.ExpectRows(selectAllRows, r.expected...)
	reload()
	e.ExpectRows(selectAllRows, r.expected...)
}

func TestCommitPersistsAfterKill(t *testing.T) {
	runOnOlderServers(t, rewriteCases, func(e *Env, server *older.Server, r rewriteCase) {
		r.requirePersistsAfterReload(e, func() { require.NoError(e, server.Restart(e.Context())) })
	})
}

func TestCommitPersistsAfterDetachAndAttach(t *testing.T) {
	runOnOlderServers(t, rewriteCases, func(e *Env, _ *older.Server, r rewriteCase) {
		r.requirePersistsAfterReload(e, func() { e.Exec("DETACH TABLE t SYNC", "ATTACH TABLE t") })
	})
}
