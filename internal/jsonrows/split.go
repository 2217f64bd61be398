// Package jsonrows implements records.JSON. A [Splitter] splits the input into rows, a [Row] parses one row, a [Sample] infers a schema,
// and a [Builder] builds Arrow batches.
package jsonrows

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	MaxRowBytes     = 16 << 20
	readBufferBytes = 64 << 10
	whitespace      = " \t\r\n"
)

var errRowTooLong = fmt.Errorf("the row is longer than the limit of %d MiB: write one object on each line, or one top-level array of objects", MaxRowBytes>>20)

// Splitter splits input into the texts of its rows. Every error is final, and io.EOF is the normal end.
type Splitter interface {
	// Next returns a row's text, valid until the next call, and the line number of the row's start or of the error.
	Next() (text []byte, line int, err error)
}

// NewSplitter reads up to the first non-space character to detect the input format.
func NewSplitter(r io.Reader) (Splitter, error) {
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), readBufferBytes)
	var counter lineCounter
	for {
		start, err := in.Peek(2)
		switch {
		case err != nil && err != io.EOF: // a read error may wrap io.EOF
			return nil, err
		case len(start) == 0:
			return newLineSplitter(bytes.NewReader(nil), counter), nil
		case len(bytes.Trim(start[:1], whitespace)) == 0:
			counter.countLines(start[:1])
			_, _ = in.Discard(1) // cannot fail after Peek
		case start[0] == '[', string(start) == "{\n", string(start) == "{\r":
			return newValueSplitter(in, counter, start[0] == '['), nil
		default:
			return newLineSplitter(in, counter), nil
		}
	}
}

// lineCounter counts line endings: LF, CRLF and a lone CR.
type lineCounter struct {
	lineEndCount int
	afterCR      bool
}

func (p *lineCounter) countLines(text []byte) {
	for _, c := range text {
		if c == '\r' || c == '\n' && !p.afterCR {
			p.lineEndCount++
		}
		p.afterCR = c == '\r'
	}
}

func (p *lineCounter) getLine() int { return p.lineEndCount + 1 }

// lineSplitter treats each line as a row, so that a malformed row does not affect the next row.
type lineSplitter struct {
	scanner       *bufio.Scanner
	counter       lineCounter
	lineNumber    int
	searchedBytes int // the prefix of the incomplete line that is known to have no line ending
}

func newLineSplitter(in io.Reader, counter lineCounter) *lineSplitter {
	l := &lineSplitter{scanner: bufio.NewScanner(in), counter: counter}
	l.scanner.Buffer(make([]byte, readBufferBytes), MaxRowBytes+1)
	l.scanner.Split(l.splitLine)
	return l
}

func (l *lineSplitter) splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	l.lineNumber = l.counter.getLine()
	i := bytes.IndexAny(data[l.searchedBytes:], "\r\n")
	switch {
	case i >= 0:
		end := l.searchedBytes + i
		l.searchedBytes, l.counter.afterCR = 0, l.counter.afterCR && end == 0
		l.counter.countLines(data[end : end+1])
		return end + 1, data[:end], nil
	case atEOF && len(data) > 0:
		l.searchedBytes = 0
		return len(data), data, l.scanner.Err() // data left by a failed read is not a line
	}
	l.searchedBytes = len(data)
	return 0, nil, nil
}

func (l *lineSplitter) Next() ([]byte, int, error) {
	for l.scanner.Scan() {
		// Concatenated files have a BOM on a later line.
		if text := bytes.Trim(bytes.TrimPrefix(l.scanner.Bytes(), []byte("\ufeff")), whitespace); len(text) > 0 {
			return text, l.lineNumber, nil
		}
	}
	if errors.Is(l.scanner.Err(), bufio.ErrTooLong) {
		return nil, l.lineNumber, errRowTooLong
	}
	return nil, l.lineNumber, cmp.Or(l.scanner.Err(), io.EOF)
}

// valueSplitter splits by JSON syntax, for the elements of an array and for indented objects.
type valueSplitter struct {
	input         io.Reader
	decoder       *jsontext.Decoder
	isArray       bool
	counter       lineCounter
	countedOffset int64        // the input offset that counter has reached
	uncounted     bytes.Buffer // the input that the decoder has read after countedOffset
}

func newValueSplitter(in io.Reader, counter lineCounter, array bool) *valueSplitter {
	v := &valueSplitter{input: in, counter: counter, isArray: array}
	// Row.Parse reports both errors, where they invalidate only one row.
	v.decoder = jsontext.NewDecoder(v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return v
}

// Read supplies the decoder, which reads only while its row is incomplete.
func (v *valueSplitter) Read(p []byte) (int, error) {
	if v.uncounted.Len() > MaxRowBytes+readBufferBytes {
		return 0, errRowTooLong
	}
	n, err := v.input.Read(p[:min(len(p), readBufferBytes)])
	v.uncounted.Write(p[:n])
	return n, err
}

func (v *valueSplitter) findLine(offset int64) int {
	if offset > v.countedOffset {
		v.counter.countLines(v.uncounted.Next(int(offset - v.countedOffset)))
		v.countedOffset = offset
	}
	return v.counter.getLine()
}

// findNextLine returns the line number of the first token after the last row.
func (v *valueSplitter) findNextLine() int {
	return v.findLine(v.countedOffset + int64(v.uncounted.Len()-len(bytes.TrimLeft(v.uncounted.Bytes(), whitespace+","))))
}

func (v *valueSplitter) Next() ([]byte, int, error) {
	if v.isArray && v.countedOffset == 0 {
		if _, err := v.decoder.ReadToken(); err != nil {
			return v.translateError(err)
		}
		v.findLine(v.decoder.InputOffset())
	}
	if v.isArray && v.decoder.PeekKind() == ']' {
		return v.readArrayEnd()
	}
	text, err := v.decoder.ReadValue()
	if err != nil {
		return v.translateError(err)
	}
	end := v.decoder.InputOffset()
	line := v.findLine(end - int64(len(text)))
	v.findLine(end)
	if len(text) > MaxRowBytes {
		return nil, line, errRowTooLong
	}
	return text, line, nil
}

// readArrayEnd consumes the closing bracket, which must end the input.
func (v *valueSplitter) readArrayEnd() ([]byte, int, error) {
	if _, err := v.decoder.ReadToken(); err != nil {
		return v.translateError(err)
	}
	v.findLine(v.decoder.InputOffset())
	_, err := v.decoder.ReadToken()
	if _, malformed := errors.AsType[*jsontext.SyntacticError](err); malformed || err == nil {
		return nil, v.findNextLine(), errors.New("unexpected data follows the array: write one array of objects, or one object on each line")
	}
	return v.translateError(err)
}

func (v *valueSplitter) translateError(err error) ([]byte, int, error) {
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errRowTooLong):
		return nil, v.findNextLine(), errRowTooLong
	case !malformed:
		return nil, v.findNextLine(), err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, v.findNextLine(), errors.New("the input ends inside an object or an array: the input is truncated, or a closing bracket or quote is missing")
	}
	return nil, v.findLine(syntax.ByteOffset), newSyntaxError(syntax)
}
