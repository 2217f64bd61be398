package chtest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/sqltext"
)

func TestSplitScriptBoundaries(t *testing.T) {
	for script, expected := range map[string][]string{
		"":                                    nil,
		" ;; -- a\n/* b */;":                  nil,
		"\uFEFFa;\r\nb\r\nc;\r\n":             {"a", "b\r\nc"},
		`a ';', 'it''s;', '\';', '\\'; b`:     {`a ';', 'it''s;', '\';', '\\'`, "b"},
		"a \"x;\", `y;\\`;`; b":               {"a \"x;\", `y;\\`;`", "b"},
		"a ‘;’ “;”; b":                        {"a ‘;’ “;”", "b"},
		"a -- it's;\nb // ;\n# ;\n#! ;\n; c":  {"a -- it's;\nb", "c"},
		"a /* ; /* ' */ ; */ b /*/;*/; c":     {"a /* ; /* ' */ ; */ b", "c"},
		`a '\x'; b`:                           {`a '\x'`, "b"},
		"a '--', '/*'; b":                     {"a '--', '/*'", "b"},
		"a $$;'$$, $x$ $$; $x$; b":            {"a $$;'$$, $x$ $$; $x$", "b"},
		"a b$x$; c$x$; $y$; d":                {"a b$x$", "c$x$", "$y$", "d"},
		"SELECT 1 FORMAT CSV; b":              {"SELECT 1 FORMAT CSV", "b"},
		"INSERT INTO t VALUES (';\n\n'); b":   {"INSERT INTO t VALUES (';\n\n')", "b"},
		"INSERT INTO t FORMAT Values (1); b":  {"INSERT INTO t FORMAT Values (1)", "b"},
		"INSERT INTO format SELECT 1; b":      {"INSERT INTO format SELECT 1", "b"},
		"INSERT INTO t SELECT format f; b":    {"INSERT INTO t SELECT format f", "b"},
		"INSERT INTO values FORMAT CSV '; b":  {"INSERT INTO values FORMAT CSV '; b"},
		"insert into t format CSV\n';--\n\nb": {"insert into t format CSV\n';--\n", "b"},

		"INSERT INTO t (format) FORMAT TSV\r\na\r\n\t\r\nb;\r\nc":            {"INSERT INTO t (format) FORMAT TSV\na\n\t\nb", "c"},
		"INSERT INTO t FORMAT TSV\na\n\t\t":                                  {"INSERT INTO t FORMAT TSV\na\n"},
		`INSERT INTO t FORMAT JSONEachRow {"a":"\";'"}; b`:                   {`INSERT INTO t FORMAT JSONEachRow {"a":"\";'"}`, "b"},
		"INSERT INTO t SELECT * FROM input('a String') FORMAT CSV\nit's;\nb": {"INSERT INTO t SELECT * FROM input('a String') FORMAT CSV\nit's", "b"},
		"WITH 1 AS x INSERT INTO t SELECT * FROM input() FORMAT TSV\n--;\nb": {"WITH 1 AS x INSERT INTO t SELECT * FROM input() FORMAT TSV\n--", "b"},
		"WITH 1 AS x SELECT x FORMAT CSV; b":                                 {"WITH 1 AS x SELECT x FORMAT CSV", "b"},
	} {
		statements, err := splitScript(script)
		require.NoError(t, err, script)
		var actual []string
		for _, s := range statements {
			actual = append(actual, s.sql)
		}
		assert.Equal(t, expected, actual, script)
	}
}

func TestSplitScriptCountsLines(t *testing.T) {
	statements, err := splitScript("-- a\r\n\r\na '\n'; b;\n/*\n*/ INSERT INTO t FORMAT CSV\n1\n\nc")
	require.NoError(t, err)
	require.Equal(t, []scriptStatement{{"a '\n'", 3}, {"b", 4}, {"INSERT INTO t FORMAT CSV\n1\n", 6}, {"c", 9}}, statements)

	for script, expected := range map[string]string{
		"a;\nb 'c\n\\'": "line 2: the quote ' is not closed",
		"a ‘b":          "line 1: the quote ‘ is not closed",
		"\n\n/* /* */":  "line 3: the comment /* is not closed",
	} {
		_, err := splitScript(script)
		assert.EqualError(t, err, expected)
	}
}

func FuzzSplitScript(f *testing.F) {
	f.Add("a; 'b", "';\n\\")
	f.Add("INSERT INTO t FORMAT JSON \"\\", "$$ /* --")
	f.Fuzz(func(t *testing.T, script, value string) {
		statements, _ := splitScript(script)
		for _, s := range statements {
			require.NotEmpty(t, strings.TrimSpace(s.sql))
		}
		query := "SELECT " + sqltext.QuoteLiteral(value) + " AS " + sqltext.QuoteIdent(value)
		statements, err := splitScript(query + ";" + query)
		require.NoError(t, err)
		require.Equal(t, []scriptStatement{{query, 1}, {query, 1}}, statements)
	})
}
