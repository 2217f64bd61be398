// Package retry is a retry loop for chsink runs, meant to be copied into a service. docs/tutorial.md explains the loop.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/chsink/chsink"
)

const (
	maxAttempts        = 5
	commitRetryTimeout = time.Minute // limits the Commit retries of a run that is not safe to restart
)

// Run commits the rows that writeRows declares and writes. Every call of writeRows must write the same rows.
func Run(ctx context.Context, sink *chsink.Sink, delay time.Duration, writeRows func(run *chsink.Sink) error) error {
	for attempt := 1; ; attempt++ {
		err := runAttempt(ctx, sink.Fork(), delay, writeRows)
		if err == nil || !chsink.SafeToRetry(err) || isPermanentError(err) || attempt == maxAttempts || !sleepContext(ctx, delay) {
			return err
		}
	}
}

func runAttempt(ctx context.Context, run *chsink.Sink, delay time.Duration, writeRows func(*chsink.Sink) error) error {
	defer func() { _ = run.Abort(ctx) }() // does nothing after a commit; a later run drops any table that Abort leaves
	if err := writeRows(run); err != nil {
		return err
	}
	_, err := run.Commit(ctx)

	// If rows may be stored, as after ErrOutcomeUnknown, only this run can complete the commit, so ignore the cancellation of ctx.
	commitCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitRetryTimeout)
	defer cancel()
	for attempt := 1; err != nil && !chsink.SafeToRetry(err) && attempt < maxAttempts && sleepContext(commitCtx, delay); attempt++ {
		_, err = run.Commit(commitCtx)
	}
	return err
}

// isPermanentError reports whether a retry with the same rows would return err again.
func isPermanentError(err error) bool {
	return len(chsink.ValueErrors(err)) > 0 || errors.Is(err, chsink.ErrInvalidTable) ||
		errors.Is(err, chsink.ErrSchemaMismatch) || errors.Is(err, chsink.ErrUnknownTable) ||
		errors.Is(err, chsink.ErrUnsupportedServer) || errors.Is(err, chsink.ErrClosed) || errors.Is(err, chsink.ErrCheckFailed)
}

func sleepContext(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
	return ctx.Err() == nil
}
