package faultproxy

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
)

// httpSession opens a server connection for each request, because the server may close an idle connection at any time.
type httpSession struct {
	*serverConn
	clientReader *bufio.Reader
	request      *http.Request
	body         []byte // nil while unread
}

func newHTTPSession(client net.Conn, server *serverConn) session {
	return &httpSession{serverConn: server, clientReader: bufio.NewReader(client)}
}

func (c *httpSession) readStep() (step Step, err error) {
	c.request, err = http.ReadRequest(c.clientReader)
	if err != nil {
		return Step{}, err
	}
	params := c.request.URL.Query()
	step, c.body = Step{SQL: params.Get("query"), Token: params.Get("insert_deduplication_token")}, nil
	step.IsSequential = params.Get(sequentialSetting) == "1"
	if step.SQL == "" {
		c.body, err = io.ReadAll(c.request.Body)
		step.SQL = string(c.body)
		if head, _, isInsert := bytes.Cut(c.body, []byte(" FORMAT Native\n")); isInsert {
			step.SQL = string(head) + " FORMAT Native"
		}
	}
	return step, err
}

func (c *httpSession) replaceSQL(_, replacement string) {
	if params := c.request.URL.Query(); params.Has("query") {
		params.Set("query", replacement)
		c.request.URL.RawQuery = params.Encode()
	} else {
		c.body, c.request.ContentLength = []byte(replacement), int64(len(replacement))
	}
}

func (c *httpSession) readRemainder() (request, payload []byte, err error) {
	if c.body == nil {
		c.body, err = io.ReadAll(c.request.Body)
		if err != nil {
			return nil, nil, err
		}
	}
	c.request.Body = io.NopCloser(bytes.NewReader(c.body))
	var serialized bytes.Buffer
	if err := c.request.Write(&serialized); err != nil {
		return nil, nil, err
	}
	return serialized.Bytes(), c.body, c.connect()
}

func (c *httpSession) reconnect() error { return c.connect() }

func (c *httpSession) readReply() ([]byte, error) {
	response, err := http.ReadResponse(bufio.NewReader(c.serverConn), c.request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	return httputil.DumpResponse(response, true)
}

func (c *httpSession) encodeException(code int) []byte {
	_, _ = io.Copy(io.Discard, c.request.Body)
	return fmt.Appendf(nil, "HTTP/1.1 500 Internal Server Error\r\nConnection: close\r\nX-ClickHouse-Exception-Code: %d\r\n"+
		"Content-Length: %d\r\n\r\n%s", code, len(injectedMessage), injectedMessage)
}
