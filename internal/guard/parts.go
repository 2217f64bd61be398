package guard

import (
	"maps"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
)

// partDiff says how the concurrent inserts of a table are found. A partition is in either newParts or the other two lists.
type partDiff struct {
	newParts      []string // hold only concurrently inserted rows
	changedParts  []string // must be compared row by row
	baselineParts []string // with these parts of the baseline
}

// partComparer compares a table's parts with the state before.
type partComparer struct {
	before       map[string]catalog.Partition
	storage      ddl.Storage
	isReplicated bool
}

// groupActiveParts returns the active parts with rows, by partition.
func groupActiveParts(parts []catalog.PartEntry) map[string][]catalog.PartEntry {
	byPartition := map[string][]catalog.PartEntry{}
	for _, part := range parts {
		if part.Active && part.RowCount > 0 {
			byPartition[part.Partition] = append(byPartition[part.Partition], part)
		}
	}
	return byPartition
}

func sumRows(parts []catalog.PartEntry) (rowCount int64) {
	for _, part := range parts {
		rowCount += part.RowCount
	}
	return rowCount
}

func listNames(parts []catalog.PartEntry) (names []string) {
	for _, part := range parts {
		names = append(names, part.Name)
	}
	return names
}

// listPartitions lists the partitions with rows, now or before.
func (c partComparer) listPartitions(current map[string][]catalog.PartEntry) []string {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(current)), maps.Keys(c.before))
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), catalog.IsPatch)
}

// isUnchanged reports whether only merges have changed parts since c.before.
func (c partComparer) isUnchanged(parts []catalog.PartEntry) bool {
	current := groupActiveParts(parts)
	return !slices.ContainsFunc(c.listPartitions(current), func(id string) bool {
		_, hasNewPatch := c.findPatches(id, current)
		newParts, isIntact := c.splitByBlockNumber(id, current[id])
		return hasNewPatch || !isIntact || len(newParts) > 0
	})
}

// computeDiff compares the parts of a table and of its baseline.
func (c partComparer) computeDiff(parts, baselineParts []catalog.PartEntry) (d partDiff) {
	current, baseline := groupActiveParts(parts), groupActiveParts(baselineParts)
	for _, id := range c.listPartitions(current) {
		hasPatch, hasNewPatch := c.findPatches(id, current)
		newParts, isIntact := c.splitByBlockNumber(id, current[id])
		// The baseline was linked after before was read, so it may have some of the new parts.
		if isIntact && !hasNewPatch && (len(newParts) == 0 || sumRows(baseline[id]) == c.before[id].RowCount) {
			d.newParts = append(d.newParts, listNames(newParts)...)
			continue
		}
		changed, missing := current[id], baseline[id]
		if !hasPatch {
			changed, missing = removeLinkedParts(changed, missing)
		}
		if len(missing) == 0 {
			d.newParts = append(d.newParts, listNames(changed)...)
		} else {
			d.changedParts, d.baselineParts = append(d.changedParts, listNames(changed)...), append(d.baselineParts, listNames(missing)...)
		}
	}
	return d
}

// findPatches reports whether partition id has lightweight updates, and whether any is newer than c.before.
func (c partComparer) findPatches(id string, current map[string][]catalog.PartEntry) (hasPatch, hasNewPatch bool) {
	for patchID, patches := range current {
		if catalog.IsPatch(patchID) && strings.HasSuffix(patchID, "-"+id) {
			before, existed := c.before[patchID]
			hasPatch, hasNewPatch = true, hasNewPatch || !existed || slices.ContainsFunc(patches, func(p catalog.PartEntry) bool { return p.LastBlock > before.Version })
		}
	}
	return hasPatch, hasNewPatch
}

// splitByBlockNumber returns the parts of partition id that are newer than c.before. isIntact says that the other parts hold
// just the rows from before.
func (c partComparer) splitByBlockNumber(id string, parts []catalog.PartEntry) (newParts []catalog.PartEntry, isIntact bool) {
	before, existed := c.before[id]
	if !existed {
		return parts, true
	}
	var oldRowCount int64
	hasFirstBlock := false
	for _, part := range parts {
		switch {
		case part.FirstBlock > before.Version:
			newParts = append(newParts, part)
		case max(part.LastBlock, part.DataVersion) > before.Version: // merged with a new part, or mutated
			return nil, false
		default:
			oldRowCount, hasFirstBlock = oldRowCount+part.RowCount, hasFirstBlock || part.FirstBlock <= before.FirstBlock
		}
	}
	// A replica can commit a block below the version, whose rows a merge that removes rows would hide.
	mayLoseRows := !c.storage.KeepsAllRows() && !c.isReplicated
	return newParts, hasFirstBlock && (oldRowCount == before.RowCount || mayLoseRows && oldRowCount < before.RowCount)
}

// removeLinkedParts returns a and b without the pairs of parts that have the same files.
func removeLinkedParts(a, b []catalog.PartEntry) (onlyInA, onlyInB []catalog.PartEntry) {
	onlyInB = slices.Clone(b)
	for _, part := range a {
		if i := slices.IndexFunc(onlyInB, func(other catalog.PartEntry) bool { return other.Hash == part.Hash }); i >= 0 {
			onlyInB = slices.Delete(onlyInB, i, i+1)
		} else {
			onlyInA = append(onlyInA, part)
		}
	}
	return onlyInA, onlyInB
}
