package convert

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

func (s Spec) newPlanner(target Target) planner {
	if target.IsIdentity {
		s.Policy.OutOfRange = Refuse
	}
	return planner{
		Policy: s.Policy, name: target.Name, encoding: target.Encoding, numbers: s.JSONNumbers,
		isIdentity: target.IsIdentity, isKey: target.IsKey || target.IsIdentity, isMatchKey: target.IsMatchKey,
	}
}

// planLeaf plans a scalar conversion to t, which has no wrappers.
func (p planner) planLeaf(src source, t chtype.Type) (node, error) {
	if t.Kind == chtype.JSON && (src.getTypeID() == arrow.STRUCT || src.getTypeID() == arrow.MAP) && p.encoding == "" {
		return p.planJSONObject(src, t)
	}
	if p.encoding == "" {
		if exact := planExactLeaf(src, t); exact != nil {
			return exact, nil
		}
	}
	convert, err := p.newConverter(src, t)
	if err != nil {
		return nil, err
	}
	if p.isMatchKey && src.isText() && isNumber(getTypeFamily(t)) {
		convert = requireExactKeyText(convert, t)
	}
	nullStreams, ok := buildNullStreams(t)
	if !ok {
		return nil, errNoConversion
	}
	var leaf node = convertingLeaf{src: src, convert: convert, width: t.Width(), nullBytes: nullStreams[0].value, policy: p.Policy, isKey: p.isKey}
	if fast := p.planFastLeaf(src, t); fast != nil {
		leaf = fastPathEncoder{fast, leaf}
	}
	if t.Kind == chtype.Date32 && p.WideDates {
		leaf = withUnparsableDateCount(leaf, src, t)
	}
	return leaf, nil
}

// planExactLeaf returns a leaf if every value of src is valid for t, or else nil.
func planExactLeaf(src source, t chtype.Type) node {
	if stored := planNativeCopy(src, t); stored != nil {
		return stored
	}
	switch t.Kind {
	case chtype.Bool, chtype.Int, chtype.UInt, chtype.Float:
		return planExactNumber(src, t)
	case chtype.String, chtype.FixedString, chtype.UUID:
		return planExactBytes(src, t)
	}
	return nil
}

func (p planner) planFastLeaf(src source, t chtype.Type) node {
	switch t.Kind {
	case chtype.Int, chtype.UInt:
		return planFastInteger(src, t)
	case chtype.Decimal:
		return planFastDecimal(src, t)
	case chtype.Date, chtype.Date32:
		return p.planFastDate(src, t)
	case chtype.DateTime64:
		return p.planFastTimestamp(src, t)
	case chtype.String:
		return planFastClockText(src)
	}
	return nil
}

func (p planner) newConverter(src source, t chtype.Type) (convertFunc, error) {
	if p.encoding != "" {
		return p.newDecodingConverter(src, t)
	}
	switch f := getTypeFamily(t); {
	case t.IsInterval():
		return newIntervalConverter(src, t)
	case t.Kind == chtype.BFloat16 && src.isBytes() && !src.isText():
		return convertBFloat16, nil
	case arrow.IsInteger(src.getTypeID()) && (f == chtype.Date || f == chtype.DateTime || f == chtype.Time):
		return nil, errNoUnit
	}
	switch t.Kind {
	case chtype.Bool, chtype.Int, chtype.UInt, chtype.Decimal:
		return newFixedPointConverter(src, t)
	case chtype.Float, chtype.BFloat16:
		return newFloatConverter(src, t)
	case chtype.Date, chtype.Date32:
		return p.newDateConverter(src, t)
	case chtype.DateTime, chtype.DateTime64:
		return p.newTimestampConverter(src, t)
	case chtype.Time, chtype.Time64:
		return newTimeConverter(src, t)
	case chtype.String:
		return newTextConverter(src)
	case chtype.Enum:
		return newEnumConverter(src, t)
	case chtype.JSON:
		return p.newJSONConverter(src, t)
	}
	return newBytesConverter(src, t)
}

func (p planner) newDecodingConverter(src source, t chtype.Type) (convertFunc, error) {
	decode, known := decoders[p.encoding]
	if !known {
		return nil, fmt.Errorf("the encoding %q is unknown; choose hex or base64", p.encoding)
	}
	store := findBinaryConverter(t)
	if store == nil || !src.isBytes() {
		return nil, errors.New("an encoding requires a text field, and a String, FixedString, UUID, IPv4 or IPv6 column; remove the encoding")
	}
	return func(dst, text []byte) ([]byte, conversionStatus) {
		if text = trimText(text); len(text) == 0 && t.Kind != chtype.String && t.Kind != chtype.FixedString {
			return dst, conversionStatus{loss: emptyText}
		}
		raw, v := decode(dst, text)
		if v.loss != noLoss {
			return dst, v
		}
		return store(raw[:0], raw)
	}, nil
}
