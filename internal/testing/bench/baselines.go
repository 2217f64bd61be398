//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"
)

// noHashing disables deduplication. The baselines send no token, so the server would otherwise hash their rows.
const noHashing = " SETTINGS deduplicate_insert = 'disable'"

// newDriverMethod returns a method that sends each batch as one INSERT through clickhouse-go.
func (b *bench) newDriverMethod(name string, batches []arrow.RecordBatch, fill func(driver.Batch, []columnAccessor, int) error) method {
	return method{name: name, load: func(ctx context.Context) error {
		return insertBatches(ctx, b.db.NativeDSN, batches, func(insert driver.Batch, batch arrow.RecordBatch) error {
			var columns []columnAccessor
			for _, a := range batch.Columns() {
				columns = append(columns, newColumnAccessor(a))
			}
			return fill(insert, columns, int(batch.NumRows()))
		})
	}}
}

func insertBatches[Rows any](ctx context.Context, dsn string, batches []Rows, fill func(driver.Batch, Rows) error) error {
	options, err := clickhouse.ParseDSN(dsn + "?deduplicate_insert=disable&async_insert=0")
	if err != nil {
		return err
	}
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for _, batch := range batches {
		insert, err := conn.PrepareBatch(ctx, "INSERT INTO t")
		if err != nil {
			return err
		}
		if err := errors.Join(fill(insert, batch), insert.Send()); err != nil {
			return err
		}
	}
	return nil
}

func appendRows(insert driver.Batch, columns []columnAccessor, rows int) error {
	row := make([]any, len(columns))
	for i := range rows {
		for c := range columns {
			row[c] = columns[c].valueAt(i)
		}
		if err := insert.Append(row...); err != nil {
			return err
		}
	}
	return nil
}

func appendColumns(insert driver.Batch, columns []columnAccessor, _ int) error {
	for c := range columns {
		if err := insert.Column(c).Append(columns[c].allValues()); err != nil {
			return err
		}
	}
	return nil
}

// columnAccessor returns a column's values in the forms that the driver accepts.
type columnAccessor struct {
	valueAt   func(i int) any
	allValues func() any
}

func newColumnAccessor(a arrow.Array) columnAccessor {
	switch a := a.(type) {
	case *array.Int64:
		return newAccessor(a, a.Value, a.Int64Values())
	case *array.Int32:
		return newAccessor(a, a.Value, a.Int32Values())
	case *array.Float64:
		return newAccessor(a, a.Value, a.Float64Values())
	case *array.Boolean:
		return newAccessor(a, a.Value, nil)
	case *array.String:
		return newAccessor(a, a.Value, nil)
	case *array.Decimal128:
		return newConvertingAccessor(a, a.Value, func(v decimal128.Num) decimal.Decimal { return decimal.New(int64(v.LowBits()), -2) })
	case *array.Date32:
		return newConvertingAccessor(a, a.Value, arrow.Date32.ToTime)
	case *array.Timestamp:
		return newConvertingAccessor(a, a.Value, func(v arrow.Timestamp) time.Time { return time.UnixMicro(int64(v)) })
	case *array.Dictionary:
		return newConvertingAccessor(a, a.GetValueIndex, a.Dictionary().(*array.String).Value)
	case *array.List:
		values, offsets := a.ListValues().(*array.Int64).Int64Values(), a.Offsets()
		return newAccessor(a, func(i int) []int64 { return values[offsets[i]:offsets[i+1]] }, nil)
	case *array.Struct:
		lat, lon, kind := a.Field(0).(*array.Float64), a.Field(1).(*array.Float64), a.Field(2).(*array.String)
		return newAccessor(a, func(i int) []any { return []any{lat.Value(i), lon.Value(i), kind.Value(i)} }, nil)
	}
	panic("no workload has " + a.DataType().String())
}

func newConvertingAccessor[From, To any](a arrow.Array, value func(int) From, convert func(From) To) columnAccessor {
	return newAccessor(a, func(i int) To { return convert(value(i)) }, nil)
}

// newAccessor uses values as the whole column, unless values is nil.
func newAccessor[T any](a arrow.Array, value func(int) T, values []T) columnAccessor {
	valueAt := func(i int) any {
		if a.IsNull(i) {
			return nil
		}
		return value(i)
	}
	return columnAccessor{valueAt: valueAt, allValues: func() any {
		if values == nil {
			values = make([]T, a.Len())
			for i := range values {
				values[i] = value(i)
			}
		}
		if a.NullN() == 0 {
			return values
		}
		pointers := make([]*T, a.Len())
		for i := range pointers {
			if a.IsValid(i) {
				pointers[i] = &values[i]
			}
		}
		return pointers
	}}
}

// postArrow streams the batches as Arrow IPC, half of them on each of two connections.
func (b *bench) postArrow(ctx context.Context, table string, batches []arrow.RecordBatch) error {
	target := b.db.HTTPDSN[:len(b.db.HTTPDSN)-len(b.db.Name)] + "?query=" + url.QueryEscape("INSERT INTO "+table+noHashing+" FORMAT ArrowStream")
	var group errgroup.Group
	for half := range slices.Chunk(batches, (len(batches)+1)/2) {
		body, pipe := io.Pipe()
		go func() {
			w := ipc.NewWriter(pipe, ipc.WithSchema(half[0].Schema()))
			var err error
			for i := 0; i < len(half) && err == nil; i++ {
				err = w.Write(half[i])
			}
			pipe.CloseWithError(errors.Join(err, w.Close()))
		}()
		group.Go(func() error { return postRequest(ctx, target, body) })
	}
	return group.Wait()
}

func postRequest(ctx context.Context, target string, body io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, body)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	responseBody, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, responseBody)
	}
	return err
}

// newBaselineMethods returns the other ways to load batches. The last method measures the server's own limit.
func (b *bench) newBaselineMethods(batches []arrow.RecordBatch) []method {
	return []method{
		b.newDriverMethod("clickhouse-go, row Append", batches, appendRows),
		b.newDriverMethod("clickhouse-go, column Append", batches, appendColumns),
		{name: "ArrowStream, two connections", load: func(ctx context.Context) error { return b.postArrow(ctx, "t", batches) }},
		{name: "floor: INSERT SELECT from memory", load: func(ctx context.Context) error {
			return b.exec(ctx, "INSERT INTO t SELECT * FROM reference"+noHashing+", max_threads = 2, max_insert_threads = 2")
		}},
	}
}
