package condition

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/chsink/chsink/internal/sqltext"
)

// formatUntyped returns the exact constant for an argument that is compared with no operand.
func (a argument) formatUntyped() (string, error) {
	switch value := a.value.(type) {
	case nil:
		return "NULL", nil
	case string:
		return sqltext.QuoteLiteral(value), nil
	case []byte:
		if a.label != nil {
			return sqltext.QuoteLiteral(*a.label), nil
		}
		return sqltext.QuoteLiteral(string(value)), nil
	case float32:
		return formatFloat(float64(value)), nil
	case float64:
		return formatFloat(value), nil
	case time.Duration:
		return strconv.FormatInt(int64(value), 10), nil
	case time.Time:
		return formatTime(value)
	case *big.Int:
		return formatBigInt(value)
	case decimal.Decimal:
		return fmt.Sprintf("toDecimal256(%s, %d)", sqltext.QuoteLiteral(value.String()), max(-value.Exponent(), 0)), nil
	case []argument:
		items := make([]string, len(value))
		for i, item := range value {
			var err error
			if items[i], err = item.formatUntyped(); err != nil {
				return "", err
			}
		}
		return "[" + strings.Join(items, ", ") + "]", nil
	}
	return fmt.Sprint(a.value), nil
}

func formatFloat(value float64) string {
	return strings.TrimPrefix(strconv.FormatFloat(value, 'e', -1, 64), "+")
}

// formatTime uses the smallest scale for t: the server computes at the larger scale of two operands, which has a narrower year range.
func formatTime(t time.Time) (string, error) {
	text := t.UTC().Format("2006-01-02 15:04:05.999999999")
	_, fraction, _ := strings.Cut(text, ".")
	if year := t.UTC().Year(); year < 1900 || year > 2299 || year > 2261 && len(fraction) == 9 {
		return "", fmt.Errorf("the server would clamp the time %s; pass a time from 1900 to 2299, or to 2261 with nanoseconds, or compare it directly with a column", text)
	}
	return fmt.Sprintf("toDateTime64(%s, %d, 'UTC')", sqltext.QuoteLiteral(text), len(fraction)), nil
}

func formatBigInt(n *big.Int) (string, error) {
	switch {
	case n.IsInt64() || n.IsUint64():
		return n.String(), nil
	case n.Sign() > 0 && n.BitLen() <= 256:
		return "toUInt256(" + sqltext.QuoteLiteral(n.String()) + ")", nil
	case n.Sign() < 0 && new(big.Int).Not(n).BitLen() <= 255:
		return "toInt256(" + sqltext.QuoteLiteral(n.String()) + ")", nil
	}
	return "", errors.New("the integer has more than 256 bits")
}
