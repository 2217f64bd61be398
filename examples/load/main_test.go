package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink/chtest"
)

// runMainVariable makes the test binary act as the program, for tests that need a process.
const runMainVariable = "LOAD_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(runMainVariable) != "" {
		main()
	}
	goleak.VerifyTestMain(m)
}

func requireSuccess(t *testing.T, args ...string) (stdout string) {
	t.Helper()
	var out, errOut strings.Builder
	require.Zero(t, runCommand(t.Context(), args, &out, &errOut), errOut.String())
	require.NotContains(t, errOut.String(), "load:")
	require.NotContains(t, errOut.String(), clearLineSequence)
	return out.String()
}

func requireFailure(t *testing.T, status int, args ...string) (stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	require.Equal(t, status, runCommand(t.Context(), args, &out, &errOut), errOut.String())
	require.Empty(t, out.String())
	return errOut.String()
}

func runQuery(t *testing.T, db *chtest.Database, sql string) string {
	t.Helper()
	result, err := db.Query(t.Context(), sql)
	require.NoError(t, err)
	return result
}

func runOnBothProtocols(t *testing.T, test func(t *testing.T, db *chtest.Database, dsn string)) {
	t.Run("native", func(t *testing.T) { db := chtest.Start(t); test(t, db, db.NativeDSN) })
	t.Run("http", func(t *testing.T) { db := chtest.Start(t); test(t, db, db.HTTPDSN) })
}

// Every field is nullable, as most writers mark them.
var testSchema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "v", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "note", Type: arrow.BinaryTypes.String, Nullable: true},
}, nil)

// encodeFile returns the content of a file in format, with one batch for each JSON array of rows.
func encodeFile(t *testing.T, format string, batches ...string) string {
	t.Helper()
	var (
		out    strings.Builder
		err    error
		writer interface {
			Write(arrow.RecordBatch) error
			Close() error
		}
	)
	switch format {
	case "parquet":
		writer, err = pqarrow.NewFileWriter(testSchema, &out, nil, pqarrow.DefaultWriterProps())
	case "file":
		writer, err = ipc.NewFileWriter(&out, ipc.WithSchema(testSchema))
	case "stream":
		writer = ipc.NewWriter(&out, ipc.WithSchema(testSchema))
	}
	require.NoError(t, err)
	for _, rows := range batches {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, testSchema, strings.NewReader(rows))
		require.NoError(t, err)
		require.NoError(t, writer.Write(batch))
		batch.Release()
	}
	require.NoError(t, writer.Close())
	return out.String()
}

func writeTempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

var binaryFormats = []string{"parquet", "file", "stream"}

func TestRunCommandSampleRowsOnTemporaryServer(t *testing.T) {
	out := requireSuccess(t, "-rows", "25000", "-key", "id")
	require.Contains(t, out, "CREATE TABLE default.sample")
	require.Regexp(t, `id +city +amount +paid +coupon +updated_at\n1 +Lisbon +79.19 +true +\\N +2025-01-01 00:00:01.250\n`, out)
	require.Regexp(t, `Loaded 25000 rows .* rows/s`, out)
}

func TestDetectFormatByContent(t *testing.T) {
	runOnBothProtocols(t, func(t *testing.T, db *chtest.Database, dsn string) {
		args := []string{"-dsn", dsn}
		for _, format := range binaryFormats {
			args = append(args, writeTempFile(t, format+" é`?.txt", encodeFile(t, format, `[{"id":1,"note":"a\u001b"}]`, `[{"id":2,"v":7}]`)))
		}
		out := requireSuccess(t, args...)
		require.Equal(t, len(binaryFormats), strings.Count(out, "CREATE TABLE"))
		require.NotContains(t, out, "\x1b")
		for _, format := range binaryFormats {
			require.Equal(t, "1\t\\N\ta\x1b\n2\t7\t\\N", runQuery(t, db, `SELECT * FROM "`+format+" é`?\" ORDER BY id"))
		}
	})
}

func TestLoadSourcesEmptyFileCreatesTable(t *testing.T) {
	db := chtest.Start(t)
	for _, format := range binaryFormats {
		require.Contains(t, requireSuccess(t, "-dsn", db.NativeDSN, writeTempFile(t, format, encodeFile(t, format))), "Loaded 0 rows")
		require.Equal(t, "0", runQuery(t, db, "SELECT count() FROM "+format))
	}
}

