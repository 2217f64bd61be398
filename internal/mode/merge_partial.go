package mode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
)

// A winner that lacks a column takes its value from the first of these sources that exists:
//  1. the key's latest staged row that has the column, is not older than the stored row, and follows the key's last delete;
//  2. the stored row;
//  3. the column's default, computed from the resulting row.

const (
	earlierAlias  = ddl.ReservedPrefix + "earlier"
	winnerColumn  = ddl.ReservedPrefix + "winner"
	rankColumn    = ddl.ReservedPrefix + "rank"
	deletedColumn = ddl.ReservedPrefix + "deleted"
)

// formatPresenceName and formatValueName name the reserved columns for whether any staged row of a key has column, and for the latest value.
func formatPresenceName(column string) string { return ddl.ReservedPrefix + "has_" + column }
func formatValueName(column string) string    { return ddl.ReservedPrefix + "value_" + column }

// buildPartialInserts inserts the winners if the staged rows have different sets of columns.
// notOlder, if not empty, matches the staged rows that are not older than the stored row.
func (m Merge) buildPartialInserts(in Input, stored StoredRows, presence map[string]string, isComplete, winners, notOlder string) []Insert {
	written, columns := in.listWrittenColumns(), in.Definition.Columns.IndexByName()
	supplied := slices.DeleteFunc(in.listColumnsFilledBy(slices.Concat(in.Fields...)), func(name string) bool { return columns[name].IsComputed() })
	retained, current := m.listRetainedColumns(in, written), m.selectCurrentRows(in, stored)
	selectPartial := func(storedPredicate string, fallback func(ddl.Column) string) string {
		partialWinners := winners + " AND NOT " + isComplete
		if m.Unchanged != "" { // most winners may be partial, so avoid completing each twice
			partialWinners += " AND " + storedPredicate
		}
		return m.selectCompletedRows(in, supplied, presence, partialWinners, notOlder, fallback)
	}
	isStored := in.formatKeyIn(current)
	replaced := slices.DeleteFunc(slices.Clone(supplied), func(name string) bool { return slices.Contains(retained, name) })
	values := sqltext.JoinFunc(slices.Concat(replaced, retained), func(name string) string {
		switch {
		case slices.Contains(retained, name):
			return qualifyColumn(oldAlias, name)
		case presence[name] != "" && columns[name].IsStored():
			return fmt.Sprintf("if(%s, %s, %s)", m.formatReplacesPredicate(name), qualifyColumn(newAlias, name), qualifyColumn(oldAlias, name))
		}
		return qualifyColumn(newAlias, name)
	})
	return append(m.buildCompleteInserts(in, stored, written, winners+" AND "+isComplete),
		Insert{Columns: supplied, Select: "SELECT " + sqltext.QuoteIdents(supplied) + " FROM " + selectPartial(NegatePredicate(isStored), formatDefault) + " WHERE " + NegatePredicate(isStored)},
		Insert{Columns: slices.Concat(replaced, retained), Select: fmt.Sprintf("SELECT %s FROM %s AS %s JOIN %s AS %s ON %s",
			values, selectPartial(isStored, m.formatDefaultForStoredKey), newAlias, current, oldAlias, in.formatKeyJoin())},
	)
}

