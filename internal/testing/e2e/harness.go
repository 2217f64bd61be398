// Package e2e is the harness of the tests in its subdirectories, which drive the public API against a real server.
package e2e

import (
	"context"
	"errors"
	"hash/crc32"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

// onOlderServer is true if the shared server is ClickHouse 26.5, started by ../older/gotest.
var onOlderServer = os.Getenv("CHSINK_OLDER") != ""

// Protocols lists the protocols that the shared server supports.
var Protocols = map[bool][]string{false: {"native", "http"}, true: {"http"}}[onOlderServer]

// Feature is a capability that the older server lacks.
type Feature string

// The features that tests need.
const (
	DriverClient     Feature = "an HTTP frontend that clickhouse-go's client can connect to"
	PrivateServer    Feature = "a private server of the same version"
	QueryLog         Feature = "system.query_log"
	ReplacePartition Feature = "a REPLACE PARTITION that persists across a restart"
	RunningQueries   Feature = "an HTTP frontend that lists and streams running queries like a server"
	WideDates        Feature = "years outside 1900 to 2299"
	WrittenRows      Feature = "the count of written rows in a response"
)

// HasFeature reports whether the shared server has a feature.
func HasFeature(Feature) bool { return !onOlderServer }

// SkipWithout skips the rest of the test if the shared server lacks feature. Earlier failures are still reported.
func SkipWithout(t testing.TB, feature Feature) {
	t.Helper()
	if !HasFeature(feature) {
		t.Skip("on ClickHouse 26.5 the tests lack " + feature)
	}
}

// SelectDSN returns the DSN of db for protocol. On the older server it always returns the HTTP DSN.
func SelectDSN(db *chtest.Database, protocol string) string {
	if protocol == "http" || onOlderServer {
		return db.HTTPDSN
	}
	return db.NativeDSN
}

// WithParams adds "key=value&…" to a DSN.
func WithParams(dsn, params string) string {
	if strings.Contains(dsn, "?") {
		return dsn + "&" + params
	}
	return dsn + "?" + params
}

// Env is a test with a private database and a sink. It fails the test if an Arrow buffer leaks.
type Env struct {
	*testing.T
	DB        *chtest.Database
	Protocol  string
	DSN       string
	Sink      *chsink.Sink
	Allocator *memory.CheckedAllocator
}

// RunOnBothProtocols runs a test on each protocol, in parallel with others.
func RunOnBothProtocols(t *testing.T, test func(e *Env), opts ...chsink.Option) {
	t.Helper()
	runOnProtocols(t, Protocols, test, opts)
}

// RunOnOneProtocol runs a test on the protocols of [SelectProtocols]. Use it to test SQL, which both protocols send unchanged.
func RunOnOneProtocol(t *testing.T, test func(e *Env), opts ...chsink.Option) {
	t.Helper()
	runOnProtocols(t, SelectProtocols(t), test, opts)
}

// SelectProtocols returns one protocol, selected by a hash of the test's name. In the long run it returns all protocols.
func SelectProtocols(t *testing.T) []string {
	if inLongRun {
		return Protocols
	}
	i := crc32.ChecksumIEEE([]byte(t.Name())) % uint32(len(Protocols))
	return Protocols[i : i+1]
}

func runOnProtocols(t *testing.T, protocols []string, test func(e *Env), opts []chsink.Option) {
	t.Helper()
	t.Parallel()
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(NewEnv(t, chtest.Start(t), protocol, opts...))
		})
	}
}

// NewEnv opens a sink on a database.
func NewEnv(t *testing.T, db *chtest.Database, protocol string, opts ...chsink.Option) *Env {
	t.Helper()
	e := &Env{T: t, DB: db, Protocol: protocol, DSN: SelectDSN(db, protocol), Allocator: memory.NewCheckedAllocator(memory.DefaultAllocator)}
	t.Cleanup(func() { e.Allocator.AssertSize(t, 0) })
	e.Sink = e.OpenSink(e.DSN, opts...)
	return e
}

// OpenSink opens another sink, which closes with the test.
func (e *Env) OpenSink(dsn string, opts ...chsink.Option) *chsink.Sink {
	e.Helper()
	sink, err := chsink.Open(e.Context(), dsn, opts...)
	require.NoError(e, err)
	e.Cleanup(func() { _ = sink.Close() })
	return sink
}

// WithSink returns a copy of e that uses sink.
func (e *Env) WithSink(sink *chsink.Sink) *Env {
	clone := *e
	clone.Sink = sink
	return &clone
}

