package migrate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
)

func TestBuildDDLCreatesOrAltersTable(t *testing.T) {
	const window, columns = "non_replicated_deduplication_window = 10000", "(id Int64, n Nullable(Int64))"
	live := parseTable(t, "id Int64", sortedByID)
	stage, change := live.Name.WithName("stage"), ddl.ColumnChange{Add: ddl.Columns{parseColumn(t, "Int8")}}
	for _, c := range []struct {
		diff     Difference
		table    sqltext.TableName
		expected string
	}{
		{Difference{}, live.Name, ""},
		{Difference{Change: change}, live.Name, "ADD COLUMN n Int8"},
		{Difference{addsWindow: true}, live.Name, "MODIFY SETTING " + window},
		{Difference{isNewTable: true}, live.Name, "CREATE TABLE d.t " + columns + " ENGINE = MergeTree ORDER BY id SETTINGS " + window},
		{Difference{isNewTable: true, Replication: topology.ReplicatedDatabase}, stage, "CREATE TABLE d.stage " + columns +
			" ENGINE = ReplicatedMergeTree ORDER BY id SETTINGS assign_part_uuids = 1, " + window + ", replicated_deduplication_window = 10000"},
		{Difference{Change: change}, stage, "CREATE TABLE d.stage AS d.t; ALTER TABLE d.stage MODIFY SETTING " + window + "; ALTER TABLE d.stage ADD COLUMN n Int8"},
		{Difference{Streamed: true}, stage, "CREATE TABLE d.stage (id Int64) ENGINE = MergeTree ORDER BY id; ALTER TABLE d.stage MODIFY SETTING " + window},
	} {
		c.diff.Declaration, c.diff.Live = mustDeclare(t, schema.Table{PrimaryKey: idKey}), live
		assert.Equal(t, c.expected, formatStatements(c.diff.BuildDDL(c.table)))
	}
}
