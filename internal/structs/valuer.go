package structs

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"unsafe"
	"uuid"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/shopspring/decimal"
)

// The metadata keys of a field that holds method results. Package convert reads them.
const (
	methodKey = "records.from_method"
	// rawKindKey holds the kind of the raw value if Value returns another kind. A column of the raw kind may hold raw values.
	rawKindKey = "records.raw_kind"
	// implicitlyNullableKey marks a field that is nullable only because Value may return nil. A new column for the field is not Nullable.
	implicitlyNullableKey = "records.null_unseen"
)

const hintValueOrRaw = "add the tag `chsink:\"value\"` to store what Value returns, or `chsink:\"raw\"` to ignore the method"

func implementsInterface[Interface any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Interface]())
}

// recoverMethodPanic turns a panic in a method of t into an error. It must be deferred.
func recoverMethodPanic(t reflect.Type, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("a method of %s panicked: %v; correct the value, or add the tag `chsink:\"raw\"` to ignore the method", t, cause)
	}
}

func callValue(t reflect.Type, ptr unsafe.Pointer) (result any, err error) {
	defer recoverMethodPanic(t, &err)
	if result, err = reflect.NewAt(t, ptr).Interface().(driver.Valuer).Value(); err != nil {
		return nil, fmt.Errorf("%s.Value: %w", t, err)
	}
	return result, nil
}

func (p planner) planValuer(t reflect.Type, tag *fieldTag) (typePlan, error) {
	stored, results, rawKind := reflect.TypeFor[string](), sampleResults{}, ""
	if !tag.takeFlag("text") {
		results = sampleValuer(t)
		stored = results.findCommonType()
	}
	if !tag.takeFlag("value") && !tag.hasOption("text") {
		if field, ok := findEmbeddedValuer(t); ok {
			return typePlan{}, fmt.Errorf("%s may inherit its Value method from the embedded %s, which would omit its other fields; %s", t, field, hintValueOrRaw)
		}
		if raw, err := p.planRaw(t, tag.withRawOption()); err == nil {
			if rawType := findRawGoType(raw, tag); rawType != nil && results.equalsSamples(rawType) {
				stored = rawType
			}
			rawKind = raw.describeKind()
		}
	}
	inner, err := p.planType(stored, tag)
	if err != nil {
		return typePlan{}, fmt.Errorf("the result of %s.Value: %w", t, err)
	}
	tag.hasValuer = true
	planned := typePlan{
		Field: inner.Field, deref: func(ptr unsafe.Pointer) unsafe.Pointer { return ptr },
		isValuer: true, isImplicitlyNullable: !results.hasNil && (!inner.Nullable || inner.isImplicitlyNullable),
		newValues: func(rows int, size *int) columnBuilder {
			return &valuerColumn{columnBuilder: inner.newValues(rows, size), valuerType: t, result: reflect.New(stored).Elem(), deref: inner.deref}
		},
	}
	planned.Nullable = true
	return planned.withMetadata(methodKey, "").withRawKind(rawKind), nil
}

// findEmbeddedValuer returns the name of a Valuer that struct t embeds in addition to other stored fields. Reflection cannot tell whether
// t overrides the promoted method.
func findEmbeddedValuer(t reflect.Type) (name string, found bool) {
	if t.Kind() != reflect.Struct {
		return "", false
	}
	hasOthers := false
	for f := range t.Fields() {
		if f.Anonymous && implementsInterface[driver.Valuer](derefType(f.Type)) && name == "" {
			name = f.Name
		} else if _, stored := getColumnName(f, true); stored && (f.IsExported() || f.Anonymous) {
			hasOthers = true
		}
	}
	return name, name != "" && hasOthers
}

// sampleResults holds the results of the successful Value calls on the samples.
type sampleResults struct {
	bySeed map[int]any // non-nil results only
	hasNil bool
}

func sampleValuer(t reflect.Type) sampleResults {
	results := sampleResults{bySeed: map[int]any{}}
	for _, seed := range seeds {
		switch result, err := callValue(t, newSample(t, seed)); {
		case err != nil:
		case result == nil:
			results.hasNil = true
		default:
			results.bySeed[seed] = result
		}
	}
	return results
}

