package insert

import (
	"context"
	"sync"
	"time"
)

type Config struct {
	Concurrency int           // blocks of one table in flight; 0 derives the number from the server's core count
	MaxBlockAge time.Duration // the age at which a block is sent, full or not
	AtLeastOnce bool          // resend an in-doubt block to a live table, even if that can store its rows twice
}

// Group holds the state that the queues of one run share.
type Group struct {
	budget         *Budget
	config         Config
	runCtx         context.Context // canceled at the first failure or by Stop; no block starts afterwards
	cancelRun      context.CancelCauseFunc
	sendCtx        context.Context // canceled to abort the requests in flight
	cancelRequests context.CancelFunc
	senders        sync.WaitGroup

	mu     sync.Mutex
	queues []*Queue
}

func NewGroup(budget *Budget, config Config) *Group {
	g := &Group{budget: budget, config: config}
	g.runCtx, g.cancelRun = context.WithCancelCause(context.Background())
	g.sendCtx, g.cancelRequests = context.WithCancel(context.Background())
	return g
}

func (g *Group) Err() error { return context.Cause(g.runCtx) }

// Fail stops the group with cause, unless it has stopped already, and discards the blocks that have not started.
func (g *Group) Fail(cause error) {
	g.cancelRun(cause)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, q := range g.queues {
		q.discardUnstarted()
	}
}

// Stop calls Fail, and cancels the blocks still in flight after gracePeriod. No sender is running when Stop returns.
func (g *Group) Stop(cause error, gracePeriod time.Duration) {
	g.Fail(cause)
	timer := time.AfterFunc(gracePeriod, g.cancelRequests)
	g.senders.Wait()
	timer.Stop()
	g.cancelRequests()
}

// Flush sends all blocks of queues, and waits until each is stored or the group has failed.
func (g *Group) Flush(ctx context.Context, queues ...*Queue) error {
	var blocks []*block
	for _, q := range queues {
		q.mu.Lock()
		q.sealAll()
		blocks = append(blocks, q.sealed...)
		q.mu.Unlock()
	}
	for _, b := range blocks {
		select {
		case <-b.done:
		case <-g.runCtx.Done():
			return g.Err()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	for _, q := range queues {
		if err := q.verifyRowCount(ctx); err != nil {
			return err
		}
	}
	return g.Err()
}
