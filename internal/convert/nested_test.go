package convert

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/codec"
)

var (
	int32Type            = arrow.PrimitiveTypes.Int32
	stringDictionaryType = &arrow.DictionaryType{IndexType: int32Type, ValueType: stringType}
)

func encodeInt32s(values ...int32) []byte {
	b, _ := binary.Append([]byte{}, binary.LittleEndian, values)
	return b
}

func newInt32Data(values ...int32) *array.Data {
	return newArrayData(int32Type, len(values), nil, encodeInt32s(values...))
}

func newParentData(defaultType *array.Data, children ...arrow.ArrayData) *array.Data {
	return array.NewData(defaultType.DataType(), defaultType.Len(), defaultType.Buffers(), children, defaultType.NullN(), 0)
}

func wrapInStruct(member *array.Data) *array.Data {
	return newParentData(newArrayData(arrow.StructOf(newField("m", member.DataType())), member.Len(), nil), member)
}

func newDictionaryData(entries *array.Data, valid []byte, indices ...int32) *array.Data {
	d := newArrayData(&arrow.DictionaryType{IndexType: int32Type, ValueType: entries.DataType()}, len(indices), valid, encodeInt32s(indices...))
	d.SetDictionary(entries)
	return d
}

// uncheckedBatch is a batch of one field, v, whose data no Arrow constructor has validated.
type uncheckedBatch struct {
	arrow.RecordBatch
	column uncheckedArray
}

type uncheckedArray struct {
	arrow.Array
	data arrow.ArrayData
}

func (a uncheckedArray) Data() arrow.ArrayData  { return a.data }
func (b uncheckedBatch) Column(int) arrow.Array { return b.column }
func (b uncheckedBatch) NumRows() int64         { return int64(b.column.data.Len()) }

func planData(t testing.TB, data arrow.ArrayData, columnType string) (*Encoder, arrow.RecordBatch) {
	t.Helper()
	schema := arrow.NewSchema([]arrow.Field{newField("v", data.DataType())}, nil)
	return mustNewEncoder(t, schema, newTarget(t, "v", columnType)), uncheckedBatch{array.NewRecordBatch(schema, nil, 0), uncheckedArray{data: data}}
}

