package chsink_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/e2e"
)

func ExampleColumnType() {
	fmt.Println(chsink.ColumnType(arrow.Field{Name: "tags", Type: arrow.ListOf(arrow.BinaryTypes.String)}))
	fmt.Println(chsink.ColumnType(arrow.Field{Name: "at", Type: arrow.FixedWidthTypes.Timestamp_ms, Nullable: true}))
	// Output:
	// Array(Nullable(String)) <nil>
	// Nullable(DateTime64(3, 'UTC')) <nil>
}

func ExampleTable_Validate() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	err := chsink.Table{Name: "orders", Schema: schema, PrimaryKey: []string{"order_id"}}.Validate()
	fmt.Println(errors.Is(err, chsink.ErrInvalidTable))
	fmt.Println(err)
	// Output:
	// true
	// table "orders": invalid table declaration: PrimaryKey names "order_id", which is not a field of the schema
}

func ExampleValueErrors() {
	ctx := context.Background()
	d := startDemo(ctx)
	defer d.stop()
	panicOnError(d.sink.EnsureSchema(ctx, chsink.Table{Name: "orders", Schema: ordersSchema, Columns: map[string]chsink.Column{"id": {Type: "UInt8"}}}))
	batch := parseOrders(`[{"id": 256, "status": "new", "updated_at": 0}, {"id": 2, "status": "new", "updated_at": 0}, {"id": 3, "updated_at": 0}]`)
	defer batch.Release()

	for _, valueErr := range chsink.ValueErrors(d.sink.Write(ctx, "orders", batch)) {
		fmt.Println("invalid row", valueErr.Row, "in column", valueErr.Column)
	}
	// Output:
	// invalid row 0 in column id
	// invalid row 2 in column status
}

func TestColumnTypeMatchesServerType(t *testing.T) {
	e2e.RunOnBothProtocols(t, func(e *e2e.Env) {
		fields := []arrow.Field{
			e2e.RequiredField("a", e2e.Int32),
			e2e.NullableField("b", &arrow.Decimal128Type{Precision: 20, Scale: 4}),
			e2e.NullableField("c", &arrow.DictionaryType{IndexType: e2e.Int32, ValueType: e2e.String}),
			e2e.NullableField("d", arrow.MapOf(e2e.String, e2e.Date)),
			e2e.NullableField("e", arrow.StructOf(e2e.RequiredField("x", e2e.Bool), e2e.RequiredField("y z", e2e.TimestampMillis))),
		}
		var expected []string
		for _, field := range fields {
			column, err := chsink.ColumnType(field)
			require.NoError(e, err)
			expected = append(expected, field.Name+"|"+column)
		}
		e.Load(chsink.Table{Name: "t", Schema: e2e.NewSchema(fields...)})
		e.ExpectColumns("t", expected...)
	})
}

func TestColumnTypeUnsupportedField(t *testing.T) {
	for _, dataType := range []arrow.DataType{nil, &arrow.Decimal256Type{Precision: 76, Scale: -1}, arrow.StructOf(e2e.RequiredField("null", e2e.Bool))} {
		column, err := chsink.ColumnType(e2e.RequiredField("unsupported", dataType))
		require.ErrorIs(t, err, chsink.ErrInvalidTable)
		require.ErrorContains(t, err, `"unsupported"`)
		require.Empty(t, column)
	}
}

func TestValidateMatchesEnsureSchemaError(t *testing.T) {
	e2e.RunOnBothProtocols(t, func(e *e2e.Env) {
		schema := e2e.NewSchema(e2e.RequiredField("id", e2e.Int64))
		require.NoError(e, chsink.Table{Name: "t", Schema: schema, PrimaryKey: []string{"id"}, Mode: chsink.Merge{}}.Validate())
		for _, c := range []struct {
			table    chsink.Table
			problems []string
		}{
			{chsink.Table{}, []string{"Name is empty", "Schema has no fields"}},
			{chsink.Table{Name: "t", Schema: schema, Mode: chsink.Upsert{Version: "v"}}, []string{"PrimaryKey", `"v"`}},
			{chsink.Table{Name: "t", Schema: schema, Columns: map[string]chsink.Column{"id": {Type: "Decimal(99)"}}}, []string{"Decimal(99)"}},
		} {
			err := c.table.Validate()
			require.ErrorIs(e, err, chsink.ErrInvalidTable)
			for _, problem := range c.problems {
				require.ErrorContains(e, err, problem)
			}
			require.EqualError(e, e.Sink.EnsureSchema(e.Context(), c.table), err.Error())
		}
	})
}

func TestValueErrorsNestedErrors(t *testing.T) {
	first, second, third := &chsink.ValueError{Row: 1}, &chsink.ValueError{Row: 2}, &chsink.ValueError{Row: 3}
	other := errors.New("other")
	require.Empty(t, chsink.ValueErrors(nil))
	require.Empty(t, chsink.ValueErrors(fmt.Errorf("wrapped: %w", other)))
	require.Equal(t, []*chsink.ValueError{first, second, third},
		chsink.ValueErrors(fmt.Errorf("wrapped: %w", errors.Join(first, other, fmt.Errorf("%w and %w", second, third)))))
}

func TestValueErrorsIncludesUnprintedRows(t *testing.T) {
	e2e.RunOnBothProtocols(t, func(e *e2e.Env) {
		const rows = 25
		schema := e2e.NewSchema(e2e.RequiredField("id", e2e.Int64))
		batch := e.NewBatch(schema, `[{"id": 1}`+strings.Repeat(`, {}`, rows)+`]`)
		reader, err := array.NewRecordReader(schema, []arrow.RecordBatch{batch})
		require.NoError(e, err)
		defer reader.Release()
		_, err = e.Sink.Load(e.Context(), chsink.Table{Name: "t"}, reader)
		valueErrs := chsink.ValueErrors(err)
		require.Len(e, valueErrs, rows)
		for i, item := range valueErrs {
			require.Equal(e, []any{"t", "id", i + 1}, []any{item.Table, item.Column, item.Row})
		}
	})
}
