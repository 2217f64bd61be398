package condition

import (
	"database/sql/driver"
	"encoding"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"time"
	"uuid"

	"github.com/shopspring/decimal"

	"github.com/chsink/chsink/internal/chtype"
)

// argument is a user's value, interpreted as in package records.
type argument struct {
	// value is nil, a string, []byte, bool, int64, uint16, uint32, uint64, float32, float64, time.Duration, time.Time,
	// *big.Int, decimal.Decimal or []argument.
	value any
	// label is the text form of a number or byte array for a text or enum column, if the Go type defines that form.
	label *string
	// valuerKind is the kind of the type whose Value method returned value, if value has another kind.
	valuerKind chtype.Kind
}

// maxNesting bounds the recursion on a cyclic argument.
const maxNesting = 32

// ReadValue resolves the pointers and Value methods of value. It returns an integer other than a time.Duration as a *big.Int.
func ReadValue(value any) (any, error) {
	arg, err := readArgument(value)
	if integer, ok := arg.toInteger(); ok {
		return integer, err
	}
	return arg.value, err
}

func readArgument(value any) (_ argument, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a method of the type %T panicked: %v; correct the value", value, cause)
		}
	}()
	return readReflected(reflect.ValueOf(value), 0)
}

func readReflected(v reflect.Value, depth int) (argument, error) {
	if depth > maxNesting {
		return argument{}, fmt.Errorf("the value is nested more than %d deep", maxNesting)
	}
	switch kind := v.Kind(); {
	case !v.IsValid():
		return argument{}, nil
	case kind == reflect.Pointer, kind == reflect.Interface:
		return readReflected(v.Elem(), depth+1)
	case isNullWrapper(v.Type()):
		if !v.Field(1).Bool() {
			return argument{}, nil
		}
		return readReflected(v.Field(0), depth+1)
	}
	if !v.CanAddr() { // methods can have a pointer receiver
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	switch value := v.Addr().Interface().(type) {
	case *time.Duration:
		return argument{value: *value}, nil
	case *net.IP:
		if *value == nil {
			return argument{}, nil
		}
		address, _ := netip.AddrFromSlice(*value)
		return readAddress(address.Unmap())
	case *decimal.Decimal:
		return readDecimal(*value)
	case driver.Valuer:
		result, err := value.Value()
		if err != nil {
			return argument{}, fmt.Errorf("%s.Value: %w", v.Type(), err)
		}
		if text, ok := result.(string); ok && isUUIDType(v.Type()) && text == uuid.UUID(v.Bytes()).String() {
			return argument{value: slices.Clone(v.Bytes()), label: &text}, nil
		}
		arg, err := readReflected(reflect.ValueOf(result), depth+1)
		if rawKind := findScalarKind(v); result != nil && rawKind != findScalarKind(reflect.ValueOf(result)) {
			arg.valuerKind = rawKind
		}
		return arg, err
	}
	if v.Kind() == reflect.Struct {
		return readStruct(v, depth)
	}
	arg, err := readKind(v, depth)
	if _, isList := arg.value.([]argument); err != nil || isList || arg.value == nil {
		return arg, err
	}
	return addLabel(arg, v)
}

// findScalarKind returns the column kind for v's underlying value: chtype.Int for every integer, and chtype.Invalid for a non-scalar.
func findScalarKind(v reflect.Value) chtype.Kind {
	switch {
	case v.CanInt(), v.CanUint():
		return chtype.Int
	case v.CanFloat():
		return chtype.Float
	case v.Kind() == reflect.Bool:
		return chtype.Bool
	case v.Kind() == reflect.String:
		return chtype.String
	}
	return chtype.Invalid
}

// isNullWrapper reports whether t is a library's struct of a value and a Valid flag, whose Value method would lose the value's type.
func isNullWrapper(t reflect.Type) bool {
	return slices.Contains([]string{"database/sql", "github.com/shopspring/decimal", "github.com/google/uuid"}, t.PkgPath()) &&
		t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

func isUUIDType(t reflect.Type) bool {
	return t.PkgPath() != "" && t.Kind() == reflect.Array && t.Len() == 16 && t.Elem() == reflect.TypeFor[byte]()
}

func convertValue[T any](v reflect.Value) (value T, ok bool) {
	if t := reflect.TypeFor[T](); v.CanConvert(t) {
		return reflect.TypeAssert[T](v.Convert(t))
	}
	return value, false
}

// readStruct reads the structs that package records stores as one value, and types that are defined from them or only embed them.
func readStruct(v reflect.Value, depth int) (argument, error) {
	if value, ok := convertValue[time.Time](v); ok {
		return argument{value: value}, nil
	}
	if value, ok := convertValue[big.Int](v); ok {
		return argument{value: new(big.Int).Set(&value)}, nil
	}
	if value, ok := convertValue[decimal.Decimal](v); ok {
		return readDecimal(value)
	}
	if value, ok := convertValue[netip.Addr](v); ok {
		return readAddress(value)
	}
	if t := v.Type(); t.NumField() == 1 && t.Field(0).Anonymous && t.Field(0).IsExported() {
		return readReflected(v.Field(0), depth+1)
	}
	return readKind(v, depth)
}

func readDecimal(d decimal.Decimal) (argument, error) {
	if exponent := int(d.Exponent()); -exponent > chtype.MaxPrecision || d.NumDigits()+max(exponent, 0) > chtype.MaxPrecision {
		return argument{}, fmt.Errorf("the decimal has more than %d digits; round it, or pass its text", chtype.MaxPrecision)
	}
	return argument{value: d}, nil
}

func readAddress(address netip.Addr) (argument, error) {
	if !address.IsValid() {
		return argument{}, errors.New("the value is not a valid IP address; pass nil for NULL")
	}
	return argument{value: address.String()}, nil
}

func readKind(v reflect.Value, depth int) (argument, error) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return argument{value: v.String()}, nil
	case kind == reflect.Bool:
		return argument{value: v.Bool()}, nil
	case v.CanInt():
		return argument{value: v.Int()}, nil
	case kind == reflect.Uint16: // the days of a Date
		return argument{value: uint16(v.Uint())}, nil
	case kind == reflect.Uint32: // the seconds of a DateTime, or an IPv4 address
		return argument{value: uint32(v.Uint())}, nil
	case v.CanUint():
		return argument{value: v.Uint()}, nil
	case kind == reflect.Float32:
		return argument{value: float32(v.Float())}, nil
	case kind == reflect.Float64:
		return argument{value: v.Float()}, nil
	case kind != reflect.Slice && kind != reflect.Array:
		return argument{}, fmt.Errorf("a %s has no SQL representation; pass text, a number, a time, or a slice of such values", v.Type())
	case v.Type().Elem() != reflect.TypeFor[byte]():
	case kind == reflect.Slice && v.IsNil():
		return argument{}, nil
	default:
		return argument{value: slices.Clone(v.Bytes())}, nil
	}
	items := make([]argument, v.Len())
	for i := range items {
		var err error
		if items[i], err = readReflected(v.Index(i), depth+1); err != nil {
			return argument{}, err
		}
	}
	return argument{value: items}, nil
}

