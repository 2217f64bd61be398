package records

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
)

type batchSource interface {
	// nextBatch returns a batch, or nil and the error, if any, that ended the input. It is not called again after returning nil.
	nextBatch() (arrow.RecordBatch, error)
	// close is called exactly once, possibly before the input ends.
	close()
}

// reader implements array.RecordReader. Arrow's ReaderFromIter clears its error at the next call of Next, and panics if Next follows Release.
type reader struct {
	refCount atomic.Int64
	schema   *arrow.Schema
	source   batchSource // nil after the input has ended
	batch    arrow.RecordBatch
	err      error

	skippedRowCount int64
}

func newReader(schema *arrow.Schema, source batchSource) *reader {
	r := &reader{schema: schema, source: source}
	r.refCount.Store(1)
	return r
}

func (r *reader) Schema() *arrow.Schema          { return r.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.batch }
func (r *reader) Record() arrow.RecordBatch      { return r.batch }
func (r *reader) Err() error                     { return r.err }
func (r *reader) Retain()                        { r.refCount.Add(1) }

// SkippedRowCount returns the number of rows passed to the handler of [WithBadLines]. chsink's Load reads the count, so that an input
// with only invalid rows does not empty a table.
func (r *reader) SkippedRowCount() int64 { return r.skippedRowCount }

func (r *reader) Release() {
	if r.refCount.Add(-1) == 0 {
		r.closeSource()
	}
}

func (r *reader) Next() bool {
	if r.source == nil {
		return false
	}
	r.releaseBatch()
	r.batch, r.err = r.source.nextBatch()
	if r.batch == nil {
		r.closeSource()
	}
	return r.batch != nil
}

func (r *reader) releaseBatch() {
	if r.batch != nil {
		r.batch.Release()
		r.batch = nil
	}
}

func (r *reader) closeSource() {
	r.releaseBatch()
	if source := r.source; source != nil {
		r.source = nil
		source.close()
	}
}
