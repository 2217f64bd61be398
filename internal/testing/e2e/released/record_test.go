package released_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

var recordName = flag.String("record", "", "write the fixtures that testdata/stored/`name` lacks, from what this code stores")

// A release that works on the same database must be able to read what this code writes.
func TestStoredFormatsMatchReleases(t *testing.T) {
	t.Parallel()
	captures := map[string]func(*testing.T) map[string]string{
		"live_runs": captureLiveRuns, "dead_run": captureDeadRun, "replica_run": captureReplicaRun, "history": captureHistory,
		"token": captureToken, "shards": captureShards, "idle_stream": captureIdleStream,
	}
	for _, s := range scenarios {
		captures[s.name] = s.captureFixtures
	}
	for name, capture := range captures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := capture(t)
			if *recordName != "" {
				writeMissingFixtures(t, release(filepath.Join(fixtureRoot, *recordName)), files)
			}
			for file, text := range files {
				if strings.HasSuffix(file, publishSuffix) { // statements are not a stored format
					continue
				}
				for _, r := range listReleases(t, file) {
					require.Equal(t, extractFormats(t, r.readFixture(t, file)), extractFormats(t, text), "%s of %s", file, r)
				}
			}
		})
	}
}

// writeMissingFixtures never overwrites a file, since only the release's own code may write its fixtures.
func writeMissingFixtures(t *testing.T, r release, files map[string]string) {
	require.NoError(t, os.MkdirAll(string(r), 0o755))
	for file, text := range files {
		if !r.hasFixture(file) {
			require.NoError(t, os.WriteFile(filepath.Join(string(r), file), []byte(text), 0o644))
		}
	}
}

// holdLock starts a commit, and pauses it before its publishing statement. finish resumes the commit, and returns its error.
func holdLock(e *Env, proxy *faultproxy.Proxy) (runID string, finish func() error) {
	e.Declare(newTable("orders", chsink.Replace{}), `[{"id": 1, "n": 1}]`)
	runID = e.Sink.Progress().RunID
	reached := make(chan struct{})
	paused, resume := context.WithCancel(e.Context())
	proxy.RunBefore("EXCHANGE TABLES", func() { close(reached); <-paused.Done() })
	done := startCommit(e)
	select {
	case <-reached:
	case err := <-done:
		e.Fatalf("the commit ended without an exchange: %v", err)
	}
	return runID, func() error { resume(); return <-done }
}

func captureLiveRuns(t *testing.T) map[string]string {
	e := NewEnv(t, chtest.Start(t), "native")
	e.Load(newTable("orders", nil))
	holderID, finish := holdLock(e.OpenProxiedSink(chsink.WithLease(10 * time.Minute)))

	waiter := e.WithSink(e.OpenSink(e.DSN, chsink.WithLease(10*time.Minute)))
	waiter.Declare(newTable("refunds", chsink.Append{Atomic: true}), `[{"id": 2, "n": 2}]`)
	waiter.Declare(newTable("orders", chsink.Append{Atomic: true}), `[{"id": 2, "n": 2}]`)
	waiterID := waiter.Sink.Progress().RunID
	waiting := startCommit(waiter)
	e.WaitUntil("the run to queue", func() bool {
		return e.Exec("SELECT count() FROM system.columns WHERE database = currentDatabase() AND name = 'turn_1'") == "1"
	})
	files := map[string]string{"holder.sql": dumpTables(e, holderID), "waiter.sql": dumpTables(e, waiterID)}
	require.NoError(t, finish())
	require.NoError(t, <-waiting)
	return files
}

func captureDeadRun(t *testing.T) map[string]string {
	e := NewEnv(t, chtest.Start(t), "native")
	e.Load(newTable("orders", nil))
	expiring, expiringProxy := e.OpenProxiedSink(chsink.WithLease(time.Second))
	runID, finish := holdLock(expiring, expiringProxy)
	expiringProxy.FailAlways("COMMENT COLUMN", faultproxy.Drop)
	files := map[string]string{"short_lease.sql": dumpTables(e, runID)}

	sweeper, proxy := e.OpenProxiedSink()
	proxy.RunBefore("DROP TABLE", func() { files["half_swept.sql"] = dumpTables(e, runID) })
	e.WaitUntil("the sweep", func() bool {
		swept, err := sweeper.Sink.Sweep(e.Context())
		require.NoError(t, err)
		return len(swept) > 0
	})
	expiringProxy.ClearRules()
	require.ErrorIs(t, finish(), chsink.ErrConflict)
	return files
}

