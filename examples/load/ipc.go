package main

import (
	"bufio"
	"context"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

func openIPCStream(_ context.Context, f *os.File) (array.RecordReader, error) {
	return ipc.NewReader(bufio.NewReader(f))
}

func openIPCFile(_ context.Context, f *os.File) (array.RecordReader, error) {
	file, err := ipc.NewFileReader(f)
	if err != nil {
		return nil, err
	}
	return array.ReaderFromIter(file.Schema(), func(yield func(arrow.RecordBatch, error) bool) {
		defer func() { _ = file.Close() }()
		for i := range file.NumRecords() {
			if !yield(file.RecordBatchAt(i)) {
				return
			}
		}
	}), nil
}
