package convert

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chsink/chsink/internal/chtype"
)

type tupleMember struct {
	node
	src        source
	fieldIndex int // negative if the source lacks the field
	location   string
}

// planTuple plans a struct, a union or an interval. The enclosing containerNode handles its NULLs.
func (p planner) planTuple(src source, t chtype.Type) (node, error) {
	var fields []arrow.Field
	switch dt := src.storage.(type) {
	case *arrow.StructType:
		fields = dt.Fields()
	case arrow.UnionType:
		fields = dt.Fields()
	case *arrow.FixedSizeListType:
		if !t.IsPoint() {
			return nil, errNoConversion
		}
		return p.planPoint(src, dt, t)
	default:
		if fields = listIntervalFields(src.getTypeID()); fields == nil {
			return nil, errNoConversion
		}
	}
	members, err := p.planMembers(fields, t)
	if err != nil {
		return nil, err
	}
	if len(members) == 0 {
		return planAllNull(t, nil)
	}
	switch dt := src.storage.(type) {
	case *arrow.StructType:
		if t.IsPoint() && isYFirst(fields) {
			slices.Reverse(members)
		}
		return structNode{members}, nil
	case arrow.UnionType:
		if len(members) > 1 && !t.DefaultRepresentsNull() {
			return nil, errors.New("each row sets one member of a union, and the others would be stored as zeros; make the members of the Tuple Nullable")
		}
		return newUnionNode(dt, members, computeNullSize(t)), nil
	}
	return intervalNode{members: members, width: src.getByteWidth(), rowSize: computeNullSize(t)}, nil
}

// planMembers pairs fields with t's elements by name, or by position if either side has no names.
func (p planner) planMembers(fields []arrow.Field, t chtype.Type) ([]tupleMember, error) {
	named, siblings := len(t.MemberNames) > 0 && !areAllUnnamed(fields), p.siblings
	p.siblings = nil
	switch {
	case named:
	case siblings != nil:
		return nil, errors.New("the struct members are unnamed, but a Nested column matches members by name; name the members")
	case len(fields) == len(t.Elems):
	case len(t.MemberNames) > 0 || t.IsPoint():
		return nil, fmt.Errorf("the field has %d members, matched by position, but %s has %d; make the member counts equal", len(fields), t, len(t.Elems))
	default:
		return nil, fmt.Errorf("the field has %d members for an unnamed Tuple of %d; name the column's members, or make the member counts equal", len(fields), len(t.Elems))
	}
	unmatched := make(map[string]int, len(fields))
	for i, f := range fields {
		if _, isDuplicate := unmatched[f.Name]; isDuplicate && named {
			return nil, fmt.Errorf("two members are named %q; rename one", f.Name)
		}
		unmatched[f.Name] = i
	}
	members := make([]tupleMember, len(t.Elems))
	for i, elem := range t.Elems {
		m := tupleMember{src: source{storage: arrow.Null}, fieldIndex: i}
		var name string
		if !named {
			name = fields[i].Name
		} else {
			var found bool
			name = t.MemberNames[i]
			m.fieldIndex, found = unmatched[name]
			if !found {
				m.fieldIndex = -1
			}
		}
		delete(unmatched, name)
		m.location = fmt.Sprintf("member %q", name)
		if name == "" {
			m.location = fmt.Sprintf("member %d", i+1)
		}
		if m.fieldIndex >= 0 {
			m.src = newSource(fields[m.fieldIndex])
		} else if !elem.DefaultRepresentsNull() {
			return nil, fmt.Errorf("%s is missing, and %s cannot be NULL; add the member to the field, or make the member Nullable", m.location, elem)
		}
		var err error
		m.node, err = p.planChild(m.location, m.src, elem)
		if err != nil {
			return nil, err
		}
		members[i] = m
	}
	for _, name := range siblings {
		delete(unmatched, name)
	}
	if i := slices.IndexFunc(fields, func(f arrow.Field) bool { _, left := unmatched[f.Name]; return left }); i >= 0 {
		return nil, fmt.Errorf("the column has no member %q; add the member to the column, or remove it from the field", fields[i].Name)
	}
	return members, nil
}

