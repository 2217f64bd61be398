package sqltext

import "strings"

// TokenizeQuery splits a user's query into tokens. It omits comments, decodes heredocs and curly quotes, and leaves syntax errors to the server.
func TokenizeQuery(query string) (tokens []Token) {
	for token, _ := ScanToken(query, 0); token.Start < len(query); token, _ = ScanToken(query, token.End) {
		switch text := token.Text; {
		case token.IsComment():
			continue
		case !token.IsOpaque():
		case text[0] == '$':
			tag := heredocTag.FindString(text)
			token.Kind, token.Text = String, text[len(tag):len(text)-len(tag)]
		case strings.HasPrefix(text, "‘"):
			token.Kind, token.Text = String, strings.TrimSuffix(strings.TrimPrefix(text, "‘"), "’")
		default:
			token.Kind, token.Text = Name, strings.TrimSuffix(strings.TrimPrefix(text, "“"), "”")
		}
		tokens = append(tokens, token)
	}
	return tokens
}

// TrimSemicolons truncates query before its trailing semicolons.
func TrimSemicolons(query string) string {
	for tokens := TokenizeQuery(query); len(tokens) > 0 && tokens[len(tokens)-1].Is(";"); tokens = tokens[:len(tokens)-1] {
		query = query[:tokens[len(tokens)-1].Start]
	}
	return query
}

// FormatSubquery returns a user's query in parentheses. The newline ends a trailing line comment.
func FormatSubquery(query string) string {
	return "(\n" + TrimSemicolons(strings.TrimPrefix(query, "\ufeff")) + "\n)"
}
