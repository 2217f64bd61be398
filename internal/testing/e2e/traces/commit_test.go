package traces_test

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// publishStatement matches the statements that change the rows of the live table t.
var publishStatement = regexp.MustCompile("^(ALTER TABLE \\S+\\.`t` (ATTACH|REPLACE)|INSERT INTO \\S+\\.`t` .*SELECT)|(TO TABLE|AND) \\S+\\.`t`$")

var positiveIDCheck = []chsink.Check{{Name: "positive", Query: "SELECT id FROM candidate WHERE id <= 0"}}

// newSingleServerTracer returns a tracer on a new database. Its sinks send a block only when they are flushed.
func newSingleServerTracer(t *testing.T) *tracer {
	t.Parallel()
	SkipWithout(t, ReplacePartition)
	return &tracer{Env: NewEnv(t, chtest.Start(t), "http"), options: []chsink.Option{chsink.WithFlushInterval(time.Hour)}}
}

// resetDatabase drops the tables of earlier scenarios, and loads two partitions into each of tables.
func (t *tracer) resetDatabase(tables ...chsink.Table) {
	for name := range strings.FieldsSeq(t.Exec("SHOW TABLES")) {
		t.Exec("DROP TABLE " + name)
	}
	for _, table := range tables {
		table.Mode, table.Checks = chsink.Append{}, nil
		t.Load(table, formatRows("a", "1", "2"))
	}
}

func (t *tracer) createView() {
	t.Exec("CREATE TABLE copy (id Int64) ENGINE = MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100",
		"CREATE MATERIALIZED VIEW v TO copy AS SELECT id FROM t")
}

// failFirstPublish injects the fault into the first publishing statement.
func (t *tracer) failFirstPublish(injected fault) {
	failed := false
	t.log.setFaultInjector(func(r request) fault {
		if failed || !publishStatement.MatchString(r.sql) {
			return noFault
		}
		failed = true
		return injected
	})
	t.Cleanup(func() { require.True(t, failed, "no publishing statement was sent") })
}

// tracedStream is a stream whose calls must succeed, and get a heading each in the trace.
type tracedStream struct {
	*chsink.Stream
	*tracer
}

func (t *tracer) openStream(e *Env, tables ...chsink.Table) tracedStream {
	t.log.addEntries(request{heading: "Stream"})
	stream, err := e.Sink.Stream(e.Context(), "s", tables...)
	require.NoError(e, err)
	return tracedStream{stream, t}
}

func (s tracedStream) writeRows(tableName, rows string) {
	require.NoError(s, s.Write(s.Context(), tableName, s.NewBatch(itemSchema, rows)))
}

// commitPosition calls Commit, and sorts the requests that the sink sends concurrently even on one connection: the blocks of
// different tables, by statement, and the requests of the next run, which go last.
func (s tracedStream) commitPosition(position string) {
	earlier := s.log.takeAll()
	result, err := s.Commit(s.Context(), position)
	require.NoError(s, err)
	var current, next []request
	for _, r := range s.log.takeAll() {
		if r.runID == result.RunID {
			current = append(current, r)
		} else {
			next = append(next, r)
		}
	}
	blockCount := slices.IndexFunc(current, func(r request) bool { return !strings.HasSuffix(r.sql, " FORMAT Native") })
	creationIndex := func(block request) int { // stages have random names
		stage := strings.Fields(block.sql)[2]
		return slices.IndexFunc(earlier, func(r request) bool { return strings.Contains(r.sql, stage) })
	}
	slices.SortStableFunc(current[:blockCount], func(a, b request) int { return cmp.Compare(creationIndex(a), creationIndex(b)) })
	s.log.addEntries(slices.Concat(earlier, []request{{heading: "Commit"}}, current, []request{{heading: "concurrently with Commit: the next run"}}, next)...)
}

func (s tracedStream) closeStream() {
	s.log.addEntries(request{heading: "Close"})
	require.NoError(s, s.Close())
}

// traceStream traces a stream from its opening to its closing.
func (t *tracer) traceStream(title string, scenario func(tracedStream), tables ...chsink.Table) {
	t.traceScenario(title, func(e *Env) {
		s := t.openStream(e, tables...)
		scenario(s)
		s.closeStream()
	})
}

// crashAtPublish leaves a recorded commit of the stream. Its first publishing statement gets the fault, and no later
// request reaches the server. Nor does any request of the next run, whose progress would depend on timing.
func (t *tracer) crashAtPublish(table chsink.Table, rows string, injected fault) {
	options := t.options
	defer func() { t.options = options }()
	t.options = append(slices.Clip(options), chsink.WithRetry(0, 0))
	t.recordRequests(func(e *Env) {
		s := t.openStream(e, table)
		s.writeRows(table.Name, rows)
		opening := t.log.takeAll()
		runID, crashed := opening[len(opening)-1].runID, false
		t.log.setFaultInjector(func(r request) fault {
			switch {
			case crashed || r.runID != runID:
				return loseRequest
			case publishStatement.MatchString(r.sql):
				crashed = true
				return injected
			}
			return noFault
		})
		_, err := s.Commit(e.Context(), "1")
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		_ = e.Sink.Close()
	})
}

// expireLease edits the only owner marker so that its lease has expired.
func (t *tracer) expireLease() {
	const marker = " FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_owner_') FORMAT TSVRaw"
	comment := strings.Replace(t.Exec("SELECT comment"+marker), `"lease_seconds":3600`, `"lease_seconds":-1`, 1)
	t.Exec("ALTER TABLE " + t.Exec("SELECT name"+marker) + " MODIFY COMMENT '" + comment + "'")
}