// addLabel returns arg, the raw value of v, with the result of v's String or MarshalText method as its label.
func addLabel(arg argument, v reflect.Value) (argument, error) {
	isString := v.Kind() == reflect.String || v.Kind() == reflect.Slice
	switch value := v.Addr().Interface().(type) {
	case fmt.Stringer:
		arg.label = new(value.String())
		if isString && *arg.label != fmt.Sprintf("%s", arg.value) {
			return argument{}, fmt.Errorf("%s has a String method that returns other text than its underlying value; pass string(value) or value.String()", v.Type())
		}
	case encoding.TextMarshaler:
		text, err := value.MarshalText()
		if err != nil {
			return argument{}, fmt.Errorf("%s.MarshalText: %w", v.Type(), err)
		}
		arg.label = new(string(text))
	default:
		if isUUIDType(v.Type()) {
			arg.label = new(uuid.UUID(v.Bytes()).String())
		}
	}
	if isString {
		arg.label = nil
	}
	return arg, nil
}

func (a argument) toInteger() (*big.Int, bool) {
	switch value := a.value.(type) {
	case *big.Int:
		return value, true
	case int64:
		return big.NewInt(value), true
	case uint16, uint32, uint64:
		return new(big.Int).SetUint64(reflect.ValueOf(value).Uint()), true
	}
	return nil, false
}

// isText reports whether a is a string, bytes, NULL, or a list of such values.
func (a argument) isText() bool {
	switch value := a.value.(type) {
	case nil, string, []byte:
		return true
	case []argument:
		return !slices.ContainsFunc(value, func(item argument) bool { return !item.isText() })
	}
	return false
}
