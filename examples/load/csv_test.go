package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
)

func TestCSVReaderDialects(t *testing.T) {
	const clean = "id,name,price,day\n1,\"Zoë, \"\"Z\"\"\nB\",1234.5,2026-03-04\n2,,,2026-12-25\n"
	const expected = "1\tZoë, \"Z\"\\nB\t1234.5\t2026-03-04\n2\t\t\\N\t2026-12-25"
	replaceInClean := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	semicolons := replaceInClean(", ", ", ", ",", ";")
	utf16 := "\xff\xfe"
	for _, r := range clean {
		utf16 += string([]byte{byte(r), 0})
	}
	db := chtest.Start(t)
	runQuery(t, db, "CREATE TABLE t (id UInt8, name String, price Nullable(Decimal(9, 2)), day Date) ENGINE MergeTree ORDER BY id")
	for i, c := range []struct{ text, errorPattern, flags string }{
		{text: clean},
		{text: "\ufeff" + replaceInClean("\n", "\r\n", "id,", `"id", `)},
		{text: "\n \n" + replaceInClean("\n2", "\n\n,,,\n \n\"2\"", "25\n", "25")},
		{text: replaceInClean("day\n", "day,\n", "04\n", "04,\n", "25\n", "25,\n")},
		{text: replaceInClean(", ", ", ", ",", ", ")},
		{text: utf16},
		{text: "sep=;\n" + semicolons},
		{text: semicolons},
		{text: replaceInClean(", ", ", ", ",", "\t")},
		{text: replaceInClean(", ", ", ", ",", "|")},
		{text: replaceInClean("\n", "\r")},
		{text: replaceInClean("name", "Name", "id", "ID")},
		{text: semicolons, flags: "-separator ;"},
		{text: replaceInClean(", ", ", ", ",", "\t"), flags: `-separator \t`},
		{"id;name|x" + semicolons[len("id;name"):], `line 1: .* -separator ';'`, "-separator ; -skip 1 -header id,name,price,day"},
		{replaceInClean(", ", ", ", ",", "^"), `line 1: .* one field: pass -separator`, "-separator ^"},
		{"Sales in 2026\n\n" + clean, `line 1: .* -skip`, "-skip 1"},
		{"Sales,,,\n" + clean, `line 2: .* -skip`, "-skip 1"},
		{"a,b,c,d\n" + clean, `line 1: .* none of the table's columns.* -skip`, "-skip 1"},
		{replaceInClean("name", "Name", "price", "NAME"), `line 1: .* letter case.* -skip 1 -header`, "-skip 1 -header id,name,price,day"},
		{replaceInClean("name", "id"), `line 1: two columns .* -skip 1 -header`, "-skip 1 -header id,name,price,day"},
		{replaceInClean("id,name,price,day\n", ""), `line 1: "1" looks like a value.* -header`, "-header id,name,price,day"},
		{replaceInClean("ë", "\xeb"), `line 2: .* not UTF-8.* -encoding`, "-encoding windows-1252"},
		{utf16[2:], `line 1: .* -encoding`, "-encoding utf-16le"},
		{replaceInClean("2026-03-04", "04.03.2026"), `(?s)line 2: column "day".* ambiguous.* -dates dmy`, "-dates dmy"},
		{replaceInClean("2026-12-25", "12/25/2026"), `(?s)line 4: column "day".* -dates mdy`, "-dates mdy"},
		{replaceInClean("2026-03-04", "3/4/26"), `(?s)line 2: .* -dates`, "-dates 1/2/06"},
		{replaceInClean("1234.5", `"1.234,5"`), `(?s)line 2: column "price".* ambiguous.* -decimal comma`, "-decimal comma"},
		{replaceInClean("1234.5", `"1,234.5"`), `(?s)line 2: .* -decimal point`, "-decimal point"},
		{replaceInClean(",,,", ",,NA,"), `(?s)line 4: .* -null 'NA'`, "-null NA"},
	} {
		args := []string{"-dsn", []string{db.NativeDSN, db.HTTPDSN}[i%2], writeTempFile(t, "t.csv", c.text)}
		if c.errorPattern != "" {
			require.Regexp(t, c.errorPattern, requireFailure(t, exitFailed, args...))
		}
		requireSuccess(t, append(strings.Fields(c.flags), args...)...)
		require.Equal(t, expected, runQuery(t, db, "SELECT * FROM t ORDER BY id"), c.text)
		runQuery(t, db, "TRUNCATE TABLE t")
	}
}

