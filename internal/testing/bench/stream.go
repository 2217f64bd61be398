//go:build unix

package main

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink"
)

// withStream opens the stream "s" with count Append tables, of which the first is t, and calls use.
func withStream(ctx context.Context, dsn string, count int, schema *arrow.Schema, use func(commit func(...arrow.RecordBatch) error) error) error {
	tables := []chsink.Table{newTable("t", schema, nil)}
	for i := 1; i < count; i++ {
		tables = append(tables, newTable("t"+strconv.Itoa(i), schema, nil))
	}
	return runAndCommit(ctx, dsn, func(sink *chsink.Sink) error {
		stream, err := sink.Stream(ctx, "s", tables...)
		if err != nil {
			return err
		}
		return use(func(batches ...arrow.RecordBatch) error {
			for _, t := range tables {
				for _, batch := range batches {
					if err := stream.Write(ctx, t.Name, batch); err != nil {
						return err
					}
				}
			}
			_, err := stream.Commit(ctx, time.Now().String())
			return err
		})
	})
}

// runStreamsSuite times one large commit, from opening to closing, and then small commits.
func (b *bench) runStreamsSuite(ctx context.Context) error {
	batches := orders.generateBatches(b.rowCount, chsink.PreferredBatchRows)
	_, err := b.compareAndPrint(ctx, batches, newSinkMethod("Append", b.db.NativeDSN, nil, 1, batches), method{name: "a stream, one commit", load: func(ctx context.Context) error {
		return withStream(ctx, b.db.NativeDSN, 1, batches[0].Schema(), func(commit func(...arrow.RecordBatch) error) error { return commit(batches...) })
	}})
	if err != nil {
		return err
	}
	fmt.Fprintln(b.out, "\n| Round trip | One table, ms | Ten tables, ms | Ratio |\n|---|--:|--:|--:|")
	for _, roundTrip := range []time.Duration{0, 20 * time.Millisecond, 100 * time.Millisecond} {
		one, err := b.measureSmallCommit(ctx, roundTrip, 1)
		if err != nil {
			return err
		}
		ten, err := b.measureSmallCommit(ctx, roundTrip, 10)
		if err != nil {
			return err
		}
		fmt.Fprintf(b.out, "| %v | %d | %d | %.2f |\n", roundTrip, one.Milliseconds(), ten.Milliseconds(), ten.Seconds()/one.Seconds())
	}
	return b.exec(ctx, "DROP TABLE t, t1, t2, t3, t4, t5, t6, t7, t8, t9 SYNC")
}

func (b *bench) measureSmallCommit(ctx context.Context, roundTrip time.Duration, tables int) (elapsed time.Duration, err error) {
	l, err := newLinkWithRoundTrip(b.db.NativeDSN, roundTrip)
	if err != nil {
		return 0, err
	}
	defer l.close()
	small := orders.generateBatches(100, 100)
	err = withStream(ctx, l.dsn, tables, small[0].Schema(), func(commit func(...arrow.RecordBatch) error) (err error) {
		elapsed, err = measureMedianTime(4*b.roundCount, func() error { return commit(small...) })
		return err
	})
	return elapsed, err
}

func measureMedianTime(times int, operation func() error) (time.Duration, error) {
	samples := make([]sample, times)
	for i := range samples {
		start := time.Now()
		if err := operation(); err != nil {
			return 0, err
		}
		samples[i].wallTime = time.Since(start)
	}
	return computeMedian(samples, func(s sample) time.Duration { return s.wallTime }), nil
}

// runCommitsSuite performs 5,000 small commits, and prints the resources that remain in use.
func (b *bench) runCommitsSuite(ctx context.Context) error {
	const state = "SELECT (SELECT count() FROM system.tables WHERE database = currentDatabase()), countIf(active AND table = 't'), " +
		"countIf(active AND table != 't'), (SELECT round(value / 1048576) FROM system.metrics WHERE metric = 'MemoryTracking') " +
		"FROM system.parts WHERE database = currentDatabase() FORMAT CustomSeparated SETTINGS format_custom_field_delimiter = ' | '"
	fmt.Fprintln(b.out, "| Commits | Median, ms | Client heap, KiB | Tables | The table's parts | The journal's | Server memory, MiB |\n|--:|--:|--:|--:|--:|--:|--:|")
	small := orders.generateBatches(100, 100)
	err := withStream(ctx, b.db.NativeDSN, 1, small[0].Schema(), func(commit func(...arrow.RecordBatch) error) error {
		for done := 500; done <= 5000; done += 500 {
			elapsed, err := measureMedianTime(500, func() error { return commit(small...) })
			if err != nil {
				return err
			}
			usage, err := b.db.Query(ctx, state)
			if err != nil {
				return err
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.GC() // empties the pools
			runtime.ReadMemStats(&memory)
			fmt.Fprintf(b.out, "| %d | %d | %d | %s |\n", done, elapsed.Milliseconds(), memory.HeapAlloc>>10, usage)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return b.exec(ctx, "DROP TABLE t SYNC")
}
