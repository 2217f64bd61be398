package chsink

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/run"
)

// Materialize fills table t from a SELECT query in a separate run, and the rows never leave the server. Unqualified table names in query
// refer to the sink's database. If t.Schema is nil, the table gets the query's columns.
//
// Materialize is staged in every mode, including Append and Upsert. A value that cannot be cast losslessly to its column causes a
// [*ValueError], whose Row is an index in the query's result; [WithOutOfRange] and [WithRounding] do not apply. The query runs with
// settings for standard SQL semantics, and must not come from untrusted input. With [WithCluster] the query runs on one node, over the
// Distributed tables, and each row is sent to the shard of its key.
func (s *Sink) Materialize(ctx context.Context, t Table, query string) (Result, error) {
	return s.runOperation(ctx, func(r *run.Run) error { return toValueErrors(t.Name, r.Materialize(ctx, t.toInternal(), query)) })
}

// Clone copies a MergeTree-family table by hard links, with its whole definition. The copy appears atomically and is independent of its
// source. If the table named to exists, Clone changes nothing and returns [ErrConflict]. Unlike [Sink.Delete], it returns no Result.
//
// With [WithCluster] each shard links its own parts. If only some shards finish, Clone returns [ErrOutcomeUnknown], and the message names
// the tables to drop before a retry.
func (s *Sink) Clone(ctx context.Context, from, to string) error {
	_, err := s.runOperation(ctx, func(r *run.Run) error { return r.Clone(ctx, from, to) })
	return err
}

// CreateView creates or replaces a view. For every reader, query runs with the settings of [Sink.Materialize]. CreateView never replaces a
// table. With [WithCluster] it creates the view on every node; after an error, repeat the call.
func (s *Sink) CreateView(ctx context.Context, name, query string) error {
	_, err := callEngine(s, func() (any, error) { return nil, report.WrapTableError(name, s.engine.CreateView(ctx, name, query)) })
	return err
}

// CreateFunction creates or replaces a SQL function whose body is one expression over parameters. Functions are global, so the function is
// named <database>__<name>, and CreateFunction returns that name. With [WithCluster] it creates the function on every node; after an error,
// repeat the call.
func (s *Sink) CreateFunction(ctx context.Context, name string, parameters []string, body string) (string, error) {
	return callEngine(s, func() (string, error) {
		if name == "" {
			return "", errors.New("CreateFunction: name is empty")
		}
		globalName, err := s.engine.CreateFunction(ctx, name, parameters, body)
		if err != nil {
			return "", fmt.Errorf("function %q: %w", globalName, err)
		}
		return globalName, nil
	})
}

// From returns the FROM expression that reads the current rows of table: the quoted name, with FINAL if the engine requires it. To add an
// alias, wrap the expression in "(SELECT * FROM …)".
func (s *Sink) From(ctx context.Context, table string) (string, error) {
	return callEngine(s, func() (string, error) {
		from, err := s.engine.FormatFrom(ctx, table)
		return from, report.WrapTableError(table, err)
	})
}

// Cursor returns the highest value stored in column, from which an incremental load can continue. It is a function, not a method of [Sink].
// found is false if the table does not exist or the column holds no value. Rows of an open staged run are ignored; tombstones that an
// Upsert stored are included.
//
// An interrupted direct run keeps an arbitrary subset of its rows, so rows below the highest value can be missing. After a Cursor call,
// each direct run of the table on s or its forks therefore records the cursor on the server until its Commit, which requires the CREATE
// TABLE and DROP TABLE grants. While the record of a failed run, or of another sink's or fork's run, exists, Cursor returns the recorded
// value for an Upsert. For an Append it returns [ErrOutcomeUnknown], with the steps that remove the partial rows and the record.
//
// A timestamp is returned in its column's zone, and a date as midnight UTC. If T is string, any column is returned as the server's text.
func Cursor[T int64 | uint64 | string | time.Time](ctx context.Context, s *Sink, table, column string) (value T, found bool, err error) {
	currentRun, err := s.openRun(false)
	if err != nil {
		return value, false, err
	}
	highest, err := s.engine.ReadCursor(ctx, table, column, currentRun)
	if err != nil || highest == nil {
		return value, false, s.withRetrySafety(report.WrapTableError(table, err))
	}
	typeMatches := true
	switch target := any(&value).(type) {
	case *string:
		*target = highest.Text
	case *int64:
		*target, err = strconv.ParseInt(highest.Text, 10, 64)
	case *uint64:
		*target, err = strconv.ParseUint(highest.Text, 10, 64)
	case *time.Time:
		*target, typeMatches = highest.Time, highest.IsTime
	}
	if err != nil || !typeMatches {
		err = fmt.Errorf("%w: the highest value of column %q is %s, which cannot be converted to %T; call Cursor with another type",
			ErrSchemaMismatch, column, highest.Text, value)
		return *new(T), false, s.withRetrySafety(report.WrapTableError(table, err))
	}
	return value, true, nil
}
