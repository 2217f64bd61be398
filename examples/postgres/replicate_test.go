package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

const orderColumns = "id int PRIMARY KEY, n int, body text"

func TestReplicateByWALAllOperations(t *testing.T) {
	f := newSlotFixture(t, orderColumns+", twice int GENERATED ALWAYS AS (n * 2) STORED")
	f.tableNames = append(f.tableNames, f.table+"2")
	f.execPostgres("INSERT INTO $t SELECT n, n, " + toastValueSQL + " FROM generate_series(1, 9) n; INSERT INTO $t2 VALUES (1, 1, '')")
	r := f.startCopier().waitAndRequireEqual()
	f.execPostgres(`INSERT INTO $t VALUES (10, NULL, ''), (11, 0, ` + toastValueSQL + `);
		UPDATE $t SET n = -1 WHERE id IN (1, 11);
		UPDATE $t SET body = NULL WHERE id = 2;
		DELETE FROM $t WHERE id IN (3, 4); INSERT INTO $t VALUES (4);
		UPDATE $t SET id = 50, body = 'moved' WHERE id = 5; UPDATE $t SET id = 5 WHERE id = 10;
		INSERT INTO $t2 VALUES (2); TRUNCATE $t2; INSERT INTO $t2 VALUES (3)`)
	f.execPostgres("BEGIN; DELETE FROM $t; ROLLBACK")
	r.waitAndRequireEqual().stopCopier()
	require.Equal(t, 2, r.countFullCopies())

	f.execPostgres("UPDATE $t SET n = 7; TRUNCATE $t2")
	require.Zero(t, f.startCopier().waitAndRequireEqual().countFullCopies())
}

func TestApplyChangeKeyUpdateWithTOASTValue(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	f.execPostgres("INSERT INTO $t VALUES (1, 1, " + toastValueSQL + ")")
	r := f.startCopier().waitAndRequireEqual()
	f.execPostgres("INSERT INTO $t VALUES (9); UPDATE $t SET id = 2 WHERE id = 1")
	require.Regexp(t, `Orders.*column "body".*REPLICA IDENTITY FULL`, r.waitForExit())
	f.expectClickHouseRows("SELECT id FROM $t", "1")

	f.execPostgres("ALTER TABLE $t REPLICA IDENTITY FULL")
	r = f.startCopier().waitAndRequireEqual()
	f.execPostgres("UPDATE $t SET id = 3 WHERE id = 2; UPDATE $t SET n = 5; DELETE FROM $t WHERE id = 9")
	require.Equal(t, 1, r.waitAndRequireEqual().countFullCopies())
}

func TestApplyChangeTOASTKey(t *testing.T) {
	f := newSlotFixture(t, "id text PRIMARY KEY, n int, body text")
	r := f.startCopier().waitUntilReady()
	f.execPostgres("INSERT INTO $t VALUES (left(" + toastValueSQL + ", 2500), 1, " + toastValueSQL + "); UPDATE $t SET n = 2")
	r.waitAndRequireEqual()
}

func TestSyncDefinitionsColumnChanges(t *testing.T) {
	for _, when := range []string{"running", "stopped"} {
		t.Run(when, func(t *testing.T) {
			f := newSlotFixture(t, orderColumns)
			f.execPostgres("INSERT INTO $t SELECT n, n, " + toastValueSQL + " FROM generate_series(1, 5) n")
			r := f.startCopier().waitUntilReady()
			for _, step := range []struct {
				sql    string
				copies int
			}{
				{"UPDATE $t SET n = 0 WHERE id < 3; ALTER TABLE $t ADD plain text; UPDATE $t SET plain = 'x' WHERE id = 2", 0},
				{"UPDATE $t SET plain = 'y'; ALTER TABLE $t ALTER plain SET NOT NULL, ALTER plain SET DEFAULT 'z'", 0},
				{"ALTER TABLE $t ADD constant int DEFAULT 7; ALTER TABLE $t ALTER constant DROP DEFAULT", 1},
				{"DELETE FROM $t WHERE id = 1; ALTER TABLE $t ADD counted serial; INSERT INTO $t VALUES (6)", 1},
				{"ALTER TABLE $t DROP counted; ALTER TABLE $t ADD counted int", 1},
				{"UPDATE $t SET n = 9 WHERE id = 2; ALTER TABLE $t RENAME n TO m; UPDATE $t SET m = 8 WHERE id = 3", 1},
				{"ALTER TABLE $t RENAME m TO n; UPDATE $t SET n = 4 WHERE id = 4; ALTER TABLE $t RENAME n TO m", 1},
				{"UPDATE $t SET m = 1; ALTER TABLE $t ALTER m TYPE bigint USING m + id", 1},
			} {
				before := r.countFullCopies()
				if when == "stopped" {
					r.stopCopier()
					f.execPostgres(step.sql)
					r, before = f.startCopier(), 0
				} else {
					f.execPostgres(step.sql)
				}
				require.Equal(t, step.copies, r.waitAndRequireEqual().countFullCopies()-before, step.sql)
			}
		})
	}
}

