//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chsink/chsink"
)

// countChangedRows returns the size of a change, which is a small Merge into a large table by a sink that stays open.
func (b *bench) countChangedRows() int { return b.rowCount / 200 }

// keyPattern computes the id of a changed row, for a table whose ids are less than stored.
type keyPattern struct {
	name string
	id   func(row, changed, stored int) int
}

var (
	newKeys       = keyPattern{"new", func(row, _, stored int) int { return stored + row }}
	recentKeys    = keyPattern{"recent", func(row, changed, stored int) int { return stored - 2*changed + 2*row }}
	scatteredKeys = keyPattern{"scattered", func(row, changed, stored int) int { return row * (stored / changed) }}
)

func (p keyPattern) generateBatch(changed, stored, shift int) arrow.RecordBatch {
	key := newField("id", arrow.PrimitiveTypes.Int64, func(b *array.Int64Builder, row int, _ *rand.Rand) {
		b.Append(int64(p.id(row, changed, stored) + shift))
	})
	return append(workload{key}, orders[1:]...).generateBatches(changed, changed)[0]
}

func mergeBatch(ctx context.Context, sink *chsink.Sink, batch arrow.RecordBatch, masks bool) error {
	t := newTable("t", batch.Schema(), chsink.Merge{})
	t.Masks = masks
	if err := cmp.Or(sink.EnsureSchema(ctx, t), sink.Write(ctx, "t", batch)); err != nil {
		return err
	}
	_, err := sink.Commit(ctx)
	return err
}

// mergeLikeDBT sends the statements of dbt's delete+insert strategy, which is not atomic.
func (b *bench) mergeLikeDBT(ctx context.Context, batch arrow.RecordBatch) error {
	return cmp.Or(b.exec(ctx, "CREATE TABLE fresh AS t"), b.postArrow(ctx, "fresh", []arrow.RecordBatch{batch}),
		b.exec(ctx, "DELETE FROM t WHERE id IN (SELECT id FROM fresh) SETTINGS allow_nondeterministic_mutations = 1",
			"INSERT INTO t SELECT * FROM fresh"+noHashing, "DROP TABLE fresh"))
}

// createBaseTable creates the table base with stored orders. The latest orders are in a small part, and all others in one merged part.
func (b *bench) createBaseTable(ctx context.Context, stored int) error {
	sample := orders.generateBatches(min(stored, 100_000), chsink.PreferredBatchRows)
	formatInsert := func(from, to int) string {
		return fmt.Sprintf("INSERT INTO base SELECT * EXCEPT number REPLACE (id + number * 100000 AS id) FROM numbers(%d) AS n, t "+
			"WHERE t.id + n.number * 100000 BETWEEN %d AND %d", stored/100_000+1, from, to-1) + noHashing
	}
	latest := stored - 2*b.countChangedRows()
	return cmp.Or(b.recreateTable(ctx, sample[0].Schema(), chsink.Merge{}), b.postArrow(ctx, "t", sample),
		b.exec(ctx, "CREATE OR REPLACE TABLE base AS t", formatInsert(0, latest), "OPTIMIZE TABLE base FINAL", formatInsert(latest, stored)))
}

func (b *bench) restoreFromBase(ctx context.Context) error {
	return b.exec(ctx, "DROP TABLE t SYNC", "CREATE TABLE t AS base", "ALTER TABLE t ATTACH PARTITION ALL FROM base")
}

// withBaseTable calls measure with an open sink, while the table base exists with stored rows.
func (b *bench) withBaseTable(ctx context.Context, stored int, measure func(*chsink.Sink) error) error {
	sink, err := chsink.Open(ctx, b.db.NativeDSN)
	if err != nil {
		return err
	}
	defer func() { _ = sink.Close() }()
	if err := b.createBaseTable(ctx, stored); err != nil {
		return err
	}
	return cmp.Or(measure(sink), b.exec(ctx, "DROP TABLE base SYNC"))
}

