package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chsink/chsink"
)

// rejectedRow is one JSON line of the -rejects file.
type rejectedRow struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Row    *int64 `json:"row,omitempty"`
	Column string `json:"column,omitempty"`
	Cause  string `json:"cause"`

	Fields []string                   `json:"fields,omitempty"`
	Values map[string]json.RawMessage `json:"values,omitempty"`
	Text   string                     `json:"text,omitempty"`
	Base64 []byte                     `json:"base64,omitempty"`
}

func newRejectedJSONRow(line int, cause error, text []byte) rejectedRow {
	if utf8.Valid(text) {
		return rejectedRow{Line: line, Cause: cause.Error(), Text: string(text)}
	}
	return rejectedRow{Line: line, Cause: cause.Error(), Base64: text}
}

// rejectFile is the -rejects file. It is unbuffered, so that a failed write stops the load before the batch's valid rows are stored.
type rejectFile struct {
	*os.File
	rowCount int
}

// ownerOnlyMode is the permission mode of the -rejects file, which holds row values.
const ownerOnlyMode = 0o600

// openRejectFile opens path for appending, and returns an error if the file is not empty: the file may be an input, or hold
// the only copy of an earlier load's rejected rows.
func openRejectFile(path string) (*rejectFile, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return nil, fmt.Errorf("-rejects: %s is not empty: remove it, or name a new file", path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, ownerOnlyMode)
	if err != nil {
		return nil, fmt.Errorf("-rejects: %w", err)
	}
	// OpenFile does not change the permissions of an existing file. A pipe or a terminal keeps its permissions.
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() && info.Mode().Perm()&^ownerOnlyMode != 0 {
		err = file.Chmod(ownerOnlyMode)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("-rejects: make the file private: %w; name a new file", err), file.Close())
	}
	return &rejectFile{File: file}, nil
}

func (f *rejectFile) formatSummary() string {
	return fmt.Sprintf("Rejected rows: %d. They are not in the table, and were written to %s.", f.rowCount, f.Name())
}

// registerRejectHandlers makes reader write its invalid rows to f, and returns a Table.OnReject callback that does the same for the sink.
// rowsBefore counts the rows of the batches before the current batch.
func (f *rejectFile) registerRejectHandlers(name string, reader array.RecordReader, rowsBefore *int64) func(context.Context, arrow.RecordBatch, []*chsink.ValueError) error {
	encoder := json.NewEncoder(f)
	encoder.SetEscapeHTML(false)
	writeRow := func(row rejectedRow) error {
		row.File, row.Cause = name, replaceOptionNames(row.Cause)
		if err := encoder.Encode(row); err != nil {
			return fmt.Errorf("-rejects: %w", err)
		}
		f.rowCount++
		return nil
	}
	switch reader := reader.(type) {
	case *csvReader:
		reader.onReject = writeRow
	case *jsonReader:
		reader.onReject = writeRow
	}
	return func(_ context.Context, rows arrow.RecordBatch, causes []*chsink.ValueError) error {
		for i, valueErr := range causes {
			row := rejectedRow{Column: valueErr.Column, Cause: valueErr.Err.Error()}
			switch reader := reader.(type) {
			case *csvReader:
				row.Line, row.Fields = reader.lineNumbers[valueErr.Row], reader.rawRows[valueErr.Row]
			case *jsonReader:
				row.Line, row.Values = reader.getLineNumber(valueErr.Row), marshalRow(rows, i)
			default:
				row.Row, row.Values = new(*rowsBefore+int64(valueErr.Row)), marshalRow(rows, i)
			}
			if err := writeRow(row); err != nil {
				return err
			}
		}
		return nil
	}
}

func marshalRow(rows arrow.RecordBatch, row int) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for i, column := range rows.Columns() {
		cell := array.NewSlice(column, int64(row), int64(row+1))
		value, err := marshalCell(cell)
		if err != nil {
			value, _ = json.Marshal(cell.String())
		}
		values[rows.ColumnName(i)] = value
		cell.Release()
	}
	return values
}

// marshalCell returns the only value of cell as JSON. For a value that JSON cannot represent, such as a NaN in a struct, it
// returns an error, also if Arrow panics.
func marshalCell(cell arrow.Array) (_ json.RawMessage, err error) {
	defer func() {
		if recover() != nil {
			err = errors.ErrUnsupported
		}
	}()
	list, err := cell.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var elements [1]json.RawMessage
	err = json.Unmarshal(list, &elements)
	return elements[0], err
}
