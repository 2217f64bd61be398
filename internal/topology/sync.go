package topology

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

const maxConcurrentSyncs = 8

// Sync waits until n has the rows and columns that any replica has written to tables. It skips missing and non-replicated tables.
func (n Node) Sync(ctx context.Context, tables ...sqltext.TableName) error {
	if !n.Replication.IsReplicated() {
		return nil
	}
	steps := make([]func() error, len(tables))
	for i, t := range tables {
		steps[i] = func() error { return explainAccessDenied(n.syncTable(ctx, t, "LIGHTWEIGHT")) }
	}
	return n.RunParallelLimit(maxConcurrentSyncs, steps...)
}

// syncTable runs SYSTEM SYNC REPLICA in syncMode. Only the default mode waits for columns, but it also waits for queued merges.
func (n Node) syncTable(ctx context.Context, t sqltext.TableName, syncMode string) (err error) {
	hasPendingAlter := n.Replication == Cloud
	if !hasPendingAlter {
		if err = n.Exec(ctx, ddl.SyncReplica(t, syncMode)); err == nil {
			hasPendingAlter, err = catalog.HasPendingAlter(ctx, n.Session, t)
		}
	}
	if hasPendingAlter {
		err = n.Exec(ctx, ddl.SyncReplica(t, ""))
	}
	if transport.GetErrorCode(err) == transport.CodeBadArguments && !strings.HasPrefix(t.Name, ddl.ReservedPrefix) {
		// The server returns this code for a non-replicated table, but also for a replicated table that was loaded lazily.
		table, err := catalog.ReadTable(ctx, n.Session, t)
		if err == nil && table.Storage.IsReplicatedOrShared() {
			return catalog.NewUnlistedPartsError(t)
		}
		return err
	}
	if err == nil || isUnreplicated(err) {
		return nil
	}
	return fmt.Errorf("sync replica %s of %s%s: %w", n.Conn.Addr(), t.SQL(), n.describeQueue(ctx, t, err), err)
}

