package convert

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// intBuffer reads offsets, sizes, run ends or dictionary indices, of any width.
type intBuffer struct {
	bytes      []byte
	width      int
	isUnsigned bool
}

// openIntBuffer returns count values of buffer i of a, starting at the array's offset.
func openIntBuffer(a arrow.ArrayData, i, width, count int) (intBuffer, error) {
	b := getBuffer(a, i)
	if count < 0 || a.Offset() > len(b)/width-count {
		return intBuffer{}, fmt.Errorf("%w: a buffer of %d bytes is too short for %d integers at offset %d", errMalformed, len(b), count, a.Offset())
	}
	return intBuffer{bytes: b[a.Offset()*width:][:count*width], width: width}, nil
}

// getInt returns value i. An unsigned value of 2^63 or more is returned as negative.
func (s *intBuffer) getInt(i int) int64 {
	var v int64
	switch s.width {
	case 1:
		v = int64(int8(s.bytes[i]))
	case 2:
		v = int64(int16(binary.LittleEndian.Uint16(s.bytes[2*i:])))
	case 4:
		v = int64(int32(binary.LittleEndian.Uint32(s.bytes[4*i:])))
	default:
		return int64(binary.LittleEndian.Uint64(s.bytes[8*i:]))
	}
	if s.isUnsigned {
		v &= 1<<(8*s.width) - 1
	}
	return v
}
