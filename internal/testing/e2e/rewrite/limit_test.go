package rewrite_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMaterializeReportsQueryLimitWithoutRetry(t *testing.T) {
	SkipUnlessLong(t)
	const numbers = "SELECT number AS n FROM numbers(100000)"
	const joined = "SELECT n FROM (" + numbers + ") AS a JOIN (" + numbers + ") AS b USING n"
	RunOnBothProtocols(t, func(e *Env) {
		for limit, query := range map[string]string{
			"max_memory_usage=50000000": "SELECT uniqExact(number) AS n FROM numbers(100000000)",
			"max_execution_time=1":      "SELECT sleepEachRow(0.1) AS n FROM numbers(100) SETTINGS max_block_size = 1",
			"max_rows_to_read=50000":    numbers,
			"max_bytes_to_read=700000":  numbers,
			"max_rows_in_set=1000":      numbers + " WHERE n + 1 IN (" + numbers + ")",
			"max_bytes_in_set=100000":   numbers + " WHERE n + 1 IN (" + numbers + ")",
			"max_rows_in_join=1000":     joined,
			"max_bytes_in_join=100000":  joined,
			"max_rows_to_group_by=1000": numbers + " GROUP BY n",
			"max_rows_to_sort=1000":     numbers + " ORDER BY sipHash64(n)",
		} {
			var retries atomic.Int64
			sink := e.OpenSink(WithParams(e.DSN, limit), chsink.WithHooks(chsink.Hooks{Retry: func(chsink.RetryEvent) { retries.Add(1) }}))
			_, err := sink.Materialize(e.Context(), chsink.Table{Name: "t", Mode: chsink.Replace{}}, query)
			setting, _, _ := strings.Cut(limit, "=")
			require.ErrorContains(e, err, "passed the limit "+setting)
			require.ErrorAs(e, err, new(*clickhouse.Exception))
			require.Zero(e, retries.Load(), limit)
		}
		e.ExpectTables()
	})
}
