package commit

import (
	"context"
	"errors"
	"fmt"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/guard"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

// The steps of a shard whose statement is actionPartitions.

// planPartitions sets the statement that publishes the rows of staged, for a mode that reads no stored row.
func (s *shard) planPartitions(ctx context.Context, staged sqltext.TableName) error {
	candidate := s.build.Scratch.NewTable() // its parts must not merge, because the live table's parts are compared with them
	err := s.build.CreateWithoutMerges(ctx, candidate, staged)
	if err == nil {
		err = s.Exec(ctx, ddl.AttachAll(candidate, staged))
	}
	if err != nil {
		return err
	}
	snapshot, err := catalog.ReadPartsSnapshot(ctx, s.Session, candidate)
	s.statement.Action, s.statement.Candidate, s.statement.CandidateUUID, s.statement.Partitions = actionPartitions, candidate, snapshot.UUID, snapshot.ListPartitionIDs()
	return err
}

func (s *shard) newPartitionsRecord(ctx context.Context) (record guard.Record, err error) {
	st := s.statement
	partitions := &guard.PartitionsRecord{Cluster: s.shared.inspector.Cluster, NodeIndex: s.Index, IDs: st.Partitions}
	record = guard.Record{LiveUUID: st.Before.UUID, CandidateUUID: st.CandidateUUID, Before: st.Before.Partitions}
	switch s.build.strategy.(type) {
	case rewriteStrategy:
		record = s.build.NewRecord()
	case attachStrategy:
		partitions.IsAppend = true
	default:
		partitions.IDs = rewrite.ListPartitions(nil, append(st.Before.ListPartitionIDs(), st.Partitions...)...)
		if !s.Diff.SingleWriter { // rows that are inserted after the record must survive a recovery
			record.LastMutationID = st.Before.LastMutationID
			record.Baseline, err = s.linkBaseline(ctx)
			if err != nil {
				return record, err
			}
		}
	}
	partitions.StoredAt, err = catalog.ReadServerTime(ctx, s.Session)
	record.Partitions = partitions
	return record, err
}

// linkBaseline returns the name of a new table with all stored rows.
func (s *shard) linkBaseline(ctx context.Context) (string, error) {
	baseline, before := s.build.Scratch.NewTable(), s.statement.Before
	if err := s.build.CreateWithoutMerges(ctx, baseline, s.statement.Candidate); err != nil {
		return "", err
	}
	return baseline.Name, s.build.LinkLivePartitions(ctx, before, baseline, before.ListPartitionIDs())
}

// publishPartitions stores the commit's record, once, and publishes what remains. From the first attempt on, the shard is in doubt.
func (s *shard) publishPartitions(ctx context.Context) (err error) {
	if s.build.record == nil {
		record, err := s.newPartitionsRecord(ctx)
		if err != nil {
			return err
		}
		err = record.Store(ctx, s.Lease, s.statement.Live)
		s.SetPending(s.statement.Live.Name, true)
		if err != nil {
			s.markInDoubt(err)
			return err
		}
		s.build.record = &record
	}
	err = s.newGuard(*s.build.record).PublishPartitions(ctx)
	if errors.Is(err, report.ErrPublishedWithConflict) {
		s.conflict = report.WrapTableError(s.Diff.Name, s.WrapError(err))
	} else if err != nil {
		s.markInDoubt(err)
		return err
	}
	s.SetPending(s.statement.Live.Name, false)
	s.state = published
	return nil
}

// recoverPartitions publishes the rest of a dead run's commit, on that run's node. The sweeper may have another cluster, or none.
func recoverPartitions(ctx context.Context, g guard.Guard, openServers func(cluster string) (*topology.Topology, error)) (err error) {
	g.Topology, err = openServers(g.Partitions.Cluster)
	if err != nil {
		return err
	}
	if g.Partitions.NodeIndex >= len(g.Topology.Nodes) {
		return fmt.Errorf("its record is for shard %d, which cluster %q lacks; restore the cluster's definition", g.Partitions.NodeIndex+1, g.Partitions.Cluster)
	}
	g.Recovery = g.OnNode(g.Topology.Nodes[g.Partitions.NodeIndex])
	return g.PublishPartitions(ctx)
}
