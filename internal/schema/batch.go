package schema

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/report"
)

// ListBatchMismatches lists the reasons why a batch with this schema cannot be written under the declaration.
func (d *Declaration) ListBatchMismatches(batch *arrow.Schema) report.Problems {
	return d.listMismatches(batch, false)
}

// AcceptsDeletes reports whether the delete rows of batch can be written. A delete row needs only its key, version and deleted flag.
func (d *Declaration) AcceptsDeletes(batch *arrow.Schema) bool {
	return d.Traits.DeletedField != "" && len(d.listMismatches(batch, true)) == 0
}

func (d *Declaration) listMismatches(batch *arrow.Schema, deletesOnly bool) (problems report.Problems) {
	batch = d.RenameFields(batch)
	for i, f := range batch.Fields() {
		if !d.Table.Schema.HasField(f.Name) {
			problems.Addf("the batch has the field %q, which is not declared; call EnsureSchema with the new schema first", f.Name)
		} else if batch.FieldIndices(f.Name)[0] != i {
			problems.Addf("the batch has the field %q twice", f.Name)
		}
	}
	for _, f := range d.Fields {
		if (f.IsIdentity || f.NotNull && !deletesOnly) && !batch.HasField(f.SourceName()) {
			problems.Addf("the batch lacks the field %q, which cannot be NULL", f.SourceName())
		}
	}
	if list, ok := d.Table.Schema.FieldsByName(d.Traits.UnchangedField); ok && !list[0].Nullable && !batch.HasField(list[0].Name) {
		problems.Addf("the batch lacks the list %q; add it, or declare it nullable", list[0].Name)
	}
	return problems
}

// IsCoveredBy reports whether batch has all of Fields.
func (d *Declaration) IsCoveredBy(batch *arrow.Schema) bool {
	batch = d.RenameFields(batch)
	return !slices.ContainsFunc(d.Fields, func(f Field) bool { return !batch.HasField(f.SourceName()) })
}
