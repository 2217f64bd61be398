package chtype_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/chtype"
)

func mustParse(t *testing.T, text string) chtype.Type {
	t.Helper()
	typ, err := chtype.Parse(text)
	require.NoError(t, err)
	return typ
}

// canonicalTypes are unchanged by Parse and String.
var canonicalTypes = []string{
	"Bool", "Int8", "UInt256", "Float32", "BFloat16", "Decimal(76, 0)", "String", "FixedString(3)", "Date", "Date32",
	"DateTime", "DateTime('Asia/Tokyo')", "DateTime64(0)", "DateTime64(9, 'UTC')", "Time", "Time64(6)", "UUID", "IPv4", "IPv6",
	`Enum8('it\'s, (a)' = -128, '' = 0, '\\' = 127)`, "Enum16('a' = 1)",
	"LowCardinality(Nullable(String))", "Array(Array(Nullable(Int32)))", "Map(String, Array(Date))",
	"Tuple()", "Tuple(Int8, String)", "Tuple(a Int8, `b c` Tuple(`é` String, `x\\`y` Date, `select` UUID), Date Date)",
	"Nested(a Int8, b String)", "Variant(Array(Int8), Int64, String)", "Dynamic", "Dynamic(max_types=3)",
	"JSON", "Nullable(JSON)", "JSON(max_dynamic_paths=10, `a.b` UInt32, SKIP c, SKIP REGEXP '^x')",
	"SimpleAggregateFunction(anyLast, Nullable(String))", "SimpleAggregateFunction(groupArrayArray(3), Array(Int8))",
	"AggregateFunction(quantiles(0.5, 0.9), UInt64)", "AggregateFunction(count)", "Point", "MultiPolygon",
}

var canonicalBySpelling = map[string]string{
	" Nullable (\n\tDecimal( 9,2 ) ) ": "Nullable(Decimal(9, 2))", "Decimal32(2)": "Decimal(9, 2)", "Decimal64(4)": "Decimal(18, 4)",
	"Decimal128(0)": "Decimal(38, 0)", "decimal256(76)": "Decimal(76, 76)", "Decimal(7)": "Decimal(7, 0)", "numeric": "Decimal(10, 0)",
	"BIGINT": "Int64", "bigint unsigned": "UInt64", "INT(11)": "Int32", "Text": "String", "varchar(255)": "String",
	"DOUBLE": "Float64", "Double Precision": "Float64", "float": "Float32", "boolean": "Bool", "BINARY(4)": "FixedString(4)",
	"national character varying": "String", "TIMESTAMP": "DateTime", "DateTime(3)": "DateTime64(3)", "DateTime(0, 'UTC')": "DateTime('UTC')",
	"DateTime64": "DateTime64(3)", "Enum('b', 'a')": "Enum8('b' = 1, 'a' = 2)", "Enum('b'=300,'a'=-1)": "Enum16('a' = -1, 'b' = 300)",
	`Tuple("a" text, b double precision)`: "Tuple(a String, b Float64)",
	"Tuple(text text)":                    "Tuple(text String)", "Variant(String, Int8)": "Variant(Int8, String)", "json( max_dynamic_paths = 1 )": "JSON(max_dynamic_paths=1)",
}

func TestParseCanonicalForm(t *testing.T) {
	for _, text := range append(canonicalTypes, "Future(1, 'x', [2, -3])") {
		assert.Equal(t, text, mustParse(t, text).String())
	}
	for text, expected := range canonicalBySpelling {
		assert.Equal(t, expected, mustParse(t, text).String())
		assert.True(t, mustParse(t, text).Equal(mustParse(t, expected)), text)
	}
	assert.Equal(t, "Nullable(UInt64)", mustParse(t, "nullable(uint64)").String())
	assert.False(t, mustParse(t, "DateTime").Equal(mustParse(t, "DateTime('UTC')")))
	assert.False(t, mustParse(t, "Tuple(a Int8)").Equal(mustParse(t, "Tuple(b Int8)")))
}

