package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink"
)

const shortLease = 3 * time.Second

// checkSweep checks that Sweep drops the tables of a dead run, and not those of a live run.
func checkSweep(t *trial) error {
	table, live := t.newTable(chsink.Merge{}), t.forkSink()
	if err := t.runSteps(newSeedStep(table, "1:1 2:1")); err != nil {
		return err
	}
	if err := t.writeRows(live, table, "1:2"); err != nil { // starts before the dead run exists, because a starting run sweeps
		return err
	}
	before, err := t.listSinkTables()
	if err != nil {
		return err
	}
	if err := t.crashAfterWriting(table, "2:3"); err != nil {
		return err
	}
	remaining, err := t.listSinkTables()
	if err != nil {
		return err
	}
	if remaining = slices.DeleteFunc(remaining, func(name string) bool { return slices.Contains(before, name) }); len(remaining) == 0 {
		return fmt.Errorf("the dead run left no table in addition to %v", before)
	}
	select {
	case <-t.ctx.Done():
	case <-time.After(shortLease):
	}
	if err := t.sweepUntilDropped(remaining); err != nil {
		return err
	}
	if _, err := live.Commit(t.ctx); err != nil {
		return err
	}
	t.expectRows(table, "1:2 2:1")
	return nil
}

// crashAfterWriting writes rows and then breaks the run's connections, so that the run can neither send heartbeats nor clean up.
func (t *trial) crashAfterWriting(table chsink.Table, rows string) error {
	alive, crash := context.WithCancel(context.Background())
	defer crash()
	dsn := *t.dsn
	dsn.DialContext = func(ctx context.Context, addr string) (net.Conn, error) {
		if alive.Err() != nil {
			return nil, net.ErrClosed
		}
		dial := new(net.Dialer).DialContext
		if dsn.TLS != nil && dsn.Protocol == clickhouse.Native { // on the native protocol, a custom dialer must provide TLS
			dial = (&tls.Dialer{Config: dsn.TLS}).DialContext
		}
		conn, err := dial(ctx, "tcp", addr)
		return breakableConn{conn, alive}, err
	}
	sink, err := t.openSink(t.ctx, &dsn, chsink.WithLease(shortLease), chsink.WithRetry(0, 0))
	if err != nil {
		return err
	}
	if err = t.writeRows(sink, table, rows); err == nil {
		err = sink.Flush(t.ctx)
	}
	if err == nil {
		crash()
	}
	_ = sink.Close() // expected to fail
	return err
}

type breakableConn struct {
	net.Conn
	alive context.Context
}

func (c breakableConn) Write(p []byte) (int, error) {
	if c.alive.Err() != nil {
		return 0, net.ErrClosed
	}
	return c.Conn.Write(p)
}

func (t *trial) sweepUntilDropped(dead []string) error {
	sweeper := t.forkSink()
	return retryUntilSuccess(t.ctx, func() error {
		if _, err := sweeper.Sweep(t.ctx); err != nil {
			return err
		}
		remaining, err := t.listSinkTables()
		if remaining = slices.DeleteFunc(remaining, func(name string) bool { return !slices.Contains(dead, name) }); len(remaining) > 0 {
			return fmt.Errorf("the sweep left %v", remaining)
		}
		return err
	})
}

// listSinkTables returns the sinks' internal tables on all hosts.
func (t *trial) listSinkTables() (names []string, _ error) {
	for _, h := range t.all {
		if err := t.syncDDL(t.ctx, h); err != nil {
			return nil, err
		}
		listed, err := t.listTables(t.ctx, h)
		if err != nil {
			return nil, err
		}
		names = append(names, slices.DeleteFunc(listed, func(name string) bool { return !strings.HasPrefix(name, "__chsink_") })...)
	}
	return names, nil
}
