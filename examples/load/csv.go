package main

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxRecordBytes = 4 << 20 // without a limit, an unclosed quote would read the whole input into one field
	readAheadBytes = 16 << 10

	titleHint = "if a title precedes the header, pass -skip with the number of lines before the header"
)

// csvDialect holds the flags for CSV input. A zero value, or a negative skipLines, means that the flag is not set.
type csvDialect struct {
	separator   rune
	skipLines   int
	headerNames []string
	encoding    encoding.Encoding
	valueFormats
}

// csvParser parses CSV text into the column names of the header, and rows with one field for each name.
type csvParser struct {
	csvDialect
	columnNames  []string
	fieldCount   int // named columns, plus the unnamed empty columns that spreadsheets append
	headerLine   int
	recordLine   int // line number at which the latest record starts
	skippedLines int // lines consumed before the csv.Reader was created
	recordBudget *io.LimitedReader
	recordReader *csv.Reader
}

var (
	quotedFieldPattern        = regexp.MustCompile(`"[^"]*"`)
	separatorDirectivePattern = regexp.MustCompile(`^"?sep=(.)"?\s*$`)
	identifierPattern         = regexp.MustCompile(`^[\pL\pM\pN_]+$`)
	numberOrDatePattern       = regexp.MustCompile(`^[-+]?\d[-\d.,:/ TZ]*$`)
)

func readHeader(in io.Reader, d csvDialect) (*csvParser, error) {
	decoder := unicode.BOMOverride(cmp.Or(d.encoding, encoding.Nop).NewDecoder())
	r := &csvParser{csvDialect: d, recordBudget: &io.LimitedReader{R: &lineEndingReader{input: bufio.NewReader(transform.NewReader(in, decoder))}}}
	text := bufio.NewReader(r.recordBudget)
	firstLine, err := r.readFirstLine(text)
	if err != nil {
		return nil, err
	}
	unquoted := quotedFieldPattern.ReplaceAllString(strings.TrimSpace(firstLine), "")
	if r.separator == 0 && len(r.headerNames) != 1 {
		r.separator = detectSeparator(unquoted)
	}
	switch separatorIndex := strings.IndexAny(unquoted, ";\t|"); {
	case strings.ContainsRune(firstLine, 0) || !r.isValidText(firstLine):
		return nil, r.errorf("the input is not text in the expected encoding: pass -encoding, such as windows-1252 or utf-16le. " +
			"Decompress a compressed file, save a workbook as CSV, and pass Parquet or Arrow input as a regular file")
	case strings.Contains(unquoted, "\r"):
		return nil, r.errorf(`some lines end in a carriage return alone, and others do not: convert the line endings, for example with tr '\r' '\n'`)
	case r.separator == 0 && separatorIndex >= 0:
		return nil, r.errorf("the fields seem to be separated by %[1]q: pass -separator %[1]q, or -separator ',' if they are not; %s", unquoted[separatorIndex], titleHint)
	}
	r.recordReader = csv.NewReader(io.MultiReader(strings.NewReader(firstLine), text))
	r.recordReader.Comma, r.recordReader.FieldsPerRecord = cmp.Or(r.separator, ','), -1
	// A header such as "a, b, c" shows that the space belongs to the separator.
	separator := string(r.recordReader.Comma)
	r.recordReader.TrimLeadingSpace = !isBlank(separator) && strings.Contains(unquoted, separator) && strings.Count(unquoted, separator) == strings.Count(unquoted, separator+" ")
	r.columnNames = r.headerNames
	if r.columnNames == nil {
		r.columnNames, err = r.readRecord()
		if errors.Is(err, io.EOF) {
			return nil, r.errorf("there is no header, only empty fields")
		} else if err != nil {
			return nil, fmt.Errorf("%w; %s", err, titleHint)
		}
	}
	r.fieldCount, r.headerLine = len(r.columnNames), r.recordLine
	return r, r.validateColumnNames()
}

// detectSeparator returns the semicolon, tab or | in line if line contains no other separator and no comma. Otherwise it returns 0.
func detectSeparator(line string) rune {
	found := slices.DeleteFunc([]rune(",;\t|"), func(r rune) bool { return !strings.ContainsRune(line, r) })
	if len(found) != 1 || found[0] == ',' {
		return 0
	}
	return found[0]
}

