package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind is the class of a Token.
type Kind uint8

// The token classes. Syntax that the server never prints is an opaque Symbol, so that an allow-list of symbols excludes it.
const (
	Word   Kind = iota // an unquoted identifier, keyword or number
	Name               // a quoted identifier
	String             // a string literal
	Symbol             // one byte of punctuation, or a whole comment, heredoc or text in curly quotes
)

// Token is a lexical unit of SQL text.
type Token struct {
	Kind       Kind
	Text       string // for a Name or String, the text is unquoted and unescaped
	Start, End int    // byte offsets in the source
}

// Is reports whether t is the Symbol or Word text, ignoring case.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && strings.EqualFold(t.Text, text)
}

// IsOneOf reports whether Is holds for any of texts.
func (t Token) IsOneOf(texts ...string) bool { return slices.ContainsFunc(texts, t.Is) }

// IsOpaque reports whether t is a comment, a heredoc or text in curly quotes.
func (t Token) IsOpaque() bool { return t.Kind == Symbol && len(t.Text) > 1 }

// IsComment reports whether t is a line or block comment.
func (t Token) IsComment() bool { return t.IsOpaque() && strings.ContainsAny(t.Text[:1], "-/#") }

// Tokenize splits sql into tokens, including comments.
func Tokenize(sql string) (tokens []Token, _ error) {
	for offset := 0; ; {
		token, err := ScanToken(sql, offset)
		if err != nil {
			return nil, fmt.Errorf("at byte %d: %w", token.Start, err)
		}
		if token.Start == len(sql) {
			return tokens, nil
		}
		tokens, offset = append(tokens, token), token.End
	}
}

// ErrHexEscape is the only error of ScanToken that the server does not also return.
var ErrHexEscape = errors.New(`\x needs two hex digits`)

var (
	heredocTag         = regexp.MustCompile(`^\$\w*\$`)
	closingCurlyQuotes = map[rune]string{'‘': "’", '“': "”"}
)

// ScanToken returns the first token at or after offset, by the server's rules. At the end of sql, the token is empty.
// With an error, the token ends where scanning can resume.
func ScanToken(sql string, offset int) (token Token, err error) {
	rest := strings.TrimLeftFunc(sql[offset:], isSpace)
	start := len(sql) - len(rest)
	first, length := utf8.DecodeRuneInString(rest)
	token = Token{Kind: Symbol, Start: start}
	switch {
	case rest == "":
	case first == '\'' || first == '"' || first == '`':
		token.Kind = Name
		if first == '\'' {
			token.Kind = String
		}
		token.Text, length, err = decodeQuotedText(rest)
		token.End = start + length
		return token, err
	case isWordRune(first):
		token.Kind, length = Word, len(rest)-len(strings.TrimLeftFunc(rest, isWordRune))
	case slices.Contains([]string{"--", "//", "# ", "#!"}, rest[:min(2, len(rest))]):
		line, _, _ := strings.Cut(rest, "\n")
		length = len(line)
	case strings.HasPrefix(rest, "/*"):
		length, err = measureBlockComment(rest)
	case first >= utf8.RuneSelf:
		if end := strings.Index(rest, closingCurlyQuotes[first]); end >= 0 {
			length = end + len(closingCurlyQuotes[first])
		} else {
			err = fmt.Errorf("the quote %c is not closed", first)
		}
	case first == '$':
		// For the server, a $ within an identifier, or a tag that is not repeated, starts no heredoc.
		previous, _ := utf8.DecodeLastRuneInString(" " + sql[max(start-utf8.UTFMax, 0):start])
		tag := heredocTag.FindString(rest)
		if end := strings.Index(rest[len(tag):], tag); tag != "" && end >= 0 && previous != '$' && !isWordRune(previous) {
			length = end + 2*len(tag)
		}
	}
	token.Text, token.End = rest[:length], start+length
	return token, err
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

func isWordRune(r rune) bool {
	return r == '_' || r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' || r >= utf8.RuneSelf && !isSpace(r) && closingCurlyQuotes[r] == ""
}

// measureBlockComment returns the length of the comment at the start of s. Block comments nest.
func measureBlockComment(s string) (int, error) {
	for i, depth := 0, 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			i, depth = i+1, depth+1
		case "*/":
			if i, depth = i+1, depth-1; depth == 0 {
				return i + 1, nil
			}
		}
	}
	return 1, errors.New("the comment /* is not closed")
}

var escapes = map[byte]string{
	'0': "\x00", 'a': "\a", 'b': "\b", 'e': "\x1b", 'f': "\f", 'n': "\n", 'r': "\r", 't': "\t", 'v': "\v", 'N': "",
	'\\': `\`, '\'': `'`, '"': `"`, '`': "`", '/': "/", '=': "=",
}

// decodeQuotedText decodes the quoted text at the start of s, and returns its length in s.
func decodeQuotedText(s string) (text string, length int, err error) {
	var out strings.Builder
	for i := 1; i < len(s); i++ {
		switch c := s[i]; {
		case c == s[0] && i+1 < len(s) && s[i+1] == c:
			out.WriteByte(c)
			i++
		case c == s[0]:
			return out.String(), i + 1, err
		case strings.HasPrefix(s[i:], `\x`):
			if decoded, parseErr := strconv.ParseUint(s[i+2:min(i+4, len(s))], 16, 8); parseErr != nil {
				err = ErrHexEscape
			} else {
				out.WriteByte(byte(decoded))
				i += 3
			}
		case c == '\\' && i+1 < len(s):
			i++
			if decoded, ok := escapes[s[i]]; ok {
				out.WriteString(decoded)
			} else {
				out.WriteString(s[i-1 : i+1])
			}
		default:
			out.WriteByte(c)
		}
	}
	return "", len(s), fmt.Errorf("the quote %c is not closed", s[0])
}
