package values_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// expectCounts checks that all warnings have code, and that counts[i] is the count for column c<i>.
func expectCounts(e *Env, warnings []chsink.Warning, code string, counts ...int64) {
	e.Helper()
	expected, actual := map[string]int64{}, map[string]int64{}
	for i, n := range counts {
		expected[fmt.Sprint(code, " c", i)] = n
	}
	for _, w := range dropDistantDateWarnings(warnings) {
		actual[w.Code+" "+w.Column] += w.Count
	}
	assert.Equal(e, expected, actual)
}

func TestWithOutOfRangeClamp(t *testing.T) {
	SkipWithout(t, WideDates)
	RunOnBothProtocols(t, func(e *Env) {
		expectCounts(e, checkConversions(e, chsink.Column{},
			newConversion(Int64, "UInt8", "-1 => 0", "7 => 7", "300 => 255"),
			newConversion(newDecimalType(12, 3), "Decimal(9, 2)", `"-10000000" => -9999999.99`, `"1.239" !! too precise`),
			newConversion(float64Type, "Float32", "1e39 => 3.4028235e38"),
			newConversion(float64Type, "Int8", `"-Inf" => -128`, `"NaN" !! out of range`),
			newConversion(Date, "Date32", "2147483647 => 9999-12-31", "-2147483648 => 0001-01-01"),
			newConversion(newTimestampType(arrow.Microsecond, ""), "DateTime64(6, 'UTC')", "9223372036854775807 => 9999-12-31 23:59:59.999999"),
			newConversion(newTimestampType(arrow.Nanosecond, ""), "DateTime", "-9223372036854775808 => 1970-01-01 00:00:00"),
			newConversion(TimestampMillis, "String", "9223372036854775807 => 9999-12-31 23:59:59.999Z"),
			newConversion(fixedWidthTypes.Time32s, "String", "86400 => 23:59:59"),
		), chsink.WarnClamped, 2, 1, 1, 1, 2, 1, 1, 1, 1)
	}, chsink.WithOutOfRange(chsink.Clamp))
}

func TestWithOutOfRangeSetNull(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		expectCounts(e, checkConversions(e, chsink.Column{},
			newConversion(Int64, "UInt8", "-1 => NULL", "7 => 7", "null => NULL"),
			newConversion(String, "Date", `"infinity" => NULL`, `"1969-12-31" => NULL`, `"" => NULL`, `"soon" !! not an ISO 8601`),
			newConversion(float64Type, "Int8", `"NaN" => NULL`),
			newConversion(arrow.ListOf(Int64), "Array(Nullable(Int8))", "[1, 200, 300] => [1,NULL,NULL]"),
		), chsink.WarnNulled, 1, 2, 1, 2)
	}, chsink.WithOutOfRange(chsink.SetNull))
}

func TestWithRoundingScalars(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		expectCounts(e, checkConversions(e, chsink.Column{},
			newConversion(float64Type, "Int8", "2.5 => 3", "-2.5 => -3", "0.49999999999999994 => 0", "4 => 4", "127.5 !! out of range"),
			newConversion(float64Type, "Decimal(9, 2)", "1.005 => 1.01"),
			newConversion(newDecimalType(10, 4), "Decimal(9, 2)", `"1.2399" => 1.24`),
			newConversion(float64Type, "Float32", "0.1 => 0.1"),
			newConversion(TimestampMillis, "DateTime64(0)", "-1 => 1969-12-31 23:59:59", "999 => 1970-01-01 00:00:00"),
			newConversion(String, "Date", `"2026-09-01 23:59:59-08:00" => 2026-09-01`),
			newConversion(fixedWidthTypes.Time32ms, "Time", `"23:59:59.999" => 23:59:59`),
		), chsink.WarnRounded, 3, 1, 1, 1, 2, 1, 1)
	}, chsink.WithRounding())
}

