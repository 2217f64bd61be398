//go:build replicas

package replicated_test

import (
	"context"
	"errors"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func TestCommitSerializesWritersOnDifferentReplicas(t *testing.T) {
	runOnSetups(t, oneShardSetups, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		first, proxy := e.onProxiedReplica(0)
		second := e.onReplica(1)
		second.Declare(newTable(chsink.Merge{}), formatRows(2, 1))
		proxy.RunBefore("`t` REPLACE", func() {
			timeoutCtx, cancel := context.WithTimeout(e.Context(), 3*time.Second)
			defer cancel()
			_, err := second.Sink.Commit(timeoutCtx)
			assert.ErrorIs(e, err, context.DeadlineExceeded)
		})
		first.Load(newSingleWriterMerge(), formatRows(2, 0))
		second.Commit()
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|2")
	})
}

func TestCommitWaitsForLockOfEarlierRelease(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ReplicatedDatabase}, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0))
		stored, err := os.ReadFile("../../../../testdata/stored/ae6f510/holder.sql")
		require.NoError(e, err)
		marker := regexp.MustCompile(`__chsink_owner_\w+`).FindString(string(stored))
		e.Nodes[1].Run("CREATE TABLE " + marker + ` (alive UInt8) ENGINE = Memory COMMENT '{"format":1,"lease_seconds":3600}'`)
		e.Nodes[1].Run("CREATE TABLE " + regexp.MustCompile(`__chsink_lock_\w+`).FindString(string(stored)) + ` (choosing UInt8) ENGINE = Memory COMMENT '{"format":1,"tables":["t"]}'`)
		waiter := e.onReplica(0)
		waiter.Declare(newTable(chsink.Replace{}), formatRows(2, 0))
		timeoutCtx, cancel := context.WithTimeout(e.Context(), 2*time.Second)
		defer cancel()
		_, err = waiter.Sink.Commit(timeoutCtx)
		require.ErrorIs(e, err, context.DeadlineExceeded)
		e.Nodes[1].Run("ALTER TABLE " + marker + ` MODIFY COMMENT '{"format":1,"lease_seconds":0}'`)
		waiter.Commit()
		e.expectOnAllReplicas(rowsQuery, "0|2")
		e.expectOnAllReplicas(tempTablesQuery)
	})
}

// Cloud reports no metadata_modification_time, so a lease's age must come from the timestamp in its marker.
func TestSweepKeepsLiveRunInCloud(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.Cloud}, func(e env) {
		writer := e.onReplica(0, chsink.WithLease(time.Hour))
		writer.Declare(newTable(chsink.Replace{}), formatRows(1, 0))
		e.Sync()
		dropped, err := e.onReplica(1).Sink.Sweep(e.Context())
		require.NoError(e, err)
		require.Empty(e, dropped)
		writer.Commit()
		e.expectOnAllReplicas(rowsQuery, "0|1")
	})
}

func TestCommitSyncsHeartbeatsBeforeSweepingLockHolder(t *testing.T) {
	runOnSetups(t, ddlReplicatingSetups, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0))
		holder, proxy := e.onProxiedReplica(0, chsink.WithLease(5*time.Second))
		holder.Declare(newSingleWriterMerge(), formatRows(2, 0))
		waiter := e.onReplica(1, chsink.WithLease(time.Hour))
		waiter.Declare(newTable(chsink.Append{Atomic: true}), formatRows(3, 1))
		var waiting sync.WaitGroup
		proxy.RunBefore("`t` REPLACE", func() {
			waiting.Go(func() { _, err := waiter.Sink.Commit(e.Context()); assert.NoError(e, err) })
			time.Sleep(8 * time.Second)
		})
		holder.Commit()
		waiting.Wait()
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|3")
	})
}

// requireCommitConflict checks that a Merge fails on a dead run's lock, with phrase in the error.
func (e env) requireCommitConflict(phrase string) {
	e.Helper()
	e.Declare(newTable(chsink.Merge{}), formatRows(3, 1))
	ctx, cancel := context.WithTimeout(e.Context(), WaitTimeout)
	defer cancel()
	_, err := e.Sink.Commit(ctx)
	require.ErrorIs(e, err, chsink.ErrConflict)
	require.ErrorContains(e, err, phrase)
}

// A REPLACE PARTITION runs until its own replica has applied the log entry.
func TestCommitKeepsDeadLockWhileStatementRunsOnOtherReplica(t *testing.T) {
	runOnSetups(t, ddlReplicatingSetups, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		e.Sync()
		holder := e.openCrashableSink()
		holder.Declare(newSingleWriterMerge(), formatRows(2, 0))
		e.Exec("SYSTEM STOP REPLICATION QUEUES " + e.Database + ".t")
		holder.crashAt("`t` REPLACE", faultproxy.Abandon)
		_, err := holder.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)

		waiter := e.onReplica(1, chsink.WithRetry(time.Second, time.Millisecond))
		waiter.requireCommitConflict("may run a statement of a dead run")
		e.Exec("SYSTEM START REPLICATION QUEUES " + e.Database + ".t")
		waiter.commitAfterConflicts()
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|3")
	})
}

// commitAfterConflicts repeats Commit while it returns ErrConflict, as it may if the sink's retry limit is short.
func (e env) commitAfterConflicts() {
	e.WaitUntil("a commit without a conflict", func() bool {
		_, err := e.Sink.Commit(e.Context())
		if !errors.Is(err, chsink.ErrConflict) {
			require.NoError(e, err)
		}
		return err == nil
	})
}

func TestCommitKeepsDeadLockWhileReplicaIsUnreachable(t *testing.T) {
	runOnPrivateServers(t, ddlReplicatingSetups, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		holder := e.openCrashableSink()
		holder.Declare(newSingleWriterMerge(), formatRows(2, 0))
		holder.crashAt("`t` REPLACE", faultproxy.Drop)
		_, err := holder.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)

		waiter := e.onReplica(1, chsink.WithRetry(time.Second, time.Millisecond))
		e.Sync()
		e.stopReplica(0)
		waiter.requireCommitConflict("bring it back, or remove it")
		e.Nodes[0].DisconnectZooKeeper() // the replica will be up, but cannot drop the candidate
		e.Nodes[0].Restart()
		_, err = waiter.Sink.Commit(e.Context())
		require.ErrorContains(e, err, "may run a statement of a dead run")
		e.Nodes[0].ReconnectZooKeeper()
		e.Sync()
		waiter.commitAfterConflicts()
		e.expectOnAllReplicas(rowsQuery, "0|1", "1|3")
	})
}

func TestSweepSyncsLoggedPublishBeforeDroppingSource(t *testing.T) {
	runOnPrivateServers(t, oneShardSetups, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		holder := e.openCrashableSink()
		holder.Declare(newSingleWriterMerge(), formatRows(2, 0))
		holder.crashInZooKeeper("`t` REPLACE", replaceEntry, replicaset.LoseReply)
		_, err := holder.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		sweeper := e.onReplica(0)
		e.WaitUntil("the sweep", func() bool {
			time.Sleep(300 * time.Millisecond)
			dropped, err := sweeper.Sink.Sweep(e.Context())
			require.NoError(e, err)
			return len(dropped) > 0
		})
		e.resumeStandby()
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|1")
		e.expectOnAllReplicas(tempTablesQuery)
	})
}
