package rewrite_test

import (
	"cmp"
	"flag"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func newObservedTable(mode chsink.Snapshot) chsink.Table {
	mode.ObservedAt = "seen"
	return chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), NullableField("seen", TimestampMillis), NullableField("v", String)), PrimaryKey: []string{"id"}, Mode: mode}
}

// formatObservations converts rows of the form "id milliseconds v" to JSON.
func formatObservations(rows ...string) string {
	for i, row := range rows {
		cells := strings.Fields(row)
		rows[i] = fmt.Sprintf(`{"id":%s,"seen":%s,"v":%q}`, cells[0], cells[1], cells[2])
	}
	return "[" + strings.Join(rows, ",") + "]"
}

const historyQuery = "SELECT id, v, toFloat64(valid_from), ifNull(toString(toFloat64(valid_to)), 'open') FROM t ORDER BY id, valid_from, valid_to"

func countSkipped(result chsink.TableResult) (rows int64) {
	for _, w := range result.Warnings {
		if w.Code == chsink.WarnObservationSkipped {
			rows += w.Count
		}
	}
	return rows
}

func TestObservedAtClosesAndReopensKey(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newObservedTable(chsink.Snapshot{CloseMissing: true})
		rows := formatObservations("1 3000 a", "1 1000 a", "2 1000 b", "2 2000 b", "2 3000 c")
		require.Empty(e, e.Load(declared, rows).Warnings)
		expected := []string{"1|a|1|2", "1|a|3|open", "2|b|1|3", "2|c|3|open"}
		e.ExpectRows(historyQuery, expected...)
		repeat := e.Load(declared, rows)
		require.EqualValues(e, 5, countSkipped(repeat))
		require.Contains(e, JoinMessages(repeat.Warnings, chsink.WarnObservationSkipped), "no later than the table's recorded history")
		e.Load(declared) // an empty run has no observation time, so it closes no key
		e.ExpectRows(historyQuery, expected...)

		declared.FullRefresh = true
		require.Zero(e, countSkipped(e.Load(declared, formatObservations("1 500 z", "2 1500 y"))))
		e.ExpectRows(historyQuery, "1|z|0.5|1.5", "2|y|1.5|open")
	})
}

// The second key's valid_from precedes both observation times, so only its ObservedAt shows that these times were loaded.
func TestObservedAtRepeatKeepsBackdatedKeyOpen(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newObservedTable(chsink.Snapshot{UpdatedAt: "at", CloseMissing: true})
		declared.Schema = NewSchema(append(declared.Schema.Fields(), RequiredField("at", TimestampMillis))...)
		const rows = `[{"id":1,"seen":10000,"at":1000,"v":"a"},{"id":1,"seen":20000,"at":1000,"v":"a"},{"id":2,"seen":20000,"at":2000,"v":"b"}]`
		e.Load(declared, rows)
		require.EqualValues(e, 3, countSkipped(e.Load(declared, rows)))
		e.ExpectRows(historyQuery, "1|a|1|open", "2|b|2|open")

		declared.Mode = chsink.Snapshot{UpdatedAt: "at", CloseMissing: true, ObservedAt: "noticed"}
		declared.Schema = NewSchema(RequiredField("id", Int64), RequiredField("noticed", TimestampMillis), RequiredField("at", TimestampMillis))
		declared.Columns = map[string]chsink.Column{"noticed": {RenamedFrom: "seen"}}
		require.EqualValues(e, 1, countSkipped(e.Load(declared, `[{"id":3,"noticed":15000,"at":3000}]`)))
		e.ExpectRows(historyQuery, "1|a|1|open", "2|b|2|open")
	})
}

