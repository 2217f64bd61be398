package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chsink/chsink"
)

const maxBatchBytes = 16 << 20

// sourceRow is one source row, from a full copy or from the write-ahead log (WAL).
type sourceRow struct {
	values           [][]byte // PostgreSQL's text; nil is NULL
	deleted          bool
	unchangedColumns []string
}

// writeFunc is the Write method of a stream or of a sink.
type writeFunc func(ctx context.Context, table string, rows arrow.RecordBatch) error

// rowBatch collects one table's rows, and writes them whenever it reaches PreferredBatchRows or maxBatchBytes.
type rowBatch struct {
	write     writeFunc
	tableName string
	columns   []column
	typeMap   *pgtype.Map
	builder   *array.RecordBuilder
	byteCount int
}

// newRowBatch returns an empty batch for table. The schema of table has one field per element of columns, followed with -slot
// by deletedField and unchangedField.
func newRowBatch(table chsink.Table, columns []column, write writeFunc) *rowBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, table.Schema)
	return &rowBatch{write: write, tableName: table.Name, columns: columns, typeMap: pgtype.NewMap(), builder: builder}
}

// startRun declares the table for a run of the sink, and returns a batch that writes to that run.
func startRun(ctx context.Context, sink *chsink.Sink, table chsink.Table, columns []column) (*rowBatch, error) {
	write := func(ctx context.Context, name string, rows arrow.RecordBatch) error {
		return sink.Write(ctx, name, rows)
	}
	return newRowBatch(table, columns, write), sink.EnsureSchema(ctx, table)
}

func (b *rowBatch) appendRow(ctx context.Context, r sourceRow) error {
	for i, text := range r.values {
		value, err := decodeValue(b.typeMap, b.columns[i].TypeOID, text)
		if err != nil {
			return fmt.Errorf("%s, column %q: %w", quoteIdentifier(b.tableName), b.columns[i].Name, err)
		}
		appendValue(b.builder.Field(i), value)
		b.byteCount += len(text)
	}
	if changeFields := b.builder.Fields()[len(b.columns):]; len(changeFields) > 0 {
		appendValue(changeFields[0], r.deleted)
		unchanged := changeFields[1].(*array.ListBuilder)
		unchanged.Append(true)
		for _, name := range r.unchangedColumns {
			appendValue(unchanged.ValueBuilder(), name)
		}
	}
	if b.builder.Field(0).Len() < chsink.PreferredBatchRows && b.byteCount < maxBatchBytes {
		return nil
	}
	return b.flush(ctx)
}

// writeQuery writes all rows of a query that selects the batch's columns, and returns the row count.
func (b *rowBatch) writeQuery(ctx context.Context, pg *pgx.Conn, query string, args ...any) (rowCount int64, err error) {
	// QueryExecModeExec returns text, as the WAL does, and prepares no statement that a changed column would invalidate.
	rows, _ := pg.Query(ctx, query, append([]any{pgx.QueryExecModeExec}, args...)...) // rows.Err returns the error
	defer rows.Close()
	for rows.Next() {
		if err := b.appendRow(ctx, sourceRow{values: rows.RawValues()}); err != nil {
			return 0, err
		}
	}
	if err := rows.Err(); err != nil {
		return 0, fmt.Errorf("read from PostgreSQL: %w", err)
	}
	return rows.CommandTag().RowsAffected(), b.flush(ctx)
}

func (b *rowBatch) takeRecordBatch() arrow.RecordBatch {
	b.byteCount = 0
	return b.builder.NewRecordBatch()
}

func (b *rowBatch) flush(ctx context.Context) error {
	rows := b.takeRecordBatch()
	defer rows.Release()
	if rows.NumRows() == 0 {
		return nil
	}
	err := b.write(ctx, b.tableName, rows)
	if invalid := chsink.ValueErrors(err); len(invalid) > 0 {
		return fmt.Errorf("%w\nthe first invalid row has the key (%s); correct the row and use -full, or use -clamp for a date or timestamp that is out of range",
			err, b.formatKey(rows, invalid[0].Row))
	}
	return err
}

func (b *rowBatch) formatKey(rows arrow.RecordBatch, rowIndex int) string {
	var values []string
	for i, c := range b.columns {
		if c.IsKey {
			values = append(values, rows.Column(i).ValueStr(rowIndex))
		}
	}
	return strings.Join(values, ", ")
}
