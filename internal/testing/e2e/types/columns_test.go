package types_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var (
	float64Type    = arrow.PrimitiveTypes.Float64
	pointType      = arrow.StructOf(RequiredField("x", float64Type), RequiredField("y", float64Type))
	mixedUnionType = newUnionType(NullableField("i", Int64), NullableField("s", String))
)

func newUnionType(members ...arrow.Field) arrow.DataType {
	codes := make([]arrow.UnionTypeCode, len(members))
	for i := range codes {
		codes[i] = arrow.UnionTypeCode(i)
	}
	return arrow.DenseUnionOf(members, codes)
}

// columnExample is a column type, an Arrow type, two or more JSON values, and the server's text for each value. Values are separated by |.
type columnExample struct {
	column           string
	arrowType        arrow.DataType
	values, expected string
}

// buildSelectExpression formats the column as text, followed by the value's type for a Variant or a Dynamic.
func (s columnExample) buildSelectExpression(name string) string {
	text := "ifNull(toString(" + name + "), 'NULL')"
	switch {
	case strings.HasPrefix(s.column, "Variant"), s.column == "Geometry":
		return fmt.Sprintf("if(%[1]s IS NULL, 'NULL', concat(%[2]s, ' ', toString(variantType(%[1]s))))", name, text)
	case strings.HasPrefix(s.column, "Dynamic"):
		return fmt.Sprintf("if(%[1]s IS NULL, 'NULL', concat(%[2]s, ' ', dynamicType(%[1]s)))", name, text)
	}
	return text
}

