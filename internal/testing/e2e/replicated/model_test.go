//go:build replicas

package replicated_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/e2e/model"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

// modelFaults perform a load while a fault occurs, and return once the fault has ended.
var modelFaults = []struct {
	name   string
	commit func(m *modelTest, load model.Load) (chsink.Result, error)
}{
	{"killed replica", (*modelTest).commitAndKillReplica},
	{"expired session", (*modelTest).commitAndExpireSession},
	{"lag", (*modelTest).commitWithLag},
	{"killed loader", (*modelTest).commitAndKillLoader},
}

// A replica that recovers its database after a lost session can deadlock with an ALTER until that statement times out, by default after five minutes.
var modelConfig = replicaset.Config{Profile: "<database_replicated_initial_query_timeout_sec>15</database_replicated_initial_query_timeout_sec>"}

// Every load meets a fault, and is repeated if it fails. The short run has one round on each set-up, in which the protocols alternate.
// The long run pairs each mode with each fault on each protocol. The test does not call Parallel, so that its subtests start first.
func TestModelUnderFaults(t *testing.T) {
	variants, roundCount := [][]string{Protocols}, 1
	if InLongRun() {
		variants, roundCount = slices.Collect(slices.Chunk(Protocols, 1)), len(modelFaults)
	}
	for i, setup := range replicaset.Setups {
		for j, protocols := range variants {
			t.Run(string(setup)+"/"+strings.Join(protocols, "-"), func(t *testing.T) {
				t.Parallel()
				e := newEnv(t, replicaset.StartPrivate(t, setup, modelConfig), protocols[0])
				newModelTest(e, 100**seed+uint64(i*len(Protocols)+j), cmp.Or(*rounds, roundCount)).run(protocols, i+int(*seed))
			})
		}
	}
}

type modelTest struct {
	env
	job      loaderJob
	random   *rand.Rand
	verifier *model.Verifier
}

func newModelTest(e env, seed uint64, roundCount int) *modelTest {
	m := &modelTest{env: e, random: rand.New(rand.NewPCG(seed, 1)), job: loaderJob{
		Seed: seed, RoundCount: roundCount,
		Options: model.Options{OnePartition: true, Unpartitioned: !e.Setup.ReplicatesDDL(), Masks: seed%2 == 0, ShardByID: true},
	}}
	if !e.Setup.ReplicatesDDL() {
		m.job.Cluster = e.Cluster.Name
	}
	m.verifier = model.NewVerifier(e.Env, m.readAllReplicas)
	return m
}

func (m *modelTest) run(protocols []string, faultOffset int) {
	balancer := m.NewBalancer(replicaset.StickyRequests)
	for i, load := range model.GenerateLoads(m.job.Seed, m.job.RoundCount, m.job.Options) {
		fault := modelFaults[(load.ModeIndex()+i/model.RunsPerRound+faultOffset)%len(modelFaults)]
		m.Protocol = protocols[i%len(protocols)]
		m.job.DSN = SelectDSN(balancer, m.Protocol)
		m.job.Index, m.job.Trigger = i, trigger{WriteCount: m.random.IntN(120), WritesAfterPublish: max(0, m.random.IntN(8)-3)}
		title := fmt.Sprintf("run %d over %s, %s at %+v", i, m.Protocol, fault.name, m.job.Trigger)
		m.verifier.Begin(load, title)
		start := time.Now()
		result, err := fault.commit(m, load)
		m.sweepUntilClean()
		m.Logf("%s, %v: error %v", title, time.Since(start).Round(time.Millisecond), err)
		if err != nil {
			m.verifier.VerifyFailed(err)
			m.verifier.Begin(load, title+", repeated")
			result, err = m.job.commit(m.Context(), load, func() {})
			m.sweepUntilClean()
		}
		m.verifier.VerifyCommitted(result, err)
	}
}

func (m *modelTest) selectNode() *replicaset.Node { return m.Nodes[m.random.IntN(len(m.Nodes))] }

