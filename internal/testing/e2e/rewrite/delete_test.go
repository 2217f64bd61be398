package rewrite_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	googleuuid "github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const includeDeletedRows = " SETTINGS apply_deleted_mask = 0"

func deleteWhere(e *Env, where string, args ...any) int64 {
	e.Helper()
	result, err := e.Sink.Delete(e.Context(), "t", where, args...)
	require.NoError(e, err, where)
	require.True(e, result.Tables[0].Published)
	return result.Tables[0].Deleted
}

func TestDeleteCopiesOnlyAffectedParts(t *testing.T) {
	SkipUnlessLong(t)
	RunOnBothProtocols(t, func(e *Env) {
		createTable(e, nil, ", twice Int64 MATERIALIZED id * 2, next ALIAS id + 1", partitionedStorage)
		e.Exec(insertInitialRows, "INSERT INTO t VALUES (5, 3, NULL)", "CREATE TABLE gone (id Int64) ENGINE = MergeTree ORDER BY id",
			"INSERT INTO gone VALUES (3), (4), (5)", "DELETE FROM gone WHERE id = 5", "SYSTEM STOP MERGES t")
		const untouched = "SELECT hash_of_all_files FROM system.parts" + tableFilter + " AND active AND partition != '1' ORDER BY ALL"
		before := e.Exec(untouched)

		require.EqualValues(e, 1, deleteWhere(e, "t.twice = ? AND next = 2 AND v != '?' -- or ?", 2))
		require.Equal(e, before, e.Exec(untouched))
		require.Zero(e, deleteWhere(e, "v = ? AND v != 'a'", nil), "NULL is not true")
		require.EqualValues(e, 2, deleteWhere(e, "id IN (SELECT id FROM gone);"), "the deleted mask of another table must apply")
		e.ExpectRows(rowsQuery, "2|1|b", `5|3|\N`)
		require.EqualValues(e, 2, deleteWhere(e, "true"))
		e.ExpectRows(rowsQuery)
		e.ExpectTables("gone", "t")
	})
}

func TestDeleteIgnoresProjectionOrder(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, ", n Int64, PROJECTION by_n (SELECT * ORDER BY n)", partitionedStorage)
		e.Exec("INSERT INTO t SELECT number, 1, 'a', intHash32(number) % 1000 FROM numbers(100000)")
		expected := e.Exec("SELECT count(), sum(id) FROM t WHERE n != 7")
		require.EqualValues(e, 86, deleteWhere(e, "n = 7"))
		require.Equal(e, expected, e.Exec("SELECT count(), sum(id) FROM t"))
	})
}

func TestDeleteErasesHiddenRows(t *testing.T) {
	const blocks = ", enable_block_number_column = 1, enable_block_offset_column = 1"
	runCases(t, map[string][]string{
		"masked":       {partitionedStorage, insertInitialRows, "DELETE FROM t WHERE id IN (1, 3)"},
		"wide, masked": {partitionedStorage + " SETTINGS min_bytes_for_wide_part = 0", insertInitialRows, "DELETE FROM t WHERE id IN (1, 3)"},
		"patched": {partitionedStorage + " SETTINGS apply_patches_on_merge = 0" + blocks, insertInitialRows, "SYSTEM STOP MERGES t",
			"DELETE FROM t WHERE id IN (1, 3) SETTINGS lightweight_delete_mode = 'lightweight_update_force', allow_experimental_lightweight_update = 1"},
		"updated": {partitionedStorage + " SETTINGS apply_patches_on_merge = 0" + blocks, "INSERT INTO t VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 1, 'c'), (4, 3, 'd')", "SYSTEM STOP MERGES t",
			"DELETE FROM t WHERE id IN (1, 3) SETTINGS lightweight_delete_mode = 'lightweight_update_force', allow_experimental_lightweight_update = 1"},
		"superseded": {"ReplacingMergeTree ORDER BY id", "SYSTEM STOP MERGES t", "INSERT INTO t VALUES (2, 1, 'a'), (4, 3, 'c')", "INSERT INTO t VALUES (2, 1, 'b'), (4, 3, 'd')"},
	}, func(e *Env, steps []string) {
		createTable(e, nil, "", steps[0])
		e.Exec(steps[1:]...)
		e.ExpectRows("SELECT count() FROM t WHERE v IN ('a', 'c')"+includeDeletedRows, "2")
		require.Zero(e, deleteWhere(e, "v IN ?", []string{"a", "c"}))
		e.ExpectRows(rowsQuery+includeDeletedRows, "2|1|b", "4|3|d")
		e.ExpectRows("SELECT name FROM system.parts" + tableFilter + " AND active AND startsWith(name, 'patch')")
	})
}

