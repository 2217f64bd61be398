package convert

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/codec"
)

// lowCardinalityNode writes one self-contained segment: flags, key count, keys, row count, and an index per row. Key 0 is the type's zero
// value, or NULL in a Nullable column. Keys may repeat, because the server merges all segments into one dictionary.
// The keys are first encoded as a plain column of the inner type, which is then rewritten in place.
type lowCardinalityNode struct {
	plainNode        node            // writes a key per row
	stringDictionary *dictionaryNode // if set, writes a key per used dictionary entry
	nullable         bool
	zeroKey          []byte
	onNull           error
}

func (p planner) planLowCardinality(src source, t chtype.Type, onNull error) (node, error) {
	zero, ok := buildNullStreams(t.Base())
	if !ok || len(zero) != 1 {
		return nil, errNoConversion
	}
	n := lowCardinalityNode{nullable: t.IsNullable(), zeroKey: zero[0].value, onNull: onNull}
	p.depth-- // the source is not nested further
	var err error
	n.plainNode, err = p.planNode(src, t.Elems[0], onNull)
	if err != nil {
		return nil, err
	}
	// Other conversions can count changes, and those counts are per row.
	if src.getTypeID() == arrow.DICTIONARY && src.getValueSource().isBytes() && t.Base().Kind == chtype.String {
		strings, err := p.planDictionary(src, t.Elems[0], onNull)
		n.stringDictionary = &strings
		return n, err
	}
	return n, nil
}

func (n lowCardinalityNode) encodeRows(j *encodeJob, a arrow.ArrayData, rows selection) error {
	start, streams, rowErrors := len(j.out.bytes), len(j.streamEnds), len(j.rowErrors)
	if n.stringDictionary != nil {
		entries, rows, err := n.stringDictionary.resolveRows(j, a, rows)
		if err != nil {
			return err
		}
		used := j.compactIndices(rows, entries.Len())
		if err := n.stringDictionary.values.encodeRows(j, entries, selection{rowCount: len(used), indices: used}); err != nil {
			return err
		}
		if len(j.rowErrors) == rowErrors {
			j.reportNulls(rows, n.onNull)
			n.rewriteAsSegment(j, start, streams, len(used), rows)
			return nil
		}
		// Encode again per row, so that an invalid key is reported for each row that uses it.
		j.out.bytes, j.streamEnds, j.rowErrors = j.out.bytes[:start], j.streamEnds[:streams], j.rowErrors[:rowErrors]
	}
	if err := n.plainNode.encodeRows(j, a, rows); err != nil {
		return err
	}
	n.rewriteAsSegment(j, start, streams, rows.rowCount, selection{rowCount: rows.rowCount})
	return nil
}

// compactIndices returns the distinct entries that rows selects out of entryCount, and rewrites rows.indices to positions in the result.
func (j *encodeJob) compactIndices(rows selection, entryCount int) []int {
	// The table is sized by the smaller count. With a slot for every entry, no hashing is needed.
	log2SlotCount := bits.Len(uint(min(entryCount, 2*rows.rowCount)))
	slots, direct := castSlice[uint32](j.allocScratch(4<<log2SlotCount)), entryCount <= 1<<log2SlotCount
	clear(slots)
	used := j.allocIndices(min(entryCount, rows.rowCount))[:0]
	for i, row := range rows.indices {
		if rows.isNull(i) {
			continue
		}
		slot := row
		if !direct {
			slot = int(uint64(row) * 0x9e3779b97f4a7c15 >> (64 - log2SlotCount))
			for slots[slot] != 0 && used[slots[slot]-1] != row {
				slot = (slot + 1) & (len(slots) - 1)
			}
		}
		if slots[slot] == 0 {
			used = append(used, row)
			slots[slot] = uint32(len(used))
		}
		rows.indices[i] = int(slots[slot] - 1)
	}
	return used
}

// rewriteAsSegment turns the plain column of keys at output offset start into a segment. rows selects among the keys.
func (n lowCardinalityNode) rewriteAsSegment(j *encodeJob, start, streams, keyCount int, rows selection) {
	var nullKeys []byte
	if n.nullable {
		nullKeys = j.allocScratch(keyCount)
		copy(nullKeys, j.out.bytes[start:])
	}
	log2Width := computeLog2IndexWidth(keyCount)
	head, keyBytes := 16+len(n.zeroKey), len(j.out.bytes)-start-len(nullKeys)
	size := head + keyBytes + 8 + rows.rowCount<<log2Width
	j.reserveBytes(max(start+size-len(j.out.bytes), 0))
	written := j.out.bytes[start+len(nullKeys):]
	j.out.bytes, j.streamEnds = j.out.bytes[:start+size], j.streamEnds[:streams]
	j.endStream()

	segment := j.out.bytes[start:]
	copy(segment[head:], written)
	binary.LittleEndian.PutUint64(segment, uint64(codec.SegmentFlags|log2Width))
	binary.LittleEndian.PutUint64(segment[8:], uint64(keyCount+1))
	copy(segment[16:], n.zeroKey)
	binary.LittleEndian.PutUint64(segment[head+keyBytes:], uint64(rows.rowCount))
	switch indices := segment[head+keyBytes+8:]; log2Width {
	case 0:
		putKeyIndices(indices, rows, nullKeys)
	case 1:
		putKeyIndices(castSlice[uint16](indices), rows, nullKeys)
	case 2:
		putKeyIndices(castSlice[uint32](indices), rows, nullKeys)
	default:
		putKeyIndices(castSlice[uint64](indices), rows, nullKeys)
	}
}

// computeLog2IndexWidth returns log2 of the index width in bytes, for keyCount keys in addition to key 0.
func computeLog2IndexWidth(keyCount int) (log2Width int) {
	for uint64(keyCount)>>(8<<log2Width) > 0 {
		log2Width++
	}
	return log2Width
}

func putKeyIndices[T uint8 | uint16 | uint32 | uint64](dst []T, rows selection, nullKeys []byte) {
	for i := range dst {
		if key := rows.getRow(i); rows.isNull(i) || nullKeys != nil && nullKeys[key] != 0 {
			dst[i] = 0
		} else {
			dst[i] = T(key + 1)
		}
	}
}

func (n lowCardinalityNode) estimateSize(a arrow.ArrayData, from, to int) int {
	frame := func(keys int) int {
		return 3*8 + len(n.zeroKey) + multiplyCapped(1<<computeLog2IndexWidth(keys), to-from)
	}
	if n.stringDictionary != nil {
		if entries, _, err := n.stringDictionary.openDictionary(a); err == nil && entries.Len() <= to-from {
			return frame(entries.Len()) + n.stringDictionary.values.estimateSize(entries, 0, entries.Len())
		}
	}
	return frame(to-from) + n.plainNode.estimateSize(a, from, to)
}
