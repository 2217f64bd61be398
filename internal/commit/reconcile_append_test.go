package commit

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/catalog"
)

// The live table had 10 rows in the blocks 1 to 3, and the stage has 4.
func TestReconcileAppendPartitionStatus(t *testing.T) {
	const byParts = -1
	mutated := catalog.Partition{FirstBlock: 1, Version: 9, RowCount: 14, MinDataVersion: 9}
	for name, c := range map[string]struct {
		action          action
		live            catalog.Partition
		linked, missing int64
		mixed           int64 // the rows that were found only in parts with older rows
		restarted, ttl  bool
		expected        partitionStatus
	}{
		"a move that left its rows in the stage":     {action: actionMove, live: newPartition(1, 9, 90), missing: byParts, expected: allMissing},
		"a move that a crash left in both tables":    {action: actionMove, live: newPartition(1, 4, 14), linked: 4, restarted: true, missing: byParts, expected: allPresent},
		"nothing was added":                          {live: newPartition(1, 3, 10), restarted: true, missing: byParts, expected: allMissing},
		"too little was added":                       {live: newPartition(1, 4, 13), missing: byParts, expected: allMissing},
		"all its rows are in newer parts":            {live: newPartition(1, 9, 90), expected: allPresent},
		"they have merged with older rows":           {live: newPartition(1, 4, 14), mixed: 4, expected: allPresent},
		"and with newer rows, so may be duplicates":  {live: newPartition(1, 9, 90), mixed: 4, expected: statusUnknown},
		"some have, after a crash":                   {live: newPartition(1, 4, 13), missing: 1, mixed: 3, restarted: true, expected: statusUnknown},
		"none is":                                    {live: newPartition(1, 9, 90), missing: 4, expected: allMissing},
		"some are, so they are another's duplicates": {live: newPartition(1, 9, 90), missing: 1, expected: allMissing},
		"some are, after a crash":                    {live: newPartition(1, 4, 13), missing: 1, restarted: true, expected: partlyMissing},
		"some are, and a TTL may have taken others":  {live: newPartition(1, 4, 13), missing: 1, ttl: true, expected: partlyMissing},
		"a mutation may have changed them":           {live: mutated, missing: 4, expected: statusUnknown},
	} {
		st := statement{Action: max(c.action, actionAttach), MergesKeepRows: !c.ttl, Before: catalog.PartsSnapshot{UUID: "t", Partitions: partitions{"a": newPartition(1, 3, 10)}}}
		observed := observedState{
			Live: catalog.PartsSnapshot{UUID: "t", Partitions: partitions{"a": c.live}}, Candidate: catalog.PartsSnapshot{Partitions: partitions{"a": newPartition(1, 1, 4)}},
			HasRestarted: c.restarted,
		}
		actual := st.classifyByParts(observed, "a", c.linked)
		if c.missing != byParts {
			require.Equal(t, statusUnknown, actual, name)
			actual = st.classifyByRows(observed, "a", missingCounts{c.missing, c.missing + c.mixed})
		}
		require.Equal(t, c.expected, actual, name)
	}
}
