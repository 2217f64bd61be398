//go:build replicas

package replicated_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func TestEnsureSchemaChoosesReplicatedEngine(t *testing.T) {
	runOnSetups(t, everySetup, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		e.expectOnAllReplicas("SELECT engine FROM system.tables WHERE database = currentDatabase() AND name = '"+e.localTableName("t")+"'",
			map[bool]string{false: "Replicated", true: "Shared"}[e.Setup == replicaset.Cloud]+"MergeTree")
		e.expectOnAllReplicas(rowsQuery, "0|1", "1|1")
	})
}

func TestEnsureSchemaKeepsDeclaredReplicatedEngine(t *testing.T) {
	runOnSetups(t, everySetup, func(e env) {
		declared := newTable(chsink.Upsert{Version: "v"})
		declared.Layout.Engine = "ReplicatedReplacingMergeTree('/clickhouse/tables/{uuid}/{shard}', '{replica}', v)"
		require.NoError(e, declared.Validate())
		for _, refresh := range []bool{false, false, true} {
			declared.FullRefresh = refresh
			require.Empty(e, e.withDSN(e.DSN).Load(declared, formatRows(1, 0, 1)).Warnings)
			e.expectOnAllReplicas("SELECT engine, position(engine_full, 'assign_part_uuids'), countSubstrings(engine_full, 'window = 10000') FROM system.tables WHERE database = currentDatabase() AND name = '"+e.localTableName("t")+"'",
				map[bool]string{false: "Replicated", true: "Shared"}[e.Setup == replicaset.Cloud]+"ReplacingMergeTree|0|0")
		}
		e.expectOnAllReplicas(rowsQuery, "0|1", "1|1")
	})
}

func TestCommitWaitsForReplicaPartsBeforeExchange(t *testing.T) {
	runOnSetups(t, ddlReplicatingSetups, func(e env) {
		e.addLag()
		for v, mode := range []chsink.Mode{chsink.Replace{}, chsink.Replace{KeepLayout: true}, chsink.Merge{}} {
			e.onReplica(0).Load(newPartitionedTable(mode), formatRows(v, 0, 10))
			require.Equal(e, e.Nodes[0].Run(rowsQuery), e.Nodes[1].Run(rowsQuery))
		}
	})
}

func TestCommitDoesNotWaitForDDLOnDownReplica(t *testing.T) {
	runOnPrivateServers(t, ddlReplicatingSetups, func(e env) {
		e.Load(newPartitionedTable(nil), formatRows(1, 0, 10))
		e.Sync()
		e.stopReplica(1)
		e.Load(newPartitionedTable(chsink.Replace{}), formatRows(5, 0))
		e.Nodes[1].Restart()
		e.expectOnAllReplicas(rowsQuery, "0|5")
	})
}

func TestAtomicAppendStoresIdenticalParts(t *testing.T) {
	runOnSetups(t, everySetup, func(e env) {
		for range 3 {
			e.Load(newTable(chsink.Append{Atomic: true}), formatRows(1, 0))
		}
		e.expectOnAllReplicas("SELECT count() FROM t", "3")
	})
}

func TestCommitReconcilesErrorAfterStatementWasLogged(t *testing.T) {
	runOnPrivateServers(t, oneShardSetups, func(e env) {
		e.Load(newTable(nil))
		proxied, proxy := e.onProxiedReplica(0)
		e.failInZooKeeper(proxy, "`t` ATTACH", replaceEntry, replicaset.LoseReply, func() {})
		proxied.Load(newTable(chsink.Append{Atomic: true}), formatRows(1, 0, 1))
		e.resumeStandby()
		e.failInZooKeeper(proxy, "`t` REPLACE", replaceEntry, replicaset.LoseReply, func() {})
		proxied.Load(newSingleWriterMerge(), formatRows(2, 0))
		e.resumeStandby()
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|1")
	})
}

