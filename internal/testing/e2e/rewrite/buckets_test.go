package rewrite_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/rewrite"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/e2e/model"
)

// The bucket size is global to the process, so this test is not parallel.
func TestCommitInSmallHashBuckets(t *testing.T) {
	SkipUnlessLong(t)
	before := rewrite.BucketSizeOverride.Swap(3)
	t.Cleanup(func() { rewrite.BucketSizeOverride.Store(before) })
	runCase := func(name string, test func(e *Env)) {
		t.Run(name, func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				var usedBuckets atomic.Bool
				test(e.WithSink(e.OpenSink(e.DSN, chsink.WithHooks(chsink.Hooks{DDL: func(event chsink.DDLEvent) {
					if strings.Contains(event.SQL, "__chsink_slice") {
						usedBuckets.Store(true)
					}
				}}))))
				require.True(e, usedBuckets.Load(), "no run used hash buckets")
			})
		})
	}
	const fourRows = `[{"id":10,"p":1,"v":"x"},{"id":20,"p":1,"v":"x"},{"id":30,"p":1,"v":"x"},{"id":40,"p":1,"v":"x"}]`

	runCase("model", func(e *Env) { model.VerifyRandomRuns(e, *seed+200, *rounds*model.RunsPerRound, nil) })
	runCase("unchanged fields", func(e *Env) {
		createTable(e, nil, ", ver Int64, gone Bool", partitionedStorage)
		e.Exec("INSERT INTO t SELECT number, 1, 'old', 1, false FROM numbers(1, 2)")
		e.Load(newPartialUpdateTable(chsink.Merge{Version: "ver", Deleted: "gone"}, versionedSchema.Fields()[1:]...), `[{"id":1,"p":2,"ver":2,"gone":false,"same":["v"]},
			{"id":2,"ver":2,"gone":true},{"id":2,"p":2,"ver":3,"gone":false,"same":["v"]},{"id":3,"p":2,"ver":2,"gone":false,"same":["v"]},{"id":3,"p":1,"v":"x","ver":1,"gone":false}]`)
		e.ExpectRows(rowsQuery, "1|2|old", `2|2|\N`, "3|2|x")
	})
	runCase("duplicate key in Snapshot", func(e *Env) {
		for _, id := range []string{"10", "20", "30", "40"} {
			e.Declare(newTable(chsink.Snapshot{}), fourRows, `[{"id":`+id+`,"p":1}]`)
			_, err := e.Sink.Commit(e.Context())
			require.ErrorContains(e, err, "has the key ("+id+") 2 times")
			require.NoError(e, e.Sink.Abort(e.Context()))
		}
		e.ExpectTables()
	})
	runCase("table much larger than run", func(e *Env) {
		createTable(e, chsink.Snapshot{}, "", partitionedStorage)
		e.Exec("INSERT INTO t (id, p, v) SELECT number, number % 3, 'old' FROM numbers(100)")
		e.Load(newTable(chsink.Snapshot{}), fourRows)
		e.ExpectRows("SELECT v, count() FROM t WHERE valid_to IS NULL GROUP BY v ORDER BY v", "old|96", "x|4")
		e.Load(newTable(chsink.Snapshot{CloseMissing: true}), fourRows)
		e.ExpectRows("SELECT count(), countIf(valid_to IS NULL) FROM t", "104|4")
	})
	runCase("superseded rows", func(e *Env) {
		createTable(e, nil, ", ver Int64 DEFAULT 0", "ReplacingMergeTree(ver) PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0")
		e.Exec("INSERT INTO t SELECT number, 1, 'first', number % 2 FROM numbers(12)", "INSERT INTO t SELECT number, 1, 'second', 0 FROM numbers(12)")
		e.Load(newTable(chsink.Merge{}), samePartitionRow)
		e.ExpectRows("SELECT v, count(), sum(id % 2) FROM t GROUP BY v ORDER BY v", "first|5|5", "second|6|0", "x|1|1")
	})
}

func TestMergeRebuildsBucketsOnlyForMatchingKeys(t *testing.T) {
	before := rewrite.BucketSizeOverride.Swap(2)
	defer rewrite.BucketSizeOverride.Store(before)
	for inserted, expected := range map[string][]string{"(2, 9, 'late')": {"1|1|x", "2|9|late", "3|1|x"}, "(3, 9, 'late')": {"1|1|x", "3|1|x"}} {
		e := NewEnv(t, chtest.Start(t), Protocols[0])
		createTable(e, nil, "", partitionedStorage)
		e.Exec("INSERT INTO t VALUES (1, 1, 'a')")
		var buildCount atomic.Int64
		e.WithSink(e.OpenSink(e.DSN, chsink.WithHooks(chsink.Hooks{DDL: func(event chsink.DDLEvent) {
			if strings.Contains(event.SQL, "(part LowCardinality") && buildCount.Add(1) == 1 {
				e.Exec("INSERT INTO t VALUES " + inserted)
			}
		}}))).Load(newTable(chsink.Merge{}), `[{"id":1,"p":1,"v":"x"},{"id":3,"p":1,"v":"x"}]`)
		e.ExpectRows(rowsQuery, expected...)
		require.EqualValues(e, 4-len(expected), buildCount.Load(), "builds")
	}
}
