package values_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func newListField(name string) arrow.Field {
	return NullableField(name, arrow.ListOfNonNullable(Int64))
}

const createNested = "CREATE TABLE t (id Int64, n Nested(a Int64, b Int64, c Nullable(Int64))) ENGINE = MergeTree ORDER BY id"

func TestWriteNestedLengthMismatch(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec(createNested)
		table := withFields(chsink.Table{Name: "t"}, newListField("n.a"), idField, newListField("n.b"))
		e.Declare(table)
		err := e.Write(table, `[{"id":1,"n.a":[1],"n.b":[1,2]},{"id":2,"n.a":[1],"n.b":[1]},{"id":3,"n.a":[1,2],"n.b":[1]},{"id":4,"n.a":[1]}]`)
		assert.Equal(e, []string{"0 n.a", "2 n.b", "3 n.b"}, listInvalidRows(e, err, "Nested"))
		assert.Equal(e, []string{"1 n.b"}, listInvalidRows(e, e.Write(withFields(table, idField, newListField("n.a")), `[{"id":1,"n.a":[]},{"id":2,"n.a":[1]}]`), "Nested"))
		require.NoError(e, e.Write(table, `[{"id":1,"n.a":[1,2],"n.b":[3,4]}]`))
		e.Commit()

		e.Load(withFields(table, idField, newListField("n.a"), newListField("n.b"), newListField("n.d")), `[{"id":2,"n.a":[1],"n.b":[2],"n.d":[3]}]`)
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|[1,2]|[3,4]|[NULL,NULL]|[NULL,NULL]", "2|[1]|[2]|[NULL]|[3]")
	})
}

func TestWriteNestedWithoutSharedOffsets(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (`n.a` Array(Int64), `n.b` Array(Int64)) ENGINE = MergeTree ORDER BY tuple() SETTINGS share_nested_offsets = 0")
		e.Load(withFields(chsink.Table{Name: "t"}, newListField("n.a"), newListField("n.b")), `[{"n.a":[1],"n.b":[1,2]}]`)
		e.Load(withFields(chsink.Table{Name: "t"}, newListField("n.a")), `[{"n.a":[2]}]`)
		e.ExpectRows("SELECT * FROM t ORDER BY ALL", "[1]|[1,2]", "[2]|[]")
	})
}

func TestEnsureSchemaMissingNestedMember(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec(createNested)
		table := withFields(chsink.Table{Name: "t"}, idField, newListField("n.a"))
		e.RequireDeclareError(table, chsink.ErrSchemaMismatch, `"n.b"`, "zeros")
		table.Unmanaged = true
		assert.Contains(e, JoinMessages(e.Load(table).Warnings, chsink.WarnNullContainer), `"n.b" is not a field of the schema, so ClickHouse fills it with zeros`)

		all := withFields(mergeTable, idField, newListField("n.a"), newListField("n.b"), newListField("n.c"))
		e.RequireDeclareError(withFields(mergeTable, idField, newListField("n.a"), newListField("n.b")), chsink.ErrSchemaMismatch, `"n.c"`, "Merge cannot hold")
		withKeep := all
		withKeep.Mode = chsink.Merge{Keep: []string{"n.a"}}
		e.RequireDeclareError(withKeep, chsink.ErrSchemaMismatch, "keep all of them")
		e.Declare(all, `[{"id":1,"n.a":[1],"n.b":[2],"n.c":[3]}]`)
		e.RequireDeclareError(withFields(mergeTable, append(all.Schema.Fields(), newListField("n.d"))...), chsink.ErrSchemaMismatch, `"n.d"`, "commit first")
		e.Declare(withFields(mergeTable, idField), `[{"id":1},{"id":2}]`)
		e.Commit()
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|[1]|[2]|[3]", "2|[]|[]|[]")
	})
}

