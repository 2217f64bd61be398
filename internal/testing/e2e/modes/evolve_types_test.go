package modes_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var float64Type = arrow.PrimitiveTypes.Float64

// targetWriter has the operations that a Sink and a Stream have in common.
type targetWriter struct {
	*Env
	mode         chsink.Mode
	isStaged     bool // the live table changes at the commit
	ensureSchema func(context.Context, chsink.Table) error
	writeRows    func(chsink.Table, string) error
	commit       func()
}

func (w targetWriter) newTable(policy chsink.SchemaPolicy, fields ...arrow.Field) chsink.Table {
	t := newTableWithPolicy(policy, fields...)
	t.PrimaryKey, t.Mode = []string{"id"}, w.mode
	return t
}

func (w targetWriter) declareAndWrite(t chsink.Table, batches ...string) {
	w.Helper()
	require.NoError(w, w.ensureSchema(w.Context(), t))
	for _, rows := range batches {
		require.NoError(w, w.writeRows(t, rows))
	}
}

// runWithEachWriter runs test with a direct mode, with both kinds of staged mode, and with streams.
func runWithEachWriter(t *testing.T, test func(w targetWriter)) {
	t.Parallel()
	for name, mode := range map[string]chsink.Mode{"direct": chsink.Append{}, "atomic": chsink.Append{Atomic: true}, "merge": chsink.Merge{}, "stream": chsink.Merge{}, "stream append": chsink.Append{}} {
		t.Run(name, func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				if !strings.HasPrefix(name, "stream") {
					test(targetWriter{e, mode, name != "direct", e.Sink.EnsureSchema, func(t chsink.Table, rows string) error { return e.Write(t, rows) }, func() { e.Commit() }})
					return
				}
				stream, err := e.Sink.Stream(e.Context(), "s")
				require.NoError(e, err)
				defer func() { require.NoError(e, stream.Close()) }()
				write := func(t chsink.Table, rows string) error {
					return stream.Write(e.Context(), t.Name, e.NewBatch(t.Schema, rows))
				}
				test(targetWriter{e, mode, false, stream.EnsureSchema, write, func() {
					_, err := stream.Commit(e.Context(), stream.Position()+"+")
					require.NoError(e, err)
				}})
			})
		})
	}
}

func withRenamedColumn(t chsink.Table, from, to string) chsink.Table {
	t.Columns = map[string]chsink.Column{to: {RenamedFrom: from}}
	return t
}

func TestAddColumnsNestedStructMembers(t *testing.T) {
	runWithEachWriter(t, func(w targetWriter) {
		newTableWithMembers := func(members ...arrow.Field) chsink.Table {
			s := arrow.StructOf(members...)
			return w.newTable(chsink.AddColumns, RequiredField("s", s), RequiredField("l", arrow.ListOfNonNullable(arrow.StructOf(RequiredField("in", s)))), RequiredField("m", arrow.MapOf(String, s)))
		}
		formatRow := func(id int, s string) string {
			return fmt.Sprintf(`[{"id":%d,"s":%[2]s,"l":[{"in":%[2]s}],"m":[{"key":"k","value":%[2]s}]}]`, id, s)
		}
		old, extended := newTableWithMembers(RequiredField("a", Int32)), newTableWithMembers(RequiredField("b", String), RequiredField("a", Int32), RequiredField("c", arrow.ListOfNonNullable(Int32)))
		w.declareAndWrite(old, formatRow(1, `{"a":1}`))
		w.commit()
		w.declareAndWrite(old, formatRow(2, `{"a":2}`))
		w.declareAndWrite(extended, formatRow(3, `{"a":3,"b":"x","c":[7]}`))
		require.NoError(w, w.writeRows(old, formatRow(4, `{"a":4}`)))
		w.commit()
		w.ExpectRows("SELECT toString(s), l[1].1 IS NOT DISTINCT FROM s, toString(m['k']) = toString(s) FROM t ORDER BY id",
			"(1,NULL,[])|1|1", "(2,NULL,[])|1|1", "(3,'x',[7])|1|1", "(4,NULL,[])|1|1")
	})
}

