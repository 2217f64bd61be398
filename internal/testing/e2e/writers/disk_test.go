package writers_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const (
	spreadRows = `[{"p":1,"id":1,"v":1},{"p":2,"id":2,"v":1}]`
	// droppedOnDiskQuery counts the dropped tables that are still on disk.
	droppedOnDiskQuery = "SELECT count() FROM system.dropped_tables WHERE database = currentDatabase() AND engine != 'Memory'"
)

// watchFileRemoval returns a function that waits until the current files of t are deleted. Its timeout is far shorter than the server's
// delay after a DROP without SYNC.
func watchFileRemoval(e *Env) func() {
	path := strings.TrimSpace(e.Exec("SELECT data_paths[1] FROM system.tables WHERE database = currentDatabase() AND name = 't' FORMAT TSVRaw"))
	require.DirExists(e, path)
	return func() {
		require.Eventually(e, func() bool {
			_, err := os.Stat(path)
			return os.IsNotExist(err) && strings.TrimSpace(e.Exec(droppedOnDiskQuery)) == "0"
		}, time.Minute, 20*time.Millisecond)
	}
}

func TestCommitAndAbortFreeDiskSpace(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Load(mergeTable, spreadRows)
		for _, exchanged := range []chsink.Table{newTable(chsink.Replace{}), mergeTable} {
			waitForRemoval := watchFileRemoval(e)
			e.Declare(exchanged, spreadRows)
			require.NoError(e, e.Sink.Flush(e.Context()))
			require.NoError(e, e.Sink.Abort(e.Context()))
			e.Load(exchanged, spreadRows)
			waitForRemoval()
		}
	})
}

func TestCommitDoesNotWaitForOldTableReader(t *testing.T) {
	SkipWithout(t, RunningQueries)
	RunOnBothProtocols(t, func(e *Env) {
		replace := newTable(chsink.Replace{})
		e.Load(replace, spreadRows)
		waitForRemoval := watchFileRemoval(e)
		e.Exec("INSERT INTO t SELECT 1, number, 0 FROM numbers(3000)")
		query := "SELECT sum(id + sleepEachRow(0.1)) FROM " + e.DB.Name + ".t SETTINGS function_sleep_max_microseconds_per_block = 0"
		readerFilter := "startsWith(query, '" + query + "')"
		ended := make(chan error, 1)
		go func() {
			_, err := e.DB.Query(e.Context(), query)
			ended <- err
		}()
		isReading := func() bool {
			return strings.TrimSpace(e.Exec("SELECT count() FROM system.processes WHERE read_rows > 0 AND "+readerFilter)) == "1"
		}
		for !isReading() {
			require.Empty(e, ended)
			time.Sleep(10 * time.Millisecond)
		}

		result := e.Load(replace, `[{"p":3,"id":3,"v":3}]`)
		require.True(e, isReading())
		require.Empty(e, JoinMessages(result.Warnings, chsink.WarnCleanupFailed))
		e.ExpectRows(rowsQuery, "3|3|3")
		e.ExpectTables("t")

		e.Exec("KILL QUERY WHERE " + readerFilter)
		require.Error(e, <-ended)
		waitForRemoval()
	})
}
