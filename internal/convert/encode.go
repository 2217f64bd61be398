package convert

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// maxInitialCapacity limits the allocation made from an estimate, which a malformed array can inflate.
const maxInitialCapacity = 256 << 20

// Encoder encodes batches of one schema for one list of targets. It is immutable and safe for concurrent use.
type Encoder struct {
	schema         *arrow.Schema
	columns        []plannedColumn
	deleteField    *inputField
	splitBy        []splitColumn
	requiredGroups []requiredGroup
	nestedGroups   [][]int // indices into columns
	layout         layout

	unchanged *unchangedList
}

type plannedColumn struct {
	inputField
	name       string // the target name, which equals the field name unless the target has a NestedMember
	root       node
	isIdentity bool
}

// Encode validates and encodes rows [from, to) of b. It neither retains nor modifies Arrow memory.
// Invalid values return an *InvalidValuesError; any other error means that b is malformed or has another schema.
func (e *Encoder) Encode(b arrow.RecordBatch, from, to int) (*Chunk, error) {
	return e.encodeSelection(b, from, to, selection{startRow: from, rowCount: to - from})
}

// encodeSelection encodes selected, which must lie within rows [from, to).
func (e *Encoder) encodeSelection(b arrow.RecordBatch, from, to int, selected selection) (chunk *Chunk, err error) {
	j := &encodeJob{}
	defer func() {
		// Nodes validate what they read, but the methods of the RecordBatch interface can also panic.
		if cause := recover(); cause != nil {
			chunk, err = nil, fmt.Errorf("%w: %v", errMalformed, cause)
		}
		j.release()
	}()
	if err := e.validateBatch(b, from, to); err != nil {
		return nil, err
	}
	size := e.EstimateBytes(b, from, to)
	if size > MaxValueBytes {
		if err := e.validateValueSizes(b, selection{startRow: from, rowCount: to - from}); err != nil {
			return nil, err
		}
	}
	if selected.rowCount < to-from {
		size = min(size, (size/(to-from)+1)*selected.rowCount*9/8)
	}
	j.out = newBuffer(min(size+shortStringBytes, maxInitialCapacity))
	j.streamEnds = make([]int, 0, len(e.layout.streams))

	deleteMask, err := e.readDeleteMask(j, b, selected)
	if err != nil {
		return nil, fmt.Errorf("field %q: %w", e.deleteField.name, err)
	}
	var collector errorCollector
	var unchangedMasks [][]byte
	first := 0
	if e.unchanged != nil {
		if unchangedMasks, err = e.encodeUnchanged(j, b, selected); err != nil {
			return nil, fmt.Errorf("field %q: %w", e.unchanged.Field, err)
		}
		collector.addErrors(e.unchanged.Field, j.rowErrors, selected)
		j.rowErrors, first = j.rowErrors[:0], 1
	}
	scratchCount := len(j.scratchBuffers)
	for i := first; i < len(e.columns); i++ {
		c, rows := &e.columns[i], selected
		if unchangedMasks != nil {
			rows.nullMask = unchangedMasks[i]
		}
		if !c.isIdentity {
			rows.nullAllowedMask = j.mergeMasks(deleteMask, rows.nullMask)
		}
		if err := c.root.encodeRows(j, c.getArray(b), rows); err != nil {
			return nil, fmt.Errorf("field %q: %w", c.name, err)
		}
		collector.addErrors(c.name, j.rowErrors, selected)
		j.rowErrors = j.rowErrors[:0]
		j.flushChangeCounts(c.name)
		j.releaseScratch(scratchCount)
	}
	if err := e.validateDeleteRows(j, b, selected, deleteMask, &collector); err != nil {
		return nil, err
	}
	e.validateNestedLengths(j, selected, &collector)
	if len(collector.values) > 0 {
		return nil, collector.buildError()
	}
	return j.buildChunk(selected.rowCount), nil
}

// EstimateBytes cheaply estimates the encoded size of rows [from, to). It returns 0 if b cannot be read.
func (e *Encoder) EstimateBytes(b arrow.RecordBatch, from, to int) (size int) {
	defer func() {
		if recover() != nil {
			size = 0
		}
	}()
	for _, c := range e.columns {
		size += c.root.estimateSize(c.getArray(b), from, to)
	}
	return max(size, 0)
}

// validateBatch checks that b has rows [from, to) and the planned fields.
func (e *Encoder) validateBatch(b arrow.RecordBatch, from, to int) error {
	if b == nil {
		return errors.New("the batch is nil")
	}
	if from < 0 || from > to || int64(to) > b.NumRows() {
		return fmt.Errorf("rows [%d, %d) are out of range for a batch of %d rows", from, to, b.NumRows())
	}
	if e.deleteField != nil {
		if err := e.deleteField.validateField(b, e.schema, to); err != nil {
			return err
		}
	}
	for _, c := range e.columns {
		if err := c.validateField(b, e.schema, to); err != nil {
			return err
		}
	}
	return nil
}

func (in inputField) validateField(b arrow.RecordBatch, planned *arrow.Schema, rowCount int) error {
	if schema := b.Schema(); schema != planned {
		found, err := findInputField(schema, in.name)
		if err != nil || found.index != in.index || !found.isEqual(in.source) {
			return fmt.Errorf("field %q differs from the encoder's schema", in.name)
		}
	}
	if a := in.getArray(b); a != nil && (a.Len() < rowCount || a.Offset() < 0) {
		return fmt.Errorf("field %q: %w: the array has %d rows at offset %d, but the batch has %d", in.name, errMalformed, a.Len(), a.Offset(), b.NumRows())
	}
	return nil
}

// getArray returns the field's array, or nil if the schema lacks the field.
func (in inputField) getArray(b arrow.RecordBatch) arrow.ArrayData {
	if in.index < 0 {
		return nil
	}
	return b.Column(in.index).Data()
}

// readDeleteMask returns the mask of the rows whose Spec.DeleteField is true, or nil without that field.
func (e *Encoder) readDeleteMask(j *encodeJob, b arrow.RecordBatch, rows selection) ([]byte, error) {
	if e.deleteField == nil {
		return nil, nil
	}
	a := e.deleteField.getArray(b)
	rows, err := j.applyValidity(a, rows)
	if err != nil {
		return nil, err
	}
	return boolLeaf{isBitPacked: e.deleteField.getTypeID() == arrow.BOOL}.readMask(j, a, rows, j.allocScratch)
}
