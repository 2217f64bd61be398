package defaults_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func newAggregatingTable(mode chsink.Mode) chsink.Table {
	table := newTable(mode)
	table.PrimaryKey, table.Layout = nil, chsink.Layout{Engine: "AggregatingMergeTree", OrderBy: []string{"id"}}
	return table
}

// Older servers created such tables without allow_dimensions_outside_sorting_key.
func TestStagedModesCopyAggregatingTableWithPlainColumn(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v String, total SimpleAggregateFunction(sum, Int64) DEFAULT 0) ENGINE = AggregatingMergeTree ORDER BY id SETTINGS allow_dimensions_outside_sorting_key = 1",
			"INSERT INTO t (id, v) VALUES (1, 'a'), (4, 'd')")
		resetSetting := func() { e.Exec("ALTER TABLE t RESET SETTING allow_dimensions_outside_sorting_key") }
		resetSetting()
		require.NoError(e, e.Sink.Clone(e.Context(), "t", "copy"))
		e.Load(newAggregatingTable(chsink.Append{Atomic: true}), `[{"id":2,"v":"b"}]`)
		resetSetting()
		stream, err := e.Sink.Stream(e.Context(), "s", newAggregatingTable(chsink.Append{}))
		require.NoError(e, err)
		require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(newTable(nil).Schema, `[{"id":3,"v":"c"}]`)))
		_, err = stream.Commit(e.Context(), "1")
		require.NoError(e, err)
		require.NoError(e, stream.Close())
		e.ExpectRows("SELECT id, v FROM t ORDER BY id", "1|a", "2|b", "3|c", "4|d")
		resetSetting()
		e.Load(newAggregatingTable(chsink.Replace{KeepLayout: true}), `[{"id":5,"v":"e"}]`)
		resetSetting()
		e.Load(newAggregatingTable(chsink.Replace{}), `[{"id":6,"v":"f"}]`)
		e.ExpectRows("SELECT id, v FROM t", "6|f")
		e.ExpectRows("SELECT id FROM copy ORDER BY id", "1", "4")
	})
}
