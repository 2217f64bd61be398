package values_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestWriteNumberConversions(t *testing.T) {
	checkExactConversions(t,
		newConversion(Int64, "Int32", "-2147483648 => -2147483648", "4294967297 !! 4294967297 is out of range for Int32", "null => NULL"),
		newConversion(Int64, "UInt8", "255 => 255", "-1 !! holds 0 to 255"),
		newConversion(Int64, "Int256", "-9223372036854775808 => -9223372036854775808"),
		newConversion(primitiveTypes.Uint64, "Int128", "18446744073709551615 => 18446744073709551615"),
		newConversion(Int64, "Bool", "1 => true", "0 => false", "2 !! out of range"),
		newConversion(Bool, "Int64", "true => 1", "false => 0"),
		newConversion(Bool, "Float32", "true => 1"),
		newConversion(fixedWidthTypes.Duration_ms, "Int32", "-5 => -5"),
		newConversion(Int64, "Decimal(9, 2)", "-9999999 => -9999999", "10000000 !! too many digits"),
		newConversion(Int64, "Float64", "9007199254740992 => 9007199254740992", "9007199254740993 !! too precise"),
		newConversion(Int64, "Float32", "-16777216 => -16777216", "16777217 !! too precise"),
		newConversion(float64Type, "Int64", "5.0 => 5", "4611686018427387904 => 4611686018427387904", "1.9 !! 1.9 is too precise", "9223372036854775808 !! out of range", `"NaN" !! nan is out of range`),
		newConversion(float64Type, "UInt128", "18446744073709551616 => 18446744073709551616"),
		newConversion(float64Type, "Decimal(9, 2)", "0.1 => 0.1", "-19.99 => -19.99", "0.30000000000000004 !! too precise", `"Inf" !! too many digits`, `"NaN" !! only a float column`),
		newConversion(primitiveTypes.Float32, "Decimal(9, 2)", "0.1 => 0.1"),
		newConversion(primitiveTypes.Float32, "Float64", "0.1 => 0.10000000149011612"),
		newConversion(fixedWidthTypes.Float16, "Float64", "-1.5 => -1.5"),
		newConversion(float64Type, "Float32", "0.5 => 0.5", `"NaN" => nan`, `"-Inf" => -inf`, "0.1 !! too precise", "1e39 !! out of range"),
		newConversion(float64Type, "BFloat16", "-1.5 => -1.5", `"NaN" => nan`, `"Inf" => inf`, "257 !! too precise"),
		newConversion(newDecimalType(10, 2), "Decimal(9, 2)", `"9999999.99" => 9999999.99`, `"10000000.00" !! 10000000.00 has too many digits`),
		newConversion(newDecimalType(10, 4), "Decimal(9, 2)", `"-1.2300" => -1.23`, `"1.2399" !! 1.2399 is too precise`),
		newConversion(newDecimalType(10, 2), "Decimal(76, 60)", `"-1.25" => -1.25`),
		newConversion(newDecimalType(10, 2), "Int8", `"12.00" => 12`, `"12.50" !! too precise`),
		newConversion(newDecimalType(38, 2), "Float64", `"0.10" => 0.1`, `"12345678901234567890.12" !! too precise`),
	)
}

func TestWriteDateAndTimeConversions(t *testing.T) {
	SkipWithout(t, WideDates)
	const outOfRangeSuffix = " !! outside the years 0001 to 9999"
	checkExactConversions(t,
		newConversion(Date, "Date", `"2149-06-06" => 2149-06-06`, `"1969-12-31" !! 1969-12-31 is out of range for Date`),
		newConversion(Date, "Date32", `"1899-12-31" => 1899-12-31`, `"0001-01-01" => 0001-01-01`, `"9999-12-31" => 9999-12-31`, "2147483647"+outOfRangeSuffix, "-2147483648 !! infinity"),
		newConversion(fixedWidthTypes.Date64, "Date", `"2026-09-01" => 2026-09-01`),
		newConversion(Date, "DateTime('Asia/Tokyo')", `"2026-09-01" => 2026-09-01 00:00:00`, "2147483647 !! out of range"),
		newConversion(newTimestampType(arrow.Microsecond, ""), "DateTime64(6, 'UTC')", `"2299-12-31 23:59:59" => 2299-12-31 23:59:59.000000`, "9223372036854775807"+outOfRangeSuffix, "-9223372036854775808"+outOfRangeSuffix),
		newConversion(newTimestampType(arrow.Nanosecond, "UTC"), "DateTime64(9)", "9223372036854775807 !! infinity", "-9223372036854775808 !! infinity"),
		newConversion(newTimestampType(arrow.Nanosecond, "UTC"), "DateTime64(2)", "-10000000 => 1969-12-31 23:59:59.99", "-1 !! too precise", "9223372036854775807"+outOfRangeSuffix),
		newConversion(newTimestampType(arrow.Second, "UTC"), "DateTime64(9, 'Asia/Tokyo')", "0 => 1970-01-01 09:00:00.000000000", `"2299-01-01 00:00:00Z" !! 2262-04-11`),
		newConversion(TimestampMillis, "DateTime", "4294967295000 => 2106-02-07 06:28:15", "4294967296000 !! out of range", "-1000 !! out of range", "1 !! too precise"),
		newConversion(newTimestampType(arrow.Second, ""), "DateTime64(1, 'America/New_York')",
			`"2026-11-01 01:30:00" => 2026-11-01 01:30:00.0`, `"1800-07-01 12:00:00" => 1800-07-01 12:00:00.0`, `"2500-07-01 12:00:00" => 2500-07-01 12:00:00.0`,
			`"2026-03-08 02:30:00" !! does not exist in America/New_York`, "9223372036854775807"+outOfRangeSuffix),
		newConversion(newTimestampType(arrow.Second, ""), "Date32", `"1960-09-01 00:00:00" => 1960-09-01`, `"2026-09-01 00:00:01" !! not a whole day`),
		newConversion(newTimestampType(arrow.Second, "Asia/Tokyo"), "Date", `"2026-08-31 15:00:00Z" => 2026-09-01`),
		newConversion(fixedWidthTypes.Time64us, "Time64(6)", `"23:59:59.999999" => 23:59:59.999999`),
		newConversion(fixedWidthTypes.Time32ms, "Time", `"01:02:03" => 01:02:03`, `"01:02:03.5" !! too precise`),
		newConversion(fixedWidthTypes.Duration_s, "Time64(3)", "-3599999 => -999:59:59.000", "3600000 !! 3600000 s is out of range"),
	)
}

