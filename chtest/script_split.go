package chtest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

type scriptStatement struct {
	sql       string // the statement's text, without the semicolon and the surrounding comments
	startLine int    // one-based
}

// splitScript splits script at the semicolons outside quotes, heredocs, comments and INSERT data, and omits empty statements.
func splitScript(script string) (statements []scriptStatement, _ error) {
	line, lineOffset := 1, 0
	advanceLine := func(offset int) int {
		line, lineOffset = line+strings.Count(script[lineOffset:offset], "\n"), offset
		return line
	}
	for offset := 0; offset < len(script); {
		var statement scriptStatement
		var header insertHeader
		for start := 0; ; {
			token, err := sqltext.ScanToken(script, offset)
			if err != nil && !errors.Is(err, sqltext.ErrHexEscape) {
				return nil, fmt.Errorf("line %d: %w", advanceLine(token.Start), err)
			}
			if offset = token.End; token.Is(";") || token.Start == len(script) {
				break
			}
			if token.IsComment() {
				continue
			}
			if statement.sql == "" {
				start, statement.startLine = token.Start, advanceLine(token.Start)
			}
			statement.sql = script[start:offset]
			if source := strings.ToUpper(script[token.Start:offset]); header.consumeToken(source, token.Kind) {
				offset += measureData(script[offset:], source)
				statement.sql += strings.ReplaceAll(script[token.End:offset], "\r\n", "\n")
				break
			}
		}
		if statement.sql != "" {
			statements = append(statements, statement)
		}
	}
	return statements, nil
}

// insertHeader is the parser state for finding where the data of an INSERT … FORMAT begins.
type insertHeader struct {
	lastToken, secondLastToken string
	bracketDepth               int
	hasNoData                  bool // the statement is not an INSERT, or has VALUES
	hasSelect, readsInput      bool // an INSERT … SELECT has data only if it reads input()
}

// These tokens distinguish the keyword FORMAT from a table or column named format.
var (
	tokensBeforeName = strings.Fields("INTO TABLE FUNCTION . $ AS")
	tokensAfterName  = strings.Fields("VALUES FROM FORMAT AND OR NOT IN IS LIKE ILIKE BETWEEN ASC DESC")
)

// consumeToken takes the next token in upper case, and reports whether it is the format name that precedes the data.
func (h *insertHeader) consumeToken(token string, kind sqltext.Kind) bool {
	if h.hasNoData {
		return false
	}
	isFormatName := h.lastToken == "FORMAT" && h.bracketDepth == 0 && (!h.hasSelect || h.readsInput) && kind == sqltext.Word &&
		!slices.Contains(tokensBeforeName, h.secondLastToken) && !slices.Contains(tokensAfterName, token)
	isKeyword := h.bracketDepth == 0 && !slices.Contains(tokensBeforeName, h.lastToken)
	switch {
	case h.lastToken == "":
		h.hasNoData, h.hasSelect = token != "INSERT" && token != "WITH", token == "WITH"
	case token == "(":
		h.bracketDepth, h.readsInput = h.bracketDepth+1, h.readsInput || h.lastToken == "INPUT"
	case token == ")":
		h.bracketDepth--
	case isKeyword && token == "VALUES":
		h.hasNoData = !h.hasSelect || h.lastToken == "FORMAT"
	case isKeyword && (token == "SELECT" || token == "WITH"):
		h.hasSelect = true
	}
	h.lastToken, h.secondLastToken = token, h.lastToken
	return isFormatName
}

// measureData returns the length of the INSERT data at the start of s. [Database.Exec] documents where data ends.
func measureData(s, format string) int {
	offset, isJSON, isCSV := 0, strings.Contains(format, "JSON"), strings.HasPrefix(format, "CSV")
	for line := range strings.Lines(s) {
		length := len(line)
		if isCSV { // the server trims CSV values, so indentation alone is not a row
			line = strings.TrimRight(line, " \t\r\n")
			if offset > 0 && strings.TrimLeft(line, " \t") == ";" {
				break
			}
		}
		// The last line may be only the indentation of a Go literal's closing quote.
		if offset > 0 && (line == "\n" || line == "\r\n" || strings.Trim(line, " \t") == "") {
			break
		}
		if end := findTerminator(line, isJSON); end >= 0 {
			return offset + end
		}
		offset += length
	}
	return offset
}

// jsonBeforeSemicolon matches a line up to its first semicolon outside a string.
var jsonBeforeSemicolon = regexp.MustCompile(`^(?:[^";]|"(?:[^"\\]|\\.)*")*;`)

// findTerminator returns the index of the semicolon that ends the data in line, or -1.
func findTerminator(line string, isJSON bool) int {
	if isJSON {
		return len(jsonBeforeSemicolon.FindString(line)) - 1
	}
	if data, found := strings.CutSuffix(strings.TrimRight(line, " \r\n"), ";"); found {
		return len(data)
	}
	return -1
}
