package chtype

import "slices"

// WidenType returns the narrowest widening of current that represents every non-NULL value of incoming, or false if current's family has none.
// The result keeps the wrappers and time zones of current.
func WidenType(current, incoming Type) (Type, bool) {
	incoming = incoming.Base()
	switch current.Kind {
	case Nullable, LowCardinality:
		inner, ok := WidenType(current.Elems[0], incoming)
		if current.Kind == LowCardinality && inner.Base().Kind == Decimal {
			return inner, ok
		}
		return Of(current.Kind, inner), ok
	case SimpleAggregateFunction:
		inner, ok := WidenType(current.Elems[0], incoming)
		return current, ok && inner.Equal(current.Elems[0])
	case Array, Map, Tuple:
		return widenElements(current, incoming)
	}
	if current.Equal(incoming) {
		return current, true
	}
	switch {
	case current.getMaxIntegerDigits() > 0 && incoming.getMaxIntegerDigits() > 0:
		return widenExact(current, incoming)
	case current.Kind == Float && incoming.getMinFloatSize() > 0, incoming.Kind == Float && current.getMinFloatSize() > 0:
		return Type{Kind: Float, SizeBytes: max(current.getMinFloatSize(), incoming.getMinFloatSize())}, true
	case current.Kind == String && incoming.Kind == FixedString: // the reverse cast drops trailing zero bytes
		return current, true
	case current.Is(Date, Date32) && incoming.Is(Date, Date32):
		return Of(Date32), true
	case current.Kind == DateTime && incoming.Kind == DateTime, current.Kind == DateTime64 && incoming.Is(Date, Date32):
		return current, true
	case current.Is(DateTime, DateTime64) && incoming.Is(DateTime, DateTime64):
		return Type{Kind: DateTime64, Scale: max(current.Scale, incoming.Scale), Zone: current.Zone}, true
	case current.Is(Time, Time64) && incoming.Is(Time, Time64):
		return Type{Kind: Time64, Scale: max(current.Scale, incoming.Scale)}, true
	}
	return current, false
}

// IsLosslessCast reports whether the server's cast preserves every value of type from, including NULL.
func IsLosslessCast(to, from Type) bool {
	if to.Equal(from) {
		return true
	}
	if from.IsNullable() && !to.IsNullable() {
		return false
	}
	if to, from = to.Base(), from.Base(); len(from.Elems) > 0 {
		if n := len(from.MemberNames); areNamedTuples(to, from) && len(to.MemberNames) > n && Of(Tuple, to.Elems[n:]...).DefaultRepresentsNull() {
			to.MemberNames, to.Elems = to.MemberNames[:n], to.Elems[:n] // the cast matches by name, and new members get their defaults
		}
		return to.Kind == from.Kind && slices.Equal(to.MemberNames, from.MemberNames) && slices.EqualFunc(to.Elems, from.Elems, IsLosslessCast)
	}
	wider, ok := WidenType(to, from)
	// A cast from FixedString drops trailing zero bytes, and a cast from a date depends on the time zone.
	exact := from.Equal(to) || from.Kind != FixedString && to.Is(Date, Date32) == from.Is(Date, Date32)
	return ok && wider.Equal(to) && exact && !MayOverflowTimestamp(from, to)
}

func widenElements(current, incoming Type) (Type, bool) {
	if current.Kind != incoming.Kind || len(current.Elems) < len(incoming.Elems) {
		return current, false
	}
	wider := current
	wider.Elems = slices.Clone(current.Elems)
	for i, element := range incoming.Elems {
		if len(current.MemberNames) > 0 && len(incoming.MemberNames) > 0 {
			if i = slices.Index(current.MemberNames, incoming.MemberNames[i]); i < 0 {
				return current, false
			}
		}
		var ok bool
		wider.Elems[i], ok = WidenType(current.Elems[i], element)
		if !ok || MayOverflowTimestamp(current.Elems[i], wider.Elems[i]) { // stored values are checked for timestamp overflow only at the top level
			return current, false
		}
	}
	return wider, true
}

// MayOverflowTimestamp reports whether a cast to a timestamp of higher precision can overflow.
func MayOverflowTimestamp(from, to Type) bool {
	from, to = from.Base(), to.Base()
	return from.Kind == DateTime64 && to.Scale > from.Scale && to.Scale > 7
}

// getMaxIntegerDigits returns 1 plus the maximum digits before the decimal point of an exact numeric type, or 0 for other types.
func (t Type) getMaxIntegerDigits() int {
	switch t.Kind {
	case Bool:
		return 2
	case Int:
		return 1 + map[int]int{1: 3, 2: 5, 4: 10, 8: 19, 16: 39, 32: 77}[t.SizeBytes]
	case UInt:
		return 1 + map[int]int{1: 3, 2: 5, 4: 10, 8: 20, 16: 39, 32: 78}[t.SizeBytes]
	case Decimal:
		return 1 + t.Precision - t.Scale
	}
	return 0
}

// getMinFloatSize returns the size in bytes of the smallest float that represents every value of t, or 0 if there is no such float.
func (t Type) getMinFloatSize() int {
	switch {
	case t.Kind == Float:
		return t.SizeBytes
	case t.Is(Bool, BFloat16), t.Is(Int, UInt) && t.SizeBytes <= 2:
		return 4
	case t.Is(Int, UInt) && t.SizeBytes == 4:
		return 8
	}
	return 0
}

func widenExact(current, incoming Type) (Type, bool) {
	switch {
	case current.Kind == Decimal || incoming.Kind == Decimal:
		scale := max(current.Scale, incoming.Scale)
		wider := Type{Kind: Decimal, Precision: max(current.getMaxIntegerDigits(), incoming.getMaxIntegerDigits()) - 1 + scale, Scale: scale}
		return wider, wider.Precision <= MaxPrecision
	case incoming.Kind == Bool:
		return current, true
	case current.Kind == Bool:
		return incoming, true
	case current.Kind == incoming.Kind:
		return Type{Kind: current.Kind, SizeBytes: max(current.SizeBytes, incoming.SizeBytes)}, true
	case current.Kind == UInt:
		current, incoming = incoming, current
	}
	wider := Type{Kind: Int, SizeBytes: max(current.SizeBytes, 2*incoming.SizeBytes)}
	return wider, wider.SizeBytes <= 32
}
