package rewrite_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestCommitCreatesMissingTable(t *testing.T) {
	modes := maps.Clone(rewriteModes)
	modes["atomic"] = chsink.Append{Atomic: true}
	runCases(t, modes, func(e *Env, mode chsink.Mode) {
		declared := newTable(mode)
		declared.Layout.OrderBy = []string{"p", "-id"}
		e.Declare(declared, samePartitionRow)
		require.NoError(e, e.Sink.Flush(e.Context()))
		e.ExpectRows("EXISTS t", "0")
		require.Empty(e, e.Commit().Tables[0].Warnings)
		e.ExpectRows("SELECT engine, sorting_key, partition_key FROM system.tables"+tableFilter, "MergeTree|p, -id|p")
		e.ExpectRows(rowsQuery, "1|1|x")
		e.ExpectTables("t")
	})
}

func TestCommitKeepsDefinitionViewsAndStoredValues(t *testing.T) {
	runCases(t, rewriteModes, func(e *Env, mode chsink.Mode) {
		createTable(e, mode, `, drawn UInt64 MATERIALIZED rand64(), luck UInt64 DEFAULT rand64() COMMENT 'c' CODEC(ZSTD(2)), twice Int64 ALIAS 2 * id,
			raw String EPHEMERAL 'e', doc JSON DEFAULT '{"a":1}', INDEX by_v v TYPE bloom_filter, PROJECTION sums (SELECT p, sum(id) GROUP BY p),
			CONSTRAINT positive CHECK id > 0`,
			"MergeTree PARTITION BY p ORDER BY (p, intHash32(id)) SAMPLE BY intHash32(id) TTL toDate('2100-01-01') + p SETTINGS index_granularity = 64 COMMENT 'mine'")
		e.Exec(insertInitialRows, "CREATE VIEW seen AS SELECT id, v FROM "+formatCurrentRows(mode), "CREATE MATERIALIZED VIEW fed ENGINE = Memory AS SELECT id FROM t")
		const others = "SELECT *, drawn, twice FROM t WHERE id > 1 ORDER BY id"
		definition, retained, first := e.Exec("SHOW CREATE t"), e.Exec(others), e.Exec(uuidQuery)

		var exchanged []bool
		bypassing := newTable(mode)
		bypassing.BypassViews, bypassing.SingleWriter = true, true
		for _, rows := range []string{samePartitionRow, movedRow} {
			require.Contains(e, JoinMessages(e.Load(bypassing, rows).Warnings, chsink.WarnViewBypassed), "fed")
			require.Equal(e, definition, e.Exec("SHOW CREATE t"))
			require.Equal(e, retained, e.Exec(others))
			exchanged = append(exchanged, first != e.Exec(uuidQuery))
		}
		e.ExpectRows("SELECT * FROM seen ORDER BY id", "1|y", "2|b", "3|c", "4|d")
		e.Exec("INSERT INTO t (id) VALUES (9)")
		e.ExpectRows("SELECT * FROM fed", "9")
		SkipWithout(e, ReplacePartition)
		require.Equal(e, []bool{false, true}, exchanged, "only a change to several partitions needs EXCHANGE")
	})
}

func TestCommitSendsNoMutationAndKeepsOtherPartitions(t *testing.T) {
	runCases(t, rewriteModes, func(e *Env, mode chsink.Mode) {
		createTable(e, mode, "", partitionedStorage)
		e.Exec(insertInitialRows)
		const untouched = "SELECT hash_of_all_files FROM system.parts" + tableFilter + " AND active AND partition = '3'"
		before := e.Exec(untouched)
		e.Load(newTable(mode), samePartitionRow)
		e.Load(newTable(mode), movedRow)
		require.Equal(e, before, e.Exec(untouched))
		e.ExpectRows("SELECT command FROM system.mutations" + tableFilter)
		SkipWithout(e, QueryLog)
		e.Exec("SYSTEM FLUSH LOGS query_log")
		e.ExpectRows(`SELECT countIf(match(query, '\\b(DELETE|UPDATE|OPTIMIZE)\\b')), countIf(query LIKE 'EXCHANGE%._t_') FROM system.query_log
			WHERE type = 'QueryStart' AND startsWith(query_id, 'chsink-') AND position(query, currentDatabase()) > 0`, "0|2")
	})
}

