package insert

import (
	"math"

	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
)

const (
	minInFlight          = 2        // lets the server store one block while it receives the next
	maxDefaultInFlight   = 8        // leaves some of the default connections to other tables
	minDefaultBlockBytes = 16 << 20 // smaller blocks would allow more concurrency, but cause more merges on the server
	maxBudgetShares      = 32       // the maximum number of blocks that the budget is divided into
)

// computeDefaultConcurrency returns one block per core, if memoryLimit holds that many blocks and one open block.
func computeDefaultConcurrency(coreCount, memoryLimit int) int {
	return max(min(coreCount, memoryLimit/minDefaultBlockBytes-1, maxDefaultInFlight), minInFlight)
}

// computeDesiredConcurrency returns the number of blocks in flight that the table could use, ignoring its deduplication windows.
func (q *Queue) computeDesiredConcurrency() int {
	t, n := q.Target(), q.group.config.Concurrency
	if n == 0 {
		n = computeDefaultConcurrency(t.Topology.Entry.Conn.Server().CoreCount, q.group.budget.Limit())
	}
	if t.Ordered { // an ordered table has at most two key buckets
		return min(n, minInFlight)
	}
	return n
}

// computeMaxInFlight returns how many blocks may be in flight. The caller holds q.mu.
func (q *Queue) computeMaxInFlight() int {
	return min(q.computeDesiredConcurrency(), max(q.dedupLimit, minInFlight))
}

// computeBlockByteLimit returns the size at which a block is full, so that one block fills while the others are in flight. The caller holds q.mu.
func (q *Queue) computeBlockByteLimit() int {
	budget := q.group.budget
	return min(budget.Limit()/(min(q.computeMaxInFlight(), maxBudgetShares-1)+1), budget.MaxBlockBytes())
}

// computeMaxInFlightForDedup returns how many blocks may be in flight without overflowing a deduplication window, if each block makes a
// part in every partition. A block overlaps with that many earlier blocks and that many later blocks, hence the division by 2.
func (t *Target) computeMaxInFlightForDedup(getPartitionCount func(node int, table ddl.Table) int64) int {
	blockCount := int64(math.MaxInt32)
	for node, d := range t.Destinations {
		for _, table := range d.listTables() {
			if window := int64(table.GetDeduplicationWindow()); window > 0 && table.Storage.IsMergeTree() {
				blockCount = min(blockCount, window/max(getPartitionCount(node, table), 1)/2)
			}
		}
	}
	return int(blockCount)
}

// assumeMaxPartitions returns the worst-case partition count of table, for use until the partitions are counted.
func assumeMaxPartitions(_ int, table ddl.Table) int64 {
	if table.Storage.IsPartitioned() {
		return math.MaxInt64
	}
	return 1
}

// updateDedupLimit counts the partitions if the result could let more blocks start, and again whenever the block count has doubled.
func (q *Queue) updateDedupLimit(b *block) {
	t := q.Target()
	q.mu.Lock()
	shouldCount := q.computeDesiredConcurrency() > minInFlight && q.started.blockCount >= 2*q.blocksAtLastCount && len(q.sealed) > minInFlight
	if shouldCount {
		q.blocksAtLastCount = q.started.blockCount
	}
	q.mu.Unlock()
	if !shouldCount {
		return
	}
	limit := t.computeMaxInFlightForDedup(func(node int, table ddl.Table) int64 {
		partitionCount, err := countPartitions(report.WithEventContext(q.group.runCtx, b.eventCtx), t.Topology.Nodes[node].Session, table)
		if err != nil { // the load continues at the minimum concurrency
			return math.MaxInt64
		}
		return partitionCount
	})
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dedupLimit = limit
}

type blockCounts struct{ blockCount, rowCount int64 }

func (c *blockCounts) addBlock(b *block) { c.blockCount++; c.rowCount += int64(b.Rows()) }

// computeBlockRowLimit returns the row count at which the next block is full. A short load needs several blocks to keep the server's
// cores busy, and a long load needs few parts to merge. The upper bound limits the memory in which the server sorts a block.
func (c *blockCounts) computeBlockRowLimit() int {
	return int(min(max(c.rowCount/2, initialBlockRows), 4*initialBlockRows))
}

// countOverlappingBlocks counts b and all blocks in flight at the same time. Their parts can evict b's token from the deduplication window.
func (q *Queue) countOverlappingBlocks(b *block) blockCounts {
	q.mu.Lock()
	defer q.mu.Unlock()
	return blockCounts{q.started.blockCount - b.returnedAtStart.blockCount, q.started.rowCount - b.returnedAtStart.rowCount}
}
