//go:build replicas

package replicated_test

import (
	"context"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"uuid"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func parseHost(e env, dsn string) string {
	parsed, err := url.Parse(dsn)
	require.NoError(e, err)
	return parsed.Host
}

// addHost returns dsn with a replica's address appended to its hosts.
func (e env) addHost(dsn string, replica int) string {
	return strings.Replace(dsn, parseHost(e, dsn), parseHost(e, dsn)+","+parseHost(e, SelectDSN(e.Nodes[replica].Database, e.Protocol)), 1)
}

const insertSuffix = "FORMAT Native"

// crashAfterInsert makes the first replica store a block, lose the reply, and go down before the next request.
func (e env) crashAfterInsert(proxy *faultproxy.Proxy) {
	var inserted atomic.Bool
	stop := sync.OnceFunc(func() { e.stopReplica(0) })
	proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
		if inserted.Load() {
			stop()
		} else if step.IsInsert() {
			inserted.Store(true)
			return faultproxy.LoseReply
		}
		return faultproxy.None
	})
}

func TestWriteFailsOverWithSameToken(t *testing.T) {
	runOnPrivateServers(t, everySetup, func(e env) {
		e.Load(newTable(nil))
		e.Sync()
		proxy := faultproxy.New(e, SelectDSN(e.Nodes[0].Database, e.Protocol))
		e.crashAfterInsert(proxy)
		multiHost := e.withDSN(e.addHost(proxy.DSN, 1))
		multiHost.Declare(newTable(nil), formatRows(1, 0, 1))
		require.NoError(e, multiHost.Sink.Flush(e.Context()))
		multiHost.Load(newTable(nil), formatRows(1, 2))
		e.onReplica(1).Load(newTable(nil), formatRows(1, 3)) // a run that starts with a replica down
		e.Nodes[0].Restart()
		e.expectOnAllReplicas(rowsQuery, "0|1", "1|1", "2|1", "3|1")
	})
}

func TestWriteFailsOverFromReadOnlyReplica(t *testing.T) {
	runOnPrivateServers(t, oneShardSetups, func(e env) {
		e.Load(newTable(nil))
		e.Sync()
		e.Nodes[0].DisconnectZooKeeper()
		e.withDSN(e.addHost(SelectDSN(e.Nodes[0].Database, e.Protocol), 1)).Load(newTable(nil), formatRows(1, 0))
		e.Nodes[0].ReconnectZooKeeper()
		e.expectOnAllReplicas(rowsQuery, "0|1")
	})
}

func TestWriteDoesNotFailOverToOtherShard(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ShardedTables}, func(e env) {
		e.Load(newTable(nil))
		proxy := faultproxy.New(e, SelectDSN(e.Nodes[0].Database, e.Protocol))
		proxy.FailAlways(insertSuffix, faultproxy.ReplyWithCode(667))
		local, withoutCluster := newTable(nil), e.WithSink(e.OpenSink(e.addHost(proxy.DSN, 2), chsink.WithRetry(500*time.Millisecond, 50*time.Millisecond)))
		local.Name = "t_local"
		withoutCluster.Declare(local, formatRows(1, 0))
		_, err := withoutCluster.Sink.Commit(e.Context())
		require.ErrorContains(e, err, "667")
		e.expectOnAllReplicas(rowsQuery)
	})
}

func TestWriteRetriesOnReplicaWithoutTableOrColumn(t *testing.T) {
	runOnSetups(t, ddlReplicatingSetups, func(e env) {
		e.onReplica(0).Load(newTable(nil))
		proxied, proxy := e.onProxiedReplica(0)
		proxy.FailOnce(insertSuffix, faultproxy.ReplyWithCode(60))
		proxy.FailOnce(insertSuffix, faultproxy.ReplyWithCode(16))
		for _, code := range []int{341, 517, 529, 571, 667} {
			proxy.FailOnce("ADD COLUMN", faultproxy.ReplyWithCode(code))
		}
		wider := newTable(nil)
		wider.Schema = NewSchema(append(itemSchema.Fields(), NullableField("note", String))...)
		proxied.Load(wider, formatRows(1, 0))
		e.expectOnAllReplicas(rowsQuery, "0|1")
	})
}

