package transport

import (
	"context"
	"regexp"
	"strings"

	"github.com/chsink/chsink/internal/ddl"
)

// Conn is one server. All SQL goes through a Conn, so a test can substitute a fake.
type Conn interface {
	// Do sends a request once.
	Do(ctx context.Context, r Request) (Rows, error)
	Server() *Server
	Addr() string
}

type Request struct {
	SQL      string
	Flags    StatementFlags
	NoRetry  bool   // the statement is not idempotent
	ID       string // the query id; default: a new id for each attempt
	Database string // the current database; empty for the user's default
	Block    Block  // the data, if SQL is an INSERT … FORMAT Native
	Token    string // the deduplication token; default: ID

	WrittenRows *int64 // if set, receives the written row count that the server reports
	Unobserved  bool   // hides DDL from the Observer: it is routine, or has a caller's query, which may contain a password
	Revocable   bool   // for an INSERT into a database-qualified table: Revoke can cancel an unanswered attempt (revoke.go)

	ReplicaID       string   // if set, the id of the only server that may run the statement (pin.go)
	AvoidedReplicas []string // without ReplicaID: the ids of servers that must not run the statement

	misrouteCode int      // the error code with which a replica that r does not accept responds
	idSettings   Settings // the settings for newReplicaIDRequest
	session      httpSession
	useCodecs    bool // the block is sent in frames with column codecs
	withSample   bool // SQL is codecProbeQuery
}

func (r Request) returnsRows() bool {
	return r.Flags&serverInfo != 0 && r.Flags&(InsertSelect|Create) == 0
}

// NewQuery returns a retryable request. flags is SystemQuery for the system tables, and includes TableScan for any other table.
func NewQuery(flags StatementFlags, sql string) Request {
	return Request{SQL: sql, Flags: flags.addImpliedBy(sql)}
}

var partPositionPattern = regexp.MustCompile(`\b_part(_offset)?\b`)

// addImpliedBy adds the flags that the text of the sink's own sql requires, so that no caller can omit them.
func (f StatementFlags) addImpliedBy(sql string) StatementFlags {
	if f&modeSQL != 0 && strings.Contains(sql, "_part") && partPositionPattern.MatchString(sql) {
		return f | readsPartPosition
	}
	return f
}

var flagsByKind = map[ddl.Kind]StatementFlags{
	ddl.KindCreate: Create, ddl.KindCreateLike: Create | copyTable, ddl.KindAlterColumns: Alter, ddl.KindDrop: Drop, ddl.KindReplace: Replace,
	ddl.KindEditParts: Drop, ddl.KindMask: Alter | Mask, ddl.KindBackfill: Alter | mutation,
	ddl.KindInsertSelect: ModeQuery | InsertSelect,
}

func NewStatement(s ddl.Statement) Request {
	return Request{SQL: s.SQL, Flags: flagsByKind[s.Kind].addImpliedBy(s.SQL), NoRetry: !s.Kind.IsIdempotent()}
}
