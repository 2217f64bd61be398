//go:build replicas

package replicaset

import (
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chsink/chsink/internal/sqltext"
)

// fetchRules says, by database, how the nodes answer the requests of other replicas for parts.
type fetchRules struct {
	mu         sync.Mutex
	byDatabase map[string]fetchRule
}

type fetchRule struct {
	held  bool
	delay time.Duration
}

func (r *fetchRules) set(database string, rule fetchRule) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byDatabase[database] = rule; rule == (fetchRule{}) {
		delete(r.byDatabase, database)
	}
}

// find returns the rule for the database that findDatabase returns. It calls findDatabase only if any rule exists.
func (r *fetchRules) find(findDatabase func() string) fetchRule {
	r.mu.Lock()
	isEmpty := len(r.byDatabase) == 0
	r.mu.Unlock()
	if isEmpty {
		return fetchRule{}
	}
	database := findDatabase()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byDatabase[database]
}

// newFetchHandler returns the handler of the address at which other replicas request the parts of s.
func newFetchHandler(s *server, rules *fetchRules) http.HandlerFunc {
	proxy := newReverseProxy(net.JoinHostPort(fetchHost, strconv.Itoa(s.httpPort)))
	var databaseByEndpoint sync.Map
	return func(w http.ResponseWriter, request *http.Request) {
		rule := rules.find(func() string {
			endpoint := request.URL.Query().Get("endpoint")
			if database, ok := databaseByEndpoint.Load(endpoint); ok {
				return database.(string)
			}
			replicaPath := endpoint[strings.Index(endpoint, "/")+1:]
			database, _ := s.openDatabase("").Query(request.Context(), "SELECT database FROM system.replicas WHERE endsWith(replica_path, "+sqltext.QuoteLiteral(replicaPath)+")")
			if database != "" {
				databaseByEndpoint.Store(endpoint, database)
			}
			return database
		})
		// A request that blocked instead would also block DROP TABLE on the requesting replica.
		if rule.held {
			http.Error(w, "the test holds back fetches", http.StatusServiceUnavailable)
			return
		}
		select {
		case <-time.After(rule.delay):
			proxy.ServeHTTP(w, request)
		case <-request.Context().Done():
		}
	}
}

// newReverseProxy returns a proxy that uses a new connection for each request, and closes the client's connection if address fails.
func newReverseProxy(address string) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: address}) },
		Transport:     &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		FlushInterval: -1,
		ErrorLog:      discardLog,
		ErrorHandler:  func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
}

// HoldFetches makes every fetch of the database's parts fail until ReleaseFetches, so that a new part stays on the replica that wrote it.
// To hold back one table on one node, run SYSTEM STOP FETCHES there.
func (c *Cluster) HoldFetches() { c.setFetchRule(fetchRule{held: true}) }

// DelayFetches delays every fetch of the database's parts until ReleaseFetches.
func (c *Cluster) DelayFetches(delay time.Duration) { c.setFetchRule(fetchRule{delay: delay}) }

// ReleaseFetches ends HoldFetches and DelayFetches. The replicas retry within about a second.
func (c *Cluster) ReleaseFetches() { c.setFetchRule(fetchRule{}) }

func (c *Cluster) setFetchRule(rule fetchRule) {
	if c.servers.isExternal {
		c.t.Skip("the fetches of an existing cluster cannot be controlled")
	}
	c.servers.fetchRules.set(c.Database, rule)
}
