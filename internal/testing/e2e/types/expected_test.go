package types_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/sqltext"
)

// expectedData is a file in the JSON format of Arrow's integration tests, read without the Arrow library.
// Each value has one canonical text, which buildQuery computes on the server and formatRows computes from the file.
type expectedData struct {
	Schema       struct{ Fields []jsonField }
	Batches      []jsonBatch
	Dictionaries []struct {
		ID   int
		Data jsonBatch
	}
}

type jsonBatch struct {
	Count   int
	Columns []jsonColumn
}

type jsonField struct {
	Name string
	Type struct {
		Name, Unit, Mode string
		Precision        any
		ListSize, Scale  int
		TypeIDs          []int
	}
	Children   []jsonField
	Dictionary *struct{ ID int }
}

type jsonColumn struct {
	Validity     []int
	Data         []any
	Offset, Size []any
	TypeID       []int `json:"TYPE_ID"`
	Children     []jsonColumn
	Buffers      []string `json:"VARIADIC_DATA_BUFFERS"`
	Views        []struct {
		Size, Offset int
		Inlined      *string
		Buffer       int `json:"BUFFER_INDEX"`
	}
}

func readExpected(t testing.TB, path string) (e expectedData) {
	t.Helper()
	packed, err := os.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, packed.Close()) }()
	text, err := gzip.NewReader(packed)
	require.NoError(t, err)
	decoder := json.NewDecoder(text)
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&e))
	return e
}

var intervalParts = map[string][]string{"YEAR_MONTH": {"months"}, "DAY_TIME": {"days", "milliseconds"}, "MONTH_DAY_NANO": {"months", "days", "nanoseconds"}}

func (e expectedData) buildQuery() string {
	var columns []string
	for _, f := range e.Schema.Fields {
		columns = append(columns, f.buildExpression(sqltext.QuoteIdent(f.Name), 0))
	}
	return joinEnclosed("SELECT ", columns, " FROM t ORDER BY row")
}

func (f jsonField) buildExpression(v string, depth int) string {
	x := "x" + strconv.Itoa(depth)
	mapElements := func(text, list string) string {
		return fmt.Sprintf("concat('[', arrayStringConcat(arrayMap(%s -> %s, %s), ','), ']')", x, text, list)
	}
	var members []string
	text := "toString(" + v + ")"
	switch f.Type.Name {
	case "list", "largelist", "listview", "largelistview", "fixedsizelist":
		return mapElements(f.Children[0].buildExpression(x, depth+1), v)
	case "map":
		return mapElements(f.Children[0].buildExpression(x, depth+1), fmt.Sprintf("arrayZip(mapKeys(%s), mapValues(%[1]s))", v))
	case "struct", "union":
		for i, child := range f.Children {
			members = append(members, child.buildExpression(fmt.Sprintf("tupleElement(%s, %d)", v, i+1), depth))
		}
		return joinEnclosed("concat('(', concatWithSeparator(',', ", members, "), ')')")
	case "floatingpoint":
		text = "toString(reinterpretAsUInt64(toFloat64(" + v + ")))"
	case "runendencoded":
		return f.Children[1].buildExpression(v, depth)
	case "decimal": // the unscaled integer
		text = "toString(toInt256(replaceOne(toDecimalString(" + v + ", " + strconv.Itoa(f.Type.Scale) + "), '.', '')))"
	case "date":
		text = "toString(toInt32(" + v + "))"
	case "timestamp":
		text = "toString(reinterpretAsInt64(" + v + "))"
	case "utf8", "largeutf8", "utf8view", "binary", "largebinary", "binaryview", "fixedsizebinary":
		text = "hex(" + v + ")"
	}
	return "ifNull(" + text + ", 'NULL')"
}

