package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// Results are read without the sink's sync code, because that code is under test.

// tableContents is the expected state of a table.
type tableContents struct {
	exists  bool
	columns []string // expressions
	final   bool
	rows    string // such as "1:10 2:20", in any order
}

// syncDDL waits until h has applied the DDL of the other hosts.
func (d *database) syncDDL(ctx context.Context, h *host) (err error) {
	if d.reportedEngine == "Replicated" {
		err = h.Exec(ctx, ddl.SyncDatabase(d.databaseName))
	} else if d.isCloud() { // Cloud has no sync statement
		err = retryUntilSuccess(ctx, func() error { return d.compareDefinitions(ctx, h) })
	}
	return h.wrapError("sync the database", err)
}

func (d *database) compareDefinitions(ctx context.Context, h *host) error {
	versions, err := h.Do(ctx, transport.NewQuery(transport.SystemQuery|transport.AllReplicas, "SELECT DISTINCT * FROM clusterAllReplicas('default', view("+
		"SELECT toString(sum(cityHash64(name, toString(uuid)))) AS tables FROM system.tables WHERE database = "+sqltext.QuoteLiteral(d.databaseName)+"))"))
	switch {
	case transport.GetErrorCode(err) == transport.CodeAccessDenied: // rely on each DDL statement's wait for the replicas
		return nil
	case err != nil:
		return backoff.Permanent(err)
	case len(versions) > 1:
		return fmt.Errorf("the replicas have %d different sets of tables", len(versions))
	}
	return nil
}

func retryUntilSuccess(ctx context.Context, attempt func() error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 20*time.Millisecond, time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, attempt() }, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(time.Minute))
	return err
}

// syncTables syncs every host before any host is read, because a Distributed table reads other hosts.
func (d *database) syncTables(ctx context.Context, tables []string) error {
	for _, h := range d.all {
		if err := d.syncDDL(ctx, h); err != nil {
			return err
		}
		for _, name := range tables {
			if !d.replicatesDDL() && d.cluster == "" && len(d.all) == 1 {
				break
			}
			err := h.Exec(ctx, ddl.SyncReplica(d.formatLocalTableName(name), ""))
			if code := transport.GetErrorCode(err); code != transport.CodeBadArguments && code != transport.CodeUnknownTable && err != nil { // these codes mean a non-replicated or missing table
				return h.wrapError("sync "+name, err)
			}
		}
	}
	return nil
}

func (d *database) compareTable(ctx context.Context, h *host, name string, expected tableContents) error {
	if !expected.exists {
		tables, err := d.listTables(ctx, h)
		if slices.Contains(tables, name) || slices.Contains(tables, d.formatLocalTableName(name).Name) {
			return fmt.Errorf("%s was created on %s", name, h.Conn.Addr())
		}
		return err
	}
	sql := "SELECT " + sqltext.JoinFunc(expected.columns, func(column string) string { return "ifNull(toString(" + column + "), 'null')" }) + " FROM " + d.qualifyTable(name).SQL()
	if expected.final {
		sql += " FINAL"
	}
	found, err := h.Do(ctx, transport.NewQuery(transport.TableScan, sql))
	if err != nil {
		return h.wrapError("read "+name, err)
	}
	var rows []string
	for _, cells := range found {
		rows = append(rows, strings.Join(cells, ":"))
	}
	slices.Sort(rows)
	if expectedRows := slices.Sorted(strings.FieldsSeq(expected.rows)); !slices.Equal(rows, expectedRows) {
		return fmt.Errorf("%s has %v on %s, and should have %v", name, rows, h.Conn.Addr(), expectedRows)
	}
	return nil
}
