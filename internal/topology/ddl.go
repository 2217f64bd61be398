package topology

import (
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// EnsureDatabase creates the database name if it is missing. It checks first, because IF NOT EXISTS needs the grant to create.
func EnsureDatabase(ctx context.Context, s *transport.Session, name string) error {
	if exists, err := catalog.HasDatabase(ctx, s, name); exists || err != nil {
		return err
	}
	if err := s.Exec(ctx, ddl.CreateDatabase(name)); err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	return nil
}

// CreateFromQuery stores the rows of query in the new temporary table t. It is not idempotent.
func (n Node) CreateFromQuery(ctx context.Context, t sqltext.TableName, storage ddl.Storage, query transport.Request) error {
	if ddl.HasMaskedSecret(storage.String()) {
		return report.ErrMaskedSecret
	}
	send := func(sql string, flags transport.StatementFlags) error {
		request := query
		request.SQL, request.Flags, request.NoRetry = sql, query.Flags|flags, true
		_, err := n.Do(ctx, request)
		return err
	}
	if !n.Replication.ReplicatesDDL() {
		return send(ddl.CreateAsSelect(t, storage, query.SQL).SQL, transport.Create|transport.InsertSelect)
	}
	// In a database that replicates DDL, CREATE AS SELECT fails or runs query on every replica.
	describe := query
	describe.SQL = "DESCRIBE TABLE (" + query.SQL + ")"
	describe.Flags |= transport.Describes
	resultColumns, err := catalog.DescribeQuery(ctx, n.Session, describe)
	if err != nil {
		return err
	}
	columns := make(ddl.Columns, len(resultColumns))
	for i, column := range resultColumns {
		columnType, err := chtype.Parse(column.Type)
		if err != nil {
			return err
		}
		columns[i] = ddl.Column{Name: column.Name, Type: columnType}
	}
	if err := n.Exec(ctx, ddl.CreateTable(t, columns, n.Replication.BuildTempTableStorage(storage))); err != nil {
		return err
	}
	return send(ddl.InsertSelect(t, columns.FilterNames(ddl.Column.IsStored), query.SQL).SQL, transport.InsertSelect)
}

// Hosts are servers that do not replicate DDL to each other, so each must be sent a definition.
type Hosts []Node

// ListHosts returns the hosts for a table or a view of the database. It fails if a replica is unreachable.
func (t *Topology) ListHosts() (Hosts, error) {
	if t.Replication != ReplicatedTables {
		return t.Nodes, nil
	}
	return t.listAllReplicas(t.replicas)
}

// ListFunctionHosts is Hosts for a function, which belongs to no database. Only Cloud is known to replicate functions.
func (t *Topology) ListFunctionHosts(ctx context.Context) (Hosts, error) {
	if t.Replication != ReplicatedDatabase || t.Cluster == "" {
		return t.ListHosts()
	}
	replicas, err := t.connectShards(ctx, t.Entry.Session)
	if err != nil {
		return nil, err
	}
	return t.listAllReplicas(replicas)
}

func (t *Topology) listAllReplicas(shards [][]Node) (hosts Hosts, _ error) {
	for _, replicas := range shards {
		for _, n := range replicas {
			if n.unreachableErr != nil {
				return nil, fmt.Errorf("every replica must answer, and nothing was changed; restart the replica, or remove it from cluster %q: %w", t.Cluster, n.unreachableErr)
			}
			hosts = append(hosts, n)
		}
	}
	return hosts, nil
}

// ForEach calls do for each host in order, and stops at the first error.
func (hosts Hosts) ForEach(do func(Node) error) error {
	for _, n := range hosts {
		if err := do(n); err != nil {
			return n.WrapError(err)
		}
	}
	return nil
}

// ExecOnAll is ForEach for an idempotent change. Its error lists the hosts that have applied the change.
func (hosts Hosts) ExecOnAll(do func(Node) error) error {
	var done Hosts
	err := hosts.ForEach(func(n Node) (err error) {
		if err = do(n); err == nil {
			done = append(done, n)
		}
		return err
	})
	if err == nil || done == nil {
		return err
	}
	return fmt.Errorf("the change was applied only partly, and stopped after %s; repeat the call to finish it: %w", sqltext.JoinFunc(done, Node.String), err)
}
