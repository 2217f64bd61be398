package rewrite

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// The cost of a rewrite is proportional to what it changes. It links the stored parts into a candidate, removes the deleted
// rows from the parts that have any, and adds the inserted rows.
//
// Invariants:
//   - The candidate does not merge until it is complete, so the names of its parts are stable between statements.
//   - Within a partition, retained rows are stored before inserted rows. A ReplacingMergeTree depends on that order.
//   - Unchanged partitions are linked last, and again if another writer changes them.

// Rewrite builds the candidate of a mode that reads stored rows. snapshot describes the live table, and has no pending mutation.
// After an error, Revalidate determines whether a concurrent write caused it.
func (b *Builder) Rewrite(ctx context.Context, snapshot catalog.PartsSnapshot) (_ Result, err error) {
	b.snapshot, b.replacedPartitions = snapshot, snapshot.ListPartitionIDs()
	b.buckets, err = b.splitIntoBuckets(ctx, b.Input)
	if err == nil {
		err = b.rewriteParts(ctx)
	}
	if err != nil {
		b.result = Result{}
	}
	return b.result, err
}

func (b *Builder) rewriteParts(ctx context.Context) error {
	b.planBaseline()
	source, err := b.prepareCandidateSource(ctx, b.snapshot.ListPartitionIDs())
	if err != nil {
		return err
	}
	candidate, retained, inserted, work := b.Scratch.NewTable(), b.Scratch.NewTable(), b.Scratch.NewTable(), b.Scratch.NewTable()
	var inScope []string
	if err := b.RunParallel(
		func() error { return b.checkRowCount(ctx) },
		func() error { return b.createBaseline(ctx) },
		func() error { return b.findIndirectWriter(ctx) },
		func() (err error) { inScope, err = b.findScopePartitions(ctx, source); return err },
		func() error { return b.CreateWithoutMerges(ctx, candidate, b.Template) },
		func() error { return b.Exec(ctx, ddl.CreateLike(retained, b.Template)) },
		func() error { return b.Exec(ctx, ddl.CreateLike(inserted, b.Template)) },
	); err != nil {
		return err
	}

	stored := b.describeStored(source, inScope, work)
	link := func(ids []string) error { return b.linkPartitions(ctx, b.snapshot, candidate, source, ids) }
	steps, err := b.startSteps(ctx, func() error {
		return b.RunParallel(func() error { return b.checkStoredRows(ctx, stored) }, func() error { return link(inScope) })
	}, stored, candidate, inserted)
	if err != nil {
		return err
	}

	var insertedParts []catalog.Part
	var plan deletePlan
	if err := b.RunParallel(
		func() (err error) {
			if err = b.insertRows(ctx, steps, inserted); err == nil {
				insertedParts, err = catalog.ReadParts(ctx, b.Session, inserted)
			}
			return err
		},
		func() (err error) { plan, err = b.copyRetainedRows(ctx, candidate, retained, steps); return err },
	); err != nil {
		return err
	}

	changed := ListPartitions(slices.Concat(insertedParts, plan.dropped, plan.masked), b.listPurgedPartitions(inScope)...)
	b.scopePartitions, b.replacedPartitions = inScope, changed
	b.result.Method, b.result.Counts = b.chooseMethod(changed, len(insertedParts), plan), plan.toRowCounts(sumRows(insertedParts))
	switch b.result.Method {
	case NoChange:
		return nil
	case AttachParts:
		b.result.Table, b.replacedPartitions = inserted, nil
		return nil
	case ReplacePartition:
		b.result.Table, b.result.Partition = candidate, changed[0]
	case ExchangeTables:
		if !b.Replication.SupportsExchange() {
			return NewExchangeRequiredError(b.Change.IsEmpty())
		}
		b.result.Table = candidate
	case ReplacePartitions:
		b.result.Table, b.result.Partitions = candidate, changed
	}

	err = b.RunParallel(
		func() error { return plan.retainedCopy.verify(ctx, b.Session) },
		func() error {
			if err := link(subtractSorted(changed, inScope)); err != nil {
				return err
			}
			if err := b.linkBaseline(ctx, candidate, ListPartitions(nil, slices.Concat(inScope, changed)...)); err != nil {
				return err
			}
			return b.applyDeletePlan(ctx, candidate, plan, retained, inserted)
		})
	if unchanged := subtractSorted(b.snapshot.ListPartitionIDs(), inScope, changed); err == nil && b.result.Method == ExchangeTables {
		if err = link(unchanged); err == nil {
			err = b.linkBaseline(ctx, candidate, unchanged)
		}
	}
	if err == nil {
		err = b.RunParallel(func() error { return b.readCandidate(ctx, candidate) }, func() error {
			if b.result.Method != ExchangeTables {
				return nil
			}
			return b.Exec(ctx, ddl.SetSetting(candidate, ddl.MergeLimitSetting, b.Live.Storage.Settings[ddl.MergeLimitSetting]))
		})
	}
	if err != nil || !b.Replication.IsReplicated() {
		return err
	}
	return b.verifyReplicatedCandidate(plan, insertedParts)
}

