package wire_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// traffic summarizes the data that a sink has sent.
type traffic struct {
	probeCount, byteCount int
	usesCodecs            bool // a frame other than a probe used column codecs
}

// remoteSink is a sink that treats the loopback server as remote, with fault injection on its connections.
type remoteSink struct {
	*Env
	mu   sync.Mutex
	sent traffic

	injectUnknownMethod bool   // replace the method byte Multiple with a value that the server does not know
	probesToDrop        int    // the number of probes whose connection is closed
	onLostReply         func() // called with mu held instead of delivering the next reply to a block
}

func newRemoteSink(e *Env, dsn string, opts ...chsink.Option) *remoteSink {
	r := new(remoteSink)
	options, err := clickhouse.ParseDSN(dsn)
	require.NoError(e, err)
	addr := options.Addr[0]
	options.Addr = []string{"remote.invalid"}
	options.DialContext = func(ctx context.Context, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		return &interceptingConn{Conn: conn, remoteSink: r}, err
	}
	options.TransportFunc = func(t *http.Transport) (http.RoundTripper, error) { t.Proxy = nil; return t, nil }
	sink, err := chsink.OpenOptions(e.Context(), options, append(opts, chsink.WithRetry(time.Minute, 10*time.Millisecond))...)
	require.NoError(e, err)
	e.Cleanup(func() { _ = sink.Close() })
	r.Env = e.WithSink(sink)
	return r
}

func (r *remoteSink) withLock(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// loadBatch writes batch in a new run, and returns the traffic of that run.
func (r *remoteSink) loadBatch(table chsink.Table, batch arrow.RecordBatch, opts ...chsink.WriteOption) (sent traffic) {
	r.Helper()
	r.withLock(func() { r.sent = traffic{} })
	table.Schema = batch.Schema()
	r.Declare(table)
	for from, step := int64(0), int64(700); from < batch.NumRows(); from += step {
		if step *= 2; len(opts) > 0 {
			step = batch.NumRows()
		}
		require.NoError(r, r.Sink.Write(r.Context(), table.Name, batch.NewSlice(from, min(from+step, batch.NumRows())), opts...))
	}
	r.Commit()
	r.withLock(func() { sent = r.sent })
	return sent
}

// warmUp sends just enough data to trigger the codec probe.
func (r *remoteSink) warmUp() traffic {
	r.Helper()
	return r.loadBatch(chsink.Table{Name: "warm"}, newNumberedBatch(8, []string{"v"}, newStringArray(8, func(int) *string { return new(strings.Repeat("x", 1<<20)) })))
}

type interceptingConn struct {
	net.Conn
	*remoteSink
	isProbing  bool
	blockBytes int // the bytes sent for the current insert, or -1
}

var (
	statementPattern = regexp.MustCompile(`INSERT[ +]INTO|SELECT[ +]`)
	// chainPrefixes are the bytes that follow the header of a Multiple frame.
	chainPrefixes = []string{"\x01\x82\x82", "\x02\x93\x82\x82", "\x03\x92\x93\x82\x82"}
)

func (c *interceptingConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	head := p[:min(len(p), 8<<10)]
	if bytes.Contains(head, []byte("-codecs")) {
		c.sent.probeCount++
		c.isProbing, c.blockBytes = true, -1
		if c.probesToDrop > 0 {
			c.probesToDrop--
			_ = c.Close()
		}
	} else if s := statementPattern.Find(head); len(s) > 0 && s[0] == 'I' {
		c.isProbing, c.blockBytes = false, 0
	} else if len(s) > 0 {
		c.blockBytes = -1
	} else if c.blockBytes >= 0 {
		c.blockBytes += len(p)
	}
	c.sent.byteCount += len(p)
	for _, chain := range chainPrefixes {
		if offset := bytes.Index(p, []byte(chain)) - 9; offset >= 0 && p[offset] == 0x91 {
			c.sent.usesCodecs = c.sent.usesCodecs || !c.isProbing
			if c.injectUnknownMethod {
				p = bytes.Clone(p)
				p[offset] = 0x7f
			}
		}
	}
	c.mu.Unlock()
	return c.Conn.Write(p)
}

func (c *interceptingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if onLostReply := c.onLostReply; onLostReply != nil && c.blockBytes > 1000 {
		c.onLostReply = nil
		onLostReply()
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

// newStringArray builds a string array in which nil is NULL.
func newStringArray(rows int, value func(row int) *string) arrow.Array {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	for row := range rows {
		if v := value(row); v == nil {
			b.AppendNull()
		} else {
			b.Append(*v)
		}
	}
	return b.NewArray()
}

// newNumberedBatch prepends the column row, which counts from 0, to columns.
func newNumberedBatch(rows int, names []string, columns ...arrow.Array) arrow.RecordBatch {
	numbers := array.NewInt64Builder(memory.DefaultAllocator)
	for row := range rows {
		numbers.Append(int64(row))
	}
	fields := []arrow.Field{RequiredField("row", Int64)}
	for i, c := range columns {
		fields = append(fields, arrow.Field{Name: names[i], Type: c.DataType(), Nullable: c.NullN() > 0})
	}
	return array.NewRecordBatch(NewSchema(fields...), append([]arrow.Array{numbers.NewArray()}, columns...), int64(rows))
}
