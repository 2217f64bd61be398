package rewrite_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestSchemaPolicyInRewriteModes(t *testing.T) {
	SkipUnlessLong(t)
	runCases(t, rewriteModes, func(e *Env, mode chsink.Mode) {
		createTable(e, mode, ", n Int32 DEFAULT 7", partitionedStorage)
		e.Exec(insertInitialRows)
		expectColumns := func(expected string) {
			e.Helper()
			e.ExpectRows("SELECT arrayStringConcat(groupArray(name || ' ' || type), ', ') FROM system.columns"+tableFilter+" AND NOT match(name, '^(id|p|valid_.*)$')", expected)
		}
		declared := newTable(mode)
		declared.Schema = NewSchema(RequiredField("id", Int64), RequiredField("p", Int64), RequiredField("n", Int64), NullableField("w", String))
		declared.OnSchemaChange = chsink.FailOnChange
		e.RequireDeclareError(declared, chsink.ErrSchemaMismatch, `"w"`, `"v"`, `"n"`)

		declared.OnSchemaChange = chsink.IgnoreChanges
		require.Contains(e, JoinMessages(e.Load(declared, `[{"id":1,"p":1,"n":1,"w":"lost"}]`).Warnings, chsink.WarnFieldIgnored), `"w"`)

		declared.OnSchemaChange = chsink.AddColumns
		e.Declare(declared, `[{"id":1,"p":1,"n":2,"w":"added"}]`)
		expectColumns("v Nullable(String), n Int32")
		e.Commit()
		expectColumns("v Nullable(String), n Int32, w Nullable(String)")

		declared.OnSchemaChange = chsink.SyncColumns
		e.Load(declared, `[{"id":1,"p":2,"n":5000000000,"w":"synced"}]`)
		expectColumns("n Int64, w Nullable(String)")
		e.ExpectRows("SELECT id, p, n, w FROM "+formatCurrentRows(mode)+" ORDER BY id", "1|2|5000000000|synced", `2|1|7|\N`, `3|2|7|\N`, `4|3|7|\N`)
		e.ExpectTables("t")
	})
}

func TestEnsureSchemaChangesSchemaWithinRun(t *testing.T) {
	modes := maps.Clone(rewriteModes)
	modes["window"], modes["atomic"] = chsink.Window{Column: "p", Start: 0, End: 2}, chsink.Append{Atomic: true}
	runCases(t, modes, func(e *Env, mode chsink.Mode) {
		createTable(e, mode, ", n Int64 DEFAULT 7", partitionedStorage)
		e.Exec(insertInitialRows)
		narrow, wide := newTable(mode), newTable(mode)
		wide.Schema = NewSchema(RequiredField("id", Int64), RequiredField("p", Int64), NullableField("n", Int64), NullableField("w", String))
		e.Declare(narrow, samePartitionRow)
		e.Declare(wide, `[{"id":2,"p":1,"n":null,"w":"new"}]`)
		require.NoError(e, e.Write(narrow, `[{"id":5,"p":0,"v":"late"}]`))
		e.Commit()

		expected := []string{`1|x|7|\N`, `2|\N|\N|new`, `3|c|7|\N`, `4|d|7|\N`, `5|late|7|\N`}
		switch mode.(type) {
		case chsink.Merge: // a row keeps the stored values of the columns that its schema lacks
			expected[1] = `2|b|\N|new`
		case chsink.Append:
			expected = slices.Sorted(slices.Values(append(expected, `1|a|7|\N`, `2|b|7|\N`)))
		}
		e.ExpectRows("SELECT id, v, n, w FROM "+formatCurrentRows(mode)+" ORDER BY id, v NULLS FIRST", expected...)
	})
}
