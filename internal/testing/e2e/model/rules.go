package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chsink/chsink"
)

// row is a row of any of the tables. Times are microseconds.
type row struct {
	ID, Day  int64
	Note     string // empty is NULL
	Serial   int64  // unique among the written rows
	Version  int64
	Gone     bool
	From, To int64 // a snapshot's validity; To is 0 for the current version
}

func (r row) String() string {
	return fmt.Sprintf("%d|%d|%s|%d|%d|%t|%d|%d", r.ID, r.Day, cmp.Or(r.Note, "NULL"), r.Serial, r.Version, r.Gone, r.From, r.To)
}

func (r row) hasSameKey(other row) bool { return r.ID == other.ID }

func removeRows(rows []row, matches func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), matches)
}

// applyTo returns the table's rows after the run. For an Upsert they include tombstones.
func (r run) applyTo(stored []row, now func() int64) []row {
	incoming := r.collectRows()
	if r.table.FullRefresh {
		stored = nil
	}
	switch m := r.table.Mode.(type) {
	case chsink.Replace:
		return incoming
	case chsink.Upsert:
		return selectLatest(slices.Concat(stored, incoming), m.Version != "")
	case chsink.Merge:
		return applyMerge(m, stored, incoming, !r.table.Schema.HasField("note"))
	case chsink.DeleteInsert:
		stored = removeRows(stored, func(old row) bool { return slices.ContainsFunc(incoming, old.hasSameKey) })
	case chsink.Window:
		stored = removeRows(stored, func(old row) bool { return m.Start.(int64) <= old.Day && old.Day < m.End.(int64) })
	case chsink.Snapshot:
		return applySnapshot(m, stored, incoming, now)
	}
	return slices.Concat(stored, incoming)
}

// selectLatest returns the last row of each key or, if versioned, the last row with the key's highest version.
func selectLatest(rows []row, versioned bool) []row {
	var winners []row
	for _, r := range rows {
		if i := slices.IndexFunc(winners, r.hasSameKey); i < 0 {
			winners = append(winners, r)
		} else if !versioned || r.Version >= winners[i].Version {
			winners[i] = r
		}
	}
	return winners
}

func applyMerge(m chsink.Merge, stored, incoming []row, lacksNote bool) []row {
	for _, r := range selectLatest(incoming, m.Version != "") {
		if m.Version != "" && slices.ContainsFunc(stored, func(old row) bool { return old.hasSameKey(r) && old.Version > r.Version }) {
			continue
		}
		if i := slices.IndexFunc(stored, r.hasSameKey); i >= 0 {
			if slices.Contains(m.Keep, "day") {
				r.Day = stored[i].Day
			}
			if slices.Contains(m.Keep, "serial") {
				r.Serial = stored[i].Serial
			}
			if lacksNote {
				r.Note = stored[i].Note
			}
		}
		if stored = removeRows(stored, r.hasSameKey); !r.Gone {
			stored = append(stored, r)
		}
	}
	return stored
}

func applySnapshot(m chsink.Snapshot, stored, incoming []row, now func() int64) []row {
	stored = slices.Clone(stored)
	for i, old := range stored {
		if m.CloseMissing && old.To == 0 && !slices.ContainsFunc(incoming, old.hasSameKey) {
			stored[i].To = now()
		}
	}
	for _, r := range incoming {
		current := slices.IndexFunc(stored, func(old row) bool { return old.hasSameKey(r) && old.To == 0 })
		if current >= 0 && !hasChanged(m, stored[current], r) {
			continue
		}
		overlaps := slices.ContainsFunc(stored, func(old row) bool { return old.hasSameKey(r) && r.Version < max(old.From, old.To) })
		r.From = r.Version
		if m.UpdatedAt == "" || overlaps {
			r.From = now()
		}
		if current >= 0 {
			stored[current].To = r.From
		}
		stored = append(stored, r)
	}
	return stored
}

func hasChanged(m chsink.Snapshot, old, r row) bool {
	switch {
	case m.UpdatedAt != "":
		return r.Version > old.Version
	case len(m.Check) > 0:
		return r.Note != old.Note || slices.Contains(m.Check, "day") && r.Day != old.Day
	}
	old.From = 0
	return old != r
}

type rowCounts struct{ inserted, updated, deleted int64 }

// computeCounts returns the counts that the run must report, given the table's rows before and after the run.
func (r run) computeCounts(before, after []row) rowCounts {
	if r.table.FullRefresh {
		before = nil
	}
	incoming, growth := r.collectRows(), int64(len(after)-len(before))
	countMatching := func(rows []row, matches func(row) bool) int64 {
		return int64(len(rows) - len(removeRows(rows, matches)))
	}
	switch m := r.table.Mode.(type) {
	case chsink.Upsert:
		return rowCounts{}
	case chsink.Merge:
		inserted := countMatching(after, func(now row) bool { return !slices.ContainsFunc(before, now.hasSameKey) })
		updated := countMatching(selectLatest(incoming, m.Version != ""), func(winner row) bool {
			isNewer := func(old row) bool { return old.hasSameKey(winner) && old.Version > winner.Version }
			return slices.ContainsFunc(before, winner.hasSameKey) && !winner.Gone && (m.Version == "" || !slices.ContainsFunc(before, isNewer))
		})
		return rowCounts{inserted, updated, inserted - growth}
	case chsink.Snapshot:
		return rowCounts{inserted: growth, updated: countMatching(before, func(old row) bool { return !slices.Contains(after, old) })}
	case chsink.DeleteInsert, chsink.Window:
		return rowCounts{inserted: int64(len(incoming)), deleted: int64(len(incoming)) - growth}
	}
	return rowCounts{inserted: int64(len(incoming))}
}
