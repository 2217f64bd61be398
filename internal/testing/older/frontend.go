//go:build linux || darwin

package older

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chsink/chsink/internal/sqltext"
)

// The error codes that the frontend raises itself.
const (
	codeCannotReadAllData = 33
	codeSyntaxError       = 62
	codeQueryRunning      = 216
	codeNoSession         = 372
	codeSessionBusy       = 373
	codeBadLogin          = 516
	codeUnknown           = 1002
)

// newException returns an error in the engine's format.
func newException(code int, format string, args ...any) error {
	return fmt.Errorf("Code: %d. DB::Exception: %s", code, fmt.Sprintf(format, args...)) //nolint:staticcheck // matches the server's text
}

// frontend behaves like ClickHouse's HTTP interface with wait_end_of_query=1. A statement keeps running after its client disconnects.
type frontend struct {
	engine   *engine
	running  sync.Map // a *query for each query id in use
	sessions sync.Map // a *sync.Mutex for each session id; a session has no other state
}

// query is a request that holds a query id. The engine does not accept a query id, so tagSetting identifies the statement.
type query struct {
	tag  string
	done chan struct{}
}

// tagSetting has no effect except on query cache hits.
const tagSetting = "query_cache_tag"

func (f *frontend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id := cmp.Or(r.URL.Query().Get("query_id"), rand.Text())
	w.Header().Set("X-ClickHouse-Query-Id", id)
	output, err := f.handleRequest(r, id)
	if err != nil {
		code := codeUnknown
		_, _ = fmt.Sscanf(err.Error(), "Code: %d.", &code)
		w.Header().Set("X-ClickHouse-Exception-Code", strconv.Itoa(code))
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = w.Write(output)
}

func (f *frontend) handleRequest(r *http.Request, id string) ([]byte, error) {
	if user, password, _ := r.BasicAuth(); cmp.Or(user, "default") != "default" || password != "" {
		return nil, newException(codeBadLogin, "the only user is default, without a password")
	}
	params := r.URL.Query()
	release, err := f.lockSession(params)
	if err != nil {
		return nil, err
	}
	defer release()
	q, err := f.acquireQueryID(id, params.Get("replace_running_query") == "1")
	if err != nil {
		return nil, err
	}
	defer close(q.done)
	defer f.running.Delete(id)

	sql, block, err := f.readStatement(r)
	if err != nil {
		return nil, err
	}
	sql = strings.ReplaceAll(sql, "queryID()", sqltext.QuoteLiteral(id))
	if block != nil {
		file := q.tag + ".native"
		if err := os.WriteFile(file, block, 0o600); err != nil {
			return nil, err
		}
		defer func() { _ = os.Remove(file) }()
		sql += "FROM INFILE " + sqltext.QuoteLiteral(file) + " FORMAT Native"
	}
	use := "USE " + sqltext.QuoteIdent(cmp.Or(params.Get("database"), "default"))
	return f.engine.execStatements(cmp.Or(params.Get("default_format"), "TabSeparated"), use, formatSetStatement(params, q.tag), sql)
}

// lockSession locks the session in params, if there is a session_id.
func (f *frontend) lockSession(params url.Values) (release func(), _ error) {
	id := params.Get("session_id")
	if id == "" {
		return func() {}, nil
	}
	if params.Get("session_check") != "1" {
		f.sessions.LoadOrStore(id, new(sync.Mutex))
	}
	session, exists := f.sessions.Load(id)
	if !exists {
		return nil, newException(codeNoSession, "Session %s not found. (SESSION_NOT_FOUND)", id)
	}
	if !session.(*sync.Mutex).TryLock() {
		return nil, newException(codeSessionBusy, "Session %s is locked by a concurrent client. (SESSION_IS_LOCKED)", id)
	}
	if params.Get("close_session") == "1" {
		return func() { f.sessions.Delete(id) }, nil
	}
	return session.(*sync.Mutex).Unlock, nil
}

// replaceTimeout is the default of replace_running_query_max_wait_ms.
const replaceTimeout = 5 * time.Second

// acquireQueryID reserves id. With replace, it kills the query that holds id.
func (f *frontend) acquireQueryID(id string, replace bool) (*query, error) {
	q := &query{tag: rand.Text(), done: make(chan struct{})}
	for deadline := time.Now().Add(replaceTimeout); ; {
		held, taken := f.running.LoadOrStore(id, q)
		if !taken {
			return q, nil
		}
		if !replace || time.Now().After(deadline) {
			return nil, newException(codeQueryRunning, "Query with id = %s is already running. (QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING)", id)
		}
		holder := held.(*query)
		kill := fmt.Sprintf("KILL QUERY WHERE Settings['%s'] = %s ASYNC", tagSetting, sqltext.QuoteLiteral(holder.tag))
		if _, err := f.engine.execStatements("Null", kill); err != nil {
			return nil, err
		}
		select {
		case <-holder.done:
		case <-time.After(20 * time.Millisecond): // the query may not have reached the engine yet
		}
	}
}

// nonSettingParams are the parameters that the HTTP interface reads itself.
var nonSettingParams = []string{"query", "query_id", "database", "default_format", "wait_end_of_query", "decompress", "session_id", "session_check", "close_session"}

func formatSetStatement(params url.Values, tag string) string {
	var sql strings.Builder
	sql.WriteString("SET implicit_select = 0, " + tagSetting + " = " + sqltext.QuoteLiteral(tag)) // otherwise the library accepts `1 + 1` as a query
	for name := range params {
		if !slices.Contains(nonSettingParams, name) {
			sql.WriteString(", " + sqltext.QuoteIdent(name) + " = " + sqltext.QuoteLiteral(params.Get(name)))
		}
	}
	return sql.String()
}
