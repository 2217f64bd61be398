package insert

import (
	"context"
	"sync"
)

// Budget bounds the memory of encoded rows across all tables and runs of a sink. The largest open block is sealed once
// open blocks hold over half of the limit or block a waiting writer, so the memory that a writer waits for is always being freed.
type Budget struct {
	limitBytes int
	waiterLock chan struct{} // held by the first waiting writer

	mu             sync.Mutex
	usedBytes      int
	freed          chan struct{} // closed when memory is released; nil while no writer waits
	requestedBytes int           // the bytes that the waiting writer needs
	openBlockSizes map[*blockBuilder]int
	openBytes      int // the sum of openBlockSizes
}

func NewBudget(limit int) *Budget {
	return &Budget{limitBytes: limit, waiterLock: make(chan struct{}, 1), openBlockSizes: map[*blockBuilder]int{}}
}

func (b *Budget) Limit() int { return b.limitBytes }

// MaxBlockBytes returns the maximum block size, at which two blocks can be in flight while a third fills.
func (b *Budget) MaxBlockBytes() int { return min(b.limitBytes/3, maxBlockBytes) }

// acquire waits for n bytes in FIFO order, so that small batches cannot starve a large batch. An unused budget grants any n.
func (b *Budget) acquire(ctx, runCtx context.Context, n int) error {
	select {
	case b.waiterLock <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-runCtx.Done():
		return context.Cause(runCtx)
	}
	defer b.releaseWaiterLock()
	for {
		b.mu.Lock()
		if b.usedBytes == 0 || b.usedBytes+n <= b.limitBytes {
			b.usedBytes += n
			b.mu.Unlock()
			return nil
		}
		b.freed, b.requestedBytes = make(chan struct{}), n
		freed, blockedByOpenBlocks := b.freed, b.openBytes+n > b.limitBytes
		b.mu.Unlock()
		if blockedByOpenBlocks && b.sealLargest() {
			continue
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-runCtx.Done():
			return context.Cause(runCtx)
		}
	}
}

func (b *Budget) releaseWaiterLock() {
	b.mu.Lock()
	b.freed, b.requestedBytes = nil, 0
	b.mu.Unlock()
	<-b.waiterLock
}

// release frees n bytes. A negative n takes the bytes by which an estimate was too low.
func (b *Budget) release(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.usedBytes -= n
	if n > 0 && b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// setOpenBlockSize records the size of builder's open block, and reports whether open blocks hold too much memory.
func (b *Budget) setOpenBlockSize(builder *blockBuilder, size int) (overBudget bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.openBytes += size - b.openBlockSizes[builder]
	b.openBlockSizes[builder] = size
	if size == 0 {
		delete(b.openBlockSizes, builder)
	}
	return b.openBytes > min(b.limitBytes/2, b.limitBytes-b.requestedBytes)
}

// sealLargest seals the largest open block, and reports whether it found any. The caller must not hold a Queue.mu.
func (b *Budget) sealLargest() bool {
	b.mu.Lock()
	var largest *blockBuilder
	for builder, size := range b.openBlockSizes {
		if size > b.openBlockSizes[largest] {
			largest = builder
		}
	}
	b.mu.Unlock()
	if largest == nil {
		return false
	}
	largest.queue.mu.Lock()
	defer largest.queue.mu.Unlock()
	largest.seal()
	return true
}
