package dedup

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/transport"
)

func requireReason(t *testing.T, expected, actual, name string) {
	t.Helper()
	require.Equal(t, expected == "", actual == "", "%s: %q", name, actual)
	require.Contains(t, actual, expected, name)
}

func TestInsertEvictionReason(t *testing.T) {
	newTable := func(storage string) ddl.Table { return ddl.Table{Storage: ddl.ParseStorage(storage)} }
	plain := newTable("MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 10")
	replicated := newTable("ReplicatedMergeTree ORDER BY id SETTINGS replicated_deduplication_window = 10, " + ddl.TokenLifetimeSetting + " = 60")
	for name, c := range map[string]struct {
		insert   Insert
		expected string
	}{
		"parts fill the window":       {Insert{Table: plain, BlockCount: 2, PartitionCount: 5, RowCount: 99}, ""},
		"parts exceed the window":     {Insert{Table: plain, BlockCount: 2, PartitionCount: 6, RowCount: 99}, "12 parts, and its deduplication window holds 10; raise non_replicated"},
		"row count bounds the parts":  {Insert{Table: plain, BlockCount: 2, PartitionCount: 6, RowCount: 10}, ""},
		"no window":                   {Insert{Table: newTable("MergeTree ORDER BY id")}, "has no deduplication window"},
		"Null engine":                 {Insert{Table: newTable("Null"), BlockCount: 1, PartitionCount: 1, RowCount: 1}, ""},
		"table replaced":              {Insert{Table: newTable("ReplacingMergeTree ORDER BY id"), TableReplaced: true}, "swapped or dropped"},
		"plain tokens do not expire":  {Insert{Table: plain, Age: 1000 * time.Hour}, ""},
		"replicated token is valid":   {Insert{Table: replicated, Age: 59 * time.Second}, ""},
		"replicated token is expired": {Insert{Table: replicated, Age: time.Minute}, "keeps a token for 1m0s"},
		"partition replaced":          {Insert{Table: replicated, PartitionReplaced: true}, "may have been replaced"},
	} {
		requireReason(t, c.expected, c.insert.ExplainEviction(), name)
	}
}

func TestCheckpointEvictionReason(t *testing.T) {
	plain := Checkpoint{BlockNumber: 5, WindowSize: 10}
	replicated := Checkpoint{BlockNumber: 5, WindowSize: 10, UnixSeconds: 100, LifetimeSeconds: 60}
	for name, c := range map[string]struct {
		before, current Checkpoint
		expected        string
	}{
		"parts fill the window":         {plain, Checkpoint{BlockNumber: 15, WindowSize: 10}, ""},
		"window was raised":             {plain, Checkpoint{BlockNumber: 16, WindowSize: 100}, "up to 11 parts"},
		"window was lowered":            {plain, Checkpoint{BlockNumber: 8, WindowSize: 2}, "holds 2"},
		"window was removed":            {plain, Checkpoint{BlockNumber: 5}, "has no deduplication window"},
		"table replaced":                {plain, Checkpoint{UUID: "other", BlockNumber: 5, WindowSize: 10}, "swapped"},
		"plain block number decreased":  {plain, Checkpoint{BlockNumber: 4, WindowSize: 10}, ""},
		"replicated token is valid":     {replicated, Checkpoint{BlockNumber: 5, WindowSize: 10, UnixSeconds: 159, LifetimeSeconds: 60}, ""},
		"lifetime was raised":           {replicated, Checkpoint{BlockNumber: 5, WindowSize: 10, UnixSeconds: 160, LifetimeSeconds: 600}, "keeps a token for 1m0s"},
		"lifetime was lowered":          {replicated, Checkpoint{BlockNumber: 5, WindowSize: 10, UnixSeconds: 101, LifetimeSeconds: 1}, "keeps a token for 1s"},
		"replicated partition was lost": {replicated, Checkpoint{BlockNumber: 4, WindowSize: 10, UnixSeconds: 100, LifetimeSeconds: 60}, "a partition of"},
	} {
		requireReason(t, c.expected, c.before.ExplainEviction(c.current), name)
	}
}

func TestCheckpointJSONFormat(t *testing.T) {
	for expected, checkpoint := range map[string]Checkpoint{
		`{"database":"d","table":"t","uuid":"u","block":1,"window":2,"rows":3,"at":4,"life":5}`: {"d", "t", "u", 1, 2, 3, 4, 5},
		`{"database":"","table":"","uuid":"","block":0,"window":0,"rows":0}`:                    {},
	} {
		actual, err := json.Marshal(checkpoint)
		require.NoError(t, err)
		require.Equal(t, expected, string(actual))
	}
}

// constantConn returns value as the result of every query.
type constantConn struct {
	transport.Conn
	value string
}

func (c constantConn) Do(context.Context, transport.Request) (transport.Rows, error) {
	return transport.Rows{{c.value}}, nil
}

func TestHasRestarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clientTime, serverTime := Timestamp{Client: time.Now().Add(-10 * time.Second)}, Timestamp{ServerMicros: 500}
		for name, c := range map[string]struct {
			since    Timestamp
			result   string
			expected bool
		}{
			"uptime exceeds the elapsed time": {clientTime, "11", false},
			"uptime equals the elapsed time":  {clientTime, "10", true},
			"started before the timestamp":    {serverTime, "499", false},
			"started at the timestamp":        {serverTime, "500", true},
		} {
			session := transport.NewSession("run", transport.RetryLimits{}, nil).WithConn(constantConn{value: c.result})
			restarted, err := HasRestarted(t.Context(), session, c.since)
			require.NoError(t, err, name)
			require.Equal(t, c.expected, restarted, name)
		}
	})
}
