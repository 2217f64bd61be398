package faultproxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/ClickHouse/ch-go/proto"
)

const (
	protocolRevision  = 54460
	sequentialSetting = "select_sequential_consistency"
	injectedMessage   = "a fault that the test injected"
)

// emptyBlock terminates a statement or an insert's data. The client then waits, so the block is always last in a read.
var emptyBlock = []byte{byte(proto.ClientCodeData), 0, 1, 0, 2, 0xff, 0xff, 0xff, 0xff, 0, 0, 0}

var errServerException = errors.New("the server replied with an exception")

type nativeSession struct {
	*serverConn
	client       net.Conn
	clientReader *recordingReader
	serverReader *recordingReader
	helloPacket  []byte
	queryPacket  []byte
	isInsert     bool
}

// recordingReader retains the raw bytes of the decoded packets. Requests and replies alternate, so it never reads ahead.
type recordingReader struct {
	*proto.Reader
	recorded bytes.Buffer
}

func newRecordingReader(source io.Reader) *recordingReader {
	r := &recordingReader{}
	r.Reader = proto.NewReader(io.TeeReader(source, &r.recorded))
	return r
}

// takeBytes returns the bytes read since the previous call.
func (r *recordingReader) takeBytes() []byte {
	defer r.recorded.Reset()
	return bytes.Clone(r.recorded.Bytes())
}

func newNativeSession(client net.Conn, server *serverConn) session {
	return &nativeSession{serverConn: server, client: client, clientReader: newRecordingReader(client)}
}

func (c *nativeSession) relayHandshake() error {
	if _, err := c.clientReader.UVarInt(); err != nil {
		return err
	}
	if err := new(proto.ClientHello).Decode(c.clientReader.Reader); err != nil {
		return err
	}
	c.helloPacket = c.clientReader.takeBytes()
	if err := c.relayReply(c.connectAndHandshake()); err != nil {
		return err
	}
	_, err := io.ReadFull(c.client, make([]byte, 1)) // the empty quota key
	return err
}

func (c *nativeSession) connectAndHandshake() ([]byte, error) {
	if err := c.connect(); err != nil {
		return nil, err
	}
	c.serverReader = newRecordingReader(c.serverConn)
	reply, err := c.exchangePacket(c.helloPacket, proto.ServerCodeHello)
	if err == nil {
		err = c.send([]byte{0})
	}
	return reply, err
}

func (c *nativeSession) relayReply(reply []byte, err error) error {
	_, writeErr := c.client.Write(reply)
	return errors.Join(err, writeErr)
}

func (c *nativeSession) readStep() (Step, error) {
	if c.helloPacket == nil {
		if err := c.relayHandshake(); err != nil {
			return Step{}, err
		}
	}
	for {
		packet, err := c.readRequest()
		if err != nil {
			return Step{}, err
		}
		if len(packet) > 1 {
			return c.parseQuery(packet)
		}
		if err := c.relayReply(c.exchangePacket(packet, proto.ServerCodePong)); err != nil {
			return Step{}, err
		}
	}
}

func (c *nativeSession) parseQuery(packet []byte) (Step, error) {
	var query proto.Query
	if err := query.DecodeAware(proto.NewReader(bytes.NewReader(packet[1:])), protocolRevision); err != nil {
		return Step{}, err
	}
	step := Step{SQL: query.Body}
	for _, setting := range query.Settings {
		if setting.Key == "insert_deduplication_token" {
			step.Token = setting.Value
		}
		step.IsSequential = step.IsSequential || setting.Key == sequentialSetting && setting.Value == "1"
	}
	c.queryPacket, c.isInsert = packet, step.IsInsert()
	return step, nil
}

func (c *nativeSession) replaceSQL(original, replacement string) {
	var before, after proto.Buffer
	before.PutString(original)
	after.PutString(replacement)
	c.queryPacket = bytes.Replace(c.queryPacket, before.Buf, after.Buf, 1)
}

