package conditions_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/condition"
	"github.com/chsink/chsink/internal/convert"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// The model maps each stored value and argument to a rational number (seconds, for a time), and compares the numbers.

type modelValue struct {
	value  any // an argument, or the SQL of a stored value
	number *big.Rat
}

type modelColumn struct {
	typeName          string
	stored, arguments []modelValue
}

func parseRat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

var numberTexts = strings.Fields(`0 -0.4 0.1 0.5 1 -1 1.23 1.239 1.235 -1.235 -1.239 2 127 128 -128 -129 255 256 257 65537 16777217 4294967297 9999999.99 9999999.995
	9007199254740993 9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551615 18446744073709551617
	1.00000000000000000001 170141183460469231731687303715884105728 1e-400 -1e-400 1e39 1e100 1e400 -1e400`)

func newNumberColumn(typeName string, floatBits int, stored ...string) modelColumn {
	c := modelColumn{typeName: typeName}
	// A decimal string represents the float that formats to the same digits.
	readText := func(text string) *big.Rat {
		if f, err := strconv.ParseFloat(text, floatBits); floatBits > 0 && err == nil && parseRat(strconv.FormatFloat(f, 'e', -1, floatBits)).Cmp(parseRat(text)) == 0 {
			return new(big.Rat).SetFloat64(f)
		}
		return parseRat(text)
	}
	for _, text := range stored {
		c.stored = append(c.stored, modelValue{fmt.Sprintf("CAST('%s', '%s')", text, typeName), readText(text)})
	}
	for _, text := range numberTexts {
		exact := parseRat(text)
		if !strings.Contains(text, "e") || !strings.Contains(typeName, "Int") && !strings.Contains(typeName, ", 0)") { // an exponent is invalid for a column of whole numbers
			c.arguments = append(c.arguments, modelValue{text, readText(text)})
		}
		if !strings.Contains(text, "e") {
			c.arguments = append(c.arguments, modelValue{decimal.RequireFromString(text), readText(text)})
		}
		if n := exact.Num(); exact.IsInt() && n.IsInt64() {
			c.arguments = append(c.arguments, modelValue{n.Int64(), exact})
		} else if exact.IsInt() && n.IsUint64() {
			c.arguments = append(c.arguments, modelValue{n.Uint64(), exact})
		} else if exact.IsInt() {
			c.arguments = append(c.arguments, modelValue{n, readText(text)})
		}
		if f, _ := exact.Float64(); math.IsInf(f, 0) {
			c.arguments = append(c.arguments, modelValue{f, exact})
		} else if strings.Contains(typeName, "Decimal") { // a float represents its shortest decimal form
			c.arguments = append(c.arguments, modelValue{f, parseRat(strconv.FormatFloat(f, 'e', -1, 64))})
		} else {
			c.arguments = append(c.arguments, modelValue{f, new(big.Rat).SetFloat64(f)})
		}
	}
	return c
}

var timeTexts = strings.Fields(`0001-01-01T00:00:00Z 1600-01-01T00:00:00Z 1899-12-31T00:00:00Z 1900-01-01T00:00:00Z 1969-12-31T23:59:59.9995Z 1970-01-01T00:00:00Z
	2026-03-02T00:00:00Z 2026-03-02T00:00:00.000000001Z 2026-03-01T23:59:59.999Z 2026-03-01T23:59:59.9999Z 2026-03-02T12:00:00Z 2106-02-07T06:28:15Z 2106-02-07T06:28:16Z
	2149-06-06T00:00:00Z 2149-06-07T00:00:00Z 2299-12-31T00:00:00Z 2300-01-01T00:00:00Z 9999-12-31T00:00:00Z`)

func newTimeColumn(typeName string, stored ...string) modelColumn {
	c := modelColumn{typeName: typeName}
	parseTime := func(text string) (time.Time, *big.Rat) {
		t, _ := time.Parse(time.RFC3339Nano, text)
		return t, new(big.Rat).Add(big.NewRat(t.Unix(), 1), big.NewRat(int64(t.Nanosecond()), 1e9))
	}
	for _, text := range stored {
		t, seconds := parseTime(text)
		digits := map[bool]int{false: 3, true: 9}[t.Nanosecond()%1e6 != 0]
		c.stored = append(c.stored, modelValue{fmt.Sprintf("CAST(toDateTime64('%s', %d, 'UTC'), '%s')", t.Format("2006-01-02 15:04:05.999999999"), digits, typeName), seconds})
	}
	for _, text := range timeTexts {
		t, seconds := parseTime(text)
		c.arguments = append(c.arguments, modelValue{text, seconds}, modelValue{t.In(time.FixedZone("", 5400)), seconds})
	}
	return c
}

