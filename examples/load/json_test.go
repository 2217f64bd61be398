package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
)

func TestIsJSONByExtensionOrFirstBytes(t *testing.T) {
	const a, b = `{"id":9007199254740993,"x":0.10000000000000001,"o":{"tags":["é"]},"l":[1]}`, `{"id":2,"x":3}`
	const expected = "2\t3\t([])\t[]\n9007199254740993\t0.1\t(['é'])\t[1]"
	db := chtest.Start(t)
	// The first load creates the table, and the later loads use its types.
	for i, c := range [][2]string{{"t.jsonl", a + "\n" + b}, {"t.JSON", "[" + a + "," + b + "]"}, {"t.txt", "\ufeff[\r\n " + a + ",\r\n" + b + "]"}, {"", a + "\n\n" + b}} {
		path := stdinPath
		if c[0] == "" {
			require.NoError(t, pipeStdin(t, c[1]).Close())
		} else {
			path = writeTempFile(t, c[0], c[1])
		}
		requireSuccess(t, "-dsn", []string{db.NativeDSN, db.HTTPDSN}[i%2], "-table", "t", "-key", "id", "-mode", []string{"append", "replace"}[i/2], path)
		require.Equal(t, expected, runQuery(t, db, "SELECT * FROM t ORDER BY id"), c[0])
		runQuery(t, db, "TRUNCATE TABLE t")
	}
	requireSuccess(t, "-dsn", db.NativeDSN, writeTempFile(t, "c.txt", "\xff\xfe"+strings.Join(strings.Split(`{"b":"0"}`, ""), "\x00")+"\x00"))
	requireSuccess(t, "-dsn", db.NativeDSN, "-format", "csv", writeTempFile(t, "c.json", "a,b\n1,2\n"))
	requireSuccess(t, "-dsn", db.NativeDSN, writeTempFile(t, "c.csv", "[a],b\n3,4\n"))
	require.Equal(t, "0\n2\n4", runQuery(t, db, "SELECT b FROM c ORDER BY b"))
}

func TestJSONReaderUsesLiveTypes(t *testing.T) {
	db := chtest.Start(t)
	runQuery(t, db, "CREATE TABLE t (id UInt8, price Decimal(20, 2), day Date, m Map(String, UInt8), doc JSON, raw String, days Array(Date), ok Bool, e Enum8('x' = 1)) ENGINE MergeTree ORDER BY id")
	before := runQuery(t, db, "DESCRIBE t")
	path := writeTempFile(t, "t.json", `{"id":1,"price":1,"day":"2026-03-04","m":{"a":1},"doc":{"k":1},"raw":{"k": [1]},"days":[],"ok":true,"e":"x"}
		{"id":"2","price":123456789012345678.91,"day":"2026-03-05","m":{"b":2},"doc":{"l":"x"},"raw":1.50,"days":["2026-01-01"],"ok":false,"e":"x"}`)
	for _, mode := range []string{"append", "replace"} {
		requireSuccess(t, "-dsn", db.NativeDSN, "-mode", mode, "-key", "id", "-sample", "1", path)
		require.Equal(t, before, runQuery(t, db, "DESCRIBE t"))
		require.Equal(t, "1\t1\t2026-03-04\t{'a':1}\t{\"k\":1}\t{\"k\":[1]}\t[]\ttrue\tx\n"+
			"2\t123456789012345678.91\t2026-03-05\t{'b':2}\t{\"l\":\"x\"}\t1.50\t['2026-01-01']\tfalse\tx", runQuery(t, db, "SELECT * FROM t ORDER BY id"))
	}
}

func TestJSONReaderTupleMissingFromSample(t *testing.T) {
	db := chtest.Start(t)
	runQuery(t, db, "CREATE TABLE t (id UInt8, o Tuple(`a, b` Nullable(Date), l Array(Tuple(e Enum8(')' = 1), ok Bool)))) ENGINE MergeTree ORDER BY id")
	requireSuccess(t, "-dsn", db.NativeDSN, "-sample", "1", writeTempFile(t, "t.json", `[{"id":1,"o":null},{"id":2,"o":{}},{"id":3,"o":{"a, b":"2026-03-04","l":[{"e":")","ok":true}]}}]`))
	require.Equal(t, "(NULL,[])\n(NULL,[])\n('2026-03-04',[(')',true)])", runQuery(t, db, "SELECT o FROM t ORDER BY id"))
}

func TestJSONReaderVariantAndDynamic(t *testing.T) {
	db := chtest.Start(t)
	runQuery(t, db, "CREATE TABLE t (id UInt8, v Variant(Int64, String), d Dynamic, m Map(String, Dynamic), s Tuple(l Array(Dynamic)), n Dynamic) ENGINE MergeTree ORDER BY id")
	path := writeTempFile(t, "t.json", `{"id":1,"v":1,"d":1,"m":{"a":1,"b":"1"},"s":{"l":[true,null,[1]]},"n":null}
		{"id":2,"v":"1","d":1.0}
		{"id":3,"v":null,"d":{"a":1}}`)
	for _, mode := range []string{"append", "replace"} {
		requireSuccess(t, "-dsn", db.NativeDSN, "-mode", mode, "-key", "id", "-on-schema-change", "widen_columns", path)
		require.Equal(t, "Int64\tInt64\t{'a':1,'b':'1'}\t([true,NULL,[1]])\t\\N\nString\tFloat64\t{}\t([])\t\\N\nNone\tTuple(a Nullable(Int64))\t{}\t([])\t\\N",
			runQuery(t, db, "SELECT variantType(v), dynamicType(d), m, s, n FROM t ORDER BY id"))
	}
	require.Contains(t, requireFailure(t, exitFailed, "-dsn", db.NativeDSN, "-sample", "1", writeTempFile(t, "t.json", `[{"id":4,"d":"a"},{"id":5,"d":5}]`)), "cannot hold 5")
}

func TestJSONReaderInvalidInput(t *testing.T) {
	db := chtest.Start(t)
	for _, c := range []struct{ text, flags, expected string }{
		{"{\"a\":1}\n{\"a\":", "", "line 2: the line ends inside"},
		{"{\"a\":1}\n{\"b\":1}", "-sample 1", `line 2: the key "b" is new.* raise -sample`},
		{"{\"a\":1}\n{\"a\":0.5}", "-sample 1", `line 2: field "a" is int64.* -column`},
		{"[\n{\"a\":1},\n\n{\"a\":300}]", "-column a:UInt8", `line 4: column "a": .*out of range`},
		{"{\"a\":1}\n{}", "-column a:UInt8", `(?s)line 2: column "a".* -column "a:Nullable\(UInt8\)"`},
		{"[]", "", "no row with a key"},
	} {
		args := append(strings.Fields(c.flags), "-dsn", db.NativeDSN, "-mode", "replace", writeTempFile(t, "t.json", c.text))
		require.Regexp(t, c.expected, requireFailure(t, exitFailed, args...))
	}
	require.Empty(t, runQuery(t, db, "SHOW TABLES"))
}
