// Package journal stores a stream's position, the record of its pending commit, and the id of the run that may write both.
//
// A journal is one table. Its rows hold positions and records. Its head is two columns without data: the epoch column, and the
// version column, which points to the current row. An ALTER that names a missing column has no effect, so replacing a column is a compare-and-swap.
//
// Invariants:
//   - A row takes effect only when the head points to the row. The ALTER that updates the head is the commit point.
//   - Each head update names the writer's epoch column. Acquire replaces that column with a uniquely named column, which fences
//     the previous writer immediately.
//   - A new row goes to the inactive slot of two, and serial numbers increase with the epoch. So a delayed insert cannot replace
//     the current row, and merges leave two rows. A row of a dropped journal has another id.
//   - A head update that is in doubt is resent before any other write.
package journal

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// ErrEpochEnded is returned to a writer after another writer has acquired or removed the journal. Head.ExplainEpochEnd has the cause.
var ErrEpochEnded = fmt.Errorf("%w", report.ErrConflict)

// ExplainEpochEnd returns the error for the writer of an earlier epoch than that of h. It wraps ErrEpochEnded and, unless the stream
// is without an owner, report.ErrFenced.
func (h Head) ExplainEpochEnd() error {
	if h.IsRecovery {
		return fmt.Errorf("%w: the stream was taken for dead when its heartbeat stopped for longer than its lease; "+
			"close the stream, reopen it and resume from its position", ErrEpochEnded)
	}
	return fmt.Errorf("%w%.0w; close the stream, and do not reopen it while another process has it", report.ErrFenced, ErrEpochEnded)
}

// serialBits is the width of the row counter within a serial number, which allows 68 billion rows per epoch.
const serialBits = 36

// Journal writes a journal table during one epoch. Only CheckEpoch may be called concurrently with another method.
type Journal struct {
	node       topology.Node
	acquired   Head // the head at the start of the epoch
	head       Head
	inDoubt    *Head // the result of a head update whose outcome is unknown
	lastSerial int64 // the serial number of the last row sent
}

// AcquireEpoch starts the epoch that follows observed, for the run holder. It returns ErrEpochEnded if another writer has acquired the journal since.
// isRecovery says that holder only cleans up after a dead run.
func AcquireEpoch(ctx context.Context, n topology.Node, observed Head, holder string, isRecovery bool) (*Journal, error) {
	name := epochPrefix + rand.Text()
	err := observed.alterTable(ctx, n, "DROP COLUMN "+observed.epochColumn+", ADD COLUMN "+formatColumn(name, epochRecord{observed.Epoch + 1, holder, isRecovery}))
	if err != nil && !transport.IsMissingTableOrColumn(err) {
		return nil, err
	}
	head, err := ReadHead(ctx, n, observed.Name)
	if err != nil {
		return nil, err
	}
	if head.epochColumn != name {
		return nil, head.ExplainEpochEnd()
	}
	return &Journal{node: n, acquired: head, head: head, lastSerial: head.Epoch << serialBits}, nil
}

// AcquiredHead returns the head at the start of the epoch.
func (j *Journal) AcquiredHead() Head { return j.acquired }

// IsPending reports whether a commit is, or may be, recorded and not yet ended.
func (j *Journal) IsPending() bool { return j.head.Pending || j.inDoubt != nil }

// CheckEpoch returns ErrEpochEnded if the epoch of j has ended.
func (j *Journal) CheckEpoch(ctx context.Context, n topology.Node) error {
	head, err := ReadHead(ctx, n, j.acquired.Name)
	if err == nil && head.epochColumn != j.acquired.epochColumn {
		return head.ExplainEpochEnd()
	}
	return err
}

// ReadEntry reads the entry of the latest commit.
func (j *Journal) ReadEntry(ctx context.Context) (Entry, error) {
	entry, err := ReadLatestEntry(ctx, j.node, j.acquired.Name)
	if err == nil {
		err = j.CheckEpoch(ctx, j.node) // the entry may belong to a later epoch
	}
	return entry, err
}

// RecordCommit stores e as the pending commit. A later call updates the commit's progress.
func (j *Journal) RecordCommit(ctx context.Context, n topology.Node, e Entry) error {
	if err := j.reconcileHead(ctx, n); err != nil {
		return err
	}
	next, err := j.insertEntry(ctx, n, e)
	if err != nil {
		return err
	}
	next.Pending = true
	return j.advanceHead(ctx, n, next)
}

// EndCommit ends the commit of position, which need not have been recorded, and passes the journal to the run holder.
func (j *Journal) EndCommit(ctx context.Context, n topology.Node, position, holder string) error {
	err := j.reconcileHead(ctx, n)
	next := j.head
	if err != nil || next.Holder == holder { // an earlier call has ended the commit
		return err
	}
	if !next.Pending {
		if next, err = j.insertEntry(ctx, n, Entry{Position: position}); err != nil {
			return err
		}
	}
	next.Pending, next.Holder = false, holder
	return j.advanceHead(ctx, n, next)
}
