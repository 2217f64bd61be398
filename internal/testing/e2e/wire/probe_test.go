package wire_test

import (
	"math/rand/v2"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const batchRowCount = 20_000

// newCodeBatch returns rows with an increasing number and a short code.
func newCodeBatch(rows int) arrow.RecordBatch {
	r := rand.New(rand.NewPCG(1, 1))
	return newNumberedBatch(rows, []string{"code"}, newStringArray(rows, func(int) *string { return new("c" + strconv.Itoa(r.IntN(20))) }))
}

func (r *remoteSink) expectStoredOnce(table string) {
	r.Helper()
	r.ExpectRows("SELECT count(), uniqExact(row), uniqExact(code) FROM "+table, "20000|20000|20")
}

func TestCodecProbeOnceAndSkippedForSmallRun(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		r := newRemoteSink(e, e.DSN)
		plain := r.loadBatch(chsink.Table{Name: "before"}, newCodeBatch(batchRowCount))
		require.Equal(e, traffic{byteCount: plain.byteCount}, plain)

		require.Equal(e, 1, r.warmUp().probeCount)
		for name, mode := range map[string]chsink.Mode{"appended": nil, "replaced": chsink.Replace{}, "merged": chsink.Merge{}, "upserted": chsink.Upsert{}} {
			sent := r.loadBatch(chsink.Table{Name: name, Mode: mode, PrimaryKey: []string{"row"}}, newCodeBatch(batchRowCount))
			require.Equal(e, traffic{byteCount: sent.byteCount, usesCodecs: true}, sent, name)
			if r.expectStoredOnce(name); mode == nil {
				require.Less(e, sent.byteCount, plain.byteCount/2)
			}
		}
		require.False(e, r.loadBatch(chsink.Table{Name: "small"}, newCodeBatch(100)).usesCodecs)
	})
}

func TestCodecProbeSkippedForExplicitMethod(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, method := range []string{"lz4", "true", "zstd", "none"} {
			sent := newRemoteSink(e, WithParams(e.DSN, "compress="+method)).warmUp()
			require.Equal(e, traffic{byteCount: sent.byteCount}, sent, method)
			require.Equal(e, method == "none", sent.byteCount > 8<<20, method)
		}
	})
}

func TestCodecProbeFailureFallsBackToLZ4(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		r := newRemoteSink(e, e.DSN)
		r.withLock(func() { r.injectUnknownMethod = true })
		sent := r.warmUp()
		require.Equal(e, traffic{probeCount: 1, byteCount: sent.byteCount}, sent)
		require.Less(e, sent.byteCount, 1<<20)
		for range 3 { // a server that closes the connection instead is probed again
			sent = r.loadBatch(chsink.Table{Name: "t", Mode: chsink.Replace{}}, newCodeBatch(batchRowCount))
			require.False(e, sent.usesCodecs)
		}
		require.Zero(e, sent.probeCount)
		r.expectStoredOnce("t")
	})
}

func TestCodecProbeAttemptLimit(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		r := newRemoteSink(e, e.DSN)
		r.withLock(func() { r.probesToDrop = 100 })
		probeCount := r.warmUp().probeCount
		for range 4 {
			sent := r.loadBatch(chsink.Table{Name: "t"}, newCodeBatch(batchRowCount))
			require.False(e, sent.usesCodecs)
			probeCount += sent.probeCount
		}
		require.Equal(e, 3, probeCount)
		e.ExpectRows("SELECT count() FROM t", "80000")
	})
}

func TestCodecInsertFailureFallsBackToLZ4(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		r := newRemoteSink(e, e.DSN)
		require.True(e, r.warmUp().usesCodecs)
		r.withLock(func() { r.injectUnknownMethod = true })
		require.True(e, r.loadBatch(chsink.Table{Name: "t"}, newCodeBatch(batchRowCount)).usesCodecs)
		r.expectStoredOnce("t")
		require.False(e, r.loadBatch(chsink.Table{Name: "next"}, newCodeBatch(batchRowCount)).usesCodecs)
		r.expectStoredOnce("next")
	})
}

func TestCodecRetryDeduplicatesAcrossEncodings(t *testing.T) {
	partitioned := chsink.Layout{PartitionBy: "row % 3"}
	RunOnBothProtocols(t, func(e *Env) {
		r := newRemoteSink(e, e.DSN)
		r.warmUp()
		// A lost connection triggers a new probe. If the probe's connection is lost too, the next attempt uses LZ4.
		retry := func(table string, probesLostBefore, probesLostAfter int) traffic {
			lost := false
			r.withLock(func() {
				r.probesToDrop, r.onLostReply = probesLostBefore, func() {
					assert.Eventually(e, func() bool {
						count, _ := e.DB.Query(e.Context(), "SELECT count() FROM "+table)
						return count == strconv.Itoa(batchRowCount)
					}, 20*time.Second, 5*time.Millisecond)
					lost, r.probesToDrop = true, probesLostAfter
				}
			})
			sent := r.loadBatch(chsink.Table{Name: table, Layout: partitioned}, newCodeBatch(batchRowCount))
			r.withLock(func() { assert.True(e, lost && r.probesToDrop == 0, table) })
			r.expectStoredOnce(table)
			return sent
		}
		require.True(e, retry("codecs_twice", 0, 0).usesCodecs)
		require.True(e, retry("codecs_then_lz4", 0, 1).usesCodecs)
		require.True(e, retry("lz4_then_codecs", 1, 0).usesCodecs)

		replayed := chsink.Table{Name: "replayed", Layout: partitioned}
		require.True(e, r.loadBatch(replayed, newCodeBatch(batchRowCount), chsink.WithToken("file")).usesCodecs)
		require.False(e, newRemoteSink(e, e.DSN).loadBatch(replayed, newCodeBatch(batchRowCount), chsink.WithToken("file")).usesCodecs)
		r.expectStoredOnce("replayed")
	})
}

func TestCodecProbeNeedsNoGrant(t *testing.T) {
	SkipWithout(t, PrivateServer)
	t.Parallel()
	server, err := chtest.NewServer(t.Context(), chtest.Config{Users: `<writer><password>pw</password><profile>default</profile>
		<grants><query>GRANT SELECT, INSERT ON default.*</query></grants></writer>`})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	for _, protocol := range Protocols {
		e := NewEnv(t, server.Database("default"), protocol)
		newRemoteSink(e, e.DSN).warmUp()
		dsn, err := url.Parse(e.DSN)
		require.NoError(t, err)
		dsn.User = url.UserPassword("writer", "pw")
		require.True(t, newRemoteSink(e, dsn.String()).warmUp().usesCodecs, protocol)
	}
}
