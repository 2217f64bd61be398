package main

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
)

func TestOpenParquetEncryptedFile(t *testing.T) {
	for _, footer := range [][]parquet.EncryptOption{nil, {parquet.WithPlaintextFooter()}} {
		var out strings.Builder
		encryption := parquet.NewFileEncryptionProperties("0123456789abcdef", footer...)
		writer, err := pqarrow.NewFileWriter(testSchema, &out, parquet.NewWriterProperties(parquet.WithEncryptionProperties(encryption)), pqarrow.DefaultWriterProps())
		require.NoError(t, err)
		require.NoError(t, writer.Close())
		require.Contains(t, requireFailure(t, exitFailed, writeTempFile(t, "t", out.String())), "this Parquet file is encrypted")
	}
}

func TestVerifyPageChecksumsCorruptPage(t *testing.T) {
	db := chtest.Start(t)
	content := runQuery(t, db, "SELECT number, 'row ' || toString(number) AS s FROM numbers(5000) SETTINGS output_format_parquet_compression_method = 'none', "+
		"output_format_parquet_data_page_size = 4096, output_format_parquet_max_dictionary_size = 0, output_format_parquet_write_checksums = 1 FORMAT Parquet")
	corrupt := writeTempFile(t, "t.parquet", strings.Replace(content, "row 4321", "row 4322", 1))
	require.Regexp(t, `it is corrupt.* column "s" .* checksum`, requireFailure(t, exitFailed, "-dsn", db.NativeDSN, corrupt))
	require.Empty(t, runQuery(t, db, "SHOW TABLES"))
	require.Contains(t, requireSuccess(t, "-dsn", db.NativeDSN, writeTempFile(t, "t.parquet", content)), "Loaded 5000 rows")
}