func (b *bench) runChangesSuite(ctx context.Context) error {
	fmt.Fprintln(b.out, "| Stored rows | Keys | dbt's statements, ms | `Merge`, ms | Against dbt | With `Masks`, ms | Against dbt |\n|--:|---|--:|--:|--:|--:|--:|")
	for _, stored := range []int{b.rowCount / 2, b.rowCount * 5} {
		err := b.withBaseTable(ctx, stored, func(sink *chsink.Sink) error {
			for _, keys := range []keyPattern{newKeys, recentKeys, scatteredKeys} {
				times, err := b.compareChange(ctx, sink, keys.generateBatch(b.countChangedRows(), stored, 0))
				if err != nil {
					return fmt.Errorf("%s keys: %w", keys.name, err)
				}
				fmt.Fprintf(b.out, "| %d | %s | %d | %d | %.2f | %d | %.2f |\n", stored, keys.name, times[0].Milliseconds(),
					times[1].Milliseconds(), times[1].Seconds()/times[0].Seconds(), times[2].Milliseconds(), times[2].Seconds()/times[0].Seconds())
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// compareChange returns the median times of dbt's statements, of a Merge, and of a Merge with Masks. All three must store the same rows.
func (b *bench) compareChange(ctx context.Context, sink *chsink.Sink, batch arrow.RecordBatch) (times [3]time.Duration, err error) {
	var samples [3][]sample
	var expected string
	for round := range b.roundCount {
		for i, load := range []func(context.Context) error{
			func(ctx context.Context) error { return b.mergeLikeDBT(ctx, batch) },
			func(ctx context.Context) error { return mergeBatch(ctx, sink, batch, false) },
			func(ctx context.Context) error { return mergeBatch(ctx, sink, batch, true) },
		} {
			if err := b.restoreFromBase(ctx); err != nil {
				return times, err
			}
			s, err := b.measureLoad(ctx, method{name: "change", load: load})
			if samples[i] = append(samples[i], s); err != nil {
				return times, err
			}
			if round == 0 {
				actual, err := b.readChecksum(ctx, "t")
				if expected = cmp.Or(expected, actual); err != nil || actual != expected {
					return times, cmp.Or(err, fmt.Errorf("the count and checksum are %s, expected %s", actual, expected))
				}
			}
		}
	}
	for i := range times {
		times[i] = computeMedian(samples[i], func(s sample) time.Duration { return s.wallTime })
	}
	return times, nil
}

// runSuccessiveSuite checks that parts and masked rows do not accumulate. Each Merge has the next keys of its pattern.
func (b *bench) runSuccessiveSuite(ctx context.Context) error {
	fmt.Fprintln(b.out, "| Keys | `Masks` | Merges | Median, ms | Slowest, ms | Parts | Masked rows | Disk, MB |\n|---|---|--:|--:|--:|--:|--:|--:|")
	stored, changed, intervalSize := b.rowCount/2, b.countChangedRows(), 10*b.roundCount
	return b.withBaseTable(ctx, stored, func(sink *chsink.Sink) error {
		for _, series := range []struct {
			keys  keyPattern
			step  int
			masks bool
		}{{recentKeys, changed / 10, false}, {scatteredKeys, 1, false}, {scatteredKeys, 1, true}} {
			if err := b.restoreFromBase(ctx); err != nil {
				return err
			}
			for first := 0; first < 4*intervalSize; first += intervalSize {
				var samples []sample
				for n := first; n < first+intervalSize; n++ {
					batch, start := series.keys.generateBatch(changed, stored, n*series.step), time.Now()
					if err := mergeBatch(ctx, sink, batch, series.masks); err != nil {
						return err
					}
					samples = append(samples, sample{wallTime: time.Since(start)})
				}
				if err := b.printInterval(ctx, fmt.Sprintf("%s | %t | %d to %d", series.keys.name, series.masks, first+1, first+intervalSize), samples); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// printInterval prints one row of results. Disk usage includes replaced parts, and counts hard-linked files once.
func (b *bench) printInterval(ctx context.Context, title string, samples []sample) error {
	state, err := b.db.Query(ctx, "SELECT concatWithSeparator(' | ', countIf(active), sumIf(rows, active) - (SELECT count() FROM t)) "+
		"FROM system.parts WHERE database = currentDatabase() AND table = 't'")
	if err != nil {
		return err
	}
	disk, err := b.measureDiskBytes(ctx)
	var slowest time.Duration
	for _, s := range samples {
		slowest = max(slowest, s.wallTime)
	}
	fmt.Fprintf(b.out, "| %s | %d | %d | %s | %d |\n", title, computeMedian(samples, func(s sample) time.Duration { return s.wallTime }).Milliseconds(),
		slowest.Milliseconds(), state, disk/1e6)
	return err
}

func (b *bench) measureDiskBytes(ctx context.Context) (total int64, err error) {
	path, err := b.db.Query(ctx, "SELECT data_paths[1] FROM system.tables WHERE database = currentDatabase() AND name = 't' FORMAT RawBLOB")
	if err != nil {
		return 0, err
	}
	seen := map[uint64]bool{}
	err = filepath.WalkDir(path, func(file string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(file, &stat) == nil && !seen[stat.Ino] { // the server removes files concurrently
			seen[stat.Ino], total = true, total+stat.Size
		}
		return nil
	})
	return total, err
}
