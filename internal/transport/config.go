// Package transport sends statements and Native blocks to ClickHouse, over the native protocol or HTTP.
//
// It uses ch-go's packets instead of a driver's client, because the guarantees need three things: an error reports whether
// the request can have run, a canceled context ends any wait immediately, and a block is compressed on several cores
// while it is sent. Results are text: a query must select String columns only.
package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// DefaultMaxInserts limits the concurrent inserts per host unless max_open_conns is set.
const DefaultMaxInserts = 10

// Config holds validated connection options, with defaults applied.
type Config struct {
	options        clickhouse.Options
	settings       Settings
	customSettings map[string]bool // the settings given as clickhouse.CustomSetting
}

// NewConfig validates and copies options, without connecting.
func NewConfig(options *clickhouse.Options) (*Config, error) {
	if options == nil {
		return nil, errors.New("the connection options are nil")
	}
	o := *options
	o.Auth.Username = cmp.Or(o.Auth.Username, "default")
	o.DialTimeout = cmp.Or(o.DialTimeout, 30*time.Second)
	o.ReadTimeout = cmp.Or(o.ReadTimeout, 5*time.Minute)
	o.ConnMaxLifetime = cmp.Or(o.ConnMaxLifetime, time.Hour)
	o.MaxOpenConns = cmp.Or(max(o.MaxOpenConns, 0), DefaultMaxInserts)
	o.MaxIdleConns = cmp.Or(max(o.MaxIdleConns, 0), o.MaxOpenConns)
	o.Addr = slices.Clone(o.Addr)
	if len(o.Addr) == 0 {
		o.Addr = []string{"localhost"}
	}
	for i, addr := range o.Addr {
		if _, _, err := net.SplitHostPort(addr); err != nil || strings.HasSuffix(addr, ":") {
			o.Addr[i] = net.JoinHostPort(strings.Trim(strings.TrimSuffix(addr, ":"), "[]"), getDefaultPort(&o))
		}
	}
	settings, custom, err := parseUserSettings(o.Settings)
	errs := []error{err}
	if o.Protocol == clickhouse.Native && o.Compression != nil && contentEncodings[o.Compression.Method] != nil {
		errs = append(errs, fmt.Errorf("compress=%s works over HTTP only; use lz4 or zstd", o.Compression.Method))
	}
	if o.DialStrategy != nil || o.Cluster.Secret != "" {
		errs = append(errs, errors.New("DialStrategy and Cluster are not supported; use ConnOpenStrategy or DialContext, and a password"))
	}
	if o.DialTimeout < 0 || o.ReadTimeout < 0 {
		errs = append(errs, errors.New("dial_timeout and read_timeout must not be negative"))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return &Config{options: o, settings: settings, customSettings: custom}, nil
}

func (c *Config) Database() string { return c.options.Auth.Database }

// IsCloud reports whether a host belongs to ClickHouse Cloud, where a service may be idle and slow to respond.
func (c *Config) IsCloud() bool {
	return slices.ContainsFunc(c.options.Addr, func(addr string) bool { return strings.Contains(strings.ToLower(addr), ".clickhouse.cloud:") })
}

func getDefaultPort(o *clickhouse.Options) string {
	switch {
	case o.Protocol == clickhouse.HTTP && o.TLS != nil:
		return "8443"
	case o.Protocol == clickhouse.HTTP:
		return "8123"
	case o.TLS != nil:
		return "9440"
	}
	return "9000"
}

// selectCompression returns the configured method. The default is LZ4 for a remote addr, and no compression for loopback.
func (c *Config) selectCompression(addr string) clickhouse.Compression {
	if configured := c.options.Compression; configured != nil {
		return *configured
	}
	host, _, _ := net.SplitHostPort(addr)
	if ip, err := netip.ParseAddr(host); strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback() {
		return clickhouse.Compression{Method: clickhouse.CompressionNone}
	}
	return clickhouse.Compression{Method: clickhouse.CompressionLZ4}
}

// mayUseCodecs reports whether addr gets LZ4 only by default, so that column codecs may replace LZ4.
func (c *Config) mayUseCodecs(addr string) bool {
	return c.options.Compression == nil && c.selectCompression(addr).Method == clickhouse.CompressionLZ4
}

// formatClientName returns the client name that system.query_log shows.
func (c *Config) formatClientName() string {
	var name strings.Builder
	for _, product := range c.options.ClientInfo.Products {
		name.WriteString(product.Name + "/" + product.Version + " ")
	}
	return name.String() + "chsink"
}

func (c *Config) dial(ctx context.Context, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.DialTimeout)
	defer cancel()
	dial := c.options.DialContext
	if dial == nil {
		dial = func(ctx context.Context, addr string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		}
	}
	conn, err := dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	return &idleTimeoutConn{Conn: conn, timeout: c.options.ReadTimeout}, nil
}

