// Package chtest provides tests and examples with a real ClickHouse server.
//
// [Start] creates a separate database for a test on a server that the test binary shares. [NewServer]
// starts a private server that can be configured, killed and restarted, and [NewCluster] several that
// are the shards of a cluster. None needs a TestMain. [Database.Exec] runs a script, and [Database.Rows]
// returns values to compare.
//
// The first available backend is used, unless CHTEST_BACKEND names a backend:
//
//   - dsn: the server in CHTEST_DSN, for Start only.
//   - embedded: ClickHouse's engine library, run in a child process. It is downloaded once with npm,
//     unless CHDB_LIB_PATH names a copy.
//   - docker: the clickhouse/clickhouse-server image.
//
// The child processes are copies of the running binary, in which this package's init runs the engine instead of main.
// Packages that are initialized earlier are initialized in the child processes too.
package chtest

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chsink/chsink/internal/chdb"
	"github.com/chsink/chsink/internal/sqltext"
)

const statementTimeout = time.Minute

// sharedServer is never closed. It exits with this process.
var sharedServer = sync.OnceValues(func() (*Server, error) {
	return startFirstAvailable(context.Background(), Config{profile: chdb.NoFsyncProfile}, dsnBackend, embeddedBackend, dockerBackend)
})

// Start creates an empty database on the test binary's shared server, and drops it when the test
// ends. It fails the test if no server is available. It is safe in parallel tests.
func Start(t testing.TB) *Database {
	t.Helper()
	server, err := sharedServer()
	if err != nil {
		t.Fatal(err)
	}
	db := server.Database("chtest_" + strings.ToLower(rand.Text()[:12]))
	if err := server.execStatement("CREATE DATABASE " + sqltext.QuoteIdent(db.Name)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.execStatement("DROP DATABASE IF EXISTS " + sqltext.QuoteIdent(db.Name) + " SYNC"); err != nil {
			t.Error(err)
		}
	})
	return db
}

// execStatement runs sql in the user's default database.
func (s *Server) execStatement(sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
	defer cancel()
	_, err := s.Database("").Query(ctx, sql)
	return err
}
