package wire_test

import (
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var (
	seed   = flag.Uint64("seed", 1, "random seed of the first round")
	rounds = flag.Uint64("rounds", 1, "number of random loads of every type")
)

// leafType is a column type, with a function that formats a value for each number from low to high.
type leafType struct {
	name        string
	low, high   int64
	formatValue func(int64) string
}

func formatSigned(v int64) string   { return strconv.FormatInt(v, 10) }
func formatUnsigned(v int64) string { return strconv.FormatUint(uint64(v), 10) }

// newWideIntegerType covers both ends of the range of an integer with the given number of bits.
func newWideIntegerType(name string, bits uint) leafType {
	return leafType{name, math.MinInt64, math.MaxInt64, func(v int64) string {
		n := big.NewInt(v)
		if name[0] == 'U' {
			n.SetUint64(uint64(v))
		}
		low := new(big.Int).SetUint64(uint64(v << 63 >> 63))
		for range bits/64 - 1 {
			n.Add(n.Lsh(n, 64), low)
		}
		return n.String()
	}}
}

func newTimeFormatter(layout string, toTime func(int64) time.Time) func(int64) string {
	return func(v int64) string { return toTime(v).UTC().Format(layout) }
}

func formatClock(v int64) string {
	sign, n := map[bool]string{true: "-"}[v < 0], max(v, -v)
	return fmt.Sprintf("%s%02d:%02d:%02d", sign, n/3600, n/60%60, n%60)
}

func newEnumeratedType(name string, values ...string) leafType {
	return leafType{name, 0, int64(len(values) - 1), func(v int64) string { return values[v] }}
}

var (
	formatDay = newTimeFormatter(time.DateOnly, func(v int64) time.Time { return time.Unix(v*86400, 0) })
	// edgeCaseStrings differ only in length, or after the prefix that a dictionary compares as integers.
	edgeCaseStrings = []string{"", "\x00", "\x00\x00", "a", "a\x00", "\xff", "fifteen bytes..", "fifteen bytes..\x00", "fifteen bytes..!", strings.Repeat("é", 64)}
	leafTypes       = []leafType{
		{"Bool", 0, 1, formatSigned},
		{"Int8", math.MinInt8, math.MaxInt8, formatSigned}, {"UInt8", 0, math.MaxUint8, formatSigned},
		{"Int16", math.MinInt16, math.MaxInt16, formatSigned}, {"UInt16", 0, math.MaxUint16, formatSigned},
		{"Int32", math.MinInt32, math.MaxInt32, formatSigned}, {"UInt32", 0, math.MaxUint32, formatSigned},
		{"Int64", math.MinInt64, math.MaxInt64, formatSigned}, {"UInt64", math.MinInt64, math.MaxInt64, formatUnsigned},
		newWideIntegerType("Int128", 128), newWideIntegerType("UInt128", 128), newWideIntegerType("Int256", 256), newWideIntegerType("UInt256", 256),
		{"Float32", math.MinInt32, math.MaxInt32, func(v int64) string { return fmt.Sprint(math.Float32frombits(uint32(v))) }},
		{"Float64", math.MinInt64, math.MaxInt64, func(v int64) string { return fmt.Sprint(math.Float64frombits(uint64(v))) }},
		newEnumeratedType("Float64", "-Inf", "-0", "0", "NaN", "1.7976931348623157e308", "Inf"), {"BFloat16", -256, 256, formatSigned},
		{"Decimal(9, 0)", 1 - 1e9, 1e9 - 1, formatSigned}, {"Decimal(18, 0)", 1 - 1e18, 1e18 - 1, formatSigned},
		{"Decimal(38, 19)", math.MinInt64, math.MaxInt64, formatSigned}, {"Decimal(76, 57)", math.MinInt64, math.MaxInt64, formatSigned},
		{"Date", 0, math.MaxUint16, formatDay}, {"Date32", -25567, 120529, formatDay},
		{"DateTime('UTC')", 0, math.MaxUint32, newTimeFormatter(time.DateTime, func(v int64) time.Time { return time.Unix(v, 0) })},
		{"DateTime64(9, 'UTC')", -2208988800e9, math.MaxInt64 - 1, newTimeFormatter(time.RFC3339Nano, func(v int64) time.Time { return time.Unix(0, v) })},
		{"Time", -3599999, 3599999, formatClock}, {"Time64(6)", -3599999, 3599999, formatClock},
		{"UUID", math.MinInt64, math.MaxInt64, func(v int64) string { return fmt.Sprintf("%016x%016[1]x", uint64(v)) }},
		{"IPv4", 0, math.MaxUint32, func(v int64) string { return fmt.Sprintf("%d.%d.%d.%d", v>>24, v>>16&255, v>>8&255, v&255) }},
		{"IPv6", 0, math.MaxUint32, func(v int64) string { return fmt.Sprintf("%x::%x", v>>16, v&65535) }},
		newEnumeratedType("Enum8('a' = -128, 'b' = 0, 'c' = 127)", "a", "b", "c"), newEnumeratedType("Enum16('a' = -32768, 'b' = 1, 'c' = 32767)", "a", "b", "c"),
		{"FixedString(2)", 0, 255, func(v int64) string { return fmt.Sprintf("%02x", v) }},
		{"FixedString(3)", 0, 4095, func(v int64) string { return fmt.Sprintf("%03x", v) }},
		{"String", math.MinInt64, math.MaxInt64, formatSigned}, {"String", 0, 300, formatSigned}, newEnumeratedType("String", edgeCaseStrings...),
		newEnumeratedType("JSON", `{}`, `{"a":1}`, `{"b":"x"}`),
	}
)

const patternCount = 7

// newNumberGenerator returns a generator of numbers in one of the patterns that the codecs distinguish.
func (l leafType) newNumberGenerator(r *rand.Rand, pattern int) func() int64 {
	span := uint64(l.high - l.low)
	wrapToRange := func(n uint64) int64 {
		if span < math.MaxUint64 {
			n %= span + 1
		}
		return l.low + int64(n)
	}
	n, bits := r.Uint64(), max(span>>r.IntN(big.NewInt(0).SetUint64(span).BitLen()), 1)
	return [patternCount]func() int64{
		func() int64 { return wrapToRange(r.Uint64()) },
		func() int64 { return []int64{l.low, l.high}[r.IntN(2)] },
		func() int64 { return l.low + int64(r.Uint64()&bits) },
		func() int64 { return l.high - int64(r.Uint64()&bits) },
		func() int64 { return wrapToRange(r.Uint64()&bits - bits/2 - uint64(l.low)) }, // around zero
		func() int64 { n += r.Uint64N(9); return wrapToRange(n) },
		func() int64 { n -= bits + r.Uint64N(2); return wrapToRange(n) }, // decreasing, with wraparound
	}[pattern]
}

// buildColumn builds values of the type inside wrapper, a format string such as "Array(%s)".
func (l leafType) buildColumn(r *rand.Rand, wrapper string, rows, pattern int) arrow.Array {
	next, n := l.newNumberGenerator(r, pattern), rows
	offsets := []int32{0}
	if strings.HasPrefix(wrapper, "Array") || strings.HasPrefix(wrapper, "Map") {
		for range rows {
			offsets = append(offsets, offsets[len(offsets)-1]+r.Int32N(3))
		}
		n = int(offsets[rows])
	}
	nullable := strings.Contains(wrapper, "Nullable")
	values := newStringArray(n, func(int) *string {
		if nullable && r.IntN(8) == 0 {
			return nil
		}
		return new(l.formatValue(next()))
	})
	container := func(t arrow.DataType, child arrow.Array) arrow.Array {
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(offsets))}
		return array.MakeFromData(array.NewData(t, rows, buffers, []arrow.ArrayData{child.Data()}, 0, 0))
	}
	switch kind, _, _ := strings.Cut(wrapper, "("); kind {
	case "Array":
		return container(arrow.ListOf(String), values)
	case "Map":
		entries, _ := array.NewStructArray([]arrow.Array{newStringArray(n, func(i int) *string { return &edgeCaseStrings[i%len(edgeCaseStrings)] }), values}, []string{"key", "value"})
		return container(arrow.MapOf(String, String), entries)
	case "Tuple":
		members, _ := array.NewStructArray([]arrow.Array{values}, []string{"m"})
		return members
	}
	return values
}

