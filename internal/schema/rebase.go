package schema

import (
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
)

// RebaseOntoLive returns the change that lets the current live table accept a staged run's rows. initial holds the live columns at
// the run's first declaration, and staged holds the template's columns at the commit. The error wraps report.ErrConflict.
func RebaseOntoLive(declarations []*Declaration, initial, staged ddl.Columns, current TableDefinition) (ddl.ColumnChange, error) {
	var renames ddl.Renames
	for _, d := range declarations {
		renames = append(renames, d.Renames()...)
	}
	renames = slices.DeleteFunc(renames, func(r ddl.ColumnRename) bool { return !hasColumn(staged, r.To) })
	change, planned := ddl.ColumnChange{Rename: renames.FilterPending(current.Columns)}, ddl.ColumnChange{Rename: renames.FilterPending(initial)}
	current = current.Apply(change)
	var problems report.Problems
	policy, initialByName, currentByName, stagedByName := declarations[0].OnChange, planned.Apply(initial).IndexByName(), current.Columns.IndexByName(), staged.IndexByName()
	concurrentlyAdded := indexByFoldedName(slices.DeleteFunc(slices.Clone(current.Columns), func(c ddl.Column) bool {
		return stagedByName[c.Name].Name != "" || initialByName[c.Name].Name != ""
	}))
	for _, r := range planned.Rename {
		if currentByName[r.From].Name != "" {
			problems.Addf("another client added the column %q, to which the run renames %q; drop one of the columns, and repeat the run", r.To, r.From)
		}
	}
	for _, column := range staged {
		live, exists := currentByName[column.Name]
		original, existed := initialByName[column.Name]
		// The widening may be lossy, so the caller must check the stored values with migrate.PrepareChange.
		isWidenedByRun := policy == WidenColumns && exists && existed && live.Type.Equal(original.Type) && !live.Type.Equal(column.Type)
		if column.IsComputed() || !isWidenedByRun && !slices.ContainsFunc(declarations, func(d *Declaration) bool { return d.Schema.HasField(column.Name) }) {
			continue
		}
		commonType, hasCommonType := WidenToCommonType(live.Type, column.Type)
		switch caseVariant, hasVariant := concurrentlyAdded[foldCase(column.Name)]; {
		case !exists && hasVariant:
			return change, fmt.Errorf("%w: another client added a column during the run: %w: %s", report.ErrConflict, report.ErrSchemaMismatch, formatCaseMismatch(column.Name, caseVariant))
		case !exists && policy.AltersTable():
			if column.DefaultKind == "" {
				column.Type, _ = column.Type.ToNullable()
			}
			change.Add = append(change.Add, column)
		case !exists || live.IsComputed():
			problems.Addf("another client removed the column %q during the run; repeat the run", column.Name)
		case isWidenedByRun:
			change.Modify = append(change.Modify, ddl.Column{Name: column.Name, Type: column.Type})
		case chtype.IsLosslessCast(live.Type, column.Type):
		case hasCommonType && policy.AltersTable() && !current.Storage.UsesInKey(column.Name) && (!existed || !original.Type.Equal(column.Type)):
			if !commonType.Equal(live.Type) {
				change.Modify = append(change.Modify, ddl.Column{Name: column.Name, Type: commonType})
			}
		default:
			problems.Addf("another client changed the column %q to %s, and the staged column is %s; repeat the run", column.Name, live.Type, column.Type)
		}
	}
	for _, live := range current.Columns {
		switch {
		case stagedByName[live.Name].Name != "":
		case initialByName[live.Name].Name != "":
			change.Drop = append(change.Drop, live.Name)
		case RequiresValue(live):
			problems.Addf("another client added the column %q, which has no default and is not Nullable; add the field, and repeat the run", live.Name)
		}
	}
	return change, problems.Err(report.ErrConflict)
}

// RebaseTypeChange adapts change.Modify to the current columns, which another client may have altered since change was planned.
func RebaseTypeChange(change ddl.ColumnChange, current ddl.Columns) (rebased ddl.ColumnChange, _ error) {
	columns := current.IndexByName()
	for _, to := range change.Modify {
		currentType := columns[to.Name].Type
		commonType, ok := WidenToCommonType(currentType, to.Type)
		if !ok {
			return rebased, fmt.Errorf("%w: column %q was dropped or changed to another type during the run; repeat the run", report.ErrConflict, to.Name)
		}
		if !commonType.Equal(currentType) {
			rebased.Modify = append(rebased.Modify, ddl.Column{Name: to.Name, Type: commonType})
		}
	}
	return rebased, nil
}

// CheckNotRenamed returns an error if a column that the run writes has left the table, and another has appeared. The run would add
// the column again, so after a rename its values would be in the wrong column.
func CheckNotRenamed(declarations []*Declaration, initial, current ddl.Columns) error {
	isDeclared := func(name string) bool {
		return slices.ContainsFunc(declarations, func(d *Declaration) bool { return d.Schema.HasField(name) })
	}
	initialByName, currentByName := initial.IndexByName(), current.IndexByName()
	removed := initial.FilterNames(func(c ddl.Column) bool { return currentByName[c.Name].Name == "" && isDeclared(c.Name) })
	added := current.FilterNames(func(c ddl.Column) bool { return initialByName[c.Name].Name == "" && !isDeclared(c.Name) })
	if len(removed) == 0 || len(added) == 0 {
		return nil
	}
	return fmt.Errorf("%w: another client removed the column %q during the run, and may have renamed it to %q; "+
		"declare the table's current columns, and repeat the run", report.ErrConflict, removed[0], added[0])
}

// InferColumnChange returns the renames and widenings that give staged the names and types of live. history lists the live table's
// renames, oldest first.
func InferColumnChange(staged, live ddl.Columns, history ddl.Renames) (change ddl.ColumnChange) {
	liveByName := live.IndexByName()
	for _, column := range staged {
		name := column.Name
		for _, r := range history {
			if r.From == name && liveByName[column.Name].Name == "" {
				name = r.To
			}
		}
		current, exists := liveByName[name]
		if !exists || name != column.Name && hasColumn(staged, name) {
			continue
		}
		if name != column.Name {
			change.Rename = append(change.Rename, ddl.ColumnRename{From: column.Name, To: name})
		}
		if !chtype.IsLosslessCast(current.Type, column.Type) && chtype.WidenAcrossKinds(column.Type, current.Type).Equal(current.Type) {
			change.Modify = append(change.Modify, ddl.Column{Name: name, Type: current.Type})
		}
	}
	return change
}
