package jsonrows

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// checkFields must run before a builder is created, because Arrow panics on a type that it cannot build.
func checkFields(path string, fields []arrow.Field, depth int) error {
	if len(fields) == 0 && depth == 1 {
		return errors.New("the schema has no fields: add fields, or pass a nil schema to infer them")
	}
	seen := map[string]bool{}
	for _, field := range fields {
		name := joinPath(path, field.Name)
		if seen[field.Name] {
			return fmt.Errorf("the schema has two fields %q: rename one", name)
		}
		seen[field.Name] = true
		if err := checkType(name, field.Type, depth); err != nil {
			return err
		}
	}
	return nil
}

func checkType(path string, t arrow.DataType, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("field %q is nested deeper than the limit of %d levels: declare its inner levels as a string", path, maxDepth)
	}
	switch t := t.(type) {
	case *arrow.StructType:
		return checkFields(path, t.Fields(), depth+1)
	case *arrow.DenseUnionType:
		if t.NumFields() > 0 {
			return checkFields(path, t.Fields(), depth+1)
		}
	case *arrow.ListType, *arrow.LargeListType:
		return checkType(path+"[]", t.(arrow.ListLikeType).Elem(), depth+1)
	case *arrow.MapType:
		if t.KeyType().ID() == arrow.STRING {
			return checkType(path+"[]", t.ItemType(), depth+1)
		}
	case *arrow.Decimal128Type:
		if t.Precision <= 38 {
			return nil
		}
	case *arrow.Decimal256Type:
		if t.Precision <= maxDigits {
			return nil
		}
	case *arrow.TimestampType:
		if t.Unit >= arrow.Second && t.Unit <= arrow.Nanosecond {
			return nil
		}
	case *arrow.NullType, *arrow.BooleanType, *arrow.StringType, *arrow.LargeStringType, *arrow.Date32Type, *arrow.Float32Type, *arrow.Float64Type,
		*arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type,
		*arrow.Uint8Type, *arrow.Uint16Type, *arrow.Uint32Type, *arrow.Uint64Type:
		return nil
	}
	return fmt.Errorf("field %q is %v, which cannot be read from JSON: use a string, or a map with string keys, which the sink converts to the column's type", path, t)
}