// chooseMethod returns the cheapest atomic statement for a rewrite that changes the partitions changed.
func (b *Builder) chooseMethod(changed []string, insertedPartCount int, plan deletePlan) Method {
	switch {
	case !b.Change.IsEmpty():
	case len(changed) == 0:
		return NoChange
	case insertedPartCount == 1 && len(plan.dropped)+len(plan.masked) == 0: // attaching one part is atomic, even across a crash
		return AttachParts
	case len(changed) > 1 && !b.Replication.SupportsExchange() && b.Declaration.AllowPerPartitionCommit:
		return ReplacePartitions
	case len(changed) > 1:
	case !b.Replication.SupportsExchange():
		return ReplacePartition
	case !b.Conn.Server().SupportsReplacePartition(), b.erasesPatches(changed[0]), MustClearTokens(b.Mode, b.Live):
	case b.Declaration.SingleWriter:
		return ReplacePartition
	case len(b.snapshot.Partitions) > maxPartitionsWithoutHint:
		b.Warnings.AddOnce(report.Warnf(report.WarnWholeRewrite, "", "the commit changes one partition, and links the parts of all partitions "+
			"to keep other clients' statements; if no other client writes or alters the table, set Table.SingleWriter"))
	}
	return ExchangeTables
}

// maxPartitionsWithoutHint is the size up to which linking all partitions costs about as much as the rest of a commit.
const maxPartitionsWithoutHint = 50

// NewExchangeRequiredError is the error of a commit that only an exchange could publish, on servers that cannot exchange tables.
func NewExchangeRequiredError(isSameDefinition bool) error {
	if !isSameDefinition {
		return topology.NewExchangeUnsupportedError("the table has changed during the run", "repeat the run")
	}
	return topology.NewExchangeUnsupportedError("the commit changes several partitions", report.JoinHints(topology.PerPartitionHint, "commit one partition in each run"))
}

// readCandidate reads the complete candidate's snapshot, if the publish needs it.
func (b *Builder) readCandidate(ctx context.Context, candidate sqltext.TableName) (err error) {
	if b.result.Method != ReplacePartition || b.Replication.IsReplicated() {
		b.candidate, err = catalog.ReadPartsSnapshot(ctx, b.Session, candidate)
		b.result.UUID = b.candidate.UUID
	}
	return err
}

// verifyReplicatedCandidate compares the candidate's row count with the rows that were added to it, because a replica silently
// links only the parts that it has. For the same reason, the publish may empty a partition only if the rewrite planned that.
func (b *Builder) verifyReplicatedCandidate(plan deletePlan, insertedParts []catalog.Part) error {
	storage, replaces, minRowCount := b.Live.Storage, b.result.Method != ExchangeTables, b.snapshot.CountRows()
	actualRowCount := b.candidate.CountRows()
	if replaces {
		countRows := func(snapshot catalog.PartsSnapshot) int64 {
			return sumBy(b.replacedPartitions, func(id string) int64 { return snapshot.Partitions[id].RowCount })
		}
		minRowCount, actualRowCount = countRows(b.snapshot), countRows(b.candidate)
	}
	minRowCount -= sumRows(plan.dropped)
	if !replaces && !storage.KeepsAllRows() || len(b.snapshot.ListPatchedPartitions()) > 0 || !b.Change.IsEmpty() { // a merge or a copy can remove rows
		minRowCount = 0
	}
	if storage.KeepsAllRows() {
		minRowCount += plan.retainedCopy.rowCount + sumRows(insertedParts)
	}
	b.result.RequiresRows = minRowCount > 0 || storage.TTL == "" && (len(insertedParts) > 0 || plan.retainedCopy.rowCount > 0)
	if actualRowCount < minRowCount {
		return fmt.Errorf("%w: the replica linked %d of the candidate's %d rows", ErrStale, actualRowCount, minRowCount)
	}
	return nil
}

