package insert

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBlockRowLimitGrowsWithRowCount(t *testing.T) {
	for sentRows, expected := range map[int64]int{0: 500_000, 1_000_000: 500_000, 3_000_000: 1_500_000, 1 << 40: 2_000_000} {
		require.Equal(t, expected, (&blockCounts{rowCount: sentRows}).computeBlockRowLimit(), "after %d rows", sentRows)
	}
}