func TestModeFlagRepeatedLoad(t *testing.T) {
	newer := writeTempFile(t, "a", encodeFile(t, "parquet", `[{"id":1,"v":2,"note":"new"}]`))
	older := writeTempFile(t, "b", encodeFile(t, "stream", `[{"id":1,"v":1,"note":"old"},{"id":2,"v":1,"note":"other"}]`))
	runOnBothProtocols(t, func(t *testing.T, db *chtest.Database, dsn string) {
		for mode, expected := range map[string]string{
			"append":           "new new old old other other",
			"replace":          "new old other",
			"upsert":           "old other",
			"upsert,version=v": "new other",
		} {
			var out string
			for range 2 {
				out = requireSuccess(t, "-dsn", dsn, "-table", mode, "-mode", mode, "-key", "id", newer, older)
			}
			actual := runQuery(t, db, "SELECT note FROM `"+mode+"` ORDER BY note SETTINGS final = 1")
			require.Equal(t, expected, strings.ReplaceAll(actual, "\n", " "), mode)
			require.Equal(t, strings.Contains(expected, "old"), strings.Contains(out, "old"), out)
		}
	})
}

func TestWriteSourceInvalidRowAbortsReplace(t *testing.T) {
	db := chtest.Start(t)
	args := []string{"-dsn", db.NativeDSN, "-table", "t", "-mode", "replace", "-key", "id"}
	requireSuccess(t, append(args, writeTempFile(t, "first", encodeFile(t, "file", `[{"id":9}]`)))...)

	good := writeTempFile(t, "good", encodeFile(t, "file", `[{"id":1}]`))
	bad := writeTempFile(t, "bad", encodeFile(t, "file", `[{"id":2},{"id":3}]`, `[{"id":4},{"id":null},{"id":null}]`))
	message := requireFailure(t, exitFailed, append(args, good, bad)...)
	require.Contains(t, message, bad)
	require.Contains(t, message, "row 3")
	require.Equal(t, "9", runQuery(t, db, "SELECT id FROM t"))
	require.Equal(t, "t", runQuery(t, db, "SHOW TABLES"))
}

func TestPrepareSourcesInvalidFile(t *testing.T) {
	db := chtest.Start(t)
	good := writeTempFile(t, "good.parquet", encodeFile(t, "parquet", `[{"id":1}]`))
	cases := map[string]string{
		filepath.Join(t.TempDir(), "absent"):                  "no such file",
		t.TempDir():                                           "directory",
		writeTempFile(t, "empty.parquet", ""):                 "is empty",
		writeTempFile(t, "text.parquet", "id,v\n1,2"):         "not a Parquet or Arrow IPC file",
		writeTempFile(t, "good.arrow", encodeFile(t, "file")): "pass -table",
	}
	for _, format := range binaryFormats {
		content := encodeFile(t, format, `[{"id":1}]`, `[{"id":2}]`)
		cases[writeTempFile(t, format, content[:len(content)/2])] = "truncated"
		cases[writeTempFile(t, format, content[:len(content)-8])] = "truncated"
	}
	for path, expected := range cases {
		message := requireFailure(t, exitFailed, "-dsn", db.NativeDSN, good, path)
		require.Contains(t, message, path)
		require.Contains(t, message, expected)
	}
	require.Empty(t, runQuery(t, db, "SHOW TABLES"))
}

func TestRecoveringReaderCorruptFile(t *testing.T) {
	db := chtest.Start(t)
	for _, format := range binaryFormats {
		content := encodeFile(t, format, `[{"id":1}]`)
		corrupt := content[:8] + strings.Repeat("\x01", len(content)-20) + content[len(content)-12:]
		require.Contains(t, requireFailure(t, exitFailed, "-dsn", db.NativeDSN, writeTempFile(t, format, corrupt)), "cannot read this")
	}
}

func TestOpenParquetMatchesServerReader(t *testing.T) {
	corpus := os.Getenv("CHSINK_CORPUS")
	if corpus == "" {
		t.Skip("CHSINK_CORPUS is not set")
	}
	content, err := os.ReadFile(filepath.Join(corpus, "parquet", "alltypes_tiny_pages.parquet"))
	require.NoError(t, err)
	path := writeTempFile(t, "alltypes_tiny_pages.parquet", string(content))
	runOnBothProtocols(t, func(t *testing.T, db *chtest.Database, dsn string) {
		require.Contains(t, requireSuccess(t, "-dsn", dsn, path), "Loaded 7300 rows")
		const all = "SELECT * FROM %s ORDER BY id FORMAT TSVWithNames"
		expected := runQuery(t, db, fmt.Sprintf(all, "file('"+path+"', Parquet)"))
		require.Equal(t, 7300, strings.Count(expected, "\n"))
		require.True(t, expected == runQuery(t, db, fmt.Sprintf(all, "alltypes_tiny_pages")), "the rows differ")
	})
}

func TestLoadAndReportPrintsCounts(t *testing.T) {
	db := chtest.Start(t)
	merge := []string{"-dsn", db.NativeDSN, "-key", "id", "-mode", "merge", "-rows"}
	require.Contains(t, requireSuccess(t, append(merge, "3")...), "sample: 3 inserted, 0 updated, 0 deleted\n")
	require.Contains(t, requireSuccess(t, append(merge, "5")...), "sample: 2 inserted, 3 updated, 0 deleted\n")
}
