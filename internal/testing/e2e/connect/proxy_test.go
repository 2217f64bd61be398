package connect_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// recordingProxy forwards connections to the test's server, and records the bytes that the clients send.
type recordingProxy struct {
	addr string
	mu   sync.Mutex
	sent bytes.Buffer
}

func (t *recordingProxy) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sent.Write(p)
}

func (t *recordingProxy) getSentText() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sent.String()
}

// startRecordingProxy listens on loopback, with TLS if tlsConfig is set. edit, if set, rewrites each chunk that the server sends.
func startRecordingProxy(e *Env, tlsConfig *tls.Config, edit func([]byte) []byte) *recordingProxy {
	listener, err := new(net.ListenConfig).Listen(e.Context(), "tcp", "127.0.0.1:0")
	require.NoError(e, err)
	if tlsConfig != nil {
		listener = tls.NewListener(listener, tlsConfig)
	}
	e.Cleanup(func() { _ = listener.Close() })
	t, upstream := &recordingProxy{addr: listener.Addr().String()}, parseDSN(e).Host
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(e.Context(), "tcp", upstream)
			if err != nil {
				_ = client.Close()
				continue
			}
			go func() { _, _ = io.Copy(io.MultiWriter(t, server), client); _ = server.Close() }()
			go func() { _, _ = io.Copy(editingWriter{client, edit}, server); _ = client.Close() }()
		}
	}()
	return t
}

type editingWriter struct {
	out  io.Writer
	edit func([]byte) []byte
}

func (w editingWriter) Write(p []byte) (int, error) {
	if w.edit == nil {
		return w.out.Write(p)
	}
	_, err := w.out.Write(w.edit(p))
	return len(p), err
}

func parseDSN(e *Env) *url.URL {
	u, err := url.Parse(e.DSN)
	require.NoError(e, err)
	return u
}

// replaceDSNHosts returns the test's DSN with its hosts replaced by hosts.
func replaceDSNHosts(e *Env, hosts string) string {
	u := parseDSN(e)
	u.Host = hosts
	return u.String()
}

// newCertificate returns a server TLS configuration for 127.0.0.1, and the roots that trust its certificate.
func newCertificate() (*tls.Config, *x509.CertPool) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return &tls.Config{Certificates: server.TLS.Certificates}, roots
}

func findClosedAddr(e *Env) string {
	listener, err := new(net.ListenConfig).Listen(e.Context(), "tcp", "127.0.0.1:0")
	require.NoError(e, err)
	require.NoError(e, listener.Close())
	return listener.Addr().String()
}

// disableEnvProxy keeps requests for a fake host name from going to a proxy set in the environment.
func disableEnvProxy(pool *http.Transport) (http.RoundTripper, error) {
	pool.Proxy = nil
	return pool, nil
}
