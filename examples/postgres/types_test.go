package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

// A syncFunc synchronizes the copy, and returns the number of full copies that it made.
type syncFunc func() (copyCount int)

// runInEachMode runs test with a cursor, with a copier that keeps running, and with a copier that is stopped between the syncs.
// The table has columns and updated_at. In the test's queries, $copy reads the copy.
func runInEachMode(t *testing.T, columns string, test func(f *fixture, sync syncFunc)) {
	t.Parallel()
	for _, mode := range []string{"cursor", "running", "stopped"} {
		t.Run(mode, func(t *testing.T) {
			f := newSlotFixture(t, columns+", updated_at timestamptz DEFAULT '2026-01-01Z'")
			f.readsFinal = mode == "cursor"
			var r *runningCopier
			test(f, func() int {
				f.Helper()
				if mode == "cursor" {
					return strings.Count(f.runCursorCopy(), "in full")
				}
				if r == nil || mode == "stopped" {
					r = f.startCopier()
				}
				r.waitForConfirmation()
				if mode == "stopped" {
					r.stopCopier()
				}
				return r.takeCopyCount()
			})
		})
	}
}

func TestNeedsRebuildAfterTypeChange(t *testing.T) {
	runInEachMode(t, "id int PRIMARY KEY, phone int, price numeric(5, 2), day date, u uuid, flag bool, n smallint, r real, code text", func(f *fixture, sync syncFunc) {
		f.execPostgres("INSERT INTO $t (id, phone, price, day, flag, n, r, code) VALUES (501, 7, 1.5, '2026-01-02', true, 1, 0.5, '007')")
		sync()
		f.execPostgres(`ALTER TABLE $t ALTER id TYPE text, ALTER phone TYPE text, ALTER price TYPE numeric(30, 10), ALTER day TYPE timestamp, ALTER u TYPE text,
				ALTER flag TYPE text, ALTER n TYPE bigint, ALTER r TYPE float8, ALTER code TYPE int USING code::int;
			INSERT INTO $t VALUES ('00501', '+4912345', 12345678901.0123456789, '2026-01-02 03:04:05.678', '{00112233445566778899AABBCCDDEEFF}', 'yes', 3000000000, 0.1, 1)`)
		require.Equal(f, 1, sync())
		f.execPostgres("INSERT INTO $t (id, phone) VALUES ('+501', '12e3'), ('', '')")
		require.Zero(f, sync())
		f.expectClickHouseRows("SELECT id, phone, price, day, u, flag, n, r, code FROM $copy ORDER BY id",
			"|"+strings.Repeat(`|\N`, 7), "+501|12e3"+strings.Repeat(`|\N`, 7),
			"00501|+4912345|12345678901.0123456789|2026-01-02 03:04:05.678000|{00112233445566778899AABBCCDDEEFF}|yes|3000000000|0.1|1",
			`501|7|1.5|2026-01-02 00:00:00.000000|\N|true|1|0.5|7`)
	})
}

