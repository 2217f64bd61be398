package convert

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// shortStringBytes is the maximum length that is copied in one fixed-size move, and the padding that the output needs after the last string.
const shortStringBytes = 64

// planExactBytes returns a leaf if t stores the bytes of src without validation, or else nil.
func planExactBytes(src source, t chtype.Type) node {
	switch hasSameWidth := src.getTypeID() == arrow.FIXED_SIZE_BINARY && src.getByteWidth() == t.Width(); {
	case t.Kind == chtype.String && src.isBytes():
		return stringLeaf{src}
	case t.Kind == chtype.FixedString && hasSameWidth:
		return newCopyLeaf(t.SizeBytes)
	case t.Kind == chtype.UUID && hasSameWidth:
		return kernelLeaf{inputWidth: 16, outputWidth: 16, convert: swapUUIDBytes}
	}
	return nil
}

// swapUUIDBytes is appendNativeUUID as a kernel.
func swapUUIDBytes(dst, src []byte, _ fallbackRequester) {
	out := castSlice[uint64](dst)
	for i, half := range castSlice[uint64](src) {
		out[i] = bits.ReverseBytes64(half)
	}
}

// stringLeaf writes text or binary values, each as a varint length and its bytes.
type stringLeaf struct{ src source }

// estimateStringsSize returns an upper bound on the encoded size of n strings with byteCount bytes in total.
func estimateStringsSize(n, byteCount int) int { return n + byteCount + byteCount/128 }

func (l stringLeaf) estimateSize(a arrow.ArrayData, from, to int) int {
	values, err := openByteStrings(l.src, a)
	if err != nil {
		return 0
	}
	return estimateStringsSize(to-from, values.countBytes(from, to))
}

func (l stringLeaf) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	values, err := openByteStrings(l.src, a)
	switch {
	case err != nil:
	case rows.indices == nil && values.offsets32 != nil:
		err = putStringRange(j, values.offsets32[rows.startRow:][:rows.rowCount+1], values.data, rows.nullMask)
	case rows.indices == nil && values.offsets64 != nil:
		err = putStringRange(j, values.offsets64[rows.startRow:][:rows.rowCount+1], values.data, rows.nullMask)
	default:
		err = putEachString(j, &values, rows)
	}
	j.endStream()
	return err
}

func putEachString(j *encodeJob, values *byteStringReader, rows selection) (err error) {
	for i := range rows.rowCount {
		var value []byte
		if !rows.isNull(i) {
			if value, err = values.getValue(rows.getRow(i)); err != nil {
				return err
			}
		}
		j.commitBytes(putString(j.reserveBytes(binary.MaxVarintLen64+len(value)), value))
	}
	return nil
}

func putString(dst, value []byte) int {
	n := binary.PutUvarint(dst, uint64(len(value)))
	return n + copy(dst[n:], value)
}

func putStringRange[O signedInteger](j *encodeJob, offsets []O, data, nullMask []byte) error {
	n := len(offsets) - 1
	all, err := sliceChecked(data, int64(offsets[0]), int64(offsets[n]), errOffsets)
	if err != nil {
		return err
	}
	data = data[:offsets[n]]
	dst, used := j.reserveBytes(estimateStringsSize(n, len(all))+shortStringBytes), 0
	for i := 0; i < n; i++ {
		if i, used = putShortStrings(dst, used, offsets, i, data, nullMask); i == n {
			break
		}
		value, err := sliceChecked(data, int64(offsets[i]), int64(offsets[i+1]), errOffsets)
		if err != nil {
			return err
		}
		if nullMask != nil && nullMask[i] != 0 {
			value = nil
		}
		used += putString(dst[used:], value)
	}
	j.commitBytes(used)
	return nil
}

// putShortStrings writes values from position i until a value is long, malformed, near the end of data, or null but not empty. It always
// copies shortStringBytes bytes and the next value overwrites the excess, so the loop has no call and no branch on the length.
func putShortStrings[O signedInteger](dst []byte, used int, offsets []O, i int, data, nullMask []byte) (next, newOffset int) {
	start := int(offsets[i])
	for ; i+1 < len(offsets); i++ {
		end := int(offsets[i+1])
		length := end - start
		if uint(length) > shortStringBytes || start > len(data)-shortStringBytes || i < len(nullMask) && int(nullMask[i])*length != 0 {
			break
		}
		to, from := (*[1 + shortStringBytes]byte)(dst[used:used+1+shortStringBytes]), (*[shortStringBytes]byte)(data[start:start+shortStringBytes])
		to[0] = byte(length)
		*(*[16]byte)(to[1:]) = [16]byte(from[:16])
		*(*[16]byte)(to[17:]) = [16]byte(from[16:32])
		*(*[16]byte)(to[33:]) = [16]byte(from[32:48])
		*(*[16]byte)(to[49:]) = [16]byte(from[48:])
		used, start = used+1+length, end
	}
	return i, used
}
