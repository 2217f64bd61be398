package sqltext

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// DepthChange returns 1 for an opening bracket, -1 for a closing bracket, and otherwise 0.
func (t Token) DepthChange() int {
	switch {
	case t.Is("(") || t.Is("["):
		return 1
	case t.Is(")") || t.Is("]"):
		return -1
	}
	return 0
}

// CountBracketedTokens counts the tokens up to and including the bracket that closes tokens[0], or all tokens if the bracket is not closed.
func CountBracketedTokens(tokens []Token) int {
	depth := 0
	for i, t := range tokens {
		if depth += t.DepthChange(); depth == 0 {
			return i + 1
		}
	}
	return len(tokens)
}

func (t Token) endsOperand() bool { return t.Kind != Symbol || t.IsOpaque() || t.DepthChange() < 0 }

// SplitList splits list at its top-level commas, ignoring enclosing brackets or tuple(). Invalid SQL is returned as one item.
func SplitList(list string) []string {
	tokens, err := Tokenize(list)
	if err != nil {
		return []string{list}
	}
	var items []string
	tokens = unwrapBrackets(tokens)
	start, depth := 0, 0
	for i, t := range tokens {
		if depth += t.DepthChange(); depth == 0 && t.Is(",") && i > start {
			items, start = append(items, list[tokens[start].Start:tokens[i-1].End]), i+1
		}
	}
	if start < len(tokens) {
		items = append(items, list[tokens[start].Start:tokens[len(tokens)-1].End])
	}
	return items
}

func unwrapBrackets(tokens []Token) []Token {
	inner := tokens
	if len(inner) > 1 && inner[0].Kind == Word && inner[0].Text == "tuple" {
		inner = inner[1:]
	}
	if len(inner) < 2 || !inner[0].Is("(") || CountBracketedTokens(inner) < len(inner) {
		return tokens
	}
	return unwrapBrackets(inner[1 : len(inner)-1])
}

// CutAtKeyword splits server-formatted text around the first of keywords that is outside brackets and follows an operand.
func CutAtKeyword(text string, keywords ...string) (before, after string, found bool) {
	tokens, _ := Tokenize(text)
	depth := 0
	for i, t := range tokens {
		afterOperand := i > 0 && tokens[i-1].endsOperand()
		if depth += t.DepthChange(); depth == 0 && afterOperand && t.Kind == Word && slices.Contains(keywords, t.Text) {
			return strings.TrimSpace(text[:t.Start]), strings.TrimSpace(text[t.End:]), true
		}
	}
	return strings.TrimSpace(text), "", false
}

// ParseColumnName returns the column name if expr is only a column, with an optional sort direction.
func ParseColumnName(expr string) (string, bool) {
	tokens, _ := Tokenize(expr)
	if n := len(tokens); n > 1 && tokens[n-1].IsOneOf("DESC", "ASC") {
		tokens = tokens[:n-1]
	}
	if tokens = unwrapBrackets(tokens); len(tokens) == 1 && (tokens[0].Kind == Word || tokens[0].Kind == Name) {
		return tokens[0].Text, true
	}
	return "", false
}

// ListColumnNames returns the identifiers in expr that can be column names.
func ListColumnNames(expr string) []string {
	var names []string
	tokens, _ := Tokenize(expr)
	for i, t := range tokens {
		if canBeColumn(tokens, i) {
			names = append(names, t.Text)
		}
	}
	return names
}

func canBeColumn(tokens []Token, i int) bool {
	isCall := i+1 < len(tokens) && tokens[i+1].Is("(")
	isUnit := i > 1 && tokens[i-2].Is("INTERVAL")
	return (tokens[i].Kind == Name || tokens[i].Kind == Word && !isCall && !isUnit) && !isLambdaParameter(tokens, i)
}

