package insert

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/report"
)

type Batch struct {
	Record           arrow.RecordBatch
	Encoder          *convert.Encoder
	DeclarationIndex int    // only batches of the same declaration may share a block
	Token            string // if set, the batch is a separate INSERT with this deduplication token
}

// Write encodes b and queues its rows. If b has invalid values, Write queues nothing and returns a *convert.InvalidValuesError.
func (q *Queue) Write(ctx context.Context, b Batch) error {
	rowCount, budget := int(b.Record.NumRows()), q.group.budget
	estimate := b.Encoder.EstimateBytes(b.Record, 0, rowCount)
	if b.Token != "" && estimate > budget.Limit() {
		return fmt.Errorf("a batch with a token is one insert, and its estimated size of %d bytes exceeds the memory limit of %d; "+
			"split the batch, or raise WithMemoryLimit", estimate, budget.Limit())
	}
	// Splitting takes scratch memory for each row, which for narrow rows is several times their size.
	if b.Token != "" || estimate <= budget.MaxBlockBytes() && (rowCount <= initialBlockRows || !q.shouldSplit(b)) {
		return q.writeRows(ctx, b, rowRange{0, rowCount, estimate})
	}
	// The encoded batch would not fit in a block: validate all rows first, then encode them again range by range.
	if err := q.Validate(ctx, b); err != nil {
		return err
	}
	for rows := range q.splitIntoRanges(b) {
		if err := q.writeRows(ctx, b, rows); err != nil {
			if rows.from > 0 {
				q.group.Fail(report.WrapTableError(q.Target().Name, fmt.Errorf("a large batch stopped after %d of its %d rows: %w", rows.from, rowCount, err)))
			}
			return err
		}
	}
	return nil
}

// Validate returns the validation error that Write would return for b, and queues nothing.
func (q *Queue) Validate(ctx context.Context, b Batch) error {
	var combined convert.InvalidValuesError
	for rows := range q.splitIntoRanges(b) {
		chunks, err := q.encodeRows(ctx, b, rows, false)
		if invalid, ok := errors.AsType[*convert.InvalidValuesError](err); ok {
			combined.Values = append(combined.Values, invalid.Values...)
			continue
		}
		if err != nil {
			return err
		}
		chunks.release(q.group.budget)
	}
	if len(combined.Values) > 0 {
		return &combined
	}
	return nil
}

type rowRange struct{ from, to, estimatedBytes int }

// splitIntoRanges yields row ranges of b that each fill a small fraction of a block.
func (q *Queue) splitIntoRanges(b Batch) iter.Seq[rowRange] {
	return func(yield func(rowRange) bool) {
		rowCount, maxBytes := int(b.Record.NumRows()), q.group.budget.MaxBlockBytes()/8
		for from, length := 0, initialBlockRows/8; from < rowCount; {
			to := min(from+length, rowCount)
			bytes := b.Encoder.EstimateBytes(b.Record, from, to)
			if bytes > maxBytes && to-from > 1 {
				length = (to - from) / 2
				continue
			}
			if !yield(rowRange{from, to, bytes}) {
				return
			}
			if from = to; bytes < maxBytes/2 {
				length = min(2*length, initialBlockRows/8)
			}
		}
	}
}

func (q *Queue) writeRows(ctx context.Context, b Batch, rows rowRange) error {
	chunks, err := q.encodeRows(ctx, b, rows, q.shouldSplit(b))
	if err != nil {
		return err
	}
	return q.addChunks(ctx, b, chunks)
}

// encodeRows returns chunks whose size is taken from the budget.
func (q *Queue) encodeRows(ctx context.Context, b Batch, rows rowRange, split bool) (chunks bucketChunks, err error) {
	budget := q.group.budget
	if ctx.Err() != nil {
		return chunks, context.Cause(ctx)
	}
	if err := budget.acquire(ctx, q.group.runCtx, rows.estimatedBytes); err != nil {
		return chunks, err
	}
	if split {
		var halves [2]*convert.Chunk
		halves, err = b.Encoder.EncodeBuckets(b.Record, rows.from, rows.to)
		copy(chunks[:], halves[:])
	} else {
		chunks[2], err = b.Encoder.Encode(b.Record, rows.from, rows.to)
	}
	budget.release(rows.estimatedBytes - chunks.sumBytes())
	return chunks, err
}

// bucketChunks has a chunk, or nil, for each blockBuilder.
type bucketChunks [len(builderBuckets)]*convert.Chunk

func (e bucketChunks) sumBytes() (bytes int) {
	for _, chunk := range e {
		if chunk != nil {
			bytes += chunk.CountMemoryBytes()
		}
	}
	return bytes
}

func (e bucketChunks) release(budget *Budget) {
	budget.release(e.sumBytes())
	for _, chunk := range e {
		if chunk != nil {
			chunk.Release()
		}
	}
}