func TestCSVReaderSingleColumnEmptyField(t *testing.T) {
	db := chtest.Start(t)
	requireSuccess(t, "-dsn", db.NativeDSN, "-column", "n:Nullable(Int8)", writeTempFile(t, "t.csv", "n\n1\n\"\"\n\n2\n"))
	require.Equal(t, "1\n2\n\\N", runQuery(t, db, "SELECT n FROM t ORDER BY n"))
}

func TestCSVReaderInvalidInput(t *testing.T) {
	db := chtest.Start(t)
	for _, c := range []struct{ text, flags, expected string }{
		{"\ufeff\r\n", "", "the input is empty"},
		{"a\n", "-skip 2", "no line remains"},
		{"a,,c\n", "", "line 1: column 2 has no name"},
		{"\na,b\r1,2\r", "", "line 2: some lines end in a carriage return"},
		{"a,b\r1,2\r\r3\r", "", "line 4: the row has a field count of 1"},
		{"a;b\n1.234;x\n", "-column A:Float64", `line 2: column "A": "1.234" is ambiguous`},
		{"a;b, c\n1;2,5\n", "", "line 1: the fields seem to be separated by ';'"},
		{"a,b\n1,2\n3\n", "", "line 3: the row has a field count of 1, expected 2"},
		{"title\na,b\n1,2\n\n3,4,5\n", "-skip 1", "line 5: the row has a field count of 3"},
		{"a,b\n1,2\na,b\n", "", "line 3: this row repeats the header"},
		{"a,b\n1,\"2\n3,4\n", "", "line 2: a quote is unclosed"},
		{"a\n\x81\n", "-encoding shift_jis", "line 2: the text is not"},
		{"a\n1\n", "-column b:Int8", `lacks "b"`},
		{"a\n1.000\n", "-column a:Int32", `line 2: column "a": "1.000" is ambiguous`},
		{"a\n1.234\n", "-column a:Float64 -separator ;", `line 2: column "a": "1.234" is ambiguous`},
		{"a\n1.5\n", "-column a:Float64 -decimal comma", `line 2: column "a": "1.5" is not a number in the format`},
		{"a,b\n,x\n", "-column a:Int8", `-column "a:Nullable(Int8)"`},
	} {
		args := append(strings.Fields(c.flags), "-dsn", db.NativeDSN, "-mode", "replace", writeTempFile(t, "t.csv", c.text))
		require.Contains(t, requireFailure(t, exitFailed, args...), c.expected)
	}
	require.Empty(t, runQuery(t, db, "SHOW TABLES"))
}

type infiniteReader struct{ bytesRead int }

func (e *infiniteReader) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = "x\n"[i%2]
	}
	e.bytesRead += len(p)
	return len(p), nil
}

func TestOpenCSVUnclosedQuoteLimit(t *testing.T) {
	var rest infiniteReader
	_, err := openCSV(io.MultiReader(strings.NewReader("a,b\n\n1,\""), &rest), csvDialect{})
	require.ErrorContains(t, err, "line 3: the record is longer than the limit")
	require.Less(t, rest.bytesRead, maxRecordBytes*11/10)
}

func TestDeclareTableKeepsLiveTypesForCSV(t *testing.T) {
	db := chtest.Start(t)
	first, second := writeTempFile(t, "t.csv", "id,v,a:b\n1,9,x\n2,9,y\n"), writeTempFile(t, "t.tsv", "id\tv\ta:b\n2\t10\tx\n")
	for i, c := range []struct{ mode, expected string }{
		{"upsert,version=v", "1 9 x\n2 10 x"},
		{"merge,version=v", "1 9 x\n2 10 x"},
		{"replace", "2 10 x"},
		{"delete_insert", "1 9 x\n2 10 x"},
		{"window,column=v,start=9,end=11", "2 10 x"},
		{"snapshot", "1 9 x\n2 9 y\n2 10 x"},
	} {
		args := []string{"-dsn", []string{db.NativeDSN, db.HTTPDSN}[i%2], "-key", "id", "-mode", c.mode}
		requireSuccess(t, append(args, "-column", "id:UInt8", "-column", "v:UInt32", "-column", "a:b:Enum8('x' = 1, 'y' = 2, ':' = 3)", first)...)
		before := runQuery(t, db, "DESCRIBE t")
		requireSuccess(t, append(args, second)...)
		require.Equal(t, before, runQuery(t, db, "DESCRIBE t"), c.mode)
		require.Equal(t, c.expected, runQuery(t, db, "SELECT concatWithSeparator(' ', id, v, `a:b`) FROM t ORDER BY id, v SETTINGS final = 1"), c.mode)
		runQuery(t, db, "DROP TABLE t")
	}
}

