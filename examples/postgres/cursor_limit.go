package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// unknownTransactionTimeout bounds the wait for the transactions whose start time PostgreSQL does not show.
const unknownTransactionTimeout = time.Second

// A timestamp without a zone is in the writers' zone, which is unknown and has an offset in this range.
const minZoneOffset, maxZoneOffset = -12 * time.Hour, 14 * time.Hour

// transactionsQuery lists the other open transactions. xact_start is NULL for a prepared transaction, and for a transaction of
// another role unless the current role has pg_read_all_stats.
const transactionsQuery = `SELECT virtualxid AS id, xact_start FROM pg_locks JOIN pg_stat_activity USING (pid)
	WHERE locktype = 'virtualxid' AND mode = 'ExclusiveLock' AND datname = current_database() AND pid <> pg_backend_pid()
		AND usesysid IS NOT NULL AND backend_type IS DISTINCT FROM 'walsender'
	UNION ALL SELECT gid, NULL FROM pg_prepared_xacts WHERE database = current_database()`

// readCursorLimit returns the latest value that the cursor may move to. A transaction that the next query does not see sets
// the cursor column to its own start or later, so the limit is the start of the oldest open transaction, or else the current time.
// If the start of an open transaction is unknown, the result is fallback.
func (j job) readCursorLimit(ctx context.Context, pg *pgx.Conn, cursor column, fallback time.Time) (limit time.Time, err error) {
	var now time.Time
	var unknownIDs []string
	err = pg.QueryRow(ctx, "SELECT now(), least(now(), min(xact_start)), array_agg(id) FILTER (WHERE xact_start IS NULL) FROM ("+transactionsQuery+") AS open").
		Scan(&now, &limit, &unknownIDs)
	for deadline := time.Now().Add(unknownTransactionTimeout); err == nil && len(unknownIDs) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fallback, nil
		}
		err = pg.QueryRow(ctx, "SELECT array_agg(id) FROM ("+transactionsQuery+") AS open WHERE id = ANY ($1)", unknownIDs).Scan(&unknownIDs)
	}
	if err != nil {
		return limit, fmt.Errorf("list PostgreSQL's open transactions: %w", err)
	}
	switch {
	case cursor.TypeOID == pgtype.TimestamptzOID:
		return limit, nil
	case now.Sub(limit) > j.overlap/2:
		return limit.Add(minZoneOffset), nil
	}
	return now.Add(maxZoneOffset), nil // the overlap covers the open transactions, so 12 hours of rows need not be read again
}
