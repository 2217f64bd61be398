package schema_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/schema"
)

func TestListProbesCoversTTLAndConstraints(t *testing.T) {
	fields := newSchema(idField, nField, arrow.Field{Name: "v", Type: arrow.PrimitiveTypes.Uint64}, arrow.Field{Name: "gone", Type: arrow.FixedWidthTypes.Boolean})
	d := mustDeclare(t, schema.Table{Schema: fields, PrimaryKey: idKey, Mode: mode.Upsert{Version: "v", Deleted: "gone"}})
	for _, c := range []struct {
		elements, ttl, expectedSQL string
		expectedColumns            []string
		hasError                   bool
	}{
		{ttl: "toDate(n) TO DISK 'cold'"},
		{elements: ", CONSTRAINT c CHECK n > id"},
		{elements: ", CONSTRAINT c CHECK (n > 0) AND (id > 0)", expectedSQL: "ifNull(n > 0, 0)", expectedColumns: []string{"n"}},
		{ttl: "toDate(n)", expectedSQL: "NOT ifNull(toDateTime64(toDate(n), 0) <= now(), 0)", expectedColumns: []string{"n"}},
		{elements: ", day Date DEFAULT toDate(n)", ttl: "day", expectedSQL: "CAST(toDate(n), 'Date') AS `day`", expectedColumns: []string{"n"}},
		{ttl: "toDate(v) WHERE gone", expectedSQL: "ifNull(0 OR NOT ifNull(gone, 0), 0)"},
		{elements: ", day Date", ttl: "day", expectedSQL: "defaultValueOfTypeName('Date')", hasError: true},
	} {
		live := parseTable(t, "id Int64, n Int64, v UInt64, gone Bool"+c.elements, "ReplacingMergeTree(v, gone) ORDER BY id")
		live.Storage.TTL = c.ttl
		tombstone, isStored := schema.NewTombstone(d, schema.NewTableDefinition(live))
		require.True(t, isStored)
		probes := tombstone.ListProbes()
		if c.expectedSQL == "" {
			assert.Empty(t, probes, c)
			continue
		}
		require.Len(t, probes, 1, c)
		var columns []string
		for _, required := range probes[0].Required {
			columns = append(columns, required.Columns...)
		}
		assert.Equal(t, c.expectedColumns, columns, c)
		assert.Equal(t, c.hasError, probes[0].Err != nil, c)
		assert.Equal(t, c.ttl != "", probes[0].IsStrict, c)
		assert.Contains(t, tombstone.BuildProbeQuery(probes), c.expectedSQL)
	}
}
