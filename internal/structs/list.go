package structs

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func (p planner) planList(t reflect.Type, tag *fieldTag) (typePlan, error) {
	elem, err := p.planType(t.Elem(), tag)
	if err != nil {
		return typePlan{}, err
	}
	dt, length := arrow.ListOfField(elem.toField("item")), -1
	if t.Kind() == reflect.Array {
		length = t.Len()
	}
	return typePlan{Type: dt, newValues: func(rows int, size *int) columnBuilder {
		return &listColumn{offsetBuilder: newOffsetBuilder(rows, size), dt: dt, length: length, stride: int(t.Elem().Size()), elems: elem.newColumn(rows, size)}
	}}, nil
}

type listColumn struct {
	offsetBuilder
	dt     arrow.DataType
	length int // the array length, or -1 for a slice
	stride int
	elems  columnBuilder
}

func (c *listColumn) appendValue(ptr unsafe.Pointer) error {
	n := c.length
	if n < 0 {
		slice := *(*[]byte)(ptr) // all slice headers have the same layout
		ptr, n = unsafe.Pointer(unsafe.SliceData(slice)), len(slice)
	}
	if err := c.appendLength(n, c.stride); err != nil {
		return err
	}
	for i := range n {
		if err := c.elems.appendValue(unsafe.Add(ptr, i*c.stride)); err != nil {
			return prefixErrorPath(fmt.Sprintf("[%d]", i), "", err)
		}
	}
	return nil
}

func (c *listColumn) buildData(n int) arrow.ArrayData {
	return array.NewData(c.dt, n, []*memory.Buffer{nil, wrapBuffer(c.ends[:n+1])}, []arrow.ArrayData{c.elems.buildData(int(c.ends[n]))}, 0, 0)
}
