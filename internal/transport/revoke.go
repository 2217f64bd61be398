package transport

// An insert without a response may be delayed, and reach the server after later inserts. A revocable insert depends on
// session state on the server, so it cannot start once that session has ended.
//
// Invariants:
//   - Over HTTP the insert names an existing session, which is never reused after an unanswered request. The insert is
//     revoked once the server reports that the session does not exist.
//   - On the native protocol the session is the connection, and the statement reads a parameter of the connection. The client
//     sends the block only after the server has registered the query id, so a retry waits for an attempt that has started.

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/chsink/chsink/internal/sqltext"
)

// bindToConnection returns the request with its database as a parameter of the connection.
func (c *nativeConn) bindToConnection(r Request) (Request, error) {
	tokens, err := sqltext.Tokenize(r.SQL)
	if err != nil {
		return r, err
	}
	database := tokens[2] // after INSERT INTO
	if c.boundDatabase != database.Text {
		set := Request{SQL: "SET param_chsink_database = " + sqltext.QuoteLiteral(database.Text), ID: r.ID + "-session"}
		if _, _, err := c.sendRequest(set, r.idSettings); err != nil {
			return r, err
		}
		c.boundDatabase = database.Text
	}
	r.SQL = r.SQL[:database.Start] + "{chsink_database:Identifier}" + r.SQL[database.End:]
	return r, nil
}

// revocableError is the error of an unanswered request, with the session that the request depends on.
type revocableError struct {
	error
	protocol *httpProtocol
	request  Request
}

func (e revocableError) Unwrap() error { return e.error }

// sendRevocable sends a request in a session. Where sessions do not work, it sends the request without one.
func (p *httpProtocol) sendRevocable(ctx context.Context, r Request, settings Settings) (Rows, bool, error) {
	for {
		r.session = p.sessions.acquire(r)
		isNew := r.session.id == ""
		if isNew {
			create := r.newReplicaIDRequest()
			create.session.id = rand.Text()
			if _, _, err := p.sendHTTP(ctx, create, r.idSettings); err != nil {
				return nil, false, err
			}
			r.session = httpSession{id: create.session.id, lastUsed: time.Now()}
		}
		rows, delivered, err := p.sendHTTP(ctx, r, settings)
		switch code := GetErrorCode(err); {
		case code == codeNoSession && isNew:
			p.lacksSessions.Store(true)
			r.session = httpSession{}
			return p.sendHTTP(ctx, r, settings)
		case code == codeNoSession, code == codeSessionBusy && !isNew: // the session has expired, or its last request still holds it
			continue
		case err != nil && code == 0:
			return nil, delivered, revocableError{err, p, r}
		}
		p.sessions.release(r.session)
		return rows, delivered, err
	}
}

// Revoke prevents the request that failed with attemptErr from starting later, and reports whether it succeeded.
// While that request is running, Revoke returns a transient error.
func Revoke(ctx context.Context, attemptErr error) (bool, error) {
	attempt, ok := errors.AsType[revocableError](attemptErr)
	if !ok {
		return false, nil
	}
	closeRequest := attempt.request.newReplicaIDRequest()
	closeRequest.session = attempt.request.session
	closeRequest.session.closeAfterRequest = true
	const maxAttempts = 4 // the first attempt closes the session, which the server removes asynchronously
	for range maxAttempts {
		_, _, err := attempt.protocol.sendHTTP(ctx, closeRequest, attempt.request.idSettings)
		if GetErrorCode(err) == codeNoSession {
			return !attempt.protocol.lacksSessions.Load(), nil
		} else if err != nil {
			return false, &requestError{addr: attempt.protocol.addr, err: err}
		}
	}
	return false, nil
}
