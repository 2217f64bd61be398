package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/validate"
)

var mergeTreeVirtualColumns = []string{"_row_exists", "_block_number", "_block_offset"}

// IsReservedColumn reports whether the server or the sink reserves the name column.
func IsReservedColumn(column string) bool {
	return slices.Contains(mergeTreeVirtualColumns, column) || strings.HasPrefix(column, ddl.ReservedPrefix)
}

// RequiresValue reports whether the server would store a zero value, and not NULL or an explicit default, for a row that omits column.
func RequiresValue(column ddl.Column) bool {
	return column.DefaultKind == "" && !column.Type.DefaultRepresentsNull()
}

func hasColumn(columns ddl.Columns, name string) bool {
	return slices.ContainsFunc(columns, func(c ddl.Column) bool { return c.Name == name })
}

func (d *Declaration) writesColumn(column ddl.Column) bool {
	return d.Schema.HasField(column.Name) && !column.IsComputed()
}

// listUndeclaredColumns returns the subset of columns that is in neither Fields nor ModeColumns.
func (d *Declaration) listUndeclaredColumns(columns ddl.Columns) ddl.Columns {
	return slices.DeleteFunc(slices.Clone(columns), func(c ddl.Column) bool { return d.Schema.HasField(c.Name) || hasColumn(d.ModeColumns, c.Name) })
}

// ListAddedColumns returns the columns that the policy of d would add to a table that has columns.
func ListAddedColumns(d *Declaration, columns ddl.Columns) ddl.Columns {
	if !d.mayAlterTable() {
		return nil
	}
	existing := columns.IndexByName()
	return slices.DeleteFunc(d.NewColumns(), func(c ddl.Column) bool { return existing[c.Name].Name != "" })
}

// listDependencies returns the columns that expr reads, directly or through the default expressions of the columns that d does not write.
func (d *Declaration) listDependencies(expr string, columns map[string]ddl.Column) (names []string) {
	for queue := sqltext.ListColumnNames(expr); len(queue) > 0; queue = queue[1:] {
		if column, ok := columns[queue[0]]; ok && !slices.Contains(names, column.Name) {
			if names = append(names, column.Name); !d.writesColumn(column) {
				queue = append(queue, sqltext.ListColumnNames(column.Default)...)
			}
		}
	}
	return names
}

// HasServerVersion reports whether a default expression of table, and not a field, supplies the ReplacingMergeTree version.
func (d *Declaration) HasServerVersion(table TableDefinition) bool {
	return d.Traits.UsesReplacingEngine && len(d.Traits.EngineArgs) == 0 && validate.HasServerVersion(d.listUndeclaredColumns(table.Columns), table.Storage)
}

func foldCase(name string) string { return strings.ToLower(strings.ToUpper(name)) }

func indexByFoldedName(columns ddl.Columns) map[string]ddl.Column {
	index := make(map[string]ddl.Column, len(columns))
	for _, c := range columns {
		index[foldCase(c.Name)] = c
	}
	return index
}

func formatCaseMismatch(field string, column ddl.Column) string {
	hint := fmt.Sprintf("rename the field to %q", column.Name)
	if column.IsComputed() {
		hint = "the server computes that column, so omit the field"
	}
	return fmt.Sprintf("field %q has no column, and column %q differs from it only in letter case; %s, or use a distinct name", field, column.Name, hint)
}
