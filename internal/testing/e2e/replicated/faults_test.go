//go:build replicas

package replicated_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/testing/replicaset"
)

// scenario writes v = 2 into a table that has v = 1 for the ids 0, 1, 10 and 11.
type scenario struct {
	name          string
	table         chsink.Table
	ids           []int
	expectedSum   string // the sum of v
	needsExchange bool   // an Atomic database does not support the scenario
	streamed      bool
}

const initialSum = "4"

var scenarios = []scenario{
	{name: "append", table: newPartitionedTable(nil), ids: []int{2, 3, 12}, expectedSum: "10"},
	{name: "atomic", table: newPartitionedTable(chsink.Append{Atomic: true}), ids: []int{2, 3}, expectedSum: "8"},
	{name: "replace", table: newTable(chsink.Replace{}), ids: []int{2, 3, 4}, expectedSum: "6"},
	{name: "merge-one", table: newPartitionedTable(chsink.Merge{}), ids: []int{0, 1, 2}, expectedSum: "8"},
	{name: "merge-several", table: newPartitionedTable(chsink.Merge{}), ids: []int{0, 11}, expectedSum: "6", needsExchange: true},
	{name: "merge-per-partition", table: newPerPartitionTable(chsink.Merge{}), ids: []int{0, 11}, expectedSum: "6"},
	{name: "atomic-per-partition", table: newPerPartitionTable(chsink.Append{Atomic: true}), ids: []int{2, 12}, expectedSum: "8"},
	{name: "replace-per-partition", table: newPerPartitionTable(chsink.Replace{}), ids: []int{2, 3, 22}, expectedSum: "6"},
	{name: "stream-append", table: newPartitionedTable(nil), ids: []int{2, 12}, expectedSum: "8", needsExchange: true, streamed: true},
	{name: "stream-merge", table: newPartitionedTable(chsink.Merge{}), ids: []int{0, 2}, expectedSum: "7", needsExchange: true, streamed: true},
}

type trial struct {
	step          int
	fault         faultproxy.Fault
	outage        bool // retries are disabled, and all later steps are dropped until the call returns
	repeatsCommit bool // Commit is then called again; otherwise the run is aborted, or the stream is reopened
}

var publishPattern = regexp.MustCompile(`^(ALTER TABLE|INSERT INTO) \S+\Wt(_local)?\W (ATTACH|REPLACE|\()|(TO TABLE|AND) \S+\Wt\W$`)

// generateTrials returns one fault for each step, and all faults for each publishing step. Without -soak it samples one trial of each
// kind.
func generateTrials(steps []faultproxy.Step, random *rand.Rand) []trial {
	var critical, others []trial
	for i, step := range steps {
		faults := []faultproxy.Fault{faultproxy.Drop, faultproxy.LoseReply, faultproxy.Abandon}
		if !publishPattern.MatchString(step.SQL) {
			others = append(others, trial{i, faults[random.IntN(len(faults))], random.IntN(2) == 0, random.IntN(2) == 0})
			continue
		}
		for _, fault := range faults {
			critical = append(critical, trial{i, fault, false, false}, trial{i, fault, true, false}, trial{i, fault, true, true})
		}
	}
	if *soak {
		return append(critical, others...)
	}
	return []trial{critical[random.IntN(len(critical))], others[random.IntN(len(others))]}
}

func TestCommitFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	for i, s := range scenarios {
		for j, setup := range everySetup {
			selector := i + j + int(*seed)
			if s.needsExchange && !setup.ReplicatesDDL() || s.table.AllowPerPartitionCommit && setup.ReplicatesDDL() || !*soak && selector%len(everySetup) > 0 {
				continue
			}
			protocol := Protocols[(i/2+j+int(*seed))%len(Protocols)]
			t.Run(s.name+"/"+string(setup)+"/"+protocol, func(t *testing.T) {
				t.Parallel()
				steps := s.runTrial(newEnv(t, replicaset.Start(t, setup), protocol), trial{step: -1})
				trials := generateTrials(steps, rand.New(rand.NewPCG(*seed, uint64(selector))))
				for _, current := range trials {
					t.Run(fmt.Sprintf("%d-%v-%t-%t", current.step, current.fault, current.outage, current.repeatsCommit), func(t *testing.T) {
						s.runTrial(newEnv(t, replicaset.Start(t, setup), protocol), current)
					})
				}
				t.Logf("%d steps, %d trials", len(steps), len(trials))
			})
		}
	}
}