func areAllUnnamed(fields []arrow.Field) bool {
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name != "" })
}

// getArray returns the member's child array of a, or nil if the source lacks the field.
func (m tupleMember) getArray(a arrow.ArrayData, rowCount int) (arrow.ArrayData, error) {
	if m.fieldIndex < 0 {
		return nil, nil
	}
	return getChild(a, m.fieldIndex, m.src, rowCount)
}

// encodeMember encodes the member and prefixes its errors with m.location.
func (m tupleMember) encodeMember(j *encodeJob, a arrow.ArrayData, rows selection) error {
	before := len(j.rowErrors)
	if err := m.encodeRows(j, a, rows); err != nil {
		return fmt.Errorf("%s: %w", m.location, err)
	}
	for i := before; i < len(j.rowErrors); i++ {
		j.rowErrors[i].err = &nestedError{location: m.location, elementIndex: -1, cause: j.rowErrors[i].err}
	}
	return nil
}

// shiftSelection translates rows to a child array, to which the parent's offset applies.
func (j *encodeJob) shiftSelection(rows selection, offset int) selection {
	rows.startRow += offset
	if rows.indices != nil && offset != 0 {
		index := j.allocIndices(rows.rowCount)
		for i, row := range rows.indices {
			index[i] = row + offset
		}
		rows.indices = index
	}
	return rows
}

type structNode struct{ members []tupleMember }

func (n structNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	rows = j.shiftSelection(rows, a.Offset())
	for _, m := range n.members {
		child, err := m.getArray(a, a.Offset()+a.Len())
		if err != nil {
			return err
		}
		if err := m.encodeMember(j, child, rows); err != nil {
			return err
		}
	}
	return nil
}

func (n structNode) estimateSize(a arrow.ArrayData, from, to int) (size int) {
	for _, m := range n.members {
		if child, err := m.getArray(a, a.Offset()+a.Len()); err == nil && size < maxEstimate {
			size += m.estimateSize(child, a.Offset()+from, a.Offset()+to)
		}
	}
	return size
}

// listIntervalFields returns the components of an interval in memory order, or nil for another type.
func listIntervalFields(id arrow.Type) []arrow.Field {
	part := func(name string) arrow.Field { return arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int32} }
	switch id {
	case arrow.INTERVAL_MONTHS:
		return []arrow.Field{part("months")}
	case arrow.INTERVAL_DAY_TIME:
		return []arrow.Field{part("days"), part("milliseconds")}
	case arrow.INTERVAL_MONTH_DAY_NANO:
		return []arrow.Field{part("months"), part("days"), {Name: "nanoseconds", Type: arrow.PrimitiveTypes.Int64}}
	}
	return nil
}

// intervalNode encodes each component of an interval as an integer array, so that the integer conversions apply.
type intervalNode struct {
	members        []tupleMember
	width, rowSize int // the Arrow size and the encoded size of one value
}

func (n intervalNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	values, err := j.readFixedValues(a, n.width, rows)
	if err != nil {
		return err
	}
	rows.startRow, rows.indices = 0, nil
	for _, m := range n.members {
		width := m.src.getByteWidth()
		part := j.allocScratch(rows.rowCount * width)
		for i := 0; m.fieldIndex >= 0 && i < rows.rowCount; i++ {
			copy(part[i*width:][:width], values[i*n.width+4*m.fieldIndex:]) // only the last component is wider than 4 bytes
		}
		if err := m.encodeMember(j, array.NewData(m.src.storage, rows.rowCount, []*memory.Buffer{nil, memory.NewBufferBytes(part)}, nil, 0, 0), rows); err != nil {
			return err
		}
	}
	return nil
}

func (n intervalNode) estimateSize(_ arrow.ArrayData, from, to int) int {
	return multiplyCapped(n.rowSize, to-from)
}
