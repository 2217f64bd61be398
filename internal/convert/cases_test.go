package convert

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
)

// sampleValue is one value as Arrow bytes, as Native bytes, and as the server's text.
type sampleValue struct{ arrow, native, text string }

// typeCase is an Arrow type, its default column type, and test values.
type typeCase struct {
	field         arrow.Field
	column        string
	validValues   []sampleValue
	invalidValues map[string]string // maps Arrow bytes to a substring of the error
}

// encodeLE returns the low width bytes of a decimal integer, little-endian.
func encodeLE(width int, number string) string {
	n, _ := new(big.Int).SetString(number, 10)
	b := n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*width))).FillBytes(make([]byte, width))
	slices.Reverse(b)
	return string(b)
}

func newIntegerSamples(width int, numbers ...string) (samples []sampleValue) {
	for _, n := range numbers {
		samples = append(samples, sampleValue{encodeLE(width, n), encodeLE(width, n), n})
	}
	return samples
}

func newIdentitySample(width int, number, text string) sampleValue {
	return sampleValue{encodeLE(width, number), encodeLE(width, number), text}
}

func encodeFloat32(v float32) string {
	return string(binary.LittleEndian.AppendUint32(nil, math.Float32bits(v)))
}
func encodeFloat64(v float64) string {
	return string(binary.LittleEndian.AppendUint64(nil, math.Float64bits(v)))
}

func newDecimalCase(dt arrow.DecimalType, column string, out int) typeCase {
	in, digits := dt.(arrow.FixedWidthDataType).BitWidth()/8, int(dt.GetPrecision())
	nines, over := strings.Repeat("9", digits), strings.Repeat("0", digits)
	text := nines[2:] + ".99"
	return typeCase{
		field: arrow.Field{Type: dt}, column: column,
		validValues: []sampleValue{
			{encodeLE(in, nines), encodeLE(out, nines), text}, {encodeLE(in, "-"+nines), encodeLE(out, "-"+nines), "-" + text}, {encodeLE(in, "-1"), encodeLE(out, "-1"), "-0.01"},
		},
		invalidValues: map[string]string{
			encodeLE(in, "1"+over): "1" + over[2:] + ".00 has too many digits", encodeLE(in, "-1"+over): "-1" + over[2:] + ".00 has too many digits",
			strings.Repeat("\x00", in-1) + "\x80": "too many digits",
		},
	}
}

func newStringCase(f arrow.Field) typeCase {
	c := typeCase{field: f, column: "String", validValues: []sampleValue{{"", "\x00", ""}, {"é\x00\xff", "\x04é\x00\xff", "é\x00\xff"}}}
	for length, head := range map[int]string{12: "\x0c", 13: "\x0d", 32: "\x20", 33: "\x21", 127: "\x7f", 128: "\x80\x01", 16384: "\x80\x80\x01"} {
		text := strings.Repeat("0123456789abcdefghijklmnopqrstuvwxyz", 500)[:length]
		c.validValues = append(c.validValues, sampleValue{text, head + text, text})
	}
	slices.SortFunc(c.validValues, func(a, b sampleValue) int { return len(a.text) - len(b.text) })
	return c
}

func newClockCase(dt arrow.DataType, width int, digits string) typeCase {
	day, fraction := "86400"+strings.Repeat("0", len(digits)), ""
	if digits != "" {
		fraction = "." + digits
	}
	clock := func(seconds, text string) sampleValue {
		return sampleValue{encodeLE(width, seconds+digits), string(rune(len(text+fraction))) + text + fraction, text + fraction}
	}
	return typeCase{
		field: arrow.Field{Type: dt}, column: "String",
		validValues:   []sampleValue{clock("0", "00:00:00"), clock("3723", "01:02:03"), clock("86399", "23:59:59")},
		invalidValues: map[string]string{encodeLE(width, day): "not a time of day", encodeLE(width, "-1"): "-1 "},
	}
}

func newExtensionField(extension string, storage arrow.DataType) arrow.Field {
	return arrow.Field{Type: storage, Metadata: arrow.MetadataFrom(map[string]string{"ARROW:extension:name": extension})}
}

