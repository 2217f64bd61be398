package connect_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var textTable = chsink.Table{Name: "t", Schema: NewSchema(RequiredField("v", String)), Mode: chsink.Replace{}}

func requireRoundTrip(e *Env, sink *chsink.Sink, value string) {
	e.Helper()
	e.WithSink(sink).Load(textTable, `[{"v":"`+value+`"}]`)
	e.ExpectRows("SELECT v FROM t", value)
}

func parseOptions(e *Env, dsn string) *clickhouse.Options {
	o, err := clickhouse.ParseDSN(dsn)
	require.NoError(e, err)
	return o
}

func openWithOptions(e *Env, o *clickhouse.Options) *chsink.Sink {
	sink, err := chsink.OpenOptions(e.Context(), o)
	require.NoError(e, err)
	e.Cleanup(func() { _ = sink.Close() })
	return sink
}

func requireOpenError(e *Env, dsn string) error {
	_, err := chsink.Open(e.Context(), dsn)
	require.Error(e, err)
	return err
}

func TestOpenTLS(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		serverConfig, roots := newCertificate()
		plain := replaceDSNHosts(e, startRecordingProxy(e, serverConfig, nil).addr)
		dsn := WithParams(plain, "secure=true")
		if e.Protocol == "http" {
			dsn = strings.Replace(plain, "http://", "https://", 1)
		}
		require.ErrorContains(e, requireOpenError(e, dsn), "certificate")
		requireRoundTrip(e, e.OpenSink(WithParams(dsn, "skip_verify=true")), "unverified")
		o := parseOptions(e, plain)
		o.TLS = &tls.Config{RootCAs: roots}
		requireRoundTrip(e, openWithOptions(e, o), "verified")
	})
}

// The test server does not support JWT, so the test checks only that the token is sent in the protocol's format.
func TestOpenOptionsSendsJWT(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		recorder := startRecordingProxy(e, nil, nil)
		o := parseOptions(e, replaceDSNHosts(e, recorder.addr))
		o.GetJWT = func(context.Context) (string, error) { return "a.b.c", nil }
		_, err := chsink.OpenOptions(e.Context(), o)
		require.Error(e, err)
		require.Regexp(e, "Authorization: Bearer a.b.c| JWT AUTHENTICATION \x05a.b.c", recorder.getSentText())

		expired := errors.New("expired")
		o.GetJWT = func(context.Context) (string, error) { return "", expired }
		_, err = chsink.OpenOptions(e.Context(), o)
		require.ErrorIs(e, err, expired)
	})
}

func TestOpenCompressionMethods(t *testing.T) {
	value := strings.Repeat("compressible ", 60_000) // several frames
	RunOnBothProtocols(t, func(e *Env) {
		for _, method := range []string{"", "false", "none", "true", "lz4", "LZ4HC", "zstd", "gzip", "deflate", "br"} {
			recorder := startRecordingProxy(e, nil, nil)
			dsn := replaceDSNHosts(e, recorder.addr)
			if method != "" {
				dsn = WithParams(dsn, "compress="+method)
			}
			if e.Protocol == "native" && strings.Contains("gzip deflate br", method) && method != "" {
				require.ErrorContains(e, requireOpenError(e, dsn), "HTTP only")
				continue
			}
			requireRoundTrip(e, e.OpenSink(dsn), value)
			require.Equal(e, strings.Contains("false none", method), len(recorder.getSentText()) > len(value), "compress=%s", method)
		}

		recorder := startRecordingProxy(e, nil, nil)
		o := parseOptions(e, replaceDSNHosts(e, "remote.invalid"))
		o.DialContext = func(ctx context.Context, addr string) (net.Conn, error) {
			require.Equal(e, map[string]string{"native": "remote.invalid:9000", "http": "remote.invalid:8123"}[e.Protocol], addr)
			return new(net.Dialer).DialContext(ctx, "tcp", recorder.addr)
		}
		o.TransportFunc = disableEnvProxy
		requireRoundTrip(e, openWithOptions(e, o), value)
		require.Less(e, len(recorder.getSentText()), len(value)/4, "a remote host gets LZ4")
	})
}

