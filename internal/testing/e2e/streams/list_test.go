package streams_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

func TestListStreamsAndDropStream(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		listStreams := func() []chsink.StreamInfo {
			streams, err := e.Sink.ListStreams(e.Context())
			require.NoError(e, err)
			return streams
		}
		require.NoError(e, e.Sink.DropStream(e.Context(), "s"))
		require.Empty(e, listStreams())

		a := newTable("a", nil)
		crashAt(e, recordPattern, faultproxy.LoseReply, newWriteFunc(a, formatRows(1, 1)))
		idle, err := e.Sink.Stream(e.Context(), "it's idle", a)
		require.NoError(e, err)
		require.Equal(e, []chsink.StreamInfo{{Name: "it's idle", Positions: map[string]string{}}, {Name: "s", Positions: map[string]string{"": "1"}}}, listStreams())
		e.ExpectRows("SELECT count() FROM a", "0")

		require.NoError(e, e.Sink.DropStream(e.Context(), "s"))
		require.NoError(e, e.Sink.DropStream(e.Context(), "it's idle"))
		e.ExpectRows("SELECT * FROM a", "1|1")
		e.ExpectTables("a")
		_, err = idle.Commit(e.Context(), "1")
		require.ErrorIs(e, err, chsink.ErrFenced)
		require.ErrorIs(e, err, chsink.ErrConflict)
		require.False(e, chsink.IsTransient(err))
		require.Empty(e, listStreams())
	}, longLease)
}

func TestIsTransientForServerErrors(t *testing.T) {
	const codeTooManyParts, codeAccessDenied = 252, 497
	RunOnBothProtocols(t, func(direct *Env) {
		for _, c := range []struct {
			fault       faultproxy.Fault
			isTransient bool
		}{{faultproxy.Drop, true}, {faultproxy.ReplyWithCode(codeTooManyParts), true}, {faultproxy.ReplyWithCode(codeAccessDenied), false}} {
			e, proxy := direct.OpenProxiedSink(noRetry)
			s := openStream(e)
			proxy.FailAlways("DROP COLUMN version_", c.fault)
			_, err := s.Commit(e.Context(), "1")
			require.Error(e, err)
			require.Equal(e, c.isTransient, chsink.IsTransient(err), err)
		}
		direct.Load(newTable("a", nil))
		require.False(direct, chsink.IsTransient(direct.Sink.Clone(direct.Context(), "a", "a")))
		require.False(direct, chsink.IsTransient(direct.Sink.EnsureSchema(direct.Context(), chsink.Table{})))
		require.False(direct, chsink.IsTransient(nil))
	})
}
