//go:build older

package versions_test

// On 26.5, ATTACH and REPLACE … FROM omit an unapplied lightweight UPDATE. Later releases return an error.

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/older"
)

func createPatchedTable(e *Env, engine string) {
	createTable(e, engine+" SETTINGS enable_block_number_column = 1, enable_block_offset_column = 1")
	e.Exec("UPDATE t SET v = 'patched' WHERE id IN (2, 4)")
}

// retryAfterApplyPatches allows attempt to fail once, if it changes nothing and succeeds after the hinted APPLY PATCHES.
func retryAfterApplyPatches(e *Env, attempt func() error) {
	if err := attempt(); err != nil {
		require.ErrorContains(e, err, "APPLY PATCHES")
		e.ExpectRows(selectAllRows, "1|1|a", "2|1|patched", "3|2|c", "4|3|patched")
		e.ExpectTables("t")
		e.Exec("ALTER TABLE t APPLY PATCHES SETTINGS mutations_sync = 1")
		require.NoError(e, attempt())
	}
}

func TestCloneKeepsLightweightUpdate(t *testing.T) {
	runOnOlderServers(t, map[string]string{"partitioned": partitionedEngine, "unpartitioned": unpartitionedEngine}, func(e *Env, _ *older.Server, engine string) {
		createPatchedTable(e, engine)
		retryAfterApplyPatches(e, func() error { return e.Sink.Clone(e.Context(), "t", "copy") })
		e.ExpectRows("SELECT id, v FROM copy ORDER BY id", "1|a", "2|patched", "3|c", "4|patched")
	})
}

func TestRewriteKeepsLightweightUpdate(t *testing.T) {
	firstIDWindow := chsink.Window{Column: "id", Start: 1, End: 2}
	samePartitionResult, otherPartitionResult := []string{"1|1|x", "2|1|patched", "3|2|c", "4|3|patched"}, []string{"1|2|x", "2|1|patched", "3|2|c", "4|3|patched"}
	runOnOlderServers(t, map[string]rewriteCase{
		"merge in one partition":   {partitionedEngine, chsink.Merge{}, samePartitionRow, samePartitionResult},
		"merge in several":         {partitionedEngine, chsink.Merge{}, otherPartitionRow, otherPartitionResult},
		"merge without partitions": {unpartitionedEngine, chsink.Merge{}, otherPartitionRow, otherPartitionResult},
		"window in one partition":  {partitionedEngine, firstIDWindow, samePartitionRow, samePartitionResult},
		"window in several":        {partitionedEngine, firstIDWindow, otherPartitionRow, otherPartitionResult},
	}, func(e *Env, _ *older.Server, r rewriteCase) {
		createPatchedTable(e, r.engine)
		e.Load(newTable(r.mode), r.rows)
		e.ExpectRows(selectAllRows, r.expected...)
	})
}
