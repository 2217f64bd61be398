package pipeline_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var itemTable = chsink.Table{Name: "t", Schema: NewSchema(RequiredField("id", Int64), NullableField("v", String)), PrimaryKey: []string{"id"}}

func newQueryTable(mode chsink.Mode) chsink.Table {
	return chsink.Table{Name: "t", PrimaryKey: []string{"id"}, Mode: mode}
}

func requireMaterialize(e *Env, t chsink.Table, query string) chsink.TableResult {
	e.Helper()
	result, err := e.Sink.Materialize(e.Context(), t, query)
	require.NoError(e, err)
	require.True(e, result.Tables[0].Published)
	return result.Tables[0]
}

func requireMaterializeError(e *Env, t chsink.Table, query string) error {
	e.Helper()
	_, err := e.Sink.Materialize(e.Context(), t, query)
	require.Error(e, err, query)
	return err
}

func getFromClause(e *Env, table string) string {
	e.Helper()
	from, err := e.Sink.From(e.Context(), table)
	require.NoError(e, err)
	return from
}
