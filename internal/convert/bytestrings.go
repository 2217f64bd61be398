package convert

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

var (
	errOffsets = fmt.Errorf("%w: offsets decrease or exceed the data buffer", errMalformed)
	errView    = fmt.Errorf("%w: a view exceeds its data buffer", errMalformed)
)

// byteStringReader reads the values of a text or binary array in any Arrow layout.
type byteStringReader struct {
	// Exactly one of these four fields locates the values, starting at the array's offset.
	offsets32 []int32
	offsets64 []int64
	views     []byte
	width     int

	data  []byte
	array arrow.ArrayData
}

const (
	viewSize           = 16
	maxInlineViewBytes = 12 // the maximum length of a value stored inline in a view
)

func openByteStrings(src source, a arrow.ArrayData) (s byteStringReader, err error) {
	s = byteStringReader{data: getBuffer(a, 2), array: a}
	var offsets []byte
	switch src.getTypeID() {
	case arrow.STRING, arrow.BINARY:
		offsets, err = getSlots(a, 4, a.Len()+1)
		s.offsets32 = castSlice[int32](offsets)
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		offsets, err = getSlots(a, 8, a.Len()+1)
		s.offsets64 = castSlice[int64](offsets)
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		s.views, err = getSlots(a, viewSize, a.Len())
	default:
		s.width = src.getByteWidth()
		s.data, err = getSlots(a, s.width, a.Len())
	}
	return s, err
}

// getValue returns the value of a non-null row. The result aliases Arrow memory.
func (s *byteStringReader) getValue(row int) ([]byte, error) {
	switch {
	case s.offsets32 != nil:
		return sliceChecked(s.data, int64(s.offsets32[row]), int64(s.offsets32[row+1]), errOffsets)
	case s.offsets64 != nil:
		return sliceChecked(s.data, s.offsets64[row], s.offsets64[row+1], errOffsets)
	case s.views == nil:
		return s.data[row*s.width:][:s.width], nil
	}
	view := s.views[row*viewSize:][:viewSize]
	fields := castSlice[int32](view)
	length, buffer, start := int64(fields[0]), int(fields[2]), int64(fields[3])
	if length <= maxInlineViewBytes {
		return sliceChecked(view, 4, 4+length, errView)
	}
	if buffer < 0 {
		return nil, errView
	}
	return sliceChecked(getBuffer(s.array, 2+buffer), start, start+length, errView)
}

func sliceChecked(data []byte, start, end int64, rangeErr error) ([]byte, error) {
	if start < 0 || start > end || end > int64(len(data)) {
		return nil, rangeErr
	}
	return data[start:end], nil
}

// countBytes returns the byte size of rows [from, to), approximately if the array has NULLs.
func (s *byteStringReader) countBytes(from, to int) (size int) {
	switch {
	case s.offsets32 != nil:
		return min(max(int(s.offsets32[to])-int(s.offsets32[from]), 0), len(s.data))
	case s.offsets64 != nil:
		return int(min(max(s.offsets64[to]-s.offsets64[from], 0), int64(len(s.data))))
	case s.views == nil:
		return (to - from) * s.width
	}
	valid, err := openBitmap(s.array, 0)
	for i, view := range castSlice[[viewSize / 4]int32](s.views)[from:to] {
		if err != nil || valid.getBit(from+i) == 1 {
			size += max(int(view[0]), 0)
		}
	}
	return size
}
