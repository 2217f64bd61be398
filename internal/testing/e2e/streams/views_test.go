package streams_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func TestStreamAppendAndUpsertTriggerViews(t *testing.T) {
	for name, c := range map[string]struct {
		mode   chsink.Mode
		stored []string
	}{"append": {nil, []string{"1|1", "1|2", "1|4", "2|1"}}, "upsert": {chsink.Upsert{}, []string{"1|4", "2|1"}}} {
		t.Run(name, func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				a := newTable("a", c.mode)
				s := openStream(e, a)
				s.writeRows(a, formatRows(1, 1, 2))
				e.Exec(formatViewDDL("a", dedupWindowSetting)...) // the view is created after the stage
				s.commitPosition("1")
				s.writeRows(a, formatRows(2, 1))
				s.writeRows(a, formatRows(4, 1))
				require.Empty(e, s.commitPosition("2").Tables[0].Warnings)
				from, err := e.Sink.From(e.Context(), "a")
				require.NoError(e, err)
				e.ExpectRows("SELECT * FROM "+from+" ORDER BY ALL", c.stored...)
				e.ExpectRows(sumsQuery, "1|7", "2|1")
			})
		})
	}
}

func TestStreamWithViewAppliesDefaultsAndConstraints(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		e.Exec(append([]string{"CREATE TABLE a (id Int64, v Int64, raw Int64 EPHEMERAL 0, twice Int64 MATERIALIZED 2 * raw, CONSTRAINT positive CHECK v > 0) " +
			"ENGINE = MergeTree ORDER BY id " + dedupWindowSetting}, formatViewDDL("a", dedupWindowSetting)...)...)
		a := newTable("a", nil)
		a.Schema = NewSchema(append(itemSchema.Fields(), RequiredField("raw", Int64))...)
		s := openStream(e, a)
		s.writeRows(a, `[{"id":1,"v":1,"raw":4}]`)
		s.commitPosition("1")
		e.ExpectRows("SELECT id, v, twice FROM a", "1|1|8")
		s.writeRows(a, `[{"id":2,"v":0,"raw":4}]`)
		_, err := s.Commit(e.Context(), "2")
		require.ErrorContains(e, err, "positive")
		require.Equal(e, "1", openStream(e).Position(), "a row that violates a constraint must not be recorded")
	})
}

// The stage has many parts at a block's first attempt, and one part at the second.
func TestStreamDeduplicatesResentBlockAfterStageMerge(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		a := withPartitions(newTable("a", nil))
		e.Load(a)
		e.Exec(formatViewDDL("a", dedupWindowSetting)...)
		builder := array.NewRecordBuilder(e.Allocator, itemSchema)
		defer builder.Release()
		for id := range int64(100_000) {
			builder.Field(0).(*array.Int64Builder).Append(id % 1000)
			builder.Field(1).(*array.Int64Builder).Append(1)
		}
		batch := builder.NewRecordBatch()
		defer batch.Release()
		proxied, proxy := e.OpenProxiedSink(chsink.WithMemoryLimit(4 << 20))
		var attempts atomic.Int64
		proxy.AddRule(func(step faultproxy.Step) faultproxy.Fault {
			if !publishPattern.MatchString(step.SQL) {
				return faultproxy.None
			}
			if attempts.Add(1)%2 == 1 {
				return faultproxy.LoseReply
			}
			e.Exec("OPTIMIZE TABLE " + findStage(e) + " FINAL")
			return faultproxy.None
		})
		s := openStream(proxied, a)
		for range 6 {
			require.NoError(e, s.Write(e.Context(), "a", batch))
		}
		s.commitPosition("1")
		require.EqualValues(e, 6, attempts.Load(), "three blocks, each sent twice")
		e.ExpectRows("SELECT count(), (SELECT sum(v) FROM sums) FROM a", "600000|600000")
	})
}

func TestStreamViewTargetRequiresDeduplicationWindow(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := newTable("a", nil)
		e.Load(a)
		e.Exec(formatViewDDL("a", "")...)
		_, err := e.Sink.Stream(e.Context(), "s", a)
		require.ErrorIs(e, err, chsink.ErrSchemaMismatch)
		require.ErrorContains(e, err, "`sums` MODIFY SETTING non_replicated_deduplication_window")
		require.ErrorContains(e, err, "WithAtLeastOnce")
		bypassing := newTable("a", chsink.Merge{})
		bypassing.BypassViews = true
		merged := openStream(e, bypassing)
		require.NotEmpty(e, JoinMessages(merged.commitPosition("0").Tables[0].Warnings, chsink.WarnViewBypassed))

		atLeastOnce, proxy := e.OpenProxiedSink(chsink.WithAtLeastOnce())
		s := openStream(atLeastOnce, a)
		s.writeRows(a, formatRows(1, 1, 2))
		proxy.FailOnce("WHERE __chsink_sequence >=", faultproxy.LoseReply)
		require.Contains(e, JoinMessages(s.commitPosition("1").Tables[0].Warnings, chsink.WarnMaybeTwice), "`sums` has no deduplication window")
		e.ExpectRows("SELECT count() FROM a", "2")
		e.ExpectRows(sumsQuery, "1|2", "2|2")
	})
}

