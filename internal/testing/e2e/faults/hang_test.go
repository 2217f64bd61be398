package faults_test

import (
	"context"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// The sink's own timeout is five minutes, so only the context can end these calls.
func TestContextCancelInterruptsUnresponsiveServer(t *testing.T) {
	for _, text := range []string{"system.columns", insertSQL, exchangeSQL} {
		t.Run(text, func(t *testing.T) {
			RunOnBothProtocols(t, func(direct *Env) {
				direct.Load(newTable(nil), formatRow(1, 1))
				e, proxy := direct.OpenProxiedSink()
				ctx, cancel := context.WithCancel(e.Context())
				defer cancel()
				proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
					if !strings.Contains(s.SQL, text) || ctx.Err() != nil {
						return faultproxy.None
					}
					time.AfterFunc(20*time.Millisecond, cancel)
					return faultproxy.Hang
				})
				err := e.Sink.EnsureSchema(ctx, newTable(chsink.Replace{}))
				if err == nil {
					require.NoError(e, e.Write(newTable(nil), formatRow(2, 2)))
					_, err = e.Sink.Commit(ctx)
				}
				require.ErrorIs(e, err, context.Canceled)
				require.NoError(e, e.Sink.Abort(ctx))
				e.ExpectRows(selectAllQuery, "1|1")
				e.ExpectTables("t")
			})
		})
	}
}

func TestLoadRetriesAfterReadTimeout(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		proxy := faultproxy.New(direct, direct.DSN)
		e := direct.WithSink(direct.OpenSink(WithParams(proxy.DSN, "read_timeout=1s")))
		proxy.FailOnce(insertSQL, faultproxy.Hang)
		e.Load(newTable(nil), formatRow(1, 1))
		e.ExpectRows(selectAllQuery, "1|1")
	})
}

func measureLiveHeap() int {
	runtime.GC()
	runtime.GC() // the second collection empties each sync.Pool
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// The test is not parallel, because it measures the heap of the whole process.
func TestWriteBoundsMemoryOnStalledServer(t *testing.T) {
	const limit = 8 << 20
	batch := newSequenceBatch(0, chsink.PreferredBatchRows, 1)
	defer batch.Release()
	for _, protocol := range Protocols {
		e, proxy := NewEnv(t, chtest.Start(t), protocol).OpenProxiedSink(chsink.WithMemoryLimit(limit))
		release := make(chan struct{})
		proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
			if s.IsInsert() {
				<-release
			}
			return faultproxy.None
		})
		e.Declare(newTable(nil))
		before := measureLiveHeap()
		var err error
		for written := 0; err == nil && written < 10*limit; written += 16 * chsink.PreferredBatchRows {
			ctx, cancel := context.WithTimeout(e.Context(), 500*time.Millisecond)
			err = e.Sink.Write(ctx, "t", batch)
			cancel()
		}
		heapGrowth, accepted := measureLiveHeap()-before, e.Sink.Progress().Tables[0]
		close(release)
		require.ErrorIs(e, err, context.DeadlineExceeded)
		require.LessOrEqual(e, int(accepted.Bytes), limit)
		require.Less(e, heapGrowth, limit+1<<20)
		t.Logf("%s: limit %d, accepted %d, heap grew by %d", protocol, limit, accepted.Bytes, heapGrowth)
		e.Commit()
		e.ExpectRows("SELECT count() FROM t", strconv.FormatInt(accepted.Rows, 10))
	}
}
