package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
)

// Session sends the statements of one run to one server.
type Session struct {
	Conn     Conn
	RunID    string
	Limits   RetryLimits
	Observer report.Observer

	queryCounter *atomic.Int64
}

func NewSession(runID string, limits RetryLimits, observer report.Observer) *Session {
	return &Session{RunID: runID, Limits: limits, Observer: observer, queryCounter: new(atomic.Int64)}
}

func (s *Session) WithConn(conn Conn) *Session {
	other := *s
	other.Conn = conn
	return &other
}

func (s *Session) WithoutRetries() *Session {
	other := *s
	other.Limits.Timeout = 0
	return &other
}

// NewQueryID returns a unique query id that contains the run id.
func (s *Session) NewQueryID() string {
	return "chsink-" + s.RunID + "-" + strconv.FormatInt(s.queryCounter.Add(1), 10)
}

// Do sends r, and retries it unless r.NoRetry is set.
func (s *Session) Do(ctx context.Context, r Request) (rows Rows, err error) {
	if r.NoRetry {
		return s.send(ctx, r)
	}
	retry := s.Retry
	if r.Flags&Alter != 0 { // an ALTER sends nothing while it waits for its mutation
		retry, r.ID = s.RetryWhileRunning, s.NewQueryID()
	}
	err = retry(ctx, func(ctx context.Context) (err error) {
		rows, err = s.send(ctx, r)
		return err
	})
	return rows, err
}

// Exec runs statements in order, and stops at the first error.
func (s *Session) Exec(ctx context.Context, statements ...ddl.Statement) error {
	for _, statement := range statements {
		if slices.Contains([]ddl.Kind{ddl.KindCreate, ddl.KindCreateLike, ddl.KindAlterColumns}, statement.Kind) && ddl.HasMaskedSecret(statement.SQL) {
			return report.ErrMaskedSecret
		}
		if _, err := s.Do(ctx, NewStatement(statement)); err != nil {
			return err
		}
	}
	return nil
}

var ddlVerbs = []string{"CREATE", "ALTER", "RENAME", "EXCHANGE", "DROP", "DELETE"}

func (s *Session) send(ctx context.Context, r Request) (Rows, error) {
	if r.ID == "" {
		r.ID = s.NewQueryID()
	}
	start := time.Now()
	rows, err := s.Conn.Do(ctx, r)
	if verb, _, _ := strings.Cut(r.SQL, " "); !r.Unobserved && slices.Contains(ddlVerbs, verb) {
		s.Observer.OnDDL(report.DDLEvent{RunID: s.RunID, QueryID: r.ID, SQL: r.SQL, Elapsed: time.Since(start), Err: err, Context: report.GetEventContext(ctx)})
	}
	return rows, err
}

// RunParallel runs independent steps concurrently, so that they cost one round trip. It waits for all steps, and returns
// the first error in list order. With Server.SingleConnection the steps run sequentially.
func (s *Session) RunParallel(steps ...func() error) error {
	return s.RunParallelLimit(len(steps), steps...)
}

// RunParallelLimit is RunParallel with at most limit concurrent steps. After a failure, steps that have not started are skipped.
func (s *Session) RunParallelLimit(limit int, steps ...func() error) error {
	if s.Conn.Server().SingleConnection {
		limit = 1
	}
	errs, slots := make([]error, len(steps)), make(chan struct{}, limit)
	var failed atomic.Bool
	var running sync.WaitGroup
	for i, step := range steps {
		slots <- struct{}{}
		if i >= limit && failed.Load() {
			break
		}
		running.Go(func() {
			if errs[i] = step(); errs[i] != nil {
				failed.Store(true)
			}
			<-slots
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}

// Row returns the cells of one result row from left to right. A missing or malformed cell yields a zero value and fails the query.
type Row struct {
	cells []string
	err   error
}

var errMalformedResult = errors.New("the server's result does not match the query")

func (r *Row) Text() (cell string) {
	if len(r.cells) == 0 {
		r.err = cmp.Or(r.err, fmt.Errorf("%w: a column is missing", errMalformedResult))
		return ""
	}
	cell, r.cells = r.cells[0], r.cells[1:]
	return cell
}

func (r *Row) Int() int64 {
	n, err := strconv.ParseInt(r.Text(), 10, 64)
	if err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("%w: %w", errMalformedResult, err))
	}
	return n
}

func (r *Row) Bool() bool { return r.Text() == "1" }

// QueryEach runs a query, and calls read for every row. The query must select String columns only.
func QueryEach(ctx context.Context, s *Session, query Request, read func(*Row)) error {
	rows, err := s.Do(ctx, query)
	return cmp.Or(rows.ReadEach(read), err)
}

// ReadEach calls read for every row.
func (rows Rows) ReadEach(read func(*Row)) error {
	for _, cells := range rows {
		row := Row{cells: cells}
		if read(&row); row.err != nil {
			return row.err
		}
	}
	return nil
}

func QueryAll[T any](ctx context.Context, s *Session, query Request, read func(*Row) T) (values []T, err error) {
	err = QueryEach(ctx, s, query, func(r *Row) { values = append(values, read(r)) })
	return values, err
}

func QueryFirst[T any](ctx context.Context, s *Session, query Request, read func(*Row) T) (value T, found bool, err error) {
	values, err := QueryAll(ctx, s, query, read)
	if err != nil || len(values) == 0 {
		return value, false, err
	}
	return values[0], true, nil
}

// QueryOne is QueryFirst, but an empty result is an error.
func QueryOne[T any](ctx context.Context, s *Session, query Request, read func(*Row) T) (T, error) {
	value, found, err := QueryFirst(ctx, s, query, read)
	if err == nil && !found {
		err = fmt.Errorf("%w: expected one row, got none", errMalformedResult)
	}
	return value, err
}
