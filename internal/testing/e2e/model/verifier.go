package model

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/e2e"
)

// Reader returns the lines that query returns on each shard, with the shard's table for its %s. A missing table has no lines.
// With several shards the runs must have Options.ShardByID.
type Reader func(table, query string) (linesByShard [][]string)

// Verifier holds the expected rows of each table, and compares the stored rows with them.
type Verifier struct {
	e      *e2e.Env
	read   Reader
	tables map[string][]row

	// The current run.
	run         run
	description string
	notBefore   int64 // the server's time before a snapshot's run
}

// NewVerifier returns a Verifier for an empty database.
func NewVerifier(e *e2e.Env, read Reader) *Verifier {
	return &Verifier{e: e, read: read, tables: map[string][]row{}}
}

// Begin must precede each attempt of a load. title identifies the attempt in failures.
func (v *Verifier) Begin(load Load, title string) {
	v.run, v.description = load.run, fmt.Sprintf("%s: %v\nstored before: %v", title, load.run, v.tables[load.table.Name])
	if _, isSnapshot := load.table.Mode.(chsink.Snapshot); isSnapshot {
		v.notBefore = v.readServerTime()
	}
}

// Apply adds a committed direct load to the expected rows, without reading the table.
func (v *Verifier) Apply(load Load) {
	v.tables[load.table.Name] = load.applyTo(v.tables[load.table.Name], nil)
}

// VerifyCommitted checks that the current run succeeded, and checks its result and the table.
func (v *Verifier) VerifyCommitted(result chsink.Result, err error) {
	e, r := v.e, v.run
	e.Helper()
	require.NoError(e, err, v.description)
	actual := result.Tables[0]
	require.True(e, actual.Published, v.description)
	require.EqualValues(e, len(r.collectRows()), actual.Rows, v.description)

	before := v.tables[r.table.Name]
	after := r.applyTo(before, sync.OnceValue(func() int64 {
		commitTime := v.readCommitTime()
		require.GreaterOrEqual(e, commitTime, v.notBefore, "no version has the commit's time: %s", v.description)
		require.LessOrEqual(e, commitTime, v.readServerTime())
		return commitTime
	}))
	v.tables[r.table.Name] = after
	require.Equal(e, r.computeCounts(before, after), rowCounts{actual.Inserted, actual.Updated, actual.Deleted}, v.description)
	stored := v.readStoredRows()
	for shard, lines := range stored {
		require.Equal(e, r.formatRows(selectShard(after, shard, len(stored))), lines, "shard %d: %s", shard, v.description)
	}
}

// VerifyFailed checks the table after the current run has returned err and can no longer change it. Each shard must have its old rows
// or, if the outcome is unknown, all rows of a staged run. A direct run may leave any of its blocks, so its load must be repeated.
func (v *Verifier) VerifyFailed(err error) {
	v.e.Helper()
	r, isUnknown := v.run, errors.Is(err, chsink.ErrOutcomeUnknown)
	if r.isDirect() && (isUnknown || !chsink.SafeToRetry(err) || r.table.Mode != chsink.Append{}) {
		return
	}
	before, stored := v.tables[r.table.Name], v.readStoredRows()
	var rows []row
	for shard, lines := range stored {
		expected := selectShard(before, shard, len(stored))
		if isUnknown && !slices.Equal(lines, r.formatRows(expected)) {
			expected = selectShard(r.applyTo(before, sync.OnceValue(v.readCommitTime)), shard, len(stored))
		}
		require.Equal(v.e, r.formatRows(expected), lines, "shard %d after the error %q: %s", shard, err, v.description)
		rows = append(rows, expected...)
	}
	v.tables[r.table.Name] = rows
}

func selectShard(rows []row, shard, shardCount int) []row {
	return removeRows(rows, func(r row) bool { return int(r.ID)%shardCount != shard })
}

// readCommitTime reads a snapshot's commit time from the table, because the model cannot predict that time.
func (v *Verifier) readCommitTime() (latest int64) {
	for _, text := range slices.Concat(v.read(v.run.table.Name, "SELECT toUnixTimestamp64Micro(max(ifNull(valid_to, valid_from))) FROM %s")...) {
		latest = max(latest, v.parseInt(text))
	}
	return latest
}

func (v *Verifier) readServerTime() int64 {
	return v.parseInt(v.e.Exec("SELECT toUnixTimestamp64Micro(now64(6))"))
}

func (v *Verifier) parseInt(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	require.NoError(v.e, err)
	return n
}

// formatRows returns the sorted lines that readStoredRows returns for rows.
func (r run) formatRows(rows []row) []string {
	_, final := r.table.Mode.(chsink.Upsert)
	var lines []string
	for _, current := range rows {
		if !final || !current.Gone {
			lines = append(lines, current.String())
		}
	}
	slices.Sort(lines)
	return lines
}

func (v *Verifier) readStoredRows() (linesByShard [][]string) {
	history, from := "0, 0", "%s"
	switch v.run.table.Mode.(type) {
	case chsink.Upsert:
		from += " FINAL"
	case chsink.Snapshot:
		history = "toUnixTimestamp64Micro(valid_from), ifNull(toUnixTimestamp64Micro(valid_to), 0)"
	}
	query := "SELECT concatWithSeparator('|', id, day, ifNull(note, 'NULL'), serial, toUnixTimestamp64Micro(version), gone, " + history + ") FROM " + from
	for _, lines := range v.read(v.run.table.Name, query) {
		linesByShard = append(linesByShard, slices.Sorted(slices.Values(lines)))
	}
	return linesByShard
}
