package convert

import (
	"bytes"
	"time"
)

// timeParser reads the fields of a date or time. time.Parse drops digits after the ninth and needs a layout for each form.
// After the first mismatch, failed is set and the results are undefined.
type timeParser struct {
	remaining []byte
	failed    bool
}

func (c *timeParser) acceptByte(choices string) bool {
	for i := range len(choices) {
		if len(c.remaining) > 0 && c.remaining[0] == choices[i] {
			c.remaining = c.remaining[1:]
			return true
		}
	}
	return false
}

func (c *timeParser) expectByte(choices string) { c.failed = !c.acceptByte(choices) || c.failed }

func (c *timeParser) isAtDigit() bool { return len(c.remaining) > 0 && isDigit(c.remaining[0]) }

func (c *timeParser) isComplete() bool { return !c.failed && len(c.remaining) == 0 }

// readField reads between minDigits and maxLength digits, whose value must not exceed maxValue.
func (c *timeParser) readField(minDigits, maxLength, maxValue int) (value int) {
	n := 0
	for ; n < maxLength && c.isAtDigit(); n++ {
		value, c.remaining = 10*value+int(c.remaining[0]-'0'), c.remaining[1:]
	}
	c.failed = c.failed || n < minDigits || value > maxValue
	return value
}

// readClock reads H:MM, H:MM:SS or H:MM:SS.fraction.
func (c *timeParser) readClock(maxHourDigits, maxHour int) (m dateTime) {
	m.seconds = 3600 * int64(c.readField(1, maxHourDigits, maxHour))
	c.expectByte(":")
	m.seconds += 60 * int64(c.readField(2, 2, 59))
	if !c.acceptByte(":") {
		return m
	}
	m.seconds += int64(c.readField(2, 2, 59))
	if c.acceptByte(".,") {
		before := len(c.remaining)
		m.nanos = int64(c.readField(1, 9, 1e9))
		m.nanos *= int64(powersOfTen[9-(before-len(c.remaining))])
		for c.isAtDigit() {
			m.hasSubNanoDigits = c.readField(1, 1, 9) != 0 || m.hasSubNanoDigits
		}
	}
	return m
}

// readOffset reads Z, UTC, GMT, or a sign and HH, HHMM, HH:MM or HH:MM:SS.
func (c *timeParser) readOffset() (seconds int64) {
	if matchesKeyword(c.remaining, "z", "utc", "gmt") {
		c.remaining = nil
		return 0
	}
	negative := c.acceptByte("-")
	if !negative {
		c.expectByte("+")
	}
	seconds = 3600 * int64(c.readField(2, 2, 23))
	if c.acceptByte(":") || c.isAtDigit() {
		seconds += 60 * int64(c.readField(2, 2, 59))
		if c.acceptByte(":") {
			seconds += int64(c.readField(2, 2, 59))
		}
	}
	if negative {
		return -seconds
	}
	return seconds
}

var hintDateFormat = hint{changeInput, "use the format 2026-03-04 or 2026-03-04 15:04:05.123+02:00"}

// parseDateTime parses a year-first date with an optional time and offset.
func parseDateTime(text []byte) (m dateTime, v conversionStatus) {
	if text = trimText(text); len(text) == 0 {
		return m, conversionStatus{loss: emptyText}
	}
	c := timeParser{remaining: text}
	year := c.readField(4, 6, 1e6)
	c.expectByte("-/.")
	month := time.Month(c.readField(1, 2, 99))
	c.expectByte("-/.")
	day := c.readField(1, 2, 99)
	hasTime := c.acceptByte("Tt")
	if !hasTime && len(c.remaining) > 0 {
		before := len(c.remaining)
		c.remaining, hasTime = bytes.TrimSpace(c.remaining), true
		c.failed = c.failed || len(c.remaining) == before
	}
	m.isDate = !hasTime
	if hasTime {
		m = c.readClock(2, 23)
	}
	c.remaining = bytes.TrimSpace(c.remaining)
	m.isWallClock = len(c.remaining) == 0
	if !m.isWallClock {
		m.utcOffset = c.readOffset()
	}
	if !c.isComplete() {
		return parseNonISODateTime(text)
	}
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	if _, m, d := date.Date(); m != month || d != day {
		return dateTime{}, newInvalidStatus("is not a day of the calendar", hintCorrectValue, hintNull)
	}
	m.seconds += date.Unix() - m.utcOffset
	return m, conversionStatus{}
}

// parseNonISODateTime accepts infinity, and returns a diagnostic for any other text.
func parseNonISODateTime(text []byte) (dateTime, conversionStatus) {
	if word, negative := cutSign(text); matchesKeyword(word, "infinity", "inf") {
		if negative {
			return dateTime{seconds: -maxSeconds}, conversionStatus{}
		}
		return dateTime{seconds: maxSeconds}, conversionStatus{}
	}
	c := timeParser{remaining: text}
	c.readField(1, 2, 99)
	c.expectByte("-/.")
	c.readField(1, 2, 99)
	c.expectByte("-/.")
	switch {
	case !c.failed:
		return dateTime{}, newInvalidStatus("is ambiguous: without a four-digit year first, the order of day and month is unknown", hintDateFormat)
	case len(bytes.Trim(text, "0123456789")) == 0:
		return dateTime{}, newInvalidStatus("is ambiguous: digits without separators can be a date, or a count of days or seconds", hintDateFormat)
	}
	return dateTime{}, newInvalidStatus("is not an ISO 8601 date or timestamp", hintDateFormat)
}

// parseClock parses a time of day or a duration as seconds.
func parseClock(text []byte) (n number, v conversionStatus) {
	if text = trimText(text); len(text) == 0 {
		return n, conversionStatus{loss: emptyText}
	}
	var c timeParser
	c.remaining, n.isNegative = cutSign(text)
	m := c.readClock(6, 1e6)
	if !c.isComplete() {
		return n, newInvalidStatus("is not a time", hint{changeInput, "use the format 15:04, 15:04:05 or 15:04:05.123"})
	}
	n.digits[0], n.exponent = uint64(m.seconds*1e9+m.nanos), -9
	if m.hasSubNanoDigits {
		n.digits.mulAdd(10, 1)
		n.exponent--
	}
	return n, v
}
