package chsink

import (
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/condition"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/run"
)

// Delete removes the rows of table for which the condition where is true, in a separate run and in one atomic step. It rewrites every part
// that holds a matching row, even a masked or superseded row, and never masks rows. In a ReplacingMergeTree it evaluates the condition on
// each key's current row, and no older version reappears. [TableResult.Deleted] counts the current rows removed.
//
// The condition is raw SQL and must not come from untrusted input. The args may be untrusted: each is bound to a ? placeholder as a value.
// An argument is nil, a bool, a number, text, bytes, a time.Time, a big.Int, a shopspring decimal, a UUID, an IP address, a driver.Valuer,
// or a pointer to any of these. A slice of such values is an array, as in "id IN ?".
//
// An argument is converted like a struct field that is written to a column of the other operand's type, and the comparison is exact. An
// argument that is out of range or too precise for that operand equals no row. A malformed argument is an error.
func (s *Sink) Delete(ctx context.Context, table, where string, args ...any) (Result, error) {
	return s.DeleteRows(ctx, Table{Name: table}, where, args...)
}

// DeleteRows is [Sink.Delete] with the Name, SingleWriter, AllowPerPartitionCommit and BypassViews of t. It ignores the other fields,
// so t can be the table's usual declaration.
func (s *Sink) DeleteRows(ctx context.Context, t Table, where string, args ...any) (Result, error) {
	parsed, err := condition.Parse(where, args)
	if err != nil {
		return Result{}, withRetrySafety(nil, report.WrapTableError(t.Name, fmt.Errorf("the condition of Delete: %w", err)))
	}
	return s.runOperation(ctx, func(r *run.Run) error { return r.Delete(ctx, t.toInternal(), parsed) })
}