func TestIsCompatibleWithCatalogChanges(t *testing.T) {
	runInEachMode(t, "id int PRIMARY KEY, n int NOT NULL, old int", func(f *fixture, sync syncFunc) {
		f.execPostgres("CREATE TYPE $slot_mood AS ENUM ('sad'); CREATE TYPE $slot_pair AS (moods $slot_mood[]); ALTER TABLE $t ADD pair $slot_pair")
		f.Cleanup(func() { f.execPostgres("DROP TYPE $slot_pair, $slot_mood CASCADE") })
		// The cursor is at row 2, so row 1 is not read again.
		f.execPostgres("INSERT INTO $t VALUES (1, 1, 1, '2025-01-01Z', '({sad})'), (2, 2, 2, DEFAULT, NULL)")
		sync()
		for _, step := range []struct {
			sql             string
			copyCount       int
			query, expected string
		}{
			{"ALTER TABLE $t ALTER n TYPE int USING n * 10", 1, "n", "10"},
			{"VACUUM FULL $t", 0, "n", "10"},
			{"ALTER TABLE $t ALTER n DROP NOT NULL; UPDATE $t SET n = NULL WHERE id = 2", 0, "(SELECT count(n) FROM $copy)", "1"},
			{"ALTER TYPE $slot_mood ADD VALUE 'fine'", 0, "pair", "({sad})"},
			{"ALTER TYPE $slot_mood RENAME VALUE 'sad' TO 'blue'", 1, "pair", "({blue})"},
			{"ALTER TYPE $slot_pair ADD ATTRIBUTE extra int", 1, "pair", "({blue},)"},
			{"ALTER TABLE $t ADD d int DEFAULT 7", 1, "d", "7"},
			{"ALTER TABLE $t DROP old", 1, "n", "10"},
			{"ALTER TABLE $t ADD old text; UPDATE $t SET old = '007', updated_at = DEFAULT WHERE id = 1", -1, "old", "007"},
		} {
			f.execPostgres(step.sql)
			if copyCount := sync(); step.copyCount >= 0 { // WAL replication leaves a dropped column in the copy, and the cursor does not
				require.Equal(f, step.copyCount, copyCount, step.sql)
			}
			f.expectClickHouseRows("SELECT "+step.query+" FROM $copy WHERE id = 1", step.expected)
		}
	})
}

func TestReadStoredColumnsDetectsDroppedCopy(t *testing.T) {
	runInEachMode(t, "id int PRIMARY KEY, n int", func(f *fixture, sync syncFunc) {
		f.execPostgres("INSERT INTO $t VALUES (1, 1, '2025-01-01Z'), (2, 2, DEFAULT)")
		sync()
		for _, sql := range []string{"ALTER TABLE $t DROP COLUMN n", "DROP TABLE $t"} {
			f.expectClickHouseRows(sql)
			f.execPostgres("UPDATE $t SET n = 2 WHERE id = 2")
			require.Equal(f, 1, sync())
			f.expectClickHouseRows("SELECT id, n FROM $copy ORDER BY id", "1|1", "2|2")
		}
	})
}

func TestClickHouseTypeNumericPrecisionAndScale(t *testing.T) {
	columns := "id numeric(78, 0) PRIMARY KEY, a numeric(76, 38), b numeric(5, -2), c numeric(2, 7), d numeric(75, -2), e numeric(2, 80), f numeric(3), g numeric(5, -2)[]"
	runInEachMode(t, columns, func(f *fixture, sync syncFunc) {
		nines := func(count int) string { return strings.Repeat("9", count) }
		values := []string{"-" + nines(38) + "." + nines(38), "9999900", "0.0000099", nines(75) + "00", "0." + strings.Repeat("0", 78) + "99", "999", "{12300}"}
		for _, id := range []string{nines(78), nines(77) + "8"} { // the full copy writes the first id, and a change writes the second
			f.execPostgres("INSERT INTO $t VALUES (" + id + ", '" + strings.Join(values, "', '") + "')")
			sync()
			f.expectClickHouseRows("SELECT a, b, c, d, e, f, g FROM $copy WHERE id = '"+id+"'", strings.Join(values, "|"))
		}
		f.expectClickHouseRows("SELECT DISTINCT type FROM system.columns WHERE database = currentDatabase() AND name IN ('b', 'c') ORDER BY type", "Nullable(Decimal(7, 0))", "Nullable(Decimal(7, 7))")
	})
}

func TestConnectPostgresOverridesSessionSettings(t *testing.T) {
	runInEachMode(t, "id int PRIMARY KEY, floats float8[], spot point, times timestamptz[]", func(f *fixture, sync syncFunc) {
		f.addSourceOption("extra_float_digits", "-5")
		f.addSourceOption("DateStyle", "SQL")
		f.addSourceOption("timezone", "Asia/Kolkata")
		f.execPostgres("INSERT INTO $t VALUES (1, '{0.30000000000000004}', '(0.123456789012345,1)', '{2026-01-02Z}')")
		sync()
		f.expectClickHouseRows("SELECT floats, spot, times FROM $copy", `{0.30000000000000004}|(0.123456789012345,1)|{"2026-01-02 00:00:00+00"}`)
	})
}

