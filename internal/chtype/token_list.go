package chtype

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/chsink/chsink/internal/sqltext"
)

// tokenList is the tokens of a type or of one type argument.
type tokenList []sqltext.Token

// checkSyntax allows only balanced brackets and the symbols of a type, so that an argument kept as text cannot inject SQL.
func (tokens tokenList) checkSyntax() error {
	var closers []string
	for i, token := range tokens {
		switch {
		case (token.Kind == sqltext.Word || token.Kind == sqltext.Symbol) && strings.ContainsFunc(token.Text, func(r rune) bool { return r > unicode.MaxASCII }):
			return fmt.Errorf("%.40q is not ASCII; put an identifier in backticks and a string in straight single quotes", token.Text)
		case token.Kind != sqltext.Symbol:
		case token.Is("("):
			closers = append(closers, ")")
		case token.Is("["):
			closers = append(closers, "]")
		case len(closers) > 0 && token.Is(closers[len(closers)-1]):
			closers = closers[:len(closers)-1]
		case !strings.Contains(",=.+-", token.Text), token.Is("-") && i > 0 && tokens[i-1].Is("-"): // String would join "- -" into a comment
			return fmt.Errorf("unexpected %.40q at byte %d", token.Text, token.Start)
		}
		if len(closers) > MaxDepth {
			return fmt.Errorf("brackets are nested more than %d deep", MaxDepth)
		}
	}
	if len(closers) > 0 {
		return errors.New("a closing " + closers[len(closers)-1] + " is missing")
	}
	return nil
}

// splitArguments splits a leading list in parentheses, if any, and returns the remaining tokens. checkSyntax must have passed.
func (tokens tokenList) splitArguments() (args []tokenList, rest tokenList) {
	if len(tokens) == 0 || !tokens[0].Is("(") {
		return nil, tokens
	}
	start, end := 1, sqltext.CountBracketedTokens(tokens)-1
	for i := start; i < end; i += sqltext.CountBracketedTokens(tokens[i:]) {
		if tokens[i].Is(",") {
			args, start = append(args, tokens[start:i]), i+1
		}
	}
	if start < end {
		args = append(args, tokens[start:end])
	}
	return args, tokens[end+1:]
}

func (tokens tokenList) isString() bool { return len(tokens) == 1 && tokens[0].Kind == sqltext.String }

func (tokens tokenList) parseInteger() (int, bool) {
	n, err := strconv.Atoi(tokens.String())
	return n, err == nil
}

// String formats the tokens with canonical quotes and spacing.
func (tokens tokenList) String() string {
	var out strings.Builder
	for i, token := range tokens {
		if i > 0 && (tokens[i-1].Is(",") || token.Kind != sqltext.Symbol && (tokens[i-1].Kind != sqltext.Symbol || tokens[i-1].Is(")"))) {
			out.WriteByte(' ')
		}
		switch token.Kind {
		case sqltext.Name:
			out.WriteString(sqltext.QuoteIdent(token.Text))
		case sqltext.String:
			out.WriteString(sqltext.QuoteLiteral(token.Text))
		default:
			out.WriteString(token.Text)
		}
	}
	return out.String()
}
