package model

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/e2e"
)

// observedModes are the strategies, with and without CloseMissing.
var observedModes = map[string]chsink.Snapshot{
	"all":                {ObservedAt: "seen"},
	"all_closing":        {ObservedAt: "seen", CloseMissing: true},
	"check":              {ObservedAt: "seen", Check: []string{"a", "seen"}},
	"check_closing":      {ObservedAt: "seen", Check: []string{"a"}, CloseMissing: true},
	"updated":            {ObservedAt: "seen", UpdatedAt: "updated"},
	"updated_closing":    {ObservedAt: "seen", UpdatedAt: "updated", CloseMissing: true},
	"updated_is_closing": {ObservedAt: "seen", UpdatedAt: "seen", CloseMissing: true},
}

// observation is an observed row, or the version created from it. Times are in milliseconds, and a value of 0 is NULL.
type observation struct {
	id, a, b          int
	seenAt, updatedAt int64
	omittedField      string // the field that the row's schema omits
	from, to          int64
}

// ObservedCase configures random runs of a Snapshot with ObservedAt.
type ObservedCase struct {
	Mode     chsink.Snapshot
	Seed     uint64
	KeyCount int
	Masks    bool
	// FutureUpdatedAt allows UpdatedAt to be later than ObservedAt.
	FutureUpdatedAt bool
	// RunPerTime also loads each time in a separate run into a second table, which must get the same rows. It cannot be combined with
	// FutureUpdatedAt.
	RunPerTime bool
}

// NewObservedCases returns cases by name: one for each of modeNames if rounds is 0, and otherwise rounds cases for every mode. A case's
// seed also selects its partition key, and whether it has several schemas.
func NewObservedCases(seed uint64, keyCount, rounds int, modeNames ...string) map[string]ObservedCase {
	cases := map[string]ObservedCase{}
	for i, name := range slices.Sorted(maps.Keys(observedModes)) {
		for round := range max(rounds, 1) {
			if rounds > 0 || slices.Contains(modeNames, name) {
				cases[fmt.Sprint(name, "-", round)] = ObservedCase{
					Mode: observedModes[name], Seed: seed + uint64(i+7*round), KeyCount: keyCount, FutureUpdatedAt: round%2 == 0, RunPerTime: round%2 == 1, Masks: round%4 > 1,
				}
			}
		}
	}
	return cases
}

// Verify performs two runs with overlapping times, and repeats the second. It compares the table and the skipped row count with the
// model.
func (o ObservedCase) Verify(e *e2e.Env) {
	e.Helper()
	random := rand.New(rand.NewPCG(o.Seed, 17))
	name := fmt.Sprint("model_observed_", o.Seed)
	first, second := o.generateObservations(random, 10, 4), o.generateObservations(random, 12, 5)
	var stored []observation
	for i, rows := range [][]observation{first, second, second} {
		description := fmt.Sprintf("%+v, run %d\nstored: %v\nrows: %v", o, i, stored, rows)
		after, skipped := o.applyRun(stored, rows)
		require.Equal(e, skipped, o.loadRows(e, name, rows), description)
		require.Equal(e, formatVersions(after), readVersions(e, name), description)
		if i == 2 {
			require.Equal(e, stored, after, "a repeat changed the model: %s", description)
		} else if o.RunPerTime {
			for _, time := range listTimes(rows) {
				skipped -= o.loadRows(e, name+"_singly", filterByTime(rows, time))
			}
			require.Equal(e, formatVersions(after), readVersions(e, name+"_singly"), description)
			require.Zero(e, skipped, description)
		}
		stored = after
	}
}

// generateObservations returns a shuffled random subset of the keys at each time. Odd keys change their schema at random.
func (o ObservedCase) generateObservations(random *rand.Rand, start, times int64) (rows []observation) {
	for id := range o.KeyCount {
		presence, lag := []float64{0.2, 0.7, 0.9, 1}[random.IntN(4)], []int64{10, 30, 60}[random.IntN(3)]
		for time := start * 10; time < (start+times)*10; time += 10 {
			r := observation{id: id, a: random.IntN(4) / 2, b: random.IntN(5) / 3, seenAt: time, updatedAt: 1}
			if o.Mode.UpdatedAt != "" {
				r.updatedAt = time - random.Int64N(lag)/5*5
				if o.FutureUpdatedAt && random.IntN(8) == 0 && time < 120 {
					r.updatedAt += 25
				}
			}
			if id%2 == 1 && o.Seed%3 != 0 {
				r.omittedField = []string{"", "b", "a"}[random.IntN(3-min(len(o.Mode.Check), 1))] // a field in Check cannot be omitted
			}
			switch r.omittedField {
			case "a":
				r.a = 0
			case "b":
				r.b = 0
			}
			if random.Float64() < presence {
				rows = append(rows, r)
			}
		}
	}
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}

func listTimes(rows []observation) (times []int64) {
	for _, r := range rows {
		times = append(times, r.seenAt)
	}
	slices.Sort(times)
	return slices.Compact(times)
}

