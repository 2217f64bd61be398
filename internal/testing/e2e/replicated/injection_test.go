//go:build replicas

package replicated_test

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

// The texts that identify an entry of a table's replication log in a request to ZooKeeper.
const (
	replaceEntry = "\nREPLACE_RANGE\n" // of REPLACE, ATTACH and MOVE PARTITION
	dropEntry    = "\ndrop\n"
	insertEntry  = "\nget\n"
)

// shortTokenTTL configures servers on which a deduplication token expires after a second.
var shortTokenTTL = replicaset.Config{TableSettings: "<replicated_deduplication_window_seconds>1</replicated_deduplication_window_seconds>"}

// stopReplica kills a replica, and expires its session so that nothing waits for it.
func (e env) stopReplica(replica int) {
	e.Nodes[replica].Kill()
	e.Nodes[replica].ExpireSession()
}

// runWithLaggingDDL runs statements on the first replica. The second replica applies them after lagDuration.
func (e env) runWithLaggingDDL(statements ...string) {
	e.Nodes[1].HoldDDL()
	for _, sql := range statements {
		e.Nodes[0].Run(sql + " SETTINGS distributed_ddl_task_timeout = 0")
	}
	e.runAfterLag(e.Nodes[1].ReleaseDDL)
}

// stopQueueBriefly makes a replica apply no change to the rows or columns of table for lagDuration.
func (e env) stopQueueBriefly(replica int, table string) {
	name := e.Database + "." + table
	e.Nodes[replica].Run("SYSTEM STOP REPLICATION QUEUES " + name)
	e.runAfterLag(func() { e.Nodes[replica].Run("SYSTEM START REPLICATION QUEUES " + name) })
}

func (e env) runAfterLag(action func()) {
	done := make(chan struct{})
	time.AfterFunc(lagDuration, func() { defer close(done); action() })
	e.Cleanup(func() { <-done })
}

// crashableEnv has a sink on the first replica, whose requests are all dropped once crashed is set.
type crashableEnv struct {
	env
	proxy   *faultproxy.Proxy
	crashed *atomic.Bool
}

func (e env) openCrashableSink() crashableEnv {
	c := crashableEnv{crashed: new(atomic.Bool)}
	c.env, c.proxy = e.onProxiedReplica(0, chsink.WithLease(crashLease), chsink.WithRetry(0, 0))
	c.proxy.AddRule(func(faultproxy.Step) faultproxy.Fault {
		return map[bool]faultproxy.Fault{true: faultproxy.Drop}[c.crashed.Load()]
	})
	return c
}

const crashLease = 3 * time.Second

// crashAt injects fault into the next statement that contains text, and drops all later requests.
func (c crashableEnv) crashAt(text string, fault faultproxy.Fault) {
	c.proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
		if strings.Contains(step.SQL, text) && !c.crashed.Swap(true) {
			return fault
		}
		return faultproxy.None
	})
}

// failInZooKeeper injects fault into the request that logs entry, during the next statement through proxy that contains text.
// The statement must run on the first replica. onFailure is called before the statement fails.
//
// A replica that applies a logged entry without the source's parts can declare them lost, before the first replica has recovered.
// So the second replica fetches the source first or, where it has no such table, applies nothing to t until resumeStandby.
func (e env) failInZooKeeper(proxy *faultproxy.Proxy, text, entry string, fault replicaset.RequestFault, onFailure func()) {
	proxy.RunBefore(text, func() {
		if e.Setup.ReplicatesDDL() {
			e.Nodes[1].Sync()
		} else {
			e.Nodes[1].Run("SYSTEM STOP REPLICATION QUEUES " + e.Database + ".t")
		}
		e.Nodes[0].InterceptZooKeeperRequest(entry, func() replicaset.RequestFault { onFailure(); return fault })
	})
}

// resumeStandby ends the effect of failInZooKeeper on the second replica.
func (e env) resumeStandby() {
	e.Nodes[0].Sync()
	e.Nodes[1].Run("SYSTEM START REPLICATION QUEUES " + e.Database + ".t")
}

// crashInZooKeeper is failInZooKeeper, and drops all later requests.
func (c crashableEnv) crashInZooKeeper(text, entry string, fault replicaset.RequestFault) {
	c.failInZooKeeper(c.proxy, text, entry, fault, func() { c.crashed.Store(true) })
}
