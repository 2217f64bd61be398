package chtest

import (
	"context"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func startPrivateServer(t *testing.T, config Config) *Server {
	t.Helper()
	server, err := NewServer(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	return server
}

func withUser(t *testing.T, dsn, user, password string) string {
	t.Helper()
	u, err := url.Parse(dsn)
	require.NoError(t, err)
	u.User = url.UserPassword(user, password)
	return u.String()
}

const readerUser = "<reader><password>p@ss w</password><profile>default</profile></reader>"

func TestNewServerConfig(t *testing.T) {
	server := startPrivateServer(t, Config{XML: "<macros><shard>s1</shard></macros>", Users: readerUser, TimeZone: "Asia/Kolkata"})
	db := server.Database("default")
	require.Equal(t, "s1\tAsia/Kolkata", mustQuery(t, db, "SELECT getMacro('shard'), timezone()"))
	require.Equal(t, "Atomic", mustQuery(t, db, "SELECT engine FROM system.databases WHERE name = 'default'"))

	user, err := queryViaDriver(t, withUser(t, db.NativeDSN, "reader", "p@ss w"), "SELECT currentUser()")
	require.NoError(t, err)
	require.Equal(t, "reader", user)
	_, err = queryViaDriver(t, withUser(t, db.NativeDSN, "reader", "wrong"), "SELECT currentUser()")
	require.ErrorContains(t, err, "516")

	const specialName = "a b?é#%"
	require.Equal(t, "0", mustQuery(t, db, "EXISTS DATABASE `"+server.Database(specialName).Name+"`"))
	mustQuery(t, db, "CREATE DATABASE `"+specialName+"`")
	requireBothProtocols(t, server.Database(specialName))
	require.Equal(t, specialName, mustQuery(t, server.Database(specialName), "SELECT currentDatabase()"))
}

func TestRestartKeepsPortsAndData(t *testing.T) {
	server := startPrivateServer(t, Config{})
	db := server.Database("default")
	mustQuery(t, db, "CREATE TABLE t (number UInt64) ORDER BY number")
	mustQuery(t, db, "INSERT INTO t SELECT number FROM numbers(5)")
	mustQuery(t, db, "SYSTEM FLUSH LOGS")

	require.NoError(t, server.Kill())
	require.NoError(t, server.Kill())
	_, err := db.Query(t.Context(), "SELECT 1")
	require.Error(t, err)

	for range 2 { // killed, then running
		require.NoError(t, server.Restart(t.Context()))
		requireBothProtocols(t, db)
		require.Equal(t, "10\tUTC", mustQuery(t, db, "SELECT sum(number), timezone() FROM t"))
	}
	mustQuery(t, db, "SYSTEM FLUSH LOGS")
	require.Equal(t, "1", mustQuery(t, db, "SELECT count() FROM system.part_log WHERE table = 't'"))
	require.Equal(t, "1", mustQuery(t, db, "SELECT count() FROM system.query_log WHERE query LIKE 'CREATE TABLE t%' AND type = 'QueryFinish'"))

	require.NoError(t, server.Close())
	require.ErrorContains(t, server.Restart(t.Context()), "closed")
}

func TestNewServerToleratesConnectionResets(t *testing.T) {
	server := startPrivateServer(t, Config{})
	for _, address := range []string{server.native.Host, server.http.Host} {
		for _, request := range []string{"\x00\x05cut", "GET /?query=SELECT+sleep(0.02) HTTP/1.1\r\n\r\n"} {
			conn, err := net.Dial("tcp", address)
			require.NoError(t, err)
			_, err = io.WriteString(conn, request)
			require.NoError(t, err)
			time.Sleep(10 * time.Millisecond)
			require.NoError(t, conn.(*net.TCPConn).SetLinger(0))
			require.NoError(t, conn.Close())
		}
	}
	db := server.Database("default")
	mustQuery(t, db, "SELECT sleep(0.2)")
	requireBothProtocols(t, db)
}

func TestNewServerIgnoresLaterCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server, err := NewServer(ctx, Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, server.Close()) }()
	cancel()
	require.Equal(t, "1", mustQuery(t, server.Database("default"), "SELECT 1"))
}

func TestConnectDSNProtocolsAndErrors(t *testing.T) {
	server := startPrivateServer(t, Config{Users: readerUser})
	db := server.Database("default")
	mustQuery(t, db, "CREATE DATABASE mine")
	native, http := withUser(t, db.NativeDSN, "reader", "p@ss w"), withUser(t, db.HTTPDSN, "reader", "p@ss w")

	for name, dsn := range map[string]string{
		"native": native, "http": http, "both": http + "\n" + native, "database parameter": native + "?database=default",
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CHTEST_DSN", dsn)
			found, err := connectDSN(t.Context(), Config{})
			require.NoError(t, err)
			requireBothProtocols(t, found.Database("mine"))
			require.Equal(t, "reader", mustQuery(t, found.Database("mine"), "SELECT currentUser()"))
		})
	}

	require.NoError(t, server.Kill())
	for _, dsn := range []string{native, http, native + " " + native, "clickhouse://reader:p%40ss@host:port", "localhost"} {
		t.Setenv("CHTEST_DSN", dsn)
		_, err := connectDSN(t.Context(), Config{})
		require.ErrorContains(t, err, "CHTEST_DSN")
		require.NotErrorIs(t, err, errUnavailable)
		require.False(t, strings.Contains(err.Error(), "p%40ss") || strings.Contains(err.Error(), "p@ss"), err)
	}
}
