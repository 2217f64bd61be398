package types_test

import (
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestEnsureSchemaExceedsLimits(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		fields := make([]arrow.Field, 10_001)
		for i := range fields {
			fields[i] = NullableField("c"+strconv.Itoa(i), Int32)
		}
		e.RequireDeclareError(chsink.Table{Name: "t", Schema: NewSchema(fields...)}, chsink.ErrInvalidTable, "the limit is 10000")
		e.RequireDeclareError(chsink.Table{Name: "t", Schema: NewSchema(NullableField("v", &arrow.Decimal256Type{Precision: 77}))}, chsink.ErrInvalidTable, `field "v": decimal256`, "1 to 76")
		e.ExpectTables()
	})
}

func TestWriteMalformedArrayKeepsRunUsable(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		// One run of equal values expands to 8 GiB.
		const length = 1 << 30
		runs := arrow.RunEndEncodedOf(Int32, Int64)
		lists := func(from, to int32) arrow.RecordBatch {
			values := array.NewData(runs, length, []*memory.Buffer{nil}, []arrow.ArrayData{
				array.NewData(Int32, 1, []*memory.Buffer{nil, newBuffer([]int32{length})}, nil, 0, 0),
				array.NewData(Int64, 1, []*memory.Buffer{nil, newBuffer([]int64{7})}, nil, 0, 0),
			}, 0, 0)
			return newSingleFieldBatch(array.NewData(arrow.ListOf(runs), 1, []*memory.Buffer{nil, newBuffer([]int32{from, to})}, []arrow.ArrayData{values}, 0, 0))
		}
		e.Declare(chsink.Table{Name: "t", Schema: lists(0, 0).Schema()})
		require.ErrorContains(e, RequireValueErrors(e, e.Sink.Write(e.Context(), "t", lists(0, length)))[0], "larger than the limit")
		require.ErrorContains(e, e.Sink.Write(e.Context(), "t", lists(2, 1)), "malformed Arrow array")
		require.ErrorContains(e, e.Sink.Write(e.Context(), "t", lists(length-1, length+1)), "malformed Arrow array")
		require.NoError(e, e.Sink.Write(e.Context(), "t", lists(0, 2)))
		e.Commit()
		e.ExpectRows("SELECT v FROM t", "[7,7]")
	})
}

// The server accepts these columns, but reads wrong values or no values from a wide part.
func TestEnsureSchemaConflictingSubcolumns(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		number := func(name string) arrow.Field { return NullableField(name, Int64) }
		declare := func(dt arrow.DataType) chsink.Table {
			return chsink.Table{Name: "t", Schema: NewSchema(RequiredField("v", dt)), Layout: chsink.Layout{Settings: map[string]any{"min_bytes_for_wide_part": 0}}}
		}
		for name, dt := range map[string]arrow.DataType{
			"size0":   arrow.ListOf(arrow.StructOf(number("size0"))),
			"a.size1": arrow.ListOf(arrow.StructOf(RequiredField("a", arrow.ListOf(Int64)), number("a.size1"))),
			"a.b":     arrow.StructOf(number("a.b"), RequiredField("a", arrow.StructOf(number("b")))),
			"a.null":  arrow.StructOf(number("a"), number("a.null")),
			"a.size":  arrow.StructOf(RequiredField("a", String), number("a.size")),
			"m.keys":  arrow.StructOf(RequiredField("m", arrow.MapOf(String, Int64)), number("m.keys")),
		} {
			e.RequireDeclareError(declare(dt), chsink.ErrInvalidTable, `column "v"`, strconv.Quote(name))
		}
		e.Exec("CREATE TABLE t (v Array(Tuple(size0 Int64))) ENGINE = MergeTree ORDER BY tuple()")
		e.RequireDeclareError(declare(arrow.ListOf(arrow.StructOf(number("size0")))), chsink.ErrSchemaMismatch, "size0")

		e.Exec("DROP TABLE t")
		e.Load(declare(arrow.ListOf(arrow.StructOf(NullableField("size", String), number("size1"), number("keys"), number("a.b")))),
			`[{"v": [{"size": "x", "size1": 7, "keys": 8, "a.b": 9}]}]`)
		e.ExpectRows("SELECT v FROM t", "[('x',7,8,9)]")
	})
}
