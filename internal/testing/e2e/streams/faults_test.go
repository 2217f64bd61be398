package streams_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/transport"
)

// scenario is a stream that has committed the position "0", with v = 1 for the ids 0 to 3, and now commits "1".
type scenario struct {
	name         string
	tables       []chsink.Table
	ids          []int // the ids that are written with v = 2
	truncates    bool
	hasView      bool   // the first table has a view
	expectedSums string // the sum of v in each table, and in the view's target
}

var scenarios = []scenario{
	{name: "move", tables: []chsink.Table{newTable("a", nil)}, ids: []int{2, 3, 4}, expectedSums: "10"},
	{name: "attach", tables: []chsink.Table{withPartitions(newTable("a", nil))}, ids: []int{1, 2, 3, 4, 5, 6}, expectedSums: "16"},
	{name: "upsert", tables: []chsink.Table{withPartitions(newTable("a", chsink.Upsert{}))}, ids: []int{1, 2, 3, 4, 5, 6}, expectedSums: "13"},
	{name: "view", tables: []chsink.Table{newTable("a", nil)}, ids: []int{2, 3, 4}, hasView: true, expectedSums: "10 6"},
	{name: "truncate", tables: []chsink.Table{newTable("a", nil)}, ids: []int{2, 3, 4}, truncates: true, expectedSums: "6"},
	{name: "truncate-view", tables: []chsink.Table{bypassViews(newTable("a", nil))}, ids: []int{2, 3, 4}, truncates: true, hasView: true, expectedSums: "6 6"},
	{name: "merge-and-append", tables: []chsink.Table{newTable("a", chsink.Merge{}), newTable("b", nil)}, ids: []int{1, 2, 3, 4}, expectedSums: "9 12"},
	{name: "delete-insert", tables: []chsink.Table{withPartitions(newTable("a", chsink.DeleteInsert{}))}, ids: []int{0, 1, 2, 3, 3}, expectedSums: "10"},
	{name: "snapshot", tables: []chsink.Table{newTable("a", chsink.Snapshot{})}, ids: []int{1, 2, 3, 4}, expectedSums: "12"},
}

// deployment is where a trial runs. On two shards, the proxy is in front of the shard that the sink connects to.
type deployment struct {
	name       string
	entryShard int // one-based; 0 for a single server
}

var deployments = []deployment{{"one-server", 0}, {"first-shard", 1}, {"second-shard", 2}}

var failedInsertPattern = regexp.MustCompile(`: insert \d+ rows`)

// failureMode is what follows the injected fault.
type failureMode string

const (
	retried  failureMode = "retried"  // one step fails, and retries are enabled
	repeated failureMode = "repeated" // retries are disabled; all later steps fail until the call returns, and the call is repeated
	crashed  failureMode = "crashed"  // all later steps are dropped
)

type trial struct {
	step          int // index among the call's steps
	fault         faultproxy.Fault
	mode          failureMode
	deliveryDelay int // a held step is delivered after this many steps of the next process, or at the end
}

// generateTrials returns one fault for each step, and all faults for each step that records or publishes. Without -soak it samples one
// trial of each kind.
func generateTrials(steps []faultproxy.Step, random *mathrand.Rand) []trial {
	var critical, others []trial
	for i, step := range steps {
		faults := []faultproxy.Fault{faultproxy.Drop, faultproxy.LoseReply, faultproxy.Abandon, faultproxy.Hold}
		group := &critical
		if !publishPattern.MatchString(step.SQL) && !recordPattern.MatchString(step.SQL) && !endPattern.MatchString(step.SQL) {
			index := random.IntN(len(faults))
			faults, group = faults[index:index+1], &others
		}
		for _, fault := range faults {
			*group = append(*group, trial{i, fault, []failureMode{retried, repeated, crashed, crashed}[random.IntN(4)], random.IntN(30)})
		}
	}
	if *soak {
		return append(critical, others...)
	}
	if len(critical) == 0 { // the proxied shard had already published
		critical = others
	}
	return []trial{critical[random.IntN(len(critical))], others[random.IntN(len(others))]}
}

// fixture is a scenario in a private database.
type fixture struct {
	scenario
	*Env
	shards      []*Env
	opts        []chsink.Option
	initialSums string
}

