package run

import (
	"cmp"
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/commit"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
)

// Declare declares a table, or declares it again.
func (r *Run) Declare(ctx context.Context, d *schema.Declaration) error {
	return r.withSharedAccess(ctx, func(ctx context.Context) error {
		t := r.getOrAddTable(d.Name, d.Mode)
		err := r.ensureConnected(ctx)
		if err == nil {
			err = t.columnLock.withLock(ctx, exclusive, func() error { return t.declare(ctx, d, false) })
		}
		return report.WrapTableError(d.Name, err)
	})
}

// withExclusiveAccess runs call while no other call uses the table.
func (t *table) withExclusiveAccess(ctx context.Context, call func(context.Context) error) error {
	return t.run.withSharedAccess(ctx, func(ctx context.Context) error {
		return report.WrapTableError(t.name, t.columnLock.withLock(ctx, exclusive, func() error { return call(ctx) }))
	})
}

// declare applies a declaration. mustExist is true if a stream has declared the table in an earlier run.
func (t *table) declare(ctx context.Context, d *schema.Declaration, mustExist bool) error {
	r := t.run
	if t.encoders != nil {
		return t.redeclare(ctx, d.FlattenNested(t.destination.Definition().Columns))
	}
	open := t.openDirect
	if d.IsStaged() {
		open = t.openStaged
	}
	in, plan, err := open(ctx, d, mustExist)
	if err != nil {
		return err
	}
	definition := t.destination.Definition()
	t.sharding, d = plan.Sharding, d.FlattenNested(definition.Columns)
	required, err := in.FindTombstoneRequirements(ctx, d, definition)
	if err != nil {
		return err
	}
	t.warnings.AddOnce(plan.CollectWarnings()...)
	t.modeName, t.encoders = d.Mode.Name(), newEncoders(in, d, definition, &t.warnings)
	t.acceptDeclaration(d, required)
	t.queue = r.inserts.NewQueue(t.newInsertTarget(), &t.warnings)
	t.duplicatesOnRepeat = d.DuplicatesOnRepeat() || !d.IsStaged() && !t.queue.Target().IsIdempotent()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.declaredTables = append(r.declaredTables, t)
	return nil
}

// openStaged sets t.destination and t.staged.
func (t *table) openStaged(ctx context.Context, d *schema.Declaration, mustExist bool) (in migrate.Inspector, plan migrate.Plan, err error) {
	r := t.run
	if err = r.ensurePinned(ctx); err == nil {
		in, err = selectServers(ctx, r.pinnedInspector, d)
	}
	if err == nil {
		plan, err = t.ensurePlan(ctx, in, d, mustExist)
	}
	if err != nil {
		return in, plan, err
	}
	staged, err := commit.Open(ctx, in, r.leases, plan, &t.warnings)
	_, sweepErr := r.recoverSweptRuns(ctx)
	lease.WarnOfFailedSweep(&t.warnings, sweepErr)
	if err != nil {
		return in, plan, err
	}
	t.staged, t.destination = staged, staged
	if plan.Nodes[0].AltersLive() {
		t.destination = liveThenStage{staged, migrate.NewLiveTable(in, plan, &t.warnings)}
	}
	return in, plan, nil
}

// openDirect sets t.destination, on a replica that works.
func (t *table) openDirect(ctx context.Context, d *schema.Declaration, mustExist bool) (in migrate.Inspector, plan migrate.Plan, err error) {
	var live *migrate.LiveTable
	err = t.run.retryWithFailover(ctx, func(ctx context.Context, servers *topology.Topology) (err error) {
		if in, err = selectServers(ctx, t.run.engine.newInspector(servers), d); err == nil {
			plan, err = t.ensurePlan(ctx, in, d, mustExist)
		}
		if err != nil {
			return err
		}
		live = migrate.NewLiveTable(in, plan, &t.warnings)
		return live.OpenForInserts(ctx)
	})
	if err != nil {
		return in, plan, err
	}
	t.staged, t.destination = nil, live
	return live.Inspector, plan, t.recordCursor(ctx, live.EntryDifference())
}

