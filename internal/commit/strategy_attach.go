package commit

import (
	"context"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/rewrite"
)

// attachStrategy adds a run's parts to the live table. An exchange could lose other clients' inserts, so it alters the live table in place.
type attachStrategy struct{ baseStrategy }

func (attachStrategy) buildCandidate(ctx context.Context, s *shard, _ catalog.PartsSnapshot) error {
	candidate, err := s.copyStagedRows(ctx)
	s.statement.Action, s.statement.Candidate, s.build.altersLive = actionAttach, candidate, true
	if err != nil || !s.Replication.IsReplicated() || !s.build.Live.Storage.IsPartitioned() {
		return err
	}
	// On replicas, a partition statement is atomic for one partition only.
	parts, err := catalog.ReadParts(ctx, s.Session, candidate)
	switch partitionCount := len(rewrite.ListPartitions(parts)); {
	case partitionCount <= 1:
		return err
	case s.Diff.PublishesByPartition():
		return s.planPartitions(ctx, candidate)
	default:
		return s.Replication.NewPartitionCountError(partitionCount)
	}
}
