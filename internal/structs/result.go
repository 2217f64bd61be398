package structs

import (
	"math"
	"math/big"
	"reflect"
	"strconv"
	"time"
	"uuid"

	"github.com/shopspring/decimal"
)

// assignResult sets dst to result, which a Value method returned, and reports whether dst holds result exactly.
func assignResult(dst reflect.Value, result any) bool {
	src := reflect.ValueOf(result)
	switch {
	case src.Type() == dst.Type():
		dst.Set(src)
		return true
	case isNumber(src) && isNumber(dst):
		dst.Set(src.Convert(dst.Type()))
		return isNaN(src) && isNaN(dst) || dst.Convert(src.Type()).Equal(src) && isNegative(dst) == isNegative(src)
	}
	text, ok := formatResult(src)
	var err error
	switch dst := dst.Addr().Interface().(type) {
	case *string:
		*dst = text
		return ok
	case *[]byte:
		*dst = []byte(text)
		return ok
	case *uuid.UUID:
		*dst, err = uuid.Parse(text)
		return err == nil && dst.String() == text
	case *big.Int:
		_, ok = dst.SetString(text, 10)
		return ok && src.Kind() == reflect.String && dst.String() == text
	case *decimal.Decimal:
		*dst, err = decimal.NewFromString(text)
		// The exponent is checked before String expands it.
		return err == nil && src.Kind() == reflect.String && dst.Exponent() <= 0 && -int(dst.Exponent()) < len(text) && dst.String() == text
	}
	return false
}

func isNaN(v reflect.Value) bool { return v.CanFloat() && math.IsNaN(v.Float()) }

func isNegative(v reflect.Value) bool {
	return v.CanInt() && v.Int() < 0 || v.CanFloat() && v.Float() < 0
}

// formatResult returns the text of a scalar, in a form that a column of the scalar's type reads back exactly.
func formatResult(v reflect.Value) (text string, ok bool) {
	switch t := v.Type(); {
	case t.Kind() == reflect.String:
		return v.String(), true
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return string(v.Bytes()), true
	case t.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool()), true
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), true
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), true
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, t.Bits()), true
	}
	instant, ok := reflect.TypeAssert[time.Time](v)
	return instant.Format(time.RFC3339Nano), ok
}
