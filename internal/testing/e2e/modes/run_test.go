package modes_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// newSequentialBatch returns rows with the ids [from, to) and strings of width bytes. The id nullID is replaced with NULL.
func newSequentialBatch(e *Env, from, to, width, nullID int) arrow.RecordBatch {
	b := array.NewRecordBuilder(e.Allocator, itemSchema)
	defer b.Release()
	ids, _ := b.Field(0).(*array.Int64Builder)
	texts, _ := b.Field(1).(*array.StringBuilder)
	for id, text := from, strings.Repeat("x", width); id < to; id++ {
		ids.AppendValues([]int64{int64(id)}, []bool{id != nullID})
		texts.Append(text)
	}
	return b.NewRecordBatch()
}

func TestWriteInvalidBatchStoresNothing(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		declared := newTable(nil)
		require.ErrorIs(e, e.Write(declared, `[{"id":1}]`), chsink.ErrUnknownTable)
		e.Declare(declared)
		err := e.Write(declared, `[{"id":1},{"v":"x"},{"id":2},{}]`)
		valueErrors := RequireValueErrors(e, err)
		require.Len(e, valueErrors, 2)
		require.Equal(e, []int{1, 3}, []int{valueErrors[0].Row, valueErrors[1].Row})
		require.ErrorContains(e, err, `table "t", column "id", row 1`)

		write := func(schema *arrow.Schema, rows string) error {
			return e.Sink.Write(e.Context(), "t", e.NewBatch(schema, rows))
		}
		require.ErrorIs(e, write(NewSchema(NullableField("v", String)), `[{"v":"x"}]`), chsink.ErrSchemaMismatch)
		require.ErrorIs(e, write(NewSchema(RequiredField("id", Int64), RequiredField("w", Int64)), `[{"id":1,"w":1}]`), chsink.ErrSchemaMismatch)
		require.Error(e, e.Sink.Write(e.Context(), "t", nil))
		require.NoError(e, write(NewSchema(RequiredField("v", String), RequiredField("id", Int64)), `[{"id":7,"v":"reordered"}]`))
		require.NoError(e, write(NewSchema(RequiredField("id", Int64)), `[{"id":8}]`))
		require.NoError(e, write(itemSchema, `[]`))
		e.Commit()
		e.ExpectRows("SELECT * FROM t ORDER BY id", "7|reordered", `8|\N`)
	})
}

func TestWriteCoalescesSingleRows(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Declare(newTable(nil))
		batch := e.NewBatch(itemSchema, `[{"id":1}]`)
		for range 5000 {
			require.NoError(e, e.Sink.Write(e.Context(), "t", batch))
		}
		require.EqualValues(e, 5000, e.Sink.Progress().Tables[0].Rows)
		e.Commit()
		e.ExpectRows("SELECT sum(rows), max(max_block_number) <= 10 FROM system.parts WHERE database = currentDatabase() AND active", "5000|1")
	})
}

func TestWriteSendsWithoutFlush(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Declare(newTable(nil), `[{"id":1}]`)
		require.Eventually(e, func() bool { return e.Exec("SELECT count() FROM t") == "1" }, 30*time.Second, 100*time.Millisecond)
	})
}

func TestWithMemoryLimitConcurrentWriters(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		var writers errgroup.Group
		for w := range 8 {
			writers.Go(func() error {
				declared := newTable([]chsink.Mode{chsink.Append{}, chsink.Upsert{}, chsink.Replace{}, nil}[w%4])
				declared.Name = fmt.Sprint("t", w%4)
				err := e.Sink.EnsureSchema(e.Context(), declared)
				for i := 0; i < 10 && err == nil; i++ {
					batch := newSequentialBatch(e, (w/4*10+i)*500, (w/4*10+i+1)*500, 100, -1)
					err = e.Sink.Write(e.Context(), declared.Name, batch)
					batch.Release()
				}
				return err
			})
		}
		require.NoError(e, writers.Wait())
		require.Len(e, e.Commit().Tables, 4)
		for n := range 4 {
			e.ExpectRows(fmt.Sprintf("SELECT count(), uniqExact(id), sum(length(v)) FROM t%d", n), "10000|10000|1000000")
		}
	}, chsink.WithMemoryLimit(1<<20))
}

func TestWithMemoryLimitOversizedBatch(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Declare(newTable(nil))
		invalid, valid := newSequentialBatch(e, 0, 20_000, 200, 19_999), newSequentialBatch(e, 0, 20_000, 200, -1)
		defer invalid.Release()
		defer valid.Release()
		require.Equal(e, 19_999, RequireValueErrors(e, e.Sink.Write(e.Context(), "t", invalid))[0].Row)
		require.ErrorContains(e, e.Sink.Write(e.Context(), "t", valid, chsink.WithToken("x")), "memory limit")
		require.NoError(e, e.Sink.Write(e.Context(), "t", valid))
		e.Commit()
		e.ExpectRows("SELECT count(), uniqExact(id) FROM t", "20000|20000")
	}, chsink.WithMemoryLimit(1<<20))
}

