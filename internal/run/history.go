package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chsink/chsink/internal/history"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/topology"
	"github.com/chsink/chsink/internal/transport"
)

// openHistory returns the log, whose database may have another replication mode than the sink's. With forReading it syncs the replica.
func (e *Engine) openHistory(ctx context.Context, session *transport.Session, forReading bool) (history.Log, error) {
	table := e.config.History
	servers, err := topology.Open(ctx, e.client, session, table.Database, "")
	if err != nil {
		return history.Log{}, err
	}
	log := history.Log{Session: servers.Entry.Session, Table: table, Database: e.config.Database, Storage: servers.Replication.BuildTempTableStorage(history.Storage)}
	if forReading && servers.Replication.IsReplicated() {
		log.Session, _, err = servers.ReadSyncedTable(ctx, table.Name)
	} else if servers, err = servers.WithStickyReplica(ctx); err == nil { // another replica may lack the table that it creates
		log.Session = servers.Entry.Session
	}
	return log, err
}

// ReadHistory returns the latest limit records of table or, if table is empty, of all tables.
func (e *Engine) ReadHistory(ctx context.Context, table string, limit int) ([]history.Record, error) {
	if e.config.History.Name == "" || limit < 1 {
		return nil, errors.New("read the history: it needs the option WithHistory, and a limit of at least 1")
	}
	session, err := e.openSession(ctx, newRunID())
	if err != nil {
		return nil, err
	}
	var records []history.Record
	log, err := e.openHistory(ctx, session, true)
	if err == nil {
		records, err = log.ReadLatest(ctx, table, limit)
	}
	if err != nil {
		return nil, fmt.Errorf("read the history in %s: %w", e.config.History.SQL(), err)
	}
	return records, nil
}

// RecordFailure keeps err for the history rows of the tables that stay unpublished. It ignores
// ErrAborted and ErrClosed, and replaces an ErrOutcomeUnknown only by another.
func (r *Run) RecordFailure(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !errors.Is(err, ErrAborted) && !errors.Is(err, ErrClosed) && (errors.Is(err, report.ErrOutcomeUnknown) || !errors.Is(r.failure, report.ErrOutcomeUnknown)) {
		r.failure = err
	}
}

// writeHistory adds the ended run to the history: a row for each table, even if its declaration failed.
func (r *Run) writeHistory(ctx context.Context, timeout time.Duration) {
	if r.engine.config.History.Name == "" || r.session == nil {
		return
	}
	if err := r.inserts.Err(); !errors.Is(err, errCommitted) {
		r.RecordFailure(r.WithDiscardedCount(err))
	}
	tables := r.listAllTables()
	r.mu.Lock()
	failure := r.failure
	r.mu.Unlock()
	var records []history.Record
	for _, t := range tables {
		if r.journal != nil && !t.hasStagedChanges() {
			continue
		}
		stats := t.getStats()
		record := history.Record{
			RunID: r.id, Table: t.name, Mode: t.modeName, RowCount: stats.RowCount, ByteCount: stats.ByteCount,
			StartedAt: r.startedAt, FinishedAt: time.Now(), Outcome: history.Aborted, Warnings: t.warnings.List(),
		}
		switch {
		case t.isPublished.Load():
			record.Outcome = history.Committed
		case errors.Is(failure, report.ErrOutcomeUnknown):
			record.Outcome, record.Error = history.Unknown, report.SummarizeError(failure)
		case failure != nil:
			record.Outcome, record.Error = history.Failed, report.SummarizeError(failure)
		}
		records = append(records, record)
	}
	if len(records) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	session := r.session
	if servers := r.inspector.Topology; servers != nil && !servers.Replication.SupportsExchange() && servers.Entry.ReplicaID != "" {
		session = servers.Entry.Session // the DSN's host, even behind a load balancer
	}
	log, err := r.engine.openHistory(ctx, session, false)
	if err == nil {
		err = log.Add(ctx, records)
	}
	if err != nil {
		for _, t := range tables {
			t.warnings.AddOnce(report.Warnf(report.WarnHistoryFailed, "", "the run is not recorded in %s: %v", report.Public(r.engine.config.History.SQL()), err))
		}
	}
}
