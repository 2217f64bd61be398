package shards_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestEnsureSchemaRenamesAndWidensOnAllShards(t *testing.T) {
	e := newNativeEnv(t)
	for _, c := range []struct {
		mode             chsink.Mode
		partiallyAltered bool // an earlier run altered only the first shard
	}{{chsink.Append{}, false}, {chsink.Merge{}, false}, {chsink.Append{}, true}} {
		e.execOnAllShards("DROP TABLE IF EXISTS t", "DROP TABLE IF EXISTS t_local")
		declared := newTable(c.mode)
		declared.Schema = NewSchema(RequiredField("id", Int64), RequiredField("n", Int64))
		if e.Load(declared, formatRows(10, 1)); c.partiallyAltered {
			e.Exec("ALTER TABLE t_local RENAME COLUMN n TO m", "ALTER TABLE t_local MODIFY COLUMN m Float64")
		}
		declared.Schema = NewSchema(RequiredField("id", Int64), RequiredField("m", arrow.PrimitiveTypes.Float64))
		declared.OnSchemaChange, declared.Columns = chsink.WidenColumns, map[string]chsink.Column{"m": {RenamedFrom: "n"}}
		e.Load(declared, `[{"id":10,"m":0.5}]`)
		e.expectColumns("id|Int64", "m|Float64")
		e.ExpectRows("SELECT count(), sum(m) FROM t", "11|10.5")
	}
}