// describeQueue returns, if a sync of t ended with the timeout syncErr, a clause that says what the sync waited for.
func (n Node) describeQueue(ctx context.Context, t sqltext.TableName, syncErr error) string {
	if ctx.Err() == nil && transport.GetErrorCode(syncErr) != transport.CodeTimeout {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	entry, found, _ := catalog.FindOldestQueueEntry(ctx, n.WithoutRetries(), t)
	if !found {
		return " (see system.replicas)"
	}
	clause := fmt.Sprintf(", which waits for part %s of replica %s (%s in system.replication_queue)", entry.Part, entry.SourceReplica, entry.Type)
	if entry.LastError != "" {
		clause += fmt.Sprintf(" after the error %q", entry.LastError)
	}
	return clause
}

// SyncColumns is Sync for a caller that reads no stored row. It does not wait for parts, which may be only on a replica that is down.
func (n Node) SyncColumns(ctx context.Context, table sqltext.TableName) error {
	if !n.Replication.IsReplicated() {
		return nil
	}
	return explainAccessDenied(n.syncTable(ctx, table, "PULL"))
}

func isUnreplicated(err error) bool {
	return slices.Contains([]int{transport.CodeBadArguments, transport.CodeUnknownTable, transport.CodeUnknownDatabase}, transport.GetErrorCode(err))
}

// applyPendingDDL makes n apply the DDL of other replicas, for a caller that sends no DDL itself.
func (t *Topology) applyPendingDDL(ctx context.Context, n Node, table sqltext.TableName) (err error) {
	switch {
	case n.Conn.Server().DatabaseEngines[t.Database] == "Replicated" || t.Replication == ReplicatedDatabase:
		return n.Exec(ctx, ddl.SyncDatabase(t.Database))
	case t.Replication == Cloud: // no SYNC DATABASE REPLICA; without grants, rely on each DDL statement's wait for the active replicas
		err = t.waitForPeers(ctx, n, table)
	}
	return ignoreAccessDenied(err)
}

func (t *Topology) waitForPeers(ctx context.Context, n Node, table sqltext.TableName) (err error) {
	n.peers, err = t.findPeers(ctx, n)
	if err != nil {
		return err
	}
	return n.WaitForDefinition(ctx, table)
}

// waitForColumns waits until every reachable replica has its node's columns. A Distributed table may forward rows to any
// replica, and a lagging replica would cast them to its old types without a check.
func (t *Topology) waitForColumns(ctx context.Context, table sqltext.TableName, columns []ddl.Columns) error {
	if t.Replication.ReplicatesDDL() {
		return ignoreAccessDenied(t.waitForPeers(ctx, t.Entry, table))
	}
	return t.forEachStandby(func(n Node) error {
		if err := ignoreAccessDenied(n.syncTable(ctx, table, "PULL")); err != nil && !transport.IsTransient(err) {
			return err
		}
		return waitForReplicas(ctx, t.Entry.getReplicaWaitTimeout(), func() (string, error) {
			current, err := catalog.ReadTable(ctx, n.Session, table)
			types := current.Columns.IndexByName()
			isLagging := current.Exists && slices.ContainsFunc(columns[n.Index], func(c ddl.Column) bool { return !types[c.Name].Type.Equal(c.Type) })
			if isLagging {
				return "replica " + n.Conn.Addr() + ", which has other columns of " + table.SQL(), err
			}
			return "", err
		})
	})
}

// SyncSchema returns t with nodes that have the current definition of table, as far as the user's grants allow.
func (t *Topology) SyncSchema(ctx context.Context, table sqltext.TableName) (*Topology, error) {
	return t.replaceNodes(func(n Node) (_ Node, err error) {
		if t.Replication.ReplicatesDDL() {
			if n, err = n.withStickyReplica(ctx); err == nil {
				err = t.applyPendingDDL(ctx, n, table)
			}
		}
		if t.Replication.IsReplicated() && t.Replication != Cloud && ignoreAccessDenied(err) == nil {
			err = n.syncTable(ctx, table, "PULL")
		}
		return n, ignoreAccessDenied(err)
	})
}

// SyncDDL returns t with sticky nodes that have applied all earlier DDL.
func (t *Topology) SyncDDL(ctx context.Context, table sqltext.TableName) (*Topology, error) {
	return t.replaceNodes(func(n Node) (_ Node, err error) {
		if n, err = n.withStickyReplica(ctx); err == nil {
			err = explainAccessDenied(t.applyPendingDDL(ctx, n, table))
		}
		return n, err
	})
}

// RereadTable reads the table previous again, and returns the node that it queried. Where DDL is replicated, that node is synced first.
func (t *Topology) RereadTable(ctx context.Context, n Node, previous ddl.Table) (_ Node, current ddl.Table, err error) {
	if t.Replication.ReplicatesDDL() {
		if n, err = n.withStickyReplica(ctx); err == nil {
			err = ignoreAccessDenied(t.applyPendingDDL(ctx, n, previous.Name))
		}
	}
	if err == nil {
		current, err = catalog.ReadTable(ctx, n.Session, previous.Name)
	}
	return n, current, err
}

// ReadSyncedTable returns a table that has all rows which were stored before the call, and the session to read it in.
func (t *Topology) ReadSyncedTable(ctx context.Context, name string) (*transport.Session, ddl.Table, error) {
	t, err := t.ForTable(ctx, name)
	if err != nil {
		return nil, ddl.Table{}, err
	}
	synced, err := t.SyncDDL(ctx, t.LocalTable(name))
	if err != nil {
		return nil, ddl.Table{}, err
	}
	n := synced.Entry
	live, err := catalog.ReadTable(ctx, n.Session, t.Table(name))
	if err != nil || !n.Replication.IsReplicated() && !live.Storage.IsReplicatedOrShared() {
		return n.Session, live, err
	}
	storageTable, err := catalog.ResolveStorageTable(ctx, n.Session, live)
	distributed := t.HasDistributed() && storageTable.Name == t.LocalTable(name)
	if distributed && t.shardCount == 1 {
		live = storageTable
	}
	switch {
	case err != nil, t.Replication == Cloud: // in Cloud a read is sequentially consistent
		return n.Session, live, err
	case distributed && t.shardCount > 1: // the Distributed table may choose any replica
		return n.Session, live, t.syncMembers(ctx, storageTable.Name)
	}
	n.Replication = max(n.Replication, ReplicatedTables)
	if n, err = n.withStickyReplica(ctx); err == nil {
		err = n.Sync(ctx, storageTable.Name)
	}
	return n.Session, live, err
}

func (t *Topology) syncMembers(ctx context.Context, table sqltext.TableName) error {
	replicas, err := t.connectShards(ctx, t.Entry.Session)
	for _, n := range slices.Concat(replicas...) {
		if err == nil {
			err = n.WrapError(n.Sync(ctx, table))
		}
	}
	return err
}

// SyncQueriedTables syncs the tables that query names, directly or through views. The query reads the entry node's shard
// on that pinned node, and every other shard on whichever replica a Distributed table chooses.
func (t *Topology) SyncQueriedTables(ctx context.Context, query string) error {
	if !t.Replication.IsReplicated() || t.Replication == Cloud {
		return nil
	}
	return t.ForEachNode(func(n Node) error {
		err := n.syncQueriedTables(ctx, t.Database, query)
		if n.Index == t.Entry.Index {
			return err
		}
		for i := 1; i < len(t.replicas[n.Index]) && err == nil; i++ {
			other := t.getReplica(n, i)
			if err = other.syncQueriedTables(ctx, t.Database, query); err != nil {
				err = fmt.Errorf("replica %s: %w", other.Conn.Addr(), err)
			}
		}
		return err
	})
}

func (n Node) syncQueriedTables(ctx context.Context, database, query string) error {
	tables, err := catalog.ListReplicatedTables(ctx, n.Session, database, query)
	if err != nil {
		return err
	}
	return n.Sync(ctx, tables...)
}

// WasReplacedWithin reports whether a partition of the replicated table may have been replaced within age, which discards
// the partition's tokens. It returns false if the user lacks the grants.
func (n Node) WasReplacedWithin(ctx context.Context, table sqltext.TableName, age time.Duration) (replaced bool, err error) {
	n.Replication = max(n.Replication, ReplicatedTables)
	if n, err = n.withStickyReplica(ctx); err == nil && n.Replication == Cloud {
		err = n.syncTable(ctx, table, "")
	} else if err == nil {
		if err = n.Exec(ctx, ddl.SyncReplica(table, "PULL")); err == nil {
			replaced, err = catalog.HasRecentReplace(ctx, n.Session, table, age)
		}
	}
	if !replaced && ignoreAccessDenied(err) == nil {
		replaced, err = catalog.HasRecreatedPartition(ctx, n.Session, table, age)
	}
	return replaced, ignoreAccessDenied(err)
}
