//go:build replicas

package replicated_test

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"regexp"
	"sync"
	"syscall"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink"
	. "github.com/chsink/chsink/internal/testing/e2e"
	"github.com/chsink/chsink/internal/testing/e2e/model"
)

// loaderVariable holds the loaderJob of a child process.
const loaderVariable = "REPLICATED_LOADER"

// loaderJob describes one load of the model test.
type loaderJob struct {
	Seed              uint64
	RoundCount, Index int
	Options           model.Options
	DSN, Cluster      string
	Trigger           trigger
}

// trigger selects the point of a run at which a fault occurs: just after the sink's write number WriteCount to any connection, or
// WritesAfterPublish writes after the first statement that changes the table's rows, whichever is earlier.
type trigger struct{ WriteCount, WritesAfterPublish int }

// publishingText matches a statement in a packet or a request, where it may be URL-encoded.
var publishingText = regexp.MustCompile("`model_\\w+` (REPLACE|ATTACH)|EXCHANGE TABLES \\S+ AND \\S+`model_|INSERT.INTO.[\\w`%.]+model_")

// commit performs load with a new sink, and calls onTrigger once if the load reaches the job's trigger.
func (j loaderJob) commit(ctx context.Context, load model.Load, onTrigger func()) (chsink.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, WaitTimeout)
	defer cancel()
	options, err := clickhouse.ParseDSN(j.DSN)
	if err != nil {
		return chsink.Result{}, err
	}
	counter := &writeCounter{remaining: j.Trigger, onTrigger: sync.OnceFunc(onTrigger)}
	options.DialContext = func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		return countedConn{conn, counter}, nil
	}
	opts := []chsink.Option{
		chsink.WithFlushInterval(time.Hour), chsink.WithInsertConcurrency(1), chsink.WithRetry(time.Minute, 200*time.Millisecond), chsink.WithLease(2 * time.Second),
	}
	if j.Cluster != "" {
		opts = append(opts, chsink.WithCluster(j.Cluster))
	}
	sink, err := chsink.OpenOptions(ctx, options, opts...)
	if err != nil {
		return chsink.Result{}, err
	}
	defer func() { _ = sink.Close() }() // a sweep removes what the sink cannot
	counter.start()
	return load.Commit(ctx, sink)
}

// runLoader is the main function of a child process, which kills itself at the job's trigger or after its commit. It returns only after a failure.
func runLoader(encodedJob string) error {
	var job loaderJob
	if err := json.Unmarshal([]byte(encodedJob), &job); err != nil {
		return err
	}
	kill := func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) }
	_, err := job.commit(context.Background(), model.GenerateLoads(job.Seed, job.RoundCount, job.Options)[job.Index], kill)
	if err == nil {
		kill()
	}
	return err
}

type writeCounter struct {
	onTrigger func()

	mu                     sync.Mutex
	remaining              trigger
	isStarted, isPublished bool
}

func (c *writeCounter) start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isStarted = true
}

// count reports whether the write of data reaches the trigger.
func (c *writeCounter) count(data []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isStarted {
		return false
	}
	c.remaining.WriteCount--
	if c.isPublished = c.isPublished || publishingText.Match(data); c.isPublished {
		c.remaining.WritesAfterPublish--
	}
	return c.remaining.WriteCount < 0 || c.remaining.WritesAfterPublish < 0
}

type countedConn struct {
	net.Conn
	counter *writeCounter
}

func (c countedConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	if c.counter.count(data) {
		c.counter.onTrigger()
	}
	return n, err
}
