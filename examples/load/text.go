package main

import (
	"bufio"
	"context"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// newTextSource returns a source that reads CSV or JSON from path, which may be a file or a pipe.
func newTextSource(path, table string, opts options) source {
	src := source{name: path, table: table}
	if path == stdinPath {
		src.name = "standard input"
	}
	src.withReader = func(ctx context.Context, consume func(array.RecordReader) error) (err error) {
		file := os.Stdin
		if path != stdinPath {
			if file, err = os.Open(path); err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
		}
		// ctx cannot interrupt a read from an OS pipe or a terminal, so copy the input through an io.Pipe, which can be closed.
		pipeReader, pipeWriter := io.Pipe()
		defer func() { _ = pipeReader.Close() }()
		defer context.AfterFunc(ctx, func() { pipeWriter.CloseWithError(ctx.Err()) })()
		go func() {
			_, err := io.Copy(pipeWriter, file)
			pipeWriter.CloseWithError(err)
		}()
		in := bufio.NewReader(pipeReader)
		if opts.textFormat == "json" || opts.textFormat == "" && isJSON(path, in) {
			reader := &jsonReader{input: in, sampleRows: opts.jsonSampleRows, skipsInvalidRows: opts.rejectsPath != ""}
			defer reader.Release()
			return consume(reader)
		}
		reader, err := openCSV(in, opts.csvDialect)
		if err != nil {
			return err
		}
		defer func() { reader.Release() }()
		return consume(reader)
	}
	return src
}
