package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/report"
)

const (
	// maxStatementInURL is the length in bytes that proxies commonly allow. A longer INSERT goes at the start of the body.
	maxStatementInURL = 1500
	// idleTimeout is below the server's keep_alive_timeout and any firewall timeout, so that no request uses a dead connection.
	idleTimeout = 2 * time.Second
	// progressInterval keeps a statement alive through a load balancer with a 60-second idle timeout. A shorter interval
	// would add progress headers, whose total size proxies limit.
	progressInterval = 20 * time.Second

	exceptionCodeHeader = "X-ClickHouse-Exception-Code"
)

type httpProtocol struct {
	config        *Config
	compressor    *compressor
	addr          string
	pool          *http.Transport
	roundTripper  http.RoundTripper
	sessions      httpSessionPool
	lacksSessions atomic.Bool  // a proxy drops sessions, or spreads their requests over several servers
	poolResetAt   atomic.Int64 // when the pool was last emptied, in Unix nanoseconds
}

func newHTTPProtocol(config *Config, compressor *compressor, addr string) (*httpProtocol, error) {
	o := &config.options
	pool := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         func(ctx context.Context, _, addr string) (net.Conn, error) { return config.dial(ctx, addr) },
		TLSClientConfig:     o.TLS,
		TLSHandshakeTimeout: o.DialTimeout,
		MaxIdleConnsPerHost: o.MaxIdleConns,
		MaxConnsPerHost:     o.HttpMaxConnsPerHost,
		IdleConnTimeout:     min(idleTimeout, o.ConnMaxLifetime),
		DisableCompression:  true,
	}
	if o.HTTPProxyURL != nil {
		pool.Proxy = http.ProxyURL(o.HTTPProxyURL)
	}
	p := &httpProtocol{config: config, compressor: compressor, addr: addr, pool: pool, roundTripper: pool}
	if o.TransportFunc != nil {
		roundTripper, err := o.TransportFunc(pool)
		if err != nil {
			return nil, fmt.Errorf("TransportFunc: %w", err)
		}
		p.roundTripper = roundTripper
	}
	return p, nil
}

func (p *httpProtocol) close() { p.pool.CloseIdleConnections() }

func (p *httpProtocol) sendHTTP(ctx context.Context, r Request, settings Settings) (Rows, bool, error) {
	if now := time.Now().UnixNano(); now-p.poolResetAt.Load() > int64(p.config.options.ConnMaxLifetime) {
		p.poolResetAt.Store(now)
		p.pool.CloseIdleConnections()
	}
	var connected atomic.Bool
	connected.Store(p.config.options.TransportFunc != nil) // a caller's RoundTripper may not call GotConn
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := p.newRequest(traced, r, settings)
	if err != nil {
		return nil, false, err
	}
	finish := func() bool { return true }
	if r.Block != nil || r.withSample {
		finish = p.streamBlock(request, r)
	}
	rows, err := p.roundTrip(request, r)
	complete := finish()
	code := GetErrorCode(err)
	if err != nil && (slices.Contains(failoverCodes, code) || code == r.misrouteCode && p.pool.MaxConnsPerHost > 0) {
		p.pool.CloseIdleConnections() // they are probably broken too, or lead to the same replica
	}
	if err != nil && code == 0 && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return rows, complete && connected.Load(), err
}

func (p *httpProtocol) newRequest(ctx context.Context, r Request, settings Settings) (*http.Request, error) {
	o := &p.config.options
	params := url.Values{"query_id": {r.ID}, "default_format": {"Native"}, "wait_end_of_query": {"1"}}
	for name, value := range settings {
		params.Set(name, value)
	}
	if r.Database != "" {
		params.Set("database", r.Database)
	}
	if r.session.id != "" {
		params.Set("session_id", r.session.id)
	}
	if !r.session.lastUsed.IsZero() {
		params.Set("session_check", "1")
	}
	if r.session.closeAfterRequest {
		params.Set("close_session", "1")
	}
	if r.Block != nil && len(r.SQL) <= maxStatementInURL {
		params.Set("query", r.SQL)
	}
	if r.Block != nil && p.compressor.usesFrames() || r.withSample {
		params.Set("decompress", "1")
	}
	target := url.URL{Scheme: "http", Host: p.addr, Path: o.HttpUrlPath, RawQuery: params.Encode()}
	if o.TLS != nil {
		target.Scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), strings.NewReader(r.SQL))
	if err != nil {
		return nil, permanentError{errors.New("the address is not a valid host and port")}
	}
	if r.session.id != "" {
		request.Header.Set(replicaTagHeader, r.session.id)
	}
	return request, p.setHeaders(request)
}

