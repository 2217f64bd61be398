//go:build replicas

// Package replicated_test tests the sink on real replicas.
package replicated_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

var (
	seed   = flag.Uint64("seed", 1, "random seed for the model test, the protocols, the sampled set-ups and the sampled faults")
	rounds = flag.Int("rounds", 0, "runs of each mode in the model test, for each set-up and protocol; every 4 rounds pair each mode with each fault")
	soak   = flag.Bool("soak", false, "run each test on all of its set-ups, and fail every step of each scenario")
)

func TestMain(m *testing.M) {
	if job := os.Getenv(loaderVariable); job != "" {
		fmt.Println(runLoader(job))
		os.Exit(1)
	}
	_ = flag.Set("test.parallel", "4") // the tests often wait for a replica; -parallel overrides this default
	goleak.VerifyTestMain(replicaset.Main{M: m})
}

var (
	ddlReplicatingSetups = []replicaset.Setup{replicaset.Cloud, replicaset.ReplicatedDatabase}
	atomicDatabaseSetups = []replicaset.Setup{replicaset.ReplicatedTables, replicaset.ShardedTables}
	oneShardSetups       = []replicaset.Setup{replicaset.Cloud, replicaset.ReplicatedDatabase, replicaset.ReplicatedTables}
	everySetup           = slices.Concat(ddlReplicatingSetups, atomicDatabaseSetups)
)

// env is a test whose sink connects through a load balancer, and whose Exec runs on the first replica.
type env struct {
	*Env
	*replicaset.Cluster
}

// Name is the test's name, which the cluster's field would hide.
func (e env) Name() string { return e.Env.Name() }

// runOnSetups runs test on the shared servers, in each of setups, because most safeguards apply to only some replication modes.
func runOnSetups(t *testing.T, setups []replicaset.Setup, test func(e env), opts ...chsink.Option) {
	t.Helper()
	forEachSetup(t, setups, func(t *testing.T, setup replicaset.Setup, protocol string) {
		test(newEnv(t, replicaset.Start(t, setup), protocol, opts...))
	})
}

// runOnPrivateServers is runOnSetups for a test that injects faults into a server.
func runOnPrivateServers(t *testing.T, setups []replicaset.Setup, test func(e env)) {
	t.Helper()
	runWithConfig(t, setups, replicaset.Config{}, test)
}

func runWithConfig(t *testing.T, setups []replicaset.Setup, config replicaset.Config, test func(e env)) {
	t.Helper()
	forEachSetup(t, setups, func(t *testing.T, setup replicaset.Setup, protocol string) {
		test(newEnv(t, replicaset.StartPrivate(t, setup, config), protocol))
	})
}

// forEachSetup runs test in parallel for setups, with alternating protocols. Cloud and a Replicated database share most of their code
// and take the most time, so a test that lists both runs on one of them unless -soak is set.
func forEachSetup(t *testing.T, setups []replicaset.Setup, test func(t *testing.T, setup replicaset.Setup, protocol string)) {
	t.Helper()
	t.Parallel()
	selector := int(crc32.ChecksumIEEE([]byte(t.Name()))>>1) + int(*seed)
	hasBoth := slices.Contains(setups, replicaset.Cloud) && slices.Contains(setups, replicaset.ReplicatedDatabase)
	for i, setup := range setups {
		if hasBoth && !*soak && setup == ddlReplicatingSetups[selector/2%2] {
			continue
		}
		protocol := Protocols[(i+selector)%len(Protocols)]
		t.Run(string(setup)+"/"+protocol, func(t *testing.T) {
			t.Parallel()
			test(t, setup, protocol)
		})
	}
}

func newEnv(t *testing.T, c *replicaset.Cluster, protocol string, opts ...chsink.Option) env {
	t.Helper()
	e := env{Cluster: c}
	e.Env = NewEnv(t, c.NewBalancer(replicaset.StickyRequests), protocol, e.withDefaultOptions(opts)...)
	e.DB = c.Nodes[0].Database
	return e
}

func (e env) withDefaultOptions(opts []chsink.Option) []chsink.Option {
	return append(e.SinkOptions(chsink.WithRetry(time.Minute, 100*time.Millisecond)), opts...)
}

// withDSN returns a copy of e with a new sink on dsn.
func (e env) withDSN(dsn string, opts ...chsink.Option) env {
	e.Helper()
	e.Env = e.WithSink(e.OpenSink(dsn, e.withDefaultOptions(opts)...))
	return e
}

// onReplica returns a copy of e with a new sink that connects directly to a replica.
func (e env) onReplica(replica int, opts ...chsink.Option) env {
	e.Helper()
	return e.withDSN(SelectDSN(e.Nodes[replica].Database, e.Protocol), opts...)
}

// onProxiedReplica is onReplica with a fault proxy between the sink and the replica.
func (e env) onProxiedReplica(replica int, opts ...chsink.Option) (env, *faultproxy.Proxy) {
	e.Helper()
	proxy := faultproxy.New(e, SelectDSN(e.Nodes[replica].Database, e.Protocol))
	return e.withDSN(proxy.DSN, opts...), proxy
}

func (e env) countShards() int { return e.Nodes[len(e.Nodes)-1].Shard + 1 }

// localTableName returns the name of the table that stores the rows of the table name on a replica.
func (e env) localTableName(name string) string {
	return name + map[bool]string{true: "_local"}[e.countShards() > 1]
}

// lagDuration is longer than a run takes to read a table, so a run that does not sync its replica misses the lagging changes.
const lagDuration = time.Second

// addLag makes every new part reach the other replica late.
func (e env) addLag() { e.DelayFetches(lagDuration) }

// expectOnAllReplicas syncs all replicas, and checks the rows that sql returns on each.
func (e env) expectOnAllReplicas(sql string, rows ...string) {
	e.Helper()
	e.Sync()
	for i, r := range e.Nodes {
		require.Equal(e, strings.Join(rows, "\n"), strings.ReplaceAll(r.Run(sql+" FORMAT TSVRaw"), "\t", "|"), "replica %d: %s", i, sql)
	}
}

const (
	rowsQuery       = "SELECT id, v FROM t ORDER BY ALL"
	tempTablesQuery = "SELECT name FROM system.tables WHERE database = currentDatabase() AND match(name, '^__chsink_(owner|stage|lock)')"
)

var itemSchema = NewSchema(RequiredField("id", Int64), RequiredField("v", Int64))

func newTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: mode, Layout: chsink.Layout{ShardBy: "id"}}
}

// newSingleWriterMerge returns a table whose commit is one REPLACE PARTITION, on every set-up.
func newSingleWriterMerge() chsink.Table {
	t := newTable(chsink.Merge{})
	t.SingleWriter = true
	return t
}

// newPartitionedTable returns a table with ten ids in each partition.
func newPartitionedTable(mode chsink.Mode) chsink.Table {
	t := newTable(mode)
	t.Layout.PartitionBy = "intDiv(id, 10)"
	return t
}

// formatRows returns JSON with a row of value v for each of ids.
func formatRows(v int, ids ...int) string {
	objects := make([]string, len(ids))
	for i, id := range ids {
		objects[i] = fmt.Sprintf(`{"id":%d,"v":%d}`, id, v)
	}
	return "[" + strings.Join(objects, ",") + "]"
}

// listCandidates returns the non-empty stages on a replica that have no sequence column.
func (e env) listCandidates(replica int) []string {
	return strings.Fields(e.Nodes[replica].Run("SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_stage') AND total_rows > 0 AND position(create_table_query, '__chsink_sequence') = 0"))
}
