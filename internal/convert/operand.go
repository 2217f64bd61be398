package convert

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// Operand is a Go value converted to a column's type for a comparison: the exact value, or else the adjacent representable value.
type Operand struct {
	Integer *big.Int // the stored count, for integers, decimals, dates, times, intervals and enums
	Float   float64
	Bytes   []byte // the Native encoding; a String has no length prefix

	RoundingSign int // the sign of the input minus the operand; 0 if the conversion is exact
	OutOfRange   bool
}

// OperandConverter converts single values by the rules for a key in a batch. It is not safe for concurrent use.
type OperandConverter struct {
	Policy     Policy // only WideDates and ServerZone apply
	converters map[[2]string]convertFunc
}

// Convert converts value to t, a scalar type without wrappers. value is a string, []byte, bool, int64, uint16, uint32, uint64,
// float32, float64 or time.Duration.
func (c *OperandConverter) Convert(value any, t chtype.Type) (Operand, error) {
	src, encoded := encodeScalar(value)
	convert, err := c.findConverter(src, t)
	if err != nil {
		return Operand{}, err
	}
	stored, v := convert(nil, encoded)
	switch v.loss {
	case noLoss, precisionLoss, outOfRange:
	case emptyText:
		return Operand{}, errors.New("the text is empty; pass a value, or test for NULL with IS NULL")
	default:
		return Operand{}, &valueError{src: src, value: encoded, diagnostic: v.diagnostic, isKey: true}
	}
	operand := decodeOperand(stored, t)
	if v.loss != noLoss {
		operand.RoundingSign, operand.OutOfRange = operand.compareInput(src, encoded, t, v.loss), v.loss == outOfRange
	}
	return operand, nil
}

func (c *OperandConverter) findConverter(src source, t chtype.Type) (convertFunc, error) {
	key := [2]string{src.storage.Name(), t.String()}
	if convert := c.converters[key]; convert != nil {
		return convert, nil
	}
	convert, err := planner{Policy: c.Policy}.newConverter(src, t)
	if planNativeCopy(src, t) != nil || t.Kind == chtype.String && src.isBytes() {
		convert, err = findBinaryConverter(chtype.Of(chtype.String)), nil
	} else if src.isText() && isNumber(getTypeFamily(t)) {
		convert = requireExactKeyText(convert, t)
	}
	switch {
	case errors.Is(err, errNoUnit):
		return nil, errors.New("an integer has no time unit; pass a time.Time, a time.Duration or text")
	case errors.Is(err, errNoConversion) && src.getTypeID() == arrow.BINARY:
		return nil, errors.New("a []byte does not convert to that type; pass a string, or []int for a list of numbers")
	case errors.Is(err, errNoConversion):
		return nil, fmt.Errorf("a value of type %s does not convert to that type; pass a value of that type, or its text", src)
	case err != nil:
		return nil, err
	}
	if c.converters == nil {
		c.converters = map[[2]string]convertFunc{}
	}
	c.converters[key] = convert
	return convert, nil
}

// encodeScalar returns value in the layout of an Arrow array element.
func encodeScalar(value any) (source, []byte) {
	var dt arrow.DataType
	switch value := value.(type) {
	case string:
		return source{storage: arrow.BinaryTypes.String}, []byte(value)
	case []byte:
		return source{storage: arrow.BinaryTypes.Binary}, value
	case bool:
		dt = arrow.FixedWidthTypes.Boolean
	case int64:
		dt = arrow.PrimitiveTypes.Int64
	case uint16:
		dt = arrow.PrimitiveTypes.Uint16
	case uint32:
		dt = arrow.PrimitiveTypes.Uint32
	case uint64:
		dt = arrow.PrimitiveTypes.Uint64
	case float32:
		dt = arrow.PrimitiveTypes.Float32
	case float64:
		dt = arrow.PrimitiveTypes.Float64
	case time.Duration:
		dt = arrow.FixedWidthTypes.Duration_ns
	default:
		return source{storage: arrow.Null}, nil
	}
	encoded, _ := binary.Append(nil, binary.LittleEndian, value)
	return source{storage: dt}, encoded
}

func decodeOperand(stored []byte, t chtype.Type) Operand {
	operand := Operand{Bytes: stored}
	switch t.Kind {
	case chtype.String, chtype.FixedString, chtype.UUID, chtype.IPv6:
	case chtype.Float:
		operand.Float = decodeFloat(stored)
	case chtype.BFloat16:
		operand.Float = float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(stored)) << 16))
	case chtype.Bool, chtype.UInt, chtype.Date, chtype.DateTime, chtype.IPv4:
		operand.Integer = decodeInteger(stored, false).toRat().Num()
	default:
		operand.Integer = decodeInteger(stored, true).toRat().Num()
	}
	return operand
}

// compareInput returns the RoundingSign of an operand whose conversion from encoded had the given loss.
func (o Operand) compareInput(src source, encoded []byte, t chtype.Type, loss lossKind) int {
	isClock := t.Kind == chtype.Time || t.Kind == chtype.Time64
	var input number
	switch {
	case t.IsDate() || t.IsTimestamp():
		if loss == outOfRange && o.Integer.Sign() <= 0 {
			return -1
		}
		return 1 // rounding is toward the past
	case src.isText() && isClock:
		input, _ = parseClock(encoded)
	case src.isText():
		input, _ = parseNumber(encoded)
	case arrow.IsFloating(src.getTypeID()):
		input, _ = newFloatReader(len(encoded), true)(encoded)
	default:
		input, _ = findScaledReader(src)(encoded)
	}
	if loss == outOfRange || isClock || t.IsInterval() { // rounding is toward zero
		return int(input.applySign(1))
	}
	if o.Integer == nil {
		return input.toRat().Cmp(new(big.Rat).SetFloat64(o.Float))
	}
	input.exponent += t.Scale
	return input.toRat().Cmp(new(big.Rat).SetInt(o.Integer))
}

// toRat clamps the exponent to a range wider than any column type's, which preserves the order and bounds the memory.
func (n number) toRat() *big.Rat {
	r, _ := new(big.Rat).SetString(fmt.Sprintf("%se%d", n.digits.appendDigits([]byte("0")), max(-MaxScale, min(n.exponent, MaxScale))))
	if n.isNegative {
		r.Neg(r)
	}
	return r
}
