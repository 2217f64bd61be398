package mode

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/validate"
)

// Merge replaces the stored row of each incoming key, and inserts the rest.
type Merge struct {
	Keep                        []string
	Version, Deleted, Unchanged string
}

func (Merge) Name() string          { return "merge" }
func (Merge) Effect() schema.Effect { return schema.Rewrites }

func (m Merge) Traits() schema.Traits {
	return schema.Traits{IsKeyed: true, IdentityFields: omitEmpty(m.Version, m.Deleted), DeletedField: m.Deleted, KeepsMissingColumns: true, KeptFields: m.Keep, UnchangedField: m.Unchanged}
}

func (m Merge) FlattenNested(members func([]string) []string) schema.Mode {
	m.Keep = members(m.Keep)
	return m
}

func (m Merge) CheckFields(d *schema.Declaration, problems *report.Problems) {
	checkVersion(d, m.Version, problems)
	checkDeleted(d, m.Deleted, problems)
	d.CheckNames("Keep", m.Keep, problems)
	for _, name := range m.Keep {
		if f, _ := d.FindField(name); f.IsIdentity {
			problems.Addf("Keep names %q, which is a key, the version or the deleted flag", name)
		}
	}
}

// CheckTable allows extra columns in the sorting key, because the rewrite itself deletes all stored rows of a key.
func (Merge) CheckTable(d *schema.Declaration, table schema.TableDefinition, hints ...string) (report.Problems, []report.Warning) {
	return checkRewritableByKey(table, validate.CheckSortingKeyContains(table.Storage, d.PrimaryKey, hints...), hints), nil
}

func (Merge) BuildScopePredicate(in Input) string { return in.formatKeyIn(in.Stage.SQL()) }

// BuildSteps selects the winner, the newest staged row, of each key. It deletes the key's stored rows and inserts the winner.
func (m Merge) BuildSteps(in Input, stored StoredRows) Steps {
	stage, workTable := in.Stage.SQL(), stored.WorkTable.SQL()
	var notOlder, where string
	if m.Version != "" {
		storedFilter := in.formatKeyIn(stage) + FormatReplacingClause(in.Definition.Storage) // ignore superseded rows, whether or not a merge has removed them
		notOlder = fmt.Sprintf("%[1]s NOT IN (SELECT %[2]s.%[1]s FROM %[3]s AS %[2]s JOIN (SELECT %[4]s, %[5]s FROM %[6]s WHERE %[7]s AND %[8]s) AS %[9]s ON %[10]s WHERE %[11]s < %[12]s)",
			sequenceColumn, newAlias, stage, in.formatKeyList(), sqltext.QuoteIdent(m.Version), stored.Table.SQL(), stored.ScopePredicate, storedFilter, oldAlias, in.formatKeyJoin(),
			qualifyColumn(newAlias, m.Version), qualifyColumn(oldAlias, m.Version))
		where = " WHERE " + notOlder
	}
	steps := Steps{
		WorkTableQuery: fmt.Sprintf("SELECT %[1]s, %[2]s FROM %[3]s%[4]s ORDER BY %[5]s LIMIT 1 BY %[1]s",
			in.formatKeyList(), sequenceColumn, stage, where, formatDescendingOrder(m.Version, sequenceColumn)),
		DeletePredicate: in.formatKeyIn(workTable),
	}
	isInserted := fmt.Sprintf("%[1]s IN (SELECT %[1]s FROM %[2]s)", sequenceColumn, workTable)
	if m.Deleted != "" {
		isInserted += " AND NOT " + sqltext.QuoteIdent(m.Deleted)
	}
	steps.UpdatedCountQuery = m.buildUpdatedCountQuery(in, stored, isInserted)
	if presence, isComplete := m.buildPresencePredicates(in); len(presence) > 0 {
		steps.Inserts = m.buildPartialInserts(in, stored, presence, isComplete, isInserted, notOlder)
		return steps
	}
	for declaration, fields := range in.Fields {
		winners := fmt.Sprintf("%s AND %s %% %d = %d", isInserted, sequenceColumn, ddl.MaxDeclarations, declaration)
		steps.Inserts = append(steps.Inserts, m.buildCompleteInserts(in, stored, in.listColumnsWrittenBy(fields), winners)...)
	}
	return steps
}

