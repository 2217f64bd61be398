package convert

import "github.com/apache/arrow-go/v18/arrow"

// kernel converts contiguous fixed-width values. It must not panic on the undefined bytes of null rows, whose output is zeroed afterwards.
type kernel func(dst, src []byte, r fallbackRequester)

type kernelLeaf struct {
	inputWidth, outputWidth int // bytes per value
	convert                 kernel
}

func (f kernelLeaf) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	src, err := j.readFixedValues(a, f.inputWidth, rows)
	if err != nil {
		return err
	}
	dst := j.addStream(rows.rowCount * f.outputWidth)
	f.convert(dst, src, fallbackRequester{j, rows.nullMask})
	zeroMasked(dst, f.outputWidth, rows.nullMask)
	return nil
}

func (f kernelLeaf) estimateSize(_ arrow.ArrayData, from, to int) int {
	return (to - from) * f.outputWidth
}

func newCopyLeaf(width int) node {
	return kernelLeaf{inputWidth: width, outputWidth: width, convert: func(dst, src []byte, _ fallbackRequester) { copy(dst, src) }}
}

// readFixedValues returns the selected values contiguously. The result is read-only, because it can alias Arrow memory.
func (j *encodeJob) readFixedValues(a arrow.ArrayData, width int, rows selection) ([]byte, error) {
	all, err := getSlots(a, width, a.Len())
	if err != nil {
		return nil, err
	}
	if rows.indices == nil && a.Len() > 0 {
		return all[rows.startRow*width:][:rows.rowCount*width], nil
	}
	values := j.allocScratch(rows.rowCount * width)
	switch width {
	case 4:
		gatherValues(castSlice[uint32](values), castSlice[uint32](all), rows)
	case 8:
		gatherValues(castSlice[uint64](values), castSlice[uint64](all), rows)
	default:
		clear(values)
		for i, row := range rows.indices {
			if !rows.isNull(i) {
				copy(values[i*width:], all[row*width:][:width])
			}
		}
	}
	return values, nil
}

func gatherValues[T uint32 | uint64](dst, src []T, rows selection) {
	for i, row := range rows.indices {
		if dst[i] = 0; !rows.isNull(i) {
			dst[i] = src[row]
		}
	}
}

func zeroMasked(values []byte, width int, mask []byte) {
	switch width {
	case 1:
		zeroMaskedValues(values, mask)
	case 4:
		zeroMaskedValues(castSlice[uint32](values), mask)
	case 8:
		zeroMaskedValues(castSlice[uint64](values), mask)
	default:
		for i := range iterateMask(mask) {
			clear(values[i*width:][:width])
		}
	}
}

func zeroMaskedValues[T byte | uint32 | uint64](values []T, mask []byte) {
	values = values[:len(mask)]
	for i, set := range mask {
		values[i] &= T(set) - 1 // branchless, because NULLs are unpredictable
	}
}

type signedInteger interface{ int32 | int64 }

type integer interface {
	signedInteger | int8 | int16 | uint8 | uint16 | uint32 | uint64
}

// intRange is an inclusive range.
type intRange struct{ low, high int64 }

func (b intRange) containsValue(v int64) bool { return uint64(v-b.low) <= uint64(b.high-b.low) }

func checkRange[T integer](values []T, b intRange, r fallbackRequester) {
	for i := 0; i < len(values); i++ {
		// The search is a separate loop without calls, so that its variables stay in registers.
		if i += countLeadingInRange(values[i:], b.low, uint64(b.high-b.low)); i < len(values) {
			r.requestFallback(i)
		}
	}
}

// countLeadingInRange returns the length of the longest prefix of values within [low, low+span].
func countLeadingInRange[T integer](values []T, low int64, span uint64) int {
	for i, v := range values {
		if uint64(int64(v)-low) > span {
			return i
		}
	}
	return len(values)
}

// newRangeCheckedLeaf returns a fast leaf that casts integers within b.
func newRangeCheckedLeaf[In, Out integer](b intRange) node {
	return kernelLeaf{inputWidth: sizeOf[In](), outputWidth: sizeOf[Out](), convert: func(dst, src []byte, r fallbackRequester) {
		values := castSlice[In](src)
		checkRange(values, b, r)
		if len(dst) == len(src) {
			copy(dst, src)
			return
		}
		out := castSlice[Out](dst)[:len(values)]
		for i, v := range values {
			out[i] = Out(v)
		}
	}}
}
