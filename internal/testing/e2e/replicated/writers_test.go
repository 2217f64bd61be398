//go:build replicas

package replicated_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/e2e/model"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

var sharedCommitCount = flag.Int("commits", 4, "commits for each set-up in the randomized test with another client")

func newPerPartitionTable(mode chsink.Mode) chsink.Table {
	t := newPartitionedTable(mode)
	t.AllowPerPartitionCommit = true
	return t
}

// expireRuns marks every run as dead, as the end of its lease would.
func (e env) expireRuns() {
	for _, n := range e.Nodes {
		if n.Replica > 0 {
			continue
		}
		for marker := range strings.FieldsSeq(n.Run("SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '__chsink_owner')")) {
			n.Run("ALTER TABLE " + marker + " RENAME COLUMN IF EXISTS alive TO swept")
		}
	}
}

// expireFences drops the constraints of t, which has the effect of their deadline.
func (e env) expireFences() {
	for _, name := range regexp.MustCompile(`__chsink_fence_\w+`).FindAllString(e.Exec("SHOW CREATE TABLE t"), -1) {
		e.Exec("ALTER TABLE t DROP CONSTRAINT " + name)
	}
}

func TestCommitsBesideOtherClientEqualSerialOrder(t *testing.T) {
	runOnSetups(t, replicaset.Setups, func(e env) {
		e = e.onReplica(0)
		e.DSN = SelectDSN(e.Nodes[0].Database, e.Protocol)
		random := rand.New(rand.NewPCG(*seed, 0))
		runOn := func(n *replicaset.Node, sql string) error { _, err := n.Query(e.Context(), sql); return err }
		table := model.SharedTable{
			Env: e.Env, Options: e.SinkOptions(), LocalName: e.localTableName("t"), IsSharded: e.countShards() > 1, ExpireRuns: e.expireRuns, Sync: e.Sync,
			Insert: func(sql string) error {
				return runOn(e.Nodes[random.IntN(len(e.Nodes))], strings.Replace(sql, "(id, v)", "(id, v) SETTINGS distributed_foreground_insert = 1", 1))
			},
			RunOnShards: func(sql string) (err error) {
				for _, n := range e.Nodes {
					if n.Replica == 0 {
						err = errors.Join(err, runOn(n, sql))
					}
				}
				return err
			},
		}
		e.Logf("%+v", table.Verify(*seed*100+uint64(len(e.Setup)), *sharedCommitCount))
	})
}

func TestMergeKeepsInsertOnOtherReplica(t *testing.T) {
	runOnSetups(t, ddlReplicatingSetups, func(e env) {
		e.Load(newPartitionedTable(nil), formatRows(1, 0, 10))
		e.Sync()
		e.addLag()
		proxied, proxy := e.onProxiedReplica(0)
		proxy.RunBefore("AND `"+e.Database+"`.`t`", func() { e.Nodes[1].Run("INSERT INTO t VALUES (1, 9), (20, 9)") })
		require.Empty(e, proxied.Load(newPartitionedTable(chsink.Merge{}), formatRows(2, 0)).Warnings)
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|9", "10|1", "20|9")
		e.expectOnAllReplicas(tempTablesQuery)
	})
}

const constraintQuery = "SELECT name FROM system.tables WHERE database = currentDatabase() AND position(create_table_query, 'CONSTRAINT')"

func TestMergeFencesInsertsIntoReplacedPartition(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ReplicatedTables}, func(e env) {
		e.Load(newPartitionedTable(nil), formatRows(1, 0, 10))
		proxied, proxy := e.onProxiedReplica(0)
		retried, appended := make(chan struct{}, 1), make(chan error, 1)
		appender := e.onReplica(1, chsink.WithHooks(chsink.Hooks{Retry: func(chsink.RetryEvent) {
			select {
			case retried <- struct{}{}:
			default:
			}
		}}))
		appender.Declare(newPartitionedTable(nil))
		proxy.RunBefore("`t` REPLACE", func() {
			_, err := e.Nodes[1].Query(e.Context(), "INSERT INTO t VALUES (1, 9)")
			assert.ErrorContains(e, err, "Code: 469")
			e.Nodes[1].Run("INSERT INTO t VALUES (11, 9)")
			assert.NoError(e, appender.Sink.Write(e.Context(), "t", e.NewBatch(itemSchema, formatRows(7, 2))))
			go func() { _, err := appender.Sink.Commit(e.Context()); appended <- err }()
			<-retried
		})
		require.Empty(e, proxied.Load(newPartitionedTable(chsink.Merge{}), formatRows(2, 0)).Warnings)
		require.NoError(e, <-appended)
		e.expectOnAllReplicas(rowsQuery, "0|2", "2|7", "10|1", "11|9")
		e.expectOnAllReplicas(constraintQuery)
	})
}