func TestMergePreservesExperimentalTypes(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, p Int64, n Nested(a Int8, b Int8), u Nullable(Tuple(a Int8))) PARTITION BY p ORDER BY id "+
			"SETTINGS flatten_nested = 0, allow_experimental_nullable_tuple_type = 1", "INSERT INTO t VALUES (1, 1, [(1, 2)], (3)), (2, 1, [], NULL)")
		merged := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), RequiredField("p", Int64)), PrimaryKey: []string{"id"}, Mode: chsink.Merge{}}
		e.Load(merged, `[{"id":1,"p":2},{"id":3,"p":1}]`)
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|2|[(1,2)]|(3)", `2|1|[]|\N`, `3|1|[]|\N`)
		e.ExpectColumns("t", "id|Int64", "p|Int64", "n|Nested(a Int8, b Int8)", "u|Nullable(Tuple(a Int8))")
	})
}

func newStructListField(members ...string) arrow.Field {
	fields := make([]arrow.Field, len(members))
	for i, name := range members {
		fields[i] = NullableField(name, Int64)
	}
	return NullableField("n", arrow.ListOf(arrow.StructOf(fields...)))
}

func TestWriteStructListIntoFlattenedNested(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec(createNested)
		table := withFields(chsink.Table{Name: "t"}, idField, newStructListField("b", "a"))
		e.Declare(table, `[{"id":1,"n":[{"a":1,"b":2},{"a":3,"b":4}]},{"id":2,"n":[]}]`)
		assert.Equal(e, []string{"1 n.b"}, listInvalidRows(e, e.Write(table, `[{"id":1,"n":[]},{"id":2,"n":[{"a":1}]}]`), "element 0"))
		extended := withFields(table, idField, newStructListField("a", "b", "c", "d"))
		require.ErrorIs(e, e.Write(extended, `[{"id":3,"n":[{"a":1,"b":2,"d":3}]}]`), chsink.ErrSchemaMismatch)
		e.Declare(extended, `[{"id":3,"n":[{"a":5,"b":6,"c":7,"d":8}]}]`)
		require.NoError(e, e.Write(withFields(table, idField), `[{"id":4}]`))
		e.Commit()
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|[1,3]|[2,4]|[NULL,NULL]|[NULL,NULL]", "2|[]|[]|[]|[]", "3|[5]|[6]|[7]|[8]", "4|[]|[]|[]|[]")
		e.RequireDeclareError(withFields(table, idField, newStructListField("a")), chsink.ErrSchemaMismatch, `"n.b"`, "zeros")

		renamed := withFields(table, idField, NullableField("m", newStructListField("a", "b").Type))
		renamed.Columns, renamed.OnSchemaChange = map[string]chsink.Column{"m": {RenamedFrom: "n"}}, chsink.SyncColumns
		e.RequireDeclareError(renamed, chsink.ErrSchemaMismatch, "cannot rename a flattened Nested")
	})
}

func TestModeOptionsNameFlattenedNestedField(t *testing.T) {
	const first, second = `[{"id":1,"n":[{"a":1,"b":2}]}]`, `[{"id":1,"n":[{"a":3,"b":4,"c":5}]},{"id":2,"n":[{"a":6,"b":7}]}]`
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec(createNested)
		table := withFields(mergeTable, idField, newStructListField("a", "b", "c"))
		e.Load(table, first)
		table.Mode = chsink.Merge{Keep: []string{"n"}}
		e.Declare(table)
		e.Load(table, second)
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|[1]|[2]|[NULL]", "2|[6]|[7]|[NULL]")

		table.Mode = chsink.Merge{}
		stream, err := e.Sink.Stream(e.Context(), "s", table)
		require.NoError(e, err)
		for i, rows := range []string{first, second} {
			require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(table.Schema, rows)))
			_, err = stream.Commit(e.Context(), strconv.Itoa(i))
			require.NoError(e, err)
		}
		require.NoError(e, stream.Close())
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|[3]|[4]|[5]", "2|[6]|[7]|[NULL]")

		e.Exec("TRUNCATE t", "ALTER TABLE t ADD COLUMN valid_from DateTime64(6), ADD COLUMN valid_to Nullable(DateTime64(6))")
		table.Mode = chsink.Snapshot{Check: []string{"n"}}
		e.Load(table, first)
		e.Load(table, second)
		e.ExpectRows("SELECT n.a, valid_to IS NULL FROM t ORDER BY ALL", "[1]|0", "[3]|1", "[6]|1")
	})
}

