package rewrite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// newPartialUpdateTable returns the table t with fields between the key "id" and the list "same".
func newPartialUpdateTable(mode chsink.Merge, fields ...arrow.Field) chsink.Table {
	mode.Unchanged = "same"
	fields = append(append([]arrow.Field{RequiredField("id", Int64)}, fields...), NullableField("same", arrow.ListOf(String)))
	return chsink.Table{Name: "t", Schema: NewSchema(fields...), PrimaryKey: []string{"id"}, Mode: mode}
}

// expectValueErrors checks the ValueErrors of err, each given as "column|row|phrase".
func expectValueErrors(e *Env, err error, expected ...string) {
	e.Helper()
	valueErrors := RequireValueErrors(e, err)
	require.Len(e, valueErrors, len(expected), err)
	for i, value := range valueErrors {
		prefix := fmt.Sprintf("%s|%d|", value.Column, value.Row)
		require.True(e, strings.HasPrefix(expected[i], prefix), "%v is not %s", value, expected[i])
		require.ErrorContains(e, value, expected[i][len(prefix):])
	}
}

func TestMergeUnchangedUsesRunThenStoredThenDefault(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, p Int64 DEFAULT 7, v Nullable(String) DEFAULT 'none', gone Bool, share Int64 MATERIALIZED intDiv(14, if(gone, 1, p))) ENGINE = "+partitionedStorage,
			"INSERT INTO t SELECT number, 1, 'stored', false FROM numbers(1, 5)")
		result := e.Load(newPartialUpdateTable(chsink.Merge{Deleted: "gone"}, NullableField("p", Int64), NullableField("v", String), RequiredField("gone", Bool)),
			`[{"id":1,"p":2,"v":"ignored","gone":false,"same":["v"]}, {"id":2,"p":2,"v":"earlier","gone":false}, {"id":3,"p":2,"v":null,"gone":false,"same":[]},
			  {"id":4,"gone":true}, {"id":5,"v":null,"gone":false,"same":["p","p"]}]`,
			`[{"id":2,"gone":false,"same":["p","v"]}, {"id":3,"gone":false,"same":["v","p"]}, {"id":4,"gone":false,"same":["p","v"]}, {"id":6,"gone":false,"same":["p","v"]}]`)
		e.ExpectRows("SELECT id, p, v, share FROM t ORDER BY id", "1|2|stored|7", "2|2|earlier|7", `3|2|\N|7`, "4|7|none|2", `5|1|\N|14`, "6|7|none|2")
		e.ExpectColumns("t", "id|Int64", "p|Int64", "v|Nullable(String)", "gone|Bool", "share|Int64")
		require.Empty(e, result.Warnings)
	})
}

func TestMergeUnchangedListIsNotStored(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newPartialUpdateTable(chsink.Merge{}, NullableField("v", String))
		plan, err := e.Sink.Plan(e.Context(), declared)
		require.NoError(e, err)
		require.Contains(e, fmt.Sprint(plan), "CREATE TABLE")
		require.NotContains(e, fmt.Sprint(plan), "same")

		e.Load(declared, `[{"id":1,"v":"a"},{"id":1,"same":["v"]}]`)
		for _, declared.OnSchemaChange = range []chsink.SchemaPolicy{chsink.FailOnChange, chsink.IgnoreChanges, chsink.SyncColumns} {
			require.Empty(e, e.Load(declared, `[{"id":1,"same":["v"]}]`).Warnings)
			e.ExpectRows("SELECT * FROM t", "1|a")
		}
		declared.FullRefresh = true
		e.Load(declared, `[{"id":1,"same":["v"]}]`)
		e.ExpectRows("SELECT * FROM t", `1|\N`)
	})
}

