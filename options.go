package chsink

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/run"
	"github.com/chsink/chsink/internal/sqltext"
	"github.com/chsink/chsink/internal/transport"
)

// Option configures a sink. [Open] returns an error for an invalid option value before it connects.
type Option func(*options) error

type options struct {
	run.Config
	observer *observer
	retry    *transport.RetryLimits // nil for the default
}

func buildConfig(conn *clickhouse.Options, opts []Option) (*transport.Config, options, error) {
	o := options{observer: newObserver(), MemoryLimit: 120 << 20, Lease: 90 * time.Second, FlushInterval: time.Second}
	var err error
	for _, opt := range opts {
		if opt != nil {
			err = errors.Join(err, opt(&o))
		}
	}
	if conn != nil && conn.MaxOpenConns <= 0 && o.Concurrency > transport.DefaultMaxInserts {
		conn = new(*conn) // a copy, because the caller owns conn
		conn.MaxOpenConns = o.Concurrency
	}
	connection, connErr := transport.NewConfig(conn)
	if err := errors.Join(connErr, err); err != nil {
		return nil, o, err
	}
	defaultRetry := transport.RetryLimits{Timeout: time.Minute, MaxDelay: 2 * time.Second}
	if connection.IsCloud() {
		defaultRetry.Timeout = 5 * time.Minute // an idle service can take minutes to start
	}
	o.Retry = *cmp.Or(o.retry, &defaultRetry)
	o.Database = cmp.Or(connection.Database(), o.Database, "default")
	o.History.Database, o.Observer = cmp.Or(o.History.Database, o.Database), o.observer
	return connection, o, nil
}

var separatorPattern = regexp.MustCompile(`[^\pL\pM\pN]+`)

// WithSourceName sets the database if the DSN names none. The database is name in lower case, with one underscore for each sequence of
// characters other than letters and digits: "Prod Postgres" becomes prod_postgres. Default, and for a name without a letter or digit: the
// database "default".
func WithSourceName(name string) Option {
	return func(o *options) error {
		o.Database = strings.Trim(separatorPattern.ReplaceAllString(strings.ToLower(name), "_"), "_")
		return nil
	}
}

// WithCluster writes every table on the named cluster of system.clusters. Replicas in an Atomic database require this option.
// On one shard with replicas, the sink writes the replicated table directly. Otherwise each node gets a table <table>_local, and a
// Distributed table <table> over the local tables. A staged commit is atomic on each shard, not across shards.
// Default: the DSN's server, with its replicas in ClickHouse Cloud or a Replicated database.
func WithCluster(name string) Option {
	return func(o *options) error {
		o.Cluster = name
		return errorUnless(name != "", "WithCluster: name is empty")
	}
}

// WithMemoryLimit limits the bytes of encoded rows that a sink and its forks buffer; Write blocks at the limit. A block uses at most a
// third of the limit, so a low limit causes more and smaller inserts. Default: 120 MiB. Minimum: 1 MiB.
func WithMemoryLimit(bytes int) Option {
	return func(o *options) error {
		o.MemoryLimit = bytes
		return errorUnless(bytes >= 1<<20, "WithMemoryLimit: bytes is %d, must be at least 1048576 (1 MiB)", bytes)
	}
}

// WithInsertConcurrency sets how many blocks of one table are in flight at once. Raise it for a high-latency link. These blocks and the
// block being built share the memory limit, so raise [WithMemoryLimit] too, or the blocks get smaller.
//
// A table whose rows must arrive in order, as in [Upsert], has at most two blocks in flight. Other tables exceed two only if their
// deduplication window covers all the blocks, and the DSN's max_open_conns limits the inserts of all tables together. Default: the server's
// core count, from 2 to 8, reduced until each block has 16 MiB of the memory limit. Minimum: 1.
func WithInsertConcurrency(n int) Option {
	return func(o *options) error {
		o.Concurrency = n
		return errorUnless(n >= 1, "WithInsertConcurrency: n is %d, must be at least 1", n)
	}
}

