package convert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// scalarPathConverter converts the scalars of a typed path.
type scalarPathConverter struct {
	convertString, convertNumber convertFunc                     // the converters of JSON strings and of JSON numbers
	formatJSON                   func(dst, stored []byte) []byte // formats the Native encoding as JSON
}

func (p planner) planScalarPath(t chtype.Type) (*scalarPathConverter, error) {
	if t.Kind == chtype.Date32 {
		p.WideDates = false // the server parses only the years 1900 to 2299 here
	}
	s := &scalarPathConverter{formatJSON: findJSONFormatter(t)}
	if s.formatJSON == nil {
		return nil, fmt.Errorf("ClickHouse cannot read %s from JSON; change the path's type", t)
	}
	var err error
	if t.Kind == chtype.String {
		s.convertString = findBinaryConverter(t)
	} else {
		s.convertString, err = p.newConverter(source{storage: arrow.BinaryTypes.String}, t)
	}
	if err != nil {
		return nil, err
	}
	s.convertNumber = s.convertString
	switch t.Kind {
	case chtype.DateTime, chtype.DateTime64:
		s.convertString, s.convertNumber = requireParsableTime(s.convertString), requireParsableTime(p.newEpochConverter(t))
	case chtype.Enum:
		byNumber, _ := newEnumConverter(source{storage: arrow.PrimitiveTypes.Int64}, t)
		whole := newNumericTextConverter(newFixedPoint(chtype.Type{Kind: chtype.Int, SizeBytes: 8}).writeNumber)
		s.convertNumber = func(dst, literal []byte) ([]byte, conversionStatus) {
			value, v := whole(dst, literal)
			if v.loss != noLoss {
				return dst, newInvalidStatus("is not in the path's enum")
			}
			return byNumber(dst, value)
		}
	}
	return s, nil
}

// requireParsableTime makes the first, partial second of the int64 nanosecond range invalid, because the server overflows when parsing it.
func requireParsableTime(convert convertFunc) convertFunc {
	return func(dst, value []byte) ([]byte, conversionStatus) {
		out, v := convert(dst, value)
		if stored := out[len(dst):]; len(stored) == 8 && decodeSigned(stored) < math.MinInt64/int64(time.Second)*int64(time.Second) {
			return dst, newInvalidStatus("is before 1677-09-21 00:12:44 UTC, the minimum for the path")
		}
		return out, v
	}
}

// newEpochConverter reads a number as the server does: an integer counts t's ticks since 1970, and a fraction counts seconds.
func (p planner) newEpochConverter(t chtype.Type) convertFunc {
	c, ticks := p.newTimeFormat(t), newFixedPoint(chtype.Type{Kind: chtype.Int, SizeBytes: 8})
	ticks.truncate = true
	return func(dst, literal []byte) ([]byte, conversionStatus) {
		n, _ := parseNumber(literal)
		if bytes.ContainsAny(literal, ".eE") {
			n.exponent += t.Scale
		}
		count, v := ticks.writeNumber(dst, n)
		return c.writeTicks(dst, decodeSigned(count[len(dst):]), v.loss == precisionLoss)
	}
}

