package chsink

import (
	"context"
	"log/slog"
	"time"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/run"
)

// Hooks are callbacks for the events of a sink and its forks. Any hook may be nil. Hooks are called synchronously and from many goroutines,
// so they must be fast and must not call the sink. Unlike the log, an event has the full error, warning or statement, which can contain a
// row value.
//
// An event's Context has the values of the caller's context, such as its span, and is never cancelled. Use it for logs and traces, and do
// not pass it to a sink. For a call that takes no context, such as Close, the Context has no values.
type Hooks struct {
	Insert func(InsertEvent) // called after each block of a Write; Materialize sends no blocks
	Retry  func(RetryEvent)  // called before the delay between two attempts
	DDL    func(DDLEvent)    // called after each attempt of a DDL statement
	Commit func(CommitEvent) // called after each Commit, including the commit of Load, Materialize, Clone and Delete

	Reject func(RejectEvent) `json:"-"` // called after each successful Write that passed rows to OnReject
}

// InsertEvent describes a block that was stored or, if Err is set, that failed permanently.
type InsertEvent struct {
	RunID, QueryID, Table string
	Rows, Bytes           int64         // Bytes is the size before compression
	Elapsed               time.Duration // total duration, including retries
	Err                   error

	Context context.Context `json:"-"` // the context of the Write that started the block
}

// RetryEvent describes a failed attempt that will be retried.
type RetryEvent struct {
	RunID   string
	Attempt int // number of the failed attempt, starting at 1
	Pause   time.Duration
	Err     error

	Context context.Context `json:"-"` // the context of the call, or of the Write that started the block
}

// DDLEvent describes one attempt of a statement that creates, alters, exchanges or drops an object, including temporary tables. Heartbeats,
// the EXCHANGE probe and the query of Materialize cause no event. SQL includes the text of a view or a function, with passwords redacted.
type DDLEvent struct {
	RunID, QueryID, SQL string
	Elapsed             time.Duration
	Err                 error

	Context context.Context `json:"-"` // the context of the call that caused the event
}

// CommitEvent holds the return values of a Commit.
type CommitEvent struct {
	Result  Result
	Elapsed time.Duration
	Err     error
	Stream  string // name of the stream; empty for a run

	Context context.Context `json:"-"` // the context of the call that caused the event
}

// RejectEvent counts the rows that one Write passed to [Table.OnReject]. A run's events add up to [TableResult.Rejected].
type RejectEvent struct {
	RunID, Table string
	Rows         int64

	Context context.Context `json:"-"` // the context of the Write call
}

// WithHooks sets the hooks, and replaces the hooks of an earlier WithHooks. To add hooks, use [WithExtraHooks]. Default: none.
func WithHooks(hooks Hooks) Option {
	return func(o *options) error { o.observer.hooks[0] = hooks; return nil }
}

// WithExtraHooks adds hooks without replacing any, so that a library and its user can both observe a sink. Extra hooks are called after the
// hooks of [WithHooks], in option order. Default: none.
func WithExtraHooks(hooks Hooks) Option {
	return func(o *options) error { o.observer.hooks = append(o.observer.hooks, hooks); return nil }
}

// WithLogger logs inserts and DDL at Debug, commits and aborts at Info, and retries, warnings and failed inserts or commits at Warn. No
// line contains a credential, an argument or a row value: an error is logged as a summary of its table, column, row and code. The handler
// receives the event's Context. Default, and for nil: no logging.
func WithLogger(logger *slog.Logger) Option {
	return func(o *options) error {
		if logger != nil {
			o.observer.logger = logger
		}
		return nil
	}
}

// observer passes each event to the logger and to the hooks.
type observer struct {
	logger *slog.Logger
	hooks  []Hooks // index 0 is set by WithHooks; WithExtraHooks appends
}

func newObserver() *observer {
	return &observer{logger: slog.New(slog.DiscardHandler), hooks: make([]Hooks, 1)}
}

func callHook[E any](hook func(E), e E) {
	if hook != nil {
		hook(e)
	}
}

// logEvent logs message at level or, if err is not nil, at Warn with a summary of err.
func (o *observer) logEvent(ctx context.Context, level slog.Level, message, runID string, err error, attrs ...slog.Attr) {
	attrs = append(attrs, slog.String("run", runID))
	if err != nil {
		level, attrs = slog.LevelWarn, append(attrs, slog.String("error", report.SummarizeError(err)))
	}
	o.logger.LogAttrs(ctx, level, "chsink: "+message, attrs...)
}

func (o *observer) OnInsert(e report.InsertEvent) {
	o.logEvent(e.Context, slog.LevelDebug, "insert", e.RunID, e.Err,
		slog.String("table", e.Table), slog.Int64("rows", e.Rows), slog.Int64("bytes", e.Bytes), slog.Duration("elapsed", e.Elapsed))
	for _, hooks := range o.hooks {
		callHook(hooks.Insert, InsertEvent(e))
	}
}

func (o *observer) OnRetry(e report.RetryEvent) {
	o.logEvent(e.Context, slog.LevelWarn, "retry", e.RunID, e.Err, slog.Int("attempt", e.Attempt), slog.Duration("pause", e.Pause))
	for _, hooks := range o.hooks {
		callHook(hooks.Retry, RetryEvent(e))
	}
}

// OnDDL reports a DDL statement. A failed statement is logged at Debug too: some failures are expected, and the others are logged as a
// retry or returned to the caller.
func (o *observer) OnDDL(e report.DDLEvent) {
	if o.logger.Enabled(e.Context, slog.LevelDebug) {
		o.logEvent(e.Context, slog.LevelDebug, "ddl", e.RunID, nil, slog.String("sql", report.RedactStatement(e.SQL)),
			slog.String("query_id", e.QueryID), slog.Duration("elapsed", e.Elapsed), slog.Bool("ok", e.Err == nil))
	}
	for _, hooks := range o.hooks {
		if hooks.DDL != nil {
			event := DDLEvent(e)
			event.SQL = report.RedactPasswords(e.SQL, report.FindPasswords(e.SQL))
			hooks.DDL(event)
		}
	}
}

// OnReject only calls the hooks, because the log line of the commit or abort has the total of rejected rows.
func (o *observer) OnReject(e report.RejectEvent) {
	for _, hooks := range o.hooks {
		callHook(hooks.Reject, RejectEvent(e))
	}
}

func (o *observer) onCommit(e CommitEvent, tables []run.Report) {
	o.logRunEnd(e.Context, "commit", e.Result.RunID, tables, e.Err)
	for _, hooks := range o.hooks {
		callHook(hooks.Commit, e)
	}
}

func (o *observer) logRunEnd(ctx context.Context, operation, runID string, tables []run.Report, err error) {
	for _, t := range tables {
		table := slog.String("table", t.Name)
		attrs := []slog.Attr{table, slog.Int64("rows", t.Stats.RowCount), slog.Bool("published", t.IsPublished)}
		if t.RejectedRowCount > 0 {
			attrs = append(attrs, slog.Int64("rejected", t.RejectedRowCount))
		}
		if t.Stats.DiscardedRowCount > 0 {
			attrs = append(attrs, slog.Int64("discarded", t.Stats.DiscardedRowCount))
		}
		o.logEvent(ctx, slog.LevelInfo, operation, runID, err, attrs...)
		for _, warning := range t.Warnings {
			o.logEvent(ctx, slog.LevelWarn, warning.Summary(), runID, nil, table, slog.String("code", warning.Code), slog.Int64("count", warning.Count))
		}
	}
}
