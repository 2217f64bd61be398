package run

import (
	"context"
	"errors"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/materialize"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// connectWithoutRun connects to the servers under a new run id.
func (e *Engine) connectWithoutRun(ctx context.Context) (migrate.Inspector, error) {
	session, err := e.openSession(ctx, newRunID())
	if err != nil {
		return migrate.Inspector{}, err
	}
	return e.openInspector(ctx, session)
}

// Plan returns the statements and warnings of a first declaration, and changes nothing.
func (e *Engine) Plan(ctx context.Context, d *schema.Declaration) (statements []string, _ []report.Warning, err error) {
	in, err := e.connectWithoutRun(ctx)
	if err != nil {
		return nil, nil, err
	}
	if in, err = selectServers(ctx, in, d); err != nil {
		return nil, nil, err
	}
	plan, err := in.InspectTable(ctx, d, nil)
	if err != nil {
		return nil, nil, err
	}
	var warnings report.Warnings
	warnings.AddOnce(plan.CollectWarnings()...)
	for i, diff := range plan.Nodes {
		target, columns := diff.Live.Name, diff.Definition().Columns
		if d.IsStaged() {
			target = in.Table(lease.StagePlaceholder)
		}
		for _, s := range slices.Concat(plan.Repairs[i], diff.CreateDatabase(), diff.BuildDDL(target), plan.Route.BuildDDL(plan.Distributed[i], columns)) {
			statements = append(statements, in.Nodes[i].FormatWithName("/* %s */ %s", s.SQL))
		}
		warnings.AddOnce(schema.ListIgnoredFieldWarnings(diff.Declaration, columns)...)
	}
	return statements, warnings.List(), nil
}

// Sweep drops the tables of dead runs, and returns their names.
func (e *Engine) Sweep(ctx context.Context) (dropped []string, err error) {
	r, err := e.Begin()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Abort(ctx, ErrAborted) }() // a later sweep drops what remains
	err = r.withSharedAccess(ctx, func(ctx context.Context) (err error) {
		if err := r.ensureConnected(ctx); err != nil {
			return err
		}
		defer func() { dropped = append(dropped, lease.DropBrokenStages(ctx, r.inspector.Topology)...) }()
		if hasNoRuns, err := hasNoRunsOnReplicas(ctx, r.inspector); hasNoRuns || err != nil {
			return err
		}
		if err = r.ensurePinned(ctx); err == nil {
			dropped, err = r.sweepDeadRuns(ctx)
		}
		return err
	})
	return slices.Compact(slices.Sorted(slices.Values(dropped))), errors.Join(err, r.earlierConflicts)
}

// hasNoRunsOnReplicas lets a program that stages nothing sweep without the grants and requirements of a staged run.
func hasNoRunsOnReplicas(ctx context.Context, in migrate.Inspector) (bool, error) {
	if !in.Replication.IsReplicated() {
		return false, nil
	}
	servers, err := in.WithStickyReplica(ctx)
	if err == nil {
		servers, err = servers.SyncSchema(ctx, in.Table(lease.StagePlaceholder))
	}
	if err != nil {
		return false, err
	}
	return lease.HasNoRuns(ctx, servers)
}

// FormatFrom returns the FROM expression that reads a table's current rows.
func (e *Engine) FormatFrom(ctx context.Context, table string) (string, error) {
	in, err := e.connectWithoutRun(ctx)
	if err != nil {
		return "", err
	}
	if in, err = in.ForTable(ctx, table); err == nil {
		in.Topology, err = in.SyncSchema(ctx, in.LocalTable(table))
	}
	if err != nil {
		return "", err
	}
	live, err := catalog.ReadExistingTable(ctx, in.Entry.Session, in.Table(table))
	if err != nil {
		return "", err
	}
	storageTable, err := catalog.ResolveStorageTable(ctx, in.Entry.Session, live)
	if err != nil {
		return "", err
	}
	if storageTable.Storage.CombinesRows() {
		return live.Name.SQL() + " FINAL", nil
	}
	return live.Name.SQL(), nil
}

// CreateView creates or replaces a view.
func (e *Engine) CreateView(ctx context.Context, name, text string) error {
	in, err := e.connectWithoutRun(ctx)
	if err != nil {
		return err
	}
	return materialize.CreateView(ctx, in.Topology, name, text)
}

// CreateFunction creates or replaces a SQL function, and returns its global name.
func (e *Engine) CreateFunction(ctx context.Context, name string, parameters []string, body string) (string, error) {
	name = e.config.Database + "__" + name
	in, err := e.connectWithoutRun(ctx)
	if err != nil {
		return name, err
	}
	return name, materialize.CreateFunction(ctx, in.Topology, name, parameters, body)
}
