package convert

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// dateTime is the intermediate form of date and timestamp conversions.
type dateTime struct {
	seconds          int64 // Unix time, within ±maxSeconds
	nanos            int64
	hasSubNanoDigits bool
	isWallClock      bool  // a wall-clock time without a zone, counted as if in UTC
	isDate           bool  // the input was a date, and means the first instant of that day
	utcOffset        int64 // the UTC offset of the input, which determines its date
}

// maxSeconds is outside every column's range and small enough that sums do not overflow. It also represents infinity.
const maxSeconds = 1 << 50

type dateTimeReader func([]byte) (dateTime, conversionStatus)

func floorDivide(n, divisor int64) (quotient, rest int64) {
	if quotient, rest = n/divisor, n%divisor; rest < 0 {
		return quotient - 1, rest + divisor
	}
	return quotient, rest
}

func newDateTime(ticks, perSecond int64) (m dateTime) {
	m.seconds, m.nanos = floorDivide(ticks, perSecond)
	if ticks == math.MaxInt64 || ticks == math.MinInt64 { // PostgreSQL's infinity
		m.seconds = ticks
	}
	m.seconds, m.nanos = max(-maxSeconds, min(m.seconds, maxSeconds)), m.nanos*(1e9/perSecond)
	return m
}

func findDateTimeReader(src source) dateTimeReader {
	switch {
	case src.isText():
		return parseDateTime
	case src.getTypeID() == arrow.DATE32:
		return func(value []byte) (dateTime, conversionStatus) {
			return dateTime{seconds: decodeSigned(value) * secondsPerDay, isWallClock: true, isDate: true}, conversionStatus{}
		}
	}
	unit, ok := src.getTimeUnit()
	if !ok || src.getTypeID() != arrow.DATE64 && src.getTypeID() != arrow.TIMESTAMP {
		return nil
	}
	perSecond, wall, isDate := getTicksPerSecond(unit), !src.hasTimeZone(), src.getTypeID() == arrow.DATE64
	return func(value []byte) (dateTime, conversionStatus) {
		m := newDateTime(decodeSigned(value), perSecond)
		m.isWallClock, m.isDate = wall, isDate && decodeSigned(value)%millisPerDay == 0
		return m, conversionStatus{}
	}
}

func decodeSigned(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value)))
	}
	return int64(binary.LittleEndian.Uint64(value))
}

// timeFormat describes a column that counts days, seconds or fractions of a second since 1970.
type timeFormat struct {
	intRange
	width                                int
	rangeDiagnostic, precisionDiagnostic *diagnostic
}

// writeTicks appends count, which the caller has rounded down so that a time stays in its second and day.
func (c *timeFormat) writeTicks(dst []byte, count int64, inexact bool) ([]byte, conversionStatus) {
	var v conversionStatus
	if !c.containsValue(count) {
		count, v = max(c.low, min(count, c.high)), conversionStatus{outOfRange, c.rangeDiagnostic}
	} else if inexact {
		v = conversionStatus{precisionLoss, c.precisionDiagnostic}
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(count))[:len(dst)+c.width], v
}

func explainSubsecondLoss(t chtype.Type) *diagnostic {
	return newDiagnostic(fmt.Sprintf("is too precise for %s, which stores %d fractional digits", t, t.Scale), precisionLossHints...)
}

func (p Policy) newTimeFormat(t chtype.Type) *timeFormat {
	c := &timeFormat{width: t.Width(), rangeDiagnostic: p.explainYearRange()}
	c.precisionDiagnostic = explainSubsecondLoss(t)
	if t.IsDate() {
		c.precisionDiagnostic = newDiagnostic(fmt.Sprintf("is not a whole day, as %s requires", t), hintDropTime, hintDateTime64Column, hintRounding)
	}
	explainRange := func(ends string) *diagnostic {
		return newDiagnostic(fmt.Sprintf("is out of range for %s, which holds %s", t, ends), outOfRangeHints...)
	}
	start, end := p.getUnixRange()
	switch t.Kind {
	case chtype.Date:
		c.high, c.rangeDiagnostic = math.MaxUint16, explainRange("1970-01-01 to 2149-06-06")
	case chtype.Date32:
		c.low, c.high = start/secondsPerDay, end/secondsPerDay-1
	case chtype.DateTime:
		c.high, c.rangeDiagnostic = math.MaxUint32, explainRange("1970-01-01 00:00:00 to 2106-02-07 06:28:15 UTC")
	default:
		if !p.WideDates && !p.isUTC(t) {
			start, end = p.getUnixRangeInZone(t)
		}
		// At the finest scales, int64 overflows before the year limit. Its minimum and maximum are reserved for infinity.
		perSecond := int64(powersOfTen[t.Scale])
		c.low, c.high = computeTicks(start, perSecond, 0), computeTicks(end, perSecond, 0)-1
		if c.high == math.MaxInt64-1 {
			c.low = max(c.low, math.MinInt64+1)
			first, last := newDateTime(c.low, perSecond), newDateTime(c.high, perSecond)
			c.rangeDiagnostic = explainRange(fmt.Sprintf("%s to %s UTC", first.appendText(nil, 0), last.appendText(nil, 0)))
		}
	}
	return c
}

// computeTicks returns seconds*ticksPerSecond + fraction, saturated to int64.
func computeTicks(seconds, perSecond, fraction int64) int64 {
	switch {
	case seconds >= 0 && seconds > (math.MaxInt64-fraction)/perSecond:
		return math.MaxInt64
	case seconds < 0 && seconds+1 < (math.MinInt64+(perSecond-fraction))/perSecond:
		return math.MinInt64
	}
	return seconds*perSecond + fraction
}