func TestColumnEncodingHexAndBase64(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		checkConversions(e, chsink.Column{Encoding: "hex"},
			newConversion(String, "String", `" 4a6B " => Jk`, `"\\x41" => A`, `"0X41" => A`, `"" => `, `"414" !! not hex`),
			newConversion(String, "FixedString(2)", `"4142" => AB`, `"41" !! would be padded`),
			newConversion(String, "IPv4", `"c0000201" => 192.0.2.1`, `"" => NULL`))
		checkConversions(e, chsink.Column{Encoding: "base64"},
			newConversion(String, "String", `"YQ==" => a`, `"YQ" => a`, `"Pz8/" => ???`, `"Pz8_" => ???`, `"Y!" !! not base64`),
			newConversion(String, "UUID", `"ABEiM0RVZneImaq7zN3u/w==" => 00112233-4455-6677-8899-aabbccddeeff`))
	})
}

func TestEnsureSchemaIncompatibleTypes(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE t (a DateTime, b UUID, c Int64, d FixedString(3), e Time) ENGINE = MergeTree ORDER BY tuple()")
		schema := NewSchema(RequiredField("a", Int64), RequiredField("b", float64Type), RequiredField("c", binaryType), RequiredField("d", &arrow.FixedSizeBinaryType{ByteWidth: 2}), RequiredField("e", Date))
		e.RequireDeclareError(chsink.Table{Name: "t", Schema: schema}, chsink.ErrSchemaMismatch,
			"int64 to DateTime", "float64 to UUID", "binary to Int64", "to FixedString(3)", "date32 to Time")
	})
}

func TestWriteNullIgnoresColumnDefault(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE t (s String DEFAULT 'bar', n Int8 DEFAULT 1) ENGINE = MergeTree ORDER BY tuple()")
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("s", String), RequiredField("n", String))}
		e.Declare(table)
		batch := e.NewBatch(NewSchema(NullableField("s", String), NullableField("n", String)), `[{"s":null,"n":"1"},{"s":"","n":""},{"s":"","n":"300"}]`)
		invalid := RequireValueErrors(e, e.Sink.Write(e.Context(), "t", batch))
		require.Len(e, invalid, 3)
		assert.ErrorContains(e, invalid[0], "NULL is not allowed")
		assert.ErrorContains(e, invalid[1], "NULL is not allowed")
		assert.ErrorContains(e, invalid[2], "out of range")
		e.Commit()
		e.ExpectRows("SELECT count() FROM t", "0")
	}, chsink.WithOutOfRange(chsink.SetNull))
}

func TestWriteEmptyTextInRequiredField(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE t (n Nullable(Int8)) ENGINE = MergeTree ORDER BY tuple()")
		e.Load(chsink.Table{Name: "t", Schema: NewSchema(RequiredField("n", String))}, `[{"n":""}]`)
		e.ExpectRows("SELECT n IS NULL FROM t", "1")
	})
}

func TestWriteLeavesUUIDBufferUnchanged(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		const id = "00112233-4455-6677-8899-aabbccddeeff"
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("v", extensions.NewUUIDType()))}
		e.Declare(table)
		batch := e.NewBatch(table.Schema, `[{"v":"`+id+`"}]`)
		buffer := batch.Column(0).Data().Buffers()[1].Bytes()
		before := bytes.Clone(buffer)
		require.NoError(e, e.Sink.Write(e.Context(), "t", batch))
		e.Commit()
		assert.Equal(e, before, buffer)
		e.ExpectRows("SELECT toString(v) FROM t", id)
	})
}

func TestWriteWallClockInServerZone(t *testing.T) {
	t.Parallel()
	server, err := chtest.NewServer(t.Context(), chtest.Config{TimeZone: "Asia/Kolkata"})
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	for _, protocol := range Protocols {
		t.Run(protocol, func(t *testing.T) {
			e := NewEnv(t, server.Database("default"), protocol)
			checkConversions(e, chsink.Column{},
				newConversion(newTimestampType(arrow.Microsecond, ""), "DateTime64(6)", `"2026-09-01 12:00:00" => 2026-09-01 12:00:00.000000`),
				newConversion(newTimestampType(arrow.Second, ""), "DateTime", `"2026-09-01 12:00:00" => 2026-09-01 12:00:00`),
				newConversion(newTimestampType(arrow.Second, "UTC"), "DateTime", `"2026-09-01 12:00:00Z" => 2026-09-01 17:30:00`),
				newConversion(String, "DateTime", `"2026-09-01 12:00:00" => 2026-09-01 12:00:00`))
		})
	}
}
