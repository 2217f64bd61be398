package insert

import (
	"context"
	"encoding/binary"
	"io"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/chsink/chsink/internal/codec"
	"github.com/chsink/chsink/internal/convert"
	"github.com/chsink/chsink/internal/ddl"
	"github.com/chsink/chsink/internal/report"
	"github.com/chsink/chsink/internal/transport"
)

// keyBuckets is the set of primary-key hash buckets that a block can hold. Blocks with disjoint sets share no key.
type keyBuckets uint8

const (
	firstBucket keyBuckets = 1 << iota
	secondBucket
	allBuckets = firstBucket | secondBucket
)

var builderBuckets = [...]keyBuckets{firstBucket, secondBucket, allBuckets}

// blockBuilder holds the open block for some key buckets. Rows that are not split go to the builder of allBuckets.
type blockBuilder struct {
	queue     *Queue
	buckets   keyBuckets
	openBlock *block // nil if no block is being filled
}

// block is one INSERT.
type block struct {
	*convert.Block
	payload          transport.Block // set when the block is sealed
	buckets          keyBuckets
	declarationIndex int
	token            string      // the caller's deduplication token, if any
	ageTimer         *time.Timer // seals the block after Config.MaxBlockAge
	done             chan struct{}
	eventCtx         context.Context // a context with the values of the Write call that opened the block

	returnedAtStart blockCounts // Queue.returned when the block started
	started         bool        // a sender goroutine was started
	returned        bool        // Queue.send has returned
	mayBeStored     bool        // set by Queue.send
	unverified      bool        // acknowledged across a server restart
}

// addChunk appends chunk to the open block, and seals a full block. overBudget reports that the sink's open blocks hold too much memory.
func (bb *blockBuilder) addChunk(ctx context.Context, b Batch, chunk *convert.Chunk) (overBudget bool) {
	q, budget := bb.queue, bb.queue.group.budget
	for i := range q.builders { // earlier rows of the same keys must be queued first
		if other := &q.builders[i]; other != bb && other.buckets&bb.buckets != 0 {
			other.seal()
		}
	}
	if bb.openBlock != nil && (bb.openBlock.declarationIndex != b.DeclarationIndex || b.Token != "" || !bb.openBlock.AcceptsEncoder(b.Encoder)) {
		bb.seal()
	}
	if bb.openBlock == nil {
		newBlock := &block{Block: b.Encoder.NewBlock(), buckets: bb.buckets, declarationIndex: b.DeclarationIndex, token: b.Token,
			done: make(chan struct{}), eventCtx: report.GetEventContext(ctx)}
		newBlock.ageTimer = time.AfterFunc(q.group.config.MaxBlockAge, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			if bb.openBlock == newBlock {
				bb.seal()
			}
		})
		bb.openBlock = newBlock
	}
	bb.openBlock.AddChunk(chunk)
	if b.Token != "" || bb.openBlock.Rows() >= q.started.computeBlockRowLimit() || bb.openBlock.MemoryBytes() >= q.computeBlockByteLimit() {
		bb.seal()
		return false
	}
	return budget.setOpenBlockSize(bb, bb.openBlock.MemoryBytes())
}

// seal queues the open block for sending. The caller holds Queue.mu.
func (bb *blockBuilder) seal() {
	q, b := bb.queue, bb.openBlock
	if b == nil {
		return
	}
	b.ageTimer.Stop()
	b.payload = b.Block
	if q.Target().Sequenced {
		b.payload = sequencedBlock{Block: b.Block, firstSequence: q.nextSequence, declarationIndex: b.declarationIndex}
		q.nextSequence += uint64(b.Rows())
	}
	q.group.budget.setOpenBlockSize(bb, 0)
	q.sealed, bb.openBlock = append(q.sealed, b), nil
	q.dispatchBlocks()
}

// sequencedBlock adds ddl.SequenceColumn, which encodes the write order and the declaration index of each row.
type sequencedBlock struct {
	*convert.Block
	firstSequence    uint64 // the row count of the table's earlier blocks
	declarationIndex int
}

func (s sequencedBlock) Columns() []string { return append(s.Block.Columns(), ddl.SequenceColumn) }

func (s sequencedBlock) WriteColumns(w io.Writer, customSerializationByte bool) error {
	err := s.Block.WriteColumns(w, customSerializationByte)
	var out proto.Buffer
	out.PutString(ddl.SequenceColumn)
	out.PutString("UInt64")
	if customSerializationByte {
		out.PutBool(false)
	}
	codec.BeginValues(w, 0, 0)
	if err == nil {
		_, err = w.Write(out.Buf)
		out.Reset()
	}
	codec.BeginValues(w, 8, 8*s.Rows())
	for row := 0; row < s.Rows() && err == nil; row++ {
		out.Buf = binary.LittleEndian.AppendUint64(out.Buf, (s.firstSequence+uint64(row))*ddl.MaxDeclarations+uint64(s.declarationIndex))
		if len(out.Buf) >= 32<<10 || row == s.Rows()-1 {
			_, err = w.Write(out.Buf)
			out.Reset()
		}
	}
	return err
}
