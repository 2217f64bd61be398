// Package structs copies Go structs into Arrow arrays, for package records.
//
// Reflection inspects a type once and produces a plan: a tree of column builders that read a row at fixed offsets. Each unsafe cast is to a
// type with the layout that the planner found at that offset. The arrays are plain Go slices, so an unreleased array does not leak.
package structs

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// typePlan describes how the values of one Go type become an array.
type typePlan struct {
	arrow.Field // the field has no name

	// newValues returns an empty builder for the non-null values.
	newValues func(rows int, size *int) columnBuilder
	// deref maps a nullable value to the pointer that the builder reads, or to nil for NULL.
	deref func(unsafe.Pointer) unsafe.Pointer

	isValuer             bool // the builder calls Value and can return errNullResult
	isImplicitlyNullable bool // see implicitlyNullableKey
}

// newColumn returns an empty builder. Builders of variable-width values add the appended bytes to *size.
func (p typePlan) newColumn(rows int, size *int) columnBuilder {
	if p.Nullable {
		return &nullableColumn{deref: p.deref, values: p.newValues(rows, size)}
	}
	return p.newValues(rows, size)
}

func (p typePlan) toField(name string) arrow.Field {
	if p.isImplicitlyNullable {
		p = p.withMetadata(implicitlyNullableKey, "")
	}
	p.Name = name
	return p.Field
}

func (p typePlan) withMetadata(key, value string) typePlan {
	entries := p.Metadata.ToMap()
	entries[key] = value
	p.Metadata = arrow.MetadataFrom(entries)
	return p
}

func (p typePlan) isUUID() bool {
	name, _ := p.Metadata.GetValue(extensionNameKey)
	return name == uuidExtension
}

// withIndirection makes p nullable, for values that are reached through step. Nested kinds of NULL collapse into one NULL.
func (p typePlan) withIndirection(step func(unsafe.Pointer) unsafe.Pointer) typePlan {
	inner := p.deref
	p.Nullable, p.isImplicitlyNullable, p.deref = true, false, step
	if inner != nil {
		p.deref = func(ptr unsafe.Pointer) unsafe.Pointer {
			if ptr = step(ptr); ptr == nil {
				return nil
			}
			return inner(ptr)
		}
	}
	return p
}

// newPointerDeref returns a function that follows a pointer and adds offset.
func newPointerDeref(offset uintptr) func(unsafe.Pointer) unsafe.Pointer {
	return func(ptr unsafe.Pointer) unsafe.Pointer {
		if ptr = *(*unsafe.Pointer)(ptr); ptr == nil {
			return nil
		}
		return unsafe.Add(ptr, offset)
	}
}

// planner is the stack of enclosing types.
type planner []reflect.Type

func (p planner) pushType(t reflect.Type) (planner, error) {
	if slices.Contains(p, t) {
		return nil, fmt.Errorf("%s contains itself, and column types cannot be recursive; %s", t, hintMarshalOrSkip)
	}
	return append(p, t), nil
}

const hintMarshalOrSkip = "store the field as a string or a json.RawMessage, or omit it with `ch:\"-\"`"

func (p planner) planType(t reflect.Type, tag *fieldTag) (typePlan, error) {
	p, err := p.pushType(t)
	if err != nil {
		return typePlan{}, err
	}
	isValuer := implementsInterface[driver.Valuer](t)
	switch {
	case isKnownType(t), !isValuer && !hasLabel(t), tag.takeFlag("raw"):
		return p.planRaw(t, tag)
	case hasLabel(t) && tag.takeFlag("label"):
		return planLabel(t), nil
	case isValuer:
		return p.planValuer(t, tag)
	}
	raw, err := p.planRaw(t, tag)
	if err != nil {
		return typePlan{}, err
	}
	return guardLabel(raw, t, tag), nil
}

func (p planner) planRaw(t reflect.Type, tag *fieldTag) (typePlan, error) {
	if hasByteMethods(t, tag) {
		list, err := p.planList(t, tag)
		if err != nil || tag.takeFlag("list") || tag.hasOption("label") {
			return list, err
		}
		raw, _, _ := planScalar(t, tag)
		return list.withRawKind(raw.describeKind()), nil
	}
	if leaf, ok, err := planScalar(t, tag); ok {
		return leaf, err
	}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		elem, err := p.planType(t.Elem(), tag)
		return elem.withIndirection(newPointerDeref(0)), err
	case kind == reflect.Slice, kind == reflect.Array:
		return p.planList(t, tag)
	case kind == reflect.Map:
		return p.planMap(t, tag)
	case isNullWrapper(t):
		value, err := p.planType(t.Field(0).Type, tag)
		valid := t.Field(1).Offset
		return value.withIndirection(func(ptr unsafe.Pointer) unsafe.Pointer {
			if !*(*bool)(unsafe.Add(ptr, valid)) {
				return nil
			}
			return ptr
		}), err
	case isWrapper(t):
		return p.planType(t.Field(0).Type, tag)
	case kind == reflect.Struct:
		return p.planStruct(t, true)
	}
	return typePlan{}, errors.New("unsupported type " + t.String() + "; " + hintMarshalOrSkip)
}

// hasByteMethods reports whether t is a slice or an array of a named byte type whose methods produce the stored values.
func hasByteMethods(t reflect.Type, tag *fieldTag) bool {
	if t.Kind() != reflect.Slice && (t.Kind() != reflect.Array || t.Len() == 0) || t.Elem().Kind() != reflect.Uint8 {
		return false
	}
	return implementsInterface[driver.Valuer](t.Elem()) && !tag.takeFlag("raw") || hasLabel(t.Elem()) && tag.hasOption("label")
}
