package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// matchHeader renames the fields of reader to the letter case of liveTypes, or else of flagColumns. It returns an error if a
// match is ambiguous, if the header lacks one of flagColumns, or if the header has no column of the live table.
func matchHeader(reader *csvReader, liveTypes map[string]columnType, flagColumns []string) error {
	newHeaderError := func(problem string, args ...any) error {
		return fmt.Errorf("line %d: the header %.200s %s: correct the header, or name the columns with -skip %[1]d -header a,b,c (without -skip if the line is a data row); %[4]s",
			reader.parser.headerLine, fmt.Sprintf("%q", reader.parser.columnNames), fmt.Sprintf(problem, args...), titleHint)
	}
	names, columns := slices.Clone(reader.parser.columnNames), slices.Sorted(maps.Keys(liveTypes))
	for _, column := range slices.Concat(columns, flagColumns) {
		if slices.Contains(names, column) {
			continue
		}
		equalsIgnoringCase := func(name string) bool { return strings.EqualFold(name, column) }
		isUnmatchedField := func(name string) bool { return equalsIgnoringCase(name) && liveTypes[name] == "" }
		i := slices.IndexFunc(names, isUnmatchedField)
		if i < 0 {
			continue
		}
		isCompetingColumn := func(other string) bool {
			return other != column && equalsIgnoringCase(other) && !slices.Contains(names, other)
		}
		if slices.ContainsFunc(names[i+1:], isUnmatchedField) || slices.ContainsFunc(columns, isCompetingColumn) {
			return newHeaderError("has %q, whose match with column %q is ambiguous because of letter case", names[i], column)
		}
		names[i] = column
	}
	for _, name := range flagColumns {
		if !slices.Contains(names, name) {
			return newHeaderError("lacks %q, which a flag names (use the letter case of the table's column)", name)
		}
	}
	if len(liveTypes) > 0 && !slices.ContainsFunc(names, func(name string) bool { return liveTypes[name] != "" }) {
		return newHeaderError("has none of the table's columns, such as %q", columns[0])
	}
	reader.setFieldNames(names)
	return nil
}
