package chtest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Database is one database of a test server.
type Database struct {
	Name      string
	NativeDSN string // a clickhouse-go DSN for the native protocol, including the database name
	HTTPDSN   string // the corresponding DSN for HTTP
}

// Query runs any statement with this database current, so the database must exist. The result is
// TabSeparated text unless the statement has its own FORMAT, without its final newline. An error
// contains the server's message.
func (d *Database) Query(ctx context.Context, sql string) (string, error) {
	result, err := d.postQuery(ctx, sql, d.buildDatabaseParams())
	if err != nil {
		return "", fmt.Errorf("chtest: %w", err)
	}
	return strings.TrimSuffix(result.body, "\n"), nil
}

func (d *Database) buildDatabaseParams() url.Values {
	if d.Name == "" {
		return url.Values{}
	}
	return url.Values{"database": {d.Name}}
}

type queryResponse struct{ body, format string }

func (d *Database) postQuery(ctx context.Context, sql string, params url.Values) (queryResponse, error) {
	options, err := clickhouse.ParseDSN(d.HTTPDSN)
	if err != nil {
		return queryResponse{}, err
	}
	// Without wait_end_of_query, an error during execution would follow status 200.
	params.Set("wait_end_of_query", "1")
	target := url.URL{Scheme: "http", Host: options.Addr[0], Path: "/", RawQuery: params.Encode()}
	if options.TLS != nil {
		target.Scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), strings.NewReader(sql))
	if err != nil {
		return queryResponse{}, err
	}
	if options.Auth.Username != "" {
		request.SetBasicAuth(options.Auth.Username, options.Auth.Password)
	}
	// An idle connection would leak goroutines in the caller's tests.
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true, TLSClientConfig: options.TLS}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return queryResponse{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	// With progress headers the status is sent early, and only a later header reports an error.
	if code := response.Header.Get("X-ClickHouse-Exception-Code"); response.StatusCode != http.StatusOK || code != "" && code != "0" {
		return queryResponse{}, fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(string(body)))
	}
	return queryResponse{string(body), response.Header.Get("X-ClickHouse-Format")}, err
}
