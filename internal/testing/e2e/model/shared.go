package model

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// SharedTable is the table t, which a loader rewrites while another client inserts, deletes, alters and drops partitions.
// The other client's statements run between random statements of the loader, and some loaders die at a random statement.
type SharedTable struct {
	Env         *e2e.Env // its DSN is the loader's
	Options     []chsink.Option
	LocalName   string                 // of the table that stores the rows
	IsSharded   bool                   // a dead loader may have published only some shards
	Insert      func(sql string) error // runs on any replica
	RunOnShards func(sql string) error // runs on one replica of each shard
	ExpireRuns  func()                 // marks all runs as dead
	Sync        func()
}

// SharedCounts counts the outcomes of the commits.
type SharedCounts struct{ Commits, Deaths, Conflicts, Statements int }

const (
	sharedPartitionCount = 3
	sharedKeyCount       = 12
)

// operation changes the values of the rows with one id.
type operation func(id int, values []int) []int

// sharedRound is one commit, and the other client's acknowledged statements beside it.
type sharedRound struct {
	SharedTable
	random *rand.Rand

	mu           sync.Mutex
	operations   []operation
	log          []string
	hasNonInsert bool
	hasDrop      bool
	addedColumns []string
	nextValue    *int
}

// Verify runs commitCount commits. After each, every id must have the rows of some serial order of the commit and the statements,
// unless the commit or its recovery has reported a conflict, which inserts alone must not cause.
func (s SharedTable) Verify(seed uint64, commitCount int) (counts SharedCounts) {
	e, nextValue := s.Env, 1
	e.Load(newSharedTable(chsink.Append{}))
	for i := range commitCount {
		r := &sharedRound{SharedTable: s, random: rand.New(rand.NewPCG(seed, uint64(i))), nextValue: &nextValue}
		// A partition without rows would show no trace of a DROP PARTITION.
		require.NoError(e, s.Insert(fmt.Sprintf("INSERT INTO t (id, v) SELECT %d + number, 0 FROM numbers(%d)", sharedKeyCount, 2*sharedPartitionCount)))
		before := s.readRows()
		commit, isDead, err := r.runLoader()
		description := fmt.Sprintf("seed %d, commit %d: %v\n%s", seed, i, err, strings.Join(r.log, "\n"))
		counts.Commits, counts.Statements = counts.Commits+1, counts.Statements+len(r.operations)
		if isDead {
			counts.Deaths++
		}
		if errors.Is(err, chsink.ErrPublishedWithConflict) {
			require.True(e, r.hasNonInsert, description)
			counts.Conflicts++
		} else {
			sawUnequalShards := s.IsSharded && len(r.addedColumns) > 0 && errors.Is(err, chsink.ErrSchemaMismatch)
			require.True(e, err == nil || isDead || sawUnequalShards || errors.Is(err, chsink.ErrConflict) && r.hasNonInsert, description)
			r.checkRows(before, commit, err == nil, description)
		}
		r.cleanUp(description, err)
		if counts.Commits%50 == 0 {
			e.Logf("%+v", counts)
		}
	}
	return counts
}

func newSharedTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{
		Name: "t", Schema: e2e.NewSchema(e2e.RequiredField("id", e2e.Int64), e2e.RequiredField("v", e2e.Int64)), PrimaryKey: []string{"id"}, Mode: mode,
		Layout: chsink.Layout{PartitionBy: fmt.Sprint("id % ", sharedPartitionCount), ShardBy: "intDiv(id, 3)"}, AllowPerPartitionCommit: true,
	}
}

func (s SharedTable) readRows() map[int][]int {
	s.Sync()
	rows := map[int][]int{}
	for line := range strings.Lines(s.Env.Exec("SELECT id, v FROM t ORDER BY id, v")) {
		var id, value int
		_, err := fmt.Sscan(line, &id, &value)
		require.NoError(s.Env, err)
		rows[id] = append(rows[id], value)
	}
	return rows
}

func (r *sharedRound) drawValue() int {
	*r.nextValue++
	return *r.nextValue
}

