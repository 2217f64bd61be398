package migrate

import (
	"cmp"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/topology"
)

func TestBuildShardingKeyFollowsLayout(t *testing.T) {
	fields := newSchema(idField, nField, arrow.Field{Name: "f", Type: arrow.PrimitiveTypes.Float64})
	for _, c := range []struct {
		primaryKey              []string
		layout                  schema.Layout
		expected, expectedError string
	}{
		{nil, schema.Layout{}, roundRobinKey, ""},
		{idKey, schema.Layout{}, "cityHash64(`id`)", ""},
		{nil, schema.Layout{ShardBy: "id"}, "`id`", ""},
		{nil, schema.Layout{ShardBy: "f"}, "cityHash64(`f` + 0)", ""},
		{nil, schema.Layout{Engine: "SummingMergeTree", OrderBy: []string{"id DESC", "n"}}, "cityHash64(id, `n`)", ""},
		{idKey, schema.Layout{Engine: "SummingMergeTree", OrderBy: []string{"n", "id"}}, "cityHash64(`id`)", ""},
		{idKey, schema.Layout{Engine: "SummingMergeTree", OrderBy: []string{"n"}}, "", "no sharding key suits both"},
	} {
		key, err := buildShardingKey(mustDeclare(t, schema.Table{Schema: fields, PrimaryKey: c.primaryKey, Layout: c.layout}))
		assertError(t, err, c.expectedError)
		assert.Equal(t, c.expected, key)
	}
}

func TestChooseShardingPrefersExistingRoute(t *testing.T) {
	const declaredKey = "cityHash64(id)"
	servers, merge := &topology.Topology{Cluster: "c", ShardWeights: "1,1"}, schema.Table{Mode: mode.Merge{}, PrimaryKey: idKey}
	for _, c := range []struct {
		table                      schema.Table
		liveKeys                   []string
		liveWeights                string
		expectedKey, expectedError string
		warningCount               int
	}{
		{expectedKey: declaredKey},
		{liveKeys: []string{"n", "n"}, expectedKey: "n"},
		{liveKeys: []string{"n", "id"}, expectedKey: "n", expectedError: "[n] on one node and [id] on another"},
		{table: schema.Table{Layout: schema.Layout{ShardBy: "id"}}, liveKeys: []string{"n"}, expectedKey: "n", warningCount: 1},
		{table: schema.Table{FullRefresh: true}, liveKeys: []string{"id"}, expectedKey: "id"},
		{table: schema.Table{FullRefresh: true}, liveKeys: []string{"old"}, expectedKey: declaredKey},
		{table: merge, liveKeys: []string{"n"}, expectedKey: "n", expectedError: "PrimaryKey"},
		{table: merge, liveKeys: []string{"id"}, liveWeights: "1,2", expectedKey: "id", expectedError: "shard weights [1,2]"},
	} {
		var distributed []ddl.Table
		for _, key := range c.liveKeys {
			table := parseTable(t, "id Int64, n Int64, old Int64", "Distributed('c', 'd', 't_local', "+key+")")
			table.Comment = servers.NewRoute("t", key).WithWeights(cmp.Or(c.liveWeights, servers.ShardWeights)).Comment
			distributed = append(distributed, table)
		}
		s, err := chooseSharding(servers, Request{Declaration: mustDeclare(t, c.table)}, servers.NewRoute("t", declaredKey), distributed)
		assertError(t, err, c.expectedError)
		assert.Equal(t, c.expectedKey, s.Route.Key())
		assert.Equal(t, c.expectedKey == declaredKey, s.isDeclaredRoute)
		assert.Len(t, s.warnings, c.warningCount)
	}
}

func TestRetryUnsafeReasonFindsVolatileKey(t *testing.T) {
	d, columns := mustDeclare(t, schema.Table{}), parseTable(t, "id Int64, n Int64 DEFAULT rand(), r Int64 DEFAULT rand()", sortedByID).Columns
	for key, isUnsafe := range map[string]bool{"id": false, "n": false, roundRobinKey: false, "r": true, "rand()": true} {
		s := Sharding{Route: new(topology.Topology).NewRoute("t", key)}
		assert.Equal(t, isUnsafe, s.ExplainUnsafeRetry(d, columns) != "", key)
	}
}
