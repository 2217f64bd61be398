package modes_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestAppendKeepsEqualBatches(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		rows := `[{"id":1,"v":"a"},{"id":2}]`
		e.Declare(newTable(nil), rows)
		require.NoError(e, e.Sink.Flush(e.Context()))
		e.ExpectRows("SELECT count() FROM t", "2")
		require.NoError(e, e.Write(newTable(nil), rows))
		require.Equal(e, []chsink.TableResult{{Name: "t", Rows: 4, Bytes: 42, Published: true, Inserted: 4}}, e.Commit().Tables)
		e.Load(newTable(nil), rows)
		e.ExpectRows("SELECT id, v, count() FROM t GROUP BY ALL ORDER BY id", "1|a|3", `2|\N|3`)
		e.ExpectRows(engineAndKeyQuery, "MergeTree|id")
	})
}

func TestAppendWithoutKey(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Load(chsink.Table{Name: "t", Schema: itemSchema}, `[{"id":1}]`)
		e.ExpectRows(engineAndKeyQuery, "MergeTree|")
	})
}

func TestUpsertLastWriteWins(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		upsert := newTable(chsink.Upsert{})
		for _, v := range []string{"A", "B", "A"} {
			e.Load(upsert, `[{"id":1,"v":"`+v+`"}]`)
		}
		e.ExpectRows("SELECT * FROM t FINAL", "1|A")
		e.ExpectRows(engineAndKeyQuery, "ReplacingMergeTree|id")

		e.Declare(upsert)
		for i := range 20 { // a token makes each write a separate block
			require.NoError(e, e.Write(upsert, fmt.Sprintf(`[{"id":1,"v":"x"},{"id":1,"v":"%d"}]`, i), chsink.WithToken(fmt.Sprint(i))))
		}
		e.Commit()
		e.ExpectRows("SELECT * FROM t FINAL", "1|19")
	})
}

func TestUpsertVersionAndDelete(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		changes := chsink.Table{
			Name: "t", PrimaryKey: []string{"id"}, Mode: chsink.Upsert{Version: "at", Deleted: "gone"},
			Schema:  NewSchema(NullableField("id", Int64), RequiredField("v", String), NullableField("at", TimestampMillis), NullableField("gone", Bool)),
			Columns: map[string]chsink.Column{"at": {NotNull: true}},
		}
		e.Load(changes, `[{"id":1,"v":"new","at":5,"gone":false},{"id":2,"v":"b","at":5,"gone":false}]`)
		e.Load(changes, `[{"id":1,"v":"old","at":4,"gone":false},{"id":2,"at":6,"gone":true}]`)
		e.ExpectRows("SELECT id, v FROM t FINAL", "1|new")
		e.ExpectColumns("t", "id|Int64", "v|String", "at|DateTime64(3, 'UTC')", "gone|Bool")

		e.Declare(changes)
		valueErrors := RequireValueErrors(e, e.Write(changes, `[{"at":1,"gone":true},{"id":1,"gone":true},{"id":1,"at":1,"gone":false}]`))
		require.Equal(e, []string{"id", "at", "v"}, []string{valueErrors[0].Column, valueErrors[1].Column, valueErrors[2].Column})
	})
}

func TestReplaceVisibleOnlyAfterCommit(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		replace := newTable(chsink.Replace{})
		e.Declare(replace, `[{"id":1,"v":"a"}]`)
		require.NoError(e, e.Sink.Flush(e.Context()))
		e.ExpectRows("EXISTS t", "0")
		e.ExpectRows("SELECT count() FROM system.tables WHERE database = currentDatabase() AND match(name, '^__chsink_stage_[0-9a-f]+$')", "1")
		e.Commit()

		e.Declare(replace, `[{"id":2,"v":"b"}]`)
		require.NoError(e, e.Sink.Flush(e.Context()))
		e.ExpectRows("SELECT * FROM t", "1|a")
		result := e.Commit().Tables[0]
		require.True(e, result.Published)
		require.Empty(e, result.Warnings)
		e.ExpectRows("SELECT * FROM t", "2|b")
		e.ExpectTables("t")

		require.Empty(e, e.Commit().Tables, "a redundant second Commit")
		e.ExpectRows("SELECT * FROM t", "2|b")
		e.Load(replace)
		e.ExpectRows("SELECT count() FROM t", "0")
	})
}

func TestReplaceRequiresAtomicDatabase(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		name := e.DB.Name + "_memory"
		e.Exec("CREATE DATABASE " + name + " ENGINE = Memory")
		defer e.Exec("DROP DATABASE " + name)
		e.Sink = e.OpenSink(WithParams(e.DSN, "database="+name))
		e.RequireDeclareError(newTable(chsink.Replace{}), chsink.ErrUnsupportedServer, "Memory", "Atomic")
		e.ExpectRows("SHOW TABLES FROM " + name)
	})
}

