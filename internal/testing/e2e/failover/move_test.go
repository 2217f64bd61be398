//go:build replicas

package failover_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func commitRows(e *Env, stream *chsink.Stream, position, rows string) error {
	table := newTable("streamed", chsink.Append{})
	if err := stream.Write(e.Context(), table.Name, e.NewBatch(table.Schema, rows)); err != nil {
		return err
	}
	_, err := stream.Commit(e.Context(), position)
	return err
}

func openStream(e *Env) *chsink.Stream {
	e.Helper()
	stream, err := e.Sink.Stream(e.Context(), "s", newTable("streamed", chsink.Append{}))
	require.NoError(e, err)
	e.Cleanup(func() { _ = stream.Close() })
	return stream
}

func TestRunsMoveToHealthyReplica(t *testing.T) {
	t.Parallel()
	servers := replicaset.NewServers(t, replicaset.Config{DatabaseSettings: "logs_to_keep = 30"})

	// The balancer prefers the first replica, as does the DSN with both hosts.
	for name, connect := range map[string]func(*testing.T, *replicaset.Cluster) *chtest.Database{
		"hosts": func(t *testing.T, c *replicaset.Cluster) *chtest.Database { return joinHosts(t, c.Nodes...) },
		"balancer": func(_ *testing.T, c *replicaset.Cluster) *chtest.Database {
			return c.NewBalancer(replicaset.LeastConnections)
		},
	} {
		t.Run("lost Keeper/"+name, func(t *testing.T) {
			forEachProtocol(t, func(t *testing.T, protocol string) {
				c := servers.CreateDatabase(t, replicaset.ReplicatedDatabase)
				e := NewEnv(t, connect(t, c), protocol)
				stream := openStream(e)
				require.NoError(t, commitRows(e, stream, "1", `[{"id":1,"n":1}]`))
				_, _, err := chsink.Cursor[int64](t.Context(), e.Sink, "appended", "id") // its run must then store a record
				require.NoError(t, err)
				c.Sync()
				c.Nodes[0].DisconnectZooKeeper()
				defer c.Nodes[0].ReconnectZooKeeper()
				require.NoError(t, commitRows(e, stream, "2", `[{"id":2,"n":1}]`))
				require.NoError(t, stream.Close())
				e.Load(newTable("replaced", chsink.Replace{}), `[{"id":1,"n":1}]`)
				e.Load(newTable("appended", chsink.Append{}), `[{"id":1,"n":1}]`)
				c.Nodes[0].ReconnectZooKeeper()
				expectOnAllNodes(t, c, "streamed", "1|1", "2|1")
				expectOnAllNodes(t, c, "replaced", "1|1")
				expectOnAllNodes(t, c, "appended", "1|1")
			})
		})
	}

	t.Run("direct run in an Atomic database", func(t *testing.T) {
		forEachProtocol(t, func(t *testing.T, protocol string) {
			c := servers.CreateDatabase(t, replicaset.ReplicatedTables)
			e := NewEnv(t, c.Nodes[0].Database, protocol, c.SinkOptions()...)
			table := newTable("t", chsink.Append{})
			e.Load(table, `[{"id":1,"n":1}]`)
			c.Nodes[0].DisconnectZooKeeper()
			defer c.Nodes[0].ReconnectZooKeeper()
			table.Schema = NewSchema(append(table.Schema.Fields(), NullableField("added", arrow.PrimitiveTypes.Int64))...)
			e.Load(table, `[{"id":2,"n":1,"added":1}]`)
			c.Nodes[0].ReconnectZooKeeper()
			expectOnAllNodes(t, c, "t", "1|1", "2|1")
		})
	})

	t.Run("killed replica", func(t *testing.T) {
		forEachProtocol(t, func(t *testing.T, protocol string) {
			c := servers.CreateDatabase(t, replicaset.ReplicatedDatabase)
			e := NewEnv(t, joinHosts(t, c.Nodes...), protocol)
			fenced := openStream(e)
			stream := openStream(e)
			require.NoError(t, commitRows(e, stream, "0", `[{"id":0,"n":1}]`))
			c.Sync()
			c.Nodes[0].Kill()
			c.Nodes[0].ExpireSession()
			require.ErrorIs(t, commitRows(e, fenced, "1", `[{"id":9,"n":9}]`), chsink.ErrConflict)
			for _, position := range []string{"1", "2", "3", "4"} { // these exceed logs_to_keep, so the replica rebuilds the database
				require.NoError(t, commitRows(e, stream, position, `[{"id":`+position+`,"n":1}]`))
			}
			require.NoError(t, stream.Close())
			c.Nodes[0].Restart()
			expectOnAllNodes(t, c, "streamed", "0|1", "1|1", "2|1", "3|1", "4|1")

			listStages := "SELECT count() FROM system.tables WHERE startsWith(database, '" + c.Database + "') AND startsWith(name, '__chsink_stage')"
			require.NotEqual(t, "0", c.Nodes[0].Run(listStages))
			require.NoError(t, fenced.Close())
			_, err := e.Sink.Sweep(t.Context())
			require.NoError(t, err)
			for _, n := range c.Nodes {
				require.Equal(t, "0", n.Run(listStages))
			}
		})
	})

	t.Run("lagging replica", func(t *testing.T) {
		c := servers.CreateDatabase(t, replicaset.ReplicatedDatabase)
		c.Nodes[0].HoldDDL()
		defer c.Nodes[0].ReleaseDDL()
		c.Nodes[1].Run("CREATE TABLE other (x UInt8) ENGINE = Memory SETTINGS distributed_ddl_task_timeout = 0")
		for i := range 55 { // a replica refuses DDL from a lag of 50 entries
			c.Nodes[1].Run(fmt.Sprintf("ALTER TABLE other MODIFY COMMENT '%d' SETTINGS distributed_ddl_task_timeout = 0", i))
		}
		e := NewEnv(t, joinHosts(t, c.Nodes...), "native")
		e = e.WithSink(e.OpenSink(WithParams(e.DSN, "distributed_ddl_task_timeout=0")))
		e.Declare(newTable("t", chsink.Replace{}), `[{"id":1,"n":1}]`)
		c.Nodes[0].ReleaseDDL()
		e.Commit()
		expectOnAllNodes(t, c, "t", "1|1")
	})
}
