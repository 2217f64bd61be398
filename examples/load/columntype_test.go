package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
)

func TestColumnType(t *testing.T) {
	for _, c := range []struct {
		plain, nullable columnType
		base            string
		date, number    bool
	}{
		{"UInt8", "Nullable(UInt8)", "UInt8", false, true},
		{"Decimal(9, 2)", "Nullable(Decimal(9, 2))", "Decimal(9, 2)", false, true},
		{"IntervalDay", "Nullable(IntervalDay)", "IntervalDay", false, false},
		{"LowCardinality(Date)", "LowCardinality(Nullable(Date))", "Date", true, false},
		{"SimpleAggregateFunction(any, LowCardinality(String))", "SimpleAggregateFunction(any, LowCardinality(Nullable(String)))", "String", false, false},
		{"Enum8('Nullable(' = 1)", "Nullable(Enum8('Nullable(' = 1))", "Enum8('Nullable(' = 1)", false, false},
	} {
		for _, form := range []columnType{c.plain, c.nullable} {
			require.Equal(t, []any{c.plain, c.nullable, form == c.nullable, c.base, c.date, c.number},
				[]any{form.removeNullable(), form.addNullable(), form.isNullable(), form.stripWrappers(), form.isDate(), form.isNumber()})
		}
	}
}

func TestCanonicalizeTypeMatchesSystemColumns(t *testing.T) {
	db := chtest.Start(t)
	conn, _, err := openDatabase(db.NativeDSN)
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	for typeText, live := range map[string]string{
		" uint8 ":                          "UInt8",
		"bigint unsigned":                  "UInt64",
		"numeric(9,2)":                     "Decimal(9, 2)",
		"lowcardinality(nullable(string))": "LowCardinality(Nullable(String))",
		`enum('date','a\'?')`:              `Enum8('date' = 1, 'a\'?' = 2)`,
		"tuple(date uint8, `text` uuid)":   "Tuple(date UInt8, text UUID)",
		"JSON(SKIP date)":                  "JSON(SKIP date)",
	} {
		require.NoError(t, validateType(typeText))
		canonical, err := canonicalizeType(t.Context(), conn, typeText)
		require.NoError(t, err)
		runQuery(t, db, "CREATE OR REPLACE TABLE t (c "+live+") ENGINE = Null")
		require.Equal(t, runQuery(t, db, "SELECT type FROM system.columns WHERE database = currentDatabase() FORMAT TSVRaw"), string(canonical))
	}
}

func TestColumnFlagInvalidType(t *testing.T) {
	require.Contains(t, requireFailure(t, exitUsage, "-column", "a:"), "a type name is missing")
	require.Contains(t, requireFailure(t, exitUsage, "-column", "a:Decimal(99)"), `-column: "Decimal(99)" is not a ClickHouse type`)
}