func TestMergeUnchangedIgnoresValuesOfAnyType(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, small Int8, label Enum8('a' = 1, 'b' = 2), low LowCardinality(Nullable(String)), doc JSON, price Decimal(9, 2), "+
			"list Array(Int8), pairs Map(String, Int64), pair Tuple(x Int64), code FixedString(2), at DateTime64(3, 'Asia/Tokyo'), u UUID) ENGINE = MergeTree ORDER BY id",
			`INSERT INTO t VALUES (1, 5, 'b', 'x', '{"a":1}', 1.25, [1], {'k':1}, (3), 'ab', '2026-01-02 03:04:05.678', '00000000-0000-0000-0000-000000000001')`)
		stored := e.Exec("SELECT * EXCEPT id FROM t")
		const bad = `"small":999,"label":"c","doc":"[","price":"x","list":[999],"code":"long","u":"x",` +
			`"same":["small","label","low","doc","price","list","pairs","pair","code","at","u"]}`
		const good = `"small":5,"label":"b","low":"x","doc":"{\"a\":1}","price":"1.25","list":[1],"pairs":[{"key":"k","value":1}],"pair":{"x":3},` +
			`"code":"ab","at":"2026-01-01T18:04:05.678Z","u":"00000000-0000-0000-0000-000000000001"}`
		result := e.Load(newPartialUpdateTable(chsink.Merge{}, RequiredField("small", Int64), NullableField("label", String), NullableField("low", String), NullableField("doc", String),
			NullableField("price", String), NullableField("list", arrow.ListOf(Int64)), NullableField("pairs", arrow.MapOf(String, Int64)),
			NullableField("pair", arrow.StructOf(RequiredField("x", Int64))), NullableField("code", String), NullableField("at", TimestampMillis), NullableField("u", String)),
			`[{"id":1,`+bad+`,{"id":2,`+bad+`,{"id":4,`+good+`,{"id":4,`+bad+`]`)
		require.Empty(e, result.Warnings)
		require.Equal(e, stored+"\n"+stored, e.Exec("SELECT * EXCEPT id FROM t WHERE id IN (1, 4)"))
		e.Exec("INSERT INTO t (id) VALUES (3)")
		require.Equal(e, e.Exec("SELECT * EXCEPT id FROM t WHERE id = 3"), e.Exec("SELECT * EXCEPT id FROM t WHERE id = 2"))
	})
}

func TestMergeUnchangedInvalidNames(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, ver Int64, gone Bool, n Nested(a Int64, b Int64), v Int64, salt String, secret String EPHEMERAL, " +
			"hash String DEFAULT concat(salt, secret)) ENGINE = MergeTree ORDER BY id")
		declared := newPartialUpdateTable(chsink.Merge{Version: "ver", Deleted: "gone"}, RequiredField("ver", Int64), RequiredField("gone", Bool), NullableField("v", Int64),
			NullableField("n.a", arrow.ListOf(Int64)), NullableField("n.b", arrow.ListOf(Int64)), RequiredField("salt", String), RequiredField("secret", String))
		formatRows := func(lists ...string) string {
			for i, list := range lists {
				lists[i] = `{"id":1,"ver":1,"gone":false,"salt":"s","secret":"t","same":[` + list + `]}`
			}
			return "[" + strings.Join(lists, ",") + "]"
		}
		e.Declare(declared, `[{"id":1,"ver":1,"gone":false,"v":5,"n.a":[1],"n.b":[2],"salt":"a","secret":"b"}]`)
		expectValueErrors(e, e.Write(declared, formatRows(`"v"`, `"V"`, `"v",null`, `"id"`, `"ver"`, `"gone"`, `"same"`, `"n.b"`, `"secret"`, `"salt"`)),
			`same|1|"V", which is not a field`, "same|2|NULL in place of", `same|3|"id", and every row must`, `same|4|"ver", and every row must`,
			`same|5|"gone", and every row must`, "same|6|the list itself", `same|7|only one of "n.a" and "n.b"`,
			`same|8|column "hash" is computed from`, `same|9|the EPHEMERAL "secret"`)
		require.NoError(e, e.Write(declared, formatRows(`"v","n.a","n.b"`)))
		e.Commit()
		e.ExpectRows("SELECT v, n.a, n.b, hash FROM t", "5|[1]|[2]|st")
	})
}

func TestMergeUnchangedWithSeveralSchemas(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		narrow, wide := newPartialUpdateTable(chsink.Merge{}, NullableField("v", String)), newPartialUpdateTable(chsink.Merge{}, NullableField("v", String), NullableField("w", String))
		e.Load(narrow, `[{"id":1,"v":"stored"},{"id":2,"v":"stored"}]`)
		e.Declare(narrow, `[{"id":1,"v":"first"}]`)
		e.Declare(wide, `[{"id":1,"w":"x","same":["v"]},{"id":2,"w":"y","same":["v"]},{"id":3,"v":"c","w":"z"}]`)
		require.NoError(e, e.Write(narrow, `[{"id":2,"same":["v"]}]`))
		require.NoError(e, e.Sink.Write(e.Context(), "t", e.NewBatch(NewSchema(narrow.Schema.Fields()[:2]...), `[{"id":3,"v":"no list"}]`)))
		e.Commit()
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|first|x", "2|stored|y", "3|no list|z")
	})
}

