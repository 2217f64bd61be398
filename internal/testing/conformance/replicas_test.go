//go:build replicas

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

func TestRunOnReplicas(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setup    replicaset.Setup
		protocol string
	}{
		"cloud":               {replicaset.Cloud, "native"},
		"replicated_database": {replicaset.ReplicatedDatabase, "http"},
		"replicated_tables":   {replicaset.ReplicatedTables, "native"},
		"sharded_tables":      {replicaset.ShardedTables, "http"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := replicaset.Start(t, c.setup)
			var replicaDSNs []string
			for _, n := range cluster.Nodes {
				replicaDSNs = append(replicaDSNs, e2e.SelectDSN(n.Database, c.protocol))
			}
			args := []string{"-database", cluster.Database, "-replicas", strings.Join(replicaDSNs, ",")}
			if c.setup == replicaset.Cloud { // the servers are those of a Replicated database, so a sample suffices
				args = append(args, "-only", "^(Append|Replace|Merge, several partitions|Stream, commit)$")
			}
			if !c.setup.ReplicatesDDL() {
				args = append(args, "-cluster", cluster.Name)
			}
			printed := runCommand(t.Context(), t, exitOK, append(args, e2e.SelectDSN(cluster.NewBalancer(replicaset.StickyRequests), c.protocol))...)
			requireGoldenReport(t, name, strings.ReplaceAll(printed, `"`+cluster.Name+`"`, "<cluster>"))
			cluster.Sync()
			for _, n := range cluster.Nodes {
				require.Empty(t, n.Run(tablesQuery))
			}
		})
	}
}

func TestRunOnReplicasFailsIfUnsupportedOperationChangesTable(t *testing.T) {
	t.Parallel()
	first := replicaset.Start(t, replicaset.ReplicatedDatabase).Nodes[0]
	proxy := faultproxy.New(t, first.HTTPDSN)
	proxy.RunBefore(resultQuerySubstring, func() { first.Run("INSERT INTO conformance_append_atomic_several_partitions VALUES (2, 2)") })
	printed := runCommand(t.Context(), t, exitFailed, "-database", first.Name, "-only", "Atomic, several", proxy.DSN)
	require.Regexp(t, `FAILED .* has \[1:1 2:2\] .* should have \[1:1\], after the refusal`, printed)
}
