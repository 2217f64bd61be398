package chsink

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/schema"
)

// ColumnType returns the ClickHouse type that field f maps to, such as "Nullable(Int64)". In a table, a [Column] can override that type,
// and a key column is never Nullable. If no ClickHouse type can hold the field, the error is [ErrInvalidTable].
func ColumnType(f arrow.Field) (string, error) {
	t, err := convert.MapColumnType(f)
	if err != nil {
		return "", withRetrySafety(nil, fmt.Errorf("%w: field %q: %w", ErrInvalidTable, f.Name, err))
	}
	return t.String(), nil
}

// Validate returns an [ErrInvalidTable] that lists every problem in t that can be detected without a server. t.Schema must be set.
func (t Table) Validate() error {
	_, err := schema.Declare(t.toInternal())
	return withRetrySafety(nil, err)
}
