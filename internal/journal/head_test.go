package journal

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
)

const (
	metadataJSON = `{"format":1,"name":"orders","cluster":"main","id":"J"}`
	epochJSON    = `{"epoch":7,"holder":"run"}`
)

func newJournalTable(metadata, version, epoch string) ddl.Table {
	return ddl.Table{Exists: true, Comment: metadata, Columns: ddl.Columns{{Name: "slot"}, {Name: "version_41", Comment: version}, {Name: "epoch_X", Comment: epoch}}}
}

func TestParseHeadReadsHolderOfCurrentEpoch(t *testing.T) {
	for version, expectedHolder := range map[string]string{
		`{"serial":9,"slot":1,"pending":true,"epoch":6,"holder":"earlier"}`: "run",
		`{"serial":9,"slot":1,"pending":true,"epoch":7,"holder":"next"}`:    "next",
	} {
		table := newJournalTable(metadataJSON, version, epochJSON)
		head, err := parseHead(table)
		require.NoError(t, err)
		require.Equal(t, Head{table, journalMetadata{1, "orders", "main", "J"}, epochRecord{Epoch: 7, Holder: expectedHolder}, rowPointer{9, 1, true}, "epoch_X", 41}, head)
	}
}

func TestParseHeadAcceptsMissingTable(t *testing.T) {
	head, err := parseHead(ddl.Table{})
	require.NoError(t, err)
	require.Zero(t, head)
}

func TestParseHeadFailsOnUnknownFormat(t *testing.T) {
	for name, table := range map[string]ddl.Table{
		"later format":       newJournalTable(`{"format":2}`, `{}`, epochJSON),
		"malformed metadata": newJournalTable(`text`, `{}`, epochJSON),
		"malformed version":  newJournalTable(metadataJSON, `text`, epochJSON),
		"malformed epoch":    newJournalTable(metadataJSON, `{}`, `text`),
		"no epoch column":    {Exists: true, Comment: metadataJSON},
	} {
		_, err := parseHead(table)
		require.ErrorContains(t, err, "upgrade chsink", name)
	}
}