func TestWriteTextToNumbers(t *testing.T) {
	const comma, groups = " !! a comma can group thousands or mark the decimals", " !! its digits are in groups"
	largest := "115792089237316195423570985008687907853269984665640564039457584007913129639935"
	checkExactConversions(t,
		newConversion(String, "Int32", `" 42\t" => 42`, `"\u00a0+5\u202f" => 5`, `"\ufeff7" => 7`, `"1E3" => 1000`, `"5.0" => 5`, `"-0" => 0`, `"" => NULL`, `" " => NULL`,
			`"1,234"`+comma, `"1.234,5"`+comma, `"1 234"`+groups, `"1\u00a0234"`+groups, `"1.234.567"`+groups,
			`"5.5" !! too precise`, `"0x10" !! not a number`, `"NULL" !! "NULL" is not a number`, `"-" !! not a number`, `"infinity" !! out of range`, `"1e999999999999" !! out of range`),
		newConversion(String, "UInt256", `"`+largest+`" => `+largest, `"`+largest[:77]+`6" !! out of range`),
		newConversion(String, "Decimal(9, 2)", `".5" => 0.5`, `"-1.230" => -1.23`, `"1.`+strings.Repeat("0", 200)+`1" !! too precise`),
		newConversion(String, "Float64", `"0.1" => 0.1`, `"0.10000000000000001" => 0.1`, `"-Infinity" => -inf`, `"NAN" => nan`, `"9007199254740993" !! too precise`, `"1e999" !! out of range`, `"1e-999" !! too precise`),
		newConversion(String, "Float32", `"0.1" => 0.1`, `"0.123456789" !! too precise`),
		newConversion(String, "Bool", `"TRUE" => true`, `" t " => true`, `"Yes" => true`, `"1" => true`, `"F" => false`, `"no" => false`, `"0" => false`, `"2" !! not a boolean`),
		newConversion(arrow.BinaryTypes.StringView, "Int8", `"1" => 1`),
		newConversion(arrow.ListOf(String), "Array(Nullable(Int8))", `["1", "", null] => [1,NULL,NULL]`, `["1", "x"] !! element 1: "x" is not a number`),
	)
}

func TestWriteTextToTimes(t *testing.T) {
	const noon = " => 2026-09-01 12:00:00.000"
	checkExactConversions(t,
		newConversion(String, "Date32", `" 2026-03-04 " => 2026-03-04`, `"2026-3-4" => 2026-03-04`, `"2026/03/04" => 2026-03-04`, `"2026-03-04T00:00:00+09:00" => 2026-03-04`, `"" => NULL`,
			`"03/04/2026" !! order of day and month`, `"26-03-04" !! order of day and month`, `"20260304" !! digits without separators`, `"2026-02-30" !! not a day`, `"0000-00-00" !! not a day`,
			`"infinity" !! outside the years`, `"10000-01-01" !! outside the years`, `"2026-03-04 10:00" !! not a whole day`),
		newConversion(String, "DateTime64(3, 'Asia/Kolkata')", `"2026-09-01 12:00:00"`+noon, `"2026-09-01t12:00"`+noon, `"2026-09-01T06:30:00z"`+noon, `"2026-09-01 06:30:00 UTC"`+noon,
			`"2026-09-01 08:30:00+02"`+noon, `"2026-09-01 03:00:00.000000000000 -0330"`+noon, `"2026-09-01T12:00:00,5+05:30" => 2026-09-01 12:00:00.500`, `"2026-09-01" => 2026-09-01 00:00:00.000`,
			`"2026-09-01 12:00:00.0000000001" !! too precise`, `"2026-09-01 12:00:00 CST" !! not an ISO 8601`, `"2026-09-01 1:00 PM" !! not an ISO 8601`, `"2016-12-31 23:59:60Z" !! not an ISO 8601`),
		newConversion(String, "Time64(3)", `"9:05" => 09:05:00.000`, `"-100:00:00.25" => -100:00:00.250`, `"12:60" !! not a time`),
	)
}

