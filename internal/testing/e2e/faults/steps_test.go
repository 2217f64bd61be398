package faults_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
	"github.com/chsink/chsink/internal/transport"
)

// scenario is a run of two flushed batches, into a table of three partitions or into a new table.
type scenario struct {
	name           string
	mode           chsink.Mode
	initialMode    chsink.Mode // loads the original table, if mode cannot
	direct         bool
	isNewTable     bool // the table does not exist yet
	fullRefresh    bool
	noWindow       bool
	hasCheck       bool
	isSingleWriter bool
	multiPartition bool // the run touches two partitions, not one
}

var scenarios = []scenario{
	{name: "append", mode: chsink.Append{}, direct: true, multiPartition: true},
	{name: "append-new", mode: chsink.Append{}, direct: true, isNewTable: true},
	{name: "upsert", mode: chsink.Upsert{}, direct: true, multiPartition: true},
	{name: "upsert-version", mode: chsink.Upsert{Version: "at"}, direct: true},
	{name: "replace", mode: chsink.Replace{}, multiPartition: true},
	{name: "replace-new", mode: chsink.Replace{}, isNewTable: true},
	{name: "replace-keep-layout", mode: chsink.Replace{KeepLayout: true}},
	{name: "full-refresh", mode: chsink.Upsert{}, fullRefresh: true},
	{name: "replace-windowless", mode: chsink.Replace{}, noWindow: true},
	{name: "merge-new", mode: chsink.Merge{}, isNewTable: true},
	{name: "atomic-one", mode: chsink.Append{Atomic: true}},
	{name: "atomic-several", mode: chsink.Append{Atomic: true}, multiPartition: true},
	{name: "merge-one", mode: chsink.Merge{Version: "at"}, isSingleWriter: true},
	{name: "merge-several", mode: chsink.Merge{}, multiPartition: true},
	{name: "delete-insert-one", mode: chsink.DeleteInsert{}},
	{name: "delete-insert-several", mode: chsink.DeleteInsert{}, multiPartition: true},
	{name: "window-one", mode: chsink.Window{Column: "p", Start: 1, End: 2}, initialMode: chsink.Append{}},
	{name: "window-several", mode: chsink.Window{Column: "p", Start: 1, End: 3}, initialMode: chsink.Append{}, multiPartition: true},
	{name: "snapshot-one", mode: chsink.Snapshot{UpdatedAt: "at"}},
	{name: "snapshot-several", mode: chsink.Snapshot{UpdatedAt: "at"}, multiPartition: true},
	{name: "merge-checked", mode: chsink.Merge{}, hasCheck: true},
}

func (s scenario) newTable() chsink.Table {
	t := chsink.Table{
		Name: "t", Schema: NewSchema(RequiredField("p", Int64), RequiredField("id", Int64), RequiredField("at", TimestampMillis), RequiredField("v", Int64)),
		PrimaryKey: []string{"p", "id"}, Mode: s.mode, FullRefresh: s.fullRefresh, SingleWriter: s.isSingleWriter, Layout: chsink.Layout{PartitionBy: "p"},
	}
	if s.hasCheck { // the check fails if the preview lacks or duplicates a part
		t.Checks = []chsink.Check{{Name: "whole", Query: "SELECT count() AS rows FROM candidate HAVING rows != if(max(v) = 1000, 5, 6)"}}
	}
	if s.noWindow {
		return withoutWindow(t)
	}
	return t
}

func formatRowsAt(at int, keys ...[2]int) string {
	var rows []string
	for _, key := range keys {
		rows = append(rows, fmt.Sprintf(`{"p":%d,"id":%d,"at":%d,"v":%[3]d}`, key[0], key[1], at))
	}
	return "[" + strings.Join(rows, ",") + "]"
}

func (s scenario) formatBatches() []string {
	if s.multiPartition {
		return []string{formatRowsAt(2000, [2]int{1, 1}, [2]int{2, 1}), formatRowsAt(2000, [2]int{1, 3}, [2]int{2, 3})}
	}
	return []string{formatRowsAt(2000, [2]int{1, 1}), formatRowsAt(2000, [2]int{1, 3})}
}

// recoveryMode is how a run handles its fault.
type recoveryMode string

const (
	retried recoveryMode = "retried" // one step fails, and retries are on
	resumed recoveryMode = "resumed" // no retries; every step from there on fails until a call returns, and a failed Commit is repeated
	aborted recoveryMode = "aborted" // no retries; one step fails, and the run is aborted
)

