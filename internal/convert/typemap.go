package convert

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// maxFixedString is the longest FixedString that a server creates without a setting.
const maxFixedString = 256

// MapColumnType returns the type of a new column for f, Nullable if f is nullable and ClickHouse allows. The error does not name f.
func MapColumnType(f arrow.Field) (chtype.Type, error) {
	t, err := mapFieldType(f, 0)
	if err != nil {
		return chtype.Type{}, err
	}
	return t, nil
}

func mapFieldType(f arrow.Field, depth int) (chtype.Type, error) {
	if depth > MaxDepth {
		return chtype.Type{}, errTooDeep
	}
	src := newSource(f)
	f.Nullable = f.Nullable && !isImplicitlyNullable(f)
	t, err := mapValueType(src, f.Nullable, depth+1)
	if err == nil && f.Nullable {
		t, _ = t.ToNullable()
	}
	return t, err
}

func mapValueType(src source, nullable bool, depth int) (chtype.Type, error) {
	switch dt := src.storage.(type) {
	case nil:
		return chtype.Type{}, errNoType
	case *arrow.DictionaryType:
		t, err := mapFieldType(src.getValueSource().toField(nullable), depth)
		if t.Kind != chtype.LowCardinality && t.Base().Kind == chtype.String && src.getValueSource().getTypeID() != arrow.NULL {
			t = chtype.Of(chtype.LowCardinality, t)
		}
		return t, err
	case *arrow.RunEndEncodedType:
		return mapFieldType(src.getValueSource().toField(nullable), depth)
	case *arrow.MapType:
		key, err := mapFieldType(dt.KeyField(), depth)
		if err != nil {
			return key, err
		}
		item, err := mapFieldType(dt.ItemField(), depth)
		return chtype.Of(chtype.Map, key.WithoutNullable(), item), err
	case arrow.ListLikeType:
		elem, err := mapFieldType(dt.ElemField(), depth)
		return chtype.Of(chtype.Array, elem), err
	case *arrow.StructType:
		return mapTupleType(dt.Fields(), nullable, depth)
	case arrow.UnionType:
		return mapTupleType(dt.Fields(), true, depth)
	}
	if parts := listIntervalFields(src.getTypeID()); parts != nil {
		return mapTupleType(parts, nullable, depth)
	}
	return mapScalarType(src)
}

// mapTupleType maps the members of a struct, union or interval. A Tuple cannot be NULL, so its members become nullable instead.
func mapTupleType(members []arrow.Field, nullable bool, depth int) (chtype.Type, error) {
	t := chtype.Of(chtype.Tuple)
	for _, member := range members {
		member.Nullable = member.Nullable || nullable
		elem, err := mapFieldType(member, depth)
		if err != nil {
			return t, err
		}
		if nullable { // this includes the members that are implicitly nullable
			elem = elem.WithNulls()
		}
		t.MemberNames, t.Elems = append(t.MemberNames, member.Name), append(t.Elems, elem)
	}
	if areAllUnnamed(members) {
		t.MemberNames = nil
	}
	return t, chtype.CheckMemberNames(t.MemberNames)
}

func mapScalarType(src source) (chtype.Type, error) {
	switch id := src.getTypeID(); {
	case src.isBool():
		return chtype.Of(chtype.Bool), nil
	case src.isUUID():
		return chtype.Of(chtype.UUID), nil
	case arrow.IsSignedInteger(id), id == arrow.DURATION:
		return chtype.Type{Kind: chtype.Int, SizeBytes: src.getByteWidth()}, nil
	case arrow.IsUnsignedInteger(id):
		return chtype.Type{Kind: chtype.UInt, SizeBytes: src.getByteWidth()}, nil
	case id == arrow.FLOAT16, id == arrow.FLOAT32, id == arrow.FLOAT64:
		return chtype.Type{Kind: chtype.Float, SizeBytes: max(4, src.getByteWidth())}, nil
	case id == arrow.FIXED_SIZE_BINARY && src.getByteWidth() > 0 && src.getByteWidth() <= maxFixedString:
		return chtype.Type{Kind: chtype.FixedString, SizeBytes: src.getByteWidth()}, nil
	case src.isBytes(), id == arrow.TIME32, id == arrow.TIME64:
		return chtype.Of(chtype.String), nil
	case id == arrow.DATE32, id == arrow.DATE64:
		return chtype.Of(chtype.Date32), nil
	case id == arrow.NULL:
		return chtype.Of(chtype.Nullable, chtype.Of(chtype.String)), nil
	}
	switch dt := src.storage.(type) {
	case arrow.DecimalType:
		// ClickHouse requires 0 <= scale <= precision; Arrow allows any scale.
		scale := int(dt.GetScale())
		precision := max(int(dt.GetPrecision())-min(scale, 0), scale)
		if precision < 1 || precision > chtype.MaxPrecision {
			return chtype.Type{}, fmt.Errorf("%s needs %d digits, but a Decimal has 1 to %d; cast the field", dt, precision, chtype.MaxPrecision)
		}
		return chtype.Type{Kind: chtype.Decimal, Precision: precision, Scale: max(scale, 0)}, nil
	case *arrow.TimestampType:
		return chtype.Type{Kind: chtype.DateTime64, Scale: getUnitDigits(dt.Unit), Zone: chtype.ChooseColumnZone(dt.TimeZone)}, nil
	}
	return chtype.Type{}, fmt.Errorf("%s has no ClickHouse type; cast the field", src)
}