// buildUpdatedCountQuery counts the inserted keys that have a current stored row.
func (m Merge) buildUpdatedCountQuery(in Input, stored StoredRows, isInserted string) string {
	insertedRows := stored.WorkTable.SQL()
	if m.Deleted != "" {
		insertedRows = in.Stage.SQL() + " WHERE " + isInserted
	}
	if parseEngineArg(in.Definition.Storage, 1) != "" {
		return "SELECT count() FROM " + m.selectCurrentRows(in, stored) + " WHERE " + in.formatKeyIn(insertedRows)
	}
	return fmt.Sprintf("SELECT uniqExact(%s) FROM %s WHERE %s AND %s", in.formatKeyList(), stored.Table.SQL(), stored.ScopePredicate, in.formatKeyIn(insertedRows))
}

// buildCompleteInserts inserts the winners that have all supplied columns. If the key has a stored row, the other columns come from that row.
func (m Merge) buildCompleteInserts(in Input, stored StoredRows, supplied []string, winners string) []Insert {
	incoming := "SELECT " + sqltext.QuoteIdents(supplied) + " FROM " + in.Stage.SQL() + " WHERE " + winners
	retained, current := m.listRetainedColumns(in, supplied), m.selectCurrentRows(in, stored)
	if len(retained) == 0 {
		return []Insert{{Columns: supplied, Select: incoming}}
	}
	replaced := slices.DeleteFunc(slices.Clone(supplied), func(name string) bool { return slices.Contains(retained, name) })
	return []Insert{
		{Columns: supplied, Select: incoming + " AND " + NegatePredicate(in.formatKeyIn(current))},
		{Columns: slices.Concat(replaced, retained), Select: fmt.Sprintf("SELECT %s, %s FROM (%s) AS %s JOIN %s AS %s ON %s",
			qualifyColumns(newAlias, replaced), qualifyColumns(oldAlias, retained), incoming, newAlias, current, oldAlias, in.formatKeyJoin())},
	}
}

// listRetainedColumns returns the columns that keep their stored values when a row with the supplied columns is inserted.
func (m Merge) listRetainedColumns(in Input, supplied []string) []string {
	updated := in.listStorageColumns(slices.DeleteFunc(slices.Clone(supplied), func(name string) bool { return slices.Contains(m.Keep, name) }))
	return in.Definition.Columns.FilterNames(func(c ddl.Column) bool {
		return c.IsStored() && !c.IsComputed() && (!slices.Contains(updated, c.Name) || slices.Contains(m.Keep, c.Name))
	})
}

// selectCurrentRows returns a subquery for the current stored row of each winner's key.
func (m Merge) selectCurrentRows(in Input, stored StoredRows) string {
	storage := in.Definition.Storage
	selectNewest := func(group string) string {
		return "(SELECT " + sqltext.QuoteIdents(in.Definition.Columns.FilterNames(ddl.Column.IsStored)) + " FROM " + stored.Table.SQL() +
			" WHERE " + stored.ScopePredicate + " AND " + in.formatKeyIn(stored.WorkTable.SQL()) + FormatNewestRowsClause(cmp.Or(ParseVersionColumn(storage), m.Version), group) + ")"
	}
	if tombstone := parseEngineArg(storage, 1); tombstone != "" { // a tombstone hides only the rows with the same sorting key
		return fmt.Sprintf("(SELECT * FROM %s WHERE NOT %s ORDER BY %s DESC LIMIT 1 BY %s)",
			selectNewest(storage.FormatSortingKey()), sqltext.QuoteIdent(tombstone), sqltext.QuoteIdent(ParseVersionColumn(storage)), in.formatKeyList())
	}
	return selectNewest(in.formatKeyList())
}
