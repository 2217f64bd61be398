package ddl

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWithoutFencesKeepsOtherConstraints(t *testing.T) {
	const start, end = "(`id` Int64, CONSTRAINT positive CHECK id > 0", ") ENGINE = MergeTree ORDER BY id"
	table := Table{DefinitionSQL: start + ", CONSTRAINT __chsink_fence_a_1 CHECK has(['1', '2'], partitionID(id))" + end}.WithoutFences()
	require.Equal(t, start+end, table.DefinitionSQL)
	require.Equal(t, []string{"__chsink_fence_a_1"}, table.Fences)
}