func TestSyncDefinitionsUnloggedChanges(t *testing.T) {
	for name, c := range map[string]struct{ before, hidden string }{
		"the key is dropped temporarily": {
			"ALTER TABLE $t REPLICA IDENTITY FULL",
			`ALTER TABLE $t DROP CONSTRAINT $slot; INSERT INTO $t VALUES (1, 2); DELETE FROM $t WHERE n = 2;
				ALTER TABLE $t ADD PRIMARY KEY (id)`,
		},
		"a generated column becomes plain": {
			"ALTER TABLE $t ADD twice int GENERATED ALWAYS AS (n * 2) STORED",
			"ALTER TABLE $t ALTER twice DROP EXPRESSION",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newSlotFixture(t, "id int, n int")
			f.execPostgres("ALTER TABLE $t ADD CONSTRAINT $slot PRIMARY KEY (id); INSERT INTO $t VALUES (1, 1);" + c.before)
			r := f.startCopier().waitUntilReady()
			f.execPostgres(c.hidden)
			require.Equal(t, 2, r.waitAndRequireEqual().countFullCopies())
		})
	}
}

func TestCopyTablesConcurrentUpdates(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	f.tableNames = append(f.tableNames, f.table+"2")
	f.execPostgres("INSERT INTO $t VALUES (1, 1), (2, 2); INSERT INTO $t2 TABLE $t")
	paused, resume := context.WithCancel(t.Context())
	defer resume()
	f.commitInterval = time.Hour // the copier commits only the full copy
	r := f.startCopierWithHook(func(*runningCopier) { <-paused.Done() })
	r.waitWhileRunning("the first table", func() bool { return r.countFullCopies() == 1 })
	f.execPostgres("UPDATE $t SET id = 3 WHERE id = 1; UPDATE $t2 SET id = 3 WHERE id = 1")
	resume()
	r.waitUntilReady().stopCopier()
	f.expectClickHouseRows("SELECT id FROM $t ORDER BY id", "1", "2")
	f.expectClickHouseRows("SELECT id FROM $t2 ORDER BY id", "1", "2")

	f.commitInterval = 50 * time.Millisecond
	require.Zero(t, f.startCopier().waitAndRequireEqual().countFullCopies())
}

func TestCopyTablesCrashBeforeCommit(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	crash := func(r *runningCopier) { r.cancel() }
	f.execPostgres("INSERT INTO $t SELECT n, n FROM generate_series(1, 9) n")
	require.NoError(t, f.startCopierWithHook(crash).waitForExit())
	require.Equal(t, "1", f.queryPostgres("SELECT count(*) FROM pg_replication_slots WHERE slot_name = '$slot'"))
	f.expectClickHouseRows("INSERT INTO $t (id) VALUES (99)") // the first copy must truncate
	f.execPostgres("DELETE FROM $t WHERE id = 1")
	f.startCopier().waitAndRequireEqual().stopCopier()

	f.execPostgres("TRUNCATE $t; INSERT INTO $t VALUES (1, 1), (2, 2), (3, 3); DELETE FROM $t WHERE id = 2; ALTER TABLE $t ADD d int DEFAULT 7")
	require.NoError(t, f.startCopierWithHook(crash).waitForExit())
	f.expectClickHouseRows("SELECT count(), count(d) FROM $t", "8|0")

	f.commitInterval = time.Hour // the copier commits the full copy, and none of the earlier WAL
	r := f.startCopier().waitUntilReady()
	f.requireEqualTables()
	r.stopCopier()
	f.execPostgres("UPDATE $t SET id = 4 WHERE id = 3")
	f.commitInterval = 50 * time.Millisecond
	require.Zero(t, f.startCopier().waitAndRequireEqual().countFullCopies())
}

