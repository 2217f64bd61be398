package commit

import (
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/transport"
)

// rewriteStrategy publishes a candidate that is built from the stored and the staged rows.
type rewriteStrategy struct{ baseStrategy }

func (rewriteStrategy) buildCandidate(ctx context.Context, s *shard, stored catalog.PartsSnapshot) error {
	stored, err := rewrite.WaitForMutations(ctx, s.Session, s.statement.Live, stored)
	if err != nil {
		return err
	}
	result, err := s.build.Rewrite(ctx, stored)
	if err != nil {
		return s.explainIfStale(ctx, err)
	}
	s.recordResult(result)
	s.statement.Candidate, s.statement.CandidateUUID, s.statement.Partition, s.statement.RequiresRows = result.Table, result.UUID, result.Partition, result.RequiresRows
	switch result.Method {
	case rewrite.NoChange:
	case rewrite.AttachParts:
		s.statement.Action = actionAttach
	case rewrite.ReplacePartition:
		s.statement.Action = actionReplace
	case rewrite.ExchangeTables:
		return s.planWholeTable(ctx, result.Table)
	case rewrite.ReplacePartitions:
		s.statement.Action, s.statement.Partitions = actionPartitions, result.Partitions
	}
	return nil
}

func (rewriteStrategy) followWrites(ctx context.Context, s *shard, current catalog.PartsSnapshot) (catalog.PartsSnapshot, error) {
	reflected, isUsable, err := s.build.Revalidate(ctx, s.statement.Candidate, current)
	if transport.GetErrorCode(err) == transport.CodeIncompatibleColumns {
		err = fmt.Errorf("%w: it was altered: %w", errStale, err)
	}
	if !isUsable {
		s.discardCandidate(ctx)
	}
	return reflected, err
}

func (rewriteStrategy) validate(ctx context.Context, s *shard) error {
	if s.statement.Action == actionReplace && !s.Diff.SingleWriter {
		return s.RunParallel(func() error { return s.validateFenced(ctx) }, func() error { return s.build.CheckNoRetainedTable(ctx) })
	}
	record := s.build.NewRecord() // the validation rarely changes it
	if err := s.RunParallel(
		func() error { return s.validateAndAlter(ctx) },
		func() error { return s.storeRecord(ctx, record) },
		func() error { return s.build.CheckNoRetainedTable(ctx) },
	); err != nil {
		return err
	}
	return s.storeRecord(ctx, s.build.NewRecord())
}

// revalidate shortens the interval in which another client's statement must be recovered.
func (r rewriteStrategy) revalidate(ctx context.Context, s *shard) error { return r.validate(ctx, s) }
