package convert

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDiagnosticFormatMessageFiltersByKind(t *testing.T) {
	input, column, null := hint{changeInput, "make the column's value shorter"}, hint{changeColumn, "alter the type"}, hint{storeNull, "omit the value"}
	for _, c := range []struct {
		hints                    []hint
		expected, expectedForKey string
	}{
		{[]hint{input}, "make the column's value shorter", "make the column's value shorter"},
		{[]hint{input, column}, "make the column's value shorter, or alter the type", "make the column's value shorter"},
		{[]hint{null, column}, "omit the value, or alter the type", "correct the value"},
		{[]hint{hintCorrectValue, column, hintRounding}, "correct the value, alter the type, or use WithRounding", "correct the value, or use WithRounding"},
	} {
		d := newDiagnostic("is a; b", c.hints...)
		assert.Equal(t, "is a; b; "+c.expected, d.formatMessage(false))
		assert.Equal(t, "is a; b; "+c.expectedForKey, d.formatMessage(true))
	}
}

func TestEncodeKeyColumnOmitsColumnAndNullHints(t *testing.T) {
	for _, c := range []struct{ column, value, expected, expectedForKey string }{
		{"Int8", `300`, "correct the value, or widen the column", "correct the value"},
		{"Int8", `nan`, "correct the value, or store NULL", "correct the value"},
		{"Float32", `1e300`, "correct the value, or widen the column", "correct the value"},
		{"Decimal(3, 1)", `100`, "correct the value, or increase the column's precision", "correct the value"},
		{"Decimal(3, 1)", `0.11`, "correct the value, increase the column's precision, or use WithRounding", "correct the value, or use WithRounding"},
		{"Date", `2020-01-01 12:00`, "remove the time of day, make the column a DateTime64, or use WithRounding", "remove the time of day, or use WithRounding"},
		{"Date", `2020-02-30`, "correct the value, or store NULL", "correct the value"},
		{"Date32", `infinity`, "correct the value, or store NULL", "correct the value"},
		{"Time", `1000:00`, "correct the value, or make the column Int64", "correct the value"},
		{"IPv4", `::1`, "make the column IPv6", "correct the value"},
		{"FixedString(2)", `a`, "correct the value, or make the column String", "correct the value"},
		{"Enum8('a' = 1)", `b`, "correct the value, or add the label to the type", "correct the value, or add the label to the type"},
		{"JSON", `{\"a.b\":1}`, "rename the key, make the column String, or use WithDottedJSONKeys", "rename the key, or use WithDottedJSONKeys"},
		{"JSON(a Int8)", `{\"a\":300}`, "correct the value, or change the path's type", "correct the value"},
	} {
		b, v := parseJSONBatch(t, `[{"v":"`+c.value+`"}]`, newField("v", stringType)), newTarget(t, "v", c.column)
		assert.Regexp(t, "^[^;]*; "+c.expected+"$", requireInvalidValues(t, mustNewEncoder(t, b.Schema(), v), b, 0)[0].Err.Error())
		v.IsKey = true
		assert.Regexp(t, "^[^;]*; "+c.expectedForKey+"$", requireInvalidValues(t, mustNewEncoder(t, b.Schema(), v), b, 0)[0].Err.Error())
	}
}
