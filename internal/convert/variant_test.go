package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
)

func TestEncodeVariantPreservesTypes(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		for column, codes := range map[string]string{"Dynamic": "\x00\x01", "Variant(Array(Int8), Tuple(Int8), " + f.column + ")": "\x01\xff"} {
			if f.column > "Tuple" && column != "Dynamic" { // a Variant's types are sorted by name
				codes = "\x02\xff"
			}
			e := mustNewEncoder(t, f.batch.Schema(), newTarget(t, "v", column))
			var discriminators, values string
			for row := 5; row < fixtureRows; row++ {
				if f.isNull(row) {
					discriminators += codes[1:]
				} else {
					discriminators, values = discriminators+codes[:1], values+f.getSample(row).native
				}
			}
			require.Equal(t, discriminators+values, mustEncode(t, e, f.batch.NewSlice(3, fixtureRows), 2, fixtureRows-3), column)
			require.Empty(t, mustEncode(t, e, f.batch, 7, 7))
			for invalid, cause := range f.invalidValues {
				actual := requireInvalidValues(t, e, newSingleFieldBatch(f.field, newRawArray(f.field, []string{invalid, invalid, f.validValues[0].arrow, invalid}, func(i int) bool { return i == 1 })), 1)
				require.Len(t, actual, 1)
				assert.Equal(t, 3, actual[0].Row)
				assert.ErrorContains(t, actual[0].Err, cause)
			}
		}
	})
}

func TestWriteColumnsDynamicRoundTrip(t *testing.T) {
	db := chtest.Start(t)
	forEachFixture(t, func(t *testing.T, f fixture) {
		if !f.field.Nullable {
			return
		}
		var expected []string
		for row := range fixtureRows {
			if expected = append(expected, fmt.Sprintf("%X %X", f.column, f.getSample(row).text)); f.isNull(row) {
				expected[row] = `\N`
			}
		}
		v := newTarget(t, "v", "Dynamic")
		read := fmt.Sprintf("concat(hex(dynamicType(v)), ' ', hex(toString(v.`%s`)))", f.column)
		assert.Equal(t, expected, insertAndSelect(t, db, mustNewEncoder(t, f.batch.Schema(), v), f.batch, v, read))
	})
}

func TestEncodeStructAsJSON(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		if !strings.HasPrefix(f.column, "Int") && !strings.HasPrefix(f.column, "UInt") && f.column != "Bool" && f.column != "UUID" && f.column != "Date32" {
			return // the server formats the other types differently from the sink
		}
		f.field.Name = "m"
		data := newParentData(newArrayData(arrow.StructOf(f.field), fixtureRows, nil), f.batch.Column(0).Data())
		e, b := planData(t, array.NewSliceData(data, 3, fixtureRows), "JSON")
		var expected []byte
		for row := 5; row < fixtureRows; row++ {
			value := f.getSample(row).text
			if f.isNull(row) {
				value = "null"
			} else if f.column == "UUID" || f.column == "Date32" {
				value = `"` + value + `"`
			}
			expected = appendString(expected, `{"m":`+value+`}`)
		}
		assert.Equal(t, string(expected), mustEncode(t, e, b, 2, fixtureRows-3))
	})
}

func TestStringStreamMultipleSegments(t *testing.T) {
	texts := arrow.DenseUnionOf([]arrow.Field{newField("a", stringType), newField("b", arrow.BinaryTypes.LargeString)}, []int8{0, 1})
	b := parseJSONBatch(t, `[{"v":[0,"a"]},{"v":[0,"b"]},{"v":[1,"c"]},{"v":[1,null]},{"v":[0,"a"]}]`, newField("v", texts))
	c, err := mustNewEncoder(t, b.Schema(), newTarget(t, "v", "Variant(LowCardinality(String))")).Encode(b, 0, 5)
	require.NoError(t, err)
	defer c.Release()
	var actual []string
	for value := range (stringStream{streamIndex: 1, isLowCardinality: true}).iterateValues([]*Chunk{c}) {
		actual = append(actual, string(value))
	}
	assert.Equal(t, []string{"a", "b", "c", "a"}, actual)
}

func TestChooseMemberClosestType(t *testing.T) {
	p, pair := arrow.PrimitiveTypes, arrow.StructOf(newField("a", int32Type), newField("b", stringType))
	for _, c := range []struct {
		field            arrow.Field
		column, expected string
	}{
		{newField("", p.Int64), "Variant(Int8, Int32, UInt32, Float64)", "Int32"},
		{newField("", p.Int64), "Variant(Float32, Float64, String)", "Float64"},
		{newField("", p.Int64), "Variant(Int32, IntervalDay)", "Int32"},
		{newField("", p.Float32), "Variant(Float64, Int64)", "Float64"},
		{newField("", stringType), "Variant(Date, String, UUID)", "String"},
		{newField("", stringType), "Variant(Int64, UUID)", "UUID"},
		{newField("", arrow.FixedWidthTypes.Time32s), "Variant(String, Time)", "Time"},
		{newField("", arrow.FixedWidthTypes.Timestamp_ms), "Variant(Date, DateTime, DateTime64(3), Int64)", "DateTime64(3)"},
		{newField("", pair), "Variant(JSON, Tuple(a String, b String), Tuple(b String, a Int64))", "Tuple(b String, a Int64)"},
		{newField("", pair), "Variant(JSON, String)", "JSON"},
		{newExtensionField("geoarrow.linestring", arrow.ListOf(arrow.FixedSizeListOf(2, p.Float64))), "Geometry", "LineString"},
	} {
		column := newTarget(t, "v", c.column).Type.ExpandAliases()
		index, err := planner{Policy: wideDatePolicy}.chooseMember(&branch{src: newSource(c.field)}, column)
		require.NoError(t, err, c.column)
		assert.Equal(t, c.expected, column.Elems[index].String(), c.column)
	}
}
