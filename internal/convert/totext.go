package convert

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"
	"uuid"

	"github.com/apache/arrow-go/v18/arrow"
)

// newTextConverter formats a non-text value in the canonical form that the text parsers read back.
func newTextConverter(src source) (convertFunc, error) {
	newLosslessConverter := func(format func(dst, value []byte) []byte) (convertFunc, error) {
		return func(dst, value []byte) ([]byte, conversionStatus) { return format(dst, value), conversionStatus{} }, nil
	}
	unit, hasUnit := src.getTimeUnit()
	switch numbers, readDateTime := findScaledReader(src), findDateTimeReader(src); {
	case src.isBool():
		return newLosslessConverter(func(dst, value []byte) []byte { return strconv.AppendBool(dst, value[0] != 0) })
	case src.isUUID():
		return newLosslessConverter(appendUUID)
	case arrow.IsFloating(src.getTypeID()):
		return newLosslessConverter(appendFloat)
	case numbers != nil:
		return composeConverter(numbers, func(dst []byte, n number) ([]byte, conversionStatus) { return n.appendText(dst), conversionStatus{} }), nil
	case readDateTime != nil:
		return composeConverter(readDateTime, newDateTimeFormatter(src, getUnitDigits(unit))), nil
	case hasUnit && src.isTimeOfDay():
		return newClockTextConverter(unit), nil
	}
	return nil, errNoConversion
}

func appendUUID(dst, value []byte) []byte {
	dst, _ = uuid.UUID(value).AppendText(dst) // cannot fail
	return dst
}

// newDateTimeFormatter formats dates and timestamps with four-digit years. A zoned timestamp is formatted in UTC with the suffix Z.
func newDateTimeFormatter(src source, digits int) func([]byte, dateTime) ([]byte, conversionStatus) {
	start, end := Policy{WideDates: true}.getUnixRange()
	isDate, zoned := src.getTypeID() != arrow.TIMESTAMP, src.hasTimeZone()
	rangeDiagnostic := newDiagnostic("is outside the years 0001 to 9999", hintCorrectValue, hintNull)
	precisionDiagnostic := newDiagnostic("is not a whole day", hintDropTime, hint{changeInput, "cast the field to a timestamp"}, hintRounding)
	return func(dst []byte, m dateTime) ([]byte, conversionStatus) {
		var v conversionStatus
		switch {
		case m.seconds < start || m.seconds >= end:
			v = conversionStatus{outOfRange, rangeDiagnostic}
			if m = (dateTime{seconds: max(start, min(m.seconds, end-1))}); m.seconds > start {
				m.nanos = 1e9 - 1
			}
		case isDate && (m.seconds%secondsPerDay != 0 || m.nanos != 0):
			v = conversionStatus{precisionLoss, precisionDiagnostic}
		}
		if isDate {
			return time.Unix(m.seconds, 0).UTC().AppendFormat(dst, time.DateOnly), v
		}
		if dst = m.appendText(dst, digits); zoned {
			dst = append(dst, 'Z')
		}
		return dst, v
	}
}

func newClockTextConverter(unit arrow.TimeUnit) convertFunc {
	clock := newClockFormat(unit)
	rangeDiagnostic := newDiagnostic("is not a time of day", hintCorrectValue, hint{changeColumn, "make the column Time64"})
	return func(dst, value []byte) ([]byte, conversionStatus) {
		var v conversionStatus
		ticks := decodeSigned(value)
		if !clock.tickRange.containsValue(ticks) {
			ticks = max(0, min(ticks, clock.tickRange.high))
			v = conversionStatus{outOfRange, rangeDiagnostic}
		}
		dst = append(dst, "00:00:00.000000000"[:clock.textLength]...)
		clock.formatTicks(dst[len(dst)-clock.textLength:], uint64(ticks))
		return dst, v
	}
}

func formatValue(src source, value []byte) string {
	unit, hasUnit := src.getTimeUnit()
	switch id := src.getTypeID(); {
	case src.isBytes() && len(value) > maxQuotedBytes:
		return fmt.Sprintf("%q...", value[:maxQuotedBytes])
	case src.isBytes():
		return strconv.Quote(string(value))
	case id == arrow.DATE32:
		if day := decodeSigned(value); day == math.MaxInt32 || day == math.MinInt32 {
			return fmt.Sprintf("%d days from 1970 (infinity)", day)
		}
		return time.Unix(decodeSigned(value)*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case id == arrow.DATE64 || id == arrow.TIMESTAMP:
		return formatTimestamp(decodeSigned(value), unit)
	case hasUnit:
		return fmt.Sprintf("%d %s", decodeSigned(value), unit)
	}
	if format, err := newTextConverter(src); err == nil {
		text, _ := format(nil, value)
		return string(text)
	}
	return hex.EncodeToString(value)
}

// formatTimestamp formats ticks in UTC, or as a count if the time is outside the calendar's range.
func formatTimestamp(ticks int64, unit arrow.TimeUnit) string {
	const limit = 1e12
	switch m := newDateTime(ticks, getTicksPerSecond(unit)); {
	case ticks == math.MaxInt64 || ticks == math.MinInt64:
		return fmt.Sprintf("%d %s from 1970 (infinity)", ticks, unit)
	case m.seconds < -limit || m.seconds > limit:
		return fmt.Sprintf("%d %s from 1970", ticks, unit)
	default:
		return time.Unix(m.seconds, m.nanos).UTC().Format("2006-01-02 15:04:05.999999999")
	}
}
