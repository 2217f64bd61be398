package commit

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/guard"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/topology"
)

// The steps of a shard that keep the statements of other clients. Package guard has the invariants.

func (s *shard) newGuard(record guard.Record) guard.Guard {
	return guard.Guard{Recovery: s.NewRecovery(), Record: record, Topology: s.shared.inspector.Topology, Live: s.statement.Live}
}

// storeRecord stores record, if the statement is guarded by it and the marker has another record.
func (s *shard) storeRecord(ctx context.Context, record guard.Record) error {
	isGuarded := record.Exchange != nil && record.Baseline != "" || record.Replacement != nil
	if !isGuarded || reflect.DeepEqual(s.build.record, &record) {
		return nil
	}
	s.build.record = nil
	err := record.Store(ctx, s.Lease, s.statement.Live)
	if err == nil {
		s.build.record = &record
	}
	return err
}

func (s *shard) clearPendingIfUnpublished() {
	if s.state < inDoubt {
		s.SetPending(s.statement.Live.Name, false)
	}
}

// validateFenced stops other clients' inserts into the partition that will be replaced, and validates the candidate. The fence outlasts
// a stale candidate, so that the next build is not stale.
func (s *shard) validateFenced(ctx context.Context) error {
	id := s.statement.Partition
	for range maxBuilds {
		if err := s.newGuard(s.build.NewRecord()).FenceInserts(ctx, &s.fence, s.build.Live, id); err != nil {
			return err
		}
		logIndex, err := catalog.ReadLogIndex(ctx, s.Session, s.statement.Live)
		if err == nil {
			err = s.validateAndAlter(ctx)
		}
		if err == nil {
			err = s.storeRecord(ctx, guard.Record{Replacement: guard.NewReplacement(s.statement.Before, logIndex, id)})
		}
		if err != nil || s.fence.IsFresh(id) {
			return err
		}
	}
	return fmt.Errorf("%w: each validation outlasted the constraint that stops other clients' inserts; commit again", report.ErrConflict)
}

// recoveryGracePeriod is how long finish continues after its context has ended.
const recoveryGracePeriod = 2 * time.Second

// finish keeps the statements that other clients ran during the publish. The table is published regardless of the result, so a failure
// is s.conflict or a warning.
func (s *shard) finish(callerCtx context.Context) {
	s.state = finished
	ctx, cancel := context.WithCancel(context.WithoutCancel(callerCtx))
	defer cancel()
	defer context.AfterFunc(callerCtx, func() { time.AfterFunc(recoveryGracePeriod, cancel) })()
	var err error
	consequence := "they may be lost"
	switch st := s.statement; {
	case st.Action == actionExchange && s.build.record != nil:
		err, consequence = s.newGuard(*s.build.record).FinishExchange(ctx, st.Candidate), "the next staged run or Sweep does that"
		s.SetPending(st.Live.Name, err != nil && !errors.Is(err, report.ErrPublishedWithConflict))
	case st.Action == actionExchange:
		err = s.WaitForDefinition(ctx, st.Live)
	case st.Action == actionReplace && s.build.record != nil:
		err = s.newGuard(*s.build.record).CheckReplacement(ctx, s.build.record.Replacement)
		s.SetPending(st.Live.Name, err != nil && !errors.Is(err, report.ErrPublishedWithConflict))
	case st.Action == actionReplace && s.build.strategy == (rewriteStrategy{}) && !s.isResumed && !s.Replication.IsReplicated():
		err = s.warnOfLostRows(ctx)
	}
	_ = s.DropFences(ctx) // the run's end tries again
	if errors.Is(err, report.ErrPublishedWithConflict) {
		s.conflict = report.WrapTableError(s.Diff.Name, s.WrapError(err))
	} else if err != nil {
		s.shared.warnings.AddOnce(report.Warnf(report.WarnLateInsert, "", "the table is published, but the sink could not search for rows that "+
			"other clients inserted during the publish; %s: %v", report.Public(consequence), s.WrapError(err)))
	}
}

func (s *shard) warnOfLostRows(ctx context.Context) error {
	lostRowCount, err := s.newGuard(guard.Record{}).CountLostRows(ctx, s.statement.Partition, s.statement.Before)
	if lostRowCount > 0 {
		warning := report.Warnf(report.WarnLateRowsLost, "", "rows that other clients inserted during the publish are lost, because the commit "+
			"replaced their partition, which has the id %s; insert them again, and do not set Table.SingleWriter", s.statement.Partition)
		warning.Count = lostRowCount
		s.shared.warnings.AddOrIncrement(warning)
	}
	return err
}

// JoinConflicts returns an error that wraps report.ErrPublishedWithConflict if a published shard overrode another client's statement.
func (t *Table) JoinConflicts() (err error) {
	for _, s := range t.shards {
		err = errors.Join(err, s.conflict)
	}
	return err
}

// FinishRecords does the work that the records of dead describe. openServers returns the pinned servers of a cluster.
// conflict wraps report.ErrPublishedWithConflict, and does not mean that work remains.
func FinishRecords(ctx context.Context, dead lease.DeadRun, openServers func(cluster string) (*topology.Topology, error)) (conflict, _ error) {
	records, err := dead.ReadRecords(ctx)
	for table, text := range records {
		record, err := guard.ParseRecord(text)
		if err != nil {
			return conflict, err
		}
		g := guard.Guard{Recovery: dead.NewRecovery(), Record: record, Topology: new(topology.Topology)}
		g.Live = g.Qualify(table)
		switch {
		case record.Exchange != nil:
			err = g.RecoverExchange(ctx)
		case record.Replacement != nil:
			err = g.RecoverReplacement(ctx)
		default:
			err = recoverPartitions(ctx, g, openServers)
		}
		if err = report.WrapTableError(table, err); errors.Is(err, report.ErrPublishedWithConflict) {
			conflict = errors.Join(conflict, err)
		} else if err != nil {
			return conflict, err
		}
	}
	return conflict, err
}
