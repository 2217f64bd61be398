// Package chtype parses, formats and compares ClickHouse types.
//
// A Type is canonical: aliases and whitespace are normalized. String formats it from its fields, so the result is safe inside a statement.
package chtype

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// Kind is a family of types.
type Kind uint8

// The kinds, each with the fields of Type that it uses.
const (
	Invalid Kind = iota
	Bool
	Int   // SizeBytes
	UInt  // SizeBytes
	Float // SizeBytes
	BFloat16
	Decimal // Precision, Scale
	String
	FixedString // SizeBytes
	Date
	Date32
	DateTime   // Zone
	DateTime64 // Scale, Zone
	Time
	Time64 // Scale
	UUID
	IPv4
	IPv6
	Enum // SizeBytes, Labels
	Nothing
	Nullable                // Elems[0]
	LowCardinality          // Elems[0]
	Array                   // Elems[0]
	Map                     // Elems: the key and the value
	Tuple                   // Elems, and MemberNames if the members are named
	Nested                  // Elems, MemberNames
	Variant                 // Elems
	SimpleAggregateFunction // SourceText: the function; Elems[0]
	AggregateFunction       // SourceText: the whole type
	JSON                    // SourceText: the whole type
	Dynamic                 // SourceText: the whole type
	Other                   // SourceText: the whole type
)

// Type is a ClickHouse type. Copies share their slices, which must not be modified.
type Type struct {
	Kind        Kind
	SizeBytes   int    // set if the type name includes a size; Width covers every kind
	Precision   int    // total decimal digits
	Scale       int    // fractional digits
	Zone        string // empty for the server's zone
	Elems       []Type
	MemberNames []string
	Labels      []Label // sorted by value
	SourceText  string  // the type as written, if the other fields do not describe it; for a SimpleAggregateFunction, the function
}

// Label is one value of an enum.
type Label struct {
	Name  string
	Value int
}

// Of returns a type whose only parameters are element types, as in Of(Array, Of(String)).
func Of(kind Kind, elems ...Type) Type { return Type{Kind: kind, Elems: elems} }

var kindInfo = [...]struct {
	name  string
	width int
}{
	Invalid: {}, Bool: {"Bool", 1}, Int: {name: "Int"}, UInt: {name: "UInt"}, Float: {name: "Float"},
	BFloat16: {"BFloat16", 2}, Decimal: {name: "Decimal"}, String: {name: "String"}, FixedString: {name: "FixedString"},
	Date: {"Date", 2}, Date32: {"Date32", 4}, DateTime: {"DateTime", 4}, DateTime64: {"DateTime64", 8},
	Time: {"Time", 4}, Time64: {"Time64", 8}, UUID: {"UUID", 16}, IPv4: {"IPv4", 4}, IPv6: {"IPv6", 16},
	Enum: {name: "Enum"}, Nothing: {"Nothing", 1}, Nullable: {name: "Nullable"}, LowCardinality: {name: "LowCardinality"},
	Array: {name: "Array"}, Map: {name: "Map"}, Tuple: {name: "Tuple"}, Nested: {name: "Nested"}, Variant: {name: "Variant"},
	SimpleAggregateFunction: {name: "SimpleAggregateFunction"}, AggregateFunction: {name: "AggregateFunction"},
	JSON: {name: "JSON"}, Dynamic: {name: "Dynamic"}, Other: {},
}

// Width returns the size in bytes of one value in a Native block, or 0 unless t is a fixed-width scalar.
func (t Type) Width() int {
	switch {
	case t.Kind != Decimal:
		return max(t.SizeBytes, kindInfo[t.Kind].width)
	case t.Precision <= 9:
		return 4
	case t.Precision <= 18:
		return 8
	case t.Precision <= 38:
		return 16
	}
	return 32
}

