//go:build replicas

package failover_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func createOnEachNode(c *replicaset.Cluster, table string) {
	for _, n := range c.Nodes {
		n.Run("CREATE TABLE " + table + tableColumns + " ENGINE = ReplicatedMergeTree('/tables/{database}/" + table + "', '{replica}') ORDER BY id")
	}
}

func TestWithClusterWritesExistingReplicatedTable(t *testing.T) {
	t.Parallel()
	forEachProtocol(t, func(t *testing.T, protocol string) {
		c := replicaset.Start(t, replicaset.ReplicatedTables)
		createOnEachNode(c, "events")
		e := NewEnv(t, c.Nodes[1].Database, protocol, c.SinkOptions()...)
		e.Load(newTable("events", chsink.Append{}), `[{"id":1,"n":1}]`)
		e.Load(newTable("events", chsink.Append{Atomic: true}), `[{"id":2,"n":1},{"id":3,"n":1}]`)
		e.Load(newTable("events", chsink.Merge{}), `[{"id":2,"n":2}]`)
		_, err := e.Sink.Delete(e.Context(), "events", "id = ?", 3)
		require.NoError(t, err)
		expectOnAllNodes(t, c, "events", "1|1", "2|2")

		highest, _, err := chsink.Cursor[int64](e.Context(), e.Sink, "events", "id")
		require.NoError(t, err)
		require.EqualValues(t, 2, highest)
		_, err = e.Sink.Materialize(e.Context(), chsink.Table{Name: "doubled", Mode: chsink.Replace{}}, "SELECT id, n * 2 AS n FROM events")
		require.NoError(t, err)
		require.NoError(t, e.Sink.Clone(e.Context(), "doubled", "copy"))
		expectOnAllNodes(t, c, "copy", "1|2", "2|4")
		for _, n := range c.Nodes {
			require.Equal(t, []string{"copy", "doubled", "events"}, listTables(n))
		}
	})
}

func TestWithClusterKeepsDistributedLayout(t *testing.T) {
	t.Parallel()
	forEachProtocol(t, func(t *testing.T, protocol string) {
		c := replicaset.Start(t, replicaset.ReplicatedTables)
		// The DSN's replica is new, and has neither table.
		c.Nodes[0].Run("CREATE TABLE t_local"+tableColumns+" ENGINE = ReplicatedMergeTree('/tables/"+c.Database+"/t', '{replica}') ORDER BY id",
			"CREATE TABLE t AS t_local ENGINE = Distributed('"+c.Name+"', '"+c.Database+"', 't_local', cityHash64(id)) COMMENT 'chsink 1: shard weights 1'")
		e := NewEnv(t, c.Nodes[1].Database, protocol, c.SinkOptions()...)
		e.Load(newTable("t", chsink.Append{}), `[{"id":1,"n":1},{"id":2,"n":1}]`)
		e.Load(newTable("t", chsink.Merge{}), `[{"id":2,"n":2}]`)
		expectOnAllNodes(t, c, "t_local", "1|1", "2|2")
		for _, n := range c.Nodes {
			require.Equal(t, []string{"t", "t_local"}, listTables(n))
		}
	})
}

func TestWarnNotReplicated(t *testing.T) {
	t.Parallel()
	forEachProtocol(t, func(t *testing.T, protocol string) {
		c := replicaset.Start(t, replicaset.ReplicatedTables)
		e := NewEnv(t, c.Nodes[0].Database, protocol)
		for name, mode := range map[string]chsink.Mode{"direct": chsink.Append{}, "staged": chsink.Merge{}} {
			warnings := e.Load(newTable(name, mode), `[{"id":1,"n":1}]`).Warnings
			require.Contains(t, JoinMessages(warnings, chsink.WarnNotReplicated), "WithCluster")
			require.Empty(t, e.Load(newTable(name, mode), `[{"id":2,"n":1}]`).Warnings)
		}
	})
}
