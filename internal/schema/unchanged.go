package schema

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// UnchangedColumn is the stage column for the Traits.UnchangedField list, which is a field of the batches but not a column of the live table.
const UnchangedColumn = ddl.ReservedPrefix + "unchanged"

// extractUnchangedList validates Traits.UnchangedField, and removes that field from Fields and Schema.
func (d *Declaration) extractUnchangedList(problems *report.Problems) {
	name := d.Traits.UnchangedField
	if name == "" {
		return
	}
	list, ok := d.FindField(name)
	_, hasOverride := d.Columns[name]
	queryColumn, isFromQuery := d.QueryColumns.IndexByName()[name]
	switch {
	case !ok:
		problems.Addf("Unchanged names %q, which is not a field of the schema", name)
	case list.IsIdentity || slices.Contains(d.Traits.KeptFields, name):
		problems.Addf("Unchanged names %q, which is a key, the version, the deleted flag or in Keep; the list needs a field of its own", name)
	case isFromQuery && !isStringArray(queryColumn.Type):
		problems.Addf("Unchanged field %q is %s in the query; it must be an Array(String)", name, queryColumn.Type)
	case !isFromQuery && !isTextList(list.Arrow.Type):
		problems.Addf("Unchanged field %q is %s; it must be a list of text", name, list.Arrow.Type)
	case hasOverride || isUsedInKeyOrTTL(d.Storage, name):
		problems.Addf("Unchanged field %q is not stored, so neither Columns nor Layout can name it", name)
	default:
		d.Fields = slices.DeleteFunc(d.Fields, func(f Field) bool { return f.Name == name })
		d.Schema = arrow.NewSchema(slices.DeleteFunc(d.Schema.Fields(), func(f arrow.Field) bool { return f.Name == name }), nil)
	}
}

// newUnchangedSpec returns which names the Traits.UnchangedField list may contain in rows for table, or nil if the mode has no such list.
func (d *Declaration) newUnchangedSpec(table TableDefinition) *convert.UnchangedSpec {
	list := d.Traits.UnchangedField
	if list == "" {
		return nil
	}
	spec := &convert.UnchangedSpec{Field: list, Column: UnchangedColumn, DisallowedNames: d.findEphemeralInputs(table)}
	spec.DisallowedNames[list] = fmt.Errorf("the list names %q, which is the list itself; omit that name", list)
	for _, f := range d.Fields {
		if member := f.NestedMember; member != nil {
			spec.DisallowedNames[member.Field] = fmt.Errorf("the list names %q, which the table stores as one column per member; name all members instead, such as %q", member.Field, f.Name)
		}
		if f.IsIdentity {
			spec.DisallowedNames[f.Name] = fmt.Errorf("the list names %q, and every row must have its key, version and deleted flag; supply the value, and omit the name", f.Name)
		} else if spec.DisallowedNames[f.Name] == nil {
			spec.AllowedNames = append(spec.AllowedNames, f.Name)
		}
	}
	return spec
}

// findEphemeralInputs returns an error per input field of each column that depends on an EPHEMERAL field.
// Such a column cannot be recomputed from the stored row, so every row must supply all of its inputs.
func (d *Declaration) findEphemeralInputs(table TableDefinition) map[string]error {
	errorsByField, columns := map[string]error{}, table.Columns.IndexByName()
	for _, column := range table.Columns {
		inputs := slices.DeleteFunc(d.listDependencies(sqltext.QuoteIdent(column.Name), columns), func(name string) bool { return !d.writesColumn(columns[name]) })
		if i := slices.IndexFunc(inputs, func(name string) bool { return columns[name].DefaultKind == "EPHEMERAL" }); i >= 0 && !d.writesColumn(column) {
			for _, name := range inputs {
				errorsByField[name] = fmt.Errorf("the list names %q, which column %q is computed from, and the EPHEMERAL %q has no stored value to recompute that column; "+
					"supply the value, and omit the name", name, column.Name, inputs[i])
			}
		}
	}
	return errorsByField
}
