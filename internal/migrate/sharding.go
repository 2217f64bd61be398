package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/validate"
)

// Sharding describes how a run's rows are routed to the nodes of a cluster. On a single server, Route is zero.
type Sharding struct {
	Route       topology.Route
	Distributed []ddl.Table // the Distributed table of each node, as InspectTable read it

	isDeclaredRoute    bool // Route comes from the declaration, and not from a live table
	hasDistributedView bool // a materialized view reads the Distributed table that direct inserts go to
	warnings           []report.Warning
}

func (in Inspector) inspectSharding(ctx context.Context, r Request) (s Sharding, err error) {
	if !in.HasDistributed() {
		return Sharding{Distributed: make([]ddl.Table, 1)}, nil
	}
	declared, err := in.buildDeclaredRoute(ctx, r.Declaration)
	if err != nil {
		return s, err
	}
	distributed, err := in.ReadDistributed(ctx, r.Name)
	if err != nil {
		return s, err
	}
	if s, err = chooseSharding(in.Topology, r, declared, distributed); err != nil {
		return s, err
	}
	s.hasDistributedView = !r.IsStaged() && len(distributed[in.Entry.Index].Views) > 0
	_, err = r.InsertsViaDistributed(distributed)
	return s, err
}

// buildDeclaredRoute returns the route of a table that is created from d, with the key as the server formats it.
func (in Inspector) buildDeclaredRoute(ctx context.Context, d *schema.Declaration) (topology.Route, error) {
	key, err := buildShardingKey(d)
	if err == nil && d.DeclaredStorage.ShardBy != "" {
		err = checkShardingKeyType(ctx, in.Entry.Session, d, key)
	}
	route := in.NewRoute(d.Name, key)
	if err == nil && (d.DeclaredStorage.ShardBy != "" || d.DeclaredStorage.OrderBy != "" && d.Storage.Engine != ddl.MergeTree) {
		route.Storage, err = normalizeStorage(ctx, in.Entry.Session, d, route.Storage)
	}
	return route, err
}

// chooseSharding returns the route of the existing Distributed tables, or declared for a new table and for a rebuild that needs another key.
func chooseSharding(t *topology.Topology, r Request, declared topology.Route, distributed []ddl.Table) (Sharding, error) {
	existing := slices.DeleteFunc(slices.Clone(distributed), func(table ddl.Table) bool { return !table.Exists })
	if len(existing) == 0 || r.RebuildsTable() && !inheritsShardingKey(r.Declaration, existing[0]) {
		return Sharding{Route: declared, Distributed: distributed, isDeclaredRoute: true}, nil
	}
	s := Sharding{Route: topology.ParseRoute(existing[0]), Distributed: distributed}
	if r.RebuildsTable() {
		return s, nil
	}
	key, hint := s.Route.Key(), formatClusterRebuildHint(t, r)
	var problems report.Problems
	for _, table := range existing {
		if otherKey := topology.ParseRoute(table).Key(); !sqltext.EqualExpressions(otherKey, key) {
			problems.Addf("the sharding key is [%s] on one node and [%s] on another; %s", key, otherKey, hint)
		}
	}
	if r.MatchesByKey() {
		if weights, known := s.Route.ParseWeights(); known && weights != t.ShardWeights {
			problems.Addf("the rows were distributed with the shard weights [%s], and the cluster now has [%s], so a key could miss its older rows; %s", weights, t.ShardWeights, hint)
		}
		problems = append(problems, validate.CheckShardingKey(key, r.PrimaryKey, "with a Layout.ShardBy that depends only on the PrimaryKey, "+hint)...)
	}
	if r.DeclaredStorage.ShardBy != "" && !sqltext.EqualExpressions(declared.Key(), key) {
		s.warnings = append(s.warnings, report.Warnf(report.WarnLayoutDiffers, "",
			"the table keeps its sharding key [%s] though the layout states [%s]; %s", key, declared.Key(), hint))
	}
	return s, problems.Err(report.ErrSchemaMismatch)
}

