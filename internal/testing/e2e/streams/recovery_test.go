package streams_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

var longLease = chsink.WithLease(time.Hour)

func TestStreamFencesPredecessorOnOpen(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		a := newTable("a", nil)
		a.OnSchemaChange = chsink.SyncColumns
		wider := a
		wider.Schema = NewSchema(append(itemSchema.Fields(), NullableField("note", String))...)
		for _, call := range []func(testStream) error{
			func(old testStream) error { _, err := old.Commit(e.Context(), "old"); return err },
			func(old testStream) error {
				old.writeRows(a, formatRows(1, 1))
				_, err := old.Commit(e.Context(), "old")
				return err
			},
			func(old testStream) error { return old.Truncate(e.Context(), "a") },
			func(old testStream) error { return old.EnsureSchema(e.Context(), a) }, // would drop the successor's column
		} {
			old := openStream(e, a)
			s := openStream(e, wider)
			require.ErrorIs(e, call(old), chsink.ErrFenced)
			require.ErrorIs(e, old.Write(e.Context(), "a", e.NewBatch(itemSchema, "[]")), chsink.ErrFenced)
			require.NotErrorIs(e, old.requireCommitError("other", chsink.ErrFenced), chsink.ErrOutcomeUnknown)
			old.closeStream()
			s.writeRows(wider, `[{"id":2,"v":2,"note":"x"}]`)
			s.commitPosition("new")
			e.ExpectRows("SELECT DISTINCT v FROM a WHERE note = 'x'", "2")
			s.closeStream()
		}
		e.ExpectRows("SELECT count() FROM a", "4")
		require.Empty(e, listTempTables(e))
	}, longLease)
}

// The predecessor pauses before a statement of its commit, and resumes after its successor has committed.
func TestStreamFencesPausedPredecessorCommit(t *testing.T) {
	for name, c := range map[string]struct {
		pattern  *regexp.Regexp
		mode     chsink.Mode
		position string
		rows     []string
	}{
		"before the record":    {recordPattern, nil, "", []string{"1|2"}},
		"before a move":        {publishPattern, nil, "old", []string{"1|1", "1|2"}},
		"before a replacement": {publishPattern, chsink.Merge{}, "old", []string{"1|2"}},
		"before the end":       {endPattern, nil, "old", []string{"1|1", "1|2"}},
	} {
		t.Run(name, func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				a := newTable("a", c.mode)
				paused, proxy := e.OpenProxiedSink(longLease)
				old := openStream(paused, a)
				old.writeRows(a, formatRows(1, 1))
				stopped, resume, commitErrors := make(chan struct{}), make(chan struct{}), make(chan error, 1)
				var matched atomic.Bool
				proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
					if c.pattern.MatchString(step.SQL) && !matched.Swap(true) {
						close(stopped)
						<-resume
					}
					return faultproxy.None
				})
				go func() { _, err := old.Commit(e.Context(), "old"); commitErrors <- err }()
				<-stopped
				require.Equal(e, c.position, readPosition(e))
				s := openStream(e, a)
				require.Equal(e, c.position, s.Position())
				s.writeRows(a, formatRows(2, 1))
				s.commitPosition("new")
				close(resume)
				err := <-commitErrors
				require.ErrorIs(e, err, chsink.ErrConflict)
				require.Equal(e, c.position == "", chsink.SafeToRetry(err), err)
				old.closeStream()
				s.commitPosition("newer")
				e.ExpectRows("SELECT * FROM a ORDER BY ALL", c.rows...)
			})
		})
	}
}