func (e expectedData) formatRows(t testing.TB) (rows []string) {
	for _, batch := range e.Batches {
		for row := range batch.Count {
			var cells []string
			for i, f := range e.Schema.Fields {
				cells = append(cells, oracle{t, e}.formatValue(f, batch.Columns[i], row))
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
	return rows
}

type oracle struct {
	testing.TB
	expectedData
}

func (o oracle) parseInt(v any) int {
	n, err := strconv.Atoi(fmt.Sprint(v))
	require.NoError(o, err)
	return n
}

// formatNull returns the text of the value that is stored for a NULL.
func (f jsonField) formatNull() string {
	switch name := f.Type.Name; {
	case name == "map" || strings.Contains(name, "list"):
		return "[]"
	case name == "interval":
		return joinEnclosed("(", slices.Repeat([]string{"NULL"}, len(intervalParts[f.Type.Unit])), ")")
	case name == "struct" || name == "union":
		var members []string
		for _, child := range f.Children {
			members = append(members, child.formatNull())
		}
		return joinEnclosed("(", members, ")")
	}
	return "NULL"
}

func (o oracle) formatValue(f jsonField, c jsonColumn, row int) string {
	if f.Type.Name == "null" || c.Validity != nil && c.Validity[row] == 0 {
		return f.formatNull()
	}
	for _, d := range o.Dictionaries {
		if f.Dictionary != nil && f.Dictionary.ID == d.ID {
			f.Dictionary = nil
			return o.formatValue(f, d.Data.Columns[0], o.parseInt(c.Data[row]))
		}
	}
	var parts []string
	elements := func(start, count int) string {
		for i := range count {
			parts = append(parts, o.formatValue(f.Children[0], c.Children[0], start+i))
		}
		return joinEnclosed("[", parts, "]")
	}
	switch f.Type.Name {
	case "list", "largelist", "map":
		return elements(o.parseInt(c.Offset[row]), o.parseInt(c.Offset[row+1])-o.parseInt(c.Offset[row]))
	case "listview", "largelistview":
		return elements(o.parseInt(c.Offset[row]), o.parseInt(c.Size[row]))
	case "fixedsizelist":
		return elements(row*f.Type.ListSize, f.Type.ListSize)
	case "runendencoded":
		return o.formatValue(f.Children[1], c.Children[1], slices.IndexFunc(c.Children[0].Data, func(end any) bool { return o.parseInt(end) > row }))
	case "struct", "union":
		for i, child := range f.Children {
			switch {
			case f.Type.Name == "union" && f.Type.TypeIDs[i] != c.TypeID[row]:
				parts = append(parts, child.formatNull())
			case f.Type.Mode == "DENSE":
				parts = append(parts, o.formatValue(child, c.Children[i], o.parseInt(c.Offset[row])))
			default:
				parts = append(parts, o.formatValue(child, c.Children[i], row))
			}
		}
		return joinEnclosed("(", parts, ")")
	case "utf8view", "binaryview":
		view := c.Views[row]
		if view.Inlined == nil {
			return c.Buffers[view.Buffer][2*view.Offset:][:2*view.Size]
		}
		return o.formatScalar(f, *view.Inlined)
	}
	return o.formatScalar(f, c.Data[row])
}

func (o oracle) formatScalar(f jsonField, v any) string {
	switch f.Type.Name {
	case "utf8", "largeutf8", "utf8view":
		return fmt.Sprintf("%X", v)
	case "floatingpoint":
		value, err := strconv.ParseFloat(fmt.Sprint(v), map[any]int{"SINGLE": 32, "DOUBLE": 64}[f.Type.Precision])
		require.NoError(o, err)
		return strconv.FormatUint(math.Float64bits(value), 10)
	case "date":
		if f.Type.Unit == "MILLISECOND" {
			return strconv.Itoa(o.parseInt(v) / 86_400_000)
		}
	case "time":
		digits := 3 * slices.Index([]string{"SECOND", "MILLISECOND", "MICROSECOND", "NANOSECOND"}, f.Type.Unit)
		clock := time.Unix(0, int64(o.parseInt(v))*int64(math.Pow10(9-digits))).UTC()
		return clock.Format(strings.TrimSuffix("15:04:05."+strings.Repeat("0", digits), "."))
	case "interval":
		named, ok := v.(map[string]any)
		if !ok {
			named = map[string]any{"months": v}
		}
		var parts []string
		for _, name := range intervalParts[f.Type.Unit] {
			parts = append(parts, fmt.Sprint(named[name]))
		}
		return joinEnclosed("(", parts, ")")
	}
	return fmt.Sprint(v)
}
