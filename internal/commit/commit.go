// Package commit publishes staged tables, for both runs and streams.
//
// Invariants:
//   - A candidate is built without the lock, from the live table as it was read beforehand. Under the lock, just before the
//     publishing statement, the commit validates that nothing the candidate depends on has changed. A stale candidate is rebuilt.
//   - A build writes only to new temporary tables, so a failed build is dropped, never resumed.
//   - Stored parts are never modified: they are replaced, linked, or unchanged.
//   - A publishing statement that may have started and failed is in doubt, whatever the error. It is reconciled from the observed
//     state before anything is sent again: a second EXCHANGE would restore the old table.
//   - A stream sends no statement unless its journal's record names the candidate and the query id, so any process that reads the record
//     can fence the statement and wait for it. From the first record on, the lock and the stages stay until every shard is published.
package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/journal"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

const (
	// maxParallelBuilds bounds the candidates that are built at once, since each build takes server memory and threads.
	maxParallelBuilds = 4
	// MaxParallelSteps bounds the tables that run an inexpensive step concurrently.
	MaxParallelSteps = 16
)

// Commit is the staged tables of one commit. The caller calls Prepare, takes the lock, and calls Validate and Publish.
// After a failure it may call all three again or, if the commit is recorded, only Publish.
type Commit struct {
	Session *transport.Session
	Tables  []*Table

	// Journal is set for a stream, which records the commit together with Position.
	Journal  *journal.Journal
	Position string

	// FinalContext is set if no second attempt will follow. A statement in doubt is then reconciled under this context, even after the call's context has ended.
	FinalContext context.Context
}

// forEachTable calls step for at most limit tables at once.
func (c Commit) forEachTable(limit int, step func(*Table) error) error {
	var steps []func() error
	for _, t := range c.Tables {
		steps = append(steps, func() error { return report.WrapTableError(t.request.Name, step(t)) })
	}
	return c.Session.RunParallelLimit(limit, steps...)
}

// HasOnlyStreamAppends reports whether Prepare costs only a few statements, so that the lock can be taken meanwhile.
func (c Commit) HasOnlyStreamAppends() bool {
	return !slices.ContainsFunc(c.Tables, func(t *Table) bool { return !t.request.IsStreamAppend() })
}

// Prepare seals the stages, builds the candidates and runs the checks. It has no visible effect.
func (c Commit) Prepare(ctx context.Context) error {
	limit := maxParallelBuilds
	if c.HasOnlyStreamAppends() {
		limit = MaxParallelSteps
	}
	if c.Journal != nil {
		if err := c.prefetchStages(ctx); err != nil {
			return err
		}
	}
	return c.forEachTable(limit, func(t *Table) error {
		t.keepsPreview, t.isOnlyTable = c.FinalContext == nil, len(c.Tables) == 1
		return t.prepare(ctx)
	})
}

// Validate detects the errors that would fail any table, before the first table is published or recorded. The caller holds the lock.
func (c Commit) Validate(ctx context.Context) error {
	limit := 1
	if c.Journal != nil {
		limit = MaxParallelSteps
	}
	return c.forEachTable(limit, func(t *Table) error {
		err := t.revalidatePrescan(ctx)
		if err == nil && c.Journal == nil { // a stream's first round runs the checks of all tables before it records
			err = t.repeatStaleChecks(ctx)
		}
		if err == nil && t.shards[0].state < inDoubt {
			err = t.validateAllShards(ctx)
		}
		return err
	})
}

// Publish makes the tables visible. A stream publishes all shards of all tables in one batch. A run publishes one shard at a
// time, in order, because all its statements share the query id on which a sweeper waits.
func (c Commit) Publish(ctx context.Context) error {
	if c.Journal != nil {
		return c.publishRecorded(ctx)
	}
	return c.forEachTable(1, func(t *Table) error {
		err := t.publishInOrder(ctx)
		if c.FinalContext != nil && errors.Is(err, report.ErrOutcomeUnknown) {
			err = reconcileWithTimeout(c.FinalContext, t.shards[0], err, t.publishInOrder)
		}
		return err
	})
}

func (c Commit) publishRecorded(ctx context.Context) error {
	all := batch{scheduler: c.Session, recorder: c, runChecks: func(ctx context.Context) error {
		return c.forEachTable(MaxParallelSteps, func(t *Table) error { return t.ensureChecksPassed(ctx) })
	}}
	for _, t := range c.Tables {
		for _, s := range t.shards {
			all.participants = append(all.participants, s)
		}
	}
	if err := all.publish(ctx); err != nil {
		return err
	}
	for _, t := range c.Tables {
		t.warnOfSkippedRows()
	}
	return nil
}

func (t *Table) publishInOrder(ctx context.Context) (err error) {
	defer func() {
		done := slices.DeleteFunc(slices.Clone(t.shards), func(s *shard) bool { return s.state < published })
		if err != nil && len(done) > 0 {
			err = fmt.Errorf("%w: the commit is incomplete, with %s published; call Commit again to finish it: %w",
				report.ErrOutcomeUnknown, sqltext.JoinFunc(done, (*shard).String), err)
		}
	}()
	for _, s := range t.shards {
		if err := (batch{participants: []participant{s}, scheduler: s.Session, runChecks: t.ensureChecksPassed}).publish(ctx); err != nil {
			return s.ExplainError(ctx, err)
		}
		t.disableChecks()
	}
	t.warnOfSkippedRows()
	route := t.Sharding.Route
	if !t.request.KeepsStoredRows() {
		route = route.WithWeights(t.Inspector.ShardWeights)
	}
	err = t.Inspector.EnsureDistributed(ctx, t.request.Name, route, t.request.RebuildsTable())
	t.hasDistributed = err == nil
	return err
}