func TestCommitRecoversDeadStreamThatHoldsLock(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		a, b := newTable("a", chsink.Merge{Unchanged: "same"}), newTable("b", nil)
		a.Schema = NewSchema(RequiredField("id", Int64), NullableField("v", Int64), NullableField("same", arrow.ListOf(String)))
		e.Load(a, formatRows(0, 1, 2, 3))
		crashAt(e, recordPattern, faultproxy.LoseReply, func(s testStream) {
			newWriteFunc(a, `[{"id":1,"v":1},{"id":2,"v":1},{"id":3,"same":["v"]}]`)(s)
			newWriteFunc(b, formatRows(1, 1))(s)
		}, chsink.WithLease(time.Second))
		var stages []string
		e.WaitUntil("the lease to expire", func() bool {
			_, err := e.Sink.Sweep(e.Context())
			require.NoError(e, err)
			stages = listTempTables(e)
			return e.Exec("SELECT count() FROM system.columns WHERE database = currentDatabase() AND name = 'alive'") == "0"
		})
		e.Load(newTable("other", chsink.Replace{}), formatRows(1, 1)) // this run sweeps too, but does not wait for the lock
		require.Subset(e, listTempTables(e), slices.DeleteFunc(stages, func(name string) bool { return !strings.Contains(name, "lock") }))
		e.ExpectRows("SELECT count() FROM b", "0")

		e.Load(a, formatRows(2, 2))
		e.ExpectRows("SELECT * FROM a ORDER BY id", "1|1", "2|2", "3|0")
		e.ExpectRows("SELECT * FROM b", "1|1")
		require.Equal(e, "1", openStream(e).Position())
		e.ExpectRows("SELECT * FROM a ORDER BY id", "1|1", "2|2", "3|0")
	})
}

func TestStreamCommitFailsAfterSweep(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := newTable("a", nil)
		paused, proxy := e.OpenProxiedSink(longLease)
		s := openStream(paused, a)
		s.writeRows(a, formatRows(1, 1))
		proxy.RunBefore(`"pending":true`, func() {
			for _, name := range listTempTables(e) {
				if strings.Contains(name, "owner") {
					e.Exec("ALTER TABLE " + name + " RENAME COLUMN alive TO swept") // simulates the first statement of a sweep
				}
			}
			_, _ = e.Sink.Sweep(e.Context())
		})
		err := s.requireCommitError("1", chsink.ErrConflict)
		require.ErrorContains(e, err, "taken for dead")
		require.NotErrorIs(e, err, chsink.ErrFenced)
		require.True(e, chsink.IsTransient(err))
		require.Empty(e, openStream(e).Position())
		e.ExpectRows("SELECT count() FROM a", "0")
	})
}

// The attached parts are merged and removed, as after a long outage, and another client has inserted rows.
func TestStreamReconcilesAttachByRows(t *testing.T) {
	const concurrentInsert = "INSERT INTO a SELECT number % 4, 100 FROM numbers(40)"
	for name, c := range map[string]struct {
		fault                faultproxy.Fault
		concurrentStatements []string
		expected             string
	}{
		"applied":                          {faultproxy.LoseReply, []string{concurrentInsert}, "5"},
		"not applied":                      {faultproxy.Drop, []string{concurrentInsert}, "5"},
		"not applied, with duplicate rows": {faultproxy.Drop, []string{concurrentInsert, "INSERT INTO a VALUES (0, 1), (2, 1)"}, "7"},
	} {
		t.Run(name, func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				a := withPartitions(newTable("a", nil))
				a.Layout.Settings = fastCleanupSettings
				crashAt(e, publishPattern, c.fault, newWriteFunc(a, formatRows(1, 0, 0, 1, 2, 3)))
				e.Exec(c.concurrentStatements...)
				mergeAndRemoveParts(e)
				require.Equal(e, "1", openStream(e).Position())
				e.ExpectRows("SELECT countIf(v = 1) FROM a", c.expected)
			})
		})
	}
}

var fastCleanupSettings = map[string]any{"old_parts_lifetime": 0, "cleanup_delay_period": 0, "max_cleanup_delay_period": 0, "cleanup_delay_period_random_add": 0}

