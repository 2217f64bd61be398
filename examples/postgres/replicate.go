package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/chsink/chsink"
)

// copier replicates PostgreSQL tables to ClickHouse, through one replication slot and one stream.
type copier struct {
	job
	id               string
	out              io.Writer
	pg               *pgx.Conn
	destination      destination
	stream           *chsink.Stream
	replicatedTables []*replicatedTable

	timeline         int32         // PostgreSQL timeline of the LSNs; 0 before the first LSN is known
	writtenLSN       pglogrepl.LSN // every transaction before this LSN is in the stream or in a batch
	currentCommitLSN pglogrepl.LSN // commit LSN of the transaction being received; 0 between transactions
	relations        map[uint32]*pglogrepl.RelationMessage
}

// replicateByWAL replicates j.tables from the WAL until ctx ends or an error occurs. A restart is always safe.
func (j job) replicateByWAL(ctx context.Context, out io.Writer) error {
	if !slotNamePattern.MatchString(j.slotName) {
		return errors.New("-slot must be at most 63 lower-case letters, digits and underscores")
	}
	pg, err := connectPostgres(ctx, j.sourceDSN)
	if err != nil {
		return err
	}
	defer pg.Close(ctx)
	for {
		c := &copier{job: j, id: rand.Text(), out: out, pg: pg, relations: map[uint32]*pglogrepl.RelationMessage{}}
		err := c.runStream(ctx)
		if unsupported, ok := errors.AsType[unsupportedTableError](err); ok {
			return errors.Join(err, c.unpublishTables(ctx, "prrelid = $2::text::regclass", quoteIdentifier(unsupported.table)))
		} else if !errors.Is(err, errReopen) || errors.Is(err, chsink.ErrConflict) {
			return err
		}
		j.forceFullCopy = false
	}
}

// runStream opens the stream, and follows the WAL from the stream's position.
func (c *copier) runStream(ctx context.Context) (err error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(c.tableNames))) {
		if _, err := c.readDefinitionInTransaction(ctx, name); err != nil { // validate before Stream fences a running copier
			return err
		}
		c.replicatedTables = append(c.replicatedTables, &replicatedTable{name: name})
	}
	c.destination, err = c.openDestination(ctx)
	if err != nil {
		return err
	}
	defer c.destination.Close()
	c.stream, err = c.destination.Stream(ctx, c.slotName)
	if err != nil {
		return err
	}
	err = c.followWAL(ctx)
	switch {
	case ctx.Err() != nil:
		return nil
	case !errors.Is(err, chsink.ErrConflict) && c.isSuperseded(ctx, c.destination.Sink): // a successor terminates this connection to acquire the slot
		return fmt.Errorf("%w: another copier has taken over %q: %w", chsink.ErrConflict, c.slotName, err)
	}
	return err
}

func (c *copier) followWAL(ctx context.Context) error {
	if err := c.restorePosition(); err != nil {
		return err
	}
	if err := c.checkTimeline(ctx); err != nil {
		return err
	}
	if err := c.prepareSlot(ctx); err != nil {
		return err
	}
	if err := c.preparePublication(ctx); err != nil {
		return err
	}
	if err := c.terminateEarlierCopy(ctx); err != nil {
		return err
	}
	if err := c.syncDefinitions(ctx); err != nil { // makes the first copy
		return err
	}
	wal, err := c.acquireSlot(ctx)
	if err != nil {
		return err
	}
	defer wal.close()
	fmt.Fprintf(c.out, "following the log from %s\n", c.writtenLSN)

	for timer := time.NewTimer(c.commitInterval); ; timer.Reset(c.commitInterval) {
		for commitDue := false; !commitDue || c.currentCommitLSN != 0; { // never commit a part of a transaction
			select {
			case <-timer.C:
				commitDue = true
			case data, ok := <-wal.messages:
				if !ok {
					return fmt.Errorf("read PostgreSQL's log: %w", wal.err)
				}
				if err := c.handleMessage(ctx, data); err != nil {
					return err
				}
			}
		}
		if err := c.syncDefinitions(ctx); err != nil { // the WAL does not show an ALTER TABLE
			return err
		}
		if c.formatPosition() != c.stream.Position() {
			if err := c.commitStream(ctx); err != nil {
				return err
			}
			wal.confirmLSN(c.writtenLSN)
		}
	}
}

func (c *copier) commitStream(ctx context.Context) error {
	for _, t := range c.replicatedTables {
		if err := t.batch.flush(ctx); err != nil {
			return err
		}
	}
	result, err := c.stream.Commit(ctx, c.formatPosition())
	if err == nil {
		printWarnings(c.out, result)
	}
	return err
}
