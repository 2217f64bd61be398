package migrate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

func TestViewReadsColumnByNameOrWildcard(t *testing.T) {
	for query, expected := range map[string]bool{
		"SELECT n FROM t": true, "SELECT t.n FROM t": true, "SELECT * FROM t": true, "SELECT COLUMNS('x') FROM t": true,
		"SELECT id FROM t": false, "SELECT count(*) FROM t": false, "SELECT id * 2, 'n' FROM t": false,
	} {
		assert.Equal(t, expected, viewReadsColumn("(n Int8) AS "+query, "n"), query)
	}
}

func TestCheckViewsSeeChangeFailsForStagedCommit(t *testing.T) {
	atomic := mode.Append{Atomic: true}
	for _, c := range []struct {
		table                 schema.Table
		isStreamed, truncates bool
		expectedError         string
		warningCount          int
	}{
		{},
		{table: schema.Table{Mode: atomic}, expectedError: "set Table.BypassViews"},
		{table: schema.Table{Mode: atomic, BypassViews: true}, warningCount: 1},
		{table: schema.Table{Mode: atomic}, isStreamed: true},
		{table: schema.Table{Mode: atomic}, isStreamed: true, truncates: true, expectedError: "would miss this change"},
	} {
		r := Request{Declaration: mustDeclare(t, c.table), Streamed: c.isStreamed}
		warnings, err := r.CheckViewsTriggered([]sqltext.TableName{{Database: "d", Name: "v"}}, c.truncates)
		assertError(t, err, c.expectedError)
		assert.Len(t, warnings, c.warningCount)
	}
}

func TestCheckViewDeduplicationRequiresWindows(t *testing.T) {
	const withWindow = sortedByID + " SETTINGS non_replicated_deduplication_window = 9, replicated_deduplication_window = 9"
	appendTable, upsertTable := schema.Table{}, schema.Table{Mode: mode.Upsert{}, PrimaryKey: idKey}
	for _, c := range []struct {
		table                       schema.Table
		atLeastOnce                 bool
		live, target, expectedError string
	}{
		{appendTable, false, withWindow, withWindow, ""},
		{appendTable, false, withWindow, "Null", ""},
		{appendTable, false, withWindow, sortedByID, "`target` has a deduplication window"},
		{appendTable, false, sortedByID, withWindow, "`t` has a deduplication window"},
		{appendTable, false, withWindow, "Replicated" + withWindow, "cannot track"},
		{appendTable, true, sortedByID, sortedByID, ""},
		{upsertTable, false, "Replacing" + sortedByID, withWindow, ""},
	} {
		target := parseTable(t, "id Int64", c.target)
		target.Name.Name = "target"
		r := Request{Declaration: mustDeclare(t, c.table), AtLeastOnce: c.atLeastOnce}
		assertError(t, r.CheckViewDeduplication(topology.Unreplicated, parseTable(t, "id Int64", c.live), []ddl.Table{target}), c.expectedError)
	}
}
