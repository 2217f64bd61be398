package rewrite_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

var (
	keyCount    = flag.Int("keys", 0, "run every case of the memory test with this many keys (a multiple of 100)")
	memoryLimit = flag.Int("memory", 400_000_000, "with -keys: max_memory_usage")
	textWidth   = flag.Int("width", 16, "bytes of text per row in the memory test")
)

// memoryCase is a run of n keys into a table of n keys, half of which overlap. A stored row has the text "old". An incoming row has the
// text "new" and the same version, and is a delete if its key is a multiple of 5.
type memoryCase struct {
	mode                   chsink.Mode
	engine                 string // default MergeTree
	refresh, redeclares    bool   // redeclares: the odd keys are written under a second schema, without the text
	oldPercent, newPercent int    // the expected current rows with each text, as a percentage of n
}

var memoryCases = map[string]memoryCase{
	"merge":                  {mode: chsink.Merge{}, oldPercent: 50, newPercent: 100},
	"merge_version":          {mode: chsink.Merge{Version: "ver"}, oldPercent: 50, newPercent: 100},
	"merge_keep":             {mode: chsink.Merge{Keep: []string{"v"}}, oldPercent: 100, newPercent: 50},
	"merge_deleted":          {mode: chsink.Merge{Deleted: "gone"}, oldPercent: 50, newPercent: 80},
	"merge_everything":       {mode: chsink.Merge{Version: "ver", Deleted: "gone", Keep: []string{"p"}}, redeclares: true, oldPercent: 70, newPercent: 40},
	"merge_replacing":        {mode: chsink.Merge{Version: "ver", Keep: []string{"p"}}, engine: "ReplacingMergeTree(ver)", oldPercent: 50, newPercent: 100},
	"window_replacing":       {mode: chsink.Window{Column: "p", Start: 1, End: 3}, engine: "ReplacingMergeTree", oldPercent: 50, newPercent: 100},
	"delete_insert":          {mode: chsink.DeleteInsert{}, oldPercent: 50, newPercent: 100},
	"snapshot":               {mode: chsink.Snapshot{}, oldPercent: 50, newPercent: 100},
	"snapshot_close_missing": {mode: chsink.Snapshot{CloseMissing: true}, newPercent: 100},
	"upsert_full_refresh":    {mode: chsink.Upsert{}, engine: "ReplacingMergeTree", refresh: true, newPercent: 100},
}

func TestCommitManyKeysWithinMemoryLimit(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	names, keys, limit := []string{"snapshot_close_missing"}, 300_000, 50_000_000
	options := []chsink.Option{chsink.WithMemoryLimit(8 << 20)} // a block must fit too
	if *keyCount > 0 {
		names, keys, limit, options = slices.Sorted(maps.Keys(memoryCases)), *keyCount, *memoryLimit, nil
	}
	for i, name := range names {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t, chtest.Start(t), Protocols[i%len(Protocols)])
			memoryCases[name].runAndVerify(e.WithSink(e.OpenSink(WithParams(e.DSN, "max_memory_usage="+strconv.Itoa(limit)), options...)), keys)
		})
	}
}

func (c memoryCase) runAndVerify(e *Env, n int) {
	createTable(e, c.mode, ", ver Int64, gone Bool", cmp.Or(c.engine, "MergeTree")+" ORDER BY id")
	e.Exec(fmt.Sprintf("INSERT INTO t (id, p, v, ver) SELECT number, number >= %d, rightPad('old', %d, '.'), 1 FROM numbers(%d)", n/2, *textWidth, n))
	declared := chsink.Table{Name: "t", Schema: versionedSchema, PrimaryKey: []string{"id"}, Mode: c.mode, FullRefresh: c.refresh}
	e.Declare(declared)
	writeKeys(e, versionedSchema, n/2, n, c.redeclares, 0)
	if c.redeclares {
		declared.Schema = NewSchema(slices.Delete(versionedSchema.Fields(), 2, 3)...)
		e.Declare(declared)
		writeKeys(e, declared.Schema, n/2, n, true, 1)
	}
	require.NoError(e, e.Sink.Flush(e.Context()))
	start := time.Now()
	e.Commit()
	if elapsed := time.Since(start); *keyCount > 0 {
		e.Logf("the commit took %.1f s; CPU seconds and peak MB of the run's statements: %s", elapsed.Seconds(), e.Exec("SYSTEM FLUSH LOGS",
			"SELECT round(sum(ProfileEvents['OSCPUVirtualTimeMicroseconds']) / 1e6, 1), round(max(memory_usage) / 1e6) FROM system.query_log "+
				"WHERE has(databases, currentDatabase()) AND startsWith(query_id, 'chsink-')"))
	}
	e.ExpectRows("SELECT countIf(v LIKE 'old%'), countIf(v LIKE 'new%'), count() - groupBitmap(toUInt64(id)) FROM "+formatCurrentRows(c.mode),
		fmt.Sprintf("%d|%d|0", n/100*c.oldPercent, n/100*c.newPercent))
}

// writeKeys writes the n keys from first. With filterParity it writes only the keys with the given parity.
func writeKeys(e *Env, schema *arrow.Schema, first, n int, filterParity bool, parity int) {
	builder, text := array.NewRecordBuilder(e.Allocator, schema), "new"+strings.Repeat(".", *textWidth-3)
	defer builder.Release()
	for id := first; id < first+n; id++ {
		if !filterParity || id%2 == parity {
			for i, field := range builder.Fields() {
				switch field := field.(type) {
				case *array.Int64Builder:
					if i == 0 {
						field.Append(int64(id))
					} else {
						field.Append(1)
					}
				case *array.StringBuilder:
					field.Append(text)
				case *array.BooleanBuilder:
					field.Append(id%5 == 0)
				}
			}
		}
		if builder.Field(0).Len() == 10_000 || id == first+n-1 {
			batch := builder.NewRecordBatch()
			require.NoError(e, e.Sink.Write(e.Context(), "t", batch))
			batch.Release()
		}
	}
}
