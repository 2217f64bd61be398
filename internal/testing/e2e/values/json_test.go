package values_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/sqltext"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var jsonRounds = flag.Int("json-rounds", 2, "batches of random JSON for each type")

func quoteJSON(text string) string {
	out, _ := json.Marshal(text)
	return string(out)
}

// newJSONCase returns a conversion into a JSON column, and quotes the input of each value.
func newJSONCase(column string, values ...string) conversion {
	for i, value := range values {
		index := max(strings.Index(value, " => "), strings.Index(value, " !! "))
		values[i] = quoteJSON(value[:index]) + value[index:]
	}
	return newConversion(String, column, values...)
}

// newTypedPathCase returns a conversion for a JSON column whose path a has the type kind.
func newTypedPathCase(kind string, values ...string) conversion {
	for i, value := range values {
		if input, stored, valid := strings.Cut(value, " => "); valid {
			values[i] = `{"a":` + input + `} => {"a":` + stored + "}"
		} else {
			values[i] = `{"a":` + strings.Replace(value, " !! ", "} !! ", 1)
		}
	}
	return newJSONCase("JSON(a "+kind+")", values...)
}

func TestWriteJSONTypedPaths(t *testing.T) {
	checkExactConversions(t,
		newTypedPathCase("Int8", "-128 => -128", `"5" => 5`, "1e1 => 10", "true => 1", "1.5 !! too precise", "300 !! out of range", "null !! is null", `"" !! is empty`, "[1] !! is not a valid Int8", "{} !! is not a valid Int8"),
		newTypedPathCase("Nullable(UInt64)", "18446744073709551615 => 18446744073709551615", "null => null", `"" => null`, "-1 !! out of range"),
		newTypedPathCase("Int128", "-170141183460469231731687303715884105728 => -170141183460469231731687303715884105728"),
		newTypedPathCase("Bool", `"yes" => true`, "0 => false", "false => false", "2 !! not a boolean"),
		newTypedPathCase("Float32", "0.1 => 0.1", "7.038531e-26 => 7.038531e-26", "16777217 !! too precise", "1e39 !! out of range"),
		newTypedPathCase("Float64", "0.30000000000000004 => 0.30000000000000004", "9007199254740993 !! too precise"),
		newTypedPathCase("Decimal(38, 10)", "12345678901234567.0123456789 => 12345678901234567.0123456789", "-0.29 => -0.29", "1e-11 !! too precise", "1e28 !! too many digits"),
		newTypedPathCase("Date", `"2149/6/6" => "2149-06-06"`, `"2200-01-01" !! out of range`, `"2020-01-01 12:00" !! not a whole day`, `"2020-02-30" !! not a day`, "5 !! ambiguous"),
		newTypedPathCase("Date32", `"1900-01-01" => "1900-01-01"`, `"2300-01-01" !! 1900 to 2299`),
		newTypedPathCase("DateTime('Asia/Tokyo')", `"2020-01-01T00:00:00Z" => "2020-01-01 09:00:00"`, `"2020-01-01 00:00" => "2020-01-01 00:00:00"`, `4294967295 => "2106-02-07 15:28:15"`,
			"4294967296 !! out of range", "1.5 !! too precise", `"1969-12-31T00:00:00Z" !! out of range`),
		newTypedPathCase("DateTime64(3, 'UTC')", `1500 => "1970-01-01 00:00:01.500"`, `-1.5 => "1969-12-31 23:59:58.500"`, `"2020-01-01 00:00:00.1234" !! too precise`),
		newTypedPathCase("DateTime64(9, 'UTC')", `"1969-12-31 23:59:59.123456789" => "1969-12-31 23:59:59.123456789"`, `"2263-01-01" !! out of range`),
		newTypedPathCase("Time64(3)", `"-0:00:00.5" => "-00:00:00.500"`, `"999:59" => "999:59:00.000"`, `"1000:00" !! out of range`),
		newTypedPathCase("String", `"a\"\n" => "a\"\n"`, `1.50 => "1.50"`, `true => "true"`, `{"b": [1e999]} => "{\"b\":[1e999]}"`),
		newTypedPathCase("FixedString(2)", `"ab" => "ab"`, `"a" !! padded`, `"abc" !! more than`),
		newTypedPathCase("Enum8('x' = -1, '2' = 3)", `"X" => "x"`, `-1 => "x"`, `"2" => "2"`, "2 !! not in", `"z" !! not in`),
		newTypedPathCase("UUID", `"00112233445566778899AABBCCDDEEFF" => "00112233-4455-6677-8899-aabbccddeeff"`, `"x" !! not a UUID`),
		newTypedPathCase("IPv4", `"192.0.2.1" => "192.0.2.1"`, `"::1" !! IPv6`),
		newTypedPathCase("IPv6", `"192.0.2.1" => "::ffff:192.0.2.1"`),
		newTypedPathCase("Array(Nullable(Int8))", `[1, null, "2"] => [1,null,2]`, "[1, 1.5] !! too precise", "1 !! is not a valid Array"),
		newTypedPathCase("Map(String, Date)", `{"k":"2020-1-1"} => {"k":"2020-01-01"}`, `{"k":"2200-01-01"} !! out of range`),
		newTypedPathCase("Tuple(x Int8, y Nullable(Int8))", `{"x":1} => {"x":1,"y":null}`, `[1,2] => {"x":1,"y":2}`, `{"y":1} !! lacks a member`, `{"x":1,"z":1} !! unknown or duplicate member`, "[1,2,3] !! unknown or duplicate member"),
		newTypedPathCase("Array(JSON(b Int8))", `[{"b":1,"c":1.5}] => [{"b":1,"c":1.5}]`, `[{"b":1.5}] !! too precise`),
		newTypedPathCase("Ring", "[[1.5,2]] => [[1.5,2]]", "[[1]] !! lacks a member"),
		newTypedPathCase("Variant(Int8, String)", "1 => 1", `"x" => "x"`, "null => null", "300 !! out of range", `"1" !! exactly one type`, "true !! exactly one type"),
		newTypedPathCase("Array(Dynamic)", `[1,"1",true] => [1,"1",true]`, "[0.5,9007199254740993] !! would round"),
		newJSONCase("JSON(a.b Int8, max_dynamic_paths = 1)", `{"a":{"b":1,"c":300},"b":1.5} => {"a":{"b":1,"c":300},"b":1.5}`, `{"a":{"b":300}} !! at c26.a.b`, `{"a":{"b":1.5}} !! too precise`),
		newJSONCase("JSON(SKIP a.b, SKIP REGEXP '^x')", `{"a":{"b":null,"bc":1},"l":[{"x":1}]} => {"a":{"bc":1},"l":[{"x":1}]}`, `{"a":{"b":{"c":1}}} !! skips`, `{"xy":1} !! skips`),
	)
}

