package faults_test

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// The proxy responds like a busy server, before the statement starts. Another sink appends concurrently.
func TestCommitRetriesUnstartedPublishWithConcurrentWriter(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		appended string
		expected []string
	}{
		"other rows": {formatRow(3, 3), []string{"1|1", "2|2", "3|3"}},
		"equal rows": {formatRow(2, 2), []string{"1|1", "2|2", "2|2"}},
	} {
		t.Run(name, func(t *testing.T) {
			RunOnBothProtocols(t, func(direct *Env) {
				direct.Load(newTable(nil), formatRow(1, 1))
				e, proxy := direct.OpenProxiedSink()
				var triggered atomic.Bool
				proxy.AddRule(func(s faultproxy.Step) faultproxy.Fault {
					if !strings.Contains(s.SQL, "`t` ATTACH") || triggered.Swap(true) {
						return faultproxy.None
					}
					direct.Load(newTable(nil), c.appended)
					return faultproxy.ReplyWithCode(202)
				})
				e.Load(newTable(chsink.Append{Atomic: true}), formatRow(2, 2))
				e.ExpectRows(selectAllQuery, c.expected...)
			})
		})
	}
}

func TestSafeToRetryFalseAfterWindowOverflow(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		smallWindowTable := newTable(nil)
		smallWindowTable.Layout.Settings = map[string]any{windowSetting: 3}
		runUntilError := func() error {
			e.Declare(smallWindowTable)
			for i := range 5 {
				require.NoError(e, e.Write(smallWindowTable, formatRow(i, 0), chsink.WithToken(strconv.Itoa(i))))
				require.NoError(e, e.Sink.Flush(e.Context()))
			}
			defer func() { require.NoError(e, e.Sink.Abort(e.Context())) }()
			return e.Sink.Write(e.Context(), "t", nil)
		}
		if chsink.SafeToRetry(runUntilError()) {
			require.Error(e, runUntilError())
		}
		e.ExpectRows("SELECT count() FROM t", "5")
	})
}

func TestAbortWithoutDiscardedRowsAllowsLaterCalls(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		e.Declare(newTable(nil), formatRow(1, 1))
		require.NoError(e, e.Sink.Flush(e.Context()))
		require.NoError(e, e.Sink.Abort(e.Context()))
		e.ExpectRows(selectAllQuery, "1|1")
		require.NoError(e, e.Sink.Flush(e.Context()))
		require.NoError(e, discardResult(e.Sink.Commit(e.Context())))
	})
}

// With SingleWriter, a rewrite without partitions needs no exchange until its columns change.
func TestEnsureSchemaRedeclarationProbesExchange(t *testing.T) {
	RunOnBothProtocols(t, func(direct *Env) {
		direct.Load(newTable(nil), formatRow(1, 1))
		e, proxy := direct.OpenProxiedSink()
		proxy.FailAlways(exchangeSQL, faultproxy.ReplyWithCode(48))
		merged := newTable(chsink.Merge{})
		merged.SingleWriter = true
		e.Declare(merged, formatRow(2, 2))
		merged.Schema = NewSchema(append(itemSchema.Fields(), NullableField("extra", Int64))...)
		if err := e.Sink.EnsureSchema(e.Context(), merged); err != nil {
			require.ErrorIs(e, err, chsink.ErrUnsupportedServer)
			return
		}
		e.Commit()
	})
}
