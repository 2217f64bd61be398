//go:build replicas

package replicaset

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
)

// keeperLink relays one node's connections to ZooKeeper, so that a test can end that node's sessions without waiting for a timeout.
type keeperLink struct {
	ctx     context.Context
	address string // ZooKeeper's

	mu           sync.Mutex
	blocked      bool
	sessions     []*keeperSession
	interceptors []interceptor
}

// interceptor handles the next request that contains text.
type interceptor struct {
	text   string
	handle func() RequestFault
}

type keeperSession struct {
	client, server net.Conn
	writeMu        sync.Mutex    // keeps the packets to server whole
	closed         chan struct{} // closed when ZooKeeper has closed the connection
}

// closeSessionPacket is ZooKeeper's closeSession request: the length 8, a request id, and the operation -11.
const closeSessionPacket = "\x00\x00\x00\x08" + "\x7f\xff\xff\xff" + "\xff\xff\xff\xf5"

// serveNode keeps the connection to ZooKeeper open after the node has closed its side, so that a killed node's session can still be ended.
func (l *keeperLink) serveNode(client net.Conn) {
	s := l.openSession(client)
	if s == nil {
		return
	}
	defer context.AfterFunc(l.ctx, func() { _ = s.server.Close() })()
	go func() {
		defer close(s.closed)
		_, _ = io.Copy(client, struct{ io.Reader }{s.server})
		_ = client.Close()
		_, _ = io.Copy(io.Discard, s.server)
		_ = s.server.Close()
	}()
	for requests := bufio.NewReader(client); ; {
		packet := make([]byte, 4)
		if _, err := io.ReadFull(requests, packet); err != nil {
			break
		}
		packet = append(packet, make([]byte, binary.BigEndian.Uint32(packet))...)
		if _, err := io.ReadFull(requests, packet[4:]); err != nil {
			break
		}
		fault := l.intercept(packet)
		if fault == ForwardRequest {
			s.send(packet)
			continue
		}
		_ = client.Close()
		if fault == LoseReply {
			s.send(packet)
		}
		s.send([]byte(closeSessionPacket))
	}
	<-s.closed
}

func (l *keeperLink) addInterceptor(i interceptor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interceptors = append(l.interceptors, i)
}

// intercept removes and calls the first interceptor that matches packet.
func (l *keeperLink) intercept(packet []byte) RequestFault {
	l.mu.Lock()
	index := slices.IndexFunc(l.interceptors, func(i interceptor) bool { return bytes.Contains(packet, []byte(i.text)) })
	if index < 0 {
		l.mu.Unlock()
		return ForwardRequest
	}
	handle := l.interceptors[index].handle
	l.interceptors = slices.Delete(l.interceptors, index, index+1)
	l.mu.Unlock()
	return handle()
}

func (l *keeperLink) openSession(client net.Conn) *keeperSession {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blocked {
		return nil
	}
	server, err := net.Dial("tcp", l.address)
	if err != nil {
		return nil
	}
	s := &keeperSession{client: client, server: server, closed: make(chan struct{})}
	l.sessions = append(l.sessions, s)
	return s
}

func (s *keeperSession) send(packet []byte) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	_, _ = s.server.Write(packet) // a failure also ends the reader, which closes the client
}

func (l *keeperLink) setBlocked(blocked bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.blocked = blocked
}

// endSessions returns once ZooKeeper has ended the node's sessions. The node gets no reply to its requests in flight.
func (l *keeperLink) endSessions() {
	l.mu.Lock()
	sessions := l.sessions
	l.sessions = nil
	l.mu.Unlock()
	for _, s := range sessions {
		_ = s.client.Close()
		s.send([]byte(closeSessionPacket))
		<-s.closed
	}
}
