package chtype

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// JSONPaths has the path declarations of a JSON type.
type JSONPaths struct {
	Typed        []TypedPath
	SkippedPaths []string // each path also skips its subpaths
	SkipPatterns []string // regular expressions for skipped paths
}

// TypedPath is a dotted path with its declared type.
type TypedPath struct {
	Name string
	Type Type
}

// ParseJSONPaths parses the arguments of a JSON type.
func (t Type) ParseJSONPaths() (paths JSONPaths, err error) {
	tokens, _ := sqltext.Tokenize(t.String())
	args, _ := tokenList(tokens[1:]).splitArguments()
	for _, arg := range args {
		switch {
		case len(arg) < 2:
			return paths, fmt.Errorf("%s: expected a path and its type, found %.40q", t, arg)
		case arg[1].Is("="): // a limit, such as max_dynamic_paths
		case len(arg) == 3 && arg[0].Is("SKIP") && arg[1].Is("REGEXP"):
			paths.SkipPatterns = append(paths.SkipPatterns, arg[2].Text)
		case arg[0].Is("SKIP") && !arg[1].Is("."):
			name, _ := arg[1:].cutPath()
			paths.SkippedPaths = append(paths.SkippedPaths, name)
		default:
			name, rest := arg.cutPath()
			typed, err := parseType(rest)
			if err != nil {
				return paths, fmt.Errorf("%s: path %q: %w", t, name, err)
			}
			paths.Typed = append(paths.Typed, TypedPath{Name: name, Type: typed})
		}
	}
	return paths, nil
}

// cutPath parses the dotted name at the start of tokens.
func (tokens tokenList) cutPath() (name string, rest tokenList) {
	parts := []string{tokens[0].Text}
	for tokens = tokens[1:]; len(tokens) > 1 && tokens[0].Is("."); tokens = tokens[2:] {
		parts = append(parts, tokens[1].Text)
	}
	return strings.Join(parts, "."), tokens
}

// Contains reports whether t or any nested element type has kind.
func (t Type) Contains(kind Kind) bool {
	return t.Kind == kind || slices.ContainsFunc(t.Elems, func(elem Type) bool { return elem.Contains(kind) })
}