func TestConvertDateTimeOutOfRangeNeedsClamp(t *testing.T) {
	f := newSlotFixture(t, "id int PRIMARY KEY, day date, at timestamptz, updated_at timestamptz DEFAULT now()")
	f.execPostgres("INSERT INTO $t VALUES (7)")
	for _, c := range [][2]string{{"day", "infinity"}, {"day", "5874897-12-31"}, {"day", "0001-12-31 BC"}, {"at", "-infinity"}, {"at", "294276-12-31Z"}} {
		f.execPostgres(fmt.Sprintf("UPDATE $t SET day = NULL, at = NULL; UPDATE $t SET %s = '%s'", c[0], c[1]))
		err := f.copyByCursor(t.Context(), t.Output())
		require.Len(t, chsink.ValueErrors(err), 1, c)
		require.Regexp(t, `(?s)column "`+c[0]+`".*key \(7\).*-clamp`, err)
	}
	require.ErrorContains(t, f.startCopier().waitForExit(), "-clamp")
	f.clamp = true
	f.startCopier().waitForConfirmation()
	f.expectClickHouseRows("SELECT at FROM $t", "9999-12-31 23:59:59.999999")
}

// A rebuild is not fenced by the stream, so the successor must detect the rebuild.
func TestRebuildTableByFencedCopier(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	f.execPostgres("INSERT INTO $t VALUES (1, 1)")
	f.startCopier().waitUntilReady().stopCopier()
	f.execPostgres("ALTER TABLE $t ALTER n TYPE text")
	paused, resume := context.WithCancel(t.Context())
	defer resume()
	fenced := f.startCopierWithHook(func(*runningCopier) { <-paused.Done() })
	fenced.waitWhileRunning("the copy", func() bool { return fenced.countFullCopies() == 1 })
	f.expectClickHouseRows("SELECT n FROM $t", "1") // readers keep the old table meanwhile

	successor := f.startCopier().waitUntilReady()
	f.execPostgres("INSERT INTO $t VALUES (2, '+2')")
	successor.waitAndRequireEqual()
	resume()
	require.ErrorIs(t, fenced.waitForExit(), chsink.ErrConflict)
	successor.waitWhileRunning("the repair", func() bool { return successor.countFullCopies() == 2 })
	f.execPostgres("INSERT INTO $t VALUES (3, '03')")
	successor.waitAndRequireEqual()
}

func TestRebuildTableOnCluster(t *testing.T) {
	f := newSlotFixture(t, "id int PRIMARY KEY, updated_at timestamptz DEFAULT '2026-01-01Z'")
	cluster, err := chtest.NewCluster(t.Context(), 2, chtest.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })
	f.ch, f.cluster, f.tableNames = cluster.Shards[0].Database("default"), cluster.Name, []string{f.table + "2"}
	f.destinationDSN = f.ch.HTTPDSN

	f.execPostgres("INSERT INTO $t SELECT generate_series(1, 8); INSERT INTO $t2 TABLE $t")
	f.runCursorCopy()
	r := f.startCopier().waitUntilReady()
	f.execPostgres("ALTER TABLE $t ALTER id TYPE text; ALTER TABLE $t2 ALTER id TYPE text; INSERT INTO $t VALUES ('01'); INSERT INTO $t2 VALUES ('01')")
	require.Contains(t, f.runCursorCopy(), "in full")
	require.Contains(t, f.runCursorCopy(), "since")
	r.waitForConfirmation()
	f.execPostgres("UPDATE $t2 SET id = '01' WHERE id = '01'")
	require.Equal(t, 2, r.waitForConfirmation().countFullCopies())
	for _, from := range []string{"$t FINAL", "$t2"} {
		f.expectClickHouseRows("SELECT count(), min(id), uniqExact(_shard_num) FROM "+from, "9|01|2")
	}
}
