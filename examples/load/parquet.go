package main

import (
	"context"
	"errors"
	"os"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/chsink/chsink"
)

// encryptedParquetMagic is the magic of a Parquet file with an encrypted footer. A plaintext footer records the encryption itself.
const encryptedParquetMagic = "PARE"

var errEncrypted = errors.New("this Parquet file is encrypted, and the loader accepts no decryption keys: write it again without encryption")

func openParquet(ctx context.Context, f *os.File) (array.RecordReader, error) {
	parquetReader, err := file.NewParquetReader(f)
	if err != nil {
		return nil, err
	}
	if parquetReader.MetaData().IsSetEncryptionAlgorithm() {
		return nil, errEncrypted
	}
	if err := verifyPageChecksums(ctx, f, parquetReader.MetaData()); err != nil {
		return nil, err
	}
	arrowReader, err := pqarrow.NewFileReader(parquetReader, pqarrow.ArrowReadProperties{BatchSize: chsink.PreferredBatchRows}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	return arrowReader.GetRecordReader(ctx, nil, nil)
}
