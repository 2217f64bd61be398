package main

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chsink/chsink"
)

var sampleSchema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64},
	{Name: "city", Type: arrow.BinaryTypes.String},
	{Name: "amount", Type: &arrow.Decimal128Type{Precision: 9, Scale: 2}},
	{Name: "paid", Type: arrow.FixedWidthTypes.Boolean},
	{Name: "coupon", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "updated_at", Type: arrow.FixedWidthTypes.Timestamp_ms},
}, nil)

// newSampleSource returns a source of rowCount deterministic sample orders for table.
func newSampleSource(table string, rowCount int) source {
	return source{name: "sample rows", table: table, withReader: func(_ context.Context, consume func(array.RecordReader) error) error {
		reader := array.ReaderFromIter(sampleSchema, func(yield func(arrow.RecordBatch, error) bool) {
			for first := 0; first < rowCount; first += chsink.PreferredBatchRows {
				if !yield(buildSampleBatch(first, min(first+chsink.PreferredBatchRows, rowCount)), nil) {
					return
				}
			}
		})
		defer reader.Release()
		return consume(reader)
	}}
}

func buildSampleBatch(first, end int) arrow.RecordBatch {
	cities := []string{"Lisbon", "Nairobi", "Osaka", "Quito", "Tromsø"}
	epoch := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()

	b := array.NewRecordBuilder(memory.DefaultAllocator, sampleSchema)
	defer b.Release()
	b.Reserve(end - first)
	for i := first; i < end; i++ {
		id := int64(i + 1)
		b.Field(0).(*array.Int64Builder).Append(id)
		b.Field(1).(*array.StringBuilder).Append(cities[i%len(cities)])
		b.Field(2).(*array.Decimal128Builder).Append(decimal128.FromI64(id * 7919 % 100_000))
		b.Field(3).(*array.BooleanBuilder).Append(i%4 != 3)
		if i%3 == 1 {
			b.Field(4).(*array.StringBuilder).Append("WELCOME")
		} else {
			b.Field(4).AppendNull()
		}
		b.Field(5).(*array.TimestampBuilder).Append(arrow.Timestamp(epoch + id*1250))
	}
	return b.NewRecordBatch()
}
