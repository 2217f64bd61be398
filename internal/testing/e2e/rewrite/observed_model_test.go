package rewrite_test

import (
	"flag"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/rewrite"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/e2e/model"
)

var observedRounds = flag.Int("observed", 0, "rounds of every strategy in the model tests of ObservedAt")

func TestObservedAtEqualsRunForEachTime(t *testing.T) {
	SkipUnlessLong(t)
	cases := model.NewObservedCases(*seed, 60, *observedRounds, "all", "check_closing", "updated_closing")
	cases["run_per_time"] = model.ObservedCase{Mode: chsink.Snapshot{ObservedAt: "seen", UpdatedAt: "updated"}, Seed: *seed + 2, KeyCount: 60, RunPerTime: true}
	runCases(t, cases, func(e *Env, observedCase model.ObservedCase) { observedCase.Verify(e) })
}

// The bucket size is global to the process, so this test is not parallel.
func TestObservedAtInHashBuckets(t *testing.T) {
	before := rewrite.BucketSizeOverride.Swap(40)
	t.Cleanup(func() { rewrite.BucketSizeOverride.Store(before) })
	t.Run("modes", func(t *testing.T) {
		runCases(t, model.NewObservedCases(*seed+100, 20, *observedRounds, "all_closing"), func(e *Env, observedCase model.ObservedCase) {
			var usedBuckets atomic.Bool
			e = e.WithSink(e.OpenSink(e.DSN, chsink.WithHooks(chsink.Hooks{DDL: func(event chsink.DDLEvent) {
				if strings.Contains(event.SQL, "__chsink_slice") {
					usedBuckets.Store(true)
				}
			}})))
			observedCase.RunPerTime = false // the rows of one observation time are too few for hash buckets
			observedCase.Verify(e)
			require.True(e, usedBuckets.Load(), "no run used hash buckets")
		})
	})
}
