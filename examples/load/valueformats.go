package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// valueFormats describes a file's dates, numbers and NULLs, which the sink would otherwise report as ambiguous.
type valueFormats struct {
	dateLayout  string // dmy, mdy or a layout of package time
	decimalMark string // a key of notations
	nullTexts   []string
}

// numberFormat is a format of numbers. Digit groups are validated, so that 1.5 is never read as 15.
type numberFormat struct {
	pattern    *regexp.Regexp
	normalizer *strings.Replacer
}

func newNumberFormat(mark, group string) numberFormat {
	groups := group + " '’\u00a0\u202f"
	pairs := []string{mark, "."}
	for _, r := range groups {
		pairs = append(pairs, string(r), "")
	}
	pattern := fmt.Sprintf(`^[-+]?(\d*|[1-9]\d{0,2}([%[1]s]\d{2,3})*[%[1]s]\d{3})([%[2]s]\d*)?([eE][-+]?\d+)?$`, groups, mark)
	return numberFormat{regexp.MustCompile(pattern), strings.NewReplacer(pairs...)}
}

var (
	numberFormats         = map[string]numberFormat{"point": newNumberFormat(".", ","), "comma": newNumberFormat(",", ".")}
	ambiguousPointPattern = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}\.\d{3}$`)
	yearLastPattern       = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4})($|[ T])`)
	yearFirstPattern      = regexp.MustCompile(`^\d{4}[-/.]\d\d?[-/.]\d\d?$`)
	dateOrderTemplates    = map[string]string{"dmy": "$3-$2-$1$4", "mdy": "$3-$1-$2$4"}
)

const decimalHint = "pass -decimal point for 1,234.5 or -decimal comma for 1.234,5"

// isNull reports whether field equals a -null value. In a non-nullable String column, every field is text.
func (s valueFormats) isNull(field string, column columnType) bool {
	return slices.Contains(s.nullTexts, strings.TrimSpace(field)) && (column.isNullable() || column.stripWrappers() != "String")
}

// normalizeField converts a date or a number in field to the format that the sink parses. It returns any other text unchanged.
func (s valueFormats) normalizeField(field string, column columnType, separator rune) (string, error) {
	switch {
	case column.isDate() && s.dateLayout != "":
		return s.normalizeDate(strings.TrimSpace(field)), nil
	case column.isNumber():
		// The sink parses 1.000 as 1, but it can mean 1000 in an integer column or a semicolon-separated file.
		return s.normalizeNumber(strings.TrimSpace(field), separator == ';' || column.isInteger())
	}
	return field, nil
}

func (s valueFormats) normalizeDate(text string) string {
	if order, ok := dateOrderTemplates[s.dateLayout]; ok {
		return yearLastPattern.ReplaceAllString(text, order)
	}
	timestamp, err := time.Parse(s.dateLayout, text)
	switch {
	case err != nil:
		return text
	case strings.Contains(s.dateLayout, "07"): // the layout has an offset
		return timestamp.Format(time.RFC3339Nano)
	}
	return timestamp.Format("2006-01-02 15:04:05.999999999")
}

func (s valueFormats) normalizeNumber(text string, pointIsAmbiguous bool) (string, error) {
	switch format, hasFormat := numberFormats[s.decimalMark]; {
	case !hasFormat && pointIsAmbiguous && ambiguousPointPattern.MatchString(text):
		return "", fmt.Errorf("%q is ambiguous: the point can group thousands or mark the decimals; %s", text, decimalHint)
	case !hasFormat || !strings.ContainsAny(text, "0123456789"):
		return text, nil
	case !format.pattern.MatchString(text):
		return "", fmt.Errorf("%.40q is not a number in the format of -decimal %s; correct the value, or %s", text, s.decimalMark, decimalHint)
	default:
		return format.normalizer.Replace(text), nil
	}
}

// buildFlagHint returns a hint that names the flag with which column name could accept text, or "" if no flag applies.
func buildFlagHint(name, text string, column columnType) string {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return fmt.Sprintf("\nThe field is empty or NULL. Unless the key or the mode requires a value, -column %q allows NULL.", name+":"+string(column.addNullable()))
	case !strings.ContainsAny(text, "0123456789"):
		return fmt.Sprintf("\nIf this text means NULL, pass -null '%s'.", formatForTerminal(text))
	case column.isDate() && !yearFirstPattern.MatchString(text):
		return "\nFor other date formats pass -dates dmy, -dates mdy, or a Go layout such as -dates '1/2/06 3:04 PM'. A count of days or seconds is not supported."
	case column.isNumber() && (strings.ContainsAny(text, ", '’\u00a0\u202f") || strings.Count(text, ".") > 1):
		return "\nTo parse this number format, " + decimalHint + "."
	}
	return ""
}

// isValidDateLayout reports whether layout is dmy, mdy or a Go layout with a year, month and day. A layout with a time zone name
// is invalid, because package time parses an unknown name as UTC.
func isValidDateLayout(layout string) bool {
	day := time.Date(2031, 12, 25, 0, 0, 0, 0, time.UTC)
	parsed, err := time.Parse(layout, day.Format(layout))
	return dateOrderTemplates[layout] != "" || err == nil && parsed.Equal(day) && !strings.Contains(layout, "MST")
}