type trial struct {
	stepIndex  int
	fault      faultproxy.Fault
	recovery   recoveryMode
	delaySteps int // a held step is delivered this many steps later, or after the run
}

// generateTrials returns every fault for each step with -soak, and otherwise one fault per step. random selects the recovery modes.
func generateTrials(steps []faultproxy.Step, random *rand.Rand) []trial {
	var all []trial
	for _, step := range steps {
		faults := []faultproxy.Fault{faultproxy.Drop, faultproxy.SendHalf, faultproxy.LoseReply}
		if !strings.HasPrefix(step.SQL, "SELECT") { // a delayed read changes nothing
			faults = append(faults, faultproxy.Abandon, faultproxy.Hold)
		}
		index := random.IntN(len(faults))
		for _, fault := range selectBySoak(faults[index:index+1], faults) {
			recovery := []recoveryMode{retried, resumed, aborted}[random.IntN(3)]
			all = append(all, trial{stepIndex: step.Index, fault: fault, recovery: recovery, delaySteps: 1 + random.IntN(8)})
		}
	}
	return all
}

// sampleSteps returns the steps to fail. The staged modes share most steps, so without -soak only atomic-several fails all
// of them. The other staged scenarios fail the publishing step, the last step, and every eighth step from an offset set by -seed.
func (s scenario) sampleSteps(i int, steps []faultproxy.Step) []faultproxy.Step {
	if *soak || s.direct || s.name == "atomic-several" {
		return steps
	}
	var publishing int
	for _, step := range steps {
		if strings.Contains(step.SQL, "`t`") && !strings.HasPrefix(step.SQL, "SELECT") {
			publishing = step.Index
		}
	}
	last := steps[len(steps)-1].Index
	return slices.DeleteFunc(steps, func(step faultproxy.Step) bool {
		return step.Index != publishing && step.Index != last && (step.Index+i+int(*seed))%8 != 0
	})
}

func TestLoadWithFaultAtEveryStep(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	for i, s := range scenarios {
		index := (i + int(*seed)) % 2
		for _, protocol := range selectBySoak(Protocols[index:index+1], Protocols) {
			t.Run(s.name+"/"+protocol, func(t *testing.T) {
				t.Parallel()
				r := &scenarioRunner{scenario: s, Env: NewEnv(t, chtest.Start(t), protocol)}
				steps := s.sampleSteps(i, r.runBaseline())
				all := generateTrials(steps, rand.New(rand.NewPCG(*seed, uint64(i))))
				for _, current := range all {
					t.Run(fmt.Sprintf("%d-%v-%s", current.stepIndex, current.fault, current.recovery), func(t *testing.T) {
						runner, env := *r, *r.Env
						env.T, runner.Env = t, &env
						runner.runTrial(current)
					})
				}
				t.Logf("%d steps, %d trials", len(steps), len(all))
			})
		}
	}
}

// scenarioRunner runs trials of a scenario, and holds the table contents of a fault-free run.
type scenarioRunner struct {
	scenario
	*Env
	flushedRows   []string // the table after 0, 1 and 2 flushes
	committedRows string
}

func (r *scenarioRunner) readRows() string {
	final := ""
	if _, ok := r.mode.(chsink.Upsert); ok {
		final = " FINAL"
	}
	if r.isNewTable && r.Exec("EXISTS t") == "0" {
		return ""
	}
	return r.Exec("SELECT * FROM t" + final + " ORDER BY ALL")
}

func (r *scenarioRunner) resetTables() {
	r.Exec("DROP TABLE IF EXISTS " + strings.Join(append(listTempTables(r.Env, ""), "t"), ", "))
	if !r.isNewTable {
		r.Exec("CREATE TABLE t CLONE AS original")
	}
}

func (r *scenarioRunner) createOriginal() {
	original := r.newTable()
	original.Name = "original"
	if !r.isNewTable {
		original.Mode = cmp.Or(r.initialMode, r.mode)
		r.Load(original, formatRowsAt(1000, [2]int{1, 1}, [2]int{1, 2}, [2]int{2, 1}, [2]int{2, 2}, [2]int{3, 1}))
	}
}

