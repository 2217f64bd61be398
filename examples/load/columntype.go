package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink"
)

// columnType is a ClickHouse type as the server prints it, so equal types are equal text.
type columnType string

// splitWrappers separates the LowCardinality and SimpleAggregateFunction wrappers from t, so that t is prefix + inner + suffix.
func (t columnType) splitWrappers() (prefix, inner, suffix columnType) {
	for inner = t; ; suffix += ")" {
		rest, wrapped := strings.CutPrefix(string(inner), "LowCardinality(")
		if !wrapped && strings.HasPrefix(rest, "SimpleAggregateFunction(") {
			_, rest, wrapped = strings.Cut(rest, ", ")
		}
		if !wrapped {
			return prefix, inner, suffix
		}
		prefix, inner = prefix+inner[:len(inner)-len(rest)], columnType(rest[:len(rest)-1])
	}
}

func (t columnType) isNullable() bool {
	_, inner, _ := t.splitWrappers()
	return strings.HasPrefix(string(inner), "Nullable(")
}

func (t columnType) removeNullable() columnType {
	if !t.isNullable() {
		return t
	}
	prefix, inner, suffix := t.splitWrappers()
	return prefix + inner[len("Nullable("):len(inner)-1] + suffix
}

func (t columnType) addNullable() columnType {
	prefix, inner, suffix := t.removeNullable().splitWrappers()
	return prefix + "Nullable(" + inner + ")" + suffix
}

// stripWrappers returns the type of the values, such as Int8 for LowCardinality(Nullable(Int8)).
func (t columnType) stripWrappers() string {
	_, inner, _ := t.removeNullable().splitWrappers()
	return string(inner)
}

func (t columnType) isDate() bool { return strings.HasPrefix(t.stripWrappers(), "Date") }

func (t columnType) isInteger() bool {
	bits, found := strings.CutPrefix(strings.TrimPrefix(t.stripWrappers(), "U"), "Int")
	return found && !strings.HasPrefix(bits, "erval")
}

func (t columnType) isNumber() bool {
	base := t.stripWrappers()
	return t.isInteger() || strings.HasPrefix(base, "Float") || strings.HasPrefix(base, "Decimal") || base == "BFloat16"
}

// isContainer reports whether t is an Array, Map, Tuple or Nested. These types cannot be Nullable.
func (t columnType) isContainer() bool {
	name, _, _ := strings.Cut(t.stripWrappers(), "(")
	return name == "Array" || name == "Map" || name == "Tuple" || name == "Nested"
}

// isVariant reports whether t is a Variant or Dynamic. These types store the type of each value, and hold NULL without Nullable.
func (t columnType) isVariant() bool {
	name, _, _ := strings.Cut(t.stripWrappers(), "(")
	return name == "Variant" || name == "Dynamic"
}

// validateType returns an error if text is not a ClickHouse type. It uses Table.Validate, so it needs no server.
func validateType(text string) error {
	if text == "" {
		return errors.New("a type name is missing")
	}
	err := chsink.Table{
		Name:    "t",
		Schema:  arrow.NewSchema([]arrow.Field{{Name: "c", Type: arrow.BinaryTypes.String}}, nil),
		Columns: map[string]chsink.Column{"c": {Type: text}},
	}.Validate()
	if err != nil {
		if _, cause, found := strings.Cut(err.Error(), ".Type: "); found { // omit the placeholder names t and c
			return errors.New(cause)
		}
	}
	return err
}

var (
	// typeTokenPattern matches a quoted string, a member name with the space after it, or a word.
	typeTokenPattern = regexp.MustCompile(`'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|\x60(\\.|[^\x60\\])*\x60|[\w.]+(\s+\b)?`)
	// lineBreakPattern matches the line breaks that toTypeName prints in a named Tuple, and that system.columns omits.
	lineBreakPattern = regexp.MustCompile(`\n *`)
)

// canonicalizeType returns the server's canonical form of typeText, which may contain aliases and any letter case.
func canonicalizeType(ctx context.Context, db *sql.DB, typeText string) (columnType, error) {
	const query = "SELECT toTypeName(defaultValueOfTypeName(?))"
	var text string
	err := db.QueryRowContext(ctx, query, typeText).Scan(&text)
	if err != nil { // the sink accepts type names in any letter case, and the server does not
		names, queryErr := queryTypes(ctx, db, "SELECT lower(name), name FROM system.data_type_families")
		if queryErr != nil {
			return "", err
		}
		typeText = typeTokenPattern.ReplaceAllStringFunc(typeText, func(word string) string { return cmp.Or(string(names[strings.ToLower(word)]), word) })
		err = db.QueryRowContext(ctx, query, typeText).Scan(&text)
	}
	return columnType(lineBreakPattern.ReplaceAllString(strings.ReplaceAll(text, ",\n", ", \n"), "")), err
}

// queryTypes runs query, whose rows are a name and a type, and returns the types by name.
func queryTypes(ctx context.Context, db *sql.DB, query string, args ...any) (map[string]columnType, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	types := map[string]columnType{}
	for rows.Next() {
		var name, text string
		if err := rows.Scan(&name, &text); err != nil {
			return nil, err
		}
		types[name] = columnType(text)
	}
	return types, rows.Err()
}