// runTrial loads the scenario through a proxy that injects the trial's fault, checks every replica, and returns the run's steps.
func (s scenario) runTrial(e env, t trial) []faultproxy.Step {
	initial := s.table
	initial.Mode = nil
	e.onReplica(1).Load(initial, formatRows(1, 0, 1, 10, 11))
	e.Sync()
	upstream, opts := e.DSN, []chsink.Option{chsink.WithLease(time.Hour)}
	if !e.Setup.ReplicatesDDL() { // the sink connects to the other replicas directly
		upstream = SelectDSN(e.Nodes[0].Database, e.Protocol)
	}
	if t.outage {
		opts = append(opts, chsink.WithRetry(0, 0))
	}
	proxy := faultproxy.New(e, upstream)
	proxied := e.withDSN(proxy.DSN, opts...)
	first := len(proxy.FindSteps(""))
	proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
		if step.Index == first+t.step {
			e.Logf("%v: %.200q", t.fault, step.SQL)
			return t.fault
		}
		return map[bool]faultproxy.Fault{true: faultproxy.Drop}[t.outage && step.Index > first+t.step]
	})
	commit, err := s.loadRows(proxied)
	steps := proxy.FindSteps("")[first:]
	proxy.ClearRules()
	for attempts := 0; commit != nil && err != nil && t.repeatsCommit && attempts < 20; attempts++ { // an abandoned statement may still run
		if err = commit(); err != nil && !errors.Is(err, chsink.ErrOutcomeUnknown) {
			break
		}
	}
	if !t.outage {
		require.NoError(e, err)
	}
	_ = proxied.Sink.Close()
	e.WaitUntil("the end of the abandoned statement", func() bool { return proxy.AbandonedCount() == 0 })
	s.checkOutcome(e, err)
	return steps
}

// loadRows writes and commits. The returned commit repeats the Commit, and is nil if an earlier call failed.
func (s scenario) loadRows(e env) (commit func() error, err error) {
	ctx, batch := e.Context(), e.NewBatch(itemSchema, formatRows(2, s.ids...))
	if s.streamed {
		stream, err := e.Sink.Stream(ctx, "s", s.table)
		if err == nil {
			err = stream.Write(ctx, "t", batch)
		}
		if err != nil {
			return nil, err
		}
		commit = func() error { _, err := stream.Commit(ctx, "1"); return err }
		return commit, commit()
	}
	if err = e.Sink.EnsureSchema(ctx, s.table); err == nil {
		err = e.Sink.Write(ctx, "t", batch)
	}
	if err != nil {
		return nil, err
	}
	commit = func() error { _, err := e.Sink.Commit(ctx); return err }
	return commit, commit()
}

func (s scenario) checkOutcome(e env, err error) {
	const sum = "SELECT sum(v) FROM t"
	allowed := []string{s.expectedSum}
	if errors.Is(err, chsink.ErrOutcomeUnknown) {
		allowed = append(allowed, initialSum)
	} else if err != nil {
		allowed = []string{initialSum}
	}
	if s.streamed {
		stream, openErr := e.Sink.Stream(e.Context(), "s", s.table)
		require.NoError(e, openErr)
		require.Contains(e, allowed, map[string]string{"": initialSum, "1": s.expectedSum}[stream.Position()], err)
		allowed = []string{map[string]string{"": initialSum, "1": s.expectedSum}[stream.Position()]}
	} else if s.table.AllowPerPartitionCommit {
		e.expireRuns()
		_, sweepErr := e.Sink.Sweep(e.Context())
		require.NoError(e, sweepErr)
	} else if e.countShards() == 1 && s.table.Mode != nil {
		for _, r := range e.Nodes {
			require.Contains(e, []string{initialSum, s.expectedSum}, r.Run(sum), "a replica shows a partial commit")
		}
	}
	e.Sync()
	actual := e.Nodes[0].Run(sum)
	if partial := e.countShards() > 1 && errors.Is(err, chsink.ErrOutcomeUnknown); !partial {
		require.Contains(e, allowed, actual, err)
	}
	e.expectOnAllReplicas(sum, actual)
}
