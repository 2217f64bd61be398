package structs

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// member is a stored field of a struct or of an embedded struct.
type member struct {
	fieldName, columnName string
	offset                uintptr
	plan                  typePlan
}

// planStruct plans a row or, if nested is true, a struct inside a row.
func (p planner) planStruct(t reflect.Type, nested bool) (typePlan, error) {
	members, err := p.planMembers(t, nested)
	if err != nil {
		return typePlan{}, err
	}
	if len(members) == 0 {
		return typePlan{}, fmt.Errorf("%s has no exported field to store; export a field, or %s", t, hintMarshalOrSkip)
	}
	fields, fieldsByColumn := make([]arrow.Field, len(members)), map[string]string{}
	for i, m := range members {
		if other, isDuplicate := fieldsByColumn[m.columnName]; isDuplicate {
			return typePlan{}, fmt.Errorf("the fields %s and %s both have the name %q; change one `ch` tag, or use `ch:\"-\"`", other, m.fieldName, m.columnName)
		}
		fields[i], fieldsByColumn[m.columnName] = m.plan.toField(m.columnName), m.fieldName
	}
	dt := arrow.StructOf(fields...)
	return typePlan{Type: dt, newValues: func(rows int, size *int) columnBuilder {
		c := &structColumn{dt: dt, members: members, columns: make([]columnBuilder, len(members))}
		for i, m := range members {
			c.columns[i] = m.plan.newColumn(rows, size)
		}
		return c
	}}, nil
}

func (p planner) planMembers(t reflect.Type, nested bool) (members []member, err error) {
	for f := range t.Fields() {
		name, stored := getColumnName(f, nested)
		switch {
		case !stored:
		case f.Anonymous && hasMembers(derefType(f.Type)):
			promoted, err := p.planEmbedded(f, nested)
			if err != nil {
				return nil, prefixErrorPath("."+f.Name, "", err)
			}
			members = append(members, promoted...)
		case f.IsExported():
			planned, err := p.planField(f)
			if err != nil {
				return nil, prefixErrorPath("."+f.Name, "."+name, err)
			}
			members = append(members, member{fieldName: f.Name, columnName: name, offset: f.Offset, plan: planned})
		}
	}
	return members, nil
}

// getColumnName uses the whole ch tag as the name and, for a nested struct, falls back to the json tag, as clickhouse-go does.
func getColumnName(f reflect.StructField, nested bool) (name string, stored bool) {
	name = f.Tag.Get("ch")
	if name != "" || !nested {
		return cmp.Or(name, f.Name), name != "-"
	}
	name, _, _ = strings.Cut(f.Tag.Get("json"), ",")
	return cmp.Or(name, f.Name), f.Tag.Get("json") != "-"
}

func (p planner) planField(f reflect.StructField) (typePlan, error) {
	tag, err := parseTag(f.Tag.Get("chsink"))
	if err != nil {
		return typePlan{}, err
	}
	planned, err := p.planType(f.Type, tag)
	return planned, cmp.Or(err, tag.checkUnusedOptions(f.Type))
}

// planEmbedded returns the members of the embedded struct f as members of the outer struct.
func (p planner) planEmbedded(f reflect.StructField, nested bool) ([]member, error) {
	t := derefType(f.Type)
	if f.Tag.Get("chsink") != "" {
		return nil, fmt.Errorf("a chsink tag has no effect on an embedded struct; move the tag to the fields of %s", t)
	}
	p, err := p.pushType(t)
	if err != nil {
		return nil, err
	}
	members, err := p.planMembers(t, nested)
	if err == nil && len(members) == 0 && f.IsExported() && isOpaque(t) {
		return nil, fmt.Errorf("%s has no exported field to store; %s", t, hintMarshalOrSkip)
	}
	for i := range members {
		m := &members[i]
		if f.Type.Kind() == reflect.Pointer {
			m.plan, m.offset = m.plan.withIndirection(newPointerDeref(m.offset)), 0
		}
		m.fieldName, m.offset = f.Name+"."+m.fieldName, f.Offset+m.offset
	}
	return members, err
}

type structColumn struct {
	dt      arrow.DataType
	members []member
	columns []columnBuilder
}

func (c *structColumn) appendValue(ptr unsafe.Pointer) error {
	for i, column := range c.columns {
		m := &c.members[i]
		if err := column.appendValue(unsafe.Add(ptr, m.offset)); err != nil {
			return prefixErrorPath("."+m.fieldName, "."+m.columnName, err)
		}
	}
	return nil
}

func (c *structColumn) appendZero() {
	for _, column := range c.columns {
		column.appendZero()
	}
}

func (c *structColumn) buildData(n int) arrow.ArrayData {
	children := make([]arrow.ArrayData, len(c.columns))
	for i, column := range c.columns {
		children[i] = column.buildData(n)
	}
	return array.NewData(c.dt, n, []*memory.Buffer{nil}, children, 0, 0)
}
