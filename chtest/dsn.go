package chtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/sqltext"
)

// errInvalidDSN replaces the parser's error, which may contain a password.
var errInvalidDSN = errors.New("CHTEST_DSN must be one DSN, or a native and an HTTP one with a space between, " +
	"each like clickhouse://user:password@host:9000 or http://user:password@host:8123")

func connectDSN(ctx context.Context, _ Config) (*Server, error) {
	dsns := strings.Fields(os.Getenv("CHTEST_DSN"))
	if len(dsns) == 0 {
		return nil, fmt.Errorf("%w: the variable is empty", errUnavailable)
	}
	server := &Server{}
	for _, dsn := range dsns {
		u, err := url.Parse(dsn)
		if err != nil || u.Port() == "" {
			return nil, errInvalidDSN
		}
		target := &server.native
		if isHTTP(*u) {
			target = &server.http
		}
		if target.Host != "" {
			return nil, errInvalidDSN
		}
		params := u.Query()
		params.Del("database") // this parameter would override each test's database
		if u.Scheme == "https" {
			params.Set("secure", "true")
		}
		u.Path, u.RawQuery = "", params.Encode()
		if _, err := clickhouse.ParseDSN(u.String()); err != nil {
			return nil, errInvalidDSN
		}
		*target = *u
	}
	var err error
	switch {
	case server.http.Host == "":
		server.http, err = discoverOtherProtocol(ctx, server.native)
	case server.native.Host == "":
		server.native, err = discoverOtherProtocol(ctx, server.http)
	}
	return server, err
}

func isHTTP(u url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

// discoverOtherProtocol queries the server for the port of the protocol that u does not use.
func discoverOtherProtocol(ctx context.Context, u url.URL) (url.URL, error) {
	options, err := clickhouse.ParseDSN(u.String())
	if err != nil {
		return u, errInvalidDSN
	}
	var portName string
	switch secure := options.TLS != nil; {
	case isHTTP(u) && secure:
		u.Scheme, portName = "clickhouse", "tcp_port_secure"
	case isHTTP(u):
		u.Scheme, portName = "clickhouse", "tcp_port"
	case secure:
		u.Scheme, portName = "https", "https_port"
	default:
		u.Scheme, portName = "http", "http_port"
	}
	db := clickhouse.OpenDB(options)
	defer func() { _ = db.Close() }()
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	var port int
	if err := db.QueryRowContext(ctx, "SELECT getServerPort("+sqltext.QuoteLiteral(portName)+")").Scan(&port); err != nil {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err // the URL contains the credentials
		}
		return u, fmt.Errorf("query the server in CHTEST_DSN (%s) for its %s: %w", u.Host, portName, err)
	}
	u.Host = net.JoinHostPort(u.Hostname(), strconv.Itoa(port))
	return u, nil
}
