package modes_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// Large batches are split by key and sent in parallel. Small batches, and batches with a token, are not split.
func TestUpsertSplitBatchKeepsKeyOrder(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		for _, keyType := range []string{"Int64", "UInt32", "Int128", "LowCardinality(String)"} {
			declared := chsink.Table{
				Name: keyType, PrimaryKey: []string{"id"}, Mode: chsink.Upsert{}, Columns: map[string]chsink.Column{"id": {Type: keyType}},
				Schema: NewSchema(RequiredField("id", Int64), RequiredField("v", Int64), RequiredField("tags", arrow.ListOf(String))),
			}
			e.Declare(declared)
			random, last, serial := rand.New(rand.NewPCG(1, 2)), map[int]int{}, 0
			for i := range 16 {
				rows := make([]map[string]any, []int{3, 1200}[random.IntN(2)])
				for n := range rows {
					id := random.IntN(600) << 14
					serial++
					last[id], rows[n] = serial, map[string]any{"id": id, "v": serial, "tags": []string{strconv.Itoa(serial)}}
				}
				text, err := json.Marshal(rows)
				require.NoError(e, err)
				var opts []chsink.WriteOption
				if i%5 == 4 {
					opts = append(opts, chsink.WithToken(strconv.Itoa(i)))
				}
				require.NoError(e, e.Write(declared, string(text), opts...))
			}
			require.EqualValues(e, serial, e.Commit().Tables[0].Rows)
			sum := 0
			for _, v := range last {
				sum += v
			}
			e.ExpectRows("SELECT count(), sum(v), min(tags = [toString(v)]) FROM `"+keyType+"` FINAL", fmt.Sprintf("%d|%d|1", len(last), sum))
		}
	})
}

func TestUpsertSplitBatchFailsAtomically(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		declared := newTable(chsink.Upsert{})
		declared.Columns = map[string]chsink.Column{"v": {NotNull: true}}
		e.Declare(declared)
		rows := make([]map[string]any, 2000)
		for n := range rows {
			rows[n] = map[string]any{"id": n << 16, "v": "x"}
		}
		rows[1]["v"], rows[3]["v"] = nil, nil // a NULL in each key bucket
		text, err := json.Marshal(rows)
		require.NoError(e, err)
		valueErrors := RequireValueErrors(e, e.Write(declared, string(text)))
		require.Len(e, valueErrors, 2)
		require.Equal(e, []int{1, 3}, []int{valueErrors[0].Row, valueErrors[1].Row})
		e.Commit()
		e.ExpectRows("SELECT count() FROM t", "0")
	})
}

// Splitting millions of narrow rows at once would use several times the memory limit.
func TestUpsertSplitsLargeBatchInChunks(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		const rows = 510_000
		values := array.NewInt32Builder(e.Allocator)
		defer values.Release()
		values.AppendValues(make([]int32, rows), nil)
		ids := values.NewArray()
		defer ids.Release()
		declared := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int32)), PrimaryKey: []string{"id"}, Mode: chsink.Upsert{}}
		batch := array.NewRecordBatch(declared.Schema, []arrow.Array{ids}, rows)
		defer batch.Release()
		e.Declare(declared)
		e.Exec("SYSTEM STOP MERGES t")
		require.NoError(e, e.Sink.Write(e.Context(), "t", batch))
		e.Commit()
		e.ExpectRows("SELECT count(), uniqExact(_part) > 1 FROM t", "510000|1")
	})
}
