package modes_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestWriteKeyOnlyDeletes(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, mode := range []chsink.Mode{chsink.Upsert{Version: "ver", Deleted: "del"}, chsink.Merge{Version: "ver", Deleted: "del"}} {
			e.Exec("DROP TABLE IF EXISTS t")
			complete, deletes := newTable(mode), newTable(mode)
			deletes.Schema = NewSchema(RequiredField("id", Int64), RequiredField("ver", Int64), RequiredField("del", arrow.PrimitiveTypes.Uint8))
			complete.Schema = NewSchema(append(deletes.Schema.Fields(), RequiredField("v", String), RequiredField("s", arrow.StructOf(RequiredField("a", Int32))))...)
			e.Declare(complete, `[{"id":1,"ver":1,"del":0,"v":"a","s":{"a":1}},{"id":2,"ver":1,"del":0,"v":"b","s":{"a":1}},{"id":3,"ver":1,"del":0,"v":"c","s":{"a":1}}]`)
			requireInvalidRowErrors := func() {
				valueErrors := RequireValueErrors(e, e.Write(deletes, `[{"id":3,"ver":2,"del":1},{"id":3,"ver":3,"del":0},{"id":3,"ver":4,"del":2}]`))
				require.Len(e, valueErrors, 2)
				require.Equal(e, []any{"v", "del"}, []any{valueErrors[0].Column, valueErrors[1].Column})
				require.ErrorIs(e, valueErrors[0], chsink.ErrSchemaMismatch)
				require.ErrorContains(e, valueErrors[1], "0 or 1")
			}
			requireInvalidRowErrors()
			require.NoError(e, e.Write(deletes, `[{"id":1,"ver":2,"del":1}]`))
			e.Commit()
			e.Declare(deletes, `[{"id":2,"ver":2,"del":1}]`)
			requireInvalidRowErrors()
			e.Commit()
			if _, isDirect := mode.(chsink.Upsert); isDirect {
				e.ExpectRows("SELECT id, v FROM t FINAL", "3|c")
			} else {
				e.ExpectRows("SELECT id, v FROM t", "3|c")
			}
		}
	})
}

func TestStreamKeyOnlyDelete(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		keys := NewSchema(RequiredField("id", Int64), RequiredField("ver", Int64), RequiredField("del", Bool))
		declared := newTable(chsink.Upsert{Version: "ver", Deleted: "del"})
		declared.Schema = NewSchema(append(keys.Fields(), RequiredField("v", String))...)
		e.Load(declared, `[{"id":1,"ver":1,"del":false,"v":"a"},{"id":2,"ver":1,"del":false,"v":"b"}]`)
		stream, err := e.Sink.Stream(e.Context(), "s", declared)
		require.NoError(e, err)
		require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(keys, `[{"id":1,"ver":2,"del":true}]`)))
		_, err = stream.Commit(e.Context(), "1")
		require.NoError(e, err)
		require.NoError(e, stream.Close())
		e.ExpectRows("SELECT id, v FROM t FINAL", "2|b")
	})
}

func TestUpsertDerivedSortingKey(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v Nullable(String)) ENGINE = ReplacingMergeTree ORDER BY (id, intHash32(id)) SAMPLE BY intHash32(id)")
		e.Load(newTable(chsink.Upsert{}), `[{"id":1,"v":"a"},{"id":2,"v":"b"}]`)
		e.Load(newTable(chsink.Upsert{}), `[{"id":1,"v":"c"}]`)
		e.ExpectRows("SELECT * FROM t FINAL ORDER BY id", "1|c", "2|b")
	})
}

func TestMergeLongerSortingKey(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, site String, ver Int64, del UInt8 DEFAULT 0, note Nullable(String)) ENGINE = ReplacingMergeTree(ver, del) ORDER BY (id, site)",
			"INSERT INTO t VALUES (1, 'a', 1, 0, 'x'), (1, 'b', 2, 0, 'y'), (2, 'a', 1, 0, 'z'), (2, 'b', 2, 1, NULL), (3, 'a', 5, 0, NULL)")
		declared := newTable(chsink.Upsert{Version: "ver"})
		declared.Schema = NewSchema(RequiredField("id", Int64), RequiredField("site", String), RequiredField("ver", Int64))
		e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, "the sorting key is (id, site)")
		declared.Mode = chsink.Merge{Version: "ver"}
		e.Load(declared, `[{"id":1,"site":"c","ver":3},{"id":2,"site":"c","ver":3},{"id":3,"site":"c","ver":3}]`)
		e.ExpectRows("SELECT id, site, note FROM t ORDER BY id", "1|c|y", "2|c|z", `3|a|\N`)
	})
}

func TestUpsertVersionFromDefault(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable := func(version string) {
			e.Exec("CREATE OR REPLACE TABLE t (id Int64, v Nullable(String), ver " + version + ") ENGINE = ReplacingMergeTree(ver) ORDER BY id")
		}
		declared := newTable(chsink.Upsert{})
		declared.OnSchemaChange = chsink.SyncColumns
		for _, version := range []string{"UInt64", "UInt64 DEFAULT rand()"} {
			createTable(version)
			e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, "ReplacingMergeTree(ver)", "increasing DEFAULT")
		}
		createTable("DateTime DEFAULT now()")
		e.Load(declared, `[{"id":1,"v":"a"},{"id":2,"v":"b"}]`, `[{"id":1,"v":"c"}]`)
		stream, err := e.Sink.Stream(e.Context(), "s", declared)
		require.NoError(e, err)
		require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(itemSchema, `[{"id":2,"v":"d"},{"id":2,"v":"e"}]`)))
		_, err = stream.Commit(e.Context(), "1")
		require.NoError(e, err)
		require.NoError(e, stream.Close())
		e.ExpectRows("SELECT id, v, ver > '2020-01-01' FROM t FINAL ORDER BY id", "1|c|1", "2|e|1")
	})
}
