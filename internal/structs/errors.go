package structs

import (
	"fmt"
	"strings"
)

// fieldError builds its paths while the error propagates, so valid values have no overhead.
type fieldError struct {
	fieldPath, columnPath string // each path segment starts with "." or "["
	cause                 error
}

func (e *fieldError) Error() string {
	field, column := strings.TrimPrefix(e.fieldPath, "."), strings.TrimPrefix(e.columnPath, ".")
	if column == "" || column == field {
		return fmt.Sprintf("field %s: %v", field, e.cause)
	}
	return fmt.Sprintf("field %s (column %s): %v", field, column, e.cause)
}

func (e *fieldError) Unwrap() error { return e.cause }

// prefixErrorPath prepends one segment to the field path and the column path of err.
func prefixErrorPath(field, column string, err error) error {
	if inner, ok := err.(*fieldError); ok { //nolint:errorlint // a wrapped fieldError is part of its wrapper's message
		return &fieldError{field + inner.fieldPath, column + inner.columnPath, inner.cause}
	}
	return &fieldError{field, column, err}
}
