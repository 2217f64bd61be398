package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/chsink/chsink/internal/commit"
	"github.com/chsink/chsink/internal/journal"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/transport"
)

const maxPositionBytes = 1 << 20

// StreamResult describes one commit of a stream.
type StreamResult struct {
	RunID  string
	Tables []Report
}

// Commit stores the rows that were written since the last commit, together with position.
func (s *Stream) Commit(ctx context.Context, position string) (result StreamResult, err error) {
	switch {
	case position == "" || len(position) > maxPositionBytes:
		return result, wrapStreamError(s.name, fmt.Errorf("the position has %d bytes, and must have from one to 1 MiB; nothing was committed", len(position)))
	case ctx.Value(streamCallKey{s}) != nil:
		return result, wrapStreamError(s.name, errCommitInReject)
	}
	if err := s.ensureHealthyReplica(ctx); err != nil {
		return result, wrapStreamError(s.name, err)
	}
	wasLocked := false
	err = s.callLock.withLock(ctx, exclusive, func() error {
		wasLocked = true
		r, next, err := s.startCommit(position)
		if err != nil {
			return err
		}
		err = s.commitRun(ctx, r, next, position)
		result = s.newResult(r, err == nil)
		s.mayMove.Store(err == nil && r.inspector.Replication.ReplicatesDDL())
		if err != nil {
			return err
		}
		return r.joinConflicts()
	})
	if !wasLocked {
		_, _, _ = s.startCommit(position) // leaves the stream in the same state as any failed commit
	}
	return result, wrapStreamError(s.name, err)
}

// startCommit returns the open run and its successor.
func (s *Stream) startCommit(position string) (r, next *Run, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.endCause != nil || s.pendingPosition != "" && s.pendingPosition != position {
		return nil, nil, s.checkAcceptsCalls()
	}
	s.pendingPosition = position
	if s.nextRun == nil {
		s.nextRun, err = s.run.beginSuccessor()
	}
	return s.run, s.nextRun, err
}

func (s *Stream) commitRun(ctx context.Context, r, next *Run, position string) error {
	if s.pendingCleanup != nil && s.pendingCleanup.leases.Close(ctx, cleanupTimeout, false) == nil { // its lock would block this commit
		s.pendingCleanup = nil
	}
	tables := slices.DeleteFunc(r.listDeclaredTables(), func(t *table) bool { return !t.hasStagedChanges() })
	precreateCtx, cancelPrecreate := context.WithCancel(ctx)
	var precreating sync.WaitGroup
	defer precreating.Wait()
	precreating.Go(func() { defer cancelPrecreate(); s.precreateStages(precreateCtx, next, tables) })

	err := r.withCommitAccess(ctx, func(ctx context.Context) error {
		r.isCommitting = true
		err := r.publishTables(ctx, commit.Commit{Session: r.session, Journal: r.journal, Position: position}, tables)
		if err == nil {
			err = r.endStreamCommit(ctx, position, next)
		}
		if err == nil && !r.endCommitted(ctx) {
			s.pendingCleanup = r
		}
		return err
	})
	if err != nil {
		cancelPrecreate()
		return s.explainError(ctx, r, err)
	}
	s.mu.Lock()
	s.run, s.nextRun, s.position, s.pendingPosition = next, nil, position, ""
	s.mu.Unlock()
	defer time.AfterFunc(cleanupTimeout, cancelPrecreate).Stop()
	precreating.Wait()
	for _, t := range tables {
		if t.staged.WasAltered() {
			next.removeTable(t.name)
		}
	}
	return nil
}

// precreateStages creates the next run's stages for tables, reusing their cached plans; each commit revalidates the live table.
// Errors are ignored, because the next Write repeats the declaration and returns them.
func (s *Stream) precreateStages(ctx context.Context, next *Run, tables []*table) {
	var steps []func() error
	for _, t := range tables {
		steps = append(steps, func() error {
			next.getOrAddTable(t.name, s.getDeclarations(t.name)[0].Mode).cachedPlan.Store(t.cachedPlan.Load())
			_, err := s.ensureTable(ctx, next, t.name, nil)
			return err
		})
	}
	_ = next.session.RunParallelLimit(commit.MaxParallelSteps, steps...)
}

// newResult lists every table of the stream, also the tables that r has not declared.
func (s *Stream) newResult(r *Run, isCommitted bool) StreamResult {
	reports := map[string]Report{}
	for _, tableReport := range r.ListReports() {
		reports[tableReport.Name] = tableReport
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	result := StreamResult{RunID: r.id}
	for _, name := range s.tableNames {
		tableReport := reports[name]
		tableReport.Name, tableReport.IsPublished = name, tableReport.IsPublished || isCommitted
		result.Tables = append(result.Tables, tableReport)
	}
	return result
}

// endStreamCommit ends a commit whose tables are published, and makes next the journal's holder.
func (r *Run) endStreamCommit(ctx context.Context, position string, next *Run) error {
	err := r.journal.EndCommit(ctx, r.inspector.Nodes[0], position, next.id)
	r.inDoubt.Store(r.journal.IsPending())
	return err
}

// explainIfFenced returns journal.ErrEpochEnded instead of err if fencing removed the run's tables or its lease.
func (r *Run) explainIfFenced(ctx context.Context, err error) error {
	mayBeFenced := transport.IsMissingTableOrColumn(err) || errors.Is(err, lease.ErrSwept) || errors.Is(err, report.ErrOutcomeUnknown) && !transport.IsTransient(err)
	if !mayBeFenced && !errors.Is(err, journal.ErrEpochEnded) {
		return err
	}
	if cause := r.inspector.CheckNotFenced(ctx); errors.Is(cause, journal.ErrEpochEnded) {
		return cause
	}
	return err
}

// explainError adds to a call's error its consequence for the stream. It ends a stream that is fenced.
func (s *Stream) explainError(ctx context.Context, r *Run, err error) error {
	if err == nil {
		return nil
	}
	if err = r.explainIfFenced(ctx, err); errors.Is(err, journal.ErrEpochEnded) {
		s.markEnded(err)
	}
	if r.inDoubt.Load() {
		err = fmt.Errorf("%w: the commit may be recorded, and then Commit with the same position, or whoever opens the stream next, finishes it: %w",
			report.ErrOutcomeUnknown, err)
	}
	err = r.WithDiscardedCount(err)
	r.RecordFailure(err)
	return err
}
