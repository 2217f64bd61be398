package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

type integer interface{ int8 | int16 | int32 | int64 }

func castSlice[T integer](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(T(0))))
}

func resizeBuffer(b []byte, n int) []byte { return slices.Grow(b[:0], n)[:n] }

// deltaHeaderBytes includes the value width and the number of bytes before the first whole value.
const deltaHeaderBytes = headerBytes + 2

// encodeDelta implements the codec Delta, which subtracts the previous value from each value. It reuses out.
func encodeDelta(out, input []byte, width int) []byte {
	unalignedBytes := len(input) % width
	out = resizeBuffer(out, deltaHeaderBytes+len(input))
	putHeader(out, methodDelta, len(input))
	out[headerBytes], out[headerBytes+1] = byte(width), byte(unalignedBytes)
	copy(out[deltaHeaderBytes:], input[:unalignedBytes])
	switch to, from := out[deltaHeaderBytes+unalignedBytes:], input[unalignedBytes:]; width {
	case 1:
		computeDeltas(castSlice[int8](to), castSlice[int8](from))
	case 2:
		computeDeltas(castSlice[int16](to), castSlice[int16](from))
	case 4:
		computeDeltas(castSlice[int32](to), castSlice[int32](from))
	default:
		computeDeltas(castSlice[int64](to), castSlice[int64](from))
	}
	return out
}

func computeDeltas[T integer](deltas, values []T) {
	var last T
	deltas = deltas[:len(values)]
	for i, v := range values {
		deltas[i], last = v-last, v
	}
}

const (
	t64HeaderBytes = headerBytes + 1 + 8 + 8 // the codec header, the type, the minimum and the maximum
	t64Int8        = 6                       // the type code of Int8; the wider signed types follow
	groupSize      = 64
)

// encodeT64 implements the codec T64, which omits the high bits that all values share. It reuses out.
// All values are treated as signed, which also preserves the bits of unsigned values.
func encodeT64(out, input []byte, width int) []byte {
	switch width {
	case 1:
		out = packValues(out, castSlice[int8](input))
	case 2:
		out = packValues(out, castSlice[int16](input))
	case 4:
		out = packValues(out, castSlice[int32](input))
	default:
		out = packValues(out, castSlice[int64](input))
	}
	putHeader(out, methodT64, len(input))
	out[headerBytes] = t64Int8 + byte(bits.TrailingZeros(uint(width)))
	return out
}

func packValues[T integer](out []byte, values []T) []byte {
	low, high := int64(values[0]), int64(values[0])
	for _, v := range values {
		low, high = min(low, int64(v)), max(high, int64(v))
	}
	bitCount := bits.Len64(uint64(low ^ high))
	if low < 0 && high >= 0 { // the highest stored bit is then the sign
		bitCount = bits.Len64(uint64(^low|high)) + 1
	}
	groups := (len(values) + groupSize - 1) / groupSize
	out = resizeBuffer(out, t64HeaderBytes+groups*bitCount*8)
	binary.LittleEndian.PutUint64(out[headerBytes+1:], uint64(low))
	binary.LittleEndian.PutUint64(out[headerBytes+9:], uint64(high))
	for to := out[t64HeaderBytes:]; len(to) > 0; to = to[bitCount*8:] {
		if len(values) < groupSize {
			var last [groupSize]T
			copy(last[:], values)
			packGroup(to, &last, bitCount)
			break
		}
		packGroup(to, (*[groupSize]T)(values), bitCount)
		values = values[groupSize:]
	}
	return out
}

// packGroup transposes group: first each whole byte of all values, lowest first, then one word for each remaining bit of bitCount.
func packGroup[T integer](out []byte, group *[groupSize]T, bitCount int) {
	const lowBits, gatherMultiplier = 0x0101010101010101, 0x0102040810204080
	var varying T
	for i := 0; i < groupSize; i += 4 {
		varying |= (group[i] ^ group[0]) | (group[i+1] ^ group[0]) | (group[i+2] ^ group[0]) | (group[i+3] ^ group[0])
	}
	bytes, width := unsafe.Slice((*byte)(unsafe.Pointer(group)), unsafe.Sizeof(*group)), int(unsafe.Sizeof(varying))
	for byteIndex := 0; byteIndex*8 < bitCount; byteIndex++ {
		var words [groupSize / 8]uint64 // each word holds byte byteIndex of eight values
		if byte(varying>>(byteIndex*8)) == 0 {
			same := uint64(bytes[byteIndex]) * lowBits
			words = [...]uint64{same, same, same, same, same, same, same, same}
		} else {
			for i := range words {
				b := bytes[i*8*width+byteIndex:][:7*width+1]
				words[i] = uint64(b[0]) | uint64(b[width])<<8 | uint64(b[2*width])<<16 | uint64(b[3*width])<<24 |
					uint64(b[4*width])<<32 | uint64(b[5*width])<<40 | uint64(b[6*width])<<48 | uint64(b[7*width])<<56
			}
		}
		if remainingBits := bitCount - byteIndex*8; remainingBits < 8 {
			for bit := range remainingBits {
				to := (*[8]byte)(out[byteIndex*groupSize+bit*8:])
				for i, word := range &words {
					to[i] = byte((word >> (bit & 7) & lowBits) * gatherMultiplier >> 56)
				}
			}
			return
		}
		*(*[groupSize]byte)(out[byteIndex*groupSize:]) = *(*[groupSize]byte)(unsafe.Pointer(&words))
	}
}
