package rewrite

import (
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
)

// MaxCatchUpRounds limits how often a commit applies other writers' inserts to its candidate. Later inserts are ordered after the commit.
const MaxCatchUpRounds = 3

// Revalidate applies to the rewritten candidate the changes in current that concern only partitions which the commit does not change.
// Any other change is ErrStale, except the inserts that package guard can add. candidate is the present name of Result.Table.
// It returns the live table's latest snapshot, and isUsable is false if a failure has left the candidate partly updated.
func (b *Builder) Revalidate(ctx context.Context, candidate sqltext.TableName, current catalog.PartsSnapshot) (_ catalog.PartsSnapshot, isUsable bool, err error) {
	keepsRows, exchanges := b.Live.Storage.KeepsAllRows(), b.result.Method == ExchangeTables
	for round := 0; ; round++ {
		before, changed := b.snapshot, b.snapshot.ListChangedPartitions(current, keepsRows)
		rewritten := slices.DeleteFunc(slices.Clone(changed), func(id string) bool { return before.IsAppendOnly(current, id, keepsRows) })
		if b.HoldsLock && b.IsGuarded() && b.baseline.isCreated {
			changed = ListPartitions(nil, slices.Concat(subtractSorted(changed, b.replacedPartitions), rewritten)...)
		}
		switch {
		case current.UUID != before.UUID || current.PendingMutation != "" || slices.ContainsFunc(changed, catalog.IsPatch) ||
			len(subtractSorted(changed, b.replacedPartitions)) < len(changed) || len(subtractSorted(rewritten, b.scopePartitions)) < len(rewritten):
			return current, true, fmt.Errorf("%w: its rows were changed", ErrStale)
		case len(changed) > 0 && b.renamesIdentityColumn() && (!b.HoldsLock || len(rewritten) > 0): // the live table cannot be searched by the new name
			return current, true, fmt.Errorf("%w: rows were added", ErrStale)
		case len(changed) == 0, round > 0 && !exchanges, round >= MaxCatchUpRounds && len(rewritten) == 0 && b.IsGuarded():
			return current, true, nil
		case round > MaxCatchUpRounds:
			return current, true, fmt.Errorf("%w: its rows keep changing", ErrStale)
		}
		b.snapshot = current
		if exchanges {
			err = b.relinkPartitions(ctx, candidate, changed)
		}
		if err == nil && (!b.HoldsLock || len(rewritten) > 0) {
			err = b.checkAddedRows(ctx, before, changed, rewritten)
		}
		if err != nil {
			return current, false, err
		}
		if err = b.Sync(ctx, b.Live.Name); err == nil {
			current, err = catalog.ReadPartsSnapshot(ctx, b.Session, b.Live.Name)
		}
		if err != nil {
			return current, true, err
		}
	}
}

func (b *Builder) renamesIdentityColumn() bool {
	return slices.ContainsFunc(b.Change.Rename, func(r ddl.ColumnRename) bool { field, _ := b.Declaration.FindField(r.To); return field.IsIdentity })
}

// relinkPartitions updates the partitions ids of candidate, and of its baseline, to b.snapshot or a later state.
func (b *Builder) relinkPartitions(ctx context.Context, candidate sqltext.TableName, ids []string) error {
	var drops []ddl.PartCommand
	for _, id := range ids {
		drops = append(drops, ddl.DropPartition(id))
		delete(b.baseline.linked, id)
	}
	statements := ddl.ChangeParts(candidate, drops)
	if b.baseline.isCreated {
		statements = append(statements, ddl.ChangeParts(b.baseline.table, drops)...)
	}
	source, err := b.Live.Name, b.Exec(ctx, statements...)
	if err == nil {
		source, err = b.prepareCandidateSource(ctx, ids)
	}
	if err == nil {
		err = b.linkPartitions(ctx, b.snapshot, candidate, source, ids)
	}
	if err == nil {
		err = b.linkBaseline(ctx, candidate, ids)
	}
	if err == nil {
		err = b.readCandidate(ctx, candidate)
	}
	if err != nil {
		return err
	}
	return b.WaitForParts(ctx, candidate, b.Input.Definition.Storage.KeepsAllRows())
}

// checkAddedRows returns ErrStale if a row in the mode's scope is in a rewritten partition, or in a new part of a changed partition.
func (b *Builder) checkAddedRows(ctx context.Context, before catalog.PartsSnapshot, changed, rewritten []string) error {
	isAdded := before.FormatNewPartPredicate(catalog.LastBlockField, subtractSorted(changed, rewritten), catalog.FormatPartitionPredicate(rewritten))
	scope, err := b.restrictScope(ctx, b.Live.Name.SQL()+" WHERE "+isAdded)
	if err != nil {
		return err
	}
	partitions, err := b.findPartitions(ctx, b.Live.Name, isAdded, scope)
	if len(partitions) > 0 {
		return fmt.Errorf("%w: rows that the run replaces or deletes were added", ErrStale)
	}
	return err
}
