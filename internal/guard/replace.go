package guard

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/topology"
)

// REPLACE PARTITION leaves no former table, so a statement that it has overridden can only be detected.

// CountLostRows follows the replacement of the partition id of an unreplicated table, which had the state validated. It returns the
// number of rows that other clients inserted in between.
func (g Guard) CountLostRows(ctx context.Context, id string, validated catalog.PartsSnapshot) (int64, error) {
	current, err := catalog.ReadNewParts(ctx, g.Session, catalog.NewPartsQuery{Table: g.Live, Partition: id, Since: validated})
	return countRemovedRows(current.Parts), err
}

// Replacement is the state of a replicated table at the last validation before some of its partitions are replaced.
type Replacement struct {
	LastBlocks     map[string]int64 `json:"blocks"` // by the id of a replaced partition; -1 if it has no part
	LastMutationID string           `json:"mutation,omitempty"`
	LogIndex       int64            `json:"log,omitempty"` // from catalog.ReadLogIndex before the validation
}

// NewReplacement describes the replacement of the partitions ids.
func NewReplacement(validated catalog.PartsSnapshot, logIndex int64, ids ...string) *Replacement {
	r := &Replacement{LastBlocks: map[string]int64{}, LastMutationID: validated.LastMutationID, LogIndex: logIndex}
	for _, id := range ids {
		r.LastBlocks[id] = max(validated.GetLastBlock(id), validated.GetVersion(id))
	}
	return r
}

// CheckReplacement returns an error that wraps report.ErrPublishedWithConflict if a statement took a block number between the validation
// and the replacement of a partition, whose parts a replicated table removes at once. The replacement has ended, and may have failed.
func (g Guard) CheckReplacement(ctx context.Context, r *Replacement) error {
	logIndex, err := catalog.ReadLogIndex(ctx, g.Session, g.Live)
	if err != nil {
		return err
	}
	current, err := catalog.ReadNewParts(ctx, g.Session, catalog.NewPartsQuery{Table: g.Live})
	if err != nil {
		return err
	}
	statement, parts := "an INSERT, ATTACH or DROP PARTITION", groupActiveParts(current.Parts)
	if current.Mutations.LastMutationID != r.LastMutationID {
		statement = "the mutation [" + current.Mutations.LastMutation + "]"
	} else if r.LogIndex > 0 && logIndex <= r.LogIndex+int64(len(r.LastBlocks)) { // no other statement was logged, so any numbers were taken earlier and left no part
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(r.LastBlocks)) {
		if countSkippedBlocks(r.LastBlocks[id], parts[id]) > 0 {
			return fmt.Errorf("%w: the block numbers of the partition with the id %s show that the commit may have undone %s of another client; "+
				"check the partition's rows, and repeat that statement", report.ErrPublishedWithConflict, id, statement)
		}
	}
	return nil
}

// RecoverReplacement waits for the replacement of a dead run, and calls CheckReplacement.
func (g Guard) RecoverReplacement(ctx context.Context) error {
	node := g.Node
	node.Replication = topology.ReplicatedTables // also for a sweeper without WithCluster
	g.Recovery = g.OnNode(node)
	return g.repeatUntilStable(ctx, func(ctx context.Context) error {
		if err := g.waitForPublish(ctx); err != nil {
			return err
		}
		return g.CheckReplacement(ctx, g.Replacement)
	})
}

// countRemovedRows counts the rows of the inserts that are in no active part. A mutation lists such a part twice.
func countRemovedRows(parts []catalog.PartEntry) (rowCount int64) {
	counted := map[int64]bool{}
	for _, inserted := range parts {
		isCovered := slices.ContainsFunc(parts, func(p catalog.PartEntry) bool {
			return p.Active && p.RowCount > 0 && p.FirstBlock <= inserted.FirstBlock && inserted.LastBlock <= p.LastBlock
		})
		if inserted.FirstBlock == inserted.LastBlock && !isCovered && !counted[inserted.FirstBlock] {
			counted[inserted.FirstBlock], rowCount = true, rowCount+inserted.RowCount
		}
	}
	return rowCount
}

// countSkippedBlocks counts the block numbers that other statements took between lastBlock and a REPLACE PARTITION of a
// replicated partition, which now has parts. That statement takes one number for itself, and the following numbers for parts.
func countSkippedBlocks(lastBlock int64, parts []catalog.PartEntry) int64 {
	if lastBlock < 0 || len(parts) == 0 {
		return 0
	}
	first := slices.MinFunc(parts, func(a, b catalog.PartEntry) int { return cmp.Compare(a.FirstBlock, b.FirstBlock) })
	return max(0, first.FirstBlock-lastBlock-2)
}