// runLoader runs a Merge or a Delete, and then recovers it. isDead says that its requests were dropped from some step on.
func (r *sharedRound) runLoader() (commit operation, isDead bool, err error) {
	e := r.Env
	proxy := faultproxy.New(e, e.DSN)
	sink, err := chsink.Open(e.Context(), proxy.DSN, append(slices.Clip(r.Options), chsink.WithRetry(0, 0))...)
	require.NoError(e, err)
	ids, value, isDelete := r.random.Perm(sharedKeyCount)[:1+r.random.IntN(3)], r.drawValue(), r.random.IntN(4) == 0
	commit = func(id int, values []int) []int {
		if !slices.Contains(ids, id) {
			return values
		}
		return map[bool][]int{false: {value}}[isDelete]
	}
	r.log = append(r.log, fmt.Sprintf("loader: ids %v, value %d, delete %t", ids, value, isDelete))
	stepsToDeath, insertsOnly := -1, r.random.IntN(2) == 0
	diesNearPublish := r.random.IntN(3) == 0
	proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
		r.mu.Lock()
		defer r.mu.Unlock()
		isPublish := publishPattern.MatchString(step.SQL)
		if diesNearPublish && stepsToDeath < 0 && (isPublish || r.random.IntN(100) == 0) {
			stepsToDeath = r.random.IntN(2) * r.random.IntN(16)
		}
		if isDead {
			return faultproxy.Drop
		}
		if isPublish && r.random.IntN(4) > 0 || r.random.IntN(16) == 0 {
			r.log = append(r.log, fmt.Sprintf("before %.90q:", step.SQL))
			r.runStatement(insertsOnly)
		}
		if isDead = stepsToDeath == 0; isDead {
			r.log = append(r.log, fmt.Sprintf("death at %.90q", step.SQL))
			return []faultproxy.Fault{faultproxy.Drop, faultproxy.LoseReply, faultproxy.LoseReply}[r.random.IntN(3)]
		}
		if stepsToDeath > 0 {
			stepsToDeath--
		}
		return faultproxy.None
	})
	err = r.loadRows(sink, ids, value, isDelete)
	_ = sink.Close() // a dead loader cannot drop its tables
	r.mu.Lock()
	defer r.mu.Unlock()
	if isDead {
		r.runStatement(insertsOnly)
	}
	r.ExpireRuns()
	_, sweepErr := e.Sink.Sweep(e.Context())
	require.True(e, sweepErr == nil || errors.Is(sweepErr, chsink.ErrPublishedWithConflict), "%v\n%s", sweepErr, strings.Join(r.log, "\n"))
	return commit, isDead, errors.Join(err, sweepErr)
}

var publishPattern = regexp.MustCompile("^ALTER TABLE \\S+\\.`t(_local)?` (ATTACH|REPLACE)|^EXCHANGE .*\\.`t(_local)?`$")

func (r *sharedRound) loadRows(sink *chsink.Sink, ids []int, value int, isDelete bool) error {
	e, table := r.Env, newSharedTable(chsink.Merge{})
	if isDelete {
		_, err := sink.DeleteRows(e.Context(), table, "id IN ?", ids)
		return err
	}
	var objects []string
	for _, id := range ids {
		objects = append(objects, fmt.Sprintf(`{"id":%d,"v":%d}`, id, value))
	}
	err := sink.EnsureSchema(e.Context(), table)
	if err == nil {
		err = sink.Write(e.Context(), "t", e.NewBatch(table.Schema, "["+strings.Join(objects, ",")+"]"))
	}
	if err == nil {
		_, err = sink.Commit(e.Context())
	}
	return err
}