func TestEncodeMalformedContainers(t *testing.T) {
	ints, lists, views := newInt32Data(1, 2), arrow.ListOf(int32Type), arrow.ListViewOf(int32Type)
	runs, members := arrow.RunEndEncodedOf(int32Type, int32Type), []arrow.Field{newField("a", int32Type)}
	dense := arrow.DenseUnionOf(members, []int8{3})
	for name, c := range map[string]struct {
		data   *array.Data
		column string
	}{
		"offsets past the child":       {newParentData(newArrayData(lists, 1, nil, encodeInt32s(0, math.MaxInt32)), ints), "Array(Int32)"},
		"offsets backwards":            {newParentData(newArrayData(lists, 2, nil, encodeInt32s(0, 2, 1)), ints), "Array(Int32)"},
		"too few offsets":              {newParentData(newArrayData(lists, 2, nil, encodeInt32s(0, 1)), ints), "Array(Int32)"},
		"no child":                     {newArrayData(lists, 1, nil, encodeInt32s(0, 1)), "Array(Int32)"},
		"child of another type":        {newParentData(newArrayData(lists, 1, nil, encodeInt32s(0, 1)), newArrayData(arrow.PrimitiveTypes.Float32, 1, nil, encodeInt32s(1))), "Array(Int32)"},
		"negative size":                {newParentData(newArrayData(views, 1, nil, encodeInt32s(1), encodeInt32s(-1)), ints), "Array(Int32)"},
		"short fixed list":             {newParentData(newArrayData(arrow.FixedSizeListOf(2, int32Type), 2, nil), ints), "Array(Int32)"},
		"short member":                 {newParentData(newArrayData(arrow.StructOf(members...), 3, nil), ints), "Tuple(a Int32)"},
		"index past the end":           {newDictionaryData(ints, nil, 2), "Int32"},
		"negative index":               {newDictionaryData(ints, nil, -1), "LowCardinality(Int32)"},
		"no dictionary":                {newArrayData(stringDictionaryType, 1, nil, encodeInt32s(0)), "LowCardinality(String)"},
		"runs end before the last row": {newParentData(newArrayData(runs, 3, nil), ints, ints), "Int32"},
		"run ends do not increase":     {newParentData(newArrayData(runs, 3, nil), newInt32Data(1, 2, 2, 3), newInt32Data(1, 2, 3, 4)), "Int32"},
		"runs without values":          {newParentData(newArrayData(runs, 2, nil), ints, newInt32Data(1)), "Int32"},
		"unknown type code":            {newParentData(newArrayData(dense, 1, nil, []byte{0xff}, encodeInt32s(0)), ints), "Tuple(a Int32)"},
		"union offset":                 {newParentData(newArrayData(dense, 1, nil, []byte{3}, encodeInt32s(2)), ints), "Tuple(a Int32)"},
		"variant's type code":          {newParentData(newArrayData(dense, 1, nil, []byte{0xff}, encodeInt32s(0)), ints), "Variant(Int32)"},
		"dynamic's offset":             {newParentData(newArrayData(dense, 1, nil, []byte{3}, encodeInt32s(2)), ints), "Dynamic"},
		"dynamic's child":              {newArrayData(dense, 1, nil, []byte{3}, encodeInt32s(0)), "Dynamic"},
		"short point":                  {newParentData(newArrayData(arrow.FixedSizeListOf(2, int32Type), 2, nil), ints), "Point"},
		"object's member":              {newParentData(newArrayData(arrow.StructOf(members...), 3, nil), ints), "JSON"},
		"object's offsets":             {wrapInStruct(newParentData(newArrayData(lists, 1, nil, encodeInt32s(0, 3)), ints)), "JSON"},
		"object's index":               {wrapInStruct(newDictionaryData(ints, nil, 2)), "JSON"},
		"object's runs":                {wrapInStruct(newParentData(newArrayData(runs, 3, nil), ints, ints)), "JSON"},
		"object's union":               {wrapInStruct(newParentData(newArrayData(dense, 1, nil, []byte{3}, encodeInt32s(2)), ints)), "JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			e, b := planData(t, c.data, c.column)
			require.Less(t, e.EstimateBytes(b, 0, c.data.Len()), 1000)
			_, err := e.Encode(b, 0, c.data.Len())
			require.ErrorIs(t, err, errMalformed)
			require.NotContains(t, err.Error(), "runtime error")
		})
	}
}

func TestEncodeSkipsUnreferencedValues(t *testing.T) {
	dates := newArrayData(arrow.FixedWidthTypes.Date32, 2, nil, encodeInt32s(math.MaxInt32, 1))
	malformed := newArrayData(stringType, 3, nil, encodeInt32s(0, 1, -5, 99), []byte("x"))
	for expected, c := range map[string]struct {
		data   *array.Data
		column string
	}{
		string(encodeInt32s(1, 1)):              {newDictionaryData(dates, nil, 1, 1), "Date32"},
		"\x01\x00" + string(encodeInt32s(0, 1)): {newParentData(newArrayData(arrow.StructOf(newField("d", dates.DataType())), 2, []byte{2}), dates), "Tuple(d Nullable(Date32))"},
		string(encodeInt32s(0, 0, 1, 0, 1)):     {newParentData(newArrayData(arrow.ListOf(dates.DataType()), 2, []byte{2}, encodeInt32s(0, 1, 2)), dates), "Array(Date32)"},
		"\x00\x01\x01x\x00":                     {newDictionaryData(malformed, []byte{1}, 0, 77), "Nullable(String)"},
	} {
		e, b := planData(t, c.data, c.column)
		require.Equal(t, expected, mustEncode(t, e, b, 0, 2), c.column)
	}
}

