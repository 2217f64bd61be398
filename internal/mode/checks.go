package mode

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/validate"
)

func checkVersion(d *schema.Declaration, name string, problems *report.Problems) {
	f, ok := d.FindField(name)
	if !ok {
		if name != "" {
			problems.Addf("Version names %q, which is not a field of the schema; add the field, or omit Version if the table's DEFAULT supplies it", name)
		}
		return
	}
	if !f.HasKind(chtype.Int, chtype.UInt, chtype.DateTime, chtype.DateTime64) {
		problems.Addf("Version field %q is %s; it must be a timestamp or an integer", name, f.Arrow.Type)
	}
	if f.Arrow.Nullable && !d.Columns[name].NotNull {
		problems.Addf("Version field %q is nullable; make it non-nullable, or set Columns[%q].NotNull", name, name)
	}
	if slices.Contains(d.PrimaryKey, name) {
		problems.Addf("Version field %q is part of the PrimaryKey, so no row would ever replace another", name)
	}
}

func checkDeleted(d *schema.Declaration, name string, problems *report.Problems) {
	switch f, ok := d.FindField(name); {
	case name == "":
	case !ok:
		problems.Addf("Deleted names %q, which is not a field of the schema", name)
	case !f.HasKind(chtype.Bool) && (f.Arrow.Type == nil || f.Arrow.Type.ID() != arrow.BOOL && (f.Arrow.Type.ID() != arrow.UINT8 || d.QueryColumns != nil)):
		problems.Addf("Deleted field %q is %s; it must be a bool or a uint8; in a query, put toBool(…) around it", name, f.Arrow.Type)
	case slices.Contains(d.PrimaryKey, name):
		problems.Addf("Deleted field %q is part of the PrimaryKey, so a delete would never match its row", name)
	}
}

// checkRewritable requires a plain MergeTree.
func checkRewritable(table schema.TableDefinition, hints []string) report.Problems {
	return slices.Concat(validate.CheckEngine(table.Storage, ddl.MergeTree, hints...), validate.CheckRewritable(table.Columns))
}

// checkRewritableByKey requires a plain MergeTree, or a ReplacingMergeTree without keyProblems.
func checkRewritableByKey(table schema.TableDefinition, keyProblems, hints []string) report.Problems {
	if table.Storage.EngineFamily() != ddl.ReplacingMergeTree {
		return checkRewritable(table, hints)
	}
	return slices.Concat(keyProblems, validate.CheckRewritable(table.Columns))
}

func omitEmpty(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
