package model

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/e2e"
)

// There are few keys, days and versions, so that rows collide.
const (
	keyCount = 10
	dayCount = 8
)

var (
	fullSchema = e2e.NewSchema(e2e.RequiredField("id", e2e.Int64), e2e.RequiredField("day", e2e.Int64), e2e.RequiredField("serial", e2e.Int64),
		e2e.RequiredField("version", arrow.FixedWidthTypes.Timestamp_us), e2e.RequiredField("gone", e2e.Bool), e2e.NullableField("note", e2e.String))
	schemaWithoutNote = e2e.NewSchema(fullSchema.Fields()[:5]...)
)

// A modeCase is a mode and its table. Compatible modes share a table, so that each mode processes the rows of the others.
type modeCase struct {
	table string
	mode  chsink.Mode
}

var modeCases = [...]modeCase{
	{"mixed", chsink.Append{}},
	{"mixed", chsink.Append{Atomic: true}},
	{"mixed", chsink.Replace{}},
	{"mixed", chsink.Replace{KeepLayout: true}},
	{"mixed", chsink.DeleteInsert{}},
	{"mixed", chsink.Window{Column: "day"}},
	{"mixed", chsink.Merge{}},
	{"mixed", chsink.Merge{Version: "version", Deleted: "gone"}},
	// The result of Keep is defined only if each key has one row.
	{"unique", chsink.Merge{Keep: []string{"serial"}, Deleted: "gone"}},
	{"unique", chsink.Merge{Keep: []string{"day", "serial"}, Version: "version"}},
	{"unique", chsink.Merge{Version: "version", Deleted: "gone"}},
	{"last", chsink.Upsert{}},
	{"highest", chsink.Upsert{Version: "version"}},
	{"tombstones", chsink.Upsert{Version: "version", Deleted: "gone"}},
	{"timed", chsink.Snapshot{UpdatedAt: "version"}},
	{"timed", chsink.Snapshot{UpdatedAt: "version", CloseMissing: true}},
	{"checked", chsink.Snapshot{Check: []string{"note"}}},
	{"checked", chsink.Snapshot{Check: []string{"note", "day"}, CloseMissing: true}},
	{"checked", chsink.Snapshot{}},
}

// RunsPerRound is the number of runs that it takes to use each modeCase once.
const RunsPerRound = len(modeCases)

type run struct {
	table     chsink.Table
	batches   [][]row
	caseIndex int // in modeCases
}

func (r run) collectRows() []row { return slices.Concat(r.batches...) }

func (r run) String() string {
	return fmt.Sprintf("%#v into %s, partitioned by %q, FullRefresh %t, %d fields\nwritten (id|day|note|serial|version|gone|from|to): %v",
		r.table.Mode, r.table.Name, r.table.Layout.PartitionBy, r.table.FullRefresh, r.table.Schema.NumFields(), r.batches)
}

func (r run) formatJSON(batch []row) string {
	objects := make([]map[string]any, len(batch))
	for i, current := range batch {
		objects[i] = map[string]any{"id": current.ID, "day": current.Day, "serial": current.Serial, "version": current.Version, "gone": current.Gone}
		if current.Note != "" {
			objects[i]["note"] = current.Note
		}
	}
	text, _ := json.Marshal(objects) // numbers, strings and bools cannot fail
	return string(text)
}

type generator struct {
	*rand.Rand
	Options
	remainingCases     []int           // indexes of the cases that remain in this round
	partitioned        map[string]bool // keyed by the name of each existing table
	runCount, rowCount int64
}

func newGenerator(seed uint64, options Options) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0)), partitioned: map[string]bool{}, Options: options}
}

func (g *generator) drawOneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) generateRun() run {
	if len(g.remainingCases) == 0 {
		g.remainingCases = g.Perm(RunsPerRound)
	}
	caseIndex := g.remainingCases[0]
	p := modeCases[caseIndex]
	g.remainingCases, g.runCount = g.remainingCases[1:], g.runCount+1
	r := run{table: g.generateTable(p), caseIndex: caseIndex}
	if g.drawOneIn(8) {
		return r
	}
	// Half of the runs write to one partition, and the others to any partitions.
	firstDay, endDay := int64(0), int64(dayCount)
	if window, ok := r.table.Mode.(chsink.Window); ok {
		firstDay, endDay = window.Start.(int64), window.End.(int64)
	} else if g.drawOneIn(2) || g.OnePartition && p.mode == (chsink.Append{Atomic: true}) {
		firstDay = 2 * g.Int64N(dayCount/2)
		endDay = firstDay + 2
	}
	_, distinct := p.mode.(chsink.Snapshot)
	for range 1 + g.IntN(3) {
		var batch []row
		for range g.IntN(7) {
			current := g.generateRow(r.table, firstDay+g.Int64N(endDay-firstDay))
			if !distinct || !slices.ContainsFunc(slices.Concat(r.collectRows(), batch), current.hasSameKey) {
				batch = append(batch, current)
			}
		}
		r.batches = append(r.batches, batch)
	}
	return r
}

func (g *generator) generateTable(p modeCase) chsink.Table {
	t := chsink.Table{Name: "model_" + p.table, Schema: fullSchema, PrimaryKey: []string{"id"}, Mode: p.mode, Masks: g.Masks, SingleWriter: g.runCount%2 == 0}
	if g.Masks {
		t.Layout.Settings = map[string]any{"min_bytes_for_wide_part": 0}
	}
	if g.ShardByID {
		t.Layout.ShardBy = "id"
	}
	if window, ok := p.mode.(chsink.Window); ok {
		start := g.Int64N(dayCount)
		window.Start, window.End = start, start+1+g.Int64N(dayCount-start)
		t.Mode = window
	} else {
		t.FullRefresh = g.drawOneIn(10)
	}
	replace, replaces := p.mode.(chsink.Replace)
	if _, exists := g.partitioned[p.table]; !exists || t.FullRefresh || replaces && !replace.KeepLayout {
		g.partitioned[p.table] = !g.drawOneIn(4) && !g.Unpartitioned
	} else if p.table == "unique" && g.drawOneIn(3) {
		t.Schema = schemaWithoutNote
	}
	switch {
	case !g.partitioned[p.table]:
	case p.table == "last": // without a version, a key must stay in its partition
		t.Layout.PartitionBy = "id % 3"
	default:
		t.Layout.PartitionBy = "intDiv(day, 2)"
	}
	return t
}

func (g *generator) generateRow(t chsink.Table, day int64) row {
	g.rowCount++
	r := row{ID: g.Int64N(keyCount), Day: day, Serial: g.rowCount, Version: 1 + g.runCount/int64(RunsPerRound) + g.Int64N(4)}
	if t.Schema.HasField("note") {
		r.Note = []string{"", "a", "b"}[g.IntN(3)]
	}
	switch m := t.Mode.(type) {
	case chsink.Upsert: // FINAL does not define which of two partitions wins a tie
		r.Version = r.Version*dayCount + day/2
		r.Gone = m.Deleted != "" && g.drawOneIn(4)
	case chsink.Merge:
		r.Gone = m.Deleted != "" && g.drawOneIn(4)
	}
	return r
}
