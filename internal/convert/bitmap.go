package convert

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// bitsToBytes maps a byte to eight bytes, each holding one of its bits.
var bitsToBytes = func() (table [256]uint64) {
	for b := range table {
		for bit := range 8 {
			table[b] |= uint64(b>>bit&1) << (8 * bit)
		}
	}
	return table
}()

type bitmap struct {
	bits   []byte
	offset int
}

func openBitmap(a arrow.ArrayData, i int) (bitmap, error) {
	b := bitmap{bits: getBuffer(a, i), offset: a.Offset()}
	if a.Len() > 0 && a.Offset() > 8*len(b.bits)-a.Len() {
		return b, fmt.Errorf("%w: a bitmap of %d bytes is too short for %d rows at offset %d", errMalformed, len(b.bits), a.Len(), a.Offset())
	}
	return b, nil
}

func (b bitmap) getBit(row int) byte {
	bitIndex := uint(b.offset + row)
	return b.bits[bitIndex/8] >> (bitIndex % 8) & 1
}

// expandBits writes the bit of each selected row to dst as a byte, inverted if flip is 1. The byte of a null row is unspecified.
func (b bitmap) expandBits(dst []byte, rows selection, flip byte) {
	if rows.indices != nil {
		for i, row := range rows.indices {
			if dst[i] = 0; !rows.isNull(i) {
				dst[i] = b.getBit(row) ^ flip
			}
		}
		return
	}
	i := 0
	for ; i < rows.rowCount && (b.offset+rows.startRow+i)%8 != 0; i++ {
		dst[i] = b.getBit(rows.startRow+i) ^ flip
	}
	if words := castSlice[uint64](dst[i:rows.rowCount]); len(words) > 0 {
		for n, packedBits := range b.bits[(b.offset+rows.startRow+i)/8:][:len(words)] {
			words[n] = bitsToBytes[packedBits^-flip]
		}
		i += 8 * len(words)
	}
	for ; i < rows.rowCount; i++ {
		dst[i] = b.getBit(rows.startRow+i) ^ flip
	}
}
