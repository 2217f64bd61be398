package chtest

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Rows runs a query, or a script as [Database.Exec] does, and returns the last statement's rows. Their values have
// the default types of Go constants, so they equal a literal such as [][]any{{1, "a", nil}, {2, "b", 0.5}}:
//
//   - NULL is nil, and a Bool is a bool.
//   - An integer of any type is an int. If it does not fit, it is an int64, a uint64 or else a string of its digits.
//   - A float is the float64 that it prints as. NaN, which equals nothing, is the string "nan".
//   - A String or FixedString is a string of its bytes.
//   - Any other value is the server's text: "1.5" for a Decimal, "2026-01-31" for a Date, "['a',NULL]" for an Array.
//
// Without rows the result is empty, and not nil. The statement must have no FORMAT.
func (d *Database) Rows(ctx context.Context, sql string) ([][]any, error) {
	format, err := chooseFormat(sql)
	if err != nil {
		return nil, err
	}
	result, err := d.runScript(ctx, sql, format.buildParams())
	if err != nil {
		return nil, err
	}
	if result.format != "" && result.format != format.name {
		return nil, fmt.Errorf("chtest: Rows cannot read FORMAT %s; remove the FORMAT clause, or use Query", result.format)
	}
	rows, err := format.parseRows(result.body)
	if err != nil {
		return nil, fmt.Errorf("chtest: read the rows: %w", err)
	}
	return rows, nil
}

func (f rowsFormat) parseRows(body string) ([][]any, error) {
	lines, err := f.splitRows(body)
	if err != nil || len(lines) < 2 {
		return [][]any{}, err
	}
	var types []string
	for _, c := range lines[1] { // the first line has the names
		types = append(types, baseTypePattern.FindStringSubmatch(c.text)[1])
	}
	rows := [][]any{}
	for _, cells := range lines[2:] {
		if len(cells) != len(types) {
			return nil, fmt.Errorf("row %d has %d values for %d columns", len(rows), len(cells), len(types))
		}
		row := make([]any, len(cells))
		for i, c := range cells {
			if c.quoted || c.text != f.nullText {
				row[i] = c.parseValue(types[i])
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

var (
	// baseTypePattern captures a type's name inside the wrappers that do not affect the output format.
	baseTypePattern    = regexp.MustCompile(`^(?:(?:LowCardinality|Nullable)\(|SimpleAggregateFunction\([^,]*, )*(\w*)`)
	integerTypePattern = regexp.MustCompile(`^U?Int\d+$`)
)

func (c cell) parseValue(typeName string) any {
	switch {
	case typeName == "Bool":
		return c.text == "true"
	case integerTypePattern.MatchString(typeName):
		return parseInteger(c.text)
	case strings.Contains(typeName, "Float"):
		if f, err := strconv.ParseFloat(c.text, 64); err == nil && !math.IsNaN(f) {
			return f
		}
		return strings.TrimPrefix(c.text, "-")
	}
	return c.text
}

func parseInteger(digits string) any {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil { // this case occurs only if int has 32 bits
		return n
	}
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
		return n
	}
	return digits
}