func TestParseMatchesServer(t *testing.T) {
	db := chtest.Start(t)
	texts := append([]string(nil), canonicalTypes...)
	for text := range canonicalBySpelling {
		texts = append(texts, text)
	}
	var columns []string
	for i, text := range texts {
		columns = append(columns, fmt.Sprintf("typed%d %s, printed%[1]d %[3]s", i, text, mustParse(t, text)))
	}
	_, err := db.Query(t.Context(), "CREATE TABLE t ("+strings.Join(columns, ", ")+") ENGINE = Null SETTINGS flatten_nested = 0")
	require.NoError(t, err)
	out, err := db.Query(t.Context(), "SELECT type FROM system.columns WHERE database = currentDatabase() ORDER BY position FORMAT TSVRaw")
	require.NoError(t, err)
	serverTypes := strings.Split(out, "\n")
	require.Len(t, serverTypes, 2*len(texts))
	for i, actual := range serverTypes {
		assert.Equal(t, mustParse(t, texts[i/2]).String(), mustParse(t, actual).String())
	}
}

func TestParseErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"": "name is missing", "Array(": "closing )", "Int8)": `unexpected ")"`, "'String'": "expected a type name",
		"String DEFAULT 'x'": "specify only the type", "Int8, b Int8": "specify only the type", "Foo(1) CODEC(LZ4)": "specify only the type",
		"Int8; SELECT 1": `unexpected ";"`, "JSON(a -- )\n)": `unexpected "-- )"`, "JSON(a - -1)": `unexpected "-"`, "JSON($$)$$)": `unexpected "$$)$$"`,
		"JSON(/* */)": `unexpected "/* */"`, "JSON([)]": `unexpected ")"`,
		"DateTime(‘UTC’)": "straight single quotes", `DateTime64(3, "UTC")`: "single quotes", "DateTime('UTC": "not closed",
		"Decimal(77)": "precision from 1 to 76", "Decimal(5, 6)": "scale from 0 to 5", "Decimal32": "scale", "FixedString": "length",
		"DateTime64(10)": "from 0 to 9", "Date(1)": "too many", "Array(Int8, Int8)": "one type", "Map(String)": "a key type",
		"Map(Nullable(String), Int8)": "cannot be Nullable", "Nullable(Array(Int8))": "inside Nullable",
		"Nullable(LowCardinality(String))": "Nullable inside", "Tuple(a Int8, Int8)": "needs a name", "Tuple(a Int8, a Int8)": "two Tuple members",
		"Enum8('a' = 128)": "-128 to 127", "Enum('a', 'a')": "twice", "Enum('a' = 1, 'b' = 1)": "twice", "Enum(a)": "enum label", "Enum(,)": "enum label",
		strings.Repeat("Array(", 100_000): "nested more than",
	} {
		_, err := chtype.Parse(text)
		assert.ErrorContains(t, err, expected, "%.50s", text)
	}
}

func TestNullableWrappers(t *testing.T) {
	for plain, nullable := range map[string]string{
		"Int8":                               "Nullable(Int8)",
		"JSON":                               "Nullable(JSON)",
		"LowCardinality(String)":             "LowCardinality(Nullable(String))",
		"SimpleAggregateFunction(max, Int8)": "SimpleAggregateFunction(max, Nullable(Int8))",
	} {
		typ := mustParse(t, plain)
		actual, ok := typ.ToNullable()
		again, _ := actual.ToNullable()
		assert.True(t, ok && actual.IsNullable() && !typ.IsNullable(), plain)
		assert.Equal(t, []string{nullable, nullable, plain}, []string{actual.String(), again.String(), actual.WithoutNullable().String()})
		assert.Equal(t, typ.Base(), actual.Base())
		assert.Empty(t, actual.Base().Elems)
	}
	for _, text := range []string{"Array(Nullable(Int8))", "Map(String, Int8)", "Tuple(Int8)", "Point", "SimpleAggregateFunction(any, Array(Int8))"} {
		actual, ok := mustParse(t, text).ToNullable()
		assert.False(t, ok || actual.IsNullable(), text)
		assert.Equal(t, text, actual.String())
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range canonicalTypes {
		f.Add(text)
	}
	for text := range canonicalBySpelling {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if typ, err := chtype.Parse(text); err == nil {
			require.Equal(t, typ, mustParse(t, typ.String()))
		}
	})
}
