package rewrite

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/sqltext"
)

func TestClassifyPartsByStrategy(t *testing.T) {
	deletions := partDeletions{
		parts: []catalog.Part{
			{Name: "old", Partition: "1", RowCount: 100, IsWide: true},
			{Name: "few", Partition: "1", RowCount: 100, IsWide: true},
			{Name: "between", Partition: "1", RowCount: 100, IsWide: true},
			{Name: "many", Partition: "1", RowCount: 100, IsWide: true},
			{Name: "premasked", Partition: "1", RowCount: 100, IsWide: true},
			{Name: "small", Partition: "1", RowCount: 100},
			{Name: "elsewhere", Partition: "2", RowCount: 100, IsWide: true},
		},
		deletedByPart: map[string]int64{"few": 25, "many": 26, "premasked": 1, "small": 1},
		maskedByPart:  map[string]int64{"premasked": 25, "old": 90},
	}
	joinNames := func(parts []catalog.Part) string {
		return sqltext.JoinFunc(parts, func(p catalog.Part) string { return p.Name })
	}
	for strategy, expected := range map[deleteStrategy][2]string{
		copyParts:      {"few, many, premasked, small", ""},
		maskParts:      {"many, premasked, small", "few"},
		copyLaterParts: {"few, between, many, premasked, small", ""},
		copyPartitions: {"old, few, between, many, premasked, small", ""},
	} {
		dropped, masked := deletions.classifyParts(strategy)
		require.Equal(t, expected, [2]string{joinNames(dropped), joinNames(masked)})
	}
}
