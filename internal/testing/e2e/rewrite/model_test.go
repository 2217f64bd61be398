package rewrite_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/e2e/model"
)

var (
	seed   = flag.Uint64("seed", 1, "the model test's first seed")
	rounds = flag.Int("rounds", 1, "runs of each mode per protocol in the model test")
)

func TestRandomRunsMatchModel(t *testing.T) {
	t.Parallel()
	for i, protocol := range SelectProtocols(t) {
		seed := *seed + uint64(i)
		t.Run(fmt.Sprint(protocol, "-", seed), func(t *testing.T) {
			t.Parallel()
			e := NewEnv(t, chtest.Start(t), protocol)
			model.VerifyRandomRuns(e, seed, *rounds*model.RunsPerRound, nil)
			e.ExpectRows("SELECT name FROM system.tables WHERE database = currentDatabase() AND NOT startsWith(name, 'model_')")
		})
	}
}

func TestRandomRunsWithMasksMatchModel(t *testing.T) {
	SkipUnlessLong(t)
	RunOnOneProtocol(t, func(e *Env) {
		var masks int
		hooked := e.WithSink(e.OpenSink(e.DSN, chsink.WithHooks(chsink.Hooks{DDL: func(event chsink.DDLEvent) {
			if strings.HasPrefix(event.SQL, "DELETE") {
				masks++
			}
		}})))
		model.VerifyRandomRunsWithOptions(hooked, *seed+100, *rounds*model.RunsPerRound, func(table chsink.Table, phase model.Phase) {
			if phase == model.Committed { // masks apply only if a small share of a part's rows is deleted
				e.Exec("OPTIMIZE TABLE " + table.Name)
			}
		}, model.Options{Masks: true})
		e.Log(masks, "commits masked rows")
		require.Positive(e, masks)
	})
}

func TestRandomRunsWithUnchangedFieldsMatchModel(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) { model.VerifyUnchangedRuns(e, *seed, *rounds+1) })
}
