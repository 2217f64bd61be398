package topology

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/transport"
)

// fakeCluster is a server whose system.clusters has these rows, and also every server that the rows name.
type fakeCluster transport.Rows

func (m fakeCluster) Do(context.Context, transport.Request) (transport.Rows, error) {
	return transport.Rows(m), nil
}
func (fakeCluster) Server() *transport.Server {
	return &transport.Server{Version: transport.Version{Year: 26, Month: 7}}
}
func (fakeCluster) Addr() string                                                      { return "host:9000" }
func (fakeCluster) Addrs() []string                                                   { return nil }
func (fakeCluster) PortName() string                                                  { return transport.NativePort }
func (m fakeCluster) Connect(context.Context, string, string) (transport.Conn, error) { return m, nil }

func openTopology(t *testing.T, cluster string, m fakeCluster) (*Topology, error) {
	return Open(t.Context(), m, transport.NewSession("run", transport.RetryLimits{}, nil).WithConn(m), "db", cluster)
}

func TestOpenSingleServer(t *testing.T) {
	single, err := openTopology(t, "", nil)
	require.NoError(t, err)
	require.Equal(t, single.Table("t"), single.LocalTable("t"))
	failure := errors.New("failed")
	require.Equal(t, failure, single.ForEachNode(func(Node) error { return failure }))
	require.NoError(t, single.EnsureDistributed(t.Context(), "t", Route{}, false))
	require.NoError(t, single.Entry.Sync(t.Context(), single.Table("t")))
}

func TestOpenSelectsNodesFromClusterMembers(t *testing.T) {
	member := func(shard, host, local string) []string { return []string{"c", shard, "1", host, "9000", "1", local} }
	shards, err := openTopology(t, "c", fakeCluster{member("1", "a", ""), member("2", "b", "b")})
	require.NoError(t, err)
	require.Equal(t, []any{2, 1, "1 1", "t_local"}, []any{len(shards.Nodes), shards.Entry.Index, shards.ShardWeights, shards.LocalTable("t").Name})
	require.EqualError(t, shards.Entry.WrapError(errors.New("failed")), "shard 2 (host:9000): failed")
	require.Equal(t, Unreplicated, shards.Replication)

	replicas, err := openTopology(t, "c", fakeCluster{member("1", "a", ""), member("1", "b", "b")})
	require.NoError(t, err)
	require.Equal(t, []any{ReplicatedTables, 1, 1}, []any{replicas.Replication, len(replicas.Nodes), replicas.Entry.replicaIndex})
	pinned, err := replicas.Pin(t.Context())
	require.NoError(t, err)
	require.Zero(t, pinned.Entry.replicaIndex, "all writers stage on the first replica")

	_, err = openTopology(t, "other", fakeCluster{member("1", "a", "a")})
	require.ErrorContains(t, err, `has no cluster "other"`)
	_, err = openTopology(t, "c", fakeCluster{{"c", "1"}})
	require.ErrorContains(t, err, "does not match the query")
}

func TestCheckLiveTableReplicatedInAtomicDatabase(t *testing.T) {
	single, err := openTopology(t, "", nil)
	require.NoError(t, err)
	live := ddl.Table{Exists: true, DatabaseEngine: "Atomic", Storage: ddl.ParseStorage("ReplicatedMergeTree('/tables/t', '{replica}') ORDER BY id")}
	require.NoError(t, single.CheckLiveTable(single.Entry, live, false))
	err = single.CheckLiveTable(single.Entry, live, true)
	require.ErrorIs(t, err, report.ErrSchemaMismatch)
	require.ErrorContains(t, err, "only one replica would swap")
}

func TestRouteBuildDDLOnlyIfDifferent(t *testing.T) {
	cluster := &Topology{Database: "db", Cluster: "c", ShardWeights: "1 2"}
	route, columns := cluster.NewRoute("t", "id"), ddl.Columns{{Name: "id", Type: chtype.Of(chtype.String), Codec: "CODEC(ZSTD)"}}
	table := ddl.Table{Name: cluster.Table("t")}
	require.Equal(t, "CREATE TABLE IF NOT EXISTS `db`.`t` (`id` String) ENGINE = Distributed('c', 'db', 't_local', id) COMMENT 'chsink 1: shard weights 1 2'",
		route.BuildDDL(table, columns)[0].SQL)
	table.Exists, table.Columns, table.Storage, table.Comment = true, columns, route.Storage, route.Comment
	require.Empty(t, route.BuildDDL(table, columns))
	require.Contains(t, route.WithWeights("1 1").BuildDDL(table, columns)[0].SQL, "CREATE OR REPLACE")
	require.ErrorIs(t, route.WithKey("rand()").CheckKey([]ddl.Table{table}), report.ErrConflict)
}

func TestComputeBlockRangesIgnoresMerges(t *testing.T) {
	parts := func(spans ...[3]int64) (listed []catalog.PartEntry) {
		for _, s := range spans {
			listed = append(listed, catalog.PartEntry{Partition: "all", FirstBlock: s[0], LastBlock: s[1], RowCount: s[2], Active: true})
		}
		return listed
	}
	own := parts([3]int64{0, 2, 30}, [3]int64{3, 3, 10})
	for name, c := range map[string]struct {
		other []catalog.PartEntry
		same  bool
	}{
		"equal":                  {own, true},
		"merged differently":     {parts([3]int64{0, 0, 10}, [3]int64{1, 3, 30}), true},
		"last part is missing":   {own[:1], false},
		"middle part is missing": {parts([3]int64{0, 0, 10}, [3]int64{2, 2, 10}, [3]int64{3, 3, 10}), false},
		"dropped part remains":   {append(parts([3]int64{4, 4, 1}), own...), false},
	} {
		require.Equal(t, c.same, slices.Equal(computeBlockRanges(own, c.other, true), computeBlockRanges(c.other, own, true)), name)
	}
}

func TestFindReplicatedCluster(t *testing.T) {
	shards := []catalog.ClusterMember{{Cluster: "shards", Shard: 1, LocalID: "a"}, {Cluster: "shards", Shard: 2}, {Cluster: "remote", Shard: 1}, {Cluster: "remote", Shard: 1}}
	require.Empty(t, findReplicatedCluster(shards))
	require.Equal(t, "main", findReplicatedCluster(append(shards, catalog.ClusterMember{Cluster: "main", Shard: 1}, catalog.ClusterMember{Cluster: "main", Shard: 1, LocalID: "a"})))
}

func TestOmitDisconnected(t *testing.T) {
	results := catalog.ReplicaRows{"a": {HasKeeper: true}, "b": {}}
	require.Equal(t, catalog.ReplicaRows{"a": {HasKeeper: true}}, Node{ReplicaID: "a"}.omitDisconnected(results))
	require.Equal(t, results, Node{ReplicaID: "b"}.omitDisconnected(results))
}
