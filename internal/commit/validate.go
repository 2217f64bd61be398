package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/transport"
)

// liveState is the live table at one instant. snapshot is read only if stored rows can remain, or are replaced in place.
type liveState struct {
	table    ddl.Table
	snapshot catalog.PartsSnapshot
}

func (s *shard) readLiveState(ctx context.Context) (live liveState, err error) {
	if prefetched := s.prefetchedLive; prefetched != nil {
		s.prefetchedLive = nil
		return *prefetched, nil
	}
	name := s.Diff.Live.Name
	if err := s.Diff.SyncLiveTable(ctx, s.Node, name); err != nil {
		return live, err
	}
	err = s.RunParallel(
		func() (err error) { live.table, err = catalog.ReadTable(ctx, s.Session, name); return err },
		func() (err error) {
			if s.KeepsStoredRows() || s.Diff.InPlace {
				live.snapshot, err = catalog.ReadPartsSnapshot(ctx, s.Session, name)
			}
			return err
		},
	)
	return live, err
}

func (s *shard) checkLiveTable(live ddl.Table) error {
	if s.Diff.Live.Exists && !live.Exists && !s.Diff.RebuildsTable() {
		return fmt.Errorf("%w: the table was dropped or renamed during the run, and would be recreated with only this run's rows; "+
			"restore it and commit again, or abort and run it again", report.ErrConflict)
	}
	return s.shared.inspector.CheckExchangeable(s.Node, live)
}

// validateAndAlter is the last read of the live table before the publishing statement.
func (s *shard) validateAndAlter(ctx context.Context) (err error) {
	if s.Diff.RebuildsTable() && s.build.Live.Exists {
		return s.validateRebuild(ctx)
	}
	s.statement.Before, err = s.validateCandidate(ctx)
	if err != nil || !s.build.altersLive || s.build.Change.IsEmpty() {
		return err
	}
	if err := s.build.ApplyChange(ctx, s.statement.Live); err != nil {
		return fmt.Errorf("change its columns: %w", err)
	}
	s.statement.Before, err = catalog.ReadPartsSnapshot(ctx, s.Session, s.statement.Live)
	return err
}

// validateCandidate returns the live table's snapshot as the candidate reflects it, or errStale.
func (s *shard) validateCandidate(ctx context.Context) (none catalog.PartsSnapshot, err error) {
	b := s.build
	if !b.Live.Exists || s.Diff.RebuildsTable() { // the statement itself fails if the table has been created since
		return none, nil
	}
	var live liveState
	err = s.RunParallel(func() (err error) { live, err = s.readLiveState(ctx); return err }, func() error { return s.checkExchangeKeepsParts(ctx) })
	if err == nil {
		err = s.checkViews(live.table)
	}
	switch {
	case err != nil:
		return none, err
	case !live.table.HasSameDefinition(b.Live):
		return none, fmt.Errorf("%w: it was altered or dropped", errStale)
	case chooseStrategy(newFacts(s.Stage, live.table, s.shared.viaDistributed)) != b.strategy:
		return none, fmt.Errorf("%w: it got a materialized view", errStale)
	}
	if err := s.validateChecksCurrent(live.snapshot); err != nil {
		return none, err
	}
	return b.strategy.followWrites(ctx, s, live.snapshot)
}

// explainIfStale returns errStale instead of err if another writer's change may have caused err.
func (s *shard) explainIfStale(ctx context.Context, err error) error {
	if err == nil || transport.IsTransient(err) || errors.Is(err, errStale) {
		return err
	}
	if _, validationErr := s.validateCandidate(ctx); errors.Is(validationErr, errStale) {
		return validationErr
	}
	return err
}

// precheckLifetime bounds the age of a precheckRebuild that validateRebuild reuses.
const precheckLifetime = 10 * time.Second

// precheckRebuild runs checkRebuild in parallel with the seal, which saves validateRebuild a round trip.
func (s *shard) precheckRebuild(ctx context.Context) error {
	err := s.checkRebuild(ctx)
	if err == nil {
		s.rebuildCheckedAt = time.Now()
	}
	return err
}

// validateRebuild reuses the precheck once, if the commit has built nothing else since and has not waited for the lock.
func (s *shard) validateRebuild(ctx context.Context) error {
	isCurrent := s.shared.isOnlyTable && !s.IsSequenced() && len(s.Diff.Checks) == 0 && s.IsConfirmed() && time.Since(s.rebuildCheckedAt) < precheckLifetime
	s.rebuildCheckedAt = time.Time{}
	if isCurrent {
		return nil
	}
	return s.checkRebuild(ctx)
}

// checkRebuild returns an error if replacing the live table would lose something that another client has added since the declaration.
func (s *shard) checkRebuild(ctx context.Context) error {
	return s.RunParallel(func() error { return s.checkNoDetachedParts(ctx) }, func() error {
		live, err := s.readLiveState(ctx)
		if err != nil || s.shared.isIrrevocable {
			return err
		}
		return cmp.Or(s.checkViews(live.table), s.Diff.CheckInheritanceCurrent(live.table))
	})
}

// checkViews returns an error if a materialized view on one of tables would miss the commit. An irrevocable commit is finished regardless.
func (s *shard) checkViews(tables ...ddl.Table) error {
	if s.shared.isIrrevocable {
		return nil
	}
	warnings, err := s.Diff.CheckViewsTriggered(migrate.ListViews(tables...), s.Truncates)
	s.shared.warnings.AddOnce(warnings...)
	return err
}

func (s *shard) checkExchangeKeepsParts(ctx context.Context) error {
	if s.statement.Action != actionExchange {
		return nil
	}
	return s.checkNoDetachedParts(ctx)
}

// checkNoDetachedParts returns an error if a user has detached parts from the live table. They would be dropped with it after an exchange.
func (s *shard) checkNoDetachedParts(ctx context.Context) error {
	if s.Diff.Live.MayBeUnlisted { // system.detached_parts omits the same tables as system.parts
		if _, err := catalog.ReadPartsSnapshot(ctx, s.Session, s.Diff.Live.Name); err != nil {
			return err
		}
	}
	detached, err := catalog.FindDetachedParts(ctx, s.Session, s.Diff.Live.Name)
	if detached.ByUser != "" {
		return fmt.Errorf("%w: the commit exchanges the table, which would destroy its detached part %s; attach or drop the parts "+
			"that system.detached_parts lists, and commit again", report.ErrPersistentConflict, detached.ByUser)
	}
	if detached.ByServer != "" {
		s.shared.warnings.AddOnce(report.Warnf(report.WarnDefinitionLost, "", "the commit exchanges the table, which drops the parts that the server has detached, such as %s", detached.ByServer))
	}
	return err
}

// validateAllShards detects, before the first shard is published, the errors that would fail a later shard.
func (t *Table) validateAllShards(ctx context.Context) error {
	for _, s := range t.shards[1:] {
		err := s.Renew(ctx)
		if err == nil && s.state == ready {
			err = s.checkExchangeKeepsParts(ctx)
		}
		if err != nil {
			return s.WrapError(err)
		}
	}
	distributed, err := t.Inspector.ReadDistributed(ctx, t.request.Name)
	if err == nil {
		err = t.shards[0].checkViews(distributed...)
	}
	if err != nil || t.request.RebuildsTable() {
		return err
	}
	t.viaDistributed, err = t.request.InsertsViaDistributed(distributed)
	if err != nil {
		return err
	}
	return t.Sharding.CheckUnchanged(t.Inspector.Topology, t.request, t.Definition().Columns, distributed)
}
