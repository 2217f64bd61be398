package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/catalog"
	sinkreport "github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// host is a connection to one server, for the command's own SQL.
type host struct {
	*transport.Session
	identity        string
	createdDatabase bool // the command created the database on this host
}

// pinnedConn stays on one server behind a load balancer, so that a read and its sync reach the same server.
type pinnedConn struct {
	transport.Conn
	id string
}

func (p pinnedConn) Do(ctx context.Context, r transport.Request) (transport.Rows, error) {
	r.ReplicaID = p.id
	return p.Conn.Do(ctx, r)
}

type nopObserver struct{}

func (nopObserver) OnInsert(sinkreport.InsertEvent) {}
func (nopObserver) OnRetry(sinkreport.RetryEvent)   {}
func (nopObserver) OnDDL(sinkreport.DDLEvent)       {}
func (nopObserver) OnReject(sinkreport.RejectEvent) {}

func newSession() *transport.Session {
	return transport.NewSession(rand.Text(), transport.RetryLimits{Timeout: 30 * time.Second, MaxDelay: time.Second}, nopObserver{})
}

// hosts are the distinct servers of the DSN, of -replicas and of -cluster. The DSN's server is first.
type hosts struct {
	all     []*host
	clients []*transport.Client
}

func (h *hosts) connect(ctx context.Context, c config) error {
	for _, options := range append([]*clickhouse.Options{c.dsn}, c.replicas...) {
		if err := h.dial(ctx, options); err != nil {
			return err
		}
	}
	if c.cluster == "" {
		return nil
	}
	addrs, err := h.listOtherMembers(ctx, c.cluster)
	if err != nil {
		return fmt.Errorf("list the hosts of cluster %q: %w", c.cluster, err)
	}
	for _, addr := range addrs {
		conn, err := h.clients[0].Connect(ctx, addr, newSession().NewQueryID())
		if err == nil {
			err = h.addHost(ctx, conn)
		}
		if err != nil {
			return fmt.Errorf("connect to %s of cluster %q: %w", addr, c.cluster, err)
		}
	}
	return nil
}

func (h *hosts) dial(ctx context.Context, options *clickhouse.Options) error {
	settings, err := transport.NewConfig(options)
	if err != nil {
		return err
	}
	client, err := transport.NewClient(settings)
	if err != nil {
		return err
	}
	h.clients = append(h.clients, client)
	session := newSession()
	if !settings.IsCloud() { // only a Cloud service can be idle
		session = session.WithoutRetries()
	} else {
		session.Limits.Timeout = 5 * time.Minute
	}
	return session.Retry(ctx, func(ctx context.Context) error {
		conn, err := client.PickHost(ctx, session.NewQueryID())
		if err != nil {
			return err
		}
		return h.addHost(ctx, conn)
	})
}

// identitySQL distinguishes servers even if they have the same UUID, as copies of a disk do.
const identitySQL = "concat(toString(serverUUID()), ' ', hostName(), ':', toString(tcpPort()))"

func (h *hosts) addHost(ctx context.Context, conn transport.Conn) error {
	id, err := catalog.ReadReplicaID(ctx, newSession().WithConn(conn))
	if err != nil {
		return err
	}
	found := &host{Session: newSession().WithConn(pinnedConn{conn, id})}
	found.identity, err = transport.QueryOne(ctx, found.Session, transport.NewQuery(transport.SystemQuery, "SELECT "+identitySQL), (*transport.Row).Text)
	if err == nil && !slices.ContainsFunc(h.all, func(known *host) bool { return known.identity == found.identity }) {
		h.all = append(h.all, found)
	}
	return err
}

// listOtherMembers returns the addresses, for the DSN's protocol, of the members of cluster except the first host.
func (h *hosts) listOtherMembers(ctx context.Context, cluster string) ([]string, error) {
	name, first := sqltext.QuoteLiteral(cluster), h.all[0]
	query := "SELECT host_name, toString(port) FROM system.clusters WHERE NOT is_local AND cluster = " + name
	if kind := h.clients[0].PortName(); kind != transport.NativePort { // system.clusters has only the native port
		query = fmt.Sprintf("SELECT host_name, own_port FROM clusterAllReplicas(%s, view(SELECT host_name, toString(getServerPort(%s)) AS own_port, "+
			identitySQL+" AS id FROM system.clusters WHERE is_local AND cluster = %[1]s)) WHERE id != %[3]s", name, sqltext.QuoteLiteral(kind), sqltext.QuoteLiteral(first.identity))
	}
	return transport.QueryAll(ctx, first.Session, transport.NewQuery(transport.TableScan, query), func(r *transport.Row) string { return net.JoinHostPort(r.Text(), r.Text()) })
}

func (h *hosts) disconnect() {
	for _, client := range h.clients {
		client.Close()
	}
}

func (h *host) queryStrings(ctx context.Context, query string) ([]string, error) {
	return transport.QueryAll(ctx, h.Session, transport.NewQuery(transport.SystemQuery, query), (*transport.Row).Text)
}

func (h *host) wrapError(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s on %s: %w", operation, h.Conn.Addr(), err)
}