func mergeAndRemoveParts(e *Env) {
	e.Exec("OPTIMIZE TABLE a FINAL")
	e.WaitUntil("the removal of inactive parts", func() bool {
		return e.Exec("SELECT count() FROM system.parts WHERE database = currentDatabase() AND table = 'a' AND NOT active") == "0"
	})
}

// No part shows that the publish was applied, so the rewrite is repeated, and finds its own rows in the live table.
func TestStreamRepeatedMergeKeepsRowCounts(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := newTable("a", chsink.Merge{})
		a.Layout.Settings = fastCleanupSettings
		e.Load(a, formatRows(1, 1))
		proxied, proxy := e.OpenProxiedSink(noRetry)
		s := openStream(proxied, a)
		s.writeRows(a, formatRows(2, 2, 3))
		disconnectAt(proxy, publishPattern, faultproxy.LoseReply)
		_ = s.requireCommitError("1", chsink.ErrOutcomeUnknown)
		mergeAndRemoveParts(e)
		proxy.ClearRules()
		actual := s.commitPosition("1").Tables[0]
		require.Equal(e, [3]int64{2, 0, 0}, [3]int64{actual.Inserted, actual.Updated, actual.Deleted})
		e.ExpectRows("SELECT * FROM a ORDER BY id", "1|1", "2|2", "3|2")
	})
}

func findStage(e *Env) string {
	return e.Exec("SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_stage_') AND total_rows > 0")
}

func TestStreamAttachOutcomeUnknownAfterMutation(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := withPartitions(newTable("a", nil))
		a.Layout.Settings = fastCleanupSettings
		e.Load(a, formatRows(0, 0, 2))
		crashAt(e, publishPattern, faultproxy.LoseReply, newWriteFunc(a, formatRows(1, 0, 2)))
		e.Exec("ALTER TABLE a UPDATE v = v + 5 WHERE 1 SETTINGS mutations_sync = 1")
		mergeAndRemoveParts(e)
		for range 2 {
			_, err := e.Sink.Stream(e.Context(), "s")
			require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
			require.ErrorContains(e, err, "TRUNCATE TABLE `"+e.DB.Name+"`.`"+findStage(e)+"`")
		}
		e.Exec("TRUNCATE TABLE " + findStage(e))
		require.Equal(e, "1", openStream(e).Position())
		e.ExpectRows("SELECT count() FROM a", "4")
	})
}

// The test itself applies the part of a statement that a crashing server can leave applied.
func TestStreamRecoversPartialPublishAfterServerCrash(t *testing.T) {
	SkipWithout(t, PrivateServer)
	t.Parallel()
	server, err := chtest.NewServer(t.Context(), chtest.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	cases := map[string]struct {
		ids              []int
		partialStatement string
	}{
		"moved_and_kept": {[]int{0, 0, 1}, "ALTER TABLE a ATTACH PARTITION ALL FROM {}"},
		"one_partition":  {[]int{0, 1, 2}, "ALTER TABLE a ATTACH PARTITION 0 FROM {}"},
		"some_rows":      {[]int{0, 0, 2}, "INSERT INTO a VALUES (0, 1)"},
		"nothing":        {[]int{0, 0, 1}, "INSERT INTO a VALUES (0, 7), (0, 7), (0, 7)"},
	}
	envs := map[string]*Env{}
	for name, c := range cases {
		_, err := server.Database("default").Query(t.Context(), "CREATE DATABASE "+name)
		require.NoError(t, err)
		e := NewEnv(t, server.Database(name), SelectProtocols(t)[0])
		crashAt(e, publishPattern, faultproxy.Drop, newWriteFunc(withPartitions(newTable("a", nil)), formatRows(1, c.ids...)))
		e.Exec(strings.ReplaceAll(c.partialStatement, "{}", findStage(e)))
		envs[name] = e
	}
	require.NoError(t, server.Kill())
	require.NoError(t, server.Restart(context.WithoutCancel(t.Context())))
	for name, e := range envs {
		require.Equal(t, "1", openStream(e).Position(), name)
		require.Equal(t, strings.ReplaceAll(fmt.Sprint(cases[name].ids), " ", ","), e.Exec("SELECT arraySort(groupArray(id)) FROM a WHERE v = 1"), name)
	}
}

func TestStreamRecoveryFailsUntilTableIsRestored(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := newTable("a", nil)
		crashAt(e, recordPattern, faultproxy.LoseReply, newWriteFunc(a, formatRows(1, 1)))
		e.Exec("RENAME TABLE a TO b")
		var tableCounts []int
		for range 3 {
			_, err := e.Sink.Stream(e.Context(), "s", a)
			require.ErrorContains(e, err, "create it again")
			tableCounts = append(tableCounts, len(listTempTables(e)))
		}
		require.Equal(e, tableCounts[1], tableCounts[2], "a failed Stream call must not leak tables")
		e.Exec("RENAME TABLE b TO a", "ALTER TABLE a ADD COLUMN later Int8 DEFAULT 3")
		require.Equal(e, "1", openStream(e, a).Position())
		e.ExpectRows("SELECT * FROM a", "1|1|3")
	})
}

