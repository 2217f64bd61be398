package released_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const (
	oneRow         = `[{"id": 1, "n": 1}]`
	replicaRunFile = "replica_holder.sql"
)

func runSweep(e *Env) []string {
	swept, err := e.Sink.Sweep(e.Context())
	require.NoError(e, err)
	return swept
}

func TestSweepAndCommitRespectLiveRun(t *testing.T) {
	for _, c := range []struct{ file, table, ticketColumn string }{{"holder.sql", "orders", "turn_1"}, {"waiter.sql", "refunds", "turn_2"}} {
		t.Run(c.file, func(t *testing.T) {
			forEachRelease(t, func(direct *Env, r release) {
				r.restoreFixture(direct, c.file)
				restoredTables, marker := listTables(direct, "__chsink_"), listTables(direct, "__chsink_owner_")[0]
				require.Empty(direct, runSweep(direct))
				direct.Load(newTable("other", chsink.Replace{}), oneRow) // the lock does not cover this table
				require.Equal(direct, restoredTables, listTables(direct, "__chsink_"))

				e, proxy := direct.OpenProxiedSink()
				e.Declare(newTable(c.table, chsink.Append{Atomic: true}), oneRow)
				done := startCommit(e)
				e.WaitUntil("the run to take the next ticket", func() bool {
					return e.Exec("SELECT count() FROM system.columns WHERE database = currentDatabase() AND name = '"+c.ticketColumn+"'") == "1"
				})
				proxy.ClearSteps()
				e.WaitUntil("the run to poll the lock", func() bool { return len(proxy.FindSteps("system.tables")) >= 3 || len(done) > 0 })
				require.Empty(e, done)
				e.ExpectRows("EXISTS "+c.table, "0")
				require.Subset(e, listTables(e, "__chsink_"), restoredTables)

				e.Exec("ALTER TABLE " + marker + " RENAME COLUMN alive TO swept") // as a sweeper does first
				require.NoError(e, <-done)
				e.ExpectRows("SELECT * FROM "+c.table, "1|1")
				require.Empty(e, listTables(e, "__chsink_"))
			})
		})
	}
}

func TestSweepDropsDeadRun(t *testing.T) {
	forEachRelease(t, func(e *Env, r release) {
		r.restoreFixture(e, "half_swept.sql")
		require.ElementsMatch(e, listTables(e, ""), runSweep(e))
		e.ExpectTables()

		r.restoreFixture(e, "holder.sql")
		e.Exec("DROP TABLE " + listTables(e, "__chsink_owner_")[0])
		require.ElementsMatch(e, listTables(e, ""), runSweep(e))
		e.ExpectTables()
	})
}

// The age of a marker of format 3 comes from its column's comment, not from the time when the table was created.
func TestSweepReadsHeartbeatOfReplicaMarker(t *testing.T) {
	t.Parallel()
	for _, r := range listReleases(t, replicaRunFile) {
		e := startReplicas(t, SelectProtocols(t)[0], time.Hour)
		r.restoreFixture(e, replicaRunFile)
		setHeartbeatAge := func(seconds string) {
			e.Exec("ALTER TABLE " + listTables(e, "__chsink_owner_")[0] + " COMMENT COLUMN alive '" + e.Exec("SELECT toUnixTimestamp(now()) - "+seconds) + "'")
		}
		setHeartbeatAge("300") // the lease is 600 seconds
		require.Empty(e, runSweep(e))
		setHeartbeatAge("900")
		require.ElementsMatch(e, listTables(e, ""), runSweep(e))
		e.ExpectTables()
	}
}

func TestCommitAcquiresLockAfterLeaseExpires(t *testing.T) {
	forEachRelease(t, func(e *Env, r release) {
		start := time.Now()
		r.restoreFixture(e, "short_lease.sql")
		e.Load(newTable("orders", chsink.Replace{}), oneRow)
		require.Greater(e, time.Since(start), time.Second)
		e.ExpectTables("orders")
	})
}

