package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
)

const (
	stdinPath         = "-"
	validatedJSONRows = 10 // JSON rows validated before loading; more could exceed the key limit, which declared types can avoid
)

// source is one input and its destination table.
type source struct {
	name  string // identifies the source in messages
	table string
	// withReader opens the input and calls consume with its reader, which is valid during the call.
	withReader func(ctx context.Context, consume func(array.RecordReader) error) error
}

// prepareSources validates the start of every file before any is loaded, so that a mistyped file name cannot cause a partial load.
func prepareSources(ctx context.Context, opts options) ([]source, error) {
	if len(opts.filePaths) == 0 {
		return []source{newSampleSource(cmp.Or(opts.table.Name, "sample"), opts.sampleRowCount)}, nil
	}
	var sources []source
	pathByTable := map[string]string{}
	for _, path := range opts.filePaths {
		table := cmp.Or(opts.table.Name, deriveTableName(path))
		src, err := prepareSource(ctx, path, table, opts)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if opts.table.Name == "" {
			if other, exists := pathByTable[table]; exists {
				return nil, fmt.Errorf("%s and %s would both go to table %q: pass -table if that is intended", other, path, table)
			}
			pathByTable[table] = path
		}
		sources = append(sources, src)
	}
	return sources, nil
}

func prepareSource(ctx context.Context, path, table string, opts options) (source, error) {
	if strings.EqualFold(filepath.Ext(path), ".tsv") {
		opts.csvDialect.separator = cmp.Or(opts.csvDialect.separator, '\t')
	}
	src := newTextSource(path, table, opts)
	switch format, err := detectFormat(path); {
	case errors.Is(err, errNotRegularFile):
		return src, nil
	case err == nil:
		src = format.newSource(path, table)
	case !errors.Is(err, errTextFile):
		return src, err
	}
	return src, src.withReader(ctx, validateFirstRows)
}

// validateFirstRows validates the first rows of JSON input. For the other formats, opening the source has validated the header or footer.
func validateFirstRows(reader array.RecordReader) error {
	if jsonInput, isJSON := reader.(*jsonReader); isJSON {
		jsonInput.sampleRows = min(jsonInput.sampleRows, validatedJSONRows)
		return jsonInput.openReader(nil)
	}
	return nil
}

// deriveTableName returns the base name of path without its extension, and without a compression extension before that.
func deriveTableName(path string) string {
	if path == stdinPath {
		return "stdin"
	}
	base := filepath.Base(path)
	name := strings.TrimSuffix(base, filepath.Ext(base))
	for _, codec := range []string{".snappy", ".zstd", ".gz", ".gzip", ".lz4"} {
		name = strings.TrimSuffix(name, codec)
	}
	return cmp.Or(name, base)
}
