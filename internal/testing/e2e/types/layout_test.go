package types_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const selectValues = "SELECT * EXCEPT row FROM t ORDER BY row"

// loadBatches writes batches to the table t in one run, with row numbers.
func loadBatches(e *Env, batches ...arrow.RecordBatch) chsink.TableResult {
	e.Helper()
	e.Declare(chsink.Table{Name: "t", Schema: withRowField(batches[0].Schema())})
	rows := 0
	for _, b := range batches {
		require.NoError(e, e.Sink.Write(e.Context(), "t", addRowNumbers(b, rows)))
		rows += int(b.NumRows())
	}
	return e.Commit().Tables[0]
}

func newSingleFieldBatch(data arrow.ArrayData) arrow.RecordBatch {
	return array.NewRecordBatch(NewSchema(NullableField("v", data.DataType())), []arrow.Array{array.MakeFromData(data)}, int64(data.Len()))
}

func parseJSONBatch(t testing.TB, schema *arrow.Schema, rows string) arrow.RecordBatch {
	t.Helper()
	b, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	require.NoError(t, err)
	return b
}

func newDictionaryType(values arrow.DataType) arrow.DataType {
	return &arrow.DictionaryType{IndexType: Int32, ValueType: values}
}

func createTable(e *Env, columns string) {
	e.Helper()
	e.Exec("CREATE TABLE t (row Int64, " + columns + ") ENGINE = MergeTree ORDER BY () " +
		"SETTINGS flatten_nested = 0, allow_experimental_nullable_tuple_type = 1, allow_suspicious_low_cardinality_types = 1, enable_time_time64_type = 1")
}

func TestWriteSlicedBatch(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		var rows []string
		for i := range 10 {
			if rows = append(rows, fmt.Sprintf(`{"i":%d,"b":%t,"s":"s%[1]d","l":[%[1]d,null]}`, i, i%2 == 0)); i%4 == 1 {
				rows[i] = "{}"
			}
		}
		schema := NewSchema(NullableField("i", Int32), NullableField("b", Bool), NullableField("s", String), NullableField("l", arrow.ListOf(Int32)))
		result := loadBatches(e, parseJSONBatch(e, schema, joinEnclosed("[", rows, "]")).NewSlice(3, 8))
		e.ExpectRows(selectValues, "3|false|s3|[3,NULL]", "4|true|s4|[4,NULL]", `\N|\N|\N|[]`, "6|true|s6|[6,NULL]", "7|false|s7|[7,NULL]")
		require.Equal(e, 1, sumWarningCounts(result, chsink.WarnNullContainer))
	})
}

func TestWriteDictionaryNullIndex(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		loadBatches(e, parseJSONBatch(e, NewSchema(NullableField("v", newDictionaryType(String))), `[{"v":"x"},{"v":"y"},{},{"v":"z"}]`))
		e.ExpectRows(selectValues, "x", "y", `\N`, "z")
		e.ExpectColumns("t", "row|Int64", "v|LowCardinality(Nullable(String))")
	})
}

func TestWriteGarbageInNullSlot(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		loadBatches(e, newSingleFieldBatch(array.NewData(Date, 2, []*memory.Buffer{newBuffer([]uint8{0b10}), newBuffer([]int32{math.MaxInt32, 1})}, nil, 1, 0)))
		e.ExpectRows(selectValues, `\N`, "1970-01-02")
	})
}

var containerTable = chsink.Table{Name: "t", Schema: NewSchema(
	RequiredField("row", Int64), NullableField("l", arrow.ListOf(Int32)), NullableField("s", arrow.StructOf(RequiredField("a", Int32))))}

const containerRows = `[{"row":0,"l":[1],"s":{"a":1}},{"row":1,"l":[]},{"row":2,"s":{"a":2}},{"row":3,"l":[null],"s":{"a":3}}]`

func TestWriteNullContainerWarnings(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		result := e.Load(containerTable, containerRows)
		e.ExpectRows(selectValues, "[1]|(1)", "[]|(NULL)", "[]|(2)", "[NULL]|(3)")
		require.Len(e, result.Warnings, 2)
		require.Equal(e, 2, sumWarningCounts(result, chsink.WarnNullContainer))
	})
}

func TestWithStrictNullsContainers(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Declare(containerTable)
		valueErrors := RequireValueErrors(e, e.Write(containerTable, containerRows))
		require.Len(e, valueErrors, 2)
		require.Equal(e, []any{"s", 1, "l", 2}, []any{valueErrors[0].Column, valueErrors[0].Row, valueErrors[1].Column, valueErrors[1].Row})
		e.Commit()
		e.ExpectRows("SELECT count() FROM t", "0")
	}, chsink.WithStrictNulls())
}