func filterByTime(rows []observation, time int64) []observation {
	return slices.DeleteFunc(slices.Clone(rows), func(r observation) bool { return r.seenAt != time })
}

// applyRun applies an ordinary snapshot for each observation time.
func (o ObservedCase) applyRun(before, rows []observation) (stored []observation, skipped int64) {
	lastRecordedTime := func(id int) (last int64) {
		for _, v := range before {
			if v.id == id || o.Mode.CloseMissing {
				last = max(last, v.from, v.to, v.seenAt)
			}
		}
		return last
	}
	stored = slices.Clone(before)
	for _, now := range listTimes(rows) {
		run := filterByTime(rows, now)
		for i, v := range stored {
			if o.Mode.CloseMissing && v.to == 0 && now > lastRecordedTime(v.id) && !slices.ContainsFunc(run, func(r observation) bool { return r.id == v.id }) {
				stored[i].to = max(now, v.from)
			}
		}
		for _, r := range run {
			if now <= lastRecordedTime(r.id) {
				skipped++
			} else {
				stored = o.applyObservation(stored, r)
			}
		}
	}
	return stored, skipped
}

func (o ObservedCase) applyObservation(stored []observation, r observation) []observation {
	current := slices.IndexFunc(stored, func(v observation) bool { return v.id == r.id && v.to == 0 })
	if current >= 0 && !o.hasChanged(stored[current], r) {
		return stored
	}
	r.from = r.seenAt
	if o.Mode.UpdatedAt == "updated" {
		var latest int64
		for _, v := range stored {
			if v.id == r.id {
				latest = max(latest, v.from, v.to)
			}
		}
		r.from = r.updatedAt
		if r.from < latest {
			r.from = max(r.seenAt, latest)
		}
	}
	if current >= 0 {
		stored[current].to = r.from
	}
	return append(stored, r)
}

func (o ObservedCase) hasChanged(old, r observation) bool {
	switch o.Mode.UpdatedAt {
	case "updated":
		return r.updatedAt > old.updatedAt
	case "seen":
		return r.seenAt > old.seenAt
	}
	return r.omittedField != "a" && r.a != old.a || len(o.Mode.Check) == 0 && r.omittedField != "b" && r.b != old.b
}

// loadRows commits rows to the table name, and returns the number of skipped rows.
func (o ObservedCase) loadRows(e *e2e.Env, name string, rows []observation) (skipped int64) {
	e.Helper()
	table := chsink.Table{Name: name, PrimaryKey: []string{"id"}, Mode: o.Mode, Masks: o.Masks}
	table.Layout.PartitionBy = []string{"", "id % 2", "isNull(valid_to)"}[o.Seed/3%3]
	if o.Masks {
		table.Layout.Settings = map[string]any{"min_bytes_for_wide_part": 0}
	}
	for _, omittedField := range []string{"", "a", "b"} {
		var objects []string
		for _, r := range rows {
			if r.omittedField == omittedField {
				object := fmt.Sprintf(`{"id":%d,"seen":%d,"updated":%d,"a":%d,"b":%d}`, r.id, r.seenAt, r.updatedAt, r.a, r.b)
				objects = append(objects, strings.NewReplacer(`,"a":0`, "", `,"b":0`, "").Replace(object))
			}
		}
		fields := []arrow.Field{
			e2e.RequiredField("id", e2e.Int64), e2e.RequiredField("seen", e2e.TimestampMillis), e2e.RequiredField("updated", e2e.TimestampMillis), e2e.NullableField("a", e2e.Int64), e2e.NullableField("b", e2e.Int64),
		}
		table.Schema = e2e.NewSchema(slices.DeleteFunc(fields, func(f arrow.Field) bool { return f.Name == omittedField })...)
		if omittedField == "" || len(objects) > 0 {
			e.Declare(table, "["+strings.Join(objects, ",")+"]")
		}
	}
	for _, w := range e.Commit().Tables[0].Warnings {
		if w.Code == chsink.WarnObservationSkipped {
			skipped += w.Count
		}
	}
	return skipped
}

func formatVersions(stored []observation) (lines []string) {
	for _, v := range slices.SortedFunc(slices.Values(stored), func(a, b observation) int { return cmp.Or(a.id-b.id, int(a.seenAt-b.seenAt)) }) {
		lines = append(lines, fmt.Sprintf("id=%d,seen=%d,updated=%d,a=%d,b=%d,from=%d,to=%d", v.id, v.seenAt, v.updatedAt, v.a, v.b, v.from, v.to))
	}
	return lines
}

func readVersions(e *e2e.Env, table string) []string {
	e.Helper()
	return strings.Fields(e.Exec("SELECT format('id={},seen={},updated={},a={},b={},from={},to={}', id, toUnixTimestamp64Milli(seen), toUnixTimestamp64Milli(updated), " +
		"ifNull(a, 0), ifNull(b, 0), toUnixTimestamp64Milli(valid_from), ifNull(toUnixTimestamp64Milli(valid_to), 0)) FROM " + table + " ORDER BY id, seen"))
}
