package rewrite_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestSnapshotCheckStrategy(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newTable(chsink.Snapshot{})
		declared.Schema = NewSchema(append(itemSchema.Fields(), NullableField("f", arrow.PrimitiveTypes.Float64), NullableField("l", arrow.ListOf(String)), NullableField("j", String))...)
		declared.Columns = map[string]chsink.Column{"j": {Type: "Nullable(JSON)"}, "v": {Type: "LowCardinality(Nullable(String))"}}
		const same = `{"id":2,"p":1,"f":"NaN","l":[null],"j":"{\"a\":1}"}`
		e.Load(declared, `[{"id":1,"p":1},{"id":3,"p":1,"v":"a"},`+same+`]`)
		e.ExpectRows("SELECT DISTINCT toTypeName(valid_from), toTypeName(valid_to) FROM t", "DateTime64(6, 'UTC')|Nullable(DateTime64(6, 'UTC'))")
		second := `[{"id":1,"p":1,"v":""},{"id":3,"p":1},` + same + `]`
		e.Load(declared, second)
		e.ExpectRows("SELECT id, count(), countIf(valid_to IS NULL), max(valid_to) = max(valid_from) FROM t GROUP BY id ORDER BY id", "1|2|1|1", `2|1|1|\N`, "3|2|1|1")
		e.ExpectRows("SELECT uniqExact(valid_from), uniqExact(valid_to) FROM t", "2|1")

		const rows = "SELECT _part, * FROM t ORDER BY id, valid_from"
		e.Exec("OPTIMIZE TABLE t FINAL")
		before := e.Exec(rows)
		e.Load(declared, second)
		require.Equal(e, before, e.Exec(rows))
	})
}

func TestSnapshotUpdatedAtStrategy(t *testing.T) {
	SkipUnlessLong(t)
	runCases(t, map[string]arrow.DataType{
		"date": Date, "nanoseconds": &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"}, "zoneless": &arrow.TimestampType{Unit: arrow.Second},
	}, func(e *Env, at arrow.DataType) {
		declared := newTable(chsink.Snapshot{UpdatedAt: "at", ValidFrom: "since", ValidTo: "until", CloseMissing: true})
		declared.Schema, declared.Layout.PartitionBy = NewSchema(RequiredField("id", Int64), NullableField("at", at), NullableField("v", String)), "isNull(until)"
		loadRows := func(date, v string) {
			if at != Date {
				date += map[bool]string{false: "T00:00:00", true: "T00:00:00Z"}[at.(*arrow.TimestampType).TimeZone != ""]
			}
			e.Load(declared, fmt.Sprintf(`[{"id":1,"at":%q,"v":%q}]`, date, v))
		}
		loadRows("2020-01-02", "first")
		loadRows("2020-01-02", "equal")
		loadRows("2020-01-01", "older")
		loadRows("2020-01-03", "newer")
		e.ExpectRows("SELECT v, toDateTime(since), toDateTime(until) FROM t ORDER BY since", "first|2020-01-02 00:00:00|2020-01-03 00:00:00", `newer|2020-01-03 00:00:00|\N`)
		e.Load(declared)
		loadRows("2020-01-03", "back")
		e.ExpectRows("SELECT v, until IS NULL, since >= (SELECT max(until) FROM t) FROM t ORDER BY since", "first|0|0", "newer|0|0", "back|1|1")
	})
}

func TestSnapshotInvalidArguments(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for phrase, mode := range map[string]chsink.Snapshot{
			"two strategies": {UpdatedAt: "p", Check: []string{"v"}}, "must be a timestamp": {UpdatedAt: "p"},
			"not a field": {Check: []string{"nope"}}, "choose another": {ValidTo: "v"}, "are both": {ValidFrom: "valid_to"},
		} {
			e.RequireDeclareError(newTable(mode), chsink.ErrInvalidTable, phrase)
		}
		createTable(e, nil, "", partitionedStorage)
		e.RequireDeclareError(newTable(chsink.Snapshot{}), chsink.ErrSchemaMismatch, "valid_from")
		e.Exec("DROP TABLE t")

		e.Load(newTable(chsink.Snapshot{}), samePartitionRow)
		e.Declare(newTable(chsink.Snapshot{}), movedRow, movedRow)
		_, err := e.Sink.Commit(e.Context())
		require.ErrorContains(e, err, "the key (1) 2 times")
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectRows("SELECT v, valid_to FROM t", `x|\N`)
		e.ExpectTables("t")
	})
}

func TestUpdatedAtOutsideValidFromRangeFails(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, at DateTime64(3, 'UTC'), valid_from DateTime('UTC'), valid_to Nullable(DateTime('UTC'))) ORDER BY id")
		declared := chsink.Table{
			Name: "t", Schema: NewSchema(RequiredField("id", Int64), RequiredField("at", TimestampMillis)), PrimaryKey: []string{"id"}, Mode: chsink.Snapshot{UpdatedAt: "at"},
		}
		for _, date := range []string{"1960-01-01", "2200-01-01"} {
			e.Declare(declared, `[{"id":1,"at":"`+date+`T00:00:00Z"}]`)
			_, err := e.Sink.Commit(e.Context())
			require.ErrorContains(e, err, date+` 00:00:00.000 in "at", which the DateTime column "valid_from" cannot hold`)
			require.NoError(e, e.Sink.Abort(e.Context()))
		}
		e.Load(declared, `[{"id":1,"at":"2100-01-01T00:00:00.5Z"}]`)
		e.ExpectRows("SELECT valid_from FROM t", "2100-01-01 00:00:00")
	})
}
