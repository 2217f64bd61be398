package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"
)

// verifyPageChecksums compares each Parquet page of file with its checksum. Arrow's reader ignores checksums, and would
// return corrupt values.
func verifyPageChecksums(ctx context.Context, file io.ReaderAt, meta *metadata.FileMetaData) error {
	for groupIndex := range meta.NumRowGroups() {
		group := meta.RowGroup(groupIndex)
		for columnIndex := range group.NumColumns() {
			chunk, err := group.ColumnChunk(columnIndex)
			if err != nil {
				return err
			}
			start := chunk.DataPageOffset()
			if offset := chunk.DictionaryPageOffset(); chunk.HasDictionaryPage() && offset > 0 && offset < start {
				start = offset
			}
			if !hasValidChecksums(ctx, bufio.NewReader(io.NewSectionReader(file, start, chunk.TotalCompressedSize()))) {
				return fmt.Errorf("a page of column %q in row group %d does not match its checksum", chunk.PathInSchema().String(), groupIndex)
			}
		}
	}
	return ctx.Err()
}

// hasValidChecksums reports whether the pages of chunk match their checksums. The scan ends at the first page without a checksum,
// or with an unreadable header, which Arrow's reader reports.
func hasValidChecksums(ctx context.Context, chunk *bufio.Reader) bool {
	headers := thrift.NewTCompactProtocolConf(&thrift.StreamTransport{Reader: chunk}, nil)
	for ctx.Err() == nil {
		size, expected, err := readPageHeader(ctx, headers)
		if err != nil {
			break
		}
		sum := crc32.NewIEEE()
		if _, err := io.CopyN(sum, chunk, int64(size)); err != nil { // old Parquet writers understate the chunk size
			break
		}
		if sum.Sum32() != expected {
			return false
		}
	}
	return true
}

func readPageHeader(ctx context.Context, in thrift.TProtocol) (size int32, checksum uint32, err error) {
	const sizeField, checksumField = 3, 4 // field ids of PageHeader in parquet.thrift
	int32Fields := map[int16]int32{}
	if _, err := in.ReadStructBegin(ctx); err != nil {
		return 0, 0, err
	}
	for {
		_, fieldType, id, err := in.ReadFieldBegin(ctx)
		switch {
		case err != nil:
		case fieldType == thrift.STOP:
			sum, found := int32Fields[checksumField]
			if !found {
				return 0, 0, errors.New("the page has no checksum")
			}
			return int32Fields[sizeField], uint32(sum), in.ReadStructEnd(ctx)
		case fieldType == thrift.I32:
			int32Fields[id], err = in.ReadI32(ctx)
		default:
			err = in.Skip(ctx, fieldType)
		}
		if err != nil {
			return 0, 0, err
		}
	}
}
