package lease

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/catalog"
)

func TestParseTableNameRequiresChecksum(t *testing.T) {
	name := formatTableName(stagePrefix, "0123456789abcdef", 1)
	prefix, runID, ok := parseTableName(name)
	require.Equal(t, []any{stagePrefix, "0123456789abcdef", true}, []any{prefix, runID, ok})
	for _, other := range []string{name + "0", name[:len(name)-1] + "0", StagePlaceholder, "orders"} {
		_, _, ok := parseTableName(other)
		require.False(t, ok, other)
	}
}

func TestRunTablesIsDeadByMarkerFormat(t *testing.T) {
	const lease = `{"format":1,"lease_seconds":90}`
	require.True(t, new(runTables).isDead(), "without a marker")
	for marker, expected := range map[catalog.TableEntry]bool{
		{Comment: lease, FirstColumn: aliveColumn, AgeSeconds: 90}:                                                        false,
		{Comment: lease, FirstColumn: aliveColumn, AgeSeconds: 91}:                                                        true,
		{Comment: lease, FirstColumn: sweptColumn}:                                                                        true,
		{Comment: `{"format":99}`, FirstColumn: aliveColumn, AgeSeconds: 1000}:                                            false,
		{Comment: `{"format":2,"lease_seconds":90}`, FirstColumn: aliveColumn, AgeSeconds: 91}:                            true,
		{Comment: `{"format":3,"lease_seconds":90}`, FirstColumn: aliveColumn, AgeSeconds: 1000, TimestampAgeSeconds: 90}: false,
		{Comment: `{"format":3,"lease_seconds":90}`, FirstColumn: aliveColumn, TimestampAgeSeconds: 91}:                   true,
		{Comment: "not JSON", FirstColumn: sweptColumn, AgeSeconds: 1000}:                                                 false,
	} {
		var run runTables
		run.setMarker(marker)
		require.Equal(t, expected, run.isDead(), marker)
	}
}

func TestContenderPrecedesByTicketThenRunID(t *testing.T) {
	inOrder := []contender{{runID: "z"}, {ticket: 1, runID: "a"}, {ticket: 1, runID: "b"}, {ticket: 2, runID: "a"}}
	for i := 1; i < len(inOrder); i++ {
		require.True(t, inOrder[i-1].precedes(inOrder[i]), i)
		require.False(t, inOrder[i].precedes(inOrder[i-1]), i)
	}
}
