package condition

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"time"
	"uuid"

	"github.com/shopspring/decimal"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/sqltext"
)

// boundConstant is the SQL for an argument, or for the adjacent value if the operand's type cannot represent the argument.
type boundConstant struct {
	sql          string
	roundingSign int // see convert.Operand.RoundingSign; for a list, only zero or non-zero is significant
	isOutOfRange bool
	isFloatZero  bool
}

var errInexact = errors.New("the value is out of range or has too many digits; pass a value that the type represents exactly")

// formatTyped returns arg as a constant of type t, which function compares with an operand of type t.
func (b *binder) formatTyped(arg argument, t chtype.Type, function string) (boundConstant, error) {
	literal, err := b.formatLiteral(arg, t, function)
	literal.sql = formatCast(literal.sql, t, arg)
	return literal, err
}

// formatSet returns an array of the items of arg that t can represent. A non-slice arg is a single item.
func (b *binder) formatSet(arg argument, t chtype.Type) (string, error) {
	items, isSlice := arg.value.([]argument)
	if !isSlice {
		items = []argument{arg}
	}
	var setItems []string
	for _, item := range items {
		literal, err := b.formatLiteral(item, t, "in")
		if err != nil {
			return "", err
		}
		if item.value != nil {
			setItems = appendSetItem(setItems, literal)
		}
	}
	return formatCast("["+strings.Join(setItems, ", ")+"]", toArrayType(t), arg), nil
}

// appendSetItem omits an item that the operand's type cannot represent, since no row equals it.
func appendSetItem(set []string, item boundConstant) []string {
	switch {
	case item.roundingSign != 0:
		return set
	case item.isFloatZero: // a set compares the bits of floats
		return append(set, "0e0", "-0e0")
	}
	return append(set, item.sql)
}

// formatCast casts literal, the SQL for arg, to t.
func formatCast(literal string, t chtype.Type, arg argument) string {
	if arg.value == nil || t.Kind == chtype.String || hasUntypedPart(t) {
		return literal
	}
	if arg.hasNull() {
		t = withNullableElements(t)
	}
	return formatCall("CAST", literal, t.FormatLiteral())
}

// hasUntypedPart reports whether t is or contains a type for which an argument keeps its Go type.
func hasUntypedPart(t chtype.Type) bool {
	return t.Kind == chtype.Invalid || t.Kind == chtype.Nothing || isDynamic(t) || slices.ContainsFunc(t.Elems, hasUntypedPart)
}

func (a argument) hasNull() bool {
	items, _ := a.value.([]argument)
	return a.value == nil || slices.ContainsFunc(items, argument.hasNull)
}

func withNullableElements(t chtype.Type) chtype.Type {
	t, _ = t.MapElems(withNullableElements).ToNullable()
	return t
}

// formatItems returns an array or a tuple of type t with count items.
func formatItems(count int, t chtype.Type, function string, formatItem func(index int, itemType chtype.Type) (boundConstant, error)) (list boundConstant, _ error) {
	if t.Kind != chtype.Array && (t.Kind != chtype.Tuple || count != len(t.Elems)) {
		return list, fmt.Errorf("a list of %d values does not convert to %s; to match any of them, write IN ?", count, t)
	}
	items := make([]string, count)
	for i := range items {
		item, err := formatItem(i, t.Elems[min(i, len(t.Elems)-1)])
		if err != nil {
			return list, err
		}
		if items[i] = item.sql; item.roundingSign != 0 {
			list.roundingSign = item.roundingSign
			if isOrdering(function) {
				return list, fmt.Errorf("item %d: %w", i+1, errInexact)
			}
		}
	}
	list.sql = formatCall("tuple", items...)
	if t.Kind == chtype.Array {
		list.sql = "[" + strings.Join(items, ", ") + "]"
	}
	return list, nil
}

// formatLiteral returns SQL that the server casts to t without changing the value.
func (b *binder) formatLiteral(arg argument, t chtype.Type, function string) (boundConstant, error) {
	items, isSlice := arg.value.([]argument)
	switch {
	case arg.value == nil:
		return boundConstant{sql: "NULL"}, nil
	case isDynamic(t) && arg.isText():
		return boundConstant{}, errors.New("the server would parse the text as each row's own type; compare with a typed subcolumn, or cast the operand")
	case isDynamic(t), t.Kind == chtype.Invalid, t.Kind == chtype.Nothing:
		sql, err := arg.formatUntyped()
		return boundConstant{sql: sql}, err
	case isSlice:
		return formatItems(len(items), t, function, func(i int, itemType chtype.Type) (boundConstant, error) {
			return b.formatLiteral(items[i], itemType, function)
		})
	case t.Kind == chtype.Array || t.Kind == chtype.Tuple:
		return boundConstant{}, errors.New("the argument is not a slice; pass a slice such as []int, or search an array with has(array, ?)")
	case t.Width() == 0 && t.Kind != chtype.String && !t.IsInterval():
		return boundConstant{}, errors.New("no argument converts to the operand's type; compare with an element or a subcolumn")
	}
	value, err := arg.selectValue(t, function)
	if err != nil {
		return boundConstant{}, err
	}
	operand, err := b.converter.Convert(value, t)
	if err != nil {
		return boundConstant{}, err
	}
	return boundConstant{formatOperand(operand, t), operand.RoundingSign, operand.OutOfRange, isFloat(t) && operand.Float == 0}, nil
}