// readRequest reads a ping, a statement or an insert's data.
func (c *nativeSession) readRequest() ([]byte, error) {
	var packet []byte
	for chunk := make([]byte, 16<<10); !bytes.HasSuffix(packet, emptyBlock) && !bytes.Equal(packet, []byte{byte(proto.ClientCodePing)}); {
		n, err := c.client.Read(chunk)
		if err != nil {
			return nil, err
		}
		packet = append(packet, chunk[:n]...)
	}
	return packet, nil
}

func (c *nativeSession) readRemainder() (request, payload []byte, err error) {
	if !c.isInsert {
		return c.queryPacket, c.queryPacket, nil
	}
	if err := c.relayReply(c.exchangePacket(c.queryPacket, proto.ServerCodeData)); err != nil {
		return nil, nil, err
	}
	data, err := c.readRequest()
	return data, data, err
}

func (c *nativeSession) reconnect() error {
	_, err := c.connectAndHandshake()
	if err == nil && c.isInsert {
		_, err = c.exchangePacket(c.queryPacket, proto.ServerCodeData)
	}
	return err
}

func (c *nativeSession) readReply() ([]byte, error) {
	reply, err := c.exchangePacket(nil, proto.ServerCodeEndOfStream)
	if errors.Is(err, errServerException) {
		err = nil
	}
	return reply, err
}

// exchangePacket sends packet, and reads the server's packets up to one with the expected code or an exception.
func (c *nativeSession) exchangePacket(packet []byte, expectedCode proto.ServerCode) ([]byte, error) {
	if err := c.send(packet); err != nil {
		return nil, err
	}
	for {
		code, err := c.serverReader.UVarInt()
		if err == nil {
			err = skipPacket(c.serverReader.Reader, proto.ServerCode(code))
		}
		switch {
		case err != nil:
			return nil, err
		case proto.ServerCode(code) == proto.ServerCodeException:
			return c.serverReader.takeBytes(), errServerException
		case proto.ServerCode(code) == expectedCode:
			return c.serverReader.takeBytes(), nil
		}
	}
}

func skipPacket(r *proto.Reader, code proto.ServerCode) error {
	var packet interface {
		DecodeAware(*proto.Reader, int) error
	}
	switch code {
	case proto.ServerCodePong, proto.ServerCodeEndOfStream:
		return nil
	case proto.ServerCodeData, proto.ServerCodeLog, proto.ServerProfileEvents:
		if _, err := r.Str(); err != nil {
			return err
		}
		return new(proto.Block).DecodeBlock(r, protocolRevision, columnSkipper{})
	case proto.ServerCodeHello:
		packet = new(proto.ServerHello)
	case proto.ServerCodeException:
		packet = new(proto.Exception)
	case proto.ServerCodeProgress:
		packet = new(proto.Progress)
	case proto.ServerCodeProfile:
		packet = new(proto.Profile)
	case proto.ServerCodeTableColumns:
		packet = new(proto.TableColumns)
	default:
		return fmt.Errorf("unexpected packet %d from the server", code)
	}
	return packet.DecodeAware(r, protocolRevision)
}

// columnSkipper discards a block's columns. An insert's header has no rows, and may have types that ch-go does not know.
type columnSkipper struct{}

func (columnSkipper) DecodeResult(r *proto.Reader, revision int, block proto.Block) error {
	if block.Rows > 0 {
		return new(proto.Results).Auto().DecodeResult(r, revision, block)
	}
	for range block.Columns {
		_, nameErr := r.Str()
		_, typeErr := r.Str()
		_, customErr := r.Bool()
		if err := errors.Join(nameErr, typeErr, customErr); err != nil {
			return err
		}
	}
	return nil
}

func (c *nativeSession) encodeException(code int) []byte {
	var packet proto.Buffer
	proto.ServerCodeException.Encode(&packet)
	(&proto.Exception{Code: proto.Error(code), Name: "DB::Exception", Message: injectedMessage}).EncodeAware(&packet, protocolRevision)
	return packet.Buf
}
