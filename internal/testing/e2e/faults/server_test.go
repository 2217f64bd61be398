package faults_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// Four loads with default options run while the server is killed: direct and staged, on each protocol.
func TestWriteStoresRowsOnceAcrossServerKills(t *testing.T) {
	t.Parallel()
	const batchRows = 1000
	server := newServer(t, chtest.Config{})
	type load struct {
		*Env
		rows int
		err  error
	}
	var loads []*load
	for _, protocol := range Protocols {
		for i, mode := range []chsink.Mode{chsink.Append{}, chsink.Replace{}} {
			e := NewEnv(t, server.Database(fmt.Sprint(protocol, i)), protocol)
			e.Declare(newTable(mode))
			loads = append(loads, &load{Env: e})
		}
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	kills := selectBySoak(2, 20)
	for kill := range kills {
		restarted := make(chan struct{})
		var group sync.WaitGroup
		for _, l := range loads {
			group.Go(func() {
				for l.err == nil {
					l.err = writeAndFlush(t.Context(), l.Sink, l.rows, batchRows, 1)
					l.rows += batchRows
					select {
					case <-restarted:
						return
					default:
					}
				}
			})
		}
		time.Sleep(time.Duration(50+random.IntN(200)) * time.Millisecond)
		require.NoError(t, server.Kill())
		if kill == 0 {
			time.Sleep(selectBySoak(0, 30*time.Second))
		}
		err := server.Restart(t.Context())
		close(restarted)
		group.Wait()
		require.NoError(t, err)
	}
	for _, l := range loads {
		if l.err == nil {
			_, l.err = l.Sink.Commit(t.Context())
		}
		if l.err != nil { // the server was killed between a token and its part, as in TestCommitDetectsRowsLostInCrash
			require.ErrorContains(t, l.err, "were acknowledged")
			l.ExpectRows(fmt.Sprintf("SELECT count() = uniqExact(id), count() < %d FROM %s", l.rows, append(listTempTables(l.Env, "stage"), "t")[0]), "1|1")
			t.Logf("%s: the server lost a block: %v", l.DB.Name, l.err)
			continue
		}
		l.ExpectRows("SELECT count(), uniqExact(id) FROM t", fmt.Sprintf("%d|%[1]d", l.rows))
		l.ExpectTables("t")
		t.Logf("%s: %d rows through %d kills", l.DB.Name, l.rows, kills)
	}
}

func TestReplaceOverridesDropSizeLimit(t *testing.T) {
	t.Parallel()
	server := newServer(t, chtest.Config{})
	for _, protocol := range Protocols {
		direct := NewEnv(t, server.Database(protocol), protocol)
		e := direct.WithSink(direct.OpenSink(WithParams(direct.DSN, "max_table_size_to_drop=1")))
		e.Load(replaceTable, formatRow(1, 1))
		_, err := e.DB.Query(e.Context(), "DROP TABLE t SETTINGS max_table_size_to_drop = 1")
		require.ErrorContains(e, err, "Code: 359")
		require.Empty(e, e.Load(replaceTable, formatRow(2, 2)).Warnings)
		e.ExpectTables("t")
	}
}

// A mutation removes rows and keeps their tokens, which simulates a crash between recording a token and committing its part.
func TestCommitDetectsRowsLostInCrash(t *testing.T) {
	t.Parallel()
	server := newServer(t, chtest.Config{})
	for i, c := range []struct {
		mode          chsink.Mode
		lostPredicate string
		expected      string // part of the error
		rows          []string
	}{
		{mode: chsink.Append{}, lostPredicate: "0", rows: []string{"1|1", "2|2"}},
		{mode: chsink.Append{}, lostPredicate: "id = 2", expected: "outcome unknown: the server restarted", rows: []string{"1|1"}},
		{mode: chsink.Upsert{}, lostPredicate: "id = 2", rows: []string{"1|1", "2|2"}},
		{mode: chsink.Replace{}, lostPredicate: "id = 2", expected: "nothing was published", rows: []string{"1|1"}},
	} {
		direct := NewEnv(t, server.Database(fmt.Sprint("d", i)), Protocols[i%2])
		direct.Load(newTable(c.mode), formatRow(1, 1))
		e, proxy := direct.OpenProxiedSink()
		e.Declare(newTable(c.mode))
		proxy.FailOnce(insertSQL, faultproxy.LoseReply)
		proxy.RunBefore(insertSQL, func() {
			e.Exec("ALTER TABLE " + append(listTempTables(e, "stage"), "t")[0] + " DELETE WHERE " + c.lostPredicate + " SETTINGS mutations_sync = 1")
			require.NoError(e, server.Restart(e.Context()))
		})
		require.NoError(e, e.Write(newTable(c.mode), formatRow(2, 2)))
		if c.expected == "" {
			e.Commit()
		} else {
			require.ErrorContains(e, requireCommitError(e), c.expected)
			requireCounts(e, e.Sink.Progress().Tables[0], 0, 1)
		}
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectRows(selectAllQuery, c.rows...)
	}
}
