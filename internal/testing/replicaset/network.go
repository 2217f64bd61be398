//go:build replicas

package replicaset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	loopback = "127.0.0.1"
	// fetchHost is a node's second loopback address, on which the HTTP port serves parts.
	fetchHost = "127.0.0.2"

	// waitTimeout limits a wait for an event that must occur. It is long, so that a loaded machine fails no test.
	waitTimeout = 3 * time.Minute
)

func formatAddress(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func retryUntilSuccess(attempt func() error) error {
	_, err := backoff.Retry(context.Background(), func() (struct{}, error) { return struct{}{}, attempt() },
		backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxElapsedTime(waitTimeout))
	return err
}

// reservePorts returns the first of count consecutive free ports. They are below the ephemeral range, so that no outgoing connection
// takes the port of a killed node. The listener occupies the block's first port, which makes other test binaries skip the block.
func reservePorts(count int) (first int, reservation net.Listener, err error) {
	const lowestPort, blockSize, blockCount = 10000, 64, 150
	if count >= blockSize {
		return 0, nil, fmt.Errorf("the servers need %d ports, the limit is %d", count, blockSize-1)
	}
	for _, block := range rand.Perm(blockCount) {
		base := lowestPort + block*blockSize
		if reservation, err = net.Listen("tcp", formatAddress(base)); err != nil {
			continue
		}
		for port := base + 1; port <= base+count && err == nil; port++ {
			var probe net.Listener
			if probe, err = net.Listen("tcp", formatAddress(port)); err == nil {
				err = probe.Close()
			}
		}
		if err == nil {
			return base + 1, reservation, nil
		}
		_ = reservation.Close()
	}
	return 0, nil, fmt.Errorf("reserve %d ports: %w", count, err)
}

// listenerGroup owns listeners on loopback and their connections.
type listenerGroup struct {
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

func newListenerGroup() *listenerGroup {
	g := &listenerGroup{}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	return g
}

func (g *listenerGroup) close() {
	g.cancel()
	g.workers.Wait()
}

// serveTCP calls handle for each connection to the returned port. The connection closes when handle returns.
func (g *listenerGroup) serveTCP(handle func(client net.Conn)) (port int, _ error) {
	listener, err := net.Listen("tcp", formatAddress(0))
	if err != nil {
		return 0, err
	}
	context.AfterFunc(g.ctx, func() { _ = listener.Close() })
	g.workers.Go(func() {
		for {
			client, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err == nil {
				g.workers.Go(func() {
					defer context.AfterFunc(g.ctx, func() { _ = client.Close() })()
					defer func() { _ = client.Close() }()
					handle(client)
				})
			}
		}
	})
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// discardLog suppresses the messages about connections that a test has broken.
var discardLog = log.New(io.Discard, "", 0)

func (g *listenerGroup) serveHTTP(handler http.HandlerFunc) (port int, _ error) {
	listener, err := net.Listen("tcp", formatAddress(0))
	if err != nil {
		return 0, err
	}
	server := &http.Server{Handler: handler, ErrorLog: discardLog}
	context.AfterFunc(g.ctx, func() { _ = server.Close() })
	g.workers.Go(func() { _ = server.Serve(listener) })
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// relay copies bytes in both directions until either side closes, and then closes both.
func relay(client, server net.Conn) {
	var copies sync.WaitGroup
	for _, pair := range [][2]net.Conn{{client, server}, {server, client}} {
		copies.Go(func() {
			_, _ = io.Copy(pair[0], pair[1])
			_, _ = client.Close(), server.Close()
		})
	}
	copies.Wait()
}
