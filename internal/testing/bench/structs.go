//go:build unix

package main

import (
	"context"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/shopspring/decimal"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/records"
)

const structsInBatch = 100_000

// order is a row of the orders workload.
type order struct {
	ID       int64           `ch:"id"`
	Customer int64           `ch:"customer"`
	Quantity int32           `ch:"quantity"`
	Price    decimal.Decimal `ch:"price" chsink:"precision=18,scale=2"`
	Discount *float64        `ch:"discount"`
	Paid     bool            `ch:"paid"`
	Day      time.Time       `ch:"day" chsink:"unit=day"`
	At       time.Time       `ch:"at" chsink:"unit=us"`
	Status   string          `ch:"status"`
	Note     *string         `ch:"note"`
}

// runStructsSuite starts each method from the same slice of structs, so the time includes the conversion to Arrow.
func (b *bench) runStructsSuite(ctx context.Context) error {
	batches := orders.generateBatches(b.rowCount, chsink.PreferredBatchRows)
	rows := convertToOrders(batches)
	_, err := b.compareAndPrint(ctx, batches,
		newReaderMethod("records.Reader", b.db.NativeDSN, rows), newReaderMethod("records.Reader, HTTP", b.db.HTTPDSN, rows),
		newBatchMethod("records.Batch", b.db.NativeDSN, rows), b.newAppendStructMethod("clickhouse-go, AppendStruct", rows))
	return err
}

func convertToOrders(batches []arrow.RecordBatch) (rows []order) {
	for _, batch := range batches {
		var c []func(int) any
		for _, a := range batch.Columns() {
			c = append(c, newColumnAccessor(a).valueAt)
		}
		for i := range int(batch.NumRows()) {
			rows = append(rows, order{
				c[0](i).(int64), c[1](i).(int64), c[2](i).(int32), c[3](i).(decimal.Decimal), toPointer[float64](c[4](i)),
				c[5](i).(bool), c[6](i).(time.Time), c[7](i).(time.Time), c[8](i).(string), toPointer[string](c[9](i)),
			})
		}
	}
	return rows
}

func toPointer[T any](cell any) *T {
	if cell == nil {
		return nil
	}
	return new(cell.(T))
}

func newReaderMethod(name, dsn string, rows []order) method {
	return method{name: name, load: func(ctx context.Context) error {
		reader, err := records.Reader(func(yield func(order, error) bool) {
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
		})
		if err != nil {
			return err
		}
		defer reader.Release()
		return runAndCommit(ctx, dsn, func(sink *chsink.Sink) error {
			_, err := sink.Load(ctx, newTable("t", nil, nil), reader)
			return err
		})
	}}
}

func newBatchMethod(name, dsn string, rows []order) method {
	return method{name: name, load: func(ctx context.Context) error {
		schema, err := records.Schema[order]()
		if err != nil {
			return err
		}
		return runAndCommit(ctx, dsn, func(sink *chsink.Sink) error {
			if err := sink.EnsureSchema(ctx, newTable("t", schema, nil)); err != nil {
				return err
			}
			for chunk := range slices.Chunk(rows, structsInBatch) {
				batch, err := records.Batch(chunk)
				if err != nil {
					return err
				}
				err = sink.Write(ctx, "t", batch)
				if batch.Release(); err != nil {
					return err
				}
			}
			return nil
		})
	}}
}

func (b *bench) newAppendStructMethod(name string, rows []order) method {
	return method{name: name, load: func(ctx context.Context) error {
		return insertBatches(ctx, b.db.NativeDSN, slices.Collect(slices.Chunk(rows, structsInBatch)), func(insert driver.Batch, chunk []order) error {
			for i := range chunk {
				if err := insert.AppendStruct(&chunk[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}}
}
