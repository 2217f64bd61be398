package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chsink/chsink/internal/jsonrows"
)

const (
	jsonSampleBytes = 256 << 20
	jsonRowOverhead = 64 // the memory of a sampled row in addition to its text
)

// LineError reports unreadable JSON input, or a row that does not match the schema.
type LineError struct {
	Line int    // one-based: the start of the row, or the position of a syntax error in an array
	Text []byte // a copy of the row's text; nil if the end of the row is unknown
	Err  error  // the cause and the hint
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// Unwrap returns the cause.
func (e *LineError) Unwrap() error { return e.Err }

// JSON streams JSON lines, or one array of objects, as batches. If schema is nil, JSON reads the first rows and infers a schema before it
// returns. Numbers stay exact. For a row that does not match the schema or has an unknown key, the reader yields the preceding rows, and
// then its Err method returns a [*LineError]. The caller releases the reader, which does not close r.
//
// docs/json.md lists the types and the limits.
func JSON(r io.Reader, schema *arrow.Schema, opts ...Option) (array.RecordReader, error) {
	o, err := applyOptions(opts)
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, errors.New("JSON: r is nil; pass an io.Reader")
	}
	source, inferred := &jsonSource{options: o}, schema == nil
	source.input, err = jsonrows.NewSplitter(r)
	if err != nil {
		return nil, err
	}
	if inferred {
		if schema, err = source.inferSchema(); err != nil {
			return nil, err
		}
	}
	source.builder, err = jsonrows.NewBuilder(schema, inferred)
	if err != nil {
		return nil, err
	}
	rows := newReader(schema, source)
	if o.onBadLine != nil {
		source.onBadLine = func(lineErr *LineError) error { rows.skippedRowCount++; return o.onBadLine(lineErr) }
	}
	return rows, nil
}

// Lines returns the line number at which each row of the current batch starts, or nil if [JSON] did not create rows. Use the result to map
// the Row of a chsink.ValueError to an input line. It is valid until the next call of Next.
func Lines(rows array.RecordReader) []int {
	if r, ok := rows.(*reader); ok {
		if source, ok := r.source.(*jsonSource); ok {
			return source.lines
		}
	}
	return nil
}

// inferSchema retains the rows that it reads, including invalid rows, so that the handler receives all invalid rows in order.
func (r *jsonSource) inferSchema() (*arrow.Schema, error) {
	sample := jsonrows.Sample{Types: r.fieldTypes}
	var firstErr error
	for rows, size := 0, 0; rows < r.sampleRows && size < jsonSampleBytes; {
		text, line, err := r.input.Next()
		if err == io.EOF { //nolint:errorlint // a read error may wrap io.EOF
			r.inputEnded = true
			break
		} else if err != nil {
			return nil, &LineError{Line: line, Err: err}
		}
		text, size = bytes.Clone(text), size+len(text)+jsonRowOverhead
		r.sampledRows = append(r.sampledRows, rowText{text, line})
		if err := r.row.Parse(text); err != nil {
			if firstErr == nil {
				firstErr = &LineError{Line: line, Text: text, Err: err}
			}
			if r.onBadLine == nil {
				return nil, firstErr
			}
			continue
		}
		if err := sample.AddRow(&r.row); err != nil {
			return nil, &LineError{Line: line, Text: text, Err: err}
		}
		rows++
	}
	schema, err := sample.InferSchema()
	if err != nil {
		return nil, errors.Join(err, firstErr)
	}
	return schema, nil
}
