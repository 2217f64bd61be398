//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/chsink/chsink"
)

// method is one way to fill the table t.
type method struct {
	name         string
	mode         chsink.Mode // the mode that the table is created for
	load         func(ctx context.Context) error
	createsTable bool // load creates the table
}

// sample is the cost of one load, or the median of each cost.
type sample struct {
	name                string
	wallTime, clientCPU time.Duration
	serverCPU           time.Duration
	allocationCount     uint64
}

func newTable(name string, schema *arrow.Schema, mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: name, Schema: schema, PrimaryKey: []string{"id"}, Mode: mode}
}

// newSinkMethod returns a method that writes batches in one run, from writers goroutines.
func newSinkMethod(name, dsn string, mode chsink.Mode, writers int, batches []arrow.RecordBatch, opts ...chsink.Option) method {
	return method{name: name, mode: mode, load: func(ctx context.Context) error {
		return runAndCommit(ctx, dsn, func(sink *chsink.Sink) error {
			if err := sink.EnsureSchema(ctx, newTable("t", batches[0].Schema(), mode)); err != nil {
				return err
			}
			var group errgroup.Group
			for first := range writers {
				group.Go(func() (err error) {
					for i := first; i < len(batches) && err == nil; i += writers {
						err = sink.Write(ctx, "t", batches[i])
					}
					return err
				})
			}
			return group.Wait()
		}, opts...)
	}}
}

func runAndCommit(ctx context.Context, dsn string, fill func(*chsink.Sink) error, opts ...chsink.Option) error {
	sink, err := chsink.Open(ctx, dsn, opts...)
	if err != nil {
		return err
	}
	defer func() { _ = sink.Close() }()
	if err := fill(sink); err != nil {
		return err
	}
	_, err = sink.Commit(ctx)
	return err
}

func (b *bench) recreateTable(ctx context.Context, schema *arrow.Schema, mode chsink.Mode) error {
	if err := b.exec(ctx, "DROP TABLE IF EXISTS t SYNC"); err != nil {
		return err
	}
	err := runAndCommit(ctx, b.db.NativeDSN, func(sink *chsink.Sink) error { return sink.EnsureSchema(ctx, newTable("t", schema, mode)) })
	if err != nil || b.allowMerges {
		return err
	}
	return b.exec(ctx, "SYSTEM STOP MERGES t")
}

func (b *bench) readChecksum(ctx context.Context, table string) (string, error) {
	return b.db.Query(ctx, "SELECT count(), sum(cityHash64(tuple(*))) FROM "+table)
}

// compareMethods runs the methods in alternation, each into a new table. It verifies every load against the result of the server's Arrow
// reader.
func (b *bench) compareMethods(ctx context.Context, batches []arrow.RecordBatch, methods []method) ([]sample, error) {
	schema := batches[0].Schema()
	err := cmp.Or(b.recreateTable(ctx, schema, nil), b.exec(ctx, "CREATE TABLE reference AS t ENGINE = Memory"), b.postArrow(ctx, "reference", batches))
	expected, checksumErr := b.readChecksum(ctx, "reference")
	if err := cmp.Or(err, checksumErr); err != nil {
		return nil, err
	}
	samples := make([][]sample, len(methods))
	for range b.roundCount {
		for i, m := range methods {
			if err := b.recreateTable(ctx, schema, m.mode); err != nil {
				return nil, err
			}
			if m.createsTable {
				if err := b.exec(ctx, "DROP TABLE t SYNC"); err != nil {
					return nil, err
				}
			}
			s, err := b.measureLoad(ctx, m)
			actual, checksumErr := b.readChecksum(ctx, "t")
			if err := cmp.Or(err, checksumErr); err != nil {
				return nil, fmt.Errorf("%s: %w", m.name, err)
			}
			if actual != expected {
				return nil, fmt.Errorf("%s: the count and checksum are %s, expected %s", m.name, actual, expected)
			}
			samples[i] = append(samples[i], s)
		}
	}
	medians := make([]sample, len(methods))
	for i, all := range samples {
		medians[i] = sample{
			name: methods[i].name, allocationCount: computeMedian(all, func(s sample) uint64 { return s.allocationCount }),
			wallTime: computeMedian(all, func(s sample) time.Duration { return s.wallTime }), clientCPU: computeMedian(all, func(s sample) time.Duration { return s.clientCPU }),
			serverCPU: computeMedian(all, func(s sample) time.Duration { return s.serverCPU }),
		}
	}
	return medians, b.exec(ctx, "DROP TABLE t, reference SYNC")
}

func (b *bench) measureLoad(ctx context.Context, m method) (s sample, err error) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools, so that no method inherits buffers
	serverBefore, beforeErr := b.readServerCPUTime(ctx)
	runtime.ReadMemStats(&before)
	start, cpu := time.Now(), readClientCPUTime()
	pprof.Do(ctx, pprof.Labels("method", m.name), func(ctx context.Context) { err = m.load(ctx) })
	s.wallTime, s.clientCPU = time.Since(start), readClientCPUTime()-cpu
	runtime.ReadMemStats(&after)
	serverAfter, afterErr := b.readServerCPUTime(ctx)
	s.allocationCount, s.serverCPU = after.Mallocs-before.Mallocs, serverAfter-serverBefore
	return s, cmp.Or(err, beforeErr, afterErr)
}

// readServerCPUTime returns the CPU time that the server has spent on statements and merges.
func (b *bench) readServerCPUTime(ctx context.Context) (time.Duration, error) {
	microseconds, err := b.db.Query(ctx, "SELECT sum(value) FROM system.events WHERE event IN ('UserTimeMicroseconds', 'SystemTimeMicroseconds')")
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(microseconds + "us")
}

// readClientCPUTime returns the CPU time of this process, which excludes the server.
func readClientCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func computeMedian[T cmp.Ordered](samples []sample, cost func(sample) T) T {
	var costs []T
	for _, s := range samples {
		costs = append(costs, cost(s))
	}
	slices.Sort(costs)
	return costs[len(costs)/2]
}

// printSamples prints each method's costs, and its time relative to the first method.
func (b *bench) printSamples(samples []sample) {
	fmt.Fprintln(b.out, "| Method | Time, ms | Against the first | Million rows/s | Client CPU, ms | Server CPU, ms | Allocations |\n|---|--:|--:|--:|--:|--:|--:|")
	for _, s := range samples {
		fmt.Fprintf(b.out, "| %s | %d | %.2f | %.2f | %d | %d | %d |\n", s.name, s.wallTime.Milliseconds(), s.wallTime.Seconds()/samples[0].wallTime.Seconds(),
			float64(b.rowCount)/1e6/s.wallTime.Seconds(), s.clientCPU.Milliseconds(), s.serverCPU.Milliseconds(), s.allocationCount)
	}
}
