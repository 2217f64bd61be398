package main

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

const missingPostgresMessage = "this test needs a PostgreSQL in which it may create tables: run `.ci/run postgres` in the repository's root, " +
	"which starts a server, or set CHSINK_POSTGRES_DSN to the DSN of your server"

// fixture is a table in PostgreSQL, and a job that copies it. In SQL passed to its methods, $t is that table.
type fixture struct {
	*testing.T
	job
	pg         *pgx.Conn
	ch         *chtest.Database
	readsFinal bool // $copy is $t with FINAL
}

func newFixture(t *testing.T, columns string) *fixture {
	t.Parallel()
	dsn := os.Getenv("CHSINK_POSTGRES_DSN")
	require.NotEmpty(t, dsn, missingPostgresMessage)
	pg, err := pgx.Connect(t.Context(), dsn)
	require.NoError(t, err, missingPostgresMessage)
	ch := chtest.Start(t)
	f := &fixture{T: t, pg: pg, ch: ch, sourceDSN: dsn, destinationDSN: ch.NativeDSN, table: "Orders " + ch.Name, cursorColumn: "updated_at"}
	f.execPostgres("CREATE TABLE $t (" + columns + ")")
	t.Cleanup(func() {
		f.execPostgres("DROP TABLE $t")
		require.NoError(t, pg.Close(context.Background()))
	})
	return f
}

func (f *fixture) expandPlaceholders(sql string) string {
	copySource := quoteIdentifier(f.table)
	if f.readsFinal {
		copySource += " FINAL"
	}
	return strings.NewReplacer("$copy", copySource, "$t2", quoteIdentifier(f.table+"2"), "$t", quoteIdentifier(f.table), "$slot", f.slotName).Replace(sql)
}

func (f *fixture) execPostgres(sql string) {
	f.Helper()
	_, err := f.pg.Exec(context.Background(), f.expandPlaceholders(sql))
	require.NoError(f, err)
}

// openSession opens another session, which closes with the test.
func (f *fixture) openSession() *fixture {
	pg, err := pgx.ConnectConfig(f.Context(), f.pg.Config())
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, pg.Close(context.Background())) })
	other := *f
	other.pg = pg
	return &other
}

func (f *fixture) isPostgres18() bool {
	return f.queryPostgres("SELECT current_setting('server_version_num')::int >= 180000") == "t"
}

func (f *fixture) runCursorCopy() string {
	f.Helper()
	var out strings.Builder
	require.NoError(f, f.copyByCursor(f.Context(), &out))
	return out.String()
}

func (f *fixture) expectClickHouseRows(sql string, rows ...string) {
	f.Helper()
	actual, err := f.ch.Query(f.Context(), f.expandPlaceholders(sql))
	require.NoError(f, err)
	require.Equal(f, strings.Join(rows, "\n"), strings.ReplaceAll(actual, "\t", "|"))
}

