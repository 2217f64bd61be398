package sqltext_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/sqltext"
)

func FuzzCheckExpression(f *testing.F) {
	for _, seed := range []string{
		"id", "(a, b DESC)", "tuple()", "toYYYYMM(`a,b`), \"c\"", `'it''s \x41\\'`, "a) SETTINGS x = (1", "a -- b", "[1, (2]), 3", "a,,b,",
		"at + INTERVAL 1 DAY RECOMPRESS CODEC(ZSTD)", "`open", `'\x'`, "/* /* */ , */ a", "$x$,$x$, ‘,’",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := sqltext.Tokenize(text)
		require.LessOrEqual(t, len(sqltext.TokenizeQuery(text)), len(text))
		end := 0
		for _, token := range tokens {
			require.Less(t, token.Start, token.End)
			require.Empty(t, strings.TrimSpace(strings.ReplaceAll(text[end:token.Start], "\ufeff", "")), "only spaces lie between tokens")
			end = token.End
		}
		for _, item := range sqltext.SplitList(text) {
			require.Contains(t, text, item)
			_, itemErr := sqltext.Tokenize(item)
			require.Equal(t, err == nil, itemErr == nil, "no item ends within a quote")
		}
		require.True(t, sqltext.EqualExpressions(text, text))
		if name, ok := sqltext.ParseColumnName(text); ok {
			require.True(t, len(tokens) > 1 || tokens[0].Text == name)
		}
		if sqltext.CheckExpression(text) == nil {
			require.Equal(t, []string{"f(" + text + ")", "next"}, sqltext.SplitList("f("+text+"), next"), "the expression does not affect the enclosing list")
		}
	})
}

func FuzzQuoteRoundTrip(f *testing.F) {
	for _, seed := range []string{"", "a,b", "`", `end\`, "'; --", "\x00\n\xff", `\x41`, "DESC"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for kind, quoted := range map[sqltext.Kind]string{sqltext.Name: sqltext.QuoteIdent(text), sqltext.String: sqltext.QuoteLiteral(text)} {
			tokens, err := sqltext.Tokenize(quoted)
			require.NoError(t, err)
			require.Equal(t, []sqltext.Token{{Kind: kind, Text: text, End: len(quoted)}}, tokens)
			require.NoError(t, sqltext.CheckExpression(quoted))
			require.Equal(t, []string{quoted, quoted}, sqltext.SplitList("("+quoted+", "+quoted+")"))
		}
		name, ok := sqltext.ParseColumnName(sqltext.QuoteIdent(text) + " DESC")
		require.True(t, ok)
		require.Equal(t, text, name)
	})
}
