package transport

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ClickHouse/clickhouse-go/v2"
)

type Client struct {
	config          *Config
	hosts           []*host
	roundRobinIndex atomic.Uint32

	mu          sync.Mutex
	hostsByAddr map[string]*host // includes the servers outside the DSN
}

// NewClient returns a client without opening a connection.
func NewClient(config *Config) (*Client, error) {
	c := &Client{config: config, hostsByAddr: map[string]*host{}}
	for _, addr := range config.options.Addr {
		host, err := newHost(config, addr)
		if err != nil {
			return nil, err
		}
		c.hosts, c.hostsByAddr[addr] = append(c.hosts, host), host
	}
	return c, nil
}

// PickHost returns the first host that responds, in the order of ConnOpenStrategy. A single host is queried only once.
func (c *Client) PickHost(ctx context.Context, queryID string) (Conn, error) {
	if len(c.hosts) == 1 && c.hosts[0].Server() != nil {
		return c.hosts[0], nil
	}
	firstIndex := 0
	switch c.config.options.ConnOpenStrategy {
	case clickhouse.ConnOpenRoundRobin:
		firstIndex = int(c.roundRobinIndex.Add(1))
	case clickhouse.ConnOpenRandom:
		firstIndex = rand.IntN(len(c.hosts))
	case clickhouse.ConnOpenInOrder:
	}
	var errs []error
	for i := range c.hosts {
		host := c.hosts[(firstIndex+i)%len(c.hosts)]
		err := host.loadServerInfo(ctx, queryID)
		if err == nil {
			return host, nil
		}
		errs = append(errs, err)
		if ctx.Err() != nil {
			break
		}
	}
	return nil, errors.Join(errs...)
}

// Connect returns the server at addr, which need not be in the DSN, using the DSN's protocol, credentials and settings.
func (c *Client) Connect(ctx context.Context, addr, queryID string) (_ Conn, err error) {
	c.mu.Lock()
	host := c.hostsByAddr[addr]
	if host == nil {
		if host, err = newHost(c.config, addr); err == nil {
			c.hostsByAddr[addr] = host
		}
	}
	c.mu.Unlock()
	if err == nil && host.Server() == nil {
		err = host.loadServerInfo(ctx, queryID)
	}
	return host, err
}

func (c *Client) Addrs() []string { return c.config.options.Addr }

// NativePort is the server's name for the port of the native protocol without TLS.
const NativePort = "tcp_port"

// PortName returns the server's name for the kind of port that the client uses.
func (c *Client) PortName() string {
	return map[string]string{"9000": NativePort, "9440": "tcp_port_secure", "8123": "http_port", "8443": "https_port"}[getDefaultPort(&c.config.options)]
}

// Close closes the idle connections. A connection in use is closed when its request ends.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, host := range slices.AppendSeq(slices.Clone(c.hosts), maps.Values(c.hostsByAddr)) {
		host.close()
	}
}