// checkStoredRows returns an error if the stored rows in the mode's scope violate its rules.
func (b *Builder) checkStoredRows(ctx context.Context, stored mode.StoredRows) error {
	checker, ok := b.Mode.(mode.RowChecker)
	if !ok || !b.ChecksStoredRows {
		return nil
	}
	violation, found, err := transport.QueryFirst(ctx, b.Session, transport.NewQuery(transport.ModeQuery, checker.BuildStoredViolationQuery(b.Input, stored)), (*transport.Row).Text)
	if found {
		return fmt.Errorf("%w: %s", report.ErrSchemaMismatch, violation)
	}
	return err
}

// findScopePartitions lists the partitions of source in which the mode may read or delete a row.
func (b *Builder) findScopePartitions(ctx context.Context, source sqltext.TableName) ([]string, error) {
	if !b.Live.Storage.IsPartitioned() {
		return b.snapshot.ListPartitionIDs(), nil
	}
	return b.findPartitions(ctx, source, "1", b.buildApproximateScope())
}

// checkRowCount compares the live table's row count with system.parts. A rewrite would miss the rows that a row policy hides,
// and discard the rows that system.parts does not list.
func (b *Builder) checkRowCount(ctx context.Context) error {
	live, flags := b.Live.Name, transport.ModeQuery|transport.ReadsMaskedRows
	total, err := catalog.CountRows(ctx, b.Session, flags, live.SQL())
	if err != nil || total == b.snapshot.CountRows() {
		return err
	}
	// Other writers may be active, so each partition's count is compared with a snapshot before it and a snapshot after it.
	const maxAttempts = 5
	before := b.snapshot
	for range maxAttempts {
		counted, err := catalog.CountRowsBy(ctx, b.Session, flags, "_partition_id", live.SQL())
		if err != nil {
			return err
		}
		after, err := catalog.ReadPartsSnapshot(ctx, b.Session, live)
		if err != nil {
			return err
		}
		isConsistent := true
		for _, id := range ListPartitions(nil, slices.AppendSeq(before.ListPartitionIDs(), maps.Keys(counted))...) {
			first, second := before.Partitions[id], after.Partitions[id]
			switch {
			case counted[id] >= min(first.RowCount, second.RowCount) && counted[id] <= max(first.RowCount, second.RowCount):
			case first != second || before.GetLastBlock(id) != after.GetLastBlock(id):
				isConsistent = false
			case counted[id] > second.RowCount:
				return catalog.NewUnlistedPartsError(live)
			default:
				return fmt.Errorf("this user sees %d of the table's %d rows, so a rewrite would miss the hidden rows; "+
					"connect as a user without a row policy on the table", sumValues(counted), after.CountRows())
			}
		}
		if isConsistent {
			return nil
		}
		before = after
	}
	return fmt.Errorf("%w: the row count of %s did not match system.parts in %d attempts because of concurrent writes", ErrStale, live.SQL(), maxAttempts)
}

// ListPartitions returns ids and the partitions of parts, sorted and distinct.
func ListPartitions(parts []catalog.Part, ids ...string) []string {
	for _, part := range parts {
		ids = append(ids, part.Partition)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// subtractSorted returns the ids that are in none of sortedLists.
func subtractSorted(ids []string, sortedLists ...[]string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		return slices.ContainsFunc(sortedLists, func(list []string) bool { _, found := slices.BinarySearch(list, id); return found })
	})
}

func sumBy[T any](items []T, getValue func(T) int64) (total int64) {
	for _, item := range items {
		total += getValue(item)
	}
	return total
}

func sumRows(parts []catalog.Part) int64 {
	return sumBy(parts, func(p catalog.Part) int64 { return p.RowCount })
}

func sumValues[K comparable](counts map[K]int64) (total int64) {
	for _, count := range counts {
		total += count
	}
	return total
}
