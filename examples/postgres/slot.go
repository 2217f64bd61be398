package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const objectInUseCode = "55006"

var slotNamePattern = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

// slotQuery reads invalidation_reason through to_jsonb, since servers before 17 lack that column.
const slotQuery = `SELECT coalesce(database = current_database() AND plugin = 'pgoutput', false),
	coalesce(to_jsonb(s) ->> 'invalidation_reason', CASE wal_status WHEN 'lost' THEN 'wal_removed' END, ''),
	coalesce(confirmed_flush_lsn, '0/0')::text, coalesce(active_pid, 0) FROM pg_replication_slots s WHERE slot_name = $1`

// invalidatingSettings maps each invalidation_reason that a primary can report to the setting that causes it.
var invalidatingSettings = map[string]string{"wal_removed": "max_slot_wal_keep_size", "idle_timeout": "idle_replication_slot_timeout"}

// checkSlot returns an error unless the slot has every change after the stream's position. activePID is the process that
// uses the slot, or 0.
func (c *copier) checkSlot(ctx context.Context) (activePID int32, err error) {
	var isCompatible bool
	var invalidationReason string
	var confirmed pglogrepl.LSN
	err = c.pg.QueryRow(ctx, slotQuery, c.slotName).Scan(&isCompatible, &invalidationReason, &confirmed, &activePID)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		err = fmt.Errorf("slot %q is missing (%w), so the changes since %s are lost; copy again with -full", c.slotName, err, c.writtenLSN)
	case err != nil:
	case !isCompatible:
		err = fmt.Errorf("slot %q belongs to another database or plugin; choose another -slot", c.slotName)
	case invalidationReason != "":
		err = fmt.Errorf("slot %q was invalidated by %s; drop the slot, and copy again with -full", c.slotName, cmp.Or(invalidatingSettings[invalidationReason], invalidationReason))
	case activePID != 0 && c.stream.Position() == "": // a copier of this stream commits before it reads
		err = fmt.Errorf("slot %q is in use by process %d, and not for this destination; choose another -slot", c.slotName, activePID)
	case c.writtenLSN != 0 && confirmed > c.writtenLSN:
		err = fmt.Errorf("slot %q is at %s, ahead of the stream at %s, so the changes between them are lost; copy again with -full", c.slotName, confirmed, c.writtenLSN)
	}
	return activePID, err
}

// prepareSlot creates the slot before the first full copy. An existing slot, such as the slot of a crashed first copy, is reused.
func (c *copier) prepareSlot(ctx context.Context) error {
	_, err := c.checkSlot(ctx)
	if c.writtenLSN != 0 || !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	var supportsFailover bool
	if err := c.pg.QueryRow(ctx, "SELECT current_setting('server_version_num')::int >= 170000 AND NOT pg_is_in_recovery()").Scan(&supportsFailover); err != nil {
		return err
	}
	arguments := "$1, 'pgoutput'"
	if supportsFailover {
		arguments += ", failover => true"
	}
	_, err = c.pg.Exec(ctx, "SELECT pg_create_logical_replication_slot("+arguments+")", c.slotName)
	return err
}

// acquireSlot commits the stream, terminates the session of any earlier copier that still uses the slot, and starts to read the WAL.
func (c *copier) acquireSlot(ctx context.Context) (*walReader, error) {
	for {
		activePID, err := c.checkSlot(ctx)
		if err != nil {
			return nil, err
		}
		if err := c.commitStream(ctx); err != nil { // fails if c is fenced, so activePID cannot belong to a successor
			return nil, err
		}
		const terminate = "SELECT pg_terminate_backend(active_pid, 1000) FROM pg_replication_slots WHERE slot_name = $1 AND active_pid = $2"
		if _, err := c.pg.Exec(ctx, terminate, c.slotName, activePID); err != nil {
			return nil, fmt.Errorf("terminate process %d, which holds slot %q: %w", activePID, c.slotName, err)
		}
		wal, err := c.startWALReader(ctx)
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == objectInUseCode {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read slot %q: %w", c.slotName, err)
		}
		if _, err := c.checkSlot(ctx); err != nil { // until now, another client could advance the slot, and PostgreSQL would silently skip changes
			wal.close()
			return nil, err
		}
		return wal, nil
	}
}