var (
	wrappers       = []string{"Nullable(%s)", "Array(%s)", "Array(Nullable(%s))", "Tuple(m %s)", "Map(String, %s)", "SimpleAggregateFunction(any, %s)"}
	stringWrappers = []string{"LowCardinality(%s)", "LowCardinality(Nullable(%s))", "Array(LowCardinality(Nullable(%s)))", "Map(LowCardinality(String), %s)"}
)

// expectEqualToPlain loads batch with codecs and without compression, and compares the stored bytes on the server.
func (r *remoteSink) expectEqualToPlain(plain *remoteSink, name string, columns map[string]chsink.Column, batch arrow.RecordBatch) {
	r.Helper()
	require.True(r, r.loadBatch(chsink.Table{Name: name, Columns: columns}, batch).usesCodecs)
	plain.loadBatch(chsink.Table{Name: name + "_plain", Columns: columns}, batch)
	var sums []string
	for _, field := range batch.Schema().Fields() {
		sums = append(sums, "sum(cityHash64(row, formatRow('RowBinary', "+field.Name+")))")
	}
	query := "SELECT " + strings.Join(sums, ", ") + " FROM " + name
	expected, actual := strings.Split(r.Exec(query+"_plain"), "\t"), strings.Split(r.Exec(query), "\t")
	for i, field := range batch.Schema().Fields() {
		require.Equal(r, expected[i], actual[i], "%s.%s %s", name, field.Name, columns[field.Name].Type)
	}
	r.ExpectRows("SELECT count() FROM "+name, formatSigned(batch.NumRows()))
}

