package mode

import (
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/validate"
)

// Append adds rows.
type Append struct{ Atomic bool }

func (Append) Name() string { return "append" }

func (m Append) Effect() schema.Effect {
	if m.Atomic {
		return schema.Attaches
	}
	return schema.Inserts
}

func (Append) Traits() schema.Traits { return schema.Traits{NeedsWindow: true} }

func (Append) CheckFields(*schema.Declaration, *report.Problems) {}

func (Append) CheckTable(d *schema.Declaration, table schema.TableDefinition, hints ...string) (report.Problems, []report.Warning) {
	layoutHint := report.HintIf(table.Storage.IsMergeTree(), "state the table's engine and sorting key in Layout.Engine and Layout.OrderBy")
	problems := validate.CheckEngine(table.Storage, d.Storage.EngineFamily(), append([]string{layoutHint}, hints...)...)
	if len(d.PrimaryKey) > 0 && d.DeclaredStorage.OrderBy == "" {
		problems = append(problems, validate.CheckSortingKeyEquivalent(table.Columns, table.Storage, d.PrimaryKey, hints...)...)
	}
	return problems, nil
}

func (Append) BuildScopePredicate(Input) string        { return "" }
func (Append) BuildSteps(in Input, _ StoredRows) Steps { return in.buildCopySteps() }
