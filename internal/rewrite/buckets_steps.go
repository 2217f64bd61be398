package rewrite

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// The buckets' results identify stored rows by position, so the stored table must not merge meanwhile.

// runStepsByBucket runs the mode's steps for each bucket. The returned steps have only the delete predicate and the update count.
func (b *Builder) runStepsByBucket(ctx context.Context, stored mode.StoredRows, inserted sqltext.TableName) (remaining mode.Steps, err error) {
	steps := b.Mode.BuildSteps(b.Input, stored)
	splitsStored := b.rewritesByKey() && b.snapshot.UUID != ""
	var storedBuckets bucketedTable
	var deleted positionTable
	var updatedRowCount int64
	if splitsStored {
		storedBuckets, deleted = bucketedTable{b.buckets.bucketing, b.Scratch.NewTable(), b.listColumnsRead(steps, stored.Table)}, positionTable{b.Scratch.NewTable()}
		if err := storedBuckets.create(ctx, b.StagedRows, stored.Table.SQL()+" WHERE "+b.buildApproximateScope()); err != nil {
			return remaining, err
		}
		if err := b.Exec(ctx, deleted.newCreate(b.StagedRows)); err != nil {
			return remaining, err
		}
	}
	for i, input := range splitInput(b.Input, b.buckets) {
		bucket := stored
		bucket.WorkTable = b.NewTable()
		if splitsStored {
			bucket.Table, bucket.ScopePredicate = storedBuckets.selectBucket(int64(i)), "1"
		}
		steps := b.Mode.BuildSteps(input, bucket)
		if err = b.createWorkTable(ctx, steps, bucket.WorkTable); err == nil {
			err = b.insertRows(ctx, steps, inserted)
		}
		if err == nil && splitsStored {
			err = b.RunParallel(
				func() error {
					return b.Exec(ctx, deleted.newInsert(bucket.Table.SQL()+" WHERE "+steps.DeletePredicate))
				},
				func() error { rowCount, err := b.countUpdatedRows(ctx, steps); updatedRowCount += rowCount; return err })
		}
		if err == nil {
			err = b.Drop(ctx, bucket.WorkTable)
		}
		if err != nil {
			return remaining, err
		}
	}
	if !splitsStored {
		return mode.Steps{DeletePredicate: steps.DeletePredicate}, nil
	}
	if err := b.Drop(ctx, storedBuckets.name); err != nil {
		return remaining, err
	}
	predicate, _, err := deleted.readPredicate(ctx, b.Session)
	return mode.Steps{DeletePredicate: predicate, UpdatedCountQuery: strconv.FormatInt(updatedRowCount, 10)}, err
}

// listColumnsRead returns the columns of stored that steps may read, which is often only the key.
func (b *Builder) listColumnsRead(steps mode.Steps, stored mode.Source) []string {
	queries := []string{steps.WorkTableQuery, steps.UpdatedCountQuery}
	for _, rows := range steps.Inserts {
		queries = append(queries, rows.Select)
	}
	queries = slices.DeleteFunc(queries, func(query string) bool { return !strings.Contains(query, stored.SQL()) })
	return b.listColumnsNamed(strings.Join(append(queries, steps.DeletePredicate), " "))
}

// listColumnsNamed returns the stored columns that sql names, and positionColumns.
func (b *Builder) listColumnsNamed(sql string) []string {
	names := sqltext.ListColumnNames(sql)
	return append(b.Input.Definition.Columns.FilterNames(func(c ddl.Column) bool { return c.IsStored() && slices.Contains(names, c.Name) }), positionColumns...)
}

// findNewestRowsByBucket returns a predicate for the rows that a ReplacingMergeTree would keep among the rowCount rows of from.
// It returns "" if one query can sort them.
func (b *Builder) findNewestRowsByBucket(ctx context.Context, from string, rowCount int64) (string, error) {
	storage := b.Live.Storage
	if storage.EngineFamily() != ddl.ReplacingMergeTree || b.alwaysFitsOneBucket(rowCount) {
		return "", nil
	}
	bucketSize, _, err := b.measureBucketSize(ctx)
	if err != nil || rowCount < bucketSize {
		return "", err
	}
	clause := mode.FormatReplacingClause(storage)
	buckets := bucketedTable{bucketing{formatHash(storage.FormatSortingKey()), rowCount, bucketSize}, b.Scratch.NewTable(), b.listColumnsNamed(clause)}
	newest := positionTable{b.Scratch.NewTable()}
	if err := buckets.create(ctx, b.StagedRows, from); err != nil {
		return "", err
	}
	statements := []ddl.Statement{newest.newCreate(b.StagedRows)}
	for i := range buckets.countBuckets() {
		statements = append(statements, newest.newInsert(buckets.selectBucket(i).SQL()+clause))
	}
	if err := b.Exec(ctx, statements...); err != nil {
		return "", err
	}
	predicate, _, err := newest.readPredicate(ctx, b.Session)
	return predicate, err
}

// positionTable lists stored rows by part name and offset.
type positionTable struct{ name sqltext.TableName }

func (t positionTable) newCreate(s StagedRows) ddl.Statement {
	return ddl.CreateFromDefinition(t.name, "(part LowCardinality(String), place UInt64) ENGINE = "+s.Replication.BuildTempTableStorage(ddl.UnsortedStorage.WithDisksOf(s.Definition.Storage)).String())
}

func (t positionTable) newInsert(from string) ddl.Statement {
	return ddl.InsertSelect(t.name, []string{"part", "place"}, "SELECT _part, _part_offset FROM "+from)
}

// readPredicate returns a predicate for the listed rows, and their count by part. Its bitmap takes at most one bit for each row of those parts.
func (t positionTable) readPredicate(ctx context.Context, session *transport.Session) (string, map[string]int64, error) {
	byPart, err := catalog.CountRowsBy(ctx, session, transport.ModeQuery, "part", t.name.SQL())
	if len(byPart) == 0 {
		return "0", byPart, err
	}
	parts := sqltext.QuoteLiterals(slices.Sorted(maps.Keys(byPart)))
	formatRowID := func(part, offset string) string {
		return fmt.Sprintf("bitShiftLeft(transform(%s, [%s], range(toUInt64(1), %d), toUInt64(0)), 40) + %s", part, parts, len(byPart)+1, offset)
	}
	return fmt.Sprintf("(_part IN (%s) AND bitmapContains((SELECT groupBitmapState(%s) FROM %s), %s))",
		parts, formatRowID("part", "place"), t.name.SQL(), formatRowID("_part", "_part_offset")), byPart, err
}
