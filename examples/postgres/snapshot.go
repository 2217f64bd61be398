package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
)

var (
	errRewritten = errors.New("a table was rewritten after the snapshot")
	// errReopen discards the stream's uncommitted rows, which are staged with the types of a table that was dropped or must be rebuilt.
	errReopen = errors.New("the stream must be opened again")
)

// copyApplicationName is the application_name of a session while it copies for the slot $1.
const copyApplicationName = "'chsink copy ' || md5($1)"

// terminateEarlierCopy terminates the session of an earlier copier that hangs in a full copy. An ALTER TABLE would wait for the
// table lock of that session, and a new snapshot would wait for the ALTER TABLE.
func (c *copier) terminateEarlierCopy(ctx context.Context) error {
	_, err := c.pg.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = `+copyApplicationName+`
		AND backend_start < (SELECT backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid())`, c.slotName)
	return err
}

// copyTables replaces the rows of tables with the rows of one snapshot. The next commit stores the rows together with the
// snapshot's LSN. Changes to tables before that LSN are skipped.
func (c *copier) copyTables(ctx context.Context, tables []*replicatedTable) error {
	if len(tables) == 0 {
		return nil
	}
	err := pgx.BeginTxFunc(ctx, c.pg, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(pgx.Tx) error {
		snapshotLSN, err := c.setTransactionSnapshot(ctx)
		if err != nil {
			return fmt.Errorf("take a snapshot: %w", err)
		}
		if _, err := c.pg.Exec(ctx, "SELECT set_config('application_name', "+copyApplicationName+", true)", c.slotName); err != nil {
			return err
		}
		definitions := make([]tableDefinition, len(tables))
		for i, t := range tables {
			if definitions[i], err = c.lockTable(ctx, t.name); err != nil {
				return err
			}
		}
		for i, t := range tables {
			if err := c.copyTable(ctx, t, definitions[i]); err != nil {
				return fmt.Errorf("copy %s: %w", quoteIdentifier(t.name), err)
			}
			t.SnapshotLSN = snapshotLSN
		}
		if c.writtenLSN == 0 { // the first copy
			c.writtenLSN = snapshotLSN
		}
		return nil
	})
	if errors.Is(err, errRewritten) {
		return c.copyTables(ctx, tables)
	}
	return err
}

// setTransactionSnapshot sets the snapshot of the open transaction, and returns the LSN before which all visible transactions committed.
// It creates a temporary slot, because only slot creation returns a snapshot with its LSN.
func (c *copier) setTransactionSnapshot(ctx context.Context) (pglogrepl.LSN, error) {
	conn, err := c.connectForReplication(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx) // drops the slot
	slot, err := pglogrepl.CreateReplicationSlot(ctx, conn, fmt.Sprint("chsink_snapshot_", conn.PID()), "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Temporary: true, Mode: pglogrepl.LogicalReplication, SnapshotAction: "EXPORT_SNAPSHOT"})
	if err != nil {
		return 0, err
	}
	if _, err := c.pg.Exec(ctx, "SET TRANSACTION SNAPSHOT '"+slot.SnapshotName+"'"); err != nil {
		return 0, err
	}
	return pglogrepl.ParseLSN(slot.ConsistentPoint)
}

// lockTable locks table name against DDL, and returns its definition. It returns errRewritten if the table was rewritten after
// the snapshot, because the table would then appear empty.
func (c *copier) lockTable(ctx context.Context, name string) (d tableDefinition, err error) {
	if _, err := c.pg.Exec(ctx, "LOCK TABLE "+quoteIdentifier(name)+" IN ACCESS SHARE MODE"); err != nil {
		return d, fmt.Errorf("lock %s: %w", quoteIdentifier(name), err)
	}
	var isSameFile bool
	const query = "SELECT EXISTS (SELECT FROM pg_class WHERE oid = $1::text::regclass AND relfilenode = pg_relation_filenode(oid))"
	if err := c.pg.QueryRow(ctx, query, quoteIdentifier(name)).Scan(&isSameFile); err != nil {
		return d, err
	} else if !isSameFile {
		return d, errRewritten
	}
	return c.readReplicatedDefinition(ctx, name)
}

// copyTable replaces the rows of t, which now has the definition d.
func (c *copier) copyTable(ctx context.Context, t *replicatedTable, d tableDefinition) error {
	stored, err := c.destination.readStoredColumns(ctx, t.name)
	if err != nil {
		return err
	}
	rebuild := stored.needsRebuild(d.Columns)
	if t.batch != nil && (rebuild || !t.isStoredIn(stored)) {
		return errReopen
	}
	t.tableDefinition, t.CopyID = d, stored[deletedField].comment
	if rebuild || !stored.hasColumn(deletedField) {
		t.CopyID = "chsink copy " + rand.Text()
	}
	if rebuild {
		return c.rebuildTable(ctx, t)
	}
	if err := c.startBatch(ctx, t); err != nil {
		return err
	}
	if err := c.truncateTable(ctx, t); err != nil {
		return err
	}
	return c.copyRows(ctx, t.batch)
}

// rebuildTable replaces the copy of t by a table with the new column types. A stream cannot make arbitrary type changes, so
// this is a separate run.
func (c *copier) rebuildTable(ctx context.Context, t *replicatedTable) error {
	declared := c.declareMerge(t)
	declared.FullRefresh = true
	rows, err := startRun(ctx, c.destination.Sink, declared, t.Columns)
	if err != nil {
		return err
	}
	if err := c.copyRows(ctx, rows); err != nil {
		return err
	}
	result, err := c.destination.Commit(ctx)
	if err != nil {
		return err
	}
	printWarnings(c.out, result)
	return c.startBatch(ctx, t)
}

func (c *copier) copyRows(ctx context.Context, rows *rowBatch) error {
	var names []string
	for _, column := range rows.columns {
		names = append(names, quoteIdentifier(column.Name))
	}
	rowCount, err := rows.writeQuery(ctx, c.pg, "SELECT "+strings.Join(names, ", ")+" FROM "+quoteIdentifier(rows.tableName))
	if err == nil {
		fmt.Fprintf(c.out, "%s: read %d rows in full\n", rows.tableName, rowCount)
	}
	return err
}
