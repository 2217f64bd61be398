package rewrite

import (
	"context"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// A mode.PredicateDeleter deletes rows by the caller's SQL, whose result may differ between statements. So the SQL is evaluated once,
// on the candidate, and the rest of the rewrite uses the row positions that it returned.

// findPartitions lists the partitions of table that have a row matching both filter and scope. A PredicateDeleter supplies its own scope.
func (b *Builder) findPartitions(ctx context.Context, table sqltext.TableName, filter, scope string) ([]string, error) {
	newQuery := func(from string) transport.Request {
		return transport.NewQuery(transport.ModeQuery, "SELECT CAST(_partition_id, 'String') FROM "+from+" GROUP BY _partition_id")
	}
	request := newQuery(table.SQL() + " WHERE " + filter + " AND " + scope)
	if eraser, ok := b.Mode.(mode.PredicateDeleter); ok {
		request = newQuery(eraser.SelectRowsInScope(b.Input, mode.StoredRows{Table: table, ScopePredicate: filter})).AsUserQuery(b.Topology.Database)
	}
	ids, err := transport.QueryAll(ctx, b.Session, request, (*transport.Row).Text)
	slices.Sort(ids)
	return ids, err
}

// findErasedRows returns steps whose DeletePredicate matches the erased rows by position. stored.Table must not merge.
func (b *Builder) findErasedRows(ctx context.Context, eraser mode.PredicateDeleter, stored mode.StoredRows) (steps mode.Steps, err error) {
	erased := positionTable{b.Scratch.NewTable()}
	if err := b.Exec(ctx, erased.newCreate(b.StagedRows)); err != nil {
		return steps, err
	}
	if _, err := b.Do(ctx, transport.NewStatement(erased.newInsert(eraser.SelectDeletedRows(b.Input, stored))).AsUserQuery(b.Topology.Database)); err != nil {
		return steps, err
	}
	steps.DeletePredicate, b.erasedByPart, err = erased.readPredicate(ctx, b.Session)
	return steps, err
}

// listPurgedPartitions returns the patched partitions among inScope. A PredicateDeleter replaces them even if it matches no row there,
// because their copy omits the masked rows.
func (b *Builder) listPurgedPartitions(inScope []string) []string {
	if b.erasedByPart == nil {
		return nil
	}
	patched := b.snapshot.ListPatchedPartitions()
	return slices.DeleteFunc(patched, func(id string) bool { return !slices.Contains(inScope, id) })
}

// MustClearTokens reports whether m erases rows from a table with a non-replicated deduplication window. REPLACE PARTITION would keep
// their tokens, so the server would drop a new insert of the same rows. An exchanged table starts with an empty window.
func MustClearTokens(m schema.Mode, live ddl.Table) bool {
	_, erases := m.(mode.PredicateDeleter)
	return erases && !live.Storage.IsReplicatedOrShared() && live.GetDeduplicationWindow() > 0
}

// erasesPatches reports whether a PredicateDeleter's partition has lightweight updates. Replacing it would leave their values in active parts.
func (b *Builder) erasesPatches(partition string) bool {
	for id := range b.snapshot.Partitions {
		if b.erasedByPart != nil && catalog.IsPatch(id) && strings.HasSuffix(id, "-"+partition) {
			return true
		}
	}
	return false
}