// CheckUnchanged returns an error if distributed would now route the staged rows, which have columns, differently from s.Route.
func (s Sharding) CheckUnchanged(t *topology.Topology, r Request, columns ddl.Columns, distributed []ddl.Table) error {
	if err := s.Route.CheckKey(distributed); err != nil {
		return err
	}
	staged := columns.IndexByName()
	for _, table := range distributed {
		live := table.Columns.IndexByName()
		for _, name := range sqltext.ListColumnNames(s.Route.Key()) { // a hash depends on the type
			if current, exists := live[name]; exists && !current.Type.Equal(staged[name].Type) {
				return fmt.Errorf("%w: column %q of the sharding key changed from %s to %s during the run; repeat the run", report.ErrConflict, name, staged[name].Type, current.Type)
			}
		}
	}
	_, err := chooseSharding(t, r, s.Route, distributed)
	return err
}

// formatClusterRebuildHint returns the hint to rebuild the table on all nodes or, where a rebuild is unsupported, to use another table.
func formatClusterRebuildHint(t *topology.Topology, r Request) string {
	return report.JoinHints(report.HintIf(!t.Replication.ReplicatesDDL() && !r.InPlace, r.FormatRebuildHint(r.Storage)))
}

// wrapNullableKey wraps a generated sharding key in ifNull if the key reads a Nullable column, because a sharding key cannot be Nullable.
func (s *Sharding) wrapNullableKey(d *schema.Declaration, columns ddl.Columns) {
	byName := columns.IndexByName()
	isNullable := slices.ContainsFunc(sqltext.ListColumnNames(s.Route.Key()), func(name string) bool { return byName[name].Type.IsNullable() })
	if s.isDeclaredRoute && d.DeclaredStorage.ShardBy == "" && isNullable {
		s.Route = s.Route.WithKey("ifNull(" + s.Route.Key() + ", 0)")
	}
}

// ExplainUnsafeRetry returns why a block of d must not be resent even with deduplication windows, or "" if a retry is safe.
func (s Sharding) ExplainUnsafeRetry(d *schema.Declaration, columns ddl.Columns) string {
	if s.hasDistributedView {
		return "a materialized view reads the Distributed table, which stores no deduplication tokens; let it read the local table"
	}
	serverFilled := columns.IndexByName()
	for _, f := range d.Fields {
		if !serverFilled[f.Name].IsComputed() {
			delete(serverFilled, f.Name)
		}
	}
	if expr := findVolatileExpression(s.Route.Key(), serverFilled); expr != "" {
		return fmt.Sprintf("the sharding key depends on %s, and would route a retried block to other shards; choose a key that depends only on the batch", expr)
	}
	return ""
}

// checkDistributable returns an error for columns that a local table accepts but a Distributed table does not forward.
func checkDistributable(route topology.Route, d *schema.Declaration, table schema.TableDefinition) error {
	if route.Storage.Engine == "" {
		return nil
	}
	for _, column := range table.Columns {
		if column.DefaultKind == "EPHEMERAL" && d.Schema.HasField(column.Name) {
			return fmt.Errorf("%w: column %q is EPHEMERAL, and a Distributed table does not forward such values; "+
				"omit the field, and write the columns that read it", report.ErrSchemaMismatch, column.Name)
		}
	}
	columns := slices.Concat(table.Columns, schema.ListAddedColumns(d, table.Columns))
	if len(validate.CheckNestedNames(columns, ddl.Storage{})) > len(validate.CheckNestedNames(columns, table.Storage)) {
		return fmt.Errorf("%w: a Distributed table treats list columns such as a.x and a.y as one Nested column and requires equal lengths, "+
			"whatever share_nested_offsets says; rename the columns", report.ErrSchemaMismatch)
	}
	return nil
}
