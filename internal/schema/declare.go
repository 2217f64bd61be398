package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

const maxFieldCount = 10_000

// Declare validates t without a server. The error wraps report.ErrInvalidTable and lists every problem.
func Declare(t Table) (*Declaration, error) { return declareTable(t, false) }

// DeclareForStream is Declare for a stream's table, which is staged in every mode.
func DeclareForStream(t Table) (*Declaration, error) { return declareTable(t, true) }

// DeclareExisting returns a declaration without fields for a mode that only deletes rows. It accepts the live table's definition unchanged.
func DeclareExisting(t Table, m Mode) *Declaration {
	t = Table{
		Name: t.Name, Schema: arrow.NewSchema(nil, nil), Mode: m, OnChange: IgnoreChanges,
		SingleWriter: t.SingleWriter, AllowPerPartitionCommit: t.AllowPerPartitionCommit, BypassViews: t.BypassViews,
	}
	return &Declaration{Table: t, Schema: t.Schema, Effect: m.Effect(), Traits: m.Traits(), Storage: ddl.UnsortedStorage}
}

// DeclareRecorded reconstructs a stream's declaration from a commit record. The fields have names but no types.
func DeclareRecorded(t Table, fieldNames []string, storage ddl.Storage) *Declaration {
	d := &Declaration{Table: t, Effect: max(t.Mode.Effect(), Attaches), Traits: t.Mode.Traits(), DeclaredStorage: storage, Storage: storage}
	var fields []arrow.Field
	for _, name := range fieldNames {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.Null})
		d.Fields = append(d.Fields, Field{Name: name})
	}
	d.Schema = arrow.NewSchema(fields, nil)
	return d
}

func declareTable(t Table, isStreamed bool) (*Declaration, error) {
	d := &Declaration{Table: t.clone(), Schema: t.Schema, Effect: t.Mode.Effect(), Traits: t.Mode.Traits()}
	if (d.QueryColumns != nil || isStreamed) && d.Effect == Inserts { // a direct insert cannot be retried from a query, or rolled back by a stream
		d.Effect = Attaches
	}
	problems := CheckName(t.Name)
	if t.OnChange < AddColumns || t.OnChange > WidenColumns {
		problems.Addf("OnSchemaChange is %d, which is not a SchemaPolicy constant", t.OnChange)
	}
	var fields []arrow.Field
	switch {
	case t.Schema == nil || t.Schema.NumFields() == 0:
		problems.Addf("Schema has no fields")
	case t.Schema.NumFields() > maxFieldCount:
		problems.Addf("Schema has %d fields, and the limit is %d", t.Schema.NumFields(), maxFieldCount)
		return nil, report.WrapTableError(t.Name, problems.Err(report.ErrInvalidTable))
	default:
		fields = t.Schema.Fields()
	}
	d.parseLayout(&problems)
	d.parseFields(fields, &problems)
	d.CheckNames("PrimaryKey", t.PrimaryKey, &problems)
	d.CheckNames("Columns", slices.Sorted(maps.Keys(t.Columns)), &problems)
	if t.QueryColumns != nil {
		d.validateQueryColumns(&problems)
	}
	if d.Traits.IsKeyed && len(d.PrimaryKey) == 0 {
		problems.Addf("%s needs a PrimaryKey", t.Mode.Name())
	}
	if isStreamed {
		d.validateForStream(&problems)
	} else if d.Unmanaged && d.IsStaged() {
		problems.Addf("Unmanaged issues no DDL, so it is incompatible with a staged mode, Atomic, FullRefresh and Materialize")
	}
	d.validateChecks(&problems)
	t.Mode.CheckFields(d, &problems)
	d.extractUnchangedList(&problems)
	d.validateRenames(&problems)
	d.validateLayout(&problems)
	if err := problems.Err(report.ErrInvalidTable); err != nil {
		return nil, report.WrapTableError(t.Name, err)
	}
	return d, nil
}

// CheckName validates the name of a table to create.
func CheckName(name string) (problems report.Problems) {
	if name == "" {
		problems.Addf("Name is empty")
	} else if strings.HasPrefix(name, ddl.ReservedPrefix) {
		problems.Addf("Name starts with the reserved prefix %s", ddl.ReservedPrefix)
	}
	return problems
}

