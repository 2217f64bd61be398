package rewrite

import (
	"cmp"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
)

// A publish discards the merges that the server made while the candidate was built, so frequent commits would accumulate parts.
// A rewrite therefore adds a partition's small parts to the copy that it makes anyway.

const (
	minPartsToCompact = 4
	// compactedRowsPerPart bounds a compaction by the partition's part count: each part raises the number of rows that may be copied.
	compactedRowsPerPart = 25_000
)

// selectPartsToCompact returns the parts to copy besides dropped, in the partitions that have a deleted row.
func (d partDeletions) selectPartsToCompact(dropped []catalog.Part, strategy deleteStrategy) (compacted []catalog.Part) {
	isDropped, oldestAffected := newPartMatcher(dropped), d.findOldestAffected()
	byPartition := map[string][]catalog.Part{}
	for _, part := range d.parts {
		byPartition[part.Partition] = append(byPartition[part.Partition], part)
	}
	for _, id := range ListPartitions(d.parts) {
		if _, isAffected := oldestAffected[id]; !isAffected {
			continue
		}
		maxRowCount := compactedRowsPerPart * int64(len(byPartition[id]))
		retained := slices.DeleteFunc(byPartition[id], isDropped)
		slices.Reverse(retained)
		if strategy != copyLaterParts { // under copyLaterParts, a part can only be copied with all later parts
			slices.SortStableFunc(retained, func(a, b catalog.Part) int { return cmp.Compare(a.RowCount, b.RowCount) })
		}
		compacted = append(compacted, takeSmallPrefix(retained, maxRowCount)...)
	}
	return compacted
}

// takeSmallPrefix returns a prefix of parts with at most maxRowCount rows, if parts starts with minPartsToCompact small parts.
// After the second part it takes only a part that the compaction enlarges by half, so that no row is copied by every commit.
func takeSmallPrefix(parts []catalog.Part, maxRowCount int64) []catalog.Part {
	if len(parts) < minPartsToCompact || slices.ContainsFunc(parts[:minPartsToCompact], func(p catalog.Part) bool { return p.RowCount > maxRowCount }) {
		return nil
	}
	var partCount, rowCount int64
	for _, part := range parts {
		if rowCount+part.RowCount > maxRowCount || partCount >= 2 && part.RowCount > 2*rowCount {
			break
		}
		partCount, rowCount = partCount+1, rowCount+part.RowCount
	}
	if partCount < 2 {
		return nil
	}
	return parts[:partCount]
}

// newPartMatcher returns a function that reports whether a part is one of parts.
func newPartMatcher(parts []catalog.Part) func(catalog.Part) bool {
	names := map[string]bool{}
	for _, part := range parts {
		names[part.Name] = true
	}
	return func(part catalog.Part) bool { return names[part.Name] }
}
