package topology

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// MaxDDLAttempts limits how often a schema change restarts because another writer changes the schema concurrently.
const MaxDDLAttempts = 8

const localSuffix = "_local"

// HasDistributed reports whether the table is a Distributed table over local tables.
func (t *Topology) HasDistributed() bool { return t.Cluster != "" && !t.omitsDistributed }

// ForTable returns t for the operations on table name. On one shard, an existing table keeps its layout, and a new
// replicated table gets no Distributed table.
func (t *Topology) ForTable(ctx context.Context, name string) (*Topology, error) {
	if t.Cluster == "" || t.IsSharded() {
		return t, nil
	}
	other := *t
	other.omitsDistributed = t.Replication.IsReplicated()
	readLayout := func(n Node) (found bool, _ error) {
		tables, err := catalog.ReadTables(ctx, n.Session, t.Database, []string{name, name + localSuffix})
		if found = tables[name].Exists || tables[name+localSuffix].Exists; found {
			other.omitsDistributed = tables[name].Exists && tables[name].Storage.Engine != ddl.Distributed
		}
		return found, err
	}
	found, err := readLayout(t.Entry)
	if !found && err == nil && t.Replication.ReplicatesDDL() { // this replica may be behind
		var synced Node
		if synced, _, err = t.RereadTable(ctx, t.Entry, ddl.Table{Name: t.Table(name)}); err == nil {
			found, err = readLayout(synced)
		}
	}
	if !found && err == nil { // this replica may be new
		err = t.forEachStandby(func(n Node) error { _, err := readLayout(n); return err })
	}
	return &other, err
}

// ReadDistributed returns each node's Distributed table name. Without HasDistributed it returns one zero Table.
func (t *Topology) ReadDistributed(ctx context.Context, name string) ([]ddl.Table, error) {
	if !t.HasDistributed() {
		return make([]ddl.Table, 1), nil
	}
	return MapNodes(t, func(n Node) (ddl.Table, error) { return t.readDistributed(ctx, n, name) })
}

func (t *Topology) readDistributed(ctx context.Context, n Node, name string) (ddl.Table, error) {
	table, err := catalog.ReadTable(ctx, n.Session, t.Table(name))
	if err != nil || !table.Exists {
		return table, err
	}
	cluster := table.Storage.ParseNameArg(0)
	if macro := strings.Trim(cluster, "{}"); macro != cluster && table.Storage.Engine == ddl.Distributed {
		if cluster, err = catalog.ExpandMacro(ctx, n.Session, macro); err != nil {
			return table, err
		}
	}
	if local, distributed := table.Storage.ParseLocalTable(); !distributed || cluster != t.Cluster || local != t.LocalTable(name) {
		return table, fmt.Errorf("%w: the engine is %s, and WithCluster needs a Distributed table over %s in cluster %q; "+
			"rename the table, choose another name, or use Append or Upsert with Unmanaged to insert into the existing table",
			report.ErrSchemaMismatch, table.Storage.FormatEngine(), t.LocalTable(name).SQL(), t.Cluster)
	}
	return table, nil
}

// CheckKey returns ErrConflict if a table in distributed has a sharding key other than r's.
func (r Route) CheckKey(distributed []ddl.Table) error {
	for _, table := range distributed {
		if currentKey := ParseRoute(table).Key(); table.Exists && !sqltext.EqualExpressions(r.Key(), currentKey) {
			return fmt.Errorf("%w: the sharding key changed from [%s] to [%s] during the run; retry the run", report.ErrConflict, r.Key(), currentKey)
		}
	}
	return nil
}

// EnsureDistributed gives every node a Distributed table with route and the current columns of the local tables.
// The sharding key may change only if the run has rebuilt the local tables.
func (t *Topology) EnsureDistributed(ctx context.Context, name string, route Route, rebuilt bool) error {
	if !t.HasDistributed() {
		return nil
	}
	synced := !t.Replication.IsReplicated()
	for range MaxDDLAttempts { // another writer may send DDL based on older state, so the tables are reread after DDL
		distributed, err := t.ReadDistributed(ctx, name)
		if err == nil && !rebuilt {
			err = route.CheckKey(distributed)
		}
		if err != nil {
			return err
		}
		columns, err := t.readCommonColumns(ctx, t.LocalTable(name))
		if err != nil && (synced || !errors.Is(err, report.ErrConflict)) {
			return err
		}
		statements := make([][]ddl.Statement, len(t.Nodes))
		for i := range statements {
			statements[i] = route.BuildDDL(distributed[i], columns[i])
		}
		if err == nil && len(slices.Concat(statements...)) == 0 {
			return t.forEachStandby(func(n Node) error {
				distributed, err := t.readDistributed(ctx, n, name)
				if err != nil {
					return err
				}
				return n.createDistributed(ctx, route.BuildDDL(distributed, columns[n.Index]))
			})
		}
		if synced {
			if err = t.waitForColumns(ctx, t.LocalTable(name), columns); err == nil {
				err = t.ForEachNode(func(n Node) error { return n.createDistributed(ctx, statements[n.Index]) })
			}
		} else { // DDL must not be based on a lagging replica
			t, err = t.SyncSchema(ctx, t.LocalTable(name))
		}
		synced = true
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: another client repeatedly changed the Distributed tables; declare the same schema in all writers", report.ErrConflict)
}

// EnsureDistributedStage returns the table to insert into for stage, which has the same name on every node. With several
// shards that is the Distributed table distributedName, which it creates or updates on the entry node.
func (t *Topology) EnsureDistributedStage(ctx context.Context, stage, distributedName sqltext.TableName, route Route) (sqltext.TableName, error) {
	if !t.HasDistributed() || t.Replication.IsReplicated() && t.shardCount == 1 {
		return stage, nil
	}
	columns, err := t.readCommonColumns(ctx, stage)
	if err != nil {
		return distributedName, err
	}
	distributed, err := catalog.ReadTable(ctx, t.Entry.Session, distributedName)
	if err == nil {
		err = t.Entry.createDistributed(ctx, route.WithLocalTable(stage).BuildDDL(distributed, columns[t.Entry.Index]))
	}
	return distributedName, t.Entry.WrapError(err)
}

func (n Node) createDistributed(ctx context.Context, statements []ddl.Statement) error {
	if err := n.Exec(ctx, statements...); err != nil {
		return fmt.Errorf("create the Distributed table: %w", err)
	}
	return nil
}

// readCommonColumns returns each node's columns of table name, without those that any node lacks: a Distributed table would forward them.
func (t *Topology) readCommonColumns(ctx context.Context, name sqltext.TableName) ([]ddl.Columns, error) {
	columns, err := MapNodes(t, func(n Node) (ddl.Columns, error) {
		local, err := catalog.ReadTable(ctx, n.Session, name)
		if err == nil && !local.Exists {
			err = fmt.Errorf("%w: %s was dropped during the run; retry the run", report.ErrConflict, name.SQL())
		}
		return local.Columns, err
	})
	nodeCounts := map[string]int{}
	for _, column := range slices.Concat(columns...) {
		nodeCounts[column.Name]++
	}
	for i := range columns {
		columns[i] = slices.DeleteFunc(columns[i], func(column ddl.Column) bool { return nodeCounts[column.Name] < len(columns) })
	}
	return columns, err
}
