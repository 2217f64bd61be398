package convert

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	int8Type   = arrow.PrimitiveTypes.Int8
	stringType = arrow.BinaryTypes.String
)

func newField(name string, dt arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: dt, Nullable: true}
}

func TestColumnTypeContainers(t *testing.T) {
	required := arrow.Field{Name: "a b", Type: int8Type}
	for expected, dt := range map[string]arrow.DataType{
		"Array(Nullable(Int8))":              arrow.LargeListViewOf(int8Type),
		"Array(Int8)":                        arrow.FixedSizeListOfNonNullable(2, int8Type),
		"Map(String, Nullable(Int8))":        arrow.MapOf(stringType, int8Type),
		"Tuple(`a b` Nullable(Int8))":        arrow.StructOf(required),
		"Array(Tuple(`a b` Int8))":           arrow.ListOfNonNullable(arrow.StructOf(required)),
		"Array(Tuple(`a b` Nullable(Int8)))": arrow.ListOfNonNullable(arrow.DenseUnionOf([]arrow.Field{required}, []arrow.UnionTypeCode{0})),
		"LowCardinality(Nullable(String))":   &arrow.DictionaryType{IndexType: int8Type, ValueType: stringType},
		"Nullable(Int8)":                     arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, int8Type),
		"Nullable(String)":                   arrow.Null,
		"Tuple(months Nullable(Int32))":      arrow.FixedWidthTypes.MonthInterval,
		"Nullable(Decimal(5, 5))":            &arrow.Decimal128Type{Precision: 2, Scale: 5},
	} {
		actual, err := MapColumnType(newField("v", dt))
		require.NoError(t, err)
		assert.Equal(t, expected, actual.String())
	}
	deep := int8Type
	for range MaxDepth + 1 {
		deep = arrow.ListOf(deep)
	}
	for expected, dt := range map[string]arrow.DataType{
		"nested more than": deep, "no Arrow type": nil, "two Tuple members": arrow.StructOf(required, required),
		"needs 77 digits": &arrow.Decimal256Type{Precision: 77},
	} {
		_, err := MapColumnType(newField("v", dt))
		assert.ErrorContains(t, err, expected)
	}
}

func TestNewEncoderListsAllErrors(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		newField("a", int8Type), newField("b", &arrow.TimestampType{}), newField("c", int8Type), newField("c", int8Type), newField("fine", int8Type),
	}, nil)
	_, err := NewEncoder(schema, Spec{Policy: wideDatePolicy, DeleteField: "a", Targets: []Target{
		newTarget(t, "a", "UUID"), newTarget(t, "b", "IPv4"), newTarget(t, "c", "Int8"), newTarget(t, "fine", "Int8"),
	}})
	assert.EqualError(t, err, `column "a": cannot write Arrow int8 to UUID: cast the field to match the column, or make the column Nullable(Int8)
column "b": cannot write Arrow timestamp[s] to IPv4: cast the field to match the column, or make the column Nullable(DateTime64(0, 'UTC'))
column "c": 2 fields have this name; rename all but one
field "a": the type is int8, but must be bool or uint8 to mark delete rows`)

	_, err = NewEncoder(schema, Spec{Policy: Policy{ServerZone: "UTC"}, Targets: []Target{newTarget(t, "b", "DateTime64(0)")}})
	assert.NoError(t, err)
}

func listInvalidCells(values []InvalidValue) (converters []string) {
	for _, v := range values {
		converters = append(converters, fmt.Sprint(v.Column, v.Row))
	}
	return converters
}

func TestEncodeNarrowDateRange(t *testing.T) {
	b := parseJSONBatch(t, `[
		{"d": "1900-01-01", "t": "1899-12-31 23:59:59.999999999Z"},
		{"d": "2300-01-01", "t": "1800-01-01 00:00:00Z"},
		{"d": "2299-12-31", "t": "1900-01-01 00:00:00Z"},
		{"d": "1899-12-31", "t": "2262-01-01 00:00:00Z"}]`,
		newField("d", arrow.FixedWidthTypes.Date32), newField("t", arrow.FixedWidthTypes.Timestamp_ns))
	e, err := NewEncoder(b.Schema(), Spec{Targets: []Target{newTarget(t, "d", "Date32"), newTarget(t, "t", "DateTime64(9)")}})
	require.NoError(t, err)
	invalid := requireInvalidValues(t, e, b, 0)
	assert.Equal(t, []string{"t0", "d1", "d3"}, listInvalidCells(invalid))
	assert.EqualError(t, &InvalidValuesError{invalid}, `column "t", row 0: 1899-12-31 23:59:59.999999999 is out of range for DateTime64(9), `+
		`which holds 1900-01-01 00:00:00 to 2262-04-11 23:47:16 UTC; correct the value, or widen the column (the first of 3 invalid rows)`)
}

