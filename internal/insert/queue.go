// Package insert collects encoded rows into blocks and stores each block exactly once.
//
// Invariants:
//   - One block is one INSERT with one token. A sealed block is immutable, so a retry sends the same bytes.
//   - In an ordered table a block waits for every earlier block that can share a key, so the server sees the rows of a key
//     in write order. To keep two blocks in flight, rows are split into two buckets by a hash of the key.
//   - While a block is in doubt no other block of its table starts, so that the run cannot evict the block's token. The block is
//     resent only if the deduplication window holds the parts of all overlapping blocks, or under Config.AtLeastOnce.
//   - After the first failure no block starts, and all memory is returned to the budget.
package insert

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/schema"
)

const (
	initialBlockRows = 500_000
	maxBlockBytes    = 128 << 20
	minRowsToSplit   = 1000
)

type Queue struct {
	group           *Group
	target          atomic.Pointer[Target]
	initialRowCount int64 // the destinations' row count when the run declared the table
	warnings        *report.Warnings

	userTokenBlockCount, userTokenRowCount atomic.Int64 // totals of the blocks that were sent under a caller's token

	mu                sync.Mutex
	builders          [len(builderBuckets)]blockBuilder
	sealed            []*block    // waiting or in flight, oldest first
	started, returned blockCounts // the difference is in flight
	dedupLimit        int         // how many blocks in flight the deduplication windows allow
	blocksAtLastCount int64       // started.blockCount when the partitions were last counted
	inDoubtCount      int         // blocks that may or may not be stored
	nextSequence      uint64      // the sequence number of the next sealed row
	stats             Stats

	acknowledgedRows int64 // excludes blocks with a caller's token
	unverified       Size  // the acknowledged rows that a restart may have lost
}

