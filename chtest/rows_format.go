package chtest

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// A query's SETTINGS override the request's, and format settings apply to both input and output. So Rows selects a format whose settings the script does not use.

// rowsFormat is an output format that quotes every string, so that no string is read as NULL.
type rowsFormat struct {
	name      string
	settings  map[string]string // the values that splitRows requires
	nullText  string
	splitRows func(body string) ([][]cell, error)
}

type cell struct {
	text   string
	quoted bool
}

var (
	literalFormat = rowsFormat{name: "CustomSeparatedWithNamesAndTypes", nullText: "NULL", splitRows: splitLiterals, settings: map[string]string{
		"format_custom_escaping_rule": "Quoted", "format_custom_field_delimiter": "\t", "format_custom_row_after_delimiter": "\n",
		"format_custom_row_before_delimiter": "", "format_custom_row_between_delimiter": "",
		"format_custom_result_before_delimiter": "", "format_custom_result_after_delimiter": "",
		"output_format_values_escape_quote_with_quote": "0",
	}}
	csvFormat = rowsFormat{name: "CSVWithNamesAndTypes", nullText: `\N`, splitRows: splitCSV, settings: map[string]string{
		"format_csv_null_representation": `\N`, "bool_true_representation": "true", "bool_false_representation": "false",
		"output_format_csv_crlf_end_of_line": "0", "output_format_csv_serialize_tuple_into_separate_columns": "0",
	}}
)

// chooseFormat returns literalFormat, unless script uses that format's settings, or totals or extremes, which only CSV outputs.
func chooseFormat(script string) (rowsFormat, error) {
	tokens := sqltext.TokenizeQuery(script)
	findName := func(names ...string) string {
		for i, token := range tokens {
			isUsed := i > 0 && tokens[i-1].Is("WITH") || i+1 < len(tokens) && tokens[i+1].Is("=")
			if name := strings.ToLower(token.Text); isUsed && token.Kind != sqltext.String && slices.Contains(names, name) {
				return name
			}
		}
		return ""
	}
	needsCSV := findName(slices.AppendSeq([]string{"totals", "extremes"}, maps.Keys(literalFormat.settings))...)
	if needsCSV == "" {
		return literalFormat, nil
	}
	if setting := findName(slices.Collect(maps.Keys(csvFormat.settings))...); setting != "" {
		return rowsFormat{}, fmt.Errorf("chtest: Rows cannot read a result with both %s and %s; remove one of them, or use Query", needsCSV, setting)
	}
	return csvFormat, nil
}

func (f rowsFormat) buildParams() url.Values {
	params := url.Values{"default_format": {f.name}}
	for name, value := range f.settings {
		params.Set(name, value)
	}
	return params
}

// splitLiterals parses lines of tab-separated SQL literals. Tabs and newlines within a literal are escaped.
func splitLiterals(body string) (lines [][]cell, _ error) {
	for line := range strings.Lines(body) {
		var cells []cell
		for text := range strings.SplitSeq(strings.TrimSuffix(line, "\n"), "\t") {
			c := cell{text: text, quoted: strings.HasPrefix(text, "'")}
			if c.quoted {
				tokens, err := sqltext.Tokenize(text)
				if err != nil || len(tokens) != 1 {
					return nil, fmt.Errorf("%.40q is not a string literal", text)
				}
				c.text = tokens[0].Text
			}
			cells = append(cells, c)
		}
		lines = append(lines, cells)
	}
	return lines, nil
}

// delimiterPattern captures the byte after the first column name, since a query may set format_csv_delimiter.
var delimiterPattern = regexp.MustCompile(`^(?:"[^"]*")+([^"\n])`)

// splitCSV omits the empty lines before totals and extremes. encoding/csv does not report which fields were quoted, and drops carriage returns.
func splitCSV(body string) (lines [][]cell, _ error) {
	delimiter := byte(',')
	if found := delimiterPattern.FindStringSubmatch(body); found != nil {
		delimiter = found[1][0]
	}
	var cells []cell
	start, inQuotes := 0, false
	for i := range len(body) {
		if body[i] == '"' {
			inQuotes = !inQuotes
		}
		if inQuotes || body[i] != delimiter && body[i] != '\n' {
			continue
		}
		c := cell{text: body[start:i], quoted: body[start] == '"'}
		if c.quoted {
			c.text = strings.ReplaceAll(c.text[1:len(c.text)-1], `""`, `"`)
		}
		if i > start {
			cells = append(cells, c)
		}
		if start = i + 1; body[i] == '\n' && cells != nil {
			lines, cells = append(lines, cells), nil
		}
	}
	if start < len(body) || cells != nil {
		return nil, errors.New("the response ends within a row")
	}
	return lines, nil
}
