package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/e2e"
)

// change is a row of a Merge with Unchanged. values has an entry for each of changeFields, and nil is NULL.
type change struct {
	id, version     int
	gone            bool
	values          map[string]any
	unchangedFields []string
}

var (
	changeFields   = []string{"p", "a", "b"}
	changeDefaults = map[string]any{"p": 0, "a": -1, "b": nil}
)

// VerifyUnchangedRuns performs random runs of a Merge with Unchanged, with and without Version. After each run it compares the table with
// a model that applies the rows one at a time. It creates tables with the prefix "model_".
func VerifyUnchangedRuns(e *e2e.Env, seed uint64, runCount int) {
	e.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	for i, merge := range []chsink.Merge{{}, {Version: "ver"}} {
		merge.Deleted, merge.Unchanged = "gone", "same"
		table := chsink.Table{
			Name: fmt.Sprint("model_unchanged", i), PrimaryKey: []string{"id"},
			Schema: e2e.NewSchema(e2e.RequiredField("id", e2e.Int64), e2e.RequiredField("ver", e2e.Int64), e2e.RequiredField("gone", e2e.Bool), e2e.RequiredField("p", e2e.Int64),
				e2e.NullableField("a", e2e.Int64), e2e.NullableField("b", e2e.Int64), e2e.NullableField("same", arrow.ListOf(e2e.String))),
			Columns: map[string]chsink.Column{"a": {Default: "-1"}},
			Layout:  chsink.Layout{PartitionBy: "p"},
		}
		stored := map[int]change{}
		for run := range runCount {
			merge.Keep = [][]string{nil, nil, {"b"}}[run%3]
			table.Mode = merge
			rows := generateChanges(random, run)
			splitIndex := random.IntN(len(rows))
			e.Load(table, formatChanges(e, rows[:splitIndex]), formatChanges(e, rows[splitIndex:]))
			applyChanges(stored, rows, merge)
			var expected []string
			for _, id := range slices.Sorted(maps.Keys(stored)) {
				row := stored[id]
				expected = append(expected, fmt.Sprint(id, "|", row.version, "|", row.values["p"], "|", row.values["a"], "|", row.values["b"]))
			}
			e.ExpectRows(fmt.Sprintf("SELECT id, ver, p, ifNull(toString(a), '<nil>'), ifNull(toString(b), '<nil>') FROM %s ORDER BY id /* seed %d, run %d */", table.Name, seed, run), expected...)
		}
	}
}

func generateChanges(random *rand.Rand, run int) []change {
	rows := make([]change, 10+random.IntN(60))
	for i := range rows {
		row := change{id: random.IntN(20), version: run + random.IntN(4), gone: random.IntN(6) == 0, values: map[string]any{"p": random.IntN(2), "a": nil, "b": nil}}
		for _, name := range changeFields {
			if name != "p" && random.IntN(4) > 0 {
				row.values[name] = random.IntN(1000)
			}
			if random.IntN(2) == 0 {
				row.unchangedFields = append(row.unchangedFields, name)
			}
		}
		rows[i] = row
	}
	return rows
}

func formatChanges(e *e2e.Env, rows []change) string {
	objects := make([]map[string]any, len(rows))
	for i, row := range rows {
		objects[i] = map[string]any{"id": row.id, "ver": row.version, "gone": row.gone, "same": row.unchangedFields}
		maps.Copy(objects[i], row.values)
	}
	text, err := json.Marshal(objects)
	require.NoError(e, err)
	return string(text)
}

func applyChanges(stored map[int]change, rows []change, merge chsink.Merge) {
	before := maps.Clone(stored)
	if merge.Version != "" {
		slices.SortStableFunc(rows, func(a, b change) int { return cmp.Compare(a.version, b.version) })
	}
	for _, row := range rows {
		old, existed := before[row.id]
		if merge.Version != "" && existed && row.version < old.version {
			continue
		}
		previous := changeDefaults
		if last, ok := stored[row.id]; ok {
			previous = last.values
		}
		for _, name := range row.unchangedFields {
			row.values[name] = previous[name]
		}
		for _, name := range merge.Keep {
			if existed {
				row.values[name] = old.values[name]
			}
		}
		stored[row.id] = row
		if row.gone {
			delete(stored, row.id)
		}
	}
}
