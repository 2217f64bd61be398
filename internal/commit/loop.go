package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/poll"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/transport"
)

// state is the progress of one table on one node:
//
//	loading ──seal──▶ sealed ──build──▶ ready ──publish──▶ published ──finish──▶ finished
//	                    ▲                │ ▲                   ▲
//	                    └──── stale ─────┘ └─ no ─ inDoubt ─ yes
type state int

const (
	loading   state = iota // the stage accepts rows
	sealed                 // the stage is complete and checked
	ready                  // one statement would publish the candidate
	inDoubt                // that statement failed, and may have been applied
	published              // readers see the rows
	finished               // concurrent inserts are recovered
)

// maxBuilds limits the rebuilds of stale candidates under the lock. The commit then fails.
const maxBuilds = 8

var errStale = rewrite.ErrStale

// participant is the commit loop's interface to one table on one node.
type participant interface {
	getState() state
	buildCandidate(context.Context) error // moves the state from sealed to ready
	discardCandidate(context.Context)     // moves the state from ready to sealed
	validate(context.Context) error       // returns errStale if the candidate must be rebuilt
	revalidate(context.Context) error     // repeats validate after the record is stored, if the candidate depends on the latest inserts
	publish(context.Context) error        // moves the state from ready to published or inDoubt or, if more statements follow, to ready or sealed
	reconcile(context.Context) error      // moves the state from inDoubt to published, ready or sealed
	finish(context.Context)               // moves the state from published to finished
	wrapError(error) error
}

// scheduler is a *transport.Session.
type scheduler interface {
	Retry(context.Context, func(context.Context) error) error
	RunParallelLimit(limit int, steps ...func() error) error
}

// recorder stores a stream's commit, so that another process can finish it.
type recorder interface {
	// prefetchLiveStates reads what validate needs for all ready participants at once. release discards what was not used.
	prefetchLiveStates(context.Context) (release func(), _ error)
	storeRecord(context.Context) error
}

// batch is the participants that are published together, in rounds:
//
//	reconcile, build ──▶ run checks ──▶ validate ──▶ record ──▶ send one statement each ──┐
//	       ▲                                                                              │
//	       └────────────────────────── until all are published ───────────────────────────┘
type batch struct {
	participants []participant
	scheduler    scheduler
	runChecks    func(context.Context) error // nil if no table has checks
	// recorder is nil for a run. No other process can reconcile a run's statement, so the run does that in the same round.
	recorder recorder
}

// publish runs rounds until every participant is finished. The caller holds the lock. After a failure it may be called again.
func (b batch) publish(ctx context.Context) error {
	for staleCount := 0; b.hasState(sealed, ready, inDoubt, published); {
		err := b.scheduler.Retry(ctx, b.runRound)
		// Inside Retry, the statements of finish would not be retried.
		_ = b.forEach(ctx, MaxParallelSteps, func(p participant) error { p.finish(ctx); return nil }, published)
		if errors.Is(err, errStale) {
			if staleCount++; staleCount == maxBuilds {
				return newContentionError(err)
			}
		} else if err != nil {
			return err
		}
	}
	return nil
}

func newContentionError(cause error) error {
	return fmt.Errorf("%w: commit validation failed in %d attempts because of concurrent writes; pause the other writers or switch them to "+
		"Append{Atomic: true}, then call Commit again: %w", report.ErrConflict, maxBuilds, cause)
}

func (b batch) runRound(ctx context.Context) error {
	err := b.forEach(ctx, maxParallelBuilds, func(p participant) (err error) {
		if p.getState() == inDoubt {
			err = p.reconcile(ctx)
		}
		if err == nil && p.getState() == sealed {
			err = p.buildCandidate(ctx)
		}
		return err
	}, inDoubt, sealed)
	if err == nil && b.runChecks != nil {
		err = b.runChecks(ctx)
	}
	if err != nil || !b.hasState(ready) {
		return err
	}
	if b.recorder != nil {
		release, err := b.recorder.prefetchLiveStates(ctx)
		defer release()
		if err != nil {
			return err
		}
	}
	err = b.forEach(ctx, MaxParallelSteps, func(p participant) error { return p.validate(ctx) }, ready)
	if err == nil && b.recorder != nil {
		err = b.recorder.storeRecord(ctx)
	}
	if err != nil {
		return err
	}
	return b.forEach(ctx, MaxParallelSteps, func(p participant) error { return b.sendStatement(ctx, p) }, ready)
}

func (b batch) sendStatement(ctx context.Context, p participant) error {
	if b.recorder != nil {
		if err := p.revalidate(ctx); err != nil {
			return err
		}
	}
	sendErr := p.publish(ctx)
	if b.recorder == nil && p.getState() == inDoubt {
		if err := p.reconcile(ctx); err != nil || p.getState() == published {
			return err
		}
	}
	return sendErr
}

func (b batch) hasState(states ...state) bool {
	return slices.ContainsFunc(b.participants, func(p participant) bool { return slices.Contains(states, p.getState()) })
}

// forEach calls step for the participants in one of states, and discards each candidate that step finds stale.
func (b batch) forEach(ctx context.Context, limit int, step func(participant) error, states ...state) error {
	var steps []func() error
	for _, p := range b.participants {
		if slices.Contains(states, p.getState()) {
			steps = append(steps, func() error { return p.wrapError(discardIfStale(ctx, p, step(p))) })
		}
	}
	return b.scheduler.RunParallelLimit(limit, steps...)
}

// discardIfStale discards the candidate if err is errStale, and returns err.
func discardIfStale(ctx context.Context, p participant, err error) error {
	if errors.Is(err, errStale) && p.getState() == ready {
		p.discardCandidate(ctx)
	}
	return err
}

// reconcileTimeout bounds the reconciliation in a call that no second attempt follows.
const reconcileTimeout = 30 * time.Second

// reconcileWithTimeout handles publishErr, which wraps ErrOutcomeUnknown. It retries the reconciliation of first regardless of the retry
// limits, and calls complete only if first is published. If first is unpublished, the result does not wrap ErrOutcomeUnknown.
func reconcileWithTimeout(ctx context.Context, first participant, publishErr error, complete func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	for poller := (poll.Poller{Interval: 200 * time.Millisecond}); ; {
		var err error
		if first.getState() == inDoubt {
			err = first.wrapError(first.reconcile(ctx))
		}
		if err == nil && first.getState() < published {
			unresolved, _ := errors.AsType[unresolvedError](publishErr)
			return fmt.Errorf("the publishing statement was not applied: %w", errors.Join(unresolved.sendErr, unresolved.cause))
		}
		if err == nil {
			err = complete(ctx)
		}
		if err == nil {
			return nil
		}
		if !transport.IsTransient(err) || poller.Wait(ctx) != nil {
			return errors.Join(publishErr, err)
		}
	}
}
