package run

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/convert"
)

func TestRestoreRowIndexesInWholeBatch(t *testing.T) {
	values := []convert.InvalidValue{{Row: 0}, {Row: 2}, {Row: 3}} // the indexes refer to the rows 2, 3, 5, 6 and 7
	require.Equal(t, []int{0, 1, 2, 4, 5, 6, 8}, restoreRowIndexes(values, []int{0, 1, 4, 8}))
	require.Equal(t, []convert.InvalidValue{{Row: 2}, {Row: 5}, {Row: 6}}, values)
}
