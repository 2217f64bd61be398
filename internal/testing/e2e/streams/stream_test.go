package streams_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func newTablesInAllModes() []chsink.Table {
	return []chsink.Table{
		newTable("appended", nil), withPartitions(newTable("upserted", chsink.Upsert{})), withPartitions(newTable("merged", chsink.Merge{})),
		newTable("replaced", chsink.DeleteInsert{}), newTable("history", chsink.Snapshot{}),
	}
}

func TestStreamCommitsRowsWithPositionInAllModes(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		tables := newTablesInAllModes()
		require.Empty(e, readPosition(e))
		s := openStream(e, tables...)
		require.Empty(e, s.Position())
		for v, ids := range [][]int{{1, 2}, {2, 3}} {
			for _, t := range tables {
				s.writeRows(t, formatRows(v, ids...))
			}
			e.ExpectRows("SELECT count() FROM appended", strconv.Itoa(2*v))
			for i, result := range s.commitPosition("at " + strconv.Itoa(v)).Tables {
				require.Equal(e, []any{tables[i].Name, int64(2), true}, []any{result.Name, result.Rows, result.Published})
				require.Empty(e, result.Warnings)
			}
		}
		s.writeRows(tables[0], formatRows(9, 9))
		s.closeStream()
		require.Empty(e, listTempTables(e))
		require.ErrorIs(e, s.Write(e.Context(), "appended", e.NewBatch(itemSchema, "[]")), chsink.ErrClosed)
		s.closeStream()

		require.Equal(e, "at 1", openStream(e).Position())
		e.ExpectRows("SELECT * FROM appended ORDER BY ALL", "1|0", "2|0", "2|1", "3|1")
		for _, from := range []string{"upserted FINAL", "merged", "replaced", "history WHERE valid_to IS NULL"} {
			e.ExpectRows("SELECT id, v FROM "+from+" ORDER BY ALL", "1|0", "2|1", "3|1")
		}
	})
}

func TestStreamPositionContentAndSizeLimit(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		s := openStream(e)
		for _, text := range []string{"\x00", "it's \\ \n\t ? {x:String} \xff", strings.Repeat("'\x00", 1<<19)} {
			s.commitPosition(text)
			require.True(e, text == readPosition(e))
		}
		for _, text := range []string{"", strings.Repeat("x", 1<<20+1)} {
			_, err := s.Commit(e.Context(), text)
			require.ErrorContains(e, err, "from one to 1 MiB")
		}
		s.commitPosition("valid after an invalid position")
	})
}

func TestStreamInvalidArguments(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		refreshed, unmanaged := newTable("t", nil), newTable("t", nil)
		refreshed.FullRefresh, unmanaged.Unmanaged = true, true
		for _, tables := range [][]chsink.Table{
			{newTable("t", chsink.Replace{})}, {newTable("t", chsink.Window{Column: "v", Start: 1, End: 2})}, {refreshed}, {unmanaged}, {newTable("t", nil), newTable("t", nil)},
		} {
			_, err := e.Sink.Stream(e.Context(), "s", tables...)
			require.ErrorIs(e, err, chsink.ErrInvalidTable)
		}
		_, err := e.Sink.Stream(e.Context(), "")
		require.ErrorContains(e, err, "name has from 1")
		e.ExpectTables()

		s := openStream(e, newTable("t", nil))
		require.ErrorIs(e, s.Write(e.Context(), "other", e.NewBatch(itemSchema, "[]")), chsink.ErrUnknownTable)
		require.ErrorIs(e, s.Truncate(e.Context(), "other"), chsink.ErrUnknownTable)
		require.ErrorIs(e, s.EnsureSchema(e.Context(), newTable("t", chsink.Merge{})), chsink.ErrInvalidTable)
		invalidBatch := e.NewBatch(NewSchema(RequiredField("id", Int64), RequiredField("v", String)), `[{"id":1,"v":"x"}]`)
		require.Len(e, RequireValueErrors(e, s.Write(e.Context(), "t", invalidBatch)), 1)
		s.commitPosition("1")
	})
}

