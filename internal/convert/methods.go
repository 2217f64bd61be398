package convert

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// Package structs records the methods of a field's Go type in its metadata. They are checked here, where the column type is known.

// IsFromMethod reports whether a field holds the results of a Go method, such as Value.
func IsFromMethod(f arrow.Field) bool { return f.Metadata.FindKey("records.from_method") >= 0 }

// isImplicitlyNullable reports whether f is nullable only because its Value method may return nil.
func isImplicitlyNullable(f arrow.Field) bool { return f.Metadata.FindKey("records.null_unseen") >= 0 }

// CheckMethods returns an error if f, or a nested field, holds raw values where column expects a method's results, or the reverse.
func CheckMethods(f arrow.Field, column chtype.Type) error {
	column = column.Base().ExpandAliases()
	if goType, ok := f.Metadata.GetValue("records.has_label"); ok && expectsLabel(newSource(f), column) {
		return fmt.Errorf("%s has a String or MarshalText method, so %s could mean its text or its raw value; "+
			"tag the struct field with `chsink:\"label\"` to store the text, or `chsink:\"raw\"` to store the raw value", goType, column)
	}
	if rawKind, ok := f.Metadata.GetValue("records.raw_kind"); ok && rawKind == describeKind(column) {
		return fmt.Errorf("%s is the type for the struct field's raw value, and the results of its Value method have another kind (%s); tag the field with "+
			"`chsink:\"raw\"` to store the raw value, or `chsink:\"value\"` to store the method's result in a compatible column", column, f.Type)
	}
	switch dt := f.Type.(type) {
	case arrow.ListLikeType:
		switch column.Kind {
		case chtype.Array:
			return CheckMethods(dt.ElemField(), column.Elems[0])
		case chtype.Map, chtype.Nested:
			return CheckMethods(dt.ElemField(), chtype.Type{Kind: chtype.Tuple, MemberNames: column.MemberNames, Elems: column.Elems})
		}
	case *arrow.StructType:
		for i, member := range dt.Fields() {
			if len(column.MemberNames) > 0 {
				i = slices.Index(column.MemberNames, member.Name)
			}
			if column.Kind != chtype.Tuple || i < 0 || i >= len(column.Elems) {
				continue
			}
			if err := CheckMethods(member, column.Elems[i]); err != nil {
				return fmt.Errorf("member %q: %w", member.Name, err)
			}
		}
	}
	return nil
}

// expectsLabel reports whether column holds text. A FixedString with the length of a byte array holds the array's bytes.
func expectsLabel(src source, column chtype.Type) bool {
	if column.Kind == chtype.FixedString {
		return src.getTypeID() != arrow.FIXED_SIZE_BINARY || src.getByteWidth() != column.SizeBytes
	}
	return column.Kind == chtype.String || column.Kind == chtype.Enum
}

// describeKind names t's kind as package structs names the kind of a raw value. Decimals and timestamps include their precision,
// because a column with another precision usually receives the text from a Value method.
func describeKind(t chtype.Type) string {
	switch t.Kind {
	case chtype.FixedString:
		return fmt.Sprintf("bytes(%d)", t.SizeBytes)
	case chtype.DateTime64:
		return fmt.Sprintf("timestamp(%d)", t.Scale)
	case chtype.Decimal:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	}
	return kindNames[t.Kind]
}

var kindNames = map[chtype.Kind]string{
	chtype.Bool: "bool", chtype.Int: "integer", chtype.UInt: "integer", chtype.Float: "float", chtype.String: "string", chtype.UUID: "uuid",
	chtype.Date32: "date32", chtype.Array: "list", chtype.Nested: "list", chtype.Map: "map", chtype.Tuple: "struct",
}
