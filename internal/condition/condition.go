// Package condition binds the arguments of a user's SQL condition. It uses no network.
//
// The server wraps, rounds or clamps a constant when it converts it for a comparison. So [Parse] finds the operand that each placeholder is
// compared with, and [Condition.Bind] converts the argument to that operand's type as Write would. Any other placeholder becomes a constant
// of the argument's Go type, and a comparison that depends on such a constant is an error if the server would convert it.
package condition

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// Condition is a parsed condition with its arguments.
type Condition struct {
	Text string // the original condition

	tokens []token
	sites  []conversionSite // sorted from innermost to outermost
	// aliases are the AS names of expressions that depend on an argument.
	aliases map[string]bool
}

// Parse checks the syntax of where and reads args. A ? in a literal, a quoted identifier or a comment is not a placeholder.
func Parse(where string, args []any) (*Condition, error) {
	tokens, err := tokenizeCondition(sqltext.TrimSemicolons(strings.TrimPrefix(where, "\ufeff")))
	if err != nil {
		return nil, err
	}
	var placeholders []*token
	for i := range tokens {
		if tokens[i].Is("?") {
			placeholders = append(placeholders, &tokens[i])
		}
	}
	if len(placeholders) != len(args) {
		return nil, fmt.Errorf("where has %d placeholders but args has %d values; write the ternary operator a ? b : c as if(a, b, c)", len(placeholders), len(args))
	}
	for i, t := range placeholders {
		value, err := readArgument(args[i])
		t.argument, t.argumentNumber = &value, i+1
		if err != nil {
			return nil, t.wrapError(err)
		}
	}
	c := &Condition{Text: where, tokens: tokens, aliases: map[string]bool{}}
	hasAlias := slices.ContainsFunc(tokens, func(t token) bool { return t.role == separator && t.Is("AS") })
	if err := c.findSites(span{0, len(tokens)}, hasAlias); err != nil {
		return nil, err
	}
	return c, nil
}

// Table describes the table that the condition filters.
type Table struct {
	ColumnTypes map[string]chtype.Type
	Policy      convert.Policy
	// DescribeExpression returns the type name of an expression over the table, or the server's error.
	DescribeExpression func(expression string) (string, error)
}

// binder is the state of one Bind.
type binder struct {
	*Condition
	table     Table
	converter convert.OperandConverter
	sql       []string       // the current text of each token
	site      conversionSite // the site being bound
	typeCache map[string]chtype.Type
}

// Bind returns the condition as SQL, with a constant for each placeholder.
func (c *Condition) Bind(table Table) (string, error) {
	b := &binder{
		Condition: c, table: table, converter: convert.OperandConverter{Policy: table.Policy},
		sql: make([]string, len(c.tokens)), typeCache: map[string]chtype.Type{},
	}
	for i, t := range c.tokens {
		b.sql[i] = t.sourceText
		switch {
		case t.isTyped: // a type query before the site is bound needs a constant that is valid for every operand
			b.replaceSpan(span{i, i + 1}, "NULL")
		case t.argument != nil:
			if err := b.bindUntyped(i); err != nil {
				return "", err
			}
		}
	}
	for _, current := range c.sites {
		b.site = current
		if err := current.bind(b); err != nil {
			return "", err
		}
	}
	return b.renderSpan(span{0, len(c.tokens)}), nil
}

// bindUntyped replaces the placeholder at index with a constant of the argument's Go type.
func (b *binder) bindUntyped(index int) error {
	sql, err := b.tokens[index].argument.formatUntyped()
	b.replaceSpan(span{index, index + 1}, sql)
	return b.tokens[index].wrapError(err)
}

func (b *binder) renderSpan(s span) string {
	return strings.TrimSpace(strings.Join(b.sql[s.start:s.end], ""))
}

// replaceSpan puts spaces around sql, since - and -1 would otherwise start a comment.
func (b *binder) replaceSpan(s span, sql string) {
	clear(b.sql[s.start:s.end])
	b.sql[s.start] = " " + sql + " "
}

// wrapError prefixes a non-nil err with the placeholder's argument number.
func (t token) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return report.Annotate(fmt.Errorf("argument %d: %w", t.argumentNumber, err), "invalid argument %d", t.argumentNumber)
}
