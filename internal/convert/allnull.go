package convert

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/codec"
)

// allNullNode encodes an array of Arrow's null type, or a missing field, as NULLs or zeros of any type.
type allNullNode struct {
	streams          []constantStream
	onNull           error
	countsContainers bool // each allowed NULL is counted as a NullContainer
}

type constantStream struct {
	value         []byte // nil for the elements of empty arrays
	dictionaryKey []byte // LowCardinality only: the single key, which value indexes
}

func planAllNull(t chtype.Type, onNull error) (allNullNode, error) {
	streams, ok := buildNullStreams(t)
	if !ok {
		return allNullNode{}, errNoConversion
	}
	return allNullNode{streams: streams, onNull: onNull}, nil
}

// buildNullStreams returns the streams that encode a NULL of t, or the zero value if t cannot be NULL.
func buildNullStreams(t chtype.Type) (streams []constantStream, ok bool) {
	for _, elem := range t.Elems {
		inner, ok := buildNullStreams(elem)
		if !ok {
			return nil, false
		}
		streams = append(streams, inner...)
	}
	newSingleStream := func(value []byte) []constantStream { return []constantStream{{value: value}} }
	switch t.Kind {
	case chtype.SimpleAggregateFunction:
		return streams, true
	case chtype.Tuple:
		if len(streams) == 0 {
			return newSingleStream([]byte{'0'}), true
		}
		return streams, true
	case chtype.Nullable:
		return append(newSingleStream([]byte{1}), streams...), true
	case chtype.LowCardinality: // key 0 of a nullable dictionary represents NULL
		return []constantStream{{value: []byte{0}, dictionaryKey: streams[len(streams)-1].value}}, true
	case chtype.Array, chtype.Map, chtype.Nested:
		return append(newSingleStream(make([]byte, 8)), make([]constantStream, len(streams))...), true
	case chtype.Variant:
		return append(newSingleStream([]byte{variantNull}), make([]constantStream, len(streams))...), true
	case chtype.Dynamic:
		streams[0].value = []byte{byte(len(t.Elems[0].Elems))}
		return streams, true
	case chtype.String:
		return newSingleStream([]byte{0}), true
	case chtype.JSON:
		return newSingleStream(appendString(nil, "{}")), true
	case chtype.Enum: // 0 may have no label
		return newSingleStream(binary.LittleEndian.AppendUint16(nil, uint16(t.Labels[0].Value))[:t.SizeBytes]), true
	}
	return newSingleStream(make([]byte, t.Width())), t.Width() > 0
}

func (n allNullNode) encodeRows(j *encodeJob, _ arrow.ArrayData, rows selection) error {
	if n.onNull != nil || n.countsContainers {
		rows.nullMask = j.allocScratch(rows.rowCount)
		fillRepeated(rows.nullMask, []byte{1})
		j.recordNullContainers(rows, n.onNull)
	}
	for _, f := range n.streams {
		if f.dictionaryKey != nil && rows.rowCount > 0 {
			head := j.reserveBytes(f.getHeaderSize())[:0]
			head = binary.LittleEndian.AppendUint64(head, codec.SegmentFlags)
			head = append(binary.LittleEndian.AppendUint64(head, 1), f.dictionaryKey...)
			j.commitBytes(len(binary.LittleEndian.AppendUint64(head, uint64(rows.rowCount))))
		}
		fillRepeated(j.addStream(rows.rowCount*len(f.value)), f.value)
	}
	return nil
}

func (f constantStream) getHeaderSize() int {
	if f.dictionaryKey == nil {
		return 0
	}
	return 3*8 + len(f.dictionaryKey)
}

func (n allNullNode) estimateSize(_ arrow.ArrayData, from, to int) (size int) {
	for _, f := range n.streams {
		size += f.getHeaderSize() + (to-from)*len(f.value)
	}
	return size
}

func fillRepeated(dst, value []byte) {
	for done := copy(dst, value); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}
