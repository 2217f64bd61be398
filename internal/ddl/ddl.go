// Package ddl builds the statements that create, alter and exchange tables. It uses no network.
package ddl

import (
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/sqltext"
)

// ReservedPrefix starts the name of every internal table and column.
const ReservedPrefix = "__chsink_"

// Column is a column's definition. Default and Codec are SQL text.
type Column struct {
	Name        string
	Type        chtype.Type
	DefaultKind string // DEFAULT, MATERIALIZED, ALIAS, EPHEMERAL or empty
	Default     string
	Codec       string // the clause, including the CODEC keyword
	Comment     string
}

// IsComputed reports whether an INSERT cannot set the column.
func (c Column) IsComputed() bool { return c.DefaultKind == "MATERIALIZED" || c.DefaultKind == "ALIAS" }

// IsStored reports whether the column's values are kept in the table's parts.
func (c Column) IsStored() bool { return c.DefaultKind != "ALIAS" && c.DefaultKind != "EPHEMERAL" }

func (c Column) IsEncrypted() bool { return strings.Contains(c.Codec, "AES_") }

// IsReadable reports whether a query can select the column.
func (c Column) IsReadable() bool { return c.DefaultKind != "EPHEMERAL" }

func (c Column) formatDefinition() string {
	text := sqltext.QuoteIdent(c.Name) + " " + c.Type.String() + formatClause(c.DefaultKind, c.Default)
	if c.Comment != "" {
		text += " COMMENT " + sqltext.QuoteLiteral(c.Comment)
	}
	return strings.TrimSpace(text + " " + c.Codec)
}

// Columns are a table's columns in order.
type Columns []Column

func (cs Columns) IndexByName() map[string]Column {
	index := make(map[string]Column, len(cs))
	for _, c := range cs {
		index[c.Name] = c
	}
	return index
}

// FilterNames returns the names of the columns that satisfy predicate.
func (cs Columns) FilterNames(predicate func(Column) bool) []string {
	var names []string
	for _, c := range cs {
		if predicate(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

// Equal reports whether the columns have the same names and types, in the same order.
func (cs Columns) Equal(other Columns) bool {
	return slices.EqualFunc(cs, other, func(a, b Column) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// ColumnChange is a set of changes to a table's columns.
type ColumnChange struct {
	Rename Renames // applied first, so the other fields use the new names
	Add    Columns
	Modify Columns // only the type changes
	Drop   []string
	// Backfill names the modified columns that must first be written to the parts that predate them.
	Backfill []string
	// DropConstraint names a constraint that is dropped in the statement that modifies the columns.
	DropConstraint string
}

func (c ColumnChange) IsEmpty() bool { return len(c.Rename)+len(c.Add)+len(c.Modify)+len(c.Drop) == 0 }

// Apply returns the columns after the change.
func (c ColumnChange) Apply(before Columns) Columns {
	after := slices.Concat(before, c.Add)
	for i, col := range before {
		after[i].Name, after[i].Default = c.Rename.NewName(col.Name), c.Rename.RewriteExpression(col.Default)
	}
	after = slices.DeleteFunc(after, func(col Column) bool { return slices.Contains(c.Drop, col.Name) })
	modified := c.Modify.IndexByName()
	for i, col := range after {
		if to, ok := modified[col.Name]; ok {
			after[i].Type = to.Type
		}
	}
	return after
}

// BuildStatements returns an atomic ALTER for the change, preceded by separate statements for Rename and Backfill.
// The server cannot rename and modify a column in the same statement.
func (c ColumnChange) BuildStatements(t sqltext.TableName) (statements []Statement) {
	if len(c.Rename) > 0 {
		statements = append(statements, newAlter(t, KindAlterColumns, sqltext.JoinFunc(c.Rename, func(r ColumnRename) string {
			return "RENAME COLUMN IF EXISTS " + sqltext.QuoteIdent(r.From) + " TO " + sqltext.QuoteIdent(r.To)
		})))
	}
	if len(c.Backfill) > 0 {
		assignments := sqltext.JoinFunc(c.Backfill, func(name string) string { return sqltext.QuoteIdent(name) + " = " + sqltext.QuoteIdent(name) })
		statements = append(statements, newAlter(t, KindBackfill, "UPDATE "+assignments+" WHERE 1"))
	}
	var commands []string
	for _, col := range c.Add {
		commands = append(commands, "ADD COLUMN IF NOT EXISTS "+col.formatDefinition())
	}
	for _, col := range c.Modify {
		commands = append(commands, "MODIFY COLUMN "+sqltext.QuoteIdent(col.Name)+" "+col.Type.String())
	}
	for _, name := range c.Drop {
		commands = append(commands, "DROP COLUMN IF EXISTS "+sqltext.QuoteIdent(name))
	}
	if c.DropConstraint != "" {
		commands = append(commands, "DROP CONSTRAINT IF EXISTS "+c.DropConstraint)
	}
	if len(commands) == 0 {
		return statements
	}
	return append(statements, newAlter(t, KindAlterColumns, strings.Join(commands, ", ")))
}

// A stage that preserves write order has SequenceColumn: the row's number in the run times MaxDeclarations, plus its declaration's index.
const (
	SequenceColumn  = ReservedPrefix + "sequence"
	MaxDeclarations = 1 << 16
)
