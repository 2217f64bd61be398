package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chotel"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/records"
)

const (
	password = "hunter2pw"
	rowValue = "ann@example.org"
)

// observedEnv is an Env whose sink has a log, a history table and spans.
type observedEnv struct {
	*Env
	log   strings.Builder
	spans *tracetest.InMemoryExporter
}

func newObservedEnv(e *Env, dsn string, opts ...chsink.Option) *observedEnv {
	o := &observedEnv{spans: tracetest.NewInMemoryExporter()}
	o.Env = e.WithSink(e.OpenSink(dsn, append(opts, chsink.WithHistory("", "runs"),
		chsink.WithLogger(slog.New(slog.NewJSONHandler(&o.log, &slog.HandlerOptions{Level: slog.LevelDebug}))),
		chotel.Instrument(chotel.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSyncer(o.spans)))))...))
	return o
}

// requireNoSecrets closes the sink, and searches the log, the history table and the spans.
func (o *observedEnv) requireNoSecrets(secrets ...string) {
	o.Helper()
	require.NoError(o, o.Sink.Close())
	var spans strings.Builder
	for _, span := range o.spans.GetSpans() {
		fmt.Fprintln(&spans, span.Name, span.Status, span.Attributes, span.Events)
	}
	for name, text := range map[string]string{"log": o.log.String(), "history": o.Exec("SELECT * FROM runs"), "spans": spans.String()} {
		require.NotEmpty(o, text, name)
		for _, secret := range secrets {
			require.NotContains(o, text, secret, name)
		}
	}
}

func (o *observedEnv) requireLatestError(phrase string) {
	o.Helper()
	require.Contains(o, readHistory(o.Env, "", 1)[0].Error, phrase)
}

// startEchoServer responds to every request with status and the request's URL and headers.
func startEchoServer(t testing.TB, status int) (address string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		http.Error(w, fmt.Sprint("denied: ", given, " ", r.Header, " ", r.URL), status)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestMaterializeErrorsHaveNoPassword(t *testing.T) {
	SkipWithout(t, PrivateServer)
	RunOnBothProtocols(t, func(e *Env) {
		var statements eventRecorder[string]
		o := newObservedEnv(e, e.DSN, chsink.WithHooks(chsink.Hooks{DDL: func(event chsink.DDLEvent) { statements.add(event.SQL) }}))
		expand := strings.NewReplacer("HOST", startEchoServer(e, http.StatusForbidden), "PASSWORD", password).Replace
		const source = "url('http://me:PASSWORD@HOST/x', CSV, 'id Int64')"
		require.NoError(e, o.Sink.CreateView(e.Context(), "v", expand("SELECT * FROM "+source)))
		_, err := o.Sink.CreateFunction(e.Context(), "f", nil, expand("decrypt('aes-128-ecb', '"+rowValue+"', 'PASSWORD')"))
		require.NoError(e, err)
		e.Exec("DROP FUNCTION `" + e.DB.Name + "__f`")

		for query, phrase := range map[string]string{
			"SELECT * FROM " + source: "403",
			"SELECT * FROM url('http://HOST/x?sig=PASSWORD', CSV, 'id Int64', headers('Authorization' = 'Bearer PASSWORD'))": "403",
			"SELECT * FROM url('http://me:PASSWORD/x@HOST/x', CSV, 'id Int64')":                                              "code:",
			"SELECT * FRM " + source:                                                           "failed at position",
			"SELECT * FROM mysql('HOST', 'db', 't', 'me', 'PASSWORD)":                          "failed at position",
			"SELECT nope FROM s3('http://HOST/bucket/x', 'id', 'PASSWORD', 'CSV', 'id Int64')": "nope",
			"SELECT * FROM postgresql('HOST', 'db', 't', 'me', 'PASSWORD', 1, 2, 3, 4)":        "code:",
		} {
			err := requireMaterializeError(o.Env, newQueryTable(nil), expand(query))
			require.ErrorContains(e, err, phrase)
			exception, ok := errors.AsType[*clickhouse.Exception](err)
			require.True(e, ok, query)
			require.NotContains(e, fmt.Sprintf("%v %+v", err, *exception), password)
			o.requireLatestError(fmt.Sprint("server code ", exception.Code))
		}
		o.requireNoSecrets(password, rowValue)
		require.Contains(e, o.log.String(), "CREATE OR REPLACE VIEW `"+e.DB.Name+"`.`v` AS [redacted]")
		require.Contains(e, strings.Join(statements.events, "\n"), "http://me:[redacted]@")
		require.NotContains(e, strings.Join(statements.events, "\n"), password)
	})
}

func TestMaterializeErrorsHaveNoStoredPassword(t *testing.T) {
	SkipWithout(t, PrivateServer)
	RunOnBothProtocols(t, func(e *Env) {
		server := httptest.NewServer(http.NotFoundHandler())
		defer server.Close()
		e.Exec(fmt.Sprintf("CREATE TABLE source (id Int64) ENGINE = URL('http://me:%[1]s@%[2]s/x?token=%[1]s', CSV)", password, server.Listener.Addr()))
		err := requireMaterializeError(e, newQueryTable(nil), "SELECT * FROM source")
		require.ErrorContains(e, err, "404")
		require.NotContains(e, err.Error(), password)
	})
}

func TestLoggerOmitsRowValuesOnFailure(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		o := newObservedEnv(e, e.DSN)
		ctx, rows := e.Context(), `[{"id":1,"v":"`+rowValue+`"}]`
		requireFailure := func(err error, summary string) {
			e.Helper()
			require.ErrorContains(e, err, rowValue, "the returned error shows the value")
			require.NoError(e, o.Sink.Abort(ctx))
			o.requireLatestError(summary)
		}
		o.Load(itemTable, rows)

		_, err := o.Sink.Delete(ctx, "t", "toInt64(assumeNotNull(v)) = 1 AND v = ?", rowValue)
		requireFailure(err, "server code 6 (CANNOT_PARSE_TEXT)")
		_, err = o.Sink.Delete(ctx, "t", "id = ?", rowValue)
		requireFailure(err, `table "t"`)

		checked := itemTable
		checked.Mode, checked.Checks = chsink.Replace{}, []chsink.Check{{Name: "passes", Query: "SELECT 1 WHERE 0"}, {Name: "no_mail", Query: "SELECT v FROM candidate"}}
		o.Declare(checked, rows)
		_, err = o.Sink.Commit(ctx)
		requireFailure(err, `checks ["no_mail"]: check failed`)

		e.Exec("CREATE TABLE numbers (id Int64, v Int64) ENGINE = MergeTree ORDER BY id")
		numbers := chsink.Table{Name: "numbers", Schema: itemTable.Schema}
		o.Declare(numbers)
		requireFailure(o.Write(numbers, rows), `table "numbers", column "v", row 0: invalid value`)

		numbers.OnReject = func(_ context.Context, _ arrow.RecordBatch, causes []*chsink.ValueError) error { return causes[0] }
		o.Declare(numbers)
		requireFailure(o.Write(numbers, rows), "OnReject failed on 1 rows")

		reader, err := records.Reader(func(yield func(struct{ ID int64 }, error) bool) { yield(struct{ ID int64 }{}, errors.New(rowValue)) })
		require.NoError(e, err)
		defer reader.Release()
		_, err = o.Sink.Load(ctx, chsink.Table{Name: "read"}, reader)
		requireFailure(err, "the reader failed")

		e.Exec("CREATE MATERIALIZED VIEW parsed ENGINE = Memory AS SELECT toInt64(assumeNotNull(v)) AS n FROM t")
		o.Declare(itemTable, rows)
		_, err = o.Sink.Commit(ctx)
		requireFailure(err, "server code 6")

		o.requireNoSecrets(rowValue)
	})
}

