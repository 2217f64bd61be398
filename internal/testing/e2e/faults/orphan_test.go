package faults_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

const loaderDSNEnvVar = "FAULTS_LOADER_DSN"

// loadUntilKilled is the body of a child process. It repeatedly replaces table t with 20 rows of one version, and prints
// each version before loading it.
func loadUntilKilled(dsn string) error {
	ctx, cancel := context.WithCancel(context.Background())
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); cancel() }() // the process exits when the test closes its stdin
	sink, err := chsink.Open(ctx, dsn, chsink.WithLease(2*time.Second))
	for version := time.Now().UnixMicro(); err == nil; version++ {
		fmt.Println(version)
		err = replaceRows(ctx, sink, version)
	}
	return err
}

// replaceRows replaces table t with 20 rows of version, in two inserts.
func replaceRows(ctx context.Context, sink *chsink.Sink, version int64) error {
	err := sink.EnsureSchema(ctx, replaceTable)
	for first := 0; first < 20 && err == nil; first += 10 {
		err = writeAndFlush(ctx, sink, first, 10, version)
	}
	if err == nil {
		_, err = sink.Commit(ctx)
	}
	return err
}

// killLoader starts a loader, and kills it while the server runs the first step that matches shouldKill.
// It returns the versions that the loader started.
func killLoader(e *Env, shouldKill func(faultproxy.Step) bool) (versions []string) {
	proxy := faultproxy.New(e, e.DSN)
	reached := make(chan struct{})
	signalReached := sync.OnceFunc(func() { close(reached) })
	proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
		if shouldKill(s) {
			signalReached()
		}
		return faultproxy.None
	})
	loader := exec.CommandContext(e.Context(), os.Args[0])
	loader.Env, loader.Stderr = append(os.Environ(), loaderDSNEnvVar+"="+proxy.DSN), os.Stderr
	_, err := loader.StdinPipe()
	require.NoError(e, err)
	out, err := loader.StdoutPipe()
	require.NoError(e, err)
	require.NoError(e, loader.Start())
	select {
	case <-reached:
	case <-time.After(WaitTimeout):
		e.Error("timed out waiting for the loader to reach the step")
	}
	require.NoError(e, loader.Process.Kill())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		versions = append(versions, lines.Text())
	}
	require.ErrorContains(e, loader.Wait(), "killed")
	return versions
}

// waitForExpiredLeases waits until markerCount markers have exceeded a lease of two seconds.
func waitForExpiredLeases(e *Env, markerCount int) {
	e.WaitUntil("the leases to expire", func() bool {
		return e.Exec("SELECT count() FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_owner') "+
			`AND comment LIKE '%"lease_seconds":2}' AND now() - metadata_modification_time > 2`) == fmt.Sprint(markerCount)
	})
}

func TestReplaceIsAtomicWhenClientIsKilled(t *testing.T) {
	SkipUnlessLong(t)
	RunOnBothProtocols(t, func(e *Env) {
		random := rand.New(rand.NewPCG(*seed, uint64(len(e.Protocol))))
		require.NoError(e, replaceRows(e.Context(), e.Sink, 0))
		allowed := []string{"0"}
		for range selectBySoak(5, 100) {
			last := 1 + random.IntN(25)
			allowed = append(allowed, killLoader(e, func(s faultproxy.Step) bool { return s.Index >= last })...)
			rows, version, _ := strings.Cut(e.Exec("SELECT count(), arrayStringConcat(groupUniqArray(v), ' ') FROM t"), "\t")
			require.Equal(e, "20", rows)
			require.Contains(e, allowed, version)
			allowed = allowed[slices.Index(allowed, version):]
		}
		e.WaitUntil("a run to clean up", func() bool {
			time.Sleep(500 * time.Millisecond)
			require.NoError(e, replaceRows(e.Context(), e.Sink, 1))
			return len(listTempTables(e, "")) == 0
		})
		e.ExpectRows("SELECT count(), max(v) FROM t", "20|1")
	})
}

func TestSweepDropsOnlyExpiredRuns(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		live := e.WithSink(e.OpenSink(e.DSN))
		live.Declare(replaceTable, formatRow(1, 1))
		kept := listTempTables(e, "")
		killLoader(e, faultproxy.Step.IsInsert)
		require.Greater(e, len(listTempTables(e, "stage")), 1)
		waitForExpiredLeases(e, 1)
		e.Load(replaceTable, formatRow(2, 2))
		require.Equal(e, kept, listTempTables(e, ""))
		live.Commit()
		e.ExpectRows(selectAllQuery, "1|1")
		e.ExpectTables("t")
	})
}

func TestWithLeaseHeartbeatRenewsMarker(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Declare(replaceTable, formatRow(1, 1))
		const marker = " FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_owner')"
		e.ExpectRows("SELECT engine, comment"+marker, `Memory|{"format":1,"lease_seconds":1}`)
		created := e.Exec("SELECT metadata_modification_time" + marker)
		e.WaitUntil("a heartbeat", func() bool { return e.Exec("SELECT metadata_modification_time"+marker) > created })
		e.Commit()
		e.ExpectRows("SELECT name, comment FROM system.tables WHERE database = currentDatabase()", "t|")
	}, chsink.WithLease(time.Second))
}

func TestCommitFailsAfterSweep(t *testing.T) {
	for _, text := range []string{insertSQL, "count()", exchangeSQL} {
		t.Run(text, func(t *testing.T) {
			RunOnOneProtocol(t, func(direct *Env) {
				e, proxy := stageReplace(direct, chsink.WithLease(2*time.Second))
				proxy.RunBefore(text, func() {
					// The first statement of a sweep, after the lease has expired.
					e.Exec("ALTER TABLE " + listTempTables(e, "owner")[0] + " RENAME COLUMN alive TO swept")
					swept, err := direct.Sink.Sweep(e.Context())
					require.NoError(e, err)
					require.NotEmpty(e, swept)
				})
				require.NoError(e, e.Write(replaceTable, formatRow(3, 3)))
				for range 2 {
					err := requireCommitError(e)
					require.ErrorIs(e, err, chsink.ErrConflict)
					require.ErrorContains(e, err, "WithLease")
				}
				require.NoError(e, e.Sink.Abort(e.Context()))
				e.ExpectRows(selectAllQuery, "1|1")
				e.ExpectTables("t")
			})
		})
	}
}

func TestSweepIgnoresUnknownTables(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Declare(replaceTable)
		marker := listTempTables(e, "owner")[0]
		e.Exec("ALTER TABLE "+marker+` MODIFY COMMENT '{"format":99,"lease_seconds":0}'`, "ALTER TABLE "+marker+" RENAME COLUMN alive TO swept")
		for _, name := range []string{"__chsink_stage_mine", "__chsink_stage_" + strings.Repeat("0", 30), listTempTables(e, "stage")[0] + "_copy"} {
			e.Exec("CREATE TABLE " + name + " (id Int64) ENGINE = Memory")
		}
		before := listTempTables(e, "")
		swept, err := e.Sink.Sweep(e.Context())
		require.NoError(e, err)
		require.Empty(e, swept)
		require.Equal(e, before, listTempTables(e, ""))
	})
}