func TestWriteJSONTypedPathsWideDates(t *testing.T) {
	SkipWithout(t, WideDates)
	checkExactConversions(t,
		newTypedPathCase("DateTime64(3, 'UTC')", `"9999-12-31 23:59:59.999" => "9999-12-31 23:59:59.999"`, `"0001-01-01" => "0001-01-01 00:00:00.000"`),
		newTypedPathCase("DateTime64(9, 'UTC')", `"1677-09-21 00:12:44" => "1677-09-21 00:12:44.000000000"`, `"1677-09-21 00:12:43.9" !! the minimum`))
}

func TestWriteJSONTypedPathsWithPolicies(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		warnings := checkConversions(e, chsink.Column{}, newTypedPathCase("Int8", "300 => 127"), newTypedPathCase("Int8", "1.5 => 2"))
		require.Len(e, warnings, 2)
		assert.Equal(e, []string{chsink.WarnClamped, chsink.WarnRounded}, []string{warnings[0].Code, warnings[1].Code})
	}, chsink.WithOutOfRange(chsink.Clamp), chsink.WithRounding())
}

func TestWriteJSONNumbersExactOrError(t *testing.T) {
	checkExactConversions(t,
		newJSONCase("JSON", `{"n":12345678901234567.89} !! the number 12345678901234567.89 at c0.n`, `{"n":1e-400} !! would round`, `{"n":4e-324} !! would round`,
			`{"n":9007199254740993.0} !! use WithRounding`, `{"l":[1,{"n":[0.12345678901234567891]}]} !! at c0.l.n`, `{"n":-1e400} !! 64 bits`,
			`{"n":0.1} => {"n":0.1}`, `{"n":1.50} => {"n":1.5}`, `{"n":0.30000000000000004} => {"n":0.30000000000000004}`, `{"n":5e-324} => {"n":5e-324}`,
			`{"n":-1.7976931348623157E+308} => {"n":-1.7976931348623157e308}`, `{"n":0.00000000000000000000} => {"n":0}`,
			`{"n":"12345678901234567.89"} => {"n":"12345678901234567.89"}`),
		newTypedPathCase("Dynamic", "1e-400 !! would round"),
		newTypedPathCase("Decimal(38, 2)", "12345678901234567.89 => 12345678901234567.89"))
}

func TestWithRoundingJSONNumbers(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		expectCounts(e, checkConversions(e, chsink.Column{},
			newJSONCase("JSON", `{"n":12345678901234567.89} => {"n":12345678901234568}`, `{"n":1e-400} => {"n":0}`, `{"n":0.5} => {"n":0.5}`, `{"n":1e400} !! 64 bits`),
		), chsink.WarnRounded, 2)
	}, chsink.WithRounding())
}

