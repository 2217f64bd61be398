package shards_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestWithClusterFromServerOutsideCluster(t *testing.T) {
	e := newNativeEnv(t)
	var replicas []any
	for _, shard := range []int{1, 2} {
		dsn, err := url.Parse(e.onShard(shard).DB.NativeDSN)
		require.NoError(e, err)
		replicas = append(replicas, fmt.Sprintf("<replica><host>%s</host><port>%s</port></replica>", dsn.Hostname(), dsn.Port()))
	}
	external, err := chtest.NewServer(e.Context(), chtest.Config{XML: fmt.Sprintf(`<remote_servers><mirrored><shard>%[1]s%[2]s</shard></mirrored>
		<chtest><shard>%[1]s</shard><shard>%[2]s</shard></chtest><twice><shard>%[1]s</shard><shard>%[1]s</shard></twice></remote_servers>`, replicas...)})
	require.NoError(e, err)
	defer func() { require.NoError(e, external.Close()) }()
	db := external.Database(e.DB.Name)

	mirrored := e.WithSink(e.OpenSink(db.NativeDSN, chsink.WithCluster("mirrored")))
	for _, protocol := range Protocols {
		e.WithSink(e.OpenSink(SelectDSN(db, protocol), chsink.WithCluster("chtest"))).Load(newTable(chsink.Merge{}), formatRows(10, 1))
		e.ExpectRows("SELECT count() FROM t", "10")
	}
	e.execOnAllShards("DROP TABLE t")
	mirrored.RequireDeclareError(newTable(nil), chsink.ErrSchemaMismatch, "must exist with a Replicated engine, and it is MergeTree")
	mirrored.RequireDeclareError(newTable(chsink.Merge{}), chsink.ErrSchemaMismatch, "must exist with a Replicated engine, and it is MergeTree")
	_, err = chsink.Open(e.Context(), db.NativeDSN, chsink.WithCluster("twice"))
	require.ErrorContains(e, err, "twice, and a server can hold only one shard")
}

// rewritingTransport edits the sink's queries of the system tables.
type rewritingTransport struct {
	http.RoundTripper
	edits *strings.Replacer
}

func (p rewritingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !r.URL.Query().Has("query") {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		sql := p.edits.Replace(string(body))
		r = r.Clone(r.Context())
		r.Body, r.GetBody, r.ContentLength = io.NopCloser(strings.NewReader(sql)), nil, int64(len(sql))
	}
	return p.RoundTripper.RoundTrip(r)
}

func (e env) newRewritingOptions(edits ...string) *clickhouse.Options {
	options, err := clickhouse.ParseDSN(e.DB.HTTPDSN)
	require.NoError(e, err)
	options.TransportFunc = func(pool *http.Transport) (http.RoundTripper, error) {
		return rewritingTransport{pool, strings.NewReplacer(edits...)}, nil
	}
	return options
}

func TestOpenFailsOnDuplicateShardServer(t *testing.T) {
	e := newNativeEnv(t)
	_, err := chsink.OpenOptions(e.Context(), e.newRewritingOptions("if(is_local,", "if(1,"), chsink.WithCluster("chtest"))
	require.ErrorContains(e, err, "a server can hold only one shard")
}

func TestEnsureSchemaDetectsDatabaseEngineChange(t *testing.T) {
	e := newNativeEnv(t)
	sink, err := chsink.OpenOptions(e.Context(), e.newRewritingOptions("SELECT 'database', engine", "SELECT 'database', 'Replicated'"))
	require.NoError(e, err)
	defer func() { require.NoError(e, sink.Close()) }()
	e.WithSink(sink).RequireDeclareError(newTable(nil), chsink.ErrConflict, "abort and run it again")
	require.NoError(e, sink.Abort(e.Context()))
	plan, err := sink.Plan(e.Context(), newTable(nil))
	require.NoError(e, err)
	require.Contains(e, fmt.Sprint(plan), "ENGINE = ReplicatedMergeTree")
}
