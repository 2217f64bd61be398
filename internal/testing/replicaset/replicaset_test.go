//go:build replicas

package replicaset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink/chtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(Main{M: m}) }

func createTable(c *Cluster) {
	if c.Setup == ReplicatedDatabase {
		c.Nodes[0].Run("CREATE TABLE t (id Int64) ENGINE = ReplicatedMergeTree ORDER BY id")
		return
	}
	for _, n := range c.Nodes {
		n.Run("CREATE TABLE t (id Int64) ENGINE = ReplicatedMergeTree('/tables/" + c.Database + "/{shard}', '{replica}') ORDER BY id")
	}
}

func waitForResult(t *testing.T, n *Node, sql, expected string) {
	t.Helper()
	require.NoError(t, retryUntilSuccess(func() error {
		if actual, err := n.Query(t.Context(), sql); actual != expected {
			return errors.Join(fmt.Errorf("%s returned %q, expected %q", sql, actual, expected), err)
		}
		return nil
	}))
}

const countQuery = "SELECT count() FROM t"

func TestHoldFetches(t *testing.T) {
	for _, setup := range Setups {
		t.Run(string(setup), func(t *testing.T) {
			t.Parallel()
			held, other := Start(t, setup), Start(t, setup)
			held.HoldFetches()
			for _, c := range []*Cluster{held, other} {
				createTable(c)
				c.Nodes[0].Run("INSERT INTO t VALUES (1)")
			}
			other.Sync()
			require.Equal(t, "1", other.Nodes[1].Run(countQuery))
			waitForResult(t, held.Nodes[1], "SELECT count() FROM system.replication_queue WHERE database = currentDatabase() AND last_exception LIKE '%holds back%'", "1")
			require.Equal(t, "0", held.Nodes[1].Run(countQuery))
			held.ReleaseFetches()
			held.Sync()
			for _, n := range held.Nodes {
				require.Equal(t, []string{"1", "0"}[n.Shard], n.Run(countQuery))
			}
		})
	}
}

func TestProcessFaults(t *testing.T) {
	t.Parallel()
	const activeQuery, readOnlyQuery = "SELECT active_replicas FROM system.replicas", "SELECT is_readonly FROM system.replicas"
	c := StartPrivate(t, ReplicatedDatabase, Config{})
	createTable(c)
	first, second := c.Nodes[0], c.Nodes[1]

	second.Kill()
	second.ExpireSession()
	require.Equal(t, "1", first.Run("INSERT INTO t VALUES (1)", activeQuery))
	second.Restart()
	c.Sync()
	require.Equal(t, "1", second.Run(countQuery))

	second.Pause()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := second.Query(ctx, "SELECT sleep(0.1)")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.Equal(t, "2", first.Run(activeQuery))
	second.Resume()

	second.HoldDDL()
	first.Run("CREATE TABLE held (id Int64) ENGINE = Memory SETTINGS distributed_ddl_task_timeout = 0")
	time.Sleep(300 * time.Millisecond)
	require.Equal(t, "0", second.Run("EXISTS TABLE held"))
	second.ReleaseDDL()
	waitForResult(t, second, "EXISTS TABLE held", "1")

	second.DisconnectZooKeeper()
	waitForResult(t, second, readOnlyQuery, "1")
	require.Equal(t, "1", first.Run("INSERT INTO t VALUES (2)", activeQuery))
	second.ReconnectZooKeeper()
	c.Sync()
	require.Equal(t, "2", second.Run(countQuery))
}

func TestPauseZooKeeperExpiresSessions(t *testing.T) {
	t.Parallel()
	c := StartPrivate(t, ReplicatedTables, Config{Replicas: 1, SessionTimeout: 5 * time.Second})
	createTable(c)
	c.PauseZooKeeper()
	waitForResult(t, c.Nodes[0], "SELECT is_readonly OR is_session_expired FROM system.replicas", "1")
	c.ResumeZooKeeper()
	c.Sync()
	require.Equal(t, "1", c.Nodes[0].Run("INSERT INTO t VALUES (1)", countQuery))
}