// ensurePlan returns the plan of a first declaration: with mustExist the plan from the stream's previous run, if there is one.
func (t *table) ensurePlan(ctx context.Context, in migrate.Inspector, d *schema.Declaration, mustExist bool) (migrate.Plan, error) {
	if cached := t.cachedPlan.Load(); cached != nil && mustExist {
		return cached.WithDeclaration(d), nil
	}
	in.RequiresTable = mustExist
	plan, err := in.ConvergeTable(ctx, d, nil)
	if err == nil {
		t.cachedPlan.Store(&plan)
	}
	return plan, err
}

// selectServers returns in for the table of d. The sink inserts into an Unmanaged table on the entry node, also in a cluster.
func selectServers(ctx context.Context, in migrate.Inspector, d *schema.Declaration) (migrate.Inspector, error) {
	if d.Unmanaged && !d.IsStaged() {
		in.Topology = in.WithoutCluster()
	}
	return in.ForTable(ctx, d.Name)
}

func (t *table) redeclare(ctx context.Context, d *schema.Declaration) error {
	if err := d.CheckRedeclaration(t.encoders.getLatest()); err != nil {
		return err
	}
	if len(t.encoders.declarations) == ddl.MaxDeclarations {
		return fmt.Errorf("%w: a run may declare a table with at most %d schemas; commit first", report.ErrInvalidTable, ddl.MaxDeclarations)
	}
	in, before := t.encoders.inspector, t.destination.Definition()
	if err := in.CheckRedeclaration(ctx, d, t.sharding.Route, before); err != nil {
		return err
	}
	if err := t.encoders.keyFormats.CheckFormats(ctx, d, migrate.ListKeyFormats(d, d.Schema, before)); err != nil {
		return err
	}
	if err := t.changeColumns(ctx, func() error { return t.destination.ApplyDeclaration(ctx, d) }); err != nil {
		return err
	}
	t.encoders = t.encoders.withRenames(d.Renames())
	required, err := in.FindTombstoneRequirements(ctx, d, t.destination.Definition())
	if err == nil {
		t.acceptDeclaration(d, required)
		t.queue.SetTarget(t.newInsertTarget())
	}
	return err
}

// acceptDeclaration enables writes of batches of d. The destination must already have the columns of d.
func (t *table) acceptDeclaration(d *schema.Declaration, required []convert.RequiredColumns) {
	columns := t.destination.Definition().Columns
	t.encoders = t.encoders.withDeclaration(d, required)
	t.latestDeclaration.Store(d)
	t.warnings.AddOnce(schema.ListIgnoredFieldWarnings(d, columns)...)
	t.retryUnsafeReason = cmp.Or(t.retryUnsafeReason, t.sharding.ExplainUnsafeRetry(d, columns))
	if t.retryUnsafeReason != "" && !d.IsStaged() {
		t.warnings.AddOnce(report.Warnf(report.WarnNoDeduplication, "", "an insert that fails cannot be retried safely: %s", t.retryUnsafeReason))
	}
}

// changeColumns flushes the queue, whose blocks are encoded for the old types, calls change, and then encodes for the new columns.
func (t *table) changeColumns(ctx context.Context, change func() error) error {
	if err := t.run.inserts.Flush(ctx, t.queue); err != nil {
		return err
	}
	t.cachedPlan.Store(nil)
	if err := change(); err != nil {
		return err
	}
	t.encoders = t.encoders.withDefinition(t.destination.Definition())
	t.queue.SetTarget(t.newInsertTarget())
	return nil
}

func (t *table) newInsertTarget() insert.Target {
	target := t.destination.BuildTarget()
	target.Name, target.Columns, target.RetryUnsafeReason = t.name, t.destination.Definition().Columns, t.retryUnsafeReason
	return target
}
