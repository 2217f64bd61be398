package convert

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/chsink/chsink/internal/chtype"
)

func mustNewConverter(t testing.TB, dt arrow.DataType, column string) convertFunc {
	t.Helper()
	convert, err := planner{Policy: wideDatePolicy}.newConverter(source{storage: dt}, newTarget(t, "v", column).Type)
	require.NoError(t, err)
	return convert
}

// computeExpectedFixedPoint is fixedPoint.writeNumber implemented with math/big.
func computeExpectedFixedPoint(value *big.Rat, t chtype.Type) (string, lossKind) {
	power := func(base, n int) *big.Int {
		return new(big.Int).Exp(big.NewInt(int64(base)), big.NewInt(int64(n)), nil)
	}
	scaled := new(big.Rat).Mul(value, new(big.Rat).SetInt(power(10, t.Scale)))
	rounded, _ := new(big.Int).SetString(scaled.FloatString(0), 10)
	low, high := new(big.Int), power(2, 8*t.SizeBytes)
	switch t.Kind {
	case chtype.Int:
		high.Rsh(high, 1)
		low.Neg(high)
	case chtype.Decimal:
		high = power(10, t.Precision)
		low.Sub(big.NewInt(1), high)
	}
	switch high.Sub(high, big.NewInt(1)); {
	case rounded.Cmp(low) < 0:
		return encodeLE(t.Width(), low.String()), outOfRange
	case rounded.Cmp(high) > 0:
		return encodeLE(t.Width(), high.String()), outOfRange
	case !scaled.IsInt():
		return encodeLE(t.Width(), rounded.String()), precisionLoss
	}
	return encodeLE(t.Width(), rounded.String()), noLoss
}

var fixedPointColumns = []string{"Int8", "UInt8", "Int32", "UInt64", "Int128", "Int256", "UInt256", "Decimal(9, 2)", "Decimal(38, 10)", "Decimal(76, 76)"}

func TestFixedPointConverterDecimalScales(t *testing.T) {
	for _, column := range fixedPointColumns {
		rapid.Check(t, func(r *rapid.T) {
			unscaled, scale := rapid.StringMatching(`-?[1-9][0459]{0,50}0{0,25}`).Draw(r, "unscaled"), rapid.IntRange(-40, 90).Draw(r, "scale")
			value, _ := new(big.Rat).SetString(fmt.Sprint(unscaled, "e", -scale))
			dt := &arrow.Decimal256Type{Precision: 76, Scale: int32(scale)}
			expected, expectedLoss := computeExpectedFixedPoint(value, newTarget(t, "v", column).Type)
			actual, v := mustNewConverter(t, dt, column)(nil, []byte(encodeLE(32, unscaled)))
			require.Equal(r, expectedLoss, v.loss)
			require.Equal(r, expected, string(actual))

			text, _ := mustNewConverter(t, dt, "String")(nil, []byte(encodeLE(32, unscaled)))
			require.Equal(r, value.FloatString(max(scale, 0)), string(text))
		})
	}
}

func TestEncodeIntegerTypePairs(t *testing.T) {
	p := arrow.PrimitiveTypes
	for _, dt := range []arrow.DataType{p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64} {
		f := arrow.Field{Type: dt}
		defaultType, err := MapColumnType(f)
		require.NoError(t, err)
		for column := range strings.FieldsSeq("Int8 Int16 Int32 Int64 Int128 Int256 UInt8 UInt16 UInt32 UInt64 UInt128 UInt256") {
			v := newTarget(t, "v", column)
			e := mustNewEncoder(t, newSingleFieldBatch(f, newRawArray(f, nil, isNeverNull)).Schema(), v)
			for _, edge := range []uint{0, 7, 8, 15, 16, 31, 32, 63, 64} {
				top := new(big.Int).Lsh(big.NewInt(1), edge)
				for _, n := range []*big.Int{top, new(big.Int).Sub(top, big.NewInt(1)), new(big.Int).Neg(top), new(big.Int).Not(top)} {
					input, loss := computeExpectedFixedPoint(new(big.Rat).SetInt(n), defaultType)
					if loss != noLoss {
						continue
					}
					b := newSingleFieldBatch(f, newRawArray(f, []string{input}, isNeverNull))
					if expected, loss := computeExpectedFixedPoint(new(big.Rat).SetInt(n), v.Type); loss == noLoss {
						require.Equal(t, expected, mustEncode(t, e, b, 0, 1), "%s %s to %s", dt, n, column)
					} else {
						require.ErrorContains(t, requireInvalidValues(t, e, b, 0)[0].Err, n.String()+" is out of range for "+column)
					}
				}
			}
		}
	}
}

