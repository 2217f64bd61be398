package writers_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chsink/chsink/chtest"
	. "github.com/chsink/chsink/internal/testing/e2e"
)

// rewriterUserXML defines a user with the grants of docs/grants.md for SingleWriter.
const rewriterUserXML = `<rewriter><password>pw</password><profile>default</profile><grants>
<query>GRANT SELECT, INSERT, CREATE TABLE, ALTER TABLE, DROP TABLE ON default.*</query>
<query>GRANT TABLE ENGINE ON MergeTree</query><query>GRANT TABLE ENGINE ON Memory</query>
<query>GRANT SELECT ON system.parts</query><query>GRANT SELECT ON system.mutations</query></grants></rewriter>`

func TestMergeChecksGrantsBeforeLoading(t *testing.T) {
	SkipWithout(t, PrivateServer)
	t.Parallel()
	server, err := chtest.NewServer(t.Context(), chtest.Config{Users: rewriterUserXML})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	direct := NewEnv(t, server.Database("default"), SelectProtocols(t)[0])
	dsn, err := url.Parse(direct.DSN)
	require.NoError(t, err)
	dsn.User = url.UserPassword("rewriter", "pw")
	e := direct.WithSink(direct.OpenSink(dsn.String()))

	resetTable(e)
	err = e.Sink.EnsureSchema(e.Context(), mergeTable)
	require.ErrorContains(t, err, "SELECT on system.processes and system.detached_parts")
	require.ErrorContains(t, err, "SingleWriter")
	require.NoError(t, e.Sink.Abort(e.Context()))
	require.Empty(t, e.Load(singleWriterTable, twoPartitionRows).Warnings)
	e.ExpectRows(rowsQuery, "1|1|1", "2|2|1")
}
