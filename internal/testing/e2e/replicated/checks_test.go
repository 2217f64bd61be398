//go:build replicas

package replicated_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
)

func TestChecksAndDeleteSyncLaggingReplica(t *testing.T) {
	runOnSetups(t, oneShardSetups, func(e env) {
		e.addLag()
		e.onReplica(0).Load(newPartitionedTable(chsink.Merge{}), formatRows(1, 1, 2))
		e.Sync()
		insertValues := func(values string) {
			e.Nodes[1].Run("INSERT INTO " + e.localTableName("t") + " VALUES " + values)
		}
		first := e.onReplica(0)

		insertValues("(11, 1), (21, -1), (22, 1)")
		checked := newPartitionedTable(chsink.Merge{})
		checked.Checks = []chsink.Check{{Name: "positive", Query: "SELECT id FROM candidate WHERE v < 0"}}
		first.Declare(checked, formatRows(2, 1, 3))
		insertValues("(23, -1)")
		_, err := first.Sink.Commit(e.Context())
		require.ErrorContains(e, err, `"positive" returned 2 rows`)

		insertValues("(24, -1)")
		result, err := first.Sink.Delete(e.Context(), "t", "v < ?", 0)
		require.NoError(e, err)
		require.EqualValues(e, 3, result.Tables[0].Deleted)

		merged := first.Commit().Tables[0]
		require.Equal(e, [2]int64{1, 1}, [2]int64{merged.Inserted, merged.Updated})
		e.expectOnAllReplicas("SELECT id, v FROM "+e.localTableName("t")+" ORDER BY id", "1|2", "2|1", "3|2", "11|1", "22|1")
	})
}
