package types_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// logicalType is a type without a physical layout. Its values are nil, int64, bool, string, unionValue, or a []any of elements,
// entries or members.
type logicalType struct {
	kind     string
	nullable bool
	size     int // the length of a fixed-size list
	children []logicalType
}

type unionValue struct {
	member int
	value  any
}

var (
	leafKinds   = []string{"int", "bool", "string", "string", "interval", "null"}
	nestedKinds = []string{"list", "list", "fixed list", "struct", "struct", "map", "union"}
)

func drawLogicalType(t *rapid.T, depth int) logicalType {
	kinds := leafKinds
	if rapid.IntRange(0, depth).Draw(t, "leaf") < depth {
		kinds = nestedKinds
	}
	s := logicalType{kind: rapid.SampledFrom(kinds).Draw(t, "kind"), nullable: rapid.Bool().Draw(t, "nullable")}
	children := 0
	switch s.kind {
	case "null":
		s.nullable = true
	case "list", "fixed list":
		children, s.size = 1, rapid.IntRange(1, 3).Draw(t, "size")
	case "struct":
		children = rapid.IntRange(0, 3).Draw(t, "members")
	case "union":
		children, s.nullable = rapid.IntRange(1, 3).Draw(t, "members"), false
	case "map":
		item := drawLogicalType(t, depth-1)
		item.nullable = true // arrow.MapOf declares the item nullable
		s.children = []logicalType{{kind: "struct", children: []logicalType{{kind: "string"}, item}}}
	}
	for range children {
		s.children = append(s.children, drawLogicalType(t, depth-1))
	}
	return s
}

func (s logicalType) generateValue(r *rand.Rand) any {
	if s.kind == "null" || s.nullable && r.IntN(4) == 0 {
		return nil
	}
	parts := []any{}
	switch s.kind {
	case "int":
		return int64(r.Uint64()) >> r.IntN(64)
	case "bool":
		return r.IntN(2) == 0
	case "string":
		return strings.Repeat([]string{"a", "é", "xyz "}[r.IntN(3)], []int{0, 1, 3, 13, 40}[r.IntN(5)])
	case "interval":
		return []any{int64(r.Int32()), -int64(r.Int32())}
	case "union":
		member := r.IntN(len(s.children))
		return unionValue{member, s.children[member].generateValue(r)}
	case "struct":
		for _, child := range s.children {
			parts = append(parts, child.generateValue(r))
		}
		return parts
	case "fixed list":
		return s.children[0].generateValues(r, s.size)
	}
	return s.children[0].generateValues(r, r.IntN(4))
}

func (s logicalType) generateValues(r *rand.Rand, n int) []any {
	values := make([]any, n)
	for i := range values {
		values[i] = s.generateValue(r)
	}
	return values
}

// formatValue returns the server's expected text for v, and adds the number of null containers in v to *nulls.
func (s logicalType) formatValue(v any, nulls *int) string {
	items, _ := v.([]any)
	var parts []string
	switch s.kind {
	case "int", "bool", "string", "null":
		if text, ok := v.(string); ok {
			return "'" + text + "'"
		}
		return strings.Replace(fmt.Sprint(v), "<nil>", "NULL", 1)
	case "interval":
		if v == nil {
			*nulls++
			return "(NULL,NULL)"
		}
		return fmt.Sprintf("(%d,%d)", items...)
	case "struct", "union":
		chosen, isChoice := v.(unionValue)
		for i, child := range s.children {
			switch {
			case isChoice && chosen.member == i:
				parts = append(parts, child.formatValue(chosen.value, nulls))
			case items != nil:
				parts = append(parts, child.formatValue(items[i], nulls))
			default:
				parts = append(parts, child.formatValue(nil, new(int)))
			}
		}
	case "map":
		for _, entry := range items {
			types, pair := s.children[0].children, entry.([]any)
			parts = append(parts, types[0].formatValue(pair[0], nulls)+":"+types[1].formatValue(pair[1], nulls))
		}
	default:
		for _, element := range items {
			parts = append(parts, s.children[0].formatValue(element, nulls))
		}
	}
	if v == nil {
		*nulls++
	}
	switch s.kind {
	case "struct", "union":
		return joinEnclosed("(", parts, ")")
	case "map":
		return joinEnclosed("{", parts, "}")
	}
	return joinEnclosed("[", parts, "]")
}

// TestWriteRandomSchemasRoundTrip writes the same values through each protocol and compression method, each time with other layouts and
// batch sizes. The first layout creates the table, so the later layouts are converted to column types other than their defaults.
func TestWriteRandomSchemasRoundTrip(t *testing.T) {
	t.Parallel()
	e := NewEnv(t, chtest.Start(t), "native")
	var sinks []*chsink.Sink
	for _, protocol := range Protocols {
		for _, compression := range []string{"none", "lz4", "zstd"} {
			sinks = append(sinks, e.OpenSink(WithParams(SelectDSN(e.DB, protocol), "compress="+compression)))
		}
	}
	tables := 0
	rapid.Check(t, func(t *rapid.T) {
		tables++
		name, rows := "t"+strconv.Itoa(tables), rapid.SampledFrom([]int{40, 9, 1}).Draw(t, "rows")
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		logicalTypes, values, nulls := make([]logicalType, 4), make([][]any, 4), 0
		cells := make([][]string, rows)
		for i := range logicalTypes {
			logicalTypes[i] = drawLogicalType(t, i+1)
			values[i] = logicalTypes[i].generateValues(r, rows)
			for row, v := range values[i] {
				cells[row] = append(cells[row], logicalTypes[i].formatValue(v, &nulls))
			}
		}
		var expected []string
		for _, sink := range sinks {
			var fields []arrow.Field
			var columns []arrow.Array
			for i, s := range logicalTypes {
				column := array.MakeFromData(producer{r}.buildRandom(s, values[i]))
				fields = append(fields, arrow.Field{Name: "c" + strconv.Itoa(i), Type: column.DataType(), Nullable: s.nullable})
				columns = append(columns, column)
			}
			batch := addRowNumbers(array.NewRecordBatch(NewSchema(fields...), columns, int64(rows)), len(expected))
			t.Log(batch.Schema())
			require.NoError(t, sink.EnsureSchema(t.Context(), chsink.Table{Name: name, Schema: batch.Schema()}))
			for from, step := 0, 1+r.IntN(rows); from < rows; from += step {
				require.NoError(t, sink.Write(t.Context(), name, batch.NewSlice(int64(from), int64(min(from+step, rows)))))
			}
			result, err := sink.Commit(t.Context())
			require.NoError(t, err)
			require.Equal(t, nulls, sumWarningCounts(result.Tables[0], chsink.WarnNullContainer))
			for _, row := range cells {
				expected = append(expected, joinEnclosed("(", row, ")"))
			}
		}
		stored, err := e.DB.Query(t.Context(), "SELECT toString((c0, c1, c2, c3)) FROM "+name+" ORDER BY row FORMAT TSVRaw")
		require.NoError(t, err)
		require.Equal(t, expected, strings.Split(stored, "\n"))
	})
}
