//go:build replicas

package replicaset

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/chsink/chsink/internal/chdb"
)

// Servers is a ZooKeeper and the ClickHouse servers that use it. A server starts when a database first needs it.
type Servers struct {
	config       Config
	all          []*server // ordered by shard
	clusterNames map[Setup]string
	isPrivate    bool
	isExternal   bool

	portReservation net.Listener
	zooKeeper       *chdb.Process
	listeners       *listenerGroup
	fetchRules      fetchRules
}

var shared struct {
	once    sync.Once
	servers *Servers
	err     error
}

func getSharedServers() (*Servers, error) {
	shared.once.Do(func() {
		if usesExternalCluster() {
			shared.servers, shared.err = connectExternal(os.Getenv(clusterVariable), os.Getenv(dsnsVariable))
		} else {
			shared.servers, shared.err = startServers(Config{Shards: 2, SessionTimeout: 2 * time.Minute}, false)
		}
	})
	return shared.servers, shared.err
}

// Main wraps the argument of TestMain, for a package that checks for leaked goroutines: goleak.VerifyTestMain(replicaset.Main{M: m}).
// Without it, the shared servers exit with the test binary.
type Main struct{ M *testing.M }

// Run runs the tests, and then stops the shared servers.
func (m Main) Run() int {
	code := m.M.Run()
	if shared.servers != nil && !shared.servers.isExternal {
		if err := shared.servers.close(); err != nil {
			fmt.Fprintln(os.Stderr, "replicaset:", err)
			return 1
		}
	}
	return code
}

// NewServers starts private servers, which run until t ends. It skips t if the tests run on an existing cluster.
func NewServers(t testing.TB, config Config) *Servers {
	t.Helper()
	if usesExternalCluster() {
		t.Skip("the test needs private servers, and " + dsnsVariable + " is set")
	}
	s, err := startServers(config, true)
	require.NoError(t, err)
	t.Cleanup(func() {
		for _, server := range s.all {
			if t.Failed() {
				t.Logf("background errors of replica %d of shard %d:\n%s", server.replica, server.shard, server.readBackgroundErrors())
			}
		}
		require.NoError(t, s.close())
	})
	return s
}

func startServers(config Config, isPrivate bool) (_ *Servers, err error) {
	config = config.withDefaults()
	s := &Servers{
		config: config, isPrivate: isPrivate, listeners: newListenerGroup(), fetchRules: fetchRules{byDatabase: map[string]fetchRule{}},
		clusterNames: map[Setup]string{ReplicatedTables: firstShardCluster, ShardedTables: allShardsCluster},
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	serverCount := config.Shards * config.Replicas
	var keeperPort int
	if keeperPort, s.portReservation, err = reservePorts(1 + 2*serverCount); err != nil {
		return nil, err
	}
	user := url.User("default")
	if config.Password != "" {
		user = url.UserPassword("default", config.Password)
	}
	for i := range serverCount {
		nativePort, httpPort := keeperPort+1+2*i, keeperPort+2+2*i
		s.all = append(s.all, &server{
			shard: i / config.Replicas, replica: i % config.Replicas, nativePort: nativePort, httpPort: httpPort,
			native:     url.URL{Scheme: "clickhouse", User: user, Host: formatAddress(nativePort)},
			http:       url.URL{Scheme: "http", User: user, Host: formatAddress(httpPort)},
			keeperLink: &keeperLink{ctx: s.listeners.ctx, address: formatAddress(keeperPort)},
		})
	}
	for _, server := range s.all {
		if err := s.configureServer(server, keeperPort); err != nil {
			return nil, err
		}
	}
	s.zooKeeper, err = startZooKeeper(keeperPort)
	return s, err
}

func (s *Servers) configureServer(server *server, keeperPort int) (err error) {
	if s.isPrivate { // shared servers get no faults, and are faster without the relay
		if keeperPort, err = s.listeners.serveTCP(server.keeperLink.serveNode); err != nil {
			return err
		}
	}
	if server.fetchPort, err = s.listeners.serveHTTP(newFetchHandler(server, &s.fetchRules)); err != nil {
		return err
	}
	loginPort, err := s.listeners.serveHTTP(newLoginHandler(server, s.config.Password))
	if err != nil {
		return err
	}
	server.process, err = chdb.NewProcess(s.config.buildEngineConfig(server, s.all, keeperPort, loginPort))
	return err
}

func (s *Servers) close() (err error) {
	for _, server := range s.all {
		if server.process != nil {
			err = errors.Join(err, server.kill(), server.process.Remove())
		}
	}
	if s.zooKeeper != nil {
		err = errors.Join(err, s.zooKeeper.Remove())
	}
	s.listeners.close()
	if s.portReservation != nil {
		err = errors.Join(err, s.portReservation.Close())
	}
	return err
}

// forEach calls do for all items concurrently, and returns the first error.
func forEach[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
