//go:build older

// These tests check the guarantees in cases where ClickHouse 26.5 differs from later releases.
package versions_test

import (
	"cmp"
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/older"
)

// runOnOlderServers runs test for each of cases on two private 26.5 servers: with default settings, and with compatibility 25.8.
func runOnOlderServers[T any](t *testing.T, cases map[string]T, test func(e *Env, server *older.Server, c T)) {
	t.Parallel()
	for _, compatibility := range []string{"", "25.8"} {
		t.Run(cmp.Or(compatibility, "26.5"), func(t *testing.T) {
			t.Parallel()
			server, err := older.Start(t.Context(), compatibility)
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, server.Close()) })
			for name, c := range cases {
				t.Run(name, func(t *testing.T) {
					db := server.Database("d" + rand.Text())
					_, err := server.Database("default").Query(t.Context(), "CREATE DATABASE "+db.Name)
					require.NoError(t, err)
					test(NewEnv(t, db, "http"), server, c)
				})
			}
		})
	}
}

var itemSchema = NewSchema(RequiredField("id", Int64), RequiredField("p", Int64), NullableField("v", String))

func newTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: mode}
}

// createTable creates t with the columns of itemSchema and four rows.
func createTable(e *Env, engine string) {
	e.Exec("CREATE TABLE t (id Int64, p Int64, v Nullable(String)) ENGINE = "+engine,
		"INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 2, 'c'), (4, 3, 'd')")
}

const (
	partitionedEngine   = "MergeTree PARTITION BY p ORDER BY id"
	unpartitionedEngine = "MergeTree ORDER BY id"

	samePartitionRow  = `[{"id":1,"p":1,"v":"x"}]` // updates the key 1 within its partition
	otherPartitionRow = `[{"id":1,"p":2,"v":"x"}]` // moves the key 1 to another partition

	selectAllRows = "SELECT id, p, v FROM t ORDER BY ALL"
)
