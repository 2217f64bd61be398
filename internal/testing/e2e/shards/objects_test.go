package shards_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// openSinkWithDDLHook returns a sink that runs callback once, after its first DDL statement that starts with prefix.
func (e env) openSinkWithDDLHook(prefix string, callback func()) *chsink.Sink {
	var once sync.Once
	return e.OpenSink(e.DSN, shortRetry, chsink.WithCluster("chtest"), chsink.WithHooks(chsink.Hooks{DDL: func(d chsink.DDLEvent) {
		if strings.HasPrefix(d.SQL, prefix) {
			once.Do(callback)
		}
	}}))
}

func TestCloneKeepsSharding(t *testing.T) {
	runOnBothProtocols(t, func(e env) {
		origin := newTable(chsink.Upsert{})
		origin.Layout = chsink.Layout{ShardBy: "intDiv(id, 3)", PartitionBy: "id % 2"}
		e.Load(origin, formatRows(30, 1))
		cloner, proxy := e.onProxiedShard(2)
		proxy.FailOnce("RENAME TABLE", faultproxy.LoseReply)
		require.NoError(e, cloner.Sink.Clone(e.Context(), "t", "u"))
		e.expectTables("t", "t_local", "u", "u_local")
		e.expectShardingKey("u", "intDiv(id, 3)")
		for _, n := range []int{1, 2} {
			shard := e.onShard(n)
			require.Equal(e, shard.Exec("SELECT * FROM t_local ORDER BY id"), shard.Exec("SELECT * FROM u_local ORDER BY id"))
			shard.ExpectRows("SELECT comment FROM system.tables WHERE database = currentDatabase() AND name = 'u'", "chsink 1: shard weights 1 1")
		}
		origin.Name = "u"
		e.Load(origin, formatRows(30, 2))
		e.ExpectRows("SELECT count(), sum(n), (SELECT sum(n) FROM t) FROM u FINAL", "30|60|30")
	})
}

func TestCloneValidationErrorChangesNothing(t *testing.T) {
	e := newNativeEnv(t)
	e.Load(newTable(nil), formatRows(10, 1))
	for _, name := range []string{"u", "u_local"} {
		e.onShard(2).Exec("CREATE TABLE " + name + " (x Int8) ENGINE = Memory")
		err := e.Sink.Clone(e.Context(), "t", "u")
		require.ErrorIs(e, err, chsink.ErrConflict)
		require.ErrorContains(e, err, e.formatShard(2))
		e.onShard(2).Exec("DROP TABLE " + name)
		e.expectTables("t", "t_local")
	}
	require.ErrorIs(e, e.Sink.Clone(e.Context(), "missing", "u"), chsink.ErrUnknownTable)
	e.onShard(2).Exec("CREATE OR REPLACE TABLE t AS t_local ENGINE = Distributed(chtest, " + e.DB.Name + ", t_local, n)")
	require.ErrorContains(e, e.Sink.Clone(e.Context(), "t", "u"), "by different keys")
	e.expectTables("t", "t_local")
}

func TestClonePartialFailureHasHint(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		e.Load(newTable(nil), formatRows(10, 1))
		cloner, proxy := e.onProxiedShard(2)
		for step, shards := range map[string][]int{"RENAME TABLE": {1}, "ENGINE = Distributed": {1, 2}} {
			proxy.FailOnce(step, faultproxy.ReplyWithCode(497))
			err := cloner.Sink.Clone(e.Context(), "t", "u")
			require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
			require.Regexp(e, "incomplete; on each host of shard 1 .* drop `\\w+`.`u_local` and any Distributed table", err.Error())
			hint, _, _ := strings.Cut(err.Error(), " drop ")
			require.Equal(e, len(shards), strings.Count(hint, "shard "), hint)
			require.ErrorIs(e, e.Sink.Clone(e.Context(), "t", "u"), chsink.ErrConflict)
			for _, n := range shards {
				e.onShard(n).Exec("DROP TABLE u_local", "DROP TABLE IF EXISTS u")
			}
			e.expectTables("t", "t_local")
		}
		require.NoError(e, cloner.Sink.Clone(e.Context(), "t", "u"))
		e.ExpectRows("SELECT count() FROM u", "10")
	})
}

func TestCloneWaitsForPartiallyPublishedCommit(t *testing.T) {
	e := newNativeEnv(t)
	e.Load(newTable(chsink.Replace{}), formatRows(10, 1))
	queued, cloned := make(chan struct{}), make(chan error, 1)
	cloner := e.openSinkWithDDLHook("ALTER TABLE `"+e.DB.Name+"`.`__chsink_lock", func() { close(queued) })
	e.WithSink(e.openSinkWithDDLHook("EXCHANGE", func() {
		go func() { cloned <- cloner.Clone(e.Context(), "t", "u") }()
		select {
		case <-queued:
		case err := <-cloned:
			cloned <- err
		}
	})).Load(newTable(chsink.Replace{}), formatRows(10, 2))
	require.NoError(e, <-cloned)
	e.ExpectRows("SELECT count(), sum(n) FROM u", "10|20")
}

func TestCreateViewValidatesAllShardsFirst(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		e.execOnAllShards("CREATE TABLE uneven (x Int8) ENGINE = Memory")
		e.Exec("CREATE TABLE here (x Int8) ENGINE = Memory")
		e.onShard(2).Exec("CREATE TABLE taken (x Int8) ENGINE = Memory", "ALTER TABLE uneven ADD COLUMN y Int8")
		for _, c := range [][3]string{{"taken", "SELECT 1 AS x", "a view would destroy"}, {"v", "SELECT * FROM here", "here"}, {"v", "SELECT * FROM uneven", "other columns"}} {
			err := e.Sink.CreateView(e.Context(), c[0], c[1])
			require.ErrorContains(e, err, e.formatShard(2)+": ")
			require.ErrorContains(e, err, c[2])
		}
		e.ExpectTables("here", "uneven")
		e.onShard(2).ExpectTables("taken", "uneven")
	})
}

func TestCreateViewAndFunctionRetryAfterOutage(t *testing.T) {
	t.Parallel()
	e := newClusterEnv(t, startPrivateCluster(t), SelectProtocols(t)[0], shortRetry)
	second := e.cluster.Shards[1]
	for name, c := range map[string]struct {
		create func(sink *chsink.Sink, value string) error
		read   string
	}{
		"VIEW": {func(s *chsink.Sink, value string) error {
			return s.CreateView(e.Context(), "v", "SELECT "+value+" AS x")
		}, "SELECT x FROM v"},
		"FUNCTION": {func(s *chsink.Sink, value string) error {
			_, err := s.CreateFunction(e.Context(), "f", nil, value)
			return err
		}, "SELECT " + e.DB.Name + "__f()"},
	} {
		e.execOnAllShards()
		sink := e.openSinkWithDDLHook("CREATE OR REPLACE "+name, func() { assert.NoError(e, second.Kill()) })
		err := c.create(sink, "1")
		require.ErrorContains(e, err, "after "+e.formatShard(1)+"; repeat the call to finish it: "+e.formatShard(2))

		require.ErrorContains(e, c.create(sink, "2"), "127.0.0.1")
		e.ExpectRows(c.read, "1")

		require.NoError(e, second.Restart(e.Context()))
		require.NoError(e, c.create(sink, "2"))
		e.ExpectRows(c.read, "2")
		e.onShard(2).ExpectRows(c.read, "2")
	}
}
