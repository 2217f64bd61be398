package chtype

import (
	"slices"
	"strings"
)

// DefaultRepresentsNull reports whether the sink stores a null as t's default value: NULL or an empty container.
func (t Type) DefaultRepresentsNull() bool {
	if t.Kind == Tuple {
		return !slices.ContainsFunc(t.Elems, func(member Type) bool { return !member.DefaultRepresentsNull() })
	}
	return t.IsNullable() || t.ExpandAliases().Is(Array, Map, Nested, Variant, Dynamic, AggregateFunction)
}

// WithNulls returns t as Nullable if ClickHouse allows that. For a Tuple, it makes the members Nullable.
func (t Type) WithNulls() Type {
	if t.Kind == Tuple {
		return t.MapElems(Type.WithNulls)
	}
	t, _ = t.ToNullable()
	return t
}

// findMatchingElement returns the index in other that corresponds to t.Elems[i], or -1. Members match by name if both types have names.
func (t Type) findMatchingElement(i int, other Type) int {
	switch {
	case len(t.MemberNames) > 0 && len(other.MemberNames) > 0:
		return slices.Index(other.MemberNames, t.MemberNames[i])
	case len(t.Elems) == len(other.Elems):
		return i
	}
	return -1
}

// mapTypePairs rebuilds current bottom-up, calling transform with each nested type and the matching type of incoming, both without wrappers.
func mapTypePairs(current, incoming Type, transform func(current, incoming Type) Type) Type {
	switch incoming = incoming.Base(); {
	case current.Kind == SimpleAggregateFunction: // the aggregate function determines the type
		return current
	case current.Is(Nullable, LowCardinality):
		inner := mapTypePairs(current.Elems[0], incoming, transform)
		if current.Kind == LowCardinality && inner.Base().Kind == Decimal {
			return inner
		}
		return current.withElem(inner)
	case current.Kind == incoming.Kind && current.Is(Array, Map, Tuple):
		current.Elems = slices.Clone(current.Elems)
		for i, elem := range current.Elems {
			if j := current.findMatchingElement(i, incoming); j >= 0 {
				current.Elems[i] = mapTypePairs(elem, incoming.Elems[j], transform)
			}
		}
	}
	return transform(current, incoming)
}

func areNamedTuples(current, incoming Type) bool {
	return current.Kind == Tuple && incoming.Kind == Tuple && len(current.MemberNames) > 0 && len(incoming.MemberNames) > 0
}

// AppendMembers appends the new members of incoming's named Tuples to those of current, as Nullable since stored values lack them.
// A new member is skipped if its name differs only in case from a member of current that incoming lacks.
func AppendMembers(current, incoming Type) Type {
	return mapTypePairs(current, incoming, func(current, incoming Type) Type {
		if !areNamedTuples(current, incoming) {
			return current
		}
		for i, name := range incoming.MemberNames {
			if !slices.ContainsFunc(current.MemberNames, func(existing string) bool {
				return existing == name || strings.EqualFold(existing, name) && !slices.Contains(incoming.MemberNames, existing)
			}) {
				current.MemberNames, current.Elems = append(slices.Clip(current.MemberNames), name), append(current.Elems, incoming.Elems[i].WithNulls())
			}
		}
		return current
	})
}

// WidenAcrossKinds applies WidenType to each element, and also widens an integer to a float, a scalar to String, and a member that
// incoming lacks to Nullable. The cast to the result may be lossy.
func WidenAcrossKinds(current, incoming Type) Type {
	return mapTypePairs(current, incoming, func(current, incoming Type) Type {
		wider, widens := WidenType(current, incoming)
		switch {
		case areNamedTuples(current, incoming):
			for i, member := range current.Elems {
				if current.findMatchingElement(i, incoming) < 0 {
					current.Elems[i] = member.WithNulls()
				}
			}
		case current.Width() == 0:
		case widens:
			return wider
		case incoming.Kind == String:
			return incoming
		case current.Is(Int, UInt) && incoming.Kind == Float, current.Kind == Float && incoming.Is(Int, UInt):
			return Type{Kind: Float, SizeBytes: 8}
		}
		return current
	})
}
