// Package replicaset provides tests with real ClickHouse replicas: ZooKeeper and copies of the embedded engine, on loopback.
// It needs the build tag replicas, Linux on x86-64, and Debian's package zookeeper.
//
// [Start] creates a database on servers that the test binary shares. A test that kills, pauses or configures a server calls
// [StartPrivate], or [NewServers] to create several databases on the same private servers.
//
// To run the tests on an existing cluster, set CHSINK_CLUSTER to its name in system.clusters, and CHSINK_CLUSTER_DSNS to a native and an
// HTTP DSN for each of its nodes, in the order of system.clusters and separated by spaces. A test is then skipped if it needs private
// servers, control of fetches, or another number of shards.
//
// The embedded engine has no ON CLUSTER, asynchronous inserts, system.zookeeper or TLS, and reports is_local = 0 for every member of a
// Replicated database's own cluster.
package replicaset
