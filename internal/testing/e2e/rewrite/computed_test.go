package rewrite_test

import (
	"testing"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestCommitComputesColumnsFromEphemeralField(t *testing.T) {
	type result struct {
		mode chsink.Mode
		rows []string
	}
	runCases(t, map[string]result{
		"merge":    {chsink.Merge{}, []string{"CD|dc"}},
		"kept":     {chsink.Merge{Keep: []string{"raw"}}, []string{"CD|ba"}},
		"snapshot": {chsink.Snapshot{}, []string{"AB|ba", "CD|dc"}},
		"atomic":   {chsink.Append{Atomic: true}, []string{"AB|ba", "CD|dc"}},
	}, func(e *Env, expected result) {
		createTable(e, expected.mode, ", raw String EPHEMERAL, loud String MATERIALIZED upper(raw), back String DEFAULT reverse(raw)", partitionedStorage)
		declared := newTable(expected.mode)
		declared.Schema = NewSchema(RequiredField("id", Int64), RequiredField("p", Int64), RequiredField("raw", String))
		e.Load(declared, `[{"id":1,"p":1,"raw":"ab"}]`)
		e.Declare(declared, `[{"id":1,"p":1,"raw":"cd"}]`)
		e.Exec("ALTER TABLE t ADD COLUMN meanwhile Int8 DEFAULT 1")
		e.Commit()
		e.ExpectRows("SELECT loud, back FROM t ORDER BY loud", expected.rows...)
	})
}

func TestCommitRecomputesColumnsThatReadValidTo(t *testing.T) {
	t.Parallel()
	e := NewEnv(t, chtest.Start(t), "http")
	createTable(e, chsink.Snapshot{}, ", state String MATERIALIZED if(open, 'open', 'closed'), open Bool ALIAS valid_to IS NULL", partitionedStorage)
	e.Exec("INSERT INTO t (id, p, v) VALUES (1, 1, 'a')")
	e.Load(newTable(chsink.Snapshot{}), samePartitionRow)
	e.ExpectRows("SELECT v, state FROM t ORDER BY v", "a|closed", "x|open")
}

func TestMergeWithProjectionAndDeletedRows(t *testing.T) {
	t.Parallel()
	e := NewEnv(t, chtest.Start(t), "native")
	createTable(e, nil, ", PROJECTION counts (SELECT id, count() GROUP BY id)", partitionedStorage+" SETTINGS lightweight_mutation_projection_mode = 'rebuild'")
	e.Exec(insertInitialRows, "DELETE FROM t WHERE id = 2")
	e.Load(newTable(chsink.Merge{}), samePartitionRow)
	e.ExpectRows(rowsQuery, "1|1|x", "3|2|c", "4|3|d")
}
