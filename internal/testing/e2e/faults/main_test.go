package faults_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var (
	soak = flag.Bool("soak", false, "run every fault at every step, a 30-second outage, and more kills")
	seed = flag.Uint64("seed", 1, "chooses the faults of a short run, and the times of kills")
)

func TestMain(m *testing.M) {
	if dsn := os.Getenv(loaderDSNEnvVar); dsn != "" {
		fmt.Fprintln(os.Stderr, loadUntilKilled(dsn))
		os.Exit(1)
	}
	_ = flag.Set("test.parallel", "6") // many tests mostly wait; the command line can still override this default
	goleak.VerifyTestMain(m)
}

// selectBySoak returns long with -soak, and otherwise short.
func selectBySoak[T any](short, long T) T {
	if *soak {
		return long
	}
	return short
}

var (
	itemSchema = NewSchema(RequiredField("id", Int64), RequiredField("v", Int64))
	noRetry    = chsink.WithRetry(0, 0)
)

const (
	selectAllQuery = "SELECT * FROM t ORDER BY ALL"
	insertSQL      = "FORMAT Native"
	exchangeSQL    = "EXCHANGE TABLES"
	windowSetting  = "non_replicated_deduplication_window"
)

func newTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: mode}
}

func withoutWindow(t chsink.Table) chsink.Table {
	t.Layout.Settings = map[string]any{windowSetting: 0}
	return t
}

func formatRow(id, v int) string { return fmt.Sprintf(`[{"id":%d,"v":%d}]`, id, v) }

// newSequenceBatch returns rowCount rows with consecutive ids from firstID. The caller releases the batch.
func newSequenceBatch(firstID, rowCount int, v int64) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, itemSchema)
	defer builder.Release()
	for id := range rowCount {
		builder.Field(0).(*array.Int64Builder).Append(int64(firstID + id))
		builder.Field(1).(*array.Int64Builder).Append(v)
	}
	return builder.NewRecordBatch()
}

// writeAndFlush writes a newSequenceBatch to table t, and flushes the sink.
func writeAndFlush(ctx context.Context, sink *chsink.Sink, firstID, rowCount int, v int64) error {
	batch := newSequenceBatch(firstID, rowCount, v)
	defer batch.Release()
	if err := sink.Write(ctx, "t", batch); err != nil {
		return err
	}
	return sink.Flush(ctx)
}

// requireCommitError calls Commit, requires an error, and returns that error.
func requireCommitError(e *Env) error {
	e.Helper()
	_, err := e.Sink.Commit(e.Context())
	require.Error(e, err)
	return err
}

func requireCode(e *Env, err error, code int) {
	e.Helper()
	var exception *clickhouse.Exception
	require.ErrorAs(e, err, &exception)
	require.EqualValues(e, code, exception.Code, err)
}

// listTempTables lists the tables whose name starts with __chsink_ and kind.
func listTempTables(e *Env, kind string) []string {
	return strings.Fields(e.Exec("SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_" + kind + "') ORDER BY name"))
}

func newServer(t *testing.T, config chtest.Config) *chtest.Server {
	server, err := chtest.NewServer(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return server
}
