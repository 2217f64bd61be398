//go:build replicas

package replicaset

// What this file imitates comes from the manual of ClickHouse Cloud. It has not been compared with the service, whose engines are closed.

import (
	"regexp"
	"strings"

	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// cloudViews are the system tables as Cloud shows them. {database} stands for the test's database.
var cloudViews = map[string]string{
	"settings":  "SELECT * REPLACE (if(name = 'cloud_mode', '1', value) AS value) FROM system.settings",
	"databases": "SELECT * REPLACE ('Shared' AS engine, 'Shared' AS engine_full) FROM system.databases WHERE name = '{database}'",
	// A Shared database keeps no files, and so has no modification times.
	"tables": "SELECT name AS table, * REPLACE (replaceRegexpOne(engine, '^Replicated', 'Shared') AS engine, " +
		"replaceRegexpOne(engine_full, '^Replicated', 'Shared') AS engine_full, " +
		"replaceOne(create_table_query, 'ENGINE = Replicated', 'ENGINE = Shared') AS create_table_query, " +
		"toDateTime(0) AS metadata_modification_time) FROM system.tables WHERE database = '{database}'",
	"parts":             "SELECT * REPLACE (replaceRegexpOne(engine, '^Replicated', 'Shared') AS engine) FROM system.parts WHERE database = '{database}'",
	"replication_queue": "SELECT * FROM system.replication_queue WHERE 0",
	"clusters": "SELECT * REPLACE (arrayJoin(['default', 'all_groups.default']) AS cluster) " +
		"FROM (SELECT * FROM system.clusters WHERE cluster = '{database}')",
}

var (
	systemTablePattern  = regexp.MustCompile(`\bFROM system\.\w+`)
	cloudClusterPattern = regexp.MustCompile(`\bclusterAllReplicas\('(all_groups\.)?default'`)
	cloudEnginePattern  = regexp.MustCompile(`\bENGINE = (?:Shared|Replicated)?(\w*MergeTree)`)
)

// imitateCloud replaces the node's DSNs by those of two proxies.
func (n *Node) imitateCloud() {
	startProxy := func(dsn string) string {
		proxy := faultproxy.New(n.cluster.t, dsn)
		proxy.SetRewriter(n.cluster.translateCloudSQL)
		proxy.AddRule(n.syncSequentialRead)
		return proxy.DSN
	}
	n.Database = &chtest.Database{Name: n.Name, NativeDSN: startProxy(n.NativeDSN), HTTPDSN: startProxy(n.HTTPDSN)}
}

// translateCloudSQL returns the statement that has the effect on a Replicated database which sql has in Cloud.
func (c *Cluster) translateCloudSQL(sql string) string {
	if strings.HasPrefix(sql, "CREATE ") { // every MergeTree is shared
		return cloudEnginePattern.ReplaceAllString(sql, "ENGINE = Replicated$1")
	}
	sql = cloudClusterPattern.ReplaceAllString(sql, "clusterAllReplicas('"+c.Name+"'")
	return systemTablePattern.ReplaceAllStringFunc(sql, func(from string) string {
		if view, ok := cloudViews[strings.TrimPrefix(from, "FROM system.")]; ok {
			return "FROM (" + strings.ReplaceAll(view, "{database}", c.Database) + ")"
		}
		return from
	})
}

// syncSequentialRead gives select_sequential_consistency its effect in Cloud, where the read sees what any replica has stored.
// A view may read any of the user's tables, so those are always synced.
func (n *Node) syncSequentialRead(step faultproxy.Step) faultproxy.Fault {
	if !step.IsSequential {
		return faultproxy.None
	}
	tables, err := n.listReplicatedTables()
	if err != nil {
		return faultproxy.Drop
	}
	for _, table := range tables {
		if !strings.HasPrefix(table.Name, "__chsink_") || strings.Contains(step.SQL, table.Name) {
			_, _ = n.queryAsAdmin("SYSTEM SYNC REPLICA " + table.SQL() + " LIGHTWEIGHT") // the table may be dropped concurrently
		}
	}
	return faultproxy.None
}
