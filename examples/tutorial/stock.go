package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/examples/retry"
)

var stock = chsink.Table{
	Name: "stock",
	Schema: arrow.NewSchema([]arrow.Field{
		{Name: "product", Type: arrow.BinaryTypes.String},
		{Name: "units", Type: arrow.PrimitiveTypes.Int64},
	}, nil),
	PrimaryKey: []string{"product"},
	Mode:       chsink.Merge{},
	Columns:    map[string]chsink.Column{"units": {Type: "UInt16"}},
}

func writeStock(ctx context.Context, sink *chsink.Sink, rows string) error {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, stock.Schema, strings.NewReader(rows))
	if err != nil {
		return err
	}
	defer batch.Release()

	if err := sink.EnsureSchema(ctx, stock); err != nil {
		return err
	}
	return sink.Write(ctx, stock.Name, batch)
}

func loadInitialStock(ctx context.Context, sink *chsink.Sink) error {
	if err := writeStock(ctx, sink, `[{"product": "tea", "units": 40}, {"product": "cake", "units": 12}]`); err != nil {
		return err
	}
	result, err := sink.Commit(ctx)
	if err != nil {
		return err
	}
	fmt.Println(result.Tables[0].Rows, "rows written")
	return nil
}

func updateStock(ctx context.Context, sink *chsink.Sink) error {
	if err := writeStock(ctx, sink, `[{"product": "tea", "units": 35}, {"product": "jam", "units": 8}]`); err != nil {
		return err
	}
	_, err := sink.Commit(ctx)
	return err
}

func writeBadRow(ctx context.Context, sink *chsink.Sink) error {
	err := writeStock(ctx, sink, `[{"product": "tea", "units": 30}, {"product": "jam", "units": -1}]`)
	valueErrors := chsink.ValueErrors(err)
	if len(valueErrors) == 0 {
		return err
	}
	for _, valueErr := range valueErrors {
		fmt.Printf("row %d, column %s: %v\n", valueErr.Row, valueErr.Column, valueErr.Err)
	}
	return sink.Abort(ctx)
}

func saveStock(ctx context.Context, sink *chsink.Sink, rows string) error {
	return retry.Run(ctx, sink, 5*time.Second, func(run *chsink.Sink) error {
		return writeStock(ctx, run, rows)
	})
}

func updateStockWithRetries(ctx context.Context, sink *chsink.Sink) error {
	return saveStock(ctx, sink, `[{"product": "cake", "units": 0}]`)
}