func TestSendStatusUpdatesDuringSlowCopy(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	f.addSourceOption("wal_sender_timeout", "2s")
	f.execPostgres("INSERT INTO $t SELECT n, n FROM generate_series(1, 9) n")
	f.startCopier().waitUntilReady().stopCopier()
	resume := make(chan struct{})
	r := f.startCopierWithHook(func(*runningCopier) {
		select {
		case <-resume:
		case <-t.Context().Done():
		}
	}).waitUntilReady()
	f.execPostgres("ALTER TABLE $t ADD d int DEFAULT 7")
	r.waitWhileRunning("the copy", func() bool { return r.countFullCopies() == 1 })
	f.execPostgres("DELETE FROM $t WHERE id = 1; UPDATE $t SET d = 8 WHERE id = 2; INSERT INTO $t SELECT generate_series(10, 200)")
	time.Sleep(3 * time.Second)
	close(resume)
	require.Equal(t, 1, r.waitAndRequireEqual().countFullCopies())
}

func TestTerminateEarlierCopyBlockedCopier(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	f.execPostgres("INSERT INTO $t VALUES (1), (2)")
	paused, resume := context.WithCancel(t.Context())
	defer resume()
	blocked := f.startCopierWithHook(func(*runningCopier) { <-paused.Done() })
	blocked.waitWhileRunning("the copy", func() bool { return blocked.countFullCopies() == 1 })
	successor := f.startCopier().waitUntilReady()
	f.execPostgres("SET lock_timeout = '20s'; TRUNCATE $t; INSERT INTO $t VALUES (3)")
	successor.waitAndRequireEqual()
	resume()
	require.ErrorIs(t, blocked.waitForExit(), chsink.ErrConflict)
	successor.waitAndRequireEqual()
}