func TestEnsureSchemaNewMemberErrors(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		field := RequiredField("s", arrow.StructOf(RequiredField("a", Int32), RequiredField("b", Int32)))
		recreateTable(e, "s Tuple(a Int32)")
		e.RequireDeclareError(newTableWithPolicy(chsink.FailOnChange, field), chsink.ErrSchemaMismatch, `"s"`)
		e.RequireDeclareError(newTableWithPolicy(chsink.IgnoreChanges, field), chsink.ErrSchemaMismatch, `no member "b"`)
		e.Exec("CREATE OR REPLACE TABLE t (id Int32, s Tuple(a Int32)) ORDER BY s")
		e.RequireDeclareError(newTableWithPolicy(chsink.AddColumns, field), chsink.ErrSchemaMismatch, "key column", "leave the new member out")
	})
}

func TestCommitConcurrentlyAddedMember(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, mode := range []chsink.Mode{chsink.Append{}, chsink.Append{Atomic: true}} {
			recreateTable(e, "s Tuple(a Int32)")
			declared := newTableWithPolicy(chsink.AddColumns, RequiredField("s", arrow.StructOf(RequiredField("a", Int32))))
			declared.Mode = mode
			e.Declare(declared, `[{"id":1,"s":{"a":5}}]`)
			e.Exec("ALTER TABLE t MODIFY COLUMN s Tuple(a Int32, b Nullable(Int8))")
			e.Commit()
			e.ExpectRows("SELECT toString(s) FROM t WHERE id = 1", "(5,NULL)")
		}
	})
}

func TestRenamedFromKeepsValues(t *testing.T) {
	runWithEachWriter(t, func(w targetWriter) {
		w.Exec("CREATE TABLE t (id Int32, a Int32, twice Int64 DEFAULT a * 2) ORDER BY id", "INSERT INTO t (id, a) VALUES (1, 1)")
		first := w.newTable(chsink.WidenColumns, RequiredField("a", Int32))
		second := withRenamedColumn(w.newTable(chsink.WidenColumns, RequiredField("b", Int64)), "a", "b")
		third := withRenamedColumn(w.newTable(chsink.WidenColumns, RequiredField("c `", Int64), NullableField("extra", String)), "b", "c `")
		w.declareAndWrite(first, `[{"id":2,"a":2}]`)
		w.declareAndWrite(second, `[{"id":3,"b":4294967296}]`)
		w.declareAndWrite(third, "[{\"id\":4,\"c `\":4}]")
		require.NoError(w, w.writeRows(first, `[{"id":5,"a":5}]`))
		if w.isStaged {
			w.ExpectColumns("t", "id|Int32", "a|Int32", "twice|Int64")
		}
		w.commit()
		plan, err := w.Sink.Plan(w.Context(), third)
		require.NoError(w, err)
		require.NotContains(w, plan.String(), "RENAME")
		w.declareAndWrite(third, "[{\"id\":6,\"c `\":6}]")
		w.commit()
		w.ExpectColumns("t", "id|Int32", "c `|Int64", "twice|Int64", "extra|Nullable(String)")
		w.ExpectRows("SELECT * EXCEPT extra FROM t ORDER BY id", "1|1|2", "2|2|4", "3|4294967296|8589934592", "4|4|8", "5|5|10", "6|6|12")
	})
}

func TestRenamedFromDeferredUntilCommit(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for mode, rows := range map[string]string{"delete_insert": "['a','b']", "replace": "['b']"} {
			e.Exec("CREATE OR REPLACE TABLE t (id Int64, V Nullable(String)) ORDER BY id", "INSERT INTO t VALUES (1, 'a')")
			declared := withRenamedColumn(newTable(chsink.DeleteInsert{}), "V", "v")
			declared.OnSchemaChange = chsink.SyncColumns
			if mode == "replace" {
				declared.Mode = chsink.Replace{}
			}
			e.Declare(declared, `[{"id":2,"v":"b"}]`)
			require.NoError(e, e.Sink.Abort(e.Context()))
			e.ExpectRows("SELECT id, V FROM t", "1|a")
			require.Empty(e, e.Load(declared, `[{"id":2,"v":"b"}]`).Warnings)
			e.ExpectRows("SELECT arraySort(groupArray(v)) FROM t", rows)
		}
	})
}

