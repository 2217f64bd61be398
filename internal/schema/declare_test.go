package schema_test

import (
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

func TestDeclareReportsProblem(t *testing.T) {
	type columns = map[string]schema.Column
	for expected, table := range map[string]schema.Table{
		"reserved prefix":                  {Name: ddl.ReservedPrefix + "t"},
		"OnSchemaChange is 9":              {OnChange: 9},
		"no fields":                        {Schema: newSchema()},
		`"id" is a duplicate`:              {Schema: newSchema(idField, idField)},
		`"_row_exists" is reserved`:        {Schema: newSchema(arrow.Field{Name: "_row_exists", Type: idField.Type})},
		`PrimaryKey names "x", which`:      {PrimaryKey: []string{"x"}},
		`PrimaryKey names "id" twice`:      {PrimaryKey: []string{"id", "id"}},
		"needs a PrimaryKey":               {Mode: mode.Merge{}},
		"Unmanaged issues no DDL":          {Unmanaged: true, FullRefresh: true},
		"cannot be Nullable":               {PrimaryKey: idKey, Columns: columns{"id": {Type: "Nullable(Int64)"}}},
		"hex or base64":                    {Columns: columns{"n": {Encoding: "rot13"}}},
		"found a list":                     {Columns: columns{"n": {Default: "1, 2"}}},
		"the declaration still has":        {Columns: columns{"n": {RenamedFrom: "id"}}},
		"are both RenamedFrom":             {Columns: columns{"id": {RenamedFrom: "x"}, "n": {RenamedFrom: "x"}}},
		`"Log" is not one of`:              {Layout: schema.Layout{Engine: "Log"}},
		"empty sorting key":                {Layout: schema.Layout{Engine: "SummingMergeTree"}},
		"is not a prefix":                  {Layout: schema.Layout{OrderBy: []string{"id", "n"}, PrimaryKey: []string{"n"}}},
		`Layout names "x"`:                 {Layout: schema.Layout{PartitionBy: "x"}},
		`Layout.Settings["a"]`:             {Layout: schema.Layout{Settings: map[string]any{"a": time.Second}}},
		"before Checks are evaluated":      {Checks: []schema.Check{{Name: "c", Query: "SELECT 1"}}},
		"has no Query":                     {FullRefresh: true, Checks: []schema.Check{{Name: "c"}}},
		"it must be a list of text":        {PrimaryKey: idKey, Mode: mode.Merge{Unchanged: "n"}},
		`field "n", which the query lacks`: {QueryColumns: ddl.Columns{{Name: "id"}}},
	} {
		_, err := schema.Declare(withDefaults(table))
		assert.ErrorIs(t, err, report.ErrInvalidTable, expected)
		assert.ErrorContains(t, err, expected)
	}
}

func TestDeclareForStreamFailsOnIncompatibleOption(t *testing.T) {
	for expected, table := range map[string]schema.Table{
		"the previous commit": {Mode: mode.Replace{}},
		"FullRefresh":         {FullRefresh: true},
		"Unmanaged":           {Unmanaged: true},
	} {
		_, err := schema.DeclareForStream(withDefaults(table))
		assert.ErrorContains(t, err, expected)
	}
}

func TestDeclareMakesLayoutColumnNonNullable(t *testing.T) {
	for _, c := range []struct {
		layout   schema.Layout
		expected string
	}{
		{schema.Layout{}, "Nullable(Int64)"},
		{schema.Layout{OrderBy: []string{"n"}}, "Int64"},
		{schema.Layout{PartitionBy: "ifNull(n, 0)"}, "Nullable(Int64)"},
		{schema.Layout{OrderBy: []string{"n"}, Settings: map[string]any{"allow_nullable_key": true}}, "Nullable(Int64)"},
	} {
		assert.Equal(t, c.expected, mustDeclare(t, schema.Table{Layout: c.layout}).Fields[1].Type.String(), c.layout)
	}
}

func TestDeclareKeepsUnchangedListOnlyInTableSchema(t *testing.T) {
	list := arrow.Field{Name: "same", Type: arrow.ListOf(arrow.BinaryTypes.String)}
	d := mustDeclare(t, schema.Table{Schema: newSchema(idField, list), PrimaryKey: idKey, Mode: mode.Merge{Unchanged: "same"}})
	assert.True(t, d.Table.Schema.HasField("same"))
	assert.False(t, d.Schema.HasField("same"))
}

func TestWithRenamesMapsEarlierBatches(t *testing.T) {
	earlier := mustDeclare(t, schema.Table{Columns: map[string]schema.Column{"n": {Comment: "c"}}})
	assert.Same(t, earlier, earlier.WithRenames(ddl.Renames{{From: "x", To: "y"}}))
	renamed := earlier.WithRenames(ddl.Renames{{From: "n", To: "m"}})
	assert.Equal(t, []string{"id", "m"}, renamed.ListFieldNames())
	assert.Equal(t, map[string]schema.Column{"m": {Comment: "c"}}, renamed.Columns)
	assert.Empty(t, renamed.ListBatchMismatches(earlier.Table.Schema))
	assert.Equal(t, []string{"id", "n"}, earlier.ListFieldNames())
}

func TestFlattenNestedExpandsListOfStructs(t *testing.T) {
	list := arrow.Field{Name: "x", Type: arrow.ListOf(arrow.StructOf(idField, nField))}
	d := mustDeclare(t, schema.Table{Schema: newSchema(idField, list), PrimaryKey: idKey, Mode: mode.Merge{Keep: []string{"x"}}})
	for elements, expected := range map[string][]string{
		"id Int64": {"x"},
		"id Int64, x Array(Int64), x.id Array(Int64)": {"x"},
		"id Int64, x.id Array(Int64)":                 {"x.id", "x.n"},
	} {
		columns := parseDefinition(t, elements).Columns
		flattened := d.FlattenNested(columns)
		assert.Equal(t, expected, flattened.ListFieldNames()[1:], elements)
		assert.Equal(t, expected, flattened.Traits.KeptFields, elements)
		assert.Equal(t, "x", flattened.Fields[1].SourceName())
		assert.Same(t, flattened, flattened.FlattenNested(columns))
	}
}
