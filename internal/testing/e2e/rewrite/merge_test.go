package rewrite_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/sqltext"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var versionedSchema = NewSchema(RequiredField("id", Int64), RequiredField("p", Int64), NullableField("v", String), RequiredField("ver", Int64), RequiredField("gone", Bool))

func TestMergeIgnoresOlderRowsAndAbsentKeys(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newTable(chsink.Merge{Version: "ver", Deleted: "gone"})
		declared.Schema = versionedSchema
		e.Load(declared, `[{"id":1,"p":1,"v":"a","ver":5,"gone":false}]`)
		before := e.Exec(partsQuery)
		e.Load(declared, `[{"id":1,"p":2,"ver":4,"gone":false},{"id":1,"ver":3,"gone":true},{"id":2,"ver":9,"gone":true}]`)
		require.Equal(e, before, e.Exec(partsQuery))

		e.Load(declared, `[{"id":1,"ver":5,"gone":true}]`)
		e.ExpectRows(rowsQuery)
		e.Load(declared, `[{"id":1,"p":1,"v":"no tombstone","ver":1,"gone":false}]`)
		e.ExpectRows(rowsQuery, "1|1|no tombstone")
	})
}

func TestMergeKeepsMissingColumnsAndRecomputesMaterialized(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, ", note String DEFAULT 'fresh', loud Nullable(String) MATERIALIZED upper(v)", partitionedStorage)
		e.Exec("INSERT INTO t VALUES (1, 1, 'a', 'stored')")
		e.Load(newTable(chsink.Merge{}), movedRow, `[{"id":2,"p":2,"v":"z"}]`)
		e.ExpectRows("SELECT id, p, note, loud FROM t ORDER BY id", "1|2|stored|Y", "2|2|fresh|Z")
	})
}

func TestCommitIntoReplacingMergeTree(t *testing.T) {
	const unmerged = " PARTITION BY p ORDER BY id SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0"
	runCases(t, map[string]chsink.Mode{"merge": chsink.Merge{}, "window": rewriteModes["window"]}, func(e *Env, mode chsink.Mode) {
		createTable(e, mode, "", "ReplacingMergeTree"+unmerged)
		e.Exec(insertInitialRows, "INSERT INTO t VALUES (2, 1, 'a later'), (4, 3, 'a later'), (1, 3, 'a later')", "INSERT INTO t VALUES (5, 4, 'e')", "INSERT INTO t VALUES (5, 4, 'a later')")
		e.Load(newTable(mode), samePartitionRow, movedRow)
		e.ExpectRows("SELECT * FROM t FINAL ORDER BY id", "1|2|y", "2|1|a later", "3|2|c", "4|3|a later", "5|4|a later")
		e.ExpectRows("SELECT count() FROM t WHERE id = 1", "1")
	})
}

func TestMergeAfterUpsertRespectsVersionsAndTombstones(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		declared := newTable(chsink.Upsert{Version: "ver", Deleted: "gone"})
		declared.Schema = versionedSchema
		e.Load(declared, `[{"id":1,"p":1,"v":"newest","ver":5,"gone":false},{"id":2,"p":1,"v":"b","ver":1,"gone":false},{"id":3,"p":1,"v":"c","ver":1,"gone":false}]`)
		e.Load(declared, `[{"id":1,"p":1,"v":"older","ver":4,"gone":false},{"id":2,"p":1,"v":"b","ver":5,"gone":true},{"id":3,"p":1,"v":"c","ver":5,"gone":true}]`)
		declared.Mode = chsink.Merge{Keep: []string{"v"}, Version: "ver", Deleted: "gone"}
		e.Load(declared, `[{"id":1,"p":2,"v":"x","ver":6,"gone":false},{"id":2,"p":1,"v":"x","ver":4,"gone":false},{"id":3,"p":1,"v":"x","ver":6,"gone":false}]`)
		e.ExpectRows("SELECT id, p, v FROM t FINAL ORDER BY id", "1|2|newest", "3|1|x")
	})
}

func TestPrimaryKeysOfManyTypes(t *testing.T) {
	SkipUnlessLong(t)
	type key struct {
		field        arrow.DataType
		first, other string
	}
	runCases(t, map[string]key{
		"dictionary": {&arrow.DictionaryType{IndexType: Int32, ValueType: String}, `""`, `"b"`},
		"decimal":    {&arrow.Decimal128Type{Precision: 20, Scale: 2}, `"1.50"`, `"1.51"`},
		"float":      {arrow.PrimitiveTypes.Float64, `"NaN"`, `1`},
		"date":       {Date, `"9999-12-31"`, `"2299-12-31"`},
		"list":       {arrow.ListOf(Int64), `[1,null]`, `[1]`},
		"struct":     {arrow.StructOf(RequiredField("a", Int64), NullableField("b", String)), `{"a":1}`, `{"a":1,"b":""}`},
	}, func(e *Env, k key) {
		if k.field == Date {
			SkipWithout(e, WideDates)
		}
		for _, mode := range []chsink.Mode{chsink.Merge{Keep: []string{"p"}}, chsink.Snapshot{}} {
			declared := newTable(mode)
			declared.Schema = NewSchema(RequiredField("id", k.field), RequiredField("p", Int64), NullableField("v", String))
			declared.Layout.Settings = map[string]any{"allow_nullable_key": true}
			e.Load(declared, `[{"id":`+k.first+`,"p":1,"v":"a"},{"id":`+k.other+`,"p":1,"v":"b"}]`)
			e.Load(declared, `[{"id":`+k.first+`,"p":1,"v":"x"}]`)
			e.ExpectRows("SELECT v FROM "+formatCurrentRows(mode)+" ORDER BY v", "b", "x")
			e.Exec("DROP TABLE t")
		}
	})
}

