//go:build unix

package writers_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

type worker struct {
	*exec.Cmd
	output strings.Builder
}

func startWorker(e *Env, number, leaseSeconds int, dsn string) *worker {
	w := &worker{Cmd: exec.CommandContext(e.Context(), os.Args[0])}
	w.Env = append(os.Environ(), fmt.Sprintf("%s=%d %d %s", workerVariable, number, leaseSeconds, dsn))
	w.Stdout, w.Stderr = &w.output, os.Stderr
	require.NoError(e, w.Start())
	return w
}

// Worker 0 holds the lock, with its publishing statement in flight, when the other seven workers start.
func TestMergeFromEightProcesses(t *testing.T) {
	SkipUnlessLong(t)
	t.Parallel()
	for i, holderState := range []string{"running", "killed", "stopped"} {
		t.Run(holderState, func(t *testing.T) {
			t.Parallel()
			e := NewEnv(t, chtest.Start(t), Protocols[i%len(Protocols)])
			resetTable(e)
			proxy := faultproxy.New(e, e.DSN)
			reached, resume := pauseAt(e, proxy, formatExchangeSQL(e))
			lease := map[string]int{"running": 90, "killed": 3, "stopped": 3}[holderState]
			first := startWorker(e, 0, lease, proxy.DSN)
			receiveWithTimeout(e, reached)
			switch holderState {
			case "killed":
				require.NoError(e, first.Process.Kill())
			case "stopped":
				require.NoError(e, first.Process.Signal(syscall.SIGSTOP))
			}
			var others []*worker
			for number := 1; number < workerCount; number++ {
				others = append(others, startWorker(e, number, 90, SelectDSN(e.DB, Protocols[number%len(Protocols)])))
			}
			if holderState == "running" {
				e.WaitUntil("all workers to queue", func() bool { return len(listTempTables(e, "lock")) == workerCount })
			} else {
				e.WaitUntil("another worker to acquire the lock", func() bool { return e.Exec("SELECT count() > 2 FROM t") == "1" })
			}
			resume()
			if holderState == "stopped" {
				require.NoError(e, first.Process.Signal(syscall.SIGCONT))
			}
			for _, w := range others {
				require.NoError(e, w.Wait())
				require.Empty(e, w.output.String())
			}

			err, firstCommitted := first.Wait(), 0
			switch holderState {
			case "killed":
				require.ErrorContains(e, err, "killed")
				firstCommitted = 1
			case "stopped":
				require.NoError(e, err)
				require.Contains(e, first.output.String(), "longer than its lease")
			default:
				require.NoError(e, err)
				require.Empty(e, first.output.String())
			}
			var all []item
			for number := firstCommitted; number < workerCount; number++ {
				all = append(all, newWorkerItems(number)[1:]...)
			}
			e.ExpectRows(rowsQuery, formatSortedRows(append(all, newWorkerItems(workerCount - 1)[0], item{2, 2, 0}))...)
			e.ExpectTables("t")
		})
	}
}
