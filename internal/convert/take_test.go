package convert

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

func TestSplitBatchAllLayouts(t *testing.T) {
	const (
		numbers = `[1, 1, null, 4, 4, 4, 7]`
		texts   = `["a", "a", null, "longer than a view's header", "", "", "another that is not inline"]`
		lists   = `[["a"], [], null, ["b", null], ["c"], ["c", "d", "e"], ["a"]]`
		unions  = `[[2, 1], [5, "a"], [2, null], [5, "b"], [5, "c"], [2, 6], [2, 7]]`
	)
	text, number := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int16
	dictionary := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: text}
	members, codes := []arrow.Field{{Name: "n", Type: number, Nullable: true}, {Name: "s", Type: text, Nullable: true}}, []arrow.UnionTypeCode{2, 5}
	for rows, types := range map[string][]arrow.DataType{
		numbers: {number, arrow.PrimitiveTypes.Float64, &arrow.Decimal256Type{Precision: 50}, arrow.RunEndEncodedOf(number, number)},
		texts: {
			text, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView, dictionary, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int64, text),
			extensions.NewOpaqueType(text, "name", "vendor"), extensions.NewOpaqueType(dictionary, "name", "vendor"),
		},
		lists: {
			arrow.ListOf(text), arrow.LargeListOf(dictionary), arrow.ListViewOf(text), arrow.LargeListViewOf(text),
		},
		unions: {arrow.SparseUnionOf(members, codes), arrow.DenseUnionOf(members, codes)},
		`[null, null, null, null, null, null, null]`:                                     {arrow.Null},
		`[true, false, null, true, true, false, true]`:                                   {arrow.FixedWidthTypes.Boolean},
		`[[1, 2], [3, 4], null, [5, null], [7, 8], [9, 10], [11, 12]]`:                   {arrow.FixedSizeListOf(2, number)},
		`[{"n": 1}, {"s": "a"}, null, {"n": 4, "s": "b"}, {}, {"n": 6}, {"s": "c"}]`:     {arrow.StructOf(members...)},
		`[[], [{"key": "a", "value": 1}], null, [], [{"key": "b"}], [], [{"key": "c"}]]`: {arrow.MapOf(text, number)},
	} {
		for _, dt := range types {
			t.Run(fmt.Sprint(dt), func(t *testing.T) {
				mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
				defer mem.AssertSize(t, 0)
				whole := parseJSONArray(t, mem, dt, rows)
				defer whole.Release()
				for offset := range 3 {
					column := array.NewSlice(whole, int64(offset), int64(offset+5))
					b := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "v", Type: dt, Nullable: true}}, nil), []arrow.Array{column}, 5)
					for invalidBits := range 1 << 5 {
						checkSplitBatch(t, b, invalidBits)
					}
					b.Release()
					column.Release()
				}
			})
		}
	}
}

func parseJSONArray(t *testing.T, mem memory.Allocator, dt arrow.DataType, rows string) arrow.Array {
	if extension, ok := dt.(arrow.ExtensionType); ok {
		storage := parseJSONArray(t, mem, extension.StorageType(), rows)
		defer storage.Release()
		return array.NewExtensionArrayWithStorage(extension, storage)
	}
	a, _, err := array.FromJSON(mem, dt, strings.NewReader(rows))
	require.NoError(t, err)
	return a
}

// checkSplitBatch marks the rows whose bit is set in invalidBits as invalid.
func checkSplitBatch(t *testing.T, b arrow.RecordBatch, invalidBits int) {
	var invalidErr InvalidValuesError
	var expected [2][]string
	for row, value := range formatValues(b) {
		side := invalidBits >> row & 1
		if expected[side] = append(expected[side], value); side == 1 {
			invalidErr.Values = append(invalidErr.Values, InvalidValue{Row: row})
		}
	}
	valid, invalid, err := invalidErr.SplitBatch(b)
	require.NoError(t, err)
	for side, actual := range []arrow.RecordBatch{valid, invalid} {
		require.Same(t, b.Schema(), actual.Schema())
		require.NoError(t, array.ValidateFull(actual.Column(0)))
		require.True(t, slices.Equal(expected[side], formatValues(actual)), "rows %05b: expected %q, got %q", invalidBits, expected[side], formatValues(actual))
		actual.Release()
	}
}

func formatValues(b arrow.RecordBatch) (texts []string) {
	column := b.Column(0)
	if extension, ok := column.(array.ExtensionArray); ok {
		column = extension.Storage()
	}
	for row := range int(b.NumRows()) {
		texts = append(texts, column.ValueStr(row))
	}
	return texts
}

// arrow-go's JSON reader cannot build a list of run-end encoded values.
func TestSplitBatchRunEndsInList(t *testing.T) {
	runs := parseJSONArray(t, memory.DefaultAllocator, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String), `["a", "a", "a", "b", "b", "c"]`)
	offsets := memory.NewBufferBytes(arrow.Int32Traits.CastToBytes([]int32{1, 2, 2, 4, 6}))
	lists := array.MakeFromData(array.NewData(arrow.ListOf(runs.DataType()), 4, []*memory.Buffer{nil, offsets}, []arrow.ArrayData{runs.Data()}, 0, 0))
	for invalidBits := range 1 << 4 {
		checkSplitBatch(t, newSingleFieldBatch(arrow.Field{Name: "v", Type: lists.DataType()}, lists), invalidBits)
	}
}

func TestSplitBatchMalformedArray(t *testing.T) {
	short := array.MakeFromData(newArrayData(arrow.BinaryTypes.String, 2, nil, []byte{0, 0, 0, 0, 9, 0, 0, 0, 1, 0, 0, 0}, []byte("a")))
	invalidErr := InvalidValuesError{Values: []InvalidValue{{Row: 0}}}
	_, _, err := invalidErr.SplitBatch(newSingleFieldBatch(arrow.Field{Name: "v", Type: arrow.BinaryTypes.String}, short))
	require.ErrorIs(t, err, errMalformed)
}
