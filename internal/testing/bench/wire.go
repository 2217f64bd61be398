//go:build unix

package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink"
)

// runWireSuite compares the default compression for a remote host with compress=lz4. Bytes and CPU time are measured without the slow
// link, whose proxy runs in this process.
func (b *bench) runWireSuite(ctx context.Context) error {
	fmt.Fprintln(b.out, "| Workload | Rows | MB | Client CPU, ms | Server CPU, ms | Slow link, ms | Slow link, HTTP, ms |\n|---|--:|--:|--:|--:|--:|--:|")
	for _, w := range []struct {
		name string
		workload
		rows int
	}{
		{"orders", orders, b.rowCount}, {"events", events, b.rowCount}, {"narrow", narrow, 2 * b.rowCount},
		{"wide", wide, b.rowCount / 8}, {"logs", logs, b.rowCount / 4}, {"nested", nested, b.rowCount},
	} {
		if b.wireWorkload != "" && b.wireWorkload != w.name {
			continue
		}
		if err := b.compareWithLZ4(ctx, w.name, w.rows, w.generateBatches(w.rows, chsink.PreferredBatchRows)); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

func (b *bench) compareWithLZ4(ctx context.Context, name string, rows int, batches []arrow.RecordBatch) error {
	dsns := []string{b.db.NativeDSN}
	for _, dsn := range []string{b.db.NativeDSN, b.db.HTTPDSN} {
		l, err := newLink(dsn)
		if err != nil {
			return err
		}
		defer l.close()
		dsns = append(dsns, l.dsn)
	}
	var methods []method
	var sent [3][2]atomic.Int64
	for i, route := range []string{"direct", "slow link", "slow link, HTTP"} {
		methods = append(methods,
			newRemoteMethod(route+", LZ4", dsns[i]+"?compress=lz4", batches, &sent[i][0]), newRemoteMethod(route+", default", dsns[i], batches, &sent[i][1]))
	}
	s, err := b.compareMethods(ctx, batches, methods)
	if err != nil {
		return err
	}
	toMegabytes := func(n *atomic.Int64) float64 { return float64(n.Load()) / float64(b.roundCount) / 1e6 }
	lz4, codecs := toMegabytes(&sent[0][0]), toMegabytes(&sent[0][1])
	fmt.Fprintf(b.out, "| %s | %d | %.1f → %.1f (%.2f) |", name, rows, lz4, codecs, codecs/lz4)
	for _, pair := range [][2]float64{
		{s[0].clientCPU.Seconds(), s[1].clientCPU.Seconds()}, {s[0].serverCPU.Seconds(), s[1].serverCPU.Seconds()},
		{s[2].wallTime.Seconds(), s[3].wallTime.Seconds()}, {s[4].wallTime.Seconds(), s[5].wallTime.Seconds()},
	} {
		fmt.Fprintf(b.out, " %.0f → %.0f (%.2f) |", 1000*pair[0], 1000*pair[1], pair[1]/pair[0])
	}
	fmt.Fprintln(b.out)
	return nil
}

// newRemoteMethod returns a method that appends through a sink that treats the DSN's host as remote. It adds the bytes written to sent.
func newRemoteMethod(name, dsn string, batches []arrow.RecordBatch, sent *atomic.Int64) method {
	return method{name: name, load: func(ctx context.Context) error {
		options, err := clickhouse.ParseDSN(dsn)
		if err != nil {
			return err
		}
		addr := options.Addr[0]
		options.Addr = []string{"remote.invalid"}
		options.DialContext = func(ctx context.Context, _ string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
			return countingConn{conn, sent}, err
		}
		options.TransportFunc = func(t *http.Transport) (http.RoundTripper, error) { t.Proxy = nil; return t, nil }
		sink, err := chsink.OpenOptions(ctx, options)
		if err != nil {
			return err
		}
		defer func() { _ = sink.Close() }()
		if err := sink.EnsureSchema(ctx, newTable("t", batches[0].Schema(), nil)); err != nil {
			return err
		}
		for _, batch := range batches {
			if err := sink.Write(ctx, "t", batch); err != nil {
				return err
			}
		}
		_, err = sink.Commit(ctx)
		return err
	}}
}

type countingConn struct {
	net.Conn
	sent *atomic.Int64
}

func (c countingConn) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.Conn.Write(p)
}
