package convert

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// selection lists the rows of an array to encode, in output order and relative to the array's offset.
// A mask has one byte, 0 or 1, per position, and a nil mask is all 0. Masks are shared between nodes and must not be modified.
type selection struct {
	rowCount int
	startRow int   // the first row of a range
	indices  []int // if not nil, replaces the range

	nullMask        []byte // the value is NULL or has a NULL parent
	nullAllowedMask []byte // a NULL is valid here even if the column forbids NULL
}

func (s selection) getRow(i int) int {
	if s.indices != nil {
		return s.indices[i]
	}
	return s.startRow + i
}

func (s selection) isNull(i int) bool { return s.nullMask != nil && s.nullMask[i] != 0 }
func (s selection) allowsNull(i int) bool {
	return s.nullAllowedMask != nil && s.nullAllowedMask[i] != 0
}

// iterateMask yields the positions that are set in mask.
func iterateMask(mask []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for base := 0; base < len(mask); base += 8 {
			var word uint64
			if len(mask)-base >= 8 {
				word = binary.LittleEndian.Uint64(mask[base:])
			} else {
				var tail [8]byte
				copy(tail[:], mask[base:])
				word = binary.LittleEndian.Uint64(tail[:])
			}
			for ; word != 0; word &= word - 1 {
				if !yield(base + bits.TrailingZeros64(word)/8) {
					return
				}
			}
		}
	}
}

// getBuffer returns buffer i of a, or nil. The capacity is clipped, so that slicing cannot exceed the length.
func getBuffer(a arrow.ArrayData, i int) []byte {
	if buffers := a.Buffers(); i < len(buffers) && buffers[i] != nil {
		b := buffers[i].Bytes()
		return b[:len(b):len(b)]
	}
	return nil
}

// getSlots returns count slots of width bytes from buffer 1 of a, starting at the array's offset.
func getSlots(a arrow.ArrayData, width, count int) ([]byte, error) {
	b := getBuffer(a, 1)
	if width == 0 || a.Len() == 0 {
		return nil, nil
	}
	if width < 0 || a.Offset() > len(b)/width-count {
		return nil, fmt.Errorf("%w: a buffer of %d bytes is too short for %d values at offset %d", errMalformed, len(b), count, a.Offset())
	}
	return b[a.Offset()*width:][:count*width], nil
}

// castSlice reinterprets b as values of T, which must hold no pointers. b need not be aligned.
func castSlice[T any](b []byte) []T {
	n := len(b) / sizeOf[T]()
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

func sizeOf[T any]() int {
	var value T
	return int(unsafe.Sizeof(value))
}
