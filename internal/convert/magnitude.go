package convert

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// magnitude is an unsigned integer, low word first, that unlike big.Int never allocates. maxDigits covers every column type and rounding.
type magnitude [5]uint64

const (
	maxDigits  = 90
	wordDigits = 19 // 10^19 is the largest power of ten in a word
)

var powersOfTen = func() (powers [wordDigits + 1]uint64) {
	powers[0] = 1
	for i := range wordDigits {
		powers[i+1] = 10 * powers[i]
	}
	return powers
}()

func (m *magnitude) fitsUint64() bool { return m[1]|m[2]|m[3]|m[4] == 0 }
func (m *magnitude) isZero() bool     { return m[0] == 0 && m.fitsUint64() }

func (m *magnitude) isGreaterThan(other *magnitude) bool {
	for i := len(m) - 1; i >= 0; i-- {
		if m[i] != other[i] {
			return m[i] > other[i]
		}
	}
	return false
}

// mulAdd sets m to m*factor + carry, and reports whether that overflowed.
func (m *magnitude) mulAdd(factor, carry uint64) bool {
	for i := range m {
		high, low := bits.Mul64(m[i], factor)
		m[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
	return carry != 0
}

func (m *magnitude) divideBy(divisor uint64) (rest uint64) {
	for i := len(m) - 1; i >= 0; i-- {
		if m[i]|rest != 0 {
			m[i], rest = bits.Div64(rest, m[i], divisor)
		}
	}
	return rest
}

// negateInPlace takes the two's complement.
func (m *magnitude) negateInPlace() {
	var borrow uint64
	for i := range m {
		m[i], borrow = bits.Sub64(0, m[i], borrow)
	}
}

func (m *magnitude) appendBytes(dst []byte, width int) []byte {
	end := len(dst) + width
	for _, word := range m[:(width+7)/8] {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst[:end]
}

func (m magnitude) appendDigits(dst []byte) []byte {
	var groups [len(m)]uint64
	n := 0
	for ; !m.fitsUint64(); n++ {
		groups[n] = m.divideBy(powersOfTen[wordDigits])
	}
	dst = strconv.AppendUint(dst, m[0], 10)
	for n--; n >= 0; n-- {
		dst = appendPadded(dst, groups[n], wordDigits)
	}
	return dst
}

// appendPadded appends the last digitCount digits of n, with leading zeros.
func appendPadded(dst []byte, n uint64, digitCount int) []byte {
	dst = append(dst, "0000000000000000000"[:digitCount]...)
	putDigits(dst[len(dst)-digitCount:], n)
	return dst
}
