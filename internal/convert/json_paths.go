package convert

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/chtype"
)

// The server clamps, rounds or pads the value of a typed path, or fails the block. Each such value is therefore converted here, like text
// for a column of the path's type, and rewritten in a form that the server reads exactly.

// jsonPaths holds the typed and the skipped paths of a JSON type.
type jsonPaths struct {
	typesByPath  map[string]*pathType
	skippedPaths []string
	skipPatterns []*regexp.Regexp
}

// pathType is the type of a typed path, or of an element nested in that type.
type pathType struct {
	chtype.Type // the type without wrappers
	nullable    bool
	elems       []*pathType
	paths       *jsonPaths // set if Kind is JSON
	scalar      *scalarPathConverter
}

// planJSONPaths returns nil if t has no typed or skipped paths.
func (p planner) planJSONPaths(t chtype.Type) (*jsonPaths, error) {
	declared, err := t.ParseJSONPaths()
	if err != nil || len(declared.Typed)+len(declared.SkippedPaths)+len(declared.SkipPatterns) == 0 {
		return nil, err
	}
	paths := &jsonPaths{typesByPath: map[string]*pathType{}, skippedPaths: declared.SkippedPaths}
	for _, pattern := range declared.SkipPatterns {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("SKIP REGEXP: %w", err)
		}
		paths.skipPatterns = append(paths.skipPatterns, compiled)
	}
	for _, path := range declared.Typed {
		paths.typesByPath[path.Name], err = p.planPathType(path.Type)
		if err != nil {
			return nil, fmt.Errorf("path %q: %w", path.Name, err)
		}
	}
	return paths, nil
}

func (p planner) planPathType(declared chtype.Type) (t *pathType, err error) {
	t = &pathType{Type: declared.Base(), nullable: declared.IsNullable()}
	if geo := t.ExpandAliases(); t.Kind == chtype.Other && (geo.Kind == chtype.Array || geo.IsPoint()) {
		t.Type = geo
	}
	switch t.Kind {
	case chtype.Dynamic, chtype.Variant:
		t.nullable = true
	case chtype.Nested:
		t.Type = chtype.Of(chtype.Array, chtype.Type{Kind: chtype.Tuple, MemberNames: t.MemberNames, Elems: t.Elems})
	case chtype.JSON:
		t.paths, err = p.planJSONPaths(t.Type)
	case chtype.Array, chtype.Map, chtype.Tuple:
	default:
		t.scalar, err = p.planScalarPath(t.Type)
	}
	t.elems = make([]*pathType, len(t.Elems))
	for i := 0; i < len(t.Elems) && err == nil; i++ {
		t.elems[i], err = p.planPathType(t.Elems[i])
	}
	return t, err
}

// jsonScope holds the paths of the JSON type being scanned, and the offset in jsonScanner.path at which they start.
type jsonScope struct {
	paths *jsonPaths
	start int
}

func (paths *jsonPaths) newScope(w *jsonScanner) jsonScope {
	return jsonScope{paths, len(w.path) + len(".")}
}

// findPathType returns the type of w.path, or nil, for a value whose first byte is c. A value at a skipped path is an error.
func (s jsonScope) findPathType(w *jsonScanner, c byte) *pathType {
	if s.paths == nil {
		return nil
	}
	path := w.path[s.start:]
	if t := s.paths.typesByPath[string(path)]; t != nil {
		if c == '{' && t.scalar != nil && s.paths.hasTypedDescendant(path) {
			return nil
		}
		return t
	}
	if c != 'n' && s.paths.isSkipped(path) {
		w.reportError(fmt.Sprintf("has a value at %s, which the column's type skips", w.path),
			hint{changeInput, "omit the value"}, hint{changeColumn, "remove the SKIP clause from the type"})
	}
	return nil
}

func (paths *jsonPaths) hasTypedDescendant(path []byte) bool {
	for name := range paths.typesByPath {
		if strings.HasPrefix(name, string(path)+".") {
			return true
		}
	}
	return false
}