func TestStreamTruncateIsOrderedWithWrites(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		tables := newTablesInAllModes()
		s := openStream(e, tables...)
		forEachTable := func(callback func(chsink.Table)) {
			for _, t := range tables {
				callback(t)
			}
		}
		truncateTable := func(t chsink.Table) { require.NoError(e, s.Truncate(e.Context(), t.Name)) }
		expectRows := func(rows ...string) {
			forEachTable(func(t chsink.Table) { e.ExpectRows("SELECT id, v FROM "+t.Name+" ORDER BY ALL", rows...) })
		}
		forEachTable(func(t chsink.Table) { s.writeRows(t, formatRows(1, 1)) })
		s.commitPosition("1")
		forEachTable(func(t chsink.Table) {
			s.writeRows(t, formatRows(2, 2))
			truncateTable(t)
			s.writeRows(t, formatRows(3, 3, 4))
		})
		expectRows("1|1")
		s.commitPosition("2")
		expectRows("3|3", "4|3")
		forEachTable(truncateTable)
		s.commitPosition("3")
		expectRows()
	})
}

func TestStreamSchemaChangeBetweenWrites(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		tables := []chsink.Table{newTable("a", nil), newTable("m", chsink.Merge{})}
		s := openStream(e)
		for _, narrow := range tables {
			wide := narrow
			wide.Schema = NewSchema(RequiredField("id", Int64), NullableField("v", Int64), NullableField("note", String))
			newWriteFunc(narrow, formatRows(1, 1))(s)
			newWriteFunc(wide, `[{"id":2,"v":null,"note":"kept"}]`)(s)
		}
		s.commitPosition("1")
		for _, narrow := range tables {
			s.writeRows(narrow, formatRows(3, 2))
		}
		s.commitPosition("2")
		e.ExpectRows("SELECT * FROM a ORDER BY ALL", `1|1|\N`, `2|3|\N`, `2|\N|kept`)
		e.ExpectRows("SELECT * FROM m ORDER BY ALL", `1|1|\N`, "2|3|kept")
	})
}

func TestStreamCommitAfterExternalAlter(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := withPartitions(newTable("a", nil))
		s := openStream(e, a)
		s.writeRows(a, formatRows(1, 1, 2))
		e.Exec("ALTER TABLE a ADD COLUMN twice Int64 DEFAULT 2 * id")
		s.commitPosition("1")
		e.ExpectRows("SELECT * FROM a ORDER BY ALL", "1|1|2", "2|1|4")
	})
}

func TestStreamRequiresSamePositionAfterFailedCommit(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e, proxy := e.OpenProxiedSink(noRetry)
		a := newTable("a", nil)
		s := openStream(e, a)
		s.writeRows(a, formatRows(1, 1))
		proxy.FailOnce("MOVE PARTITION", faultproxy.Drop)
		require.False(e, chsink.SafeToRetry(s.requireCommitError("1", chsink.ErrOutcomeUnknown)))
		_, err := s.Commit(e.Context(), "2")
		for _, err := range []error{err, s.Write(e.Context(), "a", e.NewBatch(itemSchema, "[]")), s.Truncate(e.Context(), "a"), s.EnsureSchema(e.Context(), a)} {
			require.ErrorContains(e, err, "call Commit with the same position")
		}
		require.Empty(e, s.Position())
		s.commitPosition("1")

		cancelled, cancel := context.WithCancel(e.Context())
		cancel()
		s.writeRows(a, formatRows(2, 2))
		result, err := s.Commit(cancelled, "2")
		require.ErrorIs(e, err, context.Canceled, result)
		require.ErrorContains(e, s.Truncate(e.Context(), "a"), "same position")
		s.commitPosition("2")
		e.ExpectRows("SELECT * FROM a ORDER BY ALL", "1|1", "2|2")
	})
}

