package values_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var mergeTable = chsink.Table{Name: "t", PrimaryKey: []string{"id"}, Mode: chsink.Merge{}}

func TestMergeMissingColumnFromEarlierRow(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a, b := NullableField("a", String), NullableField("b", String)
		e.Declare(withFields(mergeTable, idField, a, b), `[{"id":1,"a":"a1","b":"b1"}]`)
		e.Declare(withFields(mergeTable, idField, a), `[{"id":1,"a":"a2"}]`)
		e.Commit()
		e.ExpectRows("SELECT * FROM t", "1|a2|b1")
	})
}

func TestMergeMissingColumnsAllKinds(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec(`CREATE TABLE t (id Int64, a String, low LowCardinality(String) DEFAULT 'none', list Array(Int64), j Nullable(JSON),
			m Map(String, Int64), pair Tuple(x Nullable(Int64)), raw String EPHEMERAL 'raw', loud String DEFAULT upper(raw), first String DEFAULT 'f',
			size UInt64 MATERIALIZED length(low), label String DEFAULT concat(a, '-', low, '-', toString(size))) ENGINE = MergeTree ORDER BY id`,
			"INSERT INTO t (id, a, low, raw, first) VALUES (3, 'old', 'stored', 'old', 'kept'), (4, 'old', 'stored', 'old', 'kept')")
		table := mergeTable
		table.Mode = chsink.Merge{Keep: []string{"first"}}
		common := []arrow.Field{idField, RequiredField("a", String), RequiredField("first", String)}
		e.Declare(withFields(table, append(common, RequiredField("low", String), RequiredField("list", arrow.ListOf(Int64)), RequiredField("j", String),
			RequiredField("m", arrow.MapOf(String, Int64)), RequiredField("pair", arrow.StructOf(NullableField("x", Int64))), RequiredField("raw", String))...),
			`[{"id":1,"a":"a1","first":"f1","low":"l","list":[1],"j":"{\"d\":\"2020-01-01\",\"n\":[1,true]}","m":[{"key":"k","value":1}],"pair":{"x":1},"raw":"r"},
			  {"id":3,"a":"a1","first":"f1","low":"l","list":[3],"j":"{}","m":[],"pair":{"x":null},"raw":"r"}]`)
		e.Declare(withFields(table, append(common, RequiredField("label", String))...), `[{"id":5,"a":"a","first":"f","label":"own"}]`)
		e.Declare(withFields(table, common...), `[{"id":1,"a":"a2","first":"f2"},{"id":2,"a":"a2","first":"f2"},{"id":3,"a":"a2","first":"f2"},{"id":4,"a":"a2","first":"f2"}]`)
		e.Commit()
		e.ExpectRows("SELECT *, size FROM t ORDER BY id",
			`1|a2|l|[1]|{"d":"2020-01-01","n":[1,true]}|{'k':1}|(1)|R|f2|a2-l-1|1`,
			`2|a2|none|[]|\N|{}|(NULL)|RAW|f2|a2-none-4|4`,
			`3|a2|l|[3]|{}|{}|(NULL)|R|kept|old-stored-6|1`,
			`4|a2|stored|[]|\N|{}|(NULL)|OLD|kept|old-stored-6|6`,
			`5|a|none|[]|\N|{}|(NULL)|RAW|f|own|4`)
	})
}

// modelRow has an entry for each field that is present in the row.
type modelRow map[string]any

func TestMergeMultipleSchemasMatchesModel(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		random := rand.New(rand.NewPCG(1, uint64(len(e.Protocol))))
		for _, mode := range []chsink.Merge{{Version: "v", Deleted: "gone"}, {Deleted: "gone"}, {Version: "v"}} {
			e.Exec("CREATE OR REPLACE TABLE t (id Int64, v Int64, gone Bool, a Nullable(Int64), b Nullable(Int64) DEFAULT -1) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id")
			table, stored := mergeTable, map[int]modelRow{}
			table.Mode = mode
			for range 2 {
				written := map[int][]modelRow{}
				for _, presentFields := range [][]string{{"a", "b"}, {"a"}, {}, {"b"}, {"a", "b"}, {}} {
					fields, rows := []arrow.Field{idField, RequiredField("v", Int64), RequiredField("gone", Bool)}, make([]modelRow, 60)
					for _, name := range presentFields {
						fields = append(fields, NullableField(name, Int64))
					}
					for i := range rows {
						key := random.IntN(100)
						rows[i] = modelRow{"id": key, "v": random.IntN(4), "gone": random.IntN(6) == 0}
						for _, name := range presentFields {
							rows[i][name] = []any{nil, random.IntN(1000), random.IntN(1000)}[random.IntN(3)]
						}
						written[key] = append(written[key], rows[i])
					}
					text, _ := json.Marshal(rows)
					e.Declare(withFields(table, fields...), string(text))
				}
				e.Commit()
				for key, rows := range written {
					if stored[key] = applyMergeModel(mode, stored[key], rows); stored[key] == nil {
						delete(stored, key)
					}
				}
				var expected []string
				for _, key := range slices.Sorted(maps.Keys(stored)) {
					expected = append(expected, fmt.Sprintf("%d|%v|%v|%v", key, stored[key]["v"], cmp.Or[any](stored[key]["a"], `\N`), cmp.Or[any](stored[key]["b"], `\N`)))
				}
				e.ExpectRows("SELECT id, v, a, b FROM t ORDER BY id", expected...)
			}
		}
	})
}

