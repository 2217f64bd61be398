package cursor

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
)

func TestProgressAddTracksHighestValue(t *testing.T) {
	formatTime := func(text string) string {
		parsed, err := time.Parse(time.DateTime, text)
		require.NoError(t, err)
		return catalog.Value{Time: parsed, IsTime: true}.FormatPortable()
	}
	labels := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	local, zoned := &arrow.TimestampType{Unit: arrow.Second}, arrow.FixedWidthTypes.Timestamp_s
	for name, c := range map[string]struct {
		fieldType                    arrow.DataType
		columnType, values, expected string
	}{
		"integers compare numerically": {arrow.PrimitiveTypes.Int32, "Nullable(Int64)", `[9, null, 10, -11]`, "10"},
		"uint64 above MaxInt64":        {arrow.PrimitiveTypes.Uint64, "UInt64", `[5, "9223372036854775808"]`, "9223372036854775808"},
		"text compares bytewise":       {arrow.BinaryTypes.String, "String", `["9", "10"]`, "9"},
		"dictionary":                   {labels, "LowCardinality(String)", `["b", "a"]`, "b"},
		"date":                         {arrow.FixedWidthTypes.Date32, "Date", `[1, 0]`, formatTime("1970-01-02 00:00:00")},
		"zoned timestamp":              {zoned, "DateTime('Asia/Tokyo')", `["2026-01-01T12:00:00Z"]`, formatTime("2026-01-01 12:00:00")},
		"local time in column zone":    {local, "DateTime('Asia/Tokyo')", `["2026-01-01 12:00:00"]`, formatTime("2026-01-01 03:00:00")},
		"local time in server zone":    {local, "DateTime", `["2026-01-01 12:00:00"]`, formatTime("2026-01-01 11:00:00")},
		"only nulls":                   {arrow.PrimitiveTypes.Int32, "Nullable(Int32)", `[null]`, ""},
		"integer into String":          {arrow.PrimitiveTypes.Int32, "String", `[1]`, ""},
		"text into integer":            {arrow.BinaryTypes.String, "Int32", `["1"]`, ""},
		"float":                        {arrow.PrimitiveTypes.Float64, "Int32", `[1]`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			columnType, err := chtype.Parse(c.columnType)
			require.NoError(t, err)
			values, _, err := array.FromJSON(memory.DefaultAllocator, c.fieldType, strings.NewReader(c.values))
			require.NoError(t, err)
			var progress Progress
			progress.Add("c", columnType, "Europe/Paris", values)
			progress.Add("c", columnType, "Europe/Paris", array.NewSlice(values, 0, 1)) // a later batch does not lower the value
			position, found := progress.FindPosition("c")
			require.Equal(t, c.expected != "", found)
			require.Equal(t, Position{Column: "c", Found: found, Value: []byte(c.expected)}, position)
		})
	}
}
