package mode

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/schema"
)

func newTableWithList(list arrow.DataType) schema.Table {
	return schema.Table{Name: "t", Mode: Merge{Unchanged: "same"}, PrimaryKey: []string{"id"}, Schema: arrow.NewSchema([]arrow.Field{
		{Name: "same", Type: list}, {Name: "id", Type: arrow.PrimitiveTypes.Int8},
	}, nil)}
}

func TestMergeUnchangedInvalidField(t *testing.T) {
	text := arrow.BinaryTypes.String
	for _, c := range []struct {
		problem string
		change  func(*schema.Table)
	}{
		{"not a field of the schema", func(t *schema.Table) { t.Mode = Merge{Unchanged: "other"} }},
		{"a field of its own", func(t *schema.Table) { t.PrimaryKey = []string{"same"} }},
		{"a field of its own", func(t *schema.Table) { t.Mode = Merge{Unchanged: "same", Keep: []string{"same"}} }},
		{"must be a list of text", func(t *schema.Table) { *t = newTableWithList(text) }},
		{"must be a list of text", func(t *schema.Table) { *t = newTableWithList(arrow.ListOf(arrow.BinaryTypes.Binary)) }},
		{"must be a list of text", func(t *schema.Table) { *t = newTableWithList(arrow.MapOf(text, text)) }},
		{"is not stored", func(t *schema.Table) { t.Layout.PartitionBy = "length(same)" }},
		{"is not stored", func(t *schema.Table) { t.Columns = map[string]schema.Column{"same": {Codec: "ZSTD"}} }},
	} {
		table := newTableWithList(arrow.ListOf(text))
		c.change(&table)
		_, err := schema.Declare(table)
		require.ErrorContains(t, err, c.problem)
	}
}

func TestMergeUnchangedIsNotAColumn(t *testing.T) {
	table := newTableWithList(arrow.LargeListOf(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.StringView}))
	d, err := schema.Declare(table)
	require.NoError(t, err)
	require.Equal(t, []string{"id"}, d.ListFieldNames())
	require.Empty(t, d.ListBatchMismatches(table.Schema))
	require.Equal(t, `the batch lacks the list "same"; add it, or declare it nullable`, d.ListBatchMismatches(d.Schema)[0])
}
