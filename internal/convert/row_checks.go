package convert

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// The checks in this file span several columns of a row, and run after all columns are encoded.

// RequiredColumns is a set of targets of which at least one must be non-null in a delete row.
type RequiredColumns struct {
	Columns []string
	Err     error // reported for a row in which all Columns are NULL
}

// requiredGroup holds RequiredColumns, planned to report every NULL.
type requiredGroup struct {
	columns []plannedColumn
	err     error
}

func planRequiredGroups(schema *arrow.Schema, spec Spec) []requiredGroup {
	var groups []requiredGroup
	for _, declared := range spec.RequiredOnDelete {
		n := requiredGroup{err: declared.Err}
		for _, target := range spec.Targets {
			if slices.Contains(declared.Columns, target.Name) {
				// Unlike the values of an identity column, these values may still be clamped.
				p := spec.newPlanner(target)
				p.isIdentity = true
				target.Type, target.Bounds = target.Type.ExpandAliases(), nil
				c, _ := p.planTarget(schema, target, declared.Err) // NewEncoder has already validated the target
				n.columns = append(n.columns, c)
			}
		}
		if len(n.columns) == len(declared.Columns) { // otherwise a column has since been dropped
			groups = append(groups, n)
		}
	}
	return groups
}

// validateDeleteRows encodes the required columns again for the delete rows only, and discards the output but not the errors.
func (e *Encoder) validateDeleteRows(j *encodeJob, b arrow.RecordBatch, selected selection, deleteMask []byte, collector *errorCollector) error {
	if len(e.requiredGroups) == 0 || bytes.IndexByte(deleteMask, 1) < 0 {
		return nil
	}
	rows := selection{indices: j.allocIndices(selected.rowCount)[:0]}
	for i := range iterateMask(deleteMask) {
		rows.indices, rows.rowCount = append(rows.indices, selected.getRow(i)), rows.rowCount+1
	}
	used, streams := len(j.out.bytes), len(j.streamEnds)
	for _, group := range e.requiredGroups {
		missingCounts := make([]int, rows.rowCount) // per row, the number of columns so far without a value
		for done, c := range group.columns {
			if err := c.root.encodeRows(j, c.getArray(b), rows); err != nil {
				return fmt.Errorf("field %q: %w", c.name, err)
			}
			for _, f := range j.rowErrors {
				if missingCounts[f.rowIndex] == done {
					missingCounts[f.rowIndex]++
				}
			}
			j.out.bytes, j.streamEnds, j.rowErrors = j.out.bytes[:used], j.streamEnds[:streams], j.rowErrors[:0]
		}
		var rowErrors []rowError
		index := 0
		for i := range iterateMask(deleteMask) {
			if missingCounts[index] == len(group.columns) {
				rowErrors = append(rowErrors, rowError{rowIndex: i, err: group.err})
			}
			index++
		}
		collector.addErrors(group.columns[0].name, rowErrors, selected)
	}
	return nil
}

func planNestedGroups(spec Spec, columns []plannedColumn) [][]int {
	groups := make([][]int, len(spec.NestedGroups))
	for i, names := range spec.NestedGroups {
		for index, c := range columns {
			if slices.Contains(names, c.name) {
				groups[i] = append(groups[i], index)
			}
		}
	}
	return slices.DeleteFunc(groups, func(members []int) bool { return len(members) < 2 })
}

// validateNestedLengths compares the encoded offsets of the members of each Nested column.
func (e *Encoder) validateNestedLengths(j *encodeJob, selected selection, collector *errorCollector) {
	getOffsets := func(column int) []uint64 {
		stream := 0
		if column > 0 {
			stream = e.layout.columns[column-1].streamsEnd
		}
		return castSlice[uint64](j.out.bytes[j.streamEnds[stream]-8*selected.rowCount : j.streamEnds[stream]])
	}
	for _, members := range e.nestedGroups {
		for _, member := range members[1:] {
			first, other := getOffsets(members[0]), getOffsets(member)
			if slices.Equal(first, other) {
				continue
			}
			for i := range selected.rowCount {
				short, long := members[0], member
				shortLength, longLength := getArrayLength(first, i), getArrayLength(other, i)
				if shortLength > longLength {
					short, long, shortLength, longLength = long, short, longLength, shortLength
				}
				if shortLength < longLength {
					collector.addErrors(e.columns[short].name, []rowError{{rowIndex: i, err: fmt.Errorf(
						"the array has %d elements and %q has %d, but the members of a Nested column must have equal lengths; provide an array of that length for every member",
						shortLength, e.columns[long].name, longLength)}}, selected)
				}
			}
		}
	}
}

func getArrayLength(offsets []uint64, i int) uint64 {
	if i == 0 {
		return offsets[0]
	}
	return offsets[i] - offsets[i-1]
}
