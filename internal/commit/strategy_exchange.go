package commit

import (
	"context"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
)

// exchangeStrategy makes a table with only the run's rows the live table.
type exchangeStrategy struct{ baseStrategy }

func (exchangeStrategy) buildCandidate(ctx context.Context, s *shard, _ catalog.PartsSnapshot) error {
	candidate, err := s.copyStagedRows(ctx)
	switch {
	case err != nil:
	case s.Diff.Effect == schema.Rewrites:
		s.build.counts.Inserted, s.statement.CandidateUUID, err = catalog.CountRowsWithUUID(ctx, s.Session, candidate)
	case s.Diff.IsStreamAppend(): // in a record, a candidate other than the stage means truncateStrategy
		err = s.replaceStage(ctx, candidate, candidate)
	}
	if err != nil {
		return err
	}
	return s.planWholeTable(ctx, candidate)
}

// onlyPartition is the partition id of a table without a partition key.
const onlyPartition = "all"

// planWholeTable sets the statement that replaces the live table by candidate.
func (s *shard) planWholeTable(ctx context.Context, candidate sqltext.TableName) (err error) {
	live := s.build.Live
	if !s.Replication.SupportsExchange() {
		isSameDefinition := !s.KeepsStoredRows() && live.Exists && s.build.Change.IsEmpty()
		if !isSameDefinition || live.Storage.IsPartitioned() && !s.Diff.PublishesByPartition() {
			return rewrite.NewExchangeRequiredError(isSameDefinition)
		}
		if live.Storage.IsPartitioned() {
			return s.planPartitions(ctx, candidate)
		}
		s.statement.Action, s.statement.Candidate, s.statement.Partition, s.statement.ReplacesAll = actionReplace, candidate, onlyPartition, true
		// A mode's rules, a TTL or another engine may remove all rows.
		s.statement.RequiresRows = s.RowCount > 0 && !s.IsSequenced() && live.Storage.TTL == "" && (!live.Storage.CombinesRows() || live.Storage.EngineFamily() == ddl.ReplacingMergeTree)
		return nil
	}
	s.statement.Action, s.statement.Candidate = actionRename, candidate
	if live.Exists {
		s.statement.Action = actionExchange
	}
	if candidate == s.Name {
		s.statement.CandidateUUID = s.UUID
	} else if s.statement.CandidateUUID == "" {
		s.statement.CandidateUUID, err = catalog.ReadUUID(ctx, s.Session, candidate)
	}
	if err != nil || !s.Replication.IsReplicated() {
		return err
	}
	// An exchange moves names, not parts, so every active replica must have the candidate's parts first.
	storage := s.build.Input.Definition.Storage
	if err := s.Exec(ctx, ddl.SetSetting(candidate, ddl.PartUUIDsSetting, storage.Settings[ddl.PartUUIDsSetting])); err != nil {
		return err
	}
	return s.WaitForParts(ctx, candidate, storage.KeepsAllRows())
}
