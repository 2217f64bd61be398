package stage

import (
	"context"
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

// Table is the stages of one table on all nodes. Its methods are called one at a time.
type Table struct {
	Inspector migrate.Inspector
	Leases    *lease.Group
	Warnings  *report.Warnings
	Sharding  migrate.Sharding
	Stages    []*Stage // indexed by node

	// TruncatedRowCount is the number of rows that were acknowledged before a stream's last Truncate.
	TruncatedRowCount int64

	distributed  sqltext.TableName // in a cluster: the name for the Distributed table over the stages
	insertTarget sqltext.TableName // distributed, or the only stage
}

// Open creates the stages for a plan that needs no repairs. chooseKind is called for each node.
func Open(ctx context.Context, in migrate.Inspector, leases *lease.Group, plan migrate.Plan, warnings *report.Warnings, chooseKind func(*Stage) Kind) (*Table, error) {
	t, name := &Table{Inspector: in, Leases: leases, Warnings: warnings, Sharding: plan.Sharding}, leases.NewTable()
	for i, node := range in.Nodes {
		t.Stages = append(t.Stages, &Stage{Lease: leases.GetLease(node), Diff: plan.Nodes[i], Definition: plan.Nodes[i].Definition(), Name: name, Template: name})
	}
	t.distributed = t.NewDistributedName()
	if first := plan.Nodes[0]; first.Live.Exists && !first.RebuildsTable() {
		if err := in.EnsureDistributed(ctx, first.Name, plan.Route, false); err != nil {
			return nil, err
		}
	}
	return t, t.changeStages(ctx, func(s *Stage) error { return s.createTables(ctx, chooseKind(s), warnings) })
}

// NewDistributedName reserves a table name on the entry node of a cluster. Without HasDistributed it returns the zero name.
func (t *Table) NewDistributedName() sqltext.TableName {
	if !t.Inspector.HasDistributed() {
		return sqltext.TableName{}
	}
	return t.Leases.GetLease(t.Inspector.Entry).NewTable()
}

func (t *Table) forEachStage(step func(*Stage) error) error {
	return t.Inspector.ForEachNode(func(node topology.Node) error { return step(t.Stages[node.Index]) })
}

func (t *Table) changeStages(ctx context.Context, change func(*Stage) error) (err error) {
	if err = t.forEachStage(change); err == nil {
		t.insertTarget, err = t.Inspector.EnsureDistributedStage(ctx, t.Stages[0].Name, t.distributed, t.Sharding.Route)
	}
	return err
}

// PlanChanges returns each node's column change for a later declaration. It alters nothing, so an error on one node changes no other.
func (t *Table) PlanChanges(ctx context.Context, d *schema.Declaration) ([]ddl.ColumnChange, error) {
	return topology.MapNodes(t.Inspector.Topology, func(node topology.Node) (ddl.ColumnChange, error) {
		s := t.Stages[node.Index]
		change, err := schema.PlanColumnChange(d, s.Definition, t.Inspector.Policy)
		if err != nil {
			return change, err
		}
		return migrate.PrepareChange(ctx, s.Session, s.Name, s.Diff.Live.Name, s.Definition.Columns, s.Diff.Views, change)
	})
}

// ApplyDeclaration alters the stages to have the columns of a later declaration.
func (t *Table) ApplyDeclaration(ctx context.Context, d *schema.Declaration) error {
	changes, err := t.PlanChanges(ctx, d)
	if err != nil {
		return err
	}
	return t.changeStages(ctx, func(s *Stage) error { return s.alterColumns(ctx, changes[s.Index]) })
}

// AlterColumns applies change to the stages' columns.
func (t *Table) AlterColumns(ctx context.Context, change ddl.ColumnChange) error {
	if err := t.forEachStage(func(s *Stage) error {
		return migrate.CheckViewColumns(ctx, s.Session, s.Diff.Live.Name, s.Diff.Views, s.Definition.Columns, change)
	}); err != nil {
		return err
	}
	return t.changeStages(ctx, func(s *Stage) error { return s.alterColumns(ctx, change) })
}

// Definition returns the definition that the table will have.
func (t *Table) Definition() schema.TableDefinition {
	return t.Stages[t.Inspector.Entry.Index].Definition
}

// BuildTarget returns the insert target for the run's blocks.
func (t *Table) BuildTarget() insert.Target {
	first := t.Stages[0]
	target := insert.Target{
		Topology: t.Inspector.Topology, Table: t.insertTarget, Staged: true, Distributed: t.insertTarget != first.Name, ExplainError: t.Leases.ExplainError,
		Ordered: first.Diff.IsOrderSensitive(first.GetStorage()), Keyed: first.Diff.Traits.UsesReplacingEngine, Sequenced: first.IsSequenced(),
	}
	for _, s := range t.Stages {
		target.Destinations = append(target.Destinations, insert.Destination{Name: s.Name, Storage: s.GetStorage()})
	}
	return target
}

// createEmptyCopies creates a table called name like each stage, and returns the table that inserts into those copies.
func (t *Table) createEmptyCopies(ctx context.Context, name sqltext.TableName) (insertTarget, distributed sqltext.TableName, err error) {
	if err = t.forEachStage(func(s *Stage) error { return s.ExplainError(ctx, s.Exec(ctx, ddl.CreateLike(name, s.Name))) }); err == nil {
		distributed = t.NewDistributedName()
		insertTarget, err = t.Inspector.EnsureDistributedStage(ctx, name, distributed, t.Sharding.Route)
	}
	return insertTarget, distributed, err
}

// Fill loads the empty stages by insertRows, which inserts into a table on the entry node. Each attempt gets new stages,
// so that the statement of an earlier attempt cannot write to a stage that will be published.
func (t *Table) Fill(ctx context.Context, insertRows func(context.Context, sqltext.TableName) error) error {
	var insertTarget, distributed sqltext.TableName
	filled, err := t.Leases.FillTable(ctx, func(ctx context.Context, name sqltext.TableName) (err error) {
		if insertTarget, distributed, err = t.createEmptyCopies(ctx, name); err != nil {
			return err
		}
		return insertRows(ctx, insertTarget)
	})
	if err != nil {
		return err
	}
	t.insertTarget, t.distributed = insertTarget, distributed
	for _, s := range t.Stages {
		s.UpdateName(s.Name, filled)
	}
	return nil
}

// Truncate discards the acknowledgedRowCount staged rows, and makes the commit discard the stored rows. No insert may be in progress.
func (t *Table) Truncate(ctx context.Context, acknowledgedRowCount int64) error {
	for _, s := range t.Stages {
		warnings, err := s.Diff.CheckViewsTriggered(s.Diff.Views, true)
		if err != nil {
			return err
		}
		t.Warnings.AddOnce(warnings...)
	}
	if err := t.forEachStage(func(s *Stage) error { return s.probeExchange(ctx, true) }); err != nil {
		return err
	}
	// A new stage cannot receive a delayed attempt of an earlier insert. Nothing changes until every node has a new stage.
	name, former := t.Leases.NewTable(), t.Stages[0].Name
	insertTarget, distributed, err := t.createEmptyCopies(ctx, name)
	if err != nil {
		return err
	}
	_ = t.forEachStage(func(s *Stage) error { // a table that is not dropped here is dropped when the run ends
		s.UpdateName(former, name)
		s.Truncates = true
		return s.Drop(ctx, slices.Compact([]sqltext.TableName{former, t.insertTarget})...)
	})
	t.insertTarget, t.distributed, t.TruncatedRowCount = insertTarget, distributed, acknowledgedRowCount
	return nil
}
