package structs

import (
	"fmt"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/shopspring/decimal"
)

const (
	digits64, digits128, digits256 = 18, 38, 76

	// defaultScale is enough for a quotient, which shopspring/decimal computes to 16 decimal places.
	defaultScale = 18
	// maxTextDigits prevents the expansion of a value such as 1e2000000000.
	maxTextDigits = 1000
)

var errTooManyDigits = fmt.Errorf("the number has more than %d digits or decimal places; correct the value", maxTextDigits)

type decimalType struct{ precision, scale int }

func planDecimal(tag *fieldTag) (typePlan, error) {
	if tag.takeFlag("text") {
		return planBinary(arrow.BinaryTypes.String, func(d *decimal.Decimal, scratch []byte) ([]byte, error) {
			if exp := int(d.Exponent()); exp < -maxTextDigits || d.NumDigits()+max(exp, 0) > maxTextDigits {
				return nil, errTooManyDigits
			}
			return append(scratch, d.String()...), nil
		}), nil
	}
	precision, err := tag.takeIntOption("precision", 0, 1, digits256)
	if err != nil {
		return typePlan{}, err
	}
	if precision > 0 && !tag.takeFlag("scale") {
		return typePlan{}, fmt.Errorf("precision requires scale, as in `chsink:\"precision=%d,scale=0\"`", precision)
	}
	maxScale := digits256
	if precision > 0 {
		maxScale = precision
	}
	scale, err := tag.takeIntOption("scale", defaultScale, 0, maxScale)
	if precision == 0 {
		if precision = digits128; scale > defaultScale {
			precision = digits256
		}
	}
	return planDecimalColumn(decimalType{precision, scale}, func(d *decimal.Decimal) (int64, int, bool) {
		return d.CoefficientInt64(), int(d.Exponent()), d.NumDigits() <= digits64
	}, func(d *decimal.Decimal) (*big.Int, int) { return d.Coefficient(), int(d.Exponent()) }), err
}

func planBigInt(tag *fieldTag) (typePlan, error) {
	if tag.takeFlag("text") {
		return planBinary(arrow.BinaryTypes.String, func(n *big.Int, scratch []byte) ([]byte, error) {
			if !fitsDigits(n, maxTextDigits) {
				return nil, errTooManyDigits
			}
			return n.Append(scratch, 10), nil
		}), nil
	}
	precision, err := tag.takeIntOption("precision", digits256, 1, digits256)
	return planDecimalColumn(decimalType{precision, 0},
		func(n *big.Int) (int64, int, bool) { return n.Int64(), 0, n.IsInt64() },
		func(n *big.Int) (*big.Int, int) { return n, 0 }), err
}

func (t *fieldTag) takeIntOption(key string, defaultValue, minValue, maxValue int) (int, error) {
	text, ok := t.takeOption(key)
	if !ok {
		return defaultValue, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < minValue || n > maxValue {
		return defaultValue, fmt.Errorf("%s=%s in the chsink tag is out of range; choose %d to %d", key, text, minValue, maxValue)
	}
	return n, nil
}

// planDecimalColumn plans a number given as coefficient and exponent. It prefers readInt64, which does not allocate, to readBig.
func planDecimalColumn[From any](d decimalType, readInt64 func(*From) (int64, int, bool), readBig func(*From) (*big.Int, int)) typePlan {
	tryFastPath := func(value *From) (decimal128.Num, bool) {
		coefficient, exp, ok := readInt64(value)
		shift := d.scale + exp
		if !ok || shift < 0 || shift > digits64 {
			return decimal128.Num{}, ok && coefficient == 0
		}
		n := decimal128.FromI64(coefficient).Mul(decimal128.GetScaleMultiplier(shift))
		return n, n.FitsInPrecision(int32(min(d.precision, digits128)))
	}
	if d.precision <= digits128 {
		return planConverted(&arrow.Decimal128Type{Precision: int32(d.precision), Scale: int32(d.scale)}, func(value *From) (decimal128.Num, error) {
			if n, ok := tryFastPath(value); ok {
				return n, nil
			}
			n, err := d.rescale(readBig(value))
			return decimal128.FromBigInt(n), err
		})
	}
	return planConverted(&arrow.Decimal256Type{Precision: int32(d.precision), Scale: int32(d.scale)}, func(value *From) (decimal256.Num, error) {
		if n, ok := tryFastPath(value); ok {
			return decimal256.FromDecimal128(n), nil
		}
		n, err := d.rescale(readBig(value))
		return decimal256.FromBigInt(n), err
	})
}

// rescale returns the non-zero number n × 10^exp in units of 10^-d.scale, or 0 and an error. It does not modify n.
func (d decimalType) rescale(n *big.Int, exp int) (*big.Int, error) {
	shift := d.scale + exp
	switch {
	case shift > d.precision:
		return new(big.Int), d.newOverflowError()
	case shift > 0:
		n = new(big.Int).Mul(n, computePowerOfTen(shift))
	case -shift > n.BitLen():
		return new(big.Int), d.newScaleError()
	case shift < 0:
		var rest *big.Int
		if n, rest = new(big.Int).QuoRem(n, computePowerOfTen(-shift), new(big.Int)); rest.Sign() != 0 {
			return new(big.Int), d.newScaleError()
		}
	}
	if !fitsDigits(n, d.precision) {
		return new(big.Int), d.newOverflowError()
	}
	return n, nil
}

func (d decimalType) newOverflowError() error {
	return fmt.Errorf("the number has more than the %d integer digits of Decimal(%d, %d); raise precision in the field's chsink tag, up to %d, or use the tag `chsink:\"text\"`",
		d.precision-d.scale, d.precision, d.scale, digits256)
}

func (d decimalType) newScaleError() error {
	return fmt.Errorf("the number has more than %d decimal places; call Round, or raise the scale with a tag such as `chsink:\"scale=%d\"`", d.scale, min(d.scale+2, digits256))
}

// fitsDigits computes a power of ten only for a number near the limit, since a digit needs between 3 and 4 bits.
func fitsDigits(n *big.Int, digits int) bool {
	return n.BitLen() <= 3*digits || n.BitLen() <= 4*digits && n.CmpAbs(computePowerOfTen(digits)) < 0
}

func computePowerOfTen(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}
