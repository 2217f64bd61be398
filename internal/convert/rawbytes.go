package convert

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"unsafe"
	"uuid"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// newBytesConverter converts to FixedString, UUID, IPv4 and IPv6.
func newBytesConverter(src source, t chtype.Type) (convertFunc, error) {
	store, isAddress := findBinaryConverter(t), t.Kind == chtype.IPv4 || t.Kind == chtype.IPv6
	switch {
	case isAddress && src.getTypeID() == arrow.UINT32:
		return func(dst, value []byte) ([]byte, conversionStatus) {
			return appendAddress(dst, netip.AddrFrom4([4]byte{value[3], value[2], value[1], value[0]}), t.Kind)
		}, nil
	case store == nil || !src.isBytes():
		return nil, errNoConversion
	case isAddress && src.isText():
		return composeConverter(parseAddress, func(dst []byte, a netip.Addr) ([]byte, conversionStatus) { return appendAddress(dst, a, t.Kind) }), nil
	case t.Kind == chtype.UUID && src.isText():
		return parseUUID, nil
	case src.getTypeID() == arrow.FIXED_SIZE_BINARY && src.getByteWidth() != t.Width() && (!isAddress || src.getByteWidth() != 4 && src.getByteWidth() != 16):
		return nil, errNoConversion
	}
	return store, nil
}

// findBinaryConverter returns the converter of binary values to t, or nil. The converter's dst may overlap its value.
func findBinaryConverter(t chtype.Type) convertFunc {
	kind, size := t.Kind, t.Width()
	switch kind {
	case chtype.String:
		return func(dst, value []byte) ([]byte, conversionStatus) { return append(dst, value...), conversionStatus{} }
	case chtype.FixedString, chtype.UUID:
		short := newInvalidStatus(fmt.Sprintf("has fewer than the %d bytes of %s, and would be padded", size, t), hintCorrectValue, hintStringColumn)
		long := newInvalidStatus(fmt.Sprintf("has more than the %d bytes of %s", size, t), hintCorrectValue, hintStringColumn)
		return func(dst, value []byte) ([]byte, conversionStatus) {
			switch {
			case len(value) < size:
				return dst, short
			case len(value) > size:
				return dst, long
			case kind == chtype.UUID:
				return appendNativeUUID(dst, [16]byte(value)), conversionStatus{}
			}
			return append(dst, value...), conversionStatus{}
		}
	case chtype.IPv4, chtype.IPv6:
		return func(dst, value []byte) ([]byte, conversionStatus) {
			a, ok := netip.AddrFromSlice(value)
			if !ok {
				return dst, newInvalidStatus("is not the 4 or 16 bytes of an address", hintCorrectValue, hintCastToString)
			}
			return appendAddress(dst, a, kind)
		}
	}
	return nil
}

// appendNativeUUID appends uuid as ClickHouse stores it: two little-endian halves.
func appendNativeUUID(dst []byte, uuid [16]byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, binary.BigEndian.Uint64(uuid[:8]))
	return binary.LittleEndian.AppendUint64(dst, binary.BigEndian.Uint64(uuid[8:]))
}

func parseUUID(dst, text []byte) ([]byte, conversionStatus) {
	const urn = "urn:uuid:"
	switch text = trimText(text); {
	case len(text) == 0:
		return dst, conversionStatus{loss: emptyText}
	case len(text) > 2 && text[0] == '{' && text[len(text)-1] == '}':
		text = text[1 : len(text)-1]
	case len(text) > len(urn) && matchesKeyword(text[:len(urn)], urn):
		text = text[len(urn):]
	}
	var id uuid.UUID
	if (len(text) == 32 || len(text) == 36) && id.UnmarshalText(text) == nil { // the other lengths would allow a second prefix or pair of braces
		return appendNativeUUID(dst, id), conversionStatus{}
	}
	return dst, newInvalidStatus("is not a UUID", hint{changeInput, "write its 32 hex digits, ungrouped or in groups of 8-4-4-4-12"})
}

func parseAddress(text []byte) (netip.Addr, conversionStatus) {
	if text = trimText(text); len(text) == 0 {
		return netip.Addr{}, conversionStatus{loss: emptyText}
	}
	if bytes.ContainsAny(text, "%/") {
		return netip.Addr{}, newInvalidStatus("has a zone or a prefix length, which the column cannot keep", hint{changeInput, "remove the zone or prefix length"}, hintStringColumn)
	}
	// Without a zone, the address retains no reference to text.
	a, err := netip.ParseAddr(unsafe.String(&text[0], len(text)))
	if err != nil {
		return a, newInvalidStatus("is not an IP address", hint{changeInput, "use the format 192.0.2.1, without leading zeros (they can mean octal), or as 2001:db8::1"})
	}
	return a, conversionStatus{}
}

func appendAddress(dst []byte, a netip.Addr, kind chtype.Kind) ([]byte, conversionStatus) {
	all := a.As16()
	switch {
	case kind == chtype.IPv6:
		return append(dst, all[:]...), conversionStatus{}
	case !a.Unmap().Is4():
		return dst, newInvalidStatus("is an IPv6 address", hint{changeColumn, "make the column IPv6"})
	}
	return append(dst, all[15], all[14], all[13], all[12]), conversionStatus{}
}

var decoders = map[string]convertFunc{
	"hex": func(dst, text []byte) ([]byte, conversionStatus) {
		if len(text) >= 2 && matchesKeyword(text[:2], "0x", `\x`) {
			text = text[2:]
		}
		raw, err := hex.AppendDecode(dst, text)
		if err != nil {
			return dst, newInvalidStatus("is not hex", hint{changeInput, "write two of the digits 0-9 and a-f for each byte"})
		}
		return raw, conversionStatus{}
	},
	"base64": func(dst, text []byte) ([]byte, conversionStatus) {
		alphabet := base64.RawStdEncoding
		if bytes.ContainsAny(text, "-_") {
			alphabet = base64.RawURLEncoding
		}
		raw, err := alphabet.AppendDecode(dst, bytes.TrimRight(text, "="))
		if err != nil {
			return dst, newInvalidStatus("is not base64", hint{changeInput, "use the standard or the URL alphabet"})
		}
		return raw, conversionStatus{}
	},
}
