package convert

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// buildScalarNullError returns the error for a NULL in target, or nil if target accepts NULL.
func buildScalarNullError(target Target) error {
	switch {
	case target.IsIdentity:
		return fmt.Errorf("%w in a key or version column; provide a value, or omit the row", ErrNull)
	case target.IsKey && (target.NotNull || !target.Type.AcceptsNull()):
		return fmt.Errorf("%w in a column that the table's keys use; provide a value, or omit the row", ErrNull)
	case target.NotNull:
		return fmt.Errorf("%w in a field that is declared not null; provide a value, or declare the field nullable", ErrNull)
	case !target.Type.AcceptsNull():
		return fmt.Errorf("%w in a column of type %s; provide a value, or make the column Nullable", ErrNull, target.Type)
	}
	return nil
}

// nullableNode handles the NULLs of an array for the node that encodes its values.
type nullableNode struct {
	values     node
	hasNullMap bool
	isIdentity bool
	onNull     error
}

func (n nullableNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	rows, err := j.applyValidity(a, rows)
	if err != nil {
		return err
	}
	j.reportNulls(rows, n.onNull)
	start, rowErrors := len(j.out.bytes), len(j.rowErrors)
	if n.hasNullMap {
		nullMap := j.addStream(rows.rowCount)
		clear(nullMap[copy(nullMap, rows.nullMask):])
	}
	if err := n.values.encodeRows(j, a, rows); err != nil || len(j.rowErrors) == rowErrors {
		return err
	}
	var nullMap []byte
	if n.hasNullMap {
		nullMap = j.out.bytes[start:][:rows.rowCount]
	}
	n.convertErrorsToNulls(j, rowErrors, nullMap, rows)
	return nil
}

func (n nullableNode) estimateSize(a arrow.ArrayData, from, to int) int {
	size := n.values.estimateSize(a, from, to)
	if n.hasNullMap {
		size += to - from
	}
	return size
}

// applyValidity adds the NULLs of a to rows.nullMask. It reads the bitmap, because the null count of a sliced array is unknown.
func (j *encodeJob) applyValidity(a arrow.ArrayData, rows selection) (selection, error) {
	if rows.rowCount == 0 || len(getBuffer(a, 0)) == 0 && a.NullN() <= 0 {
		return rows, nil
	}
	valid, err := openBitmap(a, 0)
	if err != nil || rows.indices == nil && bitutil.CountSetBits(valid.bits, valid.offset+rows.startRow, rows.rowCount) == rows.rowCount {
		return rows, err
	}
	nullMask := j.allocScratch(rows.rowCount)
	valid.expandBits(nullMask, rows, 1)
	for i := range iterateMask(rows.nullMask) {
		nullMask[i] = 1
	}
	if bytes.IndexByte(nullMask, 1) >= 0 {
		rows.nullMask = nullMask
	}
	return rows, nil
}

// reportNulls records onNull, unless nil, for each null row outside rows.nullAllowedMask.
func (j *encodeJob) reportNulls(rows selection, onNull error) {
	if onNull == nil {
		return
	}
	for i := range iterateMask(rows.nullMask) {
		if !rows.allowsNull(i) {
			j.rowErrors = append(j.rowErrors, rowError{rowIndex: i, err: onNull})
		}
	}
}