// isLambdaParameter reports whether tokens[index] is a parameter of an enclosing lambda.
func isLambdaParameter(tokens []Token, index int) bool {
	for arrow := 1; arrow+1 < len(tokens); arrow++ {
		if !tokens[arrow].Is("-") || !tokens[arrow+1].Is(">") {
			continue
		}
		start, end := arrow-1, arrow
		for tokens[arrow-1].Is(")") && start > 0 && !tokens[start].Is("(") {
			start--
		}
		for depth := 0; end < len(tokens) && depth+tokens[end].DepthChange() >= 0 && (depth > 0 || !tokens[end].Is(",")); end++ {
			depth += tokens[end].DepthChange()
		}
		if start <= index && index < end && slices.ContainsFunc(tokens[start:arrow], func(t Token) bool { return t.Text == tokens[index].Text }) {
			return true
		}
	}
	return false
}

// ReadsColumn reports whether expr references column or a subcolumn. If qualified is set, a table name may precede the reference.
func ReadsColumn(expr, column string, qualified bool) bool {
	tokens, _ := Tokenize(expr)
	for i := range tokens {
		if !canBeColumn(tokens, i) || !qualified && i > 0 && tokens[i-1].Is(".") {
			continue
		}
		path := tokens[i].Text
		for next := i + 1; next+1 < len(tokens) && tokens[next].Is("."); next += 2 {
			path += "." + tokens[next+1].Text
		}
		if strings.HasPrefix(path+".", column+".") {
			return true
		}
	}
	return false
}

// RenameColumn replaces each reference in expr to the column from with to.
func RenameColumn(expr, from, to string) string {
	tokens, _ := Tokenize(expr)
	for i, t := range slices.Backward(tokens) {
		if t.Text == from && canBeColumn(tokens, i) && (i == 0 || !tokens[i-1].Is(".")) {
			expr = expr[:t.Start] + QuoteIdent(to) + expr[t.End:]
		}
	}
	return expr
}

// ContainsWord reports whether expr contains any of words unquoted, ignoring case.
func ContainsWord(expr string, words ...string) bool {
	tokens, _ := Tokenize(expr)
	return slices.ContainsFunc(tokens, func(t Token) bool { return t.IsOneOf(words...) })
}

// EqualExpressions reports whether the expression lists a and b differ only in whitespace, quoting and outer brackets.
func EqualExpressions(a, b string) bool {
	return slices.EqualFunc(SplitList(a), SplitList(b), func(a, b string) bool {
		left, _ := Tokenize(a)
		right, _ := Tokenize(b)
		return slices.EqualFunc(unwrapBrackets(left), unwrapBrackets(right), func(l, r Token) bool {
			return l.Text == r.Text && (l.Kind == String) == (r.Kind == String)
		})
	})
}

// clauseKeywords would start another clause of the enclosing statement.
var clauseKeywords = []string{"SETTINGS", "ENGINE", "COMMENT", "CODEC", "TTL", "SELECT", "FORMAT"}

// CheckExpression returns an error if expr could change the structure of the statement that embeds it. The server checks the syntax.
func CheckExpression(expr string) error {
	tokens, err := Tokenize(expr)
	if err != nil {
		return err
	}
	if len(tokens) == 0 {
		return errors.New("the expression is empty")
	}
	depth := 0
	for i, t := range tokens {
		afterOperand := i > 0 && tokens[i-1].endsOperand()
		startsClause := t.IsOneOf(clauseKeywords...) ||
			i+1 < len(tokens) && (tokens[i+1].Is("BY") && !t.Is("GROUP") || t.Is("PRIMARY") && tokens[i+1].Is("KEY"))
		switch depth += t.DepthChange(); {
		case depth < 0:
			return errors.New("the expression closes a bracket that it did not open")
		case t.IsOneOf(";", "#") || t.IsComment() || expr[t.Start] == '$':
			return errors.New("the expression contains a semicolon, a comment or a dollar quote")
		case depth == 0 && afterOperand && startsClause && !tokens[i-1].Is("RECOMPRESS"):
			return fmt.Errorf("the expression contains the clause %s; remove the clause", strings.ToUpper(t.Text))
		}
	}
	if depth > 0 {
		return errors.New("a bracket is not closed")
	}
	return nil
}
