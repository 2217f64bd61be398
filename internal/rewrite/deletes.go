package rewrite

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

const (
	// maxMaskedRatio keeps masked rows from accumulating: a part is copied once more than 1 in this many rows would be masked.
	maxMaskedRatio = 4
	// largeTableRowCount is the size from which copying most of a table causes a warning.
	largeTableRowCount = 1_000_000
)

// deleteStrategy selects how rows are removed from a table's parts.
type deleteStrategy int

const (
	copyParts deleteStrategy = iota
	maskParts                // mask the parts for which a mask is cheaper than a copy
	// In a ReplacingMergeTree a copied row would override a newer row of its key, so all later parts are copied too.
	copyLaterParts
	// Unless all rows of a key are deleted together, an older row of the key would become visible.
	copyPartitions
)

func (b *Builder) chooseDeleteStrategy() deleteStrategy {
	isProjection := func(element string) bool { return strings.HasPrefix(element, "PROJECTION ") }
	switch isReplacing := b.Live.Storage.EngineFamily() == ddl.ReplacingMergeTree; {
	case isReplacing && b.Mode.Traits().IsKeyed:
		return copyLaterParts
	case isReplacing:
		return copyPartitions
	case !b.Declaration.Masks:
	case b.Replication.ReplicatesDDL():
		b.Warnings.AddOnce(report.Warnf(report.WarnWholeRewrite, "", "Table.Masks has no effect on a replicated or shared table, whose replicas "+
			"could each mask different rows; the parts that contain a deleted row are copied"))
	case b.buckets == nil && !slices.ContainsFunc(b.Live.ListElements(), isProjection) && b.Conn.Server().CheckProfile(transport.Mask) == nil:
		return maskParts
	}
	return copyParts
}

// partDeletions are a candidate's parts with their counts of rows to delete and of rows that are masked already.
type partDeletions struct {
	parts                       []catalog.Part // sorted by partition, then oldest first
	deletedByPart, maskedByPart map[string]int64
	deleteCounts
}

func (d partDeletions) sumDeleted(parts []catalog.Part) int64 {
	return sumBy(parts, func(p catalog.Part) int64 { return d.deletedByPart[p.Name] })
}

func (d partDeletions) sumMasked(parts []catalog.Part) int64 {
	return sumBy(parts, func(p catalog.Part) int64 { return d.maskedByPart[p.Name] })
}

// findOldestAffected returns, by partition, the index of the oldest part with a deleted row.
func (d partDeletions) findOldestAffected() map[string]int {
	oldest := map[string]int{}
	for i, part := range slices.Backward(d.parts) {
		if d.deletedByPart[part.Name] > 0 {
			oldest[part.Partition] = i
		}
	}
	return oldest
}

// classifyParts returns the parts to drop once their retained rows are copied, and the parts to mask.
func (d partDeletions) classifyParts(strategy deleteStrategy) (dropped, masked []catalog.Part) {
	oldestAffected := d.findOldestAffected()
	for i, part := range d.parts {
		oldest, isAffected := oldestAffected[part.Partition]
		switch deleted := d.deletedByPart[part.Name]; {
		case deleted > 0 && strategy == maskParts && part.IsWide && (deleted+d.maskedByPart[part.Name])*maxMaskedRatio <= part.RowCount:
			masked = append(masked, part)
		case deleted > 0, isAffected && strategy == copyPartitions, isAffected && strategy == copyLaterParts && i > oldest:
			dropped = append(dropped, part)
		}
	}
	return dropped, masked
}

// deletePlan describes how the deleted rows are removed from a candidate.
type deletePlan struct {
	dropped, masked []catalog.Part
	retainedCopy    rowCopy // the retained rows of the dropped parts
	predicate       string
	partitions      []string // the candidate's partition ids
	maskedRowCount  int64    // the expected number of masked rows in partitions afterwards
	deleteCounts
}

