package convert

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// records.JSON infers a text field if its sample has no type or several types, and records which case in the field's metadata.

// HasOnlyNulls reports whether f is text only because the sample had no value for f.
func HasOnlyNulls(f arrow.Field) bool { return f.Metadata.FindKey("records.only_nulls") >= 0 }

func isMixed(f arrow.Field) bool { return f.Metadata.FindKey("records.mixed") >= 0 }

// A Variant, Dynamic or JSON column would store the number 1 of a mixed field as the string "1".
var errMixed = errors.New("the JSON has values here that were read as text, and the column would keep them as strings")

var (
	errMixedVariant         = fmt.Errorf("%w; give the key a union without members by WithFieldTypes, or make the column a String", errMixed)
	errMixedJSON            = fmt.Errorf("%w; set the top-level key's type to string with WithFieldTypes", errMixed)
	errValueAfterNullSample = errors.New("the sample of the JSON had only nulls here, so the value was read as text, which the column does not accept; " +
		"raise WithSampleRows to include this row, or set the type with WithFieldTypes")
)

// onlyNullsNode encodes a field that HasOnlyNulls into a column that does not accept text. Every non-null value is an error.
type onlyNullsNode struct{ node }

func (p planner) planOnlyNulls(src source, t chtype.Type, onNull error) (node, error) {
	src.hasOnlyNulls = false
	n, err := p.planNode(src, t, onNull)
	if err == nil {
		return n, nil
	}
	if n, nullErr := p.planNode(source{storage: arrow.Null}, t, onNull); nullErr == nil {
		return onlyNullsNode{n}, nil
	}
	return nil, err
}

func (n onlyNullsNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	withNulls, err := j.applyValidity(a, rows)
	if err != nil {
		return err
	}
	for i := range rows.rowCount {
		if !withNulls.isNull(i) {
			j.rowErrors = append(j.rowErrors, rowError{rowIndex: i, err: errValueAfterNullSample})
		}
	}
	return n.node.encodeRows(j, a, rows)
}
