//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink"
)

var suites = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"orders", (*bench).runOrdersSuite}, {"narrow", narrow.runSuite}, {"wide", wide.runSuite}, {"logs", logs.runSuite}, {"nested", nested.runSuite},
	{"modes", (*bench).runModesSuite}, {"batches", (*bench).runBatchesSuite}, {"remote", (*bench).runRemoteSuite}, {"trips", (*bench).runTripsSuite},
	{"memory", (*bench).runMemorySuite}, {"concurrency", (*bench).runConcurrencySuite}, {"materialize", (*bench).runMaterializeSuite}, {"wire", (*bench).runWireSuite},
	{"changes", (*bench).runChangesSuite}, {"successive", (*bench).runSuccessiveSuite}, {"streams", (*bench).runStreamsSuite}, {"commits", (*bench).runCommitsSuite},
	{"structs", (*bench).runStructsSuite},
}

func (b *bench) compareAndPrint(ctx context.Context, batches []arrow.RecordBatch, methods ...method) ([]sample, error) {
	methods = slices.DeleteFunc(methods, func(m method) bool { return b.skip != nil && b.skip.MatchString(m.name) })
	samples, err := b.compareMethods(ctx, batches, methods)
	if err == nil {
		b.printSamples(samples)
	}
	return samples, err
}

func (b *bench) compareWithBaselines(ctx context.Context, w workload) ([]sample, error) {
	batches := w.generateBatches(b.rowCount, chsink.PreferredBatchRows)
	sinks := []method{newSinkMethod("chsink", b.db.NativeDSN, nil, 1, batches), newSinkMethod("chsink, HTTP", b.db.HTTPDSN, nil, 1, batches)}
	return b.compareAndPrint(ctx, batches, append(sinks, b.newBaselineMethods(batches)...)...)
}

func (w workload) runSuite(b *bench, ctx context.Context) error {
	_, err := b.compareWithBaselines(ctx, w)
	return err
}

func (b *bench) runOrdersSuite(ctx context.Context) error {
	samples, err := b.compareWithBaselines(ctx, orders)
	if err != nil || b.chartFile == "" {
		return err
	}
	return os.WriteFile(b.chartFile, renderChart(samples, b.rowCount), 0o644)
}

func (b *bench) runModesSuite(ctx context.Context) error {
	dsn := b.db.NativeDSN
	for _, w := range []workload{orders, append(workload{scatteredIDField}, orders[1:]...)} {
		batches := w.generateBatches(b.rowCount, chsink.PreferredBatchRows)
		_, err := b.compareAndPrint(ctx, batches,
			newSinkMethod("Append", dsn, nil, 1, batches), newSinkMethod("Replace", dsn, chsink.Replace{}, 1, batches),
			newSinkMethod("Upsert", dsn, chsink.Upsert{}, 1, batches), newSinkMethod("Upsert with Version", dsn, chsink.Upsert{Version: "at"}, 1, batches))
		if fmt.Fprintln(b.out); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) runBatchesSuite(ctx context.Context) error {
	batches, dsn := orders.generateBatches(b.rowCount, chsink.PreferredBatchRows), b.db.NativeDSN
	splitBatches := func(batchRows int64) (pieces []arrow.RecordBatch) {
		for _, batch := range batches {
			for from := int64(0); from < batch.NumRows(); from += batchRows {
				pieces = append(pieces, batch.NewSlice(from, min(from+batchRows, batch.NumRows())))
			}
		}
		return pieces
	}
	_, err := b.compareAndPrint(ctx, batches,
		newSinkMethod("10,000 rows a batch", dsn, nil, 1, batches), newSinkMethod("1,000 rows", dsn, nil, 1, splitBatches(1000)),
		newSinkMethod("100 rows", dsn, nil, 1, splitBatches(100)), newSinkMethod("10,000 rows, 4 writers", dsn, nil, 4, batches))
	return err
}

// runRemoteSuite compares compression methods over a slow link. The client's CPU time includes the proxy's.
func (b *bench) runRemoteSuite(ctx context.Context) error {
	batches := orders.generateBatches(b.rowCount, chsink.PreferredBatchRows)
	var methods []method
	for _, route := range []struct {
		name, dsn string
		slow      bool
	}{{"loopback", b.db.NativeDSN, false}, {"slow link", b.db.NativeDSN, true}, {"slow link, HTTP", b.db.HTTPDSN, true}} {
		if route.slow {
			l, err := newLink(route.dsn)
			if err != nil {
				return err
			}
			defer l.close()
			route.dsn = l.dsn
		}
		for _, compression := range []string{"none", "lz4", "zstd"} {
			methods = append(methods, newSinkMethod(route.name+", "+compression, route.dsn+"?compress="+compression, nil, 1, batches))
		}
	}
	_, err := b.compareAndPrint(ctx, batches, methods...)
	return err
}

// runTripsSuite counts the sequential round trips of a run of 100 rows into an existing table, including the login.
func (b *bench) runTripsSuite(ctx context.Context) error {
	batches := orders.generateBatches(100, 100)
	fmt.Fprintln(b.out, "| Mode | Round trips, native | Time, ms | Round trips, HTTP | Time, ms |\n|---|--:|--:|--:|--:|")
	for _, name := range []string{"append", "upsert", "replace", "merge"} {
		mode, err := chsink.ParseMode(name, nil)
		if err != nil {
			return err
		}
		fmt.Fprintf(b.out, "| %s |", name)
		for _, dsn := range []string{b.db.NativeDSN, b.db.HTTPDSN} {
			l, err := newLink(dsn)
			if err != nil {
				return err
			}
			samples, err := b.compareMethods(ctx, batches, []method{newSinkMethod(name, l.dsn, mode, 1, batches)})
			if l.close(); err != nil {
				return err
			}
			fmt.Fprintf(b.out, " %d | %d |", l.roundTripCount.Load()/int64(b.roundCount), samples[0].wallTime.Milliseconds())
		}
		fmt.Fprintln(b.out)
	}
	return nil
}
