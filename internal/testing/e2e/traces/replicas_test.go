//go:build replicas

package traces_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

const replicaTraceHeader = `-- The sink's requests over HTTP to two replicas. The DSN names replica 1. For Cloud, a proxy imitates the service.
-- A letter stands for a set of settings, and <read n> for a long query; both are listed at the end.
-- "new session" has a new session_id, which is also its X-ClickHouse-Replica-Tag. A stream's trace omits these requests.
-- "pinned" has such an id and tag, and session_check=1, so any other replica would refuse it.
-- Consecutive equal queries, or pairs of them, are shown once: a poll, or the test of a load balancer.

`

func TestTracesOnReplicas(t *testing.T) {
	for name, setup := range map[string]replicaset.Setup{"cloud": replicaset.Cloud, "replicated_database": replicaset.ReplicatedDatabase, "replicated_tables": replicaset.ReplicatedTables} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr, supportsExchange := newReplicaTracer(t, setup), setup.ReplicatesDDL()
			traceLoad := func(title string, mode chsink.Mode, partitionBy, rows string) {
				tr.traceScenario(title, func(e *Env) { e.Load(newUnmergedTable(mode, partitionBy), rows) })
			}
			partitionBy := "p"
			if !supportsExchange { // only a table without partitions can be replaced
				partitionBy = ""
			}
			traceLoad("Append, a new table", chsink.Append{}, partitionBy, formatRows("a", "1", "2"))
			traceLoad("Append Atomic", chsink.Append{Atomic: true}, partitionBy, formatRows("b", "3"))
			traceLoad("Replace", chsink.Replace{}, partitionBy, formatRows("c", "1", "2"))
			traceLoad("Merge, one partition", chsink.Merge{}, partitionBy, formatRows("d", "1"))
			if supportsExchange {
				traceLoad("Merge, two partitions", chsink.Merge{}, partitionBy, formatRows("e", "1", "2"))
			}
			tr.traceScenario("Cursor", func(e *Env) {
				highest, _, err := chsink.Cursor[int64](e.Context(), e.Sink, "t", "id")
				require.NoError(e, err)
				require.EqualValues(e, 21, highest)
			})
			if supportsExchange {
				tr.hasConcurrentRun = true
				inserted := make(chan struct{}, 1) // a block that Commit sends would race with its other statements
				tr.options = append(tr.options, chsink.WithFlushInterval(time.Millisecond),
					chsink.WithHooks(chsink.Hooks{Insert: func(chsink.InsertEvent) { inserted <- struct{}{} }}))
				tr.traceScenario("a new stream: its opening, a commit and its closing", func(e *Env) {
					stream, err := e.Sink.Stream(e.Context(), "s", newUnmergedTable(chsink.Append{}, partitionBy))
					require.NoError(e, err)
					require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(itemSchema, formatRows("f", "4"))))
					<-inserted
					_, err = stream.Commit(e.Context(), "1")
					require.NoError(e, err)
				})
			}
			tr.compareWithGolden(name)
		})
	}
}

func newReplicaTracer(t *testing.T, setup replicaset.Setup) *tracer {
	cluster := replicaset.Start(t, setup)
	tr := &tracer{Env: NewEnv(t, cluster.Nodes[0].Database, "http"), options: cluster.SinkOptions()}
	tr.hostsAreReplicas = true
	tr.text.WriteString(replicaTraceHeader)
	for _, r := range cluster.Nodes {
		tr.WaitUntil("a ZooKeeper session of one second, which the sink counts as connected", func() bool { return r.Run("SELECT zookeeperSessionUptime() > 0") == "1" })
		address, err := url.Parse(r.HTTPDSN)
		require.NoError(t, err)
		tr.hosts = append(tr.hosts, address.Host)
	}
	return tr
}
