package chotel_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chotel"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

type pointsByLabels = map[string]float64

const (
	tooManyParts = 252
	accessDenied = 497
	insertLabels = "db.collection.name=t db.operation.name=INSERT"
)

// newTestTable declares a table with the given mode, whose OnReject discards the rows with a NULL id.
func newTestTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64)), Mode: mode, OnSchemaChange: chsink.FailOnChange,
		OnReject: func(context.Context, arrow.RecordBatch, []*chsink.ValueError) error { return nil }}
}

func TestInstrumentRunSpansAndMetrics(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		sdk, proxy, table, commitHookCalls := newTelemetry(e.T), faultproxy.New(e, e.DSN), newTestTable(chsink.Replace{}), 0
		sink := e.OpenSink(proxy.DSN, sdk.newSinkOption(), chsink.WithFlushInterval(time.Hour),
			chsink.WithHooks(chsink.Hooks{Commit: func(chsink.CommitEvent) { commitHookCalls++ }}))
		write := func(ctx context.Context) error {
			return sink.Write(ctx, "t", e.NewBatch(table.Schema, `[{"id":1},{"id":2}]`))
		}
		proxy.FailOnce("FORMAT Native", faultproxy.ReplyWithCode(tooManyParts))
		var result chsink.Result
		declareSpan := sdk.runInSpan(func(ctx context.Context) error { return sink.EnsureSchema(ctx, table) })
		firstWriteSpan := sdk.runInSpan(write)
		sdk.runInSpan(write)
		commitSpan := sdk.runInSpan(func(ctx context.Context) (err error) { result, err = sink.Commit(ctx); return err })
		require.Equal(e, 1, commitHookCalls)

		insert, retry, commit, size := sdk.requireSpan("INSERT t"), sdk.requireSpan("chsink retry"), sdk.requireSpan("chsink commit"), result.Tables[0].Bytes
		require.Equal(e, []trace.SpanContext{declareSpan, firstWriteSpan, firstWriteSpan, commitSpan, commitSpan},
			[]trace.SpanContext{sdk.findSpans("CREATE")[0].Parent, insert.Parent, retry.Parent, commit.Parent, sdk.findSpans("RENAME")[0].Parent})
		require.Equal(e, trace.SpanKindClient, insert.SpanKind)
		require.Regexp(e, fmt.Sprintf(`^db.system.name=clickhouse db.operation.name=INSERT db.collection.name=t `+
			`chsink.run.id=%s chsink.query.id=chsink-%[1]s-\d+ chsink.rows=4 chsink.bytes=%d$`, result.RunID, size), formatAttributes(insert.Attributes))
		const minRetryDelay = 10 * time.Millisecond // both spans include the retry
		require.GreaterOrEqual(e, min(insert.EndTime.Sub(insert.StartTime), commit.EndTime.Sub(commit.StartTime)), minRetryDelay)
		require.Contains(e, formatAttributes(retry.Attributes), "chsink.retry.attempt=1")
		require.Contains(e, formatAttributes(commit.Events[0].Attributes),
			fmt.Sprintf("db.collection.name=t chsink.rows=4 chsink.bytes=%d chsink.inserted=4 chsink.updated=0 chsink.deleted=0", size))
		for _, span := range sdk.exporter.GetSpans() {
			require.Equal(e, codes.Unset, span.Status.Code, span.Name)
			require.True(e, span.Name == "caller" || span.Parent.IsValid(), span.Name)
		}

		for name, expected := range map[string]pointsByLabels{
			"chsink.insert.rows":             {insertLabels: 4},
			"chsink.insert.size":             {insertLabels: float64(size)},
			"chsink.retries":                 {"db.response.status_code=252 error.type=252": 1},
			"chsink.commits":                 {"": 1},
			"chsink.commit.duration":         {"": 1},
			"chsink.commit.rows":             {"db.collection.name=t": 4},
			"chsink.stream.last_commit.time": {},
		} {
			require.Equal(e, expected, sdk.collectPoints(name), name)
		}
		require.Subset(e, sdk.collectPoints("db.client.operation.duration"), pointsByLabels{insertLabels: 1, "db.operation.name=CREATE": float64(len(sdk.findSpans("CREATE")))})
	})
}

