package connect_test

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// idleTimeoutProxy forwards each connection until it exceeds an idle timeout. The proxy then closes the connection, like a
// load balancer, or with dropsSilently discards its traffic, like a firewall.
type idleTimeoutProxy struct {
	dsn          string
	openCount    atomic.Int64
	expiredCount atomic.Int64
}

func startIdleTimeoutProxy(e *Env, idleTimeout time.Duration, dropsSilently bool) *idleTimeoutProxy {
	listener, err := new(net.ListenConfig).Listen(e.Context(), "tcp", "127.0.0.1:0")
	require.NoError(e, err)
	var workers sync.WaitGroup
	e.Cleanup(func() { _ = listener.Close(); workers.Wait() })
	m := &idleTimeoutProxy{dsn: replaceDSNHosts(e, listener.Addr().String())}
	workers.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", parseDSN(e).Host) //nolint:noctx // the sink closes after the test's context has ended
			if err != nil {
				_ = client.Close()
				continue
			}
			m.openCount.Add(1)
			idle := time.AfterFunc(idleTimeout, func() {
				m.expiredCount.Add(1)
				_ = server.Close()
				if !dropsSilently {
					_ = client.Close()
				}
			})
			workers.Go(func() { _, _ = io.Copy(timerResetWriter{client, idle, idleTimeout}, server) })
			workers.Go(func() {
				_, _ = io.Copy(timerResetWriter{server, idle, idleTimeout}, client)
				idle.Stop()
				m.openCount.Add(-1)
				_, _ = client.Close(), server.Close()
			})
		}
	})
	return m
}

// timerResetWriter resets the idle timer on each write, and ignores write errors.
type timerResetWriter struct {
	out         io.Writer
	idleTimer   *time.Timer
	idleTimeout time.Duration
}

func (a timerResetWriter) Write(p []byte) (int, error) {
	if a.idleTimer.Stop() {
		a.idleTimer.Reset(a.idleTimeout)
	}
	_, _ = a.out.Write(p)
	return len(p), nil
}

func TestCommitReplacesSilentlyDroppedConnection(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		firewall := startIdleTimeoutProxy(e, 2500*time.Millisecond, true)
		var retries atomic.Int64
		proxiedEnv := e.WithSink(e.OpenSink(firewall.dsn, chsink.WithHooks(chsink.Hooks{Retry: func(chsink.RetryEvent) { retries.Add(1) }})))
		proxiedEnv.Declare(textTable, `[{"v":"x"}]`)
		require.NoError(e, proxiedEnv.Sink.Flush(e.Context()))
		time.Sleep(3 * time.Second)
		ctx, cancel := context.WithTimeout(e.Context(), 20*time.Second) // below dial_timeout, to detect a ping that waits that long
		defer cancel()
		_, err := proxiedEnv.Sink.Commit(ctx)
		require.NoError(e, err)
		require.Zero(e, retries.Load())
		e.ExpectRows("SELECT v FROM t", "x")
		e.ExpectTables("t")
	})
}

func TestConnMaxLifetimeClosesIdleConnections(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		proxy := startIdleTimeoutProxy(e, time.Hour, false)
		requireRoundTrip(e, e.OpenSink(WithParams(proxy.dsn, "conn_max_lifetime=300ms")), "x")
		require.Eventually(e, func() bool { return proxy.openCount.Load() == 0 }, time.Minute, 20*time.Millisecond)
	})
}

// A short read_timeout shortens the progress interval to below the load balancer's idle timeout.
func TestMaterializeAndAlterExceedIdleTimeout(t *testing.T) {
	SkipUnlessLong(t)
	RunOnBothProtocols(t, func(e *Env) {
		balancer := startIdleTimeoutProxy(e, 2*time.Second, false)
		proxiedEnv := e.WithSink(e.OpenSink(WithParams(balancer.dsn, "read_timeout=2s"), chsink.WithRetry(0, 0)))
		_, err := proxiedEnv.Sink.Materialize(e.Context(), chsink.Table{Name: "t"},
			"SELECT number + sleepEachRow(0.1) AS n FROM numbers(30) SETTINGS max_block_size = 1")
		require.NoError(e, err)
		e.ExpectRows("SELECT count() FROM t", "30")

		// An ALTER reports no progress, so its connection is closed. The retries wait for the running ALTER beyond the retry timeout.
		e.Exec("CREATE TABLE u (n Int32) ORDER BY tuple()", "INSERT INTO u VALUES (1)", "SYSTEM STOP MERGES u")
		resumed := make(chan error, 1)
		time.AfterFunc(4*time.Second, func() { _, err := e.DB.Query(e.Context(), "SYSTEM START MERGES u"); resumed <- err })
		proxiedEnv = e.WithSink(e.OpenSink(balancer.dsn, chsink.WithRetry(time.Second, 100*time.Millisecond)))
		proxiedEnv.Load(chsink.Table{Name: "u", Schema: NewSchema(RequiredField("n", Int64)), OnSchemaChange: chsink.SyncColumns}, `[{"n":4294967296}]`)
		require.NoError(e, <-resumed)
		e.ExpectRows("SELECT n FROM u ORDER BY n", "1", "4294967296")
	})
}

func TestOpenNonClickHousePeer(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, response := range []string{"\x00\xff\xff\xff\xff\xff\xff\xff\x7f", "\x02\x01\x00\x00\x00\xff\xff\xff\xff\xff\xff\x7f", "SSH-2.0-OpenSSH\r\n"} {
			peer := replaceDSNHosts(e, startRecordingProxy(e, nil, func([]byte) []byte { return []byte(response) }).addr)
			require.Error(e, requireOpenError(e, WithParams(peer, "read_timeout=200ms")))
		}
	})
}
