package chtype

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWidenTypePairs(t *testing.T) {
	for _, c := range [][3]string{ // current, incoming, and the expected type or ""
		{"Int64", "Nullable(UInt32)", "Int64"},
		{"Nullable(Int32)", "Int64", "Nullable(Int64)"},
		{"UInt64", "Int8", "Int128"},
		{"UInt256", "Int8", ""},
		{"Decimal(9, 2)", "Decimal(6, 4)", "Decimal(11, 4)"},
		{"Int32", "Decimal(5, 2)", "Decimal(12, 2)"},
		{"Int32", "Float32", "Float64"},
		{"Int64", "Float64", ""},
		{"LowCardinality(FixedString(2))", "String", ""},
		{"Date", "Date32", "Date32"},
		{"DateTime('Asia/Tokyo')", "DateTime64(3, 'UTC')", "DateTime64(3, 'Asia/Tokyo')"},
		{"Array(DateTime64(3))", "Array(DateTime64(9))", ""},
		{"Tuple(a Int8, b String)", "Tuple(b String, a Int16)", "Tuple(a Int16, b String)"},
		{"Map(String, Int8)", "Map(String, Int16)", "Map(String, Int16)"},
		{"UUID", "String", ""},
	} {
		current, err := Parse(c[0])
		require.NoError(t, err)
		incoming, err := Parse(c[1])
		require.NoError(t, err)
		wider, ok := WidenType(current, incoming)
		if require.Equal(t, c[2] != "", ok, c); ok {
			require.Equal(t, c[2], wider.String())
		}
	}
}

func TestWithMembersAndWidenAcrossKinds(t *testing.T) {
	for _, c := range [][4]string{ // current, incoming, and the expected results of both functions, or "" for current
		{"Array(Tuple(a Int8))", "Array(Tuple(b Tuple(c Int8), a Int8))", "Array(Tuple(a Int8, b Tuple(c Nullable(Int8))))", ""},
		{"Tuple(a Int8, Mail String)", "Tuple(a Int16, mail String)", "", "Tuple(a Int16, Mail Nullable(String))"},
		{"Tuple(Int8)", "Tuple(a Int8, b Int8)", "", ""},
		{"Map(Int8, Nullable(Int64))", "Map(String, Float32)", "", "Map(String, Nullable(Float64))"},
		{"LowCardinality(FixedString(2))", "Nullable(String)", "", "LowCardinality(String)"},
		{"Decimal(9, 2)", "Float64", "", ""},
		{"Array(Int8)", "String", "", ""},
		{"JSON", "String", "", ""},
		{"String", "Int8", "", ""},
		{"SimpleAggregateFunction(sum, Int64)", "String", "", ""},
	} {
		current, err := Parse(c[0])
		require.NoError(t, err)
		incoming, err := Parse(c[1])
		require.NoError(t, err)
		require.Equal(t, cmp.Or(c[2], c[0]), AppendMembers(current, incoming).String())
		require.Equal(t, cmp.Or(c[3], c[0]), WidenAcrossKinds(current, incoming).String())
		require.True(t, IsLosslessCast(AppendMembers(current, incoming), current), c)
		require.Equal(t, c[0], current.String())
	}
}
