package structs

import (
	"database/sql"
	"encoding/json"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// hasUnderlyingStruct reports whether t is the struct T or a type defined from T.
func hasUnderlyingStruct[T any](t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[T]())
}

var knownTypes = []reflect.Type{
	reflect.TypeFor[time.Time](), reflect.TypeFor[decimal.Decimal](), reflect.TypeFor[decimal.NullDecimal](), reflect.TypeFor[big.Int](),
	reflect.TypeFor[netip.Addr](), reflect.TypeFor[net.IP](), reflect.TypeFor[json.RawMessage](), reflect.TypeFor[uuid.UUID](), reflect.TypeFor[uuid.NullUUID](),
}

// isKnownType reports whether the methods of t are known to return the value that the raw plan of t reads directly.
func isKnownType(t reflect.Type) bool {
	return slices.Contains(knownTypes, t) || t.PkgPath() == "database/sql" && isNullWrapper(t)
}

var nullWrapperPredicates = []func(reflect.Type) bool{
	hasUnderlyingStruct[sql.NullBool], hasUnderlyingStruct[sql.NullByte], hasUnderlyingStruct[sql.NullFloat64], hasUnderlyingStruct[sql.NullInt16],
	hasUnderlyingStruct[sql.NullInt32], hasUnderlyingStruct[sql.NullInt64],
	hasUnderlyingStruct[sql.NullString], hasUnderlyingStruct[sql.NullTime], hasUnderlyingStruct[uuid.NullUUID], hasUnderlyingStruct[decimal.NullDecimal],
}

// isNullWrapper reports whether t is a value followed by a Valid flag. Struct tags on either field mark t as an ordinary struct.
func isNullWrapper(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() != 2 {
		return false
	}
	value, valid := t.Field(0), t.Field(1)
	if valid.Name != "Valid" || valid.Type != reflect.TypeFor[bool]() || value.Tag != "" || valid.Tag != "" {
		return false
	}
	return value.Name == "V" || slices.ContainsFunc(nullWrapperPredicates, func(is func(reflect.Type) bool) bool { return is(t) })
}

// isWrapper reports whether t only embeds one value, such as struct{ time.Time }.
func isWrapper(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() != 1 {
		return false
	}
	f := t.Field(0)
	return f.Anonymous && f.IsExported() && f.Tag == "" && !hasMembers(derefType(f.Type))
}

// hasMembers reports whether t is a struct that is stored field by field.
func hasMembers(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !isNullWrapper(t) &&
		!hasUnderlyingStruct[time.Time](t) && !hasUnderlyingStruct[netip.Addr](t) && !hasUnderlyingStruct[big.Int](t) && !hasUnderlyingStruct[decimal.Decimal](t)
}

// isOpaque reports whether struct t has only unexported fields, like netip.Prefix. Types of package sync hold no data.
func isOpaque(t reflect.Type) bool {
	return t.PkgPath() != "sync" && t.Size() > 0 && !slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.IsExported() || f.Anonymous })
}

func derefType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
