package chsink_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

var ordersSchema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64},
	{Name: "status", Type: arrow.BinaryTypes.String},
	{Name: "updated_at", Type: arrow.FixedWidthTypes.Timestamp_s},
}, nil)

func panicOnError(err error) {
	if err != nil {
		panic(err)
	}
}

func parseOrders(json string) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, ordersSchema, strings.NewReader(json))
	panicOnError(err)
	return batch
}

// demo is a private server and a sink that is connected to the server.
type demo struct {
	server *chtest.Server
	dsn    string
	sink   *chsink.Sink
}

func startDemo(ctx context.Context) *demo {
	server, err := chtest.NewServer(ctx, chtest.Config{})
	panicOnError(err)
	dsn := server.Database("default").NativeDSN
	sink, err := chsink.Open(ctx, dsn)
	panicOnError(err)
	return &demo{server: server, dsn: dsn, sink: sink}
}

func (d *demo) printQuery(ctx context.Context, sql string) {
	rows, err := d.server.Database("default").Query(ctx, sql+" FORMAT CSV")
	panicOnError(err)
	fmt.Println(rows)
}

func (d *demo) stop() { panicOnError(errors.Join(d.sink.Close(), d.server.Close())) }

func Example() {
	ctx := context.Background()
	d := startDemo(ctx)
	defer d.stop()
	dsn, schema := d.dsn, ordersSchema
	batch := parseOrders(`[
		{"id": 1, "status": "paid", "updated_at": "2026-09-01 12:05:00Z"},
		{"id": 1, "status": "new", "updated_at": "2026-09-01 12:00:00Z"}]`)
	defer batch.Release()

	sink, err := chsink.Open(ctx, dsn) // clickhouse://user:password@localhost:9000/analytics
	panicOnError(err)
	defer sink.Close() // aborts a run that was not committed

	panicOnError(sink.EnsureSchema(ctx, chsink.Table{
		Name:       "orders",
		Schema:     schema,
		PrimaryKey: []string{"id"},
		Mode:       chsink.Upsert{Version: "updated_at"},
	}))
	panicOnError(sink.Write(ctx, "orders", batch))
	result, err := sink.Commit(ctx)
	panicOnError(err)
	fmt.Println(result.Tables[0].Rows, "rows written")

	d.printQuery(ctx, "SELECT id, status FROM orders FINAL")
	// Output:
	// 2 rows written
	// 1,"paid"
}

func ExampleSink_Load() {
	ctx := context.Background()
	d := startDemo(ctx)
	defer d.stop()
	batch := parseOrders(`[{"id": 1, "status": "new", "updated_at": 0}]`)
	defer batch.Release()
	reader, err := array.NewRecordReader(ordersSchema, []arrow.RecordBatch{batch})
	panicOnError(err)
	defer reader.Release()

	result, err := d.sink.Load(ctx, chsink.Table{Name: "orders", Mode: chsink.Replace{}}, reader)
	panicOnError(err)
	fmt.Println(result.Tables[0].Rows, result.Tables[0].Published)
	// Output: 1 true
}

func ExampleSink_Stream() {
	ctx := context.Background()
	d := startDemo(ctx)
	defer d.stop()
	table := chsink.Table{Name: "orders", Schema: ordersSchema}
	batch := parseOrders(`[{"id": 1, "status": "new", "updated_at": 0}]`)
	defer batch.Release()

	stream, err := d.sink.Stream(ctx, "orders-consumer", table)
	panicOnError(err)
	panicOnError(stream.Write(ctx, "orders", batch))
	_, err = stream.Commit(ctx, "offset 1")
	panicOnError(err)
	panicOnError(stream.Write(ctx, "orders", batch)) // the process crashes before the next Commit

	restarted, err := d.sink.Stream(ctx, "orders-consumer", table)
	panicOnError(err)
	fmt.Println("resume after", restarted.Position())
	d.printQuery(ctx, "SELECT count() FROM orders")
	// Output:
	// resume after offset 1
	// 1
}

func ExampleValueError() {
	ctx := context.Background()
	d := startDemo(ctx)
	defer d.stop()
	sink := d.sink
	panicOnError(sink.EnsureSchema(ctx, chsink.Table{Name: "orders", Schema: ordersSchema}))
	batch := parseOrders(`[{"id": 1, "updated_at": 0}, {"id": 2, "status": "new", "updated_at": 0}, {"status": "new", "updated_at": 0}]`)
	defer batch.Release()

	var joined interface{ Unwrap() []error }
	if err := sink.Write(ctx, "orders", batch); errors.As(err, &joined) {
		for _, item := range joined.Unwrap() {
			if valueErr, ok := errors.AsType[*chsink.ValueError](item); ok {
				fmt.Println("invalid row", valueErr.Row, "in column", valueErr.Column)
			}
		}
	}
	// Output:
	// invalid row 0 in column status
	// invalid row 2 in column id
}

func ExampleSink_Plan() {
	ctx := context.Background()
	d := startDemo(ctx)
	defer d.stop()
	sink := d.sink

	plan, err := sink.Plan(ctx, chsink.Table{
		Name:       "orders",
		Schema:     ordersSchema,
		PrimaryKey: []string{"id"},
		Layout:     chsink.Layout{PartitionBy: "toYYYYMM(updated_at)"},
		Columns:    map[string]chsink.Column{"status": {Type: "LowCardinality(String)"}},
	})
	panicOnError(err)
	fmt.Print(plan)
	// Output:
	// CREATE TABLE IF NOT EXISTS `default`.`orders` (`id` Int64, `status` LowCardinality(String), `updated_at` DateTime64(0, 'UTC')) ENGINE = MergeTree PARTITION BY toYYYYMM(updated_at) ORDER BY `id` SETTINGS non_replicated_deduplication_window = 10000;
}

func ExampleParseMode() {
	mode, err := chsink.ParseMode("upsert", map[string]string{"version": "updated_at"})
	panicOnError(err)
	fmt.Printf("%#v\n", mode)
	// Output: chsink.Upsert{Version:"updated_at", Deleted:""}
}

func ExampleSink_Materialize() {
	ctx := context.Background()
	d := startDemo(ctx)
	defer d.stop()
	counts := chsink.Table{Name: "counts", Mode: chsink.Replace{}, Columns: map[string]chsink.Column{"n": {Type: "UInt8"}}}

	_, err := d.sink.Materialize(ctx, counts, "SELECT count() AS n FROM numbers(200)")
	panicOnError(err)
	_, err = d.sink.Materialize(ctx, counts, "SELECT count() AS n FROM numbers(300)")
	if valueErr, ok := errors.AsType[*chsink.ValueError](err); ok {
		fmt.Println("invalid row", valueErr.Row, "in column", valueErr.Column)
	}

	d.printQuery(ctx, "SELECT n FROM counts")
	// Output:
	// invalid row 0 in column n
	// 200
}
