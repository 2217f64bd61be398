package values_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestWarnLeadingZerosCounts(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		expectCounts(e, checkConversions(e, chsink.Column{},
			newConversion(String, "Int64", `"00501" => 501`, `" -007" => -7`, `"+00" => 0`, `"0" => 0`, `"-0" => 0`, `"100" => 100`, `"0e3" => 0`),
			newConversion(String, "Decimal(9, 2)", `"01.50" => 1.5`, `"0.05" => 0.05`, `".05" => 0.05`),
			newConversion(String, "Float64", `"00.5" => 0.5`, `"1e-07" => 1e-7`),
			newConversion(arrow.ListOf(String), "Array(Nullable(UInt8))", `["01", "02", "3"] => [1,2,3]`),
			newConversion(&arrow.DictionaryType{IndexType: Int32, ValueType: String}, "Int32", `"01" => 1`, `"01" => 1`),
			newConversion(String, "JSON(zip Int32)", `"{\"zip\":\"00501\"}" => {"zip":501}`),
			newConversion(String, "String", `"00501" => 00501`),
		), chsink.WarnLeadingZeros, 3, 1, 1, 2, 2, 1)
	})
}

func TestWarnDistantDateHint(t *testing.T) {
	SkipWithout(t, WideDates)
	RunOnBothProtocols(t, func(e *Env) {
		table := chsink.Table{Name: "t", PrimaryKey: []string{"d"}, Schema: NewSchema(RequiredField("d", Date), NullableField("ds", arrow.ListOf(String)))}
		table.Columns = map[string]chsink.Column{"ds": {Type: "Array(Date32)"}}
		require.Empty(e, e.Load(table, `[{"d":"1900-01-01","ds":["2299-12-31"]},{"d":"2299-12-31","ds":[]}]`).Warnings)
		warnings := e.Load(table, `[{"d":"9999-12-31","ds":["2300-01-01"]},{"d":"1899-12-31","ds":[]},{"d":"2026-01-01","ds":[]}]`).Warnings
		require.Len(e, warnings, 2)
		assert.Equal(e, []any{chsink.WarnDistantDate, "d", int64(2), "ds", int64(1)}, []any{warnings[0].Code, warnings[0].Column, warnings[0].Count, warnings[1].Column, warnings[1].Count})

		_, hint, _ := strings.Cut(warnings[0].Message, "write it as ")
		for _, day := range []string{"9999-12-31", "1899-12-31"} {
			e.ExpectRows("SELECT d FROM t WHERE d = "+strings.ReplaceAll(hint, "9999-12-31", day)+" SETTINGS session_timezone = 'America/Lima'", day)
		}
	})
}

func TestWarnFieldIgnoredEmptyStruct(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		emptyStruct := arrow.StructOf()
		table := chsink.Table{Name: "t", Schema: NewSchema(idField, RequiredField("at", emptyStruct), RequiredField("fine", arrow.StructOf(idField)),
			RequiredField("deep", arrow.MapOf(String, arrow.ListOf(arrow.StructOf(idField, RequiredField("seen", emptyStruct))))))}
		plan, err := e.Sink.Plan(e.Context(), table)
		require.NoError(e, err)
		warnings := e.Load(table, `[{"id":1,"at":{},"fine":{"id":1},"deep":[]}]`).Warnings
		require.Equal(e, plan.Warnings, warnings)
		require.Len(e, warnings, 2)
		assert.Regexp(e, `^"at" is a struct without members.*\n"deep\..*\.seen" is a struct without members`, JoinMessages(warnings, chsink.WarnFieldIgnored))
	})
}

func TestWarnInMemoryEngines(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE disk (id Int64) ENGINE = MergeTree ORDER BY id", "CREATE TABLE memory AS disk ENGINE = Memory",
			"CREATE TABLE buffer AS disk ENGINE = Buffer(currentDatabase(), disk, 1, 100, 100, 1000, 1000, 1000000, 1000000)",
			"CREATE TABLE viewed AS disk", "CREATE MATERIALIZED VIEW view TO buffer AS SELECT * FROM viewed")
		for name, expected := range map[string]string{"disk": "", "memory": "`memory` is a Memory", "buffer": "`buffer` is a Buffer", "viewed": "`buffer` is", "view": "`buffer` is"} {
			warning := JoinMessages(e.Load(chsink.Table{Name: name, Schema: NewSchema(idField), Unmanaged: name != "viewed"}, `[{"id":1}]`).Warnings, chsink.WarnInMemory)
			assert.Contains(e, warning, expected)
			assert.Equal(e, expected != "", strings.Contains(warning, "only in memory"), name)
		}
	})
}
