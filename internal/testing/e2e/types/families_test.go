package types_test

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// listFamilyExamples returns an example for each type family that listExamples lacks.
func listFamilyExamples() []columnExample {
	all := []columnExample{
		{"Bool", Bool, "true", "true"}, {"String", String, `"a"`, "a"}, {"FixedString(1)", String, `"a"`, "a"},
		{"Date32", Date, `"1960-03-04"`, "1960-03-04"}, {"DateTime32('UTC')", TimestampMillis, "1000", "1970-01-01 00:00:01"},
		{"Time", String, `"09:05"`, "09:05:00"}, {"Time64(1)", String, `"09:05:01.5"`, "09:05:01.5"},
		{"UUID", String, `"00112233445566778899aabbccddeeff"`, "00112233-4455-6677-8899-aabbccddeeff"},
		{"IPv4", String, `"192.0.2.1"`, "192.0.2.1"}, {"IPv6", String, `"2001:db8::1"`, "2001:db8::1"},
		{"LowCardinality(String)", String, `"a"`, "a"}, {"Tuple(x Int8, y Int8)", pointType, `{"x":1,"y":2}`, "(1,2)"},
		{"Array(Nested(x Int8, y Int8))", arrow.ListOf(arrow.ListOf(pointType)), `[[{"x":1,"y":2}]]`, "[[(1,2)]]"},
	}
	for column := range strings.FieldsSeq("Enum('a'=7) Enum8('a'=7) Enum16('a'=7)") {
		all = append(all, columnExample{column, Int64, "7", "a"})
	}
	for column := range strings.FieldsSeq(`Int8 Int16 Int32 Int64 Int128 Int256 UInt8 UInt16 UInt32 UInt64 UInt128 UInt256 Float32 Float64 BFloat16
		Decimal(5,1) Decimal32(1) Decimal64(1) Decimal128(1) Decimal256(1) SimpleAggregateFunction(max,Int8) IntervalNanosecond IntervalMicrosecond
		IntervalSecond IntervalMinute IntervalHour IntervalDay IntervalWeek IntervalMonth IntervalQuarter IntervalYear`) {
		all = append(all, columnExample{column, Int64, "7", "7"})
	}
	return all
}

func TestTypeFamiliesStoredOrDocumentedUnsupported(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/types.md")
	require.NoError(t, err)
	_, unsupportedSection, _ := strings.Cut(string(manual), "### Refused types")
	unsupportedSection, _, _ = strings.Cut(unsupportedSection, "\n#")
	unsupportedTypes := map[string]string{"AggregateFunction": "AggregateFunction(sum, Int64)", "QBit": "QBit(Float32, 2)", "Nothing": "Nothing"}

	RunOnOneProtocol(t, func(e *Env) {
		w := createExampleTable(e, listFamilyExamples(), "MergeTree ORDER BY id")
		e.Load(w.table, w.buildRows(0, 1, 0))
		w.expectRows(e, "t", 1, 0)

		var stored []string
		for _, s := range slices.Concat(w.examples, listExamples()) { // TestWriteComplexTypes stores listExamples
			stored = append(stored, regexp.MustCompile(`\w+`).FindAllString(s.column, -1)...)
		}
		for family := range strings.Lines(e.Exec("SELECT DISTINCT if(alias_to = '', name, alias_to) FROM system.data_type_families")) {
			if family = strings.TrimSpace(family); slices.Contains(stored, family) {
				continue
			}
			assert.Contains(e, unsupportedSection, "| `"+family+"` |", "no test stores this family, and the manual does not list it as unsupported")
			require.Contains(e, unsupportedTypes, family)
			for _, dt := range []arrow.DataType{Int64, arrow.BinaryTypes.Binary, arrow.ListOf(float64Type)} {
				table := chsink.Table{Name: "u", Schema: NewSchema(RequiredField("v", dt)), Columns: map[string]chsink.Column{"v": {Type: unsupportedTypes[family]}}}
				e.RequireDeclareError(table, chsink.ErrInvalidTable, `column "v"`, family)
			}
		}
	})
}

