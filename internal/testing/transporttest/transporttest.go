// Package transporttest creates the errors of package transport for tests that have no server.
package transporttest

import (
	"context"
	"net/http"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/transport"
)

// failingRoundTripper fails every HTTP request with err, without opening a connection.
type failingRoundTripper struct{ err error }

func (f failingRoundTripper) RoundTrip(*http.Request) (*http.Response, error) { return nil, f.err }

// NewError returns cause as transport reports it for a request that was delivered, or that never left the client.
func NewError(cause error, wasDelivered bool) error {
	options := &clickhouse.Options{Protocol: clickhouse.HTTP, Addr: []string{"127.0.0.1:1"}}
	options.TransportFunc = func(*http.Transport) (http.RoundTripper, error) { return failingRoundTripper{cause}, nil }
	if !wasDelivered {
		options.GetJWT = func(context.Context) (string, error) { return "", cause }
	}
	config, err := transport.NewConfig(options)
	if err != nil {
		panic(err)
	}
	client, err := transport.NewClient(config)
	if err != nil {
		panic(err)
	}
	defer client.Close()
	_, err = client.PickHost(context.Background(), "id")
	return err
}
