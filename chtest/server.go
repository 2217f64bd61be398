package chtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"sync"
)

const loopback = "127.0.0.1"

var errClosed = errors.New("the server is closed")

// Config configures a private server. The zero value is usable.
type Config struct {
	XML      string    // extra elements inside <clickhouse>
	Users    string    // extra elements inside <users>; the user "default" exists, without a password
	TimeZone string    // an IANA name; default UTC
	Log      io.Writer // download notices; default os.Stderr

	ports   portPair // if zero, the backend assigns the ports
	profile string   // extra elements of the embedded engine's default profile
}

// Server is a running ClickHouse. Its methods are safe for concurrent use.
type Server struct {
	native, http url.URL

	mu      sync.Mutex
	process serverProcess // nil once closed
}

// serverProcess is a backend's server. Its ports and data persist after kill.
type serverProcess interface {
	start(ctx context.Context) error
	kill() error   // does nothing if the server is not running
	remove() error // kills the server and deletes its data
}

type portPair struct{ native, http int }

// findFreePorts does not reserve the ports, so another process can bind them first.
func findFreePorts(serverCount int) ([]portPair, error) {
	available := make([]portPair, serverCount)
	for i := range available {
		for _, port := range []*int{&available[i].native, &available[i].http} {
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
			if err != nil {
				return nil, err
			}
			defer func() { _ = listener.Close() }() // closed on return, so that all ports are distinct
			*port = listener.Addr().(*net.TCPAddr).Port
		}
	}
	return available, nil
}

// NewServer starts a private server on loopback. The context bounds only the start. The server runs
// until Close, or until this process ends in any way. NewServer ignores CHTEST_DSN.
func NewServer(ctx context.Context, config Config) (*Server, error) {
	return startFirstAvailable(ctx, config, embeddedBackend, dockerBackend)
}

func newLocalServer(p serverProcess, serverPorts portPair) *Server {
	formatURL := func(scheme string, port int) url.URL {
		return url.URL{Scheme: scheme, User: url.User("default"), Host: net.JoinHostPort(loopback, strconv.Itoa(port))}
	}
	return &Server{native: formatURL("clickhouse", serverPorts.native), http: formatURL("http", serverPorts.http), process: p}
}

// Database returns a handle for the database name, without creating it. "default" always exists.
func (s *Server) Database(name string) *Database {
	formatDSN := func(u url.URL) string {
		u.Path, u.RawPath = "/"+name, ""
		return u.String()
	}
	return &Database{Name: name, NativeDSN: formatDSN(s.native), HTTPDSN: formatDSN(s.http)}
}

// Kill terminates the server as kill -9 does, and waits for it to exit. Its data is kept.
func (s *Server) Kill() error {
	return s.withProcess("kill", serverProcess.kill)
}

// Restart kills the server if it is running, and starts it on the same ports with the same data.
func (s *Server) Restart(ctx context.Context) error {
	return s.withProcess("restart", func(p serverProcess) error {
		if err := p.kill(); err != nil {
			return err
		}
		return p.start(ctx)
	})
}

// Close terminates the server and deletes its data. A second Close does nothing.
func (s *Server) Close() error {
	err := s.withProcess("close", func(p serverProcess) error {
		s.process = nil
		return p.remove()
	})
	if errors.Is(err, errClosed) {
		return nil
	}
	return err
}

func (s *Server) withProcess(operation string, action func(serverProcess) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := errClosed
	if s.process != nil {
		err = action(s.process)
	}
	if err != nil {
		return fmt.Errorf("chtest: %s: %w", operation, err)
	}
	return nil
}
