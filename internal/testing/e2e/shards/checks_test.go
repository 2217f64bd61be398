package shards_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
)

func TestChecksReadAllShards(t *testing.T) {
	runOnBothProtocols(t, func(e env) {
		e.Load(newTable(chsink.Merge{}), formatRows(20, 1))
		checked := newTable(chsink.Merge{})
		checked.Checks = []chsink.Check{
			{Name: "no row is lost", Query: "SELECT id FROM t WHERE id NOT IN (SELECT id FROM candidate)"},
			{Name: "no gap", Query: "SELECT id FROM candidate WHERE id < 19 AND id + 1 NOT IN (SELECT id FROM candidate)"},
			{Name: "small", Query: "SELECT count() AS rows, sum(n) AS total FROM candidate HAVING total > 25"},
		}
		require.EqualValues(e, 5, e.Load(checked, formatRows(5, 2)).Updated)

		e.Declare(checked, `[{"id": 7, "n": 2}]`)
		_, err := e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrCheckFailed)
		require.ErrorContains(e, err, `check failed: "small" returned 1 row: {"rows":20,"total":26}`)
		e.ExpectRows("SELECT sum(n) FROM "+regexp.MustCompile("candidate FROM ([^;]+)").FindStringSubmatch(err.Error())[1], "26")
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectRows("SELECT sum(n) FROM t", "25")
		e.expectTables("t", "t_local")
	})
}

func TestDeleteOnAllShards(t *testing.T) {
	runOnOneProtocol(t, func(e env) {
		e.Load(newTable(chsink.Upsert{}), formatRows(20, 1))
		e.Load(newTable(chsink.Upsert{}), formatRows(10, 2))
		gone := newTable(chsink.Append{})
		gone.Name, gone.PrimaryKey = "gone", nil // this table is sharded differently from t
		e.Load(gone, formatRows(4, 0))

		result, err := e.Sink.Delete(e.Context(), "t", "t.n + 0 = ? OR id IN (SELECT id FROM gone WHERE id > ?)", 1, "-0.5")
		require.NoError(e, err)
		require.EqualValues(e, 14, result.Tables[0].Deleted)
		e.ExpectRows("SELECT min(id), max(id), count(), sum(n) FROM t", "4|9|6|12")
		e.expectShardingKey("t", "cityHash64(id)")
		e.expectTables("gone", "gone_local", "t", "t_local")
	})
}
