package schema

import (
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
)

// TableDefinition is a table's columns, storage clause, TTL and CHECK constraints.
type TableDefinition struct {
	Columns ddl.Columns
	Storage ddl.Storage
	// The TTL and the constraints come from the table that stores the rows. For a view or a Distributed table, Storage describes another table.
	rowTTL      string
	constraints []constraint
}

// constraint is one conjunct of a CHECK constraint.
type constraint struct{ name, condition string }

// NewTableDefinition returns the definition of the live table t.
func NewTableDefinition(t ddl.Table) TableDefinition {
	return TableDefinition{Columns: t.Columns, Storage: t.Storage}.WithRowRules(t.Storage, t.ListElements())
}

// WithRowRules returns the definition with the TTL of storage and the CHECK constraints among elements.
func (t TableDefinition) WithRowRules(storage ddl.Storage, elements []string) TableDefinition {
	t.rowTTL, t.constraints = storage.TTL, nil
	for _, element := range elements {
		if !strings.HasPrefix(element, "CONSTRAINT ") {
			continue
		}
		if tokens, _ := sqltext.Tokenize(element); len(tokens) > 3 && tokens[2].Is("CHECK") {
			for _, condition := range splitConjuncts(element[tokens[3].Start:]) {
				t.constraints = append(t.constraints, constraint{name: tokens[1].Text, condition: condition})
			}
		}
	}
	return t
}

// Apply returns the definition after change.
func (t TableDefinition) Apply(change ddl.ColumnChange) TableDefinition {
	t.Columns, t.Storage.TTL = change.Apply(t.Columns), change.Rename.RewriteExpression(t.Storage.TTL)
	t.rowTTL, t.constraints = change.Rename.RewriteExpression(t.rowTTL), slices.Clone(t.constraints)
	for i, c := range t.constraints {
		t.constraints[i].condition = change.Rename.RewriteExpression(c.condition)
	}
	return t
}

// isReferenced reports whether the TTL, a constraint or a default expression reads column.
func (t TableDefinition) isReferenced(column string) bool {
	return referencesColumn(t.Storage.TTL, column) || slices.ContainsFunc(t.Columns, func(c ddl.Column) bool { return referencesColumn(c.Default, column) }) ||
		slices.ContainsFunc(t.constraints, func(c constraint) bool { return referencesColumn(c.condition, column) })
}
