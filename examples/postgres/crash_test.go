//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
)

var (
	killCount = flag.Int("kills", 6, "how often to kill the copier")
	seed      = flag.Uint64("seed", 1, "random seed of the workload and of the kill times")
)

// runMainVariable makes the test binary run main.
const runMainVariable = "CHSINK_POSTGRES_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(runMainVariable) == "" {
		os.Exit(m.Run())
	}
	main()
}

func (f *fixture) startCopierProcess() (*runningCopier, *os.Process) {
	args := []string{"-from", f.sourceDSN, "-to", f.destinationDSN, "-slot", f.slotName, "-interval", f.commitInterval.String()}
	for _, table := range f.tableNames {
		args = append(args, "-table", table)
	}
	r := &runningCopier{fixture: f, exited: make(chan struct{})}
	command := exec.CommandContext(f.Context(), os.Args[0], args...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), runMainVariable+"=1"), r, r
	require.NoError(f, command.Start())
	go func() { r.err = command.Wait(); close(r.exited) }()
	f.Cleanup(func() { <-r.exited })
	return r, command.Process
}

// startWorkload runs random transactions until stop is called. After each transaction, column n of $t sums to 0.
func (f *fixture) startWorkload(transactionCount *int, random *rand.Rand) (stop func()) {
	pg, err := pgx.ConnectConfig(f.Context(), f.pg.Config())
	require.NoError(f, err)
	ctx, cancel := context.WithCancel(f.Context())
	done := make(chan error, 1)
	go func() {
		defer pg.Close(context.Background())
		var err error
		for ; ctx.Err() == nil && err == nil; time.Sleep(20 * time.Millisecond) {
			var sql []string
			for range 1 + random.IntN(6) {
				sql = append(sql, buildRandomChange(random))
			}
			if *transactionCount++; *transactionCount%150 == 0 {
				sql = append(sql, fmt.Sprintf("ALTER TABLE %s ADD c%d %s", []string{"$t", "$t2"}[random.IntN(2)], *transactionCount, []string{"int", "int DEFAULT 7", "serial"}[*transactionCount/150%3]))
			}
			sql = append(sql, "INSERT INTO $t VALUES (0, 0) ON CONFLICT DO NOTHING; UPDATE $t SET n = n - (SELECT sum(n) FROM $t) WHERE id = 0")
			_, err = pg.Exec(f.Context(), f.expandPlaceholders(strings.Join(sql, ";")))
		}
		done <- err
	}()
	return func() {
		cancel()
		require.NoError(f, <-done)
	}
}

// buildRandomChange spreads over many keys and seldom truncates, so that a later change is unlikely to hide a lost change.
func buildRandomChange(random *rand.Rand) string {
	table, id, other := []string{"$t", "$t2"}[random.IntN(2)], 1+random.IntN(3000), 1+random.IntN(3000)
	body := []string{"NULL", "''", "'short'", toastValueSQL}[random.IntN(4)]
	switch n := random.IntN(1000); {
	case n < 400:
		return fmt.Sprintf("INSERT INTO %s VALUES (%d, %d, %s) ON CONFLICT (id) DO UPDATE SET body = excluded.body", table, id, n, body)
	case n < 700:
		return fmt.Sprintf("UPDATE %s SET n = n + 1 WHERE id BETWEEN %d AND %[2]d + 3", table, id)
	case n < 850:
		return fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, id)
	case n < 999:
		if table == "$t2" { // $t2 has REPLICA IDENTITY FULL
			body = "body"
		}
		return fmt.Sprintf("UPDATE %s SET id = %d, body = %s WHERE id = %d AND NOT EXISTS (SELECT FROM %[1]s WHERE id = %[2]d)", table, other, body, id)
	}
	return "TRUNCATE $t2; INSERT INTO $t2 SELECT generate_series(1, 3000, 3), 0, " + body
}

