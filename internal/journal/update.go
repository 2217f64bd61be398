package journal

import (
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// insertEntry inserts e as a row, and returns the head that would point to the row.
func (j *Journal) insertEntry(ctx context.Context, n topology.Node, e Entry) (Head, error) {
	j.lastSerial++
	next := j.head
	next.Serial, next.Slot = j.lastSerial, 1-j.head.Slot
	_, err := n.Do(ctx, transport.Request{Flags: transport.SystemQuery | transport.InsertSelect, SQL: fmt.Sprintf(
		"INSERT INTO %s (id, slot, serial, position, record) SELECT %s AS id, %d, %d, %s AS position, %s AS record",
		next.Name.SQL(), sqltext.QuoteLiteral(next.ID), next.Slot, next.Serial, sqltext.QuoteLiteral(e.Position), sqltext.QuoteLiteral(e.Record))})
	if transport.IsMissingTableOrColumn(err) {
		err = Head{}.ExplainEpochEnd()
	}
	return next, err
}

func (j *Journal) advanceHead(ctx context.Context, n topology.Node, next Head) error {
	next.version++
	return j.compareAndSwapHead(ctx, n, next)
}

// reconcileHead resends a head update that is in doubt.
func (j *Journal) reconcileHead(ctx context.Context, n topology.Node) error {
	if j.inDoubt == nil {
		return nil
	}
	return j.compareAndSwapHead(ctx, n, *j.inDoubt)
}

func (j *Journal) compareAndSwapHead(ctx context.Context, n topology.Node, next Head) error {
	commands := fmt.Sprintf("DROP COLUMN %s, ADD COLUMN %s AFTER %s",
		j.head.formatVersionColumn(), formatColumn(next.formatVersionColumn(), versionRecord{next.rowPointer, next.epochRecord}), next.epochColumn)
	return n.Retry(ctx, func(ctx context.Context) error {
		err := next.alterTable(ctx, n, commands)
		if transport.IsMissingTableOrColumn(err) { // within the epoch, only an earlier attempt can have dropped the version column
			err = j.CheckEpoch(ctx, n)
		} else if transport.MayHaveStarted(err) {
			j.inDoubt = &next
		}
		if err == nil {
			j.head, j.inDoubt = next, nil
		}
		return err
	})
}

// alterTable is safe to retry: commands name a column that they drop, so a second execution fails.
func (h Head) alterTable(ctx context.Context, n topology.Node, commands string) error {
	_, err := n.Do(ctx, transport.Request{SQL: "ALTER TABLE " + h.Name.SQL() + " " + commands})
	return err
}
