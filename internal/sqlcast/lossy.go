package sqlcast

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
)

// BuildLossyPredicate returns a predicate that is true if widening a column's type changes value or overflows, or "" if no value can.
// to must be a widening of from, as chtype computes it: only the known losses of those casts are tested.
func BuildLossyPredicate(value string, from, to chtype.Type) string {
	predicate, _ := lossyRules.walkTypes(value, from, to, 0) // these rules return no error
	return predicate
}

var lossyRules = ruleSet{
	parameterPrefix: "__chsink_", appendsMembers: true,
	formatLeaf: func(value string, from, to chtype.Type, _ int) (string, error) {
		return formatLossyLeaf(value, from, to), nil
	},
	formatNullable: func(value, predicate string, _ chtype.Type) string {
		return wrapNonEmpty("("+value+" IS NOT NULL AND ", predicate, ")")
	},
	formatElements: func(parameter, predicate, array string) string {
		return wrapNonEmpty("arrayExists("+parameter+" -> ", predicate, ", "+array+")")
	},
	joinPredicates: func(_ chtype.Kind, predicates []string) string {
		return wrapNonEmpty("(", strings.Join(slices.DeleteFunc(predicates, func(p string) bool { return p == "" }), " OR "), ")")
	},
}

func wrapNonEmpty(prefix, predicate, suffix string) string {
	if predicate == "" {
		return ""
	}
	return prefix + predicate + suffix
}

func formatLossyLeaf(value string, from, to chtype.Type) string {
	isIntegerToFloat := (from.Kind == chtype.Int || from.Kind == chtype.UInt) && to.Kind == chtype.Float
	switch {
	case chtype.MayOverflowTimestamp(from, to):
		return "toYear(" + value + ") NOT BETWEEN 1900 AND 2261"
	case isIntegerToFloat && from.SizeBytes > 8: // without its trailing zero bits, the integer must fit in the 53-bit significand
		return fmt.Sprintf("intDivOrZero(%[1]s, bitAnd(%[1]s, toUInt256(bitNot(%[1]s) + 1))) >= bitShiftLeft(toUInt256(1), 53)", "toUInt256(abs("+value+"))")
	case isIntegerToFloat: // the server compares an integer with a float exactly
		return fmt.Sprintf("CAST(%[1]s, %[2]s) != %[1]s", value, to.FormatLiteral())
	case to.Kind == chtype.String && from.Kind == chtype.FixedString: // the cast drops trailing zero bytes
		return fmt.Sprintf("length(CAST(%s, 'String')) != %d", value, from.SizeBytes)
	case to.Kind == chtype.String && from.IsTimestamp(): // local times can be ambiguous
		return fmt.Sprintf("CAST(CAST(%[1]s, 'String'), %[2]s) != %[1]s", value, from.FormatLiteral())
	}
	return ""
}
