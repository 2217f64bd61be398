package condition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// tokenRole is the grammatical function of a token, in enough detail to find the operands of a comparison.
type tokenRole uint8

const (
	operandPart    tokenRole = iota // a value, or an operator with higher precedence than a comparison
	separator                       // a comma, a keyword, or an operator with lower precedence than a comparison
	comparator                      // the first token of a comparison operator
	openingBracket                  // a bracket, or CASE
	closingBracket                  // a bracket, or END
)

type token struct {
	sqltext.Token
	sourceText   string // the original text, prefixed with a space if whitespace or a comment preceded the token
	role         tokenRole
	endIndex     int    // the index after the matching closing bracket, or after the comparator's last token
	functionName string // the equivalent of a comparator; empty if the comparator converts no operand, such as LIKE
	// filterStart is the index of the keyword of the innermost WHERE or similar clause around the token, or -1.
	filterStart int

	argument       *argument // set only for a placeholder
	argumentNumber int       // one-based
	isTyped        bool      // a site converts the argument
}

// span is the half-open range of token indexes [start, end).
type span struct{ start, end int }

// The pseudo-functions of BETWEEN.
const betweenFunction, notBetweenFunction = "between", "notBetween"

// comparisonOperators lists each operator before any operator that is its prefix.
var comparisonOperators = []struct{ tokens, function string }{
	{"< = >", "isNotDistinctFrom"}, {"= =", "equals"}, {"=", "equals"}, {"! =", "notEquals"}, {"< >", "notEquals"},
	{"< =", "lessOrEquals"}, {"> =", "greaterOrEquals"}, {"<", "less"}, {">", "greater"},
	{"IN", "in"}, {"NOT IN", "notIn"}, {"GLOBAL IN", "globalIn"}, {"GLOBAL NOT IN", "globalNotIn"},
	{"BETWEEN", betweenFunction}, {"NOT BETWEEN", notBetweenFunction}, {"IS NOT DISTINCT FROM", "isNotDistinctFrom"}, {"IS DISTINCT FROM", "isDistinctFrom"},
	{"IS NULL", ""}, {"IS NOT NULL", ""}, {"LIKE", ""}, {"NOT LIKE", ""}, {"ILIKE", ""}, {"NOT ILIKE", ""}, {"REGEXP", ""},
}

// A word is a keyword only where the grammar allows, since a column can have the same name.
// An unlisted keyword becomes part of an operand, whose type query then fails.
var (
	prefixKeywords  = strings.Fields("NOT SELECT DISTINCT WITH")
	filterKeywords  = strings.Fields("WHERE PREWHERE HAVING QUALIFY ON BY LIMIT OFFSET SETTINGS")
	infixKeywords   = slices.Concat(filterKeywords, strings.Fields("AND OR XOR AS WHEN THEN ELSE FROM JOIN USING SELECT"))
	postfixKeywords = strings.Fields("GROUP ORDER ASC DESC UNION EXCEPT INTERSECT LEFT RIGHT INNER FULL CROSS GLOBAL ARRAY ANY ALL ASOF SEMI ANTI WINDOW WITH")
)

// tokenizeCondition splits where into tokens without comments. It returns an error unless where is a single expression.
func tokenizeCondition(where string) (tokens []token, _ error) {
	for offset, previousEnd := 0, 0; ; {
		t, err := sqltext.ScanToken(where, offset)
		if err != nil {
			return nil, fmt.Errorf("at byte %d of where: %w", t.Start, err)
		}
		if offset = t.End; t.Start == len(where) {
			break
		} else if t.IsComment() {
			continue
		}
		// A $ could open a heredoc that ends within an argument's literal, whose remainder would then be SQL.
		if t.IsOneOf(";", "$", "#") || t.IsOpaque() || t.Kind == sqltext.Word && strings.ContainsAny(t.Text, "’”") {
			return nil, errors.New("where contains a semicolon, a #, or a dollar or curly quote; pass one expression, and quote strings with '")
		}
		source := where[t.Start:t.End]
		if t.Start > previousEnd {
			source = " " + source
		}
		tokens, previousEnd = append(tokens, token{Token: t, sourceText: source}), t.End
	}
	if len(tokens) == 0 {
		return nil, errors.New("where is empty; to match every row, write true")
	}
	return tokens, assignRoles(tokens)
}

