package run

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/internal/insert"
	"github.com/chsink/chsink/internal/mode"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

// beginRun returns a run of an engine that has no server.
func beginRun(t *testing.T) *Run {
	r, err := (&Engine{budget: insert.NewBudget(1 << 20), openRuns: map[*Run]struct{}{}}).Begin()
	require.NoError(t, err)
	return r
}

func TestRunCommitWaitsForCallsInProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, startedAt := beginRun(t), time.Now()
		go func() {
			_ = r.withSharedAccess(t.Context(), func(context.Context) error { time.Sleep(time.Minute); return nil })
		}()
		synctest.Wait()
		require.NoError(t, r.Commit(t.Context(), false))
		require.Equal(t, time.Minute, time.Since(startedAt))
		require.Empty(t, r.engine.openRuns)
		require.NoError(t, r.Commit(t.Context(), false), "a second Commit does nothing")
		require.ErrorIs(t, r.withSharedAccess(t.Context(), nil), errCommitted)
	})
}

func TestRunAbortInterruptsCallsWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, callErr := beginRun(t), make(chan error, 1)
		go func() {
			callErr <- r.withSharedAccess(t.Context(), func(ctx context.Context) error { <-ctx.Done(); return context.Cause(ctx) })
		}()
		synctest.Wait()
		require.NoError(t, r.Abort(t.Context(), ErrAborted))
		require.ErrorIs(t, <-callErr, ErrAborted)
		require.ErrorIs(t, r.Commit(t.Context(), false), ErrAborted)
	})
}

func TestRunCommitFromOnRejectFails(t *testing.T) {
	r := beginRun(t)
	require.ErrorIs(t, r.Commit(context.WithValue(t.Context(), rejectingRunKey{r}, true), false), errCommitInReject)
	require.NoError(t, r.Commit(t.Context(), false))
}

func TestRunRecordFailureKeepsUnknownOutcome(t *testing.T) {
	r, plainErr := beginRun(t), errors.New("plain")
	for _, c := range []struct{ err, expected error }{
		{ErrAborted, nil}, {plainErr, plainErr}, {ErrClosed, plainErr}, {report.ErrOutcomeUnknown, report.ErrOutcomeUnknown}, {plainErr, report.ErrOutcomeUnknown},
	} {
		r.RecordFailure(c.err)
		require.Equal(t, c.expected, r.failure)
	}
}

func newSchema(nullableFields ...string) *arrow.Schema {
	fields := []arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}
	for _, name := range nullableFields {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

func newDeclaration(t *testing.T, nullableFields ...string) *schema.Declaration {
	d, err := schema.Declare(schema.Table{Name: "t", Mode: mode.Append{}, Schema: newSchema(nullableFields...)})
	require.NoError(t, err)
	return d
}

func TestChooseDeclarationPrefersExactThenNewest(t *testing.T) {
	declarations := []*schema.Declaration{newDeclaration(t, "a"), newDeclaration(t, "a", "b"), newDeclaration(t, "a", "b", "c")}
	require.Equal(t, 0, chooseDeclaration(declarations, newSchema("a")))
	require.Equal(t, 2, chooseDeclaration(declarations, newSchema("b")))
	require.Equal(t, -1, chooseDeclaration(declarations, newSchema("d")))
}

func TestStreamAddDeclarationRetainsLatestDistinctSchemas(t *testing.T) {
	s := &Stream{declarations: map[string][]*schema.Declaration{}}
	for i := range maxRetainedSchemas + 5 {
		s.addDeclaration(newDeclaration(t, "field"+strconv.Itoa(i)))
	}
	s.addDeclaration(newDeclaration(t, "field10"))
	retained := s.getDeclarations("t")
	require.Len(t, retained, maxRetainedSchemas)
	require.Equal(t, []string{"id", "field5"}, retained[0].ListFieldNames())
	require.Equal(t, []string{"id", "field10"}, retained[maxRetainedSchemas-1].ListFieldNames())
	require.Equal(t, []string{"t"}, s.tableNames)
}
