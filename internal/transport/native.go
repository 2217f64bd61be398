package transport

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// maxIdleWithoutPing bounds the idle time before a ping. A statement sent on a dead connection looks like a lost response.
	maxIdleWithoutPing = time.Second
	// pingTimeout is added to the duration of the login. A firewall that dropped the connection never responds.
	pingTimeout = 150 * time.Millisecond
)

// nativeProtocol pools the idle connections to one host.
type nativeProtocol struct {
	config     *Config
	compressor *compressor
	addr       string

	mu     sync.Mutex
	idle   []*nativeConn
	closed bool
}

func (p *nativeProtocol) sendRequest(ctx context.Context, r Request, settings Settings) (rows Rows, delivered bool, err error) {
	conn, err := p.acquirePinned(ctx, r)
	if err != nil {
		return nil, false, err
	}
	err = conn.runExchange(ctx, func() (err error) {
		if r.Revocable {
			if r, err = conn.bindToConnection(r); err != nil {
				return err
			}
		}
		rows, delivered, err = conn.sendRequest(r, settings)
		return err
	})
	if err == nil {
		p.releaseConn(conn)
	} else if GetErrorCode(err) == 0 && !errors.Is(err, context.Canceled) {
		p.closeIdle() // the other connections are probably broken too
	}
	return rows, delivered, err
}

func (p *nativeProtocol) acquireConn(ctx context.Context, r Request) (*nativeConn, error) {
	if conn := p.takeIdle(r); conn != nil {
		if time.Since(conn.lastUsed) < maxIdleWithoutPing {
			return conn, nil
		}
		pingCtx, cancel := context.WithTimeout(ctx, conn.loginDuration+pingTimeout)
		defer cancel()
		if conn.runExchange(pingCtx, conn.ping) == nil {
			return conn, nil
		}
		p.closeIdle() // the other connections have been idle even longer
	}
	return dialNative(ctx, p.config, p.compressor, p.addr, r.Database)
}

func (p *nativeProtocol) takeIdle(r Request) *nativeConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, conn := range slices.Backward(p.idle) {
		if conn.database == r.Database && (conn.replicaID == "" || r.acceptsReplica(conn.replicaID)) {
			p.idle = slices.Delete(p.idle, i, i+1)
			conn.expiryTimer.Stop()
			return conn
		}
	}
	return nil
}

func (p *nativeProtocol) releaseConn(conn *nativeConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	o := &p.config.options
	remaining := o.ConnMaxLifetime - time.Since(conn.openedAt)
	if p.closed || remaining <= 0 {
		conn.close()
		return
	}
	conn.lastUsed, conn.expiryTimer = time.Now(), time.AfterFunc(remaining, func() { p.expireConn(conn) })
	p.idle = append(p.idle, conn)
	if len(p.idle) > o.MaxIdleConns { // the least recently used connection may lead to a replica that no run needs
		p.idle[0].expiryTimer.Stop()
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}

// releaseIfRoom is releaseConn for a connection that must not evict another.
func (p *nativeProtocol) releaseIfRoom(conn *nativeConn) {
	p.mu.Lock()
	isFull := len(p.idle) >= p.config.options.MaxIdleConns
	p.mu.Unlock()
	if isFull {
		conn.close()
	} else {
		p.releaseConn(conn)
	}
}

func (p *nativeProtocol) expireConn(conn *nativeConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.idle, conn); i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
		conn.close()
	}
}

func (p *nativeProtocol) closeIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.idle {
		conn.expiryTimer.Stop()
		conn.close()
	}
	p.idle = nil
}

func (p *nativeProtocol) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.closeIdle()
}
