package migrate

import (
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
)

// planRepairs returns, per node, the DDL that completes a change which only some nodes applied: each node gets the table, with every
// column in its widest type. It replaces the entry in diffs of a node that lacks the table with the entry of a node that has the table.
func planRepairs(t *topology.Topology, diffs []Difference) ([][]ddl.Statement, error) {
	repairs := make([][]ddl.Statement, len(diffs))
	first := slices.IndexFunc(diffs, func(d Difference) bool { return d.Live.Exists })
	if first < 0 || diffs[first].RebuildsTable() {
		return repairs, nil
	}
	r, template := diffs[first].Request, diffs[first].Live
	var union ddl.Columns
	partial := make([]ddl.ColumnChange, len(diffs))
	for i, diff := range diffs {
		if diff.Live.Exists && diff.Live.Storage.EngineFamily() != template.Storage.EngineFamily() {
			return nil, fmt.Errorf("%w: the engine is %s on one node and %s on another; %s",
				report.ErrSchemaMismatch, template.Storage.Engine, diff.Live.Storage.Engine, formatClusterRebuildHint(t, r))
		}
		partial[i] = filterPartiallyApplied(diff.Change, diffs)
		union = planColumnUnion(union, partial[i].Apply(diff.Live.Columns)).Apply(union)
	}
	for i, n := range t.Nodes {
		if !diffs[i].Live.Exists {
			create, err := topology.CreateOnHost(template, "{shard}", "{replica}")
			if err != nil {
				return nil, n.WrapError(err)
			}
			repairs[i] = append(diffs[i].CreateDatabase(), create)
			diffs[i], partial[i] = diffs[first], partial[first]
		}
		live := diffs[i].Live
		columns := partial[i].Apply(live.Columns)
		change := planColumnUnion(columns, union)
		if !r.OnChange.AltersTable() || slices.ContainsFunc(change.Modify, func(to ddl.Column) bool { return live.Storage.UsesInKey(to.Name) }) {
			change = ddl.ColumnChange{}
		}
		if err := CheckSameColumns(change.Apply(columns), union); err != nil {
			return nil, n.WrapError(err)
		}
		repairs[i] = slices.Concat(repairs[i], withUncheckedBackfill(live.Columns, partial[i]).BuildStatements(live.Name), withUncheckedBackfill(columns, change).BuildStatements(live.Name))
	}
	return repairs, nil
}

// filterPartiallyApplied returns the renames and type changes of change that some node has already applied.
// planColumnUnion cannot derive them: it would treat a renamed column as two columns, and it plans only lossless casts.
func filterPartiallyApplied(change ddl.ColumnChange, diffs []Difference) (partial ddl.ColumnChange) {
	existsOnAnyNode := func(matches func(ddl.Column) bool) bool {
		return slices.ContainsFunc(diffs, func(d Difference) bool { return slices.ContainsFunc(d.Live.Columns, matches) })
	}
	for _, r := range change.Rename {
		if existsOnAnyNode(func(c ddl.Column) bool { return c.Name == r.To }) {
			partial.Rename = append(partial.Rename, r)
		}
	}
	for _, to := range change.Modify {
		if existsOnAnyNode(func(c ddl.Column) bool { return c.Name == to.Name && c.Type.Equal(to.Type) }) {
			partial.Modify = append(partial.Modify, to)
		}
	}
	return partial
}

// planColumnUnion returns the change that extends columns to the union with others, with each shared column in the wider type.
func planColumnUnion(columns, others ddl.Columns) (change ddl.ColumnChange) {
	byName := columns.IndexByName()
	for _, other := range others {
		if column, ok := byName[other.Name]; !ok {
			change.Add = append(change.Add, other)
		} else if wider, ok := schema.WidenToCommonType(column.Type, other.Type); ok && !wider.Equal(column.Type) {
			change.Modify = append(change.Modify, ddl.Column{Name: other.Name, Type: wider})
		}
	}
	return change
}

// CheckSameColumns returns an error unless columns has each of others with the same type: a Distributed table casts between nodes unchecked.
func CheckSameColumns(columns, others ddl.Columns) error {
	var problems report.Problems
	byName := columns.IndexByName()
	for _, other := range others {
		if column, ok := byName[other.Name]; !ok {
			problems.Addf("this node lacks column %q, which another node has; add the column, or choose AddColumns", other.Name)
		} else if !column.Type.Equal(other.Type) {
			problems.Addf("column %q is %s on this node and %s on another node; alter it to one type on all nodes or, if it is a key column, "+
				"drop the table on each node, which discards its rows", other.Name, column.Type, other.Type)
		}
	}
	return problems.Err(report.ErrSchemaMismatch)
}