func TestEncodeLargeDictionaryFewRows(t *testing.T) {
	const entries = 1 << 20
	values := newArrayData(&arrow.FixedSizeBinaryType{ByteWidth: 1}, entries, nil, []byte(strings.Repeat("abcd", entries/4)))
	e, b := planData(t, newDictionaryData(values, []byte{0b1011}, entries-1, 1, -1, entries-1), "LowCardinality(Nullable(String))")
	expected := string(encodeInt32s(codec.SegmentFlags, 0, 3, 0)) + "\x00\x01d\x01b" + string(encodeInt32s(4, 0)) + "\x01\x02\x00\x01"
	require.Equal(t, expected, mustEncode(t, e, b, 0, 4))
	require.Less(t, e.EstimateBytes(b, 0, 4), 100)
}

func TestErrNullOnlyForTopLevelValues(t *testing.T) {
	entries := newArrayData(stringType, 2, []byte{1}, encodeInt32s(0, 1, 1), []byte("x"))
	e, b := planData(t, newDictionaryData(entries, []byte{0b1101}, 1, 0, 0, 1), "LowCardinality(String)")
	var rows []int
	for _, invalid := range requireInvalidValues(t, e, b, 0) {
		require.ErrorIs(t, invalid.Err, ErrNull)
		rows = append(rows, invalid.Row)
	}
	require.Equal(t, []int{0, 1, 3}, rows)

	b = parseJSONBatch(t, `[{"v":[[1]]},{"v":[[2],[3,null]]},{"v":[null]},{}]`, newField("v", arrow.ListOf(arrow.ListOf(int32Type))))
	for strict, expected := range map[bool]string{false: "1 false,3 true", true: "1 false,2 false,3 true"} {
		column := newTarget(t, "v", "Array(Array(Int32))")
		column.NotNull = !strict
		e, err := NewEncoder(b.Schema(), Spec{Targets: []Target{column}, Policy: Policy{StrictNullContainers: strict}})
		require.NoError(t, err)
		var actual []string
		for _, invalid := range requireInvalidValues(t, e, b, 1) {
			actual = append(actual, fmt.Sprint(invalid.Row, errors.Is(invalid.Err, ErrNull)))
		}
		require.Equal(t, expected, strings.Join(actual, ","))
	}
}

func TestNewEncoderIncompatibleContainers(t *testing.T) {
	pair := arrow.StructOf(newField("a", int32Type), newField("b", int32Type))
	deep := int32Type
	for range MaxDepth + 1 {
		deep = &arrow.DictionaryType{IndexType: int32Type, ValueType: deep}
	}
	for _, c := range []struct {
		source           arrow.DataType
		column, expected string
	}{
		{pair, "Tuple(a Int32)", `no member "b"`},
		{pair, "Tuple(a Int32, b Int32, c Int32)", `member "c" is missing`},
		{pair, "Tuple(Int32)", "2 members for an unnamed Tuple of 1"},
		{pair, "Array(Int32)", "cast the field"},
		{arrow.ListOf(pair), "Map(Int32, Int32)", "cast the field"},
		{arrow.ListOf(pair), "Array(Tuple(a Int32, b Array(Int32)))", `elements: member "b": int32 does not convert to Array(Int32)`},
		{deep, "Int32", "nested more than 64 deep"},
	} {
		_, err := NewEncoder(arrow.NewSchema([]arrow.Field{newField("v", c.source)}, nil), Spec{Targets: []Target{newTarget(t, "v", c.column)}})
		require.ErrorContains(t, err, c.expected)
	}
}

func TestEncodeOversizedValues(t *testing.T) {
	megabyte := newArrayData(stringType, 1, nil, encodeInt32s(0, 1<<20), make([]byte, 1<<20))
	for column, elements := range map[string]*array.Data{
		"Array(String)":                      newParentData(newArrayData(arrow.RunEndEncodedOf(int32Type, stringType), 2000, nil), newInt32Data(2000), megabyte),
		"Array(Tuple(s String))":             newParentData(newArrayData(arrow.StructOf(newField("s", stringDictionaryType)), 2000, nil), newDictionaryData(megabyte, nil, make([]int32, 2000)...)),
		"Array(Nullable(FixedString(2000)))": newArrayData(arrow.Null, math.MaxInt32, nil),
	} {
		e, b := planData(t, newParentData(newArrayData(arrow.ListOf(elements.DataType()), 2, nil, encodeInt32s(0, 1, int32(elements.Len()))), elements), column)
		require.Equal(t, []InvalidValue{{Column: "v", Row: 1, Err: errTooLarge}}, requireInvalidValues(t, e, b, 0), column)
		require.NotEmpty(t, mustEncode(t, e, b, 0, 1))
	}
}

