package structs

import (
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// columnBuilder accumulates one array. Arrow's builders cannot discard the partial row that precedes an invalid value.
type columnBuilder interface {
	// appendValue copies the value at ptr. After an error, only buildData may be called.
	appendValue(at unsafe.Pointer) error
	// appendZero fills the slot of a NULL.
	appendZero()
	// buildData returns the first n values.
	buildData(n int) arrow.ArrayData
}

func wrapBuffer[T any](values []T) *memory.Buffer {
	var one T
	return memory.NewBufferBytes(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one))))
}

// primitiveColumn holds values whose Go and Arrow layouts are identical.
type primitiveColumn[T any] struct {
	dt     arrow.DataType
	values []T
}

func planPrimitive[T any](dt arrow.DataType) typePlan {
	return typePlan{Type: dt, newValues: func(rows int, _ *int) columnBuilder { return &primitiveColumn[T]{dt, make([]T, 0, rows)} }}
}

func (c *primitiveColumn[T]) appendValue(ptr unsafe.Pointer) error {
	c.values = append(c.values, *(*T)(ptr))
	return nil
}

func (c *primitiveColumn[T]) appendZero() { c.values = append(c.values, *new(T)) }

func (c *primitiveColumn[T]) buildData(n int) arrow.ArrayData {
	return array.NewData(c.dt, n, []*memory.Buffer{nil, wrapBuffer(c.values[:n])}, nil, 0, 0)
}

// convertedColumn holds fixed-width values that are computed from Go values.
type convertedColumn[From, To any] struct {
	primitiveColumn[To]
	convert func(*From) (To, error)
}

func planConverted[From, To any](dt arrow.DataType, convert func(*From) (To, error)) typePlan {
	return typePlan{Type: dt, newValues: func(rows int, _ *int) columnBuilder {
		return &convertedColumn[From, To]{primitiveColumn[To]{dt, make([]To, 0, rows)}, convert}
	}}
}

func (c *convertedColumn[From, To]) appendValue(ptr unsafe.Pointer) error {
	value, err := c.convert((*From)(ptr))
	c.values = append(c.values, value)
	return err
}

type bitmap struct {
	bytes    []byte
	bitCount uint
}

func (b *bitmap) appendBit(set bool) {
	if b.bitCount%8 == 0 {
		b.bytes = append(b.bytes, 0)
	}
	var bit byte
	if set {
		bit = 1
	}
	b.bytes[b.bitCount/8] |= bit << (b.bitCount % 8)
	b.bitCount++
}

type boolColumn struct{ bitmap }

func (c *boolColumn) appendValue(ptr unsafe.Pointer) error {
	c.appendBit(*(*bool)(ptr))
	return nil
}

func (c *boolColumn) appendZero() { c.appendBit(false) }

func (c *boolColumn) buildData(n int) arrow.ArrayData {
	return array.NewData(arrow.FixedWidthTypes.Boolean, n, []*memory.Buffer{nil, wrapBuffer(c.bytes)}, nil, 0, 0)
}

type nullableColumn struct {
	deref    func(unsafe.Pointer) unsafe.Pointer
	validity bitmap
	values   columnBuilder
}

func (c *nullableColumn) appendValue(ptr unsafe.Pointer) error {
	if ptr = c.deref(ptr); ptr == nil {
		c.appendZero()
		return nil
	}
	err := c.values.appendValue(ptr)
	if err == errNullResult { //nolint:errorlint // a wrapped errNullResult refers to a map key inside the value
		c.appendZero()
		return nil
	}
	c.validity.appendBit(true)
	return err
}

func (c *nullableColumn) appendZero() {
	c.validity.appendBit(false)
	c.values.appendZero()
}

func (c *nullableColumn) buildData(n int) arrow.ArrayData {
	values := c.values.buildData(n)
	buffers := append([]*memory.Buffer{wrapBuffer(c.validity.bytes)}, values.Buffers()[1:]...)
	return array.NewData(values.DataType(), n, buffers, values.Children(), n-bitutil.CountSetBits(c.validity.bytes, 0, n), 0)
}

// offsetBuilder holds the end offset of each string, list or map.
type offsetBuilder struct {
	ends          []int32
	variableBytes *int
}

func newOffsetBuilder(rows int, size *int) offsetBuilder {
	return offsetBuilder{make([]int32, 1, rows+1), size}
}

var errTooLong = errors.New("the field exceeds the limit of 2 GiB or 2^31 elements per batch; pass fewer rows per batch, or a smaller value")

// appendLength records a value of n elements of elementSize bytes each.
func (o *offsetBuilder) appendLength(n, elementSize int) error {
	last := o.ends[len(o.ends)-1]
	if n > int(math.MaxInt32-last) {
		return errTooLong
	}
	o.ends = append(o.ends, last+int32(n))
	*o.variableBytes += n * elementSize
	return nil
}

func (o *offsetBuilder) appendZero() { o.ends = append(o.ends, o.ends[len(o.ends)-1]) }

type binaryColumn[From any] struct {
	offsetBuilder
	dt      arrow.DataType
	bytes   []byte
	scratch []byte
	view    viewFunc[From]
}

// viewFunc returns the bytes of value. A function that must format the value appends to scratch.
type viewFunc[From any] func(value *From, scratch []byte) ([]byte, error)

func planBinary[From any](dt arrow.DataType, view viewFunc[From]) typePlan {
	return typePlan{Type: dt, newValues: func(rows int, size *int) columnBuilder {
		return &binaryColumn[From]{offsetBuilder: newOffsetBuilder(rows, size), dt: dt, bytes: make([]byte, 0, 8*rows), scratch: make([]byte, 0, 96), view: view}
	}}
}

func (c *binaryColumn[From]) appendValue(ptr unsafe.Pointer) error {
	value, err := c.view((*From)(ptr), c.scratch)
	if err == nil {
		err = c.appendLength(len(value), 1)
	}
	if err != nil {
		return err
	}
	if len(value) > cap(c.bytes)-len(c.bytes) {
		c.bytes = slices.Grow(c.bytes, len(c.bytes)+len(value)) // append alone would grow by a quarter and copy more often
	}
	c.bytes = append(c.bytes, value...)
	return nil
}

func (c *binaryColumn[From]) buildData(n int) arrow.ArrayData {
	return array.NewData(c.dt, n, []*memory.Buffer{nil, wrapBuffer(c.ends[:n+1]), wrapBuffer(c.bytes)}, nil, 0, 0)
}

type fixedBinaryColumn struct {
	dt    *arrow.FixedSizeBinaryType
	bytes []byte
}

func (c *fixedBinaryColumn) appendValue(ptr unsafe.Pointer) error {
	c.bytes = append(c.bytes, unsafe.Slice((*byte)(ptr), c.dt.ByteWidth)...)
	return nil
}

func (c *fixedBinaryColumn) appendZero() { c.bytes = append(c.bytes, make([]byte, c.dt.ByteWidth)...) }

func (c *fixedBinaryColumn) buildData(n int) arrow.ArrayData {
	return array.NewData(c.dt, n, []*memory.Buffer{nil, wrapBuffer(c.bytes)}, nil, 0, 0)
}
