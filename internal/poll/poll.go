// Package poll computes the delays of a loop that waits for a condition on the server.
package poll

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// ErrTimeout is the result of a wait that starts after Poller.Deadline.
var ErrTimeout = errors.New("polling timed out")

type Poller struct {
	Interval    time.Duration // the next delay
	MaxInterval time.Duration // the limit to which Interval grows; zero keeps Interval constant
	Multiplier  float64       // the growth of Interval per wait; default 2
	Jitter      float64       // the fraction by which a delay varies at random, in both directions
	Deadline    time.Time     // zero for no deadline
}

// Wait sleeps until the next poll is due. It returns ErrTimeout if Deadline has passed, and the cause of ctx if ctx ends.
func (p *Poller) Wait(ctx context.Context) error { return p.WaitAtLeast(ctx, 0) }

// WaitAtLeast is Wait with a lower bound on this one delay.
func (p *Poller) WaitAtLeast(ctx context.Context, minDelay time.Duration) error {
	if !p.Deadline.IsZero() && !time.Now().Before(p.Deadline) {
		return ErrTimeout
	}
	delay := time.Duration(float64(p.Interval) * (1 + p.Jitter*(2*rand.Float64()-1)))
	p.Interval = max(p.Interval, min(time.Duration(float64(p.Interval)*cmp.Or(p.Multiplier, 2)), p.MaxInterval))
	select {
	case <-ctx.Done():
	case <-time.After(max(delay, minDelay)):
	}
	return context.Cause(ctx)
}
