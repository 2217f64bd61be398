package chsink

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// RangePolicy selects how to handle a value that is out of its column's range. Unlike [SchemaPolicy], it has no text form.
type RangePolicy int

// The policies of [WithOutOfRange].
const (
	Refuse  RangePolicy = iota // the value causes a [ValueError]
	Clamp                      // the nearest value in range is stored
	SetNull                    // NULL is stored; if the column does not allow NULL, the value causes a [ValueError]
)

// WithOutOfRange sets the policy for values that are out of their column's range. The Result counts such values by column. A key or version
// is never changed. Default: Refuse.
func WithOutOfRange(policy RangePolicy) Option {
	return func(o *options) error {
		o.Policy.OutOfRange = convert.RangePolicy(policy)
		return errorUnless(policy >= Refuse && policy <= SetNull, "WithOutOfRange: policy is %d, must be Refuse, Clamp or SetNull", policy)
	}
}

// WithRounding rounds values that have more fractional digits than their column. The Result counts such values by column. Default: each
// such value causes a [ValueError].
func WithRounding() Option {
	return func(o *options) error { o.Policy.Round = true; return nil }
}

// WithStrictNulls makes a null list, map or struct a [ValueError], since ClickHouse has no NULL for these types. Default: a null list or
// map is stored empty, a null struct is stored with NULL members, and the Result counts them. A null struct is always an error if a member
// of its Tuple would be stored as zero.
func WithStrictNulls() Option {
	return func(o *options) error { o.Policy.StrictNullContainers = true; return nil }
}

// WithDottedJSONKeys accepts keys with dots in a JSON column, where ClickHouse stores {"a.b": 1} as {"a": {"b": 1}}. The Result counts such
// values by column. Default: each such value causes a [ValueError].
func WithDottedJSONKeys() Option {
	return func(o *options) error { o.Policy.SplitJSONKeys = true; return nil }
}

// ValueError describes a value that cannot be stored exactly.
type ValueError struct {
	Table, Column string
	Row           int   // zero-based index in the batch passed to Write, or in the result of Materialize's query
	Err           error // describes the value and the cause, with a hint
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("table %q, column %q, row %d: %v", e.Table, e.Column, e.Row, e.Err)
}

// Unwrap returns the cause.
func (e *ValueError) Unwrap() error { return e.Err }

// ValueErrors returns every [ValueError] in the tree of err, in order. An error from Write has a ValueError for each invalid row.
func ValueErrors(err error) []*ValueError { return report.FindAll[*ValueError](err) }

// invalidRowsError joins ValueErrors as [errors.Join] does, but its message includes only the first few.
type invalidRowsError struct {
	report.RetrySafety
	errs []error
}

func (e *invalidRowsError) Unwrap() []error { return e.errs }

// PublicText returns the location of the first invalid value, without the value, for report.SummarizeError.
func (e *invalidRowsError) PublicText() string {
	first, ok := errors.AsType[*ValueError](e)
	if !ok {
		return ""
	}
	return fmt.Sprintf("table %q, column %q, row %d: invalid value (invalid rows: %d)", first.Table, first.Column, first.Row, len(e.errs))
}

func (e *invalidRowsError) Error() string {
	const maxPrinted = 10
	var lines []string
	for _, err := range e.errs[:min(len(e.errs), maxPrinted)] {
		lines = append(lines, err.Error())
	}
	if len(e.errs) > maxPrinted {
		lines = append(lines, fmt.Sprintf("and %d more invalid rows", len(e.errs)-maxPrinted))
	}
	return strings.Join(lines, "\n")
}

// toValueErrors converts an InvalidValuesError in err to joined ValueErrors for table. It returns any other error unchanged.
func toValueErrors(table string, err error) error {
	invalid, ok := errors.AsType[*convert.InvalidValuesError](err)
	if !ok {
		return err
	}
	joined := &invalidRowsError{errs: make([]error, len(invalid.Values))}
	for i, value := range invalid.Values {
		joined.errs[i] = newValueError(table, value)
	}
	return joined
}

func newValueError(table string, value convert.InvalidValue) *ValueError {
	return &ValueError{Table: table, Column: value.Column, Row: value.Row, Err: value.Err}
}

// toRejectFunc adapts t.OnReject to the internal callback type. It returns nil if t.OnReject is nil.
func (t Table) toRejectFunc() schema.RejectFunc {
	if t.OnReject == nil {
		return nil
	}
	return func(ctx context.Context, rows arrow.RecordBatch, values []convert.InvalidValue) error {
		causes := make([]*ValueError, len(values))
		for i := range values {
			causes[i] = newValueError(t.Name, values[i])
		}
		return t.OnReject(ctx, rows, causes)
	}
}