// nestedCases each have an Arrow type and a JSON row, in which %d is replaced by a varying number.
var nestedCases = []struct {
	name, column, row string
	source            arrow.DataType
}{
	{"list", "Array(Nullable(Int32))", `[%d,null,3]`, arrow.ListOf(int32Type)},
	{"list view", "Array(String)", `["a%d","b"]`, arrow.ListViewOf(stringType)},
	{"struct", "Tuple(a Int32, b Nullable(String))", `{"a":%d}`, arrow.StructOf(newField("a", int32Type), newField("b", stringType))},
	{"map", "Map(String, Int32)", `[{"key":"k","value":%d}]`, arrow.MapOf(stringType, int32Type)},
	{"dictionary", "LowCardinality(String)", `"value %d"`, stringDictionaryType},
	{"dictionary expanded", "String", `"value %d"`, stringDictionaryType},
	{"plain as keys", "LowCardinality(Nullable(String))", `"value %d"`, stringType},
	{"run ends", "String", `"value %d"`, arrow.RunEndEncodedOf(int32Type, stringType)},
	{"union", "Tuple(a Nullable(Int32), b Nullable(String))", `[0,%d]`, arrow.DenseUnionOf([]arrow.Field{newField("a", int32Type), newField("b", stringType)}, []int8{0, 1})},
	{"variant", "Variant(Int64, String)", `[0,%d]`, arrow.SparseUnionOf([]arrow.Field{newField("a", int32Type), newField("b", stringType)}, []int8{0, 1})},
	{"dynamic", "Dynamic", `"value %d"`, arrow.RunEndEncodedOf(int32Type, stringType)},
	{"point", "Point", `[%d,1]`, arrow.FixedSizeListOf(2, int32Type)},
	{"object", "JSON", `{"a":%d,"b":"text"}`, arrow.StructOf(newField("a", int32Type), newField("b", stringType))},
	{"interval", "Tuple(days Int32, milliseconds Int32)", `{"days":%d,"milliseconds":1}`, arrow.FixedWidthTypes.DayTimeInterval},
}

func newRepeatedRows(t testing.TB, dt arrow.DataType, row string, n int) arrow.ArrayData {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf(row, i/4%100)
	}
	a, _, err := array.FromJSON(memory.DefaultAllocator, dt, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	require.NoError(t, err)
	return a.Data()
}

func TestEncodeNestedEstimatesAndAllocations(t *testing.T) {
	const rows = 4000
	build, _ := debug.ReadBuildInfo()
	isRaceEnabled := slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	for _, c := range nestedCases {
		t.Run(c.name, func(t *testing.T) {
			e, b := planData(t, newRepeatedRows(t, c.source, c.row, rows), c.column)
			require.Less(t, e.EstimateBytes(b, 0, rows), 3*len(mustEncode(t, e, b, 0, rows)))
			if isRaceEnabled && c.column == "JSON" { // each row uses a sync.Pool, and the race detector discards a quarter of the pooled objects
				return
			}
			require.Less(t, testing.AllocsPerRun(5, func() {
				chunk, _ := e.Encode(b, 0, rows)
				chunk.Release()
			}), 40.0)
		})
	}
}

func BenchmarkNested(b *testing.B) {
	const rows = 10_000
	for _, c := range nestedCases {
		b.Run(c.name, func(b *testing.B) {
			e, batch := planData(b, newRepeatedRows(b, c.source, c.row, rows), c.column)
			b.ReportAllocs()
			for b.Loop() {
				chunk, err := e.Encode(batch, 0, rows)
				require.NoError(b, err)
				chunk.Release()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