func TestDeleteMatchesCurrentRowOfEachKey(t *testing.T) {
	SkipUnlessLong(t)
	runCases(t, map[string]string{
		"no version":           "ReplacingMergeTree ORDER BY id",
		"tombstones":           "ReplacingMergeTree(version, gone) PARTITION BY id % 2 ORDER BY id",
		"moving keys":          "ReplacingMergeTree(version, gone) PARTITION BY p ORDER BY id",
		"keys with equal text": "ReplacingMergeTree(version) PARTITION BY p ORDER BY (id DIV 2, toDateTime(1761438600 + id % 2 * 3600, 'Europe/Berlin')) SETTINGS allow_nullable_key = 1",
		"moving, unordered":    "ReplacingMergeTree PARTITION BY p ORDER BY (id DIV 4, nullIf(id, 3)) SETTINGS allow_nullable_key = 1",
	}, func(e *Env, storage string) {
		random := rand.New(rand.NewPCG(17, 0))
		createTable(e, nil, ", version UInt8, gone UInt8", storage)
		for _, where := range []string{"v = 'a'", "p = 1", "gone OR version = 2"} {
			e.Exec("SYSTEM STOP MERGES t")
			for range 4 {
				var rows []string
				for _, id := range random.Perm(24)[:12] {
					rows = append(rows, fmt.Sprintf("(%d, %d, '%c', %d, %d)", id, random.IntN(3), 'a'+random.IntN(3), random.IntN(4), random.IntN(5)/4))
				}
				e.Exec("INSERT INTO t VALUES " + strings.Join(rows, ", "))
			}
			const current = "SELECT * FROM t FINAL ORDER BY ALL"
			e.Exec("CREATE OR REPLACE TABLE was ENGINE = Memory AS " + current)

			deleted := deleteWhere(e, where)
			require.Equal(e, e.Exec("SELECT * FROM was WHERE NOT ("+where+") ORDER BY ALL"), e.Exec(current), where)
			e.ExpectRows("SELECT count() FROM was WHERE "+where, fmt.Sprint(deleted))
			require.Positive(e, deleted)
			e.ExpectRows("SELECT count() FROM t WHERE "+where, "0")
		}
	})
}

