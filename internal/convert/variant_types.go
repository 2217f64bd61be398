package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
)

// Only the Arrow type determines a value's type in a Variant or a Dynamic, so the text 007 never becomes a number.

// maxDynamicTypes is the number of types that a one-byte discriminator can identify in addition to NULL.
const maxDynamicTypes = 254

// assignDynamicTypes returns the distinct default types of leaves, and sets each leaf's memberIndex.
func assignDynamicTypes(leaves []*branch) (types []chtype.Type, _ error) {
	for _, leaf := range leaves {
		defaultType, err := mapFieldType(leaf.src.toField(false), 0)
		if err == nil {
			err = chtype.CheckSubcolumns(defaultType)
		}
		if err != nil {
			return nil, err
		}
		leaf.memberIndex = slices.IndexFunc(types, defaultType.Equal)
		if leaf.memberIndex < 0 {
			leaf.memberIndex, types = len(types), append(types, defaultType)
		}
	}
	if len(types) > maxDynamicTypes {
		return nil, fmt.Errorf("the field has %d types, and the limit is %d; split the field", len(types), maxDynamicTypes)
	}
	return types, nil
}

// chooseMember returns the index of the member of Variant t that leaf is named after, or else of the member closest to leaf's default type.
func (p planner) chooseMember(leaf *branch, t chtype.Type) (int, error) {
	defaultType, err := mapFieldType(leaf.src.toField(false), 0)
	if err != nil {
		return 0, err
	}
	if unit, _ := leaf.src.getTimeUnit(); leaf.src.isTimeOfDay() && slices.ContainsFunc(t.Elems, func(m chtype.Type) bool { return getTypeFamily(m) == chtype.Time }) {
		defaultType = chtype.Type{Kind: chtype.Time64, Scale: getUnitDigits(unit)}
	}
	var nearest []int
	minDistance := distanceUnrelated
	for i, member := range t.Elems {
		distance := computeTypeDistance(defaultType, member)
		if name := member.String(); leaf.name == name || strings.EqualFold(leaf.src.extensionName, "geoarrow."+name) {
			distance = -1
		}
		if distance > minDistance || distance == distanceUnrelated {
			continue
		}
		if _, err := p.planNode(leaf.src, member.ExpandAliases(), nil); err != nil {
			continue
		}
		if distance < minDistance {
			minDistance, nearest = distance, nil
		}
		nearest = append(nearest, i)
	}
	switch len(nearest) {
	case 0:
		return 0, fmt.Errorf("no member type of the Variant matches %s; cast the values to a member type, or add %s to the column", leaf.src, defaultType)
	case 1:
		return nearest[0], nil
	}
	return 0, fmt.Errorf("%s matches both %s and %s; wrap the values in a union member named after the intended type", leaf.src, t.Elems[nearest[0]], t.Elems[nearest[1]])
}

// The distance classes. Within a class, the type size breaks ties.
const (
	distanceWider     = 1 << 8  // same family, and holds every value
	distanceNarrower  = 1 << 10 // same family, and each value is checked
	distanceRelated   = 1 << 12 // a number as another kind of number, a date as a timestamp, text as any non-numeric type
	distanceDynamic   = 1 << 20 // Variant, Dynamic or JSON
	distanceUnrelated = 1 << 30
)

// getTypeFamily returns one representative kind for all kinds that hold the same category of value.
func getTypeFamily(t chtype.Type) chtype.Kind {
	return cmp.Or(familiesByKind[t.Base().Kind], t.Base().Kind)
}

var familiesByKind = map[chtype.Kind]chtype.Kind{
	chtype.UInt: chtype.Int, chtype.BFloat16: chtype.Float, chtype.FixedString: chtype.String, chtype.Date32: chtype.Date,
	chtype.DateTime64: chtype.DateTime, chtype.Time64: chtype.Time, chtype.Nested: chtype.Array,
}

func isNumber(family chtype.Kind) bool {
	return family == chtype.Int || family == chtype.Float || family == chtype.Decimal
}

// computeTypeDistance measures how much t differs from a value's defaultType.
func computeTypeDistance(defaultType, t chtype.Type) int {
	defaultType, t = defaultType.Base(), t.Base()
	from, to, size := getTypeFamily(defaultType), getTypeFamily(t), t.Width()+t.Scale
	switch {
	case defaultType.Equal(t):
		return 0
	case to == chtype.Variant, to == chtype.Dynamic, to == chtype.JSON && (from == chtype.Tuple || from == chtype.Map):
		return distanceDynamic
	case from == chtype.Array && t.IsPoint(), from == chtype.Int && t.IsInterval():
		return distanceRelated
	case from == to && len(defaultType.Elems) > 0:
		return computeElementDistance(defaultType, t)
	case from == to && chtype.IsLosslessCast(t, defaultType):
		return distanceWider + min(size, distanceWider)
	case from == to && t.Kind == defaultType.Kind:
		return distanceNarrower - 2*min(size, distanceWider) - 1
	case from == to:
		return distanceNarrower - 2*min(size, distanceWider)
	case isNumber(from) && isNumber(to), from == chtype.Date && to == chtype.DateTime, from == chtype.DateTime && to == chtype.Date:
		return distanceRelated - size
	case from == chtype.String && !isNumber(to) && to != chtype.Bool:
		return distanceRelated
	}
	return distanceUnrelated
}

func computeElementDistance(defaultType, t chtype.Type) (sum int) {
	if t.Kind == chtype.Nested {
		t = chtype.Of(chtype.Array, chtype.Type{Kind: chtype.Tuple, MemberNames: t.MemberNames, Elems: t.Elems})
	}
	for i, part := range defaultType.Elems {
		if len(defaultType.MemberNames) > 0 && len(t.MemberNames) > 0 {
			i = slices.Index(t.MemberNames, defaultType.MemberNames[i])
		}
		if i < 0 || i >= len(t.Elems) {
			return distanceUnrelated
		}
		sum = min(sum+computeTypeDistance(part, t.Elems[i]), distanceUnrelated)
	}
	return min(sum+max(len(t.Elems)-len(defaultType.Elems), 0), distanceUnrelated)
}
