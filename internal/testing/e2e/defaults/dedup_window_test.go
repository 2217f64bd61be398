package defaults_test

import (
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

const windowSetting = "non_replicated_deduplication_window"

func TestNewTableHasWindowOnlyForAppend(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, mode := range []chsink.Mode{
			chsink.Append{}, chsink.Append{Atomic: true}, chsink.Upsert{}, chsink.Replace{}, chsink.Merge{}, chsink.DeleteInsert{},
			chsink.Window{Column: "id", Start: 0, End: 9}, chsink.Snapshot{},
		} {
			e.Exec("DROP TABLE IF EXISTS t")
			e.Load(newTable(mode), `[{"id":1}]`)
			_, isAppend := mode.(chsink.Append)
			require.Equal(e, isAppend, strings.Contains(readDefinition(e), windowSetting), "%T", mode)
		}
	})
}

func TestUpsertTableKeepsRepeatedInsertsOfOtherClients(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Load(newTable(chsink.Upsert{}))
		e.Exec("INSERT INTO t VALUES (1, 'on')", "INSERT INTO t VALUES (1, 'off')", "INSERT INTO t VALUES (1, 'on')")
		e.ExpectRows("SELECT v FROM t FINAL", "on")
	})
}

func TestDeleteAllowsReinsertOfDeletedRow(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Load(newTable(nil))
		e.Exec("INSERT INTO t VALUES (1, 'a')")
		_, err := e.Sink.Delete(e.Context(), "t", "id = 1")
		require.NoError(e, err)
		e.Exec("INSERT INTO t VALUES (1, 'a')")
		e.ExpectRows("SELECT count() FROM t", "1")
		require.Contains(e, readDefinition(e), windowSetting+" = 10000")
	})
}

func TestUpsertAddsWindowForToken(t *testing.T) {
	users := formatUser("writer", "SELECT, INSERT ON native.*", "SELECT, INSERT ON http.*")
	runOnPrivateServer(t, chtest.Config{Users: users}, func(e *Env, _ *chtest.Server) {
		table, token := newTable(chsink.Upsert{}), chsink.WithToken("file#1")
		e.Load(table)
		requireError(e, tryLoad(connectAs(e, "writer"), table, `[{"id":1,"v":"a"}]`, token), chsink.ErrInvalidTable,
			"ALTER TABLE `"+e.DB.Name+"`.`t` MODIFY SETTING "+windowSetting+" = 10000")

		require.NoError(e, tryLoad(e, table, `[{"id":1,"v":"a"}]`, token))
		e.Load(table, `[{"id":1,"v":"b"}]`)
		require.NoError(e, tryLoad(e, table, `[{"id":1,"v":"a"}]`, token))
		e.ExpectRows("SELECT v FROM t FINAL", "b")

		e.Exec("ALTER TABLE t RESET SETTING " + windowSetting)
		e.Declare(table)
		e.Exec("ALTER TABLE t MODIFY SETTING " + windowSetting + " = 50000")
		require.NoError(e, e.Write(table, `[{"id":2}]`, token))
		e.Commit()
		require.Contains(e, readDefinition(e), windowSetting+" = 50000")

		e.Exec("ALTER TABLE t MODIFY SETTING " + windowSetting + " = 0")
		requireError(e, tryLoad(e, table, `[{"id":1}]`, token), chsink.ErrInvalidTable, "MODIFY SETTING")
	})
}

func TestUpsertStreamAddsWindowForNewView(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := newTable(chsink.Upsert{})
		proxied, proxy := e.OpenProxiedSink()
		stream, err := proxied.Sink.Stream(e.Context(), "s", table)
		require.NoError(e, err)
		require.NotContains(e, readDefinition(e), windowSetting)
		e.Exec("CREATE MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY id SETTINGS " + windowSetting + " = 100 AS SELECT id FROM t")
		for _, position := range []string{"1", "2"} {
			require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(table.Schema, `[{"id":`+position+`}]`)))
			proxy.FailOnce("INSERT INTO `"+e.DB.Name+"`.`t`", faultproxy.LoseReply)
			_, err = stream.Commit(e.Context(), position)
			require.NoError(e, err)
		}
		e.ExpectRows("SELECT id FROM mv ORDER BY id", "1", "2")
	})
}

func TestUpsertWithoutWindowKeepsOrderAfterFault(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, mode := range []chsink.Upsert{{}, {Version: "version"}} {
			for _, fault := range []faultproxy.Fault{faultproxy.LoseReply, faultproxy.Abandon, faultproxy.Hold} {
				table := newTable(mode)
				table.Schema = NewSchema(RequiredField("id", Int64), RequiredField("version", Int64), RequiredField("v", String))
				e.Exec("DROP TABLE IF EXISTS mv", "DROP TABLE IF EXISTS t")
				e.Load(table)
				e.Exec("CREATE MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY v SETTINGS " + windowSetting + " = 100 AS SELECT v FROM t")
				proxied, proxy := e.OpenProxiedSink(chsink.WithRetry(time.Second, 50*time.Millisecond))
				proxy.FailOnce("INSERT", fault)
				proxied.Declare(table, `[{"id":1,"version":1,"v":"first"}]`)
				require.NoError(e, proxied.Sink.Flush(e.Context()), fault)
				require.NoError(e, proxied.Write(table, `[{"id":1,"version":1,"v":"second"}]`))
				proxied.Commit()
				proxy.DeliverHeld()
				e.ExpectRows("SELECT v FROM t FINAL", "second")
				e.ExpectRows("SELECT v FROM mv ORDER BY v", "first", "second")
				require.NotContains(e, readDefinition(e), windowSetting)
			}
		}
	})
}

func TestUpsertWithoutWindowBehindProxyWithoutSessions(t *testing.T) {
	t.Parallel()
	e := NewEnv(t, chtest.Start(t), "http")
	faults := faultproxy.New(t, e.DSN)
	dsn, err := url.Parse(faults.DSN)
	require.NoError(t, err)
	upstream := &url.URL{Scheme: "http", Host: dsn.Host}
	transport := &http.Transport{DisableKeepAlives: true}
	frontend := httptest.NewServer(&httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(upstream)
		params := r.Out.URL.Query()
		maps.DeleteFunc(params, func(name string, _ []string) bool { return strings.Contains(name, "session") })
		r.Out.URL.RawQuery = params.Encode()
	}})
	defer frontend.Close()
	dsn.Host = strings.TrimPrefix(frontend.URL, "http://")
	proxied := e.WithSink(e.OpenSink(dsn.String()))
	proxied.Load(newTable(chsink.Upsert{}), `[{"id":1}]`)
	faults.FailOnce("INSERT", faultproxy.Hold)
	requireError(t, tryLoad(proxied, newTable(chsink.Upsert{}), `[{"id":1}]`), chsink.ErrOutcomeUnknown, "HTTP sessions", windowSetting)
}

func TestFullRefreshAddsNoWindowToExistingTable(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v String) ENGINE = MergeTree ORDER BY id")
		table := newTable(nil)
		table.FullRefresh = true
		e.Load(table)
		e.Exec("INSERT INTO t VALUES (1, 'a')", "INSERT INTO t VALUES (1, 'a')")
		e.ExpectRows("SELECT count() FROM t", "2")
	})
}
