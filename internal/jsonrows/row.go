package jsonrows

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"
)

// maxDepth includes the row itself, so that a field stays within the sink's nesting limit.
const maxDepth = 64

// Row is a parsed object. It aliases the parsed text and is reused for each row.
type Row struct {
	text    []byte
	nodes   []node
	input   bytes.Buffer
	decoder jsontext.Decoder
}

// node is a key or a value. Its descendants follow it in Row.nodes, up to index next.
type node struct{ start, end, next int32 }

// Parse accepts exactly one object with valid UTF-8 and no duplicate keys.
func (r *Row) Parse(text []byte) error {
	r.text, r.nodes, r.input = text, r.nodes[:0], *bytes.NewBuffer(text)
	r.decoder.Reset(&r.input)
	err := r.readNode(1)
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err != nil && (!utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0):
		return errors.New("this is not UTF-8 text: convert the input to UTF-8, and decompress it if necessary")
	case errors.Is(err, jsontext.ErrDuplicateName) && malformed:
		return fmt.Errorf("the key %.80q occurs twice in one object: remove the duplicate", syntax.JSONPointer.LastToken())
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the line ends inside its object: the line is truncated, or the object spans lines; put each object on one line, or all in one array")
	case malformed:
		return newSyntaxError(syntax)
	case err != nil:
		return err
	case r.getRoot().getKind() != '{':
		return fmt.Errorf("%s is not an object: write each row as {\"name\": value}", r.getRoot())
	case int(r.nodes[0].end) < len(text):
		return fmt.Errorf("%.40q follows the object: put each object on a line of its own without a comma, or all in one array", text[r.nodes[0].end:])
	}
	return nil
}

func newSyntaxError(syntax *jsontext.SyntacticError) error {
	return fmt.Errorf("invalid JSON: %w; correct the syntax (JSON has no comments, trailing commas, single quotes or NaN)", syntax.Err)
}

func (r *Row) readNode(depth int) error {
	kind := r.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		text, err := r.decoder.ReadValue()
		end := int32(r.decoder.InputOffset())
		r.nodes = append(r.nodes, node{end - int32(len(text)), end, int32(len(r.nodes) + 1)})
		return err
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return err
	}
	if depth > maxDepth {
		return fmt.Errorf("the row is nested deeper than the limit of %d levels: flatten the row, or write its inner levels as a string", maxDepth)
	}
	self := len(r.nodes)
	r.nodes = append(r.nodes, node{start: int32(r.decoder.InputOffset()) - 1})
	for next := r.decoder.PeekKind(); next != '}' && next != ']'; next = r.decoder.PeekKind() {
		if err := r.readNode(depth + 1); err != nil {
			return err
		}
	}
	_, err := r.decoder.ReadToken()
	r.nodes[self].end, r.nodes[self].next = int32(r.decoder.InputOffset()), int32(len(r.nodes))
	return err
}

func (r *Row) getRoot() value { return value{r, 0} }

// value refers to a node of a row. The zero value represents a missing key and reads as null.
type value struct {
	row       *Row
	nodeIndex int32
}

func (v value) getRaw() []byte {
	n := v.row.nodes[v.nodeIndex]
	return v.row.text[n.start:n.end]
}

// getKind returns the first character, normalized to '0' for numbers and 't' for booleans.
func (v value) getKind() byte {
	if v.row == nil {
		return 'n'
	}
	switch c := v.row.text[v.row.nodes[v.nodeIndex].start]; c {
	case '{', '[', '"', 'n':
		return c
	case 't', 'f':
		return 't'
	}
	return '0'
}

// getText returns the content of a string, or the compact JSON of any other value, so that indentation has no effect.
func (v value) getText() []byte {
	raw := v.getRaw()
	switch kind := v.getKind(); {
	case kind == '{' || kind == '[':
		raw, _ = jsontext.AppendFormat(nil, raw) // Parse has validated raw
	case kind == '"' && bytes.IndexByte(raw, '\\') >= 0:
		raw, _ = jsontext.AppendUnquote(nil, raw)
	case kind == '"':
		return raw[1 : len(raw)-1]
	}
	return raw
}

func (v value) String() string {
	const maxQuotedBytes = 60
	raw := v.getRaw()
	if len(raw) > maxQuotedBytes {
		raw = append(bytes.ToValidUTF8(raw[:maxQuotedBytes], nil), "…"...)
	}
	return string(bytes.Join(bytes.Fields(raw), []byte(" ")))
}

func (v value) iterateElements() iter.Seq[value] {
	return func(yield func(value) bool) {
		nodes := v.row.nodes
		for i := v.nodeIndex + 1; i < nodes[v.nodeIndex].next; i = nodes[i].next {
			if !yield(value{v.row, i}) {
				return
			}
		}
	}
}

func (v value) iterateMembers() iter.Seq2[value, value] {
	return func(yield func(value, value) bool) {
		nodes := v.row.nodes
		for i := v.nodeIndex + 1; i < nodes[v.nodeIndex].next; i = nodes[i+1].next {
			if !yield(value{v.row, i}, value{v.row, i + 1}) {
				return
			}
		}
	}
}
