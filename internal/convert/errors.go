package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// ErrNull is wrapped by InvalidValue.Err for a NULL in a column that does not accept NULL.
var ErrNull = errors.New("NULL is not allowed")

// InvalidValue is a value that cannot be stored exactly.
type InvalidValue struct {
	Column string
	Row    int   // the zero-based index in the batch
	Err    error // the value, the cause and the hint
}

// InvalidValuesError lists the invalid rows of a batch in order, each with its first invalid column.
type InvalidValuesError struct{ Values []InvalidValue }

func (r *InvalidValuesError) Error() string {
	if len(r.Values) == 0 {
		return "no invalid rows"
	}
	first := r.Values[0]
	text := fmt.Sprintf("column %q, row %d: %v", first.Column, first.Row, first.Err)
	if len(r.Values) > 1 {
		text += fmt.Sprintf(" (the first of %d invalid rows)", len(r.Values))
	}
	return text
}

// errorCollector keeps the first error of each row across all columns.
type errorCollector struct {
	invalidRowBits []byte // one bit per position
	values         []InvalidValue
}

func (r *errorCollector) addErrors(column string, rowErrors []rowError, rows selection) {
	if len(rowErrors) > 0 && r.invalidRowBits == nil {
		r.invalidRowBits = make([]byte, rows.rowCount/8+1)
		r.values = make([]InvalidValue, 0, min(len(rowErrors), rows.rowCount))
	}
	for _, f := range rowErrors {
		if !bitutil.BitIsSet(r.invalidRowBits, f.rowIndex) {
			bitutil.SetBit(r.invalidRowBits, f.rowIndex)
			r.values = append(r.values, InvalidValue{Column: column, Row: rows.getRow(f.rowIndex), Err: f.err})
		}
	}
}

func (r *errorCollector) buildError() *InvalidValuesError {
	slices.SortFunc(r.values, func(a, b InvalidValue) int { return cmp.Compare(a.Row, b.Row) })
	return &InvalidValuesError{Values: r.values}
}

// fallbackRequester lets a kernel report inexact values in one selection.
type fallbackRequester struct {
	job      *encodeJob
	nullMask []byte
}
