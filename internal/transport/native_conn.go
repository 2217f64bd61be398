package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/sqltext"
)

const (
	protocolRevision = 54460
	jwtUser          = " JWT AUTHENTICATION "
)

// nativeConn is one authenticated connection. It is closed after any error.
type nativeConn struct {
	boundDatabase string // the value of the parameter that bindToConnection sets

	config        *Config
	compressor    *compressor
	socket        net.Conn // the raw TCP connection, because closing a TLS connection can block
	writer        io.Writer
	reader        *proto.Reader
	database      string
	replicaID     string // empty until queried
	openedAt      time.Time
	loginDuration time.Duration
	lastUsed      time.Time
	writtenRows   int64       // summed from the progress packets of the current request
	expiryTimer   *time.Timer // closes the idle connection at ConnMaxLifetime
}

func dialNative(ctx context.Context, config *Config, compressor *compressor, addr, database string) (*nativeConn, error) {
	start := time.Now()
	socket, err := config.dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	stream := socket
	// As in clickhouse-go, a caller's dialer is responsible for TLS.
	if config.options.TLS != nil && config.options.DialContext == nil {
		tlsConfig := config.options.TLS.Clone()
		if tlsConfig.ServerName == "" {
			tlsConfig.ServerName, _, _ = net.SplitHostPort(addr)
		}
		stream = tls.Client(socket, tlsConfig)
	}
	c := &nativeConn{
		config: config, compressor: compressor, socket: socket, writer: stream, reader: proto.NewReader(stream),
		database: database, openedAt: time.Now(),
	}
	loginCtx, cancel := context.WithTimeoutCause(ctx, config.options.DialTimeout, errors.New("no response to the login within dial_timeout; check that the port is the native protocol's"))
	defer cancel()
	if err := c.runExchange(loginCtx, func() error { return c.login(loginCtx) }); err != nil {
		return nil, err
	}
	c.loginDuration = time.Since(start)
	return c, nil
}

