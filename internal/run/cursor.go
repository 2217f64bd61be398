package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/cursor"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// cursorTracker stores the cursors that an engine has returned. Every later run of such a table records them (package cursor).
type cursorTracker struct {
	readCount atomic.Int64

	mu     sync.Mutex
	tables map[string]trackedCursors
}

// trackedCursors are the cursors of one table. Its map and slice are replaced, never changed.
type trackedCursors struct {
	positions map[string]*cursor.Position // keyed by column; nil if a commit has moved the position since it was read
	obsolete  []sqltext.TableName         // the records of interrupted runs that the next commit repeats
}

func (c *cursorTracker) getTracked(table string) trackedCursors {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tables[table]
}

func (c *cursorTracker) updateTracked(table string, change func(*trackedCursors)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := trackedCursors{positions: map[string]*cursor.Position{}, obsolete: slices.Clone(c.tables[table].obsolete)}
	maps.Copy(next.positions, c.tables[table].positions)
	change(&next)
	c.tables[table] = next
}

// ReadCursor returns the value of a column from which a job can resume, or nil if there is none. openRun is the caller's run, or nil.
func (e *Engine) ReadCursor(ctx context.Context, table, column string, openRun *Run) (*catalog.Value, error) {
	var ownRunID string
	if openRun != nil && openRun.inserts.Err() == nil && !openRun.commitFailed.Load() {
		ownRunID = openRun.id
	}
	in, err := e.connectWithoutRun(ctx)
	if err != nil {
		return nil, err
	}
	value, obsolete, err := cursor.ReadResumeValue(ctx, in.Topology, table, column, ownRunID)
	if err != nil {
		return nil, err
	}
	e.cursors.updateTracked(table, func(c *trackedCursors) {
		c.positions[column], c.obsolete = new(cursor.NewPosition(column, value)), obsolete
	})
	e.cursors.readCount.Add(1)
	return value, nil
}

// recordCursor stores the table's tracked cursors that the run's record lacks. The caller has exclusive access to the table.
func (t *table) recordCursor(ctx context.Context, diff migrate.Difference) error {
	tracker, servers := &t.run.engine.cursors, t.run.getServers()
	readCount, positions := tracker.readCount.Load(), tracker.getTracked(t.name).positions
	record := cursor.NewRecord(servers.Table(t.name), t.run.id, diff.IsIdempotent())
	record.Positions = slices.Clone(t.cursorRecord.Positions)
	for _, column := range slices.Sorted(maps.Keys(positions)) {
		if _, recorded := record.FindPosition(column); recorded {
			continue
		}
		position := positions[column]
		if position == nil {
			highest, err := cursor.ReadMaxValue(ctx, servers, t.name, column)
			if errors.Is(err, report.ErrSchemaMismatch) { // the column was dropped
				continue
			} else if err != nil {
				return err
			}
			position = new(cursor.NewPosition(column, highest))
		}
		record.Positions = append(record.Positions, *position)
	}
	if len(record.Positions) > len(t.cursorRecord.Positions) {
		t.cursorRecord.Name = record.Name // a statement that fails may still create it
		if err := record.Store(ctx, servers, migrate.CanExchangeTables(diff.Live)); err != nil {
			return err
		}
		t.cursorRecord = record
	}
	t.cursorReadCount.Store(readCount)
	return nil
}

// trackCursorProgress records the cursor values of written rows, if the run repeats an interrupted run.
func (t *table) trackCursorProgress(rows arrow.RecordBatch) {
	if t.run.engine.cursors.readCount.Load() == 0 {
		return
	}
	tracked := t.run.engine.cursors.getTracked(t.name)
	for i, field := range rows.Schema().Fields() {
		if _, isCursor := tracked.positions[field.Name]; isCursor && len(tracked.obsolete) > 0 {
			t.cursorProgress.Add(field.Name, t.encoders.definition.Columns.IndexByName()[field.Name].Type, t.encoders.inspector.Policy.ServerZone, rows.Column(i))
		}
	}
}

// clearCursor runs after all of the table's rows are published. It removes the run's record, and the records of the runs that it has
// repeated. If the table has rows beyond this run's, a new record keeps the cursor at this run's highest values.
func (t *table) clearCursor(ctx context.Context) (err error) {
	tracker, servers := &t.run.engine.cursors, t.run.getServers()
	tracked := tracker.getTracked(t.name)
	var obsolete []sqltext.TableName
	if t.cursorRecord.Name.Name != "" {
		obsolete = append(obsolete, t.cursorRecord.Name)
	}
	var remainder cursor.Record
	if t.getStats().RowCount > 0 && len(tracked.obsolete) > 0 {
		obsolete = append(obsolete, tracked.obsolete...)
		remainder, err = t.recordRemainder(ctx, tracked)
	}
	if err == nil {
		err = cursor.RemoveRecords(ctx, servers, obsolete...)
	}
	if err != nil {
		return report.WrapTableError(t.name, fmt.Errorf("all rows are stored; call Commit again to %w", err))
	}
	t.cursorRecord = cursor.Record{}
	if tracked.positions == nil || t.getStats().RowCount == 0 {
		return nil
	}
	tracker.updateTracked(t.name, func(c *trackedCursors) {
		for column := range c.positions {
			c.positions[column] = nil
		}
		c.obsolete = slices.DeleteFunc(c.obsolete, func(name sqltext.TableName) bool { return slices.Contains(obsolete, name) })
		for _, position := range remainder.Positions {
			c.positions[position.Column], c.obsolete = &position, append(c.obsolete, remainder.Name)
		}
	})
	return nil
}

// recordRemainder stores a record of the run's highest values if an interrupted run has left higher values. Otherwise its result is zero.
func (t *table) recordRemainder(ctx context.Context, tracked trackedCursors) (cursor.Record, error) {
	servers, isBehind := t.run.getServers(), false
	record := cursor.NewRecord(servers.Table(t.name), t.run.id+"_remainder", true)
	for _, column := range slices.Sorted(maps.Keys(tracked.positions)) {
		if position, found := t.cursorProgress.FindPosition(column); found {
			behind, err := cursor.IsBehind(ctx, servers, t.name, position)
			if err != nil {
				return cursor.Record{}, fmt.Errorf("compare the cursor with the table: %w", err)
			}
			record.Positions, isBehind = append(record.Positions, position), isBehind || behind
		}
	}
	if !isBehind {
		return cursor.Record{}, nil
	}
	return record, record.Store(ctx, servers, false)
}

// releaseCursorRecords runs after the last insert of a run. It removes each record that marks no partial load. Where the run can
// be repeated, the engine's next commit of the table removes the remaining records.
func (r *Run) releaseCursorRecords(ctx context.Context, timeout time.Duration) error {
	var unneeded []sqltext.TableName
	for _, t := range r.listAllTables() {
		name := t.cursorRecord.Name
		isPartial := !t.isPublished.Load() && (t.staged == nil && t.getStats().AnyMayBeStored || t.staged != nil && r.inDoubt.Load())
		switch {
		case name.Name == "":
		case !isPartial:
			unneeded = append(unneeded, name)
		case r.IsRepeatable():
			r.engine.cursors.updateTracked(t.name, func(c *trackedCursors) { c.obsolete = append(c.obsolete, name) })
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	return cursor.RemoveRecords(ctx, r.getServers(), unneeded...)
}
