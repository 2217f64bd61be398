package convert

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

func isYFirst(fields []arrow.Field) bool {
	return len(fields) == 2 && slices.Contains([]string{"y", "lat", "latitude"}, strings.ToLower(fields[0].Name)) &&
		slices.Contains([]string{"x", "lon", "lng", "long", "longitude"}, strings.ToLower(fields[1].Name))
}

// pointNode encodes a fixed-size list of two numbers as a Point.
type pointNode struct {
	listNode
	axes []tupleMember
}

func (p planner) planPoint(src source, dt *arrow.FixedSizeListType, t chtype.Type) (node, error) {
	if dt.Len() != 2 {
		return nil, errNoConversion
	}
	x, y := dt.ElemField(), dt.ElemField()
	x.Name, y.Name = "x", "y"
	axes, err := p.planMembers([]arrow.Field{x, y}, t)
	return pointNode{src: src, elementSource: newSource(x), axes: axes}, err
}

func (n pointNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	s, err := n.openList(a)
	if err != nil {
		return err
	}
	axis := rows
	axis.indices = j.allocIndices(rows.rowCount)
	for _, m := range n.axes {
		for i := range axis.indices {
			start, _, ok := s.getRange(rows.getRow(i))
			axis.indices[i] = start + m.fieldIndex
			if !ok && !rows.isNull(i) {
				return errOffsets
			}
		}
		if err := m.encodeMember(j, s.child, axis); err != nil {
			return err
		}
	}
	return nil
}

func (pointNode) estimateSize(_ arrow.ArrayData, from, to int) int {
	return multiplyCapped(16, to-from)
}