func TestStreamConcurrentWritesAndCommits(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := newTable("a", nil)
		s := openStream(e, a)
		var writers sync.WaitGroup
		for w := range 4 {
			writers.Go(func() {
				for i := range 5 {
					assert.NoError(e, s.Write(e.Context(), "a", e.NewBatch(itemSchema, formatRows(w, i))))
					_, err := s.Commit(e.Context(), strconv.Itoa(w))
					assert.NoError(e, err)
				}
			})
		}
		writers.Wait()
		e.ExpectRows("SELECT count(), uniqExact(id, v) FROM a", "20|20")
	})
}

func TestStreamJournalSizeListingAndRemoval(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a, idle := newTable("a", nil), newTable("idle", chsink.Merge{})
		e = e.WithSink(e.OpenSink(e.DSN, chsink.WithHistory("", "runs")))
		s := openStream(e, a, idle)
		for i := range 5 {
			s.writeRows(a, formatRows(i, i))
			require.Len(e, s.commitPosition(strconv.Itoa(i)).Tables, 2)
			require.Len(e, listTempTables(e), 2, "the next commit's marker and stage")
		}
		e.ExpectRows("SELECT table, outcome, count() FROM runs GROUP BY ALL", "a|committed|5")
		e.ExpectRows("SELECT count() FROM "+findJournal(e)+" FINAL", "2")
		e.ExpectRows("SELECT JSONExtractString(comment, 'name') FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_stream_')", "s")

		e.Exec("DROP TABLE " + findJournal(e))
		require.Empty(e, openStream(e.WithSink(e.Sink.Fork())).Position())
		s.writeRows(a, formatRows(9, 9))
		require.NotErrorIs(e, s.requireCommitError("9", chsink.ErrConflict), chsink.ErrOutcomeUnknown)
		e.ExpectRows("SELECT count() FROM a", "5")
		require.NoError(e, e.Sink.Close())
		require.Empty(e, listTempTables(e))
	})
}

func TestStreamDoesNotRecreateDroppedTable(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, a := range []chsink.Table{newTable("a", nil), newTable("a", chsink.Merge{})} {
			s := openStream(e, a)
			s.commitPosition("0")
			e.Exec("DROP TABLE a")
			require.ErrorIs(e, s.Write(e.Context(), "a", e.NewBatch(itemSchema, formatRows(1, 1))), chsink.ErrConflict)
			newWriteFunc(a, formatRows(1, 1))(s)
			e.Exec("DROP TABLE a")
			require.NotErrorIs(e, s.requireCommitError("1", chsink.ErrConflict), chsink.ErrOutcomeUnknown)
			e.ExpectRows("EXISTS a", "0")
			s.closeStream()
		}
	})
}

func TestStreamUnchangedFieldGetsDefaultAfterTruncate(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := newTable("a", chsink.Merge{Unchanged: "same"})
		a.Schema = NewSchema(RequiredField("id", Int64), NullableField("v", Int64), NullableField("same", arrow.ListOf(String)))
		a.Columns = map[string]chsink.Column{"v": {Default: "7"}}
		const unchanged = `[{"id":1,"same":["v"]},{"id":2,"same":["v"]}]`
		s := openStream(e, a)
		s.writeRows(a, formatRows(1, 1))
		s.commitPosition("1")
		s.writeRows(a, unchanged)
		s.commitPosition("2")
		e.ExpectRows("SELECT * FROM a ORDER BY id", "1|1", "2|7")
		s.writeRows(a, formatRows(2, 2))
		require.NoError(e, s.Truncate(e.Context(), "a"))
		s.writeRows(a, unchanged)
		s.commitPosition("3")
		e.ExpectRows("SELECT * FROM a ORDER BY id", "1|7", "2|7")
	})
}
