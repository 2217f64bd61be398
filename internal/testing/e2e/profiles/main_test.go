package profiles_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/chdb"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the command line can still override this default
	goleak.VerifyTestMain(m)
}

// profile is a user's settings. With locked, each setting also has a const constraint.
type profile struct {
	settings map[string]string
	locked   bool
}

func (p profile) formatXML() string {
	var values, constraints strings.Builder
	for name, value := range p.settings {
		fmt.Fprintf(&values, "<%s>%s</%[1]s>", name, html.EscapeString(value))
		if p.locked {
			fmt.Fprintf(&constraints, "<%s><const/></%[1]s>", name)
		}
	}
	return values.String() + "<constraints>" + constraints.String() + "</constraints>"
}

// startServer starts a server with one user per profile, named after the profile.
func startServer(t *testing.T, users map[string]profile) *chtest.Server {
	profiles, logins := "<default>"+chdb.NoFsyncProfile+"</default>", "<default><password/><profile>default</profile></default>"
	for name, p := range users {
		profiles += fmt.Sprintf("<%s>%s</%[1]s>", name, p.formatXML())
		logins += fmt.Sprintf("<%s><password/><profile>%[1]s</profile></%[1]s>", name)
	}
	file := filepath.Join(t.TempDir(), "users.xml") // Config.Users cannot define profiles
	require.NoError(t, os.WriteFile(file, []byte("<clickhouse><profiles>"+profiles+"</profiles><users>"+logins+"</users></clickhouse>"), 0o600))
	server, err := chtest.NewServer(t.Context(), chtest.Config{XML: "<users_config>" + file + "</users_config>"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return server
}

// newAdminEnv returns the default user's Env in a new database, and the DSN of user for that database.
func newAdminEnv(t *testing.T, server *chtest.Server, user, protocol string) (e *Env, dsn string) {
	name := user + "_" + protocol
	_, err := server.Database("default").Query(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	e = NewEnv(t, server.Database(name), protocol)
	u, err := url.Parse(e.DSN)
	require.NoError(t, err)
	u.User = url.User(user)
	return e, u.String()
}

var itemSchema = NewSchema(RequiredField("p", Int64), RequiredField("id", Int64), NullableField("v", String))

const (
	columnsSQL   = "p Int64, id Int64, v Nullable(String), twice Int64 MATERIALIZED 2 * id"
	storedRows   = "(1, 1, 'a'), (1, 2, NULL), (2, 3, 'c'), (3, 4, 'd')"
	incomingRows = `[{"p":1,"id":1,"v":"x"},{"p":2,"id":5}]`
	appendedRows = `1|1|a 1|1|x 1|2|\N 2|3|c 2|5|\N 3|4|d`
	mergedRows   = `1|1|x 1|2|\N 2|3|c 2|5|\N 3|4|d`
)

// scenario is one use of the sink on a table that holds storedRows, with the expected rows afterwards.
type scenario struct {
	name       string
	mode       chsink.Mode
	engine     string // default: MergeTree
	hasHistory bool
	query      string // if set, the scenario materializes this query
	addsColumn bool   // the run adds a column
	usesStream bool   // a stream writes the rows, to a table with a materialized view
	expected   string
}

var scenarios = []scenario{
	{name: "append", mode: chsink.Append{}, addsColumn: true, expected: appendedRows},
	{name: "upsert", mode: chsink.Upsert{}, engine: "ReplacingMergeTree", expected: mergedRows},
	{name: "replace", mode: chsink.Replace{KeepLayout: true}, expected: `1|1|x 2|5|\N`},
	{name: "atomic", mode: chsink.Append{Atomic: true}, expected: appendedRows},
	{name: "merge", mode: chsink.Merge{Keep: []string{"v"}}, expected: `1|1|a 1|2|\N 2|3|c 2|5|\N 3|4|d`},
	{name: "delete_insert", mode: chsink.DeleteInsert{}, addsColumn: true, expected: mergedRows},
	{name: "window", mode: chsink.Window{Column: "p", Start: 1, End: 3}, expected: `1|1|x 2|5|\N 3|4|d`},
	{name: "snapshot", mode: chsink.Snapshot{}, hasHistory: true, expected: appendedRows},
	{name: "stream", usesStream: true, expected: appendedRows},
	{name: "materialize", mode: chsink.Merge{}, expected: `1|1|x 1|2|\N 2|3|c 3|4|d`, query: "SELECT 1 AS p, '1' AS id, 'x' AS v"},
}

func (s scenario) createTable(e *Env) {
	definition := columnsSQL
	if s.hasHistory {
		definition += ", valid_from DateTime64(6), valid_to Nullable(DateTime64(6))"
	}
	if s.engine == "" {
		s.engine = "MergeTree"
	}
	e.Exec(fmt.Sprintf("CREATE OR REPLACE TABLE %s (%s) ENGINE = %s PARTITION BY p ORDER BY (p, id)", s.name, definition, s.engine),
		"INSERT INTO "+s.name+" (p, id, v) VALUES "+storedRows)
	if s.usesStream {
		e.Exec("ALTER TABLE stream MODIFY SETTING non_replicated_deduplication_window = 10", "CREATE MATERIALIZED VIEW IF NOT EXISTS stream_view ENGINE = Null AS SELECT id FROM stream")
	}
}

func (s scenario) run(ctx context.Context, e *Env, sink *chsink.Sink) error {
	table := chsink.Table{Name: s.name, PrimaryKey: []string{"p", "id"}, Mode: s.mode}
	if s.query != "" {
		_, err := sink.Materialize(ctx, table, s.query)
		return err
	}
	if s.usesStream {
		defer e.Exec("DROP TABLE IF EXISTS __chsink_stream_043a718774c572bd8a25adbeb1bfcd5c")
		table.Schema = itemSchema
		stream, err := sink.Stream(ctx, "s", table)
		if err != nil {
			return err
		}
		if err = stream.Write(ctx, s.name, e.NewBatch(itemSchema, incomingRows)); err == nil {
			_, err = stream.Commit(ctx, "1")
		}
		return errors.Join(err, stream.Close())
	}
	schema := itemSchema
	if s.addsColumn {
		schema = NewSchema(append(itemSchema.Fields(), NullableField("extra", Int64))...)
	}
	reader, err := array.NewRecordReader(schema, []arrow.RecordBatch{e.NewBatch(schema, incomingRows)})
	require.NoError(e, err)
	defer reader.Release()
	result, err := sink.Load(ctx, table, reader)
	if err == nil && JoinMessages(result.Tables[0].Warnings, chsink.WarnCleanupFailed) != "" {
		err = errors.New(JoinMessages(result.Tables[0].Warnings, chsink.WarnCleanupFailed))
	}
	return err
}

func (s scenario) readRows(e *Env) string {
	from := s.name
	if s.engine != "" {
		from += " FINAL"
	}
	return strings.NewReplacer("\t", "|", "\n", " ").Replace(e.Exec("SELECT p, id, v FROM " + from + " WHERE twice = 2 * id ORDER BY ALL"))
}

// runScenarios runs scenarios through dsn, and returns their errors by name. Wrong rows or leftover tables fail the test.
func runScenarios(e *Env, dsn string, scenarios []scenario) map[string]error {
	ctx, cancel := context.WithTimeout(e.Context(), 2*time.Minute)
	defer cancel()
	sink, err := chsink.Open(ctx, dsn, chsink.WithRetry(time.Second, 100*time.Millisecond))
	if err != nil {
		return map[string]error{"open": err}
	}
	defer func() { require.NoError(e, sink.Close()) }()
	failures := map[string]error{}
	for _, s := range scenarios {
		s.createTable(e)
		if err := s.run(ctx, e, sink); err != nil {
			failures[s.name], s.expected = err, `1|1|a 1|2|\N 2|3|c 3|4|d`
		}
		require.Equal(e, s.expected, s.readRows(e), "%s: %v", s.name, failures[s.name])
	}
	e.ExpectRows("SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '_')")
	return failures
}
