package sqltext

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// formatTokens prefixes each token's text with the initial of its kind: word, name, string, or y for symbol.
func formatTokens(tokens []Token) (texts []string) {
	for _, t := range tokens {
		texts = append(texts, "wnsy"[t.Kind:t.Kind+1]+":"+t.Text)
	}
	return texts
}

func requireTokens(t *testing.T, sql string, expected ...string) {
	t.Helper()
	tokens, err := Tokenize(sql)
	require.NoError(t, err, sql)
	require.Equal(t, expected, formatTokens(tokens), sql)
}

func TestTokensQuotes(t *testing.T) {
	requireTokens(t, "größe.`a``b`=\"c\"'it''s\\x41\\n\\%--'", "w:größe", "y:.", "n:a`b", "y:=", "n:c", "s:it'sA\n\\%--")
}

func TestTokensUnicodeSpace(t *testing.T) {
	requireTokens(t, "\ufeffa\u00a0b\u00a0$$c$$", "w:a", "w:b", "y:$$c$$")
}

func TestTokensLineComment(t *testing.T) {
	requireTokens(t, "a -- \"b\n# b\n#!c\n#d //", "w:a", "y:-- \"b", "y:# b", "y:#!c", "y:#", "w:d", "y://")
}

func TestTokensNestedComment(t *testing.T) {
	requireTokens(t, "a/* /* ` */ */b/*/;*/c", "w:a", "y:/* /* ` */ */", "w:b", "y:/*/;*/", "w:c")
}

func TestTokensHeredoc(t *testing.T) {
	requireTokens(t, "$$'$$ $x$ $$ $x$", "y:$$'$$", "y:$x$ $$ $x$")
	requireTokens(t, "a$$ b$$ $y$", "w:a", "y:$", "y:$", "w:b", "y:$", "y:$", "y:$", "w:y", "y:$")
}

func TestTokensCurlyQuotes(t *testing.T) {
	requireTokens(t, "a‘')’“b”", "w:a", "y:‘')’", "y:“b”")
}

func TestTokensErrors(t *testing.T) {
	for sql, expected := range map[string]string{
		`a 'b\'`: "at byte 2: the quote ' is not closed", "“a": "at byte 0: the quote “ is not closed",
		"/* /* */": "at byte 0: the comment /* is not closed", `'\xZ'`: `at byte 0: \x needs two hex digits`,
	} {
		_, err := Tokenize(sql)
		assert.EqualError(t, err, expected)
	}
}

func TestQueryTokensDecodesOpaqueTokens(t *testing.T) {
	require.Equal(t, []string{"s:a$", "s:", "s:b", "n:c", "s:--"}, formatTokens(TokenizeQuery("$x$a$$x$ $$$$ /* /* */ */ ‘b’ “c” '--' -- d")))
}

func TestQueryTokensResumesAfterUnclosedComment(t *testing.T) {
	require.Equal(t, []string{"w:a", "y:/", "y:*", "s:b"}, formatTokens(TokenizeQuery("a /* 'b'")))
}

func TestSubqueryTrailingSemicolon(t *testing.T) {
	for query, expected := range map[string]string{
		"\ufeffa; ; -- b": "a", "a $$'$$; /* /* */ ' */": "a $$'$$", "a ‘;’": "a ‘;’", "a -- ;": "a -- ;", "a ';": "a ';",
	} {
		assert.Equal(t, "(\n"+expected+"\n)", FormatSubquery(query))
	}
}

func TestCheckExpressionOpaqueTokens(t *testing.T) {
	require.NoError(t, CheckExpression("f(‘)’)"))
	for _, expr := range []string{"a -- b", "a /* b */", "a # b", "$$a$$", "a$b", "‘a’ SETTINGS b = 1", "‘'’) SETTINGS b = (‘'’"} {
		assert.Error(t, CheckExpression(expr), expr)
	}
}
