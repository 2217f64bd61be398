//go:build replicas

package replicaset

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/chdb"
)

// findLibrary returns the path of the pinned engine library.
var findLibrary = sync.OnceValues(func() (path string, err error) {
	if path = os.Getenv("CHDB_LIB_PATH"); path == "" {
		path, err = pinnedRelease.FetchLibrary(context.Background(), os.Stderr)
	}
	return path, cmp.Or(err, verifyLibrary(path))
})

// server is one ClickHouse server. A server of an existing cluster has only the first group of fields.
type server struct {
	shard, replica int
	native, http   url.URL

	nativePort, httpPort, fetchPort int
	keeperLink                      *keeperLink

	isStarting, isKilled atomic.Bool

	mu        sync.Mutex
	process   *chdb.Process
	isRunning bool
}

func (s *server) openDatabase(name string) *chtest.Database {
	return newDatabase(name, s.native, s.http)
}

func newDatabase(name string, native, http url.URL) *chtest.Database {
	native.Path, http.Path = "/"+name, "/"+name
	return &chtest.Database{Name: name, NativeDSN: native.String(), HTTPDSN: http.String()}
}

// start does nothing if the server is running.
func (s *server) start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isRunning {
		return nil
	}
	library, err := findLibrary()
	if err != nil {
		return err
	}
	args := append([]string{library, strconv.Itoa(s.fetchPort)}, s.process.BuildFlags()...)
	s.isStarting.Store(true)
	defer s.isStarting.Store(false)
	_, err = s.process.Start(context.Background(), roleNode, append(args, "--interactive", "--log-level=warning",
		"--enable-progress-table-toggle=0", // the toggle gives the terminal a read timeout, which looks like EOF after SIGCONT
		"--query",
		"SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP; SELECT getServerPort('tcp_port') INTO OUTFILE '"+chdb.PortsFile+"' FORMAT TSV; "+
			"SELECT count() FROM file('/dev/stdin', LineAsString)"))
	if err != nil {
		return fmt.Errorf("start replica %d of shard %d: %w", s.replica, s.shard, err)
	}
	s.isRunning = true
	s.isKilled.Store(false)
	return nil
}

func (s *server) kill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isRunning = false
	s.isKilled.Store(true)
	return s.process.Kill()
}

func (s *server) sendSignal(signal syscall.Signal) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isRunning {
		return fmt.Errorf("replica %d of shard %d is not running", s.replica, s.shard)
	}
	return syscall.Kill(s.process.PID(), signal)
}

// backgroundErrorPattern matches the start of a logged error that no query has caused, and so no client has seen.
var backgroundErrorPattern = regexp.MustCompile(`(?m)^.*\{(|BgSchPool.*)\} <(Error|Fatal)> .{0,600}`)

// readBackgroundErrors returns the last few errors since the server's latest start.
func (s *server) readBackgroundErrors() string {
	lines := backgroundErrorPattern.FindAllString(s.process.ReadLog(), -1)
	return strings.Join(lines[max(0, len(lines)-5):], "\n")
}
