package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/testing/transporttest"
)

var (
	errTransient = transporttest.NewError(io.EOF, true)
	errPermanent = errors.New("permanent failure")
)

// fault is the failure of one step. isLostReply is true if the step is applied before it fails.
type fault struct {
	err         error
	isLostReply bool
}

// fakeCommit is the scheduler, the recorder and the server of a batch. It runs steps in order, and fails them by index.
type fakeCommit struct {
	t          *testing.T
	faults     map[int]fault
	stepCount  int
	isRecorded bool // the batch has a recorder
	shards     []*fakeShard
}

func newFakeCommit(t *testing.T, isRecorded bool, faults map[int]fault) (*fakeCommit, batch) {
	c := &fakeCommit{t: t, faults: faults, isRecorded: isRecorded, shards: []*fakeShard{{statementCount: 1}}}
	b := batch{scheduler: c, runChecks: c.runChecks}
	if isRecorded {
		b.recorder, c.shards = c, append(c.shards, &fakeShard{statementCount: 3})
	}
	for _, s := range c.shards {
		s.commit, s.state = c, sealed
		b.participants = append(b.participants, s)
	}
	return c, b
}

// runStep applies effect unless the step's fault prevents it.
func (c *fakeCommit) runStep(effect func()) error {
	f := c.faults[c.stepCount]
	c.stepCount++
	if f.err == nil || f.isLostReply {
		effect()
	}
	return f.err
}

func (c *fakeCommit) updateReadyShards(update func(*fakeShard)) error {
	return c.runStep(func() {
		for _, s := range c.shards {
			if s.state == ready {
				update(s)
			}
		}
	})
}

func (c *fakeCommit) runChecks(context.Context) error {
	return c.updateReadyShards(func(s *fakeShard) { s.isChecked = true })
}

func (c *fakeCommit) storeRecord(context.Context) error {
	return c.updateReadyShards(func(s *fakeShard) { s.isInRecord = s.isValidated })
}

func (c *fakeCommit) prefetchLiveStates(context.Context) (func(), error) {
	return func() {}, c.runStep(func() {})
}

func (c *fakeCommit) Retry(ctx context.Context, attempt func(context.Context) error) (err error) {
	for err = errTransient; errors.Is(err, errTransient); {
		err = attempt(ctx)
	}
	return err
}

func (c *fakeCommit) RunParallelLimit(_ int, steps ...func() error) (err error) {
	for _, step := range steps {
		err = cmp.Or(err, step())
	}
	return err
}

// fakeShard needs statementCount statements. It fails the test if the loop calls it out of order.
type fakeShard struct {
	commit                             *fakeCommit
	state                              state
	statementCount, appliedCount       int
	finishCount                        int
	isChecked, isValidated, isInRecord bool
}

func (s *fakeShard) getState() state           { return s.state }
func (s *fakeShard) wrapError(err error) error { return err }

func (s *fakeShard) buildCandidate(context.Context) error {
	require.Equal(s.commit.t, sealed, s.state)
	err := s.commit.runStep(func() { s.isChecked, s.isValidated = false, false })
	if err == nil {
		s.state = ready
	}
	return err
}

func (s *fakeShard) discardCandidate(context.Context) {
	require.Equal(s.commit.t, ready, s.state, "a candidate in doubt is needed for its reconciliation")
	s.state = sealed
}

func (s *fakeShard) validate(context.Context) error {
	err := s.commit.runStep(func() {})
	s.isValidated, s.isInRecord = err == nil, false
	return err
}

func (s *fakeShard) revalidate(context.Context) error { return s.commit.runStep(func() {}) }

func (s *fakeShard) publish(context.Context) error {
	require.Equal(s.commit.t, ready, s.state)
	require.True(s.commit.t, s.isChecked && s.isValidated, "the candidate is checked and validated")
	require.Equal(s.commit.t, s.commit.isRecorded, s.isInRecord)
	s.isValidated, s.state = false, inDoubt
	err := s.commit.runStep(func() { s.appliedCount++ })
	if err == nil {
		s.readOutcome()
	}
	return err
}

