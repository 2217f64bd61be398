package topology

import (
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// In an Atomic database, a CREATE applies to one host. So the sink repeats it on a shard's standbys: the reachable replicas
// other than the shard's node. An unreachable replica gets the table from a later declaration.

// getReplica returns reachable replica i of n's shard, with n's session.
func (t *Topology) getReplica(n Node, i int) Node {
	replica := t.replicas[n.Index][i]
	replica.Session = n.WithConn(replica.Conn)
	return replica
}

// listStandbys returns the standbys of n, with retries disabled.
func (t *Topology) listStandbys(n Node) (others []Node) {
	if t.Replication != ReplicatedTables {
		return nil
	}
	for i := range t.replicas[n.Index] {
		if other := t.getReplica(n, i); other.replicaIndex != n.replicaIndex {
			other.Session = other.WithoutRetries()
			others = append(others, other)
		}
	}
	return others
}

// forEachStandby calls do for every standby. It ignores transient errors and returns any other error.
func (t *Topology) forEachStandby(do func(Node) error) error {
	return t.ForEachNode(func(n Node) error {
		for _, other := range t.listStandbys(n) {
			if err := do(other); err != nil && !transport.IsTransient(err) {
				return fmt.Errorf("replica %s: %w", other.Conn.Addr(), err)
			}
		}
		return nil
	})
}

func (t *Topology) ForEachFirstShardReplica(do func(Node) error) error {
	first := *t
	first.Nodes = t.Nodes[:1]
	if err := first.ForEachNode(do); err != nil {
		return err
	}
	return first.forEachStandby(do)
}

// PrepareForDDL returns the topology on which to plan and send the DDL of table name, with no lagging node.
// All writers create a missing table on the same replica, so that the table has a single Keeper path.
func (t *Topology) PrepareForDDL(ctx context.Context, name string, missing bool) (_ *Topology, err error) {
	if missing {
		if t, err = t.WithStickyReplica(ctx); err == nil {
			err = t.EnsureReplicas(ctx, name)
		}
	}
	if err != nil {
		return nil, err
	}
	return t.SyncSchema(ctx, t.LocalTable(name))
}

// EnsureReplicas creates table name on the replicas that lack it. It fails if a shard's tables are not replicas of each other.
func (t *Topology) EnsureReplicas(ctx context.Context, name string) error {
	if t.Replication != ReplicatedTables {
		return nil
	}
	keeperPaths, err := MapNodes(t, func(n Node) (string, error) { return t.ensureShardReplicas(ctx, n, name) })
	for i, keeperPath := range keeperPaths {
		if err == nil && keeperPath != "" && slices.Index(keeperPaths, keeperPath) < i {
			return fmt.Errorf("%w: two shards of %s have the Keeper path %s, and so the same rows; give each shard a unique {shard} macro",
				report.ErrSchemaMismatch, t.LocalTable(name).SQL(), keeperPath)
		}
	}
	return err
}

func (t *Topology) ensureShardReplicas(ctx context.Context, n Node, name string) (keeperPath string, err error) {
	var original ddl.Table
	var replicas, missingOn []Node
	for _, replica := range append([]Node{n}, t.listStandbys(n)...) {
		local, err := catalog.ReadTable(ctx, replica.Session, t.LocalTable(name))
		if err == nil && local.Exists {
			original, err = local, t.CheckLiveTable(replica, local, false)
		} else if err == nil {
			missingOn = append(missingOn, replica)
		}
		if err == nil {
			replicas = append(replicas, replica)
		} else if replica.replicaIndex == n.replicaIndex || !transport.IsTransient(err) {
			return "", err
		}
	}
	if !original.Exists {
		return "", nil
	}
	for _, replica := range missingOn {
		if err := replica.createReplica(ctx, original); err != nil {
			return "", fmt.Errorf("create the table on replica %s: %w", replica.Conn.Addr(), err)
		}
	}
	return readCommonKeeperPath(ctx, replicas, original)
}

func (n Node) createReplica(ctx context.Context, original ddl.Table) error {
	create, err := CreateOnHost(original, "{replica}")
	if err != nil {
		return err
	}
	return n.Retry(ctx, func(ctx context.Context) error {
		if err := EnsureDatabase(ctx, n.Session, original.Name.Database); err != nil {
			return err
		}
		return n.Exec(ctx, create)
	})
}

func readCommonKeeperPath(ctx context.Context, replicas []Node, table ddl.Table) (keeperPath string, _ error) {
	for _, replica := range replicas {
		found, err := catalog.ReadKeeperPath(ctx, replica.Session, table.Name)
		if err != nil && !transport.IsTransient(err) {
			return "", err
		}
		if keeperPath == "" {
			keeperPath = found
		} else if found != "" && found != keeperPath {
			return "", fmt.Errorf("%w: %s has the Keeper path %s on one replica and %s on another, so they share no rows; "+
				"give a shard's hosts the same {shard} macro, and drop the table on all but one host", report.ErrSchemaMismatch, table.Name.SQL(), keeperPath, found)
		}
	}
	return keeperPath, nil
}

// FindStandbyWithLostPart returns the address of a standby of n that has stored one of parts of table as an empty part, or "".
func (t *Topology) FindStandbyWithLostPart(ctx context.Context, n Node, table sqltext.TableName, parts []catalog.LinkedPart) (string, error) {
	if len(parts) == 0 {
		return "", nil
	}
	for _, other := range t.listStandbys(n) {
		if isLost, err := catalog.HasEmptyPart(ctx, other.Session, table, parts); isLost {
			return other.Conn.Addr(), nil
		} else if err != nil && !transport.IsTransient(err) {
			return "", err
		}
	}
	return "", nil
}
