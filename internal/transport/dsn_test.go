package transport

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNewConfigDefaultPorts(t *testing.T) {
	for dsn, expected := range map[string][]string{
		"clickhouse://a":                       {"a:9000"},
		" CLICKHOUSE://a,b:1/db?secure=true\n": {"a:9440", "b:1"},
		"http://[::1]":                         {"[::1]:8123"},
		"https://a?alt_hosts=b":                {"a:8443", "b:8443"},
		"tcp://a:9?username=me@corp":           {"a:9"},
	} {
		options, err := ParseDSN(dsn)
		require.NoError(t, err, dsn)
		config, err := NewConfig(options)
		require.NoError(t, err, dsn)
		require.Equal(t, expected, config.options.Addr, dsn)
	}
}

func TestParseDSNErrorsOmitPassword(t *testing.T) {
	for _, dsn := range []string{
		"me:secret@host", "postgres://me:secret@host", "clickhouse://me:12/secret@host/db", "clickhouse://me:12?secret@host",
		"clickhouse://me:12?x=secret@host", "clickhouse://me:12#secret@host", "clickhouse://me:secret%@host",
		"clickhouse://me:secret@host:port", "clickhouse://host?password=secret%zz", "clickhouse://me:secret word@host", "clickhouse://me:secret@host/%zz",
		"http://host?http_proxy=http://me:secret@proxy:port", "http://host?http_proxy=http://me:secret/word@proxy", "http://host?http_proxy=http://me:secret%25zz@proxy",
	} {
		_, err := ParseDSN(dsn)
		require.Error(t, err, dsn)
		require.NotContains(t, err.Error(), "secret", dsn)
	}
}