func (s *fakeShard) readOutcome() {
	s.state = ready
	if s.appliedCount == s.statementCount {
		s.state = published
	}
}

func (s *fakeShard) reconcile(context.Context) error {
	require.Equal(s.commit.t, inDoubt, s.state)
	if err := s.commit.runStep(func() {}); err != nil {
		return unresolvedError{errPermanent, err}
	}
	s.readOutcome()
	return nil
}

func (s *fakeShard) finish(context.Context) {
	require.Equal(s.commit.t, published, s.state)
	s.state, s.finishCount = finished, s.finishCount+1
}

func TestBatchPublishFailsEveryPairOfSteps(t *testing.T) {
	faults := []fault{{errTransient, false}, {errTransient, true}, {errPermanent, false}, {errPermanent, true}, {errStale, false}}
	for _, isRecorded := range []bool{false, true} {
		clean, b := newFakeCommit(t, isRecorded, nil)
		require.NoError(t, b.publish(t.Context()))
		for first := range clean.stepCount {
			for second := first + 1; second < clean.stepCount+8; second++ {
				for _, firstFault := range faults {
					for _, secondFault := range faults {
						c, b := newFakeCommit(t, isRecorded, map[int]fault{first: firstFault, second: secondFault})
						requirePublishedOnce(t, c, b)
					}
				}
			}
		}
	}
}

// requirePublishedOnce calls publish again after each permanent failure, as a caller of Commit does.
func requirePublishedOnce(t *testing.T, c *fakeCommit, b batch) {
	description := fmt.Sprintf("recorded %v, faults %v", c.isRecorded, c.faults)
	for err := b.publish(t.Context()); err != nil; err = b.publish(t.Context()) {
		require.ErrorIs(t, err, errPermanent, description)
		if s := c.shards[0]; !c.isRecorded && !errors.Is(err, report.ErrOutcomeUnknown) {
			require.Zero(t, s.appliedCount, "a run's plain error means that nothing was published: "+description)
		}
	}
	for _, s := range c.shards {
		require.Equal(t, []int{s.statementCount, 1}, []int{s.appliedCount, s.finishCount}, description)
	}
}

func TestBatchPublishStopsAfterMaxBuilds(t *testing.T) {
	const stepsPerRound, validateIndex = 3, 2
	faults := map[int]fault{}
	for round := range maxBuilds {
		faults[round*stepsPerRound+validateIndex] = fault{err: errStale}
	}
	c, b := newFakeCommit(t, false, faults)
	require.ErrorIs(t, b.publish(t.Context()), report.ErrConflict)
	require.Zero(t, c.shards[0].appliedCount)
	requirePublishedOnce(t, c, b)
}

func TestReconcileWithTimeoutOutlastsOutage(t *testing.T) {
	for name, c := range map[string]struct {
		appliedCount, failureCount int
		expectedElapsed            time.Duration
		expectedErr                string
	}{
		"applied":        {appliedCount: 1, failureCount: 10, expectedElapsed: 2 * time.Second},
		"not applied":    {failureCount: 10, expectedElapsed: 2 * time.Second, expectedErr: "was not applied"},
		"endless outage": {appliedCount: 1, failureCount: 1000, expectedElapsed: reconcileTimeout, expectedErr: "could not be determined"},
	} {
		synctest.Test(t, func(t *testing.T) {
			faults := map[int]fault{}
			for i := range c.failureCount {
				faults[i] = fault{err: errTransient}
			}
			commit, b := newFakeCommit(t, false, faults)
			s, startedAt := commit.shards[0], time.Now()
			s.state, s.appliedCount = inDoubt, c.appliedCount
			err := reconcileWithTimeout(t.Context(), s, unresolvedError{errPermanent, errTransient}, b.publish)
			require.Equal(t, c.expectedElapsed, time.Since(startedAt), name)
			require.Equal(t, c.appliedCount, s.appliedCount, "it sends no new statement")
			if c.expectedErr == "" {
				require.NoError(t, err, name)
				return
			}
			require.ErrorContains(t, err, c.expectedErr, name)
			require.Equal(t, s.state == inDoubt, errors.Is(err, report.ErrOutcomeUnknown), name)
		})
	}
}