func listTypeCases() []typeCase {
	newUnnamedField := func(dt arrow.DataType) arrow.Field { return arrow.Field{Type: dt} }
	newTimestampField := func(unit arrow.TimeUnit, zone string) arrow.Field {
		return newUnnamedField(&arrow.TimestampType{Unit: unit, TimeZone: zone})
	}
	p, w := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	json, _ := extensions.NewJSONType(arrow.BinaryTypes.String)
	bool8 := []sampleValue{{"\x00", "\x00", "false"}, {"\x01", "\x01", "true"}, {"\xfe", "\x01", "true"}}
	uuid := []sampleValue{{
		"\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff",
		"\x77\x66\x55\x44\x33\x22\x11\x00\xff\xee\xdd\xcc\xbb\xaa\x99\x88", "00112233-4455-6677-8899-aabbccddeeff",
	}}
	long := strings.Repeat("x", 257)
	const yearRangeCause = "outside the years 0001 to 9999"
	return []typeCase{
		{newUnnamedField(w.Boolean), "Bool", []sampleValue{bool8[1], bool8[0], bool8[1]}, nil},
		{newUnnamedField(extensions.NewBool8Type()), "Bool", bool8, nil},
		{newExtensionField("arrow.bool8", p.Int8), "Bool", bool8, nil},
		{newUnnamedField(p.Int8), "Int8", newIntegerSamples(1, "-128", "127"), nil},
		{newUnnamedField(p.Int16), "Int16", newIntegerSamples(2, "-32768", "32767"), nil},
		{newUnnamedField(p.Int32), "Int32", newIntegerSamples(4, "-2147483648", "2147483647"), nil},
		{newUnnamedField(p.Int64), "Int64", newIntegerSamples(8, "-9223372036854775808", "9223372036854775807"), nil},
		{newUnnamedField(p.Uint8), "UInt8", newIntegerSamples(1, "1", "255"), nil},
		{newUnnamedField(p.Uint16), "UInt16", newIntegerSamples(2, "1", "65535"), nil},
		{newUnnamedField(p.Uint32), "UInt32", newIntegerSamples(4, "1", "4294967295"), nil},
		{newUnnamedField(p.Uint64), "UInt64", newIntegerSamples(8, "1", "18446744073709551615"), nil},
		{newUnnamedField(w.Duration_ms), "Int64", newIntegerSamples(8, "-5", "7"), nil},
		{newUnnamedField(w.Float16), "Float32", []sampleValue{
			{"\x00\xbe", encodeFloat32(-1.5), "-1.5"}, {"\xff\x7b", encodeFloat32(65504), "65504"}, {"\x01\x00", encodeFloat32(0x1p-24), "5.9604645e-8"},
			{"\x00\x80", "\x00\x00\x00\x80", "-0"}, {"\x00\x7c", "\x00\x00\x80\x7f", "inf"}, {"\x00\x7e", "\x00\x00\xc0\x7f", "nan"},
		}, nil},
		{newUnnamedField(p.Float32), "Float32", []sampleValue{{encodeFloat32(0.1), encodeFloat32(0.1), "0.1"}, {encodeFloat32(-2), encodeFloat32(-2), "-2"}}, nil},
		{newUnnamedField(p.Float64), "Float64", []sampleValue{{encodeFloat64(0.1), encodeFloat64(0.1), "0.1"}, {encodeFloat64(math.Inf(-1)), encodeFloat64(math.Inf(-1)), "-inf"}}, nil},
		newDecimalCase(&arrow.Decimal32Type{Precision: 9, Scale: 2}, "Decimal(9, 2)", 4),
		newDecimalCase(&arrow.Decimal64Type{Precision: 5, Scale: 2}, "Decimal(5, 2)", 4),
		newDecimalCase(&arrow.Decimal64Type{Precision: 18, Scale: 2}, "Decimal(18, 2)", 8),
		newDecimalCase(&arrow.Decimal128Type{Precision: 9, Scale: 2}, "Decimal(9, 2)", 4),
		newDecimalCase(&arrow.Decimal128Type{Precision: 18, Scale: 2}, "Decimal(18, 2)", 8),
		newDecimalCase(&arrow.Decimal128Type{Precision: 19, Scale: 2}, "Decimal(19, 2)", 16),
		newDecimalCase(&arrow.Decimal128Type{Precision: 38, Scale: 2}, "Decimal(38, 2)", 16),
		newDecimalCase(&arrow.Decimal256Type{Precision: 10, Scale: 2}, "Decimal(10, 2)", 8),
		newDecimalCase(&arrow.Decimal256Type{Precision: 76, Scale: 2}, "Decimal(76, 2)", 32),
		newStringCase(newUnnamedField(arrow.BinaryTypes.String)), newStringCase(newUnnamedField(arrow.BinaryTypes.LargeString)), newStringCase(newUnnamedField(arrow.BinaryTypes.StringView)),
		newStringCase(newUnnamedField(arrow.BinaryTypes.Binary)), newStringCase(newUnnamedField(arrow.BinaryTypes.LargeBinary)), newStringCase(newUnnamedField(arrow.BinaryTypes.BinaryView)),
		newStringCase(newUnnamedField(json)),
		{newUnnamedField(&arrow.FixedSizeBinaryType{ByteWidth: 3}), "FixedString(3)", []sampleValue{{"abc", "abc", "abc"}, {"\x00\xffz", "\x00\xffz", "\x00\xffz"}}, nil},
		{newUnnamedField(&arrow.FixedSizeBinaryType{ByteWidth: 257}), "String", []sampleValue{{long, "\x81\x02" + long, long}}, nil},
		{newUnnamedField(extensions.NewUUIDType()), "UUID", uuid, nil},
		{newExtensionField("arrow.uuid", &arrow.FixedSizeBinaryType{ByteWidth: 16}), "UUID", uuid, nil},
		{
			newUnnamedField(w.Date32), "Date32", []sampleValue{newIdentitySample(4, "-719162", "0001-01-01"), newIdentitySample(4, "-1", "1969-12-31"), newIdentitySample(4, "2932896", "9999-12-31")},
			map[string]string{encodeLE(4, "-719163"): "0000-12-31 is " + yearRangeCause, encodeLE(4, "2932897"): yearRangeCause, encodeLE(4, "2147483647"): yearRangeCause},
		},
		{
			newUnnamedField(w.Date64), "Date32", []sampleValue{{encodeLE(8, "-86400000"), encodeLE(4, "-1"), "1969-12-31"}, {encodeLE(8, "253402214400000"), encodeLE(4, "2932896"), "9999-12-31"}},
			map[string]string{encodeLE(8, "-1"): "1969-12-31 23:59:59.999 is not a whole day", encodeLE(8, "253402300800000"): yearRangeCause},
		},
		newClockCase(w.Time32s, 4, ""), newClockCase(w.Time32ms, 4, "090"), newClockCase(w.Time64us, 8, "999999"), newClockCase(w.Time64ns, 8, "000000001"),
		{
			newTimestampField(arrow.Second, ""), "DateTime64(0, 'UTC')", []sampleValue{newIdentitySample(8, "-62135596800", "0001-01-01 00:00:00"), newIdentitySample(8, "253402300799", "9999-12-31 23:59:59")},
			map[string]string{encodeLE(8, "-62135596801"): yearRangeCause, encodeLE(8, "253402300800"): "10000-01-01 00:00:00 is", encodeLE(8, "9223372036854775807"): "9223372036854775807 s from 1970"},
		},
		{newTimestampField(arrow.Millisecond, "Asia/Tokyo"), "DateTime64(3, 'Asia/Tokyo')", []sampleValue{newIdentitySample(8, "-1", "1970-01-01 08:59:59.999")}, nil},
		{
			newTimestampField(arrow.Microsecond, "+05:30"), "DateTime64(6, 'UTC')", []sampleValue{newIdentitySample(8, "10413791999000000", "2299-12-31 23:59:59.000000")},
			map[string]string{encodeLE(8, "-9223372036854775808"): yearRangeCause, encodeLE(8, "9223372036854775807"): yearRangeCause},
		},
		{newTimestampField(arrow.Nanosecond, "utc"), "DateTime64(9, 'UTC')", []sampleValue{
			newIdentitySample(8, "-9223372036854775807", "1677-09-21 00:12:43.145224193"), newIdentitySample(8, "9223372036854775806", "2262-04-11 23:47:16.854775806"),
		}, map[string]string{encodeLE(8, "-9223372036854775808"): "(infinity) is out of range", encodeLE(8, "9223372036854775807"): "(infinity) is out of range"}},
	}
}
