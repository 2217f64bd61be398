package migrate

import (
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// Plan is the DDL and the routing that a declaration requires, computed before any node is changed.
type Plan struct {
	Sharding
	Nodes   []Difference
	Repairs [][]ddl.Statement // per node, the DDL that makes its table match the other nodes; runs before any other DDL
}

// CreatesTable reports whether a node may lack the table.
func (p Plan) CreatesTable() bool {
	return slices.ContainsFunc(p.Nodes, func(d Difference) bool { return !d.Live.Exists }) || len(slices.Concat(p.Repairs...)) > 0
}

// ListStatements returns, per node, the next DDL to run before the first write, or nil if no node needs DDL.
func (p Plan) ListStatements() [][]ddl.Statement {
	statements := slices.Clone(p.Repairs)
	if len(slices.Concat(statements...)) == 0 && p.Nodes[0].AltersLive() {
		for i, diff := range p.Nodes {
			statements[i] = diff.buildLiveDDL()
		}
	}
	if len(slices.Concat(statements...)) == 0 {
		return nil
	}
	return statements
}

// CollectWarnings returns the warnings of Sharding and of all nodes.
func (p Plan) CollectWarnings() []report.Warning {
	warnings := slices.Clone(p.warnings)
	for _, diff := range p.Nodes {
		warnings = append(warnings, diff.warnings...)
	}
	return warnings
}

// WithDeclaration returns a copy of a stream's plan for a later run, whose declaration d is equivalent.
func (p Plan) WithDeclaration(d *schema.Declaration) Plan {
	p.Nodes = slices.Clone(p.Nodes)
	for i := range p.Nodes {
		p.Nodes[i].Declaration = d.FlattenNested(p.Nodes[i].Definition().Columns)
	}
	return p
}
