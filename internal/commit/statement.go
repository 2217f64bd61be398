package commit

import (
	"context"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/lease"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// action is a kind of publishing statement.
type action int

const (
	actionNone       action = iota // the commit changes no row
	actionRename                   // the candidate takes the live table's name, which is unused
	actionExchange                 // the two tables exchange their names
	actionAttach                   // the live table gains the candidate's parts
	actionReplace                  // one partition of the live table is replaced by the candidate's
	actionMove                     // the live table gains the candidate's parts, and the candidate loses them
	actionInsert                   // a block of the candidate's rows is inserted into the live table
	actionPartitions               // package guard publishes the candidate partition by partition; never for a stream
)

// continuesAfterRename reports whether a running statement continues when its candidate is renamed.
func (a action) continuesAfterRename() bool { return a >= actionAttach }

// statement describes the publishing statement for one table on one node, as plain data.
type statement struct {
	Action          action
	Candidate, Live sqltext.TableName
	CandidateUUID   string // set for a rename or an exchange, and for every statement of a stream

	Partition        string                // the id of the partition to replace
	Before           catalog.PartsSnapshot // the live table's snapshot at the last validation, unless the run discards its rows
	MergesKeepRows   bool
	RequiresRows     bool // the statement must fail rather than empty Partition
	ReplacesAll      bool // no stored row remains, so Before may lack unfetched parts, and a repeat is harmless
	QueryID, Replica string

	Partitions []string // the ids of the partitions to move or attach for a stream, or to publish one by one

	// The remaining fields are set only for a stream.
	Cursor      insertCursor
	ValidatedAt int64 // server time in Unix microseconds
}

func (st statement) newRequest() (request transport.Request) {
	switch st.Action {
	case actionRename:
		return transport.NewStatement(ddl.RenameTable(st.Candidate, st.Live))
	case actionExchange:
		return transport.NewStatement(ddl.ExchangeTables(st.Candidate, st.Live))
	case actionReplace:
		request = transport.NewStatement(ddl.ReplacePartition(st.Live, st.Candidate, st.Partition))
		if st.RequiresRows {
			request.Flags = transport.ReplaceNonEmpty
		}
	case actionMove:
		request = transport.NewStatement(ddl.MovePartitions(st.Live, st.Candidate, st.Partitions))
	case actionInsert:
		request = st.Cursor.newRequest(st.Candidate, st.CandidateUUID)
	default:
		request = transport.NewStatement(ddl.AttachAll(st.Live, st.Candidate))
	}
	request.ID, request.NoRetry = st.QueryID, true
	return request
}

// publisher sends one node's publishing statement, and observes its effect after a failure.
type publisher struct {
	lease      *lease.Lease
	state      state
	statement  statement
	sentAt     time.Time         // zero for a statement of another process
	sendErr    error             // the error of the latest statement that was in doubt
	fencedName sqltext.TableName // the next name of the candidate
}

func (p *publisher) getState() state { return p.state }

func (p *publisher) sendStatement(ctx context.Context) error {
	if p.statement.Action == actionNone {
		return nil
	}
	p.sentAt = time.Now()
	_, err := p.lease.Do(ctx, p.statement.newRequest())
	// The server compares the tables' columns before it applies a command, and only a move has several commands.
	isRefused := transport.GetErrorCode(err) == transport.CodeIncompatibleColumns && len(p.statement.Partitions) <= 1
	if err != nil && transport.MayHaveStarted(err) && !isRefused {
		p.markInDoubt(err)
		p.lease.IsPublishing.Store(p.statement.Action.continuesAfterRename())
	}
	return err
}

func (p *publisher) markInDoubt(sendErr error) {
	p.state, p.sendErr, p.fencedName = inDoubt, sendErr, p.lease.NewTable()
}

// isConcurrentDDLError reports whether a publishing statement failed because another client created, dropped or altered the table.
func isConcurrentDDLError(err error) bool {
	code := transport.GetErrorCode(err)
	return transport.IsMissingTableOrColumn(err) || code == transport.CodeTableExists || code == transport.CodeIncompatibleColumns
}
