package pipeline_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// workTableMarker appears only in the statement that stores a query's rows in an intermediate table.
const workTableMarker = "rowNumberInAllBlocks() AS"

func openProxiedWithParams(e *Env, params string) (*Env, *faultproxy.Proxy) {
	proxy := faultproxy.New(e, e.DSN)
	return e.WithSink(e.OpenSink(WithParams(proxy.DSN, params), chsink.WithRetry(time.Minute, time.Millisecond))), proxy
}

func TestMaterializeMatchingTypesSkipWorkTable(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := openProxiedWithParams(direct, "max_threads=2")
		var columns []string
		for i, value := range []string{
			"toLowCardinality(toString(number))", "toLowCardinality('a')", "toLowCardinality(nullIf(toString(number), '1'))", "toDecimal64(number, 2)",
			"toDateTime64(number, 3, 'Asia/Tokyo')", "toDateTime(number)", "toDate32(number)", "number = 1", "toBool(number)", "toFixedString('a', 2)",
			`CAST('it\'s', 'Enum8(\'it\\\'s\' = 1)')`, "CAST((number, [NULL]), 'Tuple(`a b` UInt64, c Array(Nullable(String)))')", "map('a', [number])",
			`CAST('{"a":1}', 'JSON(a UInt8, max_dynamic_paths = 8)')`, "CAST(number, 'Variant(String, UInt64)')", "CAST(number, 'Dynamic')",
			"CAST((1, 2), 'Point')", "CAST(number, 'SimpleAggregateFunction(sum, UInt64)')", "toIPv6('::1')",
		} {
			columns = append(columns, fmt.Sprintf("%s AS c%d", value, i))
		}
		query := "SELECT toNullable(number) AS id, " + strings.Join(columns, ", ") + " FROM numbers(3)"
		for _, mode := range []chsink.Mode{chsink.Replace{}, chsink.Upsert{}, chsink.Window{Column: "id", Start: 0, End: 3}} {
			proxy.ClearSteps()
			require.EqualValues(e, 3, requireMaterialize(e, newQueryTable(mode), query).Rows)
			require.Empty(e, proxy.FindSteps(workTableMarker), mode)
			require.Equal(e, e.Exec(query), e.Exec("SELECT * FROM t ORDER BY id"))
			e.Exec("DROP TABLE t")
		}
	})
}

func TestMaterializeCountsRowsRemovedByStage(t *testing.T) {
	SkipWithout(t, WrittenRows)
	RunOnBothProtocols(t, func(direct *Env) {
		e, _ := openProxiedWithParams(direct, "min_insert_block_size_rows=1&max_block_size=1")
		table := newQueryTable(chsink.Upsert{})
		require.EqualValues(e, 40, requireMaterialize(e, table, "SELECT 1 AS id, number + sleepEachRow(0.005) AS n FROM numbers(40)").Rows)
		e.ExpectRows("SELECT n FROM t FINAL", "39")
		table = chsink.Table{Name: "expiring", Layout: chsink.Layout{TTL: "day + INTERVAL 1 DAY"}}
		require.EqualValues(e, 9, requireMaterialize(e, table, "SELECT toDate('2001-01-01') AS day, sleepEachRow(0.01) AS n FROM numbers(9)").Rows)
	})
}

func TestMaterializeKeepsOrderAcrossBlocksAndThreads(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		e, proxy := openProxiedWithParams(direct, "min_insert_block_size_rows=1000&max_block_size=1000&max_threads=8")
		for _, mode := range []chsink.Mode{chsink.Upsert{}, chsink.Merge{}} {
			requireMaterialize(e, newQueryTable(mode), "SELECT toNullable(number % 500) AS id, number AS n FROM numbers_mt(20000) ORDER BY n DESC")
			e.ExpectRows("SELECT count(), countIf(id = n) FROM "+getFromClause(e, "t"), "500|500")
			e.Exec("DROP TABLE t")
		}
		require.Empty(e, proxy.FindSteps(workTableMarker))
	})
}

func TestMaterializeValidatesDuringStageInsert(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		e, proxy := openProxiedWithParams(direct, "max_threads=2")
		const lastRowNullQuery = "SELECT nullIf(number, 70000) AS id FROM numbers(70001)"
		require.Equal(e, 70000, RequireValueErrors(e, requireMaterializeError(e, newQueryTable(nil), lastRowNullQuery))[0].Row)
		require.Equal(e, 2, RequireValueErrors(e, requireMaterializeError(e, newQueryTable(chsink.Window{Column: "id", Start: 0, End: 2}), "SELECT number AS id FROM numbers(3)"))[0].Row)
		e.ExpectTables()

		// Rows that the query itself filters out are not validated.
		proxy.ClearSteps()
		requireMaterialize(e, newQueryTable(chsink.Replace{}), "SELECT * FROM ("+lastRowNullQuery+") WHERE id < 2")
		requireMaterialize(e, newQueryTable(chsink.Window{Column: "id", Start: 0, End: 2}), "SELECT number AS id FROM numbers(9) ORDER BY -id DESC LIMIT 2")
		require.Empty(e, proxy.FindSteps(workTableMarker))
		e.ExpectRows("SELECT id FROM t ORDER BY id", "0", "1")
	})
}

func TestMaterializeValidatesConcurrentTypeChange(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := openProxiedWithParams(direct, "max_threads=2")
		e.Exec("CREATE TABLE source ENGINE = Memory AS SELECT toInt32(1) AS id")
		proxy.RunBefore("INSERT INTO", func() { e.Exec("CREATE OR REPLACE TABLE source ENGINE = Memory AS SELECT toInt64(4294967297) AS id") })
		require.ErrorContains(e, RequireValueErrors(e, requireMaterializeError(e, newQueryTable(nil), "SELECT id FROM source"))[0], "from Int64 to Int32")
		e.ExpectTables("source")
	})
}

func TestMaterializeLostReplyStagesRowsOnce(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := openProxiedWithParams(direct, "max_threads=2")
		proxy.FailOnce("INSERT INTO", faultproxy.LoseReply)
		require.EqualValues(e, 2, requireMaterialize(e, newQueryTable(nil), "SELECT number AS id FROM numbers(2)").Rows)
		e.ExpectRows("SELECT id FROM t ORDER BY id", "0", "1")
		e.ExpectTables("t")
	})
}
