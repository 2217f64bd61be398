package transport

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/sqltext"
)

// flakyConn fails the first failureCount requests with a lost connection.
type flakyConn struct {
	Conn
	report.Observer
	failureCount int
	retryCount   int
}

func (f *flakyConn) Do(context.Context, Request) (Rows, error) {
	f.failureCount--
	if f.failureCount >= 0 {
		return nil, &requestError{delivered: true, err: io.EOF}
	}
	return Rows{{"7"}}, nil
}

func (f *flakyConn) OnRetry(report.RetryEvent) { f.retryCount++ }
func (f *flakyConn) OnDDL(report.DDLEvent)     {}

func (f *flakyConn) newSession() *Session {
	return NewSession("run", RetryLimits{Timeout: time.Minute, MaxDelay: time.Microsecond}, f).WithConn(f)
}

func TestSessionExecRetriesOnlyIdempotentStatements(t *testing.T) {
	table := sqltext.TableName{Database: "d", Name: "t"}
	server := &flakyConn{failureCount: 2}
	require.NoError(t, server.newSession().Exec(t.Context(), ddl.DropTables(table)))
	server.failureCount = 1
	require.ErrorIs(t, server.newSession().Exec(t.Context(), ddl.ExchangeTables(table, table)), io.EOF)
	require.Equal(t, 2, server.retryCount)
}

func TestSessionRetryDoesNotNest(t *testing.T) {
	server := &flakyConn{failureCount: 3}
	session, attempts := server.newSession(), 0
	require.NoError(t, session.Retry(t.Context(), func(ctx context.Context) error {
		attempts++
		_, err := QueryOne(ctx, session, NewQuery(SystemQuery, "SELECT '7'"), (*Row).Int)
		return err
	}))
	require.Equal(t, []int{4, 3}, []int{attempts, server.retryCount})
}

func TestQueryOneFailsOnMissingColumn(t *testing.T) {
	_, err := QueryOne(t.Context(), new(flakyConn).newSession(), NewQuery(SystemQuery, "SELECT '7'"), func(r *Row) int64 { return r.Int() + r.Int() })
	require.ErrorIs(t, err, errMalformedResult)
}
