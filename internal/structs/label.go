package structs

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"unsafe"
	"uuid"

	"github.com/apache/arrow-go/v18/arrow"
)

// A label is the text that a type's String or MarshalText method returns. A batch is built before its columns are known, so it holds
// labels only with the tag option label.

// labelKey marks a field that holds the raw values of a type with labels. Such a field is invalid for a text or enum column.
const labelKey = "records.has_label"

func hasLabel(t reflect.Type) bool {
	return implementsInterface[fmt.Stringer](t) || implementsInterface[encoding.TextMarshaler](t)
}

// appendLabel appends the label of the t at ptr. String takes precedence over MarshalText, as in clickhouse-go.
func appendLabel(dst []byte, t reflect.Type, ptr unsafe.Pointer) (_ []byte, err error) {
	defer recoverMethodPanic(t, &err)
	receiver := reflect.NewAt(t, ptr).Interface()
	if stringer, ok := receiver.(fmt.Stringer); ok {
		return append(dst, stringer.String()...), nil
	}
	text, err := receiver.(encoding.TextMarshaler).MarshalText()
	if err != nil {
		return nil, fmt.Errorf("%s.MarshalText: %w", t, err)
	}
	return append(dst, text...), nil
}

func planLabel(t reflect.Type) typePlan {
	return planBinary(arrow.BinaryTypes.String, func(value *struct{}, scratch []byte) ([]byte, error) {
		return appendLabel(scratch, t, unsafe.Pointer(value))
	}).withMetadata(methodKey, "")
}

// guardLabel adapts raw, the plan of t without its methods, so that no text or enum column gets a raw value where the label may be intended.
func guardLabel(raw typePlan, t reflect.Type, tag *fieldTag) typePlan {
	switch id := raw.Type.ID(); {
	case id == arrow.STRING && t.Kind() == reflect.String:
		return requireEqualLabel(raw, t, viewString)
	case id == arrow.BINARY && t.Kind() == reflect.Slice:
		return requireEqualLabel(raw, t, viewBytes)
	case id == arrow.DURATION && tag.hasOption("unit"), raw.isUUID() && hasUUIDLabel(t):
	case arrow.IsInteger(id), arrow.IsFloating(id), id == arrow.BOOL, id == arrow.DURATION, id == arrow.FIXED_SIZE_BINARY:
		return raw.withMetadata(labelKey, t.String())
	}
	return raw
}

func hasUUIDLabel(t reflect.Type) bool {
	label, err := appendLabel(nil, t, newSample(t, lastSeed))
	return err == nil && string(label) == uuid.UUID{0: lastSeed}.String()
}

var errLabelMismatch = errors.New("the result of String differs from the raw value; " +
	"add the tag `chsink:\"label\"` to store the method's text, or `chsink:\"raw\"` to store the raw value")

// requireEqualLabel compares each value with its label, because most String methods of text types return the raw value.
func requireEqualLabel[From any](raw typePlan, t reflect.Type, view viewFunc[From]) typePlan {
	if !implementsInterface[fmt.Stringer](t) {
		return raw
	}
	return planBinary(raw.Type, func(value *From, scratch []byte) ([]byte, error) {
		text, _ := view(value, nil)
		label, err := appendLabel(scratch, t, unsafe.Pointer(value))
		if err == nil && string(label) != string(text) {
			err = errLabelMismatch
		}
		return text, err
	})
}
