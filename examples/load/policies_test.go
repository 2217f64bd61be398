package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
)

func TestValuePolicyFlags(t *testing.T) {
	db := chtest.Start(t)
	runQuery(t, db, "CREATE TABLE t (n Nullable(UInt8), l Array(UInt8), j Nullable(JSON)) ENGINE MergeTree ORDER BY ()")
	for _, c := range []struct{ row, failingFlags, passingFlags, expected string }{
		{`{"n":300}`, "", "-out-of-range clamp", "255\t[]"},
		{`{"n":300}`, "", "-out-of-range null", "\\N\t[]"},
		{`{"n":1.5}`, "", "-round", "2\t[]"},
		{`{"n":1,"l":null}`, "-strict-nulls", "", "1\t[]"},
		{`{"n":2,"j":{"a.b":1}}`, "", "-dotted-keys", "2\t[]"},
	} {
		args := []string{"-dsn", db.NativeDSN, writeTempFile(t, "t.json", c.row)}
		message := requireFailure(t, exitFailed, append(strings.Fields(c.failingFlags), args...)...)
		require.Contains(t, message, "line 1: column")
		require.NotContains(t, message, "With")
		requireSuccess(t, append(strings.Fields(c.passingFlags), args...)...)
		require.Equal(t, c.expected, runQuery(t, db, "SELECT n, l FROM t"))
		runQuery(t, db, "TRUNCATE TABLE t")
	}
}

func TestSchemaPolicyFlag(t *testing.T) {
	db := chtest.Start(t)
	path := writeTempFile(t, "t.json", `{"n":1,"day":"2026-03-04","none":null,"new":true}`)
	for policy, expected := range map[string]string{
		"add_columns":    "n Int8,day Date,none Nullable(Int8),old Nullable(Int8),new Nullable(Bool)",
		"ignore_changes": "n Int8,day Date,none Nullable(Int8),old Nullable(Int8)",
		"sync_columns":   "n Int64,day Date,none Nullable(Int8),new Nullable(Bool)",
	} {
		runQuery(t, db, "CREATE OR REPLACE TABLE t (n Int8, day Date, none Nullable(Int8), old Nullable(Int8)) ENGINE MergeTree ORDER BY ()")
		require.Contains(t, requireFailure(t, exitFailed, "-dsn", db.NativeDSN, "-on-schema-change", "fail_on_change", path), `"new"`)
		requireSuccess(t, "-dsn", db.NativeDSN, "-on-schema-change", policy, path)
		require.Equal(t, expected, runQuery(t, db, "SELECT arrayStringConcat(groupArray(name || ' ' || type), ',') FROM system.columns WHERE database = currentDatabase() AND table = 't'"), policy)
	}
}

func TestSchemaPolicyFlagWidensOnlyNarrowColumns(t *testing.T) {
	db := chtest.Start(t)
	runQuery(t, db, "CREATE TABLE t (id UInt8, n Int8, code Int8, day Date, l Array(Int8), o Tuple(d Date), gone Int8) ENGINE MergeTree ORDER BY id")
	runQuery(t, db, "INSERT INTO t VALUES (1, 1, 1, '2026-01-01', [], ('2026-01-01'), 1)")
	requireSuccess(t, "-dsn", db.NativeDSN, "-on-schema-change", "widen_columns",
		writeTempFile(t, "t.json", `{"id":2,"n":0.5,"code":"x","day":"2026-03-04","l":[1],"o":{"d":"2026-03-04"}}`))
	require.Equal(t, "UInt8,Float64,String,Date,Array(Int8),Tuple(d Date),Nullable(Int8)",
		runQuery(t, db, "SELECT arrayStringConcat(groupArray(type), ',') FROM system.columns WHERE database = currentDatabase() AND table = 't'"))
	require.Equal(t, "1\t1\t1\n0.5\tx\t\\N", runQuery(t, db, "SELECT n, code, gone FROM t ORDER BY id"))
}