// NewQueue adds a queue for target. warnings receives the values that a policy changed, and the rows that may be stored twice.
func (g *Group) NewQueue(target Target, warnings *report.Warnings) *Queue {
	q := &Queue{group: g, warnings: warnings, dedupLimit: target.computeMaxInFlightForDedup(assumeMaxPartitions)}
	q.SetTarget(target)
	for _, d := range target.Destinations {
		q.initialRowCount += d.RowCount
	}
	for i := range q.builders {
		q.builders[i] = blockBuilder{queue: q, buckets: builderBuckets[i]}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queues = append(g.queues, q)
	return q
}

// SetTarget replaces the target after the table's columns have changed. The queue must be flushed.
func (q *Queue) SetTarget(target Target) { q.target.Store(&target) }

func (q *Queue) Target() *Target { return q.target.Load() }

// addChunks takes ownership of chunks and of their share of the budget.
func (q *Queue) addChunks(ctx context.Context, b Batch, chunks bucketChunks) error {
	q.mu.Lock()
	if err := q.group.Err(); err != nil {
		q.mu.Unlock()
		chunks.release(q.group.budget)
		return err
	}
	overBudget := false
	for i, chunk := range chunks {
		if chunk == nil {
			continue
		}
		q.stats.RowCount += int64(chunk.RowCount())
		q.stats.ByteCount += int64(chunk.CountEncodedBytes())
		for _, count := range chunk.ChangeCounts() {
			q.warnings.AddOrIncrement(schema.NewChangeWarning(count))
		}
		overBudget = q.builders[i].addChunk(ctx, b, chunk) || overBudget
	}
	q.mu.Unlock()
	if overBudget {
		q.group.budget.sealLargest()
	}
	return nil
}

// shouldSplit reports whether to split b by key. A small batch on an idle queue is not split, because that would double its parts.
func (q *Queue) shouldSplit(b Batch) bool {
	if !q.Target().Ordered || !q.Target().Keyed || b.Token != "" || q.computeDesiredConcurrency() == 1 {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return b.Record.NumRows() >= minRowsToSplit || len(q.sealed) > 0 || q.builders[0].openBlock != nil || q.builders[1].openBlock != nil
}

// dispatchBlocks starts the sealed blocks that may start. The caller holds q.mu.
func (q *Queue) dispatchBlocks() {
	var earlierBuckets keyBuckets
	for _, b := range q.sealed {
		if q.started.blockCount-q.returned.blockCount >= int64(q.computeMaxInFlight()) || q.inDoubtCount > 0 || q.group.Err() != nil {
			return
		}
		if !b.started && (!q.Target().Ordered || b.buckets&earlierBuckets == 0) {
			b.started, b.returnedAtStart = true, q.returned
			q.started.addBlock(b)
			q.group.senders.Go(func() { q.storeBlock(b) })
		}
		earlierBuckets |= b.buckets
	}
}

func (q *Queue) storeBlock(b *block) {
	retryMayDuplicate, err := q.send(b)
	q.mu.Lock()
	q.stats.RetryMayDuplicate, b.returned = q.stats.RetryMayDuplicate || retryMayDuplicate, true
	q.stats.AnyMayBeStored = q.stats.AnyMayBeStored || b.mayBeStored
	q.mu.Unlock()
	if err != nil {
		q.group.Fail(err)
	} else {
		q.updateDedupLimit(b)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.returned.addBlock(b)
	q.finishBlock(b, err == nil)
	q.dispatchBlocks()
}

// finishBlock removes the sealed block b and frees its memory. The caller holds q.mu.
func (q *Queue) finishBlock(b *block, stored bool) {
	if !stored {
		q.stats = q.stats.WithDiscarded(Size{int64(b.Rows()), int64(b.Len())})
	} else if b.token == "" {
		q.acknowledgedRows += int64(b.Rows())
		if b.unverified {
			q.unverified.addBlock(b)
		}
	}
	q.sealed = slices.DeleteFunc(q.sealed, func(other *block) bool { return other == b })
	size := b.MemoryBytes()
	b.Release()
	q.group.budget.release(size)
	close(b.done)
}

func (q *Queue) discardUnstarted() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sealAll()
	for _, b := range slices.Clone(q.sealed) {
		if !b.started {
			q.finishBlock(b, false)
		}
	}
}

func (q *Queue) sealAll() {
	for i := range q.builders {
		q.builders[i].seal()
	}
}

type Size struct{ RowCount, ByteCount int64 }

func (s *Size) addBlock(b *block) {
	s.RowCount, s.ByteCount = s.RowCount+int64(b.Rows()), s.ByteCount+int64(b.Len())
}

type Stats struct {
	RowCount, ByteCount int64 // the accepted totals, minus the discarded rows
	DiscardedRowCount   int64 // rows that were accepted, and then discarded or failed
	Unconfirmed         Size  // the accepted rows that are queued, in flight, or acknowledged across a restart and not yet verified
	RetryMayDuplicate   bool  // a retry of the run would duplicate rows that are stored or may still arrive
	AnyInDoubt          bool  // a failed attempt may have been applied
	AnyMayBeStored      bool  // a finished block was stored, or may have been
}

func (s Stats) WithDiscarded(lost Size) Stats {
	s.RowCount, s.ByteCount, s.DiscardedRowCount = s.RowCount-lost.RowCount, s.ByteCount-lost.ByteCount, s.DiscardedRowCount+lost.RowCount
	return s
}

func (q *Queue) Stats() Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	blocks := slices.Clone(q.sealed)
	for _, builder := range q.builders {
		if builder.openBlock != nil {
			blocks = append(blocks, builder.openBlock)
		}
	}
	stats, isRunning := q.stats, q.group.Err() == nil
	stats.Unconfirmed = q.unverified
	for _, b := range blocks {
		stats.Unconfirmed.addBlock(b)
		mayArrive := b.token == "" && !b.returned && (b.started || isRunning)
		stats.RetryMayDuplicate = stats.RetryMayDuplicate || mayArrive && !q.Target().Staged
	}
	return stats
}
