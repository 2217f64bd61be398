package migrate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
)

func TestPlanRepairsCompletesPartialChange(t *testing.T) {
	servers := &topology.Topology{Nodes: []topology.Node{{Index: 0}, {Index: 1}}}
	rename := ddl.ColumnChange{Rename: ddl.Renames{{From: "old", To: "n"}}}
	for _, c := range []struct {
		onChange                schema.OnChange
		second, storage         string // the second node's table; the first has "id Int64, n Nullable(Int64)"
		change                  ddl.ColumnChange
		expected, expectedError string
	}{
		{second: "id Int64, n Nullable(Int64)"},
		{second: "", expected: "CREATE TABLE d.t (id Int64, n Nullable(Int64)) ENGINE = " + sortedByID},
		{second: "id Int64", expected: "ADD COLUMN n Nullable(Int64)"},
		{second: "id Int64, n Int8", expected: "UPDATE n = n WHERE 1; MODIFY COLUMN n Nullable(Int64)"},
		{second: "id Int64, old Nullable(Int64)", change: rename, expected: "RENAME COLUMN old TO n"},
		{second: "id Int64", onChange: schema.FailOnChange, expectedError: `lacks column "n"`},
		{second: "id Int32, n Nullable(Int64)", expectedError: "one type on all nodes"},
		{second: "id Int64", storage: "Replacing", expectedError: "ReplacingMergeTree on another"},
	} {
		r := Request{Declaration: mustDeclare(t, schema.Table{OnChange: c.onChange})}
		second := parseTable(t, c.second, c.storage+sortedByID)
		second.Exists = c.second != ""
		repairs, err := planRepairs(servers, []Difference{
			{Request: r, Live: parseTable(t, "id Int64, n Nullable(Int64)", sortedByID)}, {Request: r, Live: second, Change: c.change},
		})
		if assertError(t, err, c.expectedError); err == nil {
			assert.Empty(t, repairs[0])
			assert.Equal(t, c.expected, formatStatements(repairs[1]))
		}
	}
}