func TestMergeReportsStatementThatPassedFence(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ReplicatedTables}, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		for statement, phrase := range map[string]string{
			"ALTER TABLE t DELETE WHERE id = 1 SETTINGS mutations_sync = 2": "DELETE WHERE id = 1",
			"ALTER TABLE t DROP PARTITION ID 'all'":                         "DROP PARTITION",
		} {
			proxied, proxy := e.onProxiedReplica(0)
			proxy.RunBefore("`t` REPLACE", func() { e.Nodes[1].Run(statement) })
			proxied.Declare(newTable(chsink.Merge{}), formatRows(2, 0))
			_, err := proxied.Sink.Commit(e.Context())
			require.ErrorIs(e, err, chsink.ErrPublishedWithConflict)
			require.ErrorContains(e, err, phrase)
		}
		e.Exec("ALTER TABLE t MODIFY SETTING max_replicated_merges_in_queue = 0", "INSERT INTO t VALUES (5, 5)") // a merge would be logged too
		e.Exec("ALTER TABLE t DROP PART '" + e.Exec("SELECT _part FROM t WHERE id = 5") + "'")                   // a gap in the block numbers from before the commit
		e.Load(newTable(chsink.Merge{}), formatRows(3, 0))
	})
}

func TestSweepRollsPerPartitionCommitForward(t *testing.T) {
	cases := map[string]struct {
		mode chsink.Mode
		rows []string
	}{
		"merge":   {chsink.Merge{}, []string{"0|2", "10|2", "11|9", "20|1", "30|2"}},
		"replace": {chsink.Replace{}, []string{"0|2", "10|2", "11|9", "30|2"}},
		"append":  {chsink.Append{Atomic: true}, []string{"0|1", "0|2", "10|1", "10|2", "11|9", "20|1", "30|2"}},
	}
	runOnSetups(t, []replicaset.Setup{replicaset.ReplicatedTables}, func(e env) {
		for name, c := range cases {
			e.Log(name)
			e.Load(newPerPartitionTable(chsink.Replace{}), formatRows(1, 0, 10, 20))
			crashable := e.openCrashableSink()
			crashable.proxy.SetRewriter(func(sql string) string { // the server applies only the first command
				if strings.Contains(sql, "`t` REPLACE") || strings.Contains(sql, "`t` ATTACH") {
					sql, _, _ = strings.Cut(sql, ", ")
				}
				return sql
			})
			crashable.crashAt(map[bool]string{false: "`t` REPLACE", true: "`t` ATTACH"}[name == "append"], faultproxy.LoseReply)
			crashable.Declare(newPerPartitionTable(c.mode), formatRows(2, 0, 10, 30))
			_, err := crashable.Sink.Commit(e.Context())
			require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
			require.Equal(e, "1", e.Exec("SELECT count() FROM t WHERE v = 2"))
			e.expireFences()
			e.Exec("INSERT INTO t (id, v) VALUES (11, 9)", "ALTER TABLE t ADD COLUMN "+name+" Nullable(Int8)")
			e.expireRuns()
			_, err = e.Sink.Sweep(e.Context())
			require.NoError(e, err)
			e.Exec("ALTER TABLE t DROP COLUMN " + name)
			e.expectOnAllReplicas(rowsQuery, c.rows...)
			e.expectOnAllReplicas(tempTablesQuery + " UNION ALL " + constraintQuery)
		}
	})
}
