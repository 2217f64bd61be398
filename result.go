package chsink

import (
	"context"
	"time"

	"github.com/chsink/chsink/internal/history"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/run"
)

// Result describes a run.
type Result struct {
	RunID  string        // the query id of every statement of the run starts with chsink-<RunID>-
	Tables []TableResult // sorted by first declaration
}

// TableResult describes what a run did to one table.
type TableResult struct {
	Name string
	// Rows counts the accepted rows, minus Discarded. Bytes is their encoded size before compression,
	// and 0 for Materialize.
	Rows, Bytes int64
	// Published reports whether a Commit has made all of the run's rows visible.
	Published bool
	Warnings  []Warning
	// Rejected counts the rows that successful Write calls passed to [Table.OnReject]. These rows do not count as accepted.
	Rejected int64
	// Discarded counts, after a failed insert, a failed Commit or an abort, the accepted rows that are not known to be stored: rows that
	// were dropped, are in flight or are in doubt, and all rows of an unpublished staged table. It decreases if rows are confirmed later.
	Discarded int64
	// Inserted, Updated and Deleted count the row changes in a published table. They are 0 for an Upsert. Replace, FullRefresh and Truncate
	// do not count the rows that they discard. A Snapshot inserts a row for each new version, and updates each stored version that it
	// closes.
	Inserted, Updated, Deleted int64
}

// Warning describes a problem that did not fail the run.
type Warning struct {
	Code    string // one of the Warn constants
	Column  string // empty if the warning concerns the whole table
	Count   int64  // number of affected values or rows, or 1
	Message string
}

func (w Warning) String() string { return w.Code + ": " + w.Message }

// The codes of warnings.
const (
	WarnClamped             = "clamped"               // values out of range were clamped
	WarnNulled              = "nulled"                // values out of range were stored as NULL
	WarnRounded             = "rounded"               // values with excess precision were rounded
	WarnNullContainer       = "null_container"        // null lists, maps or structs were stored empty, or a missing Nested member as zeros
	WarnFieldIgnored        = "field_ignored"         // a field is not written, or has a struct without members
	WarnLayoutDiffers       = "layout_differs"        // the live table keeps a layout that differs from the declared layout
	WarnDefinitionLost      = "definition_lost"       // Replace or FullRefresh drops a part of the old table's definition, or an exchange drops broken parts
	WarnPartitionOutsideKey = "partition_outside_key" // an Upsert's key can move between partitions
	WarnViewBypassed        = "view_bypassed"         // under BypassViews, a materialized view does not see the change
	WarnNoDeduplication     = "no_deduplication"      // a view or a sharding key prevents the retry of inserts
	WarnWholeRewrite        = "whole_rewrite"         // most of a large table was copied or linked to change a few rows
	WarnLateRowsLost        = "late_rows_lost"        // under SingleWriter, Count rows that other clients inserted during the publish are lost
	WarnLateInsert          = "late_insert"           // the recovery of other clients' inserts is unfinished, or found a conflict in an earlier run's commit
	WarnCleanupFailed       = "cleanup_failed"        // a temporary table was left for a later sweep
	WarnHistoryFailed       = "history_failed"        // the run could not be recorded
	WarnLeadingZeros        = "leading_zeros"         // text such as 00501 was stored as a number, without its zeros
	WarnDottedKeys          = "dotted_keys"           // JSON values had keys with dots, which were stored as nested objects
	WarnDistantDate         = "distant_date"          // dates before 1900 or after 2299 were stored, which the server clamps in a query's text
	WarnNotReplicated       = "not_replicated"        // the new table exists on only one of several replicas
	WarnInMemory            = "in_memory"             // acknowledged rows are only in the server's memory
	WarnRejectedMissing     = "rejected_missing"      // Count rows were rejected in a run that removes the stored rows they were to replace
	WarnMaybeTwice          = "maybe_twice"           // Count rows were resent under WithAtLeastOnce, and may be stored twice
	WarnObservationSkipped  = "observation_skipped"   // Count rows of a Snapshot were observed no later than the stored history, and changed nothing
)

func newResult(r *run.Run) Result {
	if r == nil {
		return Result{}
	}
	return Result{RunID: r.ID(), Tables: newTableResults(r.ListReports())}
}

func newTableResults(reports []run.Report) (tables []TableResult) {
	for _, t := range reports {
		tables = append(tables, TableResult{
			Name: t.Name, Rows: t.Stats.RowCount, Bytes: t.Stats.ByteCount, Rejected: t.RejectedRowCount, Discarded: t.Stats.DiscardedRowCount,
			Inserted: t.Counts.Inserted, Updated: t.Counts.Updated, Deleted: t.Counts.Deleted,
			Published: t.IsPublished, Warnings: newWarnings(t.Warnings),
		})
	}
	return tables
}

func newWarnings(internalWarnings []report.Warning) []Warning {
	var warnings []Warning
	for _, w := range internalWarnings {
		warnings = append(warnings, Warning{Code: w.Code, Column: w.Column, Count: w.Count, Message: w.Message})
	}
	return warnings
}

// RunRecord describes what a finished run did to one table.
type RunRecord struct {
	RunID, Table      string
	Mode              string // a name from [Modes], or "delete" for [Sink.Delete]
	Rows, Bytes       int64
	Started, Finished time.Time // times on the client's clock
	Outcome           string    // one of the Outcome constants
	Warnings          []Warning // each warning has its log message, which contains no row values
	Error             string    // a summary, without values or the server's message
}

// The outcomes of a [RunRecord].
const (
	OutcomeCommitted = "committed" // the table was published
	OutcomeAborted   = "aborted"   // the run was aborted without an error
	OutcomeFailed    = "failed"    // the run was aborted after an error
	OutcomeUnknown   = "unknown"   // the run was aborted after ErrOutcomeUnknown
)

// History returns at most limit records for a table in the sink's database, newest first. An empty table name selects all tables of the
// database. The sink must have been opened with [WithHistory].
func (s *Sink) History(ctx context.Context, table string, limit int) ([]RunRecord, error) {
	stored, err := callEngine(s, func() ([]history.Record, error) { return s.engine.ReadHistory(ctx, table, limit) })
	var records []RunRecord
	for _, r := range stored {
		records = append(records, RunRecord{
			RunID: r.RunID, Table: r.Table, Mode: r.Mode, Rows: r.RowCount, Bytes: r.ByteCount, Started: r.StartedAt, Finished: r.FinishedAt,
			Outcome: r.Outcome, Warnings: newWarnings(r.Warnings), Error: r.Error,
		})
	}
	return records, err
}
