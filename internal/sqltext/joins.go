package sqltext

// A join whose left table is Distributed runs on every shard, even with GLOBAL. The result is silently wrong if the join returns
// unmatched right rows or uses each right row once, because a shard does not know which rows the other shards match.
// No setting prevents this, but the initiator runs the join itself if the left table is a subquery.

import (
	"slices"
	"strings"
)

var (
	joinModifiers = strings.Fields("GLOBAL LOCAL NATURAL ANY ALL ASOF SEMI ANTI ONLY INNER LEFT RIGHT FULL OUTER CROSS PASTE ARRAY")
	// nonAliasKeywords can follow a table name.
	nonAliasKeywords = slices.Concat(joinModifiers,
		strings.Fields("JOIN FINAL SAMPLE ON USING SELECT PREWHERE WHERE GROUP HAVING WINDOW QUALIFY ORDER LIMIT SETTINGS UNION EXCEPT INTERSECT"))
)

type fromClause struct {
	tableIndexes   []int // the index of each table's first token
	needsInitiator bool
}

// RewriteDistributedJoins wraps the left table of each join that is wrong on shards in a subquery.
// In a self-join it wraps every occurrence, since the server would resolve the table name to the first subquery's alias.
func RewriteDistributedJoins(query string) string {
	tokens := TokenizeQuery(query)
	var indexes []int
	for _, from := range findFromClauses(tokens) {
		for _, index := range from.tableIndexes {
			if from.needsInitiator && readTableName(tokens[index:]) == readTableName(tokens[from.tableIndexes[0]:]) {
				indexes = append(indexes, index)
			}
		}
	}
	slices.Sort(indexes)
	for _, index := range slices.Backward(indexes) {
		query = wrapInSubquery(query, tokens[index:])
	}
	return query
}

func findFromClauses(tokens []Token) (clauses []*fromClause) {
	byDepth := []*fromClause{nil}
	for i, t := range tokens[:max(len(tokens)-1, 0)] {
		switch depth := len(byDepth) - 1; {
		case t.Is("("):
			byDepth = append(byDepth, nil)
		case t.Is(")") && depth > 0:
			byDepth = byDepth[:depth]
		case t.Is("FROM") && (i == 0 || !tokens[i-1].IsOneOf("DISTINCT", ".", "AS")):
			byDepth[depth] = &fromClause{tableIndexes: []int{i + 1}}
			clauses = append(clauses, byDepth[depth])
		case t.Is("JOIN") && byDepth[depth] != nil && !tokens[i-1].Is("ARRAY"):
			from := byDepth[depth]
			from.tableIndexes, from.needsInitiator = append(from.tableIndexes, i+1), from.needsInitiator || needsInitiator(tokens[:i])
		}
	}
	return clauses
}

// readTableName returns the table name at the start of tokens, without its database.
func readTableName(tokens []Token) string {
	if len(tokens) > 2 && tokens[1].Is(".") {
		return tokens[2].Text
	}
	return tokens[0].Text
}

// needsInitiator classifies a join by the modifiers at the end of beforeJoin.
func needsInitiator(beforeJoin []Token) bool {
	start := len(beforeJoin)
	for start > 0 && beforeJoin[start-1].IsOneOf(joinModifiers...) {
		start--
	}
	hasModifier := func(words ...string) bool {
		return slices.ContainsFunc(beforeJoin[start:], func(t Token) bool { return t.IsOneOf(words...) })
	}
	return hasModifier("RIGHT", "FULL", "PASTE") || hasModifier("ANY") && !hasModifier("LEFT")
}

// wrapInSubquery wraps the table or table function at the start of tokens, with its FINAL and SAMPLE. The subquery gets its alias or name.
func wrapInSubquery(query string, tokens []Token) string {
	if tokens[0].Kind == Symbol {
		return query
	}
	next := 0
	consumeTokens := func(count int) string {
		start := next
		if next = min(next+count, len(tokens)); next == start {
			return ""
		}
		return query[tokens[start].Start:tokens[next-1].End]
	}
	isNext := func(text string) bool { return next < len(tokens) && tokens[next].Is(text) }

	alias := consumeTokens(1)
	table := alias
	if isNext(".") {
		consumeTokens(1)
		alias = consumeTokens(1)
		table += "." + alias
	}
	if isNext("(") {
		alias, table = "", table+consumeTokens(CountBracketedTokens(tokens[next:]))
	}
	if isNext("AS") {
		consumeTokens(1)
		alias = consumeTokens(1)
	} else if next < len(tokens) && tokens[next].Kind != Symbol && !tokens[next].IsOneOf(nonAliasKeywords...) {
		alias = consumeTokens(1)
	}
	if isNext("FINAL") {
		table += " " + consumeTokens(1)
	}
	if isNext("SAMPLE") {
		table += " " + consumeTokens(1+countSampleTokens(tokens[next+1:]))
	}
	if alias != "" {
		alias = " AS " + alias
	}
	return query[:tokens[0].Start] + "(SELECT * FROM " + table + ")" + alias + query[tokens[next-1].End:]
}

// countSampleTokens counts the tokens of the ratio and the offset after SAMPLE.
func countSampleTokens(tokens []Token) (count int) {
	for _, t := range tokens {
		if !t.IsOneOf(".", "/", "-", "OFFSET") && (t.Kind != Word || t.Text[0] > '9') {
			break
		}
		count++
	}
	return count
}