func TestLoggerOmitsRowValuesOnSuccess(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		const partition = "90210777"
		proxy := faultproxy.New(e, e.DSN)
		o := newObservedEnv(e, proxy.DSN)
		e.Exec("CREATE TABLE t (id Int64, v Nullable(String)) ENGINE = MergeTree PARTITION BY id ORDER BY id")
		merged := itemTable
		merged.Mode, merged.Layout = chsink.Merge{}, chsink.Layout{PartitionBy: "id = " + partition}
		rows := `[{"id":` + partition + `,"v":"` + rowValue + `"}]`
		o.Load(merged, rows)
		proxy.FailOnce("FORMAT Native", faultproxy.LoseReply)
		require.Contains(e, JoinMessages(o.Load(merged, rows).Warnings, chsink.WarnLayoutDiffers), partition)

		stream, err := o.Sink.Stream(e.Context(), "s", merged)
		require.NoError(e, err)
		require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(itemTable.Schema, rows)))
		_, err = stream.Commit(e.Context(), rowValue)
		require.NoError(e, err)
		_, err = o.Sink.Delete(e.Context(), "t", "v = ?", rowValue)
		require.NoError(e, err)

		o.requireNoSecrets(rowValue, partition)
		require.Contains(e, o.log.String(), "chsink: retry")
		require.Contains(e, o.log.String(), "the table keeps its PARTITION BY [[redacted]]")
	})
}

func TestOpenErrorsHaveNoPassword(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusOK, http.StatusForbidden, http.StatusBadGateway} {
		address := startEchoServer(t, status)
		proxyURL := url.QueryEscape("http://proxy:" + password + "@" + address)
		for _, dsn := range []string{"http://me:" + password + "@" + address, "http://" + address + "?http_proxy=" + proxyURL} {
			var log strings.Builder
			_, err := chsink.Open(t.Context(), dsn, chsink.WithRetry(20*time.Millisecond, time.Millisecond), chsink.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
			require.ErrorContains(t, err, "denied")
			require.NotContains(t, err.Error()+log.String(), password)
			require.NotRegexp(t, `Basic (bWU6|cHJveHk6)`, err.Error()+log.String(), "base64 of the user and the password")
		}
	}
}

func TestMaterializeDoesNotRetryAParseError(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		var retries eventRecorder[chsink.RetryEvent]
		e = e.WithSink(e.OpenSink(e.DSN, chsink.WithHooks(chsink.Hooks{Retry: retries.add})))
		for _, query := range []string{"SELECT number AS id FROM numbers(1) WHERE number = ''", "SELECT toInt64(materialize('')) AS id"} {
			require.ErrorContains(e, requireMaterializeError(e, newQueryTable(nil), query), "code: 32")
		}
		require.Empty(e, retries.events)
	})
}
