package insert

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestBudgetAcquireIsFIFO(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, runCtx := NewBudget(100), t.Context()
		startAcquire := func(ctx context.Context, n int) chan error {
			granted := make(chan error, 1)
			go func() { granted <- b.acquire(ctx, runCtx, n) }()
			synctest.Wait()
			return granted
		}
		require.NoError(t, <-startAcquire(runCtx, 50))
		large, small := startAcquire(runCtx, 90), startAcquire(runCtx, 20)
		require.Empty(t, small)
		require.True(t, b.setOpenBlockSize(&blockBuilder{}, 11), "an open block that blocks a waiter must be sealed")
		b.openBlockSizes, b.openBytes = map[*blockBuilder]int{}, 0
		b.release(50)
		require.NoError(t, <-large)

		// A canceled waiter, first in the queue or not, does not block the later waiters.
		ctx, cancel := context.WithCancel(runCtx)
		head, next, last := startAcquire(ctx, 100), startAcquire(ctx, 100), startAcquire(runCtx, 10)
		b.release(90)
		require.NoError(t, <-small)
		synctest.Wait()
		require.Empty(t, last)
		cancel()
		require.ErrorIs(t, <-head, context.Canceled)
		require.ErrorIs(t, <-next, context.Canceled)
		require.NoError(t, <-last)
	})
}
