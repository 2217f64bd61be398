package commit

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/schema"
	"github.com/chsink/chsink/internal/stage"
)

func TestChooseStrategyAndStageKind(t *testing.T) {
	const attaches, rewrites = schema.Attaches, schema.Rewrites
	for name, c := range map[string]struct {
		facts    facts
		strategy strategy
		kind     stage.Kind
	}{
		"Replace":                       {facts{effect: schema.Replaces, liveExists: true}, exchangeStrategy{}, stage.Publishable},
		"atomic Append":                 {facts{effect: attaches, keepsStoredRows: true, liveExists: true}, attachStrategy{}, stage.Publishable},
		"atomic Append, new table":      {facts{effect: attaches, keepsStoredRows: true}, exchangeStrategy{}, stage.Publishable},
		"atomic Append, bypassed view":  {facts{effect: attaches, keepsStoredRows: true, liveExists: true, hasViews: true}, attachStrategy{}, stage.Publishable},
		"Merge":                         {facts{effect: rewrites, keepsStoredRows: true, liveExists: true}, rewriteStrategy{}, stage.Sequenced},
		"Merge, new table":              {facts{effect: rewrites, keepsStoredRows: true}, exchangeStrategy{}, stage.Sequenced},
		"Merge, FullRefresh":            {facts{effect: rewrites, liveExists: true}, exchangeStrategy{}, stage.Sequenced},
		"stream Merge, bypassed view":   {facts{effect: rewrites, isStreamed: true, keepsStoredRows: true, liveExists: true, hasViews: true}, rewriteStrategy{}, stage.Sequenced},
		"stream Append":                 {facts{effect: attaches, isStreamed: true, keepsStoredRows: true, liveExists: true}, moveStrategy{}, stage.Publishable},
		"stream Append, view":           {facts{effect: attaches, isStreamed: true, keepsStoredRows: true, liveExists: true, hasViews: true}, insertStrategy{}, stage.Insertable},
		"stream Append, dropped view":   {facts{effect: attaches, isStreamed: true, keepsStoredRows: true, liveExists: true, isSequenced: true}, insertStrategy{}, stage.Insertable},
		"stream Append, Truncate":       {facts{effect: attaches, isStreamed: true, liveExists: true}, exchangeStrategy{}, stage.Publishable},
		"stream Append, Truncate, view": {facts{effect: attaches, isStreamed: true, liveExists: true, hasViews: true}, truncateStrategy{}, stage.Publishable},
	} {
		require.Equal(t, c.strategy, chooseStrategy(c.facts), name)
		require.Equal(t, c.kind, chooseStageKind(c.facts), name)
	}
}

func TestChooseAppendAction(t *testing.T) {
	plain := ddl.Storage{Engine: ddl.MergeTree}
	require.Equal(t, actionNone, chooseAppendAction(0, false, plain))
	require.Equal(t, actionMove, chooseAppendAction(1, false, plain))
	require.Equal(t, actionAttach, chooseAppendAction(2, false, plain))
	require.Equal(t, actionAttach, chooseAppendAction(2, false, ddl.Storage{Engine: ddl.ReplacingMergeTree}))
	require.Equal(t, actionMove, chooseAppendAction(2, false, ddl.Storage{Engine: "SummingMergeTree"}))
	require.Equal(t, actionMove, chooseAppendAction(2, true, plain))
}
