package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func formatValuesQuery(rows string) string {
	return "SELECT * FROM values('id Int64, v String', " + rows + ")"
}

func TestMaterializeInEveryMode(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for mode, expected := range map[string]string{
			"append": "1a 2a 2b 2c 3b", "upsert": "1a 2c 3b", "replace": "2b 2c 3b", "merge": "1a 2c 3b", "delete_insert": "1a 2b 2c 3b", "window": "2b 2c 3b",
		} {
			args := map[string]map[string]string{"window": {"column": "id", "start": "0", "end": "9"}}[mode]
			parsed, err := chsink.ParseMode(mode, args)
			require.NoError(e, err)
			requireMaterialize(e, newQueryTable(parsed), formatValuesQuery("(1, 'a'), (2, 'a')"))
			require.EqualValues(e, 3, requireMaterialize(e, newQueryTable(parsed), formatValuesQuery("(2, 'b'), (3, 'b'), (2, 'c')")).Rows)
			e.ExpectRows("SELECT concat(id, v) FROM "+getFromClause(e, "t")+" ORDER BY ALL", strings.Fields(expected)...)
			e.ExpectTables("t")
			e.Exec("DROP TABLE t")
		}
		requireMaterialize(e, newQueryTable(chsink.Snapshot{}), formatValuesQuery("(1, 'a'), (2, 'a')"))
		requireMaterialize(e, newQueryTable(chsink.Snapshot{}), "SELECT id, if(id = 2, 'b', v) AS v FROM t")
		e.ExpectRows("SELECT id, v, valid_to IS NULL FROM t ORDER BY ALL", "1|a|1", "2|a|0", "2|b|1")
	})
}

func TestMaterializeKeepsLastDuplicateInQueryOrder(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, mode := range []chsink.Mode{chsink.Upsert{}, chsink.Merge{}} {
			requireMaterialize(e, newQueryTable(mode), "SELECT number % 2 AS id, number AS n FROM numbers_mt(150000) ORDER BY n DESC")
			e.ExpectRows("SELECT * FROM "+getFromClause(e, "t")+" ORDER BY id", "0|0", "1|1")
			e.Exec("DROP TABLE t")
		}
	})
}

func TestMaterializeUsesStandardSQL(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE o ENGINE = Memory AS SELECT toInt64(number) AS id FROM numbers(2)",
			"CREATE TABLE c ENGINE = Memory AS SELECT toInt64(1) AS id, 7 AS score")
		const query = `-- the customer's score; if any
			SELECT id, CAST(score, 'Int32') AS score, CAST('1 Sep 2026 12:00', 'DateTime') AS at FROM o LEFT JOIN c USING id
			UNION SELECT 1, 7, toDateTime('2026-09-01 12:00:00'); -- done`
		requireMaterialize(e, newQueryTable(nil), query)
		require.NoError(e, e.Sink.CreateView(e.Context(), "v", query))
		for _, name := range []string{"t", "v"} {
			e.ExpectRows("SELECT * FROM "+name+" ORDER BY id", `0|\N|2026-09-01 12:00:00`, "1|7|2026-09-01 12:00:00")
		}
		e.ExpectColumns("t", "id|Int64", "score|Nullable(Int32)", "at|DateTime")
		for query, rows := range map[string]int64{"SELECT arrayJoin([1, 1, 2]) AS x EXCEPT SELECT 2": 1, "SELECT arrayJoin([1, 1]) AS x INTERSECT SELECT 1": 1} {
			require.Equal(e, rows, requireMaterialize(e, chsink.Table{Name: "sets", Mode: chsink.Replace{}}, query).Rows)
		}

		err := requireMaterializeError(e, newQueryTable(nil), "SELECT o.id, c.id FROM o JOIN c ON o.id = c.id")
		require.ErrorIs(e, err, chsink.ErrInvalidTable)
		require.ErrorContains(e, err, "write c.id AS `c_id`")
		requireMaterialize(e, chsink.Table{Name: "dotted"}, "SELECT c.id AS `c.id`, 1.5, count() FROM c GROUP BY ALL")
		e.ExpectColumns("dotted", "c.id|Int64", "1.5|Float64", "count()|UInt64")
	})
}

func TestMaterializeInvalidQueryChangesNothing(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for query, phrase := range map[string]string{
			"": "one SELECT", "DROP TABLE t": "one SELECT", "SELECT 1 AS id FORMAT CSV": "one SELECT", "SELECT 1 AS id; SELECT 2": "one SELECT",
			"SELECT 1 AS id, NULL AS x": "CAST", "SELECT 1 AS other": `"id"`, "SELECT id FROM missing": "missing",
			"SELECT 1 AS id, CAST([], 'Nested(a Int8)') AS n":                       "Array(Tuple",
			"SELECT number AS id, throwIf(number = 3, 'late') AS x FROM numbers(9)": "late",
		} {
			require.ErrorContains(e, requireMaterializeError(e, newQueryTable(nil), query), phrase)
		}
		require.ErrorContains(e, requireMaterializeError(e, itemTable, "SELECT 1 AS id, 2 AS extra"), `"extra"`)
		require.ErrorIs(e, requireMaterializeError(e, chsink.Table{Name: "t", Unmanaged: true}, "SELECT 1"), chsink.ErrInvalidTable)
		hex := chsink.Table{Name: "t", Columns: map[string]chsink.Column{"x": {Encoding: "hex"}}}
		require.ErrorContains(e, requireMaterializeError(e, hex, "SELECT '61' AS x"), "unhex")
		e.ExpectTables()
	})
}