func TestCopyByCursorFullThenIncremental(t *testing.T) {
	f := newFixture(t, "id bigint PRIMARY KEY, amount numeric(12, 2), expires_at timestamptz, updated_at timestamptz NOT NULL")
	f.execPostgres(`INSERT INTO $t SELECT n, n / 100.0, NULL, timestamptz '2026-01-01Z' + n * interval '1 second' FROM generate_series(1, 25000) AS n`)
	require.Contains(t, f.runCursorCopy(), "copied 25000 rows in full")
	f.expectClickHouseRows("SELECT count(), sum(amount), count(expires_at) FROM $t FINAL", "25000|3125125|0")

	f.execPostgres(`ALTER TABLE $t ADD COLUMN note text;
		UPDATE $t SET note = 'for ever', expires_at = 'infinity', updated_at = '2026-02-01Z' WHERE id = 1;
		INSERT INTO $t VALUES (0, 0.29, '-infinity', '2026-02-01Z', '')`)
	f.clamp = true
	report := f.runCursorCopy()
	require.Contains(t, report, "copied 3 rows since 2026-01-01T06:56:40Z") // the count includes the row at the cursor
	require.Regexp(t, `clamped: column "expires_at".* \(2\)`, report)
	f.expectClickHouseRows("SELECT id, amount, expires_at, note FROM $t FINAL WHERE id <= 2 ORDER BY id",
		"0|0.29|0001-01-01 00:00:00.000000|", "1|0.01|9999-12-31 23:59:59.999999|for ever", `2|0.02|\N|\N`)

	f.execPostgres(`INSERT INTO $t VALUES (-1, 0, NULL, '2026-01-31 23:59:30Z'); DELETE FROM $t WHERE id > 2`) // a transaction that committed after the cursor had advanced
	f.overlap = time.Minute
	require.Contains(t, f.runCursorCopy(), "copied 3 rows since")
	f.expectClickHouseRows("SELECT count() FROM $t FINAL", "25002")
	f.forceFullCopy = true
	require.Contains(t, f.runCursorCopy(), "copied 4 rows in full")
	f.expectClickHouseRows("SELECT count() FROM $t FINAL", "4")
}

func TestCopyByCursorAfterFailedRun(t *testing.T) {
	f := newFixture(t, "id int PRIMARY KEY, updated_at timestamp")
	require.Contains(t, f.runCursorCopy(), "copied 0 rows in full")
	f.execPostgres("INSERT INTO $t VALUES (1, '2026-01-01')")
	f.runCursorCopy()

	f.execPostgres("INSERT INTO $t VALUES (2, '2026-01-02'), (3, '2026-01-03'), (4, 'infinity')")
	var valueErr *chsink.ValueError
	require.ErrorAs(t, f.copyByCursor(t.Context(), t.Output()), &valueErr)
	f.expectClickHouseRows("INSERT INTO $t VALUES (3, '2026-01-03')") // an interrupted run can leave this row
	f.execPostgres("DELETE FROM $t WHERE id = 4")
	f.runCursorCopy()
	f.expectClickHouseRows("SELECT id FROM $t FINAL ORDER BY id", "1", "2", "3")

	f.expectClickHouseRows("DROP TABLE $t")
	require.Contains(t, f.runCursorCopy(), "copied 3 rows in full")
}

func TestCopyByCursorTypes(t *testing.T) {
	f := newFixture(t, "id uuid PRIMARY KEY, updated_at timestamp, b bool, s smallint, r real, d float8, raw bytea, day date, last date, n numeric, j jsonb, a int[]")
	f.execPostgres(`INSERT INTO $t VALUES ('00112233-4455-6677-8899-aabbccddeeff', '1969-12-31 23:59:59.000001', true, -1, 0.1, 'NaN', 'ab',
		'1969-12-31', 'infinity', 1.50, '{"a":1}', '{1,2}')`)
	f.clamp = true
	f.runCursorCopy()
	f.expectClickHouseRows("SELECT *, toTypeName(id) FROM $t",
		`00112233-4455-6677-8899-aabbccddeeff|1969-12-31 23:59:59.000001|true|-1|0.1|nan|ab|1969-12-31|9999-12-31|1.50|{"a": 1}|{1,2}|UUID`)
}

func TestCopyByCursorUnsupportedTables(t *testing.T) {
	f := newFixture(t, "id int, updated_at text")
	require.ErrorContains(t, f.copyByCursor(t.Context(), t.Output()), "no primary key")
	f.execPostgres("ALTER TABLE $t ADD PRIMARY KEY (id)")
	require.ErrorContains(t, f.copyByCursor(t.Context(), t.Output()), "-cursor")
	missing := f.job
	missing.table = "missing"
	require.ErrorContains(t, missing.copyByCursor(t.Context(), t.Output()), "does not exist")
	several := f.job
	several.tableNames = []string{"missing", f.table}
	require.ErrorContains(t, several.copyByCursor(t.Context(), t.Output()), "one -table")
	f.expectClickHouseRows("SHOW TABLES")
}
