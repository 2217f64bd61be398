//go:build older

package versions_test

// Before 26.7, CREATE TABLE … AS … SETTINGS makes a plain MergeTree, without the template's TTL and settings.

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/older"
)

func TestKeepLayoutKeepsEngineTTLAndSettings(t *testing.T) {
	runOnOlderServers(t, map[string]string{
		"engine":   "ReplacingMergeTree(p) ORDER BY id",
		"TTL":      partitionedEngine + " TTL toDate('2100-01-01') + id",
		"settings": partitionedEngine + " SETTINGS index_granularity = 128, min_bytes_for_wide_part = 1",
	}, func(e *Env, _ *older.Server, engine string) {
		createTable(e, engine)
		before := e.Exec("SHOW CREATE t")
		e.Load(newTable(chsink.Replace{KeepLayout: true}), samePartitionRow)
		require.Equal(e, before, e.Exec("SHOW CREATE t"))
		e.ExpectRows(selectAllRows, "1|1|x")
	})
}

// FINAL assumes that a merged part has unique keys, which is false for a part that a plain MergeTree merged.
func TestAtomicAppendDeduplicatesWithFinal(t *testing.T) {
	runOnOlderServers(t, map[string]string{"with a version": "ReplacingMergeTree(p)", "without": "ReplacingMergeTree"}, func(e *Env, _ *older.Server, engine string) {
		createTable(e, engine+" ORDER BY id")
		e.Exec("SYSTEM STOP MERGES t")
		declared := newTable(chsink.Append{Atomic: true})
		declared.Layout.Engine = engine
		e.Declare(declared)
		for _, rows := range []string{`[{"id":5,"p":1,"v":"old"}]`, `[{"id":5,"p":2,"v":"new"}]`} {
			require.NoError(e, e.Write(declared, rows))
			require.NoError(e, e.Sink.Flush(e.Context()))
		}
		stage := e.Exec("SELECT DISTINCT table FROM system.parts WHERE database = currentDatabase() AND table != 't'")
		e.Exec("OPTIMIZE TABLE `" + stage + "` FINAL") // simulates a background merge in a longer run
		e.Commit()
		e.ExpectRows("SELECT id, v FROM t FINAL ORDER BY ALL", "1|a", "2|b", "3|c", "4|d", "5|new")
	})
}

func TestStagedModesWithoutSortingKey(t *testing.T) {
	type modeCase struct {
		mode     chsink.Mode
		key      []string
		expected string
	}
	key := []string{"id"}
	runOnOlderServers(t, map[string]modeCase{
		"atomic append": {chsink.Append{Atomic: true}, nil, "abcdx"},
		"replace":       {chsink.Replace{}, nil, "x"},
		"keep layout":   {chsink.Replace{KeepLayout: true}, nil, "x"},
		"window":        {chsink.Window{Column: "id", Start: 1, End: 3}, nil, "cdx"},
		"merge":         {chsink.Merge{}, key, "bcdx"},
		"delete insert": {chsink.DeleteInsert{}, key, "bcdx"},
	}, func(e *Env, _ *older.Server, o modeCase) {
		createTable(e, "MergeTree ORDER BY tuple()")
		e.Load(chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: o.key, Mode: o.mode}, samePartitionRow)
		e.ExpectRows("SELECT arrayStringConcat(arraySort(groupArray(v))) FROM t", o.expected)
		e.ExpectTables("t")
	})
}
