package rewrite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const (
	// Every part is wide, and merges are disabled.
	wideParts        = " SETTINGS min_bytes_for_wide_part = 0, max_bytes_to_merge_at_max_space_in_pool = 0"
	maskedCountQuery = "SELECT countIf(NOT _row_exists) FROM t SETTINGS apply_deleted_mask = 0"
)

func newMaskingTable(mode chsink.Mode) chsink.Table {
	declared := newTable(mode)
	declared.Masks = true
	return declared
}

func formatKeyInsert(from, count int) string {
	return fmt.Sprintf("INSERT INTO t (id, p, v) SELECT number, 1, 'old' FROM numbers(%d, %d)", from, count)
}

func TestCommitCopiesOnlyAffectedParts(t *testing.T) {
	SkipUnlessLong(t)
	runCases(t, rewriteModes, func(e *Env, mode chsink.Mode) {
		const untouched = "SELECT hash_of_all_files FROM system.parts" + tableFilter + " AND active AND rows >= 30 ORDER BY rows"
		for _, rows := range []string{samePartitionRow, movedRow} {
			createTable(e, mode, "", partitionedStorage+wideParts)
			e.Exec(formatKeyInsert(100, 30), formatKeyInsert(0, 20), formatKeyInsert(200, 40))
			before, definition := e.Exec(untouched), e.Exec("SHOW CREATE t")
			e.Load(newTable(mode), rows)
			require.Equal(e, before, e.Exec(untouched))
			e.ExpectRows(maskedCountQuery, "0")
			e.ExpectRows("SELECT count(), countIf(v = 'old') FROM "+formatCurrentRows(mode), "90|89")
			require.Equal(e, definition, e.Exec("SHOW CREATE t"))
			e.Exec("DROP TABLE t")
		}
	})
}

func TestMasksHideFewRowsOfLargePart(t *testing.T) {
	SkipUnlessLong(t)
	runCases(t, rewriteModes, func(e *Env, mode chsink.Mode) {
		for _, rows := range []string{samePartitionRow, movedRow} {
			createTable(e, mode, "", partitionedStorage+wideParts)
			e.Exec(formatKeyInsert(0, 20))
			e.Load(newMaskingTable(mode), rows)
			e.ExpectRows(maskedCountQuery, "1")
			e.ExpectRows("SELECT count(), countIf(v = 'old') FROM "+formatCurrentRows(mode), "20|19")
			e.Exec("DETACH TABLE t SYNC", "ATTACH TABLE t") // the mask's mutation refers to a dropped table
			e.Load(newMaskingTable(mode), samePartitionRow)
			e.ExpectRows("SELECT v FROM (SELECT * FROM "+formatCurrentRows(mode)+") WHERE id = 1", "x")
			e.Exec("DROP TABLE t")
		}
	})
}

func TestMergeCompactsSmallParts(t *testing.T) {
	SkipUnlessLong(t)
	for _, c := range []struct {
		engine   string
		declared chsink.Table
	}{{partitionedStorage, newTable(chsink.Merge{})}, {partitionedStorage, newMaskingTable(chsink.Merge{})}, {"Replacing" + partitionedStorage, newTable(chsink.Merge{})}} {
		t.Run(fmt.Sprint(c.engine[:9], c.declared.Masks), func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				createTable(e, nil, "", c.engine+wideParts)
				e.Exec(formatKeyInsert(0, 100))
				for i := range 9 { // each run replaces one key of the previous run
					e.Load(c.declared, fmt.Sprintf(`[{"id":%d,"p":1,"v":"stays"},{"id":%d,"p":1,"v":"leaves"}]`, 99+i, 100+i))
				}
				e.ExpectRows("SELECT count() <= 6 FROM system.parts"+tableFilter+" AND active AND rows > 0", "1")
				e.ExpectRows("SELECT v, count(), min(id), max(id) FROM t GROUP BY v ORDER BY v", "leaves|1|108|108", "old|99|0|98", "stays|9|99|107")
			})
		})
	}
}

