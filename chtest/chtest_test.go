package chtest

import (
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func mustQuery(t *testing.T, db *Database, sql string) string {
	t.Helper()
	result, err := db.Query(t.Context(), sql)
	require.NoError(t, err)
	return result
}

// queryViaDriver returns a query's single value, read through clickhouse-go.
func queryViaDriver(t *testing.T, dsn, sql string) (value string, err error) {
	t.Helper()
	options, err := clickhouse.ParseDSN(dsn)
	require.NoError(t, err)
	db := clickhouse.OpenDB(options)
	defer func() { require.NoError(t, db.Close()) }()
	err = db.QueryRowContext(t.Context(), sql).Scan(&value)
	return value, err
}

func requireBothProtocols(t *testing.T, db *Database) {
	t.Helper()
	for _, dsn := range []string{db.NativeDSN, db.HTTPDSN} {
		name, err := queryViaDriver(t, dsn, "SELECT currentDatabase()")
		require.NoError(t, err)
		require.Equal(t, db.Name, name)
	}
}

func TestStartIsolatesDatabases(t *testing.T) {
	outer := Start(t)
	requireBothProtocols(t, outer)
	var inner *Database
	t.Run("inner", func(t *testing.T) {
		inner = Start(t)
		mustQuery(t, inner, "CREATE TABLE t (a Int8) ORDER BY a")
		require.Equal(t, "t", mustQuery(t, inner, "SHOW TABLES"))
		require.Empty(t, mustQuery(t, outer, "SHOW TABLES"))
	})
	require.Equal(t, "0", mustQuery(t, outer, "EXISTS DATABASE "+inner.Name))
}

func TestQueryFormatsAndErrors(t *testing.T) {
	db := Start(t)
	require.Equal(t, "0\ta\\tb\n1\ta\\tb", mustQuery(t, db, `SELECT number, 'a\tb' FROM numbers(2)`))
	require.Equal(t, `{"a":1}`, mustQuery(t, db, "SELECT 1 AS a FORMAT JSONEachRow"))

	_, err := db.Query(t.Context(), "SELECT * FROM absent")
	require.ErrorContains(t, err, "UNKNOWN_TABLE")
	_, err = db.Query(t.Context(), "SELECT number, throwIf(number = 500000, 'late') FROM numbers(500001)")
	require.ErrorContains(t, err, "late")
}
