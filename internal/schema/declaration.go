package schema

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
)

// Declaration is a Table that Declare has validated.
type Declaration struct {
	Table
	// Schema shadows Table.Schema. It has one field per entry of Fields, so compare Schema with columns and Table.Schema with batches.
	// Only Table.Schema has the Traits.UnchangedField list. After FlattenNested, Schema has a Nested column's members where Table.Schema has the list.
	Schema          *arrow.Schema
	Effect          Effect
	Traits          Traits
	Fields          []Field
	ModeColumns     ddl.Columns // the columns that the mode adds
	DeclaredStorage ddl.Storage // only the clauses that Layout sets
	Storage         ddl.Storage // the complete storage clause of a new table
	DeclaredEngine  ddl.Storage // Layout.Engine verbatim; DeclaredStorage and Storage omit the Replicated prefix and the Keeper arguments

	inherited    inheritance // set by InheritDefinition
	batchRenames ddl.Renames // maps the field names of batches to the column names of later declarations
}

// Field is a schema field together with its column in a new table.
type Field struct {
	ddl.Column
	Arrow        arrow.Field
	Encoding     string
	NotNull      bool                  // NULL is an error, and every batch must have the field
	IsIdentity   bool                  // the mode requires a value in every row: a key, the version or the deleted flag
	NestedMember *convert.NestedMember // set by FlattenNested for a member of a list of structs
}

// HasKind reports whether the column's type has one of kinds, ignoring Nullable.
func (f Field) HasKind(kinds ...chtype.Kind) bool { return f.Type.Base().Is(kinds...) }

// NewColumns returns the columns of a table that is created from the declaration.
func (d *Declaration) NewColumns() ddl.Columns {
	columns := make(ddl.Columns, len(d.Fields))
	for i, f := range d.Fields {
		columns[i] = f.Column
	}
	columns = append(columns, d.ModeColumns...)
	for _, inherited := range d.inherited.columns { // keep the live order: other clients may insert by position
		index := slices.IndexFunc(columns, func(c ddl.Column) bool { return c.Name == d.inherited.predecessors[inherited.Name] })
		columns = slices.Insert(columns, index+1, inherited)
	}
	return columns
}

// FindField looks up a field by name.
func (d *Declaration) FindField(name string) (Field, bool) {
	if d.Schema == nil || !d.Schema.HasField(name) {
		return Field{}, false
	}
	indices := d.Schema.FieldIndices(name)
	return d.Fields[indices[len(indices)-1]], true
}

// ListFieldNames returns the names of Fields, in order.
func (d *Declaration) ListFieldNames() []string {
	names := make([]string, len(d.Fields))
	for i, f := range d.Fields {
		names[i] = f.Name
	}
	return names
}

func (d *Declaration) mayAlterTable() bool { return !d.Unmanaged && d.OnChange.AltersTable() }

// HasSameSchema reports whether d has the schema, overrides and renames of earlier.
func (d *Declaration) HasSameSchema(earlier *Declaration) bool {
	return d.Table.Schema.Equal(earlier.Table.Schema) && maps.Equal(d.Columns, earlier.Columns) && slices.Equal(d.batchRenames, earlier.batchRenames)
}

// CheckRedeclaration returns an error if d differs from earlier in more than Schema, Columns and OnReject.
func (d *Declaration) CheckRedeclaration(earlier *Declaration) error {
	a, b := d.Table, earlier.Table
	a.Schema, a.Columns, a.OnReject = nil, nil, nil
	b.Schema, b.Columns, b.OnReject = nil, nil, nil
	if reflect.DeepEqual(a, b) {
		return nil
	}
	return fmt.Errorf("%w: within a run, a redeclaration may change only Schema and Columns, or OnReject; commit first", report.ErrInvalidTable)
}
