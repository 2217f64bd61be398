package migrate

import (
	"context"
	"slices"
	"strconv"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
)

// LiveTable is the live table on all nodes, for a run that alters it or inserts into it. It is not safe for concurrent use.
type LiveTable struct {
	Inspector   Inspector
	plan        Plan
	warnings    *report.Warnings
	keeperPaths []string // indexed by node; nil unless inserts can fail over
}

// NewLiveTable returns the table of a plan that ConvergeTable has applied.
func NewLiveTable(in Inspector, plan Plan, warnings *report.Warnings) *LiveTable {
	return &LiveTable{Inspector: in, plan: plan, warnings: warnings}
}

// EntryDifference returns the latest Difference of the entry node.
func (t *LiveTable) EntryDifference() Difference { return t.plan.Nodes[t.Inspector.Entry.Index] }

// Definition returns the table's definition on the entry node.
func (t *LiveTable) Definition() schema.TableDefinition { return t.EntryDifference().Definition() }

// OpenForInserts prepares the table for the first insert, and enables failover if all replicas share their deduplication tokens.
func (t *LiveTable) OpenForInserts(ctx context.Context) (err error) {
	entry := t.EntryDifference()
	if err = t.ensureDistributed(ctx); err == nil && entry.SharesTokens() {
		t.keeperPaths, err = topology.MapNodes(t.Inspector.Topology, func(n topology.Node) (string, error) {
			return catalog.ReadKeeperPath(ctx, n.Session, entry.Live.Name)
		})
	}
	if t.keeperPaths != nil && err == nil {
		t.Inspector.Topology, err = t.Inspector.WithFailover(entry.Live.Name, t.keeperPaths[0])
	}
	return err
}

func (t *LiveTable) ensureDistributed(ctx context.Context) error {
	return t.Inspector.EnsureDistributed(ctx, t.EntryDifference().Name, t.plan.Route, false)
}

// ApplyDeclaration alters the table to match d, a later declaration within the run.
func (t *LiveTable) ApplyDeclaration(ctx context.Context, d *schema.Declaration) error {
	plan, err := t.Inspector.ConvergeTable(ctx, d, &t.plan)
	if err != nil {
		return err
	}
	t.plan = plan
	t.warnings.AddOnce(plan.CollectWarnings()...)
	return t.ensureDistributed(ctx)
}

// AlterColumns applies change.Modify on all nodes. It rebases change onto the current columns, so as not to undo another writer's widening.
func (t *LiveTable) AlterColumns(ctx context.Context, change ddl.ColumnChange) (err error) {
	for range topology.MaxDDLAttempts {
		if err := t.Inspector.CheckNotFenced(ctx); err != nil {
			return err
		}
		if err := t.Inspector.retryOnReplicaLag(ctx, func(ctx context.Context) error {
			servers, err := t.Inspector.SyncSchema(ctx, t.EntryDifference().Live.Name)
			if err != nil {
				return err
			}
			return servers.ForEachNode(func(n topology.Node) error { return t.alterNode(ctx, n, change) })
		}); err != nil {
			return err
		}
		written := slices.DeleteFunc(t.Definition().Columns, func(c ddl.Column) bool { return !t.EntryDifference().Schema.HasField(c.Name) })
		if err = t.Inspector.ForEachNode(func(n topology.Node) error { return CheckSameColumns(t.plan.Nodes[n.Index].Live.Columns, written) }); err == nil {
			return t.ensureDistributed(ctx)
		}
	}
	return err
}

func (t *LiveTable) alterNode(ctx context.Context, n topology.Node, change ddl.ColumnChange) error {
	live := &t.plan.Nodes[n.Index].Live
	current, err := catalog.ReadTable(ctx, n.Session, live.Name)
	if err == nil {
		change, err = schema.RebaseTypeChange(change, current.Columns)
	}
	if err == nil {
		change, err = PrepareChange(ctx, n.Session, live.Name, live.Name, current.Columns, ListViews(current, t.plan.Distributed[n.Index]), change)
	}
	if err == nil {
		err = AlterLiveTable(ctx, t.Inspector.Topology, n, current, change, func(c ddl.ColumnChange) error { return n.Exec(ctx, c.BuildStatements(live.Name)...) })
	}
	if err == nil {
		live.Columns = change.Apply(current.Columns)
	}
	return err
}

// LacksWindow reports whether AddWindow would alter the table on any node.
func (t *LiveTable) LacksWindow() bool {
	return slices.ContainsFunc(t.plan.Nodes, func(d Difference) bool { return d.MayAddWindow(d.Live) })
}

// AddWindow adds a deduplication window on each node that has none. It rereads the table, so as not to shrink another client's window.
func (t *LiveTable) AddWindow(ctx context.Context) error {
	return t.Inspector.ForEachNode(func(n topology.Node) error {
		diff := &t.plan.Nodes[n.Index]
		live, err := catalog.ReadExistingTable(ctx, n.Session, diff.Live.Name)
		if err == nil && diff.MayAddWindow(live) {
			err = ExplainAddWindow(live, n.Exec(ctx, schema.NewAddWindowStatement(live)))
			live.Storage = live.Storage.WithSetting(ddl.DeduplicationSetting, strconv.Itoa(schema.DeduplicationWindow))
		}
		if err == nil {
			diff.Live.Storage.Settings = live.Storage.Settings
		}
		return err
	})
}

// BuildTarget returns the target of direct inserts into the table.
func (t *LiveTable) BuildTarget() insert.Target {
	entry := t.EntryDifference()
	target := insert.Target{
		Topology: t.Inspector.Topology, Table: t.Inspector.Table(entry.Name), Ordered: entry.IsOrderSensitive(entry.Live.Storage),
		Keyed: entry.Traits.UsesReplacingEngine && !entry.Unmanaged, Versioned: len(entry.Traits.EngineArgs) > 0, ServerVersioned: entry.HasServerVersion(entry.Definition()),
	}
	for i, diff := range t.plan.Nodes {
		target.Destinations = append(target.Destinations, insert.Destination{Table: diff.Live, ViewTargets: diff.ViewTargets})
		if t.keeperPaths != nil {
			target.Destinations[i].KeeperPath = t.keeperPaths[i]
		}
		target.Keyed = target.Keyed && len(diff.ViewTargets) == 0
		target.Distributed = target.Distributed || diff.WritesToDistributed() || target.Table != diff.Live.Name
	}
	return target
}
