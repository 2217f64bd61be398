package condition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
)

// comparison is a call of a comparison function, in any syntax.
type comparison struct {
	functionName string
	left, right  span
}

var (
	equalityFunctions = []string{"equals", "notEquals", "isNotDistinctFrom", "isDistinctFrom"}
	// mirroredOrderings maps each function to its equivalent with swapped operands.
	mirroredOrderings   = map[string]string{"less": "greater", "greater": "less", "lessOrEquals": "greaterOrEquals", "greaterOrEquals": "lessOrEquals"}
	isNegatedMembership = map[string]bool{
		"in": false, "globalIn": false, "nullIn": false, "globalNullIn": false,
		"notIn": true, "globalNotIn": true, "notNullIn": true, "globalNotNullIn": true,
	}
)

func isMembership(function string) bool { _, ok := isNegatedMembership[function]; return ok }
func isOrdering(function string) bool   { return mirroredOrderings[function] != "" }

// addComparisons adds the site s, which consists of comparisons joined by the logical operator.
func (c *Condition) addComparisons(s span, isScoped bool, operator string, comparisons ...comparison) {
	hasTyped := false
	for i := range comparisons {
		current := &comparisons[i]
		if query, ok := c.unwrapSubquery(current.right); ok && isMembership(current.functionName) {
			if inner, ok := c.unwrapBrackets(query, "SELECT arrayJoin ("); ok && len(c.listPlaceholders(inner)) > 0 {
				current.right = inner
			}
		}
		hasTyped = c.markTyped(current.right) || c.markTyped(current.left) || hasTyped
	}
	c.sites = append(c.sites, conversionSite{s, isScoped, func(b *binder) error {
		if !hasTyped && !c.dependsOnArgument(s) {
			return nil
		}
		parts := make([]string, len(comparisons))
		for i, current := range comparisons {
			var err error
			if parts[i], err = b.bindComparison(current); err != nil {
				return err
			}
		}
		b.replaceSpan(s, "("+strings.Join(parts, operator)+")")
		return nil
	}})
}

func formatCall(function string, args ...string) string {
	return function + "(" + strings.Join(args, ", ") + ")"
}

func (b *binder) bindComparison(c comparison) (string, error) {
	leftCount, rightCount := len(b.listPlaceholders(c.left)), len(b.listPlaceholders(c.right))
	if leftCount > 0 && rightCount > 0 { // the left argument is the operand
		index, ok := b.findPlaceholder(c.left)
		if !ok {
			return "", errors.New("both sides of a comparison are lists with a ?; move all placeholders to one side")
		}
		if err := b.bindUntyped(index); err != nil {
			return "", err
		}
	}
	switch {
	case isMembership(c.functionName) && leftCount > 0 && rightCount == 0:
		return b.bindArgumentInSet(c)
	case isMembership(c.functionName):
		return b.bindMembership(c)
	case rightCount > 0:
		return b.bindOperand(c.functionName, c.left, c.right)
	case leftCount > 0 && isOrdering(c.functionName):
		return b.bindOperand(mirroredOrderings[c.functionName], c.right, c.left)
	case leftCount > 0:
		return b.bindOperand(c.functionName, c.right, c.left)
	}
	return formatCall(c.functionName, b.renderSpan(c.left), b.renderSpan(c.right)), b.checkComparison(c)
}

// resolveOperand returns the SQL and the type of an operand that is compared with the placeholders of value.
func (b *binder) resolveOperand(function string, operand, value span) (string, chtype.Type, error) {
	sql := b.renderSpan(operand)
	t, err := b.resolveType(sql)
	// The server would parse text as the type of each row's value, so those values are compared as text.
	if isDynamic(t) && !isOrdering(function) && !slices.ContainsFunc(b.listPlaceholders(value), func(i int) bool { return !b.tokens[i].argument.isText() }) {
		return formatCall("CAST", sql, "'Nullable(String)'"), chtype.Of(chtype.String), err
	}
	return sql, t, err
}

// bindOperand returns function(operand, value), or an equivalent comparison with the adjacent value if operand's type cannot represent value.
func (b *binder) bindOperand(function string, operand, value span) (string, error) {
	sql, t, err := b.resolveOperand(function, operand, value)
	if err != nil {
		return "", err
	}
	bound, err := b.bindValue(value, t, function)
	if err != nil {
		return "", fmt.Errorf("compared with %s of type %s, %w", truncateExpression(sql), t, err)
	}
	isLess := strings.HasPrefix(function, "less")
	switch {
	case bound.roundingSign == 0:
	case function == "equals" || function == "isNotDistinctFrom": // false, or NULL if the comparison is NULL
		return formatCall(function, sql, bound.sql) + " > 1", nil
	case !isOrdering(function):
		return formatCall(function, sql, bound.sql) + " < 2", nil
	case isLess && bound.roundingSign > 0:
		function = "lessOrEquals"
	case isLess:
		function = "less"
	case bound.roundingSign > 0:
		function = "greater"
	default:
		function = "greaterOrEquals"
	}
	return formatCall(function, sql, bound.sql), nil
}

