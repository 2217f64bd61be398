package transport

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chsink/chsink/internal/sqltext"
)

// A load balancer may route each native connection, and each HTTP request, to another replica. A request with ReplicaID or
// AvoidedReplicas runs on a replica that it accepts, or fails.
//
// Invariants:
//   - A native connection stays on one replica, whose id is queried once.
//   - An HTTP session exists on one replica only, and any other replica fails the session's requests without running them.
//   - Each session has a unique replica tag, which a load balancer with sticky routing uses as its routing key.
//   - A connection that reached the wrong replica stays open until the search ends. Otherwise a least-connections load balancer
//     would choose that replica again.

const (
	replicaIDExpression = "toString(serverUUID())"
	// ReplicaQuery selects the id for Request.ReplicaID.
	ReplicaQuery = "SELECT " + replicaIDExpression
)

const (
	maxReplicaSearches = 48               // connections or HTTP requests with which one attempt searches for its replica
	maxMisroutes       = 12               // misrouted requests after which a session is treated as expired
	sessionIdleTimeout = 45 * time.Second // below the server's default session timeout of one minute
	replicaTagHeader   = "X-ClickHouse-Replica-Tag"
)

func (r Request) selectsReplica() bool { return r.ReplicaID != "" || len(r.AvoidedReplicas) > 0 }

func (r Request) acceptsReplica(id string) bool {
	return (r.ReplicaID == "" || r.ReplicaID == id) && !slices.Contains(r.AvoidedReplicas, id)
}

func (r Request) newReplicaUnreachableError() error {
	if r.ReplicaID == "" {
		return errors.New("no other replica responds at this address")
	}
	return fmt.Errorf("the replica %s, to which this run is pinned, no longer responds at this address", r.ReplicaID)
}

// newReplicaIDRequest returns the request that reads the replica id of r's connection. Its query id is unique, because the
// server may still list an earlier request after its response.
func (r Request) newReplicaIDRequest() Request {
	return Request{SQL: ReplicaQuery, Flags: SystemQuery, ID: r.ID + "-replica-" + rand.Text(), Database: r.Database}
}

func parseReplicaID(rows Rows) string {
	if len(rows) != 1 || len(rows[0]) != 1 {
		return ""
	}
	return rows[0][0]
}

// acquirePinned returns a connection to a replica that r accepts.
func (p *nativeProtocol) acquirePinned(ctx context.Context, r Request) (*nativeConn, error) {
	for range maxReplicaSearches {
		conn, err := p.acquireConn(ctx, r)
		if err != nil || !r.selectsReplica() {
			return conn, err
		}
		if conn.replicaID == "" {
			err = conn.runExchange(ctx, func() error {
				rows, _, err := conn.sendRequest(r.newReplicaIDRequest(), r.idSettings)
				conn.replicaID = parseReplicaID(rows)
				return err
			})
		}
		if err != nil || r.acceptsReplica(conn.replicaID) {
			return conn, err
		}
		defer p.releaseIfRoom(conn)
	}
	return nil, r.newReplicaUnreachableError()
}

// httpSession serves one request at a time.
type httpSession struct {
	id, replicaID     string
	lastUsed          time.Time // zero until the server has created the session
	closeAfterRequest bool      // the server closes the session after this request
}

type httpSessionPool struct {
	mu   sync.Mutex
	idle []httpSession
}

// acquire returns an idle session for r, or a zero session.
func (p *httpSessionPool) acquire(r Request) (s httpSession) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(s httpSession) bool { return time.Since(s.lastUsed) > sessionIdleTimeout })
	if i := slices.IndexFunc(p.idle, func(s httpSession) bool {
		return (s.replicaID != "") == r.selectsReplica() && r.acceptsReplica(s.replicaID)
	}); i >= 0 {
		s = p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
	}
	return s
}

func (p *httpSessionPool) release(s httpSession) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.lastUsed = time.Now()
	p.idle = append(p.idle, s)
}

func (p *httpProtocol) sendRequest(ctx context.Context, r Request, settings Settings) (Rows, bool, error) {
	switch {
	case r.selectsReplica():
		return p.sendPinned(ctx, r, settings)
	case r.Revocable && !p.lacksSessions.Load():
		return p.sendRevocable(ctx, r, settings)
	}
	return p.sendHTTP(ctx, r, settings)
}

// sendPinned sends r until it reaches its session's replica.
func (p *httpProtocol) sendPinned(ctx context.Context, r Request, settings Settings) (Rows, bool, error) {
	ctx, closeMisrouted := context.WithCancel(ctx)
	defer closeMisrouted()
	r.session = p.sessions.acquire(r)
	for searchCount := 1; searchCount <= maxReplicaSearches; searchCount++ {
		if r.session.id == "" {
			session, err := p.createSession(ctx, r)
			if GetErrorCode(err) == codeThrowIf {
				continue
			} else if err != nil {
				return nil, false, err
			}
			r.session = session
		}
		r.misrouteCode = codeNoSession
		rows, delivered, err := p.sendHTTP(ctx, r, settings)
		switch code := GetErrorCode(err); {
		case code == codeSessionBusy, code == codeNoSession && searchCount%maxMisroutes == 0:
			r.session = httpSession{}
			continue
		case code == codeNoSession:
			continue
		case err == nil || code != 0: // after a lost connection, the statement may still hold the session
			p.sessions.release(r.session)
		}
		return rows, delivered, err
	}
	return nil, false, r.newReplicaUnreachableError()
}

// createSession creates a session on a replica that r accepts. Any other replica returns codeThrowIf.
func (p *httpProtocol) createSession(ctx context.Context, r Request) (httpSession, error) {
	isMisrouted := replicaIDExpression + " != " + sqltext.QuoteLiteral(r.ReplicaID)
	if r.ReplicaID == "" {
		isMisrouted = replicaIDExpression + " IN (" + sqltext.QuoteLiterals(r.AvoidedReplicas) + ")"
	}
	create := r.newReplicaIDRequest()
	create.SQL += " WHERE NOT throwIf(" + isMisrouted + ")" // the error code is in a header, so the body can stay unread
	create.session.id, create.misrouteCode = rand.Text(), codeThrowIf
	rows, _, err := p.sendHTTP(ctx, create, r.idSettings)
	return httpSession{id: create.session.id, replicaID: parseReplicaID(rows), lastUsed: time.Now()}, err
}

// isMisrouted reports whether response says that r has reached the wrong replica.
func (r Request) isMisrouted(response *http.Response) bool {
	return r.misrouteCode != 0 && response.Header.Get(exceptionCodeHeader) == strconv.Itoa(r.misrouteCode)
}
