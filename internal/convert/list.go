package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

var errNullEntry = errors.New("a map entry cannot be NULL; omit the entry")

// listNode encodes any list or map as an Array, a Map or a Nested: offsets, then elements.
type listNode struct {
	src, elementSource source
	elementNode        node
	location           string
}

func (p planner) planList(src source, t chtype.Type) (node, error) {
	dt, ok := src.storage.(arrow.ListLikeType)
	if !ok || t.Kind == chtype.Map && src.getTypeID() != arrow.MAP {
		return nil, errNoConversion
	}
	n := listNode{src: src, elementSource: newSource(dt.ElemField()), location: "element"}
	var err error
	switch t.Kind {
	case chtype.Map: // matched by position, because producers name the key and the value freely
		var entries node
		entries, err = p.planTuple(n.elementSource, chtype.Of(chtype.Tuple, t.Elems...))
		n.elementNode, n.location = containerNode{values: entries, onNull: errNullEntry}, "entry"
	case chtype.Nested:
		n.elementNode, err = p.planChild("elements", n.elementSource, chtype.Type{Kind: chtype.Tuple, MemberNames: t.MemberNames, Elems: t.Elems})
	default:
		n.elementNode, err = p.planChild("elements", n.elementSource, t.Elems[0])
	}
	return n, err
}

type listReader struct {
	child             arrow.ArrayData
	elementCount      int64
	starts, ends      intBuffer // for a list view, ends holds the sizes
	isView            bool
	fixedSize, offset int64 // set for a fixed-size list, which has no starts
}

func (n listNode) openList(a arrow.ArrayData) (s listReader, err error) {
	s.child, err = getChild(a, 0, n.elementSource, 0)
	if err != nil {
		return s, err
	}
	s.elementCount = int64(s.child.Len())
	width := 4
	if id := n.src.getTypeID(); id == arrow.LARGE_LIST || id == arrow.LARGE_LIST_VIEW {
		width = 8
	}
	switch dt := n.src.storage.(type) {
	case *arrow.FixedSizeListType:
		s.fixedSize, s.offset = int64(dt.Len()), int64(a.Offset())
		if s.fixedSize > 0 && s.offset > s.elementCount/s.fixedSize {
			err = errOffsets
		}
	case *arrow.ListViewType, *arrow.LargeListViewType:
		s.isView = true
		s.starts, err = openIntBuffer(a, 1, width, a.Len())
		if err == nil {
			s.ends, err = openIntBuffer(a, 2, width, a.Len())
		}
	default:
		s.starts, err = openIntBuffer(a, 1, width, a.Len()+1)
		if err == nil {
			s.ends = intBuffer{bytes: s.starts.bytes[width:], width: width}
		}
	}
	return s, err
}

// getRange returns the element range of a non-null row, and whether the range is within the child.
func (s *listReader) getRange(row int) (start, end int, ok bool) {
	var from, to int64
	if s.starts.width == 0 {
		from = (s.offset + int64(row)) * s.fixedSize
		to = from + s.fixedSize
	} else if from, to = s.starts.getInt(row), s.ends.getInt(row); s.isView {
		if to == 0 { // producers may write any offset for size 0
			return 0, 0, true
		}
		to += from
	}
	return int(from), int(to), 0 <= from && from <= to && to <= s.elementCount
}

func (n listNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	s, err := n.openList(a)
	if err != nil {
		return err
	}
	offsetsStart := len(j.out.bytes)
	offsets := castSlice[uint64](j.addStream(8 * rows.rowCount))
	var inner selection
	isScattered := false
	for i := range offsets {
		if !rows.isNull(i) {
			start, end, ok := s.getRange(rows.getRow(i))
			switch {
			case !ok:
				return errOffsets
			case end-start > maxEstimate-inner.rowCount:
				return fmt.Errorf("the lists have over %d elements in total; write fewer rows per batch", maxEstimate)
			case start == end:
			case inner.rowCount == 0:
				inner.startRow = start
			case start != inner.startRow+inner.rowCount:
				isScattered = true
			}
			inner.rowCount += end - start
		}
		offsets[i] = uint64(inner.rowCount)
	}
	if isScattered {
		inner.indices = s.appendElementIndices(j.allocIndices(inner.rowCount)[:0], rows)
	}
	before := len(j.rowErrors)
	if err := n.elementNode.encodeRows(j, s.child, inner); err != nil {
		return err
	}
	// The output buffer may have been reallocated.
	j.rowErrors = j.rowErrors[:before+n.mapErrorsToRows(j.rowErrors[before:], castSlice[uint64](j.out.bytes[offsetsStart:][:8*rows.rowCount]))]
	return nil
}

func (s *listReader) appendElementIndices(index []int, rows selection) []int {
	for i := range rows.rowCount {
		if !rows.isNull(i) {
			for element, end, _ := s.getRange(rows.getRow(i)); element < end; element++ {
				index = append(index, element)
			}
		}
	}
	return index
}

// mapErrorsToRows replaces element errors in place with the first error of each list, and returns the new length.
func (n listNode) mapErrorsToRows(rowErrors []rowError, offsets []uint64) (kept int) {
	slices.SortStableFunc(rowErrors, func(a, b rowError) int { return cmp.Compare(a.rowIndex, b.rowIndex) })
	for _, f := range rowErrors {
		row, _ := slices.BinarySearch(offsets, uint64(f.rowIndex)+1)
		if kept > 0 && rowErrors[kept-1].rowIndex == row {
			continue
		}
		if row > 0 {
			f.rowIndex -= int(offsets[row-1])
		}
		rowErrors[kept] = rowError{rowIndex: row, err: &nestedError{location: n.location, elementIndex: f.rowIndex, cause: f.err}}
		kept++
	}
	return kept
}

func (n listNode) estimateSize(a arrow.ArrayData, from, to int) int {
	size := multiplyCapped(8, to-from)
	s, err := n.openList(a)
	if err != nil {
		return size
	}
	valid, elements := readValidity(a), rangeEstimator{node: n.elementNode, array: s.child}
	for row := from; row < to && size+elements.sizeBytes < maxEstimate; row++ {
		if valid.isNull(row) {
			continue
		}
		if start, end, ok := s.getRange(row); ok {
			elements.addRange(start, end)
		}
	}
	return size + elements.flushEstimate()
}

// rangeEstimator sums the estimates of many ranges of one array, merging adjacent ranges into one call.
type rangeEstimator struct {
	node                        node
	array                       arrow.ArrayData
	startRow, endRow, sizeBytes int
}

func (r *rangeEstimator) addRange(from, to int) {
	if from == to {
		return
	}
	if from != r.endRow {
		r.flushEstimate()
		r.startRow = from
	}
	r.endRow = to
}

func (r *rangeEstimator) flushEstimate() int {
	if r.endRow-r.startRow >= maxEstimate { // every row needs at least one byte
		r.sizeBytes = maxEstimate
	} else if r.startRow < r.endRow {
		r.sizeBytes = min(r.sizeBytes+r.node.estimateSize(r.array, r.startRow, r.endRow), maxEstimate)
	}
	r.startRow = r.endRow
	return r.sizeBytes
}
