package schema

import (
	"slices"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/validate"
)

// All members of a flattened Nested column have the same length in a row. The server pads an omitted member to that length
// with the element type's default, which is NULL or a zero value.

// memberGap is a missing member of a Nested column, with a member of the same column that is present.
type memberGap struct{ present, missing ddl.Column }

func findMemberGaps(table TableDefinition, isPresent func(name string) bool) (gaps []memberGap) {
	for _, members := range validate.FindNestedGroups(table.Columns, table.Storage) {
		members = slices.DeleteFunc(members, ddl.Column.IsComputed)
		presentIndex := slices.IndexFunc(members, func(c ddl.Column) bool { return isPresent(c.Name) })
		for _, member := range members {
			if presentIndex >= 0 && !isPresent(member.Name) {
				gaps = append(gaps, memberGap{members[presentIndex], member})
			}
		}
	}
	return gaps
}

func (g memberGap) isPaddedWithZeros() bool {
	return g.missing.DefaultKind == "" && !g.missing.Type.Elems[0].DefaultRepresentsNull()
}

func (d *Declaration) checkMissingMembers(table TableDefinition) (problems report.Problems) {
	for _, gap := range findMemberGaps(table, d.Schema.HasField) {
		switch {
		case d.Traits.KeepsMissingColumns:
			problems.Addf("column %q is not a field of the schema, and Merge cannot hold its stored value: it must have the length of %q, "+
				"a member of the same Nested column; add the field, or omit all members", gap.missing.Name, gap.present.Name)
		case gap.isPaddedWithZeros() && !d.Unmanaged:
			problems.Addf("column %q (%s) is not a field of the schema, and ClickHouse would fill it with zeros to the length of %q, "+
				"a member of the same Nested column; add the field, or make its elements Nullable", gap.missing.Name, gap.missing.Type, gap.present.Name)
		}
	}
	for _, gap := range findMemberGaps(table, func(name string) bool { return slices.Contains(d.Traits.KeptFields, name) }) {
		if d.Schema.HasField(gap.missing.Name) {
			problems.Addf("Keep names %q and not %q, but the members of a Nested column must have equal lengths; keep all of them, or none", gap.present.Name, gap.missing.Name)
		}
	}
	return problems
}

// ListNestedWarnings returns a warning for each member that the server pads with zeros. Unless the table is Unmanaged, PlanColumnChange fails instead.
func ListNestedWarnings(d *Declaration, table TableDefinition) (warnings []report.Warning) {
	for _, gap := range findMemberGaps(table, d.Schema.HasField) {
		if gap.isPaddedWithZeros() {
			warnings = append(warnings, report.Warnf(report.WarnNullContainer, gap.missing.Name, "column %q is not a field of the schema, so ClickHouse "+
				"fills it with zeros to the length of %q; add the field, or make its elements Nullable", gap.missing.Name, report.Public(gap.present.Name)))
		}
	}
	return warnings
}

// planNullableMembers makes the elements of each undeclared member Nullable, so that the server pads the member with NULL.
func (p *changePlanner) planNullableMembers() {
	for _, gap := range findMemberGaps(p.table, p.Schema.HasField) {
		if name := gap.missing.Name; gap.isPaddedWithZeros() && !p.table.Storage.UsesInKey(name) && !p.table.isReferenced(name) {
			p.change.Modify = append(p.change.Modify, ddl.Column{Name: name, Type: chtype.Of(chtype.Array, gap.missing.Type.Elems[0].WithNulls())})
		}
	}
}

// withNullableMembers makes the elements of the Nested members in added Nullable, because the stored rows have no values for them.
func withNullableMembers(added ddl.Columns, table TableDefinition) ddl.Columns {
	members := slices.Concat(validate.FindNestedGroups(slices.Concat(table.Columns, added), table.Storage)...).IndexByName()
	for i, column := range added {
		if _, isMember := members[column.Name]; isMember && column.DefaultKind == "" {
			added[i].Type = chtype.Of(chtype.Array, column.Type.Elems[0].WithNulls())
		}
	}
	return added
}

// CheckAddedMembers returns an error if a Merge adds a Nested member during a run: the run's earlier rows would take the member
// from other rows, whose arrays may have another length.
func CheckAddedMembers(d *Declaration, table TableDefinition, added ddl.Columns) error {
	if !d.Traits.KeepsMissingColumns {
		return nil
	}
	var problems report.Problems
	existing := table.Columns.IndexByName()
	table.Columns = slices.Concat(table.Columns, added)
	for _, gap := range findMemberGaps(table, func(name string) bool { return existing[name].Name != "" }) {
		problems.Addf("field %q is a new member of the Nested column that has %q, and the run's earlier rows lack it; commit first", gap.missing.Name, gap.present.Name)
	}
	return problems.Err(report.ErrSchemaMismatch)
}
