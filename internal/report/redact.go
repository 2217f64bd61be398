package report

// A returned error keeps the server's message, which can quote the statement, a URL or a proxy's page.
// So passwords are removed from it: those that a statement is known to contain, and those that a pattern finds.

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/chsink/chsink/internal/sqltext"
)

const secretName = `[\w.-]*(?:password|passwd|pwd|secret|token|signature|sig|key|credential|auth|authorization)`

var (
	urlPassword     = regexp.MustCompile(`(://[^\s/:]*:)[^\s/]+@`)
	secretParameter = regexp.MustCompile(`(?i)([?&;]\s?` + secretName + `=)([^&;\s'"]+)`)
	// literalPassword matches the password of one whole URL, which can have any character.
	literalPassword = regexp.MustCompile(`(?s)://[^/:]*:(.+)@`)
	secretArgument  = regexp.MustCompile(`(?i)^` + secretName + `$`)
	formatName      = regexp.MustCompile(`^(auto|CSV|TSV|TabSeparated|JSON|Parquet|ORC|Avro|Arrow|Native|RowBinary)[A-Za-z]*$`)
)

// secretIndexes has the indexes of the arguments that can be a password or key, by function family. A Cluster variant shifts them by one.
var secretIndexes = []struct {
	functions *regexp.Regexp
	indexes   []int
}{
	{regexp.MustCompile(`(?i)^(mysql|postgresql|mongodb|redis)$`), []int{4}},
	{regexp.MustCompile(`(?i)^remote(Secure)?$`), []int{3, 4}},
	{regexp.MustCompile(`(?i)azure`), []int{4}},
	{regexp.MustCompile(`(?i)^(s3|gcs|oss|cosn|iceberg|deltaLake|hudi|paimon)(S3)?(Cluster)?$`), []int{2, 3}},
	{regexp.MustCompile(`(?i)^(ytsaurus|(try)?(aes_)?(en|de)crypt(_mysql)?|hmac)$`), []int{2}},
	{regexp.MustCompile(`(?i)^arrowFlight$`), []int{3}},
}

// findSecretIndexes returns nil for a function that takes no secret.
func findSecretIndexes(function string) (indexes []int) {
	for _, family := range secretIndexes {
		if family.functions.MatchString(function) {
			indexes = slices.Clone(family.indexes)
			break
		}
	}
	if strings.HasSuffix(strings.ToLower(function), "cluster") {
		for i := range indexes {
			indexes[i]++
		}
	}
	return indexes
}

func FindPasswords(sql string) (passwords []string) {
	type call struct {
		function      string
		argumentIndex int
		argumentStart int // a token index
	}
	tokens := sqltext.TokenizeQuery(sql)
	var calls []call
	for i, t := range tokens {
		if t.Kind == sqltext.String {
			passwords = append(passwords, findURLPasswords(t.Text)...)
		}
		if len(calls) > 0 && (t.Is(",") || t.DepthChange() < 0) {
			c := &calls[len(calls)-1]
			passwords = append(passwords, findArgumentPasswords(sql, c.function, c.argumentIndex, tokens[c.argumentStart:i])...)
			c.argumentIndex, c.argumentStart = c.argumentIndex+1, i+1
		}
		if t.DepthChange() > 0 {
			calls = append(calls, call{function: tokens[max(i-1, 0)].Text, argumentStart: i + 1})
		} else if t.DepthChange() < 0 && len(calls) > 0 {
			calls = calls[:len(calls)-1]
		}
	}
	return passwords
}

func findURLPasswords(literal string) (passwords []string) {
	if match := literalPassword.FindStringSubmatch(literal); match != nil {
		// The server splits a URL at these characters, and can quote one part as a bad host or port.
		passwords = append(strings.FieldsFunc(match[1], func(r rune) bool { return strings.ContainsRune("/?#@:", r) }), match[1])
	}
	for _, match := range secretParameter.FindAllStringSubmatch(";"+literal, -1) {
		passwords = append(passwords, match[2])
	}
	return passwords
}

