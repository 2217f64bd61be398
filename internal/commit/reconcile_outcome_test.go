package commit

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/catalog"
)

type partitions = map[string]catalog.Partition

func newPartition(first, last, rows int64) catalog.Partition {
	return catalog.Partition{FirstBlock: first, Version: last, RowCount: rows}
}

func newSnapshot(uuid string) catalog.PartsSnapshot { return catalog.PartsSnapshot{UUID: uuid} }

func TestClassifyOutcomeOfRenameOrExchange(t *testing.T) {
	for name, c := range map[string]struct {
		candidateUUID, liveUUID string
		wasTableMissing         bool
		expected                outcome
		unknown                 bool
	}{
		"the candidate is where it was":        {candidateUUID: "new", expected: notApplied},
		"the old table has its name":           {candidateUUID: "old", expected: applied},
		"it was renamed":                       {liveUUID: "new", expected: applied},
		"it was renamed, and sent again":       {liveUUID: "new", wasTableMissing: true, expected: applied},
		"it is gone":                           {liveUUID: "old", unknown: true},
		"it is gone, and so is the live table": {unknown: true},
		"it is gone, as the server said":       {liveUUID: "old", wasTableMissing: true, expected: notApplied},
	} {
		for _, kind := range []action{actionRename, actionExchange} {
			actual, err := statement{Action: kind, CandidateUUID: "new"}.classifyOutcome(observedState{Candidate: newSnapshot(c.candidateUUID), Live: newSnapshot(c.liveUUID)}, c.wasTableMissing)
			require.Equal(t, c.unknown, err != nil, name)
			require.Equal(t, c.expected, actual, name)
		}
	}
}

// The live table had 10 rows in the blocks 1 to 3 of partition a. The candidate has 4 rows in a and, for an attach, 2 rows in b.
func TestClassifyOutcomeOfPartitionStatement(t *testing.T) {
	newLink := func(partition string, block, rows int64) catalog.LinkedPart {
		return catalog.LinkedPart{Partition: partition, Block: block, RowCount: rows}
	}
	for name, c := range map[string]struct {
		action   action
		live     partitions
		links    []catalog.LinkedPart
		modify   func(*observedState)
		expected outcome
		unknown  string
	}{
		"replace: untouched":                  {action: actionReplace, live: partitions{"a": newPartition(1, 3, 10)}, expected: notApplied},
		"replace: another's insert":           {action: actionReplace, live: partitions{"a": newPartition(1, 4, 11)}, expected: notApplied},
		"replace: an earlier run's duplicate": {action: actionReplace, live: partitions{"a": newPartition(1, 3, 10)}, links: []catalog.LinkedPart{newLink("a", 2, 4)}, expected: notApplied},
		"replace: only new blocks":            {action: actionReplace, live: partitions{"a": newPartition(4, 4, 4)}, expected: applied},
		"replace: emptied":                    {action: actionReplace, live: partitions{}, expected: applied},
		"replace: lost by the replicas":       {action: actionReplace, live: partitions{}, modify: func(o *observedState) { o.IsReplicated, o.ListsAllLinks = true, true }, expected: torn},
		"replace: lost by one replica":        {action: actionReplace, live: partitions{"a": newPartition(4, 4, 4)}, modify: func(o *observedState) { o.LostOn = "b" }, expected: torn},
		"attach: lost by one replica":         {action: actionAttach, live: partitions{}, modify: func(o *observedState) { o.LostOn = "b" }, unknown: "declared attached parts lost"},
		"replace: emptied long ago":           {action: actionReplace, live: partitions{}, modify: func(o *observedState) { o.IsReplicated = true }, expected: applied},
		"replace: torn":                       {action: actionReplace, live: partitions{"a": newPartition(1, 4, 12)}, links: []catalog.LinkedPart{newLink("a", 4, 2)}, expected: torn},
		"replace: torn, and written to":       {action: actionReplace, live: partitions{"a": newPartition(1, 5, 13)}, links: []catalog.LinkedPart{newLink("a", 4, 2)}, unknown: "doubled rows"},
		"replace: the table was swapped":      {action: actionReplace, live: partitions{}, modify: func(observed *observedState) { observed.Live.UUID = "other" }, unknown: "dropped or replaced"},
		"replace: the lock was lost":          {action: actionReplace, live: partitions{"a": newPartition(4, 4, 4)}, modify: func(observed *observedState) { observed.IsLockLost = true }, unknown: "lost the lock"},

		"attach: untouched":             {action: actionAttach, live: partitions{"a": newPartition(1, 3, 10)}, expected: notApplied},
		"attach: another's few rows":    {action: actionAttach, live: partitions{"a": newPartition(1, 4, 13)}, expected: notApplied},
		"attach: another's many rows":   {action: actionAttach, live: partitions{"a": newPartition(1, 4, 14)}, unknown: "may be there in part"},
		"attach: the candidate is gone": {action: actionAttach, live: partitions{"a": newPartition(1, 3, 10)}, modify: func(observed *observedState) { observed.Candidate = newSnapshot("") }, unknown: "dropped or replaced"},
		"attach: all linked": {
			action: actionAttach, live: partitions{"a": newPartition(1, 4, 14), "b": newPartition(5, 5, 2)}, links: []catalog.LinkedPart{newLink("a", 4, 4), newLink("b", 5, 2)}, expected: applied,
		},
		"attach: one partition of two": {action: actionAttach, live: partitions{"a": newPartition(1, 4, 14)}, links: []catalog.LinkedPart{newLink("a", 4, 4)}, unknown: "1 are in the table, 1 are not"},
	} {
		st := statement{Action: c.action, Before: catalog.PartsSnapshot{UUID: "live", Partitions: partitions{"a": newPartition(1, 3, 10)}}, MergesKeepRows: true}
		observed := observedState{
			Candidate: catalog.PartsSnapshot{UUID: "new", Partitions: partitions{"a": newPartition(1, 2, 4)}},
			Live:      catalog.PartsSnapshot{UUID: "live", Partitions: c.live}, LinkedParts: c.links,
		}
		if c.action == actionReplace {
			st.Partition = "a"
		} else {
			observed.Candidate.Partitions["b"] = newPartition(3, 3, 2)
		}
		if c.modify != nil {
			c.modify(&observed)
		}
		actual, err := st.classifyOutcome(observed, false)
		if c.unknown != "" {
			require.ErrorContains(t, err, c.unknown, name)
			continue
		}
		require.NoError(t, err, name)
		require.Equal(t, c.expected, actual, name)
	}
}
