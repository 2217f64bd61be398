package main

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

// useNewRole makes the job connect as a role that may only read the table.
func (f *fixture) useNewRole() {
	f.execPostgres("CREATE ROLE $slot LOGIN PASSWORD 'reader'; GRANT SELECT ON $t TO $slot")
	f.Cleanup(func() { f.execPostgres("DROP OWNED BY $slot; DROP ROLE $slot") })
	f.addSourceOption("user", f.slotName)
	f.addSourceOption("password", "reader")
}

func TestCopyByCursorTransactionLongerThanOverlap(t *testing.T) {
	for name, c := range map[string]struct {
		cursorType string
		hidden     bool // the job's role cannot see when the transaction started
	}{"timestamptz": {"timestamptz", false}, "timestamp": {"timestamp", false}, "other role": {"timestamptz", true}} {
		t.Run(name, func(t *testing.T) {
			f := newSlotFixture(t, "id int PRIMARY KEY, n int, updated_at "+c.cursorType+" DEFAULT now()")
			if c.hidden {
				f.useNewRole()
			}
			slow := f.openSession()
			for _, session := range []*fixture{f, slow} {
				session.execPostgres("SET timezone = 'America/Los_Angeles'")
			}
			f.execPostgres("INSERT INTO $t VALUES (0, 0, '2026-01-01')")
			f.runCursorCopy()

			slow.execPostgres("BEGIN") // fixes the value of now() in this session
			f.execPostgres("INSERT INTO $t VALUES (1, 1)")
			f.runCursorCopy()
			slow.execPostgres("INSERT INTO $t VALUES (2, 2); UPDATE $t SET n = 2, updated_at = now() WHERE id = 1; COMMIT") // moves the cursor column of row 1 backward
			if report := f.runCursorCopy(); !c.hidden {
				require.Contains(t, report, "since")
			}
			f.expectClickHouseRows("SELECT id, n FROM $t FINAL ORDER BY id", "0|0", "1|2", "2|2")
		})
	}
}

func TestCopyByCursorNullAndFutureValues(t *testing.T) {
	f := newFixture(t, "id int PRIMARY KEY, updated_at timestamptz")
	f.execPostgres("INSERT INTO $t VALUES (1, '2026-01-01Z'), (2, '2199-01-01Z')")
	f.runCursorCopy()
	f.execPostgres("INSERT INTO $t VALUES (3, '2026-01-02Z'), (4, NULL); UPDATE $t SET updated_at = '2026-01-02Z' WHERE id = 2")
	require.Contains(t, f.runCursorCopy(), "since 2026-01-01T")
	f.expectClickHouseRows("SELECT id, toDate(updated_at) FROM $t FINAL ORDER BY id", "1|2026-01-01", "2|2026-01-02", "3|2026-01-02", `4|\N`)
}

func TestCopyByCursorNewDefaultOfPartitionedTable(t *testing.T) {
	f := newSlotFixture(t, "id int PRIMARY KEY, updated_at timestamptz")
	f.execPostgres(`DROP TABLE $t; CREATE TABLE $t (LIKE $t2 INCLUDING ALL) PARTITION BY RANGE (id); CREATE TABLE $slot PARTITION OF $t DEFAULT;
		INSERT INTO $t VALUES (1, '2025-01-01Z'), (2, '2026-01-01Z')`)
	f.runCursorCopy()
	require.Contains(t, f.runCursorCopy(), "since")
	f.execPostgres("ALTER TABLE $t ADD d int DEFAULT 7")
	f.runCursorCopy()
	f.expectClickHouseRows("SELECT d FROM $t FINAL", "7", "7")
}

func TestCopyByCursorRowSecurityError(t *testing.T) {
	f := newSlotFixture(t, "id int PRIMARY KEY, updated_at timestamptz")
	f.useNewRole()
	f.execPostgres("INSERT INTO $t VALUES (1); ALTER TABLE $t ENABLE ROW LEVEL SECURITY")
	require.ErrorContains(t, f.copyByCursor(t.Context(), t.Output()), "row-level security")
	f.expectClickHouseRows("SHOW TABLES")
}

func TestCopyByCursorFullCopyRequiresBypassViews(t *testing.T) {
	f := newFixture(t, "id bigint PRIMARY KEY, updated_at timestamptz NOT NULL")
	f.execPostgres("INSERT INTO $t VALUES (1, now())")
	f.runCursorCopy()
	f.expectClickHouseRows("CREATE MATERIALIZED VIEW ids ENGINE = MergeTree ORDER BY id AS SELECT id FROM $t")
	f.forceFullCopy = true
	require.ErrorContains(t, f.copyByCursor(t.Context(), io.Discard), "BypassViews")
	f.bypassViews = true
	require.Contains(t, f.runCursorCopy(), "copied 1 rows in full")
}
