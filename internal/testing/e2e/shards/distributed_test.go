package shards_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// onProxiedShard returns an Env with a sink that connects to shard through a fault proxy.
func (e env) onProxiedShard(shard int, opts ...chsink.Option) (*Env, *faultproxy.Proxy) {
	proxy := faultproxy.New(e.T, SelectDSN(e.onShard(shard).DB, e.Protocol))
	return e.WithSink(e.OpenSink(proxy.DSN, append(opts, chsink.WithCluster("chtest"))...)), proxy
}

func TestAppendFailsOnNarrowerDistributedColumn(t *testing.T) {
	e := newNativeEnv(t)
	e.Declare(newTable(nil))
	e.Exec("ALTER TABLE t MODIFY COLUMN n Int8")
	require.NoError(e, e.Write(newTable(nil), formatRows(2, 1000)))
	_, err := e.Sink.Commit(e.Context())
	require.ErrorContains(e, err, "Int8")
	e.ExpectRows("SELECT count() FROM t", "0")
}

func TestEnsureSchemaToleratesConcurrentAddColumn(t *testing.T) {
	e := newNativeEnv(t)
	e.Load(newTable(nil))
	wider := newTable(nil)
	wider.Schema = NewSchema(RequiredField("id", Int64), RequiredField("n", Int32), NullableField("ours", String))
	writer, proxy := e.onProxiedShard(1)
	proxy.RunBefore("ADD COLUMN", func() { e.Exec("ALTER TABLE t_local ADD COLUMN theirs Nullable(String)") })
	writer.Load(wider, formatNumberedRows(10, `{"id": #, "n": 1, "ours": "a"}`))
	e.ExpectRows("SELECT count(ours) FROM t", "10")
}

func TestEnsureSchemaUnsupportedDistributedColumns(t *testing.T) {
	e := newNativeEnv(t)
	list := arrow.ListOf(Int32)
	e.RequireDeclareError(chsink.Table{Name: "t", Schema: NewSchema(RequiredField("a.x", list), RequiredField("a.y", list)), Layout: chsink.Layout{Settings: map[string]any{"share_nested_offsets": 0}}},
		chsink.ErrSchemaMismatch, "whatever share_nested_offsets says")
	e.ExpectTables()

	e.execOnAllShards("CREATE TABLE t_local (id Int64, n Int32, raw Int32 EPHEMERAL 0, twice Int64 MATERIALIZED 2 * raw) ENGINE = MergeTree ORDER BY id")
	raw := newTable(nil)
	raw.Schema = NewSchema(RequiredField("id", Int64), RequiredField("n", Int32), RequiredField("raw", Int32))
	e.RequireDeclareError(raw, chsink.ErrSchemaMismatch, "EPHEMERAL")
	e.Declare(newTable(nil))
	e.RequireDeclareError(raw, chsink.ErrSchemaMismatch, "EPHEMERAL")
}

func TestSnapshotRetriedCommitUsesOneTimestamp(t *testing.T) {
	e := newNativeEnv(t)
	e.execOnAllShards()
	writer, proxy := e.onProxiedShard(2)
	writer.Declare(newTable(chsink.Snapshot{}), formatRows(10, 1))
	proxy.FailOnce("the run has the key", faultproxy.ReplyWithCode(497))
	_, err := writer.Sink.Commit(e.Context())
	require.ErrorContains(e, err, "497")
	writer.Commit()
	e.ExpectRows("SELECT count(), uniqExact(valid_from) FROM t", "10|1")
}

// creatorXML defines a user with the grants that docs/grants.md lists for creating a table and appending to it.
var creatorXML = "<creator><password>pw</password><profile>default</profile><grants><query>GRANT " + strings.Join([]string{
	"SELECT, INSERT, CREATE TABLE, ALTER TABLE ON default.*", "TABLE ENGINE ON MergeTree",
	"SELECT ON system.clusters", "TABLE ENGINE ON Distributed", "READ ON REMOTE",
}, "</query><query>GRANT ") + "</query></grants></creator>"

func TestAppendWithDocumentedGrants(t *testing.T) {
	runOnBothProtocols(t, func(e env) {
		dsn, err := url.Parse(e.DSN)
		require.NoError(e, err)
		dsn.User, dsn.Path = url.UserPassword("creator", "pw"), ""
		e.WithSink(e.OpenSink(dsn.String(), chsink.WithCluster("chtest"))).Load(chsink.Table{Name: e.DB.Name, Schema: itemSchema}, formatRows(10, 1))
		e.ExpectRows("SELECT count() FROM default."+e.DB.Name, "10")
	})
}
