package records_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/records"
)

type jsonResult struct {
	schema     *arrow.Schema
	rows       []string // the cells, separated by |
	lines      []int
	batchSizes []int
}

func readJSON(in io.Reader, schema *arrow.Schema, opts ...records.Option) (actual jsonResult, err error) {
	reader, err := records.JSON(in, schema, opts...)
	if err != nil {
		return actual, err
	}
	defer reader.Release()
	actual.schema = reader.Schema()
	for reader.Next() {
		batch := reader.RecordBatch()
		for row := range int(batch.NumRows()) {
			var cells []string
			for _, column := range batch.Columns() {
				cell := column.ValueStr(row)
				if d, ok := column.(*array.Decimal128); ok && d.IsValid(row) {
					cell = d.Value(row).BigInt().String()
				} else if d, ok := column.(*array.Decimal256); ok && d.IsValid(row) {
					cell = d.Value(row).BigInt().String()
				}
				cells = append(cells, cell)
			}
			actual.rows = append(actual.rows, strings.Join(cells, "|"))
		}
		actual.lines, actual.batchSizes = append(actual.lines, records.Lines(reader)...), append(actual.batchSizes, int(batch.NumRows()))
	}
	reader.Next() // a further call must not clear the error
	return actual, reader.Err()
}

func newSingleFieldSchema(t arrow.DataType) *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: "a", Type: t}}, nil)
}

func TestJSONInfersExactTypes(t *testing.T) {
	wide := strings.Repeat("9", 39)
	for _, c := range []struct{ values, column, expected string }{
		{"9007199254740993 -9223372036854775808", "Nullable(Int64)", ""},
		{"18446744073709551615 1", "Nullable(UInt64)", ""},
		{"18446744073709551615 -1", "Nullable(Decimal(38, 0))", ""},
		{wide, "Nullable(Decimal(76, 0))", ""},
		{wide + wide, "Nullable(String)", ""},
		{"1 0.5 0.10000000000000001 5e-324 0.0", "Nullable(Float64)", "1 0.5 0.1 5e-324 0"},
		{"9007199254740993 0.5", "Nullable(String)", ""},
		{"0.12345678901234567890123 1.50", "Nullable(String)", ""},
		{"1e400", "Nullable(String)", ""},
		{"1e-400", "Nullable(String)", ""},
		{"true null", "Nullable(Bool)", "true (null)"},
		{`1.0 "\u00e9\"" false [1,	2] {"b":null}`, "Nullable(String)", `1.0 é" false [1,2] {"b":null}`},
		{"null", "Nullable(String)", "(null)"},
		{"{}", "Nullable(String)", ""},
		{`{"":1}`, "Nullable(String)", ""},
		{`[] [1,null]`, "Array(Nullable(Int64))", ""},
		{`[1,"x"]`, "Array(Nullable(String))", `["1","x"]`},
		{`{"b":1} {"c":[true]}`, "Tuple(b Nullable(Int64), c Array(Nullable(Bool)))", `{"b":1,"c":null} {"b":null,"c":[true]}`},
	} {
		actual, err := readJSON(strings.NewReader(`{"a":`+strings.ReplaceAll(c.values, " ", "}\n{\"a\":")+"}"), nil)
		require.NoError(t, err, c.values)
		column, err := chsink.ColumnType(actual.schema.Field(0))
		require.NoError(t, err)
		require.Equal(t, c.column, strings.ReplaceAll(column, "`", ""), c.values)
		if c.expected == "" {
			c.expected = c.values
		}
		require.Equal(t, c.expected, strings.Join(actual.rows, " "))
	}
}

func TestJSONEncodingsAndLineEndings(t *testing.T) {
	const a, b = `{"n":1,"s":"é"}`, `{"s":"x","n":2}`
	utf16 := "\xff\xfe"
	for _, r := range a + "\r\n" + b {
		utf16 += string([]byte{byte(r), 0})
	}
	for text, lines := range map[string][]int{
		a + "\n" + b + "\n":                         {1, 2},
		"\ufeff" + a + "\r\n\r\n \t\r\n" + b:        {1, 4},
		"\r\n\n " + a + " \r" + b + "\r":            {3, 4},
		a + "\r" + "\r" + b + "\n\n":                {1, 3},
		a + "\n\ufeff" + b:                          {1, 2},
		utf16:                                       {1, 2},
		"[" + a + "," + b + "]":                     {1, 1},
		"\ufeff\n[\r\n" + a + ",\r\n\n" + b + "]\n": {3, 5},
		"{\n" + a[1:] + "\n{\n" + b[1:]:             {1, 3},
	} {
		for _, in := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			actual, err := readJSON(in, nil, records.WithSampleRows(1))
			require.NoError(t, err, text)
			require.Equal(t, []string{"1|é", "2|x"}, actual.rows, text)
			require.Equal(t, lines, actual.lines, text)
		}
	}
}

