package schema

import (
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/validate"
)

// changePlanner holds the state of one call of PlanColumnChange.
type changePlanner struct {
	*Declaration
	table       TableDefinition // the table's definition after the renames
	rebuildHint string
	change      ddl.ColumnChange
	problems    report.Problems
}

// PlanColumnChange returns the change that adapts table to d under d.OnChange. The error wraps report.ErrSchemaMismatch.
func PlanColumnChange(d *Declaration, table TableDefinition, policy convert.Policy) (ddl.ColumnChange, error) {
	if len(d.Fields) == 0 { // the run writes no row
		return ddl.ColumnChange{}, nil
	}
	p := changePlanner{Declaration: d, table: table, rebuildHint: d.FormatRebuildHint(table.Storage)}
	p.planRenames()
	columns, undeclared := p.table.Columns.IndexByName(), d.listUndeclaredColumns(p.table.Columns)
	byFoldedName, reported := indexByFoldedName(undeclared), map[string]bool{}
	for _, f := range d.Fields {
		column, exists := columns[f.Name]
		switch caseVariant, hasVariant := byFoldedName[foldCase(f.Name)]; {
		case exists:
			p.planExistingColumn(f, column)
		case hasVariant && (d.OnChange != IgnoreChanges || f.IsIdentity || !d.Unmanaged && RequiresValue(caseVariant)):
			p.problems, reported[caseVariant.Name] = append(p.problems, formatCaseMismatch(f.Name, caseVariant)), true
		default:
			p.planMissingColumn(f)
		}
	}
	for _, column := range undeclared {
		if !d.Unmanaged && !reported[column.Name] && !column.IsComputed() && column.IsStored() {
			p.planUndeclaredColumn(column)
		}
	}
	if d.OnChange == WidenColumns && !d.Unmanaged {
		p.planNullableMembers()
	}
	p.change.Add = withNullableMembers(p.change.Add, p.table)
	changed := TableDefinition{Columns: p.change.Apply(table.Columns), Storage: p.table.Storage}
	p.problems = append(p.problems, d.checkMissingMembers(changed)...)
	p.checkDottedNames(p.table.Columns, changed.Columns)
	if len(validate.CheckNestedNames(p.table.Columns, changed.Storage)) == 0 {
		p.problems = append(p.problems, validate.CheckNestedNames(changed.Columns, changed.Storage)...)
	}
	if len(p.problems) == 0 {
		if err := CheckConversions(d, changed, policy); err != nil {
			p.problems.Addf("%v", err)
		}
	}
	return p.change, p.problems.Err(report.ErrSchemaMismatch)
}

func (p *changePlanner) planMissingColumn(f Field) {
	switch {
	case f.IsIdentity && !p.Unmanaged:
		p.problems.Addf("the table has no column %q, which the key or mode needs in every row; %s", f.Name, report.JoinHints("name an existing column", p.rebuildHint))
	case p.OnChange == IgnoreChanges:
	case p.Unmanaged:
		p.problems.Addf("field %q is not a column, and an Unmanaged table is never altered; add the column, or choose IgnoreChanges, which discards the field's values", f.Name)
	case p.OnChange == FailOnChange:
		p.problems.Addf("field %q (%s) is not a column of the table; add the column, or choose AddColumns", f.Name, f.Type)
	default:
		// The stored rows have no value for the column, so it accepts NULL unless the override has a Default with NotNull or Type.
		if override := p.Columns[f.Name]; override.Default == "" || !override.NotNull && override.Type == "" {
			f.Type = f.Type.WithNulls()
		}
		p.change.Add = append(p.change.Add, f.Column)
	}
}