func TestHistoryReadsAndAppendsReleasedTable(t *testing.T) {
	forEachRelease(t, func(direct *Env, r release) {
		r.restoreFixture(direct, "history.sql")
		e := direct.WithSink(direct.OpenSink(direct.DSN, chsink.WithHistory("", "runs")))
		old, err := e.Sink.History(e.Context(), "", 10)
		require.NoError(e, err)

		// Every field must equal the value that the server reads from the row.
		var rows []string
		for _, record := range old {
			const timeLayout = "2006-01-02 15:04:05.000000"
			cells := []any{record.RunID, record.Table, record.Mode, record.Rows, record.Bytes,
				record.Started.UTC().Format(timeLayout), record.Finished.UTC().Format(timeLayout), record.Outcome, record.Error}
			for _, w := range record.Warnings {
				cells = append(cells, w.Code, w.Column, w.Count, w.Message)
			}
			rows = append(rows, strings.TrimSuffix(fmt.Sprintf(strings.Repeat("%v|", len(cells)), cells...), "|"))
		}
		e.ExpectRows(`SELECT run_id, table, mode, rows, bytes, started_at, finished_at, outcome,
			arrayStringConcat([error] || arrayMap(w -> concatWithSeparator('|', w.1, w.2, w.3, w.4), warnings), '|')
			FROM runs ORDER BY started_at DESC`, rows...)
		for i, expected := range []string{chsink.OutcomeUnknown, chsink.OutcomeFailed, chsink.OutcomeAborted, chsink.OutcomeCommitted} {
			require.Equal(e, expected, old[i].Outcome)
			require.Contains(e, chsink.Modes(), old[i].Mode)
		}
		require.Equal(e, chsink.WarnClamped, old[3].Warnings[0].Code)

		e.Declare(newTable("orders", nil), oneRow)
		result := e.Commit()
		require.Empty(e, result.Tables[0].Warnings)
		all, err := e.Sink.History(e.Context(), "", 10)
		require.NoError(e, err)
		require.Len(e, all, len(old)+1)
		require.Equal(e, old, slices.DeleteFunc(all, func(record chsink.RunRecord) bool { return record.RunID == result.RunID }))
	})
}

func TestWithTokenDeduplicatesReleasedBatch(t *testing.T) {
	forEachRelease(t, func(e *Env, r release) {
		r.restoreFixture(e, "token.sql")
		e.Declare(newTable("orders", nil))
		require.NoError(e, e.Write(newTable("orders", nil), oneRow, chsink.WithToken(userToken)))
		e.Commit()
		e.ExpectRows("SELECT * FROM orders", "1|1")
	})
}

func TestMergeIntoReleasedDistributedTable(t *testing.T) {
	forEachRelease(t, func(e *Env, r release) {
		shards := newShardEnvs(e.T, startTwoShardCluster, e.Protocol)
		r.restoreFixture(shards[0], "shard1.sql")
		r.restoreFixture(shards[1], "shard2.sql")
		plan, err := shards[0].Sink.Plan(e.Context(), newTable("orders", nil))
		require.NoError(e, err)
		require.Empty(e, plan.Statements)
		require.Empty(e, shards[0].Load(newTable("orders", chsink.Merge{}), formatSixOrders(2)).Warnings)
		shards[0].ExpectRows("SELECT count(), sum(n), uniqExact(_shard_num) FROM orders", "6|12|2")
	})
}

func TestMergeFailsOnChangedShardWeights(t *testing.T) {
	forEachRelease(t, func(e *Env, r release) {
		singleShard := newShardEnvs(e.T, startOneShardCluster, e.Protocol)[0]
		r.restoreFixture(singleShard, "shard1.sql")
		singleShard.RequireDeclareError(newTable("orders", chsink.Merge{}), chsink.ErrSchemaMismatch, "weights [1 1]", "[1]")
	})
}
