package sqlcast

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/sqltext"
)

// BuildLosslessPredicate returns a predicate that is true if FormatCast preserves value, or "" if it preserves every value of type from.
// It returns an error if no checked cast exists between the types.
func BuildLosslessPredicate(value string, from, to chtype.Type) (string, error) {
	return losslessRules.walkTypes(value, from, to, 0)
}

// FormatCast returns the cast of a value that satisfies BuildLosslessPredicate. If to is not nullable, NULL becomes its default value.
func FormatCast(value string, from, to chtype.Type) string {
	if castsViaText(from, to) {
		value = "toString(" + value + ")"
	}
	if nullable, _ := to.Base().ToNullable(); from.IsNullable() && !to.IsNullable() {
		value = fmt.Sprintf("ifNull(CAST(%s, %s), defaultValueOfTypeName(%s))", value, nullable.FormatLiteral(), to.Base().FormatLiteral())
	}
	return "CAST(" + value + ", " + to.FormatLiteral() + ")"
}

var losslessRules = ruleSet{
	parameterPrefix: "__chsink_element", tupleDepth: 1, formatLeaf: formatLosslessLeaf,
	formatNullable: func(value, predicate string, to chtype.Type) string {
		return fmt.Sprintf("if(%s IS NULL, %t, %s)", value, to.IsNullable(), cmp.Or(predicate, "1"))
	},
	formatElements: func(parameter, predicate, array string) string {
		return fmt.Sprintf("arrayAll(%s -> %s, %s)", parameter, cmp.Or(predicate, "1"), array)
	},
	joinPredicates: func(container chtype.Kind, predicates []string) string {
		switch container {
		case chtype.Array:
			return predicates[0]
		case chtype.Map:
			return "(" + strings.Join(predicates, " AND ") + ")"
		}
		conjunction := "(1"
		for _, predicate := range predicates {
			conjunction += " AND " + cmp.Or(predicate, "1")
		}
		return conjunction + ")"
	},
}

// kindFamilies groups the kinds between which a cast keeps a value's meaning. A String can be cast to or from every family.
var kindFamilies = [][]chtype.Kind{
	{chtype.Bool, chtype.Int, chtype.UInt, chtype.Float, chtype.BFloat16, chtype.Decimal},
	{chtype.Date, chtype.Date32, chtype.DateTime, chtype.DateTime64},
	{chtype.Time, chtype.Time64},
	{chtype.String, chtype.FixedString, chtype.Enum},
	{chtype.UUID},
	{chtype.IPv4, chtype.IPv6},
}

func findFamily(t chtype.Type) int {
	return slices.IndexFunc(kindFamilies, func(kinds []chtype.Kind) bool { return slices.Contains(kinds, t.Kind) })
}

// castsViaText is true where the direct cast turns the float 0.29 into the decimal 0.28, matches enums by number, or throws instead of returning NULL.
func castsViaText(from, to chtype.Type) bool {
	from, to = from.Base(), to.Base()
	isNumber := func(t chtype.Type) bool { return t.Is(chtype.Int, chtype.UInt, chtype.Float) }
	return !chtype.IsLosslessCast(to, from) && (from.Kind == chtype.Decimal && isNumber(to) || isNumber(from) && to.Kind == chtype.Decimal ||
		from.Kind == chtype.Enum && to.Kind == chtype.Enum)
}

func formatLosslessLeaf(value string, from, to chtype.Type, depth int) (string, error) {
	switch fromFamily, toFamily := findFamily(from), findFamily(to); {
	case from.Kind == chtype.String && to.Kind == chtype.JSON:
		return formatJSONPredicate(value, to)
	case to.Kind == chtype.Enum && fromFamily == toFamily:
		return "toString(" + value + ") IN (" + sqltext.JoinFunc(to.Labels, func(l chtype.Label) string { return sqltext.QuoteLiteral(l.Name) }) + ")", nil
	case min(fromFamily, toFamily) >= 0 && (fromFamily == toFamily || from.Kind == chtype.String || to.Kind == chtype.String):
		return formatRoundTrip(value, from, to, depth == 0 && castsViaText(from, to)), nil // the server casts a container's elements directly
	}
	return "", errUnsupportedCast
}

func formatCastOrNull(value string, to chtype.Type) string {
	return "accurateCastOrNull(" + value + ", " + to.FormatLiteral() + ")"
}

// formatRoundTrip returns the predicate that value is equal after a cast and the reverse cast, and has no loss that this comparison misses.
func formatRoundTrip(value string, from, to chtype.Type, viaText bool) string {
	tryCast := func(value string, t chtype.Type) string {
		if viaText {
			value = "toString(" + value + ")"
		}
		return formatCastOrNull(value, t)
	}
	value = "CAST(" + value + ", " + from.FormatLiteral() + ")" // removes LowCardinality
	converted := tryCast(value, to)
	if chtype.MayOverflowTimestamp(from, to) { // an overflow throws, so an out-of-range value is replaced with the default, which fails the comparison
		converted = tryCast(fmt.Sprintf("if(abs(toUnixTimestamp64Second(%[1]s)) < %[2]d, %[1]s, defaultValueOfArgumentType(%[1]s))",
			value, math.MaxInt64/int64(math.Pow10(to.Scale))), to)
	}
	predicate := tryCast(converted, from) + " = " + value
	switch {
	case from.Kind == chtype.Float && to.Kind == chtype.Float:
		predicate += " OR NOT isFinite(" + value + ")"
	case to.Kind == chtype.Decimal: // the server checks the storage width, not the precision
		predicate += fmt.Sprintf(" AND length(replaceRegexpOne(toString(trunc(%s)), '^[-0]+', '')) <= %d", converted, to.Precision-to.Scale)
	case from.IsText() && to.IsText():
		predicate += " AND length(" + converted + ") = length(" + value + ")"
	case from.Kind == chtype.Enum:
		predicate += " AND toString(" + converted + ") = toString(" + value + ")"
	}
	return "ifNull(" + predicate + ", 0)"
}
