package transport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chsink/chsink/internal/report"
)

type RetryLimits struct {
	Timeout  time.Duration // from the first failure; zero means no retry
	MaxDelay time.Duration
}

// StopRetry wraps err so that Retry returns it immediately, even if err is transient.
func StopRetry(err error) error { return backoff.Permanent(err) }

// attemptKey marks the context of an attempt.
type attemptKey struct{}

// Retry calls attempt until it succeeds, returns a non-transient error, or Limits.Timeout or ctx ends. Retries do not nest:
// within an attempt, each statement is sent once. Use Retry for a step that is idempotent although its statements are not.
func (s *Session) Retry(ctx context.Context, attempt func(context.Context) error) error {
	return s.retry(ctx, false, attempt)
}

// RetryWhileRunning is Retry for attempts that share a query id. A proxy may close an idle connection while the statement keeps
// running. The timeout restarts for as long as the server reports that id in use, even when nested in another attempt.
func (s *Session) RetryWhileRunning(ctx context.Context, attempt func(context.Context) error) error {
	return s.retry(ctx, true, attempt)
}

func (s *Session) retry(ctx context.Context, whileRunning bool, attempt func(context.Context) error) error {
	limits := s.Limits
	nested := ctx.Value(attemptKey{}) != nil
	if nested && !whileRunning {
		limits.Timeout = 0
	}
	var lastErr error
	var attemptCount int
	var firstFailureAt time.Time
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.Multiplier, delays.MaxInterval = min(20*time.Millisecond, limits.MaxDelay), 2, limits.MaxDelay
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		lastErr = attempt(context.WithValue(ctx, attemptKey{}, true))
		if firstFailureAt.IsZero() || whileRunning && (GetErrorCode(lastErr) == CodeQueryRunning || GetErrorCode(lastErr) == codeSessionBusy) {
			firstFailureAt = time.Now()
		}
		// An ALTER that fails as outdated was computed from old columns, so the outer attempt must restart.
		if lastErr != nil && (!IsTransient(lastErr) || nested && GetErrorCode(lastErr) == codeCannotAssignAlter || time.Since(firstFailureAt) >= limits.Timeout) {
			if _, stopped := errors.AsType[*backoff.PermanentError](lastErr); !stopped {
				return struct{}{}, StopRetry(lastErr)
			}
		}
		return struct{}{}, lastErr
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, pause time.Duration) {
		attemptCount++
		s.Observer.OnRetry(report.RetryEvent{RunID: s.RunID, Attempt: attemptCount, Pause: pause, Err: err, Context: report.GetEventContext(ctx)})
	}))
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(lastErr, context.Cause(ctx)): // err is only the cause, without what the attempt was waiting for
		return lastErr
	}
	return fmt.Errorf("%w, after: %w", context.Cause(ctx), lastErr)
}
