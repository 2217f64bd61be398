package shards_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// portIdentityConn identifies the embedded servers by port, because they have no serverUUID().
type portIdentityConn struct{ transport.Conn }

func (c portIdentityConn) Do(ctx context.Context, r transport.Request) (transport.Rows, error) {
	r.SQL = strings.ReplaceAll(r.SQL, "serverUUID()", "getServerPort('tcp_port')")
	return c.Conn.Do(ctx, r)
}

func TestClusterQueriesReportEachServer(t *testing.T) {
	e := newNativeEnv(t)
	e.execOnAllShards()
	e.onShard(2).Exec("CREATE TABLE t ENGINE = MergeTree ORDER BY tuple() AS SELECT 1 AS x")
	name, second := sqltext.TableName{Database: e.DB.Name, Name: "t"}, e.onShard(2).Exec("SELECT getServerPort('tcp_port')")
	for _, queriedShard := range []int{1, 2} {
		options, err := transport.ParseDSN(e.onShard(queriedShard).DB.NativeDSN)
		require.NoError(e, err)
		config, err := transport.NewConfig(options)
		require.NoError(e, err)
		client, err := transport.NewClient(config)
		require.NoError(e, err)
		e.Cleanup(client.Close)
		s := transport.NewSession(e.DB.Name, transport.RetryLimits{}, nil)
		conn, err := client.PickHost(e.Context(), s.NewQueryID())
		require.NoError(e, err)
		s.Conn = portIdentityConn{conn}

		queryCluster := func(ctx context.Context, query string) (catalog.ReplicaRows, error) {
			return catalog.QueryCluster(ctx, s, e.cluster.Name, query)
		}
		busy, err := catalog.ReadStatementActivity(e.Context(), queryCluster, catalog.StatementRef{QueryID: "none", Sources: name})
		require.NoError(e, err)
		copies, err := catalog.ReadReplicaStates(e.Context(), queryCluster, name)
		require.NoError(e, err)
		require.Len(e, busy, 2)
		require.Len(e, copies, 2)
		for id, isBusy := range busy {
			hasTable := id == second
			require.Equal(e, []bool{hasTable, hasTable, hasTable}, []bool{isBusy, copies[id].UUID != "", len(copies[id].Parts) == 1}, "query on shard %d, server %s", queriedShard, id)
		}
		_, err = catalog.ListReplicaWrites(e.Context(), queryCluster)
		require.NoError(e, err)
	}
}
