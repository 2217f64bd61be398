package commit

import (
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/guard"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
)

// build is one attempt at a candidate.
type build struct {
	rewrite.Builder
	strategy   strategy
	counts     report.RowCounts
	altersLive bool                   // Change is applied to the live table itself, just before the statement
	isResend   bool                   // the next block of insertStrategy may have been sent before
	record     *guard.Record          // as it is stored in the run's marker
	checkedOn  *catalog.PartsSnapshot // the live table's snapshot on which the checks passed; nil until they pass
}

func (s *shard) describeStagedRows(live ddl.Table) rewrite.StagedRows {
	return rewrite.StagedRows{
		Lease: s.Lease, Mode: s.shared.mode, Stage: s.Name, Definition: s.Definition, IsSequenced: s.IsSequenced(),
		RowCount: s.shared.rowCount, Live: live, BucketCache: &s.bucketCache,
	}
}

func (s *shard) newInput(definition schema.TableDefinition) mode.Input {
	return mode.Input{Stage: s.Name, Key: s.Diff.PrimaryKey, Definition: definition, Fields: s.shared.listFieldNames(), Prescan: s.shared.prescan}
}

func (s *shard) newBuild(live ddl.Table) *build {
	return &build{strategy: chooseStrategy(newFacts(s.Stage, live, s.shared.viaDistributed)), Builder: rewrite.Builder{
		StagedRows: s.describeStagedRows(live), Topology: s.shared.inspector.Topology, Declaration: s.Diff.Declaration, Template: s.Template,
		CommitTime: s.shared.commitTime, Scratch: &lease.Scratch{Lease: s.Lease}, Warnings: s.shared.warnings, ChecksStoredRows: !s.shared.isIrrevocable,
		HoldsLock: s.HoldsLock() || s.isResumed,
		// After a statement in doubt, the live table may have the run's own rows, which the mode would count as skipped.
		CountsSkipped: !s.isResumed && (!s.Diff.Streamed || s.sendErr == nil),
	}}
}

// checkStagedRows returns an error if the live table or the mode would not accept a staged row.
func (s *shard) checkStagedRows(ctx context.Context) error {
	if s.Diff.IsStreamAppend() && s.IsSequenced() {
		return s.checkRowExpressions(ctx)
	}
	return s.describeStagedRows(s.Diff.Live).CheckRules(ctx, s.newInput(s.Definition))
}

// skipsInitialRead reports whether the first build uses the live table as it was declared, because its candidate costs nothing to rebuild.
func (s *shard) skipsInitialRead() bool {
	return s.Diff.RebuildsTable() || s.Diff.IsStreamAppend() && !s.IsSequenced()
}

// prefetchForBuild reads the live table for the first build, in parallel with the seal.
func (s *shard) prefetchForBuild(ctx context.Context) error {
	if s.Diff.RebuildsTable() && s.Diff.Live.Exists {
		return s.precheckRebuild(ctx)
	}
	if s.skipsInitialRead() {
		return nil
	}
	s.prefetchedLive = nil
	live, err := s.readLiveState(ctx)
	if err == nil {
		s.prefetchedLive = &live
	}
	return err
}

func (s *shard) buildCandidate(ctx context.Context) (err error) {
	live := liveState{table: s.Diff.Live}
	if s.build != nil || !s.skipsInitialRead() {
		if live, err = s.readLiveState(ctx); err != nil {
			return err
		}
		if !live.table.HasSameDefinition(s.Diff.Live) || !slices.Equal(live.table.Views, s.Diff.Live.Views) {
			s.shared.wasAltered.Store(true)
		}
		if err := s.checkLiveTable(live.table); err != nil {
			return err
		}
	}
	if err := s.followColumnChange(ctx, live.table); err != nil {
		return err
	}
	s.build, s.statement = s.newBuild(live.table), statement{Live: live.table.Name, MergesKeepRows: live.table.Storage.KeepsAllRows()}
	if err = s.rebaseOntoLive(ctx); err == nil {
		err = s.build.strategy.buildCandidate(ctx, s, live.snapshot)
	}
	if err != nil {
		s.discardCandidate(ctx)
		return err
	}
	s.state = ready
	return nil
}

// rebaseOntoLive sets the build's Change, Template and Input for the live table, which another client may have created or altered.
func (s *shard) rebaseOntoLive(ctx context.Context) (err error) {
	b, definition := s.build, s.Definition
	if b.Live.Exists && !s.Diff.RebuildsTable() {
		current := schema.NewTableDefinition(b.Live)
		b.Change, err = schema.RebaseOntoLive(s.shared.declarations, s.Diff.Live.Columns, definition.Columns, current)
		if err != nil {
			return err
		}
		if current = current.Apply(b.Change); !b.Live.HasSameDefinition(s.Diff.Live) || !current.Columns.Equal(definition.Columns) {
			if _, err := migrate.CheckLiveTable(s.Diff.Declaration, b.Live, s.Diff.Storage); err != nil {
				return fmt.Errorf("%w: the table changed during the run: %w", report.ErrConflict, err)
			}
			b.Template, definition = b.Scratch.NewTable(), current
			statements := []ddl.Statement{s.Replication.CreateLike(b.Template, b.Live)}
			if s.Replication.IsReplicated() {
				statements = append(statements, ddl.SetSetting(b.Template, ddl.PartUUIDsSetting, "1"))
			}
			if err := s.Exec(ctx, append(statements, b.Change.BuildStatements(b.Template)...)...); err != nil {
				return err
			}
		}
	}
	b.Input = s.newInput(definition)
	bounds, err := s.Diff.ResolveBounds(definition.Columns, s.shared.inspector.Policy.ServerZone)
	if bounds.Column != "" {
		b.Input.BoundsPredicate = bounds.Predicate(sqltext.QuoteIdent(bounds.Column))
	}
	return err
}

// copyStagedRows returns a table with the run's rows and the definition to publish. The result is the stage if the stage has this definition.
func (s *shard) copyStagedRows(ctx context.Context) (sqltext.TableName, error) {
	result, err := s.build.CopyStagedRows(ctx)
	s.recordResult(result)
	return result.Table, err
}

func (s *shard) recordResult(result rewrite.Result) {
	s.build.counts = result.Counts
	if s.build.CountsSkipped {
		s.skippedRowCount = result.SkippedRowCount
	}
}

// replaceStage makes the build's table name the stage. It does nothing if name is already the stage.
func (s *shard) replaceStage(ctx context.Context, name, template sqltext.TableName) error {
	if name == s.Name {
		return nil
	}
	if err := s.Replace(ctx, name, template, s.build.Input.Definition, s.build.Live); err != nil {
		return err
	}
	s.build.Scratch.Keep(name, template)
	s.bucketCache = rewrite.BucketCache{}
	return nil
}