// commitDuring runs fault concurrently with the rest of the load, from the job's trigger.
func (m *modelTest) commitDuring(load model.Load, fault func()) (chsink.Result, error) {
	var faulting sync.WaitGroup
	start := sync.OnceFunc(func() { faulting.Go(fault) })
	result, err := m.job.commit(m.Context(), load, start)
	start()
	faulting.Wait()
	return result, err
}

func (m *modelTest) commitAndKillReplica(load model.Load) (chsink.Result, error) {
	victim, downtime := m.selectNode(), time.Duration(m.random.IntN(1000))*time.Millisecond
	table := load.GetTable()
	isNew := victim.Run("EXISTS TABLE "+table.Name) == "0"
	result, err := m.commitDuring(load, func() {
		victim.Kill()
		time.Sleep(downtime / 2) // the replica is still active in ZooKeeper
		victim.ExpireSession()
		time.Sleep(downtime / 2)
		victim.Restart()
	})
	if isNew && !m.Setup.ReplicatesDDL() { // a replica that is down during the creation gets the table from the next declaration
		sink := m.withDSN(m.DSN).Sink
		require.NoError(m, sink.EnsureSchema(m.Context(), table))
		require.NoError(m, sink.Abort(m.Context()))
	}
	return result, err
}

func (m *modelTest) commitAndExpireSession(load model.Load) (chsink.Result, error) {
	return m.commitDuring(load, m.selectNode().ExpireSession)
}

// commitWithLag holds back the fetches of the load's first statements, and of a direct load on a random replica just before.
func (m *modelTest) commitWithLag(load model.Load) (chsink.Result, error) {
	m.HoldFetches()
	if load.Prelude != nil {
		job := m.job
		job.DSN = SelectDSN(m.selectNode().Database, m.Protocol)
		_, err := job.commit(m.Context(), *load.Prelude, func() {})
		require.NoError(m, err)
		m.verifier.Apply(*load.Prelude)
	}
	var releasing sync.WaitGroup
	releasing.Go(func() { time.Sleep(lagDuration); m.ReleaseFetches() })
	result, err := m.job.commit(m.Context(), load, func() {})
	releasing.Wait()
	require.NoError(m, err, "lag must not fail a run")
	return result, nil
}

func (m *modelTest) commitAndKillLoader(model.Load) (chsink.Result, error) {
	job, err := json.Marshal(m.job)
	require.NoError(m, err)
	loader := exec.CommandContext(m.Context(), os.Args[0])
	loader.Env = append(os.Environ(), loaderVariable+"="+string(job))
	output, err := loader.CombinedOutput()
	require.EqualError(m, err, "signal: killed", "%s", output)
	return chsink.Result{}, fmt.Errorf("%w: the loader was killed", chsink.ErrOutcomeUnknown)
}

// sweepUntilClean returns when no replica has a temporary table or a statement of the sink, and all replicas are synced.
func (m *modelTest) sweepUntilClean() {
	const runningQuery = "SELECT query FROM system.processes WHERE startsWith(query_id, 'chsink-')"
	var sweepErr error
	for deadline := time.Now().Add(WaitTimeout); ; time.Sleep(500 * time.Millisecond) {
		var remaining string
		for _, n := range m.Nodes {
			remaining += n.Run(runningQuery + " UNION ALL " + tempTablesQuery)
		}
		m.Sync()
		if remaining == "" {
			return
		}
		require.True(m, time.Now().Before(deadline), "after %v the replicas still have %s; the last sweep returned %v", WaitTimeout, remaining, sweepErr)
		_, sweepErr = m.Sink.Sweep(m.Context())
	}
}

// readAllReplicas is a model.Reader that requires equal results from the replicas of a shard.
func (m *modelTest) readAllReplicas(table, query string) (linesByShard [][]string) {
	table = m.localTableName(table)
	for _, n := range m.Nodes {
		var lines []string
		if n.Run("EXISTS TABLE "+table) == "1" {
			lines = slices.Sorted(strings.FieldsSeq(n.Run(fmt.Sprintf(query, table))))
		}
		if n.Replica == 0 {
			linesByShard = append(linesByShard, lines)
		}
		require.Equal(m, linesByShard[n.Shard], lines, "the replicas of shard %d differ in %s", n.Shard, table)
	}
	return linesByShard
}
