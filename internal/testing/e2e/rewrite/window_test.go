package rewrite_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func loadZone(e *Env, name string) *time.Location {
	location, err := time.LoadLocation(name)
	require.NoError(e, err)
	return location
}

func newDate(year int, month time.Month, d int) time.Time {
	return time.Date(year, month, d, 0, 0, 0, 0, time.UTC)
}

func TestWindowBounds(t *testing.T) {
	type bounds struct {
		field      arrow.DataType
		column     string
		start, end any
		values     [4]string // the last value before the window, the first and last in it, and the first after it; empty if none exists
	}
	tokyo, zoneless := time.FixedZone("", 9*3600), &arrow.TimestampType{Unit: arrow.Second}
	first, second := time.Date(2026, 9, 1, 0, 0, 0, 0, tokyo), time.Date(2026, 9, 2, 0, 0, 0, 0, tokyo)
	wallDay := [4]string{`"2026-08-31T23:59:59"`, `"2026-09-01T00:00:00"`, `"2026-09-01T23:59:59"`, `"2026-09-02T00:00:00"`}
	runCases(t, map[string]bounds{
		"date in the bound's zone":        {Date, "Date", first, second.AddDate(0, 0, 1), [4]string{`"2026-08-31"`, `"2026-09-01"`, `"2026-09-02"`, `"2026-09-03"`}},
		"date outside the parser's range": {Date, "Date32", newDate(1800, 1, 1), newDate(9999, 1, 1), [4]string{`"1799-12-31"`, `"1800-01-01"`, `"9998-12-31"`, `"9999-01-01"`}},
		"repeated hour": {zoneless, "DateTime('Europe/Berlin')", newDate(2026, 10, 25).Add(2 * time.Hour), newDate(2026, 10, 25).Add(3 * time.Hour),
			[4]string{`"2026-10-25T01:59:59"`, `"2026-10-25T02:00:00"`, `"2026-10-25T02:59:59"`, `"2026-10-25T03:00:00"`}},
		"zoneless":           {zoneless, "DateTime64(0, 'UTC')", first, second, wallDay},
		"zoneless in a zone": {zoneless, "Nullable(DateTime('Asia/Kolkata'))", first, second, wallDay},
		"skipped midnight": {zoneless, "DateTime('America/Sao_Paulo')", newDate(2018, 11, 4), newDate(2018, 11, 5),
			[4]string{`"2018-11-03T23:59:59"`, `"2018-11-04T01:00:00"`, `"2018-11-04T23:59:59"`, `"2018-11-05T00:00:00"`}},
		"skipped half hour": {zoneless, "DateTime('Europe/Berlin')", newDate(2026, 3, 29), newDate(2026, 3, 29).Add(150 * time.Minute),
			[4]string{`"2026-03-28T23:59:59"`, `"2026-03-29T00:00:00"`, `"2026-03-29T01:59:59"`, `"2026-03-29T03:00:00"`}},
		"instants finer than the column": {TimestampMillis, "DateTime64(3, 'America/New_York')", first.Add(time.Microsecond), second,
			[4]string{`"2026-08-31T15:00:00Z"`, `"2026-08-31T15:00:00.001Z"`, `"2026-09-01T14:59:59.999Z"`, `"2026-09-01T15:00:00Z"`}},
		"negative":                 {Int64, "Int64", -5, int8(3), [4]string{"-6", "-5", "2", "3"}},
		"outside the type's range": {Int32, "Int8", -1000, 1000, [4]string{"", "-128", "127", ""}},
		"unsigned": {arrow.PrimitiveTypes.Uint64, "UInt64", uint64(1 << 63), uint64(math.MaxUint64),
			[4]string{`"9223372036854775807"`, `"9223372036854775808"`, `"18446744073709551614"`, `"18446744073709551615"`}},
	}, func(e *Env, b bounds) {
		if b.column == "Date32" {
			SkipWithout(e, WideDates)
		}
		e.Exec("CREATE TABLE t (at " + b.column + ", n Int64) ENGINE = MergeTree ORDER BY n")
		declared := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("at", b.field), RequiredField("n", Int64))}
		formatRows := func(offset int, indexes ...int) string {
			var objects []string
			for _, i := range indexes {
				if b.values[i] != "" {
					objects = append(objects, fmt.Sprintf(`{"at":%s,"n":%d}`, b.values[i], offset+i))
				}
			}
			return "[" + strings.Join(objects, ",") + "]"
		}
		e.Load(declared, formatRows(0, 0, 1, 2, 3))
		declared.Mode = chsink.Window{Column: "at", Start: b.start, End: b.end}
		e.Declare(declared, formatRows(10, 1, 2))
		expected := []string{"11", "12"}
		if b.values[0] != "" {
			valueErrors := RequireValueErrors(e, e.Write(declared, formatRows(20, 0, 1, 2, 3)))
			require.Len(e, valueErrors, 2)
			require.Equal(e, []any{"at", 0, 3}, []any{valueErrors[0].Column, valueErrors[0].Row, valueErrors[1].Row})
			require.ErrorContains(e, valueErrors[0], "outside the window")
			expected = []string{"0", "3", "11", "12"}
		}
		e.Commit()
		e.ExpectRows("SELECT n FROM t ORDER BY n", expected...)
	})
}

