// Package model compares the tables after random runs of every mode with a reference implementation in Go.
package model

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/e2e"
)

// Phase is the progress of a run.
type Phase int

// The phases, in order.
const (
	Declared Phase = iota
	Written
	Committed
)

// Hook is called in each phase of each run.
type Hook func(table chsink.Table, phase Phase)

// VerifyRandomRuns performs runCount random runs through e.Sink, and compares the table with the model after each run. It creates tables
// with the prefix "model_", which must not exist yet. hook may be nil.
func VerifyRandomRuns(e *e2e.Env, seed uint64, runCount int, hook Hook) {
	e.Helper()
	VerifyRandomRunsWithOptions(e, seed, runCount, hook, Options{})
}

// Options modify the generated runs, or restrict them to what replicas support.
type Options struct {
	Masks         bool // sets Table.Masks, and makes every part wide
	OnePartition  bool // each atomic Append writes to one partition
	Unpartitioned bool
	ShardByID     bool // the row's shard is its id modulo the number of shards
}

// VerifyRandomRunsWithOptions is VerifyRandomRuns with options.
func VerifyRandomRunsWithOptions(e *e2e.Env, seed uint64, runCount int, hook Hook, options Options) {
	e.Helper()
	if hook == nil {
		hook = func(chsink.Table, Phase) {}
	}
	g := newGenerator(seed, options)
	v := NewVerifier(e, func(table, query string) [][]string {
		return [][]string{strings.Fields(e.Exec(fmt.Sprintf(query, table)))}
	})
	for i := range runCount {
		r := g.generateRun()
		v.Begin(Load{run: r}, fmt.Sprintf("seed %d, run %d", seed, i))
		require.NoError(e, e.Sink.EnsureSchema(e.Context(), r.table), v.description)
		hook(r.table, Declared)
		for _, batch := range r.batches {
			require.NoError(e, e.Write(r.table, r.formatJSON(batch)), v.description)
		}
		hook(r.table, Written)
		result, err := e.Sink.Commit(e.Context())
		hook(r.table, Committed)
		v.VerifyCommitted(result, err)
	}
}