// findCommonType returns the type that all results share, or else string, which converts to any scalar column type.
func (r sampleResults) findCommonType() reflect.Type {
	types := map[reflect.Type]bool{}
	common := reflect.TypeFor[string]()
	for _, result := range r.bySeed {
		common = reflect.TypeOf(result)
		types[common] = true
	}
	if len(types) > 1 {
		return reflect.TypeFor[string]()
	}
	return common
}

// equalsSamples reports whether Value only converted each sample to a database/sql type, such as int64 for uint8 or text for a UUID.
// The field can then keep the more precise type t.
func (r sampleResults) equalsSamples(t reflect.Type) bool {
	converted := reflect.New(t).Elem()
	for seed, result := range r.bySeed {
		if !assignResult(converted, result) || isNumber(converted) && !converted.Equal(reflect.ValueOf(seed).Convert(t)) {
			return false
		}
		if converted.CanFloat() != reflect.ValueOf(result).CanFloat() {
			return false
		}
	}
	return len(r.bySeed) > 0
}

// findRawGoType returns the Go type of the numbers, decimals or UUIDs that raw stores, or nil for other values.
func findRawGoType(raw typePlan, tag *fieldTag) reflect.Type {
	switch dt, isDecimal := raw.Type.(arrow.DecimalType); {
	case raw.isUUID():
		return reflect.TypeFor[uuid.UUID]()
	case isDecimal && dt.GetScale() == 0 && !tag.hasOption("scale"):
		return reflect.TypeFor[big.Int]()
	case isDecimal:
		return reflect.TypeFor[decimal.Decimal]()
	}
	for _, zero := range []any{int8(0), int16(0), int32(0), int64(0), uint8(0), uint16(0), uint32(0), uint64(0), float32(0), float64(0)} {
		if t := reflect.TypeOf(zero); primitivePlans[t.Kind()].Type == raw.Type {
			return t
		}
	}
	return nil
}

// withRawKind records rawKind in the metadata if rawKind is set and differs from the kind of p's values.
func (p typePlan) withRawKind(rawKind string) typePlan {
	if rawKind == "" || rawKind == p.describeKind() {
		return p
	}
	return p.withMetadata(rawKindKey, rawKind)
}

// describeKind names the kind of p's values in the terms of convert's describeKind.
func (p typePlan) describeKind() string {
	switch dt := p.Type.(type) {
	case *arrow.StringType, *arrow.BinaryType:
		return "string"
	case *arrow.FixedSizeBinaryType:
		if p.isUUID() {
			return "uuid"
		}
		return fmt.Sprintf("bytes(%d)", dt.ByteWidth)
	case *arrow.TimestampType:
		return fmt.Sprintf("timestamp(%d)", 3*int(dt.Unit))
	case arrow.DecimalType:
		return fmt.Sprintf("decimal(%d, %d)", dt.GetPrecision(), dt.GetScale())
	case arrow.FixedWidthDataType:
		if arrow.IsFloating(dt.ID()) {
			return "float"
		} else if arrow.IsInteger(dt.ID()) || dt.ID() == arrow.DURATION {
			return "integer"
		}
	}
	return p.Type.Name() // bool, date32, list, map or struct
}

// errNullResult signals a nil result to the enclosing nullableColumn. It reaches the caller only for map keys, which are not nullable.
var errNullResult = errors.New("the Value method returned nil, but the key of a Map cannot be NULL; remove the entry")

// valuerColumn appends the result of Value to a builder for the result's type.
type valuerColumn struct {
	columnBuilder
	valuerType reflect.Type
	result     reflect.Value                       // makes the current result addressable
	deref      func(unsafe.Pointer) unsafe.Pointer // set if the result's plan is nullable
}

func (c *valuerColumn) appendValue(ptr unsafe.Pointer) error {
	result, err := callValue(c.valuerType, ptr)
	switch {
	case err != nil:
		return err
	case result == nil:
		return errNullResult
	case !assignResult(c.result, result):
		return fmt.Errorf("%s.Value returned a %T that the field's %s cannot hold; add the tag `chsink:\"text\"` to pass each scalar result as text, "+
			"which its column converts, or `chsink:\"raw\"` to ignore the method", c.valuerType, result, c.result.Type())
	}
	if ptr = getAddress(c.result); c.deref != nil {
		if ptr = c.deref(ptr); ptr == nil {
			return errNullResult
		}
	}
	return c.columnBuilder.appendValue(ptr)
}
