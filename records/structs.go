package records

import (
	"errors"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chsink/chsink/internal/structs"
)

// Schema returns the schema of the batches that [Batch] and [Reader] build from T, a struct or a pointer to a struct.
//
// Each exported field is a column, named by its whole `ch` tag or else by the field name; `ch:"-"` omits the field. The fields of an
// embedded struct are promoted. Pointers and the sql.Null types are nullable. A `chsink` tag has comma-separated options:
//
//	unit=day|s|ms|us|ns   the unit of a time.Time or, except for day, a time.Duration; default ns
//	nullzero              store the zero time.Time as NULL
//	precision=P,scale=S   for a decimal.Decimal; default 38 and 18. A big.Int accepts a precision; default 76
//	text                  store a decimal.Decimal or big.Int as text
//	bytes                 store a named [16]byte as bytes, not as a UUID
//	list                  store a []uint8 or [N]uint8 as a list of numbers
//	label                 store the result of the type's String or MarshalText method
//	value                 store the result of the Value method, even in a column created for the raw value
//	raw                   store the value itself and ignore the type's methods
//
// A driver.Valuer is stored as the result of its Value method. To find the result type, Value is first called on the zero value and two
// other samples; the option text skips these calls and passes each result as text. A named number with only String or MarshalText stays a
// number, and requires label or raw for a text or enum column.
//
// An unsupported type, such as an interface or a recursive type, is an error that names the field. docs/structs.md lists all types.
func Schema[T any]() (*arrow.Schema, error) {
	plan, err := structs.GetPlan[T]()
	if err != nil {
		return nil, err
	}
	return plan.Schema, nil
}

// Batch copies rows into one batch, which the caller releases. A value that its field's Arrow type cannot hold is an error that names
// the field and the zero-based row index.
func Batch[T any](rows []T) (arrow.RecordBatch, error) {
	plan, err := structs.GetPlan[T]()
	if err != nil {
		return nil, err
	}
	builder := plan.NewBuilder(len(rows))
	for i := range rows {
		if err := builder.AppendRow(&rows[i]); err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
	}
	return builder.BuildBatch(), nil
}

// Reader converts rows to batches on demand. A batch ends at [WithBatchRows] rows, or when its strings, lists and maps reach 64 MiB.
// Each row is copied immediately, so the sequence may reuse the row's memory.
//
// After an error from the sequence or an invalid value, the reader yields the preceding rows, and then Err names the zero-based row index.
// The caller releases the reader, which stops the sequence.
func Reader[T any](rows iter.Seq2[T, error], opts ...Option) (array.RecordReader, error) {
	o, err := applyOptions(opts)
	if err != nil {
		return nil, err
	}
	if rows == nil {
		return nil, errors.New("Reader: rows is nil; pass an empty sequence instead")
	}
	plan, err := structs.GetPlan[T]()
	if err != nil {
		return nil, err
	}
	return newReader(plan.Schema, &iteratorSource{batches: buildStructBatches(plan, rows, o.batchRows)}), nil
}

// iteratorSource adapts a sequence of batches to batchSource.
type iteratorSource struct {
	batches iter.Seq2[arrow.RecordBatch, error]
	pull    func() (arrow.RecordBatch, error, bool)
	stop    func()
}

func (p *iteratorSource) nextBatch() (arrow.RecordBatch, error) {
	if p.pull == nil { // started lazily, so that an unread reader holds no goroutine
		p.pull, p.stop = iter.Pull2(p.batches)
	}
	batch, err, _ := p.pull()
	return batch, err
}

func (p *iteratorSource) close() {
	if p.stop != nil {
		p.stop()
	}
}

const structBatchBytes = 64 << 20

func buildStructBatches[T any](plan *structs.Plan[T], rows iter.Seq2[T, error], maxRows int) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var (
			current  T // escapes once, whereas the loop variable would escape for each row
			failure  error
			rowCount int64
		)
		builder := plan.NewBuilder(min(maxRows, 1024))
		for row, err := range rows {
			if current, failure = row, err; failure == nil {
				failure = builder.AppendRow(&current)
			}
			if failure != nil {
				break
			}
			if rowCount++; builder.RowCount() == maxRows || builder.VariableBytes() >= structBatchBytes {
				if !yield(builder.BuildBatch(), nil) {
					return
				}
				builder = plan.NewBuilder(builder.RowCount())
			}
		}
		if builder.RowCount() > 0 && !yield(builder.BuildBatch(), nil) {
			return
		}
		if failure != nil {
			yield(nil, fmt.Errorf("row %d: %w", rowCount, failure))
		}
	}
}
