package schema_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

var renameOldToN = map[string]schema.Column{"n": {RenamedFrom: "old"}}

func TestPlanColumnChangeAltersColumns(t *testing.T) {
	for _, c := range []struct {
		table          schema.Table
		live, expected string
	}{
		{schema.Table{}, "id Int64", "ADD COLUMN n Nullable(Int64)"},
		{schema.Table{}, "id Int64, n Int8, old Nullable(String)", ""},
		{schema.Table{Columns: map[string]schema.Column{"n": {Default: "1", NotNull: true}}}, "id Int64", "ADD COLUMN n Int64 DEFAULT 1"},
		{schema.Table{OnChange: schema.SyncColumns}, "id Int64, n Int8, old String", "MODIFY COLUMN n Int64, DROP COLUMN old"},
		{schema.Table{OnChange: schema.WidenColumns}, "id Int64, n Int8, old String", "MODIFY COLUMN n Int64, MODIFY COLUMN old Nullable(String)"},
		{schema.Table{OnChange: schema.WidenColumns}, "id Float32, n Float32", "MODIFY COLUMN n Float64"},
		{schema.Table{OnChange: schema.IgnoreChanges}, "id Int64", ""},
		{schema.Table{Columns: renameOldToN}, "id Int64, old Int64", "RENAME COLUMN old TO n"},
		{schema.Table{Columns: renameOldToN}, "id Int64, n Int64", ""},
	} {
		change, err := schema.PlanColumnChange(mustDeclare(t, c.table), parseDefinition(t, c.live), convert.Policy{})
		assert.NoError(t, err, c.live)
		assert.Equal(t, c.expected, formatChange(change), c.live)
	}
}

func TestPlanColumnChangeReportsMismatch(t *testing.T) {
	for _, c := range []struct {
		table          schema.Table
		live, expected string
	}{
		{schema.Table{}, "id Int64, n Int64, old String", "has no default and is not Nullable"},
		{schema.Table{}, "id Int64, N Int64", "only in letter case"},
		{schema.Table{}, "id Int64, n Int64 MATERIALIZED 1", "choose IgnoreChanges"},
		{schema.Table{}, "id Int64, n.a Array(Int8)", `cannot add column "n" beside "n.a"`},
		{schema.Table{Unmanaged: true}, "id Int64", "never altered"},
		{schema.Table{OnChange: schema.SyncColumns}, "id Int32, n Int64", "cannot change a key column"},
		{schema.Table{OnChange: schema.FailOnChange}, "id Int64, n Int8", "does not hold every"},
		{schema.Table{Columns: renameOldToN}, "id Int64, n Int64, old Nullable(Int64)", "the table has both"},
		{schema.Table{Columns: renameOldToN}, "id Int64, old.a Array(Int8)", "cannot rename a flattened Nested column"},
		{schema.Table{Columns: renameOldToN, OnChange: schema.IgnoreChanges}, "id Int64, old Int64", "may not alter"},
		{schema.Table{Schema: newSchema(nField), Columns: map[string]schema.Column{"n": {RenamedFrom: "id"}}}, "id Int64", "cannot rename a key"},
	} {
		_, err := schema.PlanColumnChange(mustDeclare(t, c.table), parseDefinition(t, c.live), convert.Policy{})
		assert.ErrorIs(t, err, report.ErrSchemaMismatch, c.live)
		assert.ErrorContains(t, err, c.expected)
	}
}

func TestRebaseOntoLiveAfterConcurrentAlter(t *testing.T) {
	declarations := []*schema.Declaration{mustDeclare(t, schema.Table{})}
	initial, staged := parseDefinition(t, "id Int64").Columns, parseDefinition(t, "id Int64, n Nullable(Int64)").Columns
	for current, expected := range map[string]string{
		"id Int64":                     "ADD COLUMN n Nullable(Int64)",
		"id Int64, n Nullable(Int128)": "",
		"id Int64, n Int8":             "MODIFY COLUMN n Nullable(Int64)",
	} {
		change, err := schema.RebaseOntoLive(declarations, initial, staged, parseDefinition(t, current))
		assert.NoError(t, err, current)
		assert.Equal(t, expected, formatChange(change), current)
	}
	for _, current := range []string{"id Int64, n String", "id Int64, N Int64", "id Int64, n Nullable(Int64), x Int8"} {
		_, err := schema.RebaseOntoLive(declarations, initial, staged, parseDefinition(t, current))
		assert.ErrorIs(t, err, report.ErrConflict, current)
	}
}

func TestNullableColumnChecksPolicyAndDependents(t *testing.T) {
	for _, c := range []struct {
		onChange                         schema.OnChange
		elements, storage, expectedError string
	}{
		{schema.AddColumns, "id Int64, n Int8, m Int8 MATERIALIZED ifNull(n, 0)", sortedByID, ""},
		{schema.AddColumns, "id Int64, n Int8, m Int8 MATERIALIZED n", sortedByID, `"m" is computed from it`},
		{schema.AddColumns, "id Int64, n Int8", "MergeTree ORDER BY (id, n)", "a key column cannot be made Nullable"},
		{schema.FailOnChange, "id Int64, n Int8", sortedByID, report.ErrSchemaMismatch.Error()},
		{schema.IgnoreChanges, "id Int64, n Int8", sortedByID, "may not alter"},
	} {
		d := mustDeclare(t, schema.Table{OnChange: c.onChange})
		column, err := d.PlanNullableColumn(d.Fields[1], schema.NewTableDefinition(parseTable(t, c.elements, c.storage)))
		if c.expectedError != "" {
			assert.ErrorContains(t, err, c.expectedError)
		} else if assert.NoError(t, err) {
			assert.Equal(t, "Nullable(Int8)", column.Type.String())
		}
	}
}
