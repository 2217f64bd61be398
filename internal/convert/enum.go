package convert

import (
	"encoding/binary"
	"fmt"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// newEnumConverter accepts a label or a label's number. The server would store any number and fail when reading it.
func newEnumConverter(src source, t chtype.Type) (convertFunc, error) {
	const ambiguousValue = math.MaxInt // several labels differ only in case or surrounding spaces
	exact, foldedLabels, numbers := map[string]int{}, map[string]int{}, map[int]bool{}
	for _, label := range t.Labels {
		exact[label.Name], numbers[label.Value] = label.Value, true
		key := string(appendLower(nil, trimText([]byte(label.Name))))
		if _, taken := foldedLabels[key]; taken {
			label.Value = ambiguousValue
		}
		foldedLabels[key] = label.Value
	}
	size := t.SizeBytes
	store := func(dst []byte, value int, known bool) ([]byte, conversionStatus) {
		if !known {
			return dst, newInvalidStatus("is not in the column's enum", hintCorrectValue, hint{changeInput, "add the label to the type"}) // a key column can gain labels
		}
		return binary.LittleEndian.AppendUint16(dst, uint16(value))[:len(dst)+size], conversionStatus{}
	}
	if arrow.IsInteger(src.getTypeID()) {
		return composeConverter(findScaledReader(src), func(dst []byte, n number) ([]byte, conversionStatus) {
			value := int(n.applySign(float64(min(n.digits[0], math.MaxUint16))))
			return store(dst, value, numbers[value])
		}), nil
	}
	if !src.isBytes() {
		return nil, errNoConversion
	}
	ambiguous := newInvalidStatus(fmt.Sprintf("is ambiguous: several of the enum's %d labels match when case and white space are ignored", len(t.Labels)), hint{changeInput, "write the exact label"})
	return func(dst, text []byte) ([]byte, conversionStatus) {
		value, known := exact[string(text)]
		if !known {
			text = trimText(text)
			if value, known = exact[string(text)]; !known {
				value, known = foldedLabels[string(appendLower(dst[len(dst):], text))]
			}
		}
		switch {
		case value == ambiguousValue:
			return dst, ambiguous
		case !known && len(text) == 0:
			return dst, conversionStatus{loss: emptyText}
		}
		return store(dst, value, known)
	}, nil
}

// appendLower is bytes.ToLower without allocation. It preserves bytes that are not valid UTF-8.
func appendLower(dst, text []byte) []byte {
	for len(text) > 0 {
		r, n := utf8.DecodeRune(text)
		if r == utf8.RuneError {
			dst = append(dst, text[:n]...)
		} else {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
		text = text[n:]
	}
	return dst
}
