//go:build replicas

package replicated_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func (e env) openStream(tables ...chsink.Table) *chsink.Stream {
	e.Helper()
	s, err := e.Sink.Stream(e.Context(), "s", tables...)
	require.NoError(e, err)
	return s
}

func (e env) writeAndCommit(s *chsink.Stream, rows, position string) error {
	e.Helper()
	require.NoError(e, s.Write(e.Context(), "t", e.NewBatch(itemSchema, rows)))
	_, err := s.Commit(e.Context(), position)
	return err
}

func TestStreamSyncsJournalOnOtherReplica(t *testing.T) {
	runOnSetups(t, ddlReplicatingSetups, func(e env) {
		e.addLag()
		old := e.onReplica(0).openStream(newPartitionedTable(nil))
		require.NoError(e, e.writeAndCommit(old, formatRows(1, 0, 10), "1"))
		require.NoError(e, e.writeAndCommit(old, formatRows(1, 0, 10), "2"))
		position, err := e.onReplica(1).Sink.StreamPosition(e.Context(), "s")
		require.NoError(e, err)
		require.Equal(e, "2", position)

		s := e.onReplica(1).openStream(newPartitionedTable(chsink.Merge{}))
		require.Equal(e, "2", s.Position())
		_, err = old.Commit(e.Context(), "old")
		require.ErrorIs(e, err, chsink.ErrConflict)
		require.NoError(e, e.writeAndCommit(s, formatRows(2, 0), "3"))
		e.expectOnAllReplicas(rowsQuery, "0|2", "10|1", "10|1")
		require.NoError(e, s.Truncate(e.Context(), "t"))
		require.NoError(e, e.writeAndCommit(s, formatRows(3, 5), "4"))
		e.expectOnAllReplicas(rowsQuery, "5|3")
	})
}

// One partition is attached to the live table, or logged for that, and is not yet dropped from the stage.
func TestStreamRecoversPartialMoveOnOtherReplica(t *testing.T) {
	for name, c := range map[string]struct {
		entry string
		fault replicaset.RequestFault
	}{"applied": {dropEntry, replicaset.LoseRequest}, "only logged": {replaceEntry, replicaset.LoseReply}} {
		t.Run(name, func(t *testing.T) {
			runOnPrivateServers(t, ddlReplicatingSetups, func(e env) {
				crashable := e.openCrashableSink()
				crashable.crashInZooKeeper("MOVE PARTITION", c.entry, c.fault)
				require.ErrorIs(e, e.writeAndCommit(crashable.openStream(newPartitionedTable(nil)), formatRows(1, 0, 10), "1"), chsink.ErrOutcomeUnknown)
				require.Equal(e, "1", e.onReplica(1).openStream().Position())
				e.expectOnAllReplicas(rowsQuery, "0|1", "10|1")
			})
		})
	}
}

// crashAfterViewInsert crashes a stream after its insert into a table that has a materialized view.
func (e env) crashAfterViewInsert() {
	e.Load(newTable(nil))
	e.Exec("CREATE TABLE sums (id Int64, v Int64) ENGINE = ReplicatedSummingMergeTree ORDER BY id", "CREATE MATERIALIZED VIEW summing TO sums AS SELECT id, v FROM t")
	crashable := e.openCrashableSink()
	crashable.crashAt("INSERT INTO `"+e.Database+"`.`t` ", faultproxy.ReplaceReplyWithCode(999))
	require.ErrorIs(e, e.writeAndCommit(crashable.openStream(newTable(nil)), formatRows(1, 0, 1), "1"), chsink.ErrOutcomeUnknown)
}

const sumsQuery = "SELECT sum(v), (SELECT count() FROM t) FROM sums"

func TestStreamDeduplicatesViewInsert(t *testing.T) {
	runOnSetups(t, ddlReplicatingSetups, func(e env) {
		e.crashAfterViewInsert()
		require.Equal(e, "1", e.onReplica(1).openStream().Position())
		e.expectOnAllReplicas(sumsQuery, "2|2")
	})
}

func TestStreamDoesNotRepeatViewInsertAfterTokenExpires(t *testing.T) {
	runWithConfig(t, []replicaset.Setup{replicaset.ReplicatedDatabase}, shortTokenTTL, func(e env) {
		e.crashAfterViewInsert()
		time.Sleep(time.Second)
		_, err := e.onReplica(1).Sink.Stream(e.Context(), "s")
		require.ErrorContains(e, err, "keeps a token for 1s")
		e.expectOnAllReplicas(sumsQuery, "2|2")
	})
}

func TestStreamSyncsStageToRecoverMergeOnOtherReplica(t *testing.T) {
	runOnSetups(t, []replicaset.Setup{replicaset.ReplicatedDatabase}, func(e env) {
		e.Load(newTable(nil), formatRows(1, 0, 1))
		e.addLag()
		crashable := e.openCrashableSink()
		crashable.crashAt(`"pending":true`, faultproxy.ReplaceReplyWithCode(999))
		require.ErrorIs(e, e.writeAndCommit(crashable.openStream(newTable(chsink.Merge{})), formatRows(2, 0), "1"), chsink.ErrOutcomeUnknown)
		require.Equal(e, "1", e.onReplica(1).openStream().Position())
		e.expectOnAllReplicas(rowsQuery, "0|2", "1|1")
	})
}
