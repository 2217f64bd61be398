package convert

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/chsink/chsink/internal/chtype"
)

// planFastDecimal checks every value against t's precision, because neither Arrow nor the server does.
func planFastDecimal(src source, t chtype.Type) node {
	dt, ok := src.storage.(arrow.DecimalType)
	if !ok || int(dt.GetScale()) != t.Scale {
		return nil
	}
	d := decimalRange{maxValue: decimal256.GetMaxValue(int32(t.Precision))}
	largest := int64(d.maxValue.Array()[0])
	int64Range := intRange{low: -largest, high: largest}

	leaf := kernelLeaf{inputWidth: src.getByteWidth(), outputWidth: t.Width()}
	switch [2]int{leaf.inputWidth, leaf.outputWidth} {
	case [2]int{4, 4}:
		return newRangeCheckedLeaf[int32, int32](int64Range)
	case [2]int{8, 4}:
		return newRangeCheckedLeaf[int64, int32](int64Range)
	case [2]int{8, 8}:
		return newRangeCheckedLeaf[int64, int64](int64Range)
	case [2]int{16, 4}:
		leaf.convert = newNarrowingKernel[int32](int64Range)
	case [2]int{16, 8}:
		leaf.convert = newNarrowingKernel[int64](int64Range)
	case [2]int{16, 16}:
		leaf.convert = d.copyInt128
	default:
		leaf.convert = d.newResizeKernel(leaf.inputWidth, leaf.outputWidth)
	}
	return leaf
}

// decimalRange is the range of unscaled values from -maxValue to maxValue.
type decimalRange struct {
	maxValue decimal256.Num
}

type int128 struct {
	low  uint64
	high int64
}

func newNarrowingKernel[Out signedInteger](int64Range intRange) kernel {
	return func(dst, src []byte, r fallbackRequester) {
		values := castSlice[int128](src)
		out := castSlice[Out](dst)[:len(values)]
		for i := 0; i < len(values); i++ {
			if i += narrowWhileInRange(out[i:], values[i:], int64Range); i < len(values) {
				r.requestFallback(i)
			}
		}
	}
}

// narrowWhileInRange converts values until the first value outside b, and returns the number converted.
func narrowWhileInRange[Out signedInteger](out []Out, values []int128, b intRange) int {
	out, span := out[:len(values)], uint64(b.high-b.low)
	for i, v := range values {
		low := int64(v.low)
		if out[i] = Out(low); v.high != low>>63 || uint64(low-b.low) > span {
			return i
		}
	}
	return len(values)
}

// copyInt128 relies on v being in range if and only if the unsigned sum v + maxValue is at most 2*maxValue.
func (d decimalRange) copyInt128(dst, src []byte, r fallbackRequester) {
	largest, span := d.maxValue.Array(), d.maxValue.Add(d.maxValue).Array()
	for i, v := range castSlice[int128](src) {
		low, carry := bits.Add64(v.low, largest[0], 0)
		high := uint64(v.high) + largest[1] + carry
		if high > span[1] || high == span[1] && low > span[0] {
			r.requestFallback(i)
		}
	}
	copy(dst, src)
}

// newResizeKernel converts between any two widths through 256 bits.
func (d decimalRange) newResizeKernel(in, out int) kernel {
	smallest := d.maxValue.Negate()
	return func(dst, src []byte, r fallbackRequester) {
		for i := range len(src) / in {
			value := src[i*in:][:in]
			var wide [32]byte
			words := castSlice[uint64](wide[:])
			if value[in-1] >= 0x80 {
				words[0], words[1], words[2], words[3] = 1<<64-1, 1<<64-1, 1<<64-1, 1<<64-1
			}
			copy(wide[:], value)
			if v := decimal256.New(words[3], words[2], words[1], words[0]); v.Less(smallest) || v.Greater(d.maxValue) {
				r.requestFallback(i)
			}
			copy(dst[i*out:][:out], wide[:])
		}
	}
}