func TestJSONErrorsHaveLineAndHint(t *testing.T) {
	const validRow = "{\"a\":1,\"o\":{\"b\":1}}"
	for text, expected := range map[string]string{
		validRow + "\n\n{\"a\":1.5}":             `line 3: field "a" is int64, which cannot hold 1.5: .*WithSampleRows`,
		validRow + "\n{\"a\":\"1\"}":             `line 2: field "a" is int64`,
		validRow + "\n{\"o\":{\"c\":1}}":         `line 2: the key "o.c" is new.*WithSampleRows`,
		validRow + "\n{\"a\":1,\"a\":2}":         `line 2: the key "a" occurs twice`,
		"[" + validRow + ",\n{\"\xff\":1}]":      `line 2: this is not UTF-8`,
		`{"a":"\ud800"}`:                         `line 1: invalid JSON: .*surrogate`,
		validRow + "\n{\"a\":":                   `line 2: the line ends inside`,
		validRow + ",\n" + validRow:              `line 1: "," follows the object`,
		validRow + "\n[1]":                       `line 2: \[1\] is not an object`,
		`{"a":NaN}`:                              `line 1: invalid JSON`,
		"[" + validRow + ",\n{\n\"a\":1,}]":      `line 3: invalid JSON`,
		"[" + validRow + ",\n" + validRow:        `line 2: the input ends inside`,
		"[" + validRow + "]\n[" + validRow + "]": `line 2: unexpected data follows the array`,
		"[" + validRow + "]\n,":                  `line 2: unexpected data follows the array`,
		"":                                       `no row with a key`,
		"[]":                                     `no row with a key`,
	} {
		_, err := readJSON(strings.NewReader(text), nil, records.WithSampleRows(1))
		require.Error(t, err, text)
		require.Regexp(t, expected, err.Error())
	}
}

func TestJSONReadError(t *testing.T) {
	errSource := fmt.Errorf("connection lost: %w", io.EOF)
	for _, start := range []string{"{\"a\":1}\n{\"a\"", "[{\"a\":1},{\"a\"", "[{\"a\":1}]", ""} {
		_, err := readJSON(io.MultiReader(strings.NewReader(start), iotest.ErrReader(errSource)), newSingleFieldSchema(arrow.PrimitiveTypes.Int8),
			records.WithBadLines(func(invalid *records.LineError) error { t.Error(invalid); return nil }))
		require.ErrorIs(t, err, errSource, start)
	}
}

