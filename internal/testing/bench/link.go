//go:build unix

package main

import (
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	defaultRoundTrip = 20 * time.Millisecond
	bytesPerSecond   = 100e6
	packetBytes      = 64 << 10
	windowPackets    = 64 // packets in flight on one connection: twice the bandwidth-delay product
)

// link is a loopback proxy that simulates network latency and bandwidth. All connections share the bandwidth.
type link struct {
	dsn            string
	roundTrip      time.Duration
	listener       net.Listener
	bandwidth      *rate.Limiter
	roundTripCount atomic.Int64 // length of the longest chain of sequential round trips
}

func newLink(dsn string) (*link, error) { return newLinkWithRoundTrip(dsn, defaultRoundTrip) }

func newLinkWithRoundTrip(dsn string, roundTrip time.Duration) (*link, error) {
	u, err := url.Parse(dsn)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := u.Host
	u.Host = listener.Addr().String()
	l := &link{dsn: u.String(), roundTrip: roundTrip, listener: listener, bandwidth: rate.NewLimiter(bytesPerSecond, 8*packetBytes)}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client, server)
		}
	}()
	return l, nil
}

func (l *link) close() { _ = l.listener.Close() }

func (l *link) serve(client net.Conn, addr string) {
	server, err := net.Dial("tcp", addr)
	if err != nil {
		_ = client.Close()
		return
	}
	var trip atomic.Int64 // index of this connection's request in the chain
	go l.forwardPackets(server, client, func() { trip.Store(l.roundTripCount.Load() + 1) }, func() {})
	l.forwardPackets(client, server, func() {}, func() {
		if n := trip.Load(); n > 0 {
			l.roundTripCount.CompareAndSwap(n-1, n)
		}
	})
}

type packet struct {
	bytes     [packetBytes]byte
	byteCount int
	due       time.Time
}

var packetPool = sync.Pool{New: func() any { return new(packet) }}

// forwardPackets copies bytes in one direction. It calls onSend when it reads a packet, and onReceive when it delivers the packet.
func (l *link) forwardPackets(to, from net.Conn, onSend, onReceive func()) {
	inFlight := make(chan *packet, windowPackets)
	go func() {
		defer close(inFlight)
		for err := error(nil); err == nil; {
			p := packetPool.Get().(*packet)
			p.byteCount, err = from.Read(p.bytes[:])
			if p.byteCount > 0 {
				onSend()
				_ = l.bandwidth.WaitN(context.Background(), p.byteCount)
				p.due = time.Now().Add(l.roundTrip / 2)
				inFlight <- p
			}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		onReceive()
		_, _ = to.Write(p.bytes[:p.byteCount]) // the other direction sees a broken connection
		packetPool.Put(p)
	}
	_ = to.Close()
}
