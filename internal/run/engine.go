// Package run manages the lifetime of runs and streams: it declares tables, writes and rejects rows, commits, and recovers dead streams.
package run

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"sync"
	"time"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// ErrClosed is returned by every call after Close.
var ErrClosed = report.NewSentinel("the sink is closed")

// Config is a sink's options.
type Config struct {
	Database    string
	Cluster     string // empty for one server
	MemoryLimit int
	Concurrency int // blocks of one table in flight; 0 adapts to the server
	Retry       transport.RetryLimits
	Lease       time.Duration
	Policy      convert.Policy
	Observer    report.Observer
	History     sqltext.TableName // zero for none

	FlushInterval time.Duration // the age at which a block is sent, full or not
	AtLeastOnce   bool          // a direct mode's block in doubt is sent again, even if that can store it twice
}

// Engine holds the state that all runs of a sink and its forks share: options, connections and the memory bound. It is unrelated to table engines.
type Engine struct {
	config  Config
	client  *transport.Client
	budget  *insert.Budget
	cursors cursorTracker

	mu       sync.Mutex
	openRuns map[*Run]struct{} // nil once closed
}

// Open returns an Engine after checking that the server is supported and has the cluster config.Cluster.
func Open(ctx context.Context, connection *transport.Config, config Config) (*Engine, error) {
	client, err := transport.NewClient(connection)
	if err != nil {
		return nil, err
	}
	e := &Engine{config: config, client: client, budget: insert.NewBudget(config.MemoryLimit), openRuns: map[*Run]struct{}{}}
	e.cursors.tables = map[string]trackedCursors{}
	session := transport.NewSession(newRunID(), config.Retry, config.Observer)
	if !connection.IsCloud() { // only an idle Cloud service needs time to start
		session = session.WithoutRetries()
	}
	if err = e.pickHost(ctx, session); err == nil && config.Cluster != "" {
		err = topology.CheckCluster(ctx, session, config.Cluster)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return e, nil
}

func newRunID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// Err returns ErrClosed after Close.
func (e *Engine) Err() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.openRuns == nil {
		return ErrClosed
	}
	return nil
}

// openSession selects the host that serves a whole run.
func (e *Engine) openSession(ctx context.Context, runID string) (*transport.Session, error) {
	if err := e.Err(); err != nil {
		return nil, err
	}
	session := transport.NewSession(runID, e.config.Retry, e.config.Observer)
	if err := e.pickHost(ctx, session); err != nil {
		return nil, err
	}
	return session, nil
}

func (e *Engine) pickHost(ctx context.Context, session *transport.Session) error {
	return session.Retry(ctx, func(ctx context.Context) (err error) {
		session.Conn, err = e.client.PickHost(ctx, session.NewQueryID())
		return err
	})
}

// openInspector connects to the other nodes of the cluster, if any, and returns an Inspector for all of them.
func (e *Engine) openInspector(ctx context.Context, session *transport.Session) (migrate.Inspector, error) {
	servers, err := topology.Open(ctx, e.client, session, e.config.Database, e.config.Cluster)
	if err != nil {
		return migrate.Inspector{}, err
	}
	return e.newInspector(servers), nil
}

func (e *Engine) newInspector(servers *topology.Topology) migrate.Inspector {
	policy := e.config.Policy
	policy.WideDates, policy.ServerZone = servers.Supports(transport.WideDates), servers.Entry.Conn.Server().TimeZone
	return migrate.Inspector{Topology: servers, Policy: policy, AtLeastOnce: e.config.AtLeastOnce}
}

// Close aborts every open run and closes the connections.
func (e *Engine) Close() error {
	e.mu.Lock()
	runs := e.openRuns
	e.openRuns = nil
	e.mu.Unlock()
	abortErrs := make(chan error)
	for r := range runs {
		go func() { abortErrs <- r.Abort(context.Background(), ErrClosed) }()
	}
	var err error
	for range runs {
		err = errors.Join(err, <-abortErrs)
	}
	e.client.Close()
	return err
}
