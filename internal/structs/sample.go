package structs

import (
	"reflect"
	"strconv"
	"time"
	"unsafe"
)

// A schema is fixed before the first row, and the signature of Value does not reveal the result type. The planner therefore calls the
// method on sample values.

const lastSeed = 101

// seeds produce the zero value, the first constant of an enumeration, and a number that reveals scaling or an offset.
var seeds = []int{0, 1, lastSeed}

// newSample returns a pointer to a new t: the zero value for seed 0, and otherwise a value whose exported numbers equal seed.
func newSample(t reflect.Type, seed int) unsafe.Pointer {
	const maxDepth = 4 // limits the recursion for recursive types
	sample := reflect.New(t)
	if seed != 0 {
		fillSample(sample.Elem(), seed, maxDepth)
	}
	return sample.UnsafePointer()
}

func fillSample(v reflect.Value, seed, depth int) {
	switch t := v.Type(); {
	case depth == 0:
	case v.CanSet() && hasUnderlyingStruct[time.Time](t):
		v.Set(reflect.ValueOf(time.Unix(int64(seed), 0).UTC()).Convert(t))
	case t.Kind() == reflect.Struct: // an unexported embedded struct can have exported fields
		for i := range t.NumField() {
			fillSample(v.Field(i), seed, depth-1)
		}
	case !v.CanSet():
	case isNumber(v):
		v.Set(reflect.ValueOf(seed).Convert(t))
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case t.Kind() == reflect.String:
		v.SetString(strconv.Itoa(seed))
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		fillSample(v.Elem(), seed, depth-1)
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 1, 1))
		fillSample(v.Index(0), seed, depth-1)
	case t.Kind() == reflect.Array && t.Len() > 0:
		fillSample(v.Index(0), seed, depth-1)
	}
}

func isNumber(v reflect.Value) bool { return v.CanInt() || v.CanUint() || v.CanFloat() }