// String formats t for a statement or a Native header.
func (t Type) String() string {
	name := kindInfo[t.Kind].name
	var args []string
	if t.SourceText != "" && t.Kind != SimpleAggregateFunction {
		return t.SourceText
	}
	switch t.Kind {
	case Int, UInt, Float, Enum:
		name += strconv.Itoa(8 * t.SizeBytes)
	case Decimal:
		args = append(args, strconv.Itoa(t.Precision), strconv.Itoa(t.Scale))
	case FixedString:
		args = append(args, strconv.Itoa(t.SizeBytes))
	case DateTime64, Time64:
		args = append(args, strconv.Itoa(t.Scale))
	case SimpleAggregateFunction:
		args = append(args, t.SourceText)
	}
	if t.Zone != "" {
		args = append(args, sqltext.QuoteLiteral(t.Zone))
	}
	for _, label := range t.Labels {
		args = append(args, fmt.Sprintf("%s = %d", sqltext.QuoteLiteral(label.Name), label.Value))
	}
	for i, elem := range t.Elems {
		if len(t.MemberNames) > 0 {
			args = append(args, formatMemberName(t.MemberNames[i])+" "+elem.String())
		} else {
			args = append(args, elem.String())
		}
	}
	if len(args) == 0 && t.Kind != Tuple {
		return name
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

// FormatLiteral returns t as a string literal, for CAST.
func (t Type) FormatLiteral() string { return sqltext.QuoteLiteral(t.String()) }

var (
	unquotedIdentifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	reservedWords      = []string{"all", "distinct", "false", "from", "null", "select", "table", "true", "values"}
)

// formatMemberName quotes name only if necessary, to match the server's output.
func formatMemberName(name string) string {
	if unquotedIdentifier.MatchString(name) && !slices.Contains(reservedWords, strings.ToLower(name)) {
		return name
	}
	return sqltext.QuoteIdent(name)
}

// Equal reports whether the types are identical, including time zones and member names.
func (t Type) Equal(other Type) bool { return t.String() == other.String() }

// Is reports whether t has one of kinds.
func (t Type) Is(kinds ...Kind) bool { return slices.Contains(kinds, t.Kind) }

func (t Type) IsDate() bool      { return t.Is(Date, Date32) }
func (t Type) IsTimestamp() bool { return t.Is(DateTime, DateTime64) }
func (t Type) IsText() bool      { return t.Is(String, FixedString) }

// MapElems returns a copy of t with transform applied to each element type.
func (t Type) MapElems(transform func(Type) Type) Type {
	t.Elems = slices.Clone(t.Elems)
	for i, elem := range t.Elems {
		t.Elems[i] = transform(elem)
	}
	return t
}

// isStorageWrapper reports whether t only changes how its element is stored or merged.
func (t Type) isStorageWrapper() bool { return t.Is(LowCardinality, SimpleAggregateFunction) }

func (t Type) withElem(elem Type) Type {
	t.Elems = []Type{elem}
	return t
}

// IsNullable reports whether t is Nullable, also inside LowCardinality or SimpleAggregateFunction.
func (t Type) IsNullable() bool {
	return t.Kind == Nullable || t.isStorageWrapper() && t.Elems[0].IsNullable()
}

// ToNullable returns the nullable form of t, or t and false if ClickHouse has no such form.
func (t Type) ToNullable() (Type, bool) {
	switch t.Kind {
	case Nullable:
		return t, true
	case LowCardinality, SimpleAggregateFunction:
		elem, ok := t.Elems[0].ToNullable()
		return t.withElem(elem), ok
	case Invalid, Array, Map, Tuple, Nested, Variant, AggregateFunction, Dynamic, Other:
		return t, false
	}
	return Of(Nullable, t), true
}

// WithoutNullable returns t without its Nullable wrapper, also inside LowCardinality or SimpleAggregateFunction.
func (t Type) WithoutNullable() Type {
	switch {
	case t.Kind == Nullable:
		return t.Elems[0]
	case t.isStorageWrapper():
		return t.withElem(t.Elems[0].WithoutNullable())
	}
	return t
}

// Base returns t without its Nullable, LowCardinality and SimpleAggregateFunction wrappers.
func (t Type) Base() Type {
	for t.Kind == Nullable || t.isStorageWrapper() {
		t = t.Elems[0]
	}
	return t
}

// IsSigned reports whether an integer, date or timestamp type stores a signed integer.
func (t Type) IsSigned() bool { return t.Is(Int, Date32, DateTime64) }

// FormatTicks returns the constant of type t whose stored integer is ticks. The server clamps dates that it parses from text,
// and uses an index only for a comparison with the column's type.
func (t Type) FormatTicks(ticks *big.Int) string {
	if t.Kind == Date32 { // reinterpret does not support Date32
		return fmt.Sprintf("(toDate32('1970-01-01') + toInt32(%s))", ticks)
	}
	integer := Type{Kind: UInt, SizeBytes: t.Width()}
	if t.IsSigned() {
		integer.Kind = Int
	}
	return fmt.Sprintf("reinterpret(to%s(%s), %s)", integer, sqltext.QuoteLiteral(ticks.String()), t.FormatLiteral())
}