func TestJSONExplicitSchema(t *testing.T) {
	for _, c := range []struct {
		t                        arrow.DataType
		valid, expected, invalid string
	}{
		{arrow.PrimitiveTypes.Int8, "-128 1.0 1e2 -0", "-128 1 100 0", `128 0.5 "1" true null 1e99999999999999999999`},
		{arrow.PrimitiveTypes.Uint64, "18446744073709551615 -0", "18446744073709551615 0", "-1 18446744073709551616"},
		{arrow.PrimitiveTypes.Float32, "0.1 16777216", "0.1 1.6777216e+07", "16777217 0.123456789012 1e39"},
		{&arrow.Decimal128Type{Precision: 4, Scale: 2}, "-99.99 1.500 1e1", "-9999 150 1000", "100 0.001"},
		{arrow.FixedWidthTypes.Date32, `"1969-12-31"`, "1969-12-31", `"2026-02-30" 1`},
		{arrow.FixedWidthTypes.Timestamp_ms, `"2026-03-04T01:00:00.5+01:00"`, "2026-03-04T00:00:00.5Z", `"2026-03-04T01:00:00" "2026-03-04T01:00:00.0001Z" 1`},
		{arrow.FixedWidthTypes.Timestamp_ns, `"1970-01-01T00:00:00Z"`, "1970-01-01T00:00:00Z", `"2300-01-01T00:00:00Z" "2026-03-04T01:00:00.0000000001Z"`},
		{arrow.BinaryTypes.LargeString, `1.50 "x"`, "1.50 x", "null"},
		{arrow.LargeListOfNonNullable(arrow.FixedWidthTypes.Boolean), "[true]", "[true]", "[true,null] {}"},
		{arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int8), `{"k":1} {}`, `[{"key":"k","value":1}] []`, `{"k":1,"l":300} []`},
	} {
		var invalid []string
		text := `{"a":` + strings.ReplaceAll(c.invalid+" "+c.valid, " ", "}\n{\"a\":") + "}"
		actual, err := readJSON(strings.NewReader(text), newSingleFieldSchema(c.t), records.WithBadLines(func(e *records.LineError) error {
			invalid = append(invalid, string(e.Text[len(`{"a":`):len(e.Text)-1]))
			return nil
		}))
		require.NoError(t, err)
		require.Equal(t, c.expected, strings.Join(actual.rows, " "))
		require.Equal(t, c.invalid, strings.Join(invalid, " "))
	}

	actual, err := readJSON(strings.NewReader("[ ]"), newSingleFieldSchema(arrow.BinaryTypes.String))
	require.NoError(t, err)
	require.Empty(t, actual.rows)
	_, err = readJSON(strings.NewReader(`{"b":1}`), newSingleFieldSchema(arrow.BinaryTypes.String))
	require.ErrorContains(t, err, `"b" is not in the schema`)
	_, err = readJSON(strings.NewReader("{}"), newSingleFieldSchema(arrow.ListOf(arrow.BinaryTypes.Binary)))
	require.ErrorContains(t, err, `field "a[]" is binary`)
}

func TestJSONOptions(t *testing.T) {
	text := "oops\n" + strings.Repeat("{\"a\":1,\"b\":1}\n", 3) + "{\"a\":2,\"b\":[]}\n{\"a\":\"x\"}\n"
	var invalid []int
	actual, err := readJSON(strings.NewReader(text), nil, records.WithSampleRows(2), records.WithBatchRows(3),
		records.WithFieldTypes(map[string]arrow.DataType{"a": arrow.BinaryTypes.String, "absent": arrow.BinaryTypes.String}),
		records.WithBadLines(func(e *records.LineError) error { invalid = append(invalid, e.Line); return nil }))
	require.NoError(t, err)
	require.Equal(t, []string{"1|1", "1|1", "1|1", "x|(null)"}, actual.rows)
	require.Equal(t, [][]int{{1, 5}, {2, 3, 4, 6}, {3, 1}}, [][]int{invalid, actual.lines, actual.batchSizes})

	_, err = readJSON(strings.NewReader(text), nil, records.WithBadLines(func(*records.LineError) error { return io.EOF }))
	require.ErrorIs(t, err, io.EOF)
	_, err = records.JSON(strings.NewReader(text), nil, records.WithSampleRows(0))
	require.ErrorContains(t, err, "rows is 0, must be at least 1")
}

func TestWithFieldTypesStructGainsMembers(t *testing.T) {
	known := arrow.Field{Name: "b", Type: arrow.PrimitiveTypes.Int8}
	actual, err := readJSON(strings.NewReader(`[{"a":[{"b":1,"c":true}]},{"a":5}]`), nil,
		records.WithFieldTypes(map[string]arrow.DataType{"a": arrow.ListOf(arrow.StructOf(known))}))
	require.ErrorContains(t, err, "cannot hold 5")
	require.Equal(t, []string{`[{"b":1,"c":true}]`}, actual.rows)
	expected := arrow.ListOf(arrow.StructOf(known, arrow.Field{Name: "c", Type: arrow.FixedWidthTypes.Boolean, Nullable: true}))
	require.True(t, arrow.TypeEqual(expected, actual.schema.Field(0).Type), actual.schema)
}

type repeatingReader struct {
	text      string
	bytesRead int
}

func (e *repeatingReader) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.bytesRead%len(e.text):])
	e.bytesRead += n
	return n, nil
}

