package shards_test

import (
	"flag"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/e2e/model"
)

var observedRounds = flag.Int("observed", 0, "rounds of every strategy in the model test of ObservedAt")

// With few keys, an observation time often occurs on only one shard.
func TestObservedAtMatchesModelOnShards(t *testing.T) {
	t.Parallel()
	for name, observedCase := range model.NewObservedCases(*seed, 5, *observedRounds, "updated_closing") {
		t.Run(name, func(t *testing.T) { observedCase.Verify(newNativeEnv(t).Env) })
	}
}

func TestObservedAtRebuildReusesPrescan(t *testing.T) {
	e := newNativeEnv(t)
	declared := newTable(chsink.Snapshot{ObservedAt: "seen", CloseMissing: true})
	declared.Schema, declared.Layout.ShardBy = NewSchema(append(itemSchema.Fields(), RequiredField("seen", TimestampMillis))...), "id"
	e.Load(declared, `[{"id":0,"n":1,"seen":1000},{"id":1,"n":1,"seen":1000}]`)

	// After the first shard has published the time 4, an insert invalidates the candidate of the second shard.
	var invalidated atomic.Bool
	sink := e.OpenSink(e.DSN, chsink.WithCluster(e.cluster.Name), chsink.WithHooks(chsink.Hooks{DDL: func(event chsink.DDLEvent) {
		if (strings.HasPrefix(event.SQL, "EXCHANGE") || strings.Contains(event.SQL, "REPLACE PARTITION")) && strings.Contains(event.SQL, "t_local") && !invalidated.Swap(true) {
			e.onShard(2).Exec("INSERT INTO t_local (id, n, seen, valid_from) SELECT 3, 1, toDateTime(1), toDateTime(1)")
		}
	}}))
	result := e.WithSink(sink).Load(declared, `[{"id":0,"n":1,"seen":1000},{"id":1,"n":1,"seen":1000},{"id":1,"n":2,"seen":2000},{"id":0,"n":2,"seen":4000}]`)
	require.True(e, invalidated.Load())
	require.Len(e, result.Warnings, 1)
	require.EqualValues(e, 2, result.Warnings[0].Count)
	e.ExpectRows("SELECT id, n, toInt64(valid_from), toInt64(valid_to) FROM t ORDER BY ALL", "0|1|1|2", `0|2|4|\N`, "1|1|1|2", "1|2|2|4", "3|1|1|2")
}
