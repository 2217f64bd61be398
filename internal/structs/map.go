package structs

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func (p planner) planMap(t reflect.Type, tag *fieldTag) (typePlan, error) {
	key, err := p.planType(t.Key(), tag)
	if err != nil {
		return typePlan{}, err
	}
	compareKeys := findKeyComparator(t.Key())
	if key.isValuer { // a nil result is reported per key instead
		key.Nullable, key.isImplicitlyNullable = false, false
	}
	if compareKeys == nil || key.Nullable {
		return typePlan{}, fmt.Errorf("a %s cannot be the key of a Map; use a number, string, time, UUID or address that is never NULL", t.Key())
	}
	value, err := p.planType(t.Elem(), tag)
	if err != nil {
		return typePlan{}, err
	}
	dt := arrow.MapOfFields(key.toField("key"), value.toField("value"))
	return typePlan{Type: dt, newValues: func(rows int, size *int) columnBuilder {
		return &mapColumn{
			offsetBuilder: newOffsetBuilder(rows, size), dt: dt, compareKeys: compareKeys, keys: key.newColumn(rows, size), values: value.newColumn(rows, size),
			currentMap: reflect.New(t).Elem(), keyCopies: reflect.New(reflect.SliceOf(t.Key())).Elem(), valueCopies: reflect.New(reflect.SliceOf(t.Elem())).Elem(),
			entrySize: int(t.Key().Size() + t.Elem().Size()),
		}
	}}, nil
}

// findKeyComparator returns the comparison function for map keys of type t, or nil if t is not a supported key type.
func findKeyComparator(t reflect.Type) func(a, b reflect.Value) int {
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		return func(a, b reflect.Value) int { return cmp.Compare(a.Int(), b.Int()) }
	case zero.CanUint():
		return func(a, b reflect.Value) int { return cmp.Compare(a.Uint(), b.Uint()) }
	case zero.CanFloat():
		return func(a, b reflect.Value) int { return cmp.Compare(a.Float(), b.Float()) }
	case t.Kind() == reflect.String:
		return func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) }
	case t.Kind() == reflect.Bool:
		return newComparator(cmp.Compare[uint8])
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		return func(a, b reflect.Value) int { return bytes.Compare(a.Bytes(), b.Bytes()) }
	case hasUnderlyingStruct[time.Time](t):
		return newComparator(time.Time.Compare)
	case hasUnderlyingStruct[netip.Addr](t):
		return newComparator(netip.Addr.Compare)
	}
	return nil
}

func newComparator[T any](compare func(a, b T) int) func(a, b reflect.Value) int {
	return func(a, b reflect.Value) int { return compare(*(*T)(getAddress(a)), *(*T)(getAddress(b))) }
}

func getAddress(v reflect.Value) unsafe.Pointer { return unsafe.Pointer(v.UnsafeAddr()) }

// mapColumn sorts entries by key, so that equal maps are stored as equal values.
type mapColumn struct {
	offsetBuilder
	dt           *arrow.MapType
	compareKeys  func(a, b reflect.Value) int
	keys, values columnBuilder
	entrySize    int

	// Map entries are not addressable, so they are copied into buffers that are reused for each map.
	currentMap, keyCopies, valueCopies reflect.Value
	sortedIndices                      []int
}

func (c *mapColumn) appendValue(ptr unsafe.Pointer) error {
	*(*unsafe.Pointer)(getAddress(c.currentMap)) = *(*unsafe.Pointer)(ptr) // a map value is a single pointer
	n := c.currentMap.Len()
	if err := c.appendLength(n, c.entrySize); err != nil {
		return err
	}
	for _, copies := range []reflect.Value{c.keyCopies, c.valueCopies} {
		copies.SetLen(0)
		copies.Grow(n)
		copies.SetLen(n)
	}
	c.sortedIndices = c.sortedIndices[:0]
	for i, entry := 0, c.currentMap.MapRange(); entry.Next(); i++ {
		c.keyCopies.Index(i).SetIterKey(entry)
		c.valueCopies.Index(i).SetIterValue(entry)
		c.sortedIndices = append(c.sortedIndices, i)
	}
	slices.SortFunc(c.sortedIndices, func(a, b int) int { return c.compareKeys(c.keyCopies.Index(a), c.keyCopies.Index(b)) })
	for _, i := range c.sortedIndices {
		key := c.keyCopies.Index(i)
		if err := cmp.Or(c.keys.appendValue(getAddress(key)), c.values.appendValue(getAddress(c.valueCopies.Index(i)))); err != nil {
			return prefixErrorPath(fmt.Sprintf("[%.80s]", fmt.Sprint(key)), "", err)
		}
	}
	return nil
}

func (c *mapColumn) buildData(n int) arrow.ArrayData {
	count := int(c.ends[n])
	pairs := array.NewData(c.dt.Elem(), count, []*memory.Buffer{nil}, []arrow.ArrayData{c.keys.buildData(count), c.values.buildData(count)}, 0, 0)
	return array.NewData(c.dt, n, []*memory.Buffer{nil, wrapBuffer(c.ends[:n+1])}, []arrow.ArrayData{pairs}, 0, 0)
}
