package jsonrows

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// maxDigits is the precision of the widest decimal.
const maxDigits = 76

// number is digits × 10^exponent. digits has no leading or trailing zeros, so equal numbers are equal structs.
type number struct {
	isNegative bool
	digits     string
	exponent   int64
}

func parseNumber(text string) number {
	var n number
	text, n.isNegative = strings.CutPrefix(text, "-")
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		n.exponent, _ = strconv.ParseInt(text[i+1:], 10, 32) // ParseInt saturates, far outside the range of every type
		text = text[:i]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	all := strings.TrimLeft(whole+fraction, "0")
	n.digits = strings.TrimRight(all, "0")
	if n.digits == "" {
		return number{}
	}
	n.exponent += int64(len(all) - len(n.digits) - len(fraction))
	return n
}

// formatScaled formats n × 10^scale if the product is an integer of at most precision digits.
func (n number) formatScaled(scale, precision int32) (text string, ok bool) {
	zeros := n.exponent + int64(scale)
	switch {
	case n.digits == "":
		return "0", true
	case zeros < 0 || zeros+int64(len(n.digits)) > int64(precision):
		return "", false
	case n.isNegative:
		text = "-"
	}
	return text + n.digits + strings.Repeat("0", int(zeros)), true
}

func isInteger(text []byte) bool { return !bytes.ContainsAny(text, ".eE") }

// parseExactFloat accepts an integer that the float represents exactly, and any other number whose digits round-trip.
func parseExactFloat(text []byte, bits int) (float64, bool) {
	f, err := strconv.ParseFloat(string(text), bits)
	if err != nil {
		return 0, false
	}
	if bits == 64 && len(text) <= 15 && math.Abs(f) > 1e-300 { // 15 digits always round-trip
		return f, true
	}
	n := parseNumber(string(text))
	roundTrips := func(format byte, precision int) bool {
		return n == parseNumber(strconv.FormatFloat(f, format, precision, bits))
	}
	if isInteger(text) {
		return f, roundTrips('f', 0)
	}
	// The second form is C's %.17g, which writes 0.1 as 0.10000000000000001.
	return f, roundTrips('e', -1) || roundTrips('e', len(n.digits)-1)
}