func TestEncodeDeleteRows(t *testing.T) {
	b := parseJSONBatch(t, `[
		{"id": 1, "s": "x", "n": 5, "gone": false},
		{"id": 2, "gone": true},
		{"id": 3, "s": "y", "gone": true},
		{"gone": true},
		{"id": 5, "n": 5, "gone": false},
		{"id": 6, "s": "z"}]`,
		newField("id", int8Type), newField("s", stringType), newField("n", int8Type), newField("gone", arrow.FixedWidthTypes.Boolean))
	id, n := newTarget(t, "id", "Int8"), newTarget(t, "n", "Nullable(Int8)")
	id.IsIdentity, n.NotNull = true, true
	e, err := NewEncoder(b.Schema(), Spec{DeleteField: "gone", Targets: []Target{id, newTarget(t, "s", "String"), n}})
	require.NoError(t, err)
	assert.Equal(t, "\x01\x02\x03"+"\x01x\x00\x01y"+"\x00\x01\x01"+"\x05\x00\x00", mustEncode(t, e, b, 0, 3))
	assert.Equal(t, []string{"id3", "s4", "n5"}, listInvalidCells(requireInvalidValues(t, e, b, 1)))

	e, err = NewEncoder(b.Schema(), Spec{DeleteField: "gone", Targets: []Target{newTarget(t, "missing", "Int8")}})
	require.NoError(t, err)
	assert.Equal(t, []string{"missing0", "missing4", "missing5"}, listInvalidCells(requireInvalidValues(t, e, b, 0)))
}

func TestEncodeWideningDecimal(t *testing.T) {
	f := newField("v", &arrow.Decimal32Type{Precision: 5, Scale: 2})
	b := newSingleFieldBatch(f, newRawArray(f, []string{encodeLE(4, "-7"), encodeLE(4, "7")}, isNeverNull))
	assert.Equal(t, encodeLE(16, "-7")+encodeLE(16, "7"), mustEncode(t, mustNewEncoder(t, b.Schema(), newTarget(t, "v", "Decimal(20, 2)")), b, 0, 2))
}

func TestBlockWriteColumns(t *testing.T) {
	targets := []Target{newTarget(t, "s", "Nullable(String)"), newTarget(t, "i", "Int8")}
	first := parseJSONBatch(t, `[{"i": 1, "s": "a"}, {"i": 2}]`, newField("i", int8Type), newField("extra", int8Type), newField("s", arrow.BinaryTypes.LargeString))
	second := parseJSONBatch(t, `[{"i": 3}]`, newField("i", int8Type))
	block, size := mustNewEncoder(t, first.Schema(), targets...).NewBlock(), 0
	for _, b := range []arrow.RecordBatch{first, second} {
		c, err := mustNewEncoder(t, b.Schema(), targets...).Encode(b, 0, int(b.NumRows()))
		require.NoError(t, err)
		size += c.CountMemoryBytes()
		block.AddChunk(c)
	}
	assert.Equal(t, []int{3, 10, size}, []int{block.Rows(), block.Len(), block.MemoryBytes()})
	assert.Equal(t, []string{"s", "i"}, block.Columns())
	for _, flag := range []string{"", "\x00", ""} {
		var out bytes.Buffer
		require.NoError(t, block.WriteColumns(&out, flag != ""))
		assert.Equal(t, "\x01s\x10Nullable(String)"+flag+"\x00\x01\x01"+"\x01a\x00\x00"+"\x01i\x04Int8"+flag+"\x01\x02\x03", out.String())
	}
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	assert.ErrorIs(t, block.WriteColumns(writer, false), io.ErrClosedPipe)

	block.Release()
	block.Release()
	assert.Zero(t, block.Rows()+block.Len()+block.MemoryBytes())
}

func TestBlockAddRebasesOffsets(t *testing.T) {
	block := mustNewEncoder(t, arrow.NewSchema(nil, nil), newTarget(t, "v", "Array(Int8)")).NewBlock()
	for range 3 {
		data := newBuffer(19)
		data.bytes = append(data.bytes, encodeLE(8, "1")+encodeLE(8, "3")+"abc"...)
		block.AddChunk(&Chunk{data: data, streamEnds: []int{16, 19}, rowCount: 2})
	}
	var out bytes.Buffer
	require.NoError(t, block.WriteColumns(&out, false))
	assert.Equal(t, "\x01v\x0bArray(Int8)"+encodeLE(8, "1")+encodeLE(8, "3")+encodeLE(8, "4")+encodeLE(8, "6")+encodeLE(8, "7")+encodeLE(8, "9")+"abcabcabc", out.String())
}