func TestJSONLimits(t *testing.T) {
	for _, start := range []string{"\n{\"a\":\"", "[\n{\"a\":\""} {
		rest := &repeatingReader{text: strings.Repeat("x", 4096)}
		_, err := readJSON(io.MultiReader(strings.NewReader(start), rest), nil)
		require.ErrorContains(t, err, "line 2: the row is longer than the limit of 16 MiB")
		require.Less(t, rest.bytesRead, 17<<20)
	}

	newNestedInput := func(levels int) io.Reader {
		return strings.NewReader(strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels))
	}
	reader, err := records.JSON(newNestedInput(64), nil)
	require.NoError(t, err)
	defer reader.Release()
	require.NoError(t, chsink.Table{Name: "t", Schema: reader.Schema()}.Validate())
	_, err = readJSON(newNestedInput(65), nil)
	require.ErrorContains(t, err, "limit of 64 levels")

	buildObject := func(n int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, `,"k%d":1`, i)
		}
		return "{" + text.String()[1:] + "}"
	}
	_, err = readJSON(strings.NewReader(buildObject(10_001)), nil)
	require.ErrorContains(t, err, "limit of 10000 different keys")
	_, err = readJSON(strings.NewReader(`{"a":[{"b":`+buildObject(9000)+"}"+strings.Repeat(",{}", 2000)+"]}"), nil)
	require.ErrorContains(t, err, "values, counting the keys that its objects lack")
}

func TestJSONConstantMemory(t *testing.T) {
	row := `{"a":"` + strings.Repeat("x", 20_000) + `"}`
	for start, end := range map[string]string{"": "\n", "[": ","} {
		in := &repeatingReader{text: row + end}
		reader, err := records.JSON(io.MultiReader(strings.NewReader(start), in), nil, records.WithSampleRows(10))
		require.NoError(t, err)
		var heap []int64
		for range 4 {
			require.True(t, reader.Next())
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heap = append(heap, int64(stats.HeapAlloc))
		}
		reader.Release()
		require.Less(t, in.bytesRead, 4*17<<20)
		require.Less(t, heap[3]-heap[0], int64(16<<20))
	}
}

func TestJSONLoadRoundTrip(t *testing.T) {
	db := chtest.Start(t)
	for _, dsn := range []string{db.NativeDSN, db.HTTPDSN} {
		reader, err := records.JSON(strings.NewReader(`[
			{"id": 9007199254740993, "big": -18446744073709551616, "user": {"tags": ["a"], "x": 0.1}, "mixed": 1.50},
			{"id": 2, "mixed": "two"}]`), nil)
		require.NoError(t, err)
		defer reader.Release()
		sink, err := chsink.Open(t.Context(), dsn)
		require.NoError(t, err)
		defer sink.Close()
		_, err = sink.Load(t.Context(), chsink.Table{Name: "t", Mode: chsink.Replace{}}, reader)
		require.NoError(t, err)
		rows, err := db.Query(t.Context(), "SELECT * FROM t ORDER BY id")
		require.NoError(t, err)
		require.Equal(t, "2\t\\N\t([],NULL)\ttwo\n9007199254740993\t-18446744073709551616\t(['a'],0.1)\t1.50", rows)
	}
}

// FuzzJSON checks that a sample matches the schema inferred from that sample, and compares the rows with those of encoding/json.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		"{\"a\":1}\r\n{\"a\":0.5,\"b\":[{\"c\":null}]}", `[{"a":"\u00e9"},{"a":{}},1]`, "{\n\"a\":-18446744073709551616}", `{"a":1e400}x`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		skip := records.WithBadLines(func(invalid *records.LineError) error {
			require.NotContains(t, invalid.Error(), "WithSampleRows")
			return nil
		})
		actual, err := readJSON(bytes.NewReader(text), nil, skip, records.WithBatchRows(2), records.WithSampleRows(len(text)+1))
		if err != nil {
			return
		}
		again, err := readJSON(iotest.OneByteReader(bytes.NewReader(text)), actual.schema, skip, records.WithBatchRows(2))
		require.NoError(t, err)
		require.Equal(t, actual, again)

		var rows []map[string]json.RawMessage
		if _, err := readJSON(bytes.NewReader(text), nil); err != nil || json.Unmarshal(text, &rows) != nil {
			return
		}
		require.Len(t, actual.rows, len(rows))
		if first := actual.schema.Field(0); arrow.IsInteger(first.Type.ID()) || arrow.IsDecimal(first.Type.ID()) {
			for i, row := range rows {
				if expected, ok := new(big.Int).SetString(string(row[first.Name]), 10); ok {
					require.Equal(t, expected.String(), strings.Split(actual.rows[i], "|")[0])
				}
			}
		}
	})
}