// findJSONFormatter returns the function that formats a Native value of t as JSON, or nil.
func findJSONFormatter(t chtype.Type) func(dst, stored []byte) []byte {
	quoted := func(print func(dst, stored []byte) []byte) func(dst, stored []byte) []byte {
		return func(dst, stored []byte) []byte { return append(print(append(dst, '"'), stored), '"') }
	}
	signed := !slices.Contains([]chtype.Kind{chtype.UInt, chtype.Date, chtype.DateTime}, t.Kind)
	digits := func(dst, stored []byte) []byte {
		n := decodeInteger(stored, signed)
		n.exponent = -t.Scale
		return n.appendText(dst)
	}
	count := func(stored []byte) int64 {
		return (&intBuffer{bytes: stored, width: len(stored), isUnsigned: !signed}).getInt(0)
	}
	perSecond := int64(powersOfTen[min(t.Scale, 9)])
	switch t.Kind {
	case chtype.String, chtype.FixedString:
		return appendJSONString
	case chtype.Bool:
		return func(dst, stored []byte) []byte { return strconv.AppendBool(dst, stored[0] != 0) }
	case chtype.Int, chtype.UInt, chtype.Decimal:
		if t.Kind == chtype.Decimal || t.SizeBytes > 8 { // unquoted, the server would read the number as a float or fail
			return quoted(digits)
		}
		return digits
	case chtype.Float:
		return func(dst, stored []byte) []byte {
			if f := decodeFloat(stored); !math.IsNaN(f) && !math.IsInf(f, 0) {
				return strconv.AppendFloat(dst, f, 'e', -1, 64)
			}
			return quoted(appendFloat)(dst, stored)
		}
	case chtype.Date, chtype.Date32:
		return quoted(func(dst, stored []byte) []byte {
			return time.Unix(count(stored)*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
		})
	case chtype.DateTime, chtype.DateTime64:
		return quoted(func(dst, stored []byte) []byte {
			return append(newDateTime(count(stored), perSecond).appendText(dst, t.Scale), 'Z')
		})
	case chtype.Time, chtype.Time64:
		return quoted(func(dst, stored []byte) []byte {
			ticks := count(stored)
			if ticks < 0 {
				dst, ticks = append(dst, '-'), -ticks
			}
			m := newDateTime(ticks, perSecond)
			return appendFraction(fmt.Appendf(dst, "%02d:%02d:%02d", m.seconds/3600, m.seconds/60%60, m.seconds%60), m.nanos, t.Scale)
		})
	case chtype.UUID:
		return quoted(func(dst, stored []byte) []byte {
			return appendUUID(dst, appendNativeUUID(stored[:0], [16]byte(stored)))
		})
	case chtype.IPv4:
		return quoted(func(dst, b []byte) []byte { return netip.AddrFrom4([4]byte{b[3], b[2], b[1], b[0]}).AppendTo(dst) })
	case chtype.IPv6:
		return quoted(func(dst, stored []byte) []byte { return netip.AddrFrom16([16]byte(stored)).AppendTo(dst) })
	case chtype.Enum:
		return func(dst, stored []byte) []byte {
			index, _ := slices.BinarySearchFunc(t.Labels, int(count(stored)), func(l chtype.Label, value int) int { return l.Value - value })
			return appendJSONString(dst, []byte(t.Labels[index].Name))
		}
	}
	return nil
}

func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// scanTypedScalar converts a non-null value and replaces it in the output.
func (w *jsonScanner) scanTypedScalar(t *pathType, depth int) {
	start, convert := w.remaining, t.scalar.convertString
	switch c := start[0]; {
	case c == '"':
		w.readString()
	case c != '{' && c != '[':
		w.lastString = append(w.lastString[:0], w.readLiteral()...)
		if c == '-' || isDigit(c) {
			convert = t.scalar.convertNumber
		} else if !t.IsText() && t.Kind != chtype.Enum {
			w.lastString = append(w.lastString[:0], "10"[strings.IndexByte("tf", c)])
		}
	case t.IsText():
		w.skipContainer(depth)
		compact := bytes.NewBuffer(w.lastString[:0])
		_ = json.Compact(compact, start[:len(start)-len(w.remaining)]) // the input is valid unless the scan has failed
		w.lastString = compact.Bytes()
	default:
		w.reportMismatch("is not a valid " + t.String())
		return
	}
	var v conversionStatus
	w.nativeValue, v = convert(w.nativeValue[:0], w.lastString)
	w.output, w.uncopied = append(w.output, w.uncopied[:len(w.uncopied)-len(start)]...), w.remaining
	switch {
	case v.loss == noLoss || w.allowLoss(v.loss):
		w.output = t.scalar.formatJSON(w.output, w.nativeValue)
	case v.loss == emptyText && t.nullable:
		w.output = append(w.output, "null"...)
	case v.loss == emptyText:
		w.reportMismatch("is empty, which " + t.String() + " cannot hold")
	default:
		w.reportMismatch(v.diagnostic.cause) // the diagnostic's hints apply to a column, not to a path
	}
}

// skipContainer skips an object or array that is stored as text, so its content needs no validation.
func (w *jsonScanner) skipContainer(depth int) {
	for w.enterContainer(depth); w.hasNextElement(); {
		switch w.remaining[0] {
		case '"':
			w.readString()
		case '{', '[':
			w.skipContainer(depth + 1)
		default:
			w.readLiteral()
		}
	}
}
