// Package faultproxy is a proxy between a sink and a test server that injects faults into chosen requests, on either protocol. It
// supports neither TLS nor compression, which the sink does not use on loopback by default.
package faultproxy

import (
	"context"
	"hash/crc32"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy listens on loopback until its test ends.
type Proxy struct {
	DSN string // the DSN passed to New, with the proxy's address

	t        testing.TB
	upstream string
	ctx      context.Context
	workers  sync.WaitGroup

	abandonedCount atomic.Int32
	rewrite        atomic.Pointer[func(string) string]

	mu             sync.Mutex
	rules          []func(Step) Fault
	steps          []Step
	clearedCount   int
	heldDeliveries []func()
}

// session handles one client connection in one protocol.
type session interface {
	// readStep reads from the client until the next step's SQL is known.
	readStep() (Step, error)
	// replaceSQL changes the statement that readStep has read, which is not an insert with a data block.
	replaceSQL(original, replacement string)
	// readRemainder reads the rest of the step. request has the bytes that are not yet forwarded to the server. It ends with payload, which
	// is an insert's data or else the statement.
	readRemainder() (request []byte, payload []byte, err error)
	// send writes request to the server.
	send(request []byte) error
	// readReply reads the server's complete reply.
	readReply() ([]byte, error)
	// reconnect opens a new server connection, and restores the protocol state in which readRemainder returned.
	reconnect() error
	disconnect()
	closeAndWait()
	// encodeException returns a server error with the code, in the protocol's format.
	encodeException(code int) []byte
}

// New starts a proxy for the server in dsn. Open sinks afterwards, so that they are closed before the proxy.
func New(t testing.TB, dsn string) *Proxy {
	t.Helper()
	target, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{t: t, upstream: target.Host, ctx: ctx}
	target.Host = listener.Addr().String()
	p.DSN = target.String()
	t.Cleanup(func() {
		cancel()
		_ = listener.Close()
		p.workers.Wait()
	})
	p.workers.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(ctx, func() { _ = client.Close() })
			p.workers.Go(func() { p.serveClient(client, target.Scheme == "http") })
		}
	})
	return p
}

func (p *Proxy) serveClient(client net.Conn, isHTTP bool) {
	newSession := newNativeSession
	if isHTTP {
		newSession = newHTTPSession
	}
	c := newSession(client, &serverConn{proxy: p})
	for p.serveStep(client, c) {
	}
	_ = client.Close()
}

// AbandonedCount returns the number of abandoned steps without a server reply, including those not yet forwarded.
func (p *Proxy) AbandonedCount() int { return int(p.abandonedCount.Load()) }

// serveStep serves one step, and reports whether the connection stays open.
func (p *Proxy) serveStep(client net.Conn, c session) (keepOpen bool) {
	step, err := c.readStep()
	if err != nil {
		c.disconnect()
		return false
	}
	switch step = p.applyRules(step); {
	case step.Fault > 0 && step.Fault < afterEffect:
		_, _ = client.Write(c.encodeException(int(step.Fault)))
		fallthrough
	case step.Fault == Hang:
		_, _ = io.Copy(io.Discard, client)
		fallthrough
	case step.Fault == Drop:
		c.disconnect()
		return false
	}
	if rewrite := p.rewrite.Load(); rewrite != nil && !step.IsInsert() {
		c.replaceSQL(step.SQL, (*rewrite)(step.SQL))
	}
	request, payload, err := c.readRemainder()
	if err != nil {
		c.disconnect()
		return false
	}
	if step.IsInsert() {
		step.Checksum = crc32.ChecksumIEEE(payload)
		p.updateStep(step)
	}
	switch step.Fault {
	case Hold:
		c.closeAndWait()
		p.holdRequest(c, request)
		return false
	case SendHalf:
		_ = c.send(request[:len(request)-len(payload)/2])
	case Abandon:
		p.abandonedCount.Add(1)
		defer p.abandonedCount.Add(-1)
		_ = client.Close()
		fallthrough
	case LoseReply:
		_, _ = roundTrip(c, request)
	default:
		if reply, err := roundTrip(c, request); err == nil && step.Fault > afterEffect {
			_, _ = client.Write(c.encodeException(int(step.Fault - afterEffect)))
			_, _ = io.Copy(io.Discard, client)
		} else if err == nil {
			_, _ = client.Write(reply) // the next read reports a failure
			return true
		}
	}
	c.disconnect()
	return false
}

func roundTrip(c session, request []byte) ([]byte, error) {
	if err := c.send(request); err != nil {
		return nil, err
	}
	return c.readReply()
}

func (p *Proxy) holdRequest(c session, request []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heldDeliveries = append(p.heldDeliveries, func() {
		if c.reconnect() == nil {
			_, _ = roundTrip(c, request)
		}
		c.disconnect()
	})
}

// DeliverHeld sends the held steps, waits for the server's replies, and returns the number of steps.
func (p *Proxy) DeliverHeld() int {
	p.mu.Lock()
	held := p.heldDeliveries
	p.heldDeliveries = nil
	p.mu.Unlock()
	for _, deliver := range held {
		deliver()
	}
	return len(held)
}

// serverConn is a connection to the server.
type serverConn struct {
	net.Conn
	proxy         *Proxy
	stopAutoClose func() bool
}

func (l *serverConn) connect() error {
	l.disconnect()
	conn, err := new(net.Dialer).DialContext(l.proxy.ctx, "tcp", l.proxy.upstream)
	if err == nil {
		l.Conn, l.stopAutoClose = conn, context.AfterFunc(l.proxy.ctx, func() { _ = conn.Close() })
	}
	return err
}

func (l *serverConn) send(request []byte) error {
	_, err := l.Write(request)
	return err
}

// closeAndWait disconnects, and waits until the server has closed its side. A native insert is already running by
// then, and until it has ended the server rejects another statement with its query id.
func (l *serverConn) closeAndWait() {
	if conn, ok := l.Conn.(*net.TCPConn); ok && conn.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
	l.disconnect()
}

func (l *serverConn) disconnect() {
	if l.Conn != nil {
		l.stopAutoClose()
		_ = l.Close()
	}
}
