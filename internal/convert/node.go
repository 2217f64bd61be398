package convert

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
)

var errMalformed = errors.New("malformed Arrow array")

// node encodes one Arrow type as one ClickHouse type. The package comment states its contract.
type node interface {
	// encodeRows appends the streams of rows, which the caller has checked against a.Len().
	encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error
	// estimateSize estimates the encoded size of rows [from, to). An overestimate is cheaper than an underestimate.
	estimateSize(a arrow.ArrayData, from, to int) int
}

// encodeJob is the state of one Encode call.
type encodeJob struct {
	out            *buffer
	streamEnds     []int // the end offsets of the finished streams in out
	rowErrors      []rowError
	scratchBuffers []*buffer
	needsFallback  bool                 // see fastPathEncoder
	changeCounts   [changeKindCount]int // the counts of the current column
	changes        []ChangeCount        // the counts of the finished columns
}

// rowError is an invalid value at a position in the current selection.
type rowError struct {
	rowIndex int
	err      error
}

// reserveBytes returns the next n output bytes, uninitialized and valid until the next call. commitBytes keeps the bytes written.
func (j *encodeJob) reserveBytes(n int) []byte {
	used := len(j.out.bytes)
	if used+n > cap(j.out.bytes) {
		j.out = j.out.resizeCapacity(max(used+n, used+used/2))
	}
	return j.out.bytes[used : used+n : used+n]
}

func (j *encodeJob) commitBytes(n int) { j.out.bytes = j.out.bytes[:len(j.out.bytes)+n] }

func (j *encodeJob) endStream() { j.streamEnds = append(j.streamEnds, len(j.out.bytes)) }

// addStream appends a complete stream of n bytes, which the caller must fill before the next reserveBytes.
func (j *encodeJob) addStream(n int) []byte {
	dst := j.reserveBytes(n)
	j.commitBytes(n)
	j.endStream()
	return dst
}

// allocScratch returns n uninitialized bytes that are valid until the current column is finished.
func (j *encodeJob) allocScratch(n int) []byte {
	b := newBuffer(n)
	j.scratchBuffers = append(j.scratchBuffers, b)
	return b.bytes[:n:n]
}

func (j *encodeJob) releaseScratch(keep int) {
	for _, b := range j.scratchBuffers[keep:] {
		b.release()
	}
	j.scratchBuffers = j.scratchBuffers[:keep]
}

// buildChunk moves the output to a Chunk, and shrinks the buffer if the estimate was far too high.
func (j *encodeJob) buildChunk(rowCount int) *Chunk {
	out := j.out
	j.out = nil
	if used := len(out.bytes); cap(out.bytes) > used+used/4+2*minBufferBytes {
		out = out.resizeCapacity(used)
	}
	return &Chunk{data: out, streamEnds: j.streamEnds, rowCount: rowCount, changes: j.changes}
}

func (j *encodeJob) release() {
	j.releaseScratch(0)
	if j.out != nil {
		j.out.release()
	}
}
