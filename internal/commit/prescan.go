package commit

import (
	"context"
	"fmt"
	"slices"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// A bucket or a shard has only some keys. The prescan collects from every shard the table-wide values that a mode needs.
//
// Invariants:
//   - All published candidates of a table were built from the same prescan result.
//   - The values from stored rows are read again under the lock. If they have changed, every shard is rebuilt.
//   - Once a shard may be published the result is final, because the table then contains some of the run's rows.

func (t *Table) runPrescan(ctx context.Context) (err error) {
	prescanner, ok := t.mode.(mode.Prescanner)
	if !ok {
		return nil
	}
	t.prescan.StagedValues, err = t.collectDistinct(ctx, func(s *shard) (string, error) {
		return prescanner.BuildStagedPrescanQuery(s.newInput(s.Definition)), nil
	})
	if err == nil {
		t.prescan.StoredValues, err = t.prescanStoredRows(ctx)
	}
	return err
}

// revalidatePrescan discards the candidates if another writer has changed the prescan result.
func (t *Table) revalidatePrescan(ctx context.Context) error {
	if slices.ContainsFunc(t.shards, func(s *shard) bool { return s.state >= inDoubt }) {
		return nil
	}
	stored, err := t.prescanStoredRows(ctx)
	if err != nil || slices.Equal(stored, t.prescan.StoredValues) {
		return err
	}
	t.prescan.StoredValues = stored
	return t.forEachShard(func(s *shard) error { s.discardCandidate(ctx); return nil })
}

func (t *Table) prescanStoredRows(ctx context.Context) ([]string, error) {
	if len(t.prescan.StagedValues) == 0 || !t.shards[0].KeepsStoredRows() {
		return nil, nil
	}
	return t.collectDistinct(ctx, func(s *shard) (string, error) {
		name := s.Diff.Live.Name
		if err := s.Sync(ctx, name); err != nil {
			return "", err
		}
		live, err := catalog.ReadTable(ctx, s.Session, name)
		if err != nil || !live.Exists {
			return "", err
		}
		stored, columns := mode.Source(name), live.Columns
		for _, rename := range s.Diff.Change.Rename { // the mode uses the new names
			if column, isPending := live.Columns.IndexByName()[rename.From]; isPending {
				stored = rewrite.Subquery("SELECT *, " + sqltext.QuoteIdent(rename.From) + " AS " + sqltext.QuoteIdent(rename.To) + " FROM " + stored.SQL())
				column.Name = rename.To
				columns = append(slices.Clip(columns), column)
			}
		}
		return t.mode.(mode.Prescanner).BuildStoredPrescanQuery(stored, columns), nil
	})
}

// collectDistinct returns the sorted distinct results of all shards' queries. It skips a shard whose query is empty.
func (t *Table) collectDistinct(ctx context.Context, formatQuery func(*shard) (string, error)) ([]string, error) {
	byShard, err := topology.MapNodes(t.Inspector.Topology, func(node topology.Node) ([]string, error) {
		s := t.shards[node.Index]
		query, err := formatQuery(s)
		if err != nil || query == "" {
			return nil, err
		}
		return transport.QueryAll(ctx, s.Session, transport.NewQuery(transport.ModeQuery, query), (*transport.Row).Text)
	})
	if err != nil {
		return nil, fmt.Errorf("prescan its rows: %w", err)
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(byShard...)))), nil
}
