package commit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/guard"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/stage"
	"github.com/chsink/chsink/internal/transport"
)

// shard is the participant for one table on one node. It delegates the steps that differ between commits to its build's strategy.
type shard struct {
	*stage.Stage
	publisher
	shared *tableState
	build  *build // the latest build; it has a candidate from the state ready on

	prefetchedStage  *catalog.PartsSnapshot
	prefetchedLive   *liveState // the result of the next readLiveState
	rebuildCheckedAt time.Time  // the time of precheckRebuild, whose result validate may reuse
	bucketCache      rewrite.BucketCache

	firstCounts     *report.RowCounts // the counts of a build that may have been published, whose rows a later build would count as stored
	skippedRowCount int64
	fence           guard.Fence
	conflict        error // wraps report.ErrPublishedWithConflict
	isResumed       bool  // the shard was restored from another run's record
}

func (s *shard) wrapError(err error) error {
	if s.Diff.Streamed { // a stream's batch has several tables
		return report.WrapTableError(s.Diff.Name, s.WrapError(err))
	}
	return s.WrapError(err)
}

// ensureCandidate builds the candidate of a sealed shard, with retries.
func (s *shard) ensureCandidate(ctx context.Context) error {
	if s.state != sealed {
		return nil
	}
	return s.ExplainError(ctx, s.Retry(ctx, s.buildCandidate))
}

func (s *shard) discardCandidate(ctx context.Context) {
	s.state = sealed
	if s.build != nil {
		s.build.Scratch.DropAll(ctx)
	}
}

// validate also sets what a stream records of the statement.
func (s *shard) validate(ctx context.Context) error {
	s.statement.Replica = s.ReplicaID
	if !s.Diff.Streamed {
		s.statement.QueryID = lease.FormatPublishQueryID(s.RunID)
		if err := s.RenewIfNeeded(ctx); err != nil {
			return err
		}
		return s.build.strategy.validate(ctx, s)
	}
	s.statement.QueryID = s.NewQueryID() + "-publish"
	candidate, uuid := s.statement.Candidate, s.statement.CandidateUUID
	err := s.RunParallel(func() error { return s.build.strategy.validate(ctx, s) }, func() (err error) {
		if uuid == "" && candidate.Name != "" {
			uuid, err = catalog.ReadUUID(ctx, s.Session, candidate)
		}
		return err
	})
	s.statement.CandidateUUID = uuid
	return err
}

func (s *shard) revalidate(ctx context.Context) error { return s.build.strategy.revalidate(ctx, s) }

func (s *shard) publish(ctx context.Context) error {
	if s.statement.Action == actionPartitions {
		return s.publishPartitions(ctx)
	}
	s.SetPending(s.statement.Live.Name, s.build.record != nil)
	defer s.clearPendingIfUnpublished()
	switch err := s.sendAndMark(ctx); {
	case err == nil:
		return nil
	case s.statement.Action == actionInsert && transport.IsInvalidStatement(err):
		return fmt.Errorf("insert its rows, for its materialized views: %w; fix or drop a view that fails on them; or %s", err, s.formatManualRecoveryHint())
	case s.statement.Action == actionInsert:
		return fmt.Errorf("insert its rows, for its materialized views: %w", err)
	case isConcurrentDDLError(err):
		return fmt.Errorf("%w: %w", errStale, err)
	case s.statement.Action == actionExchange:
		return stage.ExplainExchangeError(err)
	default:
		return err
	}
}

func (s *shard) sendAndMark(ctx context.Context) error {
	if err := s.sendStatement(ctx); err != nil {
		return err
	}
	return s.build.strategy.markApplied(ctx, s)
}

func (s *shard) reconcile(ctx context.Context) error {
	if s.statement.Action == actionPartitions {
		return s.wrapUnresolved(s.publishPartitions(ctx))
	}
	defer s.clearPendingIfUnpublished()
	formerName := s.statement.Candidate
	observed, err := s.fenceAndObserve(ctx, s.Diff.Streamed)
	if err == nil {
		s.UpdateName(formerName, s.statement.Candidate)
		newParts := slices.DeleteFunc(slices.Clone(observed.LinkedParts), func(p catalog.LinkedPart) bool { return p.Block <= s.statement.Before.GetVersion(p.Partition) })
		observed.LostOn, err = s.shared.inspector.FindStandbyWithLostPart(ctx, s.Node, s.statement.Live, newParts)
	}
	if err == nil {
		err = s.build.strategy.reconcile(ctx, s, observed)
	}
	return s.wrapUnresolved(err)
}
