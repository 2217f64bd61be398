package insert

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/testing/transporttest"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

const (
	withWindow    = "MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100"
	withoutWindow = "MergeTree ORDER BY id"
	blockAge      = time.Minute
)

// fakeConn is a server with one table. It records the inserts, and fails each with the next error of insertErrs.
type fakeConn struct {
	report.Observer
	storage, uuid, uptime, rowCount string
	insertDuration                  time.Duration

	mu         sync.Mutex
	insertErrs []error
	inserts    []transport.Request
	events     []report.InsertEvent
}

func (*fakeConn) Server() *transport.Server { return &transport.Server{} }
func (*fakeConn) Addr() string              { return "fake" }
func (*fakeConn) OnRetry(report.RetryEvent) {}

func (c *fakeConn) OnInsert(event report.InsertEvent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, event)
}

func (c *fakeConn) Do(ctx context.Context, r transport.Request) (transport.Rows, error) {
	switch {
	case r.Block != nil:
		err := c.recordInsert(r)
		select {
		case <-time.After(c.insertDuration):
			return nil, err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	case strings.Contains(r.SQL, "uptime()"):
		return transport.Rows{{c.uptime}}, nil
	case strings.Contains(r.SQL, "system.columns"):
		return transport.Rows{{"table", "t", c.uuid, "", c.storage, "", "[]", "[]", c.rowCount, ""}, {"1", "t", "id", "Int64", "", "", "", ""}}, nil
	}
	return nil, errors.New("unexpected query: " + r.SQL)
}

func (c *fakeConn) recordInsert(r transport.Request) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inserts = append(c.inserts, r)
	if len(c.insertErrs) > 0 {
		err, c.insertErrs = c.insertErrs[0], c.insertErrs[1:]
	}
	return err
}

func (c *fakeConn) countInserts() int {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.inserts)
}

// queueFixture is a Queue on a fakeConn.
type queueFixture struct {
	*Queue
	*fakeConn
	t *testing.T
}

// runQueueTest calls test in a synctest bubble, and then checks that the queue has returned all memory to the budget.
func runQueueTest(t *testing.T, storage string, config Config, test func(*testing.T, queueFixture)) {
	synctest.Test(t, func(t *testing.T) {
		conn := &fakeConn{storage: storage, uuid: "original", uptime: "1000000", rowCount: "0"}
		session := transport.NewSession("run", transport.RetryLimits{Timeout: 10 * time.Second, MaxDelay: time.Second}, conn).WithConn(conn)
		servers, err := topology.Open(t.Context(), nil, session, "d", "")
		require.NoError(t, err)
		table := ddl.Table{Name: sqltext.TableName{Database: "d", Name: "t"}, UUID: conn.uuid, Storage: ddl.ParseStorage(storage)}
		config.MaxBlockAge = blockAge
		group := NewGroup(NewBudget(1<<20), config)
		queue := group.NewQueue(Target{Name: "t", Topology: servers, Table: table.Name, Destinations: []Destination{{Table: table}}}, &report.Warnings{})
		test(t, queueFixture{queue, conn, t})
		group.Stop(context.Canceled, 0)
		require.Zero(t, group.budget.usedBytes)
	})
}

// writeRow writes one row. A token makes the row a separate block, which is sealed at once.
func (f queueFixture) writeRow(token string) error {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil))
	builder.Field(0).(*array.Int64Builder).Append(1)
	columnType, err := chtype.Parse("Int64")
	require.NoError(f.t, err)
	encoder, err := convert.NewEncoder(builder.Schema(), convert.Spec{Targets: []convert.Target{{Name: "id", Type: columnType}}})
	require.NoError(f.t, err)
	return f.Write(f.t.Context(), Batch{Record: builder.NewRecordBatch(), Encoder: encoder, Token: token})
}

func (f queueFixture) flush() error { return f.group.Flush(f.t.Context(), f.Queue) }

// writeAndFlush stores one row on a server that fails the first inserts with insertErrs.
func (f queueFixture) writeAndFlush(insertErrs ...error) error {
	f.insertErrs = insertErrs
	require.NoError(f.t, f.writeRow(""))
	defer synctest.Wait()
	return f.flush()
}

func TestQueueWriteSendsBlockAtBlockAge(t *testing.T) {
	runQueueTest(t, withWindow, Config{}, func(t *testing.T, f queueFixture) {
		require.NoError(t, errors.Join(f.writeRow(""), f.writeRow("")))
		time.Sleep(blockAge - time.Nanosecond)
		require.Zero(t, f.countInserts())
		time.Sleep(time.Nanosecond)
		require.Equal(t, 1, f.countInserts())
		require.EqualValues(t, 2, f.events[0].Rows)
	})
}

func TestQueueDispatchBlocksLimitsConcurrency(t *testing.T) {
	for ordered, expected := range map[bool]int{false: 3, true: 1} {
		runQueueTest(t, withWindow, Config{Concurrency: 3}, func(t *testing.T, f queueFixture) {
			f.insertDuration, f.Target().Ordered = time.Second, ordered
			for _, token := range []string{"a", "b", "c", "d"} {
				require.NoError(t, f.writeRow(token))
			}
			require.Equal(t, expected, f.countInserts())
			require.NoError(t, f.flush())
			require.Equal(t, 4, f.countInserts())
		})
	}
}