func newFixture(t *testing.T, s scenario, target deployment, protocol string) *fixture {
	b := &fixture{scenario: s, opts: []chsink.Option{chsink.WithLease(time.Hour)}}
	local := "a"
	if target.entryShard == 0 {
		b.shards = []*Env{NewEnv(t, chtest.Start(t), protocol)}
	} else {
		b.shards, b.opts, local = newShardEnvs(t, protocol), append(b.opts, chsink.WithCluster("chtest")), "a_local"
	}
	b.Env = b.shards[max(target.entryShard-1, 0)]
	first := openStream(b.Env, s.tables...)
	for _, table := range s.tables {
		first.writeRows(table, formatRows(1, 0, 1, 2, 3))
	}
	first.commitPosition("0")
	first.closeStream()
	for _, shard := range b.shards {
		if s.hasView {
			shard.Exec(formatViewDDL(local, dedupWindowSetting)...)
		}
	}
	b.initialSums = b.readSums()
	return b
}

// newShardEnvs creates a database on both shards, and returns an Env for each shard.
func newShardEnvs(t *testing.T, protocol string) (envs []*Env) {
	cluster, err := sharedCluster()
	require.NoError(t, err)
	name := "db_" + strings.ToLower(rand.Text()[:8])
	for _, shard := range cluster.Shards {
		defaultDatabase := shard.Database("default")
		_, err := defaultDatabase.Query(t.Context(), "CREATE DATABASE "+name)
		require.NoError(t, err)
		t.Cleanup(func() { _, _ = defaultDatabase.Query(context.Background(), "DROP DATABASE "+name+" SYNC") })
		envs = append(envs, NewEnv(t, shard.Database(name), protocol, chsink.WithCluster(cluster.Name)))
	}
	return envs
}

func (b *fixture) readSums() string {
	var totals []string
	for _, table := range b.tables {
		from := table.Name
		if _, ok := table.Mode.(chsink.Upsert); ok {
			from += " FINAL"
		}
		totals = append(totals, b.Exec("SELECT sum(v) FROM "+from))
	}
	if b.hasView {
		var byShard []string
		for _, shard := range b.shards {
			byShard = append(byShard, shard.Exec("SELECT sum(v) FROM sums"))
		}
		totals = append(totals, b.Exec("SELECT "+strings.Join(byShard, " + ")))
	}
	return strings.Join(totals, " ")
}

func (b *fixture) writeTables(s testStream) {
	for _, table := range b.tables {
		if b.truncates {
			require.NoError(b, s.Truncate(b.Context(), table.Name))
		}
		s.writeRows(table, formatRows(2, b.ids...))
	}
}

// callWithFault runs a call through a proxy that injects the trial's fault. It returns the proxy, the call's steps and its last error.
func (b *fixture) callWithFault(t trial, prepare func(*Env) (call func() error)) (*faultproxy.Proxy, []faultproxy.Step, error) {
	opts := slices.Clone(b.opts)
	if t.mode != retried {
		opts = append(opts, noRetry)
	}
	e, proxy := b.OpenProxiedSink(opts...)
	call := prepare(e)
	first := len(proxy.FindSteps(""))
	proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
		switch {
		case s.Index == first+t.step:
			b.Logf("%v: %.200q", t.fault, s.SQL)
			return t.fault
		case s.Index > first+t.step && t.mode != retried:
			return faultproxy.Drop
		case s.Index == first+t.step+t.deliveryDelay+1:
			proxy.DeliverHeld()
		}
		return faultproxy.None
	})
	err := call()
	steps := proxy.FindSteps("")[first:]
	needsReopen := err != nil && t.mode == repeated && failedInsertPattern.MatchString(err.Error()) // the stream must be reopened
	if err != nil && t.mode == repeated && !needsReopen {
		proxy.ClearRules()
		b.WaitUntil("an abandoned statement to end", func() bool { err = call(); return transport.GetErrorCode(err) != transport.CodeQueryRunning })
	}
	if t.mode != crashed && !needsReopen {
		require.NoError(b, err)
	}
	_ = e.Sink.Close()
	return proxy, steps, err
}

func (b *fixture) commitWithFault(t trial) (*faultproxy.Proxy, []faultproxy.Step, error) {
	return b.callWithFault(t, func(e *Env) func() error {
		s := openStream(e, b.tables...)
		b.writeTables(s)
		return func() error { _, err := s.Commit(b.Context(), "1"); return err }
	})
}

func (b *fixture) reopenWithFault(t trial) (*faultproxy.Proxy, []faultproxy.Step, error) {
	return b.callWithFault(t, func(e *Env) func() error {
		return func() error { _, err := e.Sink.Stream(b.Context(), "s"); return err }
	})
}