func TestFloatConverterTextRoundTrip(t *testing.T) {
	toText, toFloat := mustNewConverter(t, arrow.PrimitiveTypes.Float64, "String"), mustNewConverter(t, stringType, "Float64")
	rapid.Check(t, func(r *rapid.T) {
		f := rapid.Float64().Draw(r, "f")
		shortest, _ := toText(nil, []byte(encodeFloat64(f)))
		for _, text := range []string{string(shortest), fmt.Sprintf("%.17g", f), fmt.Sprintf("%.40e", f)} {
			actual, v := toFloat(nil, []byte(text))
			require.Equal(r, noLoss, v.loss, text)
			require.Equal(r, encodeFloat64(f), string(actual), text)
		}
	})
}

func TestRangePolicyRespectsTargetConstraints(t *testing.T) {
	b := parseJSONBatch(t, `[{"v":"1"},{"v":"300"},{"v":"1.5"},{"v":" "},{"v":"nan"}]`, newField("v", stringType))
	encoder := func(policy RangePolicy, change func(*Target)) *Encoder {
		v := newTarget(t, "v", "Nullable(Int8)")
		change(&v)
		e, err := NewEncoder(b.Schema(), Spec{Targets: []Target{v}, Policy: Policy{OutOfRange: policy, Round: true}})
		require.NoError(t, err)
		return e
	}
	plain := func(*Target) {}
	assert.Equal(t, "\x00\x01\x00\x01\x01"+"\x01\x00\x02\x00\x00", mustEncode(t, encoder(Null, plain), b, 0, 5))
	c, err := encoder(Null, plain).Encode(b, 0, 5)
	require.NoError(t, err)
	assert.Equal(t, []ChangeCount{{"v", Nulled, 2}, {"v", Rounded, 1}}, c.ChangeCounts())
	c, err = encoder(Null, plain).Encode(b, 0, 1)
	require.NoError(t, err)
	assert.Nil(t, c.ChangeCounts())
	assert.Equal(t, []string{"v4"}, listInvalidCells(requireInvalidValues(t, encoder(Clamp, plain), b, 0)))
	assert.Equal(t, []string{"v1", "v4"}, listInvalidCells(requireInvalidValues(t, encoder(Null, func(v *Target) { v.NotNull = true }), b, 0)))

	for _, e := range []*Encoder{
		encoder(Null, func(v *Target) { v.Type = v.Type.WithoutNullable() }),
		encoder(Null, func(v *Target) { v.IsIdentity = true }), encoder(Clamp, func(v *Target) { v.IsIdentity = true }),
	} {
		invalid := requireInvalidValues(t, e, b, 0)
		require.Equal(t, []string{"v1", "v3", "v4"}, listInvalidCells(invalid))
		assert.NotErrorIs(t, invalid[0].Err, ErrNull)
		assert.ErrorIs(t, invalid[1].Err, ErrNull)
	}
}

func TestEncodeClampsNarrowDates(t *testing.T) {
	b := parseJSONBatch(t, `[{"v":"0001-01-01"},{"v":"infinity"}]`, newField("v", stringType))
	e, err := NewEncoder(b.Schema(), Spec{Targets: []Target{newTarget(t, "v", "Date32"), newTarget(t, "v", "DateTime64(3)")}, Policy: Policy{OutOfRange: Clamp}})
	require.NoError(t, err)
	assert.Equal(t, encodeLE(4, "-25567")+encodeLE(4, "120529")+encodeLE(8, "-2208988800000")+encodeLE(8, "10413791999999"), mustEncode(t, e, b, 0, 2))
}

func TestNewEncoderUnknownZone(t *testing.T) {
	_, err := NewEncoder(arrow.NewSchema([]arrow.Field{newField("v", stringType)}, nil), Spec{Targets: []Target{newTarget(t, "v", "DateTime('Mars/Olympus')")}})
	assert.ErrorContains(t, err, `lacks the rules of the zone "Mars/Olympus"`)
}

// conversions are common pairs of different types, each with a sample value.
var conversions = []struct {
	dt            arrow.DataType
	value, column string
}{
	{arrow.PrimitiveTypes.Int64, encodeLE(8, "7"), "Int32"},
	{arrow.PrimitiveTypes.Int64, encodeLE(8, "1234567"), "Float64"},
	{arrow.PrimitiveTypes.Int64, encodeLE(8, "1234567"), "String"},
	{arrow.PrimitiveTypes.Float64, encodeFloat64(12.34), "Decimal(9, 2)"},
	{&arrow.Decimal128Type{Precision: 20, Scale: 2}, encodeLE(16, "1234"), "Decimal(18, 4)"},
	{arrow.FixedWidthTypes.Timestamp_us, encodeLE(8, "1788264000000000"), "DateTime"},
	{arrow.FixedWidthTypes.Timestamp_us, encodeLE(8, "1788264000000000"), "String"},
	{&arrow.TimestampType{Unit: arrow.Second}, encodeLE(8, "1788264000"), "DateTime64(3, 'Europe/Paris')"},
	{stringType, "1234567", "Int64"},
	{stringType, "0.30000000000000004", "Float64"},
	{stringType, "TRUE", "Bool"},
	{stringType, "2026-09-01T12:00:00.123+02:00", "DateTime64(3)"},
	{stringType, "00112233-4455-6677-8899-aabbccddeeff", "UUID"},
	{stringType, "2001:db8::1", "IPv6"},
	{stringType, "a", "Enum8('a' = 1)"},
	{stringType, " É", "Enum8('é' = 1)"},
}