func TestLoadUsesOneHostPerRun(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		first, second := startRecordingProxy(e, nil, nil), startRecordingProxy(e, nil, nil)
		sink := e.OpenSink(WithParams(replaceDSNHosts(e, first.addr), "connection_open_strategy=round_robin&alt_hosts="+findClosedAddr(e)+","+second.addr))
		for range 3 {
			requireRoundTrip(e, sink, "x")
		}
		stages := regexp.MustCompile(`__chsink_stage_[0-9a-f]{16}`)
		require.NotEmpty(e, stages.FindAllString(second.getSentText(), -1))
		require.NotEmpty(e, stages.FindAllString(first.getSentText(), -1))
		for _, stage := range stages.FindAllString(first.getSentText(), -1) {
			require.NotContains(e, second.getSentText(), stage)
		}
	})
}

func TestOpenTimeouts(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		unresponsiveDSN := replaceDSNHosts(e, startRecordingProxy(e, nil, func([]byte) []byte { return nil }).addr)
		require.ErrorContains(e, requireOpenError(e, WithParams(unresponsiveDSN, "read_timeout=100ms")), "timeout")
		ctx, cancel := context.WithTimeout(e.Context(), 100*time.Millisecond)
		defer cancel()
		_, err := chsink.Open(ctx, unresponsiveDSN)
		require.ErrorIs(e, err, context.DeadlineExceeded)
	})
}

// The proxy rewrites the server's version, since no old server is available.
func TestOpenOldServerVersion(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		version := e.Exec("SELECT version()")
		var year, month byte
		_, err := fmt.Sscanf(version, "%d.%d", &year, &month)
		require.NoError(e, err)
		newOldServerDSN := func(minorVersion byte) string {
			return replaceDSNHosts(e, startRecordingProxy(e, nil, func(p []byte) []byte {
				p = bytes.Replace(p, append([]byte("ClickHouse"), year, month), append([]byte("ClickHouse"), 25, minorVersion), 1)
				p = bytes.ReplaceAll(p, []byte(version), fmt.Appendf(nil, "25.%d.%0*d", minorVersion, len(version)-5, 0))
				return bytes.ReplaceAll(p, []byte("deduplicate_insert "), []byte("some_other_setting "))
			}).addr)
		}
		err = requireOpenError(e, newOldServerDSN(7))
		require.ErrorIs(e, err, chsink.ErrUnsupportedServer)
		require.ErrorContains(e, err, "25.7")

		proxiedEnv := e.WithSink(e.OpenSink(newOldServerDSN(8)))
		days := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("d", Date))}
		proxiedEnv.Declare(days, `[{"d":"2299-12-31"}]`)
		require.Len(e, RequireValueErrors(e, proxiedEnv.Write(days, `[{"d":"2300-01-01"}]`)), 1, "the date range follows the version")
		proxiedEnv.Commit()
	})
}

func TestLoadOmitsUnsupportedSettings(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		recorder := startRecordingProxy(e, nil, func(p []byte) []byte {
			return bytes.ReplaceAll(p, []byte("enable_time_time64_type"), []byte("enable_some_other_thing"))
		})
		sink := e.OpenSink(replaceDSNHosts(e, recorder.addr))
		serverInfoBytes := len(recorder.getSentText())
		requireRoundTrip(e, sink, "x")
		require.NotContains(e, recorder.getSentText()[serverInfoBytes:], "enable_time_time64_type")
		require.Contains(e, recorder.getSentText()[serverInfoBytes:], "input_format_native_allow_types_conversion")
	})
}

