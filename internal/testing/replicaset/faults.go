//go:build replicas

package replicaset

// The faults in this file affect every database of a server, so they need private servers.

import (
	"sync/atomic"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (c *Cluster) requirePrivate() {
	c.t.Helper()
	require.True(c.t, c.servers.isPrivate, "this fault needs the servers of StartPrivate or NewServers")
}

// Kill sends SIGKILL to the node, and waits for it to exit. The node stays active in ZooKeeper until its session expires.
func (n *Node) Kill() {
	n.cluster.requirePrivate()
	require.NoError(n.cluster.t, n.server.kill())
}

// Restart kills the node if it is running, expires its session, and starts it on the same ports with the same data.
// The node's tables may be read-only until Sync returns.
func (n *Node) Restart() {
	n.Kill()
	n.ExpireSession()
	require.NoError(n.cluster.t, n.server.start())
}

// Pause sends SIGSTOP to the node. It still accepts connections and is active in ZooKeeper until its session expires, but never answers.
func (n *Node) Pause() {
	n.cluster.requirePrivate()
	require.NoError(n.cluster.t, n.server.sendSignal(syscall.SIGSTOP))
}

// Resume ends Pause.
func (n *Node) Resume() {
	n.cluster.requirePrivate()
	require.NoError(n.cluster.t, n.server.sendSignal(syscall.SIGCONT))
}

// ExpireSession ends the node's ZooKeeper session immediately, also after Kill or Pause. A running node then opens a new session.
// ZooKeeper must not be paused.
func (n *Node) ExpireSession() {
	n.cluster.requirePrivate()
	n.server.keeperLink.endSessions()
}

// DisconnectZooKeeper expires the node's session, and rejects new sessions until ReconnectZooKeeper.
// Meanwhile the node answers queries, its replicated tables are read-only, and it applies no DDL of other replicas.
func (n *Node) DisconnectZooKeeper() {
	n.cluster.requirePrivate()
	n.server.keeperLink.setBlocked(true)
	n.ExpireSession()
}

// ReconnectZooKeeper ends DisconnectZooKeeper.
func (n *Node) ReconnectZooKeeper() { n.server.keeperLink.setBlocked(false) }

// RequestFault is the failure injected into a node's request to ZooKeeper.
type RequestFault int

// The faults. All except ForwardRequest also expire the node's session.
const (
	ForwardRequest RequestFault = iota
	LoseRequest                 // ZooKeeper receives nothing
	LoseReply                   // ZooKeeper applies the request
)

// InterceptZooKeeperRequest calls handle for the node's next request to ZooKeeper that contains text, such as a part of a replication
// log entry. While handle runs, the node's later requests wait. The test fails if no request matches.
func (n *Node) InterceptZooKeeperRequest(text string, handle func() RequestFault) {
	n.cluster.requirePrivate()
	var matched atomic.Bool
	n.cluster.t.Cleanup(func() { assert.True(n.cluster.t, matched.Load(), "no request to ZooKeeper contained %q", text) })
	n.server.keeperLink.addInterceptor(interceptor{text, func() RequestFault { matched.Store(true); return handle() }})
}

// HoldDDL stops the node from applying the DDL of other replicas in any Replicated database, until ReleaseDDL. The node stays active.
func (n *Node) HoldDDL() { n.switchDDLFailPoint("ENABLE") }

// ReleaseDDL ends HoldDDL.
func (n *Node) ReleaseDDL() { n.switchDDLFailPoint("DISABLE") }

func (n *Node) switchDDLFailPoint(action string) {
	n.cluster.requirePrivate()
	_, err := n.queryAsAdmin("SYSTEM " + action + " FAILPOINT database_replicated_stop_entry_execution")
	require.NoError(n.cluster.t, err)
}

// PauseZooKeeper sends SIGSTOP to ZooKeeper. Every node loses its session if the pause exceeds Config.SessionTimeout.
func (c *Cluster) PauseZooKeeper() {
	c.requirePrivate()
	require.NoError(c.t, syscall.Kill(c.servers.zooKeeper.PID(), syscall.SIGSTOP))
}

// ResumeZooKeeper ends PauseZooKeeper.
func (c *Cluster) ResumeZooKeeper() {
	c.requirePrivate()
	require.NoError(c.t, syscall.Kill(c.servers.zooKeeper.PID(), syscall.SIGCONT))
}
