package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

const (
	waitTimeout = time.Minute
	// toastValueSQL is a value that is too long and too random for inline storage, so PostgreSQL stores it with TOAST.
	toastValueSQL = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 300))"
)

// newSlotFixture is newFixture with a slot name. It also creates the table $t2, which a test can add to f.tables.
func newSlotFixture(t *testing.T, columns string) *fixture {
	f := newFixture(t, columns)
	f.slotName, f.tableNames, f.commitInterval = strings.ToLower(f.ch.Name), []string{f.table}, 50*time.Millisecond
	f.execPostgres("CREATE TABLE $t2 (" + columns + ")")
	t.Cleanup(func() {
		f.execPostgres("DROP TABLE $t2; DROP PUBLICATION IF EXISTS $slot")
		f.dropSlot()
	})
	return f
}

func (f *fixture) releaseSlot() {
	f.waitForSQLCondition("SELECT count(pg_terminate_backend(active_pid)) = 0 FROM pg_replication_slots WHERE slot_name = '$slot'")
}

func (f *fixture) dropSlot() {
	f.releaseSlot()
	f.execPostgres("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '$slot'")
}

// addSourceOption adds an option to PostgreSQL's DSN.
func (f *fixture) addSourceOption(key, value string) {
	separator := " "
	if strings.Contains(f.sourceDSN, "?") {
		separator = "&"
	} else if strings.Contains(f.sourceDSN, "://") {
		separator = "?"
	}
	f.sourceDSN += separator + key + "=" + value
}

func (f *fixture) queryPostgres(sql string) string {
	f.Helper()
	rows, _ := f.pg.Query(context.Background(), f.expandPlaceholders(sql), pgx.QueryExecModeExec)
	lines, err := pgx.CollectRows(rows, func(r pgx.CollectableRow) (string, error) { return string(r.RawValues()[0]), nil })
	require.NoError(f, err)
	return strings.Join(lines, "\n")
}

func (f *fixture) waitUntil(description string, done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(waitTimeout); !done(); time.Sleep(10 * time.Millisecond) {
		require.True(f, time.Now().Before(deadline), "timed out waiting for %s", description)
	}
}

func (f *fixture) waitForSQLCondition(condition string) {
	f.Helper()
	f.waitUntil(condition, func() bool { return f.queryPostgres(condition) == "t" })
}

// requireEqualTables fails the test unless each of f.tables has the same rows in both servers. It supports integer and text columns.
func (f *fixture) requireEqualTables() {
	f.Helper()
	for _, table := range f.tableNames {
		var pg, ch []string
		for name := range strings.SplitSeq(f.queryPostgres("SELECT attname FROM pg_attribute WHERE attrelid = '"+quoteIdentifier(table)+"'::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''"), "\n") {
			pg = append(pg, fmt.Sprintf("coalesce(left(%s::text, 8) || ':' || md5(%[1]s::text), 'null')", name))
			ch = append(ch, fmt.Sprintf("ifNull(left(toString(%s), 8) || ':' || lower(hex(MD5(toString(%[1]s)))), 'null')", name))
		}
		f.expectClickHouseRows("SELECT "+strings.Join(ch, ", ")+" FROM "+quoteIdentifier(table)+" ORDER BY id",
			f.queryPostgres("SELECT concat_ws('|', "+strings.Join(pg, ", ")+") FROM "+quoteIdentifier(table)+" ORDER BY id"))
	}
}

// runningCopier is a running copier, in this process or in a subprocess.
type runningCopier struct {
	*fixture
	cancel func()
	exited chan struct{}
	err    error

	takenCopyCount int

	mu     sync.Mutex
	output string
	onCopy func() // runs when a table has been read, before its commit
}

func (f *fixture) startCopier() *runningCopier { return f.startCopierWithHook(nil) }

func (f *fixture) startCopierWithHook(onCopy func(*runningCopier)) *runningCopier {
	ctx, cancel := context.WithCancel(f.Context())
	r, j := &runningCopier{fixture: f, cancel: cancel, exited: make(chan struct{})}, f.job
	if onCopy != nil {
		r.onCopy = func() { onCopy(r) }
	}
	go func() { r.err = j.replicateByWAL(ctx, r); close(r.exited) }()
	f.Cleanup(func() { <-r.exited })
	return r
}

func (r *runningCopier) Write(line []byte) (int, error) {
	r.mu.Lock()
	r.output += string(line)
	r.mu.Unlock()
	if r.onCopy != nil && strings.Contains(string(line), "in full") {
		r.onCopy()
	}
	return len(line), nil
}

func (r *runningCopier) readOutput() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output
}

func (r *runningCopier) countFullCopies() int { return strings.Count(r.readOutput(), "in full") }

// takeCopyCount returns the number of full copies since its last call.
func (r *runningCopier) takeCopyCount() int {
	earlier := r.takenCopyCount
	r.takenCopyCount = r.countFullCopies()
	return r.takenCopyCount - earlier
}

func (r *runningCopier) hasExited() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

// waitWhileRunning is waitUntil, but fails the test as soon as the copier exits.
func (r *runningCopier) waitWhileRunning(description string, done func() bool) {
	r.Helper()
	r.waitUntil(description, func() bool {
		if r.hasExited() {
			r.Fatalf("the copier ended: %v\n%s", r.err, r.readOutput())
		}
		return done()
	})
}

func (r *runningCopier) waitUntilReady() *runningCopier {
	r.Helper()
	r.waitWhileRunning("the slot", func() bool { return strings.Contains(r.readOutput(), "following") })
	return r
}

// waitForConfirmation waits until the slot has confirmed the current WAL position, which implies that ClickHouse has all earlier changes.
func (r *runningCopier) waitForConfirmation() *runningCopier {
	r.Helper()
	confirmed := "SELECT confirmed_flush_lsn >= '" + r.waitUntilReady().queryPostgres("SELECT pg_current_wal_flush_lsn()") + "' FROM pg_replication_slots WHERE slot_name = '$slot'"
	r.waitWhileRunning(confirmed, func() bool { return r.queryPostgres(confirmed) == "t" })
	return r
}

func (r *runningCopier) waitAndRequireEqual() *runningCopier {
	r.Helper()
	r.waitForConfirmation().requireEqualTables()
	return r
}

func (r *runningCopier) waitForExit() error {
	r.Helper()
	r.waitUntil("the copier's end", r.hasExited)
	return r.err
}

func (r *runningCopier) stopCopier() {
	r.Helper()
	r.cancel()
	require.NoError(r, r.waitForExit())
}