func TestStreamCommitTraces(t *testing.T) {
	tr := newSingleServerTracer(t)
	appended, merged := newUnmergedTable(chsink.Append{}, "p"), newUnmergedTable(chsink.Merge{}, "p")
	commitTwice := func(s tracedStream) {
		s.writeRows("t", formatRows("b", "1"))
		s.commitPosition("1")
		s.writeRows("t", formatRows("c", "2", "3"))
		s.commitPosition("2")
	}
	tr.traceStream("Append to a new table: one partition, then two, then no rows", func(s tracedStream) {
		commitTwice(s)
		s.commitPosition("3")
	}, appended)

	tr.resetDatabase(merged)
	tr.traceStream("Merge: one partition, then two", commitTwice, merged)

	second := appended
	second.Name = "u"
	tr.resetDatabase(merged, second)
	tr.traceStream("two tables: Merge and Append", func(s tracedStream) {
		s.writeRows("t", formatRows("b", "1"))
		s.writeRows("u", formatRows("b", "1"))
		s.commitPosition("1")
	}, merged, second)

	tr.resetDatabase(appended)
	tr.traceStream("Truncate", func(s tracedStream) {
		s.log.addEntries(request{heading: "Truncate"})
		require.NoError(s, s.Truncate(s.Context(), "t"))
		s.writeRows("t", formatRows("b", "1"))
		s.commitPosition("1")
	}, appended)

	commitOnce := func(s tracedStream) {
		s.writeRows("t", formatRows("b", "1"))
		s.commitPosition("1")
	}
	for _, table := range []chsink.Table{appended, merged} {
		table.Checks = positiveIDCheck
		tr.resetDatabase(table)
		tr.traceStream(formatMode(table)+" with a check", commitOnce, table)
	}

	tr.resetDatabase(appended)
	tr.createView()
	tr.traceStream("Append with a materialized view", commitOnce, appended)
	tr.ExpectRows("SELECT count() FROM copy", "2")
	tr.compareWithGolden("stream")
}

func TestStreamRecoveryTraces(t *testing.T) {
	tr := newSingleServerTracer(t)
	appended, merged := newUnmergedTable(chsink.Append{}, "p"), newUnmergedTable(chsink.Merge{}, "p")
	for _, c := range []struct {
		title   string
		table   chsink.Table
		hasView bool
	}{{"Append", appended, false}, {"Merge", merged, false}, {"Append with a materialized view", appended, true}} {
		resetScenario := func() {
			tr.resetDatabase(c.table)
			if c.hasView {
				tr.createView()
			}
		}
		resetScenario()
		tr.traceStream(c.title+": Commit reconciles, publish reply lost", func(s tracedStream) {
			tr.failFirstPublish(loseReply)
			s.writeRows("t", formatRows("b", "1"))
			s.commitPosition("1")
		}, c.table)
		tr.ExpectRows("SELECT count() FROM t WHERE v = 'b'", "2")
		for _, injected := range []fault{loseRequest, loseReply} {
			resetScenario()
			tr.crashAtPublish(c.table, formatRows("b", "1"), injected)
			tr.traceStream(c.title+": reopening recovers, publish"+string(injected), func(s tracedStream) { require.Equal(s, "1", s.Position()) })
			tr.ExpectRows("SELECT count() FROM t WHERE v = 'b'", "2")
		}
	}

	tr.resetDatabase(merged)
	tr.crashAtPublish(merged, formatRows("b", "1"), loseRequest)
	tr.expireLease()
	tr.traceScenario("Merge: a run that waits for the lock recovers, publish request lost", func(e *Env) { e.Load(merged, formatRows("c", "2")) })
	tr.ExpectRows("SELECT v, count() FROM t GROUP BY v ORDER BY v", "b|2", "c|2")
	tr.compareWithGolden("stream_recovery")
}

func TestRunCommitTraces(t *testing.T) {
	tr := newSingleServerTracer(t)
	for _, mode := range []chsink.Mode{chsink.Append{Atomic: true}, chsink.Replace{}, chsink.Merge{}} {
		table := newUnmergedTable(mode, "p")
		for _, injected := range []fault{loseRequest, loseReply} {
			tr.resetDatabase(table)
			tr.traceScenario(formatMode(table)+": publish"+string(injected), func(e *Env) {
				tr.failFirstPublish(injected)
				e.Load(table, formatRows("b", "1"))
			})
			tr.ExpectRows("SELECT count() FROM t WHERE v = 'b'", "2")
		}
		table.Checks = positiveIDCheck
		tr.resetDatabase(table)
		tr.traceScenario(formatMode(table)+" with a check", func(e *Env) { e.Load(table, formatRows("b", "1")) })
	}
	tr.compareWithGolden("run_commit")
}

func formatMode(table chsink.Table) string { return reflect.TypeOf(table.Mode).Name() }

// newUnmergedTable returns a table without background merges, so that part names are deterministic.
func newUnmergedTable(mode chsink.Mode, partitionBy string) chsink.Table {
	layout := chsink.Layout{PartitionBy: partitionBy, Settings: map[string]any{"max_bytes_to_merge_at_max_space_in_pool": 1}}
	return chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: mode, Layout: layout}
}
