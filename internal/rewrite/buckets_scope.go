package rewrite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// A mode's scope predicate holds all of the run's keys in one set. The predicates here replace it if that set would be too large.

func (b *Builder) scopeFitsMemory() bool { return b.buckets == nil || !b.rewritesByKey() }

// totallyOrderedKinds are the kinds whose every value lies between min and max.
var totallyOrderedKinds = []chtype.Kind{chtype.Int, chtype.UInt, chtype.String, chtype.UUID, chtype.Date, chtype.Date32, chtype.DateTime, chtype.DateTime64}

// bitmapFilterRatio is how many times larger than the run a table must be for a bitmap filter to cost less than the copying it saves.
const bitmapFilterRatio = 4

// buildApproximateScope returns a predicate that matches a superset of the stored rows in the mode's scope.
func (b *Builder) buildApproximateScope() string {
	if b.scopeFitsMemory() {
		return b.Mode.BuildScopePredicate(b.Input)
	}
	stage, columns, predicates := b.Stage.SQL(), b.Input.Definition.Columns.IndexByName(), []string{"1"}
	for _, name := range b.Input.Key { // an index can use these ranges
		if slices.Contains(totallyOrderedKinds, columns[name].Type.Base().Kind) {
			predicates = append(predicates, fmt.Sprintf("%[1]s BETWEEN (SELECT min(%[1]s) FROM %[2]s) AND (SELECT max(%[1]s) FROM %[2]s)", sqltext.QuoteIdent(name), stage))
		}
	}
	if b.snapshot.CountRows() > bitmapFilterRatio*b.buckets.rowCount {
		bit := fmt.Sprintf("toUInt32(%s %% %d)", b.buckets.hashExpression, GetMemoryLimit(b.Session)/4)
		predicates = append(predicates, fmt.Sprintf("bitmapContains((SELECT groupBitmapState(%[1]s) FROM %[2]s), %[1]s)", bit, stage))
	}
	withoutKeys := b.Input
	withoutKeys.Stage = b.Template // the template is empty
	return "(" + strings.Join(predicates, " AND ") + " OR " + b.Mode.BuildScopePredicate(withoutKeys) + ")"
}

// restrictScope returns the mode's scope predicate for the rows of from, which has the form "table WHERE predicate".
// It takes memory only for the keys of those rows, and returns ErrStale if they are too many.
func (b *Builder) restrictScope(ctx context.Context, from string) (string, error) {
	input := b.Input
	if b.scopeFitsMemory() {
		return b.Mode.BuildScopePredicate(input), nil
	}
	from += " AND " + b.buildApproximateScope()
	rowCount, err := catalog.CountRows(ctx, b.Session, transport.ModeQuery, from)
	if rowCount > b.buckets.bucketSize {
		return "", fmt.Errorf("%w: %d rows were added that the run may replace or delete", ErrStale, rowCount)
	}
	input.Stage = Subquery(fmt.Sprintf("SELECT * FROM %s WHERE %[2]s IN (SELECT %[2]s FROM %s)", b.Stage.SQL(), b.buckets.hashExpression, from))
	return b.Mode.BuildScopePredicate(input), err
}
