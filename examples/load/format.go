package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// fileFormat is a binary file format. The first bytes of a file identify the format, and the last bytes show that the file is complete.
type fileFormat struct {
	name                 string
	startMagic, endMagic string
	openReader           func(context.Context, *os.File) (array.RecordReader, error)
}

const maxMagicBytes = 8 // length of the longest startMagic or endMagic

var fileFormats = []fileFormat{
	{name: "Parquet", startMagic: "PAR1", endMagic: "PAR1", openReader: openParquet},
	{name: "Arrow IPC", startMagic: "ARROW1", endMagic: "ARROW1", openReader: openIPCFile},
	// A stream that is truncated between two batches reads without an error, so the end marker is required.
	{name: "Arrow IPC stream", startMagic: "\xff\xff\xff\xff", endMagic: "\xff\xff\xff\xff\x00\x00\x00\x00", openReader: openIPCStream},
}

// detectFormat returns errTextFile for a regular file of CSV or JSON, and errNotRegularFile for a pipe or device, which can
// be read only once.
var errTextFile, errNotRegularFile = errors.New("text"), errors.New("a pipe or a device")

func detectFormat(path string) (fileFormat, error) {
	if path == stdinPath {
		return fileFormat{}, errNotRegularFile
	}
	head, tail, err := readHeadAndTail(path)
	if err != nil {
		return fileFormat{}, err
	}
	if strings.HasPrefix(head, encryptedParquetMagic) && strings.HasSuffix(tail, encryptedParquetMagic) {
		return fileFormat{}, errEncrypted
	}
	for _, f := range fileFormats {
		if !strings.HasPrefix(head, f.startMagic) {
			continue
		}
		if !strings.HasSuffix(tail, f.endMagic) {
			return f, fmt.Errorf("this %s file lacks its end marker: it is truncated or corrupt, or its writer was not closed; copy or write it again", f.name)
		}
		return f, nil
	}
	if slices.Contains([]string{".parquet", ".arrow", ".arrows", ".feather", ".ipc"}, strings.ToLower(filepath.Ext(path))) {
		return fileFormat{}, fmt.Errorf("not a Parquet or Arrow IPC file, or a corrupt file: it starts with %q; copy the file again, or rename it if it is text", head)
	}
	return fileFormat{}, errTextFile
}

func readHeadAndTail(path string) (head, tail string, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", "", errors.Unwrap(err) // the caller names the path
	case info.IsDir():
		return "", "", errors.New("the path is a directory: pass the files that it contains")
	case !info.Mode().IsRegular():
		return "", "", errNotRegularFile
	case info.Size() == 0:
		return "", "", errors.New("the file is empty")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", "", errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	n := min(maxMagicBytes, info.Size())
	first, firstErr := io.ReadAll(io.NewSectionReader(file, 0, n))
	last, lastErr := io.ReadAll(io.NewSectionReader(file, info.Size()-n, n))
	return string(first), string(last), errors.Join(firstErr, lastErr)
}

func (f fileFormat) newSource(path, table string) source {
	return source{name: path, table: table, withReader: func(ctx context.Context, consume func(array.RecordReader) error) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		reader := &recoveringReader{formatName: f.name}
		reader.callRecovering(func() (err error) {
			reader.RecordReader, err = f.openReader(ctx, file)
			return err
		})
		if reader.err != nil {
			return reader.err
		}
		defer reader.Release()
		return consume(reader)
	}}
}

// recoveringReader converts the panics of Arrow's readers on corrupt files into errors.
type recoveringReader struct {
	array.RecordReader
	formatName string
	err        error
}

func (r *recoveringReader) Next() (more bool) {
	r.callRecovering(func() error {
		more = r.RecordReader.Next()
		return r.RecordReader.Err()
	})
	return more && r.err == nil
}

func (r *recoveringReader) Err() error { return r.err }

func (r *recoveringReader) callRecovering(read func() error) {
	defer func() {
		if cause := recover(); cause != nil {
			r.err = r.wrapCorruptionError(fmt.Errorf("%v", cause))
		}
	}()
	if err := read(); errors.Is(err, errEncrypted) || errors.Is(err, context.Canceled) {
		r.err = err
	} else if err != nil {
		r.err = r.wrapCorruptionError(err)
	}
}

func (r *recoveringReader) wrapCorruptionError(cause error) error {
	return fmt.Errorf("cannot read this %s file: it is corrupt, or uses a feature that Arrow's reader lacks; copy or write it again (%w)", r.formatName, cause)
}
