package schema

import (
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
)

// PlanNullableColumn returns the column of field with a Nullable type, or an error if the column must not be altered.
// It returns nil, nil if field is NotNull, or the column's type is already Nullable or cannot be Nullable.
func (d *Declaration) PlanNullableColumn(field Field, table TableDefinition) (*ddl.Column, error) {
	name, storage := field.Name, table.Storage
	column := table.Columns[slices.IndexFunc(table.Columns, func(c ddl.Column) bool { return c.Name == name })]
	nullableType, canBeNullable := column.Type.ToNullable()
	newError := func(reason string) error { return fmt.Errorf("%w in %s: %s", convert.ErrNull, column.Type, reason) }
	dependent := d.findNonNullableDependent(name, table)
	isAlterable := dependent == "" && !referencesColumn(storage.TTL, name) // the server may not alter a column that a TTL reads
	hint := report.JoinHints("supply a value", report.HintIf(isAlterable, "make the column Nullable"), report.HintIf(isAlterable && !d.Unmanaged, "choose AddColumns"))
	switch {
	case field.IsIdentity && field.Arrow.Nullable, !field.NotNull && storage.UsesInKey(name) && !column.Type.IsNullable():
		return nil, newError("a key column cannot be made Nullable; supply a value, or omit the row")
	case field.NotNull || column.Type.IsNullable() || !canBeNullable:
		return nil, nil
	case d.OnChange == FailOnChange:
		return nil, fmt.Errorf("%w: %w", report.ErrSchemaMismatch, newError("FailOnChange forbids altering the column; "+hint))
	case !d.mayAlterTable():
		return nil, newError("the sink may not alter this table; " + hint)
	case dependent != "":
		return nil, newError(fmt.Sprintf("column %q is computed from it, and is not Nullable; %s", dependent,
			report.JoinHints("supply a value", report.HintIf(!isUsedInKeyOrTTL(storage, dependent), "make that column Nullable"))))
	}
	return &ddl.Column{Name: name, Type: nullableType}, nil
}

// findNonNullableDependent returns a non-Nullable column that the server computes from the column name without handling NULL, or "".
func (d *Declaration) findNonNullableDependent(name string, table TableDefinition) string {
	for _, c := range table.Columns {
		if c.DefaultKind != "" && !d.writesColumn(c) && !c.Type.IsNullable() && referencesColumn(c.Default, name) && !HandlesNull(c.Default) {
			return c.Name
		}
	}
	return ""
}