func TestReplicateByWALAfterCrashes(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	server, err := chtest.NewServer(t.Context(), chtest.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	f.ch = server.Database("default")
	f.destinationDSN, f.tableNames = f.ch.NativeDSN, append(f.tableNames, f.table+"2")
	f.execPostgres(`ALTER TABLE $t2 REPLICA IDENTITY FULL;
		INSERT INTO $t SELECT n, 0, CASE WHEN n % 5 = 0 THEN ` + toastValueSQL + ` END FROM generate_series(1, 3000, 2) n; INSERT INTO $t2 TABLE $t`)
	transactions, changes := 0, rand.New(rand.NewPCG(*seed, 1))
	stop := f.startWorkload(&transactions, changes)
	random := rand.New(rand.NewPCG(*seed, 0))
	sleepRandomly := func(limit time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(limit)))) }
	var killed, restarts, comparisons, copies int
	for round := 0; killed < *killCount; round++ {
		r, process := f.startCopierProcess()
		switch {
		case round == 0: // the kill occurs during the first copy
			r.waitWhileRunning("a copy", func() bool { return r.countFullCopies() > 0 })
		case round%2 == 0: // the kill occurs while the copier opens, recovers or copies
			sleepRandomly(time.Second)
		default:
			r.waitUntilReady()
			sleepRandomly(1500 * time.Millisecond)
		}
		require.False(t, r.hasExited(), r.readOutput())
		if round%10 == 3 { // the copier may either retry through the restart or exit
			require.NoError(t, server.Restart(t.Context()))
			restarts++
			sleepRandomly(2 * time.Second)
		}
		_ = process.Kill()
		var exit *exec.ExitError
		require.ErrorAs(t, r.waitForExit(), &exit)
		if exit.Exited() { // the copier exited before the kill, which is allowed only after a server restart
			require.Equal(t, 3, round%10, r.readOutput())
		} else {
			killed++
		}
		copies += r.countFullCopies()
		f.expectClickHouseRows("SELECT ifNull(sum(n), 0) FROM $t", "0")
		if round%10 == 5 { // compare before a later copy can repair a fault
			stop()
			r, process = f.startCopierProcess()
			r.waitAndRequireEqual()
			require.NoError(t, process.Kill())
			require.Error(t, r.waitForExit())
			comparisons++
			stop = f.startWorkload(&transactions, changes)
		}
	}

	suspended, process := f.startCopierProcess()
	suspended.waitForConfirmation()
	sleepRandomly(time.Second)
	require.NoError(t, process.Signal(syscall.SIGSTOP))
	successor, _ := f.startCopierProcess()
	successor.waitForConfirmation()
	require.NoError(t, process.Signal(syscall.SIGCONT))
	require.Error(t, suspended.waitForExit())
	require.Contains(t, suspended.readOutput(), chsink.ErrConflict.Error())

	stop()
	successor.waitAndRequireEqual()
	t.Logf("%d kills of the copier and %d of ClickHouse, %d comparisons, %d transactions, %d copies by killed copiers, %s rows",
		killed, restarts, comparisons+1, transactions, copies, f.queryPostgres("SELECT (SELECT count(*) FROM $t) + count(*) FROM $t2"))
}

func TestAcquireSlotFromSuspendedCopier(t *testing.T) {
	f := newSlotFixture(t, orderColumns)
	suspended, process := f.startCopierProcess()
	suspended.waitUntilReady()
	require.NoError(t, process.Signal(syscall.SIGSTOP))
	f.execPostgres("INSERT INTO $t SELECT n, n, repeat('x', 100000) FROM generate_series(1, 200) n")
	f.waitForSQLCondition("SELECT wait_event = 'WalSenderWriteData' FROM pg_stat_activity JOIN pg_replication_slots ON pid = active_pid WHERE slot_name = '$slot'")
	successor := f.startCopier().waitUntilReady()
	f.execPostgres("DELETE FROM $t WHERE id > 3")
	successor.waitAndRequireEqual()
	require.NoError(t, process.Signal(syscall.SIGCONT))
	require.Error(t, suspended.waitForExit())
	require.Contains(t, suspended.readOutput(), chsink.ErrConflict.Error())
	successor.waitAndRequireEqual()
}