func TestEncodeMalformedArrays(t *testing.T) {
	offsets := func(a, b, c string) []byte { return []byte(encodeLE(4, a) + encodeLE(4, b) + encodeLE(4, c)) }
	view := func(length, buffer, start string) []byte {
		return bytes.Repeat([]byte(encodeLE(4, length)+"abcd"+encodeLE(4, buffer)+encodeLE(4, start)), 2)
	}
	text, views := make([]byte, 100, 200), arrow.BinaryTypes.StringView
	for name, data := range map[string]*array.Data{
		"short values":        newArrayData(arrow.PrimitiveTypes.Int64, 2, nil, make([]byte, 15, 16)),
		"no values":           newArrayData(arrow.FixedWidthTypes.Boolean, 2, nil),
		"too few rows":        newArrayData(int8Type, 1, nil, text),
		"short validity":      newArrayData(int8Type, 9, []byte{0}, text),
		"short offsets":       newArrayData(stringType, 2, nil, make([]byte, 8), text),
		"negative offset":     newArrayData(stringType, 2, nil, offsets("-1", "0", "1"), text),
		"backward offsets":    newArrayData(stringType, 2, nil, offsets("5", "2", "90"), text),
		"offset past last":    newArrayData(stringType, 2, nil, offsets("0", "20", "10"), text),
		"offset past data":    newArrayData(stringType, 2, nil, offsets("0", "1", "101"), text),
		"missing view buffer": newArrayData(views, 2, nil, view("13", "1", "0"), text),
		"view past data":      newArrayData(views, 2, nil, view("13", "0", "88"), text),
		"negative view":       newArrayData(views, 2, nil, view("-1", "0", "0"), text),
	} {
		f := newField("v", data.DataType())
		b := newSingleFieldBatch(f, uncheckedArray{array.MakeArrayOfNull(memory.DefaultAllocator, f.Type, 2), data})
		typ, err := MapColumnType(f)
		require.NoError(t, err)
		_, err = mustNewEncoder(t, b.Schema(), Target{Name: "v", Type: typ}).Encode(b, 0, 2)
		assert.ErrorContains(t, err, `field "v": malformed Arrow array`, name)
	}
}

func TestEncodeMismatchedBatch(t *testing.T) {
	b := parseJSONBatch(t, `[{"v": 1}]`, newField("v", int8Type))
	e := mustNewEncoder(t, b.Schema(), newTarget(t, "v", "Int8"))
	released := b.NewSlice(0, 1)
	released.Release()
	for expected, other := range map[string]arrow.RecordBatch{
		"is nil": nil, "out of range": b.NewSlice(0, 0), "malformed": released,
		"differs": parseJSONBatch(t, `[{"v": 1}]`, newField("v", arrow.PrimitiveTypes.Uint8)),
	} {
		_, err := e.Encode(other, 0, 1)
		assert.ErrorContains(t, err, expected)
	}
	assert.Zero(t, e.EstimateBytes(released, 0, 1))
}

func TestEncodeStringLengths(t *testing.T) {
	f := newField("v", stringType)
	e := mustNewEncoder(t, arrow.NewSchema([]arrow.Field{f}, nil), newTarget(t, "v", "Nullable(String)"))
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		values, nullMap := make([]string, random.IntN(40)), make([]byte, 40)
		var expected []byte
		for i := range values {
			values[i] = strings.Repeat(string(rune('A'+i)), random.IntN(1<<random.IntN(9)))
			nullMap[i] = byte(random.IntN(4) / 3)
			expected = appendString(expected, values[i][:len(values[i])*int(1-nullMap[i])])
		}
		b := newSingleFieldBatch(f, newRawArray(f, values, func(i int) bool { return nullMap[i] == 1 }))
		require.Equal(t, string(nullMap[:len(values)])+string(expected), mustEncode(t, e, b, 0, len(values)))
	}
}

func TestFindSizeClassBounds(t *testing.T) {
	sizes := map[int]int{}
	for n := range 70_000 {
		class, size := findSizeClass(n)
		if known, ok := sizes[class]; size < n || size > max(minBufferBytes, n+n/8) || ok && known != size {
			t.Fatalf("findSizeClass(%d) returned size %d in class %d", n, size, class)
		}
		sizes[class] = size
	}
}

func TestEncodeConcurrentCalls(t *testing.T) {
	b, e := newOrdersBatch(t, 500)
	expected := mustEncode(t, e, b, 0, 500)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 50 {
				if c, err := e.Encode(b, 0, 500); assert.NoError(t, err) {
					assert.Equal(t, expected, string(c.data.bytes))
					c.Release()
				}
			}
		})
	}
	group.Wait()
}

func TestEncodeConstantAllocations(t *testing.T) {
	b, e := newOrdersBatch(t, 10_000)
	assert.Less(t, testing.AllocsPerRun(20, func() {
		c, err := e.Encode(b, 0, 10_000)
		require.NoError(t, err)
		c.Release()
	}), 20.0)

	e.splitBy = planSplitColumns(b.Schema(), Spec{Targets: []Target{newTarget(t, "status", "String")}, BucketKey: []string{"status"}})
	assert.Less(t, testing.AllocsPerRun(20, func() {
		halves, err := e.EncodeBuckets(b, 0, 10_000)
		require.NoError(t, err)
		for _, c := range slices.DeleteFunc(halves[:], func(c *Chunk) bool { return c == nil }) {
			c.Release()
		}
	}), 100.0)
}
