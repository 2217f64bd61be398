package types_test

import (
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	. "github.com/chsink/chsink/internal/testing/e2e"
)

// producer builds Arrow buffers directly, and randomly uses valid layouts that Arrow's builders never produce.
type producer struct{ *rand.Rand }

func newBuffer[T any](values []T) *memory.Buffer {
	bytes, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		panic(err)
	}
	return memory.NewBufferBytes(bytes)
}

// newIntBuffer encodes values as the integer type dt.
func newIntBuffer(dt arrow.DataType, values []int) *memory.Buffer {
	var bytes []byte
	for _, v := range values {
		bytes = append(bytes, binary.LittleEndian.AppendUint64(nil, uint64(v))[:dt.(arrow.FixedWidthDataType).Bytes()]...)
	}
	return memory.NewBufferBytes(bytes)
}

func (p producer) chooseType(types ...arrow.DataType) arrow.DataType {
	return types[p.IntN(len(types))]
}

// buildRandom returns values in a random encoding, as a slice of a longer array.
func (p producer) buildRandom(s logicalType, values []any) arrow.ArrayData {
	encode := []func(logicalType, []any) arrow.ArrayData{p.buildPlain, p.buildPlain, p.buildPlain, p.buildDictionary, p.buildRunEnds}[p.IntN(5)]
	return p.buildSliced(s, values, encode)
}

func (p producer) buildSliced(s logicalType, values []any, encode func(logicalType, []any) arrow.ArrayData) arrow.ArrayData {
	before := s.generateValues(p.Rand, p.IntN(2)*p.IntN(10))
	whole := encode(s, slices.Concat(before, values, s.generateValues(p.Rand, p.IntN(2))))
	return array.NewSliceData(whole, int64(len(before)), int64(len(before)+len(values)))
}

// buildDictionary includes unused, repeated and NULL entries, and garbage indices in null slots.
func (p producer) buildDictionary(s logicalType, values []any) arrow.ArrayData {
	entries := s.generateValues(p.Rand, p.IntN(3))
	indices, valid, nulls := make([]int, len(values)), make([]byte, len(values)/8+1), 0
	for i, v := range values {
		if indices[i] = -77; v == nil && p.IntN(2) == 0 {
			nulls++
			continue
		}
		bitutil.SetBit(valid, i)
		if indices[i] = slices.IndexFunc(entries, func(e any) bool { return reflect.DeepEqual(e, v) }); indices[i] < 0 || p.IntN(4) == 0 {
			indices[i], entries = len(entries), append(entries, v)
		}
	}
	index := p.chooseType(arrow.PrimitiveTypes.Uint16, Int32, arrow.PrimitiveTypes.Uint64)
	if len(entries) <= 256 && p.IntN(2) == 0 {
		index = arrow.PrimitiveTypes.Uint8
	}
	data := p.buildSliced(s, entries, p.buildPlain).(*array.Data)
	return array.NewDataWithDictionary(&arrow.DictionaryType{IndexType: index, ValueType: data.DataType()}, len(values),
		[]*memory.Buffer{newBuffer(valid), newIntBuffer(index, indices)}, nulls, 0, data)
}

func (p producer) buildRunEnds(s logicalType, values []any) arrow.ArrayData {
	var runs []any
	var ends []int
	for i, v := range values {
		if i+1 == len(values) || !reflect.DeepEqual(v, values[i+1]) || p.IntN(4) == 0 {
			runs, ends = append(runs, v), append(ends, i+1)
		}
	}
	endType := p.chooseType(arrow.PrimitiveTypes.Int16, Int32, Int64)
	data := p.buildSliced(s, runs, []func(logicalType, []any) arrow.ArrayData{p.buildPlain, p.buildDictionary}[p.IntN(2)])
	return array.NewData(arrow.RunEndEncodedOf(endType, data.DataType()), len(values), []*memory.Buffer{nil}, []arrow.ArrayData{
		array.NewData(endType, len(ends), []*memory.Buffer{nil, newIntBuffer(endType, ends)}, nil, 0, 0), data}, 0, 0)
}

// buildPlain stores a valid value in each null slot.
func (p producer) buildPlain(s logicalType, values []any) arrow.ArrayData {
	if s.kind == "null" {
		return array.NewData(arrow.Null, len(values), []*memory.Buffer{nil}, nil, len(values), 0)
	}
	valid, nulls := make([]byte, len(values)/8+1), 0
	values, s.nullable = slices.Clone(values), false
	for i, v := range values {
		if bitutil.SetBitTo(valid, i, v != nil); v == nil {
			values[i] = s.generateValue(p.Rand)
			nulls++
		}
	}
	var l arrayParts
	switch s.kind {
	case "int", "bool", "interval":
		l = p.buildFixedWidth(s, values)
	case "string":
		l = p.buildStrings(values)
	case "struct":
		l = p.buildStructs(s, values)
	case "union":
		l = p.buildUnions(s, values)
	default:
		l = p.buildLists(s, values)
	}
	buffers := append([]*memory.Buffer{nil}, l.buffers...)
	if nulls > 0 {
		buffers[0] = newBuffer(valid)
	}
	return array.NewData(l.dataType, len(values), buffers, l.children, nulls, 0)
}

// arrayParts is an array without its validity bitmap.
type arrayParts struct {
	dataType arrow.DataType
	buffers  []*memory.Buffer
	children []arrow.ArrayData
}

