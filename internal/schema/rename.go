package schema

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
)

// Renames returns the RenamedFrom overrides, in field order.
func (d *Declaration) Renames() (renames ddl.Renames) {
	for _, f := range d.Fields {
		if from := d.Columns[f.Name].RenamedFrom; from != "" {
			renames = append(renames, ddl.ColumnRename{From: from, To: f.Name})
		}
	}
	return renames
}

func (d *Declaration) validateRenames(problems *report.Problems) {
	newNames, declared := map[string]string{}, d.NewColumns().IndexByName()
	for _, r := range d.Renames() {
		switch other, isDuplicate := newNames[r.From]; {
		case declared[r.From].Name != "":
			problems.Addf("Columns[%q].RenamedFrom is %q, which the declaration still has, so a repeated run could not distinguish the two columns; "+
				"rename the column in one run, and reuse the old name in a later run without RenamedFrom", r.To, r.From)
		case isDuplicate:
			problems.Addf("Columns[%q] and Columns[%q] are both RenamedFrom %q; remove one RenamedFrom", other, r.To, r.From)
		}
		newNames[r.From] = r.To
	}
}

// planRenames adds the pending renames to p.change and applies them to p.table.
func (p *changePlanner) planRenames() {
	existing, renames := p.table.Columns.IndexByName(), p.Renames()
	for _, r := range renames {
		var reason string
		switch keepNameHint := report.JoinHints("use the column's name for the field", p.rebuildHint); {
		case existing[r.From].Name == "" && p.isFlattenedIn(r.From, p.table.Columns):
			reason = "ClickHouse cannot rename a flattened Nested column; " + keepNameHint
		case existing[r.From].Name == "":
		case existing[r.To].Name != "":
			reason = "the table has both; drop the column whose values you do not need, or remove RenamedFrom"
		case !p.mayAlterTable():
			reason = "the sink may not alter this table; " + report.JoinHints("rename the column manually", report.HintIf(!p.Unmanaged, "choose AddColumns"))
		case p.table.Storage.UsesInKey(r.From):
			reason = "ClickHouse cannot rename a key or version column; " + keepNameHint
		}
		if reason != "" {
			p.problems.Addf("column %q is to be renamed to %q, and %s", r.From, r.To, reason)
		}
	}
	p.change.Rename = renames.FilterPending(p.table.Columns)
	p.table = p.table.Apply(p.change)
}

// WithRenames returns d with the renames of a later declaration applied. Batches keep their field names; RenameFields maps those names.
func (d *Declaration) WithRenames(renames ddl.Renames) *Declaration {
	if len(renames) > 0 { // NewColumns allocates
		renames = renames.FilterPending(d.NewColumns())
	}
	if len(renames) == 0 {
		return d
	}
	renamed := *d
	renamed.batchRenames = slices.Concat(d.batchRenames, renames)
	renamed.Schema, renamed.Table.Schema = renameSchemaFields(d.Schema, renames), renameSchemaFields(d.Table.Schema, renames)
	renamed.Fields, renamed.Columns = slices.Clone(d.Fields), maps.Clone(d.Columns)
	for i, f := range d.Fields {
		name := renames.NewName(f.Name)
		renamed.Fields[i].Name, renamed.Fields[i].Arrow.Name = name, name
		if override, ok := d.Columns[f.Name]; ok {
			delete(renamed.Columns, f.Name)
			renamed.Columns[name] = override
		}
	}
	return &renamed
}

// RenameFields returns batch with each field renamed to the current name of its column.
func (d *Declaration) RenameFields(batch *arrow.Schema) *arrow.Schema {
	return renameSchemaFields(batch, d.batchRenames)
}

func renameSchemaFields(schema *arrow.Schema, renames ddl.Renames) *arrow.Schema {
	if len(renames) == 0 {
		return schema
	}
	fields := schema.Fields()
	for i, f := range fields {
		fields[i].Name = renames.NewName(f.Name)
	}
	return arrow.NewSchema(fields, nil)
}