// copyRetainedRows finds the candidate's parts with deleted rows, and copies the other rows of the unmasked parts into retained.
func (b *Builder) copyRetainedRows(ctx context.Context, candidate, retained sqltext.TableName, steps mode.Steps) (plan deletePlan, err error) {
	strategy := b.chooseDeleteStrategy()
	deletions, err := b.readPartDeletions(ctx, candidate, steps, strategy)
	if err != nil {
		return plan, err
	}
	plan = deletePlan{predicate: steps.DeletePredicate, partitions: ListPartitions(deletions.parts), deleteCounts: deletions.deleteCounts}
	plan.dropped, plan.masked = deletions.classifyParts(strategy)
	b.warnOfLargeCopy(sumRows(plan.dropped), deletions.sumDeleted(plan.dropped), strategy)
	compacted := deletions.selectPartsToCompact(plan.dropped, strategy)
	plan.dropped, plan.masked = append(plan.dropped, compacted...), slices.DeleteFunc(plan.masked, newPartMatcher(compacted))
	plan.maskedRowCount = deletions.sumMasked(deletions.parts) - deletions.sumMasked(plan.dropped) + deletions.sumDeleted(plan.masked)
	if len(plan.dropped) == 0 {
		return plan, nil
	}
	from := candidate.SQL() + " WHERE _part IN (" + sqltext.JoinFunc(plan.dropped, func(p catalog.Part) string { return sqltext.QuoteLiteral(p.Name) }) + ")"
	newestPredicate, err := b.findNewestRowsByBucket(ctx, from, sumRows(plan.dropped))
	if err != nil {
		return plan, err
	}
	plan.retainedCopy = rowCopy{target: retained, partitions: ListPartitions(plan.dropped), newestPredicate: newestPredicate}
	return plan, b.RunParallel(
		func() error {
			return b.copyRows(ctx, &plan.retainedCopy, b.Input.Definition.Columns, from, steps.DeletePredicate)
		},
		func() error { return b.linkBaseline(ctx, candidate, plan.partitions) }) // here it costs no round trip
}

func (b *Builder) readPartDeletions(ctx context.Context, candidate sqltext.TableName, steps mode.Steps, strategy deleteStrategy) (d partDeletions, err error) {
	err = b.RunParallel(
		func() (err error) { d.parts, err = catalog.ReadParts(ctx, b.Session, candidate); return err },
		func() (err error) {
			d.deletedByPart, d.deleteCounts, err = b.countDeletedRows(ctx, candidate, steps)
			maps.Copy(d.deletedByPart, b.erasedByPart)
			return err
		},
		func() (err error) {
			if strategy == maskParts {
				d.maskedByPart, err = catalog.CountRowsBy(ctx, b.Session, transport.ModeQuery|transport.ReadsMaskedRows, "_part", formatMaskedRows(candidate))
			}
			return err
		},
	)
	return d, err
}

func formatMaskedRows(table sqltext.TableName) string { return table.SQL() + " WHERE NOT _row_exists" }

func (b *Builder) warnOfLargeCopy(copied, deleted int64, strategy deleteStrategy) {
	if total := b.snapshot.CountRows(); total < largeTableRowCount || copied*2 < total || deleted*maxMaskedRatio > copied || strategy == maskParts || b.erasedByPart != nil {
		return
	}
	b.Warnings.AddOnce(report.Warnf(report.WarnWholeRewrite, "", "the commit copies most of the table to change a few of its rows; %s", report.Public(report.JoinHints(
		report.HintIf(strategy == copyParts && !b.Declaration.Masks && b.buckets == nil && !b.Replication.ReplicatesDDL(), "set Table.Masks, which hides removed rows until a merge"),
		report.HintIf(!b.Live.Storage.IsPartitioned(), "load its rows into a table with a Layout.PartitionBy"), "use a table made for Upsert"))))
}

// applyDeletePlan removes the deleted rows from candidate, and then attaches the parts of sources in order.
func (b *Builder) applyDeletePlan(ctx context.Context, candidate sqltext.TableName, plan deletePlan, sources ...sqltext.TableName) error {
	var commands []ddl.PartCommand
	for _, part := range plan.dropped {
		commands = append(commands, ddl.DropPart(part.Name))
	}
	if len(plan.masked) > 0 {
		if err := b.Exec(ctx, append(ddl.ChangeParts(candidate, commands), ddl.MaskRows(candidate, plan.predicate))...); err != nil {
			return err
		}
		commands = nil
	}
	for _, source := range sources {
		commands = append(commands, ddl.AttachAllFrom(source))
	}
	return b.RunParallel(func() error { return b.Exec(ctx, ddl.ChangeParts(candidate, commands)...) }, func() error { return plan.verifyMasks(ctx, b.Session, candidate) })
}

// verifyMasks counts the masked rows, because the server evaluates a mask under its default profile, regardless of the settings sent.
func (p deletePlan) verifyMasks(ctx context.Context, session *transport.Session, candidate sqltext.TableName) error {
	if len(p.masked) == 0 {
		return nil
	}
	masked, err := catalog.CountRows(ctx, session, transport.ModeQuery|transport.ReadsMaskedRows, formatMaskedRows(candidate)+" AND "+catalog.FormatPartitionPredicate(p.partitions))
	if err == nil && masked != p.maskedRowCount {
		return fmt.Errorf("the masks hide %d rows, and should hide %d; nothing was published; leave Table.Masks off", masked, p.maskedRowCount)
	}
	return err
}
