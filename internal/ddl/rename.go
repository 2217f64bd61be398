package ddl

import (
	"slices"

	"github.com/chsink/chsink/internal/sqltext"
)

type ColumnRename struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Renames are applied in order.
type Renames []ColumnRename

// FilterPending returns the renames whose From is in columns and whose To is not.
func (rs Renames) FilterPending(columns Columns) (pending Renames) {
	hasColumn := func(name string) bool {
		return slices.ContainsFunc(columns, func(c Column) bool { return pending.NewName(c.Name) == name })
	}
	for _, r := range rs {
		if hasColumn(r.From) && !hasColumn(r.To) {
			pending = append(pending, r)
		}
	}
	return pending
}

// NewName returns a column's name after the renames.
func (rs Renames) NewName(name string) string {
	for _, r := range rs {
		if name == r.From {
			name = r.To
		}
	}
	return name
}

// RewriteExpression applies the renames to expr, as the server does in a table's definition.
func (rs Renames) RewriteExpression(expr string) string {
	for _, r := range rs {
		expr = sqltext.RenameColumn(expr, r.From, r.To)
	}
	return expr
}

// FindFormerName returns a column's name before the change.
func (c ColumnChange) FindFormerName(name string) string {
	for _, r := range slices.Backward(c.Rename) {
		if name == r.To {
			name = r.From
		}
	}
	return name
}
