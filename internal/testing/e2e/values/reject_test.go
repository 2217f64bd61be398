package values_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

type rejectFunc = func(context.Context, arrow.RecordBatch, []*chsink.ValueError) error

// newUInt8Table declares a table whose column n accepts 0 to 255.
func newUInt8Table(onReject rejectFunc, extraFields ...arrow.Field) chsink.Table {
	return chsink.Table{
		Name: "t", Schema: NewSchema(append([]arrow.Field{RequiredField("id", Int64), RequiredField("n", Int64)}, extraFields...)...), PrimaryKey: []string{"id"},
		Columns: map[string]chsink.Column{"n": {Type: "UInt8"}}, OnReject: onReject,
	}
}

// recordRejects records each rejected row as its id, its index in the caller's batch and its invalid column.
func recordRejects(seen *[]string) rejectFunc {
	return func(_ context.Context, rows arrow.RecordBatch, causes []*chsink.ValueError) error {
		if int(rows.NumRows()) != len(causes) {
			return fmt.Errorf("%d rows have %d causes", rows.NumRows(), len(causes))
		}
		for i, cause := range causes {
			*seen = append(*seen, fmt.Sprintf("%s|%d|%s.%s", rows.Column(0).ValueStr(i), cause.Row, cause.Table, cause.Column))
		}
		return nil
	}
}

// newDeadLetterHandler returns a handler that declares the table dead and writes the rejected rows to that table.
func newDeadLetterHandler(e *Env) rejectFunc {
	return func(ctx context.Context, rows arrow.RecordBatch, _ []*chsink.ValueError) error {
		if err := e.Sink.EnsureSchema(ctx, chsink.Table{Name: "dead", Schema: rows.Schema()}); err != nil {
			return err
		}
		return e.Sink.Write(ctx, "dead", rows)
	}
}

const (
	mixedRows = `[{"id":1,"n":1}, {"id":2,"n":-2}, {"id":3,"n":3}, {"id":4,"n":400}]`
	storedIDs = "SELECT id FROM t ORDER BY id"
)

func TestOnRejectDeadLetterTable(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		label := &arrow.DictionaryType{IndexType: Int32, ValueType: String}
		table := newUInt8Table(newDeadLetterHandler(e), RequiredField("label", label), RequiredField("tags", arrow.ListOf(String)))
		table.Columns["label"] = chsink.Column{Type: "Enum8('a' = 1, 'b' = 2)"}
		e.Declare(table, `[{"id":9,"n":-9,"label":"a","tags":[]}]`)
		sliced := e.NewBatch(table.Schema, `[{"id":0,"n":0,"label":"a","tags":["0"]}, {"id":1,"n":1,"label":"b","tags":["1","1"]},
			{"id":2,"n":2,"label":"c","tags":["2"]}, {"id":3,"n":3,"label":"a","tags":[]}, {"id":4,"n":400,"label":"b","tags":["4"]}]`).NewSlice(1, 5)
		defer sliced.Release()
		require.NoError(e, e.Sink.Write(e.Context(), "t", sliced))
		result := e.Commit().Tables[0]
		require.Equal(e, chsink.TableResult{Name: "t", Rows: 2, Bytes: result.Bytes, Published: true, Rejected: 3, Inserted: 2}, result)
		e.ExpectRows("SELECT * FROM t ORDER BY id", "1|1|b|['1','1']", "3|3|a|[]")
		e.ExpectRows("SELECT * FROM dead ORDER BY id", "2|2|c|['2']", "4|400|b|['4']", "9|-9|a|[]")
		_, err := json.Marshal(chsink.Table{OnReject: table.OnReject})
		require.NoError(e, err)
	})
}

func TestOnRejectErrorDiscardsBatch(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		errQueueFull := errors.New("the queue is full")
		table := newUInt8Table(func(context.Context, arrow.RecordBatch, []*chsink.ValueError) error { return errQueueFull })
		e.Declare(table, `[{"id":7,"n":7}]`)
		require.ErrorIs(e, e.Write(table, mixedRows), errQueueFull)

		table.OnReject = func(ctx context.Context, rows arrow.RecordBatch, _ []*chsink.ValueError) error {
			return e.Sink.Write(ctx, "t", rows)
		}
		e.Declare(table)
		require.Len(e, chsink.ValueErrors(e.Write(table, mixedRows)), 2, "OnReject must not be called recursively")

		table.OnReject = func(ctx context.Context, _ arrow.RecordBatch, _ []*chsink.ValueError) error {
			_, err := e.Sink.Commit(ctx)
			return err
		}
		e.Declare(table)
		require.ErrorContains(e, e.Write(table, mixedRows), "OnReject cannot commit")

		table.OnReject = nil
		e.Declare(table)
		require.Len(e, RequireValueErrors(e, e.Write(table, mixedRows)), 2)
		require.Zero(e, e.Commit().Tables[0].Rejected)
		e.ExpectRows(storedIDs, "7")
	})
}

