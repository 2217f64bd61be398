package ddl

import (
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// ListElements returns the items of the definition's column list: columns, indexes, projections and constraints.
func (t Table) ListElements() []string {
	tokens, _ := sqltext.Tokenize(t.DefinitionSQL)
	if len(tokens) == 0 {
		return nil
	}
	return sqltext.SplitList(t.DefinitionSQL[:tokens[sqltext.CountBracketedTokens(tokens)-1].End])
}

// ListRowExpressions returns the key, index and TTL expressions that the server evaluates for each inserted row, except plain columns.
func (t Table) ListRowExpressions() []string {
	expressions := slices.Concat(sqltext.SplitList(t.Storage.PartitionBy), sqltext.SplitList(t.Storage.OrderBy), sqltext.SplitList(t.Storage.TTL))
	if i := slices.IndexFunc(expressions, func(item string) bool { return strings.Contains(item, " GROUP BY ") }); i >= 0 {
		expressions = expressions[:i+1] // the remaining items may belong to this GROUP BY
	}
	for _, element := range t.ListElements() {
		if index, ok := strings.CutPrefix(element, "INDEX "); ok {
			tokens, _ := sqltext.Tokenize(index)
			expressions = append(expressions, index[tokens[0].End:])
		} else if _, ttl, found := sqltext.CutAtKeyword(element, "TTL"); found {
			expressions = append(expressions, ttl)
		}
	}
	for i, item := range expressions {
		expressions[i], _, _ = sqltext.CutAtKeyword(item, "TYPE", "DESC", "ASC", "DELETE", "WHERE", "TO", "RECOMPRESS", "GROUP", "SETTINGS")
	}
	return slices.DeleteFunc(expressions, func(item string) bool { _, isColumn := sqltext.ParseColumnName(item); return isColumn })
}

// ListColumnsWithTTL returns the names of the columns that have a column-level TTL.
func (t Table) ListColumnsWithTTL() (names []string) {
	for _, element := range t.ListElements() {
		if _, _, found := sqltext.CutAtKeyword(element, "TTL"); found {
			tokens, _ := sqltext.Tokenize(element)
			names = append(names, tokens[0].Text)
		}
	}
	return names
}

// Element is an item of a definition's column list, split before its first expression.
type Element struct{ Head, Body string }

// ListTableElements returns the indexes, constraints and projections. Each Head is a keyword and a name, as in "INDEX by_time".
func (t Table) ListTableElements() (elements []Element) {
	for _, text := range t.ListElements() {
		if tokens, _ := sqltext.Tokenize(text); len(tokens) > 2 && tokens[0].IsOneOf("INDEX", "CONSTRAINT", "PROJECTION") {
			elements = append(elements, Element{Head: text[:tokens[1].End], Body: text[tokens[2].Start:]})
		}
	}
	return elements
}

// ListColumnClauses returns the STATISTICS, TTL and SETTINGS clauses of each column that has any. Each Head is a column name.
func (t Table) ListColumnClauses() (elements []Element) {
	for _, text := range t.ListElements() {
		tokens, _ := sqltext.Tokenize(text)
		if before, _, found := sqltext.CutAtKeyword(text, "STATISTICS", "TTL", "SETTINGS"); found && tokens[0].Kind == sqltext.Name {
			elements = append(elements, Element{Head: tokens[0].Text, Body: strings.TrimSpace(text[len(before):])})
		}
	}
	return elements
}
