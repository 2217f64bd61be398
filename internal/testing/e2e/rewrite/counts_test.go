package rewrite_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// The model test checks the counts on tables that the sink created. These tables have superseded rows or duplicate keys.
func TestTableResultCountsCurrentRows(t *testing.T) {
	type run struct {
		mode     chsink.Mode
		storage  string
		expected [3]int64
	}
	runCases(t, map[string]run{
		"duplicates": {chsink.Merge{}, "MergeTree ORDER BY id", [3]int64{1, 2, 2}},
		"superseded": {chsink.Merge{}, "ReplacingMergeTree(version) ORDER BY id", [3]int64{1, 2, 0}},
		"tombstone":  {chsink.Merge{}, "ReplacingMergeTree(version, gone) ORDER BY id", [3]int64{2, 1, 0}},
		"window":     {chsink.Window{Column: "p", Start: 1, End: 2}, "ReplacingMergeTree(version, gone) ORDER BY id", [3]int64{3, 0, 1}},
	}, func(e *Env, r run) {
		createTable(e, nil, ", version UInt8 DEFAULT 9, gone UInt8 DEFAULT 0", r.storage)
		e.Exec("SYSTEM STOP MERGES t", "INSERT INTO t VALUES (1, 1, 'a', 1, 0), (2, 1, 'a', 1, 0), (4, 1, 'a', 1, 0)",
			"INSERT INTO t VALUES (1, 1, 'b', 2, 0), (2, 1, 'b', 2, 1), (4, 2, 'b', 2, 0)")
		t := newTable(r.mode)
		t.Layout = chsink.Layout{}
		actual := e.Load(t, `[{"id":1,"p":1},{"id":2,"p":1},{"id":3,"p":1}]`)
		require.Equal(e, r.expected, [3]int64{actual.Inserted, actual.Updated, actual.Deleted})
	})
}