func TestObservedAtMorePreciseThanValidFrom(t *testing.T) {
	SkipUnlessLong(t)
	runCases(t, map[string]string{
		"seconds": "valid_from DateTime, valid_to Nullable(DateTime)", "mixed": "valid_from DateTime64(3), valid_to Nullable(DateTime64(0, 'Asia/Tokyo'))",
	}, func(e *Env, columns string) {
		e.Exec("CREATE TABLE t (id Int64, seen DateTime64(3, 'UTC'), v Nullable(String), " + columns + ") ORDER BY id")
		declared := newObservedTable(chsink.Snapshot{CloseMissing: true})
		rows := formatObservations("1 1200 a", "1 1700 b", "2 1200 c", "3 1700 d", "4 1700 e")
		e.Load(declared, rows)
		require.EqualValues(e, 5, countSkipped(e.Load(declared, rows)))
		require.EqualValues(e, 1, countSkipped(e.Load(declared, formatObservations("1 1900 x", "1 2100 b", "3 2600 d"))))
		e.ExpectRows(historyQuery, "1|a|1|1", "1|b|1|2", "2|c|1|1", "3|d|1|2", "3|d|2|open", "4|e|1|2")
	})
}

func TestObservedAtFieldTypes(t *testing.T) {
	SkipUnlessLong(t)
	type kind struct {
		arrow.DataType
		suffix, expected string
	}
	runCases(t, map[string]kind{
		"date":        {Date, "", " 00:00:00.000000"},
		"zoneless":    {&arrow.TimestampType{Unit: arrow.Second}, "T01:02:03", " 01:02:03.000000"},
		"nanoseconds": {&arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"}, "T01:02:03.123456789Z", " 01:02:03.123456789"},
	}, func(e *Env, c kind) {
		declared := newObservedTable(chsink.Snapshot{CloseMissing: true})
		declared.Schema = NewSchema(RequiredField("id", arrow.PrimitiveTypes.Float64), RequiredField("k", String), RequiredField("seen", c.DataType))
		declared.PrimaryKey, declared.Columns = []string{"id", "k"}, map[string]chsink.Column{"k": {Type: "LowCardinality(String)"}}
		e.Load(declared, fmt.Sprintf(`[{"id":"NaN","k":"a","seen":"1960-01-01%[1]s"},{"id":"NaN","k":"a","seen":"1960-01-02%[1]s"}]`, c.suffix))
		e.Load(declared, fmt.Sprintf(`[{"id":"NaN","k":"a","seen":"1960-01-03%[1]s"},{"id":"NaN","k":"b","seen":"2200-01-01%[1]s"}]`, c.suffix))
		e.ExpectRows("SELECT k, valid_from, valid_to FROM t ORDER BY k", "a|1960-01-01"+c.expected+"|2200-01-01"+c.expected, "b|2200-01-01"+c.expected+`|\N`)
	})
}

func TestObservedAtInvalidRows(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newObservedTable(chsink.Snapshot{})
		e.Exec("CREATE TABLE t (id Int64, seen DateTime64(3, 'UTC'), v Nullable(String), valid_from DateTime, valid_to Nullable(DateTime)) ORDER BY id")
		for phrase, rows := range map[string]string{
			`the key (1) 2 times at 1970-01-01 00:00:02.000 in "seen"`:                   formatObservations("1 1000 a", "1 2000 a", "1 2000 a"),
			`23:59:59.500 in "seen", which the DateTime column "valid_from" cannot hold`: formatObservations("1 -500 a"),
		} {
			e.Declare(declared, rows)
			_, err := e.Sink.Commit(e.Context())
			require.ErrorContains(e, err, phrase)
			require.NoError(e, e.Sink.Abort(e.Context()))
		}
		e.Declare(declared)
		require.Equal(e, "seen", RequireValueErrors(e, e.Write(declared, `[{"id":1}]`))[0].Column)
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectRows("SELECT count() FROM t", "0")

		e.Exec("CREATE OR REPLACE TABLE t (id Int64, seen DateTime64(3, 'UTC') EPHEMERAL, at DateTime64(3, 'UTC'), valid_from DateTime, valid_to Nullable(DateTime)) ORDER BY id")
		declared = newObservedTable(chsink.Snapshot{UpdatedAt: "at"})
		declared.Schema = NewSchema(RequiredField("id", Int64), RequiredField("seen", TimestampMillis), RequiredField("at", TimestampMillis))
		e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, `"seen" is EPHEMERAL`)
	})
}

