//go:build replicas

package failover_test

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

// The grants that docs/grants.md requires for staged modes.
var (
	stagedGrants = []string{
		"SELECT, INSERT, CREATE TABLE, ALTER TABLE, DROP TABLE, SYSTEM SYNC REPLICA ON {database}.*",
		"TABLE ENGINE ON MergeTree", "TABLE ENGINE ON ReplicatedMergeTree", "TABLE ENGINE ON Memory",
		"SELECT ON system.parts", "SELECT ON system.mutations", "SELECT ON system.processes", "SELECT ON system.detached_parts",
		"SELECT ON system.clusters", "SELECT ON system.replication_queue", "READ ON REMOTE",
	}
	grantsBySetup = map[string][]string{
		string(replicaset.ReplicatedTables):   stagedGrants,
		string(replicaset.ShardedTables):      append(slices.Clip(stagedGrants), "TABLE ENGINE ON Distributed"),
		string(replicaset.ReplicatedDatabase): append(slices.Clip(stagedGrants), "SELECT ON system.replicas"),
	}
)

func TestDocumentedGrantsAndPassword(t *testing.T) {
	t.Parallel()
	servers := replicaset.NewServers(t, replicaset.Config{Shards: 2, Password: "secret", Grants: grantsBySetup})
	for _, setup := range replicaset.Setups {
		t.Run(string(setup), func(t *testing.T) {
			forEachProtocol(t, func(t *testing.T, protocol string) {
				c := servers.CreateDatabase(t, setup)
				options := c.SinkOptions()
				if setup == replicaset.ReplicatedDatabase && protocol == "http" { // these replicas share a host, so their HTTP ports are unknown
					options = append(options, chsink.WithCluster("first_shard"))
				}
				loadEachMode(NewEnv(t, c.AsUser(string(setup)).Nodes[0].Database, protocol, options...), c)
			})
		})
	}
}

func TestLoadBalancerPolicies(t *testing.T) {
	t.Parallel()
	for _, setup := range []replicaset.Setup{replicaset.ReplicatedDatabase, replicaset.ReplicatedTables} {
		for _, policy := range []replicaset.Policy{replicaset.LeastConnections, replicaset.SpreadRequests} {
			t.Run(string(setup)+"/"+string(policy), func(t *testing.T) {
				forEachProtocol(t, func(t *testing.T, protocol string) {
					c := replicaset.Start(t, setup)
					loadEachMode(NewEnv(t, c.NewBalancer(policy), protocol, c.SinkOptions()...), c)
				})
			})
		}
	}
}

func TestRunReachesBusiestReplica(t *testing.T) {
	t.Parallel()
	forEachProtocol(t, func(t *testing.T, protocol string) {
		c := replicaset.Start(t, replicaset.ReplicatedDatabase)
		e := NewEnv(t, c.NewBalancer(replicaset.LeastConnections), protocol)
		e = e.WithSink(e.OpenSink(WithParams(e.DSN, "conn_max_lifetime=2s"), chsink.WithRetry(0, 0)))
		address, err := url.Parse(e.DSN)
		require.NoError(t, err)
		var idle []net.Conn
		for range 20 {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address.Host)
			require.NoError(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			idle = append(idle, conn)
			time.Sleep(5 * time.Millisecond) // the balancer must count them in order
		}
		e.Declare(newTable("t", chsink.Replace{}))
		// The connections alternate between the replicas. Close those of one, and then those of the other.
		for parity := range 2 {
			for i := parity; i < len(idle); i += 2 {
				_ = idle[i].Close()
			}
			time.Sleep(2500 * time.Millisecond) // the sink's idle connections close
			require.NoError(t, e.Write(newTable("t", chsink.Replace{}), fmt.Sprintf(`[{"id":%d,"n":1}]`, parity)))
			require.NoError(t, e.Sink.Flush(t.Context()))
		}
		e.Commit()
		expectOnAllNodes(t, c, "t", "0|1", "1|1")
	})
}
