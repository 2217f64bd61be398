package chsink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/run"
	"github.com/chsink/chsink/internal/schema"
)

// Stream is a named series of commits. Each commit stores the rows written since the previous commit together with a position in their
// source, such as a Kafka offset. After any crash, either the position and the rows of all tables are stored, or neither is.
//
// The methods are safe for concurrent use. Commit waits for running Write calls, and blocks new Write calls until it returns.
type Stream struct {
	sink  *Sink
	name  string
	inner *run.Stream

	lifetime *streamLifetime // a pointer, so that Stream is comparable
}

// streamLifetime is a context that ends at Close.
type streamLifetime struct {
	context.Context
	cancel context.CancelFunc
}

// Stream opens or creates the named stream in the sink's database, and declares its tables. Resume the source after [Stream.Position]. Any
// number of streams may be open concurrently with the sink's run.
//
// Opening fences the stream's previous owner, whose calls then return [ErrFenced], and completes that owner's pending commit. The
// supported modes are Append, Upsert, Merge, DeleteInsert and Snapshot, and in all of them rows become visible only at Commit. Materialized
// views receive the rows of Append and Upsert once. A view whose target has no deduplication window causes [ErrSchemaMismatch], unless the
// sink has [WithAtLeastOnce].
func (s *Sink) Stream(ctx context.Context, name string, tables ...Table) (*Stream, error) {
	var declarations []*schema.Declaration
	seen := map[string]bool{}
	for _, t := range tables {
		d, err := schema.DeclareForStream(t.toInternal())
		if err == nil && seen[t.Name] {
			err = report.WrapTableError(t.Name, fmt.Errorf("%w: duplicate table name %q in tables", ErrInvalidTable, t.Name))
		}
		if err != nil {
			return nil, withRetrySafety(nil, err)
		}
		declarations, seen[t.Name] = append(declarations, d), true
	}
	if _, err := s.openRun(false); err != nil {
		return nil, err
	}
	inner, err := s.engine.OpenStream(ctx, name, declarations)
	if err != nil {
		return nil, withRetrySafety(nil, err)
	}
	lifetime, cancel := context.WithCancel(context.Background())
	stream := &Stream{sink: s, name: name, inner: inner, lifetime: &streamLifetime{lifetime, cancel}}
	s.openStreams.Store(stream, nil)
	if _, err := s.openRun(false); err != nil { // the sink was closed concurrently
		return nil, errors.Join(err, stream.Close())
	}
	return stream, nil
}

// StreamPosition returns the position that opening the named stream would return, or "" if the stream has no commit or does not exist. It
// neither fences the owner nor completes a pending commit, so the rows up to that position may not be visible yet.
func (s *Sink) StreamPosition(ctx context.Context, name string) (string, error) {
	if _, err := s.openRun(false); err != nil {
		return "", err
	}
	position, err := s.engine.ReadStreamPosition(ctx, name)
	return position, withRetrySafety(nil, err)
}

// StreamInfo describes a stream in the sink's database.
type StreamInfo struct {
	Name string
	// IsGroup is false for a stream that [Sink.Stream] opens, which is the only kind in this release.
	IsGroup bool
	// Positions has the result of [Sink.StreamPosition] under the key "". It is empty before the stream's first commit.
	Positions map[string]string
}

// ListStreams lists the streams of the sink's database by name. It fences no owner, and completes no pending commit.
func (s *Sink) ListStreams(ctx context.Context) (streams []StreamInfo, _ error) {
	if _, err := s.openRun(false); err != nil {
		return nil, err
	}
	states, err := s.engine.ListStreams(ctx)
	for _, state := range states {
		info := StreamInfo{Name: state.Name, Positions: map[string]string{}}
		if state.Position != "" {
			info.Positions[""] = state.Position
		}
		streams = append(streams, info)
	}
	return streams, withRetrySafety(nil, err)
}

// DropStream fences the named stream's owner, completes its pending commit, and deletes its position. The committed rows remain. It returns
// nil if the stream does not exist.
func (s *Sink) DropStream(ctx context.Context, name string) error {
	if _, err := s.openRun(false); err != nil {
		return err
	}
	return withRetrySafety(nil, s.engine.DropStream(ctx, name))
}

// Position returns the position of the last commit, by this process or an earlier process. It is "" for a new stream.
func (s *Stream) Position() string { return s.inner.Position() }

// EnsureSchema adds table t to the stream, or changes the Schema, Columns or OnReject of a table already in the stream. The live table is
// created or altered immediately, whether or not a Commit follows. Batches with the earlier schemas can still be written.
func (s *Stream) EnsureSchema(ctx context.Context, t Table) error {
	d, err := schema.DeclareForStream(t.toInternal())
	if err == nil {
		err = s.inner.Declare(ctx, d)
	}
	return withRetrySafety(nil, err)
}

// Write is [Sink.Write] for a table of the stream. The stream remains usable after an invalid batch. After a failed background insert every
// call fails: close the stream, reopen it and resume.
func (s *Stream) Write(ctx context.Context, table string, b arrow.RecordBatch) error {
	if b == nil {
		return withRetrySafety(nil, report.WrapTableError(table, errors.New("the batch is nil")))
	}
	return withRetrySafety(nil, toValueErrors(table, s.inner.Write(ctx, table, b)))
}

// Truncate discards the table's stored rows and the rows written to it so far; rows written afterwards are kept. It takes effect at Commit.
// Materialized views do not receive a truncation, so a table with a view requires [Table.BypassViews].
func (s *Stream) Truncate(ctx context.Context, table string) error {
	return withRetrySafety(nil, s.inner.Truncate(ctx, table))
}

// Commit publishes all rows written since the last Commit, and stores position, which is any text from one byte to 1 MiB. Without rows it
// stores only the position. Readers may see one table change before another.
//
// After a failure the stream accepts only Commit with the same position, or Close. Closing, reopening and resuming from [Stream.Position]
// is always safe. After [ErrOutcomeUnknown], the stored position may be either the previous or the new position.
// [ErrPublishedWithConflict] is not such a failure: the position is stored, and the stream remains usable.
func (s *Stream) Commit(ctx context.Context, position string) (Result, error) {
	start := time.Now()
	outcome, err := s.inner.Commit(ctx, position)
	result, err := Result{RunID: outcome.RunID, Tables: newTableResults(outcome.Tables)}, withRetrySafety(nil, err)
	s.sink.observer.onCommit(CommitEvent{Result: result, Elapsed: time.Since(start), Err: err, Stream: s.name, Context: report.WithStreamLifetime(ctx, s.lifetime)}, outcome.Tables)
	return result, err
}

// Close discards uncommitted rows, and every later call returns [ErrClosed]. If a commit failed after it was recorded, the next
// [Sink.Stream] call completes it. Closing the sink closes its streams.
func (s *Stream) Close() error {
	s.sink.openStreams.Delete(s)
	s.lifetime.cancel()
	return withRetrySafety(nil, s.inner.Close())
}
