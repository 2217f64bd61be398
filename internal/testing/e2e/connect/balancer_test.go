package connect_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// A load balancer with a short idle timeout needs more progress headers, and a proxy with a small header buffer needs none.
func TestOpenDSNOverridesProgressSettings(t *testing.T) {
	e := newHTTPEnv(t)
	for name, value := range map[string]string{"http_headers_progress_interval_ms": "5000", "send_progress_in_http_headers": "0"} {
		dsn := startReverseProxy(e, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			assert.Equal(e, value, r.URL.Query().Get(name), name)
			server.ServeHTTP(w, r)
		})
		e.WithSink(e.OpenSink(WithParams(dsn, name+"="+value))).Load(textTable, `[{"v":"x"}]`)
	}
}

// A slow insert sends no data, so the load balancer closes its connection. The view slows down only the first attempt.
func TestLoadSlowInsertExceedsIdleTimeout(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64))}
		e.Load(table)
		e.Exec("CREATE TABLE done (id Int64) ORDER BY id SETTINGS non_replicated_deduplication_window = 100")
		e.Exec("CREATE MATERIALIZED VIEW seen TO done AS " +
			"SELECT id FROM t WHERE id NOT IN (SELECT 100 + number + sleepEachRow(0.1) FROM numbers(40) WHERE number < (SELECT 40 - 40 * count() FROM done))")
		balancer := startIdleTimeoutProxy(e, 2*time.Second, false)
		proxiedEnv := e.WithSink(e.OpenSink(WithParams(balancer.dsn, "read_timeout=2s&max_block_size=1"), chsink.WithRetry(500*time.Millisecond, 100*time.Millisecond)))
		proxiedEnv.Load(table, `[{"id":1}]`)
		e.ExpectRows("SELECT (SELECT count() FROM t), (SELECT count() FROM done)", "1|1")
	})
}
