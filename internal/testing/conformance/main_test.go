package main

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

var update = flag.Bool("update", false, "rewrite the tables in testdata")

// runCommand runs the command with args, checks its exit status, and returns its output.
func runCommand(ctx context.Context, t *testing.T, status int, args ...string) string {
	t.Helper()
	var out strings.Builder
	require.Equal(t, status, run(ctx, args, "", &out, &out), "%s", &out)
	return out.String()
}

func mustQuery(t *testing.T, db *chtest.Database, sql string) string {
	t.Helper()
	text, err := db.Query(t.Context(), sql)
	require.NoError(t, err)
	return text
}

const tablesQuery = "SELECT name FROM system.tables WHERE database = currentDatabase()"

var (
	versionLine  = regexp.MustCompile(`ClickHouse \d+\.\d+[\d.]*`)
	databaseLine = regexp.MustCompile(`Database:  (\w+)`)
)

func requireGoldenReport(t *testing.T, name, printed string) {
	t.Helper()
	t.Log("\n" + printed)
	printed = databaseLine.ReplaceAllString(versionLine.ReplaceAllString(printed, "ClickHouse <version>"), "Database:  <name>")
	path := filepath.Join("testdata", name+".txt")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(printed), 0o644))
	}
	expected, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(expected), printed, "if the change is intended, run this test with -update")
}

func requireDropped(t *testing.T, server *chtest.Database, printed string) {
	t.Helper()
	require.Equal(t, "0", mustQuery(t, server, "EXISTS DATABASE "+databaseLine.FindStringSubmatch(printed)[1]))
}

func TestRunOnSingleServer(t *testing.T) {
	t.Parallel()
	db := chtest.Start(t)
	printed := runCommand(t.Context(), t, exitOK, db.NativeDSN)
	requireGoldenReport(t, "one_server", printed)
	requireDropped(t, db, printed)
	require.Empty(t, mustQuery(t, db, tablesQuery))
}

const resultQuerySubstring = "ifNull(toString(id)"

func TestRunFailsOnWrongRows(t *testing.T) {
	t.Parallel()
	db := chtest.Start(t)
	proxy := faultproxy.New(t, db.HTTPDSN)
	proxy.RunBefore(resultQuerySubstring, func() { mustQuery(t, db, "INSERT INTO conformance_replace VALUES (7, 7)") })
	printed := runCommand(t.Context(), t, exitFailed, "-database", db.Name, "-only", "^(Replace|Window)$", proxy.DSN)
	require.Regexp(t, `Replace +FAILED +conformance_replace has \[2:2 3:2 7:7\] on \S+, and should have \[2:2 3:2\]\nWindow +passed\n\n1 passed, 0 refused, 1 FAILED\n$`, printed)
}

func TestRunCreatesReadsAndDropsOnAllHosts(t *testing.T) {
	t.Parallel()
	cluster, err := chtest.NewCluster(t.Context(), 2, chtest.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })
	first, second := cluster.Shards[0].Database("default"), cluster.Shards[1].Database("default")

	printed := runCommand(t.Context(), t, exitOK, "-cluster", cluster.Name, "-engine", "Atomic", "-only", "^Merge, several", first.HTTPDSN)
	require.Contains(t, printed, "2 shards on 2 hosts")
	require.Contains(t, printed, "1 passed")
	requireDropped(t, first, printed)
	requireDropped(t, second, printed)

	printed = runCommand(t.Context(), t, exitFailed, "-replicas", second.NativeDSN, "-only", "^Append$", first.NativeDSN)
	require.Regexp(t, `Append +FAILED +read conformance_append on `+regexp.MustCompile(`127[\d.]+:\d+`).FindString(second.NativeDSN), printed, "the second shard is not a replica of the first")
	requireDropped(t, second, printed)

	mustQuery(t, second, "CREATE TABLE theirs (id Int8) ENGINE = Memory")
	require.Contains(t, runCommand(t.Context(), t, exitIncomplete, "-cluster", cluster.Name, "-database", "default", first.NativeDSN), `such as "theirs"`)
	require.Equal(t, "theirs", mustQuery(t, second, tablesQuery))
}

func TestRunInterruptedDropsOnlyCreatedTables(t *testing.T) {
	t.Parallel()
	db := chtest.Start(t)
	runInterrupted := func(flags ...string) string {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		proxy := faultproxy.New(t, db.HTTPDSN)
		proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
			// Interrupt at the INSERT, because an interrupted CREATE could arrive after the stage's DROP.
			if strings.HasPrefix(s.SQL, "INSERT INTO") && strings.Contains(s.SQL, "`__chsink_stage") {
				mustQuery(t, db, "CREATE OR REPLACE TABLE theirs (id Int8) ENGINE = Memory")
				interrupt()
			}
			return faultproxy.None
		})
		printed := runCommand(ctx, t, exitIncomplete, append(flags, "-only", "Stream, commit", proxy.DSN)...)
		require.Contains(t, printed, "interrupted")
		require.Equal(t, "theirs", mustQuery(t, db, tablesQuery))
		return printed
	}
	runInterrupted("-database", db.Name)
	requireDropped(t, db, runInterrupted())
}

func TestRunCreatesReplicatedDatabaseWithUUID(t *testing.T) {
	t.Parallel()
	proxy := faultproxy.New(t, chtest.Start(t).HTTPDSN)
	proxy.FailOnce("CREATE DATABASE", faultproxy.ReplyWithCode(36)) // the server has no Keeper
	const engine = "Replicated('/clickhouse/databases/{uuid}', '{shard}', '{replica}')"
	require.Contains(t, runCommand(t.Context(), t, exitIncomplete, "-engine", engine, proxy.DSN), "create the database")
	require.Regexp(t, "^CREATE DATABASE `\\w+` UUID '[0-9a-f-]{36}' ENGINE = "+regexp.QuoteMeta(engine)+"$", proxy.FindSteps("CREATE DATABASE")[0].SQL)
	require.Empty(t, proxy.FindSteps("DROP"))
}