// bindMembership binds operand IN set.
func (b *binder) bindMembership(c comparison) (string, error) {
	items, _, isList := b.unwrapList(c.right)
	index, isPlaceholder := b.findPlaceholder(c.right)
	if !isList && !isPlaceholder || len(b.listPlaceholders(c.right)) == 0 && !b.dependsOnArgument(c.right) {
		return formatCall(c.functionName, b.renderSpan(c.left), b.renderSpan(c.right)), b.checkSet(c)
	}
	sql, t, err := b.resolveOperand(c.functionName, c.left, c.right)
	if err != nil {
		return "", err
	}
	var set string
	if isPlaceholder {
		set, err = b.formatSet(*b.tokens[index].argument, t)
		err = b.tokens[index].wrapError(err)
	} else {
		if t.Kind == chtype.Tuple && !slices.ContainsFunc(items, b.isList) { // (a, b) IN (?, ?)
			items = []span{c.right}
		} else if inner, isArray, _ := b.unwrapList(items[0]); isArray && len(items) == 1 && t.Kind != chtype.Array { // a IN ([?, ?])
			items = inner
		}
		set, err = b.bindSetItems(items, t, c.functionName)
	}
	if err != nil {
		return "", fmt.Errorf("compared with %s of type %s, %w", truncateExpression(sql), t, err)
	}
	return formatCall(c.functionName, sql, set), nil
}

func (b *binder) isList(s span) bool {
	if index, ok := b.findPlaceholder(s); ok {
		_, isSlice := b.tokens[index].argument.value.([]argument)
		return isSlice
	}
	_, _, ok := b.unwrapList(s)
	return ok
}

func (b *binder) bindSetItems(items []span, t chtype.Type, function string) (string, error) {
	var setItems []string
	for _, item := range items {
		bound, err := b.bindValue(item, t, function)
		if err != nil {
			return "", err
		}
		setItems = appendSetItem(setItems, bound)
	}
	if len(setItems) == 0 {
		return b.formatSet(argument{value: []argument{}}, t)
	}
	return "(" + strings.Join(setItems, ", ") + ")", nil
}

// bindArgumentInSet binds ? IN set, where the set has no placeholder as an item.
func (b *binder) bindArgumentInSet(c comparison) (string, error) {
	items, _, isList := b.unwrapList(c.right)
	if !isList {
		t, err := b.resolveItemType(c.right)
		if err != nil {
			return "", err
		}
		sql, err := b.bindExact(c.left, t)
		return formatCall(c.functionName, sql, b.renderSpan(c.right)), err
	}
	alternatives := []string{"0"}
	for _, item := range items {
		sql, err := b.bindOperand("equals", item, c.left)
		if err != nil {
			return "", err
		}
		alternatives = append(alternatives, sql)
	}
	if isNegatedMembership[c.functionName] {
		return formatCall("not", strings.Join(alternatives, " OR ")), nil
	}
	return strings.Join(alternatives, " OR "), nil
}

// bindValue converts the placeholders of value, which function compares with an operand of type t.
func (b *binder) bindValue(value span, t chtype.Type, function string) (boundConstant, error) {
	if index, ok := b.findPlaceholder(value); ok {
		bound, err := b.formatTyped(*b.tokens[index].argument, t, function)
		return bound, b.tokens[index].wrapError(err)
	}
	items, isArray, _ := b.unwrapList(value)
	switch {
	case len(b.listPlaceholders(value)) == 0:
		return boundConstant{sql: b.renderSpan(value)}, b.checkItem(value, t, function)
	case len(items) == 1 && b.tokens[value.start].Is("("):
		return b.bindValue(items[0], t, function)
	case isArray != (t.Kind == chtype.Array):
		return boundConstant{}, errors.New("a list with a ? does not match the operand's type; write an array as [?, ?] and a tuple as (?, ?)")
	}
	return formatItems(len(items), t, function, func(i int, itemType chtype.Type) (boundConstant, error) {
		return b.bindValue(items[i], itemType, function)
	})
}

// bindExact is bindValue, but returns an error if t cannot represent value exactly.
func (b *binder) bindExact(value span, t chtype.Type) (string, error) {
	bound, err := b.bindValue(value, t, "equals")
	if err == nil && bound.roundingSign != 0 {
		err = b.tokens[b.listPlaceholders(value)[0]].wrapError(errInexact)
	}
	if err != nil {
		return "", fmt.Errorf("as a value of type %s, %w", t, err)
	}
	return bound.sql, nil
}

func truncateExpression(sql string) string {
	const maxLength = 80
	if len(sql) > maxLength {
		return strings.ToValidUTF8(sql[:maxLength], "") + "…"
	}
	return sql
}
