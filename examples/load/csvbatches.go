package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chsink/chsink"
)

// csvReader reads CSV as batches of strings, which the sink converts to the column types.
type csvReader struct {
	array.RecordReader
	parser      *csvParser
	columnTypes []columnType            // column type of each field; set before the first batch
	onReject    func(rejectedRow) error // receives invalid rows; if nil, an invalid row is an error
	nextRow     []string                // first row of the next batch; nil at the end of the input
	lineNumbers []int                   // line number of each row of the current batch
	rawRows     [][]string              // unconverted rows of the current batch; collected only if onReject is set
}

func openCSV(in io.Reader, d csvDialect) (*csvReader, error) {
	parser, err := readHeader(in, d)
	if err != nil {
		return nil, err
	}
	// Read the first row now: only its field count reveals that the header is a title, and no table may be created from a title.
	row, err := parser.readRow()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r := &csvReader{parser: parser, columnTypes: make([]columnType, len(parser.columnNames)), nextRow: row}
	r.setFieldNames(parser.columnNames)
	return r, nil
}

// setFieldNames rebuilds the schema with the field names in names. Call it before reading the first batch.
func (r *csvReader) setFieldNames(names []string) {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true}
	}
	if r.RecordReader != nil {
		r.Release()
	}
	schema := arrow.NewSchema(fields, nil)
	r.RecordReader = array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		defer b.Release()
		for r.nextRow != nil {
			if err := r.fillBatch(b); err != nil {
				yield(nil, err)
				return
			}
			if !yield(b.NewRecordBatch(), nil) {
				return
			}
		}
	})
}

func (r *csvReader) fillBatch(b *array.RecordBuilder) error {
	r.lineNumbers, r.rawRows = r.lineNumbers[:0], r.rawRows[:0]
	texts := make([]string, len(r.columnTypes))
	endOffset := r.parser.recordReader.InputOffset() + maxRecordBytes
	for r.nextRow != nil && len(r.lineNumbers) < chsink.PreferredBatchRows && r.parser.recordReader.InputOffset() < endOffset {
		if err := r.appendRow(b, r.nextRow, texts); err != nil {
			return err
		}
		if err := r.readNextRow(); err != nil {
			return err
		}
	}
	return nil
}

// appendRow appends row to b. It normalizes all fields into texts first, so that an invalid row appends nothing.
func (r *csvReader) appendRow(b *array.RecordBuilder, row, texts []string) (err error) {
	for i, field := range row {
		if r.parser.isNull(field, r.columnTypes[i]) {
			continue
		}
		if texts[i], err = r.parser.normalizeField(field, r.columnTypes[i], r.parser.separator); err != nil {
			name := r.Schema().Field(i).Name
			if r.onReject == nil {
				return r.parser.errorf("column %q: %v", name, err)
			}
			return r.onReject(rejectedRow{Line: r.parser.recordLine, Column: name, Cause: err.Error(), Fields: row})
		}
	}
	for i, field := range row {
		if r.parser.isNull(field, r.columnTypes[i]) {
			b.Field(i).AppendNull()
		} else {
			b.Field(i).(*array.StringBuilder).Append(texts[i])
		}
	}
	r.lineNumbers = append(r.lineNumbers, r.parser.recordLine)
	if r.onReject != nil {
		r.rawRows = append(r.rawRows, row)
	}
	return nil
}

// readNextRow sets r.nextRow to the next row that matches the header, and passes the other records to r.onReject.
func (r *csvReader) readNextRow() (err error) {
	for {
		r.nextRow, err = r.parser.readRow()
		switch {
		case err == nil || errors.Is(err, io.EOF):
			return nil
		case r.nextRow == nil || r.onReject == nil:
			return err
		}
		if err := r.onReject(rejectedRow{Line: r.parser.recordLine, Cause: errors.Unwrap(err).Error(), Fields: r.nextRow}); err != nil {
			return err
		}
	}
}

// describeValueError wraps the cause of valueErr with the line number and a hint that names a flag.
func (r *csvReader) describeValueError(valueErr *chsink.ValueError) error {
	i := r.Schema().FieldIndices(valueErr.Column)[0]
	text := r.RecordBatch().Column(i).(*array.String).Value(valueErr.Row)
	return fmt.Errorf("line %d: column %q: %w%s", r.lineNumbers[valueErr.Row], valueErr.Column, valueErr.Err, buildFlagHint(valueErr.Column, text, r.columnTypes[i]))
}
