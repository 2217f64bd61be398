package condition

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/sqltext"
)

// typeRelation maps the type of a function's other operand to the type of the argument, or to the zero Type if they are not compared.
type typeRelation func(other chtype.Type) chtype.Type

func toSameType(t chtype.Type) chtype.Type  { return t }
func toArrayType(t chtype.Type) chtype.Type { return chtype.Of(chtype.Array, t) }

// newElementRelation maps a container of any of kinds to its element type at index.
func newElementRelation(index int, kinds ...chtype.Kind) typeRelation {
	return func(t chtype.Type) chtype.Type {
		if !slices.Contains(kinds, t.Kind) {
			return chtype.Type{}
		}
		return t.Elems[index]
	}
}

var (
	toSearchedType = newElementRelation(0, chtype.Array, chtype.Map)
	toKeyType      = newElementRelation(0, chtype.Map)
)

// searchFunctions compare their first two arguments. The relations are for a placeholder as the first and as the second argument.
var searchFunctions = map[string][2]typeRelation{
	"has": {toArrayType, toSearchedType}, "notHas": {toArrayType, toSearchedType}, "countEqual": {toArrayType, toSearchedType},
	"indexOf": {toArrayType, toSearchedType}, "indexOfAssumeSorted": {toArrayType, toSearchedType},
	"hasAny": {toSameType, toSameType}, "hasAll": {toSameType, toSameType}, "hasSubstr": {toSameType, toSameType}, "arrayIntersect": {toSameType, toSameType},
	"nullIf": {nil, toSameType}, "nullif": {nil, toSameType}, "NULLIF": {nil, toSameType}, "transform": {nil, toArrayType},
	"mapContains": {nil, toKeyType}, "mapContainsKey": {nil, toKeyType}, "arrayElement": {nil, toKeyType}, "mapContainsValue": {nil, newElementRelation(1, chtype.Map)},
}

var conversionFunction = regexp.MustCompile(
	`^(to(Bool|U?Int\d+|B?Float\d+|Decimal\d+|Date(32)?|DateTime(32|64)?|Time(64)?|UUID|IPv[46])|accurateCast|(?i:_?CAST|DATE))(OrNull|OrZero|OrDefault)?$`)

// findCallSite adds the site of the bracket or CASE at index open, in a term that begins at termStart.
func (c *Condition) findCallSite(termStart, open int, isScoped bool) {
	end := c.tokens[open].endIndex
	inner := span{open + 1, end - 1}
	switch {
	case c.tokens[open].Is("CASE"):
		if parts := c.splitSpan(inner, "WHEN"); len(parts) > 1 && parts[0].start < parts[0].end {
			for _, branch := range parts[1:] {
				if sides := c.splitSpan(branch, "THEN"); len(sides) > 0 {
					c.addSearch(span{open, end}, isScoped, parts[0], sides[0], toSameType)
				}
			}
		}
	case open == termStart:
	case c.tokens[open].Is("["):
		if container := (span{c.findPostfixStart(termStart, open), open}); container.start < container.end {
			c.addSearch(span{container.start, end}, isScoped, container, inner, toKeyType)
		}
	case c.tokens[open-1].Kind == sqltext.Word && c.tokens[open-1].role == operandPart && !c.isInComparator(termStart, open-1):
		c.findFunctionSite(span{open - 1, end}, isScoped)
	}
}

// isInComparator reports whether the token at index is part of a comparison operator, as IN is of NOT IN.
func (c *Condition) isInComparator(termStart, index int) bool {
	i := termStart
	for c.skipElement(i) <= index {
		i = c.skipElement(i)
	}
	return i < index || c.tokens[i].role == comparator
}