func TestQueueDispatchBlocksWaitsForInDoubtBlock(t *testing.T) {
	runQueueTest(t, withWindow, Config{}, func(t *testing.T, f queueFixture) {
		f.insertErrs = []error{transporttest.NewError(io.EOF, true)}
		require.NoError(t, f.writeRow("a"))
		synctest.Wait()
		require.NoError(t, f.writeRow("b"))
		require.Equal(t, 1, f.countInserts())
		require.NoError(t, f.flush())
		require.Equal(t, []string{"a", "a", "b"}, []string{f.inserts[0].Token, f.inserts[1].Token, f.inserts[2].Token})
	})
}

func TestQueueSendRetriesTransientError(t *testing.T) {
	runQueueTest(t, withoutWindow, Config{}, func(t *testing.T, f queueFixture) {
		require.NoError(t, f.writeAndFlush(newServerError(transport.CodeTooManyParts), transporttest.NewError(io.EOF, false)))
		require.Len(t, f.inserts, 3)
		require.Equal(t, f.inserts[0].ID, f.inserts[2].ID)
		require.Len(t, f.events, 1)
		require.False(t, f.Stats().AnyInDoubt)
	})
}

func TestQueueSendPermanentErrorStopsGroup(t *testing.T) {
	runQueueTest(t, withWindow, Config{}, func(t *testing.T, f queueFixture) {
		err := f.writeAndFlush(newServerError(transport.CodeAccessDenied))
		require.ErrorContains(t, err, `table "t": insert 1 rows`)
		require.Equal(t, err, f.events[0].Err)
		require.Equal(t, err, f.writeRow("a"))
		require.Len(t, f.inserts, 1)
		require.EqualValues(t, 1, f.Stats().DiscardedRowCount)
	})
}

func TestQueueSendInDoubtBlock(t *testing.T) {
	for name, c := range map[string]struct {
		storage, currentUUID, unsafeReason string
	}{
		"token is valid": {withWindow, "original", ""},
		"no window":      {withoutWindow, "original", "has no deduplication window"},
		"table swapped":  {withWindow, "other", "was swapped"},
	} {
		for _, atLeastOnce := range []bool{false, true} {
			runQueueTest(t, c.storage, Config{AtLeastOnce: atLeastOnce}, func(t *testing.T, f queueFixture) {
				f.uuid = c.currentUUID
				err := f.writeAndFlush(transporttest.NewError(io.EOF, true))
				require.True(t, f.Stats().AnyInDoubt && f.Stats().RetryMayDuplicate, name)
				if c.unsafeReason != "" && !atLeastOnce {
					require.ErrorIs(t, err, report.ErrOutcomeUnknown, name)
					require.ErrorContains(t, err, c.unsafeReason, name)
					require.Len(t, f.inserts, 1, name)
					return
				}
				require.NoError(t, err, name)
				require.Len(t, f.inserts, 2, name)
				warnings := f.warnings.List()
				require.Equal(t, c.unsafeReason != "", len(warnings) == 1 && warnings[0].Count == 1, name)
			})
		}
	}
}

func TestQueueSendResendsSinglePartitionAfterNoSpace(t *testing.T) {
	runQueueTest(t, withWindow, Config{}, func(t *testing.T, f queueFixture) {
		noSpace := newServerError(transport.CodeNotEnoughSpace)
		require.NoError(t, f.writeAndFlush(noSpace))
		require.Equal(t, f.inserts[0].Flags|transport.SinglePartition, f.inserts[1].Flags)
		severalPartitions := &clickhouse.Exception{Code: transport.CodeTooManyParts, Message: "Too many partitions for single INSERT"}
		require.ErrorIs(t, f.writeAndFlush(noSpace, transporttest.NewError(severalPartitions, true)), report.ErrOutcomeUnknown)
	})
}

func TestQueueVerifyRowCountAfterRestart(t *testing.T) {
	for rowCount, expected := range map[string]error{"0": report.ErrOutcomeUnknown, "1": nil} {
		runQueueTest(t, withWindow, Config{}, func(t *testing.T, f queueFixture) {
			f.uptime, f.rowCount = "0", rowCount
			require.ErrorIs(t, f.writeAndFlush(transporttest.NewError(io.EOF, true)), expected)
			require.Equal(t, expected == nil, f.Stats().Unconfirmed.RowCount == 0)
		})
	}
}

func TestGroupStopCancelsInsertAfterGracePeriod(t *testing.T) {
	runQueueTest(t, withWindow, Config{}, func(t *testing.T, f queueFixture) {
		f.insertDuration = time.Hour
		require.NoError(t, errors.Join(f.writeRow("a"), f.writeRow("")))
		synctest.Wait()
		start := time.Now()
		f.group.Stop(context.Canceled, time.Second)
		require.Equal(t, time.Second, time.Since(start))
		require.Equal(t, 1, f.countInserts())
		require.EqualValues(t, 2, f.Stats().DiscardedRowCount)
	})
}
