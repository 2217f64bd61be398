package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// ReadReplicaID returns the id of a replica that responds at the address of s, and is not one of avoidedIDs.
func ReadReplicaID(ctx context.Context, s *transport.Session, avoidedIDs ...string) (string, error) {
	query := newSystemQuery(transport.ReplicaQuery)
	query.AvoidedReplicas = avoidedIDs
	return transport.QueryOne(ctx, s, query, (*transport.Row).Text)
}

// IsReplicaReadOnly reports whether this replica of t has lost Keeper.
func IsReplicaReadOnly(ctx context.Context, s *transport.Session, t sqltext.TableName) (bool, error) {
	return queryExists(ctx, s, "system.replicas WHERE %s AND (is_readonly OR is_session_expired)", formatTablePredicate(t))
}

// QueueEntry is a step that a replica has yet to apply.
type QueueEntry struct{ Type, Part, SourceReplica, LastError string }

// FindOldestQueueEntry returns the entry of t's replication queue that a sync has waited for longest. Merges come last.
func FindOldestQueueEntry(ctx context.Context, s *transport.Session, t sqltext.TableName) (_ QueueEntry, found bool, _ error) {
	return transport.QueryFirst(ctx, s, newSystemQuery("SELECT type, new_part_name, source_replica, left(last_exception, 300) FROM system.replication_queue "+
		"WHERE %s ORDER BY type IN ('MERGE_PARTS', 'MUTATE_PART'), create_time, position LIMIT 1", formatTablePredicate(t)), func(r *transport.Row) QueueEntry {
		return QueueEntry{Type: r.Text(), Part: r.Text(), SourceReplica: r.Text(), LastError: r.Text()}
	})
}

// ReadKeeperPath returns the value that identifies the replicas of t: its Keeper path or, in Cloud, its UUID.
// The result is empty if t is not replicated, or the user may not read system.replicas.
func ReadKeeperPath(ctx context.Context, s *transport.Session, t sqltext.TableName) (string, error) {
	if s.Conn.Server().IsCloud {
		return ReadUUID(ctx, s, t)
	}
	path, _, err := transport.QueryFirst(ctx, s, newSystemQuery("SELECT zookeeper_path FROM system.replicas WHERE %s", formatTablePredicate(t)), (*transport.Row).Text)
	if transport.GetErrorCode(err) == transport.CodeAccessDenied {
		return "", nil
	}
	return path, err
}

func queryExists(ctx context.Context, s *transport.Session, format string, args ...any) (bool, error) {
	return transport.QueryOne(ctx, s, newSystemQuery("SELECT toString(count() > 0) FROM "+format, args...), (*transport.Row).Bool)
}

func HasPendingAlter(ctx context.Context, s *transport.Session, t sqltext.TableName) (bool, error) {
	return queryExists(ctx, s, "system.replication_queue WHERE %s AND type = 'ALTER_METADATA'", formatTablePredicate(t))
}

// formatMaxAge returns the operator and right operand of a predicate that a time, in whole seconds, is at most age old.
func formatMaxAge(age time.Duration) string {
	return fmt.Sprintf(">= toDateTime(now64(3) - toIntervalMillisecond(%d))", age.Milliseconds()+1)
}

// HasRecentReplace reports whether this replica's queue has a replacement or a removal of parts that is at most age old.
func HasRecentReplace(ctx context.Context, s *transport.Session, t sqltext.TableName, age time.Duration) (bool, error) {
	return queryExists(ctx, s, "system.replication_queue WHERE %s AND type IN ('REPLACE_RANGE', 'DROP_RANGE') AND create_time %s", formatTablePredicate(t), formatMaxAge(age))
}

// HasRecreatedPartition reports whether a replicated partition has lost its first block, and all its parts are at most age old.
// The parts that a replacement removes cannot be observed, because the server deletes them immediately.
func HasRecreatedPartition(ctx context.Context, s *transport.Session, t sqltext.TableName, age time.Duration) (bool, error) {
	return queryExists(ctx, s, "(SELECT partition_id FROM system.parts WHERE %s AND active GROUP BY partition_id "+
		"HAVING min(min_block_number) > 0 AND min(modification_time) %s)", formatTablePredicate(t), formatMaxAge(age))
}

// ListReplicatedTables lists the replicated tables whose name appears in query, or in a view that query may read.
// It searches database, and any database whose name appears too.
func ListReplicatedTables(ctx context.Context, s *transport.Session, database, query string) (tables []sqltext.TableName, err error) {
	var names []string
	for texts := query; err == nil; {
		previousCount := len(names)
		for _, t := range sqltext.TokenizeQuery(texts) {
			if t.Kind != sqltext.Symbol && !slices.Contains(names, t.Text) {
				names = append(names, t.Text)
			}
		}
		if texts = ""; len(names) == previousCount {
			break
		}
		err = transport.QueryEach(ctx, s, newSystemQuery("SELECT database, name, toString(startsWith(engine, 'Replicated')), "+
			"if(engine IN ('View', 'MaterializedView', 'Distributed'), create_table_query, '') FROM system.tables WHERE name %s AND database %s",
			formatNameMatch(names), formatNameMatch(append(slices.Clip(names), database))), func(r *transport.Row) {
			if t := (sqltext.TableName{Database: r.Text(), Name: r.Text()}); r.Bool() && !slices.Contains(tables, t) {
				tables = append(tables, t)
			}
			texts += " " + r.Text()
		})
	}
	return tables, err
}

// LacksConstraint reports whether this replica has t without the constraint name, and has Keeper, so that it accepts inserts.
func LacksConstraint(ctx context.Context, s *transport.Session, t sqltext.TableName, name string) (bool, error) {
	return queryExists(ctx, s, "system.tables WHERE %s AND NOT position(create_table_query, %s) AND zookeeperSessionUptime() > 0", formatTablePredicate(t), sqltext.QuoteLiteral(name))
}

// ReadLogIndex returns the index of the latest entry in t's replication log, or 0 without SELECT on system.replicas.
func ReadLogIndex(ctx context.Context, s *transport.Session, t sqltext.TableName) (int64, error) {
	index, _, err := transport.QueryFirst(ctx, s, newSystemQuery("SELECT toString(log_max_index) FROM system.replicas WHERE %s", formatTablePredicate(t)), (*transport.Row).Int)
	if transport.GetErrorCode(err) == transport.CodeAccessDenied {
		return 0, nil
	}
	return index, err
}
