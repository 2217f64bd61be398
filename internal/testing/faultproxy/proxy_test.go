package faultproxy_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// Other tests rely on each fault having its documented effect on the server.
func TestFaultEffectOnServer(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64))}
		for fault, expected := range map[faultproxy.Fault]struct{ stored, delivered string }{
			faultproxy.Drop: {"0", "0"}, faultproxy.SendHalf: {"0", "0"}, faultproxy.LoseReply: {"1", "1"},
			faultproxy.Hold: {"0", "1"}, faultproxy.Hang: {"0", "0"}, faultproxy.ReplyWithCode(252): {"0", "0"},
			faultproxy.ReplaceReplyWithCode(252): {"1", "1"},
		} {
			e.Exec("DROP TABLE IF EXISTS t")
			proxy := faultproxy.New(e, e.DSN)
			proxy.RunBefore("CREATE TABLE", func() { e.ExpectTables() })
			proxy.FailOnce("INSERT", fault)
			proxied := e.WithSink(e.OpenSink(proxy.DSN, chsink.WithRetry(0, 0)))
			proxied.Declare(table, `[{"id":1}]`)
			ctx := e.Context()
			if fault == faultproxy.Hang {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, 100*time.Millisecond)
				defer cancel()
			}
			require.Error(e, proxied.Sink.Flush(ctx), fault)
			require.NoError(e, proxied.Sink.Abort(ctx))
			e.ExpectRows("SELECT count() FROM t", expected.stored)
			proxy.DeliverHeld()
			e.ExpectRows("SELECT count() FROM t", expected.delivered)
		}
	})
}

// A held native insert has already started on the server, which must release its query id before DeliverHeld reuses it.
func TestDeliverImmediatelyAfterHold(t *testing.T) {
	RunOnBothProtocols(t, func(e *Env) {
		table := chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64))}
		proxied, proxy := e.OpenProxiedSink(chsink.WithRetry(0, 0))
		proxy.FailAlways("INSERT", faultproxy.Hold)
		for range 10 {
			proxied.Declare(table, `[{"id":1}]`)
			require.Error(e, proxied.Sink.Flush(e.Context()))
			require.Equal(e, 1, proxy.DeliverHeld())
			require.NoError(e, proxied.Sink.Abort(e.Context()))
		}
		e.ExpectRows("SELECT count() FROM t", "10")
	})
}