func TestOpenInvalidDSN(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, param := range []string{
			"async_insert=1", "wait_for_async_insert=0", "input_format_null_as_default=true", "input_format_skip_unknown_fields=1",
			"input_format_native_allow_types_conversion=1", "mutations_sync=0", "alter_sync=0", "wait_end_of_query=0",
			"insert_distributed_sync=0", "insert_deduplication_token=x", "limit=5", "dial_timout=1s", "user=x",
			"compress=lz5", "connection_open_strategy=any",
		} {
			key, _, _ := strings.Cut(param, "=")
			require.ErrorContains(e, requireOpenError(e, WithParams(e.DSN, param)), key)
		}
		requireRoundTrip(e, e.OpenSink(WithParams(e.DSN, "async_insert=false&mutations_sync=2&log_comment="+e.DB.Name)), "x")
		e.Exec("SYSTEM FLUSH LOGS query_log")
		e.ExpectRows("SELECT count() FROM system.query_log WHERE type = 'QueryFinish' AND query_kind = 'Insert' AND log_comment = '"+e.DB.Name+"'", "1")

		other := parseDSN(e)
		other.Scheme = map[string]string{"native": "http", "http": "clickhouse"}[e.Protocol]
		require.Regexp(e, "(?i)port", requireOpenError(e, WithParams(other.String(), "dial_timeout=1s")))
	})
}

func TestOpenPasswordsAndGrants(t *testing.T) {
	t.Parallel()
	server, err := chtest.NewServer(t.Context(), chtest.Config{Users: `<writer><password>p@ss/w:rd</password><profile>default</profile>
		<grants><query>GRANT SELECT, INSERT ON d.*</query></grants></writer>`})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	for _, protocol := range Protocols {
		admin := NewEnv(t, server.Database("default"), protocol)
		admin.Exec("DROP DATABASE IF EXISTS d", "DROP DATABASE IF EXISTS prod_postgres")
		e := NewEnv(t, server.Database("d"), protocol)
		admin.ExpectRows("EXISTS DATABASE d", "0")
		appended := chsink.Table{Name: "t", Schema: textTable.Schema}
		e.Load(appended)

		u := parseDSN(e)
		u.User = url.UserPassword("writer", "p@ss/w:rd")
		writer := e.WithSink(e.OpenSink(u.String()))
		writer.Load(appended, `[{"v":"a table that needs no DDL gets none"}]`)
		e.Exec("CREATE TABLE sums (v String, n Int64) ENGINE = SummingMergeTree ORDER BY v")
		writer.Load(chsink.Table{Name: "sums", Schema: textTable.Schema, Unmanaged: true}, `[{"v":"x"}]`)
		e.ExpectRows("SELECT count() FROM t", "1")

		u.User = url.UserPassword("writer", "wrong-secret")
		err := requireOpenError(e, u.String())
		exception, _ := errors.AsType[*clickhouse.Exception](err)
		require.EqualValues(t, 516, exception.Code)
		require.NotContains(t, err.Error(), "wrong-secret")

		u = parseDSN(e)
		u.Path, u.RawQuery = "", ""
		e.WithSink(e.OpenSink(u.String(), chsink.WithSourceName(" Prod Postgres!"))).Load(textTable)
		admin.ExpectRows("EXISTS prod_postgres.t", "1")
		e.WithSink(e.OpenSink(u.String())).Load(textTable)
		admin.ExpectRows("EXISTS default.t", "1")
	}
}

func TestLoadVeryWideTable(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		fields := make([]arrow.Field, 1200)
		for i := range fields {
			fields[i] = NullableField(fmt.Sprintf("%0220d", i), Int32)
		}
		e.Load(chsink.Table{Name: "t", Schema: NewSchema(fields...)}, fmt.Sprintf(`[{%q:7}]`, fields[1199].Name))
		e.ExpectRows("SELECT `"+fields[1199].Name+"` FROM t", "7")
	})
}

func TestRootImportsNoTestServer(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "github.com/chsink/chsink").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "ch-go/proto")
	require.NotRegexp(t, "chtest|testcontainers|purego|parquet|grpc", string(out))
}
