package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// ReplicaRows is the result of one query on several replicas, by replica id. A replica that responded without rows has an entry.
type ReplicaRows map[string]ReplicaResponse

// ReplicaResponse is one replica's share of ReplicaRows.
type ReplicaResponse struct {
	Rows      transport.Rows
	HasKeeper bool // the replica has had a Keeper session for at least a second
}

// ReplicaQuerier runs a query of system tables on several replicas.
type ReplicaQuerier func(ctx context.Context, query string) (ReplicaRows, error)

// QueryCluster runs query on each reachable replica of cluster or, if cluster is empty, on the server of s.
func QueryCluster(ctx context.Context, s *transport.Session, cluster, query string) (ReplicaRows, error) {
	query = "SELECT toString(serverUUID()) AS replica, toString(zookeeperSessionUptime() > 0) AS has_keeper, toJSONString(groupArray(array(*))) AS result FROM (" + query + ")"
	if cluster != "" {
		query = "SELECT * FROM clusterAllReplicas(" + sqltext.QuoteLiteral(cluster) + ", view(" + query + "))"
	}
	results := ReplicaRows{}
	var decodeErr error
	err := transport.QueryEach(ctx, s, transport.NewQuery(transport.SystemQuery|transport.AllReplicas, query), func(r *transport.Row) {
		id, response := r.Text(), ReplicaResponse{HasKeeper: r.Bool()}
		decodeErr = cmp.Or(decodeErr, json.Unmarshal([]byte(r.Text()), &response.Rows))
		results[id] = response
	})
	return results, cmp.Or(err, decodeErr)
}

// foldRows runs query, and folds the rows of each replica into one value.
func foldRows[T any](ctx context.Context, queryReplicas ReplicaQuerier, query string, read func(*T, *transport.Row)) (map[string]T, error) {
	results, err := queryReplicas(ctx, query)
	if err != nil {
		return nil, err
	}
	values := map[string]T{}
	for id, response := range results {
		var value T
		if err := response.Rows.ReadEach(func(r *transport.Row) { read(&value, r) }); err != nil {
			return nil, err
		}
		values[id] = value
	}
	return values, nil
}

// CheckReplicasReadable returns an error unless the system tables that this file queries can be read on the replicas.
func CheckReplicasReadable(ctx context.Context, queryReplicas ReplicaQuerier) error {
	_, err := queryReplicas(ctx, "SELECT name FROM system.parts WHERE 0 UNION ALL SELECT table FROM system.replicas WHERE 0 UNION ALL SELECT query_id FROM system.processes WHERE 0")
	return err
}

// ReplicaState is the state of a table on one replica.
type ReplicaState struct {
	Name        string // for errors
	UUID        string // empty if the table is missing
	ColumnsHash string // not of the whole definition, which releases format differently
	ReadOnly    bool   // the replica has lost Keeper
	Parts       []PartEntry
}

const partsQuery = "SELECT 'part' AS kind, name AS a, partition_id AS b, toString(min_block_number) AS c, toString(max_block_number) AS d, " +
	"toString(rows) AS e, toString(active) AS f FROM system.parts WHERE %[1]s AND rows > 0"

func (s *ReplicaState) readRow(r *transport.Row) {
	switch r.Text() {
	case "part":
		s.Parts = append(s.Parts, PartEntry{Name: r.Text(), Partition: r.Text(), FirstBlock: r.Int(), LastBlock: r.Int(), RowCount: r.Int(), Active: r.Bool()})
	case "table":
		s.UUID, s.Name = r.Text(), r.Text()+s.Name
	case "columns":
		s.ColumnsHash = r.Text()
	default:
		s.ReadOnly, s.Name = r.Bool(), s.Name+" ("+r.Text()+")"
	}
}

// ReadReplicaStates returns the state of t by replica id.
func ReadReplicaStates(ctx context.Context, queryReplicas ReplicaQuerier, t sqltext.TableName) (map[string]ReplicaState, error) {
	return foldRows(ctx, queryReplicas, fmt.Sprintf(partsQuery+`
UNION ALL SELECT 'table', max(toString(uuid)), hostName(), '', '', '', '' FROM system.tables WHERE %[1]s
UNION ALL SELECT 'columns', toString(groupBitXor(cityHash64(name, type))), '', '', '', '', '' FROM system.columns WHERE %[1]s
UNION ALL SELECT 'replica', toString(is_readonly), replica_name, '', '', '', '' FROM system.replicas WHERE %[1]s`, formatTablePredicate(t)), (*ReplicaState).readRow)
}

// ListReplicaTables lists, by replica id, the tables of databases whose names start with prefix.
func ListReplicaTables(ctx context.Context, queryReplicas ReplicaQuerier, databases []string, prefix string) (map[string][]sqltext.TableName, error) {
	query := fmt.Sprintf("SELECT database, name FROM system.tables WHERE database %s AND startsWith(name, %s)", formatNameMatch(databases), sqltext.QuoteLiteral(prefix))
	return foldRows(ctx, queryReplicas, query, func(tables *[]sqltext.TableName, r *transport.Row) {
		*tables = append(*tables, sqltext.TableName{Database: r.Text(), Name: r.Text()})
	})
}

// StatementRef identifies a publishing statement that may still be running, or may still start.
type StatementRef struct {
	QueryID   string
	ReplicaID string // the id of the replica that the statement was sent to; empty if unknown
	// The statement can start while a table has Sources as its name prefix and, unless UUIDs is empty, one of UUIDs.
	Sources sqltext.TableName
	UUIDs   []string
}

// ReadStatementActivity reports, for each replica that responds, whether statement is running or can start there.
func ReadStatementActivity(ctx context.Context, queryReplicas ReplicaQuerier, statement StatementRef) (map[string]bool, error) {
	sources := fmt.Sprintf("database = %s AND startsWith(name, %s)", sqltext.QuoteLiteral(statement.Sources.Database), sqltext.QuoteLiteral(statement.Sources.Name))
	if len(statement.UUIDs) > 0 {
		sources += " AND toString(uuid) " + formatNameMatch(statement.UUIDs)
	}
	// The tables are read first, so a statement that starts later finds no source.
	tables, err := queryReplicas(ctx, "SELECT name FROM system.tables WHERE "+sources)
	if err != nil {
		return nil, err
	}
	processes, err := queryReplicas(ctx, "SELECT query_id FROM system.processes WHERE query_id = "+sqltext.QuoteLiteral(statement.QueryID))
	isBusy := map[string]bool{}
	for id, running := range processes {
		sourceTables, responded := tables[id]
		isBusy[id] = len(running.Rows) > 0 || len(sourceTables.Rows) > 0 || !responded
	}
	return isBusy, err
}

// ListReplicaWrites lists the inserts and other writes that are running on any replica.
func ListReplicaWrites(ctx context.Context, queryReplicas ReplicaQuerier) ([]RunningWrite, error) {
	byReplica, err := foldRows(ctx, queryReplicas, "SELECT current_database, left(query, 2000) AS start, toString(toInt64(ceil(elapsed * 1e6))) AS age "+
		"FROM system.processes WHERE "+isWritePredicate, func(inserts *[]RunningWrite, r *transport.Row) {
		*inserts = append(*inserts, RunningWrite{Table: parseWriteTarget(r.Text(), r.Text()), Age: time.Duration(r.Int()) * time.Microsecond})
	})
	return slices.Concat(slices.Collect(maps.Values(byReplica))...), err
}
