package faults_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

const twoRows = `[{"id":1,"v":1},{"id":2,"v":1}]`

func countMaybeTwiceRows(result chsink.TableResult) (rows int64) {
	for _, w := range result.Warnings {
		if w.Code == chsink.WarnMaybeTwice {
			rows += w.Count
		}
	}
	return rows
}

func requireCounts(e *Env, result chsink.TableResult, rows, discarded int64) {
	e.Helper()
	require.Equal(e, []int64{rows, discarded}, []int64{result.Rows, result.Discarded}, "rows and discarded")
}

func TestFlushIntervalSendsPartialBlock(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Declare(newTable(nil), formatRow(1, 1))
		e.WaitUntil("the row", func() bool { return e.Exec(selectAllQuery) != "" })
	}, chsink.WithFlushInterval(time.Millisecond))
}

func TestAtLeastOnceRetriesAndCounts(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := direct.OpenProxiedSink(chsink.WithAtLeastOnce())
		proxy.FailOnce(insertSQL, faultproxy.LoseReply)
		proxy.FailOnce(insertSQL, faultproxy.LoseReply)
		e.Declare(withoutWindow(newTable(nil)), twoRows)
		require.NoError(e, e.Sink.Flush(e.Context()))
		require.False(e, chsink.SafeToRetry(e.Sink.Write(e.Context(), "t", nil)))
		require.EqualValues(e, 2, countMaybeTwiceRows(e.Commit().Tables[0]))
		e.ExpectRows("SELECT count(), uniqExact(id) FROM t", "6|2")

		e.Exec("DROP TABLE t")
		proxy.FailOnce(insertSQL, faultproxy.LoseReply)
		require.Zero(e, countMaybeTwiceRows(e.Load(newTable(nil), twoRows)), "a deduplication window still drops the copy")
		e.ExpectRows(selectAllQuery, "1|1", "2|1")
	})
}

func TestAtLeastOnceResendsToViewWithoutWindow(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		direct.Load(newTable(chsink.Upsert{}))
		direct.Exec("CREATE TABLE u (id Int64, v Int64) ORDER BY id", "CREATE MATERIALIZED VIEW mv TO u AS SELECT * FROM t")
		e, proxy := direct.OpenProxiedSink(chsink.WithAtLeastOnce())
		proxy.FailOnce(insertSQL, faultproxy.LoseReply)
		require.EqualValues(e, 2, countMaybeTwiceRows(e.Load(newTable(chsink.Upsert{}), twoRows)))
		e.ExpectRows("SELECT DISTINCT * FROM u ORDER BY id", "1|1", "2|1")
	})
}

func TestAtLeastOnceKeepsStagedModeExactlyOnce(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		e, proxy := direct.OpenProxiedSink(chsink.WithAtLeastOnce())
		proxy.FailOnce(insertSQL, faultproxy.LoseReply)
		require.Zero(e, countMaybeTwiceRows(e.Load(withoutWindow(newTable(chsink.Append{Atomic: true})), twoRows)))
		e.ExpectRows(selectAllQuery, "1|1", "2|1")
	})
}

func TestAtLeastOnceKeepsKeyOrder(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		e, proxy := direct.OpenProxiedSink(chsink.WithAtLeastOnce(), chsink.WithFlushInterval(1))
		proxy.FailOnce(insertSQL, faultproxy.Hold)
		upsert := withoutWindow(newTable(chsink.Upsert{}))
		e.Declare(upsert, formatRow(1, 1))
		e.WaitUntil("the first attempt", func() bool { return len(proxy.FindSteps(insertSQL)) > 0 })
		require.Zero(e, countMaybeTwiceRows(e.Load(upsert, formatRow(1, 2))))
		require.Equal(e, 1, proxy.DeliverHeld())
		e.ExpectRows("SELECT * FROM t FINAL", "1|2")
	})
}

func TestDiscardedCountsRowsInFlightAndInDoubt(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		var log bytes.Buffer
		e, proxy := direct.OpenProxiedSink(noRetry, chsink.WithFlushInterval(time.Hour), chsink.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		other := newTable(nil)
		other.Name = "u"
		e.Declare(newTable(nil), formatRow(0, 0))
		require.NoError(e, e.Sink.Flush(e.Context()))
		e.Declare(newTable(nil), twoRows)
		e.Declare(other, formatRow(1, 1))
		requireCounts(e, e.Sink.Progress().Tables[0], 3, 0)

		inFlight, reported := make(chan struct{}), make(chan struct{})
		proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
			switch {
			case !s.IsInsert():
			case strings.Contains(s.SQL, "`u`"):
				close(inFlight)
				<-reported
			default:
				<-inFlight
				return faultproxy.LoseReply
			}
			return faultproxy.None
		})
		result, err := e.Sink.Commit(e.Context())
		progress := e.Sink.Progress()
		close(reported)
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		require.ErrorContains(e, err, "3 of the run's 4 accepted rows are not known to be stored")
		requireCounts(e, result.Tables[0], 1, 2)
		requireCounts(e, result.Tables[1], 0, 1)
		require.Equal(e, result, progress)
		require.ErrorContains(e, e.Write(other, formatRow(2, 2)), "accepted rows are not known to be stored")

		require.NoError(e, e.Sink.Abort(e.Context()))
		require.Contains(e, log.String(), `abort" table=t rows=1 published=false discarded=2`)
		require.Contains(e, log.String(), `abort" table=u rows=1 published=false run=`)
		require.ErrorContains(e, requireCommitError(e), "2 of the run's 4 accepted rows")
		e.ExpectRows("SELECT * FROM u", "1|1")
	})
}

func TestDiscardedResetsAfterCommitRetry(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		e, proxy := direct.OpenProxiedSink(noRetry, chsink.WithFlushInterval(time.Hour))
		e.Declare(newTable(nil), twoRows)
		ended, cancel := context.WithCancel(e.Context())
		cancel()
		result, err := e.Sink.Commit(ended)
		require.ErrorIs(e, err, context.Canceled)
		requireCounts(e, result.Tables[0], 0, 2)
		requireCounts(e, e.Commit().Tables[0], 2, 0)

		e.Declare(newTable(chsink.Replace{}), formatRow(3, 3))
		proxy.FailOnce(exchangeSQL, faultproxy.ReplyWithCode(497))
		result, err = e.Sink.Commit(e.Context())
		require.ErrorContains(e, err, "1 of the run's 1 accepted rows")
		requireCounts(e, result.Tables[0], 0, 1)
		requireCounts(e, e.Commit().Tables[0], 1, 0)
		e.ExpectRows(selectAllQuery, "3|3")
	})
}

func TestLoadErrorReportsDiscardedRows(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		sourceErr := errors.New("the source failed")
		for _, mode := range []chsink.Mode{chsink.Append{}, chsink.Merge{}} {
			reader := array.ReaderFromIter(itemSchema, func(yield func(arrow.RecordBatch, error) bool) {
				_ = yield(newSequenceBatch(0, 5, 1), nil) && yield(nil, sourceErr)
			})
			result, err := e.Sink.Load(e.Context(), newTable(mode), reader)
			reader.Release()
			require.ErrorIs(e, err, sourceErr)
			require.ErrorContains(e, err, "failed; 5 of the run's 5 accepted rows are not known to be stored")
			requireCounts(e, result.Tables[0], 0, 5)
		}
		e.ExpectRows(selectAllQuery)
	}, chsink.WithFlushInterval(time.Hour))
}