// The commit's rows equal those of the previous commit, and all parts have merged.
func TestStreamAttachOutcomeUnknownWithOlderDuplicates(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := withPartitions(newTable("a", nil))
		a.Layout.Settings = fastCleanupSettings
		e.Load(a, formatRows(1, 0, 2))
		crashAt(e, publishPattern, faultproxy.Drop, newWriteFunc(a, formatRows(1, 0, 2)), chsink.WithLease(time.Second))
		e.Exec("INSERT INTO a SELECT number % 4, 100 FROM numbers(40)")
		mergeAndRemoveParts(e)
		_, err := e.Sink.Stream(e.Context(), "s")
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)

		e.Declare(newTable("a", chsink.Append{Atomic: true}), formatRows(5, 5))
		_, err = e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrConflict)
		require.True(e, chsink.SafeToRetry(err), "the waiting run's outcome is known: %v", err)
	})
}

func TestStreamReconcilesAttachAfterColumnTTL(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := withPartitions(newTable("a", nil))
		a.Layout.Settings, a.Schema = fastCleanupSettings, NewSchema(append(itemSchema.Fields(), RequiredField("day", Date))...)
		e.Load(a, `[{"id":0,"v":1,"day":"2000-01-01"},{"id":2,"v":1,"day":"2000-01-01"}]`)
		crashAt(e, publishPattern, faultproxy.LoseReply, newWriteFunc(a, `[{"id":1,"v":1,"day":"2000-01-01"},{"id":3,"v":1,"day":"2000-01-01"}]`))
		e.Exec("ALTER TABLE a MODIFY COLUMN v Int64 TTL day SETTINGS materialize_ttl_after_modify = 0")
		mergeAndRemoveParts(e)
		require.Equal(e, "1", openStream(e).Position())
		e.ExpectRows("SELECT groupArray(id) FROM (SELECT id FROM a ORDER BY id)", "[0,1,2,3]")
	})
}

func TestStreamRecreatedJournalFencesOldHolder(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := newTable("a", nil)
		openStream(e, a).closeStream()
		old := openStream(e, a) // has a later epoch than the first epoch of the recreated stream
		e.Exec("DROP TABLE " + findJournal(e))
		s := openStream(e, a)
		s.commitPosition("new")
		s.writeRows(a, formatRows(1, 1))
		old.writeRows(newTable("a", nil), formatRows(2, 2))
		require.True(e, chsink.SafeToRetry(old.requireCommitError("old", chsink.ErrConflict)))
		old.closeStream()
		e.Exec("OPTIMIZE TABLE " + findJournal(e) + " FINAL")
		require.Equal(e, "new", readPosition(e))
		s.commitPosition("newer")
		e.ExpectRows("SELECT * FROM a", "1|1")
	}, longLease)
}