func TestCodecRoundTripAllTypes(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		r, plain := newRemoteSink(e, e.DSN), newRemoteSink(e, WithParams(e.DSN, "compress=none"))
		r.warmUp()
		for round := range *rounds {
			random := rand.New(rand.NewPCG(*seed+round, uint64(len(e.Protocol))))
			rows, columns := 1500+random.IntN(1000), map[string]chsink.Column{}
			var names []string
			var arrays []arrow.Array
			add := func(l leafType, wrapper string, pattern int) {
				name := "c" + strconv.Itoa(len(names))
				columns[name] = chsink.Column{Type: fmt.Sprintf(wrapper, l.name)}
				names, arrays = append(names, name), append(arrays, l.buildColumn(random, wrapper, rows, pattern))
			}
			for _, l := range leafTypes {
				for pattern := range patternCount {
					add(l, "%s", pattern)
				}
				add(l, wrappers[random.IntN(len(wrappers))], random.IntN(patternCount))
				if l.name == "String" {
					for _, wrapper := range append(stringWrappers, wrappers...) {
						add(l, wrapper, random.IntN(patternCount))
					}
				} else if strings.Contains(l.name, "Int") {
					add(l, stringWrappers[random.IntN(3)], random.IntN(patternCount))
				}
			}
			r.expectEqualToPlain(plain, fmt.Sprint("seed", *seed+round), columns, newNumberedBatch(rows, names, arrays...))
		}
	})
}

// The columns span several frames and dictionary segments, and their last rows differ from the sampled rows.
func TestCodecRoundTripLongColumns(t *testing.T) {
	const rows = 140_000
	random := rand.New(rand.NewPCG(*seed, 0))
	buildWithTail := func(tailValue func(row int) *string) arrow.Array {
		return newStringArray(rows, func(row int) *string {
			if row < rows-20_000 {
				return &edgeCaseStrings[random.IntN(len(edgeCaseStrings)-1)]
			}
			return tailValue(row)
		})
	}
	distinct := buildWithTail(func(row int) *string { return new(strconv.Itoa(row)) })
	huge := buildWithTail(func(row int) *string {
		return []*string{new(strings.Repeat("h", map[int]int{rows - 9: 1 << 20, rows - 5: 1<<20 + 1, rows - 1: 2 << 20}[row])), nil}[1-row%2]
	})
	batch := newNumberedBatch(rows, []string{"many", "huge", "low_many", "low_huge"}, distinct, huge, distinct, huge)
	columns := map[string]chsink.Column{"low_many": {Type: "LowCardinality(String)"}, "low_huge": {Type: "LowCardinality(Nullable(String))"}}
	RunOnBothProtocols(t, func(e *Env) {
		r := newRemoteSink(e, e.DSN)
		r.warmUp()
		r.expectEqualToPlain(newRemoteSink(e, WithParams(e.DSN, "compress=none")), "t", columns, batch)
		e.ExpectRows("SELECT countIf(many = '') = countIf(low_many = ''), uniqExact(huge) = uniqExact(low_huge), max(length(huge)) FROM t", "1|1|2097152")
	})
}
