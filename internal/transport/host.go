package transport

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/sqltext"
)

// protocol is the native protocol or HTTP. delivered is false only if the server cannot have received the whole request.
type protocol interface {
	sendRequest(ctx context.Context, r Request, settings Settings) (rows Rows, delivered bool, err error)
	close()
}

// host is the Conn of a real server.
type host struct {
	addr        string
	config      *Config
	protocol    protocol
	insertSlots chan struct{} // a semaphore for concurrent inserts
	codecProbe  *codecProbe   // nil if column codecs are disabled for the host
	server      atomic.Pointer[Server]
	closeMu     sync.RWMutex // read-locked by each background cancelQuery
}

func newHost(config *Config, addr string) (*host, error) {
	h := &host{addr: addr, config: config, insertSlots: make(chan struct{}, config.options.MaxOpenConns)}
	if config.mayUseCodecs(addr) {
		h.codecProbe = &codecProbe{lock: make(chan struct{}, 1)}
	}
	compressor := &compressor{Compression: config.selectCompression(addr)}
	if config.options.Protocol != clickhouse.HTTP {
		h.protocol = &nativeProtocol{config: config, compressor: compressor, addr: addr}
		return h, nil
	}
	var err error
	h.protocol, err = newHTTPProtocol(config, compressor, addr)
	return h, err
}

func (h *host) Addr() string { return h.addr }

// Server is nil until loadServerInfo succeeds. A Client returns only hosts for which it has succeeded.
func (h *host) Server() *Server { return h.server.Load() }

func (h *host) Do(ctx context.Context, r Request) (Rows, error) {
	if r.Block != nil {
		select {
		case h.insertSlots <- struct{}{}:
			defer func() { <-h.insertSlots }()
		case <-ctx.Done():
		}
	}
	rows, err := h.sendWithSettings(ctx, r)
	if GetErrorCode(err) == codeSettingLocked { // the profile has changed since loadServerInfo, and the server has run nothing
		if err := h.loadServerInfo(ctx, r.ID+"-profile"); err != nil {
			return nil, err
		}
		rows, err = h.sendWithSettings(ctx, r)
	}
	// The server keeps running a statement whose connection was lost.
	switch connectionLost := MayHaveBeenDelivered(err) && GetErrorCode(err) == 0; {
	case connectionLost && r.Flags&InsertSelect != 0: // the caller drops the target table next
		h.cancelQuery(r)
	case connectionLost && (r.Flags&readsTable != 0 || r.Block != nil && ctx.Err() != nil): // an insert that was not canceled keeps running, and its retry waits
		h.closeMu.RLock()
		go func() {
			defer h.closeMu.RUnlock()
			h.cancelQuery(r)
		}()
	}
	return rows, err
}

func (h *host) sendWithSettings(ctx context.Context, r Request) (Rows, error) {
	settings, err := h.buildSettings(r)
	if err != nil {
		return nil, err
	}
	if r.selectsReplica() || r.Revocable {
		r.idSettings, _ = h.buildSettings(r.newReplicaIDRequest()) // loadServerInfo has checked these settings
	}
	if r.Block != nil {
		return h.sendBlock(ctx, r, settings)
	}
	return h.send(ctx, r, settings)
}

func (h *host) buildSettings(r Request) (Settings, error) {
	p := h.Server().profile
	settings, err := p.buildSettings(r.Flags, h.config.settings)
	if err != nil {
		return nil, err
	}
	if r.Flags&(Insert|InsertSelect) != 0 {
		settings[tokenSetting] = cmp.Or(r.Token, r.ID)
	}
	if r.Flags&modeSQL != 0 && r.Flags&userSQL == 0 {
		p.reduceMemoryUse(settings)
	}
	if len(r.SQL) > 100_000 { // a very wide table would exceed the server's limits for one statement
		for _, name := range statementSizeSettings {
			p.setDefault(settings, name, strconv.Itoa(20*len(r.SQL)))
		}
	}
	if o := &h.config.options; o.Protocol == clickhouse.HTTP && r.Flags&(readsTable|Insert) != 0 {
		p.setDefault(settings, progressSetting, "1")
		p.setDefault(settings, progressIntervalSetting, strconv.FormatInt(min(o.ReadTimeout/3, progressInterval).Milliseconds(), 10))
	}
	return settings, nil
}

func (h *host) send(ctx context.Context, r Request, settings Settings) (Rows, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	rows, delivered, err := h.protocol.sendRequest(ctx, r, settings)
	if err != nil {
		_, overHTTP := h.protocol.(*httpProtocol)
		return nil, &requestError{
			addr: h.addr, queryID: r.ID, delivered: delivered, unanswered: overHTTP && GetErrorCode(err) == 0,
			hasUserSQL: r.Flags&userSQL != 0, killed: r.Flags&readsTable != 0 && GetErrorCode(err) == codeCancelled, err: wrapLimitError(r, h.config.redactError(r, err)),
		}
	}
	return rows, nil
}

// cancelQuery stops the statement of r. Replacing a running query by its id needs no grant, unlike KILL QUERY.
func (h *host) cancelQuery(r Request) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	request := Request{SQL: "SELECT ''", ID: r.ID, Flags: cancelsQuery, ReplicaID: r.ReplicaID}
	if h.Server().CheckProfile(cancelsQuery) != nil {
		request = Request{SQL: "KILL QUERY WHERE query_id = " + sqltext.QuoteLiteral(r.ID) + " ASYNC FORMAT Null", ID: r.ID + "-stop", ReplicaID: r.ReplicaID}
	}
	_, _ = h.sendWithSettings(ctx, request) // on failure the statement runs to completion
}

func (h *host) close() {
	h.closeMu.Lock()
	defer h.closeMu.Unlock()
	h.protocol.close()
}