func TestWriteJSONDottedKeys(t *testing.T) {
	checkExactConversions(t,
		newJSONCase("JSON", `{"agent 4.0":1} !! has the key "agent 4.0"`, `{"l":[{"a\u002eb":1}]} !! has the key "a.b"`, `{"a":{".":{}}} !! WithDottedJSONKeys`,
			`{"agent":"4.0"} => {"agent":"4.0"}`),
		newConversion(arrow.MapOf(String, Int64), "JSON", `[{"key":"a.b","value":1}] !! has the key "a.b"`),
		newTypedPathCase("Map(String, Int8)", `{"agent 4.0":1} => {"agent 4.0":1}`))
}

func TestWithDottedJSONKeys(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		expectCounts(e, checkConversions(e, chsink.Column{},
			newJSONCase("JSON(a.n Int8, SKIP s)", `{"a.n":1,"a.c":2} => {"a":{"c":2,"n":1}}`, `{"a":{"n":1}} => {"a":{"n":1}}`,
				`{"a.n":1.5} !! too precise`, `{"s.x":1} !! skips`, `{"a.c":1,"a":{"c":2}} !! the same path twice`, `{"a.c":1e-400} !! would round`),
		), chsink.WarnDottedKeys, 1)
	}, chsink.WithDottedJSONKeys())
}

func TestMaterializeJSONNumbersAndDottedKeys(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE t (j JSON(d Nullable(Decimal(38, 2)), m Map(String, Int8))) ENGINE = MergeTree ORDER BY tuple()")
		load := func(texts ...string) error {
			return materializeQuery(e, chsink.Table{Name: "t"}, "SELECT arrayJoin(["+sqltext.QuoteLiterals(texts)+"]) AS j")
		}
		invalidTexts := []string{`{"n":12345678901234567.89}`, `{"n":[1e-400]}`, `{"d":12345678901234567.89}`, `{"agent 4.0" : 1}`, `{"l":[{"a\u002Eb":1}]}`, `{"m":{"a.b":1},"a.b":1}`}
		assert.Equal(e, []string{"0 j", "1 j", "2 j", "3 j", "4 j", "5 j"}, listInvalidRows(e, load(invalidTexts...), "is changed by the cast"))
		require.NoError(e, load(`{"m":{"agent 4.0":1},"n":[1.50,-2E+3,0.0,0.30000000000000004,5e-324],"s":"\"a.b\":1e-400","t\\u002e":"x.y"}`))
		e.ExpectRows("SELECT toString(j) FROM t", `{"d":null,"m":{"agent 4.0":1},"n":[1.5,-2000,0,0.30000000000000004,5e-324],"s":"\"a.b\":1e-400","t\\u002e":"x.y"}`)
	})
}

func TestWriteJSONRowsIndependent(t *testing.T) {
	newIdentityCase := func(values ...string) conversion {
		for i, value := range values {
			values[i] = `{"p":` + value + `} => {"p":` + value + "}"
		}
		return newJSONCase("JSON", values...)
	}
	checkExactConversions(t,
		newIdentityCase(`"2020-01-01T00:00:00Z"`, `"1"`, `"2020-01-01"`, "1", "true", "1.5", "9007199254740993"),
		newIdentityCase(`["2020-01-01"]`, `["1"]`, "[1]", "[true]", "[1,true]", `["a",true]`, `[1,"1"]`, "[9007199254740993]"),
		newJSONCase("JSON", `{"p":[null,[1]]} !! null among arrays`, `{"p":[[0.5],[9007199254740993]]} !! would round`,
			`{"ids":[9007199254740993],"v":[0.5]} => {"ids":[9007199254740993],"v":[0.5]}`))
}

func TestWriteJSONMixedNumberKinds(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("j", String), NullableField("n", Int64)), Columns: map[string]chsink.Column{"j": {Type: "JSON"}}}
		e.Declare(table, `[{"j":"{\"p\":[0.5]}"}]`)
		other := withFields(table, RequiredField("j", String)) // a second encoder for the same block
		assert.Equal(e, []string{"0 j"}, listInvalidRows(e, e.Write(other, `[{"j":"{\"p\":[9007199254740993]}"}]`), "quote the integers"))
		require.NoError(e, e.Write(other, `[{"j":"{\"p\":[\"9007199254740993\"]}"}]`))
		e.Commit()
		e.ExpectRows("SELECT toString(j) FROM t ORDER BY ALL", `{"p":["9007199254740993"]}`, `{"p":[0.5]}`)
	})
}