func TestColumnAndPlanFlags(t *testing.T) {
	db := chtest.Start(t)
	buildArgs := func(text string, flags ...string) []string {
		return append(flags, "-dsn", db.NativeDSN, writeTempFile(t, "t.csv", text))
	}
	const columns = "SELECT name, type FROM system.columns WHERE database = currentDatabase()"
	require.Regexp(t, "(?s)CREATE TABLE.*`a` Int8", requireSuccess(t, buildArgs("a,b\n1,2\n", "-plan", "-column", "a:Int8")...))
	require.Empty(t, runQuery(t, db, "SHOW TABLES"))

	require.Contains(t, requireSuccess(t, buildArgs("a,b\n", "-column", "a:Int8")...), "Loaded 0 rows")
	require.Contains(t, requireSuccess(t, buildArgs("a,c\n1,2\n", "-plan")...), "ADD COLUMN")
	require.Contains(t, requireFailure(t, exitFailed, buildArgs("a,b\n1,2\n", "-column", "a:Date")...), "has it as Int8")
	require.Contains(t, requireFailure(t, exitFailed, buildArgs("a,b\n,2\n")...), `-column "a:Nullable(Int8)"`)
	require.Equal(t, "a\tInt8\nb\tNullable(String)", runQuery(t, db, columns))

	requireSuccess(t, buildArgs("a,b\n,007\n1,\n", "-column", "a:Nullable(Int8)", "-null", "")...)
	require.Equal(t, "1\t\\N\n\\N\t007", runQuery(t, db, "SELECT * FROM t ORDER BY a"))
}

func TestLoadSourcesReportsStoredRowsAfterError(t *testing.T) {
	db := chtest.Start(t)
	path := writeTempFile(t, "t.csv", "n,s\n"+strings.Repeat("1,\"a\nb\"\n", 10_005)+"300,c\n")
	for _, c := range [][2]string{{"append", "keeps the first 10000 rows"}, {"append,atomic=true", "No table was changed"}} {
		message := requireFailure(t, exitFailed, "-dsn", db.NativeDSN, "-mode", c[0], "-column", "n:UInt8", path)
		require.Contains(t, message, `line 20012: column "n"`)
		require.Contains(t, message, c[1])
		require.Equal(t, "10000", runQuery(t, db, "SELECT count() FROM t"))
	}
}

// pipeStdin makes standard input a pipe that contains text, and returns the open write end.
func pipeStdin(t *testing.T, text string) io.Closer {
	in, out, err := os.Pipe()
	require.NoError(t, err)
	_, err = out.WriteString(text)
	require.NoError(t, err)
	stdin := os.Stdin
	os.Stdin = in
	t.Cleanup(func() { os.Stdin, _, _ = stdin, in.Close(), out.Close() })
	return out
}

func TestRunCommandStandardInput(t *testing.T) {
	db := chtest.Start(t)
	require.NoError(t, pipeStdin(t, "a,b\n1,2\n").Close())
	dsn := strings.Replace(db.HTTPDSN, db.Name, db.Name+"_new", 1)
	defer runQuery(t, db, "DROP DATABASE IF EXISTS "+db.Name+"_new")
	require.Contains(t, requireFailure(t, exitUsage, "-dsn", dsn, "-table", "t"), "- for standard input")
	requireSuccess(t, "-dsn", dsn, "-table", "t", "-")
	require.Equal(t, "1\t2", runQuery(t, db, "SELECT * FROM "+db.Name+"_new.t"))
}

func TestTextSourceContextCancellation(t *testing.T) {
	pipeStdin(t, "a,b\n")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, newTextSource(stdinPath, "t", options{}).withReader(ctx, nil), context.Canceled)
}

func TestClusterFlag(t *testing.T) {
	cluster, err := chtest.NewCluster(t.Context(), 2, chtest.Config{})
	require.NoError(t, err)
	defer func() { _ = cluster.Close() }()
	db := cluster.Shards[0].Database("default")
	text := "id\n"
	for id := range 20 {
		text += fmt.Sprintln(id)
	}
	args := []string{"-dsn", db.NativeDSN, "-cluster", cluster.Name, "-key", "id", "-mode", "replace", writeTempFile(t, "t.csv", text)}
	requireSuccess(t, append([]string{"-column", "id:UInt8"}, args...)...)
	requireSuccess(t, args...)
	require.Equal(t, "190\t2\tUInt8", runQuery(t, db, "SELECT sum(id), uniqExact(_shard_num), any(toTypeName(id)) FROM t"))
}
