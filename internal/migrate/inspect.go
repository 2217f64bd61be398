package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/journal"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// Inspector compares declarations with the tables of a topology. Among the methods that it defines, only ConvergeTable runs DDL.
type Inspector struct {
	*topology.Topology
	Policy        convert.Policy
	AtLeastOnce   bool
	Journal       *journal.Journal // set for a stream's run, which sends no DDL after it is fenced
	RequiresTable bool             // a missing table is an error, because the stream has declared the table before
}

// ForTable returns in for the operations on table name.
func (in Inspector) ForTable(ctx context.Context, name string) (_ Inspector, err error) {
	in.Topology, err = in.Topology.ForTable(ctx, name)
	return in, err
}

// InspectTable reads the table on every node and returns the plan for d. If earlier, the run's previous plan, is not nil, its sharding is reused.
func (in Inspector) InspectTable(ctx context.Context, d *schema.Declaration, earlier *Plan) (p Plan, err error) {
	r := Request{Declaration: d, Streamed: in.Journal != nil, AtLeastOnce: in.AtLeastOnce, InPlace: d.IsStaged() && !in.Replication.SupportsExchange()}
	if earlier != nil {
		p.Sharding = earlier.Sharding
	} else {
		p.Sharding, err = in.inspectSharding(ctx, r)
	}
	if err != nil {
		return p, err
	}
	p.Nodes, err = topology.MapNodes(in.Topology, func(n topology.Node) (Difference, error) { return in.inspectNode(ctx, n, r, p.Sharding) })
	if err != nil {
		return p, err
	}
	existing := slices.IndexFunc(p.Nodes, func(diff Difference) bool { return diff.Live.Exists })
	for i := range p.Nodes {
		if r.RebuildsTable() && existing >= 0 && !p.Nodes[i].Live.Exists { // inherit the definition of another node's table
			p.Nodes[i].Declaration = p.Nodes[existing].Declaration
		}
	}
	if earlier == nil {
		p.wrapNullableKey(d, p.Nodes[in.Entry.Index].Definition().Columns)
	}
	if earlier == nil && existing < 0 {
		p.warnings = append(p.warnings, in.ListNewTableWarnings(ctx)...)
	}
	p.Repairs, err = planRepairs(in.Topology, p.Nodes)
	return p, err
}

func (in Inspector) inspectNode(ctx context.Context, n topology.Node, r Request, sharding Sharding) (Difference, error) {
	name := in.LocalTable(r.Name)
	if r.IsStaged() { // also verifies the grant that the commit needs to sync
		if err := r.SyncLiveTable(ctx, n, name); err != nil {
			return Difference{}, err
		}
	}
	// The queries that do not depend on the live table run in parallel. Their errors are deferred, so that checkWritable reports first.
	var live ddl.Table
	var normalized ddl.Storage
	var grantErr, layoutErr, checksErr, typesErr error
	err := n.RunParallel(
		func() (err error) { live, err = catalog.ReadTable(ctx, n.Session, name); return err },
		func() error { grantErr = checkGrants(ctx, n.Session, r, name); return nil },
		func() error {
			normalized, layoutErr = normalizeDeclaredStorage(ctx, n.Session, r.Declaration)
			return nil
		},
		func() error { checksErr = parseChecks(ctx, n.Session, r.Declaration); return nil },
		func() error {
			if r.RebuildsTable() {
				typesErr = checkTypeSupport(ctx, n.Session, r.Declaration, nil, r.NewColumns())
			}
			return nil
		})
	if err != nil {
		return Difference{}, err
	}
	if !r.RebuildsTable() {
		r.Declaration = r.FlattenNested(live.Columns)
	}
	live.Storage.ShardBy = cmp.Or(sharding.Route.Key(), r.Storage.ShardBy)
	diff := Difference{Request: r, Replication: n.Replication, Live: live, storageTable: live, isNewTable: !live.Exists || r.RebuildsTable()}
	diff.Views = ListViews(live, sharding.Distributed[n.Index])
	if err := cmp.Or(in.checkWritable(n, &diff), grantErr, layoutErr, checksErr, diff.checkReplicatedEngine(), diff.checkInPlace(normalized)); err != nil {
		return diff, err
	}
	switch {
	case r.RebuildsTable():
		if err = cmp.Or(diff.planRebuild(normalized, in.Policy), typesErr); err == nil {
			err = checkColumnsNotRead(ctx, n.Session, diff.Views, live.Columns, diff.DiffColumns(live))
		}
	case diff.isNewTable:
		if err = diff.checkNewTable(in.Policy); err == nil {
			err = checkTypeSupport(ctx, n.Session, r.Declaration, nil, r.NewColumns())
		}
	default:
		err = diff.inspectExistingTable(ctx, n.Session, normalized, in.Policy)
	}
	if err == nil {
		err = checkDistributable(sharding.Route, r.Declaration, diff.Definition())
	}
	if err == nil {
		err = n.Conn.Server().CheckProfile(diff.listStatementFlags()...)
	}
	return diff, err
}

