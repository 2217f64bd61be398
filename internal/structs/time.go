package structs

import (
	"cmp"
	"fmt"
	"math"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

var timeUnits = map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond}

func planTime(tag *fieldTag) (p typePlan, err error) {
	name, _ := tag.takeOption("unit")
	switch unit, ok := timeUnits[cmp.Or(name, "ns")]; {
	case ok:
		p = planConverted(&arrow.TimestampType{Unit: unit, TimeZone: "UTC"}, newTickConverter(unit))
	case name == "day":
		p = planConverted(arrow.FixedWidthTypes.Date32, convertToDays)
	default:
		return p, fmt.Errorf("invalid unit %q for a time; choose day, s, ms, us or ns", name)
	}
	if tag.takeFlag("nullzero") {
		p = p.withIndirection(func(ptr unsafe.Pointer) unsafe.Pointer {
			if (*time.Time)(ptr).IsZero() {
				return nil
			}
			return ptr
		})
	}
	return p, nil
}

func newTickConverter(unit arrow.TimeUnit) func(*time.Time) (int64, error) {
	tick := uint32(unit.Multiplier())
	perSecond := int64(time.Second / unit.Multiplier())
	first, last := math.MinInt64/perSecond, math.MaxInt64/perSecond-1
	return func(t *time.Time) (int64, error) {
		seconds, nanos := t.Unix(), uint32(t.Nanosecond())
		switch {
		case seconds < first || seconds > last:
			return 0, newTimeRangeError(*t, unit)
		case nanos%tick != 0:
			return 0, newUnitPrecisionError(t.Format(time.RFC3339Nano), unit)
		}
		return seconds*perSecond + int64(nanos/tick), nil
	}
}

func newTimeRangeError(t time.Time, unit arrow.TimeUnit) error {
	switch {
	case t.IsZero():
		return fmt.Errorf("the zero time is out of range for the unit %s; add the tag `chsink:\"nullzero\"` to store NULL, or `chsink:\"unit=us\"` to store the year 1", unit)
	case unit == arrow.Nanosecond:
		return fmt.Errorf("%s is outside 1677 to 2262, the range of nanosecond timestamps; add the tag `chsink:\"unit=us\"`", t.Format(time.RFC3339Nano))
	}
	return fmt.Errorf("the year %d is out of range for the unit %s; correct the value", t.Year(), unit)
}

func newUnitPrecisionError(value string, unit arrow.TimeUnit) error {
	return fmt.Errorf("%s is too precise for the unit %s; call Truncate, or use the tag `chsink:\"unit=ns\"`", value, unit)
}

// convertToDays uses the date in the zone of t.
func convertToDays(t *time.Time) (int32, error) {
	const day = 24 * 60 * 60
	_, offset := t.Zone()
	wallSeconds := t.Unix() + int64(offset)
	switch n := wallSeconds / day; {
	case n != int64(int32(n)):
		return 0, fmt.Errorf("the year %d is out of range for the unit day; correct the value", t.Year())
	case t.Nanosecond() != 0 || wallSeconds%day != 0 && t.Add(-1).Day() == t.Day(): // some zones skip midnight on some days
		return 0, fmt.Errorf("%s is not the start of a day; remove the time of day, or remove unit=day from the tag", t.Format(time.RFC3339Nano))
	case wallSeconds%day < 0:
		return int32(n - 1), nil
	default:
		return int32(n), nil
	}
}

func planDuration(tag *fieldTag) (typePlan, error) {
	name, _ := tag.takeOption("unit")
	unit, ok := timeUnits[cmp.Or(name, "ns")]
	if !ok {
		return typePlan{}, fmt.Errorf("invalid unit %q for a duration; choose s, ms, us or ns", name)
	}
	tick := unit.Multiplier()
	return planConverted(&arrow.DurationType{Unit: unit}, func(d *time.Duration) (int64, error) {
		if *d%tick != 0 {
			return 0, newUnitPrecisionError(d.String(), unit)
		}
		return int64(*d / tick), nil
	}), nil
}
