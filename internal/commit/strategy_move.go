package commit

import (
	"context"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
)

// moveStrategy publishes a stream's append from its stage. An append cannot be repeated, so its candidate is always the stage, from
// which reconcileAppend determines what was published. One partition is moved, so an empty stage shows that it was published. Several
// partitions are attached, which is the only way to add them atomically.
type moveStrategy struct{ baseStrategy }

func (moveStrategy) buildCandidate(ctx context.Context, s *shard, _ catalog.PartsSnapshot) error {
	candidate, err := s.copyStagedRows(ctx)
	if err == nil {
		err = s.replaceStage(ctx, candidate, candidate)
	}
	if err != nil {
		return err
	}
	s.statement.Action = chooseAppendAction(len(s.Partitions), s.Replication.IsReplicated(), s.build.Live.Storage)
	s.statement.Candidate, s.statement.CandidateUUID, s.statement.Partitions, s.build.altersLive = s.Name, s.UUID, s.Partitions, true
	return nil
}

func chooseAppendAction(partitionCount int, isReplicated bool, storage ddl.Storage) action {
	switch {
	case partitionCount == 0:
		return actionNone
	case partitionCount == 1, isReplicated: // on replicas an attach is not atomic either
		return actionMove
	case storage.CombinesRows() && storage.EngineFamily() != ddl.ReplacingMergeTree: // after a merge, attached rows could not be recognized
		return actionMove
	}
	return actionAttach
}

func (moveStrategy) reconcile(ctx context.Context, s *shard, observed observedState) error {
	return s.reconcileAppend(ctx, observed)
}
