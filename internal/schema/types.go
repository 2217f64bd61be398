package schema

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// UnwrapType unwraps dictionary, run-end and extension types.
func UnwrapType(t arrow.DataType) arrow.DataType {
	switch encoded := t.(type) {
	case *arrow.DictionaryType:
		return UnwrapType(encoded.ValueType)
	case *arrow.RunEndEncodedType:
		return UnwrapType(encoded.Encoded())
	case arrow.ExtensionType:
		return UnwrapType(encoded.StorageType())
	}
	return t
}

// IsInteger reports whether t is an integer type of at most 64 bits.
func IsInteger(t chtype.Type) bool {
	return (t.Kind == chtype.Int || t.Kind == chtype.UInt) && t.SizeBytes <= 8
}

func isText(t arrow.DataType) bool {
	return slices.Contains([]arrow.Type{arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW}, UnwrapType(t).ID())
}

func isTextList(t arrow.DataType) bool {
	list, ok := UnwrapType(t).(arrow.ListLikeType)
	return ok && isText(list.Elem())
}

func isStringArray(t chtype.Type) bool {
	return t.Kind == chtype.Array && t.Elems[0].Base().Kind == chtype.String
}