func TestConvertFuncZeroAllocations(t *testing.T) {
	for _, c := range conversions {
		convert, dst, value := mustNewConverter(t, c.dt, c.column), make([]byte, 0, 256), []byte(c.value)
		assert.Zero(t, testing.AllocsPerRun(10, func() { convert(dst, value) }), "%s to %s", c.dt, c.column)
	}
}

func BenchmarkConvert(b *testing.B) {
	const rows = 10_000
	for _, c := range conversions {
		f := arrow.Field{Type: c.dt}
		batch := newSingleFieldBatch(f, newRawArray(f, slices.Repeat([]string{c.value}, rows), isNeverNull))
		e := mustNewEncoder(b, batch.Schema(), newTarget(b, "v", c.column))
		b.Run(fmt.Sprint(c.dt, " to ", c.column), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				chunk, err := e.Encode(batch, 0, rows)
				require.NoError(b, err)
				chunk.Release()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}

// FuzzTextConverters passes text to every parser, and compares the results with the standard library's where both accept text.
func FuzzTextConverters(f *testing.F) {
	for _, seed := range []string{
		"", " +5.0 ", "-1e3", "1,234", ".5e-1", "1e99999999999999999999", "0." + strings.Repeat("49", 60), "NaN", "-Infinity", "yes",
		"2026-09-01T12:00:00.123456789+02:00", "2026-3-4 5:06 UTC", "03/04/2026", "-100:00:00.0000000001", "::ffff:1.2.3.4", "0xAB", "YQ==",
		"{00112233-4455-6677-8899-aabbccddeeff}", `{"a.b":[1,{"c":"\ud83d\ude00\n"}],"a":{"b":-1e5}}`, `{"\ud800":{}}`,
	} {
		f.Add(seed)
	}
	converters, types := map[string]convertFunc{}, map[string]chtype.Type{}
	for _, column := range slices.Concat(fixedPointColumns, strings.Fields("Bool Float64 Float32 BFloat16 Date DateTime DateTime64(9) DateTime64(6,'UTC') Time64(3) UUID IPv4 IPv6 JSON Enum8('a'=1)")) {
		converters[column], types[column] = mustNewConverter(f, stringType, column), newTarget(f, "v", column).Type
	}
	f.Fuzz(func(t *testing.T, text string) {
		actual, losses := map[string]string{}, map[string]lossKind{}
		for column, convert := range converters {
			out, v := convert(nil, []byte(text))
			actual[column], losses[column] = string(out), v.loss
			require.Equal(t, v.loss == noLoss || v.loss == emptyText, v.diagnostic == nil, column)
			if width := types[column].Width(); v.loss <= outOfRange && width > 0 {
				require.Len(t, out, width, column)
			}
		}
		for _, decode := range decoders {
			raw, _ := decode(nil, []byte(text))
			require.LessOrEqual(t, len(raw), len(text))
		}
		trimmed := string(trimText([]byte(text)))
		if n, v := parseNumber([]byte(text)); v.loss == noLoss && !n.isNaN && !n.isInfinite && max(n.exponent, -n.exponent) < 1000 {
			value, ok := new(big.Rat).SetString(trimmed)
			require.True(t, ok)
			for _, column := range fixedPointColumns {
				expected, expectedLoss := computeExpectedFixedPoint(value, types[column])
				require.Equal(t, expectedLoss, losses[column], column)
				require.Equal(t, expected, actual[column], column)
			}
			if expected, err := strconv.ParseFloat(trimmed, 64); err == nil && len(trimmed) <= maxDigits {
				require.Equal(t, math.Float64bits(expected), binary.LittleEndian.Uint64([]byte(actual["Float64"])))
			}
		}
		if expected, err := time.Parse(time.RFC3339, trimmed); err == nil && losses["DateTime64(6,'UTC')"] <= precisionLoss {
			require.Equal(t, expected.UnixMicro(), decodeSigned([]byte(actual["DateTime64(6,'UTC')"])))
		}
	})
}