func TestMaterializeValidatesCasts(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		// Each case is one column, and each invalid value is in a separate row.
		cases := []struct{ from, to, valid, stored, invalid string }{
			{"Int64", "Int32", "-5", "-5", "4294967297"},
			{"Int64", "UInt64", "5", "5", "-1"},
			{"Int8", "Bool", "1", "true", "2"},
			{"Float64", "Nullable(Int64)", "2", "2", "1.9"},
			{"Float64", "Float32", "nan", "nan", "0.1"},
			{"Int64", "Float64", "3", "3", "9007199254740993"},
			{"Decimal(18, 4)", "Decimal(9, 2)", "'-0.25'", "-0.25", "'1.2399'"},
			{"Decimal(18, 2)", "Decimal(9, 2)", "'-9999999.99'", "-9999999.99", "'10000000'"},
			{"Date32", "Date", "'1970-01-02'", "1970-01-02", "'1969-12-31'"},
			{"DateTime64(6)", "DateTime64(3)", "'2026-01-01 00:00:00.5'", "2026-01-01 00:00:00.500", "'2026-01-01 00:00:00.0005'"},
			{"DateTime", "Date", "'2026-01-01 00:00:00'", "2026-01-01", "'2026-01-01 00:00:01'"},
			{"LowCardinality(String)", "Nullable(Int64)", "'12'", "12", "'abc'"},
			{"String", "FixedString(2)", "'ab'", "ab", "'a'"},
			{"String", "Enum8('a' = 1)", "'a'", "a", "'b'"},
			{"Nullable(Int64)", "LowCardinality(Nullable(Int8))", "NULL", `\N`, "300"},
			{"Array(Nullable(Int8))", "Array(Int8)", "[1]", "[1]", "[1, NULL]"},
			{"Map(String, Array(Int64))", "Map(String, Array(Int8))", "map('a', [1])", "{'a':[1]}", "map('a', [1, 300])"},
			{"Tuple(a Int64, b Int64)", "Tuple(b Int64, a Int8)", "(1, 300)", "(300,1)", "(300, 1)"},
			{"Float64", "Decimal(9, 2)", "0.29", "0.29", "0.1 + 0.2"},
			{"Nullable(Float32)", "Decimal(9, 8)", "1e-7", "0.0000001", "nan"},
			{"Float64", "Decimal(5, 2)", "-999.99", "-999.99", "1000"},
			{"Decimal(38, 2)", "Float64", "'0.29'", "0.29", "'9007199254740993'"},
			{"Decimal(18, 2)", "Int8", "'-128'", "-128", "'300'"},
			{"Decimal(18, 2)", "UInt64", "'7'", "7", "'-1'"},
			{"Decimal(18, 2)", "Int64", "'7'", "7", "'7.5'"},
			{"Int256", "Decimal(9, 2)", "5", "5", "10000000"},
			{"UInt256", "Int128", "5", "5", "bitShiftLeft(toUInt256(1), 127)"},
			{"Array(Float64)", "Array(Decimal(9, 2))", "[0.5]", "[0.5]", "[0.001]"},
			{"Tuple(Float64)", "Tuple(Decimal(9, 2))", "tuple(0.5)", "(0.5)", "tuple(0.001)"},
			{"Enum8('a' = 1, 'b' = 2)", "Enum8('c' = 1, 'a' = 2)", "'a'", "a", "'b'"},
			{"DateTime64(6)", "DateTime64(9)", "'2261-01-01 00:00:00'", "2261-01-01 00:00:00.000000000", "'2263-01-01 00:00:00'"},
			{"DateTime('Asia/Tokyo')", "Date32", "'2026-01-01 00:00:00'", "2026-01-01", "'2026-01-01 09:00:00'"},
		}
		table := chsink.Table{Name: "casts", Columns: map[string]chsink.Column{}}
		var validColumns, mixed, stored []string
		for i, c := range cases {
			name := fmt.Sprint("x", i)
			table.Columns[name] = chsink.Column{Type: c.to}
			valid, invalid := fmt.Sprintf("CAST(%s AS %s)", c.valid, c.from), fmt.Sprintf("CAST(%s AS %s)", c.invalid, c.from)
			validColumns, stored = append(validColumns, valid+" AS "+name), append(stored, c.stored)
			mixed = append(mixed, fmt.Sprintf("CAST(if(number = %d, %s, %s) AS %s) AS %s", i, invalid, valid, c.from, name))
		}
		requireMaterialize(e, table, "SELECT "+strings.Join(validColumns, ", "))
		valueErrs := RequireValueErrors(e, requireMaterializeError(e, table, "SELECT "+strings.Join(mixed, ", ")+" FROM numbers(99)"))
		for i, invalid := range valueErrs {
			require.Equal(e, []any{"casts", fmt.Sprint("x", i), i}, []any{invalid.Table, invalid.Column, invalid.Row}, cases[i])
		}
		require.Len(e, valueErrs, len(cases))
		require.ErrorContains(e, valueErrs[0], `"4294967297" is changed by the cast from Int64 to Int32`)
		e.ExpectRows("SELECT * FROM casts", strings.Join(stored, "|"))

		incompatibleTable := chsink.Table{Name: "never", Columns: map[string]chsink.Column{"x": {Type: "Date"}}}
		require.ErrorIs(e, requireMaterializeError(e, incompatibleTable, "SELECT 5 AS x"), chsink.ErrSchemaMismatch)
		require.ErrorContains(e, RequireValueErrors(e, requireMaterializeError(e, newQueryTable(chsink.Window{Column: "id", Start: 0, End: 2}), formatValuesQuery("(1, 'a'), (2, 'a')")))[0], "row 1: the value is outside")
	})
}

