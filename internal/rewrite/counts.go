package rewrite

import (
	"cmp"
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// deleteCounts are the number of current rows that a rewrite removes, and how many of them an inserted row replaces.
type deleteCounts struct{ removed, updated int64 }

func (c deleteCounts) toRowCounts(inserted int64) report.RowCounts {
	return report.RowCounts{Inserted: max(0, inserted-c.updated), Updated: c.updated, Deleted: max(0, c.removed-c.updated)} // a TTL may remove rows meanwhile
}

// countDeletedRows counts the deleted rows of each part of candidate, and the totals, in one query.
func (b *Builder) countDeletedRows(ctx context.Context, candidate sqltext.TableName, steps mode.Steps) (byPart map[string]int64, counts deleteCounts, err error) {
	query := fmt.Sprintf("SELECT CAST(_part, 'String'), toString(count()), toString(ifNull((%s), 0)), toString(ifNull((%s), 0)) FROM %s WHERE %s GROUP BY _part",
		cmp.Or(steps.UpdatedCountQuery, "0"), b.formatFinalCountQuery(candidate, steps.DeletePredicate), candidate.SQL(), steps.DeletePredicate)
	byPart = map[string]int64{}
	err = transport.QueryEach(ctx, b.Session, transport.NewQuery(transport.ModeQuery, query), func(row *transport.Row) {
		part := row.Text()
		byPart[part], counts.updated, counts.removed = row.Int(), row.Int(), row.Int()
	})
	if !b.Live.Storage.CombinesRows() {
		counts.removed = sumValues(byPart)
	}
	if b.Mode.Traits().UpdatesRemovedRows {
		counts.updated = counts.removed
	}
	return byPart, counts, err
}

// formatFinalCountQuery returns a query that counts the deleted rows which FINAL shows, if the table needs FINAL.
func (b *Builder) formatFinalCountQuery(candidate sqltext.TableName, deletePredicate string) string {
	switch {
	case !b.Live.Storage.CombinesRows():
		return "0"
	case b.Mode.Traits().IsKeyed:
		return "SELECT count() FROM " + candidate.SQL() + " FINAL WHERE " + deletePredicate
	}
	// As a filter, the predicate could hide a key's newer row from FINAL.
	return "SELECT countIf(" + deletePredicate + ") FROM " + candidate.SQL() + " FINAL"
}

func (b *Builder) countUpdatedRows(ctx context.Context, steps mode.Steps) (int64, error) {
	if steps.UpdatedCountQuery == "" {
		return 0, nil
	}
	return transport.QueryOne(ctx, b.Session, transport.NewQuery(transport.ModeQuery, "SELECT toString(ifNull(("+steps.UpdatedCountQuery+"), 0))"), (*transport.Row).Int)
}