func TestStreamOutcomeUnknownWithEvictedToken(t *testing.T) {
	for name, c := range map[string]struct {
		concurrentStatements []string
		expectedMessage      string
	}{
		"concurrent inserts": {[]string{"INSERT INTO sums VALUES (7, 1)", "INSERT INTO sums VALUES (8, 1)"}, "its deduplication window holds 2"},
		"exchanged target":   {[]string{"CREATE TABLE other CLONE AS sums", "EXCHANGE TABLES other AND sums"}, "swapped"},
	} {
		t.Run(name, func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				a := newTable("a", nil)
				e.Load(a)
				e.Exec(formatViewDDL("a", strings.Replace(dedupWindowSetting, "100", "2", 1))...)
				crashAt(e, publishPattern, faultproxy.LoseReply, newWriteFunc(a, formatRows(1, 1)))
				e.Exec(c.concurrentStatements...)
				_, err := e.Sink.Stream(e.Context(), "s", a)
				require.ErrorIs(e, err, chsink.ErrOutcomeUnknown)
				require.ErrorContains(e, err, c.expectedMessage)
				require.ErrorContains(e, err, "WithAtLeastOnce")
				e.ExpectRows("SELECT sum(v) FROM sums WHERE id = 1", "1")

				s := openStream(e.WithSink(e.OpenSink(e.DSN, chsink.WithAtLeastOnce())), a)
				require.Equal(e, "1", s.Position())
				require.Contains(e, JoinMessages(s.commitPosition("2").Tables[0].Warnings, chsink.WarnMaybeTwice), c.expectedMessage)
				e.ExpectRows("SELECT count() FROM a", "1")
			})
		})
	}
}

func TestStreamViewOnDistributedTableRequiresAtLeastOnce(t *testing.T) {
	SkipWithout(t, PrivateServer)
	t.Parallel()
	shards, a := newShardEnvs(t, SelectProtocols(t)[0]), newTable("a", nil)
	e := shards[0]
	e.Load(a)
	for _, shard := range shards {
		shard.Exec(formatViewDDL("a", dedupWindowSetting)...)
	}
	_, err := e.Sink.Stream(e.Context(), "s", a)
	require.ErrorIs(e, err, chsink.ErrSchemaMismatch)
	require.ErrorContains(e, err, "let it read the local table")
	_, err = e.OpenSink(e.DSN).Stream(e.Context(), "s")
	require.ErrorContains(e, err, `it was made with the cluster "chtest"`)

	s := openStream(e.WithSink(e.OpenSink(e.DSN, chsink.WithCluster("chtest"), chsink.WithAtLeastOnce())), a)
	s.writeRows(a, formatRows(1, 0, 1))
	s.commitPosition("1")
	e.ExpectRows("SELECT count() FROM a", "2")
	shards[0].ExpectRows(sumsQuery, "0|1")
	shards[1].ExpectRows(sumsQuery, "1|1")
}

func TestAtLeastOnceRecoveryAppliesOnlyToStreamOpen(t *testing.T) {
	RunOnOneProtocol(t, func(e *Env) {
		a := newTable("a", nil)
		e.Load(a)
		e.Exec(formatViewDDL("a", dedupWindowSetting)...)
		crashAt(e, publishPattern, faultproxy.LoseReply, newWriteFunc(a, formatRows(1, 1)), chsink.WithLease(time.Second))
		e.Exec("ALTER TABLE sums MODIFY SETTING non_replicated_deduplication_window = 1", "INSERT INTO sums VALUES (7, 1)")
		atLeastOnce := e.WithSink(e.OpenSink(e.DSN, chsink.WithAtLeastOnce()))
		bypassing := newTable("a", chsink.Append{Atomic: true})
		bypassing.BypassViews = true
		atLeastOnce.Declare(bypassing, formatRows(5, 5))
		_, err := atLeastOnce.Sink.Commit(e.Context())
		require.ErrorIs(e, err, chsink.ErrConflict)
		e.ExpectRows("SELECT sum(v) FROM sums WHERE id = 1", "1")

		warnings := openStream(atLeastOnce, newTable("b", nil)).commitPosition("2").Tables[0].Warnings
		require.Contains(e, JoinMessages(warnings, chsink.WarnMaybeTwice), `in an earlier commit of the stream "s" to "a"`)
	})
}

func TestStreamWithViewEvaluatesExpressionsBeforeRecording(t *testing.T) {
	for _, definition := range []string{
		") ENGINE = MergeTree PARTITION BY intDiv(1, v) ORDER BY id",
		") ENGINE = MergeTree ORDER BY (id, intDiv(1, v))",
		") ENGINE = MergeTree ORDER BY id TTL toDate('2100-01-01') + toInt32(intDiv(1, v))",
		", INDEX i intDiv(1, v) TYPE minmax) ENGINE = MergeTree ORDER BY id",
	} {
		t.Run(definition, func(t *testing.T) {
			RunOnOneProtocol(t, func(e *Env) {
				e.Exec(append([]string{"CREATE TABLE a (id Int64, v Int64" + definition + " " + dedupWindowSetting}, formatViewDDL("a", dedupWindowSetting)...)...)
				a := chsink.Table{Name: "a", Schema: itemSchema}
				s := openStream(e, a)
				s.writeRows(a, formatRows(1, 1))
				s.commitPosition("1")
				s.writeRows(a, formatRows(0, 2))
				_, err := s.Commit(e.Context(), "2")
				require.ErrorContains(e, err, "Division by zero")
				require.Equal(e, "1", openStream(e).Position())
			})
		})
	}
}
