package transport

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

var (
	schemes            = []string{"clickhouse", "tcp", "http", "https"}
	compressionMethods = []string{"none", "lz4", "lz4hc", "zstd", "gzip", "deflate", "br"}
	connOpenStrategies = []string{"in_order", "round_robin", "random"}
)

// ParseDSN parses a clickhouse-go DSN, and returns an error for input that clickhouse-go would silently ignore or misread.
func ParseDSN(dsn string) (*clickhouse.Options, error) {
	dsn = strings.TrimSpace(dsn)
	scheme, rest, found := strings.Cut(dsn, "://")
	if scheme = strings.ToLower(scheme); !found || !slices.Contains(schemes, scheme) {
		return nil, errors.New("DSN: the scheme must be clickhouse://, tcp://, http:// or https://")
	}
	address, rawQuery, _ := strings.Cut(rest, "?")
	params, err := url.ParseQuery(rawQuery)
	// With an unencoded delimiter in the password, part of the password would be parsed as the host or a setting, and appear in errors.
	_, path, _ := strings.Cut(address, "/")
	hasUnencodedAtSign := strings.Contains(path, "@") || strings.Contains(rawQuery, "@") && !strings.Contains(address, "@") && !hasAtSignOnlyInValues(params, address)
	if err != nil || hasUnencodedAtSign || strings.Contains(rest, "#") {
		return nil, errors.New("DSN: not a valid URL; percent-encode / ? # % @ and ; in the user, password, database and parameters")
	}
	if scheme == "https" && !params.Has("secure") {
		params.Set("secure", "true")
	}
	if params.Has("compress") {
		method := strings.ToLower(params.Get("compress"))
		if enabled, err := strconv.ParseBool(method); err == nil && !enabled {
			method = "none"
		} else if err != nil && !slices.Contains(compressionMethods, method) {
			return nil, fmt.Errorf("DSN: compress=%s is unknown; use one of %s", method, strings.Join(compressionMethods, ", "))
		}
		params.Set("compress", method)
	}
	if s := params.Get("connection_open_strategy"); s != "" && !slices.Contains(connOpenStrategies, s) {
		return nil, fmt.Errorf("DSN: connection_open_strategy=%s is unknown; use one of %s", s, strings.Join(connOpenStrategies, ", "))
	}
	options, err := clickhouse.ParseDSN(scheme + "://" + address + "?" + params.Encode())
	if err != nil {
		return nil, fmt.Errorf("DSN: %w", err)
	}
	if params.Has("compress_level") && !params.Has("compress") {
		options.Compression = nil
	}
	return options, nil
}

// hasAtSignOnlyInValues distinguishes host?username=me@corp from user:1234?word@host, whose "port" is the start of a password.
func hasAtSignOnlyInValues(params url.Values, address string) bool {
	for key := range params {
		if strings.Contains(key, "@") {
			return false
		}
	}
	return !strings.Contains(address, ":") || params.Has("username") || params.Has("password") || params.Has("http_proxy") || params.Has("log_comment")
}
