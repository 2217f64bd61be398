// Package usertest is an example of application code. Its test shows how to test such code on a real ClickHouse with chtest.
package usertest

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chsink/chsink"
)

var prices = chsink.Table{
	Name: "prices",
	Schema: arrow.NewSchema([]arrow.Field{
		{Name: "product", Type: arrow.BinaryTypes.String},
		{Name: "cents", Type: arrow.PrimitiveTypes.Int64},
	}, nil),
	PrimaryKey: []string{"product"},
	Mode:       chsink.Merge{},
	Columns:    map[string]chsink.Column{"cents": {Type: "UInt32"}},
}

// SavePrices stores cents, the price of each product, in one atomic commit.
func SavePrices(ctx context.Context, dsn string, cents map[string]int64) error {
	rows := array.NewRecordBuilder(memory.DefaultAllocator, prices.Schema)
	defer rows.Release()
	for product, price := range cents {
		rows.Field(0).(*array.StringBuilder).Append(product)
		rows.Field(1).(*array.Int64Builder).Append(price)
	}
	batch := rows.NewRecordBatch()
	defer batch.Release()

	sink, err := chsink.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer sink.Close()
	if err := sink.EnsureSchema(ctx, prices); err != nil {
		return err
	}
	if err := sink.Write(ctx, prices.Name, batch); err != nil {
		return err
	}
	_, err = sink.Commit(ctx)
	return err
}
