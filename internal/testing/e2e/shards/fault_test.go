package shards_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var shortRetry = chsink.WithRetry(200*time.Millisecond, 50*time.Millisecond)

func TestCommitWithShardDown(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	for _, protocol := range Protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			e := newClusterEnv(t, startPrivateCluster(t), protocol, shortRetry, chsink.WithLease(time.Hour))
			e.Load(newTable(nil), formatRows(100, 1))
			for _, test := range []func(env){checkDownShardBlocksCommit, checkDownShardLeavesAppendInDoubt, checkDownShardInterruptsPublish} {
				test(e)
			}
		})
	}
}

func checkDownShardBlocksCommit(e env) {
	e.Declare(newTable(chsink.Merge{}), formatRows(100, 2))
	require.NoError(e, e.Sink.Flush(e.Context()))
	require.NoError(e, e.cluster.Shards[1].Kill())
	result, err := e.Sink.Commit(e.Context())
	require.ErrorContains(e, err, e.formatShard(2))
	require.True(e, chsink.SafeToRetry(err))
	require.False(e, result.Tables[0].Published)
	e.ExpectRows("SELECT DISTINCT n FROM t_local", "1")

	// Over HTTP the first shard reports the failure, with the native address of the second shard.
	native := env{e.onShard(1), e.cluster}
	native.Protocol = "native"
	_, address, _ := strings.Cut(strings.TrimSuffix(native.formatShard(2), ")"), "(")
	require.ErrorContains(e, e.OpenSink(e.DSN, shortRetry, chsink.WithCluster("chtest")).EnsureSchema(e.Context(), newTable(nil)), address)

	require.NoError(e, e.cluster.Shards[1].Restart(e.Context()))
	e.Commit()
	e.ExpectRows("SELECT count(), sum(n) FROM t", "100|200")
}

func checkDownShardLeavesAppendInDoubt(e env) {
	write := func() error {
		require.NoError(e, e.Write(newTable(nil), formatRows(100, 3), chsink.WithToken("file 1")))
		_, err := e.Sink.Commit(e.Context())
		return err
	}
	e.Declare(newTable(nil))
	require.NoError(e, e.cluster.Shards[1].Kill())
	err := write()
	require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
	require.ErrorContains(e, err, e.formatShard(2))
	require.NoError(e, e.Sink.Abort(e.Context()))

	require.NoError(e, e.cluster.Shards[1].Restart(e.Context()))
	e.Declare(newTable(nil))
	require.NoError(e, write())
	e.ExpectRows("SELECT count(), sum(n) FROM t", "200|500")
}

func checkDownShardInterruptsPublish(e env) {
	var crash sync.Once
	e.Env = e.WithSink(e.OpenSink(e.DSN, shortRetry, chsink.WithCluster("chtest"), chsink.WithHooks(chsink.Hooks{DDL: func(d chsink.DDLEvent) {
		if strings.HasPrefix(d.SQL, "EXCHANGE") {
			crash.Do(func() { assert.NoError(e, e.cluster.Shards[1].Kill()) })
		}
	}})))
	e.Declare(newTable(chsink.Replace{}), formatRows(100, 4))
	for range 2 {
		result, err := e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		require.ErrorContains(e, err, "with "+e.formatShard(1)+" published")
		require.ErrorContains(e, err, e.formatShard(2)+": ")
		require.False(e, result.Tables[0].Published)
		e.ExpectRows("SELECT DISTINCT n FROM t_local", "4")
	}
	require.NoError(e, e.cluster.Shards[1].Restart(e.Context()))
	require.True(e, e.Commit().Tables[0].Published)
	e.ExpectRows("SELECT count(), sum(n) FROM t", "100|400")
	e.expectTables("t", "t_local")
}

func TestCommitPublishesNoShardAfterPrepareFailure(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		snapshot := newTable(chsink.Snapshot{})
		snapshot.Layout.ShardBy = "id"
		e.Load(snapshot, formatRows(10, 1))
		e.ExpectRows("SELECT uniqExact(valid_from) FROM t", "1")
		e.Declare(snapshot, formatRows(10, 2), `[{"id": 1, "n": 3}]`)
		_, err := e.Sink.Commit(e.Context())
		require.ErrorContains(e, err, e.formatShard(2)+": the run has the key (1) 2 times")
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectRows("SELECT count(), sum(n) FROM t", "10|10")
		e.expectTables("t", "t_local")
	})
}

func TestAppendOutcomeUnknownAfterConstraintFailureOnOneShard(t *testing.T) {
	runOnBothProtocols(t, func(e env) {
		e.Load(newTable(nil))
		e.onShard(2).Exec("ALTER TABLE t_local ADD CONSTRAINT positive CHECK n > 0")
		e.Declare(newTable(nil), formatRows(100, 0))
		_, err := e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		require.ErrorContains(e, err, "positive")
	})
}

