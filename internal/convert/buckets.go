package convert

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
)

// Keys are hashed into two buckets. The bucket depends only on the stored bytes, so within a process it is the same for every Arrow type.

// ignoredLowBits keeps ascending ids in the same bucket, so that most batches need no splitting.
const ignoredLowBits = 16

var splitSeed = maphash.MakeSeed()

// splitKinds are the kinds in which equal values have equal bytes.
var splitKinds = []chtype.Kind{
	chtype.Int, chtype.UInt, chtype.Decimal, chtype.DateTime, chtype.DateTime64, chtype.UUID, chtype.IPv4, chtype.IPv6,
	chtype.FixedString, chtype.String,
}

// splitColumn is a key column, planned as one plain stream.
type splitColumn struct {
	plannedColumn
	width int // 0 for String
}

func planSplitColumns(schema *arrow.Schema, spec Spec) []splitColumn {
	var columns []splitColumn
	for _, target := range spec.Targets {
		target.Type = target.Type.Base()
		width := target.Type.Width()
		if !slices.Contains(spec.BucketKey, target.Name) || !slices.Contains(splitKinds, target.Type.Kind) || width > 0 && width < 4 {
			continue
		}
		c, _ := planColumn(schema, target, spec) // NewEncoder has already validated the target with its wrappers
		columns = append(columns, splitColumn{plannedColumn: c, width: width})
	}
	return columns
}

// EncodeBuckets is Encode with one chunk per hash bucket of Spec.BucketKey. The chunk of an empty bucket is nil.
func (e *Encoder) EncodeBuckets(b arrow.RecordBatch, from, to int) (buckets [2]*Chunk, err error) {
	j := &encodeJob{out: newBuffer(8 * (to - from))}
	defer j.release()
	parts, ok := e.assignBuckets(j, b, selection{startRow: from, rowCount: to - from})
	for i := 0; i < len(parts) && ok; i++ {
		if parts[i].rowCount > 0 {
			buckets[i], err = e.encodeSelection(b, from, to, parts[i])
			ok = err == nil
		}
	}
	if ok {
		return buckets, nil
	}
	if buckets[0] != nil {
		buckets[0].Release()
	}
	// Encoding the whole range reports all invalid rows in order.
	whole, err := e.Encode(b, from, to)
	if err == nil {
		whole.Release()
		err = errMalformed
	}
	return [2]*Chunk{}, err
}

// assignBuckets selects the rows of each bucket. ok is false if a key is invalid.
func (e *Encoder) assignBuckets(j *encodeJob, b arrow.RecordBatch, selected selection) (parts [2]selection, ok bool) {
	defer func() { ok = recover() == nil && ok }()
	from, to := selected.startRow, selected.startRow+selected.rowCount
	if e.validateBatch(b, from, to) != nil || e.EstimateBytes(b, from, to) > MaxValueBytes && e.validateValueSizes(b, selected) != nil {
		return parts, false
	}
	buckets := j.allocScratch(selected.rowCount)
	clear(buckets)
	for _, c := range e.splitBy {
		j.out.bytes = j.out.bytes[:0]
		if c.root.encodeRows(j, c.getArray(b), selected) != nil || len(j.rowErrors) > 0 {
			return parts, false
		}
		c.mixHash(buckets, j.out.bytes)
	}
	index := [2][]int{j.allocIndices(selected.rowCount), j.allocIndices(selected.rowCount)}
	for i, half := range buckets {
		index[half][parts[half].rowCount] = selected.startRow + i
		parts[half].rowCount++
	}
	for half, part := range parts {
		if rows := index[half][:part.rowCount]; part.rowCount > 0 && rows[part.rowCount-1]-rows[0] == part.rowCount-1 {
			parts[half].startRow = rows[0]
		} else {
			parts[half].indices = rows
		}
	}
	return parts, true
}

// mixHash flips each row's bucket by the parity of the row's value.
func (c splitColumn) mixHash(buckets, values []byte) {
	for i := range buckets {
		var word uint64
		switch c.width {
		case 4:
			word = uint64(binary.LittleEndian.Uint32(values[4*i:])) >> ignoredLowBits
		case 8:
			word = binary.LittleEndian.Uint64(values[8*i:]) >> ignoredLowBits
		case 0:
			length, n := binary.Uvarint(values)
			word, values = maphash.Bytes(splitSeed, values[n:][:length]), values[n+int(length):]
		default:
			word = maphash.Bytes(splitSeed, values[c.width*i:][:c.width])
		}
		buckets[i] ^= byte(bits.OnesCount64(word) & 1)
	}
}
