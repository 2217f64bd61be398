//go:build unix

package main

import (
	"context"
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"time"

	"github.com/chsink/chsink"
)

// runMemorySuite writes the same batch repeatedly, so that the input's memory does not distort the peak.
func (b *bench) runMemorySuite(ctx context.Context) error {
	const preferredRows = chsink.PreferredBatchRows
	fmt.Fprintln(b.out, "| Rows | Tables | Rows in a batch | Peak, MiB |\n|--:|--:|--:|--:|")
	for _, load := range []struct{ rows, tables, batchRows int }{{b.rowCount, 1, preferredRows}, {10 * b.rowCount, 1, preferredRows}, {10 * b.rowCount, 200, preferredRows}, {2 * b.rowCount, 1, 2 * b.rowCount}} {
		batch := orders.generateBatches(load.batchRows, load.batchRows)[0]
		if err := b.exec(ctx, "CREATE DATABASE many"); err != nil {
			return err
		}
		peak, err := measurePeakGrowth(func() error {
			return runAndCommit(ctx, b.db.NativeDSN[:len(b.db.NativeDSN)-len(b.db.Name)]+"many", func(sink *chsink.Sink) (err error) {
				for i := 0; i < load.rows/load.batchRows && err == nil; i++ {
					name := fmt.Sprint("t", i%load.tables)
					if i < load.tables {
						err = sink.EnsureSchema(ctx, newTable(name, batch.Schema(), nil))
					}
					if err == nil {
						err = sink.Write(ctx, name, batch)
					}
				}
				return err
			})
		})
		if err != nil {
			return err
		}
		if stored, err := b.db.Query(ctx, "SELECT count() FROM merge('many', '^t')"); err != nil || stored != strconv.Itoa(load.rows/load.batchRows*load.batchRows) {
			return fmt.Errorf("%s of %d rows are stored: %w", stored, load.rows, err)
		}
		fmt.Fprintf(b.out, "| %d | %d | %d | %d |\n", load.rows, load.tables, load.batchRows, peak>>20)
		if err := b.exec(ctx, "DROP DATABASE many SYNC"); err != nil {
			return err
		}
	}
	return nil
}

// measurePeakGrowth returns the peak memory of the process during work, minus its memory before work.
func measurePeakGrowth(work func() error) (peak int64, err error) {
	readMemoryUsage := func() int64 {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		metrics.Read(samples)
		return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
	}
	debug.FreeOSMemory()
	debug.FreeOSMemory() // a sync.Pool is emptied only by the second collection
	before, done := readMemoryUsage(), make(chan error)
	go func() { done <- work() }()
	for ticks := time.Tick(2 * time.Millisecond); ; {
		select {
		case err := <-done:
			return max(peak, readMemoryUsage()-before), err
		case <-ticks:
			peak = max(peak, readMemoryUsage()-before)
		}
	}
}