// runStatement runs a random statement of the other client. The caller holds r.mu.
func (r *sharedRound) runStatement(insertsOnly bool) {
	target, value, kind, run := r.random.IntN(sharedKeyCount), r.drawValue(), r.random.IntN(8), r.RunOnShards
	var sql string
	var change operation
	switch {
	case insertsOnly || kind < 4:
		sql, run = fmt.Sprintf("INSERT INTO t (id, v) VALUES (%d, %d)", target, value), r.Insert
		change = func(id int, values []int) []int {
			return append(slices.Clip(values), map[bool][]int{true: {value}}[id == target]...)
		}
	case kind < 6:
		sql = fmt.Sprintf("ALTER TABLE %s DELETE WHERE id = %d SETTINGS mutations_sync = 1", r.LocalName, target)
		change = func(id int, values []int) []int { return map[bool][]int{false: values}[id == target] }
	case kind == 6 && !r.hasDrop:
		partition := target % sharedPartitionCount
		sql, r.hasDrop = fmt.Sprintf("ALTER TABLE %s DROP PARTITION ID '%d'", r.LocalName, partition), true
		change = func(id int, values []int) []int {
			return map[bool][]int{false: values}[id%sharedPartitionCount == partition]
		}
	default:
		r.addedColumns = append(r.addedColumns, "c"+strconv.Itoa(value))
		sql = fmt.Sprintf("ALTER TABLE %s ADD COLUMN c%d Nullable(Int8)", r.LocalName, value)
		change = func(_ int, values []int) []int { return values }
	}
	isInsert := strings.HasPrefix(sql, "INSERT")
	r.hasNonInsert = r.hasNonInsert || !isInsert
	err := run(sql)
	if r.log = append(r.log, fmt.Sprintf("  %s: %.80v", sql, err)); err == nil {
		r.operations = append(r.operations, change)
	} else if !isInsert || !strings.Contains(err.Error(), "__chsink_fence_") {
		r.Env.Errorf("%s: %v", sql, err)
	}
	if isInsert && r.random.IntN(3) == 0 { // a merge mixes the new row with older rows
		_ = r.RunOnShards(fmt.Sprintf("OPTIMIZE TABLE %s PARTITION ID '%d'", r.LocalName, target%sharedPartitionCount))
	}
}

// checkRows looks, for each id, for a position of commit among the statements that gives the table's rows.
func (r *sharedRound) checkRows(before map[int][]int, commit operation, isCommitted bool, description string) {
	after := r.readRows()
	matches := func(id int, operations []operation) bool {
		values := before[id]
		for _, change := range operations {
			values = change(id, values)
		}
		return slices.Equal(slices.Sorted(slices.Values(values)), after[id])
	}
	var lacksCommit, hasCommit bool
	for id := range sharedKeyCount + 2*sharedPartitionCount {
		matchesWithout, matchesWith := !isCommitted && matches(id, r.operations), false
		for position := range len(r.operations) + 1 {
			matchesWith = matchesWith || matches(id, slices.Insert(slices.Clone(r.operations), position, commit))
		}
		require.True(r.Env, matchesWith || matchesWithout, "id %d had %v, and has %v; %s", id, before[id], after[id], description)
		lacksCommit, hasCommit = lacksCommit || !matchesWith, hasCommit || !matchesWithout
	}
	require.False(r.Env, lacksCommit && hasCommit && !r.IsSharded, "the commit is published in part; %s", description)
	for _, column := range r.addedColumns {
		require.NoError(r.Env, r.RunOnShards("SELECT count("+column+") FROM "+r.LocalName), description)
	}
}

// cleanUp checks that only a conflict leaves a table or a fence, and resets the table's columns.
func (r *sharedRound) cleanUp(description string, commitErr error) {
	e := r.Env
	r.Sync()
	for _, name := range regexp.MustCompile(`__chsink_retained_\w+`).FindAllString(fmt.Sprint(commitErr), -1) {
		require.NoError(e, r.RunOnShards("DROP TABLE IF EXISTS "+name))
	}
	require.Empty(e, e.Exec("SELECT name FROM system.tables WHERE database = currentDatabase() AND position(create_table_query, '__chsink_')"), description)
	for _, column := range r.addedColumns {
		if r.IsSharded { // the sink may have added it to the Distributed table too
			break
		}
		require.NoError(e, r.RunOnShards("ALTER TABLE "+r.LocalName+" DROP COLUMN IF EXISTS "+column))
	}
	if r.random.IntN(8) == 0 {
		require.NoError(e, r.RunOnShards("TRUNCATE TABLE "+r.LocalName))
	}
}