func findArgumentPasswords(sql, function string, index int, argument []sqltext.Token) (passwords []string) {
	if len(argument) > 2 && argument[1].Is("=") { // a named argument, or a header
		if !secretArgument.MatchString(argument[0].Text) && !strings.EqualFold(function, "headers") {
			return nil
		}
		if argument = argument[2:]; strings.EqualFold(function, "headers") { // "Bearer <token>"
			if _, token, found := strings.Cut(argument[0].Text, " "); found {
				passwords = append(passwords, token)
			}
		}
	} else if len(argument) == 0 || !slices.Contains(findSecretIndexes(function), index) || formatName.MatchString(argument[0].Text) {
		return nil
	}
	for _, t := range argument {
		if t.Kind == sqltext.String || len(argument) == 1 {
			passwords = append(passwords, t.Text)
		}
	}
	return passwords
}

var functionCall = regexp.MustCompile(`(\w+)\s*\(`)

// MayHavePassword reports whether a statement can contain a password, even if its quotes or brackets are unbalanced.
func MayHavePassword(sql string) bool {
	return strings.Contains(sql, "://") || len(FindPasswords(sql)) > 0 ||
		slices.ContainsFunc(functionCall.FindAllStringSubmatch(sql, -1), func(match []string) bool { return findSecretIndexes(match[1]) != nil })
}

// RedactPasswords removes the given passwords from message, and the password and secret parameters of any URL.
func RedactPasswords(message string, passwords []string) string {
	var spellings []string
	for _, password := range passwords {
		quoted := sqltext.QuoteLiteral(password)
		decoded, _ := url.PathUnescape(password)
		spellings = append(spellings, password, quoted[1:len(quoted)-1], strings.ReplaceAll(password, "'", "''"), decoded, url.QueryEscape(password), url.PathEscape(password))
	}
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, spelling := range slices.Compact(spellings) {
		message = redactOccurrences(message, spelling)
	}
	return secretParameter.ReplaceAllString(redactURLPasswords(message), "${1}"+redacted)
}

func redactURLPasswords(message string) string {
	return urlPassword.ReplaceAllString(message, "${1}"+redacted+"@")
}

// minDistinctLength is the length from which a password is unlikely to be part of another word by chance.
const minDistinctLength = 6

// redactOccurrences also removes a prefix of password at the end of a truncated message.
func redactOccurrences(message, password string) string {
	if password == "" {
		return message
	}
	var out strings.Builder
	copied := 0
	for start := 0; start < len(message); start++ {
		rest := message[start:]
		end := start + min(len(password), len(rest))
		isWholeWord := !isAlphanumeric(message, start-1) && !isAlphanumeric(message, end)
		if strings.HasPrefix(rest, password) && (isWholeWord || len(password) >= minDistinctLength) || len(rest) > 2 && strings.HasPrefix(password, rest) && isWholeWord {
			out.WriteString(message[copied:start] + redacted)
			copied, start = end, end-1
		}
	}
	return out.String() + message[copied:]
}

func isAlphanumeric(text string, index int) bool {
	return index >= 0 && index < len(text) && (text[index]-'0' <= 9 || text[index]|0x20-'a' <= 'z'-'a')
}

// RedactStatement returns a DDL statement for the log, with ? for each string and number. It ends before a query, a
// condition or any syntax outside its allow-list, since the lexer cannot find every value in a caller's SQL.
func RedactStatement(sql string) string {
	tokens, err := sqltext.Tokenize(sql)
	if err != nil {
		verb, _, _ := strings.Cut(sql, " ")
		return verb + " " + redacted
	}
	var out strings.Builder
	end := 0
	for _, t := range tokens {
		out.WriteString(sql[end:t.Start])
		end = t.End
		switch {
		case t.Kind == sqltext.String, t.Kind == sqltext.Word && unicode.IsDigit(rune(t.Text[0])):
			out.WriteByte('?')
		case t.Is("SELECT"), t.Is("WHERE"),
			t.Kind == sqltext.Symbol && !strings.Contains("()[],.=+*%<>", t.Text),
			t.Kind == sqltext.Word && strings.ContainsFunc(t.Text, func(r rune) bool { return r > unicode.MaxASCII }):
			return out.String() + redacted
		default:
			out.WriteString(sql[t.Start:t.End])
		}
	}
	return out.String()
}