func TestMaterializeAppliesPoliciesAndLayout(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := newQueryTable(chsink.Merge{Deleted: "deleted"})
		table.Layout.PartitionBy = "id % 2"
		requireMaterialize(e, table, "SELECT toInt64(number) AS id, toInt8(1) AS n, false AS deleted FROM numbers(3)")
		requireMaterialize(e, table, "SELECT toInt64(2) AS id, CAST(NULL, 'Nullable(Int8)') AS n, true AS deleted")
		e.ExpectColumns("t", "id|Int64", "n|Int8", "deleted|Bool")

		const null = "SELECT toNullable(1) AS id, CAST(NULL, 'Nullable(Int16)') AS n, false AS deleted, 'x' AS added"
		table.OnSchemaChange = chsink.IgnoreChanges
		require.Equal(e, "n", RequireValueErrors(e, requireMaterializeError(e, table, null))[0].Column)
		table.OnSchemaChange = chsink.FailOnChange
		require.ErrorIs(e, requireMaterializeError(e, table, null), chsink.ErrSchemaMismatch)
		table.OnSchemaChange = chsink.SyncColumns
		requireMaterialize(e, table, null)
		e.ExpectColumns("t", "id|Int64", "n|Nullable(Int16)", "deleted|Bool", "added|Nullable(String)")
		e.ExpectRows("SELECT _partition_id, n, added FROM t ORDER BY id", `0|1|\N`, `1|\N|x`)
		require.ErrorContains(e, requireMaterializeError(e, table, strings.Replace(null, "toNullable(1)", "nullIf(1, 1)", 1)), "a key column cannot be made Nullable")

		requireMaterialize(e, chsink.Table{Name: "declared", Schema: itemTable.Schema}, "SELECT 'a' AS v, 1 AS id")
		e.ExpectColumns("declared", "id|Int64", "v|Nullable(String)")
	})
}

func TestMaterializeUpsertVersionsAndDeletes(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := newQueryTable(chsink.Upsert{Version: "version", Deleted: "deleted"})
		requireMaterialize(e, table, "SELECT number AS id, toUInt64(5) AS version, false AS deleted, 'a' AS v FROM numbers(3)")
		requireMaterialize(e, table, "SELECT number AS id, 4 + 2 * number AS version, toBool(id = 1) AS deleted, if(deleted, NULL, 'b') AS v FROM numbers(3)")
		e.ExpectRows("SELECT id, v FROM "+getFromClause(e, "t")+" ORDER BY id", "0|a", "2|b")
	})
}

func TestMaterializeStatementCountIgnoresWidth(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		countStatements := func(width int) int {
			var columns, nulls []string
			for i := range width {
				columns, nulls = append(columns, fmt.Sprintf("c%d Int32", i)), append(nulls, fmt.Sprintf("nullIf(number, 0) AS c%d", i))
			}
			e.Exec("CREATE OR REPLACE TABLE t (" + strings.Join(columns, ", ") + ") ENGINE = MergeTree ORDER BY tuple()")
			proxy := faultproxy.New(e, e.DSN)
			requireMaterialize(e.WithSink(e.OpenSink(proxy.DSN)), chsink.Table{Name: "t"}, "SELECT "+strings.Join(nulls, ", ")+" FROM numbers(2)")
			e.ExpectRows(fmt.Sprintf("SELECT c%d FROM t ORDER BY ALL", width-1), "1", `\N`)
			return len(proxy.FindSteps(""))
		}
		require.Equal(e, countStatements(1), countStatements(20))
	})
}