func TestStreamWriteAltersNoColumnAfterFencing(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := newTable("a", nil)
		e.Load(a)
		a.Schema = NewSchema(RequiredField("id", Int64), NullableField("v", Int64))
		old := openStream(e, a)
		openStream(e)
		require.ErrorIs(e, old.Write(e.Context(), "a", e.NewBatch(a.Schema, `[{"id":1}]`)), chsink.ErrConflict)
		e.ExpectColumns("a", "id|Int64", "v|Int64")
	})
}

func TestStreamRecoveryFollowsColumnChange(t *testing.T) {
	SkipUnlessLong(t)
	cases := map[string]struct {
		table   chsink.Table
		hasView bool
	}{
		"move":   {table: newTable("a", nil)},
		"attach": {table: withPartitions(newTable("a", nil))},
		"merge":  {table: newTable("a", chsink.Merge{})},
		"view":   {table: newTable("a", nil), hasView: true},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				for _, change := range []string{"RENAME COLUMN v TO w", "MODIFY COLUMN v Int128", "MODIFY COLUMN v Float64"} {
					e.Log(change)
					e.Load(c.table, formatRows(1, 0, 2))
					if c.hasView {
						e.Exec("CREATE MATERIALIZED VIEW ids ENGINE = MergeTree ORDER BY id " + dedupWindowSetting + " AS SELECT id FROM a")
					}
					crashAt(e, recordPattern, faultproxy.LoseReply, newWriteFunc(c.table, formatRows(7, 1, 3)))
					e.Exec("ALTER TABLE a " + change)
					s := openStream(e)
					require.Equal(e, "1", s.Position())
					s.closeStream()
					e.ExpectRows("SELECT * FROM a ORDER BY id", "0|1", "1|7", "2|1", "3|7")
					e.Exec("DROP TABLE IF EXISTS ids", "DROP TABLE a", "DROP TABLE "+findJournal(e))
					require.Empty(e, listTempTables(e))
				}
			})
		})
	}
}

// The test removes the view's part, as a crash does after the server has stored the part's token.
func TestStreamDetectsLostViewRowsAfterServerCrash(t *testing.T) {
	SkipWithout(t, PrivateServer)
	t.Parallel()
	server, err := chtest.NewServer(t.Context(), chtest.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	envs := map[string]*Env{}
	for _, name := range []string{"kept", "lost"} {
		_, err := server.Database("default").Query(t.Context(), "CREATE DATABASE "+name)
		require.NoError(t, err)
		e := NewEnv(t, server.Database(name), SelectProtocols(t)[0])
		e.Load(newTable("a", nil))
		e.Exec(formatViewDDL("a", dedupWindowSetting)...)
		crashAt(e, publishPattern, faultproxy.LoseReply, newWriteFunc(newTable("a", nil), formatRows(1, 1)))
		envs[name] = e
	}
	partDirectory := envs["lost"].Exec("SELECT path FROM system.parts WHERE database = 'lost' AND table = 'sums'")
	require.NoError(t, server.Kill())
	require.NoError(t, os.RemoveAll(partDirectory))
	require.NoError(t, server.Restart(context.WithoutCancel(t.Context())))

	require.Equal(t, "1", openStream(envs["kept"]).Position())
	envs["kept"].ExpectRows(sumsQuery, "1|1")
	e := envs["lost"]
	_, err = e.Sink.Stream(e.Context(), "s")
	require.ErrorIs(t, err, chsink.ErrOutcomeUnknown)
	require.ErrorContains(t, err, "`sums` may have kept its token")
	require.Equal(t, "1", openStream(e.WithSink(e.OpenSink(e.DSN, chsink.WithAtLeastOnce()))).Position())
	e.ExpectRows(sumsQuery, "1|1")
}
