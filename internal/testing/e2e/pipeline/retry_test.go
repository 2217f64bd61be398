package pipeline_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/examples/retry"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// retryFixture calls the retry loop of examples/retry through a proxy, on a sink with retries disabled.
type retryFixture struct {
	*Env
	proxy     *faultproxy.Proxy
	mode      chsink.Mode
	rows      string
	fillCount int
}

// runRetryTest creates the tables a and b. The fixture appends, so that a row that is stored twice is visible.
func runRetryTest(t *testing.T, test func(s *retryFixture)) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, name := range []string{"a", "b"} {
			e.Exec("CREATE TABLE " + name + " (id Int64) ORDER BY id")
		}
		proxy := faultproxy.New(e, e.DSN)
		test(&retryFixture{Env: e.WithSink(e.OpenSink(proxy.DSN, chsink.WithRetry(0, 0))), proxy: proxy, mode: chsink.Append{Atomic: true}, rows: `[{"id": 1}]`})
	})
}

func (s *retryFixture) saveRows(ctx context.Context, names ...string) error {
	return retry.Run(ctx, s.Sink, time.Millisecond, func(run *chsink.Sink) error {
		s.fillCount++
		for _, name := range names {
			table := chsink.Table{Name: name, Schema: NewSchema(RequiredField("id", Int64)), Mode: s.mode}
			if err := run.EnsureSchema(ctx, table); err != nil {
				return err
			}
			if err := s.WithSink(run).Write(table, s.rows); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *retryFixture) expectCounts(fillCount int, rowsOfAAndB string) {
	s.Helper()
	require.Equal(s, fillCount, s.fillCount)
	s.ExpectRows("SELECT (SELECT count() FROM a), (SELECT count() FROM b)", rowsOfAAndB)
}

// losePublishReply loses the reply to the publishing statement, and then fails stepCount steps, calling onFailure for each.
func (s *retryFixture) losePublishReply(stepCount int64, onFailure func()) {
	var outage atomic.Int64
	s.proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
		switch {
		case outage.Add(-1) >= 0:
			onFailure()
			return faultproxy.Drop
		case strings.Contains(step.SQL, "`a` ATTACH PARTITION"):
			outage.Store(stepCount)
			return faultproxy.LoseReply
		}
		return faultproxy.None
	})
}

func TestRetryRunRestartsIfNothingIsStored(t *testing.T) {
	runRetryTest(t, func(s *retryFixture) {
		s.proxy.FailOnce("FORMAT Native", faultproxy.Drop)
		require.NoError(s, s.saveRows(s.Context(), "a"))
		s.expectCounts(2, "1|0")
		s.ExpectTables("a", "b")
	})
}

func TestRetryRunReconcilesAfterContextCancel(t *testing.T) {
	runRetryTest(t, func(s *retryFixture) {
		ctx, cancel := context.WithCancel(s.Context())
		defer cancel()
		s.losePublishReply(2, cancel)
		require.NoError(s, s.saveRows(ctx, "a"))
		require.Error(s, ctx.Err())
		s.expectCounts(1, "1|0")
	})
}

func TestRetryRunFinishesPartialCommit(t *testing.T) {
	runRetryTest(t, func(s *retryFixture) {
		const accessDenied = 497
		s.proxy.FailOnce("`b` ATTACH PARTITION", faultproxy.ReplyWithCode(accessDenied))
		require.NoError(s, s.saveRows(s.Context(), "a", "b"))
		s.expectCounts(1, "1|1")
	})
}

func TestRetryRunStopsOnUnknownOutcome(t *testing.T) {
	runRetryTest(t, func(s *retryFixture) {
		s.losePublishReply(1000, func() {})
		require.ErrorIs(s, s.saveRows(s.Context(), "a"), chsink.ErrOutcomeUnknown)
		s.expectCounts(1, "1|0")

		s.proxy.ClearRules()
		s.mode = chsink.Append{}
		s.proxy.FailOnce("FORMAT Native", faultproxy.LoseReply)
		require.ErrorIs(s, s.saveRows(s.Context(), "b"), chsink.ErrOutcomeUnknown)
		s.expectCounts(2, "1|1")
	})
}

func TestRetryRunStopsAtLimitOrPermanentError(t *testing.T) {
	runRetryTest(t, func(s *retryFixture) {
		s.proxy.FailAlways("system.tables", faultproxy.Drop)
		require.True(s, chsink.SafeToRetry(s.saveRows(s.Context(), "a")))
		s.expectCounts(5, "0|0")
		s.proxy.ClearRules()

		s.fillCount, s.rows = 0, `[{}]`
		require.Len(s, chsink.ValueErrors(s.saveRows(s.Context(), "a")), 1)
		s.expectCounts(1, "0|0")
		s.ExpectTables("a", "b")

		source := errors.New("source unavailable")
		require.Equal(s, source, retry.Run(s.Context(), s.Sink, time.Hour, func(*chsink.Sink) error { return source }))
	})
}
