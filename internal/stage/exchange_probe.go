package stage

import (
	"context"
	"fmt"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/rewrite"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/transport"
)

// EXCHANGE TABLES needs a system call that not every file system supports. A run probes for it before it loads.

// mayExchange reports whether a commit with the column change change can need an exchange.
func (s *Stage) mayExchange(change ddl.ColumnChange) bool {
	live := s.Diff.Live
	if !live.Exists || s.Diff.Effect == schema.Attaches && s.KeepsStoredRows() {
		return false
	}
	return !s.KeepsStoredRows() || !change.IsEmpty() || live.Storage.IsPartitioned() || !s.Diff.SingleWriter || !s.Conn.Server().SupportsReplacePartition() ||
		rewrite.MustClearTokens(s.Diff.Mode, live)
}

// exchangeProbeKey marks, in a server's ProbeCache, that the tables of database can be exchanged.
type exchangeProbeKey struct{ database string }

// probeExchange exchanges two empty tables if isNeeded, once for each server and database.
func (s *Stage) probeExchange(ctx context.Context, isNeeded bool) error {
	cache, key := &s.Conn.Server().ProbeCache, exchangeProbeKey{s.Name.Database}
	if _, isCached := cache.Load(key); isCached || !isNeeded || !s.Replication.SupportsExchange() {
		return nil
	}
	first, second := s.NewProbeTable(), s.NewProbeTable()
	err := s.RunParallel(
		func() error { return s.Exec(ctx, lease.CreateEmptyTable(first, "probe", "", "")) },
		func() error { return s.Exec(ctx, lease.CreateEmptyTable(second, "probe", "", "")) })
	if err != nil {
		return err
	}
	// The two tables are identical, so the exchange may be retried.
	if _, err := s.Do(ctx, transport.Request{SQL: ddl.ExchangeTables(first, second).SQL, Unobserved: true}); err != nil {
		return ExplainExchangeError(err)
	}
	cache.Store(key, nil)
	return nil
}

// ExplainExchangeError adds the cause and a hint if err shows that the server cannot exchange tables.
func ExplainExchangeError(err error) error {
	if code := transport.GetErrorCode(err); code != transport.CodeUnsupportedMethod && code != transport.CodeNotImplemented {
		return err
	}
	return fmt.Errorf("%w: it cannot exchange tables atomically: that needs renameat2, which old kernels, NFS and Docker volumes "+
		"on a Mac lack; the table is unchanged; move the server's data to a local file system: %w", transport.ErrUnsupportedServer, err)
}
