package writers_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(workerVariable); job != "" {
		if err := runWorker(job); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	_ = flag.Set("test.parallel", "4") // the tests mostly wait for the server; -parallel overrides this default
	goleak.VerifyTestMain(m)
}

const (
	rowsQuery = "SELECT p, id, v FROM t ORDER BY ALL"

	// Substrings of the statements of a commit.
	lockSQL     = "`choosing` UInt8"
	queueSQL    = "RENAME COLUMN choosing"
	buildSQL    = "tuple() AS SELECT" // occurs once in each build of a rewrite
	replaceSQL  = "`t` REPLACE PARTITION"
	attachSQL   = "`t` ATTACH PARTITION"
	exchangeSQL = "EXCHANGE TABLES"
)

var (
	itemSchema        = NewSchema(RequiredField("p", Int64), RequiredField("id", Int64), RequiredField("v", Int64))
	mergeTable        = newTable(chsink.Merge{})
	singleWriterTable = withSingleWriter(mergeTable)
	atomicAppendTable = newTable(chsink.Append{Atomic: true})
)

func newTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: mode, Layout: chsink.Layout{PartitionBy: "p"}}
}

func withSingleWriter(table chsink.Table) chsink.Table {
	table.SingleWriter = true
	return table
}

// expireRuns marks every run as dead, as the end of its lease would.
func expireRuns(e *Env) {
	for _, marker := range listTempTables(e, "owner") {
		e.Exec("ALTER TABLE " + marker + " RENAME COLUMN IF EXISTS alive TO swept")
	}
}

// formatExchangeSQL returns a substring of the EXCHANGE that publishes t.
func formatExchangeSQL(e *Env) string { return "AND `" + e.DB.Name + "`.`t`" }

type item struct{ p, id, v int }

func formatRows(items ...item) string {
	var objects []string
	for _, i := range items {
		objects = append(objects, fmt.Sprintf(`{"p":%d,"id":%d,"v":%d}`, i.p, i.id, i.v))
	}
	return "[" + strings.Join(objects, ",") + "]"
}

// loadItems declares, writes and commits. It returns errors, for goroutines and processes that cannot fail a test.
func loadItems(ctx context.Context, sink *chsink.Sink, t chsink.Table, items ...item) error {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, t.Schema, strings.NewReader(formatRows(items...)))
	if err != nil {
		return err
	}
	defer batch.Release()
	defer func() { _ = sink.Abort(ctx) }()
	if err := sink.EnsureSchema(ctx, t); err != nil {
		return err
	}
	if err := sink.Write(ctx, t.Name, batch); err != nil {
		return err
	}
	_, err = sink.Commit(ctx)
	return err
}

// splitByProtocol returns the share of cases that e's protocol runs. The cases must not depend on the protocol.
func splitByProtocol[T any](e *Env, cases []T) []T {
	i := slices.Index(Protocols, e.Protocol)
	return cases[i*len(cases)/len(Protocols) : (i+1)*len(cases)/len(Protocols)]
}

// resetTable recreates t with the rows 1|1|0 and 2|2|0.
func resetTable(e *Env) {
	e.Exec("CREATE OR REPLACE TABLE t (p Int64, id Int64, v Int64) PARTITION BY p ORDER BY id SETTINGS non_replicated_deduplication_window = 100",
		"INSERT INTO t VALUES (1, 1, 0), (2, 2, 0)")
}

// runBeforeEach runs callback before every step that contains text.
func runBeforeEach(proxy *faultproxy.Proxy, text string, callback func()) {
	proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
		if strings.Contains(s.SQL, text) {
			callback()
		}
		return faultproxy.None
	})
}

// pauseAt blocks the next step that contains text, until resume is called or the test ends.
func pauseAt(e *Env, proxy *faultproxy.Proxy, text string) (reached <-chan struct{}, resume func()) {
	arrived := make(chan struct{})
	paused, resume := context.WithCancel(e.Context())
	proxy.RunBefore(text, func() { close(arrived); <-paused.Done() })
	return arrived, resume
}

// startCommit calls Commit in a goroutine.
func startCommit(e *Env) <-chan error {
	done := make(chan error, 1)
	go func() { _, err := e.Sink.Commit(e.Context()); done <- err }()
	return done
}

func receiveWithTimeout[T any](e *Env, from <-chan T) (value T) {
	e.Helper()
	select {
	case value = <-from:
	case <-time.After(WaitTimeout):
		e.Fatalf("timed out after %v waiting for a channel", WaitTimeout)
	}
	return value
}

// waitForLockPolls waits until a run has queued for the lock and has polled the lock twice.
func waitForLockPolls(e *Env, proxy *faultproxy.Proxy) {
	e.Helper()
	e.WaitUntil("the run to queue", func() bool { return len(proxy.FindSteps(queueSQL)) > 0 })
	countPolls := func() int { return len(proxy.FindSteps("startsWith(name, ")) }
	expected := countPolls() + 2
	e.WaitUntil("the run to wait", func() bool { return countPolls() >= expected })
}

// listTempTables returns the sink's temporary tables of a kind: owner, stage or lock.
func listTempTables(e *Env, kind string) []string {
	return strings.Fields(e.Exec("SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_" + kind + "') ORDER BY name"))
}