func TestBypassViewsFlag(t *testing.T) {
	db := chtest.Start(t)
	runQuery(t, db, "CREATE TABLE t (id UInt8) ENGINE MergeTree ORDER BY id")
	runQuery(t, db, "CREATE MATERIALIZED VIEW ids ENGINE MergeTree ORDER BY id AS SELECT id FROM t")
	args := []string{"-dsn", db.NativeDSN, "-mode", "replace", writeTempFile(t, "t.csv", "id\n1\n")}
	require.Contains(t, requireFailure(t, exitFailed, args...), "-bypass-views")
	require.Equal(t, "0", runQuery(t, db, "SELECT count() FROM t"))

	requireSuccess(t, append([]string{"-bypass-views"}, args...)...)
	require.Equal(t, "1\t0", runQuery(t, db, "SELECT count(), (SELECT count() FROM ids) FROM t"))
}

func TestRejectFileNaN(t *testing.T) {
	db := chtest.Start(t)
	rejects := filepath.Join(t.TempDir(), "bad.jsonl")
	path := writeTempFile(t, "t.parquet", runQuery(t, db, "SELECT 300 AS id, nan AS f, [CAST(tuple(nan), 'Tuple(x Float64)')] AS l FORMAT Parquet"))
	requireSuccess(t, "-dsn", db.NativeDSN, "-rejects", rejects, "-column", "id:UInt8", path)
	content, err := os.ReadFile(rejects)
	require.NoError(t, err)
	require.Regexp(t, `"values":{"f":"NaN","id":300,"l":.*NaN`, string(content))
}

func TestRejectFileAllFormats(t *testing.T) {
	db := chtest.Start(t)
	runQuery(t, db, "CREATE TABLE t (id UInt8, v Nullable(Int64), note Nullable(String)) ENGINE MergeTree ORDER BY id")
	rejects := filepath.Join(t.TempDir(), "bad.jsonl")
	args := []string{
		"-dsn", db.NativeDSN, "-table", "t", "-rejects", rejects,
		writeTempFile(t, "a.csv", "id,v\n1,1\n300,2\n1.000,3\n4\n2,5\n"),
		writeTempFile(t, "b.jsonl", "{\"id\":3}\nnot json\n\n{\"id\":-1}\n\xff\n{\"id\":4}\n"),
		writeTempFile(t, "c.arrow", encodeFile(t, "file", `[{"id":5}]`, `[{"id":6},{"id":256,"note":"x"}]`)),
	}
	var out, errOut strings.Builder
	require.Zero(t, runCommand(t.Context(), args, &out, &errOut), errOut.String())
	require.Contains(t, errOut.String(), "Rejected rows: 7.")
	require.Equal(t, "[1,2,3,4,5,6]", runQuery(t, db, "SELECT arraySort(groupArray(id)) FROM t"))

	content, err := os.ReadFile(rejects)
	require.NoError(t, err)
	for _, expected := range []string{
		`a.csv","line":3,"column":"id","cause":".+","fields":\["300","2"\]}`,
		`a.csv","line":4,"column":"id","cause":".*ambiguous.*","fields":\["1.000","3"\]}`,
		`a.csv","line":5,"cause":"the row has a field count of 1.*","fields":\["4"\]}`,
		`b.jsonl","line":2,"cause":"invalid JSON.*","text":"not json"}`,
		`b.jsonl","line":4,"column":"id","cause":".+","values":{"id":"-1"}}`,
		`b.jsonl","line":5,"cause":"this is not UTF-8.*","base64":"/w=="}`,
		`c.arrow","row":2,"column":"id","cause":".+","values":{"id":256,"note":"x","v":null}}`,
	} {
		require.Regexp(t, expected, string(content))
	}
	require.Contains(t, requireFailure(t, exitFailed, args...), "is not empty")
	require.Equal(t, "6", runQuery(t, db, "SELECT count() FROM t"))
}