func (p planner) newDateConverter(src source, t chtype.Type) (convertFunc, error) {
	read := findDateTimeReader(src)
	if read == nil {
		return nil, errNoConversion
	}
	var zone *time.Location
	if dt, ok := src.storage.(*arrow.TimestampType); ok && src.hasTimeZone() {
		var err error
		if zone, err = chtype.LoadZone(dt.TimeZone); err != nil {
			return nil, err
		}
	}
	c := p.newTimeFormat(t)
	return composeConverter(read, func(dst []byte, m dateTime) ([]byte, conversionStatus) {
		if zone != nil {
			m.utcOffset = chtype.GetUTCOffset(zone, m.seconds)
		}
		day, rest := floorDivide(m.seconds+m.utcOffset, secondsPerDay)
		dst, v := c.writeTicks(dst, day, rest != 0 || m.nanos != 0 || m.hasSubNanoDigits)
		if v.loss == precisionLoss && zone == time.UTC && !p.Round {
			v.diagnostic = explainNotUTCMidnight(m, t)
		}
		return dst, v
	}), nil
}

// explainNotUTCMidnight explains an instant that is not a date in UTC. Producers normalize local times to UTC, so rounding could store
// the day before the intended day.
func explainNotUTCMidnight(m dateTime, t chtype.Type) *diagnostic {
	const step, maxWest, maxEast = 15 * 60, 12 * 3600, 14 * 3600 // limits of real zone offsets
	cause := fmt.Sprintf("is not a whole day in UTC, the zone of its field, as %s requires", t)
	_, rest := floorDivide(m.seconds, secondsPerDay)
	for _, offset := range []int64{-rest, secondsPerDay - rest} {
		if m.nanos == 0 && rest%step == 0 && -maxWest <= offset && offset <= maxEast {
			cause += time.Unix(m.seconds, 0).In(time.FixedZone("", int(offset))).Format(" (it is the start of 2006-01-02 at -07:00)")
		}
	}
	return newDiagnostic(cause, hint{changeInput, "tag a struct field with `chsink:\"unit=day\"` to store the date in the value's own zone"},
		hint{changeInput, "set that zone on an Arrow field"}, hintDateTime64Column)
}

func (p Policy) loadColumnZone(t chtype.Type) (*time.Location, error) {
	return chtype.LoadZone(cmp.Or(t.Zone, p.ServerZone))
}

func (p Policy) isUTC(t chtype.Type) bool {
	zone, _ := p.loadColumnZone(t)
	return zone == time.UTC
}

func (p planner) newTimestampConverter(src source, t chtype.Type) (convertFunc, error) {
	read := findDateTimeReader(src)
	if read == nil {
		return nil, errNoConversion
	}
	var zone *time.Location
	if !src.hasTimeZone() && !p.isUTC(t) {
		var err error
		if zone, err = p.loadColumnZone(t); err != nil {
			return nil, err
		}
	}
	c, perSecond := p.newTimeFormat(t), int64(powersOfTen[t.Scale])
	skipped := newInvalidStatus(fmt.Sprintf("does not exist in %s, where a clock change skips that time", zone), hintCorrectValue, hint{changeInput, "add a UTC offset"})
	return composeConverter(read, func(dst []byte, m dateTime) ([]byte, conversionStatus) {
		if m.isWallClock && zone != nil {
			instant, skippedSeconds := chtype.ResolveWallClock(zone, m.seconds)
			if skippedSeconds > 0 && (!m.isDate || skippedSeconds >= secondsPerDay) { // a day without a midnight starts at the clock change
				return dst, skipped
			}
			m.seconds = instant
		}
		fraction, rest := floorDivide(m.nanos, 1e9/perSecond)
		return c.writeTicks(dst, computeTicks(m.seconds, perSecond, fraction), rest != 0 || m.hasSubNanoDigits)
	}), nil
}

// appendText formats m in UTC with the given number of fractional digits.
func (m dateTime) appendText(dst []byte, digits int) []byte {
	return appendFraction(time.Unix(m.seconds, 0).UTC().AppendFormat(dst, time.DateTime), m.nanos, digits)
}

func appendFraction(dst []byte, nanos int64, digits int) []byte {
	if digits == 0 {
		return dst
	}
	return appendPadded(append(dst, '.'), uint64(nanos)/powersOfTen[9-digits], digits)
}

// newTimeConverter converts to Time and Time64, which hold a duration within ±999:59:59.
func newTimeConverter(src source, t chtype.Type) (convertFunc, error) {
	read := parseClock
	if unit, ok := src.getTimeUnit(); ok && (src.isTimeOfDay() || src.getTypeID() == arrow.DURATION) {
		read = newScaledReader(true, getUnitDigits(unit))
	} else if !src.isText() {
		return nil, errNoConversion
	}
	limit := magnitude{1000*3600*powersOfTen[t.Scale] - 1}
	column := &fixedPoint{
		width: t.Width(), scale: t.Scale, maxNegative: limit, maxPositive: limit, truncate: true,
		rangeDiagnostic: newDiagnostic(fmt.Sprintf("is out of range for %s, which holds less than 1000 hours", t),
			hintCorrectValue, hint{changeColumn, "make the column Int64"}),
		precisionDiagnostic: explainSubsecondLoss(t),
	}
	return composeConverter(read, column.writeNumber), nil
}