func TestCommitOfEmptyRunKeepsParts(t *testing.T) {
	modes := maps.Clone(rewriteModes)
	modes["window"], modes["atomic"] = chsink.Window{Column: "id", Start: 50, End: 60}, chsink.Append{Atomic: true}
	runCases(t, modes, func(e *Env, mode chsink.Mode) {
		createTable(e, mode, "", partitionedStorage)
		e.Exec(insertInitialRows)
		before := e.Exec(uuidQuery) + e.Exec(partsQuery+" ORDER BY name")
		require.True(e, e.Load(newTable(mode)).Published)
		require.Equal(e, before, e.Exec(uuidQuery)+e.Exec(partsQuery+" ORDER BY name"))
		e.ExpectTables("t")
	})
}

func TestAtomicAppendKeepsStoredParts(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, "", partitionedStorage+" SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0")
		e.Exec(insertInitialRows)
		before, first := e.Exec(partsQuery), e.Exec(uuidQuery)
		e.Declare(newTable(chsink.Append{Atomic: true}), samePartitionRow, movedRow, samePartitionRow)
		require.NoError(e, e.Sink.Flush(e.Context()))
		e.ExpectRows("SELECT count() FROM t", "4")
		e.Commit()
		e.ExpectRows(rowsQuery, "1|1|a", "1|1|x", "1|1|x", "1|2|y", "2|1|b", "3|2|c", "4|3|d")
		require.Subset(e, strings.Split(e.Exec(partsQuery), "\n"), strings.Split(before, "\n"))
		require.Equal(e, first, e.Exec(uuidQuery))
	})
}

func TestCommitWaitsForPendingMutationOrFails(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, "", partitionedStorage)
		e.Exec(insertInitialRows, "SYSTEM STOP MERGES t", "ALTER TABLE t UPDATE v = 'mutated' WHERE id > 1 SETTINGS mutations_sync = 0")
		withoutRetry := e.WithSink(e.OpenSink(e.DSN, chsink.WithRetry(0, 0)))
		withoutRetry.Declare(newTable(chsink.Merge{}), movedRow)
		_, err := withoutRetry.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrConflict)
		require.ErrorContains(e, err, "mutated")
		e.ExpectRows(rowsQuery, "1|1|a", "2|1|b", "3|2|c", "4|3|d")

		e.Declare(newTable(chsink.Merge{}), movedRow)
		committed := make(chan error)
		go func() {
			_, err := e.Sink.Commit(e.Context())
			committed <- err
		}()
		time.Sleep(300 * time.Millisecond)
		e.Exec("SYSTEM START MERGES t")
		require.NoError(e, <-committed)
		e.ExpectRows(rowsQuery, "1|2|y", "2|1|mutated", "3|2|mutated", "4|3|mutated")
	})
}

func TestMergeKeepsExternalLightweightChanges(t *testing.T) {
	runCases(t, map[string]string{"one partition": samePartitionRow, "several": movedRow}, func(e *Env, rows string) {
		createTable(e, nil, "", partitionedStorage+" SETTINGS enable_block_number_column = 1, enable_block_offset_column = 1")
		e.Exec(insertInitialRows, "INSERT INTO t VALUES (5, 1, 'e'), (6, 3, 'f')", "DELETE FROM t WHERE id > 4")
		e.Load(newTable(chsink.Merge{}), rows)
		e.ExpectRows("SELECT id FROM t ORDER BY id", "1", "2", "3", "4")

		e.Exec("UPDATE t SET v = 'patched' WHERE id IN (2, 4)")
		e.Load(newTable(chsink.Merge{}), samePartitionRow)
		e.ExpectRows(rowsQuery, "1|1|x", "2|1|patched", "3|2|c", "4|3|patched")
	})
}

func TestEnsureSchemaFailsOnEngineWithoutRewrite(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for storage, mode := range map[string]chsink.Mode{
			"SummingMergeTree ORDER BY id":              chsink.Merge{},
			"ReplacingMergeTree ORDER BY id":            chsink.DeleteInsert{},
			"ReplacingMergeTree(p) ORDER BY id":         chsink.Snapshot{},
			"ReplacingMergeTree ORDER BY intHash32(id)": chsink.Merge{},
			"ReplacingMergeTree ORDER BY p":             rewriteModes["window"],
			"Memory":                                    chsink.Merge{},
		} {
			createTable(e, mode, "", storage)
			e.RequireDeclareError(newTable(mode), chsink.ErrSchemaMismatch, "discards all its stored rows")
			e.Exec("DROP TABLE t")
		}
	})
}