// runBaseline runs the scenario without a fault, and returns the steps after connecting.
func (r *scenarioRunner) runBaseline() []faultproxy.Step {
	r.createOriginal()
	r.resetTables()
	e, proxy := r.OpenProxiedSink()
	connecting := len(proxy.FindSteps(""))
	r.flushedRows = []string{r.readRows()}
	e.Declare(r.newTable())
	for _, rows := range r.formatBatches() {
		require.NoError(e, errors.Join(e.Write(r.newTable(), rows), e.Sink.Flush(e.Context())))
		r.flushedRows = append(r.flushedRows, r.readRows())
	}
	e.Commit()
	r.committedRows = r.readRows()
	require.NotEqual(e, r.flushedRows[0], r.committedRows)
	return proxy.FindSteps("")[connecting:]
}

// writeBatches declares the table and writes the batches. It returns the number of acknowledged flushes.
func (r *scenarioRunner) writeBatches(e *Env) (flushes int, err error) {
	if err := e.Sink.EnsureSchema(e.Context(), r.newTable()); err != nil {
		return 0, err
	}
	for _, rows := range r.formatBatches() {
		if err := errors.Join(e.Write(r.newTable(), rows), e.Sink.Flush(e.Context())); err != nil {
			return flushes, err
		}
		flushes++
	}
	return flushes, nil
}

func (r *scenarioRunner) runTrial(trial trial) {
	r.resetTables()
	var opts []chsink.Option
	if trial.recovery != retried {
		opts = append(opts, noRetry)
	}
	e, proxy := r.OpenProxiedSink(opts...)
	var faultInjected atomic.Bool
	proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
		switch {
		case s.Index == trial.stepIndex:
			faultInjected.Store(true)
			r.Logf("%.200q", s.SQL)
			return trial.fault
		case s.Index > trial.stepIndex && trial.recovery == resumed:
			return faultproxy.Drop
		case s.Index == trial.stepIndex+trial.delaySteps:
			proxy.DeliverHeld()
		}
		return faultproxy.None
	})

	var result chsink.Result
	flushes, err := r.writeBatches(e)
	if err == nil {
		if result, err = e.Sink.Commit(e.Context()); err != nil && trial.recovery == resumed {
			r.checkFailure(flushes, result, err)
			proxy.ClearRules()
			e.WaitUntil("an abandoned swap to end", func() bool { // without retries, Commit does not wait for the running statement
				result, err = e.Sink.Commit(e.Context())
				return transport.GetErrorCode(err) != transport.CodeQueryRunning
			})
			require.NoError(e, err)
		}
	}
	require.True(e, faultInjected.Load(), "the run had fewer steps than the baseline run")
	proxy.ClearRules()
	require.NoError(e, e.Sink.Abort(e.Context()))
	if trial.recovery == retried {
		require.NoError(e, err)
	}
	cleanupFailed := len(result.Tables) > 0 && JoinMessages(result.Tables[0].Warnings, chsink.WarnCleanupFailed) != ""
	isDelayed := trial.fault == faultproxy.Hold || trial.fault == faultproxy.Abandon
	if !isDelayed && (!cleanupFailed || trial.recovery == retried) {
		require.Empty(e, listTempTables(e, ""))
	}
	proxy.DeliverHeld()
	if trial.fault == faultproxy.Abandon {
		e.WaitUntil("the abandoned step", func() bool {
			return proxy.AbandonedCount() == 0 &&
				e.Exec("SELECT count() FROM system.processes WHERE query_id LIKE 'chsink-%' AND position(query, currentDatabase())") == "0"
		})
	}
	if err != nil {
		r.checkFailure(flushes, result, err)
		return
	}
	require.True(e, result.Tables[0].Published)
	require.Equal(e, r.committedRows, r.readRows())
}

// checkFailure checks that the table's rows are consistent with err and result.
func (r *scenarioRunner) checkFailure(flushes int, result chsink.Result, err error) {
	allowed := []string{r.flushedRows[flushes]}
	switch unknown := errors.Is(err, chsink.ErrOutcomeUnknown); {
	case len(result.Tables) > 0 && result.Tables[0].Published:
		allowed = []string{r.committedRows}
	case unknown && r.direct:
		allowed = append(allowed, r.flushedRows[flushes+1])
	case unknown:
		allowed = append(allowed, r.committedRows)
	}
	actual := r.readRows()
	require.True(r, slices.Contains(allowed, actual), "after %v\nthe table holds\n%s\nand not one of %q", err, actual, allowed)
	if _, appends := r.mode.(chsink.Append); appends && actual != r.flushedRows[0] {
		require.False(r, chsink.SafeToRetry(err), "a second run would duplicate rows, after %v", err)
	}
}
