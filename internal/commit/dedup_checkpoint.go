package commit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/dedup"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/transport"
)

// validateCheckpoints records a checkpoint of each table that the next block writes to. For a resend, it compares each table with its checkpoint.
func (s *shard) validateCheckpoints(ctx context.Context, live ddl.Table) error {
	targets, err := catalog.ReadViewTargets(ctx, s.Session, live)
	if err != nil {
		return err
	}
	if err := s.Diff.CheckViewDeduplication(s.Replication, live, targets); err != nil {
		return err
	}
	if s.Diff.NeedsWindowForViews(live, targets) { // the view is newer than the stream's declaration
		if err := s.Exec(ctx, schema.NewAddWindowStatement(live)); err != nil {
			return migrate.ExplainAddWindow(live, err)
		}
		if live, err = catalog.ReadExistingTable(ctx, s.Session, live.Name); err != nil {
			return err
		}
	}
	current, err := s.readCheckpoints(ctx, append([]ddl.Table{live}, targets...))
	if err != nil {
		return err
	}
	cursor := &s.statement.Cursor
	if !s.build.isResend {
		cursor.Checkpoints = current
		return nil
	}
	reason := report.HintIf(s.shared.viaDistributed, "a view reads the Distributed table")
	for _, checkpoint := range current {
		if i := slices.IndexFunc(cursor.Checkpoints, func(c dedup.Checkpoint) bool { return c.TableName() == checkpoint.TableName() }); i >= 0 {
			reason = cmp.Or(reason, cursor.Checkpoints[i].ExplainEviction(checkpoint))
		} else { // the target of a view that is newer than the first attempt
			cursor.Checkpoints = append(cursor.Checkpoints, checkpoint)
		}
	}
	if reason == "" {
		return nil
	}
	if !s.Diff.AtLeastOnce {
		return s.newBlockInDoubtError("a block may have reached its materialized views, and its token may be evicted: " + reason)
	}
	return s.warnMaybeTwice(ctx, reason)
}

func (s *shard) newBlockInDoubtError(reason string) error {
	return fmt.Errorf("%w: %s; open the stream on a sink with WithAtLeastOnce, which may store that block twice; or %s", report.ErrOutcomeUnknown, reason, s.formatManualRecoveryHint())
}

func (s *shard) warnMaybeTwice(ctx context.Context, reason string) (err error) {
	warning := report.Warnf(report.WarnMaybeTwice, "", "rows were inserted again, and may be stored twice: %s", reason)
	warning.Count, err = s.countBlockRows(ctx)
	if err == nil {
		s.shared.warnings.AddOrIncrement(warning)
	}
	return err
}

func (s *shard) countBlockRows(ctx context.Context) (int64, error) {
	return catalog.CountRows(ctx, s.Session, transport.TableScan, s.statement.Cursor.formatBlock(s.statement.Candidate))
}

// explainLostBlock returns why a table may lack the block after its resend, or "". A server that crashes can keep a block's token
// without its part, and then drops the resent block.
func (s *shard) explainLostBlock(ctx context.Context) (string, error) {
	if !s.build.isResend {
		return "", nil
	}
	if restarted, err := s.hasRestarted(ctx); err != nil || !restarted {
		return "", err
	}
	sentRowCount, err := s.countBlockRows(ctx)
	if err != nil {
		return "", err
	}
	for _, before := range s.statement.Cursor.Checkpoints {
		table, err := catalog.ReadExistingTable(ctx, s.Session, before.TableName())
		if err != nil {
			return "", err
		}
		current, err := s.readCheckpoint(ctx, table)
		switch {
		case err != nil:
			return "", err
		case before.WindowSize == 0 || before.LifetimeSeconds > 0: // it keeps no token, or Keeper stores the token with the part
		case table.Name == s.statement.Live && table.Storage.KeepsAllRows():
			if growth := current.RowCount - before.RowCount; growth < sentRowCount {
				return fmt.Sprintf("the server restarted during an insert of %d rows, and the table has grown by %d", sentRowCount, growth), nil
			}
		case current.BlockNumber == before.BlockNumber, table.Storage.IsPartitioned(): // a view decides how many partitions get a part
			return "the server restarted during an insert, and " + table.Name.SQL() + " may have kept its token without its rows", nil
		}
	}
	return "", nil
}

func (s *shard) readCheckpoints(ctx context.Context, tables []ddl.Table) ([]dedup.Checkpoint, error) {
	tables = slices.DeleteFunc(tables, func(t ddl.Table) bool { return t.Storage.Engine == "Null" })
	checkpoints, reads := make([]dedup.Checkpoint, len(tables)), make([]func() error, len(tables))
	for i, table := range tables {
		reads[i] = func() (err error) { checkpoints[i], err = s.readCheckpoint(ctx, table); return err }
	}
	return checkpoints, s.RunParallelLimit(MaxParallelSteps, reads...)
}

func (s *shard) readCheckpoint(ctx context.Context, table ddl.Table) (c dedup.Checkpoint, err error) {
	if err := s.Sync(ctx, table.Name); err != nil {
		return c, err
	}
	snapshot, err := catalog.ReadPartsSnapshot(ctx, s.Session, table.Name)
	c = dedup.Checkpoint{Database: table.Name.Database, Table: table.Name.Name, UUID: snapshot.UUID, WindowSize: table.GetDeduplicationWindow(), RowCount: snapshot.CountRows()}
	lifetime, expires := table.GetTokenLifetime()
	for _, lastBlock := range snapshot.LastBlocks {
		if expires {
			c.BlockNumber += lastBlock + 1
		} else {
			c.BlockNumber = max(c.BlockNumber, lastBlock)
		}
	}
	if err != nil || !expires {
		return c, err
	}
	unixMicros, err := catalog.ReadServerTime(ctx, s.Session)
	c.UnixSeconds, c.LifetimeSeconds = unixMicros/1e6, int64(lifetime.Seconds())
	return c, err
}
