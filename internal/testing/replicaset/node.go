//go:build replicas

package replicaset

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/cenkalti/backoff/v5"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/sqltext"
)

// Node is a test's database on one server.
type Node struct {
	*chtest.Database
	Shard, Replica int // zero-based

	cluster *Cluster
	server  *server
}

// Run runs statements on this node without a sync, and returns the result of the last statement as tab-separated text.
func (n *Node) Run(statements ...string) (result string) {
	n.cluster.t.Helper()
	ctx, cancel := newTimeoutContext()
	defer cancel()
	for _, sql := range statements {
		var err error
		result, err = n.Query(ctx, sql)
		require.NoError(n.cluster.t, err, "replica %d of shard %d: %s", n.Replica, n.Shard, sql)
	}
	return result
}

func (n *Node) queryAsAdmin(sql string) (string, error) {
	ctx, cancel := newTimeoutContext()
	defer cancel()
	result, err := n.server.openDatabase("").Query(ctx, sql)
	if errors.Is(err, syscall.ECONNREFUSED) && n.server.process != nil {
		return "", backoff.Permanent(fmt.Errorf("replica %d of shard %d is not running: %w; its output:\n%s", n.Replica, n.Shard, err, n.server.process.ReadLog()))
	}
	if err != nil {
		return "", fmt.Errorf("replica %d of shard %d: %s: %w", n.Replica, n.Shard, sql, err)
	}
	return result, nil
}

// Sync is [Cluster.Sync] for this node alone.
func (n *Node) Sync() {
	n.cluster.t.Helper()
	require.NoError(n.cluster.t, retryUntilSuccess(n.syncOnce))
}

// syncOnce fails while the node has no ZooKeeper session, or if a table is dropped concurrently.
func (n *Node) syncOnce() error {
	database := n.cluster.Database
	if n.cluster.Setup.ReplicatesDDL() {
		if _, err := n.queryAsAdmin("SYSTEM SYNC DATABASE REPLICA " + database); err != nil {
			return err
		}
		isActive, err := n.queryAsAdmin("SELECT min(is_active) FROM system.clusters WHERE cluster = '" + database + "' AND database_shard_name = getMacro('shard') AND database_replica_name = getMacro('replica')")
		if err != nil {
			return err
		}
		if isActive != "1" {
			return fmt.Errorf("replica %d of database %s is not active", n.Replica, database)
		}
	}
	tables, err := n.listReplicatedTables()
	for _, table := range tables {
		if _, err := n.queryAsAdmin("SYSTEM SYNC REPLICA " + table.SQL()); err != nil {
			return err
		}
	}
	return err
}

func (n *Node) listReplicatedTables() (tables []sqltext.TableName, _ error) {
	names, err := n.queryAsAdmin("SELECT name FROM system.tables WHERE database = '" + n.cluster.Database + "' AND startsWith(engine, 'Replicated') FORMAT TSVRaw")
	for name := range strings.Lines(names) {
		tables = append(tables, sqltext.TableName{Database: n.cluster.Database, Name: strings.TrimSuffix(name, "\n")})
	}
	return tables, err
}
