package migrate

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

func TestListKeyFormatsDependsOnUnitAndScale(t *testing.T) {
	for _, c := range []struct {
		fieldType            arrow.DataType
		columnType, expected string
	}{
		{arrow.PrimitiveTypes.Int64, "Int64", ""},
		{arrow.BinaryTypes.String, "String", ""},
		{arrow.PrimitiveTypes.Int64, "String", "5"},
		{&arrow.Decimal128Type{Precision: 9, Scale: 2}, "String", "5.00"},
		{arrow.FixedWidthTypes.Date32, "String", "2026-03-04"},
		{arrow.FixedWidthTypes.Time32ms, "String", "12:00:00.000"},
		{arrow.FixedWidthTypes.Timestamp_us, "String", "2026-03-04 12:00:00.000000Z"},
		{arrow.FixedWidthTypes.Duration_ms, "Int64", "5000"},
		{arrow.ListOf(arrow.PrimitiveTypes.Int8), "Array(String)", "5"},
		{arrow.StructOf(idField, nField), "Tuple(Int64,String)", "5"},
	} {
		d := mustDeclare(t, schema.Table{Mode: mode.Merge{}, PrimaryKey: []string{"n"}})
		formats := ListKeyFormats(d, newSchema(arrow.Field{Name: "n", Type: c.fieldType}), schema.TableDefinition{Columns: ddl.Columns{parseColumn(t, c.columnType)}})
		assert.Equal(t, c.expected, sqltext.JoinFunc(formats, func(k KeyFormat) string { return k.Example }), c.fieldType)
		for _, format := range formats {
			assert.Regexp(t, format.pattern, format.Example)
			assert.Regexp(t, format.familyPattern, format.Example)
		}
	}
}

func TestKeyFormatTrackerAddFailsOnSecondFormat(t *testing.T) {
	d := mustDeclare(t, schema.Table{Mode: mode.Merge{}, PrimaryKey: []string{"n"}})
	table := schema.TableDefinition{Columns: ddl.Columns{parseColumn(t, "String")}}
	tracker := NewKeyFormatTracker(Inspector{Topology: &topology.Topology{}}, d, table)
	require.NoError(t, tracker.AddFormats(t.Context(), d, ListKeyFormats(d, d.Schema, table)))
	decimals := newSchema(arrow.Field{Name: "n", Type: &arrow.Decimal128Type{Precision: 9, Scale: 2}})
	assert.ErrorContains(t, tracker.AddFormats(t.Context(), d, ListKeyFormats(d, decimals, table)), `the run has written keys like "5"`)
}
