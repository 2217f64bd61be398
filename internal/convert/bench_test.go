package convert

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
)

// newOrdersBatch returns a ten-column batch and its encoder.
func newOrdersBatch(t testing.TB, rows int) (arrow.RecordBatch, *Encoder) {
	p, w := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	fields := []arrow.Field{
		{Name: "id", Type: p.Int64}, {Name: "customer", Type: p.Int64}, {Name: "quantity", Type: p.Int32},
		{Name: "price", Type: &arrow.Decimal128Type{Precision: 18, Scale: 2}}, newField("discount", p.Float64), {Name: "paid", Type: w.Boolean},
		{Name: "day", Type: w.Date32}, {Name: "at", Type: w.Timestamp_us}, {Name: "status", Type: stringType}, newField("note", stringType),
	}
	random := rand.New(rand.NewPCG(1, 2))
	orNull := func(value string) string { return []string{"null", value}[min(random.IntN(5), 1)] }
	lines := make([]string, rows)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"id":%d,"customer":%d,"quantity":3,"price":"%[2]d.25","discount":%s,"paid":%t,"day":"2026-01-02","at":"2026-01-02 03:04:05Z","status":%q,"note":%s}`,
			i, random.IntN(1e6), orNull("0.1"), i%3 == 0, "delivered"[:3+random.IntN(7)], orNull(`"`+strings.Repeat("n", 10+random.IntN(40))+`"`))
	}
	b := parseJSONBatch(t, "["+strings.Join(lines, ",")+"]", fields...)
	var targets []Target
	for _, f := range fields {
		typ, err := MapColumnType(f)
		require.NoError(t, err)
		targets = append(targets, Target{Name: f.Name, Type: typ})
	}
	return b, mustNewEncoder(t, b.Schema(), targets...)
}

func BenchmarkEncode(b *testing.B) {
	batch, all := newOrdersBatch(b, 10_000)
	run := func(name string, e *Encoder, rows int) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c, err := e.Encode(batch, 0, rows)
				if err != nil {
					b.Fatal(err)
				}
				b.SetBytes(int64(c.CountEncodedBytes()))
				c.Release()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
	run("orders", all, 10_000)
	run("orders of 100 rows", all, 100)
	for _, f := range batch.Schema().Fields()[1:] {
		typ, err := MapColumnType(f)
		require.NoError(b, err)
		run(f.Name, mustNewEncoder(b, batch.Schema(), Target{Name: f.Name, Type: typ}), 10_000)
	}
}
