// Package lease owns a run's temporary tables, orders commits, and drops the tables of dead runs.
//
// Invariants:
//   - A run has its owner marker for as long as it needs any other table. Those tables have the run's id in their names, so a
//     table without a marker is an orphan. Only a probe table, which can be recreated, may precede the marker.
//   - The marker's column is "alive" until a sweeper renames it to "swept", which is final. The heartbeat names that column,
//     so a run that was presumed dead gets an error.
//   - A run renews its lease after it has created its candidate, and the publishing statement names that table. A sweeper
//     lists a dead run's tables after the rename and drops them, so that run can never publish.
package lease

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chsink/chsink/internal/catalog"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

const (
	markerFormat        = 1
	streamMarkerFormat  = 2
	replicaMarkerFormat = 3
	// With records, a marker has one of these formats, which earlier releases treat as alive forever.
	recordMarkerFormat        = 4
	replicaRecordMarkerFormat = 5

	aliveColumn = "alive"
	sweptColumn = "swept"
)

// markerComment is the table comment of an owner marker.
type markerComment struct {
	Format       int                        `json:"format"`
	LeaseSeconds int64                      `json:"lease_seconds"`
	Stream       StreamRef                  `json:"stream,omitzero"`
	Replica      string                     `json:"replica,omitempty"` // to which the run is pinned
	Records      map[string]json.RawMessage `json:"records,omitempty"` // by table; see records.go
}

func (c markerComment) isOnReplicas() bool {
	return c.Format == replicaMarkerFormat || c.Format == replicaRecordMarkerFormat
}

// ErrSwept is the error of a run that a sweeper has presumed dead.
var ErrSwept = fmt.Errorf("%w: this run's heartbeat stopped for longer than its lease, and its staging tables were swept; "+
	"abort and run it again, with a longer WithLease if it pauses that long", report.ErrConflict)

// Lease is one run's liveness claim on one node, with the temporary tables that the run has there.
type Lease struct {
	topology.Node
	database     string
	duration     time.Duration
	stream       StreamRef
	nameSerial   *atomic.Int64 // shared by the run's nodes, so that they never generate the same name
	markerMutex  chan struct{} // held while the marker is created or its comment is changed
	sweepStarted atomic.Bool
	lock         lock

	// IsPublishing says that a statement with the query id from FormatPublishQueryID may still be running.
	IsPublishing atomic.Bool

	mu             sync.Mutex
	tables         []sqltext.TableName // all that may exist and hold rows
	probeTables    []sqltext.TableName
	lockTables     []sqltext.TableName
	runsToRecover  []DeadRun
	records        map[string]json.RawMessage // by table
	pendingTables  map[string]bool            // the tables whose record a recovery needs
	isAbandoned    bool
	fencedTables   []sqltext.TableName // the live tables that may have a fence of the run
	isConfirmed    bool
	markerMayExist bool
	stopHeartbeat  func() // nil until the marker exists
}

func (l *Lease) getMarkerName() sqltext.TableName {
	return sqltext.TableName{Database: l.database, Name: formatTableName(ownerPrefix, l.RunID, 0)}
}

// Start creates the marker and starts the heartbeat, once. It then runs steps, which may create tables, in parallel with the run's only sweep.
func (l *Lease) Start(ctx context.Context, warnings *report.Warnings, steps ...func() error) error {
	if err := l.ensureMarker(ctx); err != nil {
		return err
	}
	return l.RunParallel(append([]func() error{func() error {
		if l.sweepStarted.Swap(true) {
			return nil
		}
		_, err := l.sweepDatabase(ctx)
		WarnOfFailedSweep(warnings, err)
		return ctx.Err()
	}}, steps...)...)
}

// WarnOfFailedSweep adds a warning unless err is nil.
func WarnOfFailedSweep(warnings *report.Warnings, err error) {
	if err != nil {
		warnings.AddOnce(report.Warnf(report.WarnCleanupFailed, "", "the stages of dead runs were not swept: %v", err))
	}
}

func (l *Lease) ensureMarker(ctx context.Context) error {
	select {
	case l.markerMutex <- struct{}{}:
		defer func() { <-l.markerMutex }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if l.stopHeartbeat != nil {
		return nil
	}
	statements, err := l.buildMarkerStatements(ctx)
	if err == nil {
		err = l.Exec(ctx, statements...)
		l.markerMayExist = l.markerMayExist || !slices.Contains([]int{transport.CodeAccessDenied, transport.CodeUnknownDatabase}, transport.GetErrorCode(err))
	}
	if err != nil {
		return fmt.Errorf("create the run's owner marker: %w", err)
	}
	heartbeatCtx, cancel := context.WithCancel(context.Background())
	var heartbeat sync.WaitGroup
	heartbeat.Go(func() { l.sendHeartbeats(heartbeatCtx) })
	l.stopHeartbeat = func() { cancel(); heartbeat.Wait() }
	return nil
}

func (l *Lease) buildMarkerStatements(ctx context.Context) (_ []ddl.Statement, err error) {
	var columnClause string
	if l.Replication.IsReplicated() {
		columnClause, err = l.newHeartbeatLiteral(ctx)
		columnClause = " COMMENT " + columnClause
	}
	comment := l.formatMarkerComment()
	statements := []ddl.Statement{CreateEmptyTable(l.getMarkerName(), aliveColumn, columnClause, comment)}
	if l.markerMayExist && l.Replication.ReplicatesDDL() { // a failed attempt may have created it with the id of another replica
		statements = append(statements, ddl.SetComment(l.getMarkerName(), comment))
	}
	return statements, err
}

func (l *Lease) formatMarkerComment() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	marker := markerComment{Format: markerFormat, LeaseSeconds: int64((l.duration + time.Second - 1) / time.Second), Stream: l.stream, Records: l.records}
	switch hasRecords := len(l.records) > 0; {
	case l.Replication.IsReplicated() && hasRecords:
		marker.Format, marker.Replica = replicaRecordMarkerFormat, l.ReplicaID
	case l.Replication.IsReplicated():
		marker.Format, marker.Replica = replicaMarkerFormat, l.ReplicaID
	case hasRecords:
		marker.Format = recordMarkerFormat
	case l.stream != StreamRef{}:
		marker.Format = streamMarkerFormat
	}
	comment, _ := json.Marshal(marker)
	return string(comment)
}

