package writers_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// formatSortedRows returns items in the format and order of rowsQuery.
func formatSortedRows(items []item) (text []string) {
	for _, i := range slices.SortedFunc(slices.Values(items), func(a, b item) int { return cmp.Or(a.p-b.p, a.id-b.id, a.v-b.v) }) {
		text = append(text, fmt.Sprintf("%d|%d|%d", i.p, i.id, i.v))
	}
	return text
}

type run struct {
	mode  chsink.Mode
	items []item
}

// applyTo returns the rows that are stored after the run. The run's keys must be distinct.
func (r run) applyTo(stored []item) []item {
	return append(slices.DeleteFunc(slices.Clone(stored), func(old item) bool {
		switch mode := r.mode.(type) {
		case chsink.Append:
			return false
		case chsink.Replace:
			return true
		case chsink.Window:
			return old.p == mode.Start
		}
		return slices.ContainsFunc(r.items, func(i item) bool { return i.id == old.id })
	}), r.items...)
}

// All runs build their candidates before any run takes the lock. The table must equal the serial result in publish order. In the first
// round the table does not exist.
func TestCommitSerializesMixedModes(t *testing.T) {
	RunOnOneProtocol(t, func(direct *Env) {
		random := rand.New(rand.NewPCG(1, uint64(len(direct.Protocol))))
		var stored []item
		for round := range 2 {
			modes := []chsink.Mode{chsink.Replace{}, chsink.Merge{}, chsink.DeleteInsert{}, chsink.Append{Atomic: true}, chsink.Window{Column: "p", Start: 1, End: 2}}
			var mu sync.Mutex
			var order []int
			var runs []run
			var done []<-chan error
			var resumes []func()
			for n, mode := range modes {
				r := run{mode: mode}
				for _, id := range random.Perm(5)[:2] {
					r.items = append(r.items, item{1 + random.IntN(3), id, 10*round + n})
					if _, ok := mode.(chsink.Window); ok {
						r.items[len(r.items)-1].p = 1
					}
				}
				e, proxy := direct.OpenProxiedSink()
				proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
					isExchange := strings.HasSuffix(s.SQL, "`t`") && (strings.HasPrefix(s.SQL, exchangeSQL) || strings.HasPrefix(s.SQL, "RENAME"))
					if isExchange || strings.Contains(s.SQL, replaceSQL) || strings.Contains(s.SQL, attachSQL) {
						mu.Lock()
						defer mu.Unlock()
						order = append(slices.DeleteFunc(order, func(other int) bool { return other == n }), n)
					}
					return faultproxy.None
				})
				built, resume := pauseAt(e, proxy, lockSQL)
				e.Declare(newTable(mode), formatRows(r.items...))
				runs, done, resumes = append(runs, r), append(done, startCommit(e)), append(resumes, resume)
				receiveWithTimeout(e, built)
			}
			for _, n := range random.Perm(len(modes)) {
				resumes[n]()
			}
			for _, result := range done {
				require.NoError(direct, receiveWithTimeout(direct, result))
			}
			mu.Lock()
			require.Len(direct, order, len(modes))
			for _, n := range order {
				stored = runs[n].applyTo(stored)
			}
			mu.Unlock()
			direct.ExpectRows(rowsQuery, formatSortedRows(stored)...)
			direct.ExpectTables("t")
		}
	})
}

// The sinks' windows share partitions, and the first runs race to create the table.
func TestWindowConcurrentSinks(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		const sinks, windows = 3, 6
		var expected []item
		for id := range windows {
			expected = append(expected, item{id / 4, id, 1})
		}
		var group errgroup.Group
		for first := range sinks {
			sink := e.OpenSink(e.DSN)
			group.Go(func() (err error) {
				for id := first; id < windows && err == nil; id += sinks {
					err = loadItems(e.Context(), sink, newTable(chsink.Window{Column: "id", Start: id, End: id + 1}), expected[id])
				}
				return err
			})
		}
		require.NoError(e, group.Wait())
		e.ExpectRows(rowsQuery, formatSortedRows(expected)...)
		e.ExpectTables("t")
	})
}
