package mode

import (
	"fmt"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/validate"
)

// PredicateDeleter is a mode that deletes rows, including masked rows, by a user's SQL. Each method returns a FROM expression.
type PredicateDeleter interface {
	// SelectRowsInScope returns a query for the _partition_id of every row that the mode reads or deletes. It is used instead of BuildScopePredicate.
	SelectRowsInScope(in Input, stored StoredRows) string
	// SelectDeletedRows returns a query for the _part and _part_offset of every row to delete. It is used instead of Steps.
	SelectDeletedRows(in Input, stored StoredRows) string
}

// Delete removes the rows that match Where, and inserts none. Invariants:
//   - Every matching stored row is deleted, whether current, superseded or masked.
//   - In a ReplacingMergeTree, no older row of a key becomes current. Within a partition, the rewrite copies only the newest row of each key.
//     Across partitions, SelectDeletedRows also selects the older rows.
type Delete struct {
	Table string // the table name that may qualify a column in Where
	Where string
}

func (Delete) Name() string                                      { return "delete" }
func (Delete) Effect() schema.Effect                             { return schema.Rewrites }
func (Delete) Traits() schema.Traits                             { return schema.Traits{} }
func (Delete) CheckFields(*schema.Declaration, *report.Problems) {}
func (Delete) BuildScopePredicate(Input) string                  { return "" }
func (Delete) BuildSteps(Input, StoredRows) Steps                { return Steps{} }

func (Delete) CheckTable(_ *schema.Declaration, table schema.TableDefinition, _ ...string) (problems report.Problems, _ []report.Warning) {
	if family := table.Storage.EngineFamily(); family != ddl.MergeTree && family != ddl.ReplacingMergeTree {
		problems.Addf("the engine is %s, and Delete needs a MergeTree or a ReplacingMergeTree, whose merges do not alter row values; "+
			"use Materialize with Replace, and select the rows to keep", table.Storage.Engine)
	}
	return append(problems, validate.CheckRewritable(table.Columns)...), nil
}

func (m Delete) SelectRowsInScope(in Input, stored StoredRows) string {
	if !supersedesAcrossPartitions(in.Definition.Storage) {
		return m.selectMatchingRows(in, stored)
	}
	return m.selectUnmaskedRows(in, stored) + " WHERE " + m.formatKeyMatches(in, stored)
}

func (m Delete) SelectDeletedRows(in Input, stored StoredRows) string {
	storage := in.Definition.Storage
	if !supersedesAcrossPartitions(storage) {
		return m.selectMatchingRows(in, stored)
	}
	// Where is not used as a filter here, since a filter on the partition key could hide a key's newer row from FINAL.
	key, keyMatches := formatSortingKeyOperand(storage), m.formatKeyMatches(in, stored)
	retainedKeys := fmt.Sprintf("SELECT %[1]s FROM (SELECT %[2]s, _partition_id, _part, _part_offset FROM %[3]s FINAL WHERE %[4]s) AS %[5]s GROUP BY %[1]s HAVING NOT max(ifNull(%[6]s != 0, 0))",
		key, formatReadableColumns(in), stored.Table.SQL(), keyMatches, sqltext.QuoteIdent(m.Table), m.formatCondition())
	isKeyDeleted := fmt.Sprintf("%s NOT IN (%s)", key, retainedKeys)
	if tombstone := parseEngineArg(storage, 1); tombstone != "" { // a tombstone must remain, to supersede out-of-order rows of its key
		isKeyDeleted += " AND NOT " + sqltext.QuoteIdent(tombstone)
	}
	return fmt.Sprintf("%s WHERE %s AND (%s OR %s)", m.selectUnmaskedRows(in, stored), keyMatches, m.formatCondition(), isKeyDeleted)
}

func (m Delete) formatCondition() string { return "(\n" + m.Where + "\n)" }

func (m Delete) selectMatchingRows(in Input, stored StoredRows) string {
	return m.selectUnmaskedRows(in, stored) + " WHERE " + m.formatCondition()
}

func (m Delete) formatKeyMatches(in Input, stored StoredRows) string {
	return fmt.Sprintf("%[1]s IN (SELECT %[1]s FROM %[2]s)", formatSortingKeyOperand(in.Definition.Storage), m.selectMatchingRows(in, stored))
}

// selectUnmaskedRows disables the delete mask only for this table, not for the tables that Where reads.
func (m Delete) selectUnmaskedRows(in Input, stored StoredRows) string {
	return fmt.Sprintf("(SELECT %s, _partition_id, _part, _part_offset FROM %s WHERE %s SETTINGS apply_deleted_mask = 0) AS %s",
		formatReadableColumns(in), stored.Table.SQL(), stored.ScopePredicate, sqltext.QuoteIdent(m.Table))
}

func formatReadableColumns(in Input) string {
	return sqltext.QuoteIdents(in.Definition.Columns.FilterNames(ddl.Column.IsReadable))
}

func supersedesAcrossPartitions(s ddl.Storage) bool {
	var columns []string
	for _, expr := range sqltext.SplitList(s.FormatSortingKey()) {
		if name, isColumn := sqltext.ParseColumnName(expr); isColumn {
			columns = append(columns, name)
		}
	}
	return s.CombinesRows() && !validate.KeyDeterminesPartition(s, columns)
}

// formatSortingKeyOperand serializes a nullable key, because IN never matches NULL. Text would be ambiguous for timestamps.
func formatSortingKeyOperand(s ddl.Storage) string {
	if s.Settings["allow_nullable_key"] != "" {
		return "formatRow('RowBinary', " + s.FormatSortingKey() + ")"
	}
	return "(" + s.FormatSortingKey() + ")"
}
