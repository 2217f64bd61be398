//go:build linux || darwin

package older

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"

	"github.com/ClickHouse/ch-go/compress"
	"github.com/andybalholm/brotli"

	"github.com/chsink/chsink/internal/sqltext"
)

// heredocPattern matches the literal with the sink's codec probe, whose bytes cannot be tokenized.
var heredocPattern = regexp.MustCompile(`(?s)\$sample\$.*\$sample\$`)

// readStatement concatenates the parameter query and the body. For an INSERT … FORMAT Native, sql ends before FORMAT and block is not
// nil.
func (f *frontend) readStatement(r *http.Request) (sql string, block []byte, err error) {
	text, err := readBody(r)
	if err != nil {
		return "", nil, newException(codeCannotReadAllData, "cannot read the body: %v", err)
	}
	if r.URL.Query().Get("decompress") == "1" {
		if text, err = f.decompressFrames(text); err != nil {
			return "", nil, err
		}
	}
	if start := r.URL.Query().Get("query"); start != "" {
		text = append([]byte(start+"\n"), text...)
	}
	if bytes.HasPrefix(text, []byte("INSERT ")) {
		if head, data, found := cutUnquoted(text, "FORMAT Native\n"); found {
			return head, data, nil
		}
	}
	sql = string(text)
	tokens := sqltext.TokenizeQuery(sqltext.TrimSemicolons(heredocPattern.ReplaceAllString(sql, "''")))
	if slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.Is(";") }) { // the library would run every statement
		return "", nil, newException(codeSyntaxError, "Syntax error (Multi-statements are not allowed). (SYNTAX_ERROR)")
	}
	return sql, nil, nil
}

// cutUnquoted is bytes.Cut at the first separator that is outside quotes.
func cutUnquoted(text []byte, separator string) (before string, after []byte, found bool) {
	for after = text; ; {
		if _, after, found = bytes.Cut(after, []byte(separator)); !found {
			return "", nil, false
		}
		before = string(text[:len(text)-len(after)-len(separator)])
		if _, err := sqltext.Tokenize(before); err == nil {
			return before, after, true
		}
	}
}

func readBody(r *http.Request) (body []byte, err error) {
	var reader io.Reader = r.Body
	switch r.Header.Get("Content-Encoding") {
	case "gzip":
		reader, err = gzip.NewReader(reader)
	case "deflate":
		reader, err = zlib.NewReader(reader)
	case "br":
		reader = brotli.NewReader(reader)
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// decompressFrames decodes LZ4 and ZSTD itself, and other codecs with the engine, which is slower.
func (f *frontend) decompressFrames(frames []byte) ([]byte, error) {
	const methodOffset, lz4, zstd = 16, 0x82, 0x90
	if len(frames) > methodOffset && frames[methodOffset] != lz4 && frames[methodOffset] != zstd {
		return f.engine.decodeFrames(frames)
	}
	body, err := io.ReadAll(compress.NewReader(bytes.NewReader(frames)))
	if err != nil && !errors.Is(err, io.EOF) { // the reader wraps io.EOF
		return nil, newException(codeCannotReadAllData, "cannot read the body: %v", err)
	}
	return body, nil
}
