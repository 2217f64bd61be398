package faults_test

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// writeBlocks writes each row as a separate block. The ids cycle through five values.
func writeBlocks(e *Env, from, to int) {
	for i := from; i < to; i++ {
		require.NoError(e, e.Write(newTable(nil), formatRow(i%5, i), chsink.WithToken(strconv.Itoa(i))))
	}
}

func newTableWithWindow(window int, partitionBy string) chsink.Table {
	t := newTable(nil)
	t.Layout = chsink.Layout{PartitionBy: partitionBy, Settings: map[string]any{windowSetting: window}}
	return t
}

func TestWriteLimitsBlocksInFlight(t *testing.T) {
	const blocks = 24
	highConcurrency, largeMemoryLimit := chsink.WithInsertConcurrency(12), chsink.WithMemoryLimit(1<<30)
	for name, c := range map[string]struct {
		table    chsink.Table
		cores    int
		option   chsink.Option
		expected int
	}{
		"one core":                    {newTable(nil), 1, nil, 2},
		"four cores":                  {newTable(nil), 4, nil, 4},
		"limited by memory":           {newTable(nil), 64, nil, 6},
		"64 cores":                    {newTable(nil), 64, largeMemoryLimit, 8},
		"concurrency 1":               {newTable(nil), 64, chsink.WithInsertConcurrency(1), 1},
		"above the default pool size": {newTable(nil), 1, highConcurrency, 12},
		"ordered":                     {newTable(chsink.Upsert{}), 1, highConcurrency, 1},
		"small window":                {newTableWithWindow(8, ""), 1, highConcurrency, 4},
		"partitions not yet counted":  {newTableWithWindow(10_000, "id"), 1, highConcurrency, 2},
	} {
		t.Run(name, func(t *testing.T) {
			RunOnOneProtocol(t, func(direct *Env) {
				proxy := faultproxy.New(direct, direct.DSN)
				e := direct.WithSink(direct.OpenSink(WithParams(proxy.DSN, fmt.Sprint("max_threads=", c.cores)), c.option))
				e.Declare(c.table)
				release := holdInserts(e, proxy)
				writeBlocks(e, 0, blocks)
				requireInsertCount(e, proxy, c.expected)
				release()
				e.Commit()
				if c.table.Mode == nil {
					e.ExpectRows("SELECT count(), uniqExact(v) FROM t", "24|24")
				} else {
					e.ExpectRows("SELECT v FROM t FINAL ORDER BY v", "19", "20", "21", "22", "23")
				}
			})
		})
	}
}

// holdInserts blocks inserts in the proxy until release is called.
func holdInserts(e *Env, proxy *faultproxy.Proxy) (release func()) {
	released := make(chan struct{})
	proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
		if s.IsInsert() {
			<-released
		}
		return faultproxy.None
	})
	release = sync.OnceFunc(func() { close(released) })
	e.Cleanup(release)
	return release
}

func requireInsertCount(e *Env, proxy *faultproxy.Proxy, expected int) {
	e.WaitUntil("the inserts", func() bool { return len(proxy.FindSteps(insertSQL)) >= expected })
	time.Sleep(50 * time.Millisecond) // gives an extra insert time to arrive
	require.Len(e, proxy.FindSteps(insertSQL), expected)
}

func TestWriteLimitsBlocksByWindowAndPartitions(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		direct.Load(newTableWithWindow(40, "id"), formatRow(0, -1), formatRow(1, -1), formatRow(2, -1), formatRow(3, -1), formatRow(4, -1))
		e, proxy := direct.OpenProxiedSink(chsink.WithInsertConcurrency(9))
		e.Declare(newTableWithWindow(40, "id"))
		release := holdInserts(e, proxy)
		writeBlocks(e, 0, 3)
		release()
		require.NoError(e, e.Sink.Flush(e.Context()))

		proxy.ClearSteps()
		release = holdInserts(e, proxy)
		writeBlocks(e, 3, 12)
		requireInsertCount(e, proxy, 40/5/2)
		release()
		e.Commit()
		e.ExpectRows("SELECT count() FROM t WHERE v >= 0", "12")
	})
}

// More blocks finish during one slow block than are ever in flight at once, and each takes an entry of the deduplication window.
func TestWriteResendsSlowBlockOnlyWithinWindow(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		for window, repeated := range map[int]bool{6: false, 7: true} {
			var stored atomic.Int32
			e, proxy := direct.OpenProxiedSink(chsink.WithHooks(chsink.Hooks{Insert: func(chsink.InsertEvent) { stored.Add(1) }}))
			e.Declare(newTableWithWindow(window, ""))
			laterBlocksStored := make(chan struct{})
			var triggered atomic.Bool
			proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
				if s.Token != "0" || triggered.Swap(true) {
					return faultproxy.None
				}
				<-laterBlocksStored
				return faultproxy.LoseReply
			})
			writeBlocks(e, 0, 7)
			e.WaitUntil("the later blocks", func() bool { return stored.Load() == 6 })
			close(laterBlocksStored)
			if repeated {
				e.Commit()
			} else {
				require.ErrorIs(e, requireCommitError(e), chsink.ErrOutcomeUnknown)
			}
			e.ExpectRows("SELECT count() FROM t", "7")
			e.Exec("DROP TABLE t")
		}
	})
}

// Deduplication windows count parts, so the server must not split a block at max_insert_block_size.
func TestWriteLargestBlockIsOnePart(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		batch := newSequenceBatch(0, 2_000_000, 1)
		defer batch.Release()
		e.Declare(newTable(nil))
		require.NoError(e, e.Sink.Write(e.Context(), "t", batch, chsink.WithToken("one block")))
		e.Commit()
		e.ExpectRows("SELECT rows, level FROM system.parts WHERE database = currentDatabase() AND table = 't'", "2000000|0")
	})
}
