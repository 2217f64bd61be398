// Package sqltext quotes identifiers and literals, and tokenizes and rewrites ClickHouse SQL.
package sqltext

import "strings"

var (
	identEscaper   = strings.NewReplacer(`\`, `\\`, "`", "\\`", "\x00", `\0`, "\n", `\n`)
	literalEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\x00", `\0`, "\n", `\n`)
)

// QuoteIdent quotes an identifier. Every identifier in a statement must be quoted by this function.
func QuoteIdent(name string) string { return "`" + identEscaper.Replace(name) + "`" }

// QuoteLiteral quotes a string. Every string value in a statement must be quoted by this function.
func QuoteLiteral(value string) string { return "'" + literalEscaper.Replace(value) + "'" }

// QuoteIdents quotes names and joins them with commas.
func QuoteIdents(names []string) string { return JoinFunc(names, QuoteIdent) }

// QuoteLiterals quotes values and joins them with commas.
func QuoteLiterals(values []string) string { return JoinFunc(values, QuoteLiteral) }

// JoinFunc renders each item and joins the results with commas.
func JoinFunc[T any](items []T, render func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = render(item)
	}
	return strings.Join(parts, ", ")
}

// TableName is the qualified name of a table.
type TableName struct{ Database, Name string }

func (t TableName) SQL() string { return QuoteIdent(t.Database) + "." + QuoteIdent(t.Name) }

// WithName returns the table called name in t's database.
func (t TableName) WithName(name string) TableName {
	return TableName{Database: t.Database, Name: name}
}