// The loss depends on a race in the server, so only some runs send the statement twice.
func TestCommitRestoresPartsThatReplicasLost(t *testing.T) {
	if !*soak {
		t.Skip("it needs -soak, and -count to meet the race")
	}
	runOnPrivateServers(t, []replicaset.Setup{replicaset.ReplicatedTables}, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		e.Sync()
		e.Exec("SYSTEM STOP REPLICATION QUEUES " + e.Database + ".t")
		proxied, proxy := e.onProxiedReplica(0, chsink.WithRetry(0, 0))
		proxy.RunBefore("`t` REPLACE", func() {
			e.Nodes[0].InterceptZooKeeperRequest(replaceEntry, func() replicaset.RequestFault { return replicaset.LoseReply })
		})
		proxy.FailOnce("SELECT ''", faultproxy.Drop)
		proxied.Declare(newSingleWriterMerge(), formatRows(2, 0))
		_, err := proxied.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		e.WaitUntil("the replica's new session", func() bool {
			return e.Exec("SELECT countIf(is_readonly OR is_session_expired) FROM system.replicas WHERE database = currentDatabase()") == "0"
		})
		e.runAfterLag(func() { e.Exec("SYSTEM START REPLICATION QUEUES " + e.Database + ".t") })
		proxied.Commit()
		e.Log("statements that replaced the partition:", len(proxy.FindSteps("`t` REPLACE")))
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|1")
	})
}

func TestCommitReconcilesErrorAfterStatementTookEffect(t *testing.T) {
	runOnSetups(t, oneShardSetups, func(e env) {
		e.Load(newTable(nil))
		proxied, proxy := e.onProxiedReplica(0)
		proxy.FailOnce("`t` ATTACH", faultproxy.ReplaceReplyWithCode(341))
		proxied.Load(newTable(chsink.Append{Atomic: true}), formatRows(1, 0, 1))
		proxy.FailOnce("`t` REPLACE", faultproxy.ReplaceReplyWithCode(341))
		proxied.Load(newSingleWriterMerge(), formatRows(2, 0))
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|1")
		if e.Setup.ReplicatesDDL() {
			for _, statement := range []string{"(`alive` UInt8", "(`choosing` UInt8", "COMMENT COLUMN", "AND `" + e.Database + "`.`t`"} {
				proxy.FailOnce(statement, faultproxy.ReplaceReplyWithCode(map[bool]int{false: 159, true: 571}[e.Setup == replicaset.Cloud]))
			}
			proxied.Load(newTable(chsink.Replace{}), formatRows(3, 0))
			e.expectOnAllReplicas(rowsQuery, "0|3")
		}
	})
}

func TestAbortSyncsLoggedPublishBeforeDroppingSource(t *testing.T) {
	runOnPrivateServers(t, oneShardSetups, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		e.Sync()
		e.Exec("SYSTEM STOP REPLICATION QUEUES " + e.Database + ".t")
		proxied, proxy := e.onProxiedReplica(0, chsink.WithRetry(0, 0))
		e.failInZooKeeper(proxy, "`t` REPLACE", replaceEntry, replicaset.LoseReply, func() {})
		proxy.FailOnce("SELECT ''", faultproxy.Drop)
		proxied.Declare(newSingleWriterMerge(), formatRows(2, 0))
		_, err := proxied.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		e.WaitUntil("the replica's new session", func() bool {
			return e.Exec("SELECT countIf(is_readonly OR is_session_expired) FROM system.replicas WHERE database = currentDatabase()") == "0"
		})
		e.runAfterLag(func() { e.Exec("SYSTEM START REPLICATION QUEUES " + e.Database + ".t") })
		require.NoError(e, proxied.Sink.Abort(e.Context()))
		e.resumeStandby()
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|1")
	})
}

