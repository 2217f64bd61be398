package main

import (
	"strings"
	"testing"

	"github.com/jackc/pglogrepl"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
)

// expectWritable fails the test if UPDATE or DELETE fails on $t. PostgreSQL checks the replica identity even if no row matches.
func (f *fixture) expectWritable() {
	f.Helper()
	f.execPostgres("UPDATE $t SET n = n WHERE false; DELETE FROM $t WHERE false")
}

func TestCheckPublicationStoredGeneratedColumn(t *testing.T) {
	for name, setup := range map[string]string{
		"identity set before the start": "ALTER TABLE $t REPLICA IDENTITY FULL",
		"identity set after the stop":   "SELECT",
		"publication omits the column":  "ALTER TABLE $t REPLICA IDENTITY FULL; CREATE PUBLICATION $slot FOR TABLE $t",
	} {
		t.Run(name, func(t *testing.T) {
			f := newSlotFixture(t, orderColumns+", twice int GENERATED ALWAYS AS (n * 2) STORED")
			f.execPostgres("INSERT INTO $t VALUES (1, 1), (2, 2); " + setup)
			f.startCopier().waitUntilReady().stopCopier()
			f.execPostgres("ALTER TABLE $t REPLICA IDENTITY FULL")
			f.expectWritable()

			r := f.startCopier().waitUntilReady()
			f.execPostgres("UPDATE $t SET id = 3, n = 3 WHERE id = 1; DELETE FROM $t WHERE id = 2")
			r.waitAndRequireEqual()
			if f.isPostgres18() {
				f.expectClickHouseRows("SELECT twice FROM $t", "6")
				f.execPostgres("ALTER TABLE $t ALTER twice SET EXPRESSION AS (n * 3)")
				r.waitForConfirmation().expectClickHouseRows("SELECT twice FROM $t", "9")
			}
		})
	}
}

func TestReadReplicatedDefinitionVirtualGeneratedColumn(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	if !f.isPostgres18() {
		t.Skip("virtual generated columns need PostgreSQL 18")
	}
	f.execPostgres("ALTER TABLE $t ADD twice int GENERATED ALWAYS AS (n * 2) VIRTUAL, REPLICA IDENTITY FULL; INSERT INTO $t VALUES (1, 1, " + toastValueSQL + ")")
	require.ErrorContains(t, f.startCopier().waitForExit(), "virtual generated column")
	f.expectWritable()

	f.execPostgres("ALTER TABLE $t REPLICA IDENTITY DEFAULT")
	r := f.startCopier().waitUntilReady()
	f.execPostgres("UPDATE $t SET n = 2")
	r.waitAndRequireEqual()
	f.execPostgres("UPDATE $t SET id = 2")
	require.Regexp(t, "TOAST.*; copy again with -full$", r.waitForExit(), "the hint must not be REPLICA IDENTITY FULL")

	f.forceFullCopy = true
	r = f.startCopier().waitAndRequireEqual()
	f.execPostgres("ALTER TABLE $t REPLICA IDENTITY FULL")
	require.ErrorContains(t, r.waitForExit(), "virtual generated column")
	f.expectWritable()
}

func TestUnpublishTablesWithoutReplicaIdentity(t *testing.T) {
	f := newSlotFixture(t, "id int, n int")
	f.execPostgres("ALTER TABLE $t ADD CONSTRAINT $slot PRIMARY KEY (id); ALTER TABLE $t2 ADD PRIMARY KEY (id); INSERT INTO $t VALUES (1, 1)")
	r := f.startCopier().waitUntilReady()
	f.execPostgres("ALTER TABLE $t REPLICA IDENTITY NOTHING")
	require.ErrorContains(t, r.waitForExit(), "DEFAULT or FULL")
	f.execPostgres("UPDATE $t SET n = 2; ALTER TABLE $t REPLICA IDENTITY DEFAULT")
	f.startCopier().waitAndRequireEqual().stopCopier()

	f.tableNames = []string{f.table + "2"}
	f.startCopier().waitUntilReady()
	f.execPostgres("ALTER TABLE $t DROP CONSTRAINT $slot")
	f.expectWritable()
}

func TestCheckPublicationOmittedChanges(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	f.execPostgres("INSERT INTO $t SELECT generate_series(1, 3)")
	r := f.startCopier().waitUntilReady()
	for _, change := range []string{
		"SET (publish = 'insert'); DELETE FROM $t WHERE id = 1",
		"SET TABLE $t WHERE (id > 2); DELETE FROM $t WHERE id = 2",
		"SET TABLE $t (id); UPDATE $t SET n = 1",
	} {
		f.execPostgres("ALTER PUBLICATION $slot " + change)
		err := r.waitForExit()
		require.ErrorContains(t, err, "; run ALTER PUBLICATION")
		_, hint, _ := strings.Cut(err.Error(), "; run ")
		statement, _, _ := strings.Cut(hint, ", and the copier")
		f.execPostgres(statement)
		r = f.startCopier().waitAndRequireEqual()
	}
}

func TestFindTimelineEnd(t *testing.T) {
	const history = "1\t0/3000158\tno recovery target specified\n\n3\t1/A0\tno recovery target specified\n"
	for timeline, expected := range map[int32]pglogrepl.LSN{1: 0x3000158, 2: 0, 3: 0x1000000A0} {
		require.Equal(t, expected, findTimelineEnd(history, timeline))
	}
}

func TestCheckTimelineLostTimeline(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	f.startCopier().waitUntilReady().stopCopier()
	sink, err := chsink.Open(t.Context(), f.destinationDSN)
	require.NoError(t, err)
	defer sink.Close()
	stream, err := sink.Stream(t.Context(), f.slotName)
	require.NoError(t, err)
	require.Contains(t, stream.Position(), `"Timeline":`)
	_, err = stream.Commit(t.Context(), strings.Replace(stream.Position(), `"Timeline":`, `"Timeline":9`, 1))
	require.NoError(t, err)
	require.NoError(t, stream.Close())

	require.Regexp(t, "timeline 9.*-full", f.startCopier().waitForExit())
	f.forceFullCopy = true
	f.startCopier().waitAndRequireEqual()
}