func TestMasksDoNotAccumulate(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, "", partitionedStorage+wideParts)
		e.Exec(formatKeyInsert(0, 16))
		for i, expected := range []string{"2", "4", "0", "2"} {
			if i == 3 { // otherwise the parts would be compacted instead of masked
				e.Exec("OPTIMIZE TABLE t FINAL")
			}
			e.Load(newMaskingTable(chsink.Merge{}), fmt.Sprintf(`[{"id":%d,"p":1},{"id":%d,"p":1}]`, 2*i, 2*i+1))
			e.ExpectRows(maskedCountQuery, expected)
			e.ExpectRows("SELECT count(), count(v) FROM t", fmt.Sprint("16|", 14-2*i))
		}
	})
}

func TestMergeMovesRowToMaskedPartition(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, "", partitionedStorage+wideParts)
		e.Exec(formatKeyInsert(0, 20), "INSERT INTO t SELECT number, 2, 'old' FROM numbers(100, 20)", "DELETE FROM t WHERE id = 100")
		e.Load(newMaskingTable(chsink.Merge{}), `[{"id":1,"p":2,"v":"x"}]`)
		e.ExpectRows(maskedCountQuery, "2")
		e.ExpectRows("SELECT p, count(), countIf(v = 'x') FROM t GROUP BY p ORDER BY p", "1|19|0", "2|20|1")
	})
}

func TestMasksFallBackToCopyOnUnsafeTables(t *testing.T) {
	runCases(t, map[string][2]string{
		"replacing":  {"", "ReplacingMergeTree PARTITION BY p ORDER BY id"},
		"projection": {", PROJECTION counts (SELECT v, count() GROUP BY v)", partitionedStorage},
	}, func(e *Env, definition [2]string) {
		createTable(e, nil, definition[0], definition[1]+wideParts)
		e.Exec(formatKeyInsert(0, 20))
		e.Load(newMaskingTable(chsink.Merge{}), samePartitionRow)
		e.ExpectRows(maskedCountQuery, "0")
		e.ExpectRows("SELECT v, count() FROM t GROUP BY v ORDER BY v", "old|19", "x|1")
	})
}

func TestCommitKeepsRowOrderWithinKey(t *testing.T) {
	runCases(t, map[string]chsink.Mode{"merge": chsink.Merge{}, "window": rewriteModes["window"]}, func(e *Env, mode chsink.Mode) {
		createTable(e, mode, "", "ReplacingMergeTree PARTITION BY p ORDER BY id"+wideParts)
		e.Exec(formatKeyInsert(3, 1), formatKeyInsert(1, 2), "INSERT INTO t VALUES (2, 1, 'newer'), (3, 1, 'newer')")
		e.Load(newTable(mode), samePartitionRow)
		e.ExpectRows("SELECT id, v FROM t FINAL ORDER BY id", "1|x", "2|newer", "3|newer")
	})
}

func TestMergeWarnsOfWholeRewrite(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		createTable(e, nil, "", "MergeTree ORDER BY id"+wideParts)
		e.Exec(formatKeyInsert(0, 2), formatKeyInsert(10, 1000000))
		loadAndGetWarning := func(declared chsink.Table, id int) string {
			return JoinMessages(e.Load(declared, fmt.Sprintf(`[{"id":%d,"p":1}]`, id)).Warnings, chsink.WarnWholeRewrite)
		}
		require.Empty(e, loadAndGetWarning(newTable(chsink.Merge{}), 1))
		require.Empty(e, loadAndGetWarning(newMaskingTable(chsink.Merge{}), 50))
		text := loadAndGetWarning(newTable(chsink.Merge{}), 60)
		require.True(e, strings.Contains(text, "Table.Masks") && strings.Contains(text, "PartitionBy"), text)
		e.ExpectRows("SELECT count() FROM t", "1000002")
	})
}