// checkWritable returns an error if the run cannot write to diff.Live, regardless of the columns. It sets diff.warnings.
func (in Inspector) checkWritable(n topology.Node, diff *Difference) (err error) {
	switch {
	case diff.Unmanaged && !diff.Live.Exists:
		return fmt.Errorf("%w: %s does not exist or is not granted to this user, and an Unmanaged table is never created", report.ErrUnknownTable, diff.Live.Name.SQL())
	case in.RequiresTable && !diff.Live.Exists:
		return fmt.Errorf("%w: the table was dropped or renamed, and a new table would lack the stream's earlier rows; "+
			"restore the table, or call EnsureSchema to recreate it", report.ErrConflict)
	case diff.Unmanaged:
		return nil
	case !diff.IsStaged():
		return in.CheckLiveTable(n, diff.Live, false)
	}
	if err := in.CheckExchangeable(n, diff.Live); err != nil {
		return err
	}
	if diff.Effect == schema.Rewrites && !diff.RebuildsTable() && len(diff.Fields) > 0 &&
		slices.ContainsFunc(diff.Live.Columns, func(c ddl.Column) bool { return ddl.HasMaskedSecret(c.Default) }) {
		return report.ErrMaskedSecret // the mode's queries evaluate the defaults
	}
	diff.warnings, err = diff.CheckViewsTriggered(diff.Views, false)
	return err
}

// inspectExistingTable validates a live table that the run does not rebuild, and sets Change and the fields that describe a direct insert.
func (d *Difference) inspectExistingTable(ctx context.Context, s *transport.Session, normalized ddl.Storage, policy convert.Policy) error {
	warnings, err := CheckLiveTable(d.Declaration, d.Live, normalized)
	if err == nil {
		d.Change, err = schema.PlanColumnChange(d.Declaration, schema.NewTableDefinition(d.Live), policy)
	}
	d.warnings = slices.Concat(d.warnings, warnings, schema.ListNestedWarnings(d.Declaration, d.Definition()))
	if err != nil {
		return err
	}
	if err := checkTypeSupport(ctx, s, d.Declaration, d.Live.Columns, d.Change.Add); err != nil {
		return err
	}
	if err := checkStoredKeyFormats(ctx, s, d.Declaration, d.Live.Name, ListKeyFormats(d.Declaration, d.Schema, d.Definition())); err != nil {
		return err
	}
	prepared, err := PrepareChange(ctx, s, d.Live.Name, d.Live.Name, d.Live.Columns, d.Views, d.Change)
	if d.AltersLive() {
		d.Change = prepared
	}
	if err != nil || d.IsStaged() && !d.IsStreamAppend() {
		return err
	}
	d.storageTable, err = catalog.ResolveStorageTable(ctx, s, d.Live)
	if err != nil {
		return err
	}
	d.ViewTargets, err = catalog.ReadViewTargets(ctx, s, d.Live)
	if err == nil && d.IsStreamAppend() {
		d.addsWindow = d.NeedsWindowForViews(d.Live, d.ViewTargets)
		err = d.CheckViewDeduplication(d.Replication, d.Live, d.ViewTargets)
	}
	d.warnings = append(d.warnings, listInsertWarnings(d.storageTable, d.ViewTargets)...)
	return err
}

// CheckRedeclaration validates d, a later declaration within a run, against the run's current table definition, the server and route.
func (in Inspector) CheckRedeclaration(ctx context.Context, d *schema.Declaration, route topology.Route, table schema.TableDefinition) error {
	table = table.Apply(ddl.ColumnChange{Rename: d.Renames().FilterPending(table.Columns)})
	added := schema.ListAddedColumns(d, table.Columns)
	if err := schema.CheckAddedMembers(d, table, added); err != nil {
		return err
	}
	if err := checkTypeSupport(ctx, in.Entry.Session, d, table.Columns, added); err != nil {
		return err
	}
	return checkDistributable(route, d, table)
}
