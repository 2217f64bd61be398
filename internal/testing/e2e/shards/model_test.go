package shards_test

import (
	"flag"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/e2e/model"
)

var (
	seed   = flag.Uint64("seed", 1, "the model tests' first seed")
	rounds = flag.Int("rounds", 1, "runs of each mode per protocol in a model test")
)

func TestRandomRunsMatchModelOnShards(t *testing.T) {
	SkipUnlessLong(t)
	runOnOneProtocol(t, func(e env) {
		model.VerifyRandomRuns(e.Env, *seed+uint64(len(e.Protocol)), *rounds*model.RunsPerRound, nil)
		for _, shard := range []int{1, 2} {
			e.onShard(shard).ExpectRows("SELECT name FROM system.tables WHERE database = currentDatabase() AND NOT startsWith(name, 'model_')")
			e.onShard(shard).ExpectRows("SELECT count() > 0 FROM merge('_local$')", "1")
		}
	})
}

func TestMergeUnchangedMatchesModelOnShards(t *testing.T) {
	runOnOneProtocol(t, func(e env) { model.VerifyUnchangedRuns(e.Env, *seed, *rounds+1) })
}

// A shard is killed in every run. With two protocols, each mode is interrupted during the load on one protocol and during the commit on
// the other. With one protocol, the runs alternate.
func TestRandomRunsMatchModelWithShardCrashes(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	protocols, runsPerPhase := SelectProtocols(t), model.RunsPerRound
	if len(protocols) == 1 {
		runsPerPhase = 1
	}
	for i, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			var retries atomic.Int64
			e := newClusterEnv(t, startPrivateCluster(t), protocol, chsink.WithRetry(time.Minute, 100*time.Millisecond),
				chsink.WithHooks(chsink.Hooks{Retry: func(chsink.RetryEvent) { retries.Add(1) }}))
			random := rand.New(rand.NewPCG(*seed, uint64(i)))
			var outage sync.WaitGroup
			defer outage.Wait()
			runs := 0
			model.VerifyRandomRuns(e.Env, *seed+uint64(i), *rounds*model.RunsPerRound, func(_ chsink.Table, phase model.Phase) {
				killed, duringCommit := e.cluster.Shards[min(random.IntN(3), 1)], (runs/runsPerPhase+i)%2 == 1
				switch {
				case phase == model.Committed:
					outage.Wait()
					runs++
				case phase == model.Declared && !duringCommit:
					require.NoError(e, killed.Kill())
					outage.Go(func() { assert.NoError(e, killed.Restart(e.Context())) })
				case phase == model.Written && duringCommit:
					require.NoError(e, e.Sink.Flush(e.Context()))
					delay := time.Duration(random.IntN(60)) * time.Millisecond
					outage.Go(func() {
						time.Sleep(delay)
						assert.NoError(e, killed.Restart(e.Context()))
					})
				}
			})
			require.NotZero(t, retries.Load(), "no crash interrupted a statement")
		})
	}
}
