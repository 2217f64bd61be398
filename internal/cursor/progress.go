package cursor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
)

// Progress tracks the highest value that a run has written to each cursor column. A run that repeats an interrupted run may
// stop below the rows that the interrupted run stored, so the record advances only to the tracked value.
type Progress struct {
	mu      sync.Mutex
	highest map[string]writtenValue
}

// writtenValue is a cursor value. Values are ordered by sortKey and then by text, which becomes Position.Value.
type writtenValue struct {
	sortKey [2]int64
	text    string
}

func (v writtenValue) compare(other writtenValue) int {
	return cmp.Or(slices.Compare(v.sortKey[:], other.sortKey[:]), strings.Compare(v.text, other.text))
}

// Add raises the highest value of column to the maximum of values. It ignores values whose kind differs from columnType.
func (p *Progress) Add(column string, columnType chtype.Type, serverZone string, values arrow.Array) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.highest == nil {
		p.highest = map[string]writtenValue{}
	}
	zone, err := chtype.LoadZone(cmp.Or(columnType.Base().Zone, serverZone))
	for i := 0; i < values.Len() && err == nil; i++ {
		value, ok := readValue(values, i, columnType.Base(), zone)
		if highest, exists := p.highest[column]; ok && (!exists || value.compare(highest) > 0) {
			p.highest[column] = value
		}
	}
}

// FindPosition returns the highest value that was added for column.
func (p *Progress) FindPosition(column string) (Position, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	value, found := p.highest[column]
	return Position{Column: column, Found: found, Value: []byte(value.text)}, found
}

func readValue(values arrow.Array, i int, columnType chtype.Type, zone *time.Location) (writtenValue, bool) {
	if values.IsNull(i) {
		return writtenValue{}, false
	}
	isTime := slices.Contains([]chtype.Kind{chtype.Date, chtype.Date32, chtype.DateTime, chtype.DateTime64}, columnType.Kind)
	switch values := values.(type) {
	case *array.Dictionary:
		return readValue(values.Dictionary(), values.GetValueIndex(i), columnType, zone)
	case *array.Timestamp:
		fieldType := values.DataType().(*arrow.TimestampType)
		t := values.Value(i).ToTime(fieldType.Unit)
		if fieldType.TimeZone == "" && columnType.Kind != chtype.Date && columnType.Kind != chtype.Date32 { // a local time in the column's zone
			t = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
		}
		return newTimeValue(t), isTime
	case *array.Date32:
		return newTimeValue(values.Value(i).ToTime()), isTime
	case array.StringLike:
		return writtenValue{text: strings.Clone(values.Value(i))}, columnType.Kind == chtype.String
	case *array.Uint64:
		return writtenValue{[2]int64{int64(values.Value(i) >> 63), int64(values.Value(i) << 1 >> 1)}, fmt.Sprint(values.Value(i))}, columnType.Kind != chtype.String
	}
	number, err := strconv.ParseInt(values.ValueStr(i), 10, 64)
	return writtenValue{[2]int64{0, number}, values.ValueStr(i)}, err == nil && arrow.IsInteger(values.DataType().ID()) && !isTime && columnType.Kind != chtype.String
}

func newTimeValue(t time.Time) writtenValue {
	return writtenValue{[2]int64{t.Unix(), int64(t.Nanosecond())}, catalog.Value{Time: t, IsTime: true}.FormatPortable()}
}
