package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"
)

// handleMessage handles data, one message of the replication protocol.
func (c *copier) handleMessage(ctx context.Context, data []byte) error {
	if data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if c.currentCommitLSN == 0 { // all changes before ServerWALEnd were sent, so the slot need not retain other tables' WAL
			c.writtenLSN = max(c.writtenLSN, keepalive.ServerWALEnd)
		}
		return err
	}
	record, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return err
	}
	message, err := pglogrepl.Parse(record.WALData)
	if err != nil {
		return err
	}
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		c.currentCommitLSN = m.FinalLSN
	case *pglogrepl.CommitMessage:
		c.currentCommitLSN, c.writtenLSN = 0, m.TransactionEndLSN
	case *pglogrepl.RelationMessage:
		c.relations[m.RelationID] = m
	case *pglogrepl.InsertMessage:
		return c.handleRowChange(ctx, m.RelationID, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		return c.handleRowChange(ctx, m.RelationID, m.OldTuple, m.NewTuple)
	case *pglogrepl.DeleteMessage:
		return c.handleRowChange(ctx, m.RelationID, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		for _, oid := range m.RelationIDs {
			if t := c.findTableToUpdate(oid); t != nil {
				if err := c.truncateTable(ctx, t); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// findTableToUpdate returns the table with oid. It returns nil if that table is not replicated, or if its full copy already
// contains the current transaction.
func (c *copier) findTableToUpdate(oid uint32) *replicatedTable {
	if i := slices.IndexFunc(c.replicatedTables, func(t *replicatedTable) bool { return t.OID == oid && t.SnapshotLSN <= c.currentCommitLSN }); i >= 0 {
		return c.replicatedTables[i]
	}
	return nil
}

func (c *copier) handleRowChange(ctx context.Context, oid uint32, before, after *pglogrepl.TupleData) error {
	t := c.findTableToUpdate(oid)
	if t != nil && !t.matchesRelation(c.relations[oid]) {
		if err := c.syncDefinitions(ctx); err != nil {
			return err
		}
		t = c.findTableToUpdate(oid)
	}
	switch {
	case t == nil:
		return nil
	case !t.matchesRelation(c.relations[oid]): // the table was altered, and the change was reverted
		return c.copyTables(ctx, []*replicatedTable{t})
	}
	return t.applyChange(ctx, before, after)
}

// applyChange adds one change to t.batch. before is nil for an insert, and after is nil for a delete.
// For an update, before is set only under REPLICA IDENTITY FULL, or if the key changed or is a TOAST value.
func (t *replicatedTable) applyChange(ctx context.Context, before, after *pglogrepl.TupleData) error {
	oldRow, newRow := sourceRow{values: t.extractValues(before), deleted: true}, sourceRow{values: t.extractValues(after)}
	if after == nil {
		return t.batch.appendRow(ctx, oldRow)
	}
	keyChanged := false
	for i, cell := range after.Columns {
		if cell.DataType == pglogrepl.TupleDataTypeToast {
			newRow.values[i] = oldRow.values[i]
			if newRow.values[i] == nil {
				newRow.unchangedColumns = append(newRow.unchangedColumns, t.Columns[i].Name)
			}
		}
		keyChanged = keyChanged || before != nil && t.Columns[i].IsKey && !bytes.Equal(oldRow.values[i], newRow.values[i])
	}
	if keyChanged {
		if newRow.unchangedColumns != nil {
			hint := "run ALTER TABLE " + quoteIdentifier(t.name) + " REPLICA IDENTITY FULL and start again, which copies the table again"
			if t.hasVirtualColumn { // with FULL, updates of the table would fail in PostgreSQL
				hint = "copy again with -full"
			}
			return fmt.Errorf("%s: a row's key changed, and the log lacks its unchanged TOAST value in column %q; %s", quoteIdentifier(t.name), newRow.unchangedColumns[0], hint)
		}
		if err := t.batch.appendRow(ctx, oldRow); err != nil {
			return err
		}
	}
	return t.batch.appendRow(ctx, newRow)
}

// extractValues returns the text of each column of t in tuple, or nil for a column that tuple lacks, such as a column added later.
func (t *replicatedTable) extractValues(tuple *pglogrepl.TupleData) [][]byte {
	values := make([][]byte, len(t.Columns))
	if tuple != nil {
		for i, cell := range tuple.Columns {
			values[i] = cell.Data
		}
	}
	return values
}