// selectValue returns the form of a scalar argument that converts to t.
func (a argument) selectValue(t chtype.Type, function string) (any, error) {
	if a.valuerKind == t.Kind || a.valuerKind == chtype.Int && isInteger(t) {
		return nil, errors.New("the operand's type can store the argument's raw value, and its Value method returns another kind; pass the raw value, such as int64(x), or the method's result")
	}
	value := a.value
	raw, _ := value.([]byte)
	matchesRawBytes := t.Kind == chtype.FixedString && len(raw) == t.SizeBytes
	if a.label != nil && (t.IsText() || t.Kind == chtype.Enum) && !matchesRawBytes {
		value = *a.label
	}
	isNumeric := isInteger(t) || isFloat(t) || t.Kind == chtype.Decimal
	switch typed := value.(type) {
	case string:
		if t.Kind == chtype.FixedString && len(typed) < t.SizeBytes { // the server pads other clients' inserts in the same way
			return typed + strings.Repeat("\x00", t.SizeBytes-len(typed)), nil
		}
		return typed, nil
	case []byte:
		return typed, nil
	case time.Time:
		if !t.IsDate() && !t.IsTimestamp() {
			return nil, errors.New("a time.Time converts only to a date or timestamp; pass the text or the number that the column stores")
		}
		if t.IsDate() && isAmbiguousDate(typed, function) {
			return nil, fmt.Errorf("%s is midnight in its own zone and not in UTC; pass the text %q for that calendar day, or the time's UTC() for the instant",
				typed.Format(time.RFC3339), typed.Format(time.DateOnly))
		}
		return typed.UTC().Format(time.RFC3339Nano), nil
	case decimal.Decimal:
		if !isNumeric {
			return nil, errors.New("a decimal converts only to a number; pass the text that the column stores")
		}
		return typed.String(), nil
	case *big.Int:
		if value = typed.String(); !isNumeric && t.Kind != chtype.String {
			return nil, errors.New("a big.Int converts only to a number or a String; pass an int64 or text")
		}
	}
	if t.IsText() && isOrdering(function) {
		return nil, errors.New("text does not sort as numbers do; pass a string, or convert the operand to a number")
	}
	return value, nil
}

// isAmbiguousDate reports whether function returns different results for t as a local calendar day and as an instant.
func isAmbiguousDate(t time.Time, function string) bool {
	_, offset := t.Zone()
	if offset == 0 || t.Hour()+t.Minute()+t.Second()+t.Nanosecond() > 0 {
		return false
	}
	// East of UTC the instant precedes the start of the UTC day, and west of UTC it follows.
	return !isOrdering(function) || offset > 0 != (function == "less" || function == "greaterOrEquals")
}

func formatTimeOfDay(d time.Duration) string {
	if d < 0 {
		return "-" + formatTimeOfDay(-d)
	}
	return fmt.Sprintf("%02d%s", d/time.Hour, time.Time{}.Add(d).Format(":04:05.999999999"))
}

func formatOperand(operand convert.Operand, t chtype.Type) string {
	switch t.Kind {
	case chtype.String, chtype.FixedString:
		return sqltext.QuoteLiteral(string(operand.Bytes))
	case chtype.Float, chtype.BFloat16:
		return formatFloat(operand.Float)
	case chtype.Decimal:
		return sqltext.QuoteLiteral(decimal.NewFromBigInt(operand.Integer, int32(-t.Scale)).String())
	case chtype.UUID: // two little-endian halves
		var id uuid.UUID
		binary.BigEndian.PutUint64(id[:8], binary.LittleEndian.Uint64(operand.Bytes))
		binary.BigEndian.PutUint64(id[8:], binary.LittleEndian.Uint64(operand.Bytes[8:]))
		return sqltext.QuoteLiteral(id.String())
	case chtype.IPv6:
		return sqltext.QuoteLiteral(netip.AddrFrom16([16]byte(operand.Bytes)).String())
	case chtype.Date, chtype.Date32, chtype.DateTime, chtype.DateTime64:
		return t.FormatTicks(operand.Integer)
	case chtype.Time, chtype.Time64:
		return sqltext.QuoteLiteral(formatTimeOfDay(time.Duration(decimal.NewFromBigInt(operand.Integer, int32(9-t.Scale)).IntPart())))
	}
	if t.Width() > 8 { // the parser reads a longer number as a float
		return sqltext.QuoteLiteral(operand.Integer.String())
	}
	return operand.Integer.String()
}
