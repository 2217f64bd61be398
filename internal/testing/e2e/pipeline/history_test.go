package pipeline_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func readHistory(e *Env, table string, limit int) []chsink.RunRecord {
	e.Helper()
	records, err := e.Sink.History(e.Context(), table, limit)
	require.NoError(e, err)
	return records
}

func TestHistoryRecordsEveryOutcome(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		proxy := faultproxy.New(e, e.DSN)
		e = e.WithSink(e.OpenSink(proxy.DSN, chsink.WithHistory("", "runs")))
		require.Empty(e, readHistory(e, "", 9))
		e.Exec("CREATE TABLE t (id Int64) ENGINE = MergeTree ORDER BY id")
		ignoring := itemTable
		ignoring.OnSchemaChange = chsink.IgnoreChanges
		start := time.Now().Truncate(time.Microsecond)

		e.Declare(ignoring, `[{"id":1},{"id":2}]`)
		e.Declare(chsink.Table{Name: "it's", Schema: itemTable.Schema, Mode: chsink.Replace{}})
		committed := e.Commit()

		e.Declare(ignoring)
		require.NoError(e, e.Sink.Abort(e.Context()))

		require.ErrorIs(e, requireMaterializeError(e, newQueryTable(chsink.Upsert{}), "SELECT 1 AS id"), chsink.ErrSchemaMismatch)

		e.Declare(ignoring, `[{"id":3}]`)
		proxy.FailOnce("FORMAT Native", faultproxy.LoseReply)
		_, err := e.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
		require.NoError(e, e.Sink.Abort(e.Context()))

		records := readHistory(e, "t", 9)
		require.Len(e, records, 4)
		require.Equal(e, chsink.OutcomeUnknown, records[0].Outcome)
		require.Contains(e, records[0].Error, `table "t": outcome unknown`)
		require.Equal(e, []string{chsink.OutcomeFailed, "upsert", `table "t": schema mismatch`}, []string{records[1].Outcome, records[1].Mode, records[1].Error})
		require.Equal(e, []string{chsink.OutcomeAborted, ""}, []string{records[2].Outcome, records[2].Error})
		first, result := records[3], committed.Tables[0]
		require.NotEmpty(e, result.Warnings)
		require.Equal(e, chsink.RunRecord{
			RunID: committed.RunID, Table: "t", Mode: "append", Rows: 2, Bytes: result.Bytes, Started: first.Started, Finished: first.Finished,
			Outcome: chsink.OutcomeCommitted, Warnings: result.Warnings,
		}, first)
		require.WithinRange(e, first.Started, start, first.Finished)
		require.Len(e, readHistory(e, "", 9), 5)
		require.Equal(e, records[:1], readHistory(e, "", 1))

		proxy.FailOnce("`runs`", faultproxy.LoseReply)
		e.Load(ignoring)
		require.Len(e, readHistory(e, "t", 9), 5)
	})
}

func TestHistoryAndMaterializeWithDocumentedGrants(t *testing.T) {
	SkipWithout(t, PrivateServer)
	t.Parallel()
	server, err := chtest.NewServer(t.Context(), chtest.Config{Users: `<analyst><password></password><profile>default</profile>
		<grants><query>GRANT SELECT, INSERT ON team.*</query><query>GRANT SELECT, INSERT ON default.*</query></grants></analyst>
		<materializer><password></password><profile>default</profile><grants>
		<query>GRANT SELECT, INSERT, CREATE TABLE, ALTER TABLE, DROP TABLE, CREATE VIEW, DROP VIEW ON default.*</query>
		<query>GRANT TABLE ENGINE ON MergeTree, TABLE ENGINE ON Memory</query><query>GRANT CREATE FUNCTION, DROP FUNCTION ON *.*</query>
		<query>GRANT SELECT ON system.parts</query><query>GRANT SELECT ON system.mutations</query></grants></materializer>`})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	for _, protocol := range Protocols {
		e, shared := NewEnv(t, server.Database("default"), protocol), chsink.WithHistory("team", "runs")
		e.Exec("DROP DATABASE IF EXISTS team")
		e.Load(itemTable)
		analyst := e.WithSink(e.OpenSink(WithParams(e.DSN, "username=analyst"), shared))
		require.Contains(e, JoinMessages(analyst.Load(itemTable, `[{"id":1}]`).Warnings, chsink.WarnHistoryFailed), "`team`.`runs`")

		other := e.WithSink(e.OpenSink(SelectDSN(server.Database("other"), protocol), shared))
		require.Empty(e, other.Load(itemTable).Warnings)
		require.Empty(e, analyst.Load(itemTable, `[{"id":1}]`).Warnings)
		require.Len(e, readHistory(analyst, "", 9), 1)
		e.ExpectRows("SELECT database, rows FROM team.runs ORDER BY started_at", "other|0", "default|1")

		materializer := e.WithSink(e.OpenSink(WithParams(e.DSN, "username=materializer")))
		requireMaterialize(materializer, itemTable, "SELECT id, v FROM t")
		require.NoError(e, materializer.Sink.Clone(e.Context(), "t", protocol))
		require.NoError(e, materializer.Sink.CreateView(e.Context(), "v", "SELECT id FROM t"))
		_, err := materializer.Sink.CreateFunction(e.Context(), "f", nil, "1")
		require.NoError(e, err)
	}
}

func TestHistoryReadsFormat1(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Exec(`CREATE TABLE runs (format UInt8, run_id String, database String, table String, mode LowCardinality(String), rows Int64, bytes Int64,
			started_at DateTime64(6, 'UTC'), finished_at DateTime64(6, 'UTC'), outcome LowCardinality(String),
			warnings Array(Tuple(code String, column String, count Int64, message String)), error String)
			ENGINE = ReplacingMergeTree ORDER BY (database, table, started_at, run_id)`,
			`INSERT INTO runs VALUES (1, 'r', currentDatabase(), 't', 'merge', 2, 3, '2026-01-01 00:00:00.000001', '2026-01-01 00:00:01', 'failed', [('rounded', 'c', 4, 'm')], 'e')`)
		require.Empty(e, e.Load(itemTable).Warnings)
		require.Equal(e, chsink.RunRecord{
			RunID: "r", Table: "t", Mode: "merge", Rows: 2, Bytes: 3, Started: time.UnixMicro(1767225600_000001), Finished: time.Unix(1767225601, 0),
			Outcome: chsink.OutcomeFailed, Warnings: []chsink.Warning{{Code: "rounded", Column: "c", Count: 4, Message: "m"}}, Error: "e",
		}, readHistory(e, "t", 2)[1])
	}, chsink.WithHistory("", "runs"))
}
