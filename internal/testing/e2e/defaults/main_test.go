// Package defaults_test checks that default settings lose no row, value or part of a definition on a shared table.
package defaults_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newTable returns the table t, with the key id and the nullable string v.
func newTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), NullableField("v", String)), PrimaryKey: []string{"id"}, Mode: mode}
}

func startServer(t *testing.T, config chtest.Config) *chtest.Server {
	t.Helper()
	server, err := chtest.NewServer(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return server
}

// runOnPrivateServer runs a test on each protocol, in a database that is named after the protocol.
func runOnPrivateServer(t *testing.T, config chtest.Config, test func(e *Env, server *chtest.Server)) {
	t.Helper()
	t.Parallel()
	server := startServer(t, config)
	for _, protocol := range Protocols {
		t.Run(protocol, func(t *testing.T) {
			require.NoError(t, server.Database("default").Exec(t.Context(), "CREATE DATABASE "+protocol))
			test(NewEnv(t, server.Database(protocol), protocol), server)
		})
	}
}

// formatUser returns the XML of a user without a password.
func formatUser(name string, grants ...string) string {
	return fmt.Sprintf("<%s><password/><profile>default</profile><grants><query>GRANT %s</query></grants></%[1]s>", name, strings.Join(grants, "</query><query>GRANT "))
}

func connectAs(e *Env, user string) *Env {
	return e.WithSink(e.OpenSink(strings.Replace(e.DSN, "default@", user+"@", 1)))
}

// tryLoad declares, writes and commits, and returns the first error. It aborts a failed run.
func tryLoad(e *Env, table chsink.Table, rows string, opts ...chsink.WriteOption) error {
	defer func() { require.NoError(e, e.Sink.Abort(e.Context())) }()
	if err := e.Sink.EnsureSchema(e.Context(), table); err != nil {
		return err
	}
	if err := e.Write(table, rows, opts...); err != nil {
		return err
	}
	_, err := e.Sink.Commit(e.Context())
	return err
}

// readDefinition returns the CREATE statement of t from its column list on.
func readDefinition(e *Env) string {
	statement := e.Exec("SELECT create_table_query FROM system.tables WHERE database = currentDatabase() AND name = 't' FORMAT TSVRaw")
	return statement[strings.Index(statement, "("):]
}

func requireError(t testing.TB, err, expected error, phrases ...string) {
	t.Helper()
	require.ErrorIs(t, err, expected)
	for _, phrase := range phrases {
		require.ErrorContains(t, err, phrase)
	}
}

// runCase runs a parallel subtest on one protocol or, in the long run, on both.
func runCase(t *testing.T, name string, test func(e *Env)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { RunOnOneProtocol(t, test) })
}
