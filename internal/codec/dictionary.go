package codec

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"io"
	"iter"
	"sync"
)

// Strings yields the values of a column, with nil for NULL.
type Strings = iter.Seq[[]byte]

// Each segment of a LowCardinality column has its own keys. These limits bound the memory of a segment.
const (
	maxKeys     = 1 << 14
	maxKeyBytes = 1 << 20
	maxRows     = 1 << 17
	slotBits    = 16
)

const (
	// DictionaryVersion is the UInt64 state prefix of a LowCardinality column.
	DictionaryVersion = 1
	// SegmentFlags starts a segment that has its own keys. The low byte holds log2 of the index width.
	SegmentFlags = 1<<9 | 1<<10
)

// IsRepetitive reports whether a dictionary is smaller than LZ4 for sample. The size of LZ4 output grows with the number of value
// changes, and the size of a dictionary with the number of distinct values.
func IsRepetitive(sample Strings) bool {
	d := newDictionary()
	defer dictionaryPool.Put(d)
	changes, last := 0, uint16(0)
	for value := range sample {
		if d.isFull() || len(value) > maxKeyBytes {
			return false
		}
		if key := d.internKey(value); key != last {
			changes, last = changes+1, key
		}
	}
	return changes >= 128 && changes >= 4*len(d.keys)
}

// WriteDictionary writes the data of a LowCardinality(String) or LowCardinality(Nullable(String)) column.
func WriteDictionary(w io.Writer, values Strings) error {
	d := newDictionary()
	defer dictionaryPool.Put(d)
	for value := range values {
		if len(value) > maxKeyBytes {
			if err := d.writeSegment(w, value); err != nil {
				return err
			}
			continue
		}
		d.rowKeys = append(d.rowKeys, d.internKey(value))
		if d.isFull() {
			if err := d.writeSegment(w, nil); err != nil {
				return err
			}
		}
	}
	return d.writeSegment(w, nil)
}

// dictionary accumulates one segment. Key 0 represents NULL and is not in slots.
type dictionary struct {
	slots        [1 << slotBits]uint16
	keys         []dictionaryKey
	keyBytes     []byte // the keys, encoded as a String column
	rowKeys      []uint16
	outputBuffer []byte
}

type dictionaryKey struct {
	low, high uint64 // a short value with its length, or the hash of a long value
	end       uint32 // the end offset of the value in keyBytes
	slot      uint16
}

var (
	dictionaryPool = sync.Pool{New: func() any { return new(dictionary) }}
	hashSeed       = maphash.MakeSeed() // affects the slots but not the key order, so the output is deterministic
)

func newDictionary() *dictionary {
	d, _ := dictionaryPool.Get().(*dictionary)
	d.reset()
	return d
}

func (d *dictionary) reset() {
	for _, k := range d.keys {
		d.slots[k.slot] = 0
	}
	d.keys, d.keyBytes, d.rowKeys = append(d.keys[:0], dictionaryKey{}), append(d.keyBytes[:0], 0), d.rowKeys[:0]
}

func (d *dictionary) isFull() bool {
	return len(d.rowKeys) >= maxRows || len(d.keys) >= maxKeys || len(d.keyBytes) >= maxKeyBytes
}

const maxShortKeyBytes = 15

// shortMasks[n] selects the first n of 16 bytes.
var shortMasks = func() (masks [maxShortKeyBytes + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// internKey returns the key index of value, and adds a key if value is new.
func (d *dictionary) internKey(value []byte) uint16 {
	if value == nil {
		return 0
	}
	var low, high uint64
	n := len(value)
	if n > maxShortKeyBytes {
		low, high = maphash.Bytes(hashSeed, value), 1<<63|uint64(n)
	} else {
		padded := value[:cap(value)] // reading past the value avoids a branch on its length
		if len(padded) < 16 {
			padded = make([]byte, 16)
			copy(padded, value)
		}
		low = binary.LittleEndian.Uint64(padded) & shortMasks[n][0]
		high = binary.LittleEndian.Uint64(padded[8:])&shortMasks[n][1] | uint64(n)<<56
	}
	const multiplier = 0x9e3779b97f4a7c15
	mixed := low*multiplier ^ high
	slot := uint16((mixed ^ mixed>>32) * multiplier >> (64 - slotBits))
	for ; d.slots[slot] != 0; slot++ {
		k := &d.keys[d.slots[slot]]
		if k.low == low && k.high == high && (n <= maxShortKeyBytes || bytes.Equal(d.keyBytes[int(k.end)-n:k.end], value)) {
			return d.slots[slot]
		}
	}
	d.keyBytes = append(binary.AppendUvarint(d.keyBytes, uint64(n)), value...)
	d.slots[slot] = uint16(len(d.keys))
	d.keys = append(d.keys, dictionaryKey{low: low, high: high, end: uint32(len(d.keyBytes)), slot: slot})
	return d.slots[slot]
}

// writeSegment writes the accumulated rows and resets d. A non-nil largeValue is written as one more row without being copied.
func (d *dictionary) writeSegment(w io.Writer, largeValue []byte) (err error) {
	defer d.reset()
	keys := len(d.keys)
	if largeValue != nil {
		d.keyBytes, d.rowKeys = binary.AppendUvarint(d.keyBytes, uint64(len(largeValue))), append(d.rowKeys, uint16(keys))
		keys++
	}
	if len(d.rowKeys) == 0 {
		return nil
	}
	log2Width := min((keys-1)>>8, 1)
	const headerSize = 3 * 8
	d.outputBuffer = resizeBuffer(d.outputBuffer, headerSize+len(d.rowKeys)<<log2Width)
	for i, word := range []int{SegmentFlags | log2Width, keys, len(d.rowKeys)} {
		binary.LittleEndian.PutUint64(d.outputBuffer[8*i:], uint64(word))
	}
	indices := d.outputBuffer[headerSize:]
	if log2Width == 0 {
		narrowIndices(castSlice[int8](indices), d.rowKeys)
	} else {
		narrowIndices(castSlice[int16](indices), d.rowKeys)
	}
	write := func(parts ...[]byte) {
		for _, part := range parts {
			if err == nil {
				_, err = w.Write(part)
			}
		}
	}
	BeginValues(w, 0, 0)
	write(d.outputBuffer[:16], d.keyBytes, largeValue, d.outputBuffer[16:headerSize])
	BeginValues(w, 1<<log2Width, len(indices))
	write(indices)
	return err
}

func narrowIndices[T integer](indices []T, rows []uint16) {
	for i, key := range rows {
		indices[i] = T(key)
	}
}