func listExamples() []columnExample {
	ring, text := arrow.ListOf(pointType), mustSucceed(extensions.NewJSONType(String))
	const point = `{"x":1,"y":2.5}`
	return []columnExample{
		{"Variant(Int64, String)", Int32, `7|null|-1`, "7 Int64|NULL|-1 Int64"},
		{"Variant(Int64, String)", newDictionaryType(String), `"007"|null|""`, "007 String|NULL| String"},
		{"Variant(Int64, String)", mixedUnionType, `[1,"007"]|[0,7]|[0,null]`, "007 String|7 Int64|NULL"},
		{"Variant(Float64, Int16, Int64, Int8, UInt64)", arrow.PrimitiveTypes.Uint8, `255|0`, "255 Int16|0 Int16"},
		{
			"Variant(Array(Int64), Array(String), LowCardinality(String))",
			newUnionType(NullableField("a", arrow.ListOf(Int32)), NullableField("b", arrow.LargeListOf(Int64)), NullableField("c", String)),
			`[0,[1,2]]|[1,[3]]|[2,"x"]`, "[1,2] Array(Int64)|[3] Array(Int64)|x LowCardinality(String)",
		},
		{"Dynamic", Int64, `7|null|-1`, "7 Int64|NULL|-1 Int64"},
		{"Dynamic", String, `"007"|"2026-03-04"`, "007 String|2026-03-04 String"},
		{"Dynamic", mixedUnionType, `[1,"007"]|[0,7]|[0,null]`, "007 String|7 Int64|NULL"},
		{"Dynamic(max_types=1)", mixedUnionType, `[1,"007"]|[0,7]|[1,null]`, "007 String|7 Int64|NULL"},
		{"Dynamic", arrow.ListOf(newDictionaryType(String)), `["a",null]|[]`, "['a',NULL] Array(LowCardinality(Nullable(String)))|[] Array(LowCardinality(Nullable(String)))"},
		{"Dynamic", arrow.Null, `null|null`, "NULL|NULL"},
		{"Map(String, Dynamic)", arrow.MapOf(String, mixedUnionType), `[{"key":"a","value":[0,1]},{"key":"b","value":[1,"1"]}]|[]`, "{'a':1,'b':'1'}|{}"},
		{"Array(Variant(Int64, String))", arrow.ListOf(mixedUnionType), `[[0,1],[1,"1"],[1,null]]|[]`, "[1,'1',NULL]|[]"},
		{"Point", pointType, point + `|{"x":-0.1,"y":0}`, "(1,2.5)|(-0.1,0)"},
		{"Point", arrow.StructOf(RequiredField("lat", Int32), RequiredField("lon", float64Type)), `{"lat":1,"lon":2}|{"lat":3,"lon":4}`, "(2,1)|(4,3)"},
		{"Point", arrow.FixedSizeListOf(2, float64Type), `[1,2]|[3,4]`, "(1,2)|(3,4)"},
		{"Ring", ring, "[" + point + "," + point + "]|[]", "[(1,2.5),(1,2.5)]|[]"},
		{"LineString", ring, "[]|[" + point + "]", "[]|[(1,2.5)]"},
		{"Polygon", arrow.ListOf(ring), "[[" + point + "],[]]|[]", "[[(1,2.5)],[]]|[]"},
		{"MultiLineString", arrow.ListOf(ring), "[]|[[" + point + "]]", "[]|[[(1,2.5)]]"},
		{"MultiPolygon", arrow.ListOf(arrow.ListOf(ring)), "[[[" + point + "]]]|[[]]", "[[[(1,2.5)]]]|[[]]"},
		{"Geometry", newUnionType(NullableField("p", pointType), NullableField("Ring", ring)), "[0," + point + "]|[1,[" + point + "]]|[0,null]", "(1,2.5) Point|[(1,2.5)] Ring|NULL"},
		{
			"JSON", arrow.StructOf(NullableField("n", Int64), NullableField("s", String), NullableField("in", arrow.StructOf(NullableField("l", arrow.ListOf(Bool)))), NullableField("j", text)),
			`{"n":1,"s":"007\"\n","in":{"l":[true]},"j":"{\"k\":2}"}|{}`, `{"in":{"l":[true]},"j":{"k":2},"n":1,"s":"007\"\n"}|{}`,
		},
		{
			"JSON(at DateTime64(3, 'UTC'), d Decimal(9, 2))", arrow.StructOf(RequiredField("at", TimestampMillis), RequiredField("d", &arrow.Decimal128Type{Precision: 9, Scale: 2})),
			`{"at":1,"d":"1.25"}|{"at":2,"d":"-3"}`, `{"at":"1970-01-01 00:00:00.001","d":1.25}|{"at":"1970-01-01 00:00:00.002","d":-3}`,
		},
		{"Nullable(JSON)", arrow.MapOf(Int32, mixedUnionType), `[{"key":1,"value":[1,"1"]},{"key":2,"value":[0,2]}]|null|[]`, `{"1":"1","2":2}|NULL|{}`},
		{"Array(JSON)", arrow.ListOf(pointType), "[" + point + "]|[]", `['{"x":1,"y":2.5}']|[]`},
		{"IntervalMillisecond", arrow.FixedWidthTypes.Duration_s, `2|-1`, "2000|-1000"},
		{"DateTime('UTC')", arrow.PrimitiveTypes.Uint32, `0|4294967295`, "1970-01-01 00:00:00|2106-02-07 06:28:15"},
		{"Date", arrow.PrimitiveTypes.Uint16, `1|65535`, "1970-01-02|2149-06-06"},
		{"DateTime('America/Sao_Paulo')", Date, `"2018-11-04"|"2018-11-05"`, "2018-11-04 01:00:00|2018-11-05 00:00:00"},
		{"DateTime64(3, 'America/Sao_Paulo')", String, `"2018-11-04"|"2018-11-03"`, "2018-11-04 01:00:00.000|2018-11-03 00:00:00.000"},
	}
}

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// exampleTable is the table t with one column per example. Its rows cycle through the examples' values.
type exampleTable struct {
	examples []columnExample
	table    chsink.Table
}

func createExampleTable(e *Env, examples []columnExample, engine string) exampleTable {
	columns, fields := []string{"id Int64"}, []arrow.Field{RequiredField("id", Int64)}
	for i, s := range examples {
		name := fmt.Sprint("c", i)
		columns, fields = append(columns, name+" "+s.column), append(fields, NullableField(name, s.arrowType))
	}
	e.Exec("CREATE TABLE t (" + strings.Join(columns, ", ") + ") ENGINE = " + engine + " SETTINGS allow_suspicious_variant_types = 1, enable_time_time64_type = 1")
	return exampleTable{examples, chsink.Table{Name: "t", Schema: NewSchema(fields...)}}
}

func getCyclicValue(values string, n int) string {
	all := strings.Split(values, "|")
	return all[n%len(all)]
}

// buildRows returns the JSON rows with ids [from, to). Each row has the example values at index id+shift.
func (w exampleTable) buildRows(from, to, shift int) string {
	var rows []string
	for id := from; id < to; id++ {
		cells := []string{fmt.Sprint(`"id":`, id)}
		for i, s := range w.examples {
			cells = append(cells, fmt.Sprintf(`"c%d":%s`, i, getCyclicValue(s.values, id+shift)))
		}
		rows = append(rows, joinEnclosed("{", cells, "}"))
	}
	return joinEnclosed("[", rows, "]")
}

