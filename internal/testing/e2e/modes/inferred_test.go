package modes_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/records"
)

func loadJSON(e *Env, mode chsink.Mode, text string, opts ...records.Option) error {
	rows, err := records.JSON(strings.NewReader(text), nil, opts...)
	require.NoError(e, err)
	defer rows.Release()
	_, err = e.Sink.Load(e.Context(), chsink.Table{Name: "t", PrimaryKey: []string{"id"}, Mode: mode, OnSchemaChange: chsink.WidenColumns}, rows)
	return err
}

func TestLoadJSONOnlyNulls(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, mode := range []chsink.Mode{chsink.Append{}, chsink.Merge{}} {
			e.Exec("CREATE OR REPLACE TABLE t (id Int64, i Nullable(Int64), l Array(Int64), s Tuple(a Nullable(Date)), v Variant(Date, Int8), p Array(Point), n Nested(a Int8, b Date)) ORDER BY id")
			before := e.Exec("DESCRIBE t")
			require.NoError(e, loadJSON(e, mode, `{"id":1,"i":null,"l":[],"s":{"a":null},"v":null,"p":[],"n":[]}`))
			require.NoError(e, loadJSON(e, mode, `{"id":2,"l":null,"s":null,"p":null,"n":null}`))
			for _, key := range []string{"l", "n"} {
				err := loadJSON(e, mode, `[{"id":3,"`+key+`":null},{"id":4,"`+key+`":[1]}]`, records.WithSampleRows(1))
				require.Len(e, chsink.ValueErrors(err), 1, err)
				require.ErrorContains(e, err, "only nulls")
			}
			require.Equal(e, before, e.Exec("DESCRIBE t"))
			e.ExpectRows("SELECT * FROM t ORDER BY id", `1|\N|[]|(NULL)|\N|[]|[]|[]`, `2|\N|[]|(NULL)|\N|[]|[]|[]`)
		}
	})
}

func TestLoadJSONMixedKinds(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v Variant(Int64, String), d Dynamic, j JSON) ORDER BY id")
		for _, text := range []string{`[{"id":1,"v":1},{"id":2,"v":"a"}]`, `{"id":1,"d":{"l":[1,"a"]}}`, `{"id":1,"j":{"l":[1,"a"]}}`, `{"id":1,"j":{"o":{}}}`} {
			require.ErrorContains(e, loadJSON(e, nil, text), "would keep them as strings", text)
		}
		types := records.WithFieldTypes(map[string]arrow.DataType{"v": arrow.DenseUnionOf(nil, nil), "j": String})
		require.NoError(e, loadJSON(e, nil, `[{"id":1,"v":1,"j":{"a":1}},{"id":2,"v":"1","j":{"a":"1"}}]`, types))
		e.ExpectRows("SELECT variantType(v), j FROM t ORDER BY id", `Int64|{"a":1}`, `String|{"a":"1"}`)
	})
}

func TestWidenColumnsChecksKeyValues(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id UInt32) ORDER BY id")
		require.NoError(e, loadJSON(e, nil, `{"id":1}`))
		require.Len(e, chsink.ValueErrors(loadJSON(e, nil, `{"id":-1}`)), 1)
		e.ExpectRows("SELECT id, toTypeName(id) FROM t", "1|UInt32")
	})
}

func TestWidenColumnsMissingNestedMember(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for _, mode := range []chsink.Mode{chsink.Append{}, chsink.Append{Atomic: true}} {
			e.Exec("CREATE OR REPLACE TABLE t (id Int64, n Nested(a Int64, b String)) ORDER BY id", "INSERT INTO t VALUES (1, [1], ['x'])")
			require.NoError(e, loadJSON(e, mode, `{"id":2,"n":[{"a":2}]}`))
			e.ExpectRows("SELECT * FROM t ORDER BY id", "1|[1]|['x']", "2|[2]|[NULL]")
		}
	})
}
