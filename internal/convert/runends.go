package convert

import (
	"fmt"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

var errRunEnds = fmt.Errorf("%w: run ends do not increase, or do not cover all rows", errMalformed)

type runEndNode struct {
	encodedValues
	endsSource source
}

func (p planner) planRunEnds(src source, t chtype.Type, onNull error) (n runEndNode, err error) {
	if n, err = newRunEndNode(src); err == nil {
		n.encodedValues, err = p.planEncodedValues(src, t, onNull)
	}
	return n, err
}

// newRunEndNode validates the run-end type and leaves encodedValues unset.
func newRunEndNode(src source) (n runEndNode, err error) {
	n.endsSource.storage = src.storage.(*arrow.RunEndEncodedType).RunEnds()
	if n.endsSource.storage == nil || !arrow.IsSignedInteger(n.endsSource.getTypeID()) {
		return n, fmt.Errorf("run ends must be signed integers, not %s", n.endsSource)
	}
	return n, nil
}

type runCursor struct {
	values           arrow.ArrayData
	ends             intBuffer
	runCount, offset int

	runIndex         int
	startRow, endRow int64 // the row range of the current run, relative to the array's offset
}

func (n runEndNode) openRuns(a arrow.ArrayData) (r runCursor, err error) {
	ends, err := getChild(a, 0, n.endsSource, 0)
	if err != nil {
		return r, err
	}
	r = runCursor{runCount: ends.Len(), offset: a.Offset(), runIndex: -1}
	r.values, err = getChild(a, 1, n.src, r.runCount)
	if err == nil {
		r.ends, err = openIntBuffer(ends, 1, n.endsSource.getByteWidth(), r.runCount)
	}
	return r, err
}

// seekRow moves to the run that contains row: one step if row directly follows the current run, else a binary search.
func (r *runCursor) seekRow(row int) bool {
	absoluteRow := int64(r.offset) + int64(row)
	if r.runIndex >= 0 && int64(row) == r.endRow {
		r.runIndex++
	} else {
		r.runIndex = sort.Search(r.runCount, func(i int) bool { return r.ends.getInt(i) > absoluteRow })
	}
	if r.runIndex >= r.runCount || r.ends.getInt(r.runIndex) <= absoluteRow {
		return false
	}
	r.startRow, r.endRow = int64(row), r.ends.getInt(r.runIndex)-int64(r.offset)
	return true
}

func (n runEndNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	values, rows, err := n.resolveRows(j, a, rows)
	if err != nil {
		return err
	}
	return n.values.encodeRows(j, values, rows)
}

// resolveRows returns the run values and the selection of those values that corresponds to rows.
func (n runEndNode) resolveRows(j *encodeJob, a arrow.ArrayData, rows selection) (arrow.ArrayData, selection, error) {
	r, err := n.openRuns(a)
	if err != nil {
		return nil, rows, err
	}
	index := j.allocIndices(rows.rowCount)
	for i := range index {
		if index[i] = 0; rows.isNull(i) {
			continue
		}
		if row := rows.getRow(i); (int64(row) < r.startRow || int64(row) >= r.endRow) && !r.seekRow(row) {
			return nil, rows, errRunEnds
		}
		index[i] = r.runIndex
	}
	rows.startRow, rows.indices = 0, index
	return r.values, rows, nil
}

func (n runEndNode) estimateSize(a arrow.ArrayData, from, to int) (size int) {
	r, err := n.openRuns(a)
	if err != nil || n.isFixedSize {
		return multiplyCapped(n.nullSize, to-from)
	}
	for row := from; row < to && size < maxEstimate && r.seekRow(row); {
		end := int(min(r.endRow, int64(to)))
		size += multiplyCapped(n.values.estimateSize(r.values, r.runIndex, r.runIndex+1), end-row)
		row = end
	}
	return size
}