// findPostfixStart returns the start index of the identifier, call or subscript that ends before end.
func (c *Condition) findPostfixStart(termStart, end int) int {
	start := termStart
	for i := termStart; i < end; i = c.skipElement(i) {
		if t := c.tokens[i]; t.role == comparator || t.Is("AND") || t.role == operandPart && t.Kind == sqltext.Symbol && !t.Is(".") && !t.Is("?") {
			start = c.skipElement(i)
		}
	}
	return start
}

func (c *Condition) findFunctionSite(call span, isScoped bool) {
	name, args := c.tokens[call.start].Text, c.splitSpan(span{call.start + 2, call.end - 1}, ",")
	if len(args) == 0 || slices.ContainsFunc(args, func(s span) bool { return s.start == s.end }) {
		return
	}
	relations, isSearch := searchFunctions[name]
	switch {
	case conversionFunction.MatchString(name):
		c.addConversion(call, isScoped, args[0], len(args) > 1 && (name == "toDate" || name == "toDate32"))
	case len(args) == 2 && (slices.Contains(equalityFunctions, name) || isOrdering(name) || isMembership(name)):
		c.addComparisons(call, isScoped, "", comparison{name, args[0], args[1]})
	case len(args) < 2 || !isSearch:
	case relations[0] != nil && len(c.listPlaceholders(args[1])) == 0 && len(c.listPlaceholders(args[0])) > 0:
		c.addSearch(call, isScoped, args[1], args[0], relations[0])
	default:
		c.addSearch(call, isScoped, args[0], args[1], relations[1])
	}
}

// addSearch adds the site s, in which a function compares the placeholders of value with other.
func (c *Condition) addSearch(s span, isScoped bool, other, value span, relation typeRelation) {
	if !c.markTyped(value) && !c.dependsOnArgument(value) {
		return
	}
	c.sites = append(c.sites, conversionSite{s, isScoped, func(b *binder) error {
		t, err := b.resolveType(b.renderSpan(other))
		if err != nil {
			return err
		}
		sql, err := b.bindExact(value, normalizeType(relation(t)))
		b.replaceSpan(value, sql)
		return err
	}})
}

// findCastOperatorSite adds the site of ?::Type at the start of rest.
func (c *Condition) findCastOperatorSite(rest span, isScoped bool) {
	end := rest.start + 4
	if end < rest.end && c.tokens[end].Is("(") {
		end = c.skipElement(end)
	}
	if end <= rest.end && c.tokens[rest.start+3].Kind == sqltext.Word {
		c.addConversion(span{rest.start, end}, isScoped, span{rest.start, rest.start + 1}, false)
	}
}

// addConversion adds the site of a call that converts value, and replaces the call with its result. The conversion is explicit, so it may
// round a float or truncate a time. With hasZone, the result depends on a time zone that its type omits, so the call is only validated.
func (c *Condition) addConversion(call span, isScoped bool, value span, hasZone bool) {
	index, ok := c.findPlaceholder(value)
	if !ok {
		return
	}
	c.sites = append(c.sites, conversionSite{call, isScoped, func(b *binder) error {
		untyped := b.renderSpan(value)
		b.replaceSpan(value, formatCall("materialize", untyped)) // so that the type query does not evaluate the call
		t, err := b.resolveType(b.renderSpan(call))
		if b.replaceSpan(value, untyped); err != nil || t.IsText() {
			return err
		}
		arg := *b.tokens[index].argument
		if seconds, isInteger := arg.toInteger(); isInteger && seconds.IsInt64() && t.IsTimestamp() {
			arg = argument{value: time.Unix(seconds.Int64(), 0)}
		}
		bound, err := b.formatTyped(arg, t, "equals")
		if err == nil && (bound.isOutOfRange || bound.roundingSign != 0 && !isFloat(t) && !t.IsDate() && !t.IsTimestamp()) {
			err = errInexact
		}
		if err != nil {
			return fmt.Errorf("converted to %s, %w", t, b.tokens[index].wrapError(err))
		}
		if !hasZone && arg.value != nil {
			b.replaceSpan(call, bound.sql)
		}
		return nil
	}})
}
