package values_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestWriteKeyTextFormatChange(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for i, c := range []struct {
			first, second         arrow.DataType
			column, value, stored string
		}{
			{fixedWidthTypes.Time32s, fixedWidthTypes.Time32ms, "String", `"12:30:00"`, "12:30:00"},
			{fixedWidthTypes.Time64ns, fixedWidthTypes.Time64us, "LowCardinality(String)", `"12:30:00"`, "12:30:00.000000000"},
			{newTimestampType(arrow.Millisecond, "UTC"), newTimestampType(arrow.Second, "UTC"), "String", "0", "1970-01-01 00:00:00.000Z"},
			{newTimestampType(arrow.Second, ""), newTimestampType(arrow.Second, "UTC"), "String", "0", "1970-01-01 00:00:00"},
			{newDecimalType(9, 2), newDecimalType(9, 3), "String", `"-1.5"`, "-1.50"},
			{newDecimalType(9, 2), Int64, "String", `"7"`, "7.00"},
			{arrow.ListOfNonNullable(fixedWidthTypes.Time32s), arrow.ListOfNonNullable(fixedWidthTypes.Time32ms), "Array(String)", `["12:30:00"]`, "['12:30:00']"},
			{arrow.StructOf(RequiredField("x", fixedWidthTypes.Time32s)), arrow.StructOf(RequiredField("x", fixedWidthTypes.Time32ms)), "Tuple(x String)", `{"x":"12:30:00"}`, "('12:30:00')"},
		} {
			e.Exec("DROP TABLE IF EXISTS t")
			table := chsink.Table{Name: "t", PrimaryKey: []string{"k"}, Mode: []chsink.Mode{chsink.Upsert{}, chsink.Merge{}}[i%2], Columns: map[string]chsink.Column{"k": {Type: c.column}}}
			first, second, row := withFields(table, RequiredField("k", c.first)), withFields(table, RequiredField("k", c.second)), `[{"k":`+c.value+`}]`
			requireWriteError := func() {
				err := e.Write(second, row)
				require.ErrorIs(e, err, chsink.ErrSchemaMismatch, c)
				require.ErrorContains(e, err, `key column "k"`)
			}
			e.Declare(first, row)
			requireWriteError()
			e.RequireDeclareError(second, chsink.ErrSchemaMismatch, "the run has written keys like")
			e.Commit()

			e.RequireDeclareError(second, chsink.ErrSchemaMismatch, "the table has keys like")
			e.Declare(first)
			requireWriteError()
			require.NoError(e, e.Write(first, row))
			e.Commit()
			e.ExpectRows("SELECT k FROM t"+[]string{" FINAL", ""}[i%2], c.stored)
		}
	})
}

func TestWriteKeyTextFormatChangeAllowed(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := chsink.Table{Name: "t", PrimaryKey: []string{"k"}, Mode: chsink.Upsert{}}
		seconds, millis := withFields(table, RequiredField("k", fixedWidthTypes.Time32s)), withFields(table, RequiredField("k", fixedWidthTypes.Time32ms))
		e.Load(withFields(table, RequiredField("k", String)), `[{"k":"(unknown)"}]`)
		e.Load(seconds, `[{"k":"12:00:00"}]`)
		e.Load(withFields(table, RequiredField("k", String)), `[{"k":"12:00:00"}]`)
		require.ErrorContains(e, materializeQuery(e, table, "SELECT CAST('12:00:00', 'Time64(3)') AS k"), `keys like "12:00:00"`)
		e.ExpectRows("SELECT k FROM t FINAL ORDER BY k", "(unknown)", "12:00:00")

		millis.FullRefresh = true
		e.Load(millis, `[{"k":"12:00:00"}]`)
		e.ExpectRows("SELECT k FROM t", "12:00:00.000")

		seconds.Name, seconds.Mode = "log", chsink.Append{}
		e.Declare(seconds, `[{"k":"12:00:00"}]`)
		require.NoError(e, e.Write(withFields(seconds, RequiredField("k", fixedWidthTypes.Time32ms)), `[{"k":"12:00:00"}]`))
	})
}

func TestWriteTextIntoNumericKey(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, c := range []struct {
			mode       chsink.Mode
			primaryKey []string
			engine     string
		}{
			{chsink.Merge{}, []string{"k"}, "MergeTree"}, {chsink.DeleteInsert{}, []string{"k"}, "MergeTree"},
			{chsink.Upsert{}, []string{"k"}, "ReplacingMergeTree"}, {chsink.Append{}, nil, "ReplacingMergeTree"},
		} {
			e.Exec("CREATE OR REPLACE TABLE t (k UInt32, v UInt32) ENGINE = "+c.engine+" ORDER BY k", "INSERT INTO t VALUES (501, 1), (12000, 1)")
			table := chsink.Table{Name: "t", PrimaryKey: c.primaryKey, Mode: c.mode, Schema: NewSchema(RequiredField("k", String), RequiredField("v", String))}
			table.Unmanaged = c.primaryKey == nil
			e.Declare(table)
			err := e.Write(table, `[{"k":"00501","v":"2"},{"k":"+501","v":"2"},{"k":"12e3","v":"2"},{"k":"501","v":"2"},{"k":" 0501.0","v":"2"}]`)
			assert.Equal(e, []string{"0 k", "1 k", "2 k", "4 k"}, listInvalidRows(e, err, "would match the rows of another key", "a String key"))
			require.NoError(e, e.Write(table, `[{"k":"0","v":"03"},{"k":" 7.0 ","v":"+4"}]`))
			e.Commit()
			e.ExpectRows("SELECT toString(k), toString(v) FROM t ORDER BY k", "0|3", "7|4", "501|1", "12000|1")
		}
		merge := chsink.Table{Name: "u", PrimaryKey: []string{"k"}, Mode: chsink.Merge{}}
		e.Exec("CREATE TABLE u (k UInt32) ORDER BY k")
		assert.Equal(e, []string{"0 k", "1 k"}, listInvalidRows(e, materializeQuery(e, merge, "SELECT arrayJoin(['00501', '+501', '501']) AS k")))

		// Rows of a plain Append do not replace each other, so leading zeros cause only a warning.
		warnings := e.Load(chsink.Table{Name: "u", Schema: NewSchema(RequiredField("k", String))}, `[{"k":"03"}]`).Warnings
		assert.NotEmpty(e, JoinMessages(warnings, chsink.WarnLeadingZeros))
		e.ExpectRows("SELECT toString(k) FROM u", "3")
	}, chsink.WithRounding())
}

func TestWriteTextIntoDecimalKeyWithoutScale(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (k Decimal(9, 0)) ORDER BY k")
		table := chsink.Table{Name: "t", PrimaryKey: []string{"k"}, Mode: chsink.Merge{}, Schema: NewSchema(RequiredField("k", String))}
		e.Declare(table)
		err := e.Write(table, `[{"k":"+4912345"},{"k":"12e3"},{"k":"12"}]`)
		assert.Equal(e, []string{"0 k", "1 k"}, listInvalidRows(e, err, "would match the rows of another key"))
	})
}