func TestWindowInvalidArguments(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("day", Date), RequiredField("n", Int64), RequiredField("s", String))}
		first, second := newDate(2026, 9, 1), newDate(2026, 9, 2)
		for phrase, mode := range map[string]chsink.Window{
			"must be midnight":       {Column: "day", Start: first.Add(time.Hour), End: second},
			"is not before":          {Column: "day", Start: first, End: first},
			"both be times":          {Column: "day", Start: first, End: 5},
			"cannot be compared":     {Column: "n", Start: first, End: second},
			"of the type string":     {Column: "day", Start: "2026-09-01", End: second},
			"of the type <nil>":      {Column: "n", Start: 1},
			"not a field":            {Column: "nope", Start: 1, End: 2},
			"bounds need an integer": {Column: "s", Start: 1, End: 2},
		} {
			declared.Mode = mode
			e.RequireDeclareError(declared, chsink.ErrInvalidTable, phrase)
		}
		declared.Mode, declared.FullRefresh = chsink.Window{Column: "day", Start: first, End: second}, true
		e.RequireDeclareError(declared, chsink.ErrInvalidTable, "erase the other windows")
		e.ExpectTables()
	})
}

func TestWindowIsIdempotentAndEmptyRunClears(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, "", partitionedStorage)
		e.Exec(insertInitialRows)
		declared := newTable(chsink.Window{Column: "p", Start: 1, End: 2})
		const others = partsQuery + " AND partition != '1' ORDER BY name"
		before := e.Exec(others)
		for range 3 {
			e.Load(declared, samePartitionRow, samePartitionRow, `[{"id":3,"p":1}]`)
			e.ExpectRows(rowsQuery, "1|1|x", "1|1|x", `3|1|\N`, "3|2|c", "4|3|d")
		}
		e.Load(declared)
		e.ExpectRows(rowsQuery, "3|2|c", "4|3|d")
		require.Equal(e, before, e.Exec(others))
	})
}

func TestCursorResumesMicrobatches(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		loadRows := func(sink *chsink.Sink, p int64) error {
			declared := newTable(chsink.Window{Column: "p", Start: p, End: p + 1})
			batch := e.NewBatch(itemSchema, fmt.Sprintf(`[{"id":1,"p":%d}]`, p))
			err := errors.Join(sink.EnsureSchema(e.Context(), declared), sink.Write(e.Context(), "t", batch))
			_, commitErr := sink.Commit(e.Context())
			return errors.Join(err, commitErr)
		}
		for expected := range int64(3) {
			next, found, err := chsink.Cursor[int64](e.Context(), e.Sink, "t", "p")
			require.NoError(e, err)
			if found {
				next++
			}
			require.Equal(e, expected, next)
			require.NoError(e, loadRows(e.Sink, next))
		}
		var group errgroup.Group
		for p := range int64(3) {
			group.Go(func() error { return loadRows(e.Sink.Fork(), 2+p) })
		}
		require.NoError(e, group.Wait())
		e.ExpectRows("SELECT p FROM t ORDER BY p", "0", "1", "2", "3", "4")
	})
}

func readCursor[T int64 | uint64 | string | time.Time](e *Env, column string) T {
	e.Helper()
	value, found, err := chsink.Cursor[T](e.Context(), e.Sink, "t", column)
	require.NoError(e, err)
	require.True(e, found)
	return value
}

func TestCursorColumnTypes(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec(`CREATE TABLE t (n Int64, u UInt64, s LowCardinality(Nullable(String)), none Nullable(Int8), d Date, old Date32,
			at Nullable(DateTime64(9, 'Europe/Berlin')), early DateTime64(3), sec DateTime) ENGINE = MergeTree ORDER BY n`)
		expectNoCursor := func(table, column string) {
			_, found, err := chsink.Cursor[int64](e.Context(), e.Sink, table, column)
			require.NoError(e, err)
			require.False(e, found)
		}
		expectNoCursor("missing", "n")
		expectNoCursor("t", "n")
		repeated := time.Date(2026, 10, 25, 1, 30, 0, 1, time.UTC) // the second 02:30 of that night in Berlin
		e.Exec(fmt.Sprintf(`INSERT INTO t VALUES (-7, 18446744073709551615, 'b\t', NULL, '2149-06-06', '1901-01-01', fromUnixTimestamp64Nano(%d), '1969-12-31 23:59:59.5', 4000000000),
			(-9, 1, NULL, NULL, '2000-01-01', '1900-01-01', NULL, '1960-01-01 00:00:00', 1), (5, 0, 'z', 1, 0, '1900-01-01', NULL, 0, 0)`, repeated.UnixNano()), "DELETE FROM t WHERE n = 5")
		expectNoCursor("t", "none")
		require.EqualValues(e, -7, readCursor[int64](e, "n"))
		require.EqualValues(e, uint64(math.MaxUint64), readCursor[uint64](e, "u"))
		require.Equal(e, "b\t", readCursor[string](e, "s"))
		require.Equal(e, newDate(2149, 6, 6), readCursor[time.Time](e, "d"))
		require.Equal(e, newDate(1901, 1, 1), readCursor[time.Time](e, "old"))
		require.Equal(e, repeated.In(loadZone(e, "Europe/Berlin")), readCursor[time.Time](e, "at"))
		require.EqualValues(e, -500, readCursor[time.Time](e, "early").UnixMilli())
		require.EqualValues(e, int64(4_000_000_000), readCursor[time.Time](e, "sec").Unix())
		for _, column := range []string{"u", "d", "nope"} {
			_, _, err := chsink.Cursor[int64](e.Context(), e.Sink, "t", column)
			require.ErrorIs(e, err, chsink.ErrSchemaMismatch)
			require.ErrorContains(e, err, `"`+column+`"`)
		}
	})
}
