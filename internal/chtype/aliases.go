package chtype

import (
	"slices"
	"strings"
)

// compositeAliases maps each geo type to its definition.
var compositeAliases = map[string]string{
	"Point": "Tuple(Float64, Float64)", "Ring": "Array(Point)", "LineString": "Array(Point)",
	"Polygon": "Array(Ring)", "MultiLineString": "Array(LineString)", "MultiPolygon": "Array(Polygon)",
	"Geometry": "Variant(LineString, MultiLineString, MultiPolygon, Point, Polygon, Ring)",
}

var intervalUnits = strings.Fields("Nanosecond Microsecond Millisecond Second Minute Hour Day Week Month Quarter Year")

// ExpandAliases returns a deep copy of t with the same String. Each geo and interval type gets its underlying Kind and Elems, and its name as SourceText.
// Each Dynamic gets one element, an empty Variant, for the types of its values.
func (t Type) ExpandAliases() Type {
	unit, isInterval := strings.CutPrefix(t.SourceText, "Interval")
	switch name := t.SourceText; {
	case t.Kind == Dynamic:
		return t.withElem(Of(Variant))
	case t.Kind != Other:
	case isInterval && slices.Contains(intervalUnits, unit):
		return Type{Kind: Int, SizeBytes: 8, SourceText: name}
	case compositeAliases[name] != "":
		t, _ = parseText(compositeAliases[name])
		t.SourceText = name
	}
	return t.MapElems(Type.ExpandAliases)
}

// IsInterval reports whether t, a result of ExpandAliases, is an interval such as IntervalDay.
func (t Type) IsInterval() bool { return t.Kind == Int && t.SourceText != "" }

// IsPoint reports whether t, a result of ExpandAliases, is the geo type Point.
func (t Type) IsPoint() bool { return t.Kind == Tuple && t.SourceText != "" }

// AcceptsNull reports whether t, a result of ExpandAliases, can store NULL.
func (t Type) AcceptsNull() bool { return t.IsNullable() || t.Base().Is(Variant, Dynamic) }
