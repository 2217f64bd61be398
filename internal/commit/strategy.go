package commit

import (
	"context"
	"errors"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/stage"
	"github.com/chsink/chsink/internal/transport"
)

// strategy builds and publishes the candidate of a stage. Its implementations are stateless and comparable.
type strategy interface {
	// buildCandidate sets s.statement. stored is the live table's snapshot, if stored rows can remain.
	buildCandidate(ctx context.Context, s *shard, stored catalog.PartsSnapshot) error
	// followWrites returns the snapshot that the candidate reflects, given the live table's current snapshot, or errStale.
	followWrites(ctx context.Context, s *shard, current catalog.PartsSnapshot) (catalog.PartsSnapshot, error)
	validate(context.Context, *shard) error
	revalidate(context.Context, *shard) error
	// markApplied advances s.state after its statement was applied.
	markApplied(context.Context, *shard) error
	// reconcile moves s out of inDoubt, or returns why the outcome cannot be determined.
	reconcile(context.Context, *shard, observedState) error
}

// facts are the inputs of chooseStrategy.
type facts struct {
	effect          schema.Effect
	isStreamed      bool
	keepsStoredRows bool
	liveExists      bool
	hasViews        bool // a materialized view reads the live table, or its Distributed table
	isSequenced     bool // the stage is not Publishable
}

func newFacts(s *stage.Stage, live ddl.Table, viaDistributed bool) facts {
	return facts{
		effect: s.Diff.Effect, isStreamed: s.Diff.Streamed, keepsStoredRows: s.KeepsStoredRows(),
		liveExists: live.Exists, hasViews: len(live.Views) > 0 || viaDistributed, isSequenced: s.IsSequenced(),
	}
}

// chooseStrategy is called for every build and validation, because another client can create the table or a view during a run.
func chooseStrategy(f facts) strategy {
	isStreamAppend := f.isStreamed && f.effect == schema.Attaches
	mustInsert := isStreamAppend && (f.hasViews || f.isSequenced)
	switch {
	case mustInsert && f.keepsStoredRows:
		return insertStrategy{}
	case mustInsert:
		return truncateStrategy{}
	case !f.keepsStoredRows || !f.liveExists:
		return exchangeStrategy{}
	case isStreamAppend:
		return moveStrategy{}
	case f.effect == schema.Rewrites:
		return rewriteStrategy{}
	}
	return attachStrategy{}
}

// chooseStageKind returns the stage from which the strategy for f builds most cheaply.
func chooseStageKind(f facts) stage.Kind {
	switch {
	case f.effect == schema.Rewrites:
		return stage.Sequenced
	case chooseStrategy(f) == insertStrategy{}:
		return stage.Insertable
	}
	return stage.Publishable
}

// baseStrategy is the default behaviour: one statement publishes a candidate that does not depend on the stored rows.
type baseStrategy struct{}

func (baseStrategy) followWrites(_ context.Context, _ *shard, current catalog.PartsSnapshot) (catalog.PartsSnapshot, error) {
	return current, nil
}

func (baseStrategy) validate(ctx context.Context, s *shard) error { return s.validateAndAlter(ctx) }
func (baseStrategy) revalidate(context.Context, *shard) error     { return nil }

func (baseStrategy) markApplied(_ context.Context, s *shard) error {
	s.state = published
	return nil
}

func (baseStrategy) reconcile(ctx context.Context, s *shard, observed observedState) error {
	switch result, err := s.statement.classifyOutcome(observed, transport.IsMissingTableOrColumn(s.sendErr)); {
	case result == applied:
		return s.build.strategy.markApplied(ctx, s)
	case result == torn: // a new candidate would treat the duplicated rows as stored, so the same candidate is sent again
		return s.sendAndMark(ctx)
	case s.Diff.Streamed && !errors.Is(err, errDuplicatedRows): // the lock is still held, so a rebuild has the same effect
		if err != nil && s.firstCounts == nil {
			s.firstCounts = new(s.build.counts)
		}
		s.discardCandidate(ctx)
	case err != nil:
		return err
	default:
		s.state = ready
	}
	return nil
}