func TestMergeUnchangedIgnoresTombstone(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, ", ver Int64, gone Bool", "ReplacingMergeTree(ver, gone) ORDER BY id")
		e.Exec("INSERT INTO t VALUES (1, 1, 'newest', 2, 0), (2, 1, 'deleted', 2, 1)", "INSERT INTO t VALUES (1, 1, 'older', 1, 0), (2, 1, 'older', 1, 0)")
		e.Load(newPartialUpdateTable(chsink.Merge{Version: "ver", Deleted: "gone"}, versionedSchema.Fields()[1:]...),
			`[{"id":1,"p":2,"ver":3,"gone":false,"same":["v"]},{"id":2,"p":2,"ver":3,"gone":false,"same":["v"]}]`)
		e.ExpectRows(rowsQuery, "1|2|newest", `2|2|\N`)
	})
}

func TestMergeUnchangedWithMaterialize(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, n Int8, day Date32, v String) ENGINE = MergeTree ORDER BY id", "INSERT INTO t VALUES (1, 5, '2026-01-02', 'stored')")
		materializeRows := func(rows string) error {
			_, err := e.Sink.Materialize(e.Context(), chsink.Table{Name: "t", PrimaryKey: []string{"id"}, Mode: chsink.Merge{Unchanged: "same"}},
				"SELECT * FROM values('id Int64, n String, day Nullable(String), v Nullable(String), same Array(Nullable(String))', "+rows+")")
			return err
		}
		const good = "(1, 'bad', 'bad', NULL, ['n', 'day', 'v']), (2, '7', '2026-03-04', 'b', []), (2, '8', NULL, 'ignored', ['day', 'v'])"
		expectValueErrors(e, materializeRows(good+", (3, '1', NULL, 'c', ['day', 'w']), (3, '1', NULL, 'c', ['day', 'id']), (3, '1', NULL, 'c', ['day', NULL]), (3, 'bad', NULL, 'c', ['day'])"),
			`same|3|"w", which is not a field`, `same|4|"id", and every row must`, "same|5|NULL in place of", "n|6|is changed by the cast")
		require.NoError(e, materializeRows(good))
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|5|2026-01-02|stored", "2|8|2026-03-04|b")
		e.ExpectColumns("t", "id|Int64", "n|Int8", "day|Date32", "v|String")
	})
}

func TestMergeUnchangedWithMasks(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, "", "MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0")
		e.Exec("INSERT INTO t SELECT number, 1, toString(number) FROM numbers(100)")
		declared := newPartialUpdateTable(chsink.Merge{}, itemSchema.Fields()[1:]...)
		declared.Masks = true
		e.Load(declared, `[{"id":7,"p":2,"same":["v"]}]`)
		e.Load(declared, `[{"id":7,"p":3,"same":["v"]},{"id":8,"v":"x","p":0,"same":["p"]}]`)
		e.ExpectRows("SELECT * FROM t WHERE id IN (7, 8) ORDER BY id", "7|3|7", "8|1|x")
		e.ExpectRows("SELECT max(has_lightweight_delete) FROM system.parts"+tableFilter+" AND active", "1")
	})
}

func TestMergeUnchangedEvaluatesDefaultLazily(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, text String, n Int64 DEFAULT toInt64(text), gone Bool) ENGINE = MergeTree ORDER BY id", "INSERT INTO t (id, text) VALUES (1, '1'), (2, '2')")
		e.Load(newPartialUpdateTable(chsink.Merge{Deleted: "gone"}, NullableField("text", String), NullableField("n", Int64), RequiredField("gone", Bool)),
			`[{"id":1,"gone":false,"same":["text","n"]}, {"id":2,"gone":true}, {"id":2,"text":"20","gone":false,"same":["n"]},
			  {"id":3,"text":"30","gone":false,"same":["n"]}, {"id":4,"text":"none","n":4,"gone":false}, {"id":4,"gone":false,"same":["text","n"]}]`)
		e.ExpectRows("SELECT id, text, n FROM t ORDER BY id", "1|1|1", "2|20|20", "3|30|30", "4|none|4")
	})
}
