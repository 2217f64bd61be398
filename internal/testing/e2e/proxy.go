package e2e

import (
	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/testing/faultproxy"
)

// OpenProxiedSink returns a copy of e with a new sink, which connects through the returned fault proxy.
func (e *Env) OpenProxiedSink(opts ...chsink.Option) (*Env, *faultproxy.Proxy) {
	e.Helper()
	proxy := faultproxy.New(e, e.DSN)
	return e.WithSink(e.OpenSink(proxy.DSN, opts...)), proxy
}
