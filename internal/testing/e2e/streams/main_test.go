package streams_test

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

var (
	soak = flag.Bool("soak", false, "fail every step of each scenario, on one server and on two shards")
	seed = flag.Uint64("seed", 1, "random seed for the sampled faults")
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the tests mostly wait for the server; -parallel overrides this default
	goleak.VerifyTestMain(m)
}

var (
	itemSchema = NewSchema(RequiredField("id", Int64), RequiredField("v", Int64))
	noRetry    = chsink.WithRetry(0, 0)

	sharedCluster = sync.OnceValues(func() (*chtest.Cluster, error) { return chtest.NewCluster(context.Background(), 2, chtest.Config{}) })
)

// Patterns for the statements of a commit.
var (
	recordPattern  = regexp.MustCompile(`"pending":true`)
	publishPattern = regexp.MustCompile(`^(ALTER TABLE \S+\.\Wa(_local)?\W (ATTACH|REPLACE)|INSERT INTO \S+\.\Wa(_local)?\W)|(TO TABLE|AND) \S+\.\Wa(_local)?\W$`) // publishes the table a
	endPattern     = regexp.MustCompile(`DROP COLUMN version_.*"pending":false`)
)

func newTable(name string, mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: name, Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: mode, Layout: chsink.Layout{ShardBy: "id"}}
}

func withPartitions(t chsink.Table) chsink.Table {
	t.Layout.PartitionBy = "intDiv(id, 2) % 2"
	return t
}

// formatRows returns JSON with a row of value v for each of ids.
func formatRows(v int, ids ...int) string {
	objects := make([]string, len(ids))
	for i, id := range ids {
		objects[i] = fmt.Sprintf(`{"id":%d,"v":%d}`, id, v)
	}
	return "[" + strings.Join(objects, ",") + "]"
}

// testStream wraps the stream "s" in methods that fail the test on an error.
type testStream struct {
	*chsink.Stream
	e *Env
}

func openStream(e *Env, tables ...chsink.Table) testStream {
	e.Helper()
	s, err := e.Sink.Stream(e.Context(), "s", tables...)
	require.NoError(e, err)
	return testStream{s, e}
}

func (s testStream) writeRows(t chsink.Table, rows string) {
	s.e.Helper()
	require.NoError(s.e, s.Write(s.e.Context(), t.Name, s.e.NewBatch(t.Schema, rows)))
}

func (s testStream) commitPosition(position string) chsink.Result {
	s.e.Helper()
	result, err := s.Commit(s.e.Context(), position)
	require.NoError(s.e, err)
	require.Equal(s.e, position, s.Position())
	return result
}

func (s testStream) requireCommitError(position string, expected error) error {
	s.e.Helper()
	_, err := s.Commit(s.e.Context(), position)
	require.ErrorIs(s.e, err, expected)
	return err
}

func (s testStream) closeStream() { s.e.Helper(); require.NoError(s.e, s.Close()) }

func readPosition(e *Env) string {
	e.Helper()
	position, err := e.Sink.StreamPosition(e.Context(), "s")
	require.NoError(e, err)
	return position
}

// crashAt simulates a process that crashes while it commits the position "1". The arguments pattern and fault are those of disconnectAt.
func crashAt(e *Env, pattern *regexp.Regexp, fault faultproxy.Fault, write func(testStream), opts ...chsink.Option) {
	e.Helper()
	crashing, proxy := e.OpenProxiedSink(append(opts, noRetry)...)
	s := openStream(crashing)
	write(s)
	disconnectAt(proxy, pattern, fault)
	_, err := s.Commit(e.Context(), "1")
	require.Error(e, err)
	_ = crashing.Sink.Close()
}

// disconnectAt injects fault into the first step that matches pattern, and drops all later steps.
func disconnectAt(proxy *faultproxy.Proxy, pattern *regexp.Regexp, fault faultproxy.Fault) {
	var disconnected atomic.Bool
	proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
		if pattern.MatchString(step.SQL) && !disconnected.Swap(true) {
			return fault
		}
		return map[bool]faultproxy.Fault{true: faultproxy.Drop}[disconnected.Load()]
	})
}

// newWriteFunc returns a function that declares t and writes rows to it.
func newWriteFunc(t chsink.Table, rows string) func(testStream) {
	return func(s testStream) {
		s.e.Helper()
		require.NoError(s.e, s.EnsureSchema(s.e.Context(), t))
		s.writeRows(t, rows)
	}
}

// listTempTables returns the markers, stages and locks of all runs.
func listTempTables(e *Env) []string {
	return strings.Fields(e.Exec("SELECT name FROM system.tables WHERE database = currentDatabase() AND match(name, '^__chsink_(owner|stage|lock)') ORDER BY name"))
}

func findJournal(e *Env) string {
	return e.Exec("SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_stream_')")
}

// formatViewDDL returns the statements that create the table sums, and a materialized view from the table name into it.
func formatViewDDL(name, settings string) []string {
	return []string{
		"CREATE TABLE sums (id Int64, v Int64) ENGINE = SummingMergeTree ORDER BY id " + settings,
		"CREATE MATERIALIZED VIEW summing TO sums AS SELECT id, sum(v) AS v FROM " + name + " GROUP BY id",
	}
}

const (
	dedupWindowSetting = "SETTINGS non_replicated_deduplication_window = 100"
	sumsQuery          = "SELECT id, sum(v) FROM sums GROUP BY id ORDER BY id"
)