func TestWriteEnumsAndBytes(t *testing.T) {
	const id = "00112233-4455-6677-8899-aabbccddeeff"
	const levels = "Enum16('low' = -300, 'High' = 2, 'ab' = 3, 'AB' = 4)"
	checkExactConversions(t,
		newConversion(String, levels, `"low" => low`, `" HIGH " => High`, `"AB" => AB`, `"" => NULL`, `"Ab" !! ambiguous`, `"2" !! not in the column's enum`),
		newConversion(Int64, levels, "-300 => low", "0 !! not in the column's enum", "65538 !! not in the column's enum"),
		newConversion(String, "FixedString(3)", `"a b" => a b`, `"ab" !! would be padded`, `"abcd" !! more than the 3 bytes`),
		newConversion(extensions.NewUUIDType(), "UUID", `"`+id+`" => `+id),
		newConversion(String, "UUID", `" `+strings.ToUpper(id)+`" => `+id, `"{`+id+`}" => `+id, `"URN:uuid:`+id+`" => `+id, `"`+strings.ReplaceAll(id, "-", "")+`" => `+id, `"`+id[1:]+`" !! not a UUID`),
		newConversion(binaryType, "UUID", `"ABEiM0RVZneImaq7zN3u/w==" => `+id, `"AA==" !! fewer than the 16 bytes`),
		newConversion(String, "IPv4", `" 192.0.2.1 " => 192.0.2.1`, `"::ffff:192.0.2.1" => 192.0.2.1`, `"192.0.2.010" !! octal`, `"::1" !! is an IPv6 address`, `"192.0.2.0/24" !! prefix length`),
		newConversion(String, "IPv6", `"2001:DB8::1" => 2001:db8::1`, `"192.0.2.1" => ::ffff:192.0.2.1`, `"fe80::1%eth0" !! zone`),
		newConversion(primitiveTypes.Uint32, "IPv4", "3221225985 => 192.0.2.1"),
		newConversion(&arrow.FixedSizeBinaryType{ByteWidth: 4}, "IPv4", `"wAACAQ==" => 192.0.2.1`),
		newConversion(binaryType, "IPv6", `"IAENuAAAAAAAAAAAAAAAAQ==" => 2001:db8::1`, `"AA==" !! 4 or 16 bytes`),
	)
}

func TestWriteJSONText(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{\"a\":`, depth) + "1" + strings.Repeat("}", depth) }
	checkExactConversions(t, newConversion(String, "JSON", `null => NULL`, `"{}" => {}`, `" {\"a\":1} " => {"a":1}`, `"" => NULL`,
		`"{\"a\":[{\"b\":1},{\"b\":2}],\"b\":\"\\ud83d\\ude00\"}" => {"a":[{"b":1},{"b":2}],"b":"😀"}`,
		`"{\"a\":{\"c\":18446744073709551615,\"b\":1}}" => {"a":{"b":1,"c":18446744073709551615}}`,
		`"[1]" !! not an object`, `"null" !! not an object`, `"{a:1}" !! not valid JSON`, `"{\"a\":\"\\ud800\"}" !! surrogate`,
		`"{\"a\":123456789012345678901234567890}" !! 64 bits`, `"{\"a\":1e999}" !! 64 bits`, `"`+nested(1001)+`" !! nested more than 1000`,
		`"{\"a\":{},\"\\u0061\":{}}" !! same path twice`, `"{\"a\":[{\"b\":1,\"b\":2}]}" !! same path twice`))
}

func TestWriteScalarsToString(t *testing.T) {
	const id = "00112233-4455-6677-8899-aabbccddeeff"
	checkExactConversions(t,
		newConversion(String, "String", `" a " =>  a `, `"" => `),
		newConversion(Int64, "String", "-9223372036854775808 => -9223372036854775808", "null => NULL"),
		newConversion(Int64, "LowCardinality(Nullable(String))", "7 => 7"),
		newConversion(float64Type, "String", "0.1 => 0.1", "1e20 => 100000000000000000000", "1e-7 => 1e-07", `"-Inf" => -inf`),
		newConversion(newDecimalType(10, 3), "String", `"-0.050" => -0.050`),
		newConversion(Bool, "String", "true => true", "false => false"),
		newConversion(Date, "String", `"0001-01-01" => 0001-01-01`, "2147483647 !! infinity"),
		newConversion(newTimestampType(arrow.Millisecond, ""), "String", "-1 => 1969-12-31 23:59:59.999"),
		newConversion(newTimestampType(arrow.Second, "Asia/Tokyo"), "String", "0 => 1970-01-01 00:00:00Z"),
		newConversion(extensions.NewUUIDType(), "String", `"`+id+`" => `+id),
	)
}
