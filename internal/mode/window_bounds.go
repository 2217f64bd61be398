package mode

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/condition"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/schema"
)

// Bound is one end of a window: Integer, or Time if Integer is nil.
type Bound struct {
	Integer     *big.Int
	Time        time.Time
	isDuration  bool   // Integer is nanoseconds
	invalidType string // the Go type of a value that is neither an integer nor a time
}

// NewBound reads value as Delete reads an argument. CheckFields reports a value that is neither a time nor an integer.
func NewBound(value any) Bound {
	read, err := condition.ReadValue(value)
	if err != nil {
		return Bound{invalidType: fmt.Sprintf("%T (%v)", value, err)}
	}
	switch read := read.(type) {
	case time.Time:
		return Bound{Time: read.Round(0)}
	case *big.Int:
		return Bound{Integer: read}
	case time.Duration:
		return Bound{Integer: big.NewInt(int64(read)), isDuration: true}
	}
	if _, isValuer := value.(driver.Valuer); isValuer {
		return Bound{invalidType: fmt.Sprintf("%T, whose Value returns a %T", value, read)}
	}
	return Bound{invalidType: fmt.Sprintf("%T", value)}
}

func (b Bound) String() string {
	if b.Integer != nil {
		return b.Integer.String()
	}
	return b.Time.Format(time.RFC3339Nano)
}

// isMidnight reports whether t is the start of a day in t's location.
func isMidnight(t time.Time) bool { return t.Hour()+t.Minute()+t.Second()+t.Nanosecond() == 0 }

// tickInterval is a window in the integer representation of its column: From <= value < To.
type tickInterval struct {
	From, To   *big.Int
	columnType chtype.Type
}

func (m Window) computeBounds(d *schema.Declaration, columns ddl.Columns, serverZone string) (schema.Bounds, error) {
	w, err := m.computeInterval(d, columns, serverZone)
	if err != nil {
		return schema.Bounds{}, err
	}
	return schema.Bounds{Column: m.Column, From: w.From, To: w.To, Predicate: w.formatPredicate, OutOfBoundsErr: fmt.Errorf(
		"the value is outside the window [%s, %s); omit the row, or widen the window, all of whose stored rows the run replaces", m.Start, m.End)}, nil
}

func (m Window) computeInterval(d *schema.Declaration, columns ddl.Columns, serverZone string) (tickInterval, error) {
	declaredType := columns.IndexByName()[m.Column].Type
	if declaredType.Kind == chtype.LowCardinality {
		return tickInterval{}, fmt.Errorf("the window's column %q is %s; it must not be LowCardinality", m.Column, declaredType)
	}
	column := declaredType.Base()
	field := schema.UnwrapType(d.Schema.Field(d.Schema.FieldIndices(m.Column)[0]).Type)
	if schema.IsInteger(column) && m.Start.Integer != nil {
		if duration, ok := field.(*arrow.DurationType); ok && duration.Unit != arrow.Nanosecond && (m.Start.isDuration || m.End.isDuration) {
			return tickInterval{}, fmt.Errorf("the window's column %q counts %s, and a time.Duration bound counts ns; pass the bounds as integers in %[2]s", m.Column, duration.Unit)
		}
		return tickInterval{From: m.Start.Integer, To: m.End.Integer, columnType: column}, nil
	}
	if !column.IsDate() && !column.IsTimestamp() || m.Start.Integer != nil {
		return tickInterval{}, fmt.Errorf("the window's column %q is %s; integer bounds need an integer of up to 64 bits, and times a date or timestamp", m.Column, column)
	}
	zone := time.UTC
	if !column.IsDate() {
		var err error
		if zone, err = chtype.LoadZone(cmp.Or(column.Zone, serverZone)); err != nil {
			return tickInterval{}, fmt.Errorf("the zone of the window's column %q: %w", m.Column, err)
		}
	}
	timestamp, isTimestamp := field.(*arrow.TimestampType)
	usesWallClock := column.IsDate() || field.ID() == arrow.DATE32 || field.ID() == arrow.DATE64 || isTimestamp && timestamp.TimeZone == ""
	var limits [2]*big.Int
	for i, bound := range []time.Time{m.Start.Time, m.End.Time} {
		if column.IsDate() && !isMidnight(bound) {
			return tickInterval{}, fmt.Errorf("the window's column %q is %s, so its bound %s must be midnight", m.Column, column, bound)
		}
		if usesWallClock {
			bound = resolveWallClock(bound, zone)
		}
		limits[i] = ceilToTicks(bound, column)
	}
	return tickInterval{From: limits[0], To: limits[1], columnType: column}, nil
}

// resolveWallClock returns the first instant at which zone has t's wall-clock time, or the transition instant if zone skips that time.
func resolveWallClock(t time.Time, zone *time.Location) time.Time {
	instant, skippedSeconds := chtype.ResolveWallClock(zone, t.Unix()+chtype.GetUTCOffset(t.Location(), t.Unix()))
	if skippedSeconds > 0 {
		return time.Unix(instant, 0)
	}
	return time.Unix(instant, int64(t.Nanosecond()))
}

// ceilToTicks returns the smallest stored integer of column that is not before t.
func ceilToTicks(t time.Time, column chtype.Type) *big.Int {
	if column.IsDate() {
		return big.NewInt(t.Unix() / 86400)
	}
	ticksPerSecond := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(column.Scale)), nil)
	tickNanoseconds := int64(time.Second) / ticksPerSecond.Int64()
	tickCount := new(big.Int).Mul(big.NewInt(t.Unix()), ticksPerSecond)
	return tickCount.Add(tickCount, big.NewInt((int64(t.Nanosecond())+tickNanoseconds-1)/tickNanoseconds))
}

func (w tickInterval) formatPredicate(column string) string {
	minValue, end := new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(8*w.columnType.Width()))
	if w.columnType.IsSigned() {
		minValue.Neg(end.Rsh(end, 1))
	}
	if w.From.Cmp(end) >= 0 || w.To.Cmp(minValue) <= 0 {
		return "0"
	}
	predicate := column + " IS NOT NULL"
	if w.From.Cmp(minValue) > 0 {
		predicate = column + " >= " + w.columnType.FormatTicks(w.From)
	}
	if w.To.Cmp(end) < 0 {
		predicate += " AND " + column + " < " + w.columnType.FormatTicks(w.To)
	}
	return "(" + predicate + ")"
}
