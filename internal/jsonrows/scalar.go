package jsonrows

import (
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
)

// storeFunc reports whether v converts exactly, and appends v if write is set.
type storeFunc func(v value, write bool) bool

func newParsingStore[T any](kind byte, add func(T), parse func([]byte) (T, bool)) storeFunc {
	return func(v value, write bool) bool {
		if v.getKind() != kind {
			return false
		}
		parsed, ok := parse(v.getText())
		if ok && write {
			add(parsed)
		}
		return ok
	}
}

func newScalarStore(t arrow.DataType, builder array.Builder) storeFunc {
	switch builder := builder.(type) {
	case *array.BooleanBuilder:
		return newParsingStore('t', builder.Append, func(text []byte) (bool, bool) { return text[0] == 't', true })
	case *array.Int8Builder:
		return newIntegerStore(builder.Append, strconv.ParseInt)
	case *array.Int16Builder:
		return newIntegerStore(builder.Append, strconv.ParseInt)
	case *array.Int32Builder:
		return newIntegerStore(builder.Append, strconv.ParseInt)
	case *array.Int64Builder:
		return newIntegerStore(builder.Append, strconv.ParseInt)
	case *array.Uint8Builder:
		return newIntegerStore(builder.Append, strconv.ParseUint)
	case *array.Uint16Builder:
		return newIntegerStore(builder.Append, strconv.ParseUint)
	case *array.Uint32Builder:
		return newIntegerStore(builder.Append, strconv.ParseUint)
	case *array.Uint64Builder:
		return newIntegerStore(builder.Append, strconv.ParseUint)
	case *array.Float32Builder:
		return newFloatStore(builder.Append, 32)
	case *array.Float64Builder:
		return newFloatStore(builder.Append, 64)
	case *array.Decimal128Builder:
		return newDecimalStore(builder.Append, decimal128.FromBigInt, t.(arrow.DecimalType))
	case *array.Decimal256Builder:
		return newDecimalStore(builder.Append, decimal256.FromBigInt, t.(arrow.DecimalType))
	case *array.Date32Builder:
		return newParsingStore('"', builder.Append, func(text []byte) (arrow.Date32, bool) {
			day, err := time.Parse(time.DateOnly, string(text))
			return arrow.Date32FromTime(day), err == nil
		})
	case *array.TimestampBuilder:
		return newTimestampStore(builder.Append, t.(*arrow.TimestampType))
	case *array.LargeStringBuilder:
		return newTextStore(builder.BinaryBuilder)
	}
	return newTextStore(builder.(*array.StringBuilder).BinaryBuilder)
}

func newTextStore(builder *array.BinaryBuilder) storeFunc {
	return func(v value, write bool) bool {
		if write {
			builder.Append(v.getText())
		}
		return true
	}
}

func newIntegerStore[T arrow.IntType | arrow.UintType, Wide int64 | uint64](add func(T), parse func(string, int, int) (Wide, error)) storeFunc {
	const digits = 20 // the length of the largest uint64
	return newParsingStore('0', add, func(raw []byte) (T, bool) {
		text := string(raw)
		wide, err := parse(text, 10, 64)
		if err != nil { // 1.0 and 1e3 are integers too
			text, _ = parseNumber(text).formatScaled(0, digits)
			wide, err = parse(text, 10, 64)
		}
		return T(wide), err == nil && Wide(T(wide)) == wide
	})
}

func newFloatStore[T float32 | float64](add func(T), bits int) storeFunc {
	return newParsingStore('0', add, func(text []byte) (T, bool) {
		f, exact := parseExactFloat(text, bits)
		return T(f), exact
	})
}

func newDecimalStore[T any](add func(T), fromBig func(*big.Int) T, t arrow.DecimalType) storeFunc {
	var n big.Int
	return newParsingStore('0', add, func(text []byte) (none T, _ bool) {
		digits, ok := parseNumber(string(text)).formatScaled(t.GetScale(), t.GetPrecision())
		if !ok {
			return none, false
		}
		n.SetString(digits, 10)
		return fromBig(&n), true
	})
}

// newTimestampStore requires a UTC offset if and only if t has a zone, because any other combination is ambiguous.
func newTimestampStore(add func(arrow.Timestamp), t *arrow.TimestampType) storeFunc {
	layout := time.RFC3339
	if t.TimeZone == "" {
		layout = "2006-01-02T15:04:05"
	}
	return newParsingStore('"', add, func(raw []byte) (arrow.Timestamp, bool) {
		text := strings.Replace(string(raw), " ", "T", 1)
		timestamp, err := time.Parse(layout, text)
		if err != nil || hasSubNanoDigits(text) {
			return 0, false
		}
		ticks, err := arrow.TimestampFromTime(timestamp, t.Unit)
		return ticks, err == nil && ticks.ToTime(t.Unit).Equal(timestamp)
	})
}

// hasSubNanoDigits detects the digits that time.Parse drops.
func hasSubNanoDigits(text string) bool {
	point := strings.IndexAny(text, ".,")
	if point < 0 {
		return false
	}
	rest := text[point+1:]
	fraction := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
	return len(strings.TrimRight(fraction, "0")) > 9
}
