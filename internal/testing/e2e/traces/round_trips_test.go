package traces_test

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

const tick = time.Millisecond

// tickingTransport makes each request take one tick of a synctest clock. The clock does not advance during computation or network I/O, so
// the elapsed ticks count sequential requests.
type tickingTransport struct{ next http.RoundTripper }

func (t tickingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	time.Sleep(tick)
	return response, err
}

func newTickingOptions(e *Env) *clickhouse.Options {
	options, err := clickhouse.ParseDSN(e.DSN)
	require.NoError(e, err)
	options.TransportFunc = func(pool *http.Transport) (http.RoundTripper, error) {
		pool.DisableKeepAlives = true // the reader of an idle connection would stop the clock
		return tickingTransport{pool}, nil
	}
	return options
}

// countRoundTrips returns the number of sequential requests from Open to Close, for a run of one batch.
func countRoundTrips(e *Env, table chsink.Table, rows string) (trips int) {
	options, batch := newTickingOptions(e), e.NewBatch(table.Schema, rows)
	synctest.Test(e.T, func(t *testing.T) {
		start := time.Now()
		sink, err := chsink.OpenOptions(t.Context(), options)
		require.NoError(t, err)
		defer func() { _ = sink.Close() }()
		require.NoError(t, sink.EnsureSchema(t.Context(), table))
		require.NoError(t, sink.Write(t.Context(), table.Name, batch))
		_, err = sink.Commit(t.Context())
		require.NoError(t, err)
		require.NoError(t, sink.Close())
		trips = int(time.Since(start) / tick)
	})
	return trips
}

func TestCommitRoundTripCount(t *testing.T) {
	SkipWithout(t, ReplacePartition)
	replaced := []string{"10|b", "11|b", "20|b", "21|b"}
	merged := append(replaced[:4:4], "30|a", "31|a")
	for name, c := range map[string]struct {
		mode           chsink.Mode
		partitionBy    string
		isSingleWriter bool
		maxRoundTrips  int
		rows           []string
	}{
		"replace":                 {chsink.Replace{}, "", false, 10, replaced},
		"merge":                   {chsink.Merge{}, "", false, 18, merged}, // a sink's first exchange needs a probe
		"merge by version":        {chsink.Merge{Version: "version", Deleted: "gone"}, "", false, 18, merged},
		"merge as single writer":  {chsink.Merge{}, "intDiv(p, 3)", true, 17, merged},
		"merge in two partitions": {chsink.Merge{}, "p", false, 20, merged},
	} {
		t.Run(name, func(t *testing.T) {
			e := NewEnv(t, chtest.Start(t), "http")
			table := chsink.Table{Name: "t", Schema: itemSchema, PrimaryKey: []string{"id"}, Mode: c.mode, SingleWriter: c.isSingleWriter, Layout: chsink.Layout{PartitionBy: c.partitionBy}}
			e.Load(table, formatRows("a", "1", "3"))
			trips := countRoundTrips(e, table, formatRows("b", "1", "2"))
			t.Log(trips, "round trips")
			require.LessOrEqual(t, trips, c.maxRoundTrips)
			e.ExpectRows("SELECT id, v FROM t ORDER BY id", c.rows...)
			e.ExpectTables("t")
		})
	}
}

func TestStreamCommitRoundTripCount(t *testing.T) {
	for _, count := range []int{1, 10} {
		e := NewEnv(t, chtest.Start(t), "http")
		options, batch := newTickingOptions(e), e.NewBatch(itemSchema, formatRows("a", "1"))
		var tables []chsink.Table
		for i := range count {
			tables = append(tables, chsink.Table{Name: "t" + strconv.Itoa(i), Schema: itemSchema})
		}
		synctest.Test(t, func(t *testing.T) {
			sink, err := chsink.OpenOptions(t.Context(), options)
			require.NoError(t, err)
			defer func() { _ = sink.Close() }()
			stream, err := sink.Stream(t.Context(), "s", tables...)
			require.NoError(t, err)
			for _, position := range []string{"1", "2"} {
				start := time.Now()
				for _, table := range tables {
					require.NoError(t, stream.Write(t.Context(), table.Name, batch))
				}
				_, err = stream.Commit(t.Context(), position)
				require.NoError(t, err)
				require.LessOrEqual(t, int(time.Since(start)/tick), 8, "with %d tables", count)
			}
		})
		e.ExpectRows("SELECT count() FROM merge('^t')", strconv.Itoa(4*count))
	}
}