func newTimeOfDayColumn(typeName string, stored ...time.Duration) modelColumn {
	c := modelColumn{typeName: typeName}
	for _, d := range stored {
		c.stored = append(c.stored, modelValue{fmt.Sprintf("CAST(toDecimal64('%.3f', 3), '%s')", d.Seconds(), typeName), big.NewRat(int64(d), 1e9)})
	}
	for _, d := range []time.Duration{0, 1, -1, time.Second, -time.Second, -1500 * time.Millisecond, 1500 * time.Millisecond, 1000 * time.Hour, -1000 * time.Hour} {
		c.arguments = append(c.arguments, modelValue{d, big.NewRat(int64(d), 1e9)})
	}
	c.arguments = append(c.arguments, modelValue{"-00:00:01.0001", parseRat("-1.0001")}, modelValue{"0:00:01", parseRat("1")})
	return c
}

func listModelColumns() []modelColumn {
	const day, epoch = "2026-03-02T00:00:00Z", "1970-01-01T00:00:00Z"
	columns := []modelColumn{
		newNumberColumn("Int8", 0, "-128", "-1", "0", "1", "2", "127"),
		newNumberColumn("UInt8", 0, "0", "1", "128", "255"),
		newNumberColumn("LowCardinality(UInt16)", 0, "0", "1", "257", "65535"),
		newNumberColumn("Int32", 0, "-2147483648", "-1", "1", "16777216", "16777217"),
		newNumberColumn("Int64", 0, "-9223372036854775808", "-1", "1", "9007199254740992", "9007199254740993", "9223372036854775807"),
		newNumberColumn("UInt64", 0, "0", "1", "9223372036854775808", "18446744073709551615"),
		newNumberColumn("Int128", 0, "-170141183460469231731687303715884105728", "0", "1", "18446744073709551616", "18446744073709551617"),
		newNumberColumn("UInt256", 0, "0", "1", "18446744073709551617", "170141183460469231731687303715884105728"),
		newNumberColumn("Float32", 32, "-1", "0", "0.1", "1", "1.23", "16777216", "3e38"),
		newNumberColumn("Float64", 64, "-1", "0", "0.1", "1", "1.239", "9007199254740992", "1e100"),
		newNumberColumn("Decimal(9, 2)", 0, "-1.24", "-1.23", "0", "0.1", "1", "1.23", "1.24", "9999999.99"),
		newNumberColumn("Decimal(38, 20)", 0, "0", "1", "1.00000000000000000001", "1.239", "9007199254740993"),
		newNumberColumn("Decimal(76, 0)", 0, "-1", "0", "1", "18446744073709551617"),
		newTimeColumn("Date", epoch, "2026-03-01T00:00:00Z", day, "2026-03-03T00:00:00Z", "2149-06-06T00:00:00Z"),
		newTimeColumn("DateTime(\\'Asia/Tokyo\\')", epoch, "2026-03-01T23:59:59Z", day, "2106-02-07T06:28:15Z"),
		newTimeColumn("DateTime64(3, \\'America/Lima\\')", "1969-12-31T23:59:59.999Z", epoch, "2026-03-01T23:59:59.999Z", day, "2299-12-31T00:00:00Z"),
		newTimeColumn("DateTime64(9)", "1900-01-01T00:00:00Z", epoch, day, "2026-03-02T00:00:00.000000001Z", "2149-06-07T00:00:00Z"),
		newTimeOfDayColumn("Time64(3)", -1500*time.Millisecond, -time.Second, 0, time.Second, 999*time.Hour),
	}
	if HasFeature(WideDates) {
		columns = append(columns, newTimeColumn("Date32", "1600-01-01T00:00:00Z", "1900-01-01T00:00:00Z", epoch, day, "2299-12-31T00:00:00Z", "9999-12-31T00:00:00Z"))
	}
	return columns
}