func (paths *jsonPaths) isSkipped(path []byte) bool {
	isPathPrefix := func(name string) bool {
		rest, found := bytes.CutPrefix(path, []byte(name))
		return found && (len(rest) == 0 || rest[0] == '.')
	}
	return slices.ContainsFunc(paths.skippedPaths, isPathPrefix) || slices.ContainsFunc(paths.skipPatterns, func(pattern *regexp.Regexp) bool { return pattern.Match(path) })
}

// reportMismatch fails the scan at w.path. cause continues a sentence that starts with the value.
func (w *jsonScanner) reportMismatch(cause string) {
	w.reportError(fmt.Sprintf("has a value at %s that %s", w.path, cause), hintCorrectValue, hint{changeColumn, "change the path's type"})
}

func (w *jsonScanner) scanTyped(t *pathType, depth int) {
	switch c := w.peekToken(); {
	case c == 0:
	case c == 'n':
		if w.readLiteral(); !t.nullable {
			w.reportMismatch("is null, which " + t.String() + " cannot hold")
		}
	case t.scalar != nil:
		w.scanTypedScalar(t, depth)
	case t.Kind == chtype.Dynamic:
		w.scanDynamic(depth)
	case t.Kind == chtype.Variant:
		w.scanVariant(t, depth)
	case t.Kind == chtype.JSON && c == '{':
		w.scanObject(t.paths.newScope(w), w.getPositionID(), depth)
	case t.Kind == chtype.Array && c == '[':
		for w.enterContainer(depth); w.hasNextElement(); {
			w.scanTyped(t.elems[0], depth+1)
		}
	case t.Kind == chtype.Map && c == '{':
		for w.enterContainer(depth); w.hasNextElement(); {
			w.readString()
			w.scanTyped(t.elems[1], depth+1)
		}
	case t.Kind == chtype.Tuple && (c == '[' || c == '{'):
		w.scanTuple(t, depth)
	default:
		w.reportMismatch("is not a valid " + t.String())
	}
}

// scanTuple matches members by name, or by position for an array or an unnamed Tuple.
func (w *jsonScanner) scanTuple(t *pathType, depth int) {
	isObject, isPresent := w.remaining[0] == '{', make([]bool, len(t.elems))
	w.enterContainer(depth)
	for position := 0; w.hasNextElement(); position++ {
		index := position
		if isObject {
			if w.readString(); len(t.MemberNames) > 0 {
				index = slices.Index(t.MemberNames, string(w.lastString))
			}
		}
		if index < 0 || index >= len(isPresent) || isPresent[index] {
			w.reportMismatch("has an unknown or duplicate member for " + t.String())
			return
		}
		isPresent[index] = true
		w.scanTyped(t.elems[index], depth+1)
	}
	for i, elem := range t.elems {
		if !isPresent[i] && (!elem.nullable || !slices.Contains(isPresent, true)) {
			w.reportMismatch("lacks a member of " + t.String())
		}
	}
}

// scanVariant requires that exactly one member type can read the value. The server picks the first type that can, and tries String last.
func (w *jsonScanner) scanVariant(t *pathType, depth int) {
	c, start := w.remaining[0], w.remaining
	numeric := c == '-' || isDigit(c)
	if c == '"' {
		w.readString()
		_, v := parseNumber(w.lastString)
		numeric, w.remaining = v.loss == noLoss, start
	}
	isBool := c == 't' || c == 'f'
	readers := slices.DeleteFunc(slices.Clone(t.elems), func(member *pathType) bool {
		switch member.Kind {
		case chtype.String:
			return c != '"'
		case chtype.Bool:
			return !numeric && !isBool
		case chtype.Int, chtype.UInt, chtype.Float, chtype.Decimal:
			return !numeric
		case chtype.Array:
			return c != '['
		case chtype.Map, chtype.JSON:
			return c != '{'
		case chtype.Tuple:
			return c != '[' && c != '{'
		}
		return !numeric && c != '"'
	})
	if len(readers) != 1 {
		w.reportMismatch("does not match exactly one type of " + t.String())
		return
	}
	w.scanTyped(readers[0], depth)
}