func (w exampleTable) expectRows(e *Env, from string, rows, shift int) {
	e.Helper()
	var reads []string
	for i, s := range w.examples {
		reads = append(reads, s.buildSelectExpression(fmt.Sprint("c", i)))
	}
	lines := strings.Split(e.Exec("SELECT "+strings.Join(reads, ", ")+", 0 FROM "+from+" ORDER BY id FORMAT TSVRaw"), "\n")
	require.Len(e, lines, rows)
	for id, line := range lines {
		for i, s := range w.examples {
			require.Equal(e, getCyclicValue(s.expected, id+shift), strings.Split(line, "\t")[i], "%s into %s, row %d", s.arrowType, s.column, id)
		}
	}
}

func TestWriteComplexTypes(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		w := createExampleTable(e, listExamples(), "MergeTree ORDER BY id")
		e.Declare(w.table, w.buildRows(0, 4, 0))
		slice := e.NewBatch(w.table.Schema, w.buildRows(3, 10, 0)).NewSlice(1, 6)
		defer slice.Release()
		require.NoError(e, e.Sink.Write(e.Context(), "t", slice))
		assert.Empty(e, JoinMessages(e.Commit().Tables[0].Warnings, chsink.WarnLeadingZeros))
		w.expectRows(e, "t", 9, 0)
	})
}

func TestStagedModesComplexTypes(t *testing.T) {
	for name, mode := range map[string]chsink.Mode{
		"replace": chsink.Replace{KeepLayout: true}, "merge": chsink.Merge{}, "delete": chsink.DeleteInsert{}, "snapshot": chsink.Snapshot{},
	} {
		t.Run(name, func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				w, from := createExampleTable(e, listExamples(), "MergeTree ORDER BY id"), "t"
				if name == "snapshot" {
					e.Exec("ALTER TABLE t ADD COLUMN valid_from DateTime64(6), ADD COLUMN valid_to Nullable(DateTime64(6))")
					from = "t WHERE valid_to IS NULL"
				}
				w.table.Mode, w.table.PrimaryKey = mode, []string{"id"}
				e.Load(w.table, w.buildRows(0, 3, 0))
				e.Declare(w.table, w.buildRows(0, 4, 1))
				e.Commit()
				w.expectRows(e, from, 4, 1)
			})
		})
	}
}

func TestMergeUnchangedComplexTypes(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		selected := slices.DeleteFunc(listExamples(), func(s columnExample) bool {
			return s.arrowType != mixedUnionType && s.column != "Geometry" && s.column != "Polygon"
		})
		w := createExampleTable(e, selected, "MergeTree ORDER BY id")
		var names []string
		for i := range selected {
			names = append(names, fmt.Sprintf(`"c%d"`, i))
		}
		w.table.Schema = NewSchema(append(w.table.Schema.Fields(), NullableField("same", arrow.ListOf(String)))...)
		w.table.Mode, w.table.PrimaryKey = chsink.Merge{Unchanged: "same"}, []string{"id"}
		e.Load(w.table, w.buildRows(0, 3, 0))
		rows := []string{w.buildRows(3, 6, 0)} // ids 0 to 2 keep their stored values; the other ids keep the values written in this run
		for id := range 6 {
			rows = append(rows, fmt.Sprintf(`[{"id":%d,"same":%s}]`, id, joinEnclosed("[", names, "]")))
		}
		e.Load(w.table, rows...)
		w.expectRows(e, "t", 6, 0)
	})
}

func TestWriteDynamicTypePerBatch(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		newTable := func(dt arrow.DataType) chsink.Table {
			return chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), NullableField("v", dt)), Columns: map[string]chsink.Column{"v": {Type: "Dynamic"}}}
		}
		e.Declare(newTable(Int64), `[{"id":1,"v":7}]`)
		require.NoError(e, e.Write(newTable(String), `[{"id":2,"v":"007"}]`))
		require.NoError(e, e.Write(chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64))}, `[{"id":3}]`))
		require.NoError(e, e.Write(newTable(float64Type), `[{"id":4,"v":1}]`))
		e.Commit()
		e.ExpectRows("SELECT dynamicType(v), v.Int64, v.String FROM t ORDER BY id", `Int64|7|\N`, `String|\N|007`, `None|\N|\N`, `Float64|\N|\N`)
	})
}

