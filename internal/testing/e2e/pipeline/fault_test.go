package pipeline_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// Every write statement fails once, all in one run. Statements that differ only in the names of temporary tables count as
// the same statement, since a retry under a new name would otherwise fail forever.
func TestMaterializeAndCloneRetryLostReplies(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, fault := range []faultproxy.Fault{faultproxy.LoseReply, faultproxy.Abandon} {
			e.Exec("DROP TABLE IF EXISTS t, copy", "CREATE TABLE t ENGINE = MergeTree ORDER BY id AS SELECT toInt8(0) AS id")
			proxy := faultproxy.New(e, e.DSN)
			sink := e.OpenSink(proxy.DSN, chsink.WithRetry(time.Minute, time.Millisecond))
			var seen sync.Map
			proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
				if _, again := seen.LoadOrStore(runIDPattern.ReplaceAllString(s.SQL, ""), true); again || strings.HasPrefix(s.SQL, "SELECT") {
					return faultproxy.None
				}
				return fault
			})
			_, err := sink.Materialize(e.Context(), newQueryTable(chsink.Append{}), "SELECT number + 1 AS id FROM numbers(2)")
			seen.Clear()
			require.NoError(e, errors.Join(err, sink.Clone(e.Context(), "t", "copy"), sink.Close()), fault)
			require.Greater(e, len(proxy.FindSteps("rowNumberInAllBlocks")), 1, "the query was not run again")
			e.ExpectRows("SELECT id FROM copy ORDER BY id", "0", "1", "2")
			if fault == faultproxy.LoseReply { // an abandoned CREATE can finish after the run, and its table is then left for Sweep
				e.ExpectTables("copy", "t")
			}
		}
	})
}

func TestDeleteRetriesLostReplies(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t ENGINE = MergeTree PARTITION BY id DIV 3 ORDER BY id AS SELECT number AS id FROM numbers(9)")
		proxy := faultproxy.New(e, e.DSN)
		sink := e.OpenSink(proxy.DSN, chsink.WithRetry(time.Minute, time.Millisecond))
		var seen sync.Map
		proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
			if _, again := seen.LoadOrStore(runIDPattern.ReplaceAllString(s.SQL, ""), true); again {
				return faultproxy.None
			}
			return faultproxy.LoseReply
		})
		for _, ids := range [][]int{{0}, {3, 6}} { // a partition is replaced, and then the table exchanged
			seen.Clear()
			result, err := sink.Delete(e.Context(), "t", "id IN ?", ids)
			require.NoError(e, err)
			require.EqualValues(e, len(ids), result.Tables[0].Deleted)
		}
		e.ExpectRows("SELECT id FROM t ORDER BY id", "1", "2", "4", "5", "7", "8")
		e.ExpectTables("t")
	})
}

var runIDPattern = regexp.MustCompile(`[0-9a-f]{16,}(-\d+)?`)

func TestMaterializeDoesNotRetryKilledQuery(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		done := make(chan error, 1)
		go func() {
			_, err := e.Sink.Materialize(e.Context(), newQueryTable(nil), "SELECT sleepEachRow(0.05) AS id FROM numbers(1200) SETTINGS max_block_size = 1")
			done <- err
		}()
		for e.Exec("KILL QUERY WHERE current_database = '"+e.DB.Name+"' AND startsWith(query, 'INSERT') AND read_rows > 0") == "" {
			require.Empty(e, done)
			time.Sleep(20 * time.Millisecond)
		}
		require.ErrorContains(e, <-done, "code: 394")
		e.ExpectTables()
	})
}

func TestMaterializeCancelStopsServerQuery(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		ctx, cancel := context.WithCancel(e.Context())
		defer cancel()
		done := make(chan error, 1)
		go func() {
			_, err := e.Sink.Materialize(ctx, newQueryTable(nil), "SELECT sleepEachRow(0.05) AS id FROM numbers(1200) SETTINGS max_block_size = 1")
			done <- err
		}()
		const running = "SELECT count() FROM system.processes WHERE current_database = currentDatabase() AND startsWith(query, 'INSERT')"
		for e.Exec(running+" AND read_rows > 0") == "0" {
			require.Empty(e, done)
			time.Sleep(20 * time.Millisecond)
		}
		cancel()
		require.ErrorIs(e, <-done, context.Canceled)
		e.ExpectRows(running, "0")
		e.ExpectTables()
	})
}
