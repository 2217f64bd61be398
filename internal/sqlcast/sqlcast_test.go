package sqlcast

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/chtype"
)

func parseType(t *testing.T, text string) chtype.Type {
	t.Helper()
	parsed, err := chtype.Parse(text)
	require.NoError(t, err)
	return parsed
}

func TestLosslessPredicateContainers(t *testing.T) {
	formatLeaf := func(value string) string {
		return formatRoundTrip(value, parseType(t, "Int64"), parseType(t, "Int8"), false)
	}
	for _, c := range []struct{ from, to, expected string }{
		{"Int8", "Nullable(Int64)", ""},
		{"Array(UInt8)", "Array(Int16)", ""},
		{"Int64", "Int8", "ifNull(accurateCastOrNull(accurateCastOrNull(CAST(x, 'Int64'), 'Int8'), 'Int64') = CAST(x, 'Int64'), 0)"},
		{"String", "Enum('a', 'b')", "toString(x) IN ('a', 'b')"},
		{"Nullable(Int8)", "Int8", "if(x IS NULL, false, 1)"},
		{"Nullable(Int64)", "Nullable(Int8)", "if(x IS NULL, true, " + formatLeaf("assumeNotNull(x)") + ")"},
		{
			"Array(Array(Int64))", "Array(Array(Int8))",
			"arrayAll(__chsink_element0 -> arrayAll(__chsink_element1 -> " + formatLeaf("__chsink_element1") + ", __chsink_element0), x)",
		},
		{
			"Map(String, Int64)", "Map(String, Int8)",
			"(arrayAll(__chsink_element0 -> 1, mapKeys(x)) AND arrayAll(__chsink_element0 -> " + formatLeaf("__chsink_element0") + ", mapValues(x)))",
		},
		{"Tuple(a Int64, b Int64)", "Tuple(b Int64, a Int8)", "(1 AND " + formatLeaf("tupleElement(x, 1)") + " AND 1)"},
	} {
		predicate, err := BuildLosslessPredicate("x", parseType(t, c.from), parseType(t, c.to))
		require.NoError(t, err, c)
		assert.Equal(t, c.expected, predicate, c)
	}
}

func TestLosslessPredicateUnsupportedCast(t *testing.T) {
	for from, to := range map[string]string{
		"Date": "Int32", "Array(UUID)": "Array(Int8)", "Array(Int8)": "String", "Tuple(a Int8)": "Tuple(b Int8)", "Tuple(Int8, Int8)": "Tuple(Int8)",
	} {
		_, err := BuildLosslessPredicate("x", parseType(t, from), parseType(t, to))
		assert.ErrorIs(t, err, errUnsupportedCast, from)
	}
}

func TestLosslessPredicateCastsViaTextOnlyAtTopLevel(t *testing.T) {
	for _, c := range []struct {
		from, to string
		viaText  bool
	}{{"Nullable(Float64)", "Decimal(9, 2)", true}, {"Tuple(Float64)", "Tuple(Decimal(9, 2))", false}, {"Array(Float64)", "Array(Decimal(9, 2))", false}} {
		from, to := parseType(t, c.from), parseType(t, c.to)
		predicate, err := BuildLosslessPredicate("x", from, to)
		require.NoError(t, err)
		assert.Equal(t, c.viaText, strings.Contains(predicate, "accurateCastOrNull(toString("), c)
		assert.Equal(t, c.viaText, strings.Contains(FormatCast("x", from, to), "toString(x)"), c)
	}
}

func TestLossyPredicate(t *testing.T) {
	for _, c := range []struct{ from, to, expected string }{
		{"Int32", "Float64", ""},
		{"Nullable(Int8)", "Nullable(String)", ""},
		{"Map(Int8, Tuple(a Int8))", "Map(String, Tuple(a String, b Nullable(Int8)))", ""},
		{"DateTime64(3)", "DateTime64(9)", "toYear(x) NOT BETWEEN 1900 AND 2261"},
		{"DateTime", "String", "CAST(CAST(x, 'String'), 'DateTime') != x"},
		{"Nullable(Int64)", "Nullable(Float64)", "(x IS NOT NULL AND CAST(assumeNotNull(x), 'Float64') != assumeNotNull(x))"},
		{"Map(String, FixedString(2))", "Map(String, String)", "(arrayExists(__chsink_0 -> length(CAST(__chsink_0, 'String')) != 2, mapValues(x)))"},
		{
			"Tuple(a Int8, b Array(Int64))", "Tuple(a Int8, b Array(Float64), c Nullable(Int8))",
			"((arrayExists(__chsink_0 -> CAST(__chsink_0, 'Float64') != __chsink_0, tupleElement(x, 2))))",
		},
	} {
		assert.Equal(t, c.expected, BuildLossyPredicate("x", parseType(t, c.from), parseType(t, c.to)), c)
	}
}
