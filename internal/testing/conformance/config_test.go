package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseConfigDefaultDSN(t *testing.T) {
	t.Parallel()
	c, err := parseConfig([]string{"-replicas", "clickhouse://127.0.0.1:2,clickhouse://other:a,b@127.0.0.1:3"}, "clickhouse://me:word@127.0.0.1:1/theirs", io.Discard)
	require.NoError(t, err)
	require.Equal(t, []string{"127.0.0.1:1"}, c.dsn.Addr)
	require.Regexp(t, `^chsink_conformance_\w{10}$`, c.dsn.Auth.Database)
	require.Len(t, c.replicas, 2)
	require.Equal(t, c.dsn.Auth, c.replicas[0].Auth)
	require.Equal(t, "a,b", c.replicas[1].Auth.Password)
}

func TestRunRedactsPasswords(t *testing.T) {
	t.Parallel()
	const password = "s3cret"
	echoServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no user has the password "+password, http.StatusForbidden)
	}))
	defer echoServer.Close()
	dsn := strings.Replace(echoServer.URL, "://", "://me:"+password+"@", 1)
	require.Contains(t, runCommand(t.Context(), t, exitIncomplete, dsn), "no user has the password ***")
	for _, args := range [][]string{
		{dsn + "x"}, {dsn + "?dial_timeout=soon"}, {dsn, dsn}, {"-" + dsn}, {"-replicas", dsn + "x", dsn}, {"-database", dsn, dsn},
		{strings.Replace(dsn, password, password+"%", 1)}, {strings.Replace(dsn, password, password+"/", 1)},
		{echoServer.URL + "?http_proxy=" + dsn + "x"},
	} {
		require.NotContains(t, runCommand(t.Context(), t, exitIncomplete, args...), password, args)
	}
}
