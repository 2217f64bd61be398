//go:build replicas

package replicaset

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chsink/chsink/internal/chdb"
)

// Config configures private servers. The zero value is usable.
type Config struct {
	Shards   int // default 1, or 2 in StartPrivate with a sharded set-up
	Replicas int // for each shard; default 2
	// SessionTimeout is the time after which ZooKeeper expires a silent node's session, and a node gives up on a silent ZooKeeper.
	// The default is 30 seconds, which a loaded machine does not reach by accident. [Node.ExpireSession] does not wait for it.
	SessionTimeout time.Duration
	// Password is that of the user default. The clusters in remote_servers have it, and a Replicated database's own cluster does not.
	Password string
	// Grants defines further users for [Cluster.AsUser], by name. A grant is the text after GRANT, in which {database} stands for
	// every test's database: "SELECT, INSERT ON {database}.*".
	Grants        map[string][]string
	XML           string // extra elements inside <clickhouse>; they override the package's elements of the same name
	Users         string // extra elements inside <users>
	Profile       string // extra elements inside the default profile
	TableSettings string // extra elements inside <replicated_merge_tree>
	RemoteServers string // extra elements inside <remote_servers>, in which {port0}, {port1}, … are the nodes' native ports
	// DatabaseSettings is the SETTINGS clause of a Replicated database without the keyword, such as "logs_to_keep = 60".
	DatabaseSettings string
}

func (c Config) withDefaults() Config {
	c.Shards, c.Replicas, c.SessionTimeout = cmp.Or(c.Shards, 1), cmp.Or(c.Replicas, 2), cmp.Or(c.SessionTimeout, 30*time.Second)
	return c
}

// The clusters in remote_servers.
const (
	firstShardCluster = "first_shard"
	allShardsCluster  = "all_shards"
)

// serverSettings replaces the embedded engine's defaults for pools and old parts with values that a server could have.
// The short retry periods make a replica recover promptly from a held fetch, or from a start without ZooKeeper.
// A kill during a fetch leaves one unexpected part. In a tiny table it exceeds the default ratio, and the table would stay read-only.
const serverSettings = `
<logger><console>1</console></logger>
<background_schedule_pool_size>32</background_schedule_pool_size>
<background_fetches_pool_size>16</background_fetches_pool_size>
<background_common_pool_size>8</background_common_pool_size>
<merge_tree><old_parts_lifetime>480</old_parts_lifetime></merge_tree>
<replicated_merge_tree>%s
	<old_parts_lifetime>480</old_parts_lifetime>
	<replicated_max_ratio_of_wrong_parts>1</replicated_max_ratio_of_wrong_parts>
	<initialization_retry_period>1</initialization_retry_period>
	<max_postpone_time_for_failed_replicated_fetches_ms>200</max_postpone_time_for_failed_replicated_fetches_ms>
	<max_postpone_time_for_failed_replicated_tasks_ms>200</max_postpone_time_for_failed_replicated_tasks_ms>
</replicated_merge_tree>`

// buildEngineConfig returns the configuration of s, which is one of all.
func (c Config) buildEngineConfig(s *server, all []*server, keeperPort, loginPort int) chdb.Config {
	password := formatElement("password", html.EscapeString(c.Password))
	var shards []string
	for replicas := range slices.Chunk(all, c.Replicas) {
		shard := "<shard><internal_replication>true</internal_replication>"
		for _, replica := range replicas {
			shard += fmt.Sprintf("<replica><host>%s</host><port>%d</port>%s</replica>", loopback, replica.nativePort, password)
		}
		shards = append(shards, shard+"</shard>")
	}
	clusters := c.RemoteServers + formatElement(firstShardCluster, shards[0]) + formatElement(allShardsCluster, strings.Join(shards, ""))
	for i, other := range all {
		clusters = strings.ReplaceAll(clusters, fmt.Sprintf("{port%d}", i), strconv.Itoa(other.nativePort))
	}
	timeout := c.SessionTimeout.Milliseconds()
	return chdb.Config{
		XML: c.XML + fmt.Sprintf(serverSettings, c.TableSettings) + formatLoginServer(loginPort) + formatElement("remote_servers", clusters) +
			formatElement("listen_host", loopback) + formatElement("listen_host", fetchHost) +
			formatElement("tcp_port", s.nativePort) + formatElement("http_port", s.httpPort) +
			formatElement("macros", formatElement("shard", fmt.Sprint("s", s.shard))+formatElement("replica", fmt.Sprint("r", s.replica))) +
			formatElement("zookeeper", formatElement("node", formatElement("host", loopback)+formatElement("port", keeperPort))+
				formatElement("session_timeout_ms", timeout)+formatElement("operation_timeout_ms", timeout)),
		Users:    c.formatUsers(),
		Profile:  c.Profile + chdb.NoFsyncProfile,
		TimeZone: "UTC",
	}
}

func formatElement(name string, content any) string {
	return fmt.Sprintf("<%s>%v</%[1]s>", name, content)
}