func TestMergeUnchangedFlattenedNestedMembers(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec(createNested, "INSERT INTO t VALUES (1, [1], [2], [3])")
		table := withFields(mergeTable, idField, newStructListField("a", "b", "c"), NullableField("same", arrow.ListOf(String)))
		table.Mode = chsink.Merge{Unchanged: "same"}
		e.Declare(table, `[{"id":1,"same":["n.a","n.b","n.c"]}]`)
		assert.Equal(e, []string{"0 same"}, listInvalidRows(e, e.Write(table, `[{"id":1,"same":["n"]}]`), `such as "n.c"`))
		e.Commit()
		e.ExpectRows("SELECT * FROM t", "1|[1]|[2]|[3]")
	})
}

func TestColumnTypeNested(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := withFields(mergeTable, idField, newStructListField("a", "b"))
		table.Columns = map[string]chsink.Column{"n": {Type: "Nested(a Int8, b Nullable(String))"}}
		e.Load(table, `[{"id":1,"n":[{"a":1,"b":2}]},{"id":2,"n":[]}]`)
		e.Load(table, `[{"id":2,"n":[{"a":3},{"a":4,"b":5}]}]`)
		e.ExpectRows("SELECT n.a, n.b FROM t ORDER BY id", "[1]|['2']", "[3,4]|[NULL,'5']")

		e.Exec("DROP TABLE t", "CREATE TABLE t (id Int64, n Nested(a Int8, b Nullable(String))) ORDER BY id")
		table.OnSchemaChange = chsink.FailOnChange
		e.Load(table, `[{"id":1,"n":[{"a":1,"b":2}]}]`)
		e.ExpectRows("SELECT * FROM t", "1|[1]|['2']")
	})
}

func TestWriteNullStructIntoTuple(t *testing.T) {
	position := arrow.StructOf(RequiredField("lat", float64Type), RequiredField("lon", float64Type))
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, plain Tuple(lat Float64, lon Float64), half Tuple(lat Nullable(Float64), lon Float64), point Point, " +
			"list Array(Tuple(lat Float64, lon Float64)), nullable Tuple(lat Nullable(Float64), lon Nullable(Float64)), deleted Bool) ORDER BY id")
		table := withFields(mergeTable, idField, NullableField("plain", position), NullableField("half", position), NullableField("point", position),
			NullableField("list", arrow.ListOf(position)), NullableField("nullable", position), RequiredField("deleted", Bool))
		table.Mode = chsink.Merge{Deleted: "deleted"}
		e.Declare(table)
		buildRow := func(plain, half, point, element string) string {
			return fmt.Sprintf(`{"id":1,"deleted":false,"plain":%s,"half":%s,"point":%s,"list":[%s]}`, plain, half, point, element)
		}
		const set, null = `{"lat":1,"lon":2}`, "null"
		rows := []string{buildRow(null, set, set, set), buildRow(set, null, set, set), buildRow(set, set, null, set), buildRow(set, set, set, null)}
		err := e.Write(table, "["+strings.Join(rows, ",")+"]")
		assert.Equal(e, []string{"0 plain", "1 half", "2 point", "3 list"}, listInvalidRows(e, err, "would store zeros", "Nullable members"))

		require.NoError(e, e.Write(table, "["+buildRow(set, set, set, set)+`,{"id":2,"deleted":true}]`))
		e.Commit()
		e.ExpectRows("SELECT toString(plain), toString(point), toString(nullable) FROM t", "(1,2)|(2,1)|(NULL,NULL)")
	})
}

func TestEnsureSchemaUnionIntoPlainTuple(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, u Tuple(n Int64, s String)) ORDER BY id")
		union := arrow.DenseUnionOf([]arrow.Field{RequiredField("n", Int64), RequiredField("s", String)}, []int8{0, 1})
		e.RequireDeclareError(withFields(chsink.Table{Name: "t"}, idField, RequiredField("u", union)), chsink.ErrSchemaMismatch, "stored as zeros")
	})
}
