package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/stage"
	"github.com/chsink/chsink/internal/topology"
)

// Table is one staged table of a run, on all nodes. Its methods are called one at a time.
type Table struct {
	*stage.Table
	*tableState
	shards []*shard // indexed by node

	hadInsertInDoubt bool
	hasDistributed   bool                // the Distributed tables are current; a stream has created them before its commit
	previews         []sqltext.TableName // the latest preview's name on every shard and, in a cluster, its Distributed table
	keepsPreview     bool                // the run stays open after a failed check
}

// tableState is what all shards of a table share.
type tableState struct {
	inspector migrate.Inspector
	warnings  *report.Warnings
	request   migrate.Request // the request of the first declaration
	mode      mode.Mode

	declarations []*schema.Declaration // indexed by the declaration index in the rows' sequence numbers
	rowCount     int64                 // the number of acknowledged rows
	commitTime   int64                 // Unix microseconds; the same for every attempt
	prescan      mode.PrescanResult

	isOnlyTable    bool        // the commit has no other table
	viaDistributed bool        // a stream inserts through the Distributed tables, for a view that reads them
	checkPassCount int         // the number of times that the checks have passed in this call of Commit
	isIrrevocable  bool        // a shard is published or the commit is recorded, so no check may fail the commit
	wasAltered     atomic.Bool // a build has found the live table different from its declaration
}

// Open creates the stages for a plan that needs no repairs.
func Open(ctx context.Context, in migrate.Inspector, leases *lease.Group, plan migrate.Plan, warnings *report.Warnings) (*Table, error) {
	stages, err := stage.Open(ctx, in, leases, plan, warnings, func(s *stage.Stage) stage.Kind { return chooseStageKind(newFacts(s, s.Diff.Live, false)) })
	if err != nil {
		return nil, err
	}
	return newTable(stages, plan.Nodes[0].Request), nil
}

func newTable(stages *stage.Table, request migrate.Request) *Table {
	shared := &tableState{inspector: stages.Inspector, warnings: stages.Warnings, request: request, mode: request.Mode.(mode.Mode)}
	t := &Table{Table: stages, tableState: shared, hasDistributed: request.Streamed}
	for _, s := range stages.Stages {
		t.shards = append(t.shards, &shard{Stage: s, publisher: publisher{lease: s.Lease}, shared: shared})
	}
	return t
}

// SetLoaded describes the finished loading for Prepare. hadInsertInDoubt is true if a failed insert attempt may still reach the stage.
func (t *Table) SetLoaded(acknowledgedRowCount int64, declarations []*schema.Declaration, hadInsertInDoubt bool) {
	t.rowCount, t.declarations, t.hadInsertInDoubt = acknowledgedRowCount-t.TruncatedRowCount, declarations, hadInsertInDoubt
}

// IsPublished reports whether readers see the table's rows on every shard.
func (t *Table) IsPublished() bool {
	return t.hasDistributed && !slices.ContainsFunc(t.shards, func(s *shard) bool { return s.state < published })
}

// WasAltered reports whether the commit found the live table different from its declaration.
func (t *Table) WasAltered() bool { return t.wasAltered.Load() }

// CountRows returns the row counts of a published commit.
func (t *Table) CountRows() (total report.RowCounts) {
	if t.mode.Effect() != schema.Rewrites {
		return t.request.ComputeRowCounts(t.rowCount)
	}
	for _, s := range t.shards {
		if s.build != nil {
			total = total.Add(*cmp.Or(s.firstCounts, &s.build.counts))
		}
	}
	return total
}

func (t *tableState) listFieldNames() (byDeclaration [][]string) {
	for _, d := range t.declarations {
		byDeclaration = append(byDeclaration, d.ListFieldNames())
	}
	return byDeclaration
}

func (t *Table) forEachShard(step func(*shard) error) error {
	return t.Inspector.ForEachNode(func(node topology.Node) error { return step(t.shards[node.Index]) })
}

// prepare ignores errStale: a stale candidate is rebuilt under the lock.
func (t *Table) prepare(ctx context.Context) (err error) {
	t.checkPassCount = 0
	if t.shards[0].state == loading {
		err = t.Leases.ExplainError(ctx, t.seal(ctx))
	} else if t.hasPendingChecks() { // a check that fails on a stale prescan result would prevent the commit from ever taking the lock
		err = t.revalidatePrescan(ctx)
	}
	if err == nil {
		err = t.forEachShard(func(s *shard) error { return ignoreStale(s.ensureCandidate(ctx)) })
	}
	if err == nil {
		err = ignoreStale(t.ensureChecksPassed(ctx))
	}
	return err
}

func ignoreStale(err error) error {
	if errors.Is(err, errStale) {
		return nil
	}
	return err
}

// seal checks that the stages hold the acknowledged rows, and that the mode accepts them.
func (t *Table) seal(ctx context.Context) error {
	entry := t.Inspector.Entry
	err := entry.RunParallel(func() error {
		return t.forEachShard(func(s *shard) error {
			return s.Seal(ctx, s.prefetchedStage, t.hadInsertInDoubt, func() error { return s.checkStagedRows(ctx) }, func() error { return s.prefetchForBuild(ctx) })
		})
	}, func() (err error) {
		if t.mode.Traits().UsesCommitTime {
			t.commitTime, err = catalog.ReadServerTime(ctx, entry.Session)
		}
		return entry.WrapError(err)
	})
	if err != nil {
		return err
	}
	var stagedRowCount int64
	for _, s := range t.shards {
		stagedRowCount += s.RowCount
	}
	if t.shards[0].GetStorage().KeepsAllRows() && stagedRowCount != t.rowCount {
		return fmt.Errorf("the stage holds %d rows, and %d were acknowledged; nothing was published; abort and run it again", stagedRowCount, t.rowCount)
	}
	if err := t.runPrescan(ctx); err != nil {
		return err
	}
	for _, s := range t.shards {
		s.state = sealed
	}
	return nil
}

// warnOfSkippedRows is idempotent.
func (t *Table) warnOfSkippedRows() {
	warning := t.mode.Traits().SkipWarning
	warning.Count = 0
	for _, s := range t.shards {
		warning.Count += s.skippedRowCount
	}
	if warning.Count > 0 {
		t.warnings.AddOnce(warning)
	}
}
