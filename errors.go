package chsink

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/run"
	"github.com/chsink/chsink/internal/transport"
)

// Errors to test for with [errors.Is]. On both protocols, a server error is in the chain as clickhouse-go's *Exception, with its code.
var (
	// ErrInvalidTable means that a declaration cannot work on any server. The message lists every problem.
	ErrInvalidTable = report.ErrInvalidTable
	// ErrSchemaMismatch means that a live table or a batch does not match the declaration. The message shows both definitions.
	ErrSchemaMismatch = report.ErrSchemaMismatch
	// ErrUnknownTable means that the open run has not declared the table, or that a required table does not exist.
	ErrUnknownTable = report.ErrUnknownTable
	// ErrUnsupportedServer means a server older than 25.8, or a profile, proxy, database or cluster that would break a guarantee.
	ErrUnsupportedServer = transport.ErrUnsupportedServer
	// ErrOutcomeUnknown means that rows may or may not have been stored. After a staged Commit, a second Commit tries to determine which.
	ErrOutcomeUnknown = report.ErrOutcomeUnknown
	// ErrConflict means that concurrent writers prevented the commit, that a stream was fenced, or that the destination of Clone exists.
	// The table holds no rows of the run, unless the error also matches ErrOutcomeUnknown.
	ErrConflict = report.ErrConflict
	// ErrFenced means that another process has opened or dropped the stream, so the caller must not reopen it. It also matches ErrConflict.
	ErrFenced = report.ErrFenced
	// ErrPublishedWithConflict means that the commit is published and has ended, but may have overridden a statement of another client.
	// The message names that statement, and any table that the sink has retained for the repair. The error does not match ErrConflict.
	ErrPublishedWithConflict = report.ErrPublishedWithConflict
	// ErrCheckFailed means that a query in [Table.Checks] returned rows. The message shows the row count and the first few rows.
	ErrCheckFailed = report.ErrCheckFailed
	// ErrAborted means that Abort ended the run during the call, or before all its rows were stored.
	ErrAborted = run.ErrAborted
	// ErrClosed means that the stream, the sink, or the sink from which it was forked is closed.
	ErrClosed = run.ErrClosed
)

// IsTransient reports whether the cause of err can pass without a person's action, as a lost connection, a timeout or a race with another
// writer can. It does not report whether a repeat is safe: reopening a stream always is, and a run also needs [SafeToRetry].
// The result is false for [ErrFenced] and [ErrPublishedWithConflict].
func IsTransient(err error) bool {
	matches := func(target error) bool { return errors.Is(err, target) }
	if slices.ContainsFunc([]error{ErrFenced, ErrPublishedWithConflict, report.ErrPersistentConflict, ErrAborted, ErrClosed, context.Canceled}, matches) {
		return false
	}
	return matches(ErrConflict) || matches(context.DeadlineExceeded) || transport.IsTransient(err)
}

// SafeToRetry reports whether the run that returned err can be aborted and repeated from its start, with the same rows, without storing a
// row twice. Unlike [IsTransient], it is true for an invalid declaration too.
//
// The result is false after [ErrOutcomeUnknown] or [ErrPublishedWithConflict], for an error that this package did not return, and once a run
// has stored or queued rows without [WithToken] in an Append, or in an Upsert to a table with a materialized view. For an error from a
// [Stream] the result is true unless the error is one of those two, even if the stream was fenced.
func SafeToRetry(err error) bool { return report.IsSafeToRetry(err) }

// withRetrySafety records in err, for SafeToRetry, whether r can be repeated without storing a row twice. A nil r is repeatable. Every
// error that this package returns passes through withRetrySafety.
func withRetrySafety(r *run.Run, err error) error {
	if err == nil {
		return nil
	}
	safety := report.NewRetrySafety(func() bool { return r == nil || r.IsRepeatable() })
	if invalidRows, ok := err.(*invalidRowsError); ok { //nolint:errorlint // callers assert Unwrap() []error on it, so it is not wrapped
		invalidRows.RetrySafety = safety
		return invalidRows
	}
	return safety.Wrap(err)
}

// withRetrySafety records in err the retry safety of the open run, or else of the latest run if that run was aborted.
func (s *Sink) withRetrySafety(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return withRetrySafety(cmp.Or(s.currentRun, s.abortedRun), err)
}

// callEngine calls operation, which is not part of a run, unless s is closed. It adds the retry safety to any error.
func callEngine[T any](s *Sink, operation func() (T, error)) (result T, err error) {
	_, err = s.openRun(false)
	if err == nil {
		result, err = operation()
	}
	return result, s.withRetrySafety(err)
}

// withDiscardedCount adds to err the number of r's rows that are not known to be stored. runOnce adds that count itself, after Abort.
func (s *Sink) withDiscardedCount(r *run.Run, err error) error {
	if s.isSingleCall {
		return err
	}
	return r.WithDiscardedCount(err)
}

// recordRunError records err as r's failure for the run history, and returns err with r's retry safety.
func recordRunError(r *run.Run, err error) error {
	if r != nil && err != nil {
		r.RecordFailure(err)
	}
	return withRetrySafety(r, err)
}
