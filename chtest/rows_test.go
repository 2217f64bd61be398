package chtest

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func mustReadRows(t *testing.T, db *Database, sql string) [][]any {
	t.Helper()
	result, err := db.Rows(t.Context(), sql)
	require.NoError(t, err)
	return result
}

func TestRowsValueTypes(t *testing.T) {
	db := Start(t)
	var allBytes []byte
	for b := range 256 {
		allBytes = append(allBytes, byte(b))
	}
	for values, expected := range map[string][]any{
		`NULL, 'NULL', '\\N', toNullable('\\N'), '', CAST(NULL, 'Nullable(Int8)'), '1'`: {nil, "NULL", `\N`, `\N`, "", nil, "1"},
		`''`: {""},
		`'a\tb\r\n"c",', '"', toFixedString('a', 2) AS "x,\n"`:                                {"a\tb\r\n\"c\",", `"`, "a\x00"},
		`arrayStringConcat(arrayMap(b -> char(b), range(256)))`:                               {string(allBytes)},
		`-9223372036854775808, 9007199254740993, 18446744073709551615`:                        {math.MinInt64, 9007199254740993, uint64(math.MaxUint64)},
		`toInt256(-1), toUInt128('18446744073709551616'), true, toNullable(false)`:            {-1, "18446744073709551616", true, false},
		`toFloat32(0.1), 2.0, 1e300, -inf, nan, -nan`:                                         {0.1, 2.0, 1e300, math.Inf(-1), "nan", "nan"},
		`toLowCardinality(toNullable(1)), sumSimpleState(2), toLowCardinality('3')`:           {1, 2, "3"},
		`toDecimal64('1.50', 2), toDate('2026-01-31'), toDateTime64(1.5, 3, 'UTC')`:           {"1.5", "2026-01-31", "1970-01-01 00:00:01.500"},
		`['a', NULL, 'NULL'], (1, 'b'), map('k', [1]), CAST('e', 'Enum8(\'e\' = 1)')`:         {"['a',NULL,'NULL']", "(1,'b')", "{'k':[1]}", "e"},
		`'{"a":"b"}'::JSON, NULL::Dynamic, 1::Dynamic, tuple(1, 2)::Dynamic, (1., 2.)::Point`: {`{"a":"b"}`, nil, "1", "(1,2)", "(1,2)"},
	} {
		assert.Equal(t, [][]any{expected}, mustReadRows(t, db, "SELECT "+values), values)
	}
}

func TestRowsFormatSettings(t *testing.T) {
	db := Start(t)
	expected := [][]any{{1, "a,b;|", nil}}
	assert.Equal(t, expected, mustReadRows(t, db, `SET format_csv_delimiter = ';'; SELECT 1 AS "x"",", 'a,b;|', NULL`))
	assert.Equal(t, expected, mustReadRows(t, db, `SELECT * FROM format(CSV, 'n Int8, s String, z Nullable(Int8)', '1|"a,b;|"|') SETTINGS format_csv_delimiter = '|'`))

	for sql, expected := range map[string][][]any{
		"SELECT arrayJoin([NULL, '', 'a', NULL]) SETTINGS format_csv_null_representation = ''":                      {{nil}, {""}, {"a"}, {nil}},
		"SET format_csv_null_representation = '0'; SELECT arrayJoin([0, NULL])":                                     {{0}, {nil}},
		"SELECT * FROM format(CSV, 's Nullable(String)', 'NA\nb') SETTINGS format_csv_null_representation = 'NA'":   {{nil}, {"b"}},
		"SELECT true, false SETTINGS bool_true_representation = 'false', bool_false_representation = 'true'":        {{true, false}},
		"SELECT 1, 'a' SETTINGS output_format_csv_crlf_end_of_line = 1":                                             {{1, "a"}},
		"SELECT (1, 'a') AS totals SETTINGS output_format_csv_serialize_tuple_into_separate_columns = 1":            {{"(1,'a')"}},
		"SELECT -1.5 SETTINGS format_csv_delimiter = '.'":                                                           {{-1.5}},
		`SELECT NULL, '\\N', '"\r\n' SETTINGS format_custom_escaping_rule = 'Raw'`:                                  {{nil, `\N`, "\"\r\n"}},
		`SELECT 'it''s\t\\n' SETTINGS output_format_values_escape_quote_with_quote = 1, format_csv_delimiter = ';'`: {{"it's\t\\n"}},
		"SELECT arrayJoin([NULL, 2]), 'a' SETTINGS extremes = 1, format_csv_delimiter = ';'":                        {{nil, "a"}, {2, "a"}, {2, "a"}, {2, "a"}},
	} {
		assert.Equal(t, expected, mustReadRows(t, db, sql), sql)
	}

	_, err := db.Rows(t.Context(), "SELECT NULL AS n GROUP BY n WITH TOTALS SETTINGS format_csv_null_representation = ''")
	assert.ErrorContains(t, err, "both totals and format_csv_null_representation")
}

func TestRowsStatementKinds(t *testing.T) {
	db := Start(t)
	require.Equal(t, [][]any{}, mustReadRows(t, db, "CREATE TABLE t (a Int8) ORDER BY a"))
	require.Equal(t, [][]any{}, mustReadRows(t, db, "SELECT * FROM t; -- none"))
	require.Equal(t, [][]any{{"t"}}, mustReadRows(t, db, "SHOW TABLES"))
	require.Equal(t, [][]any{{1, 1}, {2, 1}, {0, 2}}, mustReadRows(t, db, "SELECT number + 1 AS n, count() FROM numbers(2) GROUP BY n WITH TOTALS ORDER BY n"))

	for sql, expected := range map[string]string{
		"SELECT 1 FORMAT JSON": "Rows cannot read FORMAT JSON",
		"-- nothing":           "there is no statement",
		"SELECT * FROM absent": "UNKNOWN_TABLE",
	} {
		_, err := db.Rows(t.Context(), sql)
		assert.ErrorContains(t, err, expected)
	}
}
