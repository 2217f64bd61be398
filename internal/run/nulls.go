package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/transport"
)

// alterForbiddenCodes are the server's errors if the table's definition depends on a column's type.
var alterForbiddenCodes = []int{
	70,  // CANNOT_CONVERT_TYPE
	450, // BAD_TTL_EXPRESSION
	524, // ALTER_OF_COLUMN_IS_FORBIDDEN
}

// planNullableChange returns the change that makes Nullable the columns which cannot store a nullable field's NULL. If such a column must
// keep its type, it replaces the value's error in invalid by the reason.
func (e *encoders) planNullableChange(invalid *convert.InvalidValuesError) (change ddl.ColumnChange) {
	reasonsByColumn := map[string]error{}
	for i, value := range invalid.Values {
		if !errors.Is(value.Err, convert.ErrNull) || errors.Is(value.Err, errMissingField) || e.findField(value.Column).Name == "" {
			continue
		}
		reason, isDecided := reasonsByColumn[value.Column]
		if !isDecided {
			var column *ddl.Column
			if column, reason = e.getLatest().PlanNullableColumn(e.findField(value.Column), e.definition); column != nil {
				change.Modify = append(change.Modify, *column)
			}
			reasonsByColumn[value.Column] = reason
		}
		invalid.Values[i].Err = cmp.Or(reason, value.Err)
	}
	return change
}

var errMissingField = fmt.Errorf("%w: %w: the batch lacks this field, which only a deleting row may omit; add the field", report.ErrSchemaMismatch, convert.ErrNull)

// explainMissingFields sets the cause in err for the non-deleting rows of a batch that has only the fields of deletes.
func (e *encoders) explainMissingFields(err error, batch insert.Batch) {
	invalid, ok := errors.AsType[*convert.InvalidValuesError](err)
	if !ok {
		return
	}
	for i, value := range invalid.Values {
		field, isDeclared := e.declarations[batch.DeclarationIndex].FindField(value.Column)
		if errors.Is(value.Err, convert.ErrNull) && !batch.Record.Schema().HasField(cmp.Or(field.SourceName(), value.Column)) && (field.NotNull || !isDeclared) {
			invalid.Values[i].Err = errMissingField
		}
	}
}

// alterColumnsToNullable alters the columns that have a NULL in rows, unless rows would be invalid regardless.
func (t *table) alterColumnsToNullable(ctx context.Context, rows arrow.RecordBatch, rejects bool) error {
	var total ddl.ColumnChange
	var rounds []*convert.InvalidValuesError
	// A row reports only its first invalid column, so there may be several rounds.
	for simulated := t.encoders; ; {
		batch, err := simulated.newBatch(ctx, rows)
		if err == nil {
			err = t.queue.Validate(ctx, batch)
		}
		if err == nil {
			break
		}
		invalid, ok := errors.AsType[*convert.InvalidValuesError](err)
		if !ok {
			return report.WrapTableError(t.name, err)
		}
		change := simulated.planNullableChange(invalid)
		if change.IsEmpty() {
			return err
		}
		rounds, total.Modify = append(rounds, invalid), append(total.Modify, change.Modify...)
		definition := simulated.definition
		definition.Columns = change.Apply(definition.Columns)
		simulated = simulated.withDefinition(definition)
	}
	if total.IsEmpty() {
		return nil
	}
	err := t.applyNullableChange(ctx, total)
	if !isAlterForbidden(err) {
		return report.WrapTableError(t.name, err)
	}
	if !rejects {
		return newAlterForbiddenError(rounds[0].Values, err)
	}
	// The server does not report which column it will not alter, and only that column's NULLs are invalid.
	for _, column := range total.Modify {
		if len(total.Modify) > 1 {
			err = t.applyNullableChange(ctx, ddl.ColumnChange{Modify: ddl.Columns{column}})
		}
		if isAlterForbidden(err) {
			return newAlterForbiddenError(findNulls(column.Name, rounds), err)
		}
		if err != nil {
			break
		}
	}
	return report.WrapTableError(t.name, err)
}

func isAlterForbidden(err error) bool {
	return errors.Is(err, migrate.ErrReadByView) || errors.Is(err, migrate.ErrBackfillUnsafe) || slices.Contains(alterForbiddenCodes, transport.GetErrorCode(err))
}

// newAlterForbiddenError returns an error for values, with alterErr as the cause of the NULLs among them.
func newAlterForbiddenError(values []convert.InvalidValue, alterErr error) *convert.InvalidValuesError {
	cause := fmt.Errorf("%w, and a TTL, index or projection keeps the column as it is; fill in or drop such rows: %w", convert.ErrNull, alterErr)
	if transport.GetErrorCode(alterErr) == 0 { // not wrapped: a row with ErrSchemaMismatch would not reach OnReject
		cause = fmt.Errorf("%w; fill in or drop such rows: %s", convert.ErrNull, alterErr.Error())
	}
	for i, value := range values {
		if errors.Is(value.Err, convert.ErrNull) {
			values[i].Err = cause
		}
	}
	return &convert.InvalidValuesError{Values: values}
}

// findNulls returns the NULLs of column from the first of rounds that has any.
func findNulls(column string, rounds []*convert.InvalidValuesError) (nulls []convert.InvalidValue) {
	for i := 0; i < len(rounds) && nulls == nil; i++ {
		for _, value := range rounds[i].Values {
			if value.Column == column && errors.Is(value.Err, convert.ErrNull) {
				nulls = append(nulls, value)
			}
		}
	}
	return nulls
}

func (t *table) applyNullableChange(ctx context.Context, change ddl.ColumnChange) error {
	return t.changeColumns(ctx, func() error {
		if err := t.destination.AlterColumns(ctx, change); err != nil {
			return fmt.Errorf("make column %q Nullable: %w", change.Modify[0].Name, err)
		}
		return nil
	})
}
