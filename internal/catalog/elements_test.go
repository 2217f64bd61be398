package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
)

func TestTableRowExpressions(t *testing.T) {
	table := ddl.Table{
		DefinitionSQL: "(`id` Int64, `TTL` Date, `note` String COMMENT 'no TTL here' TTL at + toIntervalDay(1), " +
			"INDEX low lower(note) TYPE set(0) GRANULARITY 1, INDEX bare id TYPE minmax GRANULARITY 1) ENGINE = MergeTree",
		Storage: ddl.Storage{
			PartitionBy: "toYYYYMM(at)", OrderBy: "(id, -id DESC)",
			TTL: "at + toIntervalDay(2) TO DISK 'cold', at + toIntervalDay(3) GROUP BY id, at SET v = sum(v), w = max(w)",
		},
	}
	require.Equal(t, []string{"toYYYYMM(at)", "-id", "at + toIntervalDay(2)", "at + toIntervalDay(3)", "at + toIntervalDay(1)", "lower(note)"}, table.ListRowExpressions())
	require.Equal(t, []string{"note"}, table.ListColumnsWithTTL())
}