func TestObservedAtRequiresStoredTimeColumns(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newObservedTable(chsink.Snapshot{UpdatedAt: "at"})
		declared.Schema = NewSchema(RequiredField("id", Int64), RequiredField("seen", TimestampMillis), RequiredField("at", TimestampMillis))
		recreateTable := func(columns string) {
			e.Exec("CREATE OR REPLACE TABLE t (id Int64, " + columns + ", valid_from DateTime64(3), valid_to Nullable(DateTime64(3))) ORDER BY id")
		}
		for phrase, columns := range map[string]string{
			`"seen" is String`:  "seen String, at DateTime64(3)",
			`"at" is Dynamic`:   "seen DateTime64(3), at Dynamic",
			`"at" is EPHEMERAL`: "seen DateTime64(3), at DateTime64(3) EPHEMERAL",
		} {
			recreateTable(columns)
			e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, phrase)
		}
		recreateTable("noticed String, at DateTime64(3)")
		declared.Columns = map[string]chsink.Column{"seen": {RenamedFrom: "noticed"}}
		e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, `"noticed" is String`)
	})
}

func TestUpdatedAtEphemeralFailsOnSecondLoad(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, at DateTime64(3) EPHEMERAL, valid_from DateTime64(3), valid_to Nullable(DateTime64(3))) ORDER BY id")
		declared := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), RequiredField("at", TimestampMillis)), PrimaryKey: []string{"id"}, Mode: chsink.Snapshot{UpdatedAt: "at"}}
		e.Load(declared, `[{"id":1,"at":1000}]`)
		e.Declare(declared, `[{"id":1,"at":2000}]`)
		_, err := e.Sink.Commit(e.Context())
		require.ErrorContains(e, err, "column")
		e.ExpectRows("SELECT id, toFloat64(valid_from), valid_to IS NULL FROM t", "1|1|1")
	})
}

func TestObservedAtComputedColumns(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, runs := range [][]string{{formatObservations("1 1000 a", "1 2000 a", "1 3000 b")}, {formatObservations("1 1000 a"), formatObservations("1 3000 b")}} {
			e.Exec("CREATE OR REPLACE TABLE t (id Int64, seen DateTime64(3, 'UTC') EPHEMERAL, v Nullable(String) EPHEMERAL, valid_from DateTime, valid_to Nullable(DateTime), " +
				"loud Nullable(String) DEFAULT upper(v), second Int64 MATERIALIZED toSecond(seen), live Bool MATERIALIZED valid_to IS NULL, " +
				"born String DEFAULT concat(toString(live), toString(toSecond(valid_from)))) ORDER BY id")
			for _, rows := range runs {
				e.Load(newObservedTable(chsink.Snapshot{}), rows)
			}
			e.ExpectRows("SELECT loud, second, live, born, toInt64(valid_to) FROM t ORDER BY valid_from", "A|1|false|true1|3", `B|3|true|true3|\N`)
		}
	})
}

func TestObservedAtWithMasks(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newObservedTable(chsink.Snapshot{CloseMissing: true})
		declared.Masks, declared.Layout.Settings = true, map[string]any{"min_bytes_for_wide_part": 0}
		var rows []string
		for id := range 20 {
			rows = append(rows, fmt.Sprint(id, " 100 y"), fmt.Sprint(id, " 200 z"), fmt.Sprint(id, " 1000 a"), fmt.Sprint(id, " 2000 b"), fmt.Sprint(id, " 3000 c"))
		}
		e.Load(declared, formatObservations(rows...))
		result := e.Load(declared, formatObservations("1 4000 c", "2 4000 d", "1 5000 c"))
		require.Equal(e, []int64{1, 19, 0}, []int64{result.Inserted, result.Updated, result.Deleted})
		e.ExpectRows("SELECT count() FROM t WHERE NOT _row_exists SETTINGS apply_deleted_mask = 0", "19")
		e.ExpectRows("SELECT v, toInt64(valid_to), count() FROM t WHERE v IN ('c', 'd') GROUP BY ALL ORDER BY ALL", "c|4|19", `c|\N|1`, "d|5|1")
	})
}