func TestAbortAndCloseDiscardStages(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		replace := newTable(chsink.Replace{})
		e.Load(replace, `[{"id":1}]`)
		require.NoError(e, e.Sink.Abort(e.Context()), "after a Commit")

		fork := e.WithSink(e.Sink.Fork())
		fork.Declare(replace, `[{"id":2}]`)
		e.Declare(replace, `[{"id":3}]`)
		require.NoError(e, e.Sink.Flush(e.Context()))
		cancelled, cancel := context.WithCancel(e.Context())
		cancel()
		require.NoError(e, e.Sink.Abort(cancelled))
		require.Empty(e, e.Sink.Progress().Tables)
		e.ExpectRows("SELECT id FROM t", "1")
		fork.Commit()
		require.NoError(e, fork.Sink.Close())
		e.ExpectRows("SELECT id FROM t", "2")
		e.ExpectTables("t")

		fork = e.WithSink(e.Sink.Fork())
		fork.Declare(replace, `[{"id":4}]`)
		e.Declare(replace, `[{"id":5}]`)
		require.NoError(e, e.Sink.Close())
		require.NoError(e, e.Sink.Close())
		e.ExpectRows("SELECT id FROM t", "2")
		e.ExpectTables("t")
		_, err := fork.Sink.Commit(e.Context())
		require.ErrorContains(e, err, "closed")
		require.ErrorContains(e, e.Sink.EnsureSchema(e.Context(), replace), "closed")
	})
}

func TestFlushErrorPersistsUntilAbort(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, v Nullable(String), CONSTRAINT positive CHECK id > 0) ORDER BY id")
		e.Declare(newTable(nil), `[{"id":-1}]`)
		err := e.Sink.Flush(e.Context())
		exception, ok := errors.AsType[*clickhouse.Exception](err)
		require.True(e, ok, err)
		require.EqualValues(e, 469, exception.Code)
		require.ErrorIs(e, e.Write(newTable(nil), `[{"id":1}]`), exception)
		result, err := e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, exception)
		require.False(e, result.Tables[0].Published)
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.Load(newTable(nil), `[{"id":2}]`)
		e.ExpectRows("SELECT id FROM t", "2")
	})
}

func TestLoadIsIndependentOfRun(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		loadBatches := func(name string, mode chsink.Mode, rows ...string) (chsink.Result, error) {
			var batches []arrow.RecordBatch
			for _, batchJSON := range rows {
				batches = append(batches, e.NewBatch(itemSchema, batchJSON))
			}
			reader, err := array.NewRecordReader(itemSchema, batches)
			require.NoError(e, err)
			defer reader.Release()
			return e.Sink.Load(e.Context(), chsink.Table{Name: name, Mode: mode}, reader)
		}
		e.Declare(newTable(chsink.Replace{}), `[{"id":9}]`)
		var loads errgroup.Group
		for range 4 {
			loads.Go(func() error { _, err := loadBatches("many", nil, `[{"id":1}]`, `[{"id":2}]`); return err })
		}
		require.NoError(e, loads.Wait())
		e.ExpectRows("SELECT count() FROM many", "8")

		result, err := loadBatches("many", chsink.Replace{}, `[{"id":1}]`, `[{}]`)
		require.ErrorContains(e, err, "batch 1")
		require.Len(e, RequireValueErrors(e, err), 1)
		require.False(e, result.Tables[0].Published)
		e.ExpectRows("SELECT count() FROM many", "8")
		e.Commit()
		e.ExpectTables("many", "t")
	})
}

func TestEnsureSchemaRedeclaration(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Declare(newTable(nil), `[{"id":1}]`)
		e.RequireDeclareError(newTable(chsink.Replace{}), chsink.ErrInvalidTable, "only Schema and Columns")
		wider := newTable(chsink.Append{})
		wider.Schema = NewSchema(append(itemSchema.Fields(), RequiredField("n", Int32))...)
		e.Declare(wider)
		e.ExpectRows("SELECT count() FROM t", "1")
		require.NoError(e, e.Write(wider, `[{"id":2,"n":5}]`))
		require.NoError(e, e.Write(newTable(nil), `[{"id":3}]`))
		e.Commit()
		e.ExpectRows("SELECT id, n FROM t ORDER BY id", `1|\N`, "2|5", `3|\N`)
	})
}
