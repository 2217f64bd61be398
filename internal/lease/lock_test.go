package lease

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

const testLease = time.Minute

// fakeServer has only empty tables, and the clock of its synctest bubble.
type fakeServer struct {
	report.Observer
	mu     sync.Mutex
	tables map[string]fakeTable
}

type fakeTable struct {
	column, comment string
	modifiedAt      time.Time
}

func (*fakeServer) Server() *transport.Server { return &transport.Server{} }
func (*fakeServer) Addr() string              { return "fake" }
func (*fakeServer) OnDDL(report.DDLEvent)     {}

func (f *fakeServer) Do(_ context.Context, request transport.Request) (rows transport.Rows, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	tokens, _ := sqltext.Tokenize(request.SQL)
	isTableName := func(t sqltext.Token) bool { return t.Kind == sqltext.Name && strings.HasPrefix(t.Text, "__chsink_") }
	i, last := slices.IndexFunc(tokens, isTableName), tokens[len(tokens)-1].Text
	switch {
	case tokens[0].Is("CREATE"):
		f.tables[tokens[i].Text] = fakeTable{tokens[i+2].Text, last, time.Now()}
	case tokens[0].Is("DROP"):
		for _, token := range tokens {
			delete(f.tables, token.Text)
		}
	case tokens[0].Is("ALTER"): // name RENAME COLUMN from TO to, or name COMMENT COLUMN column 'text'
		table := f.tables[tokens[i].Text]
		if table.column != tokens[i+3].Text {
			return nil, &clickhouse.Exception{Code: 60}
		}
		if tokens[i+1].Is("RENAME") {
			table.column = last
		}
		table.modifiedAt = time.Now()
		f.tables[tokens[i].Text] = table
	case strings.Contains(request.SQL, "metadata_modification_time"):
		for name, table := range f.tables {
			age := strconv.Itoa(int(time.Since(table.modifiedAt).Seconds()))
			rows = append(rows, []string{name, name, table.comment, age, "CREATE TABLE db.t (" + table.column + " UInt8) ENGINE = Memory", "0"})
		}
	default: // no statement is running
		rows = transport.Rows{{"0"}}
	}
	return rows, nil
}

func (f *fakeServer) listTables() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.tables))
}

// startRun returns the started leases of the run with the id index.
func (f *fakeServer) startRun(t *testing.T, index int, stream StreamRef) *Group {
	node := topology.Node{Session: transport.NewSession(fmt.Sprintf("%016x", index), transport.RetryLimits{}, f).WithConn(f)}
	g := NewGroup(&topology.Topology{Database: "db", Entry: node, Nodes: []topology.Node{node}}, testLease, stream)
	require.NoError(t, g.CreateMarkers(t.Context()))
	t.Cleanup(g.leases[0].stopHeartbeat)
	return g
}

func runWithFakeServer(t *testing.T, test func(*testing.T, *fakeServer)) {
	synctest.Test(t, func(t *testing.T) { test(t, &fakeServer{tables: map[string]fakeTable{}}) })
}

func requireLock(t *testing.T, g *Group, table string) {
	blockers, err := g.Lock(t.Context(), []string{table})
	require.NoError(t, err)
	require.Empty(t, blockers)
}

func TestGroupLockServesWaitersInOrder(t *testing.T) {
	runWithFakeServer(t, func(t *testing.T, server *fakeServer) {
		holder := server.startRun(t, 9, StreamRef{})
		requireLock(t, holder, "t")
		require.True(t, holder.leases[0].IsConfirmed())
		requireLock(t, server.startRun(t, 8, StreamRef{}), "other")
		order := make(chan int, 3)
		for _, index := range []int{3, 1, 2} {
			waiter := server.startRun(t, index, StreamRef{})
			go func() {
				_, err := waiter.Lock(t.Context(), []string{"t"})
				if err == nil && !waiter.leases[0].IsConfirmed() {
					order <- index
				}
				_ = waiter.Unlock(t.Context())
			}()
			synctest.Wait()
		}
		time.Sleep(10 * testLease) // the heartbeats keep the holder alive
		require.Empty(t, order)
		require.NoError(t, holder.Unlock(t.Context()))
		require.Equal(t, []int{3, 1, 2}, []int{<-order, <-order, <-order})
		synctest.Wait()
	})
}

func TestGroupLockSweepsHolderAfterItsLease(t *testing.T) {
	runWithFakeServer(t, func(t *testing.T, server *fakeServer) {
		holder, waiter, startedAt := server.startRun(t, 1, StreamRef{}), server.startRun(t, 2, StreamRef{}), time.Now()
		requireLock(t, holder, "t")
		holder.leases[0].stopHeartbeat()
		requireLock(t, waiter, "t")
		require.InDelta(t, (testLease + time.Second).Seconds(), time.Since(startedAt).Seconds(), 1)
		require.ErrorIs(t, holder.Renew(t.Context()), ErrSwept)
		require.NoError(t, waiter.Close(t.Context(), time.Second, false))
		require.Empty(t, server.listTables())
	})
}

func TestGroupLockReturnsDeadStreamAndKeepsTicket(t *testing.T) {
	runWithFakeServer(t, func(t *testing.T, server *fakeServer) {
		stream := StreamRef{Journal: "journal", ID: "id", Epoch: 1}
		holder, first, second := server.startRun(t, 1, stream), server.startRun(t, 3, StreamRef{}), server.startRun(t, 2, StreamRef{})
		requireLock(t, holder, "t")
		require.NoError(t, holder.Abandon(t.Context(), time.Second))
		_, err := first.Sweep(t.Context())
		require.NoError(t, err)
		require.Len(t, first.TakeRunsToRecover(), 1)
		require.Empty(t, first.TakeRunsToRecover())
		var blockers []DeadRun
		for _, waiter := range []*Group{first, second, first} {
			blockers, err = waiter.Lock(t.Context(), []string{"t"})
			require.NoError(t, err)
			require.Len(t, blockers, 1)
			require.Equal(t, stream, blockers[0].Stream)
		}
		dropped, err := blockers[0].Drop(t.Context())
		require.NoError(t, err)
		require.Len(t, dropped, 2, "its lock and its marker")

		ctx, cancel := context.WithTimeout(t.Context(), testLease)
		defer cancel()
		_, err = second.Lock(ctx, []string{"t"})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		requireLock(t, first, "t")
	})
}