func applyMergeModel(mode chsink.Merge, stored modelRow, rows []modelRow) modelRow {
	if mode.Version != "" {
		slices.SortStableFunc(rows, func(a, b modelRow) int { return a["v"].(int) - b["v"].(int) })
		rows = slices.DeleteFunc(rows, func(row modelRow) bool { return stored != nil && row["v"].(int) < stored["v"].(int) })
	}
	result := stored
	for _, row := range rows {
		if mode.Deleted != "" && row["gone"] == true {
			result = nil
			continue
		}
		if result == nil {
			result = modelRow{"b": -1}
			maps.Copy(result, stored)
		}
		result = maps.Clone(result)
		maps.Copy(result, row)
	}
	return result
}

func TestSnapshotComparesPresentFields(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := chsink.Table{Name: "t", PrimaryKey: []string{"id"}, Mode: chsink.Snapshot{}}
		wide, narrow := withFields(table, idField, NullableField("a", String), NullableField("b", String)), withFields(table, idField, NullableField("a", String))
		e.Load(wide, `[{"id":1,"a":"a","b":"b"},{"id":2,"a":"a","b":"b"},{"id":3,"a":"a","b":"b"},{"id":4,"a":"a","b":"b"}]`)
		e.Declare(wide, `[{"id":1,"a":"a","b":"b"},{"id":2,"a":"a","b":"new"}]`)
		e.Declare(narrow, `[{"id":3,"a":"a"},{"id":4,"a":"new"},{"id":5,"a":"a"}]`)
		e.Commit()
		e.ExpectRows("SELECT id, count() FROM t GROUP BY id ORDER BY id", "1|1", "2|2", "3|1", "4|2", "5|1")
		e.ExpectRows("SELECT a, b FROM t WHERE id = 3", "a|b")
	})
}

func TestEnsureSchemaLetterCaseMismatch(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, Email Nullable(String)) ENGINE = MergeTree ORDER BY id", "INSERT INTO t VALUES (1, 'kept')")
		exactCase, otherCase := NullableField("Email", String), NullableField("email", String)
		for _, mode := range []chsink.Mode{
			chsink.Append{}, chsink.Append{Atomic: true}, chsink.Merge{}, chsink.DeleteInsert{}, chsink.Replace{KeepLayout: true}, chsink.Window{Column: "id", Start: 5, End: 6},
		} {
			for _, policy := range []chsink.SchemaPolicy{chsink.AddColumns, chsink.SyncColumns, chsink.FailOnChange} {
				table := chsink.Table{Name: "t", PrimaryKey: []string{"id"}, Mode: mode, OnSchemaChange: policy}
				e.RequireDeclareError(withFields(table, idField, otherCase), chsink.ErrSchemaMismatch, `"email"`, `"Email"`, "letter case")
				if policy == chsink.SyncColumns {
					e.Declare(withFields(table, idField, exactCase))
					e.RequireDeclareError(withFields(table, idField, otherCase), chsink.ErrSchemaMismatch, `"email"`, `"Email"`, "letter case")
				}
				require.NoError(e, e.Sink.Abort(e.Context()))
			}
		}
		e.RequireDeclareError(withFields(chsink.Table{Name: "t", Unmanaged: true}, idField, otherCase), chsink.ErrSchemaMismatch, `"email"`, `"Email"`)
		require.ErrorContains(e, materializeQuery(e, chsink.Table{Name: "t"}, "SELECT 2 AS id, 'x' AS EMAIL"), `"Email"`)
		warnings := e.Load(withFields(chsink.Table{Name: "t", OnSchemaChange: chsink.IgnoreChanges}, idField, otherCase)).Warnings
		require.Contains(e, JoinMessages(warnings, chsink.WarnFieldIgnored), `column "Email"`)
		e.ExpectRows("SELECT * FROM t", "1|kept")

		e.Load(withFields(chsink.Table{Name: "t"}, idField, exactCase, otherCase), `[{"id":2,"Email":"A","email":"b"}]`) // two fields create two columns
		e.ExpectRows("SELECT * FROM t ORDER BY id", `1|kept|\N`, "2|A|b")
	})
}

func TestCommitConcurrentLetterCaseMismatch(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64) ENGINE = MergeTree ORDER BY id")
		e.Declare(withFields(mergeTable, idField, NullableField("größe", String)), `[{"id":1,"größe":"x"}]`)
		e.Exec("ALTER TABLE t ADD COLUMN `GRÖßE` Nullable(String)")
		_, err := e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrSchemaMismatch)
		require.ErrorContains(e, err, `field "größe" has no column, and column "GRÖßE"`)
		e.ExpectColumns("t", "id|Int64", "GRÖßE|Nullable(String)")
	})
}

func TestMaterializeArrayJoinRowOrder(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		require.NoError(e, materializeQuery(e, mergeTable, "SELECT id, n FROM (SELECT [1, 1, 2] AS ids) ARRAY JOIN ids AS id, arrayEnumerate(ids) AS n"))
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|2", "2|3")
	})
}
