package shards_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestWritePreservesValuesOnShards(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		key, at := RequiredField("k", arrow.FixedWidthTypes.Time32s), NullableField("at", Date)
		merged := chsink.Table{Name: "m", PrimaryKey: []string{"k"}, Mode: chsink.Merge{}, Columns: map[string]chsink.Column{"j": {Type: "Nullable(JSON)"}}}
		merged.Schema = NewSchema(key, NullableField("j", String))
		e.Declare(merged, `[{"k":"01:00:00","j":"{\"p\":\"2020-01-01T00:00:00Z\"}"},{"k":"02:00:00","j":"{\"p\":\"1\"}"}]`)
		merged.Schema, merged.Columns = NewSchema(key), nil
		e.Load(merged, `[{"k":"01:00:00"},{"k":"02:00:00"}]`)
		e.ExpectRows("SELECT k, toString(j) FROM m ORDER BY k", `01:00:00|{"p":"2020-01-01T00:00:00Z"}`, `02:00:00|{"p":"1"}`)
		merged.Schema = NewSchema(RequiredField("k", arrow.FixedWidthTypes.Time32ms))
		e.RequireDeclareError(merged, chsink.ErrSchemaMismatch, "the table has keys like")

		upserted := chsink.Table{Name: "u", PrimaryKey: []string{"k"}, Mode: chsink.Upsert{Version: "v", Deleted: "gone"}, Layout: chsink.Layout{TTL: "at + 1"}}
		upserted.Schema = NewSchema(key, at, RequiredField("v", Int64), RequiredField("gone", Bool))
		for _, upserted.Unmanaged = range []bool{false, true} {
			e.Declare(upserted)
			require.ErrorContains(e, RequireValueErrors(e, e.Write(upserted, `[{"k":"01:00:00","v":1,"gone":true}]`))[0], "TTL")
			e.Commit()
		}
	})
}