func TestWriteServerArrowStreamRoundTrip(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE source (id Int64, a DateTime('Asia/Tokyo'), b Nullable(DateTime), c Array(DateTime), d Date, e Int128, f UInt128, g Nullable(Int256), "+
			"h UInt256, i IPv4, j IPv6, k Enum8('a' = 1, 'b' = -2), l Tuple(Int8, String), m Polygon, n Nested(a Int8, b DateTime), o LowCardinality(String), "+
			"p Decimal(20, 3), q DateTime64(2), r Map(String, Int128), s FixedString(2), u UUID, v Variant(Int128, String, Tuple(Int8, Int8)), w BFloat16, x Bool) ORDER BY id",
			"INSERT INTO source VALUES (1, 4294967295, NULL, [1], 65535, -2, 340282366920938463463374607431768211455, -3, 4, '192.0.2.1', '2001:db8::1', 'b', (1, 'a'), "+
				"[[(1, 2)]], [1, 2], [3, 4], 'o', 1.5, 1.25, {'k': -1}, 'ab', '00112233-4455-6677-8899-aabbccddeeff', 5::Int128, 1.5, true)",
			"INSERT INTO source (id) VALUES (2)", "CREATE TABLE t AS source")
		address := mustSucceed(url.Parse(e.DB.HTTPDSN))
		address.Path, address.RawQuery = "/", ""
		query := strings.NewReader("SELECT * FROM " + e.DB.Name + ".source SETTINGS output_format_arrow_unsupported_types_as_binary = 1 FORMAT ArrowStream")
		response, err := http.DefaultClient.Do(mustSucceed(http.NewRequestWithContext(e.Context(), http.MethodPost, address.String(), query)))
		require.NoError(e, err)
		defer http.DefaultClient.CloseIdleConnections()
		defer func() { assert.NoError(e, response.Body.Close()) }()
		body := mustSucceed(io.ReadAll(response.Body))
		stream, err := ipc.NewReader(bytes.NewReader(body))
		require.NoError(e, err, "%.300q", body)
		defer stream.Release()

		e.Declare(chsink.Table{Name: "t", Schema: stream.Schema()})
		for stream.Next() {
			require.NoError(e, e.Sink.Write(e.Context(), "t", stream.RecordBatch()))
		}
		require.NoError(e, stream.Err())
		e.Commit()
		for _, query := range []string{"SELECT *, variantType(v) FROM %s ORDER BY id", "DESCRIBE %s"} {
			assert.Equal(e, e.Exec(strings.Replace(query, "%s", "source", 1)), e.Exec(strings.Replace(query, "%s", "t", 1)))
		}
	})
}

func TestWriteUnnamedMembersByPosition(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		named := e.NewBatch(NewSchema(RequiredField("v", arrow.StructOf(RequiredField("a", Int64), RequiredField("b", String)))), `[{"v":{"a":1,"b":"x"}}]`).Column(0).Data()
		dt := arrow.StructOf(RequiredField("", Int64), RequiredField("", String))
		data := array.NewData(dt, 1, named.Buffers(), named.Children(), 0, 0)
		defer data.Release()
		column := array.MakeFromData(data)
		defer column.Release()
		batch := array.NewRecordBatch(NewSchema(RequiredField("v", dt), RequiredField("w", dt)), []arrow.Array{column, column}, 1)
		defer batch.Release()

		e.Declare(chsink.Table{Name: "t", Schema: batch.Schema(), Columns: map[string]chsink.Column{"w": {Type: "Tuple(q Int8, p String)"}}})
		require.NoError(e, e.Sink.Write(e.Context(), "t", batch))
		e.Commit()
		e.ExpectRows("SELECT v, w.q, w.p FROM t", "(1,'x')|1|x")
		e.ExpectColumns("t", "v|Tuple(Int64, String)", "w|Tuple(q Int8, p String)")
	})
}

func TestLoadOmittedAggregateFunctionColumn(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, s AggregateFunction(uniq, Int64), r Ring) ORDER BY id", "INSERT INTO t SELECT 1, uniqState(toInt64(5)), [(1, 2)]")
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64)), PrimaryKey: []string{"id"}}
		e.Load(table, `[{"id":2}]`)
		table.Mode = chsink.Merge{}
		e.Load(table, `[{"id":1},{"id":3}]`)
		e.ExpectRows("SELECT id, finalizeAggregation(s), r FROM t ORDER BY id", "1|1|[(1,2)]", "2|0|[]", "3|0|[]")
	})
}
