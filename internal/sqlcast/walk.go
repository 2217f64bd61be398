// Package sqlcast generates SQL predicates that test whether a cast preserves a value. It uses no network.
package sqlcast

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/chtype"
)

var errUnsupportedCast = errors.New("unsupported cast")

// ruleSet has the parts of a predicate that walkTypes combines. An empty predicate means that the cast preserves every value.
type ruleSet struct {
	parameterPrefix string // the prefix of lambda parameters, whose names end in the depth
	tupleDepth      int    // the depth increment of a Tuple
	appendsMembers  bool   // a target Tuple starts with the source's members, in order

	formatLeaf     func(value string, from, to chtype.Type, depth int) (string, error)
	formatNullable func(value, predicate string, to chtype.Type) string
	formatElements func(parameter, predicate, array string) string
	joinPredicates func(container chtype.Kind, predicates []string) string
}

// walkTypes returns the predicate for the cast of value, whose type is from. depth counts the enclosing containers.
func (r ruleSet) walkTypes(value string, from, to chtype.Type, depth int) (string, error) {
	if chtype.IsLosslessCast(to, from) {
		return "", nil
	}
	if from.IsNullable() {
		predicate, err := r.walkTypes("assumeNotNull("+value+")", from.Base(), to.Base(), depth)
		return r.formatNullable(value, predicate, to), err
	}
	from, to = from.Base(), to.Base()
	if from.Kind != to.Kind || from.Kind != chtype.Array && from.Kind != chtype.Map && from.Kind != chtype.Tuple {
		return r.formatLeaf(value, from, to, depth)
	}
	predicates := make([]string, len(from.Elems))
	for i, elem := range from.Elems {
		var err error
		if from.Kind == chtype.Tuple {
			predicates[i], err = r.walkMember(value, from, to, i, depth+r.tupleDepth)
		} else {
			array, parameter := value, fmt.Sprint(r.parameterPrefix, depth)
			if from.Kind == chtype.Map {
				array = []string{"mapKeys(", "mapValues("}[i] + value + ")"
			}
			predicates[i], err = r.walkTypes(parameter, elem, to.Elems[i], depth+1)
			predicates[i] = r.formatElements(parameter, predicates[i], array)
		}
		if err != nil {
			return "", err
		}
	}
	return r.joinPredicates(from.Kind, predicates), nil
}

// walkMember returns the predicate for the member of tuple at index. The server matches members by name if both types have names.
func (r ruleSet) walkMember(tuple string, from, to chtype.Type, index, depth int) (string, error) {
	targetIndex := index
	if !r.appendsMembers {
		if len(from.MemberNames) > 0 && len(to.MemberNames) > 0 {
			targetIndex = slices.Index(to.MemberNames, from.MemberNames[index])
		}
		if targetIndex < 0 || len(from.Elems) != len(to.Elems) {
			return "", errUnsupportedCast
		}
	}
	return r.walkTypes(fmt.Sprintf("tupleElement(%s, %d)", tuple, index+1), from.Elems[index], to.Elems[targetIndex], depth)
}