func TestOnRejectRowsCauseNoAlterOrWarning(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, a Int64, b Int64, f Decimal(9, 1), n UInt8) ORDER BY id")
		var seen []string
		table := newUInt8Table(recordRejects(&seen))
		table.Schema = NewSchema(RequiredField("id", Int64), NullableField("a", Int64), NullableField("b", Int64), RequiredField("f", arrow.PrimitiveTypes.Float64), RequiredField("n", Int64))
		result := e.Load(table, `[{"id":1,"a":null,"b":1,"f":0.25,"n":1}, {"id":2,"a":2,"b":null,"f":0.25,"n":-1}, {"id":3,"a":3,"b":3,"f":1,"n":3}]`)
		require.Equal(e, []string{"2|1|t.n"}, seen)
		e.ExpectColumns("t", "id|Int64", "a|Nullable(Int64)", "b|Int64", "f|Decimal(9, 1)", "n|UInt8")
		e.ExpectRows("SELECT id, isNull(a), f FROM t ORDER BY id", "1|1|0.3", "3|0|1")
		require.Equal(e, map[string]int64{chsink.WarnRounded: 1}, sumWarningsByCode(result))
	}, chsink.WithRounding())
}

func sumWarningsByCode(result chsink.TableResult) map[string]int64 {
	counts := map[string]int64{}
	for _, w := range result.Warnings {
		counts[w.Code] += w.Count
	}
	return counts
}

func TestOnRejectNullsInUnalterableColumn(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, n UInt8, a Int64, b Int64, INDEX i b TYPE minmax) ORDER BY id SETTINGS alter_column_secondary_index_mode = 'throw'")
		var seen []string
		result := e.Load(newUInt8Table(recordRejects(&seen), NullableField("a", Int64), NullableField("b", Int64)),
			`[{"id":1,"n":-1,"a":1,"b":1}, {"id":2,"n":2,"a":null,"b":2}, {"id":3,"n":3,"a":3,"b":null}, {"id":4,"n":4,"a":4,"b":4}]`)
		require.Equal(e, []string{"1|0|t.n", "3|2|t.b"}, seen)
		require.EqualValues(e, 2, result.Rejected)
		e.ExpectRows("SELECT id, isNull(a) FROM t ORDER BY id", "2|1", "4|0")
	})
}

func TestOnRejectSkippedForSchemaMismatch(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec("CREATE TABLE t (id Int64, n UInt8, a Int64) ORDER BY id")
		var seen []string
		table := newUInt8Table(recordRejects(&seen), NullableField("a", Int64))
		table.OnSchemaChange = chsink.FailOnChange
		e.Declare(table)
		require.ErrorIs(e, e.Write(table, `[{"id":1,"n":1,"a":1}, {"id":2,"n":2,"a":null}]`), chsink.ErrSchemaMismatch)
		require.ErrorIs(e, e.Write(newUInt8Table(nil, NullableField("other", Int64)), mixedRows), chsink.ErrSchemaMismatch)
		require.Empty(e, seen)
		require.Zero(e, e.Commit().Tables[0].Rows)
	})
}

func TestOnRejectAlternatingRowsInLargeBatch(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		const rows, keys = 120_000, 1000
		var seen []string
		table := newUInt8Table(recordRejects(&seen), RequiredField("serial", Int64))
		table.Mode = chsink.Upsert{}
		builder := array.NewRecordBuilder(e.Allocator, table.Schema)
		defer builder.Release()
		for row := range int64(rows) {
			for i, value := range []int64{row / 2 % keys, -(row % 2), row} {
				builder.Field(i).(*array.Int64Builder).Append(value)
			}
		}
		batch := builder.NewRecordBatch()
		defer batch.Release()
		reader, err := array.NewRecordReader(table.Schema, []arrow.RecordBatch{batch})
		require.NoError(e, err)
		defer reader.Release()
		result, err := e.Sink.Load(e.Context(), table, reader)
		require.NoError(e, err)
		require.Equal(e, []int64{rows / 2, rows / 2}, []int64{result.Tables[0].Rows, result.Tables[0].Rejected})
		require.Equal(e, "999|119999|t.n", seen[rows/2-1])
		e.ExpectRows("SELECT count(), countIf(serial = 118000 + 2 * id) FROM t FINAL", "1000|1000")
	}, chsink.WithMemoryLimit(1<<20))
}

func TestOnRejectWithTokenDeduplicates(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := newUInt8Table(recordRejects(new([]string)))
		for range 2 {
			e.Declare(table)
			require.NoError(e, e.Write(table, mixedRows, chsink.WithToken("file#1")))
			require.EqualValues(e, 2, e.Commit().Tables[0].Rejected)
		}
		e.ExpectRows(storedIDs, "1", "3")
	})
}