func TestRenamedFromConcurrentAlter(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := withRenamedColumn(newTable(chsink.Merge{}), "old", "v")
		declareThenAlter := func(alter string) {
			e.Exec("CREATE OR REPLACE TABLE t (id Int64, old Nullable(String)) ORDER BY id", "INSERT INTO t VALUES (1, 'a')")
			e.Declare(declared, `[{"id":2,"v":"b"}]`)
			e.Exec("ALTER TABLE t " + alter)
		}
		declareThenAlter("RENAME COLUMN old TO v")
		e.Commit()
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|a", "2|b")
		declareThenAlter("ADD COLUMN v Nullable(String)")
		_, err := e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrConflict)
		e.ExpectRows("SELECT * FROM t", `1|a|\N`)
	})
}

func TestRenamedFromErrors(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := func(policy chsink.SchemaPolicy) chsink.Table {
			return withRenamedColumn(newTableWithPolicy(policy, RequiredField("b", Int32)), "a", "b")
		}
		recreateTable(e, "a Int32, b Int32")
		e.RequireDeclareError(declared(chsink.SyncColumns), chsink.ErrSchemaMismatch, "has both")
		recreateTable(e, "a Int32")
		e.RequireDeclareError(declared(chsink.IgnoreChanges), chsink.ErrSchemaMismatch, "may not alter")
		e.RequireDeclareError(declared(chsink.FailOnChange), chsink.ErrSchemaMismatch, "may not alter")
		e.RequireDeclareError(withRenamedColumn(newTableWithPolicy(chsink.AddColumns, RequiredField("b", Int32)), "id", "b"), chsink.ErrInvalidTable, "still has")
		e.Exec("CREATE MATERIALIZED VIEW mv ENGINE = Null AS SELECT a FROM t")
		staged := declared(chsink.AddColumns)
		staged.Mode = chsink.Replace{KeepLayout: true}
		e.RequireDeclareError(staged, chsink.ErrSchemaMismatch, "materialized view", "mv")
		e.Exec("DROP VIEW mv", "CREATE OR REPLACE TABLE t (id Int32, a Int32) ORDER BY a")
		e.RequireDeclareError(declared(chsink.AddColumns), chsink.ErrSchemaMismatch, "key or version")
	})
}

func TestWidenColumnsTypeChanges(t *testing.T) {
	runWithEachWriter(t, func(w targetWriter) {
		w.Exec("CREATE TABLE t (id Int32, small Int8, n Int64, code Nullable(Int64), day Date, gone Int32, void Nullable(Int8), l Array(Tuple(x Int64, y Int8))) ORDER BY id",
			"INSERT INTO t VALUES (1, 1, 9007199254740992, 501, '2020-01-02', 7, 3, [(1, 2)])")
		declared := w.newTable(chsink.WidenColumns, RequiredField("small", Int32), RequiredField("n", float64Type), NullableField("code", String), RequiredField("day", String),
			NullableField("void", arrow.Null), RequiredField("l", arrow.ListOfNonNullable(arrow.StructOf(RequiredField("x", float64Type)))))
		w.declareAndWrite(declared, `[{"id":2,"small":300,"n":1.5,"code":"00501","day":"soon","l":[{"x":0.5}]}]`)
		w.commit()
		w.ExpectRows("SELECT * FROM t ORDER BY id", "1|1|9007199254740992|501|2020-01-02|7|3|[(1,2)]", `2|300|1.5|00501|soon|\N|\N|[(0.5,NULL)]`)
		w.ExpectRows("SELECT DISTINCT toTypeName(n), toTypeName(code), toTypeName(void) FROM t", "Float64|Nullable(String)|Nullable(Int8)")
	})
}

func TestWidenColumnsLossyCastOfWrittenRows(t *testing.T) {
	runWithEachWriter(t, func(w targetWriter) {
		w.declareAndWrite(w.newTable(chsink.WidenColumns, RequiredField("n", Int64)), `[{"id":1,"n":"9007199254740993"}]`)
		err := w.ensureSchema(w.Context(), w.newTable(chsink.WidenColumns, RequiredField("n", float64Type)))
		require.ErrorIs(w, err, chsink.ErrSchemaMismatch)
		require.ErrorContains(w, err, "9007199254740993")
		w.declareAndWrite(w.newTable(chsink.WidenColumns, RequiredField("n", String)), `[{"id":2,"n":"x"}]`)
		w.commit()
		w.ExpectRows("SELECT n FROM t ORDER BY id", "9007199254740993", "x")
	})
}

