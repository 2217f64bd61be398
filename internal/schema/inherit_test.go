package schema_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

func TestInheritCompletesDeclaration(t *testing.T) {
	const elements = "id Int64, twice Int64 MATERIALIZED id * 2, n Int64, old Int8, copy Int8 ALIAS old, INDEX i n TYPE minmax, INDEX j old TYPE minmax"
	const inherited = "(id Int64, twice Int64 MATERIALIZED id * 2, n Int64, INDEX i n TYPE minmax) ENGINE = MergeTree PARTITION BY id % 2"
	live := parseTable(t, elements, "MergeTree PARTITION BY id % 2 ORDER BY id SETTINGS index_granularity = 8192, storage_policy = 'p'")
	for _, c := range []struct {
		layout       schema.Layout
		expected     string
		warningCount int
	}{
		{schema.Layout{}, inherited + " ORDER BY id", 3},
		{schema.Layout{OrderBy: []string{"n"}}, inherited + " ORDER BY n", 4},
		{schema.Layout{DropUndeclared: true}, "(id Int64, n Nullable(Int64)) ENGINE = MergeTree ORDER BY tuple()", 7},
	} {
		declared := mustDeclare(t, schema.Table{Mode: mode.Replace{}, Layout: c.layout})
		d, err := declared.InheritDefinition(live, declared.Storage, false)
		require.NoError(t, err)
		assert.Equal(t, c.expected+" SETTINGS storage_policy = 'p'", strings.ReplaceAll(ddl.FormatDefinition(d.NewColumns(), d.Storage, d.InheritedExtras()), "`", ""))
		assert.Len(t, d.ListDefinitionLostWarnings(live), c.warningCount)
	}
}

func TestInheritFailsIfTTLReadsDroppedColumn(t *testing.T) {
	d := mustDeclare(t, schema.Table{Mode: mode.Replace{}})
	_, err := d.InheritDefinition(parseTable(t, "id Int64, day Date", sortedByID+" TTL day"), d.Storage, false)
	assert.ErrorIs(t, err, report.ErrSchemaMismatch)
	assert.ErrorContains(t, err, `reads column "day"`)
}

func TestCheckInheritanceCurrentDetectsNewIndex(t *testing.T) {
	declared, live := mustDeclare(t, schema.Table{Mode: mode.Replace{}}), parseTable(t, "id Int64", sortedByID)
	d, err := declared.InheritDefinition(live, declared.Storage, false)
	require.NoError(t, err)
	assert.NoError(t, d.CheckInheritanceCurrent(live))
	assert.ErrorIs(t, d.CheckInheritanceCurrent(parseTable(t, "id Int64, INDEX i id TYPE minmax", sortedByID)), report.ErrConflict)
}
