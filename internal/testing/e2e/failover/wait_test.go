//go:build replicas

package failover_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func TestCommitDoesNotBlockDDLBehindReader(t *testing.T) {
	t.Parallel()
	forEachProtocol(t, func(t *testing.T, protocol string) {
		c := replicaset.Start(t, replicaset.ReplicatedDatabase)
		e := NewEnv(t, c.Nodes[0].Database, protocol)
		e = e.WithSink(e.OpenSink(WithParams(e.DSN, "database_atomic_wait_for_drop_and_detach_synchronously=1")))
		e.Load(newTable("t", chsink.Replace{}), `[{"id":1,"n":1}]`)

		c.Nodes[1].Run("INSERT INTO t SELECT number, 1 FROM numbers(3000)")
		isReader := "current_database = currentDatabase() AND query LIKE 'SELECT sum(%'"
		isRunning := "SELECT count() FROM system.processes WHERE " + isReader
		var reader sync.WaitGroup
		reader.Go(func() { // the query ends with an error when it is killed
			_, _ = c.Nodes[1].Query(t.Context(), "SELECT sum(sleepEachRow(0.1) + id) FROM t SETTINGS max_block_size = 1, function_sleep_max_microseconds_per_block = 0")
		})
		defer reader.Wait()
		defer c.Nodes[1].Run("KILL QUERY WHERE " + isReader)
		require.Eventually(t, func() bool { return c.Nodes[1].Run(isRunning) == "1" }, 20*time.Second, 20*time.Millisecond)

		require.Empty(t, e.Load(newTable("t", chsink.Replace{}), `[{"id":2,"n":2}]`).Warnings)
		c.Nodes[0].Run("CREATE TABLE later (x UInt8) ENGINE = Memory SETTINGS distributed_ddl_task_timeout = 30")
		require.Equal(t, []string{"later", "t"}, listTables(c.Nodes[1]))
		require.Equal(t, "1", c.Nodes[1].Run(isRunning))
	})
}

func TestUnfetchedPartBlocksOnlyRewrites(t *testing.T) {
	t.Parallel()
	for _, setup := range []replicaset.Setup{replicaset.ReplicatedDatabase, replicaset.ReplicatedTables} {
		t.Run(string(setup), func(t *testing.T) {
			t.Parallel()
			forEachProtocol(t, func(t *testing.T, protocol string) {
				c := replicaset.Start(t, setup)
				e := NewEnv(t, c.Nodes[0].Database, protocol, c.SinkOptions()...)
				e.Load(newTable("t", chsink.Merge{}), `[{"id":1,"n":1}]`)
				c.Sync()
				c.Nodes[0].Run("SYSTEM STOP FETCHES t")
				c.Nodes[1].Run("INSERT INTO t VALUES (2, 1)")
				part := c.Nodes[1].Run("SELECT _part FROM t WHERE id = 2")

				err := tryLoad(e, 8*time.Second, newTable("t", chsink.Merge{}), `[{"id":1,"n":2}]`)
				require.ErrorIs(t, err, context.DeadlineExceeded)
				require.ErrorContains(t, err, "waits for part "+part+" of replica "+c.Nodes[1].Run("SELECT getMacro('replica')"))

				e.Load(newTable("t", chsink.Replace{}), `[{"id":3,"n":3}]`)
				c.Nodes[0].Run("SYSTEM START FETCHES t")
				expectOnAllNodes(t, c, "t", "3|3")
			})
		})
	}
}

func TestExchangeNamesLaggingReplicaAndPart(t *testing.T) {
	t.Parallel()
	c := replicaset.Start(t, replicaset.ReplicatedDatabase)
	e, proxy := NewEnv(t, c.Nodes[0].Database, "native").OpenProxiedSink()
	c.HoldFetches()
	defer c.ReleaseFetches()
	e.Declare(newTable("t", chsink.Replace{}), `[{"id":1,"n":1}]`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var pollCount atomic.Int64
	proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
		if strings.Contains(step.SQL, "system.columns") && strings.Contains(step.SQL, "clusterAllReplicas") && pollCount.Add(1) == 3 {
			cancel()
		}
		return faultproxy.None
	})
	_, err := e.Sink.Commit(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.Regexp(t, `replica \S+ \(`+c.Nodes[1].Run("SELECT getMacro('replica')")+`\), which lacks part all_0_0_0`, err.Error())
}

func TestActiveReplicaIsNotPresumedDown(t *testing.T) {
	t.Parallel()
	c := replicaset.StartPrivate(t, replicaset.ReplicatedDatabase, replicaset.Config{SessionTimeout: 2 * time.Minute})
	first := c.Nodes[0]
	NewEnv(t, first.Database, "native").Load(newTable("t", chsink.Replace{}), `[{"id":1,"n":1}]`)
	var envs []*Env
	for _, protocol := range Protocols {
		e := NewEnv(t, first.Database, protocol, chsink.WithRetry(time.Second, 100*time.Millisecond))
		e.Declare(newTable("t", chsink.Replace{}))
		require.NoError(t, e.Sink.Abort(t.Context()))
		envs = append(envs, e)
	}
	c.Nodes[1].Kill() // it stays active until its session expires
	for _, e := range envs {
		err := tryLoad(e, time.Minute, newTable("t", chsink.Replace{}), `[{"id":2,"n":2}]`)
		require.ErrorIs(t, err, chsink.ErrConflict)
		require.ErrorContains(t, err, "of which only 1 responded")
		require.Equal(t, "1", first.Run("SELECT id FROM t"))
	}
	c.Nodes[1].ExpireSession()
	for i, e := range envs {
		require.NoError(t, tryLoad(e, time.Minute, newTable("t", chsink.Replace{}), fmt.Sprintf(`[{"id":%d,"n":2}]`, i+2)))
		require.Equal(t, strconv.Itoa(i+2), first.Run("SELECT id FROM t"))
	}
}

func TestEmptyReplaceIsResentOverUnfetchedParts(t *testing.T) {
	t.Parallel()
	c := replicaset.Start(t, replicaset.ReplicatedTables)
	createOnEachNode(c, "t")
	c.Nodes[0].Run("SYSTEM STOP FETCHES t")
	c.Nodes[1].Run("INSERT INTO t VALUES (1, 1)")
	e, proxy := NewEnv(t, c.Nodes[0].Database, "native").OpenProxiedSink(c.SinkOptions()...)
	proxy.FailOnce("REPLACE PARTITION", faultproxy.Drop)
	proxy.RunBefore("LIGHTWEIGHT", func() { c.Nodes[0].Run("SYSTEM START FETCHES t") }) // the reconciliation's sync
	e.Load(newTable("t", chsink.Replace{KeepLayout: true}))
	expectOnAllNodes(t, c, "t")
}
