//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// workload is a schema with a generator for each field. Its first field is an increasing id.
type workload []field

type field struct {
	arrow.Field
	fill func(b array.Builder, row int, r *rand.Rand)
}

func newField[B array.Builder](name string, t arrow.DataType, fill func(b B, row int, r *rand.Rand)) field {
	return field{arrow.Field{Name: name, Type: t}, func(b array.Builder, row int, r *rand.Rand) { fill(b.(B), row, r) }}
}

// withNulls makes a fifth of the values of f NULL.
func withNulls(f field) field {
	fill := f.fill
	f.Nullable, f.fill = true, func(b array.Builder, row int, r *rand.Rand) {
		if r.IntN(5) == 0 {
			b.AppendNull()
		} else {
			fill(b, row, r)
		}
	}
	return f
}

var (
	words    = strings.Fields("please leave the parcel at front door call before delivery gift wrap fragile second floor ring twice no signature needed thanks")
	statuses = []string{"new", "paid", "packed", "shipped", "delivered", "returned"}

	idField          = newField("id", arrow.PrimitiveTypes.Int64, func(b *array.Int64Builder, row int, _ *rand.Rand) { b.Append(int64(row)) })
	scatteredIDField = newField("id", arrow.PrimitiveTypes.Int64, func(b *array.Int64Builder, row int, _ *rand.Rand) { b.Append(int64(row) * 0x61c8864680b583eb) })
	timestampField   = newField("at", arrow.FixedWidthTypes.Timestamp_us, func(b *array.TimestampBuilder, row int, r *rand.Rand) {
		b.Append(arrow.Timestamp(1_780_000_000_000_000 + int64(row)*250_000 + r.Int64N(250_000)))
	})
)

func newInt64Field(name string) field {
	return newField(name, arrow.PrimitiveTypes.Int64, func(b *array.Int64Builder, _ int, r *rand.Rand) { b.Append(r.Int64N(1_000_000)) })
}

func newSmallIntField(name string) field {
	return newField(name, arrow.PrimitiveTypes.Int32, func(b *array.Int32Builder, _ int, r *rand.Rand) { b.Append(1 + r.Int32N(20)) })
}

func newFloatField(name string) field {
	return newField(name, arrow.PrimitiveTypes.Float64, func(b *array.Float64Builder, _ int, r *rand.Rand) { b.Append(float64(r.IntN(5000)) / 100) })
}

func newLabelField(name string) field {
	return newField(name, arrow.BinaryTypes.String, func(b *array.StringBuilder, _ int, r *rand.Rand) { b.Append(statuses[r.IntN(len(statuses))]) })
}

// newTextField returns a field whose values are a number followed by minWords to maxWords words.
func newTextField(name string, minWords, maxWords int) field {
	return newField(name, arrow.BinaryTypes.String, func(b *array.StringBuilder, _ int, r *rand.Rand) {
		line := fmt.Append(make([]byte, 0, 8*maxWords), r.IntN(10_000))
		for range minWords + r.IntN(maxWords-minWords+1) {
			line = append(append(line, ' '), words[r.IntN(len(words))]...)
		}
		b.BinaryBuilder.Append(line)
	})
}

var orders = workload{
	idField, newInt64Field("customer"), newSmallIntField("quantity"),
	newField("price", &arrow.Decimal128Type{Precision: 18, Scale: 2}, func(b *array.Decimal128Builder, _ int, r *rand.Rand) {
		b.Append(decimal128.FromI64(r.Int64N(100_000)))
	}),
	withNulls(newFloatField("discount")),
	newField("paid", arrow.FixedWidthTypes.Boolean, func(b *array.BooleanBuilder, _ int, r *rand.Rand) { b.Append(r.IntN(3) > 0) }),
	newField("day", arrow.FixedWidthTypes.Date32, func(b *array.Date32Builder, row int, _ *rand.Rand) { b.Append(arrow.Date32(20_600 + row/345_600)) }),
	timestampField, newLabelField("status"), withNulls(newTextField("note", 1, 7)),
}

var (
	narrow = workload{idField, newSmallIntField("sensor"), newFloatField("value")}
	logs   = workload{idField, timestampField, newLabelField("level"), newTextField("line", 20, 100)}
)

// events has increasing timestamps, small integers and short codes.
var events = workload{
	idField, timestampField,
	newField("received", arrow.FixedWidthTypes.Timestamp_ms, func(b *array.TimestampBuilder, row int, r *rand.Rand) {
		b.Append(arrow.Timestamp(1_780_000_000_000 + int64(row)*250 + r.Int64N(250)))
	}),
	newSmallIntField("kind"), newSmallIntField("attempts"),
	newField("millis", arrow.PrimitiveTypes.Int64, func(b *array.Int64Builder, _ int, r *rand.Rand) { b.Append(int64(r.ExpFloat64() * 40)) }),
	newCodeField("country", 2, 40), newCodeField("airport", 3, 300), newLabelField("status"),
}

// newCodeField returns a field of upper-case codes. letters is the length of a code, and distinct the number of different codes.
func newCodeField(name string, letters, distinct int) field {
	return newField(name, arrow.BinaryTypes.String, func(b *array.StringBuilder, _ int, r *rand.Rand) {
		n := r.IntN(distinct) * 7919
		b.BinaryBuilder.Append([]byte{'A' + byte(n%26), 'A' + byte(n/26%26), 'A' + byte(n/676%26)}[:letters])
	})
}

var wide = func() workload {
	w := workload{idField}
	for i := 1; i < 100; i++ {
		w = append(w, []func(string) field{newInt64Field, newSmallIntField, newFloatField, newSmallIntField, newLabelField}[i%5](fmt.Sprint("c", i)))
	}
	return w
}()

var nested = workload{
	idField,
	newField("status", &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String},
		func(b *array.BinaryDictionaryBuilder, _ int, r *rand.Rand) {
			_ = b.AppendString(statuses[r.IntN(len(statuses))])
		}),
	newField("items", arrow.ListOfNonNullable(arrow.PrimitiveTypes.Int64), func(b *array.ListBuilder, _ int, r *rand.Rand) {
		b.Append(true)
		for range r.IntN(8) {
			b.ValueBuilder().(*array.Int64Builder).Append(r.Int64N(100_000))
		}
	}),
	newField("place", arrow.StructOf(newFloatField("lat").Field, newFloatField("lon").Field, newLabelField("kind").Field), func(b *array.StructBuilder, _ int, r *rand.Rand) {
		b.Append(true)
		b.FieldBuilder(0).(*array.Float64Builder).Append(r.Float64() * 90)
		b.FieldBuilder(1).(*array.Float64Builder).Append(r.Float64() * 180)
		b.FieldBuilder(2).(*array.StringBuilder).Append(words[r.IntN(len(words))])
	}),
}

// generateBatches returns the same rows on every call, in batches of batchRows.
func (w workload) generateBatches(rows, batchRows int) []arrow.RecordBatch {
	var fields []arrow.Field
	for _, f := range w {
		fields = append(fields, f.Field)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	random := rand.New(rand.NewPCG(1, 2))
	var batches []arrow.RecordBatch
	for first := 0; first < rows; first += batchRows {
		for i, f := range w {
			for row := first; row < min(first+batchRows, rows); row++ {
				f.fill(builder.Field(i), row, random)
			}
		}
		batches = append(batches, builder.NewRecordBatch())
	}
	return batches
}
