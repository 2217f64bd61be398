package schema

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
)

// chooseColumnType returns the type that column must have for f under the OnChange policy.
func (p *changePlanner) chooseColumnType(f Field, column ddl.Column) chtype.Type {
	if !p.mayAlterTable() {
		return column.Type
	}
	t := chtype.AppendMembers(column.Type, f.Type)
	// A key column cannot be altered, and a source such as JSON cannot choose its integer width. The encoder checks each value instead.
	if p.OnChange == AddColumns || p.OnChange == WidenColumns && p.table.Storage.UsesInKey(f.Name) {
		return t
	}
	if wider, ok := chtype.WidenType(t, f.Type); ok {
		t = wider
	}
	// A change of kind would change which rows a key matches, and the result of an expression that reads the column.
	if p.OnChange != WidenColumns || f.IsIdentity || f.Encoding != "" || p.table.isReferenced(f.Name) {
		return t
	}
	if p.Columns[f.Name].Type != "" || p.QueryColumns != nil {
		return chtype.WidenAcrossKinds(t, f.Type)
	}
	return chtype.WidenAcrossKinds(t, maskNonTextStrings(f.Type, f.Arrow))
}

// maskNonTextStrings replaces each String in t with Nothing unless the matching part of f is text, so that only text widens a column to String.
// Nulls, bytes, times of day, JSON with only nulls, and the values that a Go method returns as text also map to String.
func maskNonTextStrings(t chtype.Type, f arrow.Field) chtype.Type {
	t, fieldType := t.Base(), UnwrapType(f.Type)
	if t.Kind == chtype.String && (!isText(fieldType) || convert.HasOnlyNulls(f) || convert.IsFromMethod(f)) {
		return chtype.Of(chtype.Nothing)
	}
	if mapType, ok := fieldType.(*arrow.MapType); ok {
		fieldType = mapType.Elem()
	}
	if nested, ok := fieldType.(arrow.NestedType); ok && nested.NumFields() == len(t.Elems) {
		t.Elems = slices.Clone(t.Elems)
		for i, member := range nested.Fields() {
			t.Elems[i] = maskNonTextStrings(t.Elems[i], member)
		}
	}
	return t
}

// WidenToCommonType widens current to a type with the tuple members and nullability of both types. It reports whether other casts losslessly to the result.
func WidenToCommonType(current, other chtype.Type) (chtype.Type, bool) {
	wider, ok := chtype.WidenType(chtype.AppendMembers(current, other), other)
	if other.IsNullable() {
		wider, _ = wider.ToNullable()
	}
	return wider, ok && chtype.IsLosslessCast(wider, other)
}
