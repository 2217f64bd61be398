package connect_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func newHTTPEnv(t *testing.T) *Env {
	t.Parallel()
	return NewEnv(t, chtest.Start(t), "http")
}

// startReverseProxy returns the DSN of a proxy that calls handle for each request. server forwards a request to ClickHouse.
func startReverseProxy(e *Env, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	upstream := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: parseDSN(e).Host})
	upstream.Transport = &http.Transport{DisableKeepAlives: true}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		handle(w, r, upstream)
	}))
	e.Cleanup(proxy.Close)
	return replaceDSNHosts(e, proxy.Listener.Addr().String())
}

func TestOpenFailsIfProxyStripsParameters(t *testing.T) {
	e := newHTTPEnv(t)
	for _, stripped := range []string{"insert_deduplication_token", "query_id"} {
		err := requireOpenError(e, startReverseProxy(e, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			params := r.URL.Query()
			params.Del(stripped)
			r.URL.RawQuery = params.Encode()
			server.ServeHTTP(w, r)
		}))
		require.ErrorIs(e, err, chsink.ErrUnsupportedServer)
		require.ErrorContains(e, err, "proxy")
	}
}

func TestOpenProxyPrefixNeedsHTTPPath(t *testing.T) {
	e := newHTTPEnv(t)
	dsn := startReverseProxy(e, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		http.StripPrefix("/ch", server).ServeHTTP(w, r)
	})
	require.ErrorContains(e, requireOpenError(e, strings.Replace(dsn, e.DB.Name, "ch/", 1)), "http_path")
	requireRoundTrip(e, e.OpenSink(WithParams(dsn, "http_path=/ch/")), "x")
}

// The proxy forges the response to one request of a merge, and to every later request.
func TestCommitFailsOnForgedResponse(t *testing.T) {
	SkipUnlessLong(t)
	forgeries := map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"empty": func(http.ResponseWriter, *http.Request, http.Handler) {},
		"a page": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = io.WriteString(w, "<html>Sign in</html>")
		},
		"no body": func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			server.ServeHTTP(bodyReplacingWriter{w, ""}, r)
		},
		"a huge length": func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			server.ServeHTTP(bodyReplacingWriter{w, "\x01\x01\xff\xff\xff\xff\xff\xff\xff\x7f"}, r)
		},
	}
	t.Parallel()
	for name, forge := range forgeries {
		t.Run(name, func(t *testing.T) {
			e := newHTTPEnv(t)
			merge := chsink.Table{Name: "t", Schema: textTable.Schema, PrimaryKey: []string{"v"}, Mode: chsink.Merge{}}
			e.Load(merge, `[{"v":"old"}]`)
			var forwardCount atomic.Int64
			dsn := startReverseProxy(e, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if forwardCount.Add(-1) >= 0 {
					server.ServeHTTP(w, r)
				} else {
					forge(w, r, server)
				}
			})
			require.Regexp(e, "not .*ClickHouse|rows that ClickHouse sent", requireOpenError(e, dsn))
			for steps := int64(1); ; steps += 3 {
				forwardCount.Store(steps)
				sink := e.OpenSink(dsn, chsink.WithRetry(0, 0), chsink.WithLease(time.Hour))
				err := sink.EnsureSchema(e.Context(), merge)
				if err == nil {
					require.NoError(e, e.WithSink(sink).Write(merge, `[{"v":"new"}]`))
					_, err = sink.Commit(e.Context())
				}
				forwardCount.Store(100)
				require.NoError(e, sink.Close())
				if err == nil {
					break
				}
			}
			e.ExpectRows("SELECT v FROM t ORDER BY v", "new", "old")
		})
	}
}

// bodyReplacingWriter replaces the response body, and keeps the server's headers.
type bodyReplacingWriter struct {
	http.ResponseWriter
	body string
}

func (w bodyReplacingWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.ResponseWriter, w.body)
	return len(p), err
}
