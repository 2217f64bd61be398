package condition

import (
	"errors"
	"slices"

	"github.com/chsink/chsink/internal/sqltext"
)

// conversionSite is an expression in which the server can convert one operand to the type of another.
type conversionSite struct {
	span
	// isScoped means that identifiers in the span can refer to a subquery, a lambda or an alias instead of the table's columns.
	isScoped bool
	bind     func(*binder) error
}

// skipElement returns the index after the token, bracket group or operator that starts at index.
func (c *Condition) skipElement(index int) int { return max(index+1, c.tokens[index].endIndex) }

// findSites adds the sites within s, which is the whole condition or the inside of a bracket.
func (c *Condition) findSites(s span, isScoped bool) error {
	for i := s.start; i < s.end; i = c.skipElement(i) {
		isScoped = isScoped || c.tokens[i].role == separator && (c.tokens[i].Is("SELECT") || c.tokens[i].Is(">"))
	}
	termStart, needsAnd := s.start, false
	var operators []int // the term's comparators, and the AND of a BETWEEN
	for i := s.start; i < s.end; i = c.skipElement(i) {
		switch t := c.tokens[i]; {
		case t.role == openingBracket:
			if err := c.findSites(span{i + 1, t.endIndex - 1}, isScoped); err != nil {
				return err
			}
			c.findCallSite(termStart, i, isScoped)
		case t.argument != nil && hasPrefix(c.tokens[i+1:s.end], ": :"):
			c.findCastOperatorSite(span{i, s.end}, isScoped)
		case t.role == comparator, needsAnd && t.role == separator && t.Is("AND"):
			operators, needsAnd = append(operators, i), t.functionName == betweenFunction || t.functionName == notBetweenFunction
		case t.role == separator:
			if err := c.findComparisonSite(span{termStart, i}, operators, isScoped); err != nil {
				return err
			}
			if t.Is("AS") && i+1 < s.end && c.dependsOnArgument(span{termStart, i}) {
				c.aliases[c.tokens[i+1].Text] = true
			}
			termStart, operators, needsAnd = i+1, nil, false
		}
	}
	return c.findComparisonSite(span{termStart, s.end}, operators, isScoped)
}

// findComparisonSite adds the comparison in term. operators has the token indexes of its operators.
func (c *Condition) findComparisonSite(term span, operators []int, isScoped bool) error {
	if len(operators) == 0 {
		return nil
	}
	operands, start := []span{}, term.start
	for _, i := range operators {
		operands, start = append(operands, span{start, i}), c.skipElement(i)
	}
	operands = append(operands, span{start, term.end})
	function := c.tokens[operators[0]].functionName
	isBetween := function == betweenFunction || function == notBetweenFunction
	switch {
	case isBetween && len(operators) == 2 && c.tokens[operators[1]].Is("AND"):
	case isBetween || len(operators) > 1:
		if c.dependsOnArgument(term) {
			return errors.New("where chains comparison operators around a ?; put each comparison in brackets")
		}
		return nil
	}
	if function != "" && slices.ContainsFunc(operands, func(s span) bool { return s.start == s.end }) {
		if c.dependsOnArgument(term) {
			return errors.New("a comparison with a ? lacks an operand; add it, or quote a column whose name is a keyword")
		}
		return nil
	}
	switch function {
	case "":
	case betweenFunction:
		c.addComparisons(term, isScoped, " AND ", comparison{"greaterOrEquals", operands[0], operands[1]}, comparison{"lessOrEquals", operands[0], operands[2]})
	case notBetweenFunction:
		c.addComparisons(term, isScoped, " OR ", comparison{"less", operands[0], operands[1]}, comparison{"greater", operands[0], operands[2]})
	default:
		c.addComparisons(term, isScoped, "", comparison{function, operands[0], operands[1]})
	}
	return nil
}

// splitSpan splits s at each top-level token that is in separators.
func (c *Condition) splitSpan(s span, separators ...string) (items []span) {
	start := s.start
	for i := s.start; i < s.end; i = c.skipElement(i) {
		if c.tokens[i].role == separator && c.tokens[i].IsOneOf(separators...) {
			items, start = append(items, span{start, i}), i+1
		}
	}
	if start < s.end {
		items = append(items, span{start, s.end})
	}
	return items
}

// unwrapBrackets returns the contents of s if s is one bracket group that starts with prefix, which includes the opening bracket.
func (c *Condition) unwrapBrackets(s span, prefix string) (span, bool) {
	if !hasPrefix(c.tokens[s.start:s.end], prefix) {
		return s, false
	}
	open := s.start
	for c.tokens[open].role != openingBracket && open+1 < s.end {
		open++
	}
	if c.tokens[open].endIndex != s.end {
		return s, false
	}
	return span{open + 1, s.end - 1}, true
}

// unwrapSubquery returns the query inside the brackets of s.
func (c *Condition) unwrapSubquery(s span) (span, bool) {
	inner, ok := c.unwrapBrackets(s, "(")
	if !ok {
		return s, false
	}
	if first := c.tokens[inner.start]; first.role == separator && (first.Is("SELECT") || first.Is("WITH")) {
		return inner, true
	}
	if _, ok := c.unwrapSubquery(span{inner.start, min(c.skipElement(inner.start), inner.end)}); ok && len(c.splitSpan(inner, ",")) == 1 {
		return inner, c.skipElement(inner.start) == inner.end || c.tokens[c.skipElement(inner.start)].role == separator // (SELECT …) UNION …
	}
	return s, false
}

// unwrapList returns the items of a tuple, an array or a value in brackets.
func (c *Condition) unwrapList(s span) (items []span, isArray, ok bool) {
	if _, isSubquery := c.unwrapSubquery(s); isSubquery {
		return nil, false, false
	}
	for i, prefix := range []string{"(", "tuple (", "[", "array ("} {
		if inner, ok := c.unwrapBrackets(s, prefix); ok {
			return c.splitSpan(inner, ","), i >= 2, true
		}
	}
	return nil, false, false
}

// findPlaceholder returns the placeholder's token index if s is ?, (?) or (SELECT ?).
func (c *Condition) findPlaceholder(s span) (index int, ok bool) {
	if inner, ok := c.unwrapBrackets(s, "("); ok {
		if hasPrefix(c.tokens[inner.start:inner.end], "SELECT") {
			inner.start++
		}
		return c.findPlaceholder(inner)
	}
	return s.start, s.end-s.start == 1 && c.tokens[s.start].argument != nil
}

// listPlaceholders returns the token indexes of s if s is a placeholder, or else of the placeholders that are items of its nested lists.
func (c *Condition) listPlaceholders(s span) (indexes []int) {
	if index, ok := c.findPlaceholder(s); ok {
		return []int{index}
	}
	items, _, _ := c.unwrapList(s)
	for _, item := range items {
		indexes = append(indexes, c.listPlaceholders(item)...)
	}
	return indexes
}

// markTyped sets isTyped for listPlaceholders(s), and reports whether that list is non-empty.
func (c *Condition) markTyped(s span) bool {
	indexes := c.listPlaceholders(s)
	for _, i := range indexes {
		c.tokens[i].isTyped = true
	}
	return len(indexes) > 0
}

// dependsOnArgument reports whether the value of s can come from an argument that no site has converted to an operand's type.
func (c *Condition) dependsOnArgument(s span) bool {
	return slices.ContainsFunc(c.tokens[s.start:s.end], func(t token) bool {
		return t.filterStart < s.start && (t.argument != nil && !t.isTyped || t.Kind != sqltext.String && c.aliases[t.Text])
	})
}
