package main

import (
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

var (
	// textParsedTypePattern matches the types that the sink parses from text, which is a JSON string or the digits of a JSON number.
	textParsedTypePattern = regexp.MustCompile(`^(String|FixedString|JSON|Bool|U?Int\d|B?Float|Decimal|Date|Time|UUID|IPv|Enum)`)
	// namedMemberPattern matches a Tuple member and its type. A name with escapes does not match, so the type of its Tuple is inferred.
	namedMemberPattern = regexp.MustCompile(`^(?:(\w+)|\x60([^\x60\\]+)\x60) (.+)$`)
	// typeDelimiterPattern matches a quoted string, a parenthesis or a comma.
	typeDelimiterPattern = regexp.MustCompile(`'(\\.|[^'\\])*'|\x60(\\.|[^\x60\\])*\x60|[(),]`)
)

// mapToArrowType returns the Arrow type into which JSON is read for column, or nil if the type must be inferred from the sample.
// Scalars are read as strings, which the sink converts exactly.
func mapToArrowType(column columnType) arrow.DataType {
	name, _, _ := strings.Cut(column.stripWrappers(), "(")
	args := splitTypeArguments(column.stripWrappers())
	switch {
	case textParsedTypePattern.MatchString(name):
		return arrow.BinaryTypes.String
	case column.isVariant():
		return arrow.DenseUnionOf(nil, nil) // the sample adds a member for each kind of value
	case name == "Array" && len(args) == 1:
		if element := mapToArrowType(columnType(args[0])); element != nil {
			return arrow.ListOf(element)
		}
	case name == "Map" && len(args) == 2:
		if item := mapToArrowType(columnType(args[1])); item != nil {
			return arrow.MapOf(arrow.BinaryTypes.String, item)
		}
	case name == "Tuple":
		return mapTupleToStruct(args)
	}
	return nil
}

func mapTupleToStruct(members []string) arrow.DataType {
	var fields []arrow.Field
	for _, member := range members {
		parts := namedMemberPattern.FindStringSubmatch(member)
		if parts == nil {
			return nil
		}
		field := arrow.Field{Name: parts[1] + parts[2], Type: mapToArrowType(columnType(parts[3])), Nullable: true}
		if field.Type == nil {
			return nil
		}
		fields = append(fields, field)
	}
	return arrow.StructOf(fields...)
}

// splitTypeArguments returns the comma-separated arguments in the outermost parentheses of text.
func splitTypeArguments(text string) (args []string) {
	depth, start := 0, 0
	for _, match := range typeDelimiterPattern.FindAllStringIndex(text, -1) {
		delimiter := text[match[0]]
		if depth == 1 && (delimiter == ',' || delimiter == ')') {
			args = append(args, strings.TrimSpace(text[start:match[0]]))
		}
		switch delimiter {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 1 && (delimiter == ',' || delimiter == '(') {
			start = match[1]
		}
	}
	return args
}