// maxBracketDepth bounds recursion. The server's parser has the same default limit.
const maxBracketDepth = 1000

func assignRoles(tokens []token) error {
	var open []int
	afterOperand, filterStart := false, -1
	for i := 0; i < len(tokens); i++ {
		t := &tokens[i]
		t.filterStart = filterStart
		inCase := len(open) > 0 && tokens[open[len(open)-1]].Is("CASE")
		inCall := func(function string) bool {
			return len(open) > 0 && open[len(open)-1] > 0 && tokens[open[len(open)-1]-1].Is(function)
		}
		switch {
		case afterOperand && (t.Is("AS") && inCall("CAST") || t.Is("IN") && inCall("position")): // these keywords act as commas
			t.Text, t.role, afterOperand = ",", separator, false
		case i > 0 && tokens[i-1].Is(".") && t.Kind == sqltext.Word && !afterOperand: // a member's name
			afterOperand = true
		case t.DepthChange() > 0, !afterOperand && t.Is("CASE") && startsCase(tokens[i+1:]):
			t.role, afterOperand, open = openingBracket, false, append(open, i)
			if len(open) > maxBracketDepth {
				return fmt.Errorf("brackets are nested too deeply; the limit is %d", maxBracketDepth)
			}
		case t.DepthChange() < 0, afterOperand && inCase && t.Is("END"):
			if len(open) == 0 || inCase != t.Is("END") {
				return errors.New("where closes a bracket that it did not open")
			}
			first := &tokens[open[len(open)-1]]
			t.role, first.endIndex, afterOperand, filterStart, open = closingBracket, i+1, true, first.filterStart, open[:len(open)-1]
		case hasPrefix(tokens[i:], "- >"):
			t.role, tokens[i+1].role, afterOperand = separator, separator, false
			i++
		case (afterOperand || t.Kind == sqltext.Symbol) && matchComparator(tokens, i):
			i = t.endIndex - 1
			afterOperand = tokens[i].Is("NULL")
		case t.Is(","), !afterOperand && t.IsOneOf(prefixKeywords...), (afterOperand || inCase && t.Is("WHEN")) && t.IsOneOf(infixKeywords...):
			t.role, afterOperand = separator, false
			if t.IsOneOf(filterKeywords...) {
				filterStart = i
			} else if t.Is("SELECT") && len(open) > 0 { // a SELECT that follows UNION
				filterStart = tokens[open[len(open)-1]].filterStart
			}
		case afterOperand && t.IsOneOf(postfixKeywords...):
			t.role = separator
		case t.Is("."): // a dot can end a number, but after an identifier a member follows
			afterOperand = i > 0 && tokens[i-1].Kind == sqltext.Word && strings.Trim(tokens[i-1].Text, "0123456789") == ""
		case afterOperand && (t.Is("MOD") || t.Is("DIV")):
			afterOperand = false
		default:
			afterOperand = t.Kind != sqltext.Symbol || t.Is("?") || t.Is("}") || t.Is("*") && !afterOperand
		}
	}
	if len(open) > 0 {
		return errors.New("a bracket or a CASE is not closed")
	}
	return nil
}

// startsCase distinguishes the keyword CASE from a column named case, by the following tokens.
func startsCase(rest []token) bool {
	return slices.ContainsFunc(rest, func(t token) bool { return t.Is("WHEN") }) && (rest[0].Kind != sqltext.Symbol || strings.Contains("(?-[", rest[0].Text))
}

// matchComparator marks the comparison operator that starts at index, and reports whether it found an operator.
func matchComparator(tokens []token, index int) bool {
	for _, c := range comparisonOperators {
		if hasPrefix(tokens[index:], c.tokens) {
			t := &tokens[index]
			t.role, t.functionName, t.endIndex = comparator, c.function, index+1+strings.Count(c.tokens, " ")
			return true
		}
	}
	return false
}

// hasPrefix reports whether tokens starts with the space-separated words and symbols of prefix.
func hasPrefix(tokens []token, prefix string) bool {
	for text := range strings.SplitSeq(prefix, " ") {
		if len(tokens) == 0 || !tokens[0].Is(text) {
			return false
		}
		tokens = tokens[1:]
	}
	return true
}
