//go:build linux || darwin

// Package older runs ClickHouse 26.5 for the tests. That engine cannot listen on a port, so a child process serves an HTTP frontend.
package older

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"

	"github.com/cenkalti/backoff/v5"

	"github.com/chsink/chsink/chtest"
	"github.com/chsink/chsink/internal/chdb"
)

var release = chdb.Release{
	Name:      "@chdb/lib-linux-x64-gnu",
	Version:   "26.5.3",
	Integrity: "sha512-fPrLmRt5Moor9yGz4mazbrNje4t7X9KB2mTGkXFWRxRBs2iKy8yh6jx11xsa0Qr3iDFMU/yHqd+bVdYJXu3QaQ==",
}

const frontendRole = "older"

func init() { chdb.ServeRole(frontendRole, serveFrontend) }

// Server is the engine and its frontend. It runs until Close, or until this process exits.
type Server struct {
	library, addr string
	child         *chdb.Process
}

// Start downloads the engine if necessary, and starts it on loopback. compatibility is the release whose default settings apply, such as
// "25.8", or empty for the engine's own defaults.
func Start(ctx context.Context, compatibility string) (*Server, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return nil, errors.New("the older engine is pinned for Linux on x86-64 only")
	}
	library, err := release.FetchLibrary(ctx, os.Stderr)
	if err != nil {
		return nil, fmt.Errorf("fetch the older engine: %w", err)
	}
	child, err := chdb.NewProcess(chdb.Config{Profile: "<compatibility>" + compatibility + "</compatibility>", TimeZone: "UTC"})
	if err != nil {
		return nil, err
	}
	s := &Server{library: library, addr: "127.0.0.1:0", child: child}
	if err := s.Restart(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Database returns a handle for the database name. It does not create the database; "default" always exists.
func (s *Server) Database(name string) *chtest.Database {
	return &chtest.Database{Name: name, HTTPDSN: "http://default@" + s.addr + "/" + name}
}

// Kill ends the server as kill -9 does. Its data is kept.
func (s *Server) Kill() error { return s.child.Kill() }

// Restart kills the server if it is running, and starts it on the same port with the same data.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Kill(); err != nil {
		return err
	}
	// This release occasionally aborts in a mutex while it starts.
	addr, err := backoff.Retry(ctx, func() (string, error) {
		return s.child.Start(ctx, frontendRole, append([]string{s.library, s.addr}, s.child.BuildFlags()...))
	}, backoff.WithMaxTries(3))
	if err == nil {
		s.addr = addr
	}
	return err
}

// Close ends the server and deletes its data.
func (s *Server) Close() error { return s.child.Remove() }

// serveFrontend is the main function of the child process. args are the library path, the address and the engine's flags.
func serveFrontend(args []string) error {
	engine, err := loadEngine(args[0], args[2:])
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", args[1])
	if err != nil {
		return err
	}
	if err := os.WriteFile(chdb.PortsFile, []byte(listener.Addr().String()+"\n"), 0o600); err != nil {
		return err
	}
	return http.Serve(listener, &frontend{engine: engine})
}