func (p *changePlanner) planExistingColumn(f Field, column ddl.Column) {
	if column.IsComputed() {
		hint := report.JoinHints("omit the field", "choose IgnoreChanges, which discards the values")
		if f.IsIdentity {
			hint = report.JoinHints(p.rebuildHint)
		}
		if p.OnChange != IgnoreChanges || f.IsIdentity {
			p.problems.Addf("column %q is %s, so the field's values cannot be stored; %s", f.Name, column.DefaultKind, hint)
		}
		return
	}
	if err := convert.CheckMethods(f.Arrow, column.Type); err != nil { // checked first, because a wider type would hide the mismatch
		p.problems.Addf("column %q: %v", f.Name, err)
		return
	}
	if wider, ok := chtype.WidenType(column.Type, f.Type); p.OnChange == FailOnChange && (!ok || !wider.Equal(column.Type)) {
		p.problems.Addf("column %q is %s, which does not hold every %s; declare its type in Columns, or choose AddColumns; either checks each value", f.Name, column.Type, f.Type)
	}
	switch wider := p.chooseColumnType(f, column); {
	case wider.Equal(column.Type):
	case p.table.Storage.UsesInKey(f.Name):
		hint := "choose AddColumns, which keeps the type and checks each value"
		if !chtype.AppendMembers(column.Type, f.Type).Equal(column.Type) {
			hint = "leave the new member out"
		}
		p.problems.Addf("column %q is %s and would have to become %s, but ClickHouse cannot change a key column; %s",
			f.Name, column.Type, wider, report.JoinHints(hint, p.rebuildHint))
	default:
		p.change.Modify = append(p.change.Modify, ddl.Column{Name: f.Name, Type: wider})
	}
}

func (p *changePlanner) planUndeclaredColumn(column ddl.Column) {
	name, storage, nullableType := column.Name, p.table.Storage, column.Type.WithNulls()
	isDroppable := !isUsedInKeyOrTTL(storage, name)
	canBeNullable := isDroppable && nullableType.DefaultRepresentsNull() && p.findNonNullableDependent(name, p.table) == ""
	dropHint := report.HintIf(isDroppable, "choose SyncColumns, which drops the column and its stored values")
	keepHint := report.HintIf(!RequiresValue(column), "choose AddColumns, which keeps the column")
	switch {
	case referencesColumn(strings.Join(storage.EngineArgs(), ", "), name) && p.HasServerVersion(p.table): // the server fills the engine's arguments
	case p.OnChange == FailOnChange:
		p.problems.Addf("column %q (%s) is not a field of the schema; %s", name, column.Type, report.JoinHints("add the field", keepHint, dropHint))
	case p.OnChange == SyncColumns && storage.UsesInKey(name):
		p.problems.Addf("column %q is not a field of the schema, and ClickHouse cannot drop a key column; %s", name, report.JoinHints("add the field", keepHint, p.rebuildHint))
	case p.OnChange == SyncColumns:
		p.change.Drop = append(p.change.Drop, name)
	case !RequiresValue(column) || p.isDeleteOnly():
	case p.OnChange == WidenColumns && canBeNullable:
		p.change.Modify = append(p.change.Modify, ddl.Column{Name: name, Type: nullableType})
	default:
		p.problems.Addf("column %q (%s) is not a field of the schema, has no default and is not Nullable; %s", name, column.Type,
			report.JoinHints("add the field", "add a DEFAULT to the column", dropHint, report.HintIf(canBeNullable, "choose WidenColumns, which makes it Nullable")))
	}
}

// checkDottedNames reports the addition, rename or drop of a column "a" in a table that has a column "a.b".
// The server treats "a" as the name of all "a.*" columns: it skips the ADD, and the DROP erases their values too.
func (p *changePlanner) checkDottedNames(before, after ddl.Columns) {
	if p.table.Storage.Settings["share_nested_offsets"] == "0" {
		return
	}
	findMember := func(name string, columns ddl.Columns) int {
		return slices.IndexFunc(columns, func(c ddl.Column) bool { return strings.HasPrefix(c.Name, name+".") })
	}
	for _, added := range p.change.Add {
		if i := findMember(added.Name, before); i >= 0 {
			p.problems.Addf("ClickHouse cannot add column %q beside %q, which it treats as a member of that column; %s", added.Name, before[i].Name,
				report.JoinHints("declare each member of a Nested column as a list field with the member's name", "rename the field", p.rebuildHint))
		}
	}
	for _, r := range p.change.Rename {
		if i := max(findMember(r.From, after), findMember(r.To, after)); i >= 0 {
			p.problems.Addf("ClickHouse cannot rename column %q to %q beside %q, which it treats as a member of that column; %s",
				r.From, r.To, after[i].Name, report.JoinHints("keep the name", p.rebuildHint))
		}
	}
	for _, name := range p.change.Drop {
		if i := findMember(name, after); i >= 0 {
			p.problems.Addf("column %q is not a field of the schema, and dropping it would make ClickHouse wipe %q too; %s",
				name, after[i].Name, report.JoinHints("add the field", p.rebuildHint))
		}
	}
}
