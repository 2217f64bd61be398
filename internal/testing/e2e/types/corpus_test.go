package types_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/sqltext"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// forEachCorpusFile runs test on both protocols for each file that matches pattern in the directory CHSINK_CORPUS.
// The directory has the integration files of apache/arrow-testing in arrow/, and the files of apache/parquet-testing in parquet/.
func forEachCorpusFile(t *testing.T, pattern string, test func(e *Env, path string)) {
	directory := os.Getenv("CHSINK_CORPUS")
	if directory == "" {
		t.Skip("CHSINK_CORPUS is not set")
	}
	t.Parallel()
	directory, err := filepath.Abs(directory)
	require.NoError(t, err)
	paths, err := filepath.Glob(filepath.Join(directory, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { RunOnBothProtocols(t, func(e *Env) { test(e, path) }) })
	}
}

// loadReader writes all batches of r to the table t in one run, with row numbers.
func loadReader(e *Env, r array.RecordReader) chsink.TableResult {
	e.Helper()
	e.Declare(chsink.Table{Name: "t", Schema: withRowField(r.Schema())})
	for rows := 0; r.Next(); rows += int(r.RecordBatch().NumRows()) {
		require.NoError(e, e.Sink.Write(e.Context(), "t", addRowNumbers(r.RecordBatch(), rows)))
	}
	require.NoError(e, r.Err())
	return e.Commit().Tables[0]
}

func TestWriteArrowCorpus(t *testing.T) {
	forEachCorpusFile(t, "arrow/*.stream", func(e *Env, path string) {
		stream, err := os.Open(path)
		require.NoError(e, err)
		defer func() { require.NoError(e, stream.Close()) }()
		r, err := ipc.NewReader(stream)
		require.NoError(e, err)
		defer r.Release()
		if strings.Contains(path, "duplicate_fieldnames") {
			e.RequireDeclareError(chsink.Table{Name: "t", Schema: r.Schema()}, chsink.ErrInvalidTable, "duplicate")
			return
		}
		expected := readExpected(e, strings.TrimSuffix(path, ".stream")+".json.gz")
		rows, nulled := strings.Join(expected.formatRows(e), "\n"), 0
		if strings.Contains(path, "datetime") {
			// The minimum and maximum int64 represent infinity, which no column can store.
			e = e.WithSink(e.OpenSink(e.DSN, chsink.WithOutOfRange(chsink.SetNull)))
			for _, infinity := range []string{"-9223372036854775808", "9223372036854775807"} {
				nulled += strings.Count(rows, infinity)
				rows = strings.ReplaceAll(rows, infinity, "NULL")
			}
		}
		require.Equal(e, nulled, sumWarningCounts(loadReader(e, r), chsink.WarnNulled))
		e.ExpectRows(expected.buildQuery(), rows)
	})
}

func TestWriteParquetCorpus(t *testing.T) {
	forEachCorpusFile(t, "parquet/*.parquet", func(e *Env, path string) {
		parquet, err := file.OpenParquetFile(path, false)
		require.NoError(e, err)
		defer func() { require.NoError(e, parquet.Close()) }()
		arrays, err := pqarrow.NewFileReader(parquet, pqarrow.ArrowReadProperties{BatchSize: 1000}, memory.DefaultAllocator)
		require.NoError(e, err)
		r, err := arrays.GetRecordReader(e.Context(), nil, nil)
		require.NoError(e, err)
		defer r.Release()
		columns := "*"
		if strings.Contains(path, "nested_structs") {
			// The file's writer labelled nanoseconds as microseconds, which puts two values in the year 52951.
			// The server's Parquet reader keeps such a count but prints a different time.
			e, columns = e.WithSink(e.OpenSink(e.DSN, chsink.WithOutOfRange(chsink.Clamp))), "* EXCEPT ul_observation_date"
			require.Equal(e, 2, sumWarningCounts(loadReader(e, r), chsink.WarnClamped))
			e.ExpectRows("SELECT ul_observation_date FROM t", "('9999-12-31 23:59:59.999999','9999-12-31 23:59:59.999999',"+
				"'1970-01-01 00:00:00.000000',495,'1970-01-01 00:00:00.000000','1970-01-01 00:00:00.000000')")
		} else {
			require.Positive(e, loadReader(e, r).Rows)
		}
		expected := e.Exec("SELECT " + columns + " FROM file(" + sqltext.QuoteLiteral(path) + ", Parquet) SETTINGS max_threads = 1, " +
			"input_format_parquet_preserve_order = 1, session_timezone = 'UTC'")
		require.Equal(e, strings.Split(expected, "\n"), strings.Split(e.Exec("SELECT "+columns+" FROM ("+selectValues+")"), "\n"))
	})
}
