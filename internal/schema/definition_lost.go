package schema

import (
	"maps"
	"slices"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// ListDefinitionLostWarnings returns a warning for each part of live's definition that the rebuilt table lacks. d must be a result of InheritDefinition.
func (d *Declaration) ListDefinitionLostWarnings(live ddl.Table) (warnings []report.Warning) {
	renames := d.Renames().FilterPending(live.Columns)
	old, storage, extras := live.Storage, d.inherited.normalized, d.inherited.extras
	hint := "to keep it, declare it and the columns that it reads" + report.HintIf(old.IsMergeTree(), ", or use Replace with KeepLayout")
	addWarning := func(column, description string) {
		warnings = append(warnings, report.Warnf(report.WarnDefinitionLost, column, "the new table lacks the old one's %s; %s", description, report.Public(hint)))
	}
	for _, clause := range []struct{ keyword, before, after string }{
		{"engine", old.EngineFamily(), storage.EngineFamily()}, {"ORDER BY", old.OrderBy, storage.OrderBy},
		{"PARTITION BY", old.PartitionBy, storage.PartitionBy}, {"PRIMARY KEY", old.PrimaryKey, storage.IndexKey()},
		{"SAMPLE BY", old.SampleBy, storage.SampleBy}, {"TTL", old.TTL, storage.TTL},
	} {
		if len(sqltext.SplitList(clause.before)) > 0 && !sqltext.EqualExpressions(renames.RewriteExpression(clause.before), clause.after) {
			addWarning("", clause.keyword+" "+clause.before)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(old.Settings)) {
		if _, kept := storage.Settings[name]; !kept && !isDefaultSetting(name, old.Settings[name]) && name != ddl.ReplicatedDeduplicationSetting {
			addWarning("", "setting "+name+" = "+old.Settings[name])
		}
	}
	if live.Comment != extras.Comment {
		addWarning("", "comment")
	}
	columns := d.NewColumns().IndexByName()
	for _, before := range (ddl.ColumnChange{Rename: renames}).Apply(live.Columns) {
		after, kept := columns[before.Name]
		name := sqltext.QuoteIdent(before.Name)
		if !kept {
			addWarning(before.Name, "column "+name)
			continue
		}
		if before.Codec != "" && after.Codec == "" {
			addWarning(before.Name, before.Codec+" on "+name)
		}
		if before.Comment != "" && after.Comment == "" {
			addWarning(before.Name, "comment on "+name)
		}
		if before.DefaultKind != "" && after.DefaultKind != before.DefaultKind {
			addWarning(before.Name, before.DefaultKind+" "+before.Default+" on "+name)
		}
	}
	for _, element := range live.ListColumnClauses() {
		if name := renames.NewName(element.Head); columns[name].Name != "" && extras.ColumnClauses[name] == "" {
			addWarning(name, element.Body+" on "+sqltext.QuoteIdent(name))
		}
	}
	for _, element := range live.ListTableElements() {
		if !slices.Contains(extras.Elements, element.Head+" "+renames.RewriteExpression(element.Body)) {
			addWarning("", element.Head+" "+element.Body)
		}
	}
	return warnings
}
