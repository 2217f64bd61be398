package pipeline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

type eventRecorder[E any] struct {
	mu     sync.Mutex
	events []E
}

func (h *eventRecorder[E]) add(e E) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, e)
}

func TestHooksAndLoggerReportRunEvents(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		var (
			inserts eventRecorder[chsink.InsertEvent]
			retries eventRecorder[chsink.RetryEvent]
			ddl     eventRecorder[chsink.DDLEvent]
			commits eventRecorder[chsink.CommitEvent]
			log     strings.Builder
		)
		proxy := faultproxy.New(e, e.DSN)
		e = e.WithSink(e.OpenSink(proxy.DSN, chsink.WithHooks(chsink.Hooks{Insert: inserts.add, Retry: retries.add, DDL: ddl.add, Commit: commits.add}),
			chsink.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))))
		proxy.FailOnce("FORMAT Native", faultproxy.LoseReply)
		replaced := itemTable
		replaced.Mode = chsink.Replace{}
		e.Declare(replaced, `[{"id":1},{"id":2}]`)
		result := e.Commit()

		require.Len(e, inserts.events, 1)
		insert := inserts.events[0]
		require.Equal(e, []any{result.RunID, "t", int64(2), result.Tables[0].Bytes, nil}, []any{insert.RunID, insert.Table, insert.Rows, insert.Bytes, insert.Err})
		require.Equal(e, []any{result.RunID, 1}, []any{retries.events[0].RunID, retries.events[0].Attempt})
		require.True(e, slices.ContainsFunc(ddl.events, func(d chsink.DDLEvent) bool { return strings.HasPrefix(d.SQL, "RENAME TABLE") }))
		require.Len(e, commits.events, 1)
		require.Equal(e, result, commits.events[0].Result)
		for _, line := range []string{`DEBUG msg="chsink: insert" table=t rows=2`, `WARN msg="chsink: retry"`, `DEBUG msg="chsink: ddl"`,
			`INFO msg="chsink: commit" table=t rows=2 published=true run=` + result.RunID} {
			require.Contains(e, log.String(), line)
		}

		SkipWithout(e, QueryLog)
		e.Exec("SYSTEM FLUSH LOGS query_log")
		ids := e.Exec("SELECT DISTINCT query_id FROM system.query_log WHERE startsWith(query_id, 'chsink-" + result.RunID + "-') AND client_name || http_user_agent = 'chsink'")
		sent := len(proxy.FindSteps("")) - 1 - len(retries.events) // minus the server info query; a retried insert keeps its id
		require.Len(e, strings.Fields(ids), sent, strconv.Quote(ids))
	})
}

func TestMaterializeDoesNotLogQueryText(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		var log strings.Builder
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		requireMaterialize(e.WithSink(e.OpenSink(e.DSN, chsink.WithLogger(logger))), newQueryTable(nil), "SELECT length('hunter2') AS id")
		require.Contains(e, log.String(), "chsink: commit")
		require.NotContains(e, log.String(), "hunter2")
	})
}

// namedContext is not comparable, so == panics on it.
type namedContext struct {
	context.Context
	names []string
}

type nameKey struct{}

func (n namedContext) Value(key any) any {
	if key == (nameKey{}) {
		return n.names[0]
	}
	return n.Context.Value(key)
}

// nameLogger records each message with the name in its context.
type nameLogger struct {
	slog.Handler
	eventRecorder[string]
}

func (l *nameLogger) Enabled(context.Context, slog.Level) bool { return true }

func (l *nameLogger) Handle(ctx context.Context, r slog.Record) error {
	l.add(fmt.Sprint(r.Message, " in ", ctx.Value(nameKey{})))
	return nil
}

func requireSafeEventContext[E comparable](e *Env, event E, ctx context.Context, name string) {
	e.Helper()
	require.Equal(e, name, ctx.Value(nameKey{}))
	require.Nil(e, ctx.Done())
	require.True(e, slices.Contains([]E{event}, event))
	require.NotContains(e, fmt.Sprintf("%+v %#v", event, event), name)
	text, err := json.Marshal(event)
	require.NoError(e, err)
	require.NotContains(e, string(text), "Context")
}

func TestEventContextHasCallerValues(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		var (
			inserts eventRecorder[chsink.InsertEvent]
			retries eventRecorder[chsink.RetryEvent]
			ddl     eventRecorder[chsink.DDLEvent]
			rejects eventRecorder[chsink.RejectEvent]
			log     nameLogger
		)
		proxy := faultproxy.New(e, e.DSN)
		sink := e.OpenSink(proxy.DSN, chsink.WithLogger(slog.New(&log)), chsink.WithFlushInterval(time.Hour),
			chsink.WithHooks(chsink.Hooks{Insert: inserts.add, Retry: retries.add, DDL: ddl.add, Reject: rejects.add}))
		proxy.FailOnce("FORMAT Native", faultproxy.LoseReply)
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64)), OnSchemaChange: chsink.FailOnChange,
			OnReject: func(context.Context, arrow.RecordBatch, []*chsink.ValueError) error { return nil }}
		callWithName := func(name string, step func(context.Context) error) {
			ctx, cancel := context.WithCancel(e.Context())
			defer cancel()
			require.NoError(e, step(namedContext{ctx, []string{name}}))
		}
		callWithName("declaring", func(ctx context.Context) error { return sink.EnsureSchema(ctx, table) })
		callWithName("first", func(ctx context.Context) error { return sink.Write(ctx, "t", e.NewBatch(table.Schema, `[{"id":1}]`)) })
		callWithName("second", func(ctx context.Context) error {
			return sink.Write(ctx, "t", e.NewBatch(table.Schema, `[{"id":2},{"id":null}]`))
		})
		callWithName("committing", func(ctx context.Context) error { _, err := sink.Commit(ctx); return err })
		callWithName("declaring", func(ctx context.Context) error { return sink.EnsureSchema(ctx, table) })
		callWithName("aborting", sink.Abort)
		e.ExpectRows("SELECT id FROM t ORDER BY id", "1", "2")

		requireSafeEventContext(e, ddl.events[0], ddl.events[0].Context, "declaring")
		requireSafeEventContext(e, inserts.events[0], inserts.events[0].Context, "first")
		requireSafeEventContext(e, retries.events[0], retries.events[0].Context, "first")
		requireSafeEventContext(e, rejects.events[0], rejects.events[0].Context, "second")
		require.Subset(e, log.events, []string{"chsink: ddl in declaring", "chsink: insert in first", "chsink: retry in first",
			"chsink: commit in committing", "chsink: abort in aborting"})
	})
}

func TestCommitCallsEachHookOnce(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		var calls eventRecorder[string]
		newHooks := func(name string) chsink.Hooks {
			return chsink.Hooks{Commit: func(chsink.CommitEvent) { calls.add(name) }}
		}
		e = e.WithSink(e.OpenSink(e.DSN, chsink.WithExtraHooks(newHooks("extra")), chsink.WithHooks(newHooks("replaced")),
			chsink.WithHooks(newHooks("own")), chsink.WithExtraHooks(newHooks("last"))))
		e.Declare(itemTable, `[{"id":1}]`)
		var commits errgroup.Group
		for range 4 {
			commits.Go(func() error { _, err := e.Sink.Commit(e.Context()); return err })
		}
		require.NoError(e, commits.Wait())
		require.Equal(e, []string{"own", "extra", "last"}, calls.events)
	})
}