// The other writer opens and closes a key in another partition, so the partitions that the first build read are unchanged.
func TestObservedAtWithConcurrentWriter(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newObservedTable(chsink.Snapshot{CloseMissing: true})
		declared.Layout.PartitionBy = "id"
		e.Load(declared, formatObservations("1 1000 a"))
		proxy := faultproxy.New(e, e.DSN)
		slow := e.WithSink(e.OpenSink(proxy.DSN))
		proxy.RunBefore(`"tables":[`, func() { e.Load(declared, formatObservations("1 3000 a", "2 3000 x", "1 4000 a")) })
		require.EqualValues(e, 2, countSkipped(slow.Load(declared, formatObservations("1 1000 a", "1 2000 b", "1 5000 c"))))
		e.ExpectRows(historyQuery, "1|a|1|5", "1|c|5|open", "2|x|3|4")
	})
}

// A version with a future time makes the run skip its rows, which fails the check. That version is in a partition that the run does not
// read.
func TestObservedAtSecondCommitRescansHistory(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newObservedTable(chsink.Snapshot{CloseMissing: true})
		declared.Layout.PartitionBy = "id"
		e.Load(declared, formatObservations("1 1000 a", "1 800000 a", "9 800000 stray", "1 900000 a"))
		declared.Checks = []chsink.Check{{Name: "fresh", Query: "SELECT id FROM candidate WHERE valid_to IS NULL AND v = 'a'"}}
		e.Declare(declared, formatObservations("1 2000 b"))
		_, err := e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrCheckFailed)

		_, err = e.Sink.Delete(e.Context(), "t", "id = 9")
		require.NoError(e, err)
		result := e.Commit().Tables[0]
		require.Equal(e, []int64{1, 1, 0}, []int64{result.Inserted, result.Updated, countSkipped(result)})
		e.ExpectRows(historyQuery, "1|a|1|2", "1|b|2|open")
	})
}

var observationCount = flag.Int("observations", 0, "run every case of TestObservedAtManyTimesInOnePass with this many rows, and log its cost")

// Each case would take quadratic time or memory if keys were joined with times, or if a row held a list of times.
func TestObservedAtManyTimesInOnePass(t *testing.T) {
	t.Parallel()
	e := NewEnv(t, chtest.Start(t), Protocols[0])
	var statements atomic.Int64
	sink := e.OpenSink(WithParams(e.DSN, "max_memory_usage=1000000000"), chsink.WithHooks(chsink.Hooks{DDL: func(chsink.DDLEvent) { statements.Add(1) }}))
	n := cmp.Or(*observationCount, 20_000)
	cases := []struct {
		keys, times int
		updatedAt   string
	}{{n, n, ""}, {1, n, "seen"}, {n / 100, 100, ""}, {n / 100, 100, "seen"}}
	if *observationCount == 0 {
		cases = cases[:2]
	}
	for i, c := range cases {
		declared := newObservedTable(chsink.Snapshot{CloseMissing: true, UpdatedAt: c.updatedAt})
		declared.Name, declared.Schema = fmt.Sprint("t", i), nil
		statements.Store(0)
		result, err := sink.Materialize(e.Context(), declared, fmt.Sprintf(
			"SELECT number %% %d AS id, toDateTime64(intDiv(number, %d), 3, 'UTC') AS seen, number AS v FROM numbers(%d)", c.keys, n/c.times, n))
		require.NoError(e, err)
		if *observationCount > 0 {
			e.Logf("%+v: %d statements; their CPU seconds and peak MB: %s", c, statements.Load(), e.Exec("SYSTEM FLUSH LOGS",
				"SELECT round(sum(ProfileEvents['OSCPUVirtualTimeMicroseconds']) / 1e6, 1), round(max(memory_usage) / 1e6) FROM system.query_log "+
					"WHERE startsWith(query_id, 'chsink-"+result.RunID+"')"))
		} else {
			require.Less(e, statements.Load(), int64(30))
		}
		e.ExpectRows("SELECT count(), countIf(valid_to IS NULL), countIf(toInt64(valid_to) = toInt64(valid_from) + 1) FROM "+declared.Name,
			fmt.Sprintf("%d|%d|%d", n, n/c.times, n-n/c.times))
	}
}