func (p *httpProtocol) setHeaders(request *http.Request) error {
	o := &p.config.options
	switch {
	case o.GetJWT != nil:
		token, err := o.GetJWT(request.Context())
		if err != nil {
			return fmt.Errorf("get a JWT: %w", err)
		}
		request.Header.Set("Authorization", "Bearer "+token)
	case o.TLS != nil && o.Auth.Password == "" && (len(o.TLS.Certificates) > 0 || o.TLS.GetClientCertificate != nil):
		request.Header.Set("X-ClickHouse-User", o.Auth.Username)
		request.Header.Set("X-ClickHouse-SSL-Certificate-Auth", "on")
	default:
		request.SetBasicAuth(o.Auth.Username, o.Auth.Password)
	}
	request.Header.Set("User-Agent", p.config.formatClientName())
	for name, value := range o.HttpHeaders {
		request.Header.Set(name, value)
		if strings.EqualFold(name, "Host") {
			request.Host = value
		}
	}
	return nil
}

// streamBlock makes r.Block the body of request. finish returns once the block is no longer read, and reports whether
// the whole block may have been sent: the server stores nothing of a truncated block.
func (p *httpProtocol) streamBlock(request *http.Request, r Request) (finish func() bool) {
	var statement []byte
	if len(r.SQL) > maxStatementInURL {
		statement = []byte(r.SQL + "\n")
	}
	if contentEncodings[p.compressor.Method] != nil {
		request.Header.Set("Content-Encoding", p.compressor.Method.String())
	}
	body, pipe := io.Pipe()
	request.Body, request.GetBody, request.ContentLength = body, nil, -1
	complete := make(chan bool, 1)
	go func() {
		written := false
		pipe.CloseWithError(p.compressor.compressTo(pipe, r.useCodecs, func(out io.Writer) error {
			if r.withSample {
				return writeWithSample(out, r.SQL)
			}
			err := writeBlock(out, statement, r.Block, 0)
			written = err == nil
			return err
		}))
		complete <- written
	}()
	return func() bool {
		_ = body.Close()
		return <-complete
	}
}

func (p *httpProtocol) roundTrip(request *http.Request, r Request) (Rows, error) {
	response, err := p.roundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	closeBody := func() { _ = response.Body.Close() }
	if r.isMisrouted(response) && p.pool.MaxConnsPerHost == 0 { // the unread body keeps the connection open, and out of the pool
		context.AfterFunc(request.Context(), closeBody)
		return nil, checkResponse(response, nil, r)
	}
	defer closeBody()
	body, err := io.ReadAll(response.Body)
	if responseErr := checkResponse(response, body, r); GetErrorCode(responseErr) != 0 {
		return nil, responseErr
	} else if responseErr != nil {
		return nil, report.Annotate(responseErr, "HTTP %d", response.StatusCode)
	}
	if err != nil {
		return nil, err
	}
	return readRows(response.Header, body, r)
}

// checkResponse returns nil only if ClickHouse itself reports that r succeeded. A proxy can return status 200 too.
func checkResponse(response *http.Response, body []byte, r Request) error {
	text := strings.TrimSpace(string(body[:min(len(body), 4096)]))
	var code int32
	if _, err := fmt.Sscan(response.Header.Get(exceptionCodeHeader), &code); err == nil && code != 0 {
		return &clickhouse.Exception{Code: code, Name: "DB::Exception", Message: text}
	}
	switch status, id := response.StatusCode, response.Header.Get("X-ClickHouse-Query-Id"); {
	case status == http.StatusOK && id == r.ID:
		return nil
	case status == http.StatusOK && id != "":
		return permanentError{errParametersStripped}
	case status == http.StatusOK:
		return fmt.Errorf("the response %.200q is not from ClickHouse, or has lost its X-ClickHouse headers; check the port, http_path and the proxy", text)
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return fmt.Errorf("HTTP %s: %s", response.Status, text)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status < http.StatusBadRequest:
		return permanentError{fmt.Errorf("HTTP %s: %s; a DSN's path is the database, so set http_path to the proxy's prefix", response.Status, text)}
	}
	return permanentError{fmt.Errorf("HTTP %s: %s", response.Status, text)}
}

// readRows decodes a body of Native blocks. An empty result looks like a lost body, so the row count is compared with the server's summary.
func readRows(header http.Header, body []byte, r Request) (rows Rows, err error) {
	for reader := proto.NewReader(bytes.NewReader(body)); len(body) > 0; {
		var block proto.Block
		if err := block.DecodeRawBlock(reader, 0, &rows); errors.Is(err, io.EOF) && block.End() {
			break
		} else if err != nil {
			return nil, fmt.Errorf("the response %.200q is not what ClickHouse sent; check the proxy: %w", body, err)
		}
	}
	var summary struct {
		ResultRowCount  int   `json:"result_rows,string"`
		WrittenRowCount int64 `json:"written_rows,string"`
	}
	_ = json.Unmarshal([]byte(header.Get("X-ClickHouse-Summary")), &summary)
	if r.WrittenRows != nil {
		*r.WrittenRows = summary.WrittenRowCount
	}
	if r.returnsRows() && len(rows) < summary.ResultRowCount {
		return nil, fmt.Errorf("the response has only %d of the rows that ClickHouse sent; check the proxy", len(rows))
	}
	return rows, nil
}
