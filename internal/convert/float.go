package convert

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

func decodeFloat(value []byte) float64 {
	switch len(value) {
	case 2:
		return float64(math.Float32frombits(widenFloat16(binary.LittleEndian.Uint16(value))))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(value))
}

type floatFormat struct {
	width, mantissaBits                  int // the size in bytes, and the number of significant bits
	maxValue                             float64
	rangeDiagnostic, precisionDiagnostic *diagnostic
}

var floatFormats = [...]floatFormat{
	2: {width: 2, mantissaBits: 8, maxValue: 0x1.fep127}, 4: {width: 4, mantissaBits: 24, maxValue: math.MaxFloat32}, 8: {width: 8, mantissaBits: 53, maxValue: math.MaxFloat64},
}

// float64Digits is the number of significant decimal digits that every normal float64 preserves.
const float64Digits = 15

func newFloatConverter(src source, t chtype.Type) (convertFunc, error) {
	f := new(floatFormats[t.Width()])
	f.rangeDiagnostic = newDiagnostic(fmt.Sprintf("is out of range for %s", t), outOfRangeHints...)
	f.precisionDiagnostic = newDiagnostic(fmt.Sprintf("is too precise for %s, which would change its digits", t), precisionLossHints...)
	switch read := findScaledReader(src); {
	case arrow.IsFloating(src.getTypeID()):
		return func(dst, value []byte) ([]byte, conversionStatus) { return f.writeFloat(dst, decodeFloat(value), true) }, nil
	case src.isText():
		return newNumericTextConverter(f.writeDecimal), nil
	case src.isInteger():
		return composeConverter(read, f.writeInteger), nil
	case read != nil:
		return composeConverter(read, f.writeDecimal), nil
	}
	return nil, errNoConversion
}

// writeFloat appends the float nearest to value. exact reports whether value still equals the input.
func (f *floatFormat) writeFloat(dst []byte, value float64, exact bool) ([]byte, conversionStatus) {
	stored := value
	switch f.width {
	case 4:
		stored = float64(float32(value))
	case 2:
		const smallestStep = -133 // the exponent of the smallest subnormal
		_, exponent := math.Frexp(value)
		step := max(exponent-f.mantissaBits, smallestStep)
		stored = math.Ldexp(math.RoundToEven(math.Ldexp(value, -step)), step)
	}
	var v conversionStatus
	switch {
	case math.Abs(stored) > f.maxValue && (!exact || !math.IsInf(value, 0)):
		stored, v = math.Copysign(f.maxValue, value), conversionStatus{outOfRange, f.rangeDiagnostic}
	case !exact || stored != value && !math.IsNaN(value):
		v = conversionStatus{precisionLoss, f.precisionDiagnostic}
	}
	switch f.width {
	case 2:
		return binary.LittleEndian.AppendUint16(dst, uint16(math.Float32bits(float32(stored))>>16)), v
	case 4:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(stored))), v
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(stored)), v
}

// writeInteger converts an integer of up to 64 bits, which is exact only if the mantissa holds all its significant bits.
func (f *floatFormat) writeInteger(dst []byte, n number) ([]byte, conversionStatus) {
	word := n.digits[0]
	value := float64(word)
	if f.width == 4 {
		value = float64(float32(word))
	}
	return f.writeFloat(dst, n.applySign(value), bits.Len64(word)-bits.TrailingZeros64(word) <= f.mantissaBits)
}

func (n *number) applySign(value float64) float64 {
	if n.isNegative {
		return -value
	}
	return value
}

// writeDecimal treats n as exact if the nearest float formats to the same digits, as 0.1 does.
func (f *floatFormat) writeDecimal(dst []byte, n number) ([]byte, conversionStatus) {
	switch {
	case n.isNaN:
		return f.writeFloat(dst, math.NaN(), true)
	case n.isInfinite:
		return f.writeFloat(dst, n.applySign(math.Inf(1)), true)
	}
	size, guaranteedDigits := 32, 6
	if f.width == 8 {
		size, guaranteedDigits = 64, float64Digits
	}
	var digitBuffer, formatBuffer [maxDigits + 24]byte
	digits := n.digits.appendDigits(digitBuffer[:0])
	text := strconv.AppendInt(append(digits, 'e'), int64(n.exponent), 10)
	// The text is well formed, so the only possible error is an overflow, for which ParseFloat returns an infinity.
	value, err := strconv.ParseFloat(unsafe.String(&text[0], len(text)), size)
	digits = bytes.TrimRight(digits, "0")
	exact := err == nil && (len(digits) == 0 || len(digits) <= guaranteedDigits && value > 0x1p-126 ||
		hasDigits(strconv.AppendFloat(formatBuffer[:0], value, 'e', -1, size), digits) ||
		hasDigits(strconv.AppendFloat(formatBuffer[:0], value, 'e', len(digits)-1, size), digits))
	return f.writeFloat(dst, n.applySign(value), exact)
}

// hasDigits reports whether printed, a float formatted as d.ddde+dd, has exactly the given digits.
func hasDigits(printed, digits []byte) bool {
	printed, _, _ = bytes.Cut(printed, []byte("e"))
	return printed[0] == digits[0] && bytes.Equal(printed[min(2, len(printed)):], digits[1:])
}

// appendFloat formats an Arrow float as the shortest text that round-trips.
func appendFloat(dst, value []byte) []byte {
	f, format := decodeFloat(value), byte('f')
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case size >= 1e21 || size != 0 && size < 1e-6:
		format = 'e'
	}
	return strconv.AppendFloat(dst, f, format, -1, 8*max(len(value), 4))
}