// WithFlushInterval sets how long after its first row a block is sent even if it is not full. In a direct mode, a short interval makes rows
// visible sooner and a long interval creates fewer parts. d must be positive. Default: one second.
func WithFlushInterval(d time.Duration) Option {
	return func(o *options) error {
		o.FlushInterval = d
		return errorUnless(d > 0, "WithFlushInterval: interval is %v, must be positive", d)
	}
}

// WithAtLeastOnce resends a block that may already be stored, even if no deduplication window would drop the duplicate. It applies to the
// direct modes, and to a [Stream] that appends or upserts to a table with a materialized view. The warning [WarnMaybeTwice] counts the
// resent rows. Default: such a block causes [ErrOutcomeUnknown].
//
// Staged runs still store each row once, and an [Upsert] keeps the order of each key's rows. So an Upsert with neither a Version nor a
// deduplication window still fails if the sink cannot rule out that the first attempt arrives after later blocks.
func WithAtLeastOnce() Option {
	return func(o *options) error { o.AtLeastOnce = true; return nil }
}

// WithRetry sets limit, the time for which a statement or insert is retried after its first failure, and maxPause, the longest delay
// between two attempts before jitter. Only transient errors are retried, and cancelling the context ends the wait. A limit of 0 disables
// retries. Default: a limit of one minute (five for a ClickHouse Cloud host) and a maxPause of two seconds.
func WithRetry(limit, maxPause time.Duration) Option {
	return func(o *options) error {
		o.retry = &transport.RetryLimits{Timeout: limit, MaxDelay: maxPause}
		return errorUnless(limit == 0 || limit > 0 && maxPause > 0,
			"WithRetry: limit is %v and maxPause is %v; limit must not be negative, and maxPause must be positive", limit, maxPause)
	}
}

// WithLease sets how long a staged run may miss its heartbeat before other runs treat it as dead, sweep its stages and drop its lock. A
// short lease cleans up sooner after a crash, but an outage longer than the lease can fail the run. Default: 90 seconds. Minimum: one
// second.
func WithLease(lease time.Duration) Option {
	return func(o *options) error {
		o.Lease = lease
		return errorUnless(lease >= time.Second, "WithLease: lease is %v, must be at least 1s", lease)
	}
}

// WithHistory records each run when it ends, with a row for each of the run's tables, in a history table that any number of sinks and
// databases can share. An empty database means the sink's database. The history table is created on first use, and then requires only the
// SELECT and INSERT grants. A failure to record causes the warning [WarnHistoryFailed]. Default: no history.
func WithHistory(database, table string) Option {
	return func(o *options) error {
		o.History = sqltext.TableName{Database: database, Name: table}
		return errorUnless(table != "", "WithHistory: table is empty")
	}
}

func errorUnless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// WriteOption configures one call of [Sink.Write].
type WriteOption func(*writeOptions) error

type writeOptions struct{ token string }

// WithToken sends the batch as a separate insert with the given deduplication token, such as a file name and row group, so that a pipeline
// which replays the batch after a crash stores it once.
//
// This holds for the same rows with the same token, within the table's deduplication window, until the table is swapped. The server
// silently drops different rows that reuse a token. Write returns [ErrInvalidTable] in a staged mode, and if the table has no deduplication
// window; an [Upsert] adds the window if it may alter the table. Default: batches share inserts, with generated tokens.
func WithToken(token string) WriteOption {
	return func(o *writeOptions) error {
		o.token = token
		return errorUnless(token != "" && len(token) <= 4096, "WithToken: token has %d bytes, must have 1 to 4096", len(token))
	}
}

func parseWriteToken(opts []WriteOption) (string, error) {
	var o writeOptions
	for _, opt := range opts {
		if opt != nil {
			if err := opt(&o); err != nil {
				return "", err
			}
		}
	}
	return o.token, nil
}
