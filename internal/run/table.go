package run

import (
	"sync/atomic"

	"github.com/chsink/chsink/internal/commit"
	"github.com/chsink/chsink/internal/cursor"
	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/migrate"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// table is one table of a run.
type table struct {
	run                  *Run
	name, modeName       string
	materializedRowCount atomic.Int64
	rejectedRowCount     atomic.Int64
	cursorProgress       cursor.Progress
	cursorReadCount      atomic.Int64 // the engine's count when the table last checked for a cursor to record
	hadInvalidRows       atomic.Bool
	isWindowChecked      atomic.Bool // the live table has the deduplication window that a token needs, if the run may add it
	latestDeclaration    atomic.Pointer[schema.Declaration]
	cachedPlan           atomic.Pointer[migrate.Plan] // the plan for a stream's next run, while no change of the columns is known
	warnings             report.Warnings
	isPublished          atomic.Bool
	counts               report.RowCounts // set before isPublished

	// Set by the first successful declaration.
	destination        destination
	staged             *commit.Table // nil in a direct mode
	sharding           migrate.Sharding
	queue              *insert.Queue
	duplicatesOnRepeat bool

	columnLock        rwLock // shared by writes, exclusive while columns change
	encoders          *encoders
	cursorRecord      cursor.Record // zero if the run has stored none
	retryUnsafeReason string        // why no block may be sent twice, or ""
}

func (t *table) getStats() (stats insert.Stats) {
	if t.queue != nil {
		stats = t.queue.Stats()
	}
	stats.RowCount += t.materializedRowCount.Load()
	return stats
}

// markPublished runs after the statement that made the last of the run's rows visible.
func (t *table) markPublished() {
	switch {
	case t.isPublished.Load():
		return
	case t.staged != nil:
		t.counts = t.staged.CountRows()
	default:
		t.counts = t.encoders.getLatest().ComputeRowCounts(t.getStats().RowCount)
	}
	t.isPublished.Store(true)
}