// Exec runs statements, and returns the result of the last statement as tab-separated text.
func (e *Env) Exec(statements ...string) (result string) {
	e.Helper()
	for _, sql := range statements {
		var err error
		result, err = e.DB.Query(context.WithoutCancel(e.Context()), sql)
		require.NoError(e, err, sql)
	}
	return result
}

// ExpectRows checks a query's rows, each given with | between its cells.
func (e *Env) ExpectRows(sql string, rows ...string) {
	e.Helper()
	require.Equal(e, strings.Join(rows, "\n"), strings.ReplaceAll(e.Exec(sql+" FORMAT TSVRaw"), "\t", "|"), sql)
}

// ExpectColumns checks a table's columns, each given as name|type.
func (e *Env) ExpectColumns(table string, columns ...string) {
	e.Helper()
	e.ExpectRows("SELECT name, type FROM system.columns WHERE database = currentDatabase() AND table = '"+table+"' ORDER BY position", columns...)
}

// ExpectTables checks that the database holds these tables, given in order of name, and no others.
func (e *Env) ExpectTables(names ...string) {
	e.Helper()
	e.ExpectRows("SELECT name FROM system.tables WHERE database = currentDatabase() ORDER BY name", names...)
}

// NewBatch parses rows, a JSON array of objects. The batch is released when the test ends.
func (e *Env) NewBatch(schema *arrow.Schema, rows string) arrow.RecordBatch {
	e.Helper()
	batch, _, err := array.RecordFromJSON(e.Allocator, schema, strings.NewReader(rows))
	require.NoError(e, err)
	e.Cleanup(batch.Release)
	return batch
}

// Declare declares a table and writes each JSON array to it as a batch.
func (e *Env) Declare(table chsink.Table, batches ...string) {
	e.Helper()
	require.NoError(e, e.Sink.EnsureSchema(e.Context(), table))
	for _, rows := range batches {
		require.NoError(e, e.Write(table, rows))
	}
}

// Write writes a JSON array as a batch of the table's schema.
func (e *Env) Write(table chsink.Table, rows string, opts ...chsink.WriteOption) error {
	e.Helper()
	return e.Sink.Write(e.Context(), table.Name, e.NewBatch(table.Schema, rows), opts...)
}

// Commit commits the open run.
func (e *Env) Commit() chsink.Result {
	e.Helper()
	result, err := e.Sink.Commit(e.Context())
	require.NoError(e, err)
	return result
}

// Load declares table, writes batches and commits.
func (e *Env) Load(table chsink.Table, batches ...string) chsink.TableResult {
	e.Helper()
	e.Declare(table, batches...)
	return e.Commit().Tables[0]
}

// RequireDeclareError checks that EnsureSchema fails with the expected error, and that its message contains all phrases.
func (e *Env) RequireDeclareError(table chsink.Table, expected error, phrases ...string) {
	e.Helper()
	err := e.Sink.EnsureSchema(e.Context(), table)
	require.ErrorIs(e, err, expected)
	for _, phrase := range phrases {
		require.ErrorContains(e, err, phrase)
	}
}

// NewSchema builds a schema.
func NewSchema(fields ...arrow.Field) *arrow.Schema { return arrow.NewSchema(fields, nil) }

// RequiredField returns a non-nullable field.
func RequiredField(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t}
}

// NullableField returns a nullable field.
func NullableField(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

// The types that most tests need.
var (
	Int32           = arrow.PrimitiveTypes.Int32
	Int64           = arrow.PrimitiveTypes.Int64
	String          = arrow.BinaryTypes.String
	Bool            = arrow.FixedWidthTypes.Boolean
	Date            = arrow.FixedWidthTypes.Date32
	TimestampMillis = arrow.FixedWidthTypes.Timestamp_ms
)

// RequireValueErrors returns the ValueErrors that an error of Write joins.
func RequireValueErrors(t testing.TB, err error) []*chsink.ValueError {
	t.Helper()
	var joined interface{ Unwrap() []error }
	require.ErrorAs(t, err, &joined)
	var valueErrors []*chsink.ValueError
	for _, joinedErr := range joined.Unwrap() {
		value, ok := errors.AsType[*chsink.ValueError](joinedErr)
		require.True(t, ok, "not a ValueError: %v", joinedErr)
		valueErrors = append(valueErrors, value)
	}
	return valueErrors
}

// JoinMessages returns the messages of the warnings with the given code, one per line.
func JoinMessages(warnings []chsink.Warning, code string) string {
	var lines []string
	for _, w := range warnings {
		if w.Code == code {
			lines = append(lines, w.Message)
		}
	}
	return strings.Join(lines, "\n")
}
