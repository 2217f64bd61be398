//go:build replicas

package replicaset

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
)

// Setup says how a database is replicated.
type Setup string

// The set-ups.
const (
	ReplicatedDatabase Setup = "replicated"         // a Replicated database on the first shard
	ReplicatedTables   Setup = "atomic"             // an Atomic database on each replica of the first shard
	ShardedTables      Setup = "sharded"            // an Atomic database on each replica of every shard
	ShardedDatabase    Setup = "sharded-replicated" // a Replicated database on every shard
	// Cloud is ReplicatedDatabase behind proxies that imitate what a client of ClickHouse Cloud sees.
	Cloud Setup = "cloud"
)

// ReplicatesDDL reports whether a statement on one node creates, alters and drops a table on all nodes.
func (s Setup) ReplicatesDDL() bool {
	return s == ReplicatedDatabase || s == ShardedDatabase || s == Cloud
}

func (s Setup) isSharded() bool { return s == ShardedTables || s == ShardedDatabase }

// Setups lists the set-ups that support staged modes and imitate nothing.
var Setups = []Setup{ReplicatedDatabase, ReplicatedTables, ShardedTables}

const databasePrefix = "chtest_"

// Cluster is one test's database on several nodes. Its methods fail the test on an error.
type Cluster struct {
	Setup    Setup
	Database string
	Name     string  // in system.clusters. A Replicated database's cluster has the database's name
	Nodes    []*Node // ordered by shard

	t       testing.TB
	servers *Servers
}

// Start creates an empty database on the shared servers, and drops it when t ends. It is safe in parallel tests.
func Start(t testing.TB, setup Setup) *Cluster {
	t.Helper()
	servers, err := getSharedServers()
	require.NoError(t, err)
	return servers.CreateDatabase(t, setup)
}

// StartPrivate creates an empty database on new servers, which t may kill and pause.
func StartPrivate(t testing.TB, setup Setup, config Config) *Cluster {
	t.Helper()
	if setup.isSharded() && config.Shards == 0 {
		config.Shards = 2
	}
	return NewServers(t, config).CreateDatabase(t, setup)
}

// CreateDatabase creates an empty database, and first starts those of its servers that are not running.
// On private servers the database is never dropped, because t may leave a server down.
func (s *Servers) CreateDatabase(t testing.TB, setup Setup) *Cluster {
	t.Helper()
	c := &Cluster{Setup: setup, Database: databasePrefix + strings.ToLower(rand.Text()[:12]), Name: s.clusterNames[setup], t: t, servers: s}
	create := "CREATE DATABASE " + c.Database + " ENGINE = Atomic"
	if setup.ReplicatesDDL() {
		c.Name = c.Database
		create = fmt.Sprintf("CREATE DATABASE %s ENGINE = Replicated('/clickhouse/databases/%[1]s', '{shard}', '{replica}')", c.Database)
		if s.config.DatabaseSettings != "" {
			create += " SETTINGS " + s.config.DatabaseSettings
		}
	}
	if c.Name == "" || setup.isSharded() && s.all[len(s.all)-1].shard == 0 && s.isExternal {
		t.Skipf("the cluster in %s has the wrong number of shards for set-up %q", clusterVariable, setup)
	}
	for _, server := range s.all {
		if server.shard == 0 || setup.isSharded() {
			c.Nodes = append(c.Nodes, &Node{Database: server.openDatabase(c.Database), Shard: server.shard, Replica: server.replica, cluster: c, server: server})
		}
	}
	if !s.isExternal {
		require.NoError(t, forEach(c.Nodes, func(n *Node) error { return n.server.start() }))
	}
	t.Cleanup(func() {
		if !s.isExternal {
			c.ReleaseFetches()
		}
		if !s.isPrivate {
			c.execAsAdmin("DROP DATABASE IF EXISTS " + c.Database + " SYNC")
		}
	})
	c.execAsAdmin(create)
	if setup.ReplicatesDDL() { // a replica joins in the background, and DDL does not wait for one that has not joined
		c.Sync()
	}
	if setup == Cloud {
		for _, n := range c.Nodes {
			n.imitateCloud()
		}
	}
	return c
}

// execAsAdmin runs sql on each node in turn, outside the test's database.
func (c *Cluster) execAsAdmin(sql string) {
	c.t.Helper()
	for _, n := range c.Nodes {
		_, err := n.queryAsAdmin(sql)
		require.NoError(c.t, err, sql)
	}
}

// SinkOptions returns the options that a sink needs for the set-up, followed by extra.
func (c *Cluster) SinkOptions(extra ...chsink.Option) []chsink.Option {
	if c.Setup == ReplicatedDatabase || c.Setup == Cloud {
		return extra
	}
	return append([]chsink.Option{chsink.WithCluster(c.Name)}, extra...)
}

// Sync waits until every node is writable, and has applied all DDL and all changes to the database's replicated tables.
// Every node must be running.
func (c *Cluster) Sync() {
	c.t.Helper()
	require.NoError(c.t, forEach(c.Nodes, func(n *Node) error { return retryUntilSuccess(n.syncOnce) }))
}

// AsUser returns a copy of c whose DSNs log in as a user of Config.Grants.
func (c *Cluster) AsUser(name string) *Cluster {
	c.t.Helper()
	require.Contains(c.t, c.servers.config.Grants, name)
	restricted := *c
	restricted.Nodes = slices.Clone(c.Nodes)
	for i, n := range c.Nodes {
		node, native, http := *n, n.server.native, n.server.http
		native.User, http.User = url.UserPassword(name, userPassword), url.UserPassword(name, userPassword)
		node.Database = newDatabase(c.Database, native, http)
		restricted.Nodes[i] = &node
	}
	return &restricted
}

func newTimeoutContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), waitTimeout)
}