func TestWriteDoesNotResendBlockWithEvictedToken(t *testing.T) {
	for name, c := range map[string]struct {
		setups           []replicaset.Setup
		config           replicaset.Config
		concurrentChange func(env)
		expectedMessage  string
	}{
		"token expired":      {[]replicaset.Setup{replicaset.ReplicatedDatabase}, shortTokenTTL, func(env) { time.Sleep(time.Second) }, "keeps a token for 1s"},
		"concurrent Merge":   {oneShardSetups, replicaset.Config{}, func(e env) { e.onReplica(1).Load(newSingleWriterMerge(), formatRows(2, 0)) }, "may have been replaced meanwhile"},
		"concurrent Replace": {ddlReplicatingSetups, replicaset.Config{}, func(e env) { e.onReplica(1).Load(newTable(chsink.Replace{}), formatRows(2, 0, 1)) }, "was swapped"},
	} {
		t.Run(name, func(t *testing.T) {
			runWithConfig(t, c.setups, c.config, func(e env) {
				e.Load(newTable(nil), formatRows(1, 0))
				e.Sync()
				concurrentChange := sync.OnceFunc(func() { c.concurrentChange(e) })
				proxied, proxy := e.onProxiedReplica(0, chsink.WithHooks(chsink.Hooks{Retry: func(chsink.RetryEvent) { concurrentChange() }}))
				proxied.Declare(newTable(nil), formatRows(1, 1))
				proxy.FailOnce(insertSuffix, faultproxy.LoseReply)
				_, err := proxied.Sink.Commit(e.Context())
				require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
				require.ErrorContains(e, err, c.expectedMessage)
				e.expectOnAllReplicas("SELECT count() FROM t", "2")
			})
		})
	}
}

func TestEnsureSchemaCreatesTablesOnNewReplica(t *testing.T) {
	runOnPrivateServers(t, []replicaset.Setup{replicaset.ReplicatedTables}, func(e env) {
		e.stopReplica(1)
		require.ErrorContains(e, e.onReplica(0).Sink.EnsureSchema(e.Context(), newTable(nil)), "is not created while a replica that may have it does not answer")
		e.Nodes[1].Restart()
		e.Load(newTable(nil), formatRows(1, 0))
		e.Sync()
		e.Nodes[0].Run("DROP TABLE t SYNC")
		e.onReplica(0).Load(newTable(chsink.Append{Atomic: true}), formatRows(1, 1))
		e.expectOnAllReplicas(rowsQuery, "0|1", "1|1")

		e.stopReplica(0)
		require.ErrorContains(e, e.onReplica(1).Sink.EnsureSchema(e.Context(), newTable(chsink.Merge{})), "the shard's first replica")
	})
}

func TestOpenRetriesIdleCloudService(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.Cloud}, func(e env) {
		options, err := clickhouse.ParseDSN(e.DSN)
		require.NoError(e, err)
		address, dials := options.Addr[0], new(atomic.Int64)
		options.Compression = &clickhouse.Compression{Method: clickhouse.CompressionNone}
		options.DialContext = func(ctx context.Context, _ string) (net.Conn, error) { // dials loopback for every address
			if dials.Add(1) <= 3 {
				return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
			}
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
		_, err = chsink.OpenOptions(e.Context(), options)
		require.Error(e, err, "a host outside clickhouse.cloud must not be retried")
		options.Addr = []string{"service.clickhouse.cloud:1"}
		sink, err := chsink.OpenOptions(e.Context(), options)
		require.NoError(e, err)
		require.NoError(e, sink.Close())
	})
}

func TestWriteDetectsExternalExchangeInAtomicDatabase(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ReplicatedTables}, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0))
		e.Sync()
		concurrentChange := sync.OnceFunc(func() { // as dbt does ON CLUSTER
			id := uuid.New().String()
			for _, r := range e.Nodes {
				r.Run("CREATE TABLE other UUID '" + id + "' (id Int64, v Int64) ENGINE = ReplicatedMergeTree ORDER BY id")
			}
			e.Nodes[0].Run("INSERT INTO other (id, v) SELECT id, v FROM t")
			for _, r := range e.Nodes {
				r.Run("EXCHANGE TABLES other AND t")
			}
		})
		proxied, proxy := e.onProxiedReplica(0, chsink.WithHooks(chsink.Hooks{Retry: func(chsink.RetryEvent) { concurrentChange() }}))
		proxied.Declare(newTable(nil), formatRows(1, 1))
		proxy.FailOnce(insertSuffix, faultproxy.LoseReply)
		_, err := proxied.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		e.expectOnAllReplicas(rowsQuery, "0|1", "1|1")
	})
}