// readFirstLine returns the first line of text after the lines of -skip, blank lines and Excel's "sep=;" directive.
func (r *csvParser) readFirstLine(text *bufio.Reader) (string, error) {
	for ; ; r.skippedLines++ {
		r.recordLine, r.recordBudget.N = r.skippedLines+1, maxRecordBytes+readAheadBytes
		line, err := text.ReadString('\n')
		switch directive := separatorDirectivePattern.FindStringSubmatch(line); {
		case err != nil && !errors.Is(err, io.EOF):
			return "", err
		case line == "" && r.skipLines > 0:
			return "", fmt.Errorf("no line remains after -skip %d", r.skipLines)
		case line == "":
			return "", errors.New("the input is empty")
		case directive != nil:
			r.separator = cmp.Or(r.separator, []rune(directive[1])[0])
		case r.skippedLines >= r.skipLines && !isBlank(line), r.recordBudget.N == 0: // readRecord reports an exhausted budget
			return line, nil
		}
	}
}

func (r *csvParser) validateColumnNames() error {
	for len(r.columnNames) > 1 && isBlank(r.columnNames[len(r.columnNames)-1]) {
		r.columnNames = r.columnNames[:len(r.columnNames)-1]
	}
	hint := fmt.Sprintf("name the columns with -skip %d -header a,b,c", r.recordLine)
	seen := map[string]bool{}
	for i, name := range r.columnNames {
		name = strings.TrimSpace(name)
		switch {
		case name == "":
			return r.errorf("column %d has no name: %s; %s", i+1, hint, titleHint)
		case r.headerNames == nil && r.skipLines < 0 && numberOrDatePattern.MatchString(name):
			return r.errorf("%.40q looks like a value, not a name: pass -header a,b,c if there is no header, or -skip %d if this line is the header; %s", name, r.recordLine-1, titleHint)
		case seen[name]:
			return r.errorf("two columns are named %.40q: %s", name, hint)
		case r.headerNames == nil && r.separator == 0 && len(r.columnNames) == 1 && !identifierPattern.MatchString(name):
			return r.errorf("the header %.40q is one field: pass -separator with the character between fields, or -separator ',' for one column; %s", name, titleHint)
		}
		r.columnNames[i], seen[name] = name, true
	}
	return nil
}

// readRow returns the fields of the next row, or io.EOF. For a record that does not match the header, it returns both the
// fields and an error, and the caller may continue reading.
func (r *csvParser) readRow() ([]string, error) {
	fields, err := r.readRecord()
	switch n := len(r.columnNames); {
	case err != nil:
		return nil, err
	case len(fields) != r.fieldCount:
		return fields, r.errorf("the row has a field count of %d, expected %d: add the missing fields, quote fields that contain %q, or pass another -separator; %s",
			len(fields), r.fieldCount, r.recordReader.Comma, titleHint)
	case !isBlank(fields[n:]...):
		return fields, r.errorf("the row has a value after column %d, the last named column: name all columns, in the file or with -skip and -header; %s", n, titleHint)
	case n > 1 && slices.Equal(fields[:n], r.columnNames):
		return fields, r.errorf("this row repeats the header: remove the row, or pass concatenated files separately with -table; with -header, skip the file's own header with -skip")
	default:
		return fields[:n], nil
	}
}

// readRecord returns the next CSV record that is not blank.
func (r *csvParser) readRecord() ([]string, error) {
	for r.recordBudget.N > 0 {
		r.recordBudget.N = maxRecordBytes + readAheadBytes
		fields, err := r.recordReader.Read()
		parseErr, malformed := errors.AsType[*csv.ParseError](err)
		if malformed {
			r.recordLine = r.skippedLines + parseErr.StartLine
		} else if err == nil {
			line, _ := r.recordReader.FieldPos(0)
			r.recordLine = r.skippedLines + line
		}
		switch {
		case r.recordBudget.N == 0:
		case malformed:
			return nil, r.errorf(`a quote is unclosed or misplaced (detected on line %d): enclose the whole field in quotes, and escape an inner quote as ""; or pass another -separator`,
				r.skippedLines+parseErr.Line)
		case err != nil:
			return nil, err
		case slices.ContainsFunc(fields, func(field string) bool { return !r.isValidText(field) }):
			return nil, r.errorf("the text is not UTF-8, or not in the specified encoding: pass -encoding, such as windows-1252")
		case !isBlank(fields...), r.fieldCount == 1 && slices.Equal(fields, []string{""}): // writers quote the empty field of a single column
			return fields, nil
		}
	}
	return nil, r.errorf("the record is longer than the limit of %d MiB: check for an unclosed quote", maxRecordBytes>>20)
}

// isValidText reports whether text is valid UTF-8. With -encoding, U+FFFD is invalid too, because the decoder substitutes it
// for undecodable bytes.
func (r *csvParser) isValidText(text string) bool {
	return utf8.ValidString(text) && (r.encoding == nil || !strings.ContainsRune(text, utf8.RuneError))
}

func (r *csvParser) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", r.recordLine, fmt.Errorf(format, args...))
}

func isBlank(fields ...string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" })
}