func TestWriteStructToJSONNumberTypes(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		v := arrow.StructOf(RequiredField("f", float64Type), RequiredField("i", Int64), RequiredField("d", &arrow.Decimal128Type{Precision: 38, Scale: 1}), RequiredField("day", Date))
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("v", v)), Columns: map[string]chsink.Column{"v": {Type: "JSON"}}}
		e.Load(table, `[{"v":{"f":1e20,"i":"9007199254740993","d":"9007199254740993.5","day":"2026-03-04"}}]`)
		e.ExpectRows("SELECT v.f.:Float64, v.i.:Int64, v.d.:String, v.day.:String FROM t", "100000000000000000000|9007199254740993|9007199254740993.5|2026-03-04")
	})
}

func TestWriteInvalidComplexTypes(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		newTable := func(s columnExample) chsink.Table {
			return chsink.Table{Name: "t", Schema: NewSchema(RequiredField("v", s.arrowType)), Columns: map[string]chsink.Column{"v": {Type: s.column}}, Mode: chsink.Replace{}}
		}
		for _, s := range []columnExample{
			{"Variant(Int64, Float64)", String, "", "no member type"},
			{"Variant(Date, String)", Int64, "", "add Int64 to the column"},
			{"Geometry", arrow.ListOf(pointType), "", "both LineString and Ring"},
			{"Point", arrow.StructOf(RequiredField("x", Int32)), "", "member counts equal"},
			{"JSON", arrow.StructOf(RequiredField("i", arrow.FixedWidthTypes.MonthInterval)), "", `member "i": month_interval has no JSON representation`},
			{"DateTime", Int64, "", "no time unit"}, {"DateTime64(3)", arrow.PrimitiveTypes.Uint32, "", "no time unit"},
			{"Date32", Int32, "", "no time unit"}, {"Time", Int32, "", "no time unit"},
			{"Dynamic", &arrow.TimestampType{TimeZone: "Mars/Olympus"}, "", "the server does not know"},
			{"IntervalDay", arrow.FixedWidthTypes.Duration_s, "", "cast the field"},
		} {
			e.RequireDeclareError(newTable(s), chsink.ErrInvalidTable, s.expected)
		}
		for _, s := range []columnExample{
			{"Variant(Int8, String)", mixedUnionType, `[1,"a"]|[0,300]`, "300 is out of range"},
			{"Dynamic", Date, `1|2147483647`, "outside the years"},
			{"Dynamic", Int64, `1|null`, "declared not null"},
			{"Ring", arrow.ListOf(arrow.StructOf(NullableField("x", Int64), NullableField("y", Int64))), `[]|[{"x":1}]`, `element 0: member "y": NULL`},
			{"JSON", pointType, `{"x":1,"y":1}|{"x":1,"y":"NaN"}`, `member "y": nan is not a valid JSON number`},
			{"JSON(x Int8)", pointType, `{"x":1,"y":1}|{"x":1.5,"y":1}`, "too precise"},
			{"JSON", arrow.MapOf(String, Int64), `[]|[{"key":"a","value":1},{"key":"a","value":2}]`, "same path twice"},
			{"JSON", arrow.StructOf(RequiredField("b", arrow.BinaryTypes.Binary)), `{"b":"YQ=="}|{"b":"/w=="}`, "UTF-8"},
			{"IntervalSecond", arrow.FixedWidthTypes.Duration_ms, `1000|1500`, "too precise"},
			{"DateTime('Pacific/Apia')", Date, `"2011-12-29"|"2011-12-30"`, "skips that time"},
			{"DateTime('America/Sao_Paulo')", String, `"2018-11-04"|"2018-11-04 00:00"`, "skips that time"},
		} {
			e.Declare(newTable(s))
			valueErrors := RequireValueErrors(e, e.Write(newTable(s), fmt.Sprintf(`[{"v":%s},{"v":%s}]`, getCyclicValue(s.values, 0), getCyclicValue(s.values, 1))))
			require.Len(e, valueErrors, 1, s.column)
			assert.EqualValues(e, 1, valueErrors[0].Row, s.column)
			assert.ErrorContains(e, valueErrors[0], s.expected)
			require.NoError(e, e.Sink.Abort(e.Context()))
		}
	})
}
