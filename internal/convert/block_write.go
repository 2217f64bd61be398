package convert

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/chsink/chsink/internal/chtype"
	"github.com/chsink/chsink/internal/codec"
)

// Repetitiveness is estimated from the first values of chunks spread evenly over the block.
const (
	sampleValueCount = 8192
	sampleChunkCount = 8
)

// WriteColumns writes the block without its column and row counts; repeated calls write the same bytes. The native protocol requires
// customSerializationByte since revision 54454, and FORMAT Native omits it. A codec.FrameSplitter gets a frame per stream, and a repetitive
// String column as LowCardinality, which the server converts back except inside a container.
func (b *Block) WriteColumns(w io.Writer, customSerializationByte bool) (err error) {
	write := func(p []byte) {
		if err == nil && len(p) > 0 {
			_, err = w.Write(p)
		}
	}
	_, isFramed := w.(codec.FrameSplitter)
	stream := 0
	for _, column := range b.layout.columns {
		header, prefix, t := column.header, column.prefix, column.target.Type
		isString := t.Kind == chtype.String || t.Kind == chtype.Nullable && t.Elems[0].Kind == chtype.String
		values := stringStream{streamIndex: column.streamsEnd - 1, hasNullMap: t.Kind == chtype.Nullable}
		asDictionary := isFramed && isString && codec.IsRepetitive(values.sampleValues(b.chunks))
		if asDictionary {
			header = appendString(appendString(nil, column.target.Name), chtype.Of(chtype.LowCardinality, t).String())
			prefix = binary.LittleEndian.AppendUint64(nil, codec.DictionaryVersion)
		}
		codec.BeginValues(w, 0, 0)
		write(header)
		if customSerializationByte {
			write(noCustomSerialization)
		}
		if b.rowCount > 0 {
			write(prefix)
		}
		if asDictionary && err == nil {
			err, stream = codec.WriteDictionary(w, values.iterateValues(b.chunks)), column.streamsEnd
		}
		for ; stream < column.streamsEnd && err == nil; stream++ {
			err = b.writeStream(w, stream, isFramed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Block) writeStream(w io.Writer, stream int, isFramed bool) error {
	t := b.layout.streamTypes[stream]
	width := t.Width()
	switch {
	case b.layout.streams[stream] == offsetStream:
		width = 8
	case t.Kind == chtype.Nullable, t.Kind == chtype.Variant:
		width = 1
	case isFramed && t.Kind == chtype.LowCardinality && t.Base().Kind == chtype.String: // the chunks' segments can have a key for each row
		values := stringStream{streamIndex: stream, isLowCardinality: true, hasNullKey: t.IsNullable()}
		if codec.IsRepetitive(values.sampleValues(b.chunks)) {
			return codec.WriteDictionary(w, values.iterateValues(b.chunks))
		}
	}
	size := 0
	for _, c := range b.chunks {
		size += len(c.getStream(stream))
	}
	codec.BeginValues(w, width, size)
	for _, c := range b.chunks {
		if data := c.getStream(stream); len(data) > 0 {
			if _, err := w.Write(data); err != nil {
				return err
			}
		}
	}
	return nil
}

var noCustomSerialization = []byte{0}

type stringStream struct {
	streamIndex      int
	hasNullMap       bool // the preceding stream is the null map
	isLowCardinality bool
	hasNullKey       bool // key 0 represents NULL
}

func (s stringStream) sampleValues(chunks []*Chunk) codec.Strings {
	return func(yield func([]byte) bool) {
		for chunkGroup := range slices.Chunk(chunks, len(chunks)/sampleChunkCount+1) {
			left := sampleValueCount * len(chunkGroup) / len(chunks)
			for value := range s.iterateValues(chunkGroup) {
				if left--; left < 0 {
					break
				}
				if !yield(value) {
					return
				}
			}
		}
	}
}

func (s stringStream) iterateValues(chunks []*Chunk) codec.Strings {
	return func(yield func([]byte) bool) {
		var starts []int
		for _, c := range chunks {
			var more bool
			data := c.getStream(s.streamIndex)
			switch {
			case s.isLowCardinality:
				for more = true; more && len(data) > 0; { // a Variant member can have several segments
					starts, data, more = s.yieldSegment(data, starts[:0], yield)
				}
			case s.hasNullMap:
				more = yieldStrings(data, c.getStream(s.streamIndex-1), yield)
			default:
				more = yieldStrings(data, nil, yield)
			}
			if !more {
				return
			}
		}
	}
}

func yieldStrings(data, nulls []byte, yield func([]byte) bool) bool {
	for row, offset := 0, 0; offset < len(data); row++ {
		from, to := locateString(data, offset)
		value := data[from:to]
		if row < len(nulls) && nulls[row] != 0 {
			value = nil
		}
		if offset = to; !yield(value) {
			return false
		}
	}
	return true
}

// yieldSegment decodes the output of rewriteAsSegment. keyOffsets is a scratch buffer.
func (s stringStream) yieldSegment(segment []byte, keyOffsets []int, yield func([]byte) bool) (_ []int, rest []byte, more bool) {
	width, offset := 1<<segment[0], 16
	for range binary.LittleEndian.Uint64(segment[8:]) {
		keyOffsets = append(keyOffsets, offset)
		_, offset = locateString(segment, offset)
	}
	end := offset + 8 + width*int(binary.LittleEndian.Uint64(segment[offset:]))
	for offset += 8; offset < end; offset += width {
		key := int(segment[offset])
		for i := 1; i < width; i++ {
			key |= int(segment[offset+i]) << (8 * i)
		}
		from, to := locateString(segment, keyOffsets[key])
		value := segment[from:to]
		if s.hasNullKey && key == 0 {
			value = nil
		}
		if !yield(value) {
			return keyOffsets, nil, false
		}
	}
	return keyOffsets, segment[end:], true
}

// locateString returns the byte range of the string whose varint length starts at offset.
func locateString(data []byte, offset int) (from, to int) {
	length, n := binary.Uvarint(data[offset:])
	return offset + n, offset + n + int(length)
}
