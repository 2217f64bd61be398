package run

import (
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/report"
)

// Report describes what a run did to one table.
type Report struct {
	Name             string
	Stats            insert.Stats
	RejectedRowCount int64
	IsPublished      bool
	Counts           report.RowCounts
	Warnings         []report.Warning
}

// ListReports describes the run so far.
func (r *Run) ListReports() (reports []Report) {
	for _, t := range r.listDeclaredTables() {
		tableReport := Report{Name: t.name, Stats: t.getReportedStats(), RejectedRowCount: t.rejectedRowCount.Load(), IsPublished: t.isPublished.Load(), Warnings: t.warnings.List()}
		if tableReport.IsPublished {
			tableReport.Counts = t.counts
		}
		reports = append(reports, tableReport)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.earlierConflicts != nil && len(reports) > 0 {
		reports[0].Warnings = append(reports[0].Warnings, report.Warnf(report.WarnLateInsert, "", "in the commit of an earlier run: %v", r.earlierConflicts))
	}
	return reports
}

// IsRepeatable reports whether running the same rows again, after an abort, cannot store any of them twice.
func (r *Run) IsRepeatable() bool {
	return !r.inDoubt.Load() && !slices.ContainsFunc(r.listDeclaredTables(), func(t *table) bool {
		return t.duplicatesOnRepeat && (t.queue.Stats().RetryMayDuplicate || t.staged != nil && t.isPublished.Load())
	})
}

// HasDiscardedData reports whether the run ended without storing data that it had accepted: a direct mode's rows, or a staged table.
func (r *Run) HasDiscardedData() bool {
	return slices.ContainsFunc(r.listDeclaredTables(), func(t *table) bool {
		return t.getStats().DiscardedRowCount > 0 || t.staged != nil && !t.isPublished.Load()
	})
}

// getReportedStats returns the table's counts for the caller. After a failure, every row that is not known to be in the live table
// counts as discarded, although a block in flight may still arrive, and another Commit may still publish a stage.
func (t *table) getReportedStats() insert.Stats {
	stats := t.getStats()
	switch {
	case t.run.inserts.Err() == nil && !t.run.commitFailed.Load():
		return stats
	case t.staged != nil && !t.isPublished.Load():
		return stats.WithDiscarded(insert.Size{RowCount: stats.RowCount, ByteCount: stats.ByteCount})
	}
	return stats.WithDiscarded(stats.Unconfirmed)
}

// WithDiscardedCount adds to the error of a failed run how many accepted rows are not known to be stored, if any.
func (r *Run) WithDiscardedCount(err error) error {
	if r == nil || err == nil {
		return err
	}
	var discarded, accepted int64
	for _, t := range r.listDeclaredTables() {
		stats := t.getReportedStats()
		discarded, accepted = discarded+stats.DiscardedRowCount, accepted+stats.DiscardedRowCount+stats.RowCount
	}
	if discarded == 0 {
		return err
	}
	return fmt.Errorf("%w; %d of the run's %d accepted rows are not known to be stored", err, discarded, accepted)
}
