//go:build replicas

package replicaset

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
)

// Policy says how a load balancer selects a node. Every policy skips a node that refuses the connection.
type Policy string

// The policies.
const (
	RoundRobin       Policy = "round-robin"       // each connection goes to the next node
	LeastConnections Policy = "least-connections" // each connection goes to the node with the fewest open connections, or the first of several
	SpreadRequests   Policy = "spread-requests"   // RoundRobin, but each HTTP request goes to the next node
	StickyRequests   Policy = "sticky-requests"   // SpreadRequests, but requests with the same replica tag go to one node, as in Cloud
)

const replicaTagHeader = "X-ClickHouse-Replica-Tag"

// NewBalancer returns the database behind a new load balancer for both protocols, over nodes or else over all nodes.
// The balancer runs until the test ends, so open sinks afterwards.
func (c *Cluster) NewBalancer(policy Policy, nodes ...*Node) *chtest.Database {
	c.t.Helper()
	if nodes == nil {
		nodes = c.Nodes
	}
	listeners := newListenerGroup()
	c.t.Cleanup(listeners.close)
	startListener := func(selectDSN func(*Node) string, balancesRequests bool) url.URL {
		b := &balancer{policy: policy, backendByTag: map[string]*backend{}}
		var dsn *url.URL
		var err error
		for _, n := range nodes {
			dsn, err = url.Parse(selectDSN(n))
			require.NoError(c.t, err)
			b.backends = append(b.backends, &backend{address: dsn.Host, isKilled: n.server.isKilled.Load})
		}
		var port int
		if balancesRequests {
			port, err = listeners.serveHTTP(b.serveRequest)
		} else {
			port, err = listeners.serveTCP(b.serveConnection)
		}
		require.NoError(c.t, err)
		dsn.Host = formatAddress(port)
		return *dsn
	}
	return newDatabase(c.Database,
		startListener(func(n *Node) string { return n.NativeDSN }, false),
		startListener(func(n *Node) string { return n.HTTPDSN }, policy == SpreadRequests || policy == StickyRequests))
}

type balancer struct {
	policy Policy

	mu           sync.Mutex
	backends     []*backend // unless the policy is LeastConnections, the least recently selected backend is first
	backendByTag map[string]*backend
}

type backend struct {
	address         string
	isKilled        func() bool // a proxy at address accepts connections even then
	connectionCount int
}

// connect returns a connection to the backend that the policy selects, and the function that closes it. conn is nil if all refuse.
func (b *balancer) connect(tag string) (conn net.Conn, release func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	candidates := slices.Clone(b.backends)
	if b.policy == LeastConnections {
		slices.SortStableFunc(candidates, func(x, y *backend) int { return cmp.Compare(x.connectionCount, y.connectionCount) })
	}
	if bound := b.backendByTag[tag]; bound != nil {
		candidates = slices.Insert(candidates, 0, bound)
	}
	for _, selected := range candidates {
		if selected.isKilled() {
			continue
		}
		conn, err := net.Dial("tcp", selected.address)
		if err != nil {
			continue
		}
		if b.policy != LeastConnections && b.backendByTag[tag] != selected {
			b.backends = append(slices.DeleteFunc(b.backends, func(other *backend) bool { return other == selected }), selected)
		}
		if b.policy == StickyRequests && tag != "" {
			b.backendByTag[tag] = selected
		}
		selected.connectionCount++
		return conn, func() {
			_ = conn.Close()
			b.mu.Lock()
			defer b.mu.Unlock()
			selected.connectionCount--
		}
	}
	return nil, nil
}

func (b *balancer) serveConnection(client net.Conn) {
	if server, release := b.connect(""); server != nil {
		defer release()
		relay(client, server)
	}
}

func (b *balancer) serveRequest(w http.ResponseWriter, request *http.Request) {
	server, release := b.connect(request.Header.Get(replicaTagHeader))
	if server == nil {
		panic(http.ErrAbortHandler)
	}
	defer release()
	proxy := newReverseProxy(server.RemoteAddr().String())
	proxy.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) { return server, nil }
	// The server sends progress headers while the client is still sending an insert.
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy.ServeHTTP(w, request)
}
