package chsink_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
)

func TestOpenListsInvalidOptionsBeforeConnecting(t *testing.T) {
	_, err := chsink.Open(t.Context(), "clickhouse://127.0.0.1:0",
		chsink.WithMemoryLimit(96), chsink.WithLease(time.Millisecond), chsink.WithRetry(-1, 0), chsink.WithOutOfRange(7), chsink.WithInsertConcurrency(0),
		chsink.WithFlushInterval(0), nil)
	for _, name := range []string{"WithMemoryLimit", "WithLease", "WithRetry", "WithOutOfRange", "WithInsertConcurrency", "WithFlushInterval"} {
		require.ErrorContains(t, err, name)
	}
	require.NotContains(t, err.Error(), "connect")
}

func TestSchemaPolicyTextRoundTrip(t *testing.T) {
	var policies []chsink.SchemaPolicy
	require.NoError(t, json.Unmarshal([]byte(`["", "SyncColumns", "fail_on_change", " IGNORE-CHANGES "]`), &policies))
	text, err := json.Marshal(policies)
	require.NoError(t, err)
	require.JSONEq(t, `["add_columns", "sync_columns", "fail_on_change", "ignore_changes"]`, string(text))
	require.ErrorIs(t, new(chsink.SchemaPolicy).UnmarshalText([]byte("drop")), chsink.ErrInvalidTable)
}
