package released_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

const (
	streamName      = "orders"
	pendingPosition = "offset 7"
	publishSuffix   = ".publish.sql"
)

// A scenario is one commit of a stream. Its fixture is a dump of each shard while the commit is pending, and the
// publishing statements that the release sent next to the first shard.
type scenario struct {
	name   string
	deploy deployment
	opts   []chsink.Option
	// setup runs on each shard. It states the tables in SQL, so that the fixture does not depend on the sink's DDL.
	setup []string
	// write fills the commit.
	write func(w streamWriter)
	// skippedRecords is the number of records that the commit stores before the dumped record.
	skippedRecords int32
	// skipInsertReplay leaves INSERT statements out of the publishing statements, where they are not deduplicated.
	skipInsertReplay bool
	// verify checks the tables after the commit.
	verify func(c finishedCommit)
}

// streamWriter is an open stream whose calls must succeed.
type streamWriter struct {
	*Env
	stream *chsink.Stream
}

func (w streamWriter) writeRows(table chsink.Table, rows string) {
	w.Helper()
	require.NoError(w, w.stream.EnsureSchema(w.Context(), table))
	require.NoError(w, w.stream.Write(w.Context(), table.Name, w.NewBatch(table.Schema, rows)))
}

func (w streamWriter) truncateTable(table string) {
	w.Helper()
	require.NoError(w, w.stream.Truncate(w.Context(), table))
}

// finishedCommit is an Env on the first shard, after a scenario's commit.
type finishedCommit struct {
	*Env
	shards   []*Env
	script   string // the first shard's dump
	replayed bool   // the publishing statements ran from the fixture
	warnings []chsink.Warning
}

func openStream(e *Env, tables ...chsink.Table) *chsink.Stream {
	e.Helper()
	stream, err := e.Sink.Stream(e.Context(), streamName, tables...)
	require.NoError(e, err)
	return stream
}

func (s scenario) dumpFile(shardIndex int) string {
	return fmt.Sprintf("pending_%s.shard%d.sql", s.name, shardIndex+1)
}

func (s scenario) publishFile() string { return "pending_" + s.name + publishSuffix }

var (
	// publishingStatement matches a statement that changes the rows of a user's table. Those have lower-case names.
	publishingStatement = regexp.MustCompile("^(ALTER TABLE \\S+\\.`[a-z]\\w*` (ATTACH|REPLACE) |INSERT INTO \\S+\\.`[a-z])|(TO TABLE|AND) \\S+\\.`[a-z]\\w*`$")
	lockRunID           = regexp.MustCompile(`__chsink_lock_([0-9a-f]{16})`)
)

// insertSettings make a block one chunk, as the sink's do; the server derives a token for each chunk. The proxy does not show settings.
const insertSettings = "max_threads = 1, optimize_read_in_order = 0, deduplicate_insert_select = 'enable_even_for_bad_queries', " +
	"deduplicate_blocks_in_dependent_materialized_views = 1, insert_allow_materialized_columns = 1"

func isRecord(step faultproxy.Step) bool { return strings.Contains(step.SQL, `"pending":true`) }

// captureFixtures commits with this code, and dumps the shards while the commit is paused just after its record.
func (s scenario) captureFixtures(t *testing.T) map[string]string {
	shards, opts := s.deploy(t, "native")
	for _, shard := range shards {
		runScript(shard, strings.Join(s.setup, "\n"))
	}
	e, proxy := shards[0].OpenProxiedSink(slices.Concat(opts, s.opts)...)
	stream := openStream(e)
	s.write(streamWriter{e, stream})

	var recordCount atomic.Int32
	reached := make(chan faultproxy.Step, 1)
	paused, resume := context.WithCancel(e.Context())
	defer resume()
	proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
		if isRecord(step) && recordCount.Add(1) == s.skippedRecords+1 {
			reached <- step
			<-paused.Done()
		}
		return faultproxy.None
	})
	var result chsink.Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = stream.Commit(e.Context(), pendingPosition)
		done <- err
	}()
	var recordStep faultproxy.Step
	select {
	case recordStep = <-reached:
	case err := <-done:
		t.Fatalf("Commit returned %v after %d records", err, recordCount.Load())
	}
	e.Exec(recordStep.SQL) // the sink's own statement then fails, which it treats like a retry

	// The next run creates its tables concurrently, so they are left out.
	runID := lockRunID.FindStringSubmatch(listTables(e, "__chsink_lock_")[0])[1]
	files := map[string]string{}
	for i, shard := range shards {
		userTables := slices.DeleteFunc(listTables(shard, ""), temporaryName.MatchString)
		files[s.dumpFile(i)] = dumpTables(shard, append(userTables, runID)...)
	}
	resume()
	require.NoError(t, <-done)
	require.NoError(t, stream.Close())
	s.verify(finishedCommit{Env: e, shards: shards, script: files[s.dumpFile(0)], warnings: collectWarnings(result)})

	files[s.publishFile()] = formatScript(e, s.extractPublishingStatements(proxy.FindSteps("")[recordStep.Index+1:]))
	return files
}

// extractPublishingStatements returns the publishing statements in steps that precede the next record.
func (s scenario) extractPublishingStatements(steps []faultproxy.Step) (statements []string) {
	for _, step := range steps {
		switch {
		case isRecord(step):
			return statements
		case !publishingStatement.MatchString(step.SQL):
		case step.Token == "":
			statements = append(statements, step.SQL)
		case !s.skipInsertReplay:
			statements = append(statements, step.SQL+" SETTINGS insert_deduplication_token = '"+step.Token+"', "+insertSettings)
		}
	}
	return statements
}

// restoreCommit recreates the scenario's pending commit as the release stored it. With replay, it then runs the publishing
// statements, as if the release had died before it received their replies.
func (s scenario) restoreCommit(r release, shards []*Env, replay bool) finishedCommit {
	scripts := make([]string, len(shards))
	for i, shard := range shards {
		scripts[i] = r.readFixture(shard, s.dumpFile(i))
	}
	replacer := newUUIDReplacer(scripts...)
	for i, shard := range shards {
		runScript(shard, replacer.Replace(scripts[i]))
	}
	if replay {
		runScript(shards[0], replacer.Replace(r.readFixture(shards[0], s.publishFile())))
	}
	return finishedCommit{Env: shards[0], shards: shards, script: scripts[0], replayed: replay}
}

func collectWarnings(result chsink.Result) (warnings []chsink.Warning) {
	for _, table := range result.Tables {
		warnings = append(warnings, table.Warnings...)
	}
	return warnings
}
