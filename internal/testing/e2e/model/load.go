package model

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chsink/chsink"
)

// Load is a random run that a test can repeat, or perform in another process.
type Load struct {
	run
	// Prelude is an optional direct load into the same table, as that table is before the run.
	Prelude *Load
}

// GenerateLoads returns loads that use each mode once in each round. They depend only on the arguments.
func GenerateLoads(seed uint64, roundCount int, options Options) []Load {
	g := newGenerator(seed, options)
	loads := make([]Load, roundCount*RunsPerRound)
	existing := map[string]chsink.Table{}
	for i := range loads {
		loads[i].run = g.generateRun()
		table := loads[i].table
		if previous, exists := existing[table.Name]; exists {
			loads[i].Prelude = g.generatePrelude(previous)
		}
		existing[table.Name] = table
	}
	return loads
}

// generatePrelude returns nil for a table that no direct mode may write.
func (g *generator) generatePrelude(table chsink.Table) *Load {
	table.FullRefresh = false
	if table.Name == "model_mixed" {
		table.Mode = chsink.Append{}
	}
	r := run{table: table, batches: make([][]row, 1)}
	if !r.isDirect() {
		return nil
	}
	for range 4 {
		r.batches[0] = append(r.batches[0], g.generateRow(table, g.Int64N(dayCount)))
	}
	return &Load{run: r}
}

// GetTable returns the load's declaration.
func (l Load) GetTable() chsink.Table { return l.table }

// ModeIndex identifies the load's mode and its arguments. It is less than RunsPerRound.
func (l Load) ModeIndex() int { return l.caseIndex }

func (r run) isDirect() bool {
	_, isUpsert := r.table.Mode.(chsink.Upsert)
	return !r.table.FullRefresh && (isUpsert || r.table.Mode == chsink.Append{})
}

// Commit declares, writes and commits the load. A direct Append has tokens, so that every direct load is idempotent.
func (l Load) Commit(ctx context.Context, sink *chsink.Sink) (chsink.Result, error) {
	if err := sink.EnsureSchema(ctx, l.table); err != nil {
		return chsink.Result{}, err
	}
	for _, rows := range l.batches {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, l.table.Schema, strings.NewReader(l.formatJSON(rows)))
		if err != nil {
			return chsink.Result{}, err
		}
		var opts []chsink.WriteOption
		if l.isDirect() && l.table.Mode == (chsink.Append{}) && len(rows) > 0 {
			opts = append(opts, chsink.WithToken(fmt.Sprint(rows[0].Serial)))
		}
		err = sink.Write(ctx, l.table.Name, batch, opts...)
		batch.Release()
		if err != nil {
			return chsink.Result{}, err
		}
	}
	return sink.Commit(ctx)
}