func TestCommitFailsOnMissingStagedRows(t *testing.T) {
	e := newNativeEnv(t)
	e.Declare(newTable(chsink.Replace{}), formatRows(100, 1))
	require.NoError(e, e.Sink.Flush(e.Context()))
	second := e.onShard(2)
	second.Exec("TRUNCATE TABLE " + second.Exec("SELECT name FROM system.tables WHERE database = currentDatabase() AND engine = 'MergeTree'"))
	_, err := e.Sink.Commit(e.Context())
	require.ErrorContains(e, err, "100 were acknowledged")
	require.NoError(e, e.Sink.Abort(e.Context()))
	e.expectTables()
}

func TestSweepCoversAllShards(t *testing.T) {
	e := newNativeEnv(t)
	e.Load(newTable(nil), formatRows(10, 1))
	e.Declare(newTable(chsink.Replace{}), formatRows(10, 2))
	require.NoError(e, e.Sink.Flush(e.Context()))
	dropped, err := e.Sink.Sweep(e.Context())
	require.NoError(e, err)
	require.Empty(e, dropped)

	marker := e.Exec("SELECT name FROM system.tables WHERE database = currentDatabase() AND name LIKE '%owner%'")
	for i, shard := range []int{2, 1} {
		e.onShard(shard).Exec("ALTER TABLE " + marker + " RENAME COLUMN alive TO swept")
		dropped, err = e.Sink.Sweep(e.Context())
		require.NoError(e, err)
		require.Len(e, dropped, 4+i, "expected the marker, the stage, two exchange probe tables, and on the first shard the Distributed stage")
		_, err = e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrConflict)
	}
	require.NoError(e, e.Sink.Abort(e.Context()))
	e.expectTables("t", "t_local")
	e.ExpectRows("SELECT sum(n) FROM t", "10")
}

func TestCommitSerializesWritersOnDifferentShards(t *testing.T) {
	SkipUnlessLong(t)
	runOnOneProtocol(t, func(e env) {
		for round := range 3 {
			var writers sync.WaitGroup
			for writer := range 4 {
				w := e.WithSink(e.OpenSink(SelectDSN(e.onShard(1+writer%2).DB, e.Protocol), chsink.WithCluster("chtest")))
				batch := e.NewBatch(itemSchema, formatRows(20, 10*round+writer))
				writers.Go(func() {
					assert.NoError(e, w.Sink.EnsureSchema(e.Context(), newTable([]chsink.Mode{chsink.Merge{}, chsink.Replace{}}[writer/2])))
					assert.NoError(e, w.Sink.Write(e.Context(), "t", batch))
					_, err := w.Sink.Commit(e.Context())
					assert.NoError(e, err)
				})
			}
			writers.Wait()
			e.ExpectRows("SELECT count(), uniqExact(n), intDiv(any(n), 10) FROM t", fmt.Sprint("20|1|", round))
		}
	})
}

func TestCommitConflictAfterShardingKeyChange(t *testing.T) {
	e := newNativeEnv(t)
	e.Declare(newTable(chsink.Merge{}), formatRows(10, 1))
	rebuilt := newTable(chsink.Replace{})
	rebuilt.Layout.ShardBy = "id"
	e.WithSink(e.Sink.Fork()).Load(rebuilt, formatRows(10, 2))
	_, err := e.Sink.Commit(e.Context())
	require.ErrorIs(e, err, chsink.ErrConflict)
	e.ExpectRows("SELECT count(), sum(n) FROM t", "10|20")
}

func TestLoadPublishesAllShardsAfterCancel(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		e.Load(newTable(nil), formatRows(100, 1))
		ctx, cancel := context.WithCancel(e.Context())
		defer cancel()
		sink := e.OpenSink(e.DSN, chsink.WithCluster("chtest"), chsink.WithHooks(chsink.Hooks{DDL: func(d chsink.DDLEvent) {
			if strings.HasPrefix(d.SQL, "EXCHANGE") {
				cancel()
			}
		}}))
		reader, err := array.NewRecordReader(itemSchema, []arrow.RecordBatch{e.NewBatch(itemSchema, formatRows(100, 2))})
		require.NoError(e, err)
		defer reader.Release()
		_, err = sink.Load(ctx, newTable(chsink.Replace{}), reader)
		require.NoError(e, err)
		e.ExpectRows("SELECT count(), sum(n) FROM t", "100|200")
		e.expectTables("t", "t_local")
	})
}
