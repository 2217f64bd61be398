package guard

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
)

// newPart returns an active part of the partition "p" with one row in each of its blocks.
func newPart(firstBlock, lastBlock int64) catalog.PartEntry {
	name := fmt.Sprintf("p_%d_%d", firstBlock, lastBlock)
	return catalog.PartEntry{
		Name: name, Partition: "p", FirstBlock: firstBlock, LastBlock: lastBlock, DataVersion: firstBlock, RowCount: lastBlock - firstBlock + 1, Active: true, Hash: name,
	}
}

func TestComputeDiff(t *testing.T) {
	comparer := partComparer{before: map[string]catalog.Partition{"p": {FirstBlock: 1, Version: 2, RowCount: 2}}, storage: ddl.ParseStorage("MergeTree ORDER BY id")}
	first, second, inserted, mutated := newPart(1, 1), newPart(2, 2), newPart(3, 3), newPart(2, 2)
	mutated.DataVersion, mutated.Name, mutated.Hash = 3, "p_2_2_0_3", "mutated"
	for name, c := range map[string]struct {
		parts       []catalog.PartEntry
		isUnchanged bool
		expected    partDiff
	}{
		"same parts":          {[]catalog.PartEntry{first, second}, true, partDiff{}},
		"merged":              {[]catalog.PartEntry{newPart(1, 2)}, true, partDiff{}},
		"inserted":            {[]catalog.PartEntry{first, second, inserted}, false, partDiff{newParts: []string{"p_3_3"}}},
		"inserted and merged": {[]catalog.PartEntry{first, newPart(2, 3)}, false, partDiff{changedParts: []string{"p_2_3"}, baselineParts: []string{"p_2_2"}}},
		"mutated":             {[]catalog.PartEntry{first, mutated}, false, partDiff{changedParts: []string{"p_2_2_0_3"}, baselineParts: []string{"p_2_2"}}},
		"dropped":             {nil, false, partDiff{baselineParts: []string{"p_1_1", "p_2_2"}}},
	} {
		require.Equal(t, c.isUnchanged, comparer.isUnchanged(c.parts), name)
		require.Equal(t, c.expected, comparer.computeDiff(c.parts, []catalog.PartEntry{first, second}), name)
	}
}

func TestCountSkippedBlocks(t *testing.T) {
	require.Zero(t, countSkippedBlocks(4, []catalog.PartEntry{newPart(6, 7)}))
	require.EqualValues(t, 2, countSkippedBlocks(4, []catalog.PartEntry{newPart(9, 9), newPart(8, 8)}))
	require.Zero(t, countSkippedBlocks(-1, []catalog.PartEntry{newPart(8, 8)}), "an empty partition shows no block number")
}

func TestCountRemovedRows(t *testing.T) {
	replaced, merged := newPart(3, 3), newPart(5, 5)
	replaced.Active, merged.Active = false, false
	require.EqualValues(t, 1, countRemovedRows([]catalog.PartEntry{replaced, replaced, merged, newPart(5, 6)}))
}

func TestClassifyPartition(t *testing.T) {
	newSnapshot := func(firstBlock, version int64) catalog.PartsSnapshot {
		return catalog.PartsSnapshot{Partitions: map[string]catalog.Partition{"p": {FirstBlock: firstBlock, Version: version, RowCount: 1}}}
	}
	for name, c := range map[string]struct {
		isAppend, isRecent bool
		live               catalog.PartsSnapshot
		linked             []catalog.LinkedPart
		expected           partitionState
	}{
		"old rows remain":          {live: newSnapshot(1, 5), expected: mustReplace},
		"replaced":                 {live: newSnapshot(4, 4), expected: isPublished},
		"emptied":                  {expected: isPublished},
		"append, unchanged":        {isAppend: true, live: newSnapshot(1, 2), expected: mustAttach},
		"append, linked":           {isAppend: true, live: newSnapshot(1, 3), linked: []catalog.LinkedPart{{Partition: "p", Block: 3}}, expected: isPublished},
		"append, other insert":     {isAppend: true, isRecent: true, live: newSnapshot(1, 3), expected: mustAttach},
		"append, changed long ago": {isAppend: true, live: newSnapshot(1, 3), expected: undetermined},
	} {
		record := Record{Before: newSnapshot(1, 2).Partitions, Partitions: &PartitionsRecord{IsAppend: c.isAppend}}
		require.Equal(t, c.expected, record.classifyPartition("p", c.live, newSnapshot(1, 1), c.linked, c.isRecent), name)
	}
}