// Another client empties the candidate, as on a replica that lacks the candidate's parts.
func TestCommitDoesNotPublishCandidateWithMissingRows(t *testing.T) {
	runOnSetups(t, ddlReplicatingSetups, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		for v, trigger := range []string{"system.mutations", "`t` REPLACE PARTITION"} {
			proxied, proxy := e.onProxiedReplica(0)
			var built, emptied atomic.Bool
			proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
				if built.CompareAndSwap(false, strings.Contains(step.SQL, "DROP PART ")); built.Load() && strings.Contains(step.SQL, trigger) && !emptied.Swap(true) {
					for _, name := range e.listCandidates(0) {
						e.Nodes[0].Run("ALTER TABLE " + name + " DROP PARTITION ID 'all'")
					}
				}
				return faultproxy.None
			})
			proxied.Declare(newSingleWriterMerge(), formatRows(2+v, 0))
			_, err := proxied.Sink.Commit(e.Context())
			require.True(e, emptied.Load())
			require.Equal(e, v == 0, err == nil, "an empty candidate must be rebuilt before the publish, and must fail during it: %v", err)
			require.NoError(e, proxied.Sink.Abort(e.Context()))
			e.expectOnAllReplicas(rowsQuery, "0|2", "1|1")
		}
		e.Load(newTable(chsink.Window{Column: "id", Start: 0, End: 9}))
		e.expectOnAllReplicas(rowsQuery)
	})
}

func TestMergeDoesNotMaskReplicatedCandidate(t *testing.T) {
	runOnSetups(t, oneShardSetups, func(e env) {
		masked := newTable(chsink.Merge{})
		masked.Masks, masked.Layout.Settings = true, map[string]any{"min_bytes_for_wide_part": 0}
		e.Load(masked, formatRows(1, 0, 1, 2, 3, 4))
		warning := JoinMessages(e.Load(masked, formatRows(2, 0)).Warnings, chsink.WarnWholeRewrite)
		require.Equal(e, e.Setup.ReplicatesDDL(), warning != "", warning)
		e.expectOnAllReplicas("SELECT sum(v), max(total_rows) FROM t, (SELECT total_rows FROM system.tables WHERE database = currentDatabase() AND name = '"+e.localTableName("t")+"') AS counted",
			map[bool]string{false: "6|5", true: "6|6"}[!e.Setup.ReplicatesDDL()])
	})
}

// Each new connection goes to the other replica.
func TestCommitStaysOnPinnedReplicaAfterReconnect(t *testing.T) {
	t.Parallel()
	for _, protocol := range Protocols {
		e := newEnv(t, replicaset.Start(t, replicaset.ReplicatedDatabase), protocol)
		e.Load(newTable(nil), formatRows(1, 0, 1))
		proxy := faultproxy.New(e, e.DSN)
		for _, step := range []string{insertSuffix, "DROP PART ", "__chsink_lock_"} {
			proxy.FailOnce(step, faultproxy.Drop)
		}
		proxy.FailOnce("`t` REPLACE", faultproxy.LoseReply)
		e.withDSN(proxy.DSN).Load(newSingleWriterMerge(), formatRows(2, 0, 2))
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|1", "2|2")
	}
}

func TestReplaceWaitsForExchangeOnAllReplicas(t *testing.T) {
	runOnPrivateServers(t, ddlReplicatingSetups, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0))
		e.Sync()
		proxied, proxy := e.onProxiedReplica(0)
		proxy.SetRewriter(func(sql string) string { // the wait for a slow replica times out
			if !strings.HasSuffix(sql, "AND `"+e.Database+"`.`t`") {
				return sql
			}
			e.Nodes[1].HoldDDL()
			e.runAfterLag(e.Nodes[1].ReleaseDDL)
			return sql + " SETTINGS distributed_ddl_task_timeout = 0"
		})
		proxy.FailOnce("AND `"+e.Database+"`.`t`", faultproxy.ReplaceReplyWithCode(159))
		proxied.Load(newTable(chsink.Replace{}), formatRows(2, 1))
		e.onReplica(1).Load(newTable(nil), formatRows(3, 2))
		e.expectOnAllReplicas(rowsQuery, "1|2", "2|3")
	})
}
