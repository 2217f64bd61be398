package convert

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// number is digits × 10^exponent, the intermediate form of all numeric conversions.
type number struct {
	digits            magnitude
	exponent          int
	isNegative        bool
	isInfinite, isNaN bool
	hasLeadingZeros   bool
}

type numberReader func([]byte) (number, conversionStatus)

// MaxScale limits the absolute scale of an Arrow decimal.
const MaxScale = 1000

// decodeInteger reads a little-endian integer of up to 32 bytes.
func decodeInteger(value []byte, isSigned bool) (n number) {
	n.isNegative = isSigned && value[len(value)-1] >= 0x80
	if n.isNegative {
		n.digits = magnitude{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}
	}
	for i, b := range value {
		shift := uint(i) % 8 * 8
		n.digits[i/8] = n.digits[i/8]&^(0xff<<shift) | uint64(b)<<shift
	}
	if n.isNegative {
		n.digits.negateInPlace()
	}
	return n
}

func newScaledReader(isSigned bool, scale int) numberReader {
	return func(value []byte) (number, conversionStatus) {
		n := decodeInteger(value, isSigned)
		n.exponent = -scale
		return n, conversionStatus{}
	}
}

func findScaledReader(src source) numberReader {
	if dt, ok := src.storage.(arrow.DecimalType); ok && dt.GetScale() >= -MaxScale && dt.GetScale() <= MaxScale {
		return newScaledReader(true, int(dt.GetScale()))
	}
	if src.isInteger() {
		return newScaledReader(!arrow.IsUnsignedInteger(src.getTypeID()), 0)
	}
	return nil
}

// newFloatReader reads a float as the shortest round-tripping decimal. With exactIntegers, an integral float such as 2^62 keeps all digits.
func newFloatReader(width int, exactIntegers bool) numberReader {
	return func(value []byte) (number, conversionStatus) {
		f := decodeFloat(value)
		var text [32]byte
		switch whole := f == math.Trunc(f); {
		case whole && math.Abs(f) < 1<<24, whole && exactIntegers && math.Abs(f) < 1<<63:
			return number{digits: magnitude{uint64(math.Abs(f))}, isNegative: f < 0}, conversionStatus{}
		case whole && exactIntegers:
			return parseNumber(strconv.AppendFloat(text[:0], f, 'f', 0, 64))
		}
		return parseNumber(strconv.AppendFloat(text[:0], f, 'e', -1, 8*max(width, 4)))
	}
}

// fixedPoint describes a column of integers in units of 10^-scale.
type fixedPoint struct {
	width, scale                         int
	maxNegative, maxPositive             magnitude // absolute values
	truncate                             bool      // round toward zero instead of half away from zero
	rangeDiagnostic, precisionDiagnostic *diagnostic
}

func newFixedPoint(t chtype.Type) *fixedPoint {
	f := &fixedPoint{width: t.Width(), scale: t.Scale, maxPositive: magnitude{1}}
	f.precisionDiagnostic = newDiagnostic(fmt.Sprintf("is too precise for %s, whose scale is %d", t, t.Scale), precisionLossHints...)
	switch t.Kind {
	case chtype.Decimal:
		f.maxPositive = magnitude{}
		for range t.Precision {
			f.maxPositive.mulAdd(10, 9)
		}
		f.maxNegative = f.maxPositive
		f.rangeDiagnostic = newDiagnostic(fmt.Sprintf("has too many digits for %s", t), hintCorrectValue, hint{changeColumn, "increase the column's precision"})
		return f
	case chtype.Int, chtype.UInt:
		for range 8*t.SizeBytes - 1 {
			f.maxPositive.mulAdd(2, 1)
		}
		if t.Kind == chtype.Int {
			f.maxPositive.divideBy(2)
			f.maxNegative = f.maxPositive
			f.maxNegative.mulAdd(1, 1)
		}
	}
	f.rangeDiagnostic = newDiagnostic(fmt.Sprintf("is out of range for %s, which holds %s to %s", t,
		number{digits: f.maxNegative, isNegative: true}.appendText(nil), f.maxPositive.appendDigits(nil)), outOfRangeHints...)
	return f
}

var nanDiagnostic = newDiagnostic("is out of range: only a float column can store NaN", hintCorrectValue, hintNull)

func (f *fixedPoint) writeNumber(dst []byte, n number) ([]byte, conversionStatus) {
	if n.isNaN {
		return dst, conversionStatus{outOfRangeUnordered, nanDiagnostic}
	}
	var v conversionStatus
	limit := &f.maxPositive
	if n.isNegative {
		limit = &f.maxNegative
	}
	if inexact := n.rescaleDigits(f.scale, f.truncate); n.isInfinite || n.digits.isGreaterThan(limit) {
		n.digits, v = *limit, conversionStatus{outOfRange, f.rangeDiagnostic}
	} else if inexact {
		v = conversionStatus{precisionLoss, f.precisionDiagnostic}
	}
	if n.isNegative {
		n.digits.negateInPlace()
	}
	return n.digits.appendBytes(dst, f.width), v
}

// rescaleDigits sets the exponent to -scale and reports whether digits were lost. On overflow, n becomes infinite.
func (n *number) rescaleDigits(scale int, truncate bool) (inexact bool) {
	shift := n.exponent + scale
	n.exponent = -scale
	for ; shift > 0 && !n.isInfinite && !n.digits.isZero(); shift -= min(shift, wordDigits) {
		n.isInfinite = n.digits.mulAdd(powersOfTen[min(shift, wordDigits)], 0)
	}
	if shift >= 0 {
		return false
	}
	for drop := -shift - 1; drop > 0 && !n.digits.isZero(); drop -= wordDigits {
		inexact = n.digits.divideBy(powersOfTen[min(drop, wordDigits)]) != 0 || inexact
	}
	last := n.digits.divideBy(10)
	if last >= 5 && !truncate {
		n.digits.mulAdd(1, 1)
	}
	return inexact || last != 0
}

// appendText formats a finite number without an exponent, with -n.exponent fractional digits.
func (n number) appendText(dst []byte) []byte {
	if n.isNegative && !n.digits.isZero() {
		dst = append(dst, '-')
	}
	start := len(dst)
	dst = n.digits.appendDigits(dst)
	for i := 0; i < n.exponent && !n.digits.isZero(); i++ {
		dst = append(dst, '0')
	}
	if n.exponent >= 0 {
		return dst
	}
	for len(dst)-start <= -n.exponent {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)+n.exponent, '.')
}

func newFixedPointConverter(src source, t chtype.Type) (convertFunc, error) {
	read := findScaledReader(src)
	switch {
	case src.isText() && t.Kind == chtype.Bool:
		read = parseBool
	case src.isText():
		return newNumericTextConverter(newFixedPoint(t).writeNumber), nil
	case arrow.IsFloating(src.getTypeID()):
		read = newFloatReader(src.getByteWidth(), t.Kind != chtype.Decimal)
	case read == nil:
		return nil, errNoConversion
	}
	return composeConverter(read, newFixedPoint(t).writeNumber), nil
}