// selectCompletedRows returns a subquery for winners, with missing columns taken from earlier staged rows or else from fallback.
func (m Merge) selectCompletedRows(in Input, supplied []string, presence map[string]string, winners, notOlder string, fallback func(ddl.Column) string) string {
	stage, columns := in.Stage.SQL(), in.Definition.Columns.IndexByName()
	sourceRows, order := m.buildOrderedSource(in, supplied, m.formatSourcePredicate(in, winners, notOlder))
	var common, flags, aggregates, definitions []string
	for _, name := range supplied {
		if presence[name] == "" {
			common = append(common, name)
			continue
		}
		presenceColumn, value, column := sqltext.QuoteIdent(formatPresenceName(name)), sqltext.QuoteIdent(formatValueName(name)), columns[name]
		flags = append(flags, formatPresenceName(name))
		aggregates = append(aggregates, fmt.Sprintf("max(%s) AS %s, %s AS %s", presence[name], presenceColumn, m.formatLatestValue(column, order, presence[name]), value))
		definitions = append(definitions, fmt.Sprintf("if(%s, CAST(%s, %s), %s) AS %s", presenceColumn, value, column.Type.FormatLiteral(), fallback(column), sqltext.QuoteIdent(name)))
	}
	if m.resetsAfterDelete() {
		flags, aggregates = append(flags, resetFieldsColumn), append(aggregates, m.formatResetFields(in, notOlder))
	}
	for _, column := range in.Definition.Columns { // a default may reference the columns that are not supplied
		if !slices.Contains(supplied, column.Name) {
			definitions = append(definitions, formatDefault(column)+" AS "+sqltext.QuoteIdent(column.Name))
		}
	}
	return fmt.Sprintf("(WITH %[1]s SELECT %[2]s FROM (SELECT %[3]s, %[4]s FROM %[5]s WHERE %[6]s) AS %[7]s "+
		"JOIN (SELECT argMax(%[4]s, %[8]s) AS %[9]s, %[10]s FROM %[11]s GROUP BY %[12]s) AS %[13]s ON %[4]s = %[9]s)",
		strings.Join(definitions, ", "), sqltext.QuoteIdents(slices.Concat(supplied, flags)), sqltext.QuoteIdents(common), sequenceColumn, stage, winners, newAlias,
		order, winnerColumn, strings.Join(aggregates, ", "), sourceRows, in.formatKeyList(), earlierAlias)
}

// A tuple in an aggregate is slow and costs hundreds of bytes. With Unchanged there would be two for each column of each key,
// so buildOrderedSource and formatLatestValue then avoid tuples.

// buildOrderedSource returns a FROM expression for the staged rows that match condition, and an expression that is highest for a key's latest row.
func (m Merge) buildOrderedSource(in Input, columns []string, condition string) (from, order string) {
	from = in.Stage.SQL() + " WHERE " + condition
	if m.Version == "" {
		return from, sequenceColumn
	}
	order = sqltext.QuoteIdent(m.Version) + ", " + sequenceColumn
	if m.Unchanged == "" {
		return from, "(" + order + ")"
	}
	return fmt.Sprintf("(SELECT %s, %s, %s, row_number() OVER (ORDER BY %s) AS %s FROM %s)",
		sqltext.QuoteIdents(columns), sequenceColumn, schema.UnchangedColumn, order, rankColumn, from), rankColumn
}

// formatLatestValue returns the aggregate for column's value, including NULL, in the latest row that matches isPresent.
func (m Merge) formatLatestValue(column ddl.Column, order, isPresent string) string {
	formatArgMax := func(value string) string { return fmt.Sprintf("argMaxIf(%s, %s, %s)", value, order, isPresent) }
	switch name, t := sqltext.QuoteIdent(column.Name), column.Type.Base(); {
	case m.Unchanged == "" || t.Width() == 0 && t.Kind != chtype.String: // argMaxIf does not skip a NULL inside a tuple
		return "tupleElement(" + formatArgMax("tuple("+name+")") + ", 1)"
	case column.Type.IsNullable():
		return "if(" + formatArgMax("isNull("+name+")") + ", NULL, " + formatArgMax("assumeNotNull("+name+")") + ")"
	default:
		return formatArgMax(name)
	}
}

// formatSourcePredicate matches the staged rows that can supply a value to winners, including the winners.
func (m Merge) formatSourcePredicate(in Input, winners, notOlder string) string {
	stage := in.Stage.SQL()
	condition := in.formatKeyIn(stage + " WHERE " + winners)
	if notOlder != "" {
		condition += " AND " + notOlder
	}
	if m.Deleted == "" {
		return condition
	}
	return fmt.Sprintf("%[1]s IN (SELECT %[1]s FROM (SELECT %[1]s, max(%[2]s) OVER (PARTITION BY %[3]s ORDER BY %[4]s) AS %[5]s FROM %[6]s WHERE %[7]s) WHERE NOT %[5]s)",
		sequenceColumn, sqltext.QuoteIdent(m.Deleted), in.formatKeyList(), formatDescendingOrder(m.Version, sequenceColumn), deletedColumn, stage, condition)
}

func formatDefault(column ddl.Column) string {
	if column.Default == "" {
		return "defaultValueOfTypeName(" + column.Type.FormatLiteral() + ")"
	}
	return "CAST(" + column.Default + ", " + column.Type.FormatLiteral() + ")"
}
