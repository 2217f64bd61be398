package chsink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/run"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/transport"
)

// PreferredBatchRows is a batch size at which the overhead of a Write call is negligible. Any size works.
const PreferredBatchRows = 10_000

// Sink writes to one database, one run at a time. Its methods are safe for concurrent use.
type Sink struct {
	engine       *run.Engine
	observer     *observer
	isFork       bool
	isSingleCall bool // true in the fork of Load, Materialize, Clone or Delete, whose caller cannot repeat a failed Commit

	committedRunID atomic.Value // the id of the latest run that was committed

	mu          sync.Mutex
	currentRun  *run.Run
	abortedRun  *run.Run // the latest run, if it was aborted
	closed      bool
	openStreams *sync.Map // the keys are the open *Stream values
}

// Open connects with a clickhouse-go DSN, such as "clickhouse://user:password@host:9000/database" or
// "https://host/database", and checks the server's version. The database is created with its first table.
func Open(ctx context.Context, dsn string, opts ...Option) (*Sink, error) {
	conn, err := transport.ParseDSN(dsn)
	if err != nil {
		return nil, withRetrySafety(nil, err)
	}
	return OpenOptions(ctx, conn, opts...)
}

// OpenOptions is [Open] with clickhouse-go's options instead of a DSN. It does not modify conn.
func OpenOptions(ctx context.Context, conn *clickhouse.Options, opts ...Option) (*Sink, error) {
	connection, o, err := buildConfig(conn, opts)
	if err != nil {
		return nil, withRetrySafety(nil, err)
	}
	engine, err := run.Open(ctx, connection, o.Config)
	if err != nil {
		return nil, withRetrySafety(nil, fmt.Errorf("connect: %w", err))
	}
	return &Sink{engine: engine, observer: o.observer, openStreams: new(sync.Map)}, nil
}

// CheckDSN validates dsn as [Open] does, without connecting. It cannot detect an unknown server setting.
func CheckDSN(dsn string) error {
	conn, err := transport.ParseDSN(dsn)
	if err == nil {
		_, err = transport.NewConfig(conn)
	}
	return withRetrySafety(nil, err)
}

// Ping logs in, checks the server's version and the DSN's settings, and disconnects. It creates nothing, so it succeeds for a database that
// does not exist yet. Ping takes no options: to check options too, call [Open] and [Sink.Close].
func Ping(ctx context.Context, dsn string) error {
	sink, err := Open(ctx, dsn)
	if err != nil {
		return err
	}
	return sink.Close()
}

// Fork returns a sink that has independent runs and shares this sink's connections and memory limit. Closing a fork aborts only the fork's
// run and streams. Closing the sink that [Open] returned closes every fork.
func (s *Sink) Fork() *Sink {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Sink{engine: s.engine, observer: s.observer, isFork: true, closed: s.closed, openStreams: new(sync.Map)}
}

// openRun returns the open run, or ErrClosed. If no run is open, it starts a run if begin is true, and otherwise returns nil.
func (s *Sink) openRun(begin bool) (*run.Run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.checkOpenLocked()
	if err == nil && s.currentRun == nil && begin {
		s.currentRun, err = s.engine.Begin()
		s.abortedRun = nil
	}
	return s.currentRun, withRetrySafety(cmp.Or(s.currentRun, s.abortedRun), err)
}

// getCurrentRun returns the open run, or nil.
func (s *Sink) getCurrentRun() *run.Run {
	r, _ := s.openRun(false)
	return r
}

// getRunToFlush returns the open run, or nil, for Flush and Commit. It fails if the latest run was aborted with rows discarded, because a
// call that lost a race with Abort must not report those rows as stored.
func (s *Sink) getRunToFlush() (*run.Run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.checkOpenLocked()
	if err == nil && s.abortedRun != nil && s.abortedRun.HasDiscardedData() {
		err = s.abortedRun.WithDiscardedCount(fmt.Errorf("%w before all its rows were stored; call EnsureSchema to start a new run", run.ErrAborted))
	}
	return s.currentRun, withRetrySafety(cmp.Or(s.currentRun, s.abortedRun), err)
}

func (s *Sink) checkOpenLocked() error {
	if s.closed {
		return ErrClosed
	}
	return s.engine.Err()
}

// EnsureSchema declares table t for the open run, and starts a run if none is open. It creates the table, or validates the existing table
// and applies [Table.OnSchemaChange]; a staged mode applies these changes to a temporary table.
//
// Declaring a table again within a run flushes the table, and may change only Schema, Columns and OnReject. Batches with the earlier schema
// can still be written.
func (s *Sink) EnsureSchema(ctx context.Context, t Table) error {
	d, err := schema.Declare(t.toInternal())
	if err != nil {
		return s.withRetrySafety(err)
	}
	r, err := s.openRun(true)
	if err != nil {
		return err
	}
	return recordRunError(r, s.withDiscardedCount(r, r.Declare(ctx, d)))
}

// Write validates and encodes the whole batch b, and queues it to be sent in the background. The caller may release b as soon as Write
// returns. Write blocks while the memory limit is reached.
//
// If b has an invalid value, Write stores no row of b and the run remains usable. The error joins one [*ValueError] for each invalid row,
// in order. With [Table.OnReject], Write stores the valid rows instead. Fields are matched by name: a missing required field or an
// undeclared field causes [ErrSchemaMismatch]. After a failed background insert, every Write, Flush and Commit fails until Abort.
func (s *Sink) Write(ctx context.Context, table string, b arrow.RecordBatch, opts ...WriteOption) error {
	r, err := s.openRun(false)
	switch {
	case err != nil:
		return err
	case r == nil:
		return s.withRetrySafety(run.NewUnknownTableError(table))
	case b == nil:
		return withRetrySafety(r, report.WrapTableError(table, errors.New("the batch is nil")))
	}
	token, err := parseWriteToken(opts)
	if err != nil {
		return withRetrySafety(r, report.WrapTableError(table, err))
	}
	return recordRunError(r, toValueErrors(table, s.withDiscardedCount(r, r.Write(ctx, table, b, token))))
}

// Flush waits until the rows of every earlier Write are stored. In a staged mode only Commit makes rows durable.
func (s *Sink) Flush(ctx context.Context) error {
	r, err := s.getRunToFlush()
	if r == nil || err != nil {
		return err
	}
	return recordRunError(r, s.withDiscardedCount(r, r.Flush(ctx)))
}

// Progress returns the current counts and warnings of the open run.
func (s *Sink) Progress() Result { return newResult(s.getCurrentRun()) }

// Close aborts the open run and closes the sink's streams. Unless the sink is a fork, it also closes the connections. After Close, Close
// and Abort do nothing, and all other calls return [ErrClosed].
func (s *Sink) Close() error {
	s.mu.Lock()
	r := s.currentRun
	s.currentRun, s.abortedRun, s.closed = nil, cmp.Or(r, s.abortedRun), true
	s.mu.Unlock()
	err := s.abortRun(context.Background(), r, ErrClosed)
	for stream := range s.openStreams.Range {
		err = errors.Join(err, stream.(*Stream).Close())
	}
	if s.isFork {
		return err
	}
	return errors.Join(err, withRetrySafety(r, s.engine.Close()))
}