func TestOnRejectWarnsInDeletingModes(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		for i, c := range []struct {
			mode         chsink.Mode
			refresh      bool
			warningCount int64
		}{
			{chsink.Replace{KeepLayout: true}, false, 2}, {chsink.DeleteInsert{}, false, 2}, {chsink.Window{Column: "id", Start: 0, End: 9}, false, 2},
			{chsink.Append{}, true, 2}, {chsink.Merge{}, false, 0},
		} {
			table := newUInt8Table(recordRejects(new([]string)))
			table.Name, table.Mode, table.FullRefresh = fmt.Sprint("t", i), c.mode, c.refresh
			e.Declare(table, `[{"id":5,"n":5}]`)
			require.Empty(e, e.Sink.Progress().Tables[i].Warnings)
			require.NoError(e, e.Write(table, mixedRows))
			require.Equal(e, c.warningCount, sumWarningsByCode(e.Sink.Progress().Tables[i])[chsink.WarnRejectedMissing], c.mode)
		}
		e.Commit()
		e.ExpectRows("SELECT id, count() FROM merge('^t') GROUP BY id ORDER BY id", "1|5", "3|5", "5|5")

		table := newUInt8Table(recordRejects(new([]string)))
		_, err := e.Sink.Materialize(e.Context(), table, "SELECT 1 AS id, 1 AS n")
		require.ErrorIs(e, err, chsink.ErrInvalidTable)
		require.ErrorContains(e, err, "OnReject does not apply to Materialize")
		table.Mode = chsink.Snapshot{CloseMissing: true}
		e.RequireDeclareError(table, chsink.ErrInvalidTable, "CloseMissing", "OnReject")
	})
}

func TestCommitWaitsForOnReject(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		committed := make(chan chsink.Result, 1)
		e.Declare(newUInt8Table(func(ctx context.Context, rows arrow.RecordBatch, causes []*chsink.ValueError) error {
			go func() {
				result, _ := e.Sink.Commit(e.Context())
				committed <- result
			}()
			e.Exec("SELECT 1") // gives Commit time to start waiting
			if err := e.Sink.EnsureSchema(ctx, chsink.Table{Name: "strict", Schema: rows.Schema(), Columns: newUInt8Table(nil).Columns, OnReject: newDeadLetterHandler(e)}); err != nil {
				return err
			}
			return e.Sink.Write(ctx, "strict", rows)
		}), mixedRows)
		var counts []string
		for _, table := range (<-committed).Tables {
			counts = append(counts, fmt.Sprint(table.Name, " ", table.Rows, table.Rejected, table.Published))
		}
		require.Equal(e, []string{"t 2 2 true", "strict 0 2 true", "dead 2 0 true"}, counts)
		e.ExpectRows(storedIDs, "1", "3")
		e.ExpectRows("SELECT id FROM dead ORDER BY id", "2", "4")
	})
}

func TestAbortDuringOnRejectDiscardsRows(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		table := newUInt8Table(func(ctx context.Context, _ arrow.RecordBatch, _ []*chsink.ValueError) error {
			require.NoError(e, e.Sink.Abort(e.Context()))
			<-ctx.Done()
			e.Declare(newUInt8Table(nil), `[{"id":7,"n":7}]`)
			return nil
		})
		e.Declare(table)
		require.ErrorContains(e, e.Write(table, mixedRows), "aborted")
		e.Commit()
		e.ExpectRows(storedIDs, "7")
	})
}

func TestStreamCommitIncludesDeadLetterRows(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		var stream *chsink.Stream
		table := newUInt8Table(func(ctx context.Context, rows arrow.RecordBatch, _ []*chsink.ValueError) error {
			return stream.Write(ctx, "dead", rows)
		})
		proxy := faultproxy.New(e, e.DSN)
		stream, err := e.OpenSink(proxy.DSN).Stream(e.Context(), "s", table, chsink.Table{Name: "dead", Schema: table.Schema})
		require.NoError(e, err)
		for _, position := range []string{"1", "2"} {
			require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(table.Schema, mixedRows)))
			result, err := stream.Commit(e.Context(), position)
			require.NoError(e, err)
			require.Equal(e, []int64{2, 2, 2}, []int64{result.Tables[0].Rows, result.Tables[0].Rejected, result.Tables[1].Rows})
		}
		e.ExpectRows(storedIDs, "1", "1", "3", "3")
		e.ExpectRows("SELECT id FROM dead ORDER BY id", "2", "2", "4", "4")

		require.NoError(e, stream.Write(e.Context(), "t", e.NewBatch(table.Schema, mixedRows)))
		proxy.FailAlways("", faultproxy.ReplyWithCode(497))
		result, err := stream.Commit(e.Context(), "3")
		proxy.ClearRules()
		require.ErrorContains(e, err, "4 of the run's 4 accepted rows are not known to be stored")
		require.EqualValues(e, 2, result.Tables[0].Discarded)
	})
}
