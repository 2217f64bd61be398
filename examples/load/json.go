package main

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/records"
)

var (
	// No valid CSV matches jsonStartPattern, because an unquoted field cannot contain a quote.
	jsonStartPattern        = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)
	jsonPartialStartPattern = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*)?$`)
)

// isJSON reports whether the input is JSON, by the extension of path or the first bytes of in. It peeks one byte at a time,
// so that it does not block on a slow pipe.
func isJSON(path string, in *bufio.Reader) bool {
	if slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path))) {
		return true
	}
	for n := 1; ; n++ {
		head, err := in.Peek(n)
		// Reduce UTF-8 or UTF-16 to its ASCII characters, without a BOM.
		start := strings.TrimPrefix(strings.ToValidUTF8(strings.ReplaceAll(string(head), "\x00", ""), ""), "\ufeff")
		if err != nil || !jsonPartialStartPattern.MatchString(start) {
			return jsonStartPattern.MatchString(start)
		}
	}
}

// jsonReader reads JSON as batches. Its RecordReader is nil until openReader is called with the table's column types.
type jsonReader struct {
	array.RecordReader
	input            io.Reader
	sampleRows       int
	skipsInvalidRows bool
	onReject         func(rejectedRow) error // set before the first batch, if skipsInvalidRows
	columnTypes      map[string]columnType   // declared column types; the types of other keys are inferred
}

func (r *jsonReader) openReader(types map[string]columnType) (err error) {
	fields := map[string]arrow.DataType{}
	for name, column := range types {
		// A mode's deleted column needs an Arrow bool, which is inferred from the sample.
		if field := mapToArrowType(column); field != nil && column.stripWrappers() != "Bool" {
			fields[name] = field
		}
	}
	readerOptions := []records.Option{records.WithBatchRows(chsink.PreferredBatchRows), records.WithSampleRows(r.sampleRows), records.WithFieldTypes(fields)}
	if r.skipsInvalidRows {
		readerOptions = append(readerOptions, records.WithBadLines(func(lineErr *records.LineError) error {
			return r.onReject(newRejectedJSONRow(lineErr.Line, lineErr.Err, lineErr.Text))
		}))
	}
	r.columnTypes = types
	r.RecordReader, err = records.JSON(r.input, nil, readerOptions...)
	return err
}

func (r *jsonReader) Release() {
	if r.RecordReader != nil {
		r.RecordReader.Release()
	}
}

func (r *jsonReader) getLineNumber(row int) int { return records.Lines(r.RecordReader)[row] }

// describeValueError wraps the cause of valueErr with the line number and a hint that names a flag.
func (r *jsonReader) describeValueError(valueErr *chsink.ValueError) error {
	var hint string
	column, known := r.columnTypes[valueErr.Column]
	if indices := r.Schema().FieldIndices(valueErr.Column); known && len(indices) > 0 && !column.isContainer() && r.RecordBatch().Column(indices[0]).IsNull(valueErr.Row) {
		hint = fmt.Sprintf("\nThe value is null or missing. Unless the key or the mode requires a value, -column %q allows NULL.", valueErr.Column+":"+string(column.addNullable()))
	}
	return fmt.Errorf("line %d: column %q: %w%s", r.getLineNumber(valueErr.Row), valueErr.Column, valueErr.Err, hint)
}
