package released_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const idleStreamFile = "idle_stream.sql"

func expectPosition(e *Env, expected string) {
	e.Helper()
	position, err := e.Sink.StreamPosition(e.Context(), streamName)
	require.NoError(e, err)
	require.Equal(e, expected, position)
}

// reopenStream opens the stream with tables, and returns the warnings of the next commit, which include those of the pending commit.
func reopenStream(e *Env, tables ...chsink.Table) []chsink.Warning {
	e.Helper()
	stream := openStream(e, tables...)
	require.Equal(e, pendingPosition, stream.Position())
	result, err := stream.Commit(e.Context(), "offset 8")
	require.NoError(e, err)
	require.NoError(e, stream.Close())
	return collectWarnings(result)
}

func expectNoTemporaryTables(e *Env) {
	e.Helper()
	e.ExpectRows("SELECT name FROM system.tables WHERE database = currentDatabase() AND match(name, '^__chsink_(owner|stage|lock)_')")
}

func TestStreamResumesIdleJournal(t *testing.T) {
	forEachRelease(t, func(e *Env, r release) {
		r.restoreFixture(e, idleStreamFile)
		expectPosition(e, pendingPosition)
		reopenStream(e)
		expectPosition(e, "offset 8")
		e.ExpectRows("SELECT * FROM orders", "1|1")
	}, idleStreamFile)
}

func TestStreamFinishesPendingCommit(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios {
		for _, r := range listReleases(t, s.publishFile()) {
			for state, replay := range map[string]bool{"recorded": false, "sent": true} {
				t.Run(s.name+"/"+filepath.Base(string(r))+"/"+state, func(t *testing.T) {
					t.Parallel()
					for _, protocol := range SelectProtocols(t) {
						shards, _ := s.deploy(t, protocol) // the sink has none of s.opts, so the record must supply them
						c := s.restoreCommit(r, shards, replay)
						expectPosition(c.Env, pendingPosition)
						c.warnings = reopenStream(c.Env, newTable("unrelated", nil)) // a warning needs a table to be reported with
						s.verify(c)
						for _, shard := range shards {
							expectNoTemporaryTables(shard)
						}
					}
				})
			}
		}
	}
}

// Recovery finishes a recorded commit on a table with views, although the record does not contain BypassViews.
func TestStreamFinishesPendingMergeOnTableWithView(t *testing.T) {
	expireLease := func(e *Env) { // as a sweeper does first
		e.Exec("ALTER TABLE " + listTables(e, "__chsink_owner_")[0] + " RENAME COLUMN alive TO swept")
	}
	for name, finish := range map[string]func(e *Env){
		"Stream": func(e *Env) { reopenStream(e) },
		"Sweep then Stream": func(e *Env) {
			expireLease(e)
			require.Empty(e, runSweep(e), "Sweep must keep the tables of a recorded commit")
			reopenStream(e)
		},
		"Commit that waits for the lock": func(e *Env) {
			expireLease(e)
			e.Load(newTable("events", chsink.Merge{}), oneRow) // the lock also covers events, and the row equals the pending row
			expectPosition(e, pendingPosition)
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachRelease(t, func(e *Env, r release) {
				c := mergeScenario.restoreCommit(r, []*Env{e}, false)
				e.Exec("CREATE TABLE copies"+plainDefinition, createView("orders", "copies"))
				finish(e)
				mergeScenario.verify(c)
				c.expectRows("copies")
				expectNoTemporaryTables(e)
			}, mergeScenario.publishFile())
		})
	}
}

// A deduplication token identifies the rows that the server may have stored, so the record must show when the token can have been
// evicted.
func TestStreamReportsEvictedTokenOfPendingInsert(t *testing.T) {
	forEachRelease(t, func(e *Env, r release) {
		truncatedViewScenario.restoreCommit(r, []*Env{e}, true)
		e.Exec("ALTER TABLE versions MODIFY SETTING non_replicated_deduplication_window = 1", "INSERT INTO versions VALUES (9, 9)")
		_, err := e.Sink.Stream(e.Context(), streamName)
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		require.ErrorContains(e, err, "`versions`")
		e.ExpectRows("SELECT * FROM versions ORDER BY ALL", "1|1", "1|2", "1|3", "9|9")
	}, truncatedViewScenario.publishFile())
}

func TestStreamReportsExpiredTokenOfPendingInsertOnReplicas(t *testing.T) {
	t.Parallel()
	for _, r := range listReleases(t, replicatedScenario.publishFile()) {
		e := startReplicas(t, SelectProtocols(t)[0], time.Second)
		replicatedScenario.restoreCommit(r, []*Env{e}, false)
		_, err := e.Sink.Stream(e.Context(), streamName)
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		require.ErrorContains(e, err, "`events`")
		e.ExpectRows("SELECT count() FROM events", "0")
	}
}
