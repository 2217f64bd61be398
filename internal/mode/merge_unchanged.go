package mode

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
)

// A field in a row's Unchanged list is treated as missing from its schema, except that after the run deletes the key, the field has no stored value.

// resetFieldsColumn lists the fields that a key's rows have marked as unchanged since the run deleted the key.
const resetFieldsColumn = ddl.ReservedPrefix + "forgotten"

func formatHasField(list, field string) string {
	return "has(" + list + ", " + sqltext.QuoteLiteral(field) + ")"
}

// buildPresencePredicates adds the Unchanged lists to Input.buildPresencePredicates. isComplete matches the rows that have every column.
func (m Merge) buildPresencePredicates(in Input) (conditions map[string]string, isComplete string) {
	conditions = in.buildPresencePredicates()
	all := slices.Compact(slices.Sorted(maps.Values(conditions)))
	if m.Unchanged != "" {
		all = append(all, "empty("+schema.UnchangedColumn+")")
		for _, name := range in.listWrittenColumns() {
			if !slices.Contains(in.Key, name) && name != m.Version && name != m.Deleted {
				conditions[name] = strings.Join(omitEmpty(conditions[name], "NOT "+formatHasField(schema.UnchangedColumn, name)), " AND ")
			}
		}
	}
	return conditions, "(" + strings.Join(all, " AND ") + ")"
}

func (m Merge) resetsAfterDelete() bool { return m.Unchanged != "" && m.Deleted != "" }

// formatResetFields returns the aggregate that computes resetFieldsColumn from a key's source rows.
func (m Merge) formatResetFields(in Input, notOlder string) string {
	deletes := in.Stage.SQL() + " WHERE " + strings.Join(omitEmpty(sqltext.QuoteIdent(m.Deleted), notOlder), " AND ")
	return fmt.Sprintf("groupArrayArrayIf(%s, %s) AS %s", schema.UnchangedColumn, in.formatKeyIn(deletes), resetFieldsColumn)
}

// formatDefaultForStoredKey returns column's default for a winner whose key has a stored row. The expression is evaluated only where
// its result is used, since elsewhere it would read zeros instead of stored values and could throw.
func (m Merge) formatDefaultForStoredKey(column ddl.Column) string {
	if m.Unchanged == "" || column.Default == "" || !column.IsStored() {
		return formatDefault(column)
	}
	zero := formatDefault(ddl.Column{Type: column.Type})
	if !m.resetsAfterDelete() {
		return zero
	}
	return fmt.Sprintf("if(%s, %s, %s)", formatHasField(resetFieldsColumn, column.Name), formatDefault(column), zero)
}

// formatReplacesPredicate matches the completed winners whose value for column replaces the stored value.
func (m Merge) formatReplacesPredicate(column string) string {
	if m.resetsAfterDelete() {
		return qualifyColumn(newAlias, formatPresenceName(column)) + " OR " + formatHasField(qualifyColumn(newAlias, resetFieldsColumn), column)
	}
	return qualifyColumn(newAlias, formatPresenceName(column))
}
