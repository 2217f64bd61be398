package convert

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// boolLeaf converts bit-packed bool, or bool8, to bytes of 0 and 1.
type boolLeaf struct{ isBitPacked bool }

func (b boolLeaf) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	_, err := b.readMask(j, a, rows, j.addStream)
	return err
}

func (boolLeaf) estimateSize(_ arrow.ArrayData, from, to int) int { return to - from }

// readMask returns the mask of the true rows, in memory from alloc.
func (b boolLeaf) readMask(j *encodeJob, a arrow.ArrayData, rows selection, alloc func(int) []byte) (mask []byte, err error) {
	if b.isBitPacked {
		values, err := openBitmap(a, 1)
		if err != nil {
			return nil, err
		}
		mask = alloc(rows.rowCount)
		values.expandBits(mask, rows, 0)
	} else {
		values, err := j.readFixedValues(a, 1, rows)
		if err != nil {
			return nil, err
		}
		mask = alloc(rows.rowCount)
		for i, v := range values {
			mask[i] = min(v, 1)
		}
	}
	zeroMasked(mask, 1, rows.nullMask)
	return mask, nil
}

// planExactNumber returns a leaf if t holds every value of src exactly, or else nil.
func planExactNumber(src source, t chtype.Type) node {
	mapped, err := mapScalarType(src)
	switch {
	case src.isBool() && t.Width() == 1:
		return boolLeaf{isBitPacked: src.getTypeID() == arrow.BOOL}
	case src.getTypeID() == arrow.FLOAT32 && t.Kind == chtype.Float && t.SizeBytes == 8:
		return kernelLeaf{inputWidth: 4, outputWidth: 8, convert: func(dst, src []byte, _ fallbackRequester) {
			out := castSlice[float64](dst)
			for i, v := range castSlice[float32](src) {
				out[i] = float64(v)
			}
		}}
	case err != nil || !mapped.Equal(t):
		return nil
	case src.getTypeID() == arrow.FLOAT16:
		return kernelLeaf{inputWidth: 2, outputWidth: 4, convert: func(dst, src []byte, _ fallbackRequester) {
			out := castSlice[uint32](dst)
			for i, half := range castSlice[uint16](src) {
				out[i] = widenFloat16(half)
			}
		}}
	}
	return newCopyLeaf(t.Width())
}

// widenFloat16 converts float16 bits to float32 bits. Arrow's conversion is wrong for subnormal values.
func widenFloat16(half uint16) uint32 {
	sign, rest := uint32(half&0x8000)<<16, uint32(half&0x7fff)
	switch {
	case rest >= 0x7c00: // infinity or NaN
		return sign | 0xff<<23 | rest<<13
	case rest >= 0x0400:
		return sign | (rest<<13 + (127-15)<<23)
	}
	return sign | math.Float32bits(float32(rest)*0x1p-24)
}

func planFastInteger(src source, t chtype.Type) node {
	if t.SizeBytes > 8 {
		return nil
	}
	column := newFixedPoint(t)
	b := intRange{low: -int64(column.maxNegative[0]), high: int64(min(column.maxPositive[0], math.MaxInt64))}
	switch src.getTypeID() {
	case arrow.INT8:
		if src.isBool() {
			return nil
		}
		return newIntegerCastLeaf[int8](b, t.SizeBytes)
	case arrow.INT16:
		return newIntegerCastLeaf[int16](b, t.SizeBytes)
	case arrow.INT32:
		return newIntegerCastLeaf[int32](b, t.SizeBytes)
	case arrow.INT64:
		return newIntegerCastLeaf[int64](b, t.SizeBytes)
	case arrow.UINT8:
		return newIntegerCastLeaf[uint8](b, t.SizeBytes)
	case arrow.UINT16:
		return newIntegerCastLeaf[uint16](b, t.SizeBytes)
	case arrow.UINT32:
		return newIntegerCastLeaf[uint32](b, t.SizeBytes)
	case arrow.UINT64: // values of 2^63 and above are read as negative
		return newIntegerCastLeaf[int64](intRange{high: b.high}, t.SizeBytes)
	}
	return nil
}

func newIntegerCastLeaf[In integer](b intRange, width int) node {
	switch width {
	case 1:
		return newRangeCheckedLeaf[In, int8](b)
	case 2:
		return newRangeCheckedLeaf[In, int16](b)
	case 4:
		return newRangeCheckedLeaf[In, int32](b)
	}
	return newRangeCheckedLeaf[In, int64](b)
}