func TestConditionArgumentsAreBoundAsValues(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		id, day := googleuuid.New(), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		cases := []struct {
			kind, stored, nearbyValue string
			arg                       any
		}{
			{"String", `'x\' OR 1 --\\?'`, "'x'", `x' OR 1 --\?`},
			{"String", "unhex('00ff0a')", "''", []byte{0, 255, 10}},
			{"UInt64", "18446744073709551615", "18446744073709551614", uint64(math.MaxUint64)},
			{"Int64", "-9223372036854775808", "-9223372036854775807", new(int64(math.MinInt64))},
			{"Int128", "toInt128('-18446744073709551617')", "toInt128('-18446744073709551616')", new(big.Int).Not(new(big.Int).Lsh(big.NewInt(1), 64))},
			{"Float32", "0.1", "0.10000001", float32(0.1)},
			{"Float64", "-inf", "inf", math.Inf(-1)},
			{"Decimal(38, 20)", "'1.00000000000000000001'", "'1'", decimal.RequireFromString("1.00000000000000000001")},
			{"DateTime64(9, 'Asia/Tokyo')", "'2026-01-01 09:00:00.000000001'", "'2026-01-01 09:00:00'", time.Date(2026, 1, 1, 1, 0, 0, 1, time.FixedZone("", 3600))},
			{"Date32", "'2299-01-02'", "'2299-01-01'", time.Date(2299, 1, 2, 0, 0, 0, 0, time.UTC)},
			{"UUID", "'" + id.String() + "'", "generateUUIDv4()", id},
			{"IPv4", "'10.0.0.1'", "'10.0.0.2'", netip.MustParseAddr("10.0.0.1")},
			{"DateTime('UTC')", "'2026-01-01 00:00:00'", "'2026-01-01 00:00:01'", day},
			{"DateTime64(3, 'UTC')", "'2026-01-01 00:00:00'", "'2026-01-01 00:00:01'", day},
			{"Bool", "true", "false", true},
		}
		var columns, rows, conditions []string
		var args []any
		for i, c := range cases {
			columns, conditions = append(columns, fmt.Sprintf("c%d %s", i, c.kind)), append(conditions, fmt.Sprintf("c%[1]d = ? AND c%[1]d IN ?", i))
			args = append(args, c.arg, []any{c.arg})
		}
		for differing := -1; differing < len(cases); differing++ { // only the first row has every value
			var cells []string
			for i, c := range cases {
				cells = append(cells, map[bool]string{false: c.stored, true: c.nearbyValue}[i == differing])
			}
			rows = append(rows, "("+strings.Join(cells, ", ")+")")
		}
		e.Exec("CREATE TABLE t ("+strings.Join(columns, ", ")+") ENGINE = MergeTree ORDER BY ()", "INSERT INTO t VALUES "+strings.Join(rows, ", "))
		e = e.WithSink(e.OpenSink(WithParams(e.DSN, "session_timezone=America/Lima")))
		require.Zero(e, deleteWhere(e, "c2 IN ? OR c3 IN (?) OR 1-? = 0 OR c13 IN (?)", []uint64{}, []int{1, 2}, -1, []time.Time{day.Add(time.Microsecond)}))
		require.EqualValues(e, 1, deleteWhere(e, strings.Join(conditions, " AND "), args...))
	})
}

func TestDeleteRemovesMatchingConcurrentInsert(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, "", partitionedStorage)
		e.Exec(insertInitialRows)
		var once sync.Once
		e = e.WithSink(e.OpenSink(e.DSN, chsink.WithHooks(chsink.Hooks{DDL: func(event chsink.DDLEvent) {
			if strings.Contains(event.SQL, "__chsink_lock") {
				once.Do(func() { e.Exec("INSERT INTO t VALUES (8, 2, 'a'), (9, 3, 'z')") })
			}
		}})))
		require.EqualValues(e, 2, deleteWhere(e, "t.v = ?", "a"))
		e.ExpectRows(rowsQuery, "2|1|b", "3|2|c", "4|3|d", "9|3|z")
	})
}

func TestDeleteInvalidArguments(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		_, err := e.Sink.Delete(e.Context(), "t", "true")
		require.ErrorIs(e, err, chsink.ErrUnknownTable)

		createTable(e, nil, "", partitionedStorage)
		e.Exec(insertInitialRows, "CREATE TABLE sums (id Int64, n Int64) ENGINE = SummingMergeTree ORDER BY id")
		_, err = e.Sink.Delete(e.Context(), "sums", "n = 0")
		require.ErrorIs(e, err, chsink.ErrSchemaMismatch)
		require.ErrorContains(e, err, "use Materialize")
		for where, phrase := range map[string]string{" ": "write true", "nope = 1": "nope", "id = ": "yntax"} {
			result, err := e.Sink.Delete(e.Context(), "t", where)
			require.ErrorContains(e, err, phrase)
			require.ErrorContains(e, err, `table "t"`)
			require.False(e, len(result.Tables) > 0 && result.Tables[0].Published)
		}
		e.ExpectRows("SELECT count() FROM t", "4")
		e.ExpectTables("sums", "t")
	})
}
