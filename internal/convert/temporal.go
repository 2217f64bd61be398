package convert

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

const (
	secondsPerDay = 24 * 60 * 60
	millisPerDay  = 1000 * secondsPerDay
)

func getUnitDigits(unit arrow.TimeUnit) int { return 3 * int(unit) }

func getTicksPerSecond(unit arrow.TimeUnit) int64 { return int64(time.Second / unit.Multiplier()) }

func (p Policy) getYearRange() (first, last int) {
	if p.WideDates {
		return 1, 9999
	}
	return 1900, 2299
}

// getUnixRange returns the supported years as Unix times [start, end).
func (p Policy) getUnixRange() (start, end int64) {
	first, last := p.getYearRange()
	return time.Date(first, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), time.Date(last+1, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
}

// getUnixRangeInZone is getUnixRange in t's zone, in which a server without wide dates formats and parses.
// For an unknown zone, the range excludes a day at each end.
func (p Policy) getUnixRangeInZone(t chtype.Type) (start, end int64) {
	start, end = p.getUnixRange()
	zone, err := p.loadColumnZone(t)
	if err != nil {
		return start + secondsPerDay, end - secondsPerDay
	}
	return start - chtype.GetUTCOffset(zone, start), end - chtype.GetUTCOffset(zone, end)
}

func (p Policy) explainYearRange() *diagnostic {
	first, last := p.getYearRange()
	return newDiagnostic(fmt.Sprintf("is outside the years %04d to %d that the server supports here", first, last), hintCorrectValue, hintNull)
}

func (p Policy) planFastDate(src source, t chtype.Type) node {
	days := p.newTimeFormat(t).intRange
	switch {
	case src.getTypeID() == arrow.DATE32:
		return newIntegerCastLeaf[int32](days, t.Width())
	case src.getTypeID() == arrow.DATE64 && t.Kind == chtype.Date32:
		return kernelLeaf{inputWidth: 8, outputWidth: 4, convert: func(dst, src []byte, r fallbackRequester) {
			out := castSlice[int32](dst)
			for i, millis := range castSlice[int64](src) {
				day := millis / millisPerDay
				if out[i] = int32(day); !days.containsValue(day) || day*millisPerDay != millis {
					r.requestFallback(i)
				}
			}
		}}
	}
	return nil
}

// withUnparsableDateCount makes a Date32 leaf count the dates that the server stores but cannot parse. A batch without such dates needs one pass.
func withUnparsableDateCount(leaf node, src source, t chtype.Type) node {
	var narrow Policy
	counting := unparsableDateCounter{node: leaf, parsable: narrow.newTimeFormat(t).intRange}
	if fast := narrow.planFastDate(src, t); fast != nil {
		return fastPathEncoder{fast, counting}
	}
	return counting
}

// unparsableDateCounter counts the days outside parsable in the stream that node wrote.
type unparsableDateCounter struct {
	node
	parsable intRange
}

func (d unparsableDateCounter) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	if err := d.node.encodeRows(j, a, rows); err != nil {
		return err
	}
	for _, day := range castSlice[int32](j.out.bytes[len(j.out.bytes)-4*rows.rowCount:]) {
		if !d.parsable.containsValue(int64(day)) {
			j.countChange(UnparsableDate, 1)
		}
	}
	return nil
}

func (p planner) planFastTimestamp(src source, t chtype.Type) node {
	dt, ok := src.storage.(*arrow.TimestampType)
	if !ok || getUnitDigits(dt.Unit) != t.Scale || !src.hasTimeZone() && !p.isUTC(t) {
		return nil
	}
	return newRangeCheckedLeaf[int64, int64](p.newTimeFormat(t).intRange)
}

// clockFormat formats a time of day as HH:MM:SS with the fractional digits of the unit.
type clockFormat struct {
	tickRange      intRange
	ticksPerSecond int64
	textLength     int
}

func newClockFormat(unit arrow.TimeUnit) clockFormat {
	c := clockFormat{ticksPerSecond: getTicksPerSecond(unit), textLength: len(time.TimeOnly)}
	if digits := getUnitDigits(unit); digits > 0 {
		c.textLength += 1 + digits
	}
	c.tickRange.high = secondsPerDay*c.ticksPerSecond - 1
	return c
}

type clockTextLeaf[T signedInteger] struct{ clockFormat }

func planFastClockText(src source) node {
	switch dt := src.storage.(type) {
	case *arrow.Time32Type:
		return clockTextLeaf[int32]{newClockFormat(dt.Unit)}
	case *arrow.Time64Type:
		return clockTextLeaf[int64]{newClockFormat(dt.Unit)}
	}
	return nil
}

func (c clockTextLeaf[T]) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	src, err := j.readFixedValues(a, sizeOf[T](), rows)
	if err != nil {
		return err
	}
	values := castSlice[T](src)
	checkRange(values, c.tickRange, fallbackRequester{j, rows.nullMask})
	dst, used := j.reserveBytes(rows.rowCount*(1+c.textLength)), 0
	for i, v := range values {
		if dst[used] = 0; !rows.isNull(i) {
			dst[used] = byte(c.textLength)
			c.formatTicks(dst[used+1:][:c.textLength], uint64(v))
			used += c.textLength
		}
		used++
	}
	j.commitBytes(used)
	j.endStream()
	return nil
}

func (c clockFormat) formatTicks(text []byte, ticks uint64) {
	seconds := ticks / uint64(c.ticksPerSecond)
	putDigits(text[0:2], seconds/3600)
	putDigits(text[3:5], seconds/60%60)
	putDigits(text[6:8], seconds%60)
	text[2], text[5] = ':', ':'
	if len(text) > 8 {
		text[8] = '.'
		putDigits(text[9:], ticks)
	}
}

// putDigits fills text with the last digits of n.
func putDigits(text []byte, n uint64) {
	for i := len(text) - 1; i >= 0; i-- {
		text[i], n = '0'+byte(n%10), n/10
	}
}

func (c clockTextLeaf[T]) estimateSize(_ arrow.ArrayData, from, to int) int {
	return (to - from) * (1 + c.textLength)
}
