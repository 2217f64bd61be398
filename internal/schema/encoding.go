package schema

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/validate"
)

var deletedFlagBounds = convert.Bounds{From: big.NewInt(0), To: big.NewInt(2), Err: errors.New("a Deleted flag is 0 or 1; correct the value")}

// NewEncoderSpec returns the specification for encoding the batches of d into table.
func NewEncoderSpec(d *Declaration, table TableDefinition, policy convert.Policy) convert.Spec {
	spec := convert.Spec{Policy: policy, DeleteField: d.Traits.DeletedField, BucketKey: d.PrimaryKey, Unchanged: d.newUnchangedSpec(table)}
	for _, members := range validate.FindNestedGroups(table.Columns, table.Storage) {
		spec.NestedGroups = append(spec.NestedGroups, members.FilterNames(d.writesColumn))
	}
	bounds, _ := d.ResolveBounds(table.Columns, policy.ServerZone) // CheckConversions reports the error
	columns := table.Columns.IndexByName()
	for _, f := range d.Fields {
		column, exists := columns[f.Name]
		if !exists || column.IsComputed() {
			continue
		}
		target := convert.Target{Name: f.Name, Type: column.Type, NotNull: f.NotNull, IsIdentity: f.IsIdentity, Encoding: f.Encoding, NestedMember: f.NestedMember}
		target.IsKey = table.Storage.UsesInKey(f.Name)
		target.IsMatchKey = d.MatchesByKey() && slices.Contains(d.PrimaryKey, f.Name) || target.IsKey && table.Storage.CombinesRows()
		if f.Name == d.Traits.DeletedField && d.QueryColumns == nil && IsInteger(column.Type.Base()) && slices.Contains([]int{1, 2, 4, 8}, column.Type.WithoutNullable().Width()) {
			target.Bounds = &deletedFlagBounds
		} else if f.Name == bounds.Column {
			target.Bounds = &convert.Bounds{From: bounds.From, To: bounds.To, Err: bounds.OutOfBoundsErr}
		}
		spec.Targets = append(spec.Targets, target)
	}
	if d.isDeleteOnly() { // a NOT NULL target without a field makes every row but a delete row invalid
		for _, column := range d.listUndeclaredColumns(table.Columns) {
			if RequiresValue(column) {
				spec.Targets = append(spec.Targets, convert.Target{Name: column.Name, Type: column.Type, NotNull: true})
			}
		}
	}
	return spec
}

// isDeleteOnly reports whether the schema has only the fields that a delete row needs: the key, the version and the deleted flag.
func (d *Declaration) isDeleteOnly() bool {
	return d.Traits.DeletedField != "" && d.QueryColumns == nil && !d.Unmanaged && !slices.ContainsFunc(d.Fields, func(f Field) bool { return !f.IsIdentity })
}

// ListDynamicValueTypes returns each of columns that contains Dynamic and has a field, with Type set to the field's mapped type.
func (d *Declaration) ListDynamicValueTypes(columns ddl.Columns) (dynamic ddl.Columns) {
	for _, column := range columns {
		if f, ok := d.FindField(column.Name); ok && column.Type.Contains(chtype.Dynamic) {
			column.Type, _ = mapColumnType(f.Arrow) // Declare reports the error
			dynamic = append(dynamic, column)
		}
	}
	return dynamic
}

// CheckConversions returns an error if the mode's bounds or a field cannot be converted to the type of the matching column in table.
func CheckConversions(d *Declaration, table TableDefinition, policy convert.Policy) error {
	if _, err := d.ResolveBounds(table.Columns, policy.ServerZone); err != nil {
		return err
	}
	spec := NewEncoderSpec(d, table, policy)
	if len(spec.Targets) == 0 {
		return errors.New("no field of the schema is a column of the table")
	}
	for _, target := range spec.Targets {
		if err := chtype.CheckSubcolumns(target.Type); err != nil {
			return fmt.Errorf("column %q: %w", target.Name, err)
		}
	}
	if d.QueryColumns != nil { // the server casts the result of a query
		return nil
	}
	_, err := convert.NewEncoder(d.Table.Schema, spec)
	return err
}
