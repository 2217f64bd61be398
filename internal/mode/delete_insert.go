package mode

import (
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// DeleteInsert replaces all stored rows of each incoming key.
type DeleteInsert struct{}

func (DeleteInsert) Name() string          { return "delete_insert" }
func (DeleteInsert) Effect() schema.Effect { return schema.Rewrites }
func (DeleteInsert) Traits() schema.Traits { return schema.Traits{IsKeyed: true, DeletesGroups: true} }

func (DeleteInsert) CheckFields(*schema.Declaration, *report.Problems) {}

func (DeleteInsert) CheckTable(_ *schema.Declaration, table schema.TableDefinition, hints ...string) (report.Problems, []report.Warning) {
	return checkRewritable(table, hints), nil
}

func (DeleteInsert) BuildScopePredicate(in Input) string { return in.formatKeyIn(in.Stage.SQL()) }

func (m DeleteInsert) BuildSteps(in Input, _ StoredRows) Steps {
	return Steps{Inserts: []Insert{in.selectStaged(in.listWrittenColumns(), "")}, DeletePredicate: m.BuildScopePredicate(in)}
}
