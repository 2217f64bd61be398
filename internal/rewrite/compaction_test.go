package rewrite

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/catalog"
)

func TestSelectPartsToCompact(t *testing.T) {
	for name, c := range map[string]struct {
		strategy            deleteStrategy
		rowCounts, expected []int64 // oldest first; the last part has a deleted row
	}{
		"too few small parts":       {copyParts, []int64{9e6, 10, 10, 10, 5}, nil},
		"large parts":               {copyParts, []int64{1e6, 1e6, 1e6, 1e6, 1e6, 5}, nil},
		"enough small parts":        {copyParts, []int64{10, 9e6, 12, 11, 13, 5}, []int64{10, 11, 12, 13}},
		"not an earlier compaction": {copyParts, []int64{9000, 10, 10, 10, 5}, []int64{10, 10, 10}},
		"within the bound":          {copyParts, []int64{50_000, 50_000, 50_000, 50_000, 5}, []int64{50_000, 50_000}},
		"only the latest":           {copyLaterParts, []int64{1, 9e6, 13, 12, 11, 10, 5}, []int64{10, 11, 12, 13}},
		"behind a large part":       {copyLaterParts, []int64{10, 10, 10, 10, 9e6, 5}, nil},
	} {
		deletions := partDeletions{deletedByPart: map[string]int64{strconv.Itoa(len(c.rowCounts) - 1): 1}}
		for i, rowCount := range c.rowCounts {
			deletions.parts = append(deletions.parts, catalog.Part{Name: strconv.Itoa(i), Partition: "affected", RowCount: rowCount})
		}
		for i := range 2 * minPartsToCompact {
			deletions.parts = append(deletions.parts, catalog.Part{Name: "other" + strconv.Itoa(i), Partition: "untouched", RowCount: 1})
		}
		dropped, _ := deletions.classifyParts(c.strategy)
		var actual []int64
		for _, p := range deletions.selectPartsToCompact(dropped, c.strategy) {
			actual = append(actual, p.RowCount)
		}
		require.Equal(t, c.expected, actual, name)
	}
}