// CheckNames adds a problem for each of names that is not a field or is a duplicate. parameter identifies names in the message.
func (d *Declaration) CheckNames(parameter string, names []string, problems *report.Problems) {
	seen := map[string]bool{}
	for _, name := range names {
		if _, ok := d.FindField(name); !ok {
			problems.Addf("%s names %q, which is not a field of the schema", parameter, name)
		} else if seen[name] {
			problems.Addf("%s names %q twice", parameter, name)
		}
		seen[name] = true
	}
}

func (d *Declaration) validateForStream(problems *report.Problems) {
	if d.Effect == Replaces || d.Traits.Bounds != nil {
		problems.Addf("in a stream, each commit of %s would discard the rows of the previous commit; use Append, and Truncate to empty the table", d.Mode.Name())
	}
	if d.FullRefresh {
		problems.Addf("in a stream, FullRefresh would discard the stored rows at every commit; unset it, and call Truncate once")
	}
	if d.Unmanaged {
		problems.Addf("a stream stages its rows, so it is incompatible with Unmanaged")
	}
}

func (d *Declaration) parseFields(fields []arrow.Field, problems *report.Problems) {
	identityNames, nonNullable := slices.Concat(d.PrimaryKey, d.Traits.IdentityFields), d.findNonNullableColumns()
	for i, f := range fields {
		switch {
		case f.Name == "":
			problems.Addf("field %d has an empty name", i)
		case d.Schema.FieldIndices(f.Name)[0] != i:
			problems.Addf("field name %q is a duplicate; rename one of the fields", f.Name)
		case IsReservedColumn(f.Name):
			problems.Addf("field name %q is reserved; rename the field", f.Name)
		}
		field := Field{Name: f.Name, Arrow: f, IsIdentity: slices.Contains(identityNames, f.Name)}
		field.NotNull = !f.Nullable || field.IsIdentity || d.Columns[f.Name].NotNull
		field.resolveColumn(d.Columns[f.Name], nonNullable[f.Name], problems)
		d.Fields = append(d.Fields, field)
	}
}

// resolveColumn sets f.Column and f.Encoding from the Arrow type and override.
func (f *Field) resolveColumn(override Column, layoutForbidsNull bool, problems *report.Problems) {
	source := f.Arrow
	source.Nullable = !f.NotNull && !layoutForbidsNull
	var err error
	f.Type, err = mapColumnType(source)
	if err != nil {
		problems.Addf("field %q: %v", f.Name, err)
	} else if override.Type != "" {
		f.Type, err = chtype.Parse(override.Type)
		if err != nil {
			problems.Addf("Columns[%q].Type: %v", f.Name, err)
		}
	}
	if f.Type.IsNullable() && (f.IsIdentity || override.NotNull) {
		problems.Addf("column %q would be %s, but a key, a version or a NotNull column cannot be Nullable", f.Name, f.Type)
	}
	f.Comment, f.Encoding = override.Comment, strings.ToLower(strings.TrimSpace(override.Encoding))
	if !slices.Contains([]string{"", "hex", "base64"}, f.Encoding) {
		problems.Addf("Columns[%q].Encoding is %q, and must be hex or base64", f.Name, override.Encoding)
	}
	if override.Default != "" {
		f.DefaultKind, f.Default = "DEFAULT", override.Default
		if err := checkSingleExpression(override.Default); err != nil {
			problems.Addf("Columns[%q].Default: %v", f.Name, err)
		}
	}
	if codec := strings.TrimSpace(override.Codec); codec != "" {
		if tokens, _ := sqltext.Tokenize(codec); len(tokens) > 1 && tokens[0].Is("CODEC") {
			codec = codec[tokens[1].Start:]
		}
		f.Codec = "CODEC(" + strings.Join(sqltext.SplitList(codec), ", ") + ")"
		if err := sqltext.CheckExpression(codec); err != nil {
			problems.Addf("Columns[%q].Codec: %v", f.Name, err)
		}
	}
}