func TestCommitQuotesSpecialColumnNames(t *testing.T) {
	const key, part, version = "a,b", "price (usd)", "back`tick\\"
	others := []string{"t", "t.x", "true", "NULL", "count()", "0", "it's ? {x:Int8} $1 %s", "highest", "_table"}
	runCases(t, map[string]chsink.Mode{
		"merge": chsink.Merge{Keep: others[:3], Version: version}, "delete_insert": chsink.DeleteInsert{},
		"window": chsink.Window{Column: key, Start: 1, End: 2}, "snapshot": chsink.Snapshot{ValidFrom: "from", ValidTo: "to `", CloseMissing: true},
	}, func(e *Env, mode chsink.Mode) {
		names := append([]string{key, part, version}, others...)
		declared := chsink.Table{Name: "t(1)", PrimaryKey: []string{key, others[0]}, Mode: mode, Layout: chsink.Layout{PartitionBy: part}}
		if _, merges := mode.(chsink.Merge); merges {
			declared.PrimaryKey = declared.PrimaryKey[:1]
		}
		var fields []arrow.Field
		for _, name := range names {
			fields = append(fields, RequiredField(name, Int64))
		}
		declared.Schema = NewSchema(fields...)
		for _, value := range []int{1, 2} {
			row := map[string]int{}
			for _, name := range names {
				row[name] = value
			}
			row[key], row[others[0]] = 1, 1
			text, err := json.Marshal([]any{row})
			require.NoError(e, err)
			e.Load(declared, string(text))
			if value == 1 { // a row that the rewrite must retain
				e.Exec("INSERT INTO `t(1)` (`a,b`, `price (usd)`, `count()`, `0`, `NULL`, `true`) VALUES (7, 1, 7, 7, 7, 7)")
			}
		}
		expected := map[string][]string{"chsink.Merge": {"1|2|2|2|2|1"}, "chsink.Snapshot": {"1|1|1|1|1|1", "1|2|2|2|2|2"}}[fmt.Sprintf("%T", mode)]
		if expected == nil {
			expected = []string{"1|2|2|2|2|2"}
		}
		e.ExpectRows("SELECT `a,b`, `price (usd)`, `count()`, `0`, `NULL`, `true` FROM `t(1)` ORDER BY 1, 2", append(expected, "7|1|7|7|7|7")...)
		for _, name := range []string{version, "t", "highest", "count()"} {
			highest, _, err := chsink.Cursor[int64](e.Context(), e.Sink, declared.Name, name)
			require.NoError(e, err, name)
			require.Equal(e, e.Exec("SELECT "+sqltext.QuoteIdent(name)+" FROM `t(1)` ORDER BY 1 DESC LIMIT 1"), fmt.Sprint(highest), name)
		}
	})
}

func TestMergeExceedsPartitionsPerInsertLimit(t *testing.T) {
	t.Parallel()
	e := NewEnv(t, chtest.Start(t), "native")
	createTable(e, nil, "", partitionedStorage)
	e.Exec(insertInitialRows)
	rows := make([]string, 105)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id":%d,"p":%d,"v":"x"}`, 3+i, i)
	}
	e.Load(newTable(chsink.Merge{}), "["+strings.Join(rows, ",")+"]")
	e.ExpectRows("SELECT count(), uniqExact(id), uniqExact(p), countIf(v = 'x') FROM t", "107|107|105|105")
}

func TestMergeIgnoresSupersededRow(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, ", ver Int64, gone Bool", "ReplacingMergeTree PARTITION BY p ORDER BY id")
		e.Exec("INSERT INTO t SETTINGS optimize_on_insert = 0 VALUES (1, 1, 'superseded', 9, 0), (1, 1, 'a', 2, 0), (2, 1, 'superseded', 1, 0), (2, 1, 'b', 7, 0)")
		declared := newTable(chsink.Merge{Version: "ver"})
		declared.Schema = versionedSchema
		e.Load(declared, `[{"id":1,"p":1,"v":"x","ver":5,"gone":false},{"id":2,"p":1,"v":"x","ver":5,"gone":false}]`)
		e.ExpectRows(rowsQuery, "1|1|x", "2|1|b")
	})
}