func (producer) buildFixedWidth(s logicalType, values []any) arrayParts {
	bits := make([]byte, len(values)/8+1)
	var numbers []int
	for i, v := range values {
		switch v := v.(type) {
		case bool:
			bitutil.SetBitTo(bits, i, v)
		case int64:
			numbers = append(numbers, int(v))
		case []any:
			numbers = append(numbers, int(v[0].(int64)), int(v[1].(int64)))
		}
	}
	switch s.kind {
	case "bool":
		return arrayParts{dataType: Bool, buffers: []*memory.Buffer{newBuffer(bits)}}
	case "int":
		return arrayParts{dataType: Int64, buffers: []*memory.Buffer{newIntBuffer(Int64, numbers)}}
	}
	return arrayParts{dataType: arrow.FixedWidthTypes.DayTimeInterval, buffers: []*memory.Buffer{newIntBuffer(Int32, numbers)}}
}

func (p producer) buildStrings(values []any) arrayParts {
	data, views, offsets := []byte("unused"), []byte{}, []int{len("unused")}
	for _, v := range values {
		text, view := v.(string), make([]byte, 16)
		binary.LittleEndian.PutUint32(view, uint32(len(text)))
		if copy(view[4:], text); len(text) > 12 {
			binary.LittleEndian.PutUint64(view[8:], uint64(len(data))<<32)
		}
		data, views = append(data, text...), append(views, view...)
		offsets = append(offsets, len(data))
	}
	dt := p.chooseType(String, arrow.BinaryTypes.LargeBinary, arrow.BinaryTypes.StringView)
	buffersByType := map[arrow.Type]*memory.Buffer{arrow.STRING: newIntBuffer(Int32, offsets), arrow.LARGE_BINARY: newIntBuffer(Int64, offsets), arrow.STRING_VIEW: newBuffer(views)}
	return arrayParts{dataType: dt, buffers: []*memory.Buffer{buffersByType[dt.ID()], newBuffer(data)}}
}

func (p producer) buildMembers(s logicalType, values [][]any) (fields []arrow.Field, children []arrow.ArrayData) {
	for i, child := range s.children {
		children = append(children, p.buildRandom(child, values[i]))
		fields = append(fields, arrow.Field{Name: "m" + strconv.Itoa(i), Type: children[i].DataType(), Nullable: child.nullable})
	}
	return fields, children
}

func (p producer) buildStructs(s logicalType, values []any) arrayParts {
	members := make([][]any, len(s.children))
	for _, v := range values {
		for i, member := range v.([]any) {
			members[i] = append(members[i], member)
		}
	}
	fields, children := p.buildMembers(s, members)
	return arrayParts{dataType: arrow.StructOf(fields...), children: children}
}

func (p producer) buildUnions(s logicalType, values []any) arrayParts {
	mode := []arrow.UnionMode{arrow.SparseMode, arrow.DenseMode}[p.IntN(2)]
	codes, members := []int8{127, 0, 5}[:len(s.children)], make([][]any, len(s.children))
	var chosen []int8
	var offsets []int
	for _, v := range values {
		c := v.(unionValue)
		chosen, offsets = append(chosen, codes[c.member]), append(offsets, len(members[c.member]))
		for i, child := range s.children {
			if i == c.member {
				members[i] = append(members[i], c.value)
			} else if mode == arrow.SparseMode {
				members[i] = append(members[i], child.generateValue(p.Rand))
			}
		}
	}
	fields, children := p.buildMembers(s, members)
	l := arrayParts{dataType: arrow.UnionOf(mode, fields, codes), buffers: []*memory.Buffer{newBuffer(chosen)}, children: children}
	if mode == arrow.DenseMode {
		l.buffers = append(l.buffers, newIntBuffer(Int32, offsets))
	}
	return l
}

// buildLists shuffles the rows of a list view, and lets equal rows share their elements.
func (p producer) buildLists(s logicalType, values []any) arrayParts {
	element, layout := s.children[0], p.IntN(4)
	if s.kind == "map" {
		layout = 0
	} else if s.kind == "fixed list" && p.IntN(2) == 0 {
		layout = 4
	}
	isView, width := layout/2 == 1, []arrow.DataType{Int32, Int64}[layout%2]
	var elements []any
	if layout != 4 {
		elements = element.generateValues(p.Rand, p.IntN(3))
	}
	order := p.Perm(len(values))
	if !isView {
		slices.Sort(order)
	}
	starts, sizes := make([]int, len(values)), make([]int, len(values))
	for n, row := range order {
		list := values[row].([]any)
		if starts[row], sizes[row] = len(elements), len(list); isView && n > 0 && reflect.DeepEqual(list, values[order[n-1]]) {
			starts[row] = starts[order[n-1]]
		} else {
			elements = append(elements, list...)
		}
	}
	l := arrayParts{buffers: []*memory.Buffer{newIntBuffer(width, append(starts, len(elements)))}}
	if s.kind == "map" {
		entries := p.buildSliced(element, elements, p.buildPlain)
		pair := entries.DataType().(*arrow.StructType)
		l.dataType = arrow.MapOf(pair.Field(0).Type, pair.Field(1).Type)
		l.children = []arrow.ArrayData{array.NewData(l.dataType.(*arrow.MapType).Elem(), entries.Len(), entries.Buffers(), entries.Children(), 0, entries.Offset())}
		return l
	}
	l.children = []arrow.ArrayData{p.buildRandom(element, elements)}
	f := arrow.Field{Name: "item", Type: l.children[0].DataType(), Nullable: element.nullable}
	l.dataType = []arrow.DataType{arrow.ListOfField(f), arrow.LargeListOfField(f), arrow.ListViewOfField(f), arrow.LargeListViewOfField(f), arrow.FixedSizeListOfField(int32(s.size), f)}[layout]
	if isView {
		l.buffers = append(l.buffers, newIntBuffer(width, sizes))
	} else if layout == 4 {
		l.buffers = nil
	}
	return l
}
