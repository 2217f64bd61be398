package convert

import (
	"bytes"
	"fmt"
	"slices"
	"unicode"

	"github.com/chsink/chsink/internal/chtype"
)

const byteOrderMark = "\ufeff"

// trimText removes surrounding Unicode white space and a leading byte order mark.
func trimText(text []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(text, []byte(byteOrderMark)))
}

// matchesKeyword reports whether text equals one of the lower-case ASCII keywords, ignoring case.
func matchesKeyword(text []byte, keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return len(text) == len(keyword) && bytes.EqualFold(text, []byte(keyword)) })
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// newNumericTextConverter parses text as a number and reports lost leading zeros.
func newNumericTextConverter(write func([]byte, number) ([]byte, conversionStatus)) convertFunc {
	return func(dst, text []byte) ([]byte, conversionStatus) {
		n, v := parseNumber(text)
		if v.loss != noLoss {
			return dst, v
		}
		if dst, v = write(dst, n); v.loss == noLoss && n.hasLeadingZeros {
			v.loss = leadingZerosLoss
		}
		return dst, v
	}
}

// requireExactKeyText makes text invalid if convert would store it as the same key as another text: 00501 and, in an integer column,
// +501 or 12e3. Postal codes, phone numbers and product codes have these forms.
func requireExactKeyText(convert convertFunc, t chtype.Type) convertFunc {
	newKeyError := func(part string) conversionStatus {
		return newInvalidStatus(fmt.Sprintf("has %s, which a key of type %s does not keep, so it would match the rows of another key", part, t),
			hint{changeInput, "write a plain number if both are the same key"}, hint{changeInput, "use a table with a String key"})
	}
	zeros, sign, exponent, isInteger := newKeyError("leading zeros"), newKeyError("a plus sign"), newKeyError("an exponent"), getTypeFamily(t) == chtype.Int || t.Kind == chtype.Decimal && t.Scale == 0
	return func(dst, text []byte) ([]byte, conversionStatus) {
		out, v := convert(dst, text)
		switch text = trimText(text); {
		case v.loss > outOfRange: // not a number
		case hasLeadingZeros(text):
			return dst, zeros
		case isInteger && text[0] == '+':
			return dst, sign
		case isInteger && bytes.ContainsAny(text, "eE"):
			return dst, exponent
		}
		return out, v
	}
}

func hasLeadingZeros(text []byte) bool {
	text, _ = cutSign(text)
	return len(text) > 1 && text[0] == '0' && isDigit(text[1])
}

// parseNumber parses a decimal number exactly, unlike strconv. Non-zero digits beyond maxDigits collapse into one sticky digit.
func parseNumber(text []byte) (n number, v conversionStatus) {
	if text = trimText(text); len(text) == 0 {
		return n, conversionStatus{loss: emptyText}
	}
	n.hasLeadingZeros = hasLeadingZeros(text)
	text, n.isNegative = cutSign(text)
	rest, found := n.readDigits(text)
	if found && len(rest) > 0 && rest[0]|0x20 == 'e' {
		rest, found = n.readExponent(rest[1:])
	}
	switch {
	case found && len(rest) == 0:
	case matchesKeyword(text, "inf", "infinity"):
		n.isInfinite = true
	case matchesKeyword(text, "nan"):
		n.isNaN = true
	default:
		v = newInvalidStatus(explainInvalidNumber(text), hint{changeInput, "use the format 1234.5, with a decimal point and no grouping"})
	}
	return n, v
}

func (n *number) readDigits(text []byte) (rest []byte, found bool) {
	kept, afterPoint, dropped := 0, false, false
	for ; len(text) > 0; text = text[1:] {
		if text[0] == '.' && !afterPoint {
			afterPoint = true
			continue
		}
		if !isDigit(text[0]) {
			break
		}
		found = true
		switch digit := uint64(text[0] - '0'); {
		case kept < wordDigits:
			n.digits[0] = 10*n.digits[0] + digit
			if n.digits[0] != 0 {
				kept++
			}
		case kept < maxDigits:
			n.digits.mulAdd(10, digit)
			kept++
		default:
			dropped = dropped || digit != 0
			n.exponent++
		}
		if afterPoint {
			n.exponent--
		}
	}
	if dropped {
		n.digits.mulAdd(10, 1)
		n.exponent--
	}
	return text, found
}

func (n *number) readExponent(text []byte) (rest []byte, found bool) {
	const maxExponent = 1 << 40 // more than the digit count of any text
	text, negative := cutSign(text)
	exponent := int64(0)
	for ; len(text) > 0 && isDigit(text[0]); text = text[1:] {
		exponent, found = min(10*exponent+int64(text[0]-'0'), maxExponent), true
	}
	if negative {
		exponent = -exponent
	}
	n.exponent = int(max(-1<<30, min(int64(n.exponent)+exponent, 1<<30)))
	return text, found
}

func explainInvalidNumber(text []byte) string {
	isOther := func(r rune) bool {
		return !unicode.IsSpace(r) && !bytes.ContainsRune([]byte("0123456789.,'’_"), r)
	}
	switch {
	case !bytes.ContainsAny(text, "0123456789") || bytes.ContainsFunc(text, isOther):
		return "is not a number"
	case bytes.ContainsRune(text, ','):
		return "is ambiguous: a comma can group thousands or mark the decimals"
	}
	return "is ambiguous: its digits are in groups, which can be thousands or separate numbers"
}

func parseBool(text []byte) (number, conversionStatus) {
	switch text = trimText(text); {
	case len(text) == 0:
		return number{}, conversionStatus{loss: emptyText}
	case matchesKeyword(text, "true", "t", "yes", "y", "on", "1"):
		return number{digits: magnitude{1}}, conversionStatus{}
	case matchesKeyword(text, "false", "f", "no", "n", "off", "0"):
		return number{}, conversionStatus{}
	}
	return number{}, newInvalidStatus("is not a boolean", hint{changeInput, "write true or false, t or f, yes or no, y or n, on or off, 1 or 0"})
}