func TestWriteExistingColumnTypes(t *testing.T) {
	pair := arrow.StructOf(NullableField("a", Int32), NullableField("b", String))
	const onePair, pairs = `[{"v":{"a":1,"b":"x"}}]`, `[{"v":{"a":1,"b":"x"}},{}]`
	for _, c := range []struct {
		column   string
		source   arrow.DataType
		rows     string
		expected []string
	}{
		{"Tuple(b String, c Nullable(UUID), a Int32)", pair, onePair, []string{"('x',NULL,1)"}},
		{"Tuple(Int32, LowCardinality(String))", pair, onePair, []string{"(1,'x')"}},
		{"Nullable(Tuple(a Int32, b String))", pair, pairs, []string{"(1,'x')", `\N`}},
		{"Nested(b String, a Int32)", arrow.ListOf(pair), `[{"v":[{"a":1,"b":"x"}]},{}]`, []string{"[('x',1)]", "[]"}},
		{"Map(LowCardinality(String), Int32)", arrow.MapOf(String, Int32), `[{"v":[{"key":"k","value":1},{"key":"k","value":2}]},{}]`, []string{"{'k':1,'k':2}", "{}"}},
		{"Array(Tuple(key String, value Int32))", arrow.MapOf(String, Int32), `[{"v":[{"key":"k","value":1}]}]`, []string{"[('k',1)]"}},
		{"SimpleAggregateFunction(groupArrayArray, Array(Int32))", arrow.ListOf(Int32), `[{"v":[1,2]},{}]`, []string{"[1,2]", "[]"}},
		{"SimpleAggregateFunction(max, Nullable(Int32))", newDictionaryType(Int32), `[{"v":7},{}]`, []string{"7", `\N`}},
		{"LowCardinality(Nullable(Int32))", Int32, `[{"v":0},{},{"v":7},{"v":7}]`, []string{"0", `\N`, "7", "7"}},
		{"LowCardinality(Nullable(String))", newDictionaryType(String), `[{"v":""},{},{"v":"a"}]`, []string{"", `\N`, "a"}},
		{"LowCardinality(String)", arrow.RunEndEncodedOf(Int32, String), `[{"v":"a"},{"v":"a"},{"v":""}]`, []string{"a", "a", ""}},
		{"String", newDictionaryType(String), `[{"v":"a"},{"v":"b"},{"v":"a"}]`, []string{"a", "b", "a"}},
		{
			"Map(IPv4, Tuple(j JSON, e Enum8('a' = 1), f LowCardinality(FixedString(2)), t Time64(3), d Nullable(Date)))",
			arrow.MapOf(String, arrow.StructOf(NullableField("d", String), NullableField("t", String), NullableField("f", String), NullableField("e", String), NullableField("j", String))),
			`[{"v":[{"key":"192.0.2.1","value":{"d":"","t":"1:02","f":"ab","e":"A","j":"{\"a\":1}"}}]}]`,
			[]string{`{'192.0.2.1':('{"a":1}','a','ab','01:02:00.000',NULL)}`},
		},
		{"Array(String)", arrow.Null, `[{}]`, []string{"[]"}},
	} {
		t.Run(c.column, func(t *testing.T) {
			RunOnBothProtocols(t, func(e *Env) {
				createTable(e, "v "+c.column)
				loadBatches(e, parseJSONBatch(e, NewSchema(NullableField("v", c.source)), c.rows))
				e.ExpectRows(selectValues, c.expected...)
			})
		})
	}
}

func TestWriteLowCardinalitySegmentsInOneBlock(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		createTable(e, "l Array(LowCardinality(Nullable(String))), m Array(LowCardinality(String)), s LowCardinality(String)")
		e.Exec("SYSTEM STOP MERGES t")
		schema := NewSchema(RequiredField("l", arrow.ListOf(newDictionaryType(String))), RequiredField("m", arrow.ListOf(String)), RequiredField("s", newDictionaryType(String)))
		var batches []arrow.RecordBatch
		var expected []string
		for _, keys := range []int{0, 2, 0, 255, 256, 1, 0, 65536, 3, 0} { // each index width, and empty segments
			var values []string
			for i := range keys {
				values = append(values, fmt.Sprintf(`"%d"`, keys-i))
			}
			text := joinEnclosed("[", values, "]")
			batches = append(batches, parseJSONBatch(e, schema, fmt.Sprintf(`[{"l":%s,"m":%[1]s,"s":"%d"}]`, text, keys)))
			expected = append(expected, fmt.Sprintf("%s|1|%d", strings.ReplaceAll(text, `"`, "'"), keys))
		}
		loadBatches(e, batches...)
		e.ExpectRows("SELECT l, l = m, s FROM t ORDER BY row", expected...)
		// The flush timer may close a block early on a busy machine.
		e.ExpectRows("SELECT uniqExact(_part) <= 3 FROM t", "1")
	})
}

func TestWriteInvalidNestedValue(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		createTable(e, "v Array(Tuple(a Int32))")
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("row", Int64), NullableField("v", arrow.ListOf(arrow.StructOf(NullableField("a", Int32)))))}
		e.Declare(table)
		valueErrors := RequireValueErrors(e, e.Write(table, `[{"row":0,"v":[{"a":1}]},{"row":1,"v":[]},{"row":2,"v":[{"a":1},{},{}]}]`))
		require.Len(e, valueErrors, 1)
		require.Equal(e, 2, valueErrors[0].Row)
		require.ErrorContains(e, valueErrors[0], `element 1: member "a": NULL`)
		e.ExpectColumns("t", "row|Int64", "v|Array(Tuple(a Int32))")
	})
}

func TestWriteMaximumNestingDepth(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		deep := Int32
		for range 64 {
			deep = arrow.ListOf(deep)
		}
		text := strings.Repeat("[", 64) + "7" + strings.Repeat("]", 64)
		loadBatches(e, parseJSONBatch(e, NewSchema(NullableField("v", deep)), `[{"v":`+text+`}]`))
		e.ExpectRows(selectValues, text)
		e.RequireDeclareError(chsink.Table{Name: "u", Schema: NewSchema(NullableField("v", arrow.ListOf(deep)))}, chsink.ErrInvalidTable, "nested more than 64 deep")
	})
}