func TestWidenColumnsLossyCastOfStoredRows(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, c := range []struct {
			column, value string
			field         arrow.DataType
		}{
			{"Nullable(Int64)", "9223372036854775807", float64Type},
			{"Map(String, Array(Tuple(x Nullable(UInt64))))", "map('k', [tuple(NULL), tuple(9007199254740993)])", arrow.MapOf(String, arrow.ListOf(arrow.StructOf(NullableField("x", float64Type))))},
			{"Int128", "18446744073709551615", float64Type},
			{"Array(Int256)", "[0, -9007199254740993]", arrow.ListOf(float64Type)},
			{"UInt256", "bitNot(toUInt256(0))", float64Type},
			{"FixedString(3)", "'a'", String},
			{"DateTime('Europe/Paris')", "1603587600 - number * 3600", String}, // the ambiguous local time 02:00
		} {
			e.Exec("CREATE OR REPLACE TABLE t (id Int32, n "+c.column+") ORDER BY id", "INSERT INTO t SELECT 1, "+c.value+" FROM numbers(2)")
			e.RequireDeclareError(newTableWithPolicy(chsink.WidenColumns, NullableField("n", c.field)), chsink.ErrSchemaMismatch, `column "n" holds`)
		}
		e.Exec("CREATE OR REPLACE TABLE t (id Int32, n Int128) ORDER BY id", "INSERT INTO t VALUES (1, 0), (2, -9007199254740991), (3, 18446744073709549568)")
		e.Load(newTableWithPolicy(chsink.WidenColumns, RequiredField("n", float64Type)))
		e.ExpectRows("SELECT toInt128(n), toTypeName(n) FROM t ORDER BY id", "0|Float64", "-9007199254740991|Float64", "18446744073709549568|Float64")
		for _, mode := range []chsink.Mode{chsink.Merge{}, chsink.Append{Atomic: true}} {
			recreateTable(e, "n Int64")
			declared := newTableWithPolicy(chsink.WidenColumns, RequiredField("n", float64Type))
			declared.PrimaryKey, declared.Mode = []string{"id"}, mode
			e.Declare(declared, `[{"id":1,"n":0.5}]`)
			e.Exec("INSERT INTO t VALUES (2, 9007199254740993)")
			_, err := e.Sink.Commit(e.Context())
			require.ErrorIs(e, err, chsink.ErrSchemaMismatch)
			e.ExpectRows("SELECT n FROM t ORDER BY id", "0", "9007199254740993")
		}
	})
}

func TestWidenColumnsUnmaterializedDefaults(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, c := range []struct {
			column, expected string
			field            arrow.DataType
		}{{"Int64", "0", String}, {"Int64 DEFAULT 7 / 2", "3", float64Type}} {
			e.Exec("CREATE OR REPLACE TABLE t (id Int32) ORDER BY id", "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD COLUMN n "+c.column)
			declared := newTableWithPolicy(chsink.WidenColumns, RequiredField("n", c.field))
			e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, "UPDATE `n` = `n` WHERE 1")
			e.Exec("ALTER TABLE t UPDATE `n` = `n` WHERE 1 SETTINGS mutations_sync = 1")
			e.Load(declared)
			e.ExpectRows("SELECT n FROM t", c.expected)
		}
	})
}

func TestMaterializeRenamesAndAddsMembers(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int32, old Tuple(a Int8), n Int64) ORDER BY id", "INSERT INTO t VALUES (1, tuple(1), 1)")
		declared := withRenamedColumn(chsink.Table{Name: "t", OnSchemaChange: chsink.WidenColumns}, "old", "s")
		_, err := e.Sink.Materialize(e.Context(), declared, "SELECT toInt32(2) AS id, CAST((3, 2), 'Tuple(b Int8, a Int8)') AS s, 0.5 AS n")
		require.NoError(e, err)
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|(1,NULL)|1", "2|(2,3)|0.5")
	})
}
