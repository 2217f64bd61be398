package poll

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// measureDelays returns the duration in milliseconds of each of count waits.
func measureDelays(t *testing.T, p *Poller, minDelay time.Duration, count int) (delays []int64) {
	for range count {
		start := time.Now()
		require.NoError(t, p.WaitAtLeast(t.Context(), minDelay))
		delays = append(delays, time.Since(start).Milliseconds())
	}
	return delays
}

func TestPollerWaitDelays(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		poller   Poller
		minDelay time.Duration
		expected []int64
	}{
		"constant":           {Poller{Interval: 20 * ms}, 0, []int64{20, 20, 20}},
		"default multiplier": {Poller{Interval: 5 * ms, MaxInterval: 30 * ms}, 0, []int64{5, 10, 20, 30, 30}},
		"custom multiplier":  {Poller{Interval: 100 * ms, MaxInterval: time.Second, Multiplier: 1.5}, 0, []int64{100, 150, 225}},
		"minimum delay":      {Poller{Interval: 5 * ms, MaxInterval: time.Second}, 12 * ms, []int64{12, 12, 20}},
	} {
		synctest.Test(t, func(t *testing.T) {
			require.Equal(t, c.expected, measureDelays(t, &c.poller, c.minDelay, len(c.expected)), name)
		})
	}
}

func TestPollerWaitJitterBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		distinct := map[int64]bool{}
		for _, delay := range measureDelays(t, &Poller{Interval: time.Second, Jitter: 0.3}, 0, 100) {
			require.InDelta(t, 1000, delay, 300)
			distinct[delay] = true
		}
		require.Greater(t, len(distinct), 1)
	})
}

func TestPollerWaitTimesOutAfterDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		p := Poller{Interval: 2 * time.Second, Deadline: start.Add(time.Second)}
		require.NoError(t, p.Wait(t.Context()), "a wait that starts before the deadline allows one more poll")
		require.ErrorIs(t, p.Wait(t.Context()), ErrTimeout)
		require.Equal(t, 2*time.Second, time.Since(start))
	})
}

func TestPollerWaitReturnsContextCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, cause := time.Now(), errors.New("aborted")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, cause)
		defer cancel()
		p := Poller{Interval: time.Hour}
		require.ErrorIs(t, p.Wait(ctx), cause)
		require.Equal(t, time.Second, time.Since(start))
	})
}