// modelForms has each condition with the signs of (column - argument) that satisfy it. Each ? gets the same argument.
var modelForms = []struct{ where, signs string }{
	{"c = ?", "0"}, {"? != c", "-+"}, {"c < ?", "-"}, {"c <= ?", "-0"}, {"c > ?", "+"}, {"c >= ?", "0+"}, {"? < c", "+"}, {"? >= c", "-0"},
	{"NOT c = ?", "-+"}, {"NOT (c <> ?)", "0"}, {"c IN ?", "0"}, {"c NOT IN (?, ?)", "-+"}, {"c BETWEEN ? AND ?", "0"}, {"? NOT BETWEEN c AND c", "-+"},
	{"(c, 1) IN ((?, 1))", "0"}, {"? IN (c)", "0"},
}

func checkModel(t *testing.T, sampleCount int) {
	t.Parallel()
	db := chtest.Start(t)
	random := rand.New(rand.NewPCG(21, 0))
	for i, column := range listModelColumns() {
		typeName := strings.ReplaceAll(column.typeName, `\`, "")
		plainType, err := chtype.Parse(typeName)
		require.NoError(t, err)
		nullableType, _ := plainType.ToNullable()
		rows := []string{}
		for id, stored := range column.stored {
			rows = append(rows, fmt.Sprintf("SELECT %d, %s", id, stored.value))
		}
		// The column is the sorting key, so the index is used. The NULL row matches no condition.
		const layout = "ORDER BY c SETTINGS index_granularity = 1, allow_nullable_key = 1, allow_suspicious_low_cardinality_types = 1, enable_time_time64_type = 1"
		for _, statement := range []string{
			fmt.Sprintf("CREATE TABLE plain%d (id UInt8, c %s) %s", i, plainType, layout),
			fmt.Sprintf("CREATE TABLE nullable%d (id UInt8, c %s) %s", i, nullableType, layout),
			fmt.Sprintf("INSERT INTO plain%d SELECT * FROM (%s) SETTINGS precise_float_parsing = 1, allow_suspicious_low_cardinality_types = 1, enable_time_time64_type = 1",
				i, strings.Join(rows, " UNION ALL ")),
			fmt.Sprintf("INSERT INTO nullable%[1]d SELECT * FROM plain%[1]d UNION ALL SELECT 99, NULL", i),
		} {
			_, err := db.Query(t.Context(), statement)
			require.NoError(t, err, statement)
		}

		pairs := random.Perm(len(column.arguments) * len(modelForms))
		for _, pair := range pairs[:min(sampleCount, len(pairs))] {
			argument, form := column.arguments[pair/len(modelForms)], modelForms[pair%len(modelForms)]
			var expected []string
			for id, stored := range column.stored {
				if strings.ContainsRune(form.signs, rune("-0+"[stored.number.Cmp(argument.number)+1])) {
					expected = append(expected, strconv.Itoa(id))
				}
			}
			parsed, err := condition.Parse(form.where, slices.Repeat([]any{argument.value}, strings.Count(form.where, "?")))
			require.NoError(t, err)
			table := fmt.Sprint([]string{"plain", "nullable"}[random.IntN(2)], i)
			bound, err := parsed.Bind(condition.Table{
				ColumnTypes: map[string]chtype.Type{"c": plainType}, Policy: convert.Policy{WideDates: HasFeature(WideDates), ServerZone: "UTC"},
				DescribeExpression: func(expression string) (string, error) {
					return db.Query(t.Context(), "SELECT toTypeName("+expression+") FROM "+table+" LIMIT 1 SETTINGS print_pretty_type_names = 0 FORMAT TSVRaw")
				},
			})
			description := fmt.Sprintf("%s of %s, %s with %T %[4]v: %s", table, typeName, form.where, argument.value, bound)
			require.NoError(t, err, description)
			actual, err := db.Query(t.Context(), "SELECT id FROM "+table+" WHERE "+bound+" ORDER BY id SETTINGS enable_time_time64_type = 1")
			if err != nil || actual != strings.Join(expected, "\n") {
				t.Errorf("%s: expected %q, got %q, %v", description, expected, actual, err)
			}
		}
	}
}

func TestBindMatchesExactArithmetic(t *testing.T) { checkModel(t, 12) }

func TestBindMatchesExactArithmeticLargeSample(t *testing.T) {
	SkipUnlessLong(t)
	checkModel(t, 200)
}