func TestPasswordAndGrants(t *testing.T) {
	t.Parallel()
	c := StartPrivate(t, ReplicatedDatabase, Config{Password: "a<b", Grants: map[string][]string{"reader": {"SELECT ON {database}.*"}}})
	createTable(c)
	require.Equal(t, "2", c.Nodes[0].Run("SELECT count() FROM clusterAllReplicas('"+firstShardCluster+"', system.one)"))
	_, err := c.Nodes[0].Query(t.Context(), "SELECT count() FROM clusterAllReplicas('"+c.Name+"', system.one)")
	require.ErrorContains(t, err, "Authentication failed")
	for _, n := range c.AsUser("reader").Nodes {
		require.Equal(t, "0", n.Run(countQuery))
		_, err := n.Query(t.Context(), "INSERT INTO t VALUES (1)")
		require.ErrorContains(t, err, "ACCESS_DENIED")
	}
}

const replicaQuery = "SELECT getMacro('replica')"

func TestBalancerPolicies(t *testing.T) {
	t.Parallel()
	c := Start(t, ReplicatedTables)
	first, second := c.Nodes[0].Run(replicaQuery), c.Nodes[1].Run(replicaQuery)
	openConnection := func(db *chtest.Database) (replica string) {
		options, err := clickhouse.ParseDSN(db.NativeDSN)
		require.NoError(t, err)
		conn := clickhouse.OpenDB(options)
		t.Cleanup(func() { _ = conn.Close() })
		require.NoError(t, conn.QueryRowContext(t.Context(), replicaQuery).Scan(&replica))
		return replica
	}
	for _, policy := range []Policy{RoundRobin, LeastConnections} {
		db := c.NewBalancer(policy, c.Nodes[:2]...)
		require.Equal(t, []string{first, second, first}, []string{openConnection(db), openConnection(db), openConnection(db)}, policy)
	}

	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	sendRequest := func(db *chtest.Database, tag string) string {
		target, err := url.Parse(db.HTTPDSN)
		require.NoError(t, err)
		target.Path = "/"
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, target.String(), strings.NewReader(replicaQuery))
		require.NoError(t, err)
		request.Header.Set(replicaTagHeader, tag)
		response, err := client.Do(request)
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return strings.TrimSpace(string(body))
	}
	for policy, expected := range map[Policy][]string{
		RoundRobin: {first, first, first}, SpreadRequests: {first, second, first}, StickyRequests: {first, first, second},
	} {
		db := c.NewBalancer(policy, c.Nodes[:2]...)
		require.Equal(t, expected, []string{sendRequest(db, "a"), sendRequest(db, "a"), sendRequest(db, "b")}, policy)
	}
}

func TestConnectExternal(t *testing.T) {
	t.Parallel()
	existing := Start(t, ShardedTables)
	var dsns []string
	for _, n := range existing.Nodes {
		dsns = append(dsns, n.NativeDSN, n.HTTPDSN)
	}
	_, err := connectExternal(existing.Name, strings.Join(dsns[:2], " "))
	require.ErrorContains(t, err, dsnsVariable+" has 1")
	_, err = connectExternal(existing.Name, strings.Join(dsns[1:], " "))
	require.ErrorContains(t, err, "a native DSN and then an HTTP DSN")

	servers, err := connectExternal(existing.Name, strings.Join(dsns, " "))
	require.NoError(t, err)
	require.Len(t, servers.CreateDatabase(t, ShardedTables).Nodes, len(existing.Nodes))
	c := servers.CreateDatabase(t, ReplicatedDatabase)
	createTable(c)
	c.Nodes[0].Run("INSERT INTO t VALUES (1)")
	c.Sync()
	require.Equal(t, "1", c.Nodes[1].Run(countQuery))
}

func TestVerifyLibraryRejectsOtherBuild(t *testing.T) {
	path := filepath.Join(t.TempDir(), "libchdb.so")
	require.NoError(t, os.WriteFile(path, []byte("another build"), 0o600))
	require.ErrorContains(t, verifyLibrary(path), "expected "+pinnedSHA256)
}