func generateJSON(random *rand.Rand, depth int, long bool) string {
	scalars := []string{"null", "true", "false", "0", "1", "-1", `"1"`, `"x"`, `"true"`, `"2020-01-01"`, `"2020-01-01T00:00:00Z"`, "1.5"}
	if long {
		scalars = append(scalars, "9007199254740993", "18446744073709551615", "-9007199254740993")
	}
	switch kind := random.IntN(6); {
	case depth == 0 || kind < 2:
		return scalars[random.IntN(len(scalars))]
	case kind == 2:
		if value := generateJSON(random, depth-1, long); value != "null" { // the JSON type drops null members
			return `{"k":` + value + "}"
		}
	}
	elements := make([]string, random.IntN(4))
	for i := range elements {
		elements[i] = generateJSON(random, depth-1, long)
	}
	return "[" + strings.Join(elements, ",") + "]"
}

func TestWriteRandomJSONExactOrError(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		random := rand.New(rand.NewPCG(1, uint64(len(e.Protocol))))
		for _, column := range []string{"JSON", "JSON(max_dynamic_paths = 0)", "JSON(max_dynamic_types = 1)", "JSON(p Dynamic)"} {
			for round := range *jsonRounds {
				table := chsink.Table{Name: "t", Schema: NewSchema(idField, RequiredField("j", String)), Mode: chsink.Replace{}, Columns: map[string]chsink.Column{"j": {Type: column}}}
				e.Declare(table)
				var expected []string
				for i := range 150 {
					value := generateJSON(random, 1+round%4, round%2 == 0)
					if value == "null" {
						continue
					}
					text := `{"p":` + value + `,"q":` + []string{"1.5", "1", "-1", "true", "9007199254740993"}[i%5] + "}"
					if err := e.Write(table, fmt.Sprintf(`[{"id":%d,"j":%s}]`, i, quoteJSON(text))); err == nil {
						expected = append(expected, text)
					} else {
						RequireValueErrors(e, err)
					}
				}
				e.Commit()
				require.Greater(e, len(expected), 75)
				require.Equal(e, expected, strings.Split(e.Exec("SELECT toString(j) FROM t ORDER BY id FORMAT TSVRaw"), "\n"), column)
			}
		}
	})
}

func TestMaterializeTextIntoJSON(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, j JSON(n Int8, d Date, x.at DateTime('UTC'), m Map(String, Int8), SKIP s)) ENGINE = MergeTree ORDER BY id")
		query := func(texts ...string) string {
			return "SELECT toInt64(id) AS id, j FROM (SELECT [" + sqltext.QuoteLiterals(texts) + "] AS js) ARRAY JOIN js AS j, arrayEnumerate(js) AS id"
		}
		valid := []string{`{"p":"2020-01-01T00:00:00Z","n":"5","x":{"at":"2020-01-01T01:00:00+01:00"}}`, `{"p":"1","d":"2020-01-01","m":{"b":1,"a":2}}`, `{"p":[0.5]}`}
		err := materializeQuery(e, chsink.Table{Name: "t"}, query(append(valid,
			`{"n":1.5}`, `{"n":300}`, `{"d":"2200-01-01"}`, `{"x":{"at":"2200-01-01 00:00:00"}}`, `{"m":{"a":1.5}}`, `{"s":1}`, `[1]`, `{"p":[1,9007199254740993]}`)...))
		assert.Equal(e, []string{"3 j", "4 j", "5 j", "6 j", "7 j", "8 j", "9 j", "10 j"}, listInvalidRows(e, err, "is changed by the cast"))
		require.NoError(e, materializeQuery(e, chsink.Table{Name: "t"}, query(valid...)))
		e.ExpectRows("SELECT j.p, j.n, j.x.at FROM t ORDER BY id", "2020-01-01T00:00:00Z|5|2020-01-01 00:00:00", "1|0|1970-01-01 00:00:00", "[0.5]|0|1970-01-01 00:00:00")

		e.Exec("CREATE TABLE u (l Array(JSON(n Int8)), j Nullable(JSON)) ENGINE = MergeTree ORDER BY tuple()")
		assert.Equal(e, []string{"0 l"}, listInvalidRows(e, materializeQuery(e, chsink.Table{Name: "u"}, `SELECT ['{"n":1.5}'] AS l`)))
		require.NoError(e, materializeQuery(e, chsink.Table{Name: "u"}, `SELECT ['{"n":1}'] AS l, arrayJoin([NULL, '{"a":[1,true]}']) AS j`))
		e.ExpectRows("SELECT toJSONString(l), toString(j) FROM u ORDER BY ALL", `[{"n":1}]|{"a":[1,true]}`, `[{"n":1}]|\N`)
	})
}
