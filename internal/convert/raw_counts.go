package convert

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

var errNoUnit = errors.New("an integer has no time unit; cast the field to a date, timestamp, time or duration with the intended unit")

// planNativeCopy returns a copying leaf if src is the raw integer or binary form in which the server exports t to Arrow, or else nil.
func planNativeCopy(src source, t chtype.Type) node {
	switch {
	case t.Kind == chtype.DateTime && src.getTypeID() == arrow.UINT32, t.Kind == chtype.Date && src.getTypeID() == arrow.UINT16,
		getTypeFamily(t) == chtype.Int && t.SizeBytes > 8 && src.getTypeID() == arrow.FIXED_SIZE_BINARY && src.isBytes() && src.getByteWidth() == t.SizeBytes:
		return newCopyLeaf(t.Width())
	}
	return nil
}

func convertBFloat16(dst, value []byte) ([]byte, conversionStatus) {
	if len(value) != 2 {
		return dst, newInvalidStatus("is not the 2 bytes of a BFloat16", hintCorrectValue, hintCastToString)
	}
	return append(dst, value...), conversionStatus{}
}

var intervalDigits = map[string]int{"IntervalSecond": 0, "IntervalMillisecond": 3, "IntervalMicrosecond": 6, "IntervalNanosecond": 9}

// newIntervalConverter treats an integer as a count of t's unit, and rescales a duration to that unit.
func newIntervalConverter(src source, t chtype.Type) (convertFunc, error) {
	column := newFixedPoint(t)
	if arrow.IsInteger(src.getTypeID()) && !src.isBool() {
		return composeConverter(findScaledReader(src), column.writeNumber), nil
	}
	digits, inSeconds := intervalDigits[t.SourceText]
	unit, hasUnit := src.getTimeUnit()
	if !inSeconds || !hasUnit || src.getTypeID() != arrow.DURATION {
		return nil, errNoConversion
	}
	column.scale, column.truncate = digits, true
	column.precisionDiagnostic = newDiagnostic(fmt.Sprintf("is too precise for %s", t), precisionLossHints...)
	return composeConverter(newScaledReader(true, getUnitDigits(unit)), column.writeNumber), nil
}
