package chtest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExecQuotesCommentsAndData(t *testing.T) {
	db := Start(t)
	script := "\uFEFF" + `-- it's a fixture;
CREATE TABLE "a;b" (id Int8, s String) ORDER BY id; /* one; /* two; */ three; */
INSERT INTO "a;b" VALUES (1, 'x;''y'), -- the first;
	(2, '\';--'); # it's done;
INSERT INTO "a;b" SELECT 3, $tag$;'$$;$tag$ // it's a heredoc;
;;
INSERT INTO "a;b" FORMAT CSV
4,it's; -- data
5,"/*"

INSERT INTO "a;b" FORMAT TSV
6	tab;
INSERT INTO "a;b" FORMAT JSONEachRow {"id": 7, "s": "\";"}; INSERT INTO "a;b" SELECT 8, ‘;’;
INSERT INTO "a;b" SELECT 9, upper(s) FROM input('s String') FORMAT TSV
it's
	`
	for _, newline := range []string{"\n", "\r\n"} {
		require.NoError(t, db.Exec(t.Context(), strings.ReplaceAll(script, "\n", newline)))
		require.Equal(t, [][]any{{1, "x;'y"}, {2, "';--"}, {3, ";'$$;"}, {4, "it's; -- data"}, {5, "/*"}, {6, "tab"}, {7, `";`}, {8, ";"}, {9, "IT'S"}},
			mustReadRows(t, db, `SELECT * FROM "a;b" ORDER BY id`))
		require.NoError(t, db.Exec(t.Context(), `DROP TABLE "a;b"`))
	}
	require.NoError(t, db.Exec(t.Context(), "-- nothing"))
}

func TestExecUsesOneSession(t *testing.T) {
	db := Start(t)
	const state = "SELECT currentDatabase(), getSetting('max_block_size') = 7"
	require.Equal(t, [][]any{{db.Name, 1}}, mustReadRows(t, db, "SET max_block_size = 7;"+strings.Repeat("SELECT 1;", 20)+state))
	require.Equal(t, [][]any{{"system", 0}}, mustReadRows(t, db, "USE system;"+state))
	require.Equal(t, [][]any{{5}}, mustReadRows(t, db, "CREATE TEMPORARY TABLE tmp AS SELECT 5 AS a; SELECT a FROM tmp;"))
	require.Equal(t, [][]any{{db.Name, 0}}, mustReadRows(t, db, state))
	require.ErrorContains(t, db.Exec(t.Context(), "SELECT 1; SELECT a FROM tmp"), "UNKNOWN_TABLE")
}

func TestExecIndentedCSV(t *testing.T) {
	db := Start(t)
	for _, end := range []string{"\n\t;\n", "\r\n  ; \r\n", "\n\t\n", ";\t\n"} {
		script := "CREATE TEMPORARY TABLE t (s String);\n\tINSERT INTO t FORMAT CSV\n\ta\n\tb" + end + "\tSELECT s FROM t"
		require.Equal(t, [][]any{{"a"}, {"b"}}, mustReadRows(t, db, script), "%q", end)
	}
}

// Progress headers make the server send status 200 before it knows the outcome.
func TestExecErrorAfterStatus200(t *testing.T) {
	err := Start(t).Exec(t.Context(), `SET send_progress_in_http_headers = 1, http_headers_progress_interval_ms = 1, max_block_size = 1;
		SELECT throwIf(number = 9) + sleepEachRow(0.02) FROM numbers(10)`)
	require.ErrorContains(t, err, "FUNCTION_THROW_IF_VALUE_IS_NON_ZERO")
}

func TestExecStopsAtFirstError(t *testing.T) {
	db := Start(t)
	err := db.Exec(t.Context(), "CREATE VIEW a AS SELECT 1;\n\n-- next\nSELECT *\n  FROM absent;\nCREATE VIEW b AS SELECT 1")
	require.ErrorContains(t, err, "chtest: statement 2, on line 4 (SELECT * FROM absent): ")
	require.ErrorContains(t, err, "UNKNOWN_TABLE")
	require.ErrorContains(t, db.Exec(t.Context(), strings.Repeat("é", 100)), "("+strings.Repeat("é", 60)+"…)")
	require.EqualError(t, db.Exec(t.Context(), "CREATE VIEW c AS SELECT 1;\nSELECT 'open"), "chtest: line 2: the quote ' is not closed")
	require.Equal(t, "a", mustQuery(t, db, "SHOW TABLES"))
}