// crashAtPublish leaves the commit recorded. fault determines whether the publishing statement runs.
func (b *fixture) crashAtPublish(fault faultproxy.Fault) {
	crashAt(b.Env, publishPattern, fault, func(s testStream) {
		for _, table := range b.tables {
			require.NoError(b, s.EnsureSchema(b.Context(), table))
		}
		b.writeTables(s)
	}, b.opts...)
}

// resumeAndVerify reopens the stream like a restarted service, and checks that its position is in allowed and matches the rows. It
// delivers the held steps concurrently.
func (b *fixture) resumeAndVerify(held *faultproxy.Proxy, t trial, allowed ...string) {
	e, proxy := b.OpenProxiedSink(b.opts...)
	var steps atomic.Int64
	proxy.AddRule(func(faultproxy.Step) faultproxy.Fault {
		if steps.Add(1) == int64(t.deliveryDelay) {
			held.DeliverHeld()
		}
		return faultproxy.None
	})
	s := openStream(e, b.tables...)
	require.Contains(b, allowed, s.Position())
	if s.Position() == "0" {
		require.Equal(b, b.initialSums, b.readSums())
		b.writeTables(s)
		s.commitPosition("1")
	}
	require.Equal(b, b.expectedSums, b.readSums())
	held.DeliverHeld()
	s.commitPosition("2")
	s.closeStream()
	require.Equal(b, b.expectedSums, b.readSums())
	require.Equal(b, "2", readPosition(b.Env))
	if t.fault != faultproxy.Hold && t.fault != faultproxy.Abandon { // a delayed CREATE is left to a later sweep
		for _, shard := range b.shards {
			remaining := listTempTables(shard)
			if t.mode == crashed { // a Stream call that never acquired the journal leaves its marker until the lease expires
				remaining = slices.DeleteFunc(remaining, func(name string) bool { return strings.Contains(name, "_owner_") && len(remaining) == 1 })
			}
			require.Empty(b, remaining)
		}
	}
}

// runFaultMatrix runs each scenario on each deployment, first without a fault and then for each trial. Without -soak it samples every
// fourth scenario, on one deployment.
func runFaultMatrix(t *testing.T, sampleGroup int, runTrial func(*fixture, trial) []faultproxy.Step) {
	t.Parallel()
	for i, s := range scenarios {
		for j, target := range deployments {
			if selector := i + int(*seed); !*soak && (selector%4 != 2*sampleGroup || j != selector%len(deployments)) || target.entryShard > 0 && !HasFeature(PrivateServer) {
				continue
			}
			protocol := Protocols[(i+j+int(*seed))%len(Protocols)]
			t.Run(s.name+"/"+target.name+"/"+protocol, func(t *testing.T) {
				t.Parallel()
				var steps []faultproxy.Step
				t.Run("no-fault", func(t *testing.T) { steps = runTrial(newFixture(t, s, target, protocol), trial{mode: retried}) })
				require.NotEmpty(t, steps)
				trials := generateTrials(steps, mathrand.New(mathrand.NewPCG(*seed, uint64(i*len(deployments)+j))))
				for _, current := range trials {
					t.Run(fmt.Sprintf("%d-%v-%s", current.step, current.fault, current.mode), func(t *testing.T) { runTrial(newFixture(t, s, target, protocol), current) })
				}
				t.Logf("%d steps, %d trials", len(steps), len(trials))
			})
		}
	}
}

func TestStreamCommitFaultAtEveryStep(t *testing.T) {
	SkipUnlessLong(t)
	runFaultMatrix(t, 0, func(b *fixture, t trial) []faultproxy.Step {
		held, steps, err := b.commitWithFault(t)
		switch {
		case err == nil:
			require.Equal(b, b.expectedSums, b.readSums())
			b.resumeAndVerify(held, t, "1")
		case errors.Is(err, chsink.ErrOutcomeUnknown):
			b.resumeAndVerify(held, t, "0", "1")
		default:
			b.resumeAndVerify(held, t, "0")
		}
		return steps
	})
}

func TestStreamRecoveryFaultAtEveryStep(t *testing.T) {
	SkipUnlessLong(t)
	runFaultMatrix(t, 1, func(b *fixture, t trial) []faultproxy.Step {
		b.crashAtPublish([]faultproxy.Fault{faultproxy.Drop, faultproxy.LoseReply}[t.deliveryDelay%2])
		held, steps, _ := b.reopenWithFault(t)
		b.resumeAndVerify(held, t, "1")
		return steps
	})
}

func bypassViews(table chsink.Table) chsink.Table {
	table.BypassViews = true
	return table
}
