package condition

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/sqltext"
)

// normalizeType removes the wrappers of t and of its elements, which do not change how values compare.
func normalizeType(t chtype.Type) chtype.Type {
	if t = t.Base().ExpandAliases(); t.Kind == chtype.Nested {
		return normalizeType(chtype.Of(chtype.Array, chtype.Of(chtype.Tuple, t.Elems...)))
	}
	t.MemberNames = nil
	return t.MapElems(normalizeType)
}

func isInteger(t chtype.Type) bool { return t.Is(chtype.Int, chtype.UInt, chtype.Bool) }
func isFloat(t chtype.Type) bool   { return t.Kind == chtype.Float || t.Kind == chtype.BFloat16 }
func isDynamic(t chtype.Type) bool { return t.Kind == chtype.Dynamic || t.Kind == chtype.Variant }

// resolveType returns the normalized type of an expression in the scope of the current site.
func (b *binder) resolveType(expression string) (chtype.Type, error) {
	describe := b.describeInScope
	if !b.site.isScoped {
		name, _ := sqltext.ParseColumnName(expression)
		if t, ok := b.table.ColumnTypes[name]; ok && (name != expression || name[0] > '9') { // an unquoted number is not a column
			return normalizeType(t), nil
		}
		if t, ok := b.typeCache[expression]; ok {
			return t, nil
		}
		describe = b.table.DescribeExpression
	}
	name, err := describe(expression)
	var t chtype.Type
	if err == nil {
		t, err = chtype.Parse(name)
	}
	if err != nil {
		return t, fmt.Errorf("find the type of %s: %w", truncateExpression(expression), err)
	}
	if t = normalizeType(t); !b.site.isScoped {
		b.typeCache[expression] = t
	}
	return t, nil
}

const typeMarker = "chsink_type_"

var markedTypeName = regexp.MustCompile(typeMarker + `([0-9A-F]+)`)

// describeInScope returns the type of an expression that resolves only at the current site. No statement returns a type from inside a
// subquery or a lambda, so the site is replaced with a cast to an unknown type, whose name the server's error quotes.
func (b *binder) describeInScope(expression string) (string, error) {
	probe := binder{sql: slices.Clone(b.sql)}
	// Without the lambda, the type name of an aggregate would not be a constant.
	probe.replaceSpan(b.site.span, "arrayExists(__chsink_operand -> CAST(NULL, concat('"+typeMarker+"', hex(toTypeName(__chsink_operand)))), ["+expression+"])")
	_, err := b.table.DescribeExpression(probe.renderSpan(span{0, len(probe.sql)}))
	if err == nil {
		return "", errors.New("the server does not evaluate the expression; remove the unused part of the condition")
	}
	match := markedTypeName.FindStringSubmatch(err.Error())
	if match == nil {
		return "", err
	}
	name, err := hex.DecodeString(match[1])
	return string(name), err
}

// resolveItemType returns the item type of set, which is a subquery or an array expression.
func (b *binder) resolveItemType(set span) (chtype.Type, error) {
	if _, isSubquery := b.unwrapSubquery(set); !isSubquery {
		t, err := b.resolveType(b.renderSpan(set))
		if t.Kind == chtype.Array {
			t = t.Elems[0]
		}
		return t, err
	}
	t, err := b.resolveType("(SELECT any(tuple(*)) FROM " + b.renderSpan(set) + " WHERE 0)")
	if len(t.Elems) == 1 {
		t = t.Elems[0]
	}
	return t, err
}

// checkComparison returns an error if the server would convert an operand of c that depends on an argument. c has no typed placeholder.
func (b *binder) checkComparison(c comparison) error {
	for _, sides := range [][2]span{{c.left, c.right}, {c.right, c.left}} {
		if !b.dependsOnArgument(sides[0]) {
			continue
		}
		t, err := b.resolveType(b.renderSpan(sides[1]))
		if err == nil {
			err = b.checkItem(sides[0], t, c.functionName)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkItem is checkComparison for item, which function compares with an operand of type t.
func (b *binder) checkItem(item span, t chtype.Type, function string) error {
	if !b.dependsOnArgument(item) {
		return nil
	}
	itemType, err := b.resolveType(b.renderSpan(item))
	if isMembership(function) && itemType.Kind == chtype.Array && t.Kind != chtype.Array { // a IN (array)
		itemType = itemType.Elems[0]
	}
	if err == nil && !comparesExactly(itemType, t, function) {
		err = newConversionError(b.renderSpan(item), itemType, t)
	}
	return err
}

// checkSet is checkComparison for IN with a subquery or an expression.
func (b *binder) checkSet(c comparison) error {
	if !b.dependsOnArgument(c.right) {
		return nil
	}
	t, err := b.resolveType(b.renderSpan(c.left))
	if err != nil {
		return err
	}
	itemType, err := b.resolveItemType(c.right)
	_, isSubquery := b.unwrapSubquery(c.right) // then the server casts the operand too
	if err == nil && (!comparesExactly(itemType, t, c.functionName) || isSubquery && !comparesExactly(t, itemType, c.functionName)) {
		err = newConversionError(b.renderSpan(c.right), itemType, t)
	}
	return err
}

func newConversionError(expression string, from, to chtype.Type) error {
	return fmt.Errorf("%s depends on an argument, and the server could change its value in comparing %s with %s; "+
		"compute the value in Go, and compare with the ? itself", truncateExpression(expression), from, to)
}

// comparesExactly reports whether function preserves every value of type from in a comparison with an operand of type to.
func comparesExactly(from, to chtype.Type, function string) bool {
	isLabel := func(t chtype.Type) bool { return t.IsText() || t.Kind == chtype.Enum }
	switch {
	case from.Kind == chtype.Nothing, to.Kind == chtype.Nothing, isLabel(from) && isLabel(to), isInteger(from) && isInteger(to):
		return true
	case from.Kind == to.Kind && (from.Kind == chtype.Tuple || from.Kind == chtype.Array):
		return slices.EqualFunc(from.Elems, to.Elems, func(from, to chtype.Type) bool { return comparesExactly(from, to, function) })
	case isMembership(function): // IN casts the item to the operand's type
		return chtype.IsLosslessCast(to, from)
	}
	return !from.IsText() && (isOrdering(function) || !isFloat(from) || to.Kind != chtype.Decimal)
}
