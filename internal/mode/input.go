package mode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
)

// Reserved names, which cannot collide with a user's columns.
const (
	newAlias       = ddl.ReservedPrefix + "new"
	oldAlias       = ddl.ReservedPrefix + "old"
	sequenceColumn = ddl.SequenceColumn
)

func (in Input) formatKeyList() string { return sqltext.QuoteIdents(in.Key) }

func (in Input) formatKeyIn(from string) string {
	return fmt.Sprintf("(%[1]s) IN (SELECT %[1]s FROM %[2]s)", in.formatKeyList(), from)
}

func (in Input) formatKeyJoin() string {
	var equalities []string
	columns := in.Definition.Columns.IndexByName()
	for _, name := range in.Key {
		format := "%s = %s"
		if strings.Contains(columns[name].Type.String(), "Float") { // IN matches NaN, so the join must too
			format = "toString(%s) = toString(%s)"
		}
		equalities = append(equalities, fmt.Sprintf(format, qualifyColumn(newAlias, name), qualifyColumn(oldAlias, name)))
	}
	return strings.Join(equalities, " AND ")
}

func qualifyColumn(table, column string) string { return table + "." + sqltext.QuoteIdent(column) }

func qualifyColumns(table string, columns []string) string {
	return sqltext.JoinFunc(columns, func(name string) string { return qualifyColumn(table, name) })
}

// NegatePredicate returns a predicate that is true where condition is false or NULL.
func NegatePredicate(condition string) string { return "NOT ifNull(" + condition + ", 0)" }

// listWrittenColumns returns the columns that any declaration of the run writes.
func (in Input) listWrittenColumns() []string {
	return in.listColumnsWrittenBy(slices.Concat(in.Fields...))
}

func (in Input) listColumnsWrittenBy(fields []string) []string {
	isField := map[string]bool{}
	for _, name := range fields {
		isField[name] = true
	}
	return in.Definition.Columns.FilterNames(func(c ddl.Column) bool { return !c.IsComputed() && isField[c.Name] })
}

// listStorageColumns returns the columns that store fields. An EPHEMERAL field is stored by the columns whose default reads it.
func (in Input) listStorageColumns(fields []string) []string {
	columns := in.Definition.Columns.IndexByName()
	isEphemeralField := func(name string) bool {
		return columns[name].DefaultKind == "EPHEMERAL" && slices.Contains(fields, name)
	}
	return in.Definition.Columns.FilterNames(func(c ddl.Column) bool {
		return c.IsStored() && (slices.Contains(fields, c.Name) || slices.ContainsFunc(sqltext.ListColumnNames(c.Default), isEphemeralField))
	})
}

// listColumnsFilledBy returns the columns that fields set, directly or through an EPHEMERAL column.
func (in Input) listColumnsFilledBy(fields []string) []string {
	written := in.listColumnsWrittenBy(fields)
	return append(written, slices.DeleteFunc(in.listStorageColumns(written), func(name string) bool { return slices.Contains(written, name) })...)
}

// buildPresencePredicates maps each column that only some declarations fill to a predicate for the staged rows that have a value.
func (in Input) buildPresencePredicates() map[string]string {
	declarationsByColumn := map[string][]int{}
	for declaration, fields := range in.Fields {
		for _, name := range in.listColumnsFilledBy(fields) {
			declarationsByColumn[name] = append(declarationsByColumn[name], declaration)
		}
	}
	conditions := map[string]string{}
	for name, declarations := range declarationsByColumn {
		if len(declarations) < len(in.Fields) {
			conditions[name] = fmt.Sprintf("%s %% %d IN (%s)", sequenceColumn, ddl.MaxDeclarations, sqltext.JoinFunc(declarations, strconv.Itoa))
		}
	}
	return conditions
}

// selectStaged selects columns from the stage. clauses follows the FROM clause.
func (in Input) selectStaged(columns []string, clauses string) Insert {
	return Insert{Columns: columns, Select: "SELECT " + sqltext.QuoteIdents(columns) + " FROM " + in.Stage.SQL() + clauses}
}

// buildCopySteps copies the staged rows, deduplicated as a ReplacingMergeTree would.
// The stage has the table's definition, so it stores no EPHEMERAL column.
func (in Input) buildCopySteps() Steps {
	return Steps{Inserts: []Insert{in.selectStaged(in.listStorageColumns(in.listWrittenColumns()), FormatReplacingClause(in.Definition.Storage))}}
}

// ParseVersionColumn returns the version column of a ReplacingMergeTree, or "".
func ParseVersionColumn(s ddl.Storage) string { return parseEngineArg(s, 0) }

func parseEngineArg(s ddl.Storage, i int) string {
	if args := s.EngineArgs(); s.EngineFamily() == ddl.ReplacingMergeTree && i < len(args) {
		name, _ := sqltext.ParseColumnName(args[i])
		return name
	}
	return ""
}

// FormatReplacingClause returns the clause that omits the rows that a merge would replace, or "" unless s is a ReplacingMergeTree.
func FormatReplacingClause(s ddl.Storage) string {
	if s.EngineFamily() != ddl.ReplacingMergeTree {
		return ""
	}
	return FormatNewestRowsClause(ParseVersionColumn(s), "_partition_id, "+s.FormatSortingKey())
}

// FormatNewestRowsClause returns a clause that keeps each group's row with the highest version, then the last stored row,
// as a ReplacingMergeTree does. Unlike FINAL, the clause keeps tombstones.
func FormatNewestRowsClause(version, group string) string {
	return " ORDER BY " + formatDescendingOrder(version, "toInt64(splitByChar('_', _part)[2]) DESC, _part_offset") + " LIMIT 1 BY " + group
}

func formatDescendingOrder(version, tiebreaker string) string {
	if version == "" {
		return tiebreaker + " DESC"
	}
	return sqltext.QuoteIdent(version) + " DESC, " + tiebreaker + " DESC"
}