// CreateEmptyTable returns the statement for a table that never holds a row. In a marker or a lock, the column's name is its state.
func CreateEmptyTable(table sqltext.TableName, column, columnClause, comment string) ddl.Statement {
	return ddl.CreateFromDefinition(table, "("+sqltext.QuoteIdent(column)+" UInt8"+columnClause+") ENGINE = Memory COMMENT "+sqltext.QuoteLiteral(comment))
}

// newHeartbeatLiteral returns the column comment that a heartbeat writes. On replicas it is the server's time, because a table's
// modification time is that of a local file, if there is one.
func (l *Lease) newHeartbeatLiteral(ctx context.Context) (string, error) {
	if !l.Replication.IsReplicated() {
		return sqltext.QuoteLiteral(l.NewQueryID()), nil
	}
	unixMicros, err := catalog.ReadServerTime(ctx, l.Session)
	return sqltext.QuoteLiteral(strconv.FormatInt(unixMicros/1e6, 10)), err
}

// changeState renames the column of a marker or a lock. It does nothing if the table is missing or in another state than from.
func (l *Lease) changeState(ctx context.Context, table sqltext.TableName, from, to string) error {
	err := l.Exec(ctx, ddl.Statement{SQL: "ALTER TABLE " + table.SQL() + " RENAME COLUMN " + from + " TO " + to, Kind: ddl.KindMetadata})
	if transport.IsMissingTableOrColumn(err) {
		return nil
	}
	return err
}

func (l *Lease) sendHeartbeats(ctx context.Context) {
	interval := l.duration / 6
	if l.Replication.ReplicatesDDL() { // each heartbeat is an entry in the database's DDL log
		interval = l.duration / 4
	}
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		attemptCtx, cancel := context.WithTimeout(ctx, l.duration/3)
		err := l.Renew(attemptCtx)
		if cancel(); errors.Is(err, ErrSwept) {
			return
		}
	}
}

// Renew renews the lease, or returns ErrSwept. Like any DDL, it first makes a replica apply all earlier DDL.
func (l *Lease) Renew(ctx context.Context) error { return l.renewWith(ctx, "") }

// renewWith is Renew with further ALTER commands, which start with a comma.
func (l *Lease) renewWith(ctx context.Context, commands string) error {
	err := l.Retry(ctx, func(ctx context.Context) error {
		literal, err := l.newHeartbeatLiteral(ctx)
		if err == nil {
			_, err = l.Do(ctx, transport.Request{SQL: "ALTER TABLE " + l.getMarkerName().SQL() + " COMMENT COLUMN " + aliveColumn + " " + literal + commands, Unobserved: true})
		}
		return err
	})
	if transport.IsMissingTableOrColumn(err) {
		return ErrSwept
	}
	return err
}

// IsConfirmed reports whether the lock was acquired without waiting, which renews the lease, and no table has been named since.
func (l *Lease) IsConfirmed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.isConfirmed
}

// RenewIfNeeded returns ErrSwept unless a sweeper that starts now would find every table of the run.
func (l *Lease) RenewIfNeeded(ctx context.Context) error {
	if l.IsConfirmed() {
		return nil
	}
	return l.Renew(ctx)
}

func (l *Lease) setConfirmed(isConfirmed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isConfirmed = isConfirmed
}

// ExplainError adds ErrSwept to a missing-table error if the run was swept.
func (l *Lease) ExplainError(ctx context.Context, err error) error {
	if transport.IsMissingTableOrColumn(err) && !errors.Is(err, ErrSwept) && errors.Is(l.Renew(ctx), ErrSwept) {
		return fmt.Errorf("%w: %w", ErrSwept, err)
	}
	return err
}

// FormatPublishQueryID returns the query id under which a run attaches or replaces a live table's parts. Unlike an exchange, such a
// statement continues when its candidate is renamed or dropped, so whoever removes the run's lock must be able to find it.
func FormatPublishQueryID(runID string) string { return "chsink-" + runID + "-publish" }

// NewStatementRef describes a publishing statement that was sent to replica. With uuids, the statement can start for as long
// as its run has one of those tables on that replica.
func NewStatementRef(database, queryID, replica string, uuids ...string) catalog.StatementRef {
	ref := catalog.StatementRef{QueryID: queryID, ReplicaID: replica, UUIDs: uuids}
	if len(uuids) > 0 {
		runID, _, _ := strings.Cut(strings.TrimPrefix(queryID, "chsink-"), "-")
		ref.Sources = sqltext.TableName{Database: database, Name: stagePrefix + runID}
	}
	return ref
}

// WaitForStatement waits until the statement has ended and, on replicas, until tables show its effect. A replicated table may
// have logged a partition that only the source table has, so the source must keep its name until then.
func WaitForStatement(ctx context.Context, node topology.Node, statement catalog.StatementRef, tables ...sqltext.TableName) error {
	if err := node.WaitForQuery(ctx, statement); err != nil {
		return err
	}
	return node.Sync(ctx, tables...)
}
