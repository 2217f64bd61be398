package convert

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

var errUnion = fmt.Errorf("%w: a union has an unknown type code, or an offset outside its child", errMalformed)

// unionNode encodes a union as a Tuple in which all members but one are null in each row.
type unionNode struct {
	members      []tupleMember
	fieldIndices *[256]int16 // indexed by type code; negative for an unknown code
	isDense      bool
	nullSize     int
}

func newUnionNode(dt arrow.UnionType, members []tupleMember, nullSize int) unionNode {
	n := unionNode{members: members, fieldIndices: new([256]int16), isDense: dt.Mode() == arrow.DenseMode, nullSize: nullSize}
	for code := range n.fieldIndices {
		n.fieldIndices[code] = -1
	}
	for field, code := range dt.TypeCodes() {
		n.fieldIndices[byte(code)] = int16(field)
	}
	return n
}

type unionReader struct {
	unionNode
	typeCodes, offsets intBuffer
	offset             int
}

func (n unionNode) openUnion(a arrow.ArrayData) (c unionReader, err error) {
	c = unionReader{unionNode: n, offset: a.Offset()}
	c.typeCodes, err = openIntBuffer(a, 1, 1, a.Len())
	if err == nil && n.isDense {
		c.offsets, err = openIntBuffer(a, 2, 4, a.Len())
	}
	return c, err
}

func (c *unionReader) locateValue(row int) (field, childRow int) {
	field = int(c.fieldIndices[c.typeCodes.bytes[row]])
	if c.isDense {
		return field, int(c.offsets.getInt(row))
	}
	return field, c.offset + row
}

// selectField fills selected with the child rows of the rows that hold field, and marks the other rows null.
func (c *unionReader) selectField(selected, rows selection, field int, child arrow.ArrayData) (found bool, _ error) {
	for i := range rows.rowCount {
		selected.indices[i], selected.nullMask[i] = 0, 1
		if rows.isNull(i) {
			continue
		}
		rowField, row := c.locateValue(rows.getRow(i))
		if rowField < 0 || rowField == field && (row < 0 || row >= child.Len()) {
			return false, errUnion
		}
		if rowField == field {
			selected.indices[i], selected.nullMask[i], found = row, 0, true
		}
	}
	return found, nil
}

func (n unionNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	c, err := n.openUnion(a)
	if err != nil {
		return err
	}
	selected := selection{rowCount: rows.rowCount, indices: j.allocIndices(rows.rowCount), nullMask: j.allocScratch(rows.rowCount)}
	for _, m := range n.members {
		child, err := m.getArray(a, 0)
		if err != nil {
			return err
		}
		if _, err := c.selectField(selected, rows, m.fieldIndex, child); err != nil {
			return err
		}
		selected.nullAllowedMask = j.mergeMasks(rows.nullAllowedMask, selected.nullMask)
		if err := m.encodeMember(j, child, selected); err != nil {
			return err
		}
	}
	return nil
}

func (n unionNode) estimateSize(a arrow.ArrayData, from, to int) int {
	size := multiplyCapped(n.nullSize, to-from)
	c, err := n.openUnion(a)
	if err != nil {
		return size
	}
	for _, m := range n.members {
		child, err := m.getArray(a, 0)
		if err != nil || child == nil {
			continue
		}
		values := rangeEstimator{node: m.node, array: child}
		for i := from; i < to && size+values.sizeBytes < maxEstimate; i++ {
			if field, row := c.locateValue(i); field == m.fieldIndex && row >= 0 && row < child.Len() {
				values.addRange(row, row+1)
			}
		}
		size += values.flushEstimate()
	}
	return size
}
