package mode

import (
	"cmp"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/validate"
)

// Window replaces the stored rows with Start <= Column < End.
type Window struct {
	Column     string
	Start, End Bound
}

func (Window) Name() string          { return "window" }
func (Window) Effect() schema.Effect { return schema.Rewrites }
func (m Window) Traits() schema.Traits {
	return schema.Traits{IdentityFields: omitEmpty(m.Column), DeletesGroups: true, Bounds: m.computeBounds}
}

func (m Window) CheckFields(d *schema.Declaration, problems *report.Problems) {
	if d.FullRefresh {
		problems.Addf("FullRefresh with Window would erase the other windows; remove that option, or use Replace to discard all stored rows")
	}
	f, ok := d.FindField(m.Column)
	if !ok {
		problems.Addf("the window's Column names %q, which is not a field of the schema", m.Column)
	}
	isInteger := m.Start.Integer != nil
	switch {
	case m.Start.invalidType+m.End.invalidType != "":
		problems.Addf("a bound of the window is of the type %s; each must be a time.Time or an integer", cmp.Or(m.Start.invalidType, m.End.invalidType))
	case isInteger != (m.End.Integer != nil):
		problems.Addf("the window's Start and End must both be times, or both integers")
	case isInteger && m.Start.Integer.Cmp(m.End.Integer) >= 0, !isInteger && !m.Start.Time.Before(m.End.Time):
		problems.Addf("the window's Start %s is not before its End %s", m.Start, m.End)
	case isInteger && f.HasKind(timeKinds...), !isInteger && f.HasKind(chtype.Int, chtype.UInt):
		problems.Addf("the window's field %q is %s, which cannot be compared with the bound %s", m.Column, f.Arrow.Type, m.Start)
	case f.HasKind(chtype.Date, chtype.Date32) && (!isMidnight(m.Start.Time) || !isMidnight(m.End.Time)):
		problems.Addf("the window's field %q is a date, so its bounds %s and %s must be midnight", m.Column, m.Start, m.End)
	}
}

func (Window) CheckTable(d *schema.Declaration, table schema.TableDefinition, hints ...string) (report.Problems, []report.Warning) {
	return checkRewritableByKey(table, validate.CheckSortingKeyEquivalent(table.Columns, table.Storage, d.PrimaryKey, hints...), hints), nil
}

func (Window) BuildScopePredicate(in Input) string { return in.BoundsPredicate }

func (Window) BuildSteps(in Input, _ StoredRows) Steps {
	var clauses string
	if storage := in.Definition.Storage; storage.EngineFamily() == ddl.ReplacingMergeTree { // a copy would lose the insertion order that selects a key's newest row
		clauses = " ORDER BY " + formatDescendingOrder(ParseVersionColumn(storage), sequenceColumn) + " LIMIT 1 BY " + in.formatKeyList()
	}
	return Steps{Inserts: []Insert{in.selectStaged(in.listWrittenColumns(), clauses)}, DeletePredicate: in.BoundsPredicate}
}
