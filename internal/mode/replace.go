package mode

import (
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// Replace makes the run's rows the whole table.
type Replace struct{ KeepLayout bool }

func (Replace) Name() string            { return "replace" }
func (Replace) Effect() schema.Effect   { return schema.Replaces }
func (m Replace) Traits() schema.Traits { return schema.Traits{RebuildsTable: !m.KeepLayout} }

func (Replace) CheckFields(*schema.Declaration, *report.Problems) {}

func (m Replace) CheckTable(d *schema.Declaration, table schema.TableDefinition, _ ...string) (problems report.Problems, _ []report.Warning) {
	if !table.Storage.IsMergeTree() && table.Storage.Engine != d.Storage.Engine {
		problems.Addf("KeepLayout needs an engine of the MergeTree family, and the table's is %s; "+
			"unset KeepLayout to recreate the table from the declaration", table.Storage.Engine)
	}
	return problems, nil
}

func (Replace) BuildScopePredicate(Input) string        { return "" }
func (Replace) BuildSteps(in Input, _ StoredRows) Steps { return in.buildCopySteps() }
