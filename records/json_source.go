package records

import (
	"bytes"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/jsonrows"
)

// jsonSource builds batches from the sampled rows and then from the remaining input.
type jsonSource struct {
	options
	sampledRows []rowText // read from the input but not yet in a batch
	input       jsonrows.Splitter
	inputEnded  bool
	row         jsonrows.Row
	builder     *jsonrows.Builder

	lines   []int
	stopErr error // the error that follows the rows of the current batch; io.EOF at the normal end
}

type rowText struct {
	text []byte
	line int
}

func (r *jsonSource) nextBatch() (arrow.RecordBatch, error) {
	r.lines = r.lines[:0]
	for r.stopErr == nil && len(r.lines) < r.batchRows && !r.builder.IsFull() {
		r.stopErr = r.readRow()
	}
	switch {
	case len(r.lines) > 0:
		return r.builder.BuildBatch(), nil
	case r.stopErr == io.EOF: //nolint:errorlint // a read error may wrap io.EOF
		return nil, nil
	}
	return nil, r.stopErr
}

func (r *jsonSource) close() { r.builder.Release() }

func (r *jsonSource) readRow() error {
	next, err := r.readText()
	if err != nil {
		return err
	}
	if err = r.row.Parse(next.text); err == nil {
		err = r.builder.AppendRow(&r.row)
	}
	if err == nil {
		r.lines = append(r.lines, next.line)
		return nil
	}
	lineErr := &LineError{Line: next.line, Text: bytes.Clone(next.text), Err: err}
	if r.onBadLine == nil {
		return lineErr
	}
	if err = r.onBadLine(lineErr); err == nil || errors.Is(err, lineErr) {
		return err
	}
	return &LineError{Line: lineErr.Line, Text: lineErr.Text, Err: err}
}

func (r *jsonSource) readText() (next rowText, err error) {
	if len(r.sampledRows) > 0 {
		next, r.sampledRows[0], r.sampledRows = r.sampledRows[0], rowText{}, r.sampledRows[1:]
		return next, nil
	}
	if r.inputEnded {
		return next, io.EOF
	}
	next.text, next.line, err = r.input.Next()
	if err != nil && err != io.EOF { //nolint:errorlint // a read error may wrap io.EOF
		err = &LineError{Line: next.line, Err: err}
	}
	return next, err
}