func TestInstrumentCountsRowsOnce(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		sdk, proxy, table := newTelemetry(e.T), faultproxy.New(e, e.DSN), newTestTable(chsink.Replace{})
		e = e.WithSink(e.OpenSink(proxy.DSN, sdk.newSinkOption()))
		e.Declare(table, `[{"id":1},{"id":null},{"id":null}]`)
		proxy.FailAlways("RENAME", faultproxy.ReplyWithCode(accessDenied))
		_, err := e.Sink.Commit(e.Context())
		require.Error(e, err)
		proxy.ClearRules()
		e.Commit()
		require.Equal(e, pointsByLabels{"db.collection.name=t": 2}, sdk.collectPoints("chsink.rejected.rows"))
		require.Equal(e, pointsByLabels{"": 1, "db.response.status_code=497 error.type=497": 1}, sdk.collectPoints("chsink.commits"))
		failed := sdk.findSpans("chsink commit")[0].Status
		require.Equal(e, codes.Error, failed.Code)
		require.Equal(e, "497: ACCESS_DENIED", failed.Description)

		e.Declare(table, `[{"id":2},{"id":null}]`)
		require.NoError(e, e.Sink.Abort(e.Context()))
		require.Equal(e, pointsByLabels{"db.collection.name=t": 3}, sdk.collectPoints("chsink.rejected.rows"))
		require.Equal(e, pointsByLabels{"db.collection.name=t": 1}, sdk.collectPoints("chsink.commit.rows"))
	})
}

func TestInstrumentStreamLastCommitTime(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		const gauge, labels = "chsink.stream.last_commit.time", "chsink.stream.name=orders db.namespace=shop"
		sdk, table := newTelemetry(e.T), newTestTable(chsink.Append{})
		stream, err := e.OpenSink(e.DSN, sdk.newSinkOption(chotel.WithAttributes(attribute.String("db.namespace", "shop")))).Stream(e.Context(), "orders", table)
		require.NoError(e, err)
		writeSpan := sdk.runInSpan(func(ctx context.Context) error {
			return stream.Write(ctx, "t", e.NewBatch(table.Schema, `[{"id":1},{"id":null}]`))
		})
		before := time.Now().Truncate(time.Millisecond)
		commitSpan := sdk.runInSpan(func(ctx context.Context) error { _, err := stream.Commit(ctx, "hunter2"); return err })
		require.Equal(e, []trace.SpanContext{writeSpan, commitSpan}, []trace.SpanContext{sdk.requireSpan("INSERT t").Parent, sdk.requireSpan("chsink commit").Parent})
		lastPoints := sdk.collectPoints(gauge)
		require.WithinRange(e, time.UnixMilli(int64(lastPoints[labels]*1e3+0.5)), before, time.Now())
		require.Equal(e, pointsByLabels{"db.collection.name=t db.namespace=shop": 1}, sdk.collectPoints("chsink.rejected.rows"))

		require.NoError(e, stream.Close())
		_, err = stream.Commit(e.Context(), "hunter2")
		require.ErrorIs(e, err, chsink.ErrClosed)
		require.Empty(e, sdk.collectPoints(gauge))
		require.Equal(e, pointsByLabels{labels: 1, labels + " error.type=closed": 1}, sdk.collectPoints("chsink.commits"))
		require.NotContains(e, sdk.formatExports(), "hunter2")
	})
}

func TestInstrumentOmitsErrorMessages(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		sdk, proxy := newTelemetry(e.T), faultproxy.New(e, e.DSN)
		e = e.WithSink(e.OpenSink(proxy.DSN, sdk.newSinkOption()))
		proxy.FailOnce("CREATE OR REPLACE VIEW", faultproxy.ReplyWithCode(accessDenied))
		require.Error(e, e.Sink.CreateView(e.Context(), "v", "SELECT 'hunter2' AS password"))
		e.Exec("CREATE TABLE t (s String, CONSTRAINT short CHECK length(s) < 3) ORDER BY s")
		e.Declare(chsink.Table{Name: "t", Schema: NewSchema(RequiredField("s", String))}, `[{"s":"hunter2"}]`)
		_, err := e.Sink.Commit(e.Context())
		require.ErrorContains(e, err, "hunter2")

		for _, name := range []string{"CREATE", "INSERT t", "chsink commit"} {
			require.Equal(e, codes.Error, sdk.requireSpan(name).Status.Code, name)
		}
		require.Equal(e, "exception.type=469 exception.message=469: VIOLATED_CONSTRAINT", formatAttributes(sdk.requireSpan("INSERT t").Events[0].Attributes))
		require.Equal(e, pointsByLabels{insertLabels + " db.response.status_code=469 error.type=469": 1}, sdk.collectPoints("chsink.insert.rows"))
		require.NotContains(e, sdk.formatExports(), "hunter2")
	})
}

func TestInstrumentDefaultsToGlobalProviders(t *testing.T) {
	sdk := newTelemetry(t)
	otel.SetTracerProvider(sdk.tracerProvider)
	otel.SetMeterProvider(sdk.meterProvider)
	e := NewEnv(t, chtest.Start(t), "native", chotel.Instrument(nil, chotel.WithTracerProvider(nil), chotel.WithMeterProvider(nil)))
	_, err := e.Sink.Materialize(t.Context(), chsink.Table{Name: "t"}, "SELECT number FROM numbers(3)")
	require.NoError(t, err)
	require.Len(t, sdk.findSpans("chsink commit"), 1)
	require.Equal(t, pointsByLabels{"db.collection.name=t": 3}, sdk.collectPoints("chsink.commit.rows"))
}