func TestLockTableRewrittenAfterSnapshot(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	f.tableNames = append(f.tableNames, f.table+"2")
	c := &copier{job: f.job}
	var err error
	c.pg, err = connectPostgres(t.Context(), f.sourceDSN)
	require.NoError(t, err)
	defer c.pg.Close(context.Background())
	_, err = c.pg.BeginTx(t.Context(), pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	require.NoError(t, err)
	_, err = c.setTransactionSnapshot(t.Context())
	require.NoError(t, err)
	f.execPostgres("ALTER TABLE $t2 ADD r float DEFAULT random()")
	_, err = c.lockTable(t.Context(), f.tableNames[0])
	require.NoError(t, err)
	_, err = c.lockTable(t.Context(), f.tableNames[1])
	require.ErrorIs(t, err, errRewritten)
}

func TestFollowWALCommitsWholeTransactions(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	f.startCopier().waitUntilReady().stopCopier()
	for i := range 4 { // a backlog, so that the commit interval expires inside a transaction
		f.execPostgres(fmt.Sprintf("INSERT INTO $t SELECT %d * 10000 + generate_series(1, 10000)", i))
	}
	f.commitInterval = 5 * time.Millisecond
	f.startCopier().waitWhileRunning("the rows", func() bool {
		count, err := f.ch.Query(t.Context(), f.expandPlaceholders("SELECT count() FROM $t"))
		require.NoError(t, err)
		require.Regexp(t, "^(0|[1-4]0000)$", count)
		return count == "40000"
	})
}

func TestFollowWALConfirmsOnlyCommittedLSN(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	r := f.startCopier().waitUntilReady()
	f.execPostgres("INSERT INTO $t2 VALUES (1)") // $t2 is not replicated, so only a keepalive advances the LSN past this insert
	r.waitForConfirmation().stopCopier()

	f.commitInterval = time.Hour
	f.startCopier().waitUntilReady()
	f.execPostgres("INSERT INTO $t VALUES (1)")
	lsn := f.queryPostgres("SELECT pg_current_wal_flush_lsn()")
	f.waitForSQLCondition("SELECT sent_lsn >= '" + lsn + "' FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid WHERE slot_name = '$slot'")
	time.Sleep(time.Second)
	require.Equal(t, "t", f.queryPostgres("SELECT confirmed_flush_lsn < '"+lsn+"' FROM pg_replication_slots WHERE slot_name = '$slot'"))
	f.expectClickHouseRows("SELECT count() FROM $t", "0")
}

func TestCheckSlotMissingChanges(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	f.startCopier().waitUntilReady().stopCopier()
	f.releaseSlot()
	f.execPostgres("INSERT INTO $t VALUES (1)")
	f.execPostgres("SELECT pg_replication_slot_advance('$slot', pg_current_wal_lsn())")
	require.Regexp(t, "ahead of the stream.*-full", f.startCopier().waitForExit())
	f.dropSlot()
	require.Regexp(t, "is missing.*-full", f.startCopier().waitForExit())
	f.forceFullCopy = true
	r := f.startCopier().waitAndRequireEqual()

	other := f.job
	other.destinationDSN = chtest.Start(t).NativeDSN
	require.ErrorContains(t, other.replicateByWAL(t.Context(), t.Output()), "not for this destination")
	r.waitForConfirmation()
}

func TestSyncDefinitionsRecopiesRepublishedTable(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	both := []string{f.table, f.table + "2"}
	f.tableNames = both
	f.startCopier().waitUntilReady().stopCopier()
	f.execPostgres("INSERT INTO $t2 VALUES (1)")
	f.tableNames = both[:1]
	f.startCopier().waitAndRequireEqual().stopCopier()
	f.tableNames = both
	r := f.startCopier().waitAndRequireEqual()
	f.execPostgres("ALTER PUBLICATION $slot DROP TABLE $t; INSERT INTO $t VALUES (1)")
	require.Equal(t, 2, r.waitAndRequireEqual().countFullCopies())
}

func TestDecodeValueEqualForCopyAndWAL(t *testing.T) {
	f := newSlotFixture(t, `id int PRIMARY KEY, b bool, s smallint, l bigint, r real, d float8, raw bytea, day date, ts timestamp, tz timestamptz,
		u uuid, fixed numeric(12, 2), n numeric, j jsonb, a timestamptz[], c char(3), ip inet, span interval, words text`)
	f.clamp = true
	f.addSourceOption("timezone", "Asia/Kathmandu")
	f.addSourceOption("DateStyle", "German")
	f.addSourceOption("extra_float_digits", "-5")
	f.addSourceOption("bytea_output", "escape")
	insert := `INSERT INTO $t VALUES
		(%d1, true, -1, 9223372036854775807, 0.1, 0.30000000000000004, '\x00ff', '1969-12-31', '1969-12-31 23:59:59.000001', '1880-01-01 12:00+05:45',
			'00112233-4455-6677-8899-aabbccddeeff', -0.29, 1.50, '{"a":1}', '{2026-01-01Z,NULL}', 'a', '10.0.0.1', '1 day 2 sec', 'žluť'),
		(%[1]d2, false, 0, 0, '-Infinity', 'NaN', '', 'infinity', '-infinity', '0044-03-15 12:00Z BC', NULL, 0, 'NaN', 'null', '{}', '', NULL, NULL, ''),
		(%[1]d3, NULL, NULL, NULL, '-0', 5e-324, NULL, '0044-03-15 BC', '12345-01-01', 'infinity', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`
	f.execPostgres(fmt.Sprintf(insert, 1))
	r := f.startCopier().waitUntilReady()
	f.execPostgres(fmt.Sprintf(insert, 2))
	r.waitForConfirmation()
	for _, rows := range []string{"id < 20", "id > 20"} {
		f.expectClickHouseRows("SELECT * EXCEPT (id, _deleted) REPLACE hex(raw) AS raw FROM $t WHERE "+rows+" ORDER BY id",
			`true|-1|9223372036854775807|0.1|0.30000000000000004|00FF|1969-12-31|1969-12-31 23:59:59.000001|1880-01-01 06:15:00.000000|`+
				`00112233-4455-6677-8899-aabbccddeeff|-0.29|1.50|{"a": 1}|{"2026-01-01 00:00:00+00",NULL}|a  |10.0.0.1|1 day 00:00:02|žluť`,
			`false|0|0|-inf|nan||9999-12-31|0001-01-01 00:00:00.000000|0001-01-01 00:00:00.000000|\N|0|NaN|null|{}|   |\N|\N|`,
			`\N|\N|\N|-0|5e-324|\N|0001-01-01|9999-12-31 23:59:59.999999|9999-12-31 23:59:59.999999`+strings.Repeat(`|\N`, 9))
	}
	require.Contains(t, r.readOutput(), "clamped")

	f.execPostgres("INSERT INTO $t (id, fixed) VALUES (0, 'NaN')")
	var valueErr *chsink.ValueError
	require.ErrorAs(t, r.waitForExit(), &valueErr)
	require.Equal(t, "fixed", valueErr.Column)
}

func TestReplicateByWALWithoutSuperuser(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	database := quoteIdentifier(f.pg.Config().Database)
	// Grants on one database cannot run concurrently, so no other test may grant on the database.
	f.execPostgres("CREATE ROLE $slot LOGIN REPLICATION PASSWORD 'owner'; GRANT CREATE ON DATABASE " + database + " TO $slot; ALTER TABLE $t OWNER TO $slot")
	t.Cleanup(func() {
		f.execPostgres("REASSIGN OWNED BY $slot TO CURRENT_USER; DROP OWNED BY $slot; DROP ROLE $slot")
	})
	f.addSourceOption("user", f.slotName)
	f.addSourceOption("password", "owner")
	first := f.startCopier().waitUntilReady()
	second := f.startCopier().waitUntilReady()
	require.ErrorIs(t, first.waitForExit(), chsink.ErrConflict)
	f.execPostgres("INSERT INTO $t VALUES (1, 1)")
	second.waitAndRequireEqual()
}

func TestReplicateByWALUnsupportedTables(t *testing.T) {
	f := newSlotFixture(t, "id int")
	for _, c := range [][2]string{
		{"SELECT", "no primary key"},
		{"ALTER TABLE $t ADD CONSTRAINT $slot PRIMARY KEY (id) DEFERRABLE", "deferrable"},
		{"ALTER TABLE $t DROP CONSTRAINT $slot, ADD PRIMARY KEY (id), REPLICA IDENTITY NOTHING", "DEFAULT or FULL"},
		{"ALTER TABLE $t2 ALTER id SET NOT NULL, INHERIT $t", "children"},
	} {
		f.execPostgres(c[0])
		require.ErrorContains(t, f.startCopier().waitForExit(), c[1])
	}
	f.expectClickHouseRows("SHOW TABLES")
	require.Empty(t, f.queryPostgres("SELECT 1 FROM pg_replication_slots WHERE slot_name = '$slot'"))
	require.ErrorContains(t, job{slotName: "it's"}.replicateByWAL(t.Context(), t.Output()), "-slot must be")
}

func TestConnectPostgresErrorOmitsPassword(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	config := f.pg.Config()
	for _, from := range []string{
		fmt.Sprintf("host=%s port=%d user=nobody_%s password=hunter2", config.Host, config.Port, f.slotName),
		"postgres://u:hunter2@127.0.0.1:port/db",
		"postgres://u:a/hunter2%@127.0.0.1/db",
		"host=127.0.0.1 password = hunter2 sslmode=bad",
	} {
		j := f.job
		j.sourceDSN = from
		for _, err := range []error{j.replicateByWAL(t.Context(), t.Output()), j.copyByCursor(t.Context(), t.Output())} {
			require.Error(t, err)
			require.NotContains(t, err.Error(), "hunter2")
		}
	}
}
