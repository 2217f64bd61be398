//go:build replicas

// Package failover_test tests how the sink chooses, reaches and leaves real replicas.
package failover_test

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(replicaset.Main{M: m}) }

const tableColumns = "(id Int64, n Int64)"

func newTable(name string, mode chsink.Mode) chsink.Table {
	table := chsink.Table{Name: name, Mode: mode, Schema: NewSchema(RequiredField("id", arrow.PrimitiveTypes.Int64), RequiredField("n", arrow.PrimitiveTypes.Int64))}
	switch mode.(type) {
	case chsink.Merge, chsink.Upsert:
		table.PrimaryKey = []string{"id"}
	}
	return table
}

// forEachProtocol runs test for one protocol after the other, so that both can use the same private servers.
func forEachProtocol(t *testing.T, test func(t *testing.T, protocol string)) {
	t.Helper()
	for _, protocol := range Protocols {
		t.Run(protocol, func(t *testing.T) { test(t, protocol) })
	}
}

// expectOnAllNodes checks the rows of table on every node, each row given as id|n.
func expectOnAllNodes(t *testing.T, c *replicaset.Cluster, table string, rows ...string) {
	t.Helper()
	c.Sync()
	for _, n := range c.Nodes {
		require.Equal(t, strings.Join(rows, "\n"), n.Run("SELECT concat(id, '|', n) FROM "+table+" ORDER BY id, n"), "replica %d", n.Replica)
	}
}

func listTables(n *replicaset.Node) []string {
	return strings.Fields(n.Run("SELECT name FROM system.tables WHERE database = currentDatabase() ORDER BY name"))
}

// loadEachMode loads tables in a direct mode, by a rewrite and by a replacement, and checks that no run warns.
func loadEachMode(e *Env, c *replicaset.Cluster) {
	e.Helper()
	for name, mode := range map[string]chsink.Mode{"appended": chsink.Append{}, "merged": chsink.Merge{}, "replaced": chsink.Replace{}} {
		for _, rows := range []string{`[{"id":1,"n":1},{"id":2,"n":1}]`, `[{"id":2,"n":2}]`} {
			require.Empty(e, e.Load(newTable(name, mode), rows).Warnings, name)
		}
	}
	expectOnAllNodes(e.T, c, "appended", "1|1", "2|1", "2|2")
	expectOnAllNodes(e.T, c, "merged", "1|1", "2|2")
	expectOnAllNodes(e.T, c, "replaced", "2|2")
}

// tryLoad loads rows in one run, which has timeout.
func tryLoad(e *Env, timeout time.Duration, table chsink.Table, rows string) error {
	ctx, cancel := context.WithTimeout(e.Context(), timeout)
	defer cancel()
	err := e.Sink.EnsureSchema(ctx, table)
	if err == nil {
		err = e.Sink.Write(ctx, table.Name, e.NewBatch(table.Schema, rows))
	}
	if err == nil {
		_, err = e.Sink.Commit(ctx)
	}
	if err != nil {
		_ = e.Sink.Abort(e.Context()) // a sweep drops what remains
	}
	return err
}

// joinHosts returns a database whose DSNs list the hosts of nodes in order.
func joinHosts(t *testing.T, nodes ...*replicaset.Node) *chtest.Database {
	t.Helper()
	joinDSNs := func(protocol string) string {
		var parsed *url.URL
		var hosts []string
		for _, n := range nodes {
			var err error
			parsed, err = url.Parse(SelectDSN(n.Database, protocol))
			require.NoError(t, err)
			hosts = append(hosts, parsed.Host)
		}
		parsed.Host = strings.Join(hosts, ",")
		return parsed.String()
	}
	joined := *nodes[len(nodes)-1].Database
	joined.NativeDSN, joined.HTTPDSN = joinDSNs("native"), joinDSNs("http")
	return &joined
}