// runExchange calls exchange, and closes the connection if exchange fails or as soon as ctx ends.
func (c *nativeConn) runExchange(ctx context.Context, exchange func() error) error {
	stop := context.AfterFunc(ctx, c.close)
	err := exchange()
	if !stop() {
		c.openedAt = time.Time{} // keeps the closed connection out of the pool
		if err != nil {
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		c.close()
	}
	return err
}

func (c *nativeConn) close() { _ = c.socket.Close() }

func (c *nativeConn) login(ctx context.Context) error {
	o := &c.config.options
	hello := proto.ClientHello{
		Name: c.config.formatClientName(), Major: 1, ProtocolVersion: protocolRevision,
		Database: c.database, User: o.Auth.Username, Password: o.Auth.Password,
	}
	if o.GetJWT != nil {
		token, err := o.GetJWT(ctx)
		if err != nil {
			return fmt.Errorf("get a JWT: %w", err)
		}
		hello.User, hello.Password = jwtUser, token
	}
	var packet proto.Buffer
	hello.Encode(&packet)
	if _, err := c.writer.Write(packet.Buf); err != nil {
		return err
	}
	code, err := c.reader.UVarInt()
	switch {
	case err != nil:
		return err
	case code == uint64(proto.ServerCodeException):
		return c.readException()
	case code != uint64(proto.ServerCodeHello):
		return permanentError{errors.New("this port does not serve ClickHouse's native protocol; use http:// for an HTTP port, or secure=true for a TLS port")}
	}
	if err := c.readHello(); err != nil {
		return err
	}
	_, err = c.writer.Write([]byte{0}) // no quota key
	return err
}

func (c *nativeConn) readHello() error {
	in := fieldReader{reader: c.reader}
	in.readString() // the product's name
	version := Version{Year: in.readInt(), Month: in.readInt()}
	if err := version.checkSupported(); err != nil && in.err == nil {
		return permanentError{err}
	}
	_, _, _, _ = in.readInt(), in.readString(), in.readString(), in.readInt() // revision, zone, display name, patch
	return in.err
}

// fieldReader reads packet fields from a peer that may not be ClickHouse. It keeps the first error.
type fieldReader struct {
	reader *proto.Reader
	err    error
}

func (f *fieldReader) readString() (text string) {
	if f.err == nil {
		text, f.err = readString(f.reader)
	}
	return text
}

func (f *fieldReader) readInt() (n int) {
	if f.err == nil {
		n, f.err = f.reader.Int()
	}
	return n
}

func (c *nativeConn) ping() error {
	if _, err := c.writer.Write([]byte{byte(proto.ClientCodePing)}); err != nil {
		return err
	}
	_, err := c.readUntil(proto.ServerCodePong)
	return err
}

// sendRequest sends a block only after the server has accepted the statement, so an earlier failure is known to have stored nothing.
func (c *nativeConn) sendRequest(r Request, settings Settings) (rows Rows, delivered bool, err error) {
	if err := c.sendQuery(r, settings); err != nil {
		return nil, false, err
	}
	if r.Block != nil {
		if _, err := c.readUntil(proto.ServerCodeData); err != nil {
			return nil, false, err
		}
		if err := c.sendData(c.writer, "", r.Block, r.useCodecs); err != nil {
			return nil, false, err
		}
		if err := c.sendData(c.writer, "", nil, r.useCodecs); err != nil {
			return nil, true, err
		}
	}
	if r.returnsRows() { // every result starts with a block, even an empty result
		if rows, err = c.readUntil(proto.ServerCodeData); err != nil {
			return nil, true, err
		}
	}
	c.writtenRows = 0
	rest, err := c.readUntil(proto.ServerCodeEndOfStream)
	if r.WrittenRows != nil {
		*r.WrittenRows = c.writtenRows
	}
	return append(rows, rest...), true, err
}

func (c *nativeConn) sendQuery(r Request, settings Settings) error {
	query := proto.Query{ID: r.ID, Body: r.SQL, Info: proto.ClientInfo{
		ProtocolVersion: protocolRevision, Major: 1, Interface: proto.InterfaceTCP, Query: proto.ClientQueryInitial,
		InitialAddress: "0.0.0.0:0", ClientName: c.config.formatClientName(),
	}}
	if r.withSample {
		query.Body += sampleTable
	}
	if c.compressor.usesFrames() {
		query.Compression = proto.CompressionEnabled
	}
	for name, value := range settings {
		setting := proto.Setting{Key: name, Value: value, Important: true}
		if c.config.customSettings[name] {
			setting = proto.Setting{Key: name, Value: sqltext.QuoteLiteral(value), Custom: true}
		}
		query.Settings = append(query.Settings, setting)
	}
	var packet proto.Buffer
	query.EncodeAware(&packet, protocolRevision)
	buffer := bytes.NewBuffer(packet.Buf)
	if r.withSample {
		if err := c.sendData(buffer, sampleTable, sampleBlock{}, r.useCodecs); err != nil {
			return err
		}
	}
	if err := c.sendData(buffer, "", nil, r.useCodecs); err != nil { // no more external tables
		return err
	}
	_, err := c.writer.Write(buffer.Bytes())
	return err
}

func (c *nativeConn) sendData(w io.Writer, table string, block Block, useCodecs bool) error {
	if _, err := w.Write(append([]byte{byte(proto.ClientCodeData), byte(len(table))}, table...)); err != nil {
		return err
	}
	return c.compressor.compressTo(w, useCodecs, func(w io.Writer) error { return writeBlock(w, nil, block, protocolRevision) })
}

// readUntil reads packets up to and including the first with the code expected, and returns their rows.
func (c *nativeConn) readUntil(expected proto.ServerCode) (Rows, error) {
	var rows Rows
	for {
		n, err := c.reader.UVarInt()
		if err != nil {
			return nil, err
		}
		code := proto.ServerCode(n)
		switch code {
		case proto.ServerCodeException:
			err = c.readException()
		case proto.ServerCodeData:
			err = c.readBlock(&rows, c.compressor.usesFrames())
		case proto.ServerCodeExtremes:
			err = c.readBlock(new(Rows), c.compressor.usesFrames())
		case proto.ServerCodeLog, proto.ServerProfileEvents:
			err = c.readBlock(new(proto.Results).Auto(), false)
		case proto.ServerCodeProgress:
			var progress proto.Progress
			err = progress.DecodeAware(c.reader, protocolRevision)
			c.writtenRows += int64(progress.WroteRows)
		case proto.ServerCodeProfile:
			err = new(proto.Profile).DecodeAware(c.reader, protocolRevision)
		case proto.ServerCodeTableColumns:
			err = new(proto.TableColumns).DecodeAware(c.reader, protocolRevision)
		case expected:
		default:
			err = fmt.Errorf("unexpected packet %d from the server", n)
		}
		if err != nil || code == expected {
			return rows, err
		}
	}
}

func (c *nativeConn) readBlock(result proto.Result, compressed bool) error {
	if _, err := readString(c.reader); err != nil { // a table's name, always empty
		return err
	}
	if compressed {
		c.reader.EnableCompression()
		defer c.reader.DisableCompression()
	}
	return new(proto.Block).DecodeBlock(c.reader, protocolRevision, result)
}

func (c *nativeConn) readException() error {
	code, err := c.reader.Int32()
	in := fieldReader{reader: c.reader, err: err}
	exception := &clickhouse.Exception{Code: code, Name: in.readString(), Message: in.readString(), StackTrace: in.readString()}
	if in.readInt(); in.err != nil { // the flag for a nested exception, which servers no longer send
		return in.err
	}
	return exception
}
