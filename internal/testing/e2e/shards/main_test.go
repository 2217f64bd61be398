package shards_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var sharedCluster = sync.OnceValues(func() (*chtest.Cluster, error) {
	return chtest.NewCluster(context.Background(), 2, chtest.Config{XML: "<macros><ours>chtest</ours></macros>", Users: creatorXML + materializerXML})
})

// env is a test whose sink connects to the first shard.
type env struct {
	*Env
	cluster *chtest.Cluster
}

func runOnBothProtocols(t *testing.T, test func(e env), opts ...chsink.Option) {
	t.Helper()
	runOnProtocols(t, Protocols, test, opts)
}

func runOnOneProtocol(t *testing.T, test func(e env), opts ...chsink.Option) {
	t.Helper()
	runOnProtocols(t, SelectProtocols(t), test, opts)
}

func runOnProtocols(t *testing.T, protocols []string, test func(e env), opts []chsink.Option) {
	t.Helper()
	t.Parallel()
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(newClusterEnv(t, getSharedCluster(t), protocol, opts...))
		})
	}
}

// newNativeEnv returns an env on the native protocol, for a test that does not depend on the protocol.
func newNativeEnv(t *testing.T, opts ...chsink.Option) env {
	t.Helper()
	t.Parallel()
	return newClusterEnv(t, getSharedCluster(t), "native", opts...)
}

func getSharedCluster(t *testing.T) *chtest.Cluster {
	cluster, err := sharedCluster()
	require.NoError(t, err)
	return cluster
}

func startPrivateCluster(t *testing.T) *chtest.Cluster {
	cluster, err := chtest.NewCluster(t.Context(), 2, chtest.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })
	return cluster
}

// newClusterEnv returns an env with a new database, which exists on the first shard only.
func newClusterEnv(t *testing.T, cluster *chtest.Cluster, protocol string, opts ...chsink.Option) env {
	name := "db_" + strings.ToLower(rand.Text()[:8])
	_, err := cluster.Shards[0].Database("default").Query(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	return env{NewEnv(t, cluster.Shards[0].Database(name), protocol, append(opts, chsink.WithCluster(cluster.Name))...), cluster}
}

// onShard returns a copy of e whose Exec runs on the shard with the one-based number n.
func (e env) onShard(n int) *Env {
	other := *e.Env
	other.DB = e.cluster.Shards[n-1].Database(e.DB.Name)
	return &other
}

func (e env) execOnAllShards(statements ...string) {
	e.Helper()
	_, err := e.cluster.Shards[1].Database("default").Query(e.Context(), "CREATE DATABASE IF NOT EXISTS "+e.DB.Name)
	require.NoError(e, err)
	e.onShard(1).Exec(statements...)
	e.onShard(2).Exec(statements...)
}

func (e env) expectTables(names ...string) {
	e.Helper()
	e.onShard(1).ExpectTables(names...)
	e.onShard(2).ExpectTables(names...)
}

// expectColumns checks the Distributed table and the local table on both shards.
func (e env) expectColumns(columns ...string) {
	e.Helper()
	for _, shard := range []int{1, 2} {
		e.onShard(shard).ExpectColumns("t", columns...)
		e.onShard(shard).ExpectColumns("t_local", columns...)
	}
}

func (e env) expectShardingKey(table, key string) {
	e.Helper()
	for _, shard := range []int{1, 2} {
		e.onShard(shard).ExpectRows("SELECT engine_full FROM system.tables WHERE database = currentDatabase() AND name = '"+table+"'",
			fmt.Sprintf("Distributed('chtest', '%s', '%s_local', %s)", e.DB.Name, table, key))
	}
}

// formatShard returns a shard's name as it appears in error messages.
func (e env) formatShard(shard int) string {
	dsn, err := url.Parse(SelectDSN(e.onShard(shard).DB, e.Protocol))
	require.NoError(e, err)
	return fmt.Sprintf("shard %d (%s)", shard, dsn.Host)
}

var itemSchema = NewSchema(RequiredField("id", Int64), RequiredField("n", Int32))

func newTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: mode}
}

// formatRows returns JSON with the ids from 0 to count-1, each with the value n.
func formatRows(count, n int) string {
	objects := make([]string, count)
	for id := range objects {
		objects[id] = fmt.Sprintf(`{"id": %d, "n": %d}`, id, n)
	}
	return "[" + strings.Join(objects, ",") + "]"
}