// idleTimeoutConn fails when no byte is read or written for timeout.
type idleTimeoutConn struct {
	net.Conn
	timeout time.Duration
}

func (c *idleTimeoutConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Read(p)
}

func (c *idleTimeoutConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}

var settingAliases = map[string]string{
	"insert_distributed_sync":                           "distributed_foreground_insert",
	"replication_alter_partitions_sync":                 "alter_sync",
	"enable_nullable_tuple_type":                        "allow_experimental_nullable_tuple_type",
	"allow_experimental_analyzer":                       "enable_analyzer",
	"allow_experimental_parallel_reading_from_replicas": "enable_parallel_replicas",
}

// reservedParameters are parameters of the HTTP interface, which the server would accept although they are not settings.
var reservedParameters = []string{
	"query", "query_id", "database", "default_format", "user", "session_id", "session_timeout", "session_check",
	"compress", "decompress", "buffer_size", "client_protocol_version", "stacktrace",
}

// dsnPinnedGroups are validated in a DSN like pinned settings, because the sink never honors another value.
var dsnPinnedGroups = []settingGroup{
	{reason: "a statement must be finished when it returns", values: Settings{"wait_end_of_query": "1", "mutations_sync": "1"}},
	{reason: "each insert has a unique token", values: Settings{tokenSetting: ""}},
}

// parseUserSettings converts the caller's settings to text. Its error lists the settings that conflict with a pinned value.
func parseUserSettings(input clickhouse.Settings) (settings Settings, custom map[string]bool, err error) {
	settings, custom = Settings{}, map[string]bool{}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(input)) {
		value := fmt.Sprint(input[name])
		switch v := input[name].(type) {
		case clickhouse.CustomSetting:
			value, custom[name] = v.Value, true
		case bool:
			value = map[bool]string{false: "0", true: "1"}[v]
		}
		errs, settings[cmp.Or(settingAliases[name], name)] = append(errs, checkSetting(name, value)), value
	}
	delete(settings, "wait_end_of_query") // HTTP requests always set this parameter, and the native protocol lacks it
	return settings, custom, errors.Join(errs...)
}

func checkSetting(name, value string) error {
	if slices.Contains(reservedParameters, name) {
		return fmt.Errorf("%q is neither a connection option nor a setting; remove it, or check its spelling", name)
	}
	canonicalName := cmp.Or(settingAliases[name], name)
	for _, group := range slices.Concat(settingGroups, dsnPinnedGroups) {
		if expected, found := group.values[canonicalName]; found && group.precedence == pinned && !strings.EqualFold(value, expected) && !isStricter(canonicalName, value) && !mayBeStricter(canonicalName, value) {
			return fmt.Errorf("setting %s=%s is refused: the sink needs %q, because %s; remove the setting", name, value, expected, group.reason)
		}
	}
	return nil
}

func isStricter(name, value string) bool { return value != "" && stricterValues[name] == value }

// mayBeStricter reports whether value is stricter on servers that support it. Other servers get the sink's value.
func mayBeStricter(name, value string) bool {
	return stricterValues[name] != "" && value == activeReplicas
}
