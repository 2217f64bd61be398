package main

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
)

func TestParseFlagsUsageErrors(t *testing.T) {
	for expected, args := range map[string][]string{
		"-table appears among the file names": {"a.parquet", "-table", "t"},
		"-dsn appears among the file names":   {"a.parquet", "-dsn=clickhouse://u:secret@127.0.0.1"},
		"the server goes after -dsn":          {"clickhouse://u:secret@127.0.0.1", "a.parquet"},
		"not defined: -tabel":                 {"-tabel", "t"},
		"upsret":                              {"-mode", "upsret"},
		"vrsn":                                {"-mode", "upsert,vrsn=v"},
		`"v" has no value`:                    {"-mode", "upsert,v"},
		"version is specified twice":          {"-mode", "upsert,version=a,version=b"},
		"must not be negative":                {"-rows", "-1"},
		"expected name:Type":                  {"-column", "a"},
		"one character":                       {"-separator", ";;"},
		"such as windows-1252":                {"-encoding", "ansi?"},
		"expected dmy, mdy":                   {"-dates", "DD/MM/YYYY"},
		"expected point or comma":             {"-decimal", "dot"},
		"expected refuse, clamp or null":      {"-out-of-range", "wrap"},
		"use one of add_columns":              {"-on-schema-change", "grow"},
		"expected csv or json":                {"-format", "xml"},
		"-sample must be":                     {"-sample", "0"},
		"read only once":                      {"-", "-"},
	} {
		message := requireFailure(t, exitUsage, args...)
		require.Contains(t, message, expected)
		require.NotContains(t, message, "secret")
	}
	require.Contains(t, requireSuccess(t, "-h"), "-key columns")
}

func TestParseFlagsListsAndModeArguments(t *testing.T) {
	opts, err := parseFlags([]string{"-key", "a, b", "--key=c", "--", "-odd.parquet"}, io.Discard)
	require.NoError(t, err)
	require.Equal(t, []string{"a", "b", "c"}, opts.table.PrimaryKey)
	require.Equal(t, []string{"-odd.parquet"}, opts.filePaths)

	name, args, err := splitMode("merge, keep=a,b, Version = v")
	require.NoError(t, err)
	require.Equal(t, "merge", name)
	require.Equal(t, map[string]string{"keep": "a,b", "version": "v"}, args)
}

func TestDeriveTableName(t *testing.T) {
	for path, expected := range map[string]string{
		"dir/orders.parquet": "orders", "orders.snappy.parquet": "orders", "v1.2.arrow": "v1.2", "orders": "orders", ".arrow": ".arrow",
	} {
		require.Equal(t, expected, deriveTableName(path))
	}
}

func TestParseDriverOptionsDefaultPort(t *testing.T) {
	for dsn, expected := range map[string]string{
		"clickhouse://localhost": "localhost:9000", "https://[::1]/db": "[::1]:8443", "http://localhost:1": "localhost:1",
		" HTTPS://localhost?compress=LZ4 ": "localhost:8443",
	} {
		options, err := parseDriverOptions(dsn)
		require.NoError(t, err)
		require.Equal(t, []string{expected}, options.Addr)
	}
}

func TestModeFlagSnapshotObservedAt(t *testing.T) {
	db := chtest.Start(t)
	file := writeTempFile(t, "seen.csv", "id,seen,plan\n1,2026-05-03,paid\n1,2026-05-01,free\n1,2026-05-02,free\n")
	requireSuccess(t, "-dsn", db.NativeDSN, "-table", "t", "-key", "id", "-mode", "snapshot,observed_at=seen", "-column", "seen:Date", file)
	require.Equal(t, "free 1 3,paid 3 0", runQuery(t, db, "SELECT arrayStringConcat(arraySort(groupArray("+
		"concatWithSeparator(' ', plan, toDayOfMonth(valid_from), ifNull(toDayOfMonth(valid_to), 0)))), ',') FROM t"))
}

func TestModeFlagAllModes(t *testing.T) {
	first := writeTempFile(t, "first.arrow", encodeFile(t, "stream", `[{"id":1,"v":2,"note":"a"},{"id":2,"v":2,"note":"b"}]`))
	second := writeTempFile(t, "second.arrow", encodeFile(t, "stream", `[{"id":2,"v":3,"note":"c"}]`))
	db := chtest.Start(t)
	for i, c := range []struct{ mode, from, expected string }{
		{"append,atomic=true", "t", "1 2 a,2 2 b,2 3 c"},
		{"upsert,version=v", "t FINAL", "1 2 a,2 3 c"},
		{"replace,keep_layout=true", "t", "2 3 c"},
		{"merge,version=v", "t", "1 2 a,2 3 c"},
		{"merge,keep=v,note", "t", "1 2 a,2 2 b"},
		{"delete_insert", "t", "1 2 a,2 3 c"},
		{"window,column=id,start=1,end=3", "t", "2 3 c"},
		{"snapshot,check=v,note,close_missing=true", "t WHERE valid_to IS NOT NULL", "1 2 a,2 2 b"},
	} {
		for _, file := range []string{first, second} {
			requireSuccess(t, "-dsn", []string{db.NativeDSN, db.HTTPDSN}[i%2], "-table", "t", "-key", "id", "-mode", c.mode, file)
		}
		require.Equal(t, c.expected, runQuery(t, db, "SELECT arrayStringConcat(arraySort(groupArray(concatWithSeparator(' ', id, v, note))), ',') FROM "+c.from), c.mode)
		runQuery(t, db, "DROP TABLE t")
	}
}