// captureReplicaRun dumps a run that holds the lock in a Replicated database. Its marker has format 3.
func captureReplicaRun(t *testing.T) map[string]string {
	e := startReplicas(t, "native", time.Hour)
	e.Load(newTable("orders", nil))
	runID, finish := holdLock(e.OpenProxiedSink(chsink.WithLease(10 * time.Minute)))
	files := map[string]string{replicaRunFile: dumpTables(e, runID)}
	require.NoError(t, finish())
	return files
}

// captureIdleStream dumps the journal of a stream that was closed after two commits.
func captureIdleStream(t *testing.T) map[string]string {
	e := NewEnv(t, chtest.Start(t), "native")
	stream := openStream(e, newTable("orders", nil))
	require.NoError(t, stream.Write(e.Context(), "orders", e.NewBatch(orderSchema, oneRow)))
	for _, position := range []string{"offset 6", pendingPosition} {
		_, err := stream.Commit(e.Context(), position)
		require.NoError(t, err)
	}
	require.NoError(t, stream.Close())
	return map[string]string{idleStreamFile: dumpTables(e, "")}
}

// captureHistory records a run of each outcome.
func captureHistory(t *testing.T) map[string]string {
	direct := NewEnv(t, chtest.Start(t), "native")
	e, proxy := direct.OpenProxiedSink(chsink.WithHistory("", "runs"), chsink.WithOutOfRange(chsink.Clamp), chsink.WithRetry(0, 0))
	orders := newTable("orders", chsink.Upsert{})
	orders.Columns = map[string]chsink.Column{"n": {Type: "UInt8"}}
	e.Load(orders, `[{"id": 1, "n": 300}, {"id": 2, "n": 2}]`)

	e.Declare(newTable("refunds", chsink.Replace{}))
	require.NoError(t, e.Sink.Abort(e.Context()))

	e.Declare(newTable("refunds", chsink.Merge{}))
	require.Error(t, e.Write(newTable("refunds", nil), `[{"n": 1}]`))
	require.NoError(t, e.Sink.Abort(e.Context()))

	refunds := newTable("refunds", chsink.Append{})
	refunds.Layout.Settings = map[string]any{"non_replicated_deduplication_window": 0}
	proxy.FailOnce("FORMAT Native", faultproxy.LoseReply)
	e.Declare(refunds, `[{"id": 1, "n": 1}]`)
	require.ErrorIs(t, <-startCommit(e), chsink.ErrOutcomeUnknown)
	require.NoError(t, e.Sink.Abort(e.Context()))
	return map[string]string{"history.sql": dumpTables(e, "runs")}
}

// captureToken takes the token from the wire, since the server keeps only a hash of it.
func captureToken(t *testing.T) map[string]string {
	e, proxy := NewEnv(t, chtest.Start(t), "native").OpenProxiedSink()
	e.Declare(newTable("orders", nil))
	require.NoError(t, e.Write(newTable("orders", nil), `[{"id": 1, "n": 1}]`, chsink.WithToken(userToken)))
	e.Commit()
	token := proxy.FindSteps("FORMAT Native")[0].Token
	return map[string]string{"token.sql": strings.Replace(dumpTables(e, "orders"), " VALUES ", " SETTINGS insert_deduplication_token = '"+token+"' VALUES ", 1)}
}

// formatSixOrders returns JSON with keys on both shards.
func formatSixOrders(n int) string {
	return fmt.Sprintf(`[{"id":1,"n":%d},{"id":2,"n":%[1]d},{"id":3,"n":%[1]d},{"id":4,"n":%[1]d},{"id":5,"n":%[1]d},{"id":6,"n":%[1]d}]`, n)
}

func captureShards(t *testing.T) map[string]string {
	shards := newShardEnvs(t, startTwoShardCluster, "native")
	shards[0].Load(newTable("orders", chsink.Merge{}), formatSixOrders(1))
	return map[string]string{"shard1.sql": dumpTables(shards[0], "orders"), "shard2.sql": dumpTables(shards[1], "orders")}
}