func TestEnsureSchemaValidatesLiveTable(t *testing.T) {
	schema := NewSchema(RequiredField("a", Int64), RequiredField("b", Int64), RequiredField("ver", Int64), RequiredField("del", Bool))
	RunOnBothProtocols(t, func(e *Env) {
		for i, c := range []struct {
			engine  string
			mode    chsink.Mode
			phrases []string // substrings of the expected error; nil for a valid table
		}{
			{"MergeTree ORDER BY (b, a)", chsink.Append{}, nil},
			{"MergeTree ORDER BY (a)", chsink.Append{}, []string{"sorting key is (a)", "PrimaryKey is (a, b)"}},
			{"ReplacingMergeTree ORDER BY (a, b)", chsink.Append{}, []string{"engine is ReplacingMergeTree", "needs MergeTree"}},
			{"Memory", chsink.Append{}, []string{"engine is Memory"}},
			{"MergeTree ORDER BY (a, b)", chsink.Upsert{}, []string{"engine is MergeTree", "needs ReplacingMergeTree"}},
			{"ReplacingMergeTree(ver, del) ORDER BY tuple(b, a)", chsink.Upsert{Version: "ver", Deleted: "del"}, nil},
			{"ReplacingMergeTree(ver) ORDER BY (a, b)", chsink.Upsert{}, []string{"is ReplacingMergeTree(ver)", "need ReplacingMergeTree()"}},
			{"ReplacingMergeTree(ver) ORDER BY (a, b)", chsink.Upsert{Version: "ver", Deleted: "del"}, []string{"ReplacingMergeTree(ver, del)"}},
			{"ReplacingMergeTree ORDER BY tuple()", chsink.Upsert{}, []string{"sorting key is ()"}},
			{"ReplacingMergeTree PARTITION BY ver ORDER BY (a, b)", chsink.Upsert{}, []string{"PARTITION BY ver", "Merge"}},
			{"ReplacingMergeTree PARTITION BY a % 4 ORDER BY (a, b)", chsink.Upsert{}, nil},
		} {
			declared := chsink.Table{Name: fmt.Sprint("t", i), Schema: schema, PrimaryKey: []string{"a", "b"}, Mode: c.mode}
			e.Exec("CREATE TABLE " + declared.Name + " (a Int64, b Int64, ver Int64, del Bool) ENGINE = " + c.engine)
			if c.phrases == nil {
				e.Declare(declared)
			} else {
				e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, append(c.phrases, declared.Name)...)
			}
		}
	})
}

func TestEnsureSchemaListsEveryProblem(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.RequireDeclareError(chsink.Table{}, chsink.ErrInvalidTable, "Name is empty", "no fields")
		e.RequireDeclareError(chsink.Table{
			Name: "t", PrimaryKey: []string{"nope"}, Mode: chsink.Upsert{Version: "a", Deleted: "a"},
			Schema: NewSchema(RequiredField("", Int64), RequiredField("a", Int64), NullableField("a", String)),
		}, chsink.ErrInvalidTable, "empty name", "duplicate", `"nope"`, "timestamp or an integer", "is nullable", "must be a bool")
		e.RequireDeclareError(chsink.Table{Name: "t", Schema: NewSchema(RequiredField("d", Bool)), Mode: chsink.Upsert{Deleted: "d"}},
			chsink.ErrInvalidTable, "needs a PrimaryKey", "needs a Version")
		e.ExpectTables()
	})
}

func TestEnsureSchemaSpecialIdentifiers(t *testing.T) {
	names := []string{"a,b", "price (usd)", "date format x", "tick`", `slash\`, "x settings y=1", "{p:String}", "é'\n", "order", "TTL"}
	RunOnBothProtocols(t, func(e *Env) {
		var fields []arrow.Field
		var rows, expected string
		for i, name := range names {
			fields = append(fields, RequiredField(name, Int64))
			rows += fmt.Sprintf(",%q:%d", name, i)
			expected += fmt.Sprintf("|%d", i)
		}
		for i, mode := range []chsink.Mode{chsink.Append{}, chsink.Upsert{Version: "tick`"}, chsink.Replace{}} {
			declared := chsink.Table{
				Name: fmt.Sprintf("t(%d)", i), Schema: NewSchema(fields...), Mode: mode, PrimaryKey: []string{"a,b", `slash\`, "order", "TTL"},
			}
			e.Load(declared)
			require.Empty(e, e.Load(declared, "[{"+rows[1:]+"}]").Warnings)
			e.ExpectRows("SELECT * FROM `"+declared.Name+"`", expected[1:])
			e.ExpectRows("SELECT name FROM system.columns WHERE database = currentDatabase() AND table = '"+declared.Name+"' ORDER BY position", names...)
		}
		for _, name := range []string{"true", "False", "nan", "not"} {
			e.RequireDeclareError(chsink.Table{Name: "k", Schema: NewSchema(RequiredField(name, Int64)), PrimaryKey: []string{name}}, chsink.ErrInvalidTable, "restart")
		}
		lists := NewSchema(RequiredField("a.x", arrow.ListOf(Int64)), RequiredField("a.y", arrow.ListOf(Int64)))
		e.RequireDeclareError(chsink.Table{Name: "k", Schema: lists}, chsink.ErrInvalidTable, "a.x", "a.y")
	})
}
